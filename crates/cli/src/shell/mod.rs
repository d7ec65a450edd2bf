//! What every command shares: options, input and output files, messages and exit codes.

pub mod batch;
pub mod builtin;
pub mod clock;
pub mod folder;
mod guard;
pub mod inputs;
pub mod ledger;
mod options;
pub mod output;
mod problem;

pub use guard::guard;
pub use options::parse_options;
pub use problem::{Problem, note, warn};

use std::process::ExitCode;

/// How a command ended, from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Everything was done. A verdict of `No` is an answer, so it belongs here.
    #[default]
    Done = 0,
    /// A check found a violation.
    Violation = 1,
    /// Bad input or usage, or a test that could not be finished.
    Failed = 2,
}

impl Status {
    /// Makes this at least as bad as `other`.
    pub fn worsen(&mut self, other: Status) {
        *self = other.max(*self);
    }

    /// Reports a problem that costs one test but not the batch.
    pub fn report(&mut self, problem: Problem) {
        problem.report();
        self.worsen(Status::Failed);
    }

    /// The same for a step that may have failed. Gives what there is to go on with.
    pub fn absorb<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }
}

/// The `main` of every command: reads its options, runs it and reports how it ended.
pub fn main<Options: clap::Parser>(
    run: impl FnOnce(Options) -> Result<Status, Problem>,
) -> ExitCode {
    let options = parse_options(std::env::args_os()).unwrap_or_else(|error| error.exit());
    guard::take_over_panics();
    let status = match guard("the command stopped", || run(options)) {
        Ok(status) => status,
        Err(problem) => {
            problem.report();
            Status::Failed
        }
    };
    ExitCode::from(status as u8)
}
