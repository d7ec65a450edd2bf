//! What can be wrong with a model.

use litmuskit_format::{Name, Source, Span, Syntax};
use std::sync::Arc;

/// A fault in a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It is not well formed, or is past a limit.
    #[error(transparent)]
    Syntax(#[from] Syntax),
    /// A name has no definition.
    #[error("unbound name `{0}`")]
    Unbound(Name),
    /// A value is of the wrong type.
    #[error("expected {expected}, but this is {found}")]
    Type {
        /// What would do.
        expected: &'static str,
        /// What is there.
        found: &'static str,
    },
    /// A `match` has no clause for a tag.
    #[error("no clause matches the tag '{0}")]
    NoClause(Name),
    /// An included file could not be read.
    #[error("cannot include \"{name}\": {reason}")]
    Include {
        /// The file.
        name: Name,
        /// Why not.
        reason: IncludeError,
    },
}

/// Why a [`Library`](crate::Library) cannot give a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IncludeError {
    /// It has no file of that name.
    #[error("it is not {searched}")]
    NotFound {
        /// Where it looked, in words that can follow "it is not".
        searched: &'static str,
    },
    /// It has the file, but reading that failed with this message.
    #[error("{0}")]
    Unreadable(String),
}

/// A fault in a model, with its file and place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct ModelError {
    /// The file.
    pub file: Arc<Source>,
    /// The place.
    pub span: Span,
    /// The fault.
    pub fault: Fault,
}
