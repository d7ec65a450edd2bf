//! Turns a time limit into the callback by which the libraries, which read no clock, are stopped.

use litmuskit_sim::Deadline;
use std::time::{Duration, Instant};

/// The deadline that passes this long from now.
pub fn deadline_after(limit: Duration) -> Deadline {
    let start = Instant::now();
    Deadline::when(move || start.elapsed() > limit)
}
