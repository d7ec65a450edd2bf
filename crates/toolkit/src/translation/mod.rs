//! Does a translation give a test a final state that its source forbids?
//!
//! A [`Judge`] has the two models. [`compiling`] gets translations from compilers, and [`mapping`]
//! from a table. Either gives a [`TestResult`] for each test, and a [`Tally`] makes of those a
//! [`Conclusion`], in which the tests that fail for one reason are one finding.

pub mod compiling;
mod conclusion;
mod judge;
pub mod mapping;
mod suite;
mod tally;

pub use conclusion::{Conclusion, Finding, IdleFence};
pub use judge::{Counterexample, Judge, Judgement};
pub use tally::{Attempt, Kept, Tally, TestResult};
