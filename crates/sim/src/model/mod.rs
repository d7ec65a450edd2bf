//! What can be learned of a model from its plan, before any execution exists.
//!
//! All of it comes from one method: the plan is evaluated on a few *classes* of events, with a
//! lower and an upper bound for every node ([`bracket`]). No model is known by its name, or by the
//! names that it gives.

mod bracket;
mod chains;
mod classes;
mod cycles;
mod detaching;
mod foresight;
mod hop;
mod implied;
mod laws;
mod pattern;
mod removal;
mod retagging;
mod sets;
mod spread;
#[cfg(test)]
mod tests;
mod visibility;

pub(crate) use chains::follows_chains;
pub(crate) use classes::EventClass;
pub(crate) use cycles::may_allow_cycle;
pub(crate) use detaching::axioms_against_detaching;
pub(crate) use foresight::Foresight;
pub(crate) use hop::{Hop, HopAccess, HopOrders, Orders};
pub(crate) use implied::Premises;
pub(crate) use laws::Laws;
pub(crate) use removal::noticing_axioms;
pub(crate) use retagging::{Retagging, axioms_against};
pub(crate) use visibility::{Visibility, visibilities};
