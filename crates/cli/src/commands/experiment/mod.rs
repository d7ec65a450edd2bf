//! `litmuskit experiment`: generates tests, requires SC of them, hardens them, runs them all and
//! tabulates.

mod files;
mod measure;
mod prepare;
mod testbed;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use litmuskit_format::log::Record;
use litmuskit_offence::Technique;
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::experiment::{TestFamily, adopt_results};
use litmuskit_toolkit::report::{NamedResults, ReportContents};

pub use prepare::prepare;

use crate::hardware::runs::Lock;
use crate::hardware::{SettingOptions, TestMachine, publish};
use crate::models::Models;
use crate::shell::batch::{AfterResult, in_order, jobs};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, read_log};
use crate::shell::output::stem_after;
use crate::shell::{Problem, Status, note, warn};
use measure::Measurement;

const EXAMPLES: &str = "\
Examples:
  litmuskit experiment                                  x86, on this machine
  litmuskit experiment -conf PPC.conf -o ppc            with no Power machine: verdicts, ppc/export
  litmuskit experiment -conf PPC.conf -o ppc -logs P.X  the same, with a log brought back";

/// The letters of the techniques.
const BATCH_LETTERS: &str = "FABLM";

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

/// Reads the value of `-batches`.
fn letters(text: &str) -> Result<String, &'static str> {
    let letters = text.to_ascii_uppercase().replace(',', "");
    if !letters.chars().all(|letter| BATCH_LETTERS.contains(letter)) {
        return Err("the batches are F, A, B, L and M");
    }
    Ok(letters)
}

impl Options {
    fn layers(&self) -> Result<Layers, Problem> {
        let mut layers = Layers::default();
        layers
            .set("number_of_run", RUNS, &Origin::BuiltIn)
            .map_err(Problem::new)?;
        self.settings.apply_machines(&mut layers)?;
        self.settings.apply_command_line(&mut layers)?;
        Ok(layers)
    }

    fn wants(&self, technique: Technique) -> bool {
        match &self.batches {
            Some(letters) => letters.contains(technique.letter()),
            None => true,
        }
    }

    /// What the measured log and its column are called. The name of the `model` is taken by its own
    /// log.
    fn name_of_machine(&self, model: &str) -> String {
        let Some(file) = self.settings.machines.last() else {
            return "hardware".into();
        };
        let name = stem_after(file);
        if name.eq_ignore_ascii_case(model) {
            return format!("{name}-hardware");
        }
        name
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let layers = options.layers()?;
    let mut status = Status::Done;
    let families = prepare(
        &options.conf,
        |technique| options.wants(technique),
        &mut status,
    )?;
    let tests = families.iter().flat_map(TestFamily::members).collect_vec();
    let Some(first) = tests.first() else {
        return Err(Problem::new("there is no test to run"));
    };
    let hardened = tests.len() - families.len();
    note(format_args!(
        "{} initial tests, and {hardened} hardened",
        families.len()
    ));

    let title = format!("experiment-{}", stem_after(&options.conf));
    let path = options.output.as_deref().unwrap_or(Path::new(&title));
    let lock = Lock::take(path)?;
    // The logs may lie in the folder, and as inputs they are safe there.
    let inputs = Inputs::of_files(&options.logs);
    let mut folder = Folder::create(path, files::RESULTS, &inputs)?;
    let models = Models::default();
    let allowed = NamedResults::new(
        models.name(first.test.arch),
        simulate(&tests, &models, &mut status)?,
    );

    // Nothing in the folder is replaced until there are results to go with it.
    let mut machine = TestMachine::new()?;
    let can_run = machine.host.runs(&first.test) || !layers.settings().launch.is_empty();
    let mut columns = Vec::new();
    if !options.logs.is_empty() {
        let mut logged = bring_back(&options.logs, &allowed.records, &mut status);
        if logged.iter().all(|column| column.records.is_empty()) {
            return Err(no_results(path));
        }
        columns.push(allowed.clone());
        columns.append(&mut logged);
    } else if can_run {
        let measurement = Measurement::open(&families, &layers, &machine, path, &lock)?;
        let records = measurement.finish(&allowed.records, &mut machine, &mut status)?;
        if records.is_empty() {
            measurement.discard()?;
            return Err(no_results(path));
        }
        let name = options.name_of_machine(&allowed.name);
        files::write_measured(&name, &records, &mut folder)?;
        measurement.discard()?;
        columns.push(NamedResults::new(name, records));
    } else {
        columns.push(allowed.clone());
        note_export(path, &options.conf);
    }

    // The export is written with logs too, or bringing one back would remove the export that it
    // came from.
    if !can_run {
        files::write_export(&tests, &mut folder, &mut status)?;
    }
    files::write_tests(&families, &mut folder)?;
    let model_log = format!("{}.log", allowed.name);
    folder.write(&model_log, allowed.records.iter().join(""))?;
    files::retire_measured(&tests, &folder)?;
    let contents = ReportContents {
        title: &title,
        tests: &tests,
        columns,
        parts: Vec::new(),
    };
    publish::conclude(&contents, folder, options.json, status)
}

fn no_results(folder: &Path) -> Problem {
    let folder = folder.display();
    Problem::new(format!(
        "no test has a result, so {folder} is left as it was"
    ))
}

/// What the models allow the tests. One that cannot be simulated is reported and worsens `status`.
fn simulate(
    tests: &[&Loaded],
    models: &Models,
    status: &mut Status,
) -> Result<Vec<Record>, Problem> {
    let mut allowed = Vec::new();
    let work = |loaded: &&Loaded| Ok(models.states(loaded)?);
    in_order(tests, jobs(None), work, |result| {
        if let Some(record) = status.absorb(result) {
            allowed.push(record);
        }
        Ok(AfterResult::GoOn)
    })?;
    Ok(allowed)
}

fn note_export(folder: &Path, conf: &Path) {
    let export = folder.join(files::EXPORT);
    note(format_args!(
        "This machine cannot run these tests, so the tables give the model's verdicts. On one that \
         can, in a copy of {}:",
        export.display()
    ));
    note("  make && ./run.exe > machine.log");
    note("Then, here:");
    note(format_args!(
        "  litmuskit experiment -conf {} -logs machine.log",
        conf.display()
    ));
}

/// A column for each log from another machine. That of a log which cannot be used is empty.
fn bring_back(paths: &[PathBuf], allowed: &[Record], status: &mut Status) -> Vec<NamedResults> {
    let mut columns = Vec::new();
    for path in paths {
        let records = results_in(path, allowed, status);
        columns.push(NamedResults::new(
            path.display().to_string(),
            status.absorb(records).unwrap_or_default(),
        ));
    }
    columns
}

/// A log's results for the experiment's tests, with a warning if it lacks some.
fn results_in(
    path: &Path,
    allowed: &[Record],
    status: &mut Status,
) -> Result<Vec<Record>, Problem> {
    let log = read_log(path, status)?;
    let records = adopt_results(log, allowed, |error| status.report(error))?;
    let all = allowed.len();
    let missing = all - records.len();
    if missing > 0 {
        let log = path.display();
        warn(Problem::new(format!(
            "{log} has no result for {missing} of the {all} tests"
        )));
    }
    Ok(records)
}
