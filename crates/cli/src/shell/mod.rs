//! What every command shares: options, input and output files, messages and exit codes.

pub mod batch;
pub mod folder;
pub mod given;
mod guard;
pub mod inputs;
mod model_arguments;
mod options;
pub mod output;
mod peer_options;
mod problem;
pub mod progress;
mod shard;
mod system;
mod watch;

use std::process::ExitCode;

pub use guard::guard;
pub use model_arguments::{ModelArguments, PreprocessorArguments, load_models};
pub use options::parse_options;
pub use problem::{Problem, note, warn};
pub use shard::Shard;
pub use system::System;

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
    pub fn report(&mut self, problem: impl Into<Problem>) {
        problem.into().report();
        self.worsen(Status::Failed);
    }

    /// The same for a step that may have failed. Gives what there is to go on with.
    pub fn absorb<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problem) => {
                self.report(problem);
                None
            }
        }
    }
}

/// The `main` of every command: reads its options, runs it and reports how it ended.
pub fn main<Options: clap::Parser>(
    run: impl FnOnce(Options) -> Result<Status, Problem>,
) -> ExitCode {
    litmuskit_runner::serve_if_child();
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
