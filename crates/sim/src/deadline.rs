//! How a caller stops a search. The simulator reads no clock, so it builds for any target.

use std::fmt;
use std::sync::Arc;

/// Says whether the time for a search is up. The default never passes.
///
/// A search asks many times a second, from any of its threads, and ends with
/// [`Error::Timeout`](crate::Error::Timeout) once the answer is yes.
///
/// ```
/// use litmuskit_sim::{Deadline, Options};
/// use std::sync::atomic::{AtomicBool, Ordering};
///
/// // A timer or a button may set this. The callback could also read a clock itself.
/// static IS_TIME_UP: AtomicBool = AtomicBool::new(false);
/// let options = Options {
///     deadline: Deadline::when(|| IS_TIME_UP.load(Ordering::Relaxed)),
///     ..Options::default()
/// };
/// ```
#[derive(Clone, Default)]
pub struct Deadline {
    has_passed: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Deadline {
    /// The deadline that passes when the callback says so.
    pub fn when(has_passed: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            has_passed: Some(Arc::new(has_passed)),
        }
    }

    /// Whether the time is up.
    pub fn has_passed(&self) -> bool {
        match &self.has_passed {
            Some(has_passed) => has_passed(),
            None => false,
        }
    }
}

impl fmt::Debug for Deadline {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Deadline").finish_non_exhaustive()
    }
}
