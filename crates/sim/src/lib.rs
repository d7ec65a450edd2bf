//! The search over the executions that a memory model allows.
//!
//! Each thread is run symbolically into its paths. One path from each makes a skeleton of events.
//! On a skeleton the model is evaluated once for what no choice affects, and then a depth-first
//! search makes the choices, pruning as it goes. docs/architecture.md has the whole design.

mod audience;
mod budget;
mod deadline;
mod error;
mod execution;
mod explain;
mod hangs;
mod ids;
mod loops;
mod memory;
#[allow(dead_code, unused_imports)]
mod model;
mod paths;
mod primitives;
mod progress;
mod races;
#[allow(dead_code)]
mod relation;
mod require;
mod search;
mod simulator;
mod skeleton;
mod sought;
mod space;
mod tally;
#[cfg(test)]
mod testing;
mod valuation;

pub use deadline::Deadline;
pub use error::Error;
pub use execution::{Event, EventKind, Execution};
pub use explain::{Edge, Explanation, LabelledPair, Reason, Turn, Verdict};
pub use hangs::{Hang, Hangs};
pub use ids::EventId;
pub use paths::Extent;
pub use progress::{Advance, Progress};
pub use races::{Race, Races};
pub use require::{Unrequirable, require};
pub use simulator::{Found, FoundExecutions, Mode, Options, Simulator, Wanted};
pub use sought::sought_outcome;
pub use space::CodePoint;
pub use tally::{AllowedState, Outcome};

/// How many events an execution may have, initial writes included.
pub const MOST_EVENTS: usize = 512;
