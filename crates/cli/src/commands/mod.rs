//! One module for each command: its options, and what it does with them.

pub mod compare;
pub mod diy;
pub mod litmus;
pub mod litmuskit;
pub mod memevents;
pub mod offence;
pub mod sum;
