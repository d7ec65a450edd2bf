//! `litmuskit experiment`: generates tests, requires SC of them, hardens them, runs them all and
//! tabulates.

mod files;
mod measure;
mod prepare;
mod schedule;

pub use prepare::{Family, prepare};

use super::report::Contents;
use crate::hardware::runs::Lock;
use crate::hardware::{Machine, SettingOptions, logs, publish};
use crate::models::Models;
use crate::shell::batch::{Next, in_order, jobs};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::file_stem;
use crate::shell::{Problem, Status, note, warn};
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record};
use litmuskit_offence::Technique;
use litmuskit_runner::settings::Layers;
use litmuskit_sim::Mode;
use measure::Measurement;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  litmuskit experiment                                  x86, on this machine
  litmuskit experiment -conf PPC.conf -o ppc            without a Power machine: the model's verdicts, and ppc/export
  litmuskit experiment -conf PPC.conf -o ppc -logs P.X  the same, with a column for a log brought back";

/// Each test's outcomes, in runs of the built-in size, unless the settings say otherwise.
const RUNS: &str = "3";

/// Runs the whole experiment: generate tests, require SC of them, harden them, run them all, and
/// tabulate.
///
/// Exits with 1 if a hardened test shows a state that is not SC. Stopped and started again, it goes
/// on after the last test that finished.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The generator's configuration: a file, or one built in
    #[arg(long, value_name = "FILE", default_value = "X.conf")]
    conf: PathBuf,
    /// The folder for the tests, logs, tables and report [default: experiment-NAME, after the
    /// configuration]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Fill a column from each of these logs, and run nothing here
    #[arg(long, alias = "log", value_name = "LOG", num_args = 1..)]
    logs: Vec<PathBuf>,
    /// The hardened batches, by their letters [default: all that the architecture has]
    #[arg(long, value_name = "FABLM", value_parser = letters)]
    batches: Option<String>,
    /// Print one JSON object for each cell of the tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingOptions,
}

fn letters(text: &str) -> Result<String, &'static str> {
    let letters = text.to_ascii_uppercase().replace(',', "");
    if letters.chars().all(|letter| "FABLM".contains(letter)) {
        Ok(letters)
    } else {
        Err("the batches are F, A, B, L and M")
    }
}

fn stem(path: &Path) -> String {
    file_stem(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut defaults = Layers::default();
    defaults
        .set(
            "number_of_run",
            RUNS,
            &litmuskit_runner::settings::Origin::BuiltIn,
        )
        .map_err(Problem::new)?;
    let layers = options.settings.layers_over(defaults, |_| Ok(()))?;
    let mut status = Status::Done;
    let is_wanted = |technique: Technique| {
        options
            .batches
            .as_ref()
            .is_none_or(|letters| letters.contains(technique.letter()))
    };
    let families = prepare(&options.conf, is_wanted, &mut status)?;
    let tests = families.iter().flat_map(Family::members).collect_vec();
    let first = &tests
        .first()
        .ok_or_else(|| Problem::new("there is no test to run"))?
        .test;
    note(format_args!(
        "{} initial tests, and {} hardened",
        families.len(),
        tests.len() - families.len()
    ));

    let title = format!("experiment-{}", stem(&options.conf));
    let path = options.output.as_deref().unwrap_or(Path::new(&title));
    let lock = Lock::take(path)?;
    let mut inputs = Inputs::default();
    inputs.tests = options.logs.clone();
    let mut folder = Folder::create(path, files::RESULTS, &inputs)?;
    let models = Models::default();
    let model = models.name(first.arch);
    let allowed = simulate(&tests, &models, &mut status)?;

    // Nothing in the folder is replaced until there are results to go with it.
    let mut machine = Machine::new()?;
    let mut columns = Vec::new();
    if !options.logs.is_empty() {
        columns.push((model.clone(), allowed.clone()));
        for log in &options.logs {
            columns.push((
                log.display().to_string(),
                brought_back(log, &allowed, &mut status),
            ));
        }
        if columns[1..].iter().all(|(_, records)| records.is_empty()) {
            return Err(no_results(path));
        }
    } else if machine.host.runs(first) || !layers.settings().launch.is_empty() {
        let measurement = Measurement::open(&families, &layers, &machine, path, &lock)?;
        let records = measurement.finish(&allowed, &mut machine, &mut status)?;
        if records.is_empty() {
            measurement.discard()?;
            return Err(no_results(path));
        }
        let name = name_of_machine(&options.settings.machines, &model);
        files::write_measured(&name, &records, &mut folder)?;
        measurement.discard()?;
        columns.push((name, records));
    } else {
        columns.push((model.clone(), allowed.clone()));
        note_export(path, &options.conf);
    }
    // The export is written with logs too, or bringing one back would remove the export that it
    // came from.
    if !machine.host.runs(first) && layers.settings().launch.is_empty() {
        files::write_export(&tests, &mut folder, &mut status)?;
    }
    files::write_tests(&families, &mut folder)?;
    folder.write(&format!("{model}.log"), allowed.iter().join(""))?;
    files::retire_measured(&tests, &folder)?;
    let contents = Contents {
        title: &title,
        tests: &tests,
        columns,
        parts: Vec::new(),
    };
    publish::conclude(contents, folder, options.json, status)
}

/// What the measured log and its column are called. The name of the `model` is taken by its own
/// log.
fn name_of_machine(machine_files: &[PathBuf], model: &str) -> String {
    let Some(file) = machine_files.last() else {
        return "hardware".into();
    };
    let name = stem(file);
    if name.eq_ignore_ascii_case(model) {
        format!("{name}-hardware")
    } else {
        name
    }
}

fn no_results(folder: &Path) -> Problem {
    Problem::new(format!(
        "no test has a result, so {} is left as it was",
        folder.display()
    ))
}

/// What the models allow the tests. One that cannot be simulated is reported and worsens `status`.
fn simulate(
    tests: &[&Loaded],
    models: &Models,
    status: &mut Status,
) -> Result<Vec<Record>, Problem> {
    let mut allowed = Vec::new();
    let keep = |result| {
        if let Some(record) = status.absorb(result) {
            allowed.push(record);
        }
        Ok(Next::GoOn)
    };
    in_order(
        tests,
        jobs(None),
        |loaded| models.record(loaded, Mode::States),
        keep,
    )?;
    Ok(allowed)
}

fn note_export(folder: &Path, conf: &Path) {
    note(format_args!(
        "This machine cannot run these tests, so the tables give the model's verdicts. On one that can, in a copy of {}:\n  \
         make && ./run.exe > machine.log\nThen, here:\n  litmuskit experiment -conf {} -logs machine.log",
        folder.join(files::EXPORT).display(),
        conf.display()
    ));
}

/// A log's results for the experiment's tests, judged by the experiment's conditions whatever the
/// log's own were.
fn brought_back(path: &Path, allowed: &[Record], status: &mut Status) -> Vec<Record> {
    let sum = logs::sum(&[path.into()], status);
    let mut records = Vec::new();
    for (model, run) in allowed
        .iter()
        .filter_map(|model| Some((model, sum.get(&model.name)?)))
    {
        let mut record = Record {
            origin: Origin::Hardware,
            rows: Vec::new(),
            satisfying: 0,
            others: 0,
            ..model.clone()
        };
        // With no condition of its own, the run's marks are not trusted.
        let run = Record {
            condition: String::new(),
            ..run.clone()
        };
        let added = record
            .add(&run)
            .map_err(|error| Problem::new(format!("{}: {error}", path.display())));
        records.extend(status.absorb(added).map(|()| record));
    }
    match allowed.len() - records.len() {
        0 => {}
        _ if records.is_empty() => {
            _ = status.absorb::<()>(Err(Problem::new(format!(
                "{}: none of the experiment's tests is in it",
                path.display()
            ))))
        }
        missing => warn(format_args!(
            "{} has no result for {missing} of the {} tests",
            path.display(),
            allowed.len()
        )),
    }
    records
}
