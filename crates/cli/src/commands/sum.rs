//! `litmuskit sum`: adds hardware logs up.

use crate::hardware::logs;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use std::path::PathBuf;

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
    let (mut status, mut out) = (Status::Done, Stdout::default());
    for record in logs::sum(&options.logs, &mut status).records() {
        if options.json {
            out.json(record)
        } else {
            out.print(record)
        }?;
    }
    out.finish()?;
    Ok(status)
}
