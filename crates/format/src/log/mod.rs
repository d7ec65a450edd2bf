//! Logs: what a model allows or a processor did, test by test.

mod compare;
mod hang;
mod read;
mod record;
mod scope;
mod sum;
#[cfg(test)]
mod tests;
mod write;

pub use compare::Comparison;
pub use hang::HangSite;
pub use read::read;
pub use record::{Observation, Origin, Record, Row};
pub use scope::{Gap, Handicap, doubt_empty_entries};
pub use sum::{Mismatch, Sum, SumError};
