//! Turns a panic into an error that owns up to it, so that a fault of ours costs one test and not
//! its batch.

use super::Problem;
use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    /// The place in our source of this thread's latest panic.
    static PANICKED_AT: Cell<Option<String>> = const { Cell::new(None) };
}

/// Leaves it to [`guard`] to report panics, in order with the other messages. Whoever asks for a
/// backtrace still gets Rust's own report as well.
pub(super) fn take_over_panics() {
    let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    let standard_report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        PANICKED_AT.set(info.location().map(ToString::to_string));
        if wants_backtrace {
            standard_report(info);
        }
    }));
}

/// Does `work`, which is about `subject`. If it panics, the error names the subject and says whose
/// fault it is.
pub fn guard<T, E: Into<Problem>>(
    subject: impl Display,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, Problem> {
    // Tests share only caches, which take an entry whole or not at all, so the next test finds them
    // sound.
    let payload = match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => return result.map_err(Into::into),
        Err(payload) => payload,
    };
    let mut cause = message_of(&*payload).to_owned();
    // A panic that was handed on from another thread has left no place in this one.
    if let Some(place) = PANICKED_AT.take() {
        cause = format!("{cause}, at {place}");
    }
    Err(Problem::new(format!(
        "{subject}: this is a fault in litmuskit and not in your input; please report it: {cause}"
    )))
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    if let Some(text) = payload.downcast_ref::<String>() {
        text
    } else if let Some(text) = payload.downcast_ref::<&str>() {
        text
    } else {
        "a panic with no message"
    }
}
