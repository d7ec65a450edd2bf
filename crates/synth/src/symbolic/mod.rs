//! Every candidate execution of some size at once, as bits of a circuit, and what a model says of it.

mod bound;
mod choice;
mod encoding;
mod events;
mod primitives;
mod program;
mod relation;
mod solution;

pub use choice::{Chooser, Decision};
pub use encoding::{Encoding, Verdict};
pub use events::Events;
pub use program::Candidate;
