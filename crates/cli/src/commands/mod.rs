//! One module for each command: its options, and what it does with them.

pub mod campaign;
pub mod check;
pub mod compare;
pub mod diy;
pub mod experiment;
pub mod litmus;
pub mod litmuskit;
pub mod manuals;
pub mod memevents;
pub mod offence;
pub mod races;
pub mod report;
pub mod sum;
pub mod synthesis;
pub mod translating;
