//! `litmuskit coverage`: which rules of a model some tests need, and which none does.

use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::log::Origin;
use litmuskit_report::rules::{RuleTable, Search};
use litmuskit_runner::Host;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::report::NamedResults;
use litmuskit_toolkit::synthesis::{Cover, RuleCoverage, RuleUse, Rulebook, shipped_suite};

use super::{cover, size_parser};
use crate::commands::report::read_columns;
use crate::models::Models;
use crate::shell::batch::{self, AfterResult};
use crate::shell::inputs::{Inputs, is_index, is_test, read_test_for};
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status, System};

const EXAMPLES: &str = "\
Exits with 1 if -size finds a rule that the tests miss, or if a log has a forbidden state of a test that needs one.

Examples:
  litmuskit coverage tests                      a table by rule
  litmuskit coverage -size 6 tests              and could any test need the others?
  litmuskit coverage -model mine.cat            the rules of a model, with the built-in suite
  litmus -check > run.log; litmuskit coverage run.log";

/// Says which rules of a model some tests need, and what a processor's run shows about each
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Tests, folders and indexes such as @all; any other file is a processor's log [default: the built-in suite]
    #[arg(value_name = "TESTS [LOG]")]
    inputs: Vec<PathBuf>,
    /// For each rule that no test needs, look for one of at most so many accesses that does
    #[arg(long, value_name = "N", value_parser = size_parser())]
    size: Option<usize>,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Print one JSON object for each model
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = options.model.load()?;
    let mut status = Status::Done;
    let names_tests = |path: &PathBuf| path.is_dir() || is_test(path) || is_index(path);
    let mut log_paths = options.inputs;
    let test_paths = log_paths
        .extract_if(.., |path| names_tests(path))
        .collect_vec();
    let logs = read_columns(&log_paths, &mut status);
    for log in &logs {
        if log.records.iter().any(|own| own.origin == Origin::Model) {
            let name = &log.name;
            return Err(Problem::new(format!(
                "{name} is a model's log, and this takes a processor's"
            )));
        }
    }
    let mut tests = Vec::new();
    for path in &Inputs::expand(&test_paths, &mut status).tests {
        tests.extend(status.absorb(read_test_for(path, &models)));
    }
    if test_paths.is_empty() {
        tests = built_in_suite(&models, &logs)?;
    }
    if tests.is_empty() {
        return Err(Problem::new("there is no test to look at"));
    }

    let survey = Survey {
        models: &models,
        logs: &logs,
        size: options.size,
        jobs: batch::jobs(options.jobs),
    };
    let tables = survey.tables(&tests.iter().collect_vec(), &mut status)?;
    let mut out = Stdout::default();
    for table in &tables {
        out.result(table, options.json)?;
    }
    out.finish()?;
    // As in the other checks, a finding outranks whatever was left undecided.
    if tables
        .iter()
        .any(|own| own.missed() > 0 || own.has_forbidden_state())
    {
        return Ok(Status::Violation);
    }
    Ok(status)
}

/// The built-in suite that some logs are of. With none, it is the one that `litmus -check` would run.
fn built_in_suite(models: &Models, logs: &[NamedResults]) -> Result<Vec<Loaded>, Problem> {
    let host = Host::detect();
    let was_run = |test: &Test| {
        let mut runs = logs.iter().flat_map(|log| &log.records);
        runs.any(|run| run.name == test.name) || (logs.is_empty() && host.runs(test))
    };
    let suite = shipped_suite(&System, models, was_run)?;
    Ok(suite.into_iter().map(Loaded::parse).try_collect()?)
}

/// How to find the coverage of some tests.
pub struct Survey<'a> {
    /// Their models.
    pub models: &'a Models,
    /// Runs of them.
    pub logs: &'a [NamedResults],
    /// Up to how many accesses to look for a test for each rule that none needs, if at all.
    pub size: Option<usize>,
    /// How many threads to use.
    pub jobs: usize,
}

impl Survey<'_> {
    /// A table for each model that some test has.
    pub fn tables(
        &self,
        tests: &[&Loaded],
        status: &mut Status,
    ) -> Result<Vec<RuleTable>, Problem> {
        let mut by_model: IndexMap<String, Vec<&Loaded>> = IndexMap::new();
        for &loaded in tests {
            // A test of another architecture than the model's costs only itself.
            if status.absorb(self.models.simulator_for(loaded)).is_some() {
                let name = self.models.name(loaded.test.arch);
                by_model.entry(name).or_default().push(loaded);
            }
        }
        let mut tables = Vec::new();
        for (name, tests) in by_model {
            tables.push(self.table(name, &tests, status)?);
        }
        Ok(tables)
    }

    fn table(
        &self,
        name: String,
        tests: &[&Loaded],
        status: &mut Status,
    ) -> Result<RuleTable, Problem> {
        let arch = tests[0].test.arch;
        let rulebook = Rulebook::new(name, self.models.simulator(arch)?)?;
        let mut coverage = RuleCoverage {
            rulebook: &rulebook,
            tests: Vec::new(),
        };
        let bar = progress("coverage", tests.len());
        let work = |loaded: &&Loaded| Ok(RuleUse::of(loaded, self.models, &rulebook)?);
        batch::in_order(tests, self.jobs, work, |result| {
            bar.inc(1);
            coverage.tests.extend(status.absorb(result));
            Ok(AfterResult::GoOn)
        })?;
        bar.finish_and_clear();
        for log in self.logs {
            for test in coverage.changed_since(log) {
                let log = &log.name;
                let message = format!("{log} is of another test called {test}: the hashes differ");
                status.report(Problem::new(message));
            }
        }
        let mut table = coverage.table(self.logs);

        if let Some(size) = self.size {
            let cover = Cover::new(&rulebook, arch, self.models.deadline())?;
            let mut unneeded = cover::numbered_rules(&rulebook);
            unneeded.retain(|rule| table.rules[rule.index].tests.is_empty());
            let results = cover::search(&cover, &unneeded, size, self.jobs, status)?;
            for (rule, result) in unneeded.iter().zip(results) {
                table.rules[rule.index].search = result.map(|witness| match witness {
                    Some(witness) => Search::Missed(witness.accesses),
                    None => Search::NoneUpTo(size),
                });
            }
        }
        Ok(table)
    }
}
