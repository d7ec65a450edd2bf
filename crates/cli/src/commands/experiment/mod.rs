//! `litmuskit experiment`: generates tests, requires SC of them, hardens them, runs them all and tabulates.

mod prepare;
mod schedule;

pub use prepare::{Family, prepare};

use crate::hardware::{Machine, SettingOptions, logs, publish};
use crate::models::Models;
use crate::shell::batch::{Next, in_order, jobs, progress};
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::{Folder, file_stem};
use crate::shell::{Problem, Status, note, warn};
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record, Sum};
use litmuskit_runner::Export;
use litmuskit_runner::settings::Layers;
use litmuskit_sim::Mode;
use schedule::Schedule;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  litmuskit experiment                                  x86, on this machine
  litmuskit experiment -conf PPC.conf -o ppc            without a Power machine: the model's verdicts, and ppc/export
  litmuskit experiment -conf PPC.conf -o ppc -logs P.X  the same, with a column for a log brought back";

/// Each test's outcomes, in runs of the built-in size, unless the settings say otherwise.
const RUNS: &str = "3";

/// Runs the whole experiment: generate tests, require SC of them, harden them, run them all, and tabulate.
///
/// Exits with 1 if a hardened test shows a state that is not SC.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The generator's configuration: a file, or one built in
    #[arg(long, value_name = "FILE", default_value = "X.conf")]
    conf: PathBuf,
    /// The folder for the tests, logs, tables and report [default: experiment-NAME, after the configuration]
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
    defaults.set("number_of_run", RUNS, &litmuskit_runner::settings::Origin::BuiltIn).map_err(Problem::new)?;
    let (layers, mut status) = (options.settings.layers_over(defaults, |_| Ok(()))?, Status::Done);
    let wanted = |technique: litmuskit_offence::Technique| {
        options.batches.as_ref().is_none_or(|letters| letters.contains(technique.letter()))
    };
    let families = prepare(&options.conf, wanted, &mut status)?;
    let tests = families.iter().flat_map(Family::members).collect_vec();
    let first = &tests.first().ok_or_else(|| Problem::new("there is no test to run"))?.test;
    note(format_args!("{} initial tests, and {} hardened", families.len(), tests.len() - families.len()));

    let title = format!("experiment-{}", stem(&options.conf));
    let inputs = &mut Inputs::default();
    inputs.tests = options.logs.clone();
    let mut folder = Folder::create(options.output.as_deref().unwrap_or(Path::new(&title)), inputs)?;
    write_tests(&families, &mut folder)?;
    let (models, mut allowed) = (Models::default(), Vec::new());
    in_order(
        &tests,
        jobs(None),
        |loaded| models.record(loaded, Mode::States),
        |record| {
            allowed.extend(status.absorb(record));
            Ok(Next::GoOn)
        },
    )?;
    let model = models.name(first.arch);
    folder.write(&format!("{model}.log"), allowed.iter().join(""))?;

    let mut machine = Machine::new()?;
    let mut columns = Vec::new();
    if options.logs.is_empty() && (machine.host.runs(first) || !layers.settings().launch.is_empty()) {
        let schedule = Schedule { machine: &mut machine, layers: &layers, status: &mut status, sum: Sum::default() };
        let sum = run_all(&families, &allowed, schedule);
        let records = tests.iter().filter_map(|loaded| sum.get(&loaded.test.name)).cloned().collect_vec();
        let name = options.settings.machines.last().map_or("hardware".into(), |machine| stem(machine));
        // A run that failed from the start must not replace the log of one that worked.
        if !records.is_empty() {
            folder.write(&format!("{name}.log"), records.iter().join(""))?;
        }
        columns.push((name, records));
    } else {
        if options.logs.is_empty() {
            export(&tests, &folder.path().join("export"), &options.conf, &mut status)?;
        }
        let brought =
            options.logs.iter().map(|path| (path.display().to_string(), brought_back(path, &allowed, &mut status)));
        columns = brought.collect();
        columns.insert(0, (model, allowed));
    }
    publish::conclude(&title, &tests, &columns, Vec::new(), folder.path(), options.json, status)
}

/// Writes each batch in a folder of its own, and an index of them all.
fn write_tests(families: &[Family], top: &mut Folder) -> Result<(), Problem> {
    let initial = families.iter().map(|family| ("initial".to_owned(), &family.initial));
    let hardened = families.iter().flat_map(|family| &family.hardened).sorted_by_key(|(technique, _)| *technique);
    let tests = initial.chain(hardened.map(|(technique, form)| (technique.letter().to_string(), form)));
    let mut index = String::new();
    for (name, batch) in &tests.chunk_by(|(name, _)| name.clone()) {
        let mut folder = Folder::create(&top.path().join(&name), &Inputs::default())?;
        batch.into_iter().try_for_each(|(_, loaded)| folder.write_test(&loaded.test).map(drop))?;
        folder.write_index()?;
        index += &format!("{name}/@all\n");
    }
    top.write("@all", index).map(drop)
}

/// What the machine showed, up to the end or to an interruption.
fn run_all(families: &[Family], allowed: &[Record], mut schedule: Schedule) -> Sum {
    let holds: HashMap<_, _> = allowed.iter().map(|record| (&record.name, record.holds())).collect();
    let bar = progress("Running", families.len());
    let result = bar.wrap_iter(families.iter()).try_for_each(|family| {
        bar.set_message(family.initial.test.name.clone());
        schedule.family(family, holds.get(&family.initial.test.name) != Some(&true))
    });
    bar.finish_and_clear();
    schedule.status.absorb(result);
    schedule.sum
}

fn export(tests: &[&Loaded], path: &Path, conf: &Path, status: &mut Status) -> Result<(), Problem> {
    let mut export = Export::default();
    for loaded in tests {
        status.absorb(export.add(&loaded.test).map_err(Problem::within(&loaded.source)));
    }
    let mut folder = Folder::create(path, &Inputs::default())?;
    export.files().into_iter().try_for_each(|(name, text)| folder.write(name, text).map(drop))?;
    note(format_args!(
        "This machine cannot run these tests, so the tables give the model's verdicts. On one that can, in a copy of {}:\n  \
         make && ./run.exe > machine.log\nThen, here:\n  litmuskit experiment -conf {} -logs machine.log",
        path.display(),
        conf.display()
    ));
    Ok(())
}

/// A log's results for the experiment's tests, judged by the experiment's conditions whatever the log's own were.
fn brought_back(path: &Path, allowed: &[Record], status: &mut Status) -> Vec<Record> {
    let sum = logs::sum(&[path.into()], status);
    let mut records = Vec::new();
    for (model, run) in allowed.iter().filter_map(|model| Some((model, sum.get(&model.name)?))) {
        let mut record =
            Record { origin: Origin::Hardware, rows: Vec::new(), satisfying: 0, others: 0, ..model.clone() };
        // With no condition of its own, the run's marks are not trusted.
        let run = Record { condition: String::new(), ..run.clone() };
        let added = record.add(&run).map_err(|error| Problem::new(format!("{}: {error}", path.display())));
        records.extend(status.absorb(added).map(|()| record));
    }
    match allowed.len() - records.len() {
        0 => {}
        _ if records.is_empty() => {
            _ = status
                .absorb::<()>(Err(Problem::new(format!("{}: none of the experiment's tests is in it", path.display()))))
        }
        missing => warn(format_args!("{} has no result for {missing} of the {} tests", path.display(), allowed.len())),
    }
    records
}
