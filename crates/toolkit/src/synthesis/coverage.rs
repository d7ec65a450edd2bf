//! Which rules some tests need, and what a processor's run of them shows about each.

use itertools::Itertools;
use litmuskit_cat::RuleKind;
use litmuskit_format::Syntax;
use litmuskit_format::log::{Comparison, Handicap, Origin, Record};
use litmuskit_report::rules::{Evidence, RuleRow, RuleTable};
use litmuskit_sim::Mode;
use litmuskit_synth::rules::Need;

use super::{NEEDS, Rulebook, WEAKENS};
use crate::logs::hashes_differ;
use crate::models::Models;
use crate::report::NamedResults;
use crate::{Cause, Environment, Error, Loaded};

/// What one test has to do with each rule of a model.
#[derive(Clone, Debug)]
pub struct RuleUse {
    /// What the whole model allows it.
    allowed: Record,
    /// For each rule, whether the test needs it.
    needs: Vec<Need>,
    /// For each rule, how much it holds in the test's outcome. Only the tests of a covering suite have these.
    weights: Vec<Option<usize>>,
    /// The names of the tests of which it is a weak sibling.
    weakens: Vec<String>,
}

impl RuleUse {
    /// Simulates a test under a model, and without each of its rules.
    pub fn of<E: Environment>(
        loaded: &Loaded,
        models: &Models<E>,
        rulebook: &Rulebook,
    ) -> Result<Self, Error> {
        refuse_own_variants(loaded, rulebook)?;
        let mut simulation = models.simulation(loaded, Mode::States)?;
        simulation.options.finds_hangs = false;
        let outcome = simulation.outcome()?;
        // Without a rule, the search might only find sooner a state that the whole model has too.
        if outcome.cut.is_some() {
            let warning = simulation.warnings(&outcome).remove(0);
            return Err(Error {
                site: warning.site,
                cause: Cause::StatesUnknown(warning.cause),
            });
        }
        let weakens = loaded.test.info(WEAKENS);
        let mut usage = Self {
            allowed: simulation.record(&outcome),
            needs: Vec::new(),
            weights: Vec::new(),
            weakens: weakens
                .unwrap_or_default()
                .split_whitespace()
                .map_into()
                .collect(),
        };
        let is_labelled = weakens.or(loaded.test.info(NEEDS)).is_some();
        let place = |error| match error {
            litmuskit_synth::Error::Simulation(error) => simulation.placing()(error),
            error => error.into(),
        };
        let program = &simulation.program;
        let options = &simulation.options;
        for omission in &rulebook.omissions {
            let need = omission.need(program, &outcome, options);
            usage.needs.push(need.map_err(place)?);
            let mut weight = None;
            if is_labelled {
                weight = omission.weight_in(program, options).map_err(place)?;
            }
            usage.weights.push(weight);
        }
        Ok(usage)
    }

    fn name(&self) -> &String {
        &self.allowed.name
    }

    /// Whether this is a weak sibling of another test, and what it lacks is counted by a rule.
    fn is_sibling_of(&self, stronger: &Self, rule: usize) -> bool {
        let weights = self.weights[rule].zip(stronger.weights[rule]);
        self.weakens.contains(stronger.name())
            && self.allowed.satisfying > 0
            && weights.is_some_and(|(own, other)| own < other)
    }

    /// A processor's result for this very test, among some.
    fn run_in<'a>(&self, log: &'a NamedResults) -> Option<&'a Record> {
        let hash = self.allowed.hash.as_deref();
        let is_own =
            |run: &&Record| run.name == *self.name() && !hashes_differ(run.hash.as_deref(), hash);
        log.records.iter().find(is_own)
    }
}

/// A test that sets a variant of the model would have other rules than the rest.
fn refuse_own_variants(loaded: &Loaded, rulebook: &Rulebook) -> Result<(), Error> {
    let variants = loaded.test.info("Variant").unwrap_or_default();
    let mut names = variants.split([',', ' ', '\t']);
    match names.find(|name| rulebook.whole.uses_variant(name)) {
        Some(name) => Err(loaded.blame(Syntax::unsupported(format!(
            "the coverage of a test that sets the model's variant `{name}`"
        )))),
        None => Ok(()),
    }
}

/// What some tests have to do with the rules of one model.
pub struct RuleCoverage<'a> {
    /// The model.
    pub rulebook: &'a Rulebook<'a>,
    /// The tests.
    pub tests: Vec<RuleUse>,
}

impl RuleCoverage<'_> {
    fn with_need(&self, rule: usize, need: Need) -> impl Iterator<Item = &RuleUse> {
        self.tests
            .iter()
            .filter(move |test| test.needs[rule] == need)
    }

    fn names_with_need(&self, rule: usize, need: Need) -> Vec<String> {
        let tests = self.with_need(rule, need);
        tests.map(|test| test.name().clone()).collect()
    }

    /// The names of the tests of which a log has only another version.
    pub fn changed_since(&self, log: &NamedResults) -> Vec<&String> {
        let mut names = Vec::new();
        for test in &self.tests {
            let has_namesake = log.records.iter().any(|run| run.name == *test.name());
            if has_namesake && test.run_in(log).is_none() {
                names.push(test.name());
            }
        }
        names
    }

    /// The table by rule, with a column for each of some logs that is a processor's.
    pub fn table(&self, logs: &[NamedResults]) -> RuleTable {
        let is_of_hardware =
            |log: &&NamedResults| log.records.iter().any(|own| own.origin == Origin::Hardware);
        let logs = logs.iter().filter(is_of_hardware).collect_vec();
        let mut rows = Vec::new();
        for (index, rule) in self.rulebook.rules().enumerate() {
            rows.push(RuleRow {
                rule: rule.to_string(),
                line: rule.line,
                is_axiom: rule.kind() == RuleKind::Axiom,
                owner: rule.owner.to_string(),
                text: rule.text(),
                tests: self.names_with_need(index, Need::Needed),
                undecided: self.names_with_need(index, Need::Undecided),
                runs: logs.iter().map(|log| self.evidence(index, log)).collect(),
                search: None,
            });
        }
        RuleTable {
            model: self.rulebook.name.clone(),
            tests: self.tests.len(),
            logs: logs.iter().map(|log| log.name.clone()).collect(),
            rules: rows,
        }
    }

    /// What a log shows about a rule.
    fn evidence(&self, rule: usize, log: &NamedResults) -> Evidence {
        let mut evidence = Evidence::NotRun;
        for test in self.with_need(rule, Need::Needed) {
            let Some(run) = test.run_in(log) else {
                continue;
            };
            if Comparison::new(run, &test.allowed).is_ok_and(|own| own.is_violation()) {
                return Evidence::Forbidden;
            }
            evidence = evidence.max(Evidence::NoSibling);
            for sibling in self
                .tests
                .iter()
                .filter(|own| own.is_sibling_of(test, rule))
            {
                let of_sibling = match sibling.run_in(log) {
                    None => Evidence::SiblingNotRun,
                    Some(run) if run.satisfying == 0 => Evidence::SiblingUnseen,
                    Some(run) if run.handicaps().contains(&Handicap::Emulated) => {
                        Evidence::SiblingEmulated
                    }
                    Some(_) => Evidence::SiblingSeen,
                };
                evidence = evidence.max(of_sibling);
            }
        }
        evidence
    }
}
