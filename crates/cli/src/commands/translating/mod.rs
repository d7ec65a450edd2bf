//! What `litmuskit compile` and `litmuskit mapping` share: options, the batch, and what is kept.

pub mod compile;
pub mod mapping;

use std::fmt::Display;
use std::path::PathBuf;

use litmuskit_report::words::counted;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::check::{CheckVerdict, Coverage};
use litmuskit_toolkit::translation::{Conclusion, Judge, Tally, TestResult};

use crate::models::Models;
use crate::shell::batch::{self, AfterResult, BatchItem};
use crate::shell::folder::Folder;
use crate::shell::given::Given;
use crate::shell::inputs::Inputs;
use crate::shell::output::{Stdout, file_stem};
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status, System, guard, note};

/// The most tests that are checked together. A compiler's start then costs next to nothing, and the
/// last tests of a suite still spread over the processors.
const MOST_TOGETHER: usize = 200;

/// How many errors about the tests of a generated suite are printed. One cause may give thousands.
const MOST_SUITE_ERRORS: usize = 10;

/// The options of both commands.
#[derive(Debug, clap::Args)]
struct SharedOptions {
    /// The most accesses in a cycle of the generated suite, from 2 to 7
    #[arg(long, value_name = "N", default_value_t = 6, conflicts_with = "tests")]
    size: usize,
    /// Keep each translation as a test in this folder, and a generated suite in its `source`
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Print the conclusion as one JSON object
    #[arg(long)]
    json: bool,
    /// The model of the translations; -model is that of their sources [default: the target's]
    #[arg(long, value_name = "MODEL")]
    target_model: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
}

impl SharedOptions {
    /// The models of translations: that of `-target-model`, or else a built-in one.
    fn target_models(&self, built_in: &'static str) -> Result<Models, Problem> {
        self.model
            .load_other(self.target_model.as_deref(), built_in)
    }
}

impl BatchItem for &[Given] {
    fn label(&self) -> impl Display {
        self[0].name().display()
    }
}

/// A test's result. It has none if it is left out of a generated suite.
type Checked = Result<Option<TestResult>, Problem>;

/// A compiler or a mapping, as the batch sees it.
trait Translator: Sync {
    /// What findings call it, or each of its parts.
    fn names(&self) -> Vec<String>;

    /// Checks some tests together. There is a result for each, in order.
    fn check(&self, judge: &Judge<System>, tests: &[Loaded], is_suite: bool) -> Vec<Checked>;

    /// Adds to a conclusion what only this kind of translator knows.
    fn complete(&self, _conclusion: &mut Conclusion) {}
}

/// Reads some tests, and checks those that can be read.
fn check_together(
    translator: &impl Translator,
    judge: &Judge<System>,
    tests: &[Given],
) -> Vec<Checked> {
    let mut results = Vec::new();
    let mut loaded = Vec::new();
    for test in tests {
        match test.load(judge.source) {
            Ok(test) => loaded.push(test),
            Err(problem) => results.push(Err(problem)),
        }
    }
    let is_suite = matches!(tests[0], Given::Generated(_));
    let check = |some: &[Loaded]| {
        guard(some.first().map_or("", |own| own.source.name()), || {
            Ok::<_, Problem>(translator.check(judge, some, is_suite))
        })
    };
    if let Ok(checked) = check(&loaded) {
        results.extend(checked);
        return results;
    }
    // After a panic each test is checked by itself, so that only one is lost.
    for alone in loaded.chunks(1) {
        match check(alone) {
            Ok(checked) => results.extend(checked),
            Err(problem) => results.push(Err(problem)),
        }
    }
    results
}

/// Takes the results as they come.
struct Collector {
    tally: Tally,
    folder: Option<Folder>,
    /// What errors other than those of single tests have made of the command.
    status: Status,
    /// How many more errors about tests are printed.
    room_for_errors: usize,
    unprinted_errors: usize,
}

impl Collector {
    fn add(&mut self, checked: Checked) {
        match checked {
            Ok(None) => {}
            Ok(Some(result)) => {
                self.keep(&result);
                for error in self.tally.add(result) {
                    self.report(error.into());
                }
            }
            Err(problem) => {
                self.tally.add_unchecked();
                self.report(problem);
            }
        }
    }

    fn keep(&mut self, result: &TestResult) {
        let Some(folder) = &mut self.folder else {
            return;
        };
        for kept in &result.translations {
            let name = file_stem(&kept.name) + ".litmus";
            let written = folder.write_listed(name, kept.file());
            self.status.absorb(written);
        }
    }

    fn report(&mut self, problem: Problem) {
        if self.room_for_errors == 0 {
            self.unprinted_errors += 1;
            return;
        }
        self.room_for_errors -= 1;
        problem.report();
    }
}

/// Checks a translator on the tests that some arguments name, or else on its suite.
fn run(
    translator: &impl Translator,
    judge: &Judge<System>,
    arguments: &[PathBuf],
    options: &SharedOptions,
) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let inputs = Inputs::expand(arguments, &mut status);
    let mut folder = match &options.output {
        Some(path) => Some(Folder::create_for_rewriting(path, "translations", &inputs)?),
        None => None,
    };
    let mut tests: Vec<Given> = inputs.tests.iter().cloned().map(Given::File).collect();
    let mut room_for_errors = usize::MAX;
    if arguments.is_empty() {
        room_for_errors = MOST_SUITE_ERRORS;
        for source in judge.suite(options.size)? {
            if let Some(folder) = &mut folder {
                let name = format!("source/{}", file_stem(source.name()));
                folder.write(&name, source.text())?;
            }
            tests.push(Given::Generated(source));
        }
    }

    let mut collector = Collector {
        tally: Tally::new(translator.names()),
        folder,
        status,
        room_for_errors,
        unprinted_errors: 0,
    };
    let jobs = batch::jobs(options.jobs);
    let together = tests.len().div_ceil(jobs).clamp(1, MOST_TOGETHER);
    let parts: Vec<&[Given]> = tests.chunks(together).collect();
    let bar = progress("checking", tests.len());
    let work = |part: &&[Given]| Ok(check_together(translator, judge, part));
    let emit = |results: Result<Vec<Checked>, Problem>| {
        for checked in results? {
            bar.inc(1);
            collector.add(checked);
        }
        Ok(AfterResult::GoOn)
    };
    batch::in_order(&parts, jobs, work, emit)?;
    bar.finish_and_clear();
    conclude(translator, judge, collector, options.json)
}

fn conclude(
    translator: &impl Translator,
    judge: &Judge<System>,
    collector: Collector,
    json: bool,
) -> Result<Status, Problem> {
    if collector.unprinted_errors > 0 {
        let errors = counted(collector.unprinted_errors, "more error");
        note(format_args!("note: {errors} not shown"));
    }
    let coverage = if collector.status == Status::Done {
        Coverage::EveryTest
    } else {
        Coverage::SomeUnchecked
    };
    let mut conclusion = collector.tally.conclude(judge, coverage);
    translator.complete(&mut conclusion);
    let status = match conclusion.verdict {
        CheckVerdict::Pass => Status::Done,
        CheckVerdict::Fail => Status::Violation,
        CheckVerdict::Incomplete => Status::Failed,
    };
    let mut out = Stdout::default();
    out.result(&conclusion, json)?;
    out.finish()?;
    if let Some(folder) = collector.folder {
        folder.finish_tests(status)?;
    }
    Ok(status)
}
