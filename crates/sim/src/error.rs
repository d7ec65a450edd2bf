//! Why a simulation gives no answer.

use litmuskit_cat::ModelError;
use litmuskit_format::{Name, Span, SyntaxError, ThreadId};

/// Why a simulation gives no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The test is wrong.
    #[error(transparent)]
    Test(#[from] SyntaxError),
    /// The model is wrong, in a part that only some tests reach.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An execution that the model allows makes an access outside every location.
    #[error("{thread} accesses address {address}, which is {}", wildness(*.misaligned))]
    WildPointer {
        /// The thread.
        thread: ThreadId,
        /// The access.
        span: Span,
        /// The address, as logs print it.
        address: String,
        /// Whether it is inside a location, but not a multiple of the access's size.
        misaligned: bool,
    },
    /// An execution that the model allows has another fault that stops a thread of C.
    #[error("{thread} {what}, in some execution: `litmuskit check` shows how")]
    Stopped {
        /// The thread.
        thread: ThreadId,
        /// Where it stops.
        span: Span,
        /// What it does there.
        what: &'static str,
    },
    /// An execution that the model allows uses a value that does not exist.
    #[error(
        "this has no value: it divides by zero, overflows in a division, or depends on the \
         bits of an address"
    )]
    NoValue(Span),
    /// The test's events carry a tag that the model knows nothing of.
    #[error(
        "the test uses the tag '{0}, which the model does not declare: is its bell file missing?"
    )]
    UndeclaredTag(Name),
    /// The model is for other tests.
    #[error("the model is for {model}, but the test is for {test}")]
    OtherArchitecture {
        /// The architectures that the model names.
        model: String,
        /// The test's.
        test: &'static str,
    },
    /// The test has a memory order that a model with tags of its own never looks at.
    #[error(
        "the test uses the atomics of C11, but the model is for other primitives, and \
         ignores the order `{0}`"
    )]
    IgnoredOrder(Name),
    /// The test is in assembly, and the model looks only at tags that macros give.
    #[error("the model is for C with macros of its own, but the test is in assembly")]
    IgnoredInstructions,
    /// The test is past one of the simulator's limits.
    #[error("more than {limit} {what}, which is the limit")]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
    },
    /// The test has more executions than a log can count.
    #[error("there are too many executions to count in 64 bits: -speedcheck true counts none")]
    TooManyToCount,
    /// A `let rec` of the model never stops changing.
    #[error("a `let rec` of the model has no fixpoint on this test")]
    Unsettled,
    /// The question needs a relation that the model does not define.
    #[error("this needs the relation `{0}`, which the model does not define")]
    Undefined(Name),
    /// Races are asked for, of a model that does not say what they are.
    #[error(
        "the model does not define races: it needs a flag or an `undefined_unless` with the \
         word `race` in its name"
    )]
    NoRaces,
    /// The time allowed ran out.
    #[error("the search was stopped by its time limit, so there is no verdict")]
    Timeout,
}

/// What is wrong with the address of a wild access.
fn wildness(misaligned: bool) -> &'static str {
    if misaligned {
        "not aligned"
    } else {
        "outside every location"
    }
}

impl Error {
    /// Fails if there are more than `limit` of something.
    #[inline]
    pub(crate) fn check_limit(count: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if count > limit {
            Err(Self::Limit { what, limit })
        } else {
            Ok(())
        }
    }

    /// The place in the test that it is about; the default span if it is about no one place there.
    pub fn span(&self) -> Span {
        match self {
            Self::Test(error) => error.span,
            Self::WildPointer { span, .. } | Self::Stopped { span, .. } | Self::NoValue(span) => {
                *span
            }
            _ => Span::default(),
        }
    }
}
