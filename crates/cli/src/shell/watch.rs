//! Shows on a terminal how a long search is getting on.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use litmuskit_sim::{Advance, Progress};

use super::progress::{has_terminal, shown_or_bare};

/// A search that is over sooner is not shown.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// When the search that has the line started. Of several at once the oldest has it, since the
/// results of a batch wait for that one.
static LINE_OWNER: Mutex<Option<Instant>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The searches for one test.
struct Watch {
    test: String,
    start: Instant,
    total: Advance,
    /// The bar whose message it has set.
    bar: Option<ProgressBar>,
}

/// Listens to the searches for a test, if standard error is a terminal. The line goes away with
/// the last copy of the result.
pub fn watch(test: &str) -> Progress {
    if !has_terminal() {
        return Progress::default();
    }
    let watch = Mutex::new(Watch {
        test: test.into(),
        start: Instant::now(),
        total: Advance::default(),
        bar: None,
    });
    Progress::to(move |advance| lock(&watch).hear(advance))
}

impl Watch {
    fn hear(&mut self, advance: Advance) {
        self.total.steps = self.total.steps.saturating_add(advance.steps);
        self.total.executions = self.total.executions.saturating_add(advance.executions);
        let elapsed = self.start.elapsed();
        if elapsed < QUIET_TIME {
            return;
        }
        let mut owner = lock(&LINE_OWNER);
        if owner.is_some_and(|start| start < self.start) {
            return;
        }
        *owner = Some(self.start);
        let message = format!(
            "{:.1} s, {} executions, {} steps: {}",
            elapsed.as_secs_f64(),
            HumanCount(self.total.executions),
            HumanCount(self.total.steps),
            self.test,
        );
        self.bar
            .get_or_insert_with(shown_or_bare)
            .set_message(message);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Some(bar) = &self.bar else {
            return;
        };
        let mut owner = lock(&LINE_OWNER);
        if *owner == Some(self.start) {
            *owner = None;
            bar.set_message("");
        }
    }
}
