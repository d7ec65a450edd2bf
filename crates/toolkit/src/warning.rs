//! What a user should know of a result that there is.

use litmuskit_format::{Syntax, ThreadId};

use crate::Placed;

/// A caution, and what it is about.
pub type Warning = Placed<Caution>;

/// What a user should know of a result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Caution {
    /// A test has a fault that does not keep it from having a meaning.
    #[error(transparent)]
    Test(#[from] Syntax),
    /// A model has a fault that does no harm.
    #[error("{0}, in a definition that nothing uses")]
    UnusedFault(litmuskit_cat::Fault),
    /// The search was cut in a loop.
    #[error(
        "{thread} can stay in this loop past its bound (-unroll {unroll}), so there may be more \
         states"
    )]
    LoopBound {
        /// The thread that has the loop.
        thread: ThreadId,
        /// The bound.
        unroll: u32,
    },
    /// In some execution this thread never leaves a loop, or never gets a lock.
    #[error("{0} can wait here for ever")]
    Hang(ThreadId),
    /// This thread makes a conditional store away from its reservation.
    #[error(
        "{0} has reserved other bytes, so this store fails in the model, but a processor may let \
         it succeed"
    )]
    StrayStore(ThreadId),
    /// A test with a filter has no state.
    #[error("the test has no execution at all: its filter keeps none, or it deadlocks")]
    NothingKept,
    /// A test without a filter has no state.
    #[error("the test has no execution at all: it deadlocks, or the model allows nothing")]
    NothingAllowed,
    /// There are more executions than this, which is as many as were to be drawn.
    #[error("only the first {0} executions are drawn: raise -nshow for more")]
    SomeUndrawn(usize),
    /// An outcome has neither an execution nor a cycle that forbids it.
    #[error("there is nothing to draw: no candidate execution has that outcome")]
    NothingToDraw,
    /// The hardened test of this name was not checked in full.
    #[error("{0} has a loop that could be followed only to a bound, and was checked only that far")]
    CheckedToBound(String),
}
