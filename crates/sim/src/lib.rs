//! The search over the executions that a memory model allows.
//!
//! Threads are run symbolically, and only as far as the writes so far can take them. A depth-first
//! search chooses what each read takes and how writes are ordered, and asks the model as it goes.
//! docs/architecture.md has the whole design.

mod audience;
mod budget;
mod check;
mod counts;
mod deadline;
mod error;
mod examples;
mod execution;
mod explain;
mod graph;
mod hangs;
mod ids;
mod loops;
mod memory;
mod model;
mod outcome;
mod place;
mod progress;
mod races;
mod relation;
mod require;
mod search;
mod simulator;
mod sought;
mod space;
mod study;
mod survey;
mod symmetry;
mod tally;
#[cfg(test)]
mod testing;
mod threads;
mod valuation;

pub use check::{Checked, Fault, Finding};
pub use deadline::Deadline;
pub use error::Error;
pub use execution::{Event, EventKind, Execution};
pub use explain::{Edge, Explanation, LabelledPair, Reason, Turn, Verdict};
pub use hangs::{Hang, Hangs};
pub use ids::EventId;
pub use outcome::{AllowedState, Outcome};
pub use place::{CodePoint, ThreadStep};
pub use progress::{Advance, Progress};
pub use races::{Race, Races};
pub use require::{Unrequirable, require};
pub use simulator::{Found, FoundExecutions, Mode, Options, Simulator, WIDE_PAIRS, Wanted};
pub use sought::sought_outcome;
pub use threads::Extent;

/// How many events an execution may have, initial writes included.
pub const MOST_EVENTS: usize = 512;
/// How many different final states a test may have.
const MOST_STATES: usize = 4_000_000;
