//! `litmuskit report`: writes tests and their results as one HTML page.

use std::fmt::Display;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use litmuskit_report::html::{PACK_SIZE, Pack, Prediction};
use litmuskit_report::rules::RuleTable;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::report::{Assembler, NamedResults, ReportContents};
use litmuskit_toolkit::synthesis::NEEDS;

use super::synthesis::coverage::Survey;
use crate::models::Models;
use crate::shell::batch::{self, AfterResult, BatchItem};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, has_extension, is_index, is_test, read_log, read_test_for};
use crate::shell::output::{folder_of, write_whole};
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status, guard, note};

/// How the logs in a folder are recognised.
const LOG_EXTENSION: &str = "log";

/// The name of a report that is written in a folder.
pub const FILE_NAME: &str = "report.html";

const EXAMPLES: &str = "\
Examples:
  litmuskit report results                          its tests and .log files: results/report.html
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
    /// Add which rules of their models the tests need. A covering suite's report always has that
    #[arg(long)]
    coverage: bool,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    model: ModelArguments,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = options.model.load()?;
    let jobs = batch::jobs(options.jobs);
    let mut status = Status::Done;
    let mut arguments = SortedArguments::default();
    for path in &options.inputs {
        status.absorb(arguments.add(path));
    }
    let inputs = Inputs::expand(&arguments.tests, &mut status);
    let path = options.page_path();
    refuse_overwriting(&path, arguments.logs.iter().chain(inputs.files()))?;

    let mut tests = Vec::new();
    for path in &inputs.tests {
        if let Some(loaded) = status.absorb(read_test_for(path, &models)) {
            tests.push(loaded);
        }
    }
    let columns = if arguments.logs.is_empty() {
        vec![predicted(&tests, &models, jobs)?]
    } else {
        read_columns(&arguments.logs, &mut status)
    };
    fs::create_dir_all(folder_of(&path)).map_err(Problem::file(&path))?;
    let contents = ReportContents {
        title: &options.title,
        tests: &tests.iter().collect_vec(),
        columns,
        parts: Vec::new(),
    };
    let mut rules = Vec::new();
    if options.coverage {
        rules = rule_tables(&contents, &models, jobs, &mut status)?;
    }
    let page = page_with(contents, rules, &models, jobs, &mut status)?;
    keep(&path, page)?;
    note(format!("wrote {}", path.display()));
    Ok(status)
}

impl Options {
    fn page_path(&self) -> PathBuf {
        match (&self.output, &self.inputs[..]) {
            (Some(folder), _) if folder.is_dir() || folder.extension().is_none() => {
                folder.join(FILE_NAME)
            }
            (Some(file), _) => file.clone(),
            (None, [folder]) if folder.is_dir() => folder.join(FILE_NAME),
            (None, _) => FILE_NAME.into(),
        }
    }
}

/// What the command line names, by kind.
#[derive(Default)]
struct SortedArguments {
    logs: Vec<PathBuf>,
    /// Tests, indexes and folders.
    tests: Vec<PathBuf>,
}

impl SortedArguments {
    fn add(&mut self, path: &Path) -> Result<(), Problem> {
        if path.is_dir() {
            self.add_folder(path).map_err(Problem::file(path))?;
        } else if is_test(path) || is_index(path) {
            self.tests.push(path.into());
        } else {
            self.logs.push(path.into());
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut logs = Vec::new();
        let mut may_hold_tests = false;
        for entry in folder.read_dir()? {
            let path = entry?.path();
            may_hold_tests |= is_test(&path) || path.is_dir();
            if has_extension(&path, LOG_EXTENSION) {
                logs.push(path);
            }
        }
        // A folder with neither is searched for tests too, which ends in a message that says so.
        if may_hold_tests || logs.is_empty() {
            self.tests.push(folder.into());
        }
        logs.sort();
        self.logs.append(&mut logs);
        Ok(())
    }
}

fn refuse_overwriting<'a>(
    page: &Path,
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Problem> {
    // A page that is not there yet is no input.
    let Ok(real_page) = page.canonicalize() else {
        return Ok(());
    };
    for input in inputs {
        if input.canonicalize().is_ok_and(|real| real == real_page) {
            let message = "this is one of the inputs, so it was not overwritten";
            return Err(Problem::about(page, message));
        }
    }
    Ok(())
}

/// A column for each log. They are called by their files' names, or by their whole paths if two of
/// those names are the same.
pub(super) fn read_columns(paths: &[PathBuf], status: &mut Status) -> Vec<NamedResults> {
    let are_distinct = paths.iter().map(|path| short_name(path)).all_unique();
    let mut columns = Vec::new();
    for path in paths {
        let log = read_log(path, status);
        let Some(log) = status.absorb(log) else {
            continue;
        };
        let name = if are_distinct {
            short_name(path)
        } else {
            path.display().to_string()
        };
        let records = log.merged(|error| status.report(error));
        columns.push(NamedResults::new(name, records));
    }
    columns
}

/// A log's name without its folder and without `.log`. Any other ending, as in `S.X`, is kept.
fn short_name(log: &Path) -> String {
    let name = if has_extension(log, LOG_EXTENSION) {
        log.file_stem()
    } else {
        log.file_name()
    };
    name.unwrap_or(log.as_os_str()).display().to_string()
}

/// The models' own results, as the column of a report that has no log.
fn predicted(tests: &[Loaded], models: &Models, jobs: usize) -> Result<NamedResults, Problem> {
    let tests = tests
        .iter()
        .unique_by(|loaded| &loaded.test.name)
        .collect_vec();
    let mut records = Vec::new();
    let work = |loaded: &&Loaded| Ok(models.states(loaded)?);
    batch::in_order(&tests, jobs, work, |result| {
        // `page` reports the tests that have no result.
        if let Ok(record) = result {
            records.push(record);
        }
        Ok(AfterResult::GoOn)
    })?;
    let model_names = tests.iter().map(|loaded| models.name(loaded.test.arch));
    let name = model_names.unique().join(", ");
    Ok(NamedResults::new(name, records))
}

/// The names of the tests that are packed together.
struct PackOf<'a>(&'a [&'a str]);

impl BatchItem for PackOf<'_> {
    fn label(&self) -> impl Display {
        self.0.join(", ")
    }
}

/// Some tests, packed, and why any of them could not be simulated.
struct Packed<'a> {
    pack: Pack<'a>,
    problems: Vec<Problem>,
}

/// A report's page. A test that cannot be simulated is still shown. That, and whatever is left out,
/// worsens `status`.
pub fn page(
    contents: ReportContents,
    models: &Models,
    jobs: usize,
    status: &mut Status,
) -> Result<Vec<u8>, Problem> {
    page_with(contents, Vec::new(), models, jobs, status)
}

/// Which rules of their models the tests of a report need.
fn rule_tables(
    contents: &ReportContents,
    models: &Models,
    jobs: usize,
    status: &mut Status,
) -> Result<Vec<RuleTable>, Problem> {
    let survey = Survey {
        models,
        logs: &contents.columns,
        size: None,
        jobs,
    };
    survey.tables(contents.tests, status)
}

/// The same page, with some tables of rules. If there are none and the tests are a covering suite, they are made.
fn page_with(
    contents: ReportContents,
    mut rules: Vec<RuleTable>,
    models: &Models,
    jobs: usize,
    status: &mut Status,
) -> Result<Vec<u8>, Problem> {
    let is_labelled = |loaded: &&Loaded| loaded.test.info(NEEDS).is_some();
    if rules.is_empty() && contents.tests.iter().any(is_labelled) {
        rules = rule_tables(&contents, models, jobs, status)?;
    }
    let gathered = contents.gather(|error| status.report(error))?;
    let sc = Models::yardstick();
    let assembler = Assembler::new(&gathered, models, &sc).with_rules(&rules);
    let names = gathered.names();
    let groups = names.chunks(PACK_SIZE).map(PackOf).collect_vec();
    let bar = progress("report", names.len());

    let work = |&PackOf(names): &_| {
        let mut predictions = Vec::new();
        let mut problems = Vec::new();
        for &name in names {
            let mut prediction = Prediction {
                name,
                ..Prediction::default()
            };
            let result = guard(assembler.label(name), || assembler.predict(&mut prediction));
            if let Err(problem) = result {
                problems.push(problem);
            }
            predictions.push(prediction);
            bar.inc(1);
        }
        let pack = assembler.pack(&predictions);
        Ok(Packed { pack, problems })
    };
    let mut packs = Vec::new();
    batch::in_order(&groups, jobs, work, |result| {
        let packed = result?;
        packs.push(packed.pack);
        for problem in packed.problems {
            status.report(problem);
        }
        Ok(AfterResult::GoOn)
    })?;
    Ok(assembler.page(packs))
}

/// Writes the page at `path`. In a folder of results it is recorded like the rest, so that the next
/// experiment or campaign there may replace it.
fn keep(path: &Path, page: Vec<u8>) -> Result<(), Problem> {
    let folder_path = folder_of(path);
    if path.ends_with(FILE_NAME) && Folder::has_ledger(folder_path) {
        let folder = Folder::create(folder_path, "report", &Inputs::default())?;
        return folder.refresh(FILE_NAME, page);
    }
    write_whole(path, page)
}
