//! `diy -cover`: a small suite that needs every rule of a model.

use std::path::Path;

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_report::words::{counted, counted_accesses};
use litmuskit_toolkit::synthesis::{Cover, MOST_ACCESSES, Rulebook, Witness, common_architecture};

use super::{DEFAULT_SIZE, Numbered, parse_architecture};
use crate::models::ModelOptions;
use crate::shell::batch::{self, AfterResult};
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, load_models, note};

/// What `diy` has been asked to cover.
pub struct Request<'a> {
    /// The model, built in or in a file.
    pub model: &'a Path,
    /// The architecture's name, unless the model is to say.
    pub arch: Option<&'a str>,
    /// The most accesses in a test.
    pub size: Option<usize>,
}

/// What the search for one rule has come to. It is nothing if it stopped short.
pub(super) type Searched = Option<Option<Witness>>;

/// Looks for a smallest test for each of some rules. An error costs only its own rule.
pub(super) fn search(
    cover: &Cover,
    rules: &[Numbered],
    size: usize,
    jobs: usize,
    status: &mut Status,
) -> Result<Vec<Searched>, Problem> {
    let bar = progress("searching", rules.len());
    let work = |rule: &Numbered| {
        let found = cover.witness(rule.index, size);
        found.map_err(|error| Problem::new(format!("{}: {error}", rule.label)))
    };
    let mut results = Vec::new();
    batch::in_order(rules, jobs, work, |result| {
        bar.inc(1);
        results.push(status.absorb(result));
        Ok(AfterResult::GoOn)
    })?;
    bar.finish_and_clear();
    Ok(results)
}

pub(super) fn numbered_rules(rulebook: &Rulebook) -> Vec<Numbered> {
    let rules = rulebook.rules().enumerate();
    let numbered = rules.map(|(index, rule)| Numbered {
        index,
        label: rule.to_string(),
    });
    numbered.collect()
}

/// The suite. The rules that it has no test for are listed on standard error.
pub fn suite(request: &Request, status: &mut Status) -> Result<Vec<Test>, Problem> {
    let size = request.size.unwrap_or(DEFAULT_SIZE);
    if size > MOST_ACCESSES {
        return Err(Problem::new(format!(
            "with -cover, -size counts accesses, and is at most {MOST_ACCESSES}"
        )));
    }
    let models = load_models(&ModelOptions {
        model: Some(request.model.to_owned()),
        ..ModelOptions::default()
    })?;
    let arch = match request.arch {
        Some(name) => parse_architecture(name)
            .map_err(|rule| Problem::new(format!("unknown architecture `{name}`: {rule}")))?,
        None => common_architecture(&[models.named_simulator()?])?,
    };
    let rulebook = Rulebook::new(models.name(arch), models.simulator(arch)?)?;
    let cover = Cover::new(&rulebook, arch, models.deadline())?;
    let results = search(
        &cover,
        &numbered_rules(&rulebook),
        size,
        batch::jobs(None),
        status,
    )?;

    let outcomes = rulebook.rules().zip(&results);
    let idle = outcomes
        .filter(|(_, result)| matches!(result, Some(None)))
        .collect_vec();
    if !idle.is_empty() {
        let size = counted_accesses(size);
        let rules = counted(idle.len(), "rule");
        let mut lines = idle
            .iter()
            .map(|(rule, _)| format!("  {rule}: {}, in {}", rule.text(), rule.owner));
        note(format!(
            "no test of up to {size} needs {rules}. The others may imply them, or they are about what a search does not try:\n{}",
            lines.join("\n")
        ));
    }
    let witnesses = results.into_iter().map(Option::flatten).collect_vec();
    let suite = cover.suite(&witnesses)?;
    if suite.is_empty() {
        return Err(Problem::new("no test needs any rule of this model"));
    }
    Ok(suite)
}
