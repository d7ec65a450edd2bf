//! What can be wrong with a text.

use crate::{Located, Name};

/// A fault in an input text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Syntax {
    /// The grammar wants something else here.
    #[error("expected {what}, found {found}")]
    Expected {
        /// What would do.
        what: Name,
        /// What is there.
        found: Name,
    },
    /// A name that means nothing.
    #[error("unknown {kind} `{name}`")]
    Unknown {
        /// What it should have named: an instruction, a register, a label.
        kind: &'static str,
        /// The name.
        name: Name,
    },
    /// A name that is given a meaning twice.
    #[error("{kind} `{name}` is defined twice")]
    Duplicate {
        /// What it names.
        kind: &'static str,
        /// The name.
        name: Name,
    },
    /// A call to something that no macro file defines. The kernel's scripts look for these words.
    #[error("Unknown macro {0}")]
    UnknownMacro(Name),
    /// A real feature that is outside what litmuskit models.
    #[error("not supported: {0}")]
    Unsupported(Name),
    /// Input past one of the [`limits`](crate::limits).
    #[error("more than {limit} {what}, which is the limit")]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
    },
    /// Something well formed that breaks a rule, which the text states.
    #[error("{0}")]
    Invalid(Name),
}

impl Syntax {
    /// A name that means nothing.
    pub fn unknown(kind: &'static str, name: impl Into<Name>) -> Self {
        Self::Unknown {
            kind,
            name: name.into(),
        }
    }

    /// A feature that is refused by name.
    pub fn unsupported(feature: impl Into<Name>) -> Self {
        Self::Unsupported(feature.into())
    }

    /// A call that does not have the `wanted` number of arguments.
    pub fn wrong_count(callee: &str, wanted: usize, given: usize) -> Self {
        Self::invalid(format!(
            "`{callee}` takes {wanted} arguments, but is given {given}"
        ))
    }

    /// A broken rule.
    pub fn invalid(rule: impl Into<Name>) -> Self {
        Self::Invalid(rule.into())
    }
}

/// A fault in an input text, with its place.
pub type SyntaxError = Located<Syntax>;
