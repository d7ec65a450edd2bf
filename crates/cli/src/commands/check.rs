//! `litmuskit check`: says whether anything is wrong with a C program or a test.

use std::path::PathBuf;

use litmuskit_toolkit::verification::{Verdict, Verification};

use crate::shell::batch::{self, AfterResult};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, read_subject};
use crate::shell::output::{Stdout, stem_after};
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status};

const EXAMPLES: &str = "\
It fails on a false assertion, a race, a hang, a bad pointer, a use after `free` or after a local has
ended, an access that its allocation does not happen before, and a read of uninitialised memory. A
test also fails if its `exists` outcome can happen, or its `forall` can be false.

Exits with 1 if anything fails, and otherwise with 2 if anything is INCOMPLETE or cannot be read.

Examples:
  litmuskit check lock.c                           under the model of standard C
  litmuskit check -model rc11 -D THREADS=3 lock.c  under RC11, with a macro defined
  litmuskit check -o pictures lock.c               also draw the witness";

/// Checks C programs and tests in every execution that the model allows
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// .c programs and tests: files, folders, or indexes such as @all
    #[arg(required = true, value_name = "FILES")]
    files: Vec<PathBuf>,
    /// Draw each witness as NAME.svg in this folder
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = options.model.load()?;
    let mut status = Status::Done;
    let inputs = Inputs::expand_with_programs(&options.files, &mut status);
    let mut folder = match &options.output {
        Some(path) => Some(Folder::create(path, "check", &inputs)?),
        None => None,
    };
    let jobs = batch::jobs(options.jobs);
    // A batch is shared out by files, and a single file by the parts of its search.
    let threads = if inputs.tests.len() == 1 { jobs } else { 1 };
    let bar = progress("checking", inputs.tests.len());
    let mut out = Stdout::default();
    let mut has_failed = false;

    let work = |path: &PathBuf| {
        Ok(Verification::of(
            &read_subject(path, &models)?,
            &models,
            threads,
        )?)
    };
    let emit = |result: Result<Verification, Problem>| {
        bar.inc(1);
        let Some(verification) = status.absorb(result) else {
            return Ok(AfterResult::GoOn);
        };
        match &verification.verdict {
            Verdict::Pass => {}
            Verdict::Incomplete(_) => status.worsen(Status::Failed),
            Verdict::Fail { witness, .. } => {
                has_failed = true;
                if let Some(folder) = &mut folder {
                    let name = stem_after(&verification.input) + ".svg";
                    status.absorb(folder.write(&name, witness.picture().svg()));
                }
            }
        }
        out.result(&verification, options.json)?;
        // Once something has failed, the rest can change only what is printed.
        Ok(AfterResult::end_if(
            has_failed && out.is_unread() && folder.is_none(),
        ))
    };
    batch::in_order(&inputs.tests, jobs, work, emit)?;
    if let Some(mut folder) = folder {
        folder.remove_stale()?;
    }
    out.finish()?;
    // As in the other checks, a finding outranks whatever was left undecided.
    if has_failed {
        return Ok(Status::Violation);
    }
    Ok(status)
}
