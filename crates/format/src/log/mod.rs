//! Logs: what a model allows or a processor did, test by test.

mod record;
mod write;

pub use record::{Observation, Origin, Record, Row};
