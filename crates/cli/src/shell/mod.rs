//! What every command shares: options, input and output files, messages and exit codes.

pub mod batch;
pub mod builtin;
pub mod inputs;
mod options;
pub mod output;
mod problem;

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

    /// Reports a problem that costs one test but not the batch, and gives what there is to go on with.
    pub fn absorb<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result
            .inspect_err(|problem| {
                problem.report();
                self.worsen(Status::Failed);
            })
            .ok()
    }
}

/// The `main` of every command: reads its options, runs it and reports how it ended.
pub fn main<Options: clap::Parser>(run: impl FnOnce(Options) -> Result<Status, Problem>) -> ExitCode {
    let options = parse_options(std::env::args_os()).unwrap_or_else(|error| error.exit());
    let status = match run(options) {
        Ok(status) => status,
        Err(Problem::ClosedPipe) => Status::Done,
        Err(problem) => {
            problem.report();
            Status::Failed
        }
    };
    ExitCode::from(status as u8)
}
