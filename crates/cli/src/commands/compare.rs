//! `litmuskit compare`: did the hardware show a state that the model forbids?

use crate::hardware::check::Check;
use crate::hardware::logs;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  litmus tests > run.log; memevents tests > tso.log
  litmuskit compare run.log tso.log";

/// Says whether hardware showed a state that a model forbids.
///
/// Exits with 1 if it did; otherwise with 2 if some test could not be checked, as when the model's log lacks it or has
/// it with another hash.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A log from litmus, run.exe or litmus7
    #[arg(value_name = "HARDWARE.log")]
    hardware: PathBuf,
    /// A log from memevents or herd7
    #[arg(value_name = "MODEL.log")]
    model_log: PathBuf,
    /// Print the conclusion as one JSON object
    #[arg(long)]
    json: bool,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let (observed, allowed) =
        (logs::read(&options.hardware, &mut status)?, logs::read(&options.model_log, &mut status)?);
    require_states(&options.model_log, &allowed)?;
    let by_name = allowed.iter().into_group_map_by(|record| record.name.as_str());
    let (mut check, mut missing) = (Check::default(), Vec::new());
    for record in &observed {
        let Some(namesakes) = by_name.get(record.name.as_str()) else {
            missing.push(&record.name);
            continue;
        };
        let model = namesakes.iter().find(|model| model.hash == record.hash).unwrap_or(&namesakes[0]);
        status.absorb(check.add(record, model, |_| None));
    }
    if !missing.is_empty() {
        let (log, names) = (options.model_log.display(), missing.iter().unique().join(" "));
        status.absorb::<()>(Err(Problem::new(format!("missing from {log}, and so not checked: {names}"))));
    }
    let mut out = Stdout::default();
    let status = check.conclude(status, options.json, &mut out)?;
    out.finish().map(|()| status)
}

/// Only a list of all the states that a model allows can forbid another.
fn require_states(path: &Path, records: &[Record]) -> Result<(), Problem> {
    let refuse = |reason| Err(Problem::new(format!("{}: {reason}", path.display())));
    if records.iter().any(|record| record.origin == Origin::Hardware) {
        return refuse("this log has histograms; the hardware's log comes first, and the model's second");
    }
    if records.iter().any(|record| record.info("Speedcheck").is_some()) {
        return refuse("this log was made with -speedcheck, so it does not list every allowed state");
    }
    Ok(())
}
