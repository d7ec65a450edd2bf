//! Litmus tests from memory models, after Memalloy (Wickerson and others, POPL 2017).
//!
//! A [`Search`] looks for a smallest test with a final state that one model allows and another
//! forbids. The program and its execution are unknowns of a SAT problem, each model's plan is a circuit
//! over them, and the simulator confirms every answer. What the program may be made of is a
//! [`Repertoire`]. [`rules`] asks the same of a model and itself without one rule.
//!
//! No architecture or model is known by name. `docs/architecture.md` has the design.

mod circuit;
mod confirm;
mod error;
mod problem;
mod repertoire;
pub mod rules;
mod search;
mod side;
mod symbolic;
mod weakening;

pub use error::Error;
pub use repertoire::{Repertoire, Words};
pub use search::{MOST_ACCESSES, Search, Sought, Witness};
pub use side::Side;
