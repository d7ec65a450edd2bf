//! `litmuskit sum`: adds hardware logs up.

use std::path::PathBuf;

use litmuskit_format::log::Sum;

use crate::shell::inputs::read_log;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};

/// Adds hardware logs up.
///
/// A test with the name of an earlier one but another hash is reported and left out.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  litmuskit sum S.00 S.01 S.02 > S.X")]
pub struct Options {
    /// Logs from litmus, run.exe or litmus7
    #[arg(required = true)]
    logs: Vec<PathBuf>,
    /// Print one JSON object a test
    #[arg(long)]
    json: bool,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let mut sum = Sum::default();
    for path in &options.logs {
        match read_log(path, &mut status) {
            Ok(log) => log.add_to(&mut sum, |error| status.report(error)),
            Err(problem) => status.report(problem),
        }
    }
    let mut out = Stdout::default();
    for record in sum.records() {
        out.result(record, options.json)?;
    }
    out.finish()?;
    Ok(status)
}
