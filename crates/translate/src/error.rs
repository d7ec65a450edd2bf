//! Why a test cannot be translated.

use litmuskit_format::Syntax;

/// Why a test cannot be translated.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TranslateError {
    /// The thread can come to a line of assembly that cannot be read.
    #[error("cannot read `{line}`: {reason}")]
    Unreadable {
        /// The line.
        line: String,
        /// What is wrong with it.
        reason: Syntax,
    },
    /// The compiler's output lacks a thread.
    #[error("the compiler's output has no function for a thread")]
    NoFunction,
    /// The code has something that is refused, or its labels are wrong.
    #[error(transparent)]
    Syntax(#[from] Syntax),
    /// The code keeps more values at once than the target has registers.
    #[error("not supported: a thread that keeps more values than {0} has registers")]
    NoRegister(&'static str),
    /// The mapping does not say what this operation becomes.
    #[error("the mapping has no entry for {0}")]
    NoEntry(String),
}

impl TranslateError {
    /// The error for a feature that is refused by name.
    pub(crate) fn unsupported(feature: impl AsRef<str>) -> Self {
        Syntax::unsupported(feature.as_ref()).into()
    }
}

pub(crate) type Result<T> = std::result::Result<T, TranslateError>;
