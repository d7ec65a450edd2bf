//! Loops: a verdict without `Loop` has every state that any number of rounds can give.

mod cases;
mod confirming;
mod ending;
pub mod programs;
mod random;
mod renewals;
