//! `litmuskit races`: lists the pairs of accesses that race.

use crate::models::{ModelOptions, Models, in_test};
use crate::shell::batch::{self, Next};
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::{Stdout, json_line};
use crate::shell::{Problem, Status};
use litmuskit_report::why::{Narrator, RaceReport};
use litmuskit_sim::Mode;
use std::fmt;
use std::path::{Path, PathBuf};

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
    model: ModelOptions,
}

#[derive(serde::Serialize)]
struct Report {
    test: String,
    races: Vec<RaceReport>,
    /// The line of a loop whose bound was reached, which makes the list partial.
    partial: Option<usize>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = match self.races.len() {
            0 => "no race".into(),
            1 => "1 race".into(),
            many => format!("{many} races"),
        };
        match self.partial {
            Some(line) => writeln!(
                f,
                "Test {}: {count} so far\nPartial: the loop on line {line} reached its bound; raise -unroll to see further",
                self.test
            ),
            None => writeln!(f, "Test {}: {count}", self.test),
        }?;
        self.races
            .iter()
            .try_for_each(|race| write!(f, "\n{race}"))?;
        writeln!(f)
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = Models::for_command(&options.model)?;
    let mut status = Status::Done;
    let mut out = Stdout::default();
    let tests = Inputs::expand(&options.tests, &mut status).tests;
    let progress = batch::progress("looking for races", tests.len());
    let mut found_race = false;
    let emit = |result: Result<Report, Problem>| {
        progress.inc(1);
        let Some(report) = status.absorb(result) else {
            return Ok(Next::GoOn);
        };
        found_race |= !report.races.is_empty();
        if report.partial.is_some() {
            status.worsen(Status::Failed);
        }
        out.print(if options.json {
            json_line(&report)?
        } else {
            report.to_string()
        })?;
        // Once there is a race, the rest can change only what is printed.
        Ok(if found_race && out.is_unread() {
            Next::Stop
        } else {
            Next::GoOn
        })
    };
    batch::in_order(
        &tests,
        batch::jobs(options.jobs),
        |path| report(&models, path),
        emit,
    )?;
    out.finish()?;
    // As in the other checks, a finding outranks whatever was left undecided.
    Ok(if found_race {
        Status::Violation
    } else {
        status
    })
}

fn report(models: &Models, path: &Path) -> Result<Report, Problem> {
    let loaded = Loaded::read(path)?;
    let program = models.lower(&loaded)?;
    let simulator = models.race_simulator_for(&loaded)?;
    let found = simulator
        .races(&program, &models.options(&loaded, Mode::States))
        .map_err(in_test(&loaded.source))?;
    let subject = Narrator {
        source: &loaded.source,
        program: &program,
    };
    let races = found.races.iter().map(|race| subject.race(race)).collect();
    Ok(Report {
        races,
        partial: found.cut.map(|stop| loaded.source.line(stop.span)),
        test: loaded.test.name,
    })
}
