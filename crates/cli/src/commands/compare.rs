//! `litmuskit compare`: did the hardware show a state that the model forbids?

use crate::hardware::check::Check;
use crate::hardware::logs;
use crate::models::{ModelOptions, Models};
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, guard, note};
use itertools::Itertools;
use litmuskit_format::log::{Comparison, Origin, Record};
use litmuskit_sim::Mode;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  litmus tests > run.log; memevents tests > tso.log
  litmuskit compare run.log tso.log
  litmuskit compare run.log sc.log tests -model sc   with an explanation of each state that is not SC";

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
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let observed = logs::read(&options.hardware, &mut status)?;
    let allowed = logs::read(&options.model_log, &mut status)?;
    require_states(&options.model_log, &allowed)?;
    let by_name = allowed
        .iter()
        .into_group_map_by(|record| record.name.as_str());
    let models = Models::for_command(&ModelOptions {
        model: options.model.clone(),
        ..ModelOptions::default()
    })?;
    // Tests are read only if there is something to explain.
    let tests = LazyCell::new(|| find_tests(&options));
    let mut check = Check::default();
    let mut missing = Vec::new();
    let mut unexplained = false;
    for record in &observed {
        let Some(namesakes) = by_name.get(record.name.as_str()) else {
            missing.push(&record.name);
            continue;
        };
        let Some(model) = status.absorb(entry_for(record, namesakes, &options.model_log)) else {
            continue;
        };
        let is_violation =
            Comparison::new(record, model).is_ok_and(|comparison| comparison.is_violation());
        let mut source = None;
        if is_violation {
            source = source_of(record, model, &tests, &models);
            unexplained |= source.is_none();
        }
        status.absorb(check.add(record, model, source.map(|loaded| (&models, loaded))));
    }
    if !missing.is_empty() {
        let log = options.model_log.display();
        let names = missing.iter().unique().join(" ");
        status.report(Problem::new(format!(
            "missing from {log}, and so not checked: {names}"
        )));
    }
    if unexplained {
        note(
            "note: to have forbidden states explained, name the tests after the logs, and the log's model with -model",
        );
    }
    let mut out = Stdout::default();
    let status = check.conclude(status, options.json, &mut out)?;
    out.finish().map(|()| status)
}

/// The entry of a model's log that a run is judged by, among the `namesakes` of its test, of which
/// there is one at least.
fn entry_for<'a>(
    run: &Record,
    namesakes: &[&'a Record],
    path: &Path,
) -> Result<&'a Record, Problem> {
    let may_be_its_test =
        |entry: &&Record| entry.hash.is_none() || run.hash.is_none() || entry.hash == run.hash;
    let candidates = namesakes
        .iter()
        .copied()
        .filter(may_be_its_test)
        .collect_vec();
    match candidates.split_first() {
        Some((first, others)) => logs::agreed(path, first, others),
        // The check then says how the hashes differ.
        None => Ok(namesakes[0]),
    }
}

/// The test that a run is of, if it is at hand and `models` give it the very states that are
/// `logged`. An explanation under another model than the log's would be about something else.
fn source_of<'a>(
    run: &Record,
    logged: &Record,
    tests: &'a HashMap<String, Vec<Loaded>>,
    models: &Models,
) -> Option<&'a Loaded> {
    let has_its_hash = |loaded: &&Loaded| {
        run.hash
            .as_ref()
            .is_none_or(|hash| *hash == loaded.test.hash())
    };
    let loaded = tests.get(&run.name)?.iter().find(has_its_hash)?;
    let own = guard(loaded.source.name(), || models.record(loaded, Mode::States)).ok()?;
    own.allows_the_same_as(logged).then_some(loaded)
}

/// The tests that the options name or that lie beside the logs, by name. One that cannot be read
/// goes unexplained.
fn find_tests(options: &Options) -> HashMap<String, Vec<Loaded>> {
    let beside = [&options.hardware, &options.model_log].map(|log| log.with_file_name("@all"));
    let beside = beside
        .into_iter()
        .filter(|index| index.is_file())
        .unique()
        .collect_vec();
    let inputs = Inputs::expand(
        if options.tests.is_empty() {
            &beside
        } else {
            &options.tests
        },
        &mut Status::Done,
    );
    let tests = inputs
        .tests
        .iter()
        .filter_map(|path| Loaded::read(path).inspect_err(Problem::warn).ok());
    tests.into_group_map_by(|loaded| loaded.test.name.clone())
}

/// Only a model's list of states can forbid another.
fn require_states(path: &Path, records: &[Record]) -> Result<(), Problem> {
    if records
        .iter()
        .any(|record| record.origin == Origin::Hardware)
    {
        let reason =
            "this log has histograms; the hardware's log comes first, and the model's second";
        return Err(Problem::new(format!("{}: {reason}", path.display())));
    }
    Ok(())
}
