//! Why a test cannot be hardened.

use litmuskit_arch::idioms::{Refusal, Technique};
use litmuskit_format::{Located, Span, SyntaxError};

/// Why a test cannot be hardened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The test is wrong, or cannot be simulated.
    #[error(transparent)]
    Simulation(#[from] litmuskit_sim::Error),
    /// The code that the technique needs cannot be written.
    #[error("cannot harden this: {0}")]
    Refused(#[from] Located<Refusal>),
    /// The test is not in an assembly language.
    #[error("not supported: hardening {0} tests, except with -technique minimal")]
    NoIdioms(&'static str),
    /// The architecture has no such mapping.
    #[error("not supported: {arch} has no mapping {}", technique.letter())]
    NoMapping {
        /// The architecture.
        arch: &'static str,
        /// The technique asked for.
        technique: Technique,
    },
    /// Even with every repair, the model allows an execution that is not SC.
    #[error(
        "no repair exists: with every fence in place, the model still allows an execution that is \
         not SC"
    )]
    StaysWeak,
    /// Even with every repair, the outcome can happen.
    #[error("no repair exists: with every fence in place, the unwanted outcome can still happen")]
    StaysReachable,
    /// Even with every repair, a text in C fails its check.
    #[error(
        "no repair exists: with every order raised and every fence in place, the check still fails"
    )]
    StaysFaulty,
    /// The check of the result failed.
    #[error(
        "the hardened test does not have exactly the SC states of the original under this model, \
         so it is not written"
    )]
    StatesDiffer,
    /// There are too many possible repairs to search.
    #[error("more than {0} possible repairs, which is the limit")]
    TooManyRepairs(usize),
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        Self::Simulation(error.into())
    }
}

impl Error {
    /// The place in the test that it is about; the default span if it is about no one place there.
    pub fn span(&self) -> Span {
        match self {
            Self::Simulation(error) => error.span(),
            Self::Refused(refusal) => refusal.span,
            _ => Span::default(),
        }
    }
}
