//! `litmuskit races`: lists the pairs of accesses that race.

use std::path::PathBuf;

use litmuskit_toolkit::races::RaceList;

use crate::shell::batch::{self, AfterResult};
use crate::shell::inputs::{Inputs, read_test_for};
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status};

const EXAMPLES: &str = "\
Exits with 1 if there is a race, and with 2 if a loop's bound leaves it open whether there is one.

Examples:
  litmuskit races counter.litmus                   by the C11 definition
  litmuskit races -conf linux-kernel.cfg t.litmus  by the kernel's";

/// Lists every pair of accesses that races in some execution, with a witness for each
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Tests: files, folders, or indexes such as @all
    #[arg(required = true, value_name = "TESTS")]
    tests: Vec<PathBuf>,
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
    let tests = Inputs::expand(&options.tests, &mut status).tests;
    let bar = progress("looking for races", tests.len());
    let mut out = Stdout::default();
    let mut has_found_race = false;

    let work = |path: &PathBuf| Ok(RaceList::of(&read_test_for(path, &models)?, &models)?);
    let emit = |result: Result<RaceList, Problem>| {
        bar.inc(1);
        let Some(list) = status.absorb(result) else {
            return Ok(AfterResult::GoOn);
        };
        has_found_race |= !list.races.is_empty();
        if list.partial.is_some() {
            status.worsen(Status::Failed);
        }
        out.result(&list, options.json)?;
        // Once there is a race, the rest can change only what is printed.
        Ok(AfterResult::end_if(has_found_race && out.is_unread()))
    };
    batch::in_order(&tests, batch::jobs(options.jobs), work, emit)?;
    out.finish()?;
    // As in the other checks, a finding outranks whatever was left undecided.
    if has_found_race {
        return Ok(Status::Violation);
    }
    Ok(status)
}
