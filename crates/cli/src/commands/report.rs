//! `litmuskit report`: writes tests and their results as one HTML page.

use crate::hardware::logs;
use crate::models::{ModelOptions, Models, in_test};
use crate::shell::batch::{self, Next};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::write_whole;
use crate::shell::{Problem, Status, guard, note};
use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_format::Quantifier;
use litmuskit_format::log::{Origin, Record};
use litmuskit_report::html::{PACK_SIZE, Prediction, Report, Run};
use litmuskit_report::picture::Picture;
use litmuskit_sim::{Mode, Wanted};
use std::collections::HashMap;
use std::fmt::Display;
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
    /// The page, or a folder for report.html [default: report.html, in the input if that is one
    /// folder]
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

/// An execution that is not SC if the model allows one. Otherwise one that reaches the outcome
/// which the condition looks for, or the cycle that forbids it.
fn picture(loaded: &Loaded, models: &Models) -> Result<Option<(String, String)>, Problem> {
    let (test, program, options) = (
        &loaded.test,
        models.lower(loaded)?,
        models.options(loaded, Mode::States),
    );
    let simulator = models.simulator_for(loaded)?;
    let drawn = |picture: Picture, what: &str| (picture.svg(), format!("{what} {}", test.name));
    if !test.arch.has_functions()
        && let Some(weak) = simulator
            .witness(&program, Wanted::NonSc, &options)
            .map_err(in_test(&loaded.source))?
            .execution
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
    let explanation = simulator
        .explain(&program, &unwanted, &options)
        .map_err(in_test(&loaded.source))?;
    let first = Picture::of_explanation(&test.name, &program, &explanation, &[])
        .into_iter()
        .next();
    Ok(first.map(|picture| drawn(picture, "The outcome looked for by")))
}

/// Fills in what a test's model and SC allow, as far as they can be simulated.
fn simulate<'a>(
    subject: &mut Prediction<'a>,
    loaded: &Loaded,
    [models, sc]: [&Models; 2],
    report: &Report<'a>,
) -> Result<(), Problem> {
    subject.allowed = Some((
        models.name(loaded.test.arch),
        models.record(loaded, Mode::States)?,
    ));
    // Interleavings say nothing of a language whose races and locks only its own model knows.
    subject.sc = (!loaded.test.arch.has_functions())
        .then(|| sc.record(loaded, Mode::States))
        .transpose()?;
    // A hardened test is shown with its original's picture: the execution that it was hardened
    // against.
    if report.original(subject.name).is_none() {
        subject.picture = picture(loaded, models)?;
    }
    Ok(())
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

/// A test of the report: its file, if it has one, and its hash, if that is known.
type Known<'a> = (Option<&'a Loaded>, Option<String>);

/// The tests by name, those with files first. A test or result whose hash is not that of the first
/// of its name is left out, and reported.
fn gather<'a, 'b>(
    tests: &[&'a Loaded],
    results: impl Iterator<Item = &'b mut Results>,
    status: &mut Status,
) -> IndexMap<String, Known<'a>> {
    let mut known = IndexMap::new();
    let mut leave_out = |message: String| _ = status.absorb::<()>(Err(Problem::new(message)));
    for loaded in tests {
        let (name, hash) = (&loaded.test.name, Some(loaded.test.hash()));
        // The same program under two conditions, as the experiment keeps it, is one test.
        if known
            .entry(name.clone())
            .or_insert_with(|| (Some(*loaded), hash.clone()))
            .1
            != hash
        {
            leave_out(format!(
                "{}: another test is called {name}, so this one is left out",
                loaded.source.name()
            ));
        }
    }
    for (column, records) in results {
        records.retain(|Record { name, hash, .. }| {
            let (_, first) = known.entry(name.clone()).or_insert_with(|| (None, hash.clone()));
            let differs = first.is_some() && hash.is_some() && first != hash;
            if differs {
                leave_out(format!(
                    "{column}: its {name} is not the test of that name here (the hashes differ), so it is left out"
                ));
            }
            !differs
        });
    }
    known
}

/// The names of the tests that are packed together.
struct PackOf<'a>(&'a [&'a str]);

impl batch::Item for PackOf<'_> {
    fn label(&self) -> impl Display {
        self.0.join(", ")
    }
}

/// A report's page. A test that cannot be simulated is still shown. That, and whatever is left out,
/// worsens `status`.
pub fn page(
    contents: Contents,
    models: &Models,
    jobs: usize,
    status: &mut Status,
) -> Result<Vec<u8>, Problem> {
    let Contents {
        title,
        tests,
        mut columns,
        mut parts,
    } = contents;
    let known = gather(tests, columns.iter_mut().chain(&mut parts), status);
    if known.is_empty() {
        return Err(Problem::new("there is nothing to report on"));
    }
    // Where a test has no file, the first model's log that has it stands in for the simulator.
    let mut logged = HashMap::new();
    for (column, records) in &columns {
        for record in records
            .iter()
            .filter(|record| record.origin == Origin::Model)
        {
            logged
                .entry((record.name.as_str(), column == "sc"))
                .or_insert((column, record));
        }
    }
    let [columns, parts] = [&columns, &parts].map(|all| {
        all.iter()
            .map(|(name, records)| Run { name, records })
            .collect_vec()
    });
    let names = known.keys().map(String::as_str).collect_vec();
    let report = Report::new(
        &names,
        known
            .values()
            .filter_map(|(loaded, _)| Some(&(*loaded)?.test)),
        &columns,
        &parts,
    );
    let sc = Models::yardstick()?;
    let progress = batch::progress("report", names.len());
    let groups = names.chunks(PACK_SIZE).map(PackOf).collect_vec();
    let pack = |&PackOf(names): &_| {
        let mut problems = Vec::new();
        let mut subjects = Vec::new();
        for &name in names {
            let mut subject = Prediction {
                name,
                ..Prediction::default()
            };
            if let (Some(loaded), _) = known[name] {
                let simulated = guard(loaded.source.name(), || {
                    simulate(&mut subject, loaded, [models, &sc], &report)
                });
                if let Err(problem) = simulated {
                    problems.push(problem);
                }
            } else {
                subject.allowed = logged
                    .get(&(name, false))
                    .map(|&(column, record)| (column.clone(), record.clone()));
                subject.sc = logged.get(&(name, true)).map(|&(_, record)| record.clone());
            }
            progress.inc(1);
            subjects.push(subject);
        }
        Ok((report.pack(&subjects), problems))
    };
    let mut packs = Vec::new();
    batch::in_order(&groups, jobs, pack, |result| {
        let (pack, problems) = result?;
        packs.push(pack);
        for problem in problems {
            status.report(problem);
        }
        Ok(Next::GoOn)
    })?;
    Ok(report.page(title, packs))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The logs that an argument names, and whether it names tests.
fn classify(path: &Path) -> Result<(Vec<PathBuf>, bool), Problem> {
    if !path.is_dir() {
        let is_tests = has_extension(path, "litmus")
            || path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
        return Ok((Vec::from_iter((!is_tests).then(|| path.into())), is_tests));
    }
    let entries: Result<Vec<_>, _> = path
        .read_dir()
        .and_then(|entries| entries.map_ok(|entry| entry.path()).collect());
    let entries = entries.map_err(Problem::file(path))?;
    let logs = entries
        .iter()
        .filter(|entry| has_extension(entry, "log"))
        .cloned()
        .sorted()
        .collect_vec();
    let has_tests = logs.is_empty()
        || entries
            .iter()
            .any(|entry| entry.is_dir() || has_extension(entry, "litmus"));
    Ok((logs, has_tests))
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let (models, mut status, mut log_paths, mut test_paths) = (
        Models::for_command(&options.model)?,
        Status::Done,
        Vec::new(),
        Vec::new(),
    );
    for path in &options.inputs {
        let (logs, has_tests) = status.absorb(classify(path)).unwrap_or_default();
        log_paths.extend(logs);
        test_paths.extend(has_tests.then(|| path.clone()));
    }
    let inputs = Inputs::expand(&test_paths, &mut status);
    let path = match (options.output, &options.inputs[..]) {
        (Some(folder), _) if folder.is_dir() || folder.extension().is_none() => {
            folder.join(FILE_NAME)
        }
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
        return Err(Problem::new(format!(
            "{}: this is one of the inputs, so it was not overwritten",
            path.display()
        )));
    }
    let tests = inputs
        .tests
        .iter()
        .filter_map(|path| status.absorb(Loaded::read(path)))
        .collect_vec();
    let short = |path: &PathBuf| {
        if has_extension(path, "log") {
            path.file_stem()
        } else {
            path.file_name()
        }
        .map(|name| name.display().to_string())
    };
    let are_distinct = log_paths.iter().map(short).all_unique();
    let mut columns = Vec::new();
    for path in &log_paths {
        let records =
            logs::read(path, &mut status).map(|records| merged(path, records, &mut status));
        columns.extend(status.absorb(records).map(|records| {
            (
                short(path)
                    .filter(|_| are_distinct)
                    .unwrap_or_else(|| path.display().to_string()),
                records,
            )
        }));
    }
    if log_paths.is_empty() {
        columns.push(predicted(&tests, &models, batch::jobs(options.jobs))?);
    }
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .map_err(Problem::file(&path))?;
    let contents = Contents {
        title: &options.title,
        tests: &tests.iter().collect_vec(),
        columns,
        parts: Vec::new(),
    };
    keep(
        &path,
        page(contents, &models, batch::jobs(options.jobs), &mut status)?,
    )?;
    note(format!("wrote {}", path.display()));
    Ok(status)
}

/// Writes the page at `path`. In a folder of results it is recorded like the rest, so that the next
/// experiment or campaign there may replace it.
fn keep(path: &Path, page: Vec<u8>) -> Result<(), Problem> {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    let folder = parent.unwrap_or(Path::new("."));
    if path.ends_with(FILE_NAME) && Folder::has_ledger(folder) {
        return Folder::create(folder, "report", &Inputs::default())?.refresh(FILE_NAME, page);
    }
    write_whole(path, page)
}

/// The models' own results, as the column of a report that has no log. `page` reports the tests
/// that have none.
fn predicted(tests: &[Loaded], models: &Models, jobs: usize) -> Result<Results, Problem> {
    let (tests, mut records) = (
        tests
            .iter()
            .unique_by(|loaded| &loaded.test.name)
            .collect_vec(),
        Vec::new(),
    );
    batch::in_order(
        &tests,
        jobs,
        |loaded| models.record(loaded, Mode::States),
        |record| {
            records.extend(record.ok());
            Ok(Next::GoOn)
        },
    )?;
    Ok((
        tests
            .iter()
            .map(|loaded| models.name(loaded.test.arch))
            .unique()
            .join(", "),
        records,
    ))
}

/// A log's entries with one for each test. Those of a machine that ran it several times are added
/// up. Those of a model must agree.
fn merged(path: &Path, records: Vec<Record>, status: &mut Status) -> Vec<Record> {
    if records.iter().map(|record| &record.name).all_unique() {
        return records;
    }
    if records
        .iter()
        .all(|record| record.origin == Origin::Hardware)
    {
        return logs::sum(&[path.into()], status).records().to_vec();
    }
    let mut by_test: IndexMap<_, Vec<&Record>> = IndexMap::new();
    for record in &records {
        by_test
            .entry((&record.name, &record.hash))
            .or_default()
            .push(record);
    }
    let agreed = by_test
        .values()
        .map(|entries| logs::agreed(path, entries[0], &entries[1..]));
    agreed
        .filter_map(|entry| status.absorb(entry))
        .cloned()
        .collect()
}
