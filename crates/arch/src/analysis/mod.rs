//! What can be said about a program without running it. Every answer errs on the side of "may".

mod demand;
mod liveness;
mod possible;
mod reservations;
mod values;

pub(crate) use demand::demanded_bits;
pub use demand::{Demand, DemandFor};
pub use liveness::Liveness;
pub use possible::Possible;
pub use reservations::ReservationLiveness;
pub use values::{Values, Watcher};
