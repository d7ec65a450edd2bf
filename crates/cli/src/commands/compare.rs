//! `litmuskit compare`: did the hardware show a state that the model forbids?

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;

use itertools::Itertools;
use litmuskit_format::log::{Comparison, Record, Row};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::check::HardwareCheck;
use litmuskit_toolkit::logs::ModelLog;

use crate::hardware::check::{conclude, explain};
use crate::models::Models;
use crate::shell::folder::INDEX;
use crate::shell::inputs::{Inputs, read_log, read_test_for};
use crate::shell::output::Stdout;
use crate::shell::{ModelArguments, PreprocessorArguments, Problem, Status, guard, note, warn};

const EXAMPLES: &str = "\
Examples:
  litmus tests > run.log; memevents tests > tso.log
  litmuskit compare run.log tso.log
  litmuskit compare run.log sc.log tests -model sc   with an explanation of each state that is \
not SC";

/// Says whether hardware showed a state that a model forbids.
///
/// Exits with 1 if it did; otherwise with 2 if some test could not be checked, as when the model's
/// log lacks it or has it with another hash.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A log from litmus, run.exe or litmus7
    #[arg(value_name = "HARDWARE.log")]
    hardware: PathBuf,
    /// A log from memevents or herd7
    #[arg(value_name = "MODEL.log")]
    model_log: PathBuf,
    /// The tests themselves, so that forbidden states are explained [default: the @all beside
    /// either log, if any]
    tests: Vec<PathBuf>,
    /// The model that MODEL.log is from, for those explanations [default: the test's
    /// architecture's]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Print the conclusion as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    preprocessor: PreprocessorArguments,
}

/// Tests by their names, which several may share.
type TestsByName = HashMap<String, Vec<Loaded>>;

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let observed = read_log(&options.hardware, &mut status)?;
    let allowed = read_log(&options.model_log, &mut status)?;
    let model_log = ModelLog::new(&allowed)?;
    let models =
        ModelArguments::only_model(options.model.as_deref(), &options.preprocessor).load()?;
    // Tests are read only if there is something to explain.
    let tests = LazyCell::new(|| find_tests(&options, &models));

    let mut check = HardwareCheck::default();
    let mut missing = Vec::new();
    let mut is_some_unexplained = false;
    for run in &observed.records {
        let entry = match model_log.entry_for(run) {
            Ok(Some(entry)) => entry,
            Ok(None) => {
                missing.push(&run.name);
                continue;
            }
            Err(error) => {
                status.report(error);
                continue;
            }
        };
        let comparison = Comparison::new(run, entry);
        let mut test = None;
        if comparison.is_ok_and(|comparison| comparison.is_violation()) {
            test = test_behind(run, entry, &tests, &models);
            is_some_unexplained |= test.is_none();
        }
        let explain_row = |row: &Row| explain(&models, test?, run, row);
        status.absorb(check.add(run, entry, explain_row));
    }

    if !missing.is_empty() {
        let log = options.model_log.display();
        let names = missing.iter().unique().join(" ");
        status.report(Problem::new(format!(
            "missing from {log}, and so not checked: {names}"
        )));
    }
    if is_some_unexplained {
        note(
            "note: to have forbidden states explained, name the tests after the logs, and the \
             log's model with -model",
        );
    }
    let mut out = Stdout::default();
    let status = conclude(&check, status, options.json, &mut out)?;
    out.finish()?;
    Ok(status)
}

/// The test that a run is of, if it is at hand and `models` give it the very states that are
/// `logged`. An explanation under another model than the log's would be about something else.
fn test_behind<'a>(
    run: &Record,
    logged: &Record,
    tests: &'a TestsByName,
    models: &Models,
) -> Option<&'a Loaded> {
    let mut namesakes = tests.get(&run.name)?.iter();
    let loaded = match &run.hash {
        Some(hash) => namesakes.find(|loaded| loaded.test.hash() == *hash)?,
        None => namesakes.next()?,
    };
    let own = guard(loaded.source.name(), || models.states(loaded)).ok()?;
    own.allows_the_same_as(logged).then_some(loaded)
}

/// The tests that the options name, or else those that lie beside the logs. One that cannot be read
/// only goes unexplained, so it does not worsen the check's status.
fn find_tests(options: &Options, models: &Models) -> TestsByName {
    let mut arguments = options.tests.clone();
    if arguments.is_empty() {
        for log in [&options.hardware, &options.model_log] {
            let index = log.with_file_name(INDEX);
            if index.is_file() && !arguments.contains(&index) {
                arguments.push(index);
            }
        }
    }
    let mut tests = TestsByName::new();
    for path in Inputs::expand(&arguments, &mut Status::Done).tests {
        match read_test_for(&path, models) {
            Ok(loaded) => tests
                .entry(loaded.test.name.clone())
                .or_default()
                .push(loaded),
            Err(problem) => warn(problem),
        }
    }
    tests
}
