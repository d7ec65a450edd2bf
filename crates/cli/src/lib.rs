//! Generates, simulates, hardens and runs litmus tests for weak memory models.
//!
//! | to | use |
//! |---|---|
//! | read or write a test | [`arch::parse_test`], and [`arch::Test`]'s `Display` |
//! | get a built-in model, or one from a file | [`models::Models`] |
//! | simulate, explain, find races | [`sim::Simulator`] |
//! | make tests from cycles | [`generate`] |
//! | make a test sequentially consistent | [`offence::Hardener`] |
//! | check a compiler or a mapping | [`toolkit::translation`], [`translate`] |
//! | run a test on this processor | [`runner::Runner`] |
//! | list a test's machine code, or export it as C | [`emit`] |
//! | read, add up and compare logs | [`format::log`] |
//! | get what a command would print, without files or a terminal | [`toolkit`] |
//!
//! Settings are values and errors are typed. [`commands`], [`hardware`] and [`shell`] are the
//! insides of the five commands, and may change in any release.
//!
//! ```
#![doc = include_str!("../examples/tour.rs")]
//! ```

pub mod commands;
pub mod hardware;
pub mod models;
pub mod shell;

pub use litmuskit_arch as arch;
pub use litmuskit_cat as cat;
pub use litmuskit_emit as emit;
pub use litmuskit_format as format;
pub use litmuskit_gen as generate;
pub use litmuskit_offence as offence;
pub use litmuskit_report as report;
pub use litmuskit_runner as runner;
pub use litmuskit_sim as sim;
pub use litmuskit_toolkit as toolkit;
pub use litmuskit_translate as translate;
