//! What a front end asks for, from texts to results.
//!
//! The other libraries each do one thing to values. This one puts them together as the commands do,
//! so that every front end gives the same answers and the same messages. It has no files, clock or
//! threads of its own: a front end lends it what it needs through an [`Environment`], and prints
//! the results and the [`Error`]s.
//!
//! | to | use |
//! |---|---|
//! | read a test | [`Loaded`] |
//! | choose a model, by options or a .cfg file | [`models`] |
//! | simulate, explain and draw a test | [`simulation`], [`pictures`] |
//! | check a C program or a test | [`subject`], [`verification`] |
//! | harden it, or find its races | [`hardening`], [`revising`], [`races`] |
//! | judge a processor's results by a model's | [`check`], [`logs`] |
//! | tell whether a processor has a test's instructions | [`runnable`] |
//! | check a compiler or a mapping | [`translation`] |
//! | tell two models apart, or cover the rules of one | [`synthesis`] |
//! | make and schedule the experiment's tests | [`experiment`] |
//! | put tests and results in tables, or on a page | [`tables`], [`report`] |

pub mod builtin;
pub mod check;
mod environment;
mod error;
pub mod experiment;
pub mod hardening;
mod loaded;
pub mod logs;
pub mod models;
pub mod pictures;
pub mod races;
pub mod report;
pub mod revising;
pub mod runnable;
pub mod simulation;
pub mod subject;
mod surroundings;
pub mod synthesis;
pub mod tables;
pub mod translation;
pub mod verification;
mod warning;

pub use environment::{Environment, PathKind};
pub use error::{Cause, Error, Placed, Site};
pub use loaded::Loaded;
pub use surroundings::Surroundings;
pub use warning::{Caution, Warning};
