//! `litmuskit report`: writes tests and their results as one HTML page.

use crate::hardware::logs;
use crate::models::{ModelOptions, Models, in_test};
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::write_whole;
use crate::shell::{Problem, Status, batch, note};
use itertools::Itertools;
use litmuskit_format::Quantifier;
use litmuskit_format::log::{Origin, Record};
use litmuskit_report::html::{Run, Subject, report};
use litmuskit_report::picture::Picture;
use litmuskit_report::tables::Batch;
use litmuskit_sim::{Mode, Wanted};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The name of a report that is written in a folder.
pub const FILE_NAME: &str = "report.html";

const EXAMPLES: &str = "\
Examples:
  litmuskit report results                          a folder's tests and .log files: results/report.html
  litmuskit report -o x86.html tests/@all S.X C.X   a column for each log
  litmuskit report power7.log power.log             logs alone: a model's log says what is allowed";

/// Writes tests and their results as one HTML page, which works offline.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Logs, tests, indexes such as @all, and folders of tests and .log files
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The page, or a folder for report.html [default: report.html, in the input if that is one folder]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The page's title
    #[arg(long, default_value = "litmuskit report")]
    title: String,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    model: ModelOptions,
}

/// An execution that is not SC if the model allows one. Otherwise one that reaches the outcome which the condition
/// looks for, or the cycle that forbids it.
fn picture(loaded: &Loaded, models: &Models) -> Result<Option<(String, String)>, Problem> {
    let (test, program, options) = (&loaded.test, models.lower(loaded)?, models.options(loaded, Mode::States));
    let simulator = models.simulator(test.arch)?;
    let drawn = |picture: Picture, what: &str| (picture.svg(), format!("{what} {}", test.name));
    if !test.arch.has_functions()
        && let Some(weak) =
            simulator.witness(&program, Wanted::NonSc, &options).map_err(in_test(&loaded.source))?.execution
    {
        return Ok(Some(drawn(
            Picture::of_allowed(&test.name, &program, &weak, &[]),
            "An execution that is not SC, of",
        )));
    }
    let unwanted = if test.condition.quantifier == Quantifier::Forall {
        program.condition.clone().negated()
    } else {
        program.condition.clone()
    };
    let explanation = simulator.explain(&program, &unwanted, &options).map_err(in_test(&loaded.source))?;
    let first = Picture::of_explanation(&test.name, &program, &explanation, &[]).into_iter().next();
    Ok(first.map(|picture| drawn(picture, "The outcome looked for by")))
}

/// A test with what its model and SC allow. One that cannot be simulated is still shown, with the problem.
fn subject(loaded: &Loaded, models: &Models, sc: &Models, names: &HashSet<&str>) -> (Subject, Option<Problem>) {
    let mut subject = Subject { name: loaded.test.name.clone(), test: Some(loaded.test.clone()), ..Subject::default() };
    let mut simulate = || {
        subject.allowed = Some((models.name(loaded.test.arch), models.record(loaded, Mode::States)?));
        // Interleavings say nothing of a language whose races and locks only its own model knows.
        subject.sc = (!loaded.test.arch.has_functions()).then(|| sc.record(loaded, Mode::States)).transpose()?;
        // A hardened test is shown with its original's picture: the execution that it was hardened against.
        if Batch::origin(&subject.name, names).is_none() {
            subject.picture = picture(loaded, models)?;
        }
        Ok(())
    };
    let problem = simulate().err();
    (subject, problem)
}

/// A name, and the results that go under it.
pub type Results = (String, Vec<Record>);

/// What a report is about.
#[derive(Debug)]
pub struct Contents<'a> {
    /// Its title.
    pub title: &'a str,
    /// The tests, which are simulated for it.
    pub tests: &'a [&'a Loaded],
    /// The columns of its tables.
    pub columns: Vec<Results>,
    /// Single runs, already counted in `columns`, for its heat-maps.
    pub parts: Vec<Results>,
}

/// Writes a report. A result whose hash is not that of the first test or result of its name is left out. What is left
/// out is reported, and worsens `status`.
pub fn write(
    path: &Path,
    contents: Contents,
    models: &Models,
    jobs: usize,
    status: &mut Status,
) -> Result<(), Problem> {
    let Contents { title, tests, mut columns, mut parts } = contents;
    let (sc, progress) = (Models::named("sc")?, batch::progress("report", tests.len()));
    let names = tests.iter().map(|loaded| loaded.test.name.as_str()).collect();
    let mut known: HashMap<String, (usize, Option<String>)> = HashMap::new();
    let mut subjects: Vec<Subject> = Vec::new();
    let emit = |((subject, problem), hash, file): ((Subject, Option<Problem>), String, String)| {
        progress.inc(1);
        status.absorb(problem.map_or(Ok(()), Err));
        match known.get(&subject.name) {
            // The same program under two conditions, as the experiment keeps it, is one test.
            Some((_, first)) if first.as_ref() == Some(&hash) => {}
            Some(_) => {
                _ = status.absorb::<()>(Err(Problem::new(format!(
                    "{file}: another test is called {}, so this one is left out",
                    subject.name
                ))))
            }
            None => {
                known.insert(subject.name.clone(), (subjects.len(), Some(hash)));
                subjects.push(subject);
            }
        }
        Ok(())
    };
    batch::in_order(
        tests,
        jobs,
        |loaded| (subject(loaded, models, &sc, &names), loaded.test.hash(), loaded.source.name().into()),
        emit,
    )?;
    for (column, records) in columns.iter_mut().chain(&mut parts) {
        records.retain(|record| {
            let (index, hash) = known.entry(record.name.clone()).or_insert_with(|| {
                subjects.push(Subject { name: record.name.clone(), ..Subject::default() });
                (subjects.len() - 1, record.hash.clone())
            });
            if hash.is_some() && record.hash.is_some() && *hash != record.hash {
                let message = format!(
                    "{column}: its {} is not the test of that name here (the hashes differ), so it is left out",
                    record.name
                );
                return status.absorb::<()>(Err(Problem::new(message))).is_some();
            }
            match &mut subjects[*index] {
                Subject { test: None, sc, .. } if record.origin == Origin::Model && column == "sc" => {
                    *sc = Some(record.clone())
                }
                Subject { test: None, allowed, .. } if record.origin == Origin::Model => {
                    _ = allowed.get_or_insert_with(|| (column.clone(), record.clone()))
                }
                _ => {}
            }
            true
        });
    }
    if subjects.is_empty() {
        return Err(Problem::new("there is nothing to report on"));
    }
    let [columns, parts] =
        [&columns, &parts].map(|all| all.iter().map(|(name, records)| Run { name, records }).collect_vec());
    write_whole(path, report(title, &subjects, &columns, &parts))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The logs that an argument names, and whether it names tests.
fn classify(path: &Path) -> Result<(Vec<PathBuf>, bool), Problem> {
    if !path.is_dir() {
        let is_tests = has_extension(path, "litmus")
            || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
        return Ok((Vec::from_iter((!is_tests).then(|| path.into())), is_tests));
    }
    let entries: Result<Vec<_>, _> = path.read_dir().and_then(|entries| entries.map_ok(|entry| entry.path()).collect());
    let entries = entries.map_err(Problem::file(path))?;
    let logs = entries.iter().filter(|entry| has_extension(entry, "log")).cloned().sorted().collect_vec();
    let has_tests = logs.is_empty() || entries.iter().any(|entry| entry.is_dir() || has_extension(entry, "litmus"));
    Ok((logs, has_tests))
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let (models, mut status, mut log_paths, mut test_paths) =
        (Models::new(&options.model)?, Status::Done, Vec::new(), Vec::new());
    for path in &options.inputs {
        let (logs, has_tests) = status.absorb(classify(path)).unwrap_or_default();
        log_paths.extend(logs);
        test_paths.extend(has_tests.then(|| path.clone()));
    }
    let inputs = Inputs::expand(&test_paths, &mut status);
    let path = match (options.output, &options.inputs[..]) {
        (Some(folder), _) if folder.is_dir() || folder.extension().is_none() => folder.join(FILE_NAME),
        (Some(file), _) => file,
        (None, [folder]) if folder.is_dir() => folder.join(FILE_NAME),
        (None, _) => FILE_NAME.into(),
    };
    if let Ok(real) = path.canonicalize()
        && log_paths
            .iter()
            .chain(&inputs.tests)
            .chain(&inputs.indexes)
            .any(|input| input.canonicalize().is_ok_and(|input| input == real))
    {
        return Err(Problem::new(format!("{}: this is one of the inputs, so it was not overwritten", path.display())));
    }
    let tests = inputs.tests.iter().filter_map(|path| status.absorb(Loaded::read(path))).collect_vec();
    let short = |path: &PathBuf| {
        if has_extension(path, "log") { path.file_stem() } else { path.file_name() }
            .map(|name| name.display().to_string())
    };
    let are_distinct = log_paths.iter().map(short).all_unique();
    let mut columns = Vec::new();
    for path in &log_paths {
        let records = logs::read(path, &mut status).map(|records| merged(path, records, &mut status));
        columns.extend(status.absorb(records).map(|records| {
            (short(path).filter(|_| are_distinct).unwrap_or_else(|| path.display().to_string()), records)
        }));
    }
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(Problem::file(&path))?;
    let contents = Contents { title: &options.title, tests: &tests.iter().collect_vec(), columns, parts: Vec::new() };
    write(&path, contents, &models, batch::jobs(options.jobs), &mut status)?;
    note(format!("wrote {}", path.display()));
    Ok(status)
}

/// A log's entries with one for each test: those of a machine that ran it several times are added up.
fn merged(path: &Path, records: Vec<Record>, status: &mut Status) -> Vec<Record> {
    if records.iter().map(|record| &record.name).all_unique()
        || records.iter().any(|record| record.origin == Origin::Model)
    {
        return records;
    }
    logs::sum(&[path.into()], status).records().to_vec()
}
