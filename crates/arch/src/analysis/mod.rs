//! What can be said about a program without running it. Every answer errs on the side of "may".

mod liveness;
mod values;

pub use liveness::Liveness;
pub use values::{Possible, Values};
