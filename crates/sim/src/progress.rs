//! How a caller hears that a long search is getting on.

use std::fmt;
use std::sync::Arc;

/// What a search has done since it last spoke.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Advance {
    /// The options that it has tried.
    pub steps: u64,
    /// The allowed executions that it has looked at.
    pub executions: u64,
}

/// Is told of each [`Advance`]. The default listens to none.
///
/// A search speaks many times a second, from any of its threads, so the callback should only add
/// the numbers up. A small test is over before it speaks at all.
#[derive(Clone, Default)]
pub struct Progress {
    listener: Option<Arc<dyn Fn(Advance) + Send + Sync>>,
}

impl Progress {
    /// Passes each advance to a callback.
    pub fn to(listener: impl Fn(Advance) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
        }
    }

    /// Tells the listener, if there is one.
    pub fn report(&self, advance: Advance) {
        if let Some(listener) = &self.listener {
            listener(advance);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Progress").finish_non_exhaustive()
    }
}
