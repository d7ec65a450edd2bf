//! Assembles the report from tests and results.
//!
//! There are three steps, so that a front end can spread the second over threads, and show how far
//! it has got. [`ReportContents::gather`] settles which tests there are. An [`Assembler`] then
//! predicts and packs them a few at a time. Last, it makes the page of the packs.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record};
use litmuskit_report::html::{
    AllowedByModel, Illustration, Pack, Prediction, Report, ResultColumn,
};
use litmuskit_report::picture::Picture;
use litmuskit_report::rules::RuleTable;
use litmuskit_sim::{Mode, Wanted};

use crate::logs::hashes_differ;
use crate::models::Models;
use crate::simulation::Simulation;
use crate::{Cause, Environment, Error, Loaded};

/// The name of the column that holds the states of SC, in a report of logs alone.
const SC_COLUMN: &str = "sc";

/// The results of a machine, of one run on it, or of a model.
#[derive(Clone, Debug)]
pub struct NamedResults {
    /// What their column is called.
    pub name: String,
    /// What that name leaves unsaid, if anything.
    pub note: Option<String>,
    /// One for each test at most.
    pub records: Vec<Record>,
}

impl NamedResults {
    /// Results whose name says enough.
    pub fn new(name: impl Into<String>, records: Vec<Record>) -> Self {
        Self {
            name: name.into(),
            note: None,
            records,
        }
    }

    fn as_column(&self) -> ResultColumn<'_> {
        ResultColumn {
            name: &self.name,
            note: self.note.as_deref(),
            records: &self.records,
        }
    }
}

/// What a report is about.
#[derive(Clone, Debug)]
pub struct ReportContents<'a> {
    /// Its title.
    pub title: &'a str,
    /// The tests, which are simulated for it.
    pub tests: &'a [&'a Loaded],
    /// The columns of its tables.
    pub columns: Vec<NamedResults>,
    /// Single runs, already counted in `columns`, for its heat-maps.
    pub parts: Vec<NamedResults>,
}

/// One test of a report.
#[derive(Debug)]
struct KnownTest<'a> {
    /// Its file, unless it is known only from logs.
    loaded: Option<&'a Loaded>,
    hash: Option<String>,
}

/// Contents in which each name stands for one test.
#[derive(Debug)]
pub struct Gathered<'a> {
    contents: ReportContents<'a>,
    /// By name, those with files first.
    known: IndexMap<String, KnownTest<'a>>,
}

impl<'a> ReportContents<'a> {
    /// Lists the tests. A test or a result whose hash is not that of the first of its name is left
    /// out, and goes to `report`.
    pub fn gather(mut self, mut report: impl FnMut(Error)) -> Result<Gathered<'a>, Error> {
        let mut known = IndexMap::new();
        for &loaded in self.tests {
            let name = &loaded.test.name;
            let hash = Some(loaded.test.hash());
            let first = known.entry(name.clone()).or_insert_with(|| KnownTest {
                loaded: Some(loaded),
                hash: hash.clone(),
            });
            // The same program under two conditions, as the experiment keeps it, is one test.
            if first.hash != hash {
                report(loaded.blame(Cause::Namesake(name.clone())));
            }
        }
        for results in self.columns.iter_mut().chain(&mut self.parts) {
            for record in std::mem::take(&mut results.records) {
                let first = known
                    .entry(record.name.clone())
                    .or_insert_with(|| KnownTest {
                        loaded: None,
                        hash: record.hash.clone(),
                    });
                if hashes_differ(first.hash.as_deref(), record.hash.as_deref()) {
                    report(Error::about(&results.name, Cause::OtherHash(record.name)));
                } else {
                    results.records.push(record);
                }
            }
        }
        if known.is_empty() {
            return Err(Error::nowhere(Cause::NothingToReport));
        }
        Ok(Gathered {
            contents: self,
            known,
        })
    }
}

impl Gathered<'_> {
    /// The names of the tests, in the order of the page.
    pub fn names(&self) -> Vec<&str> {
        self.known.keys().map(String::as_str).collect()
    }
}

/// What a model's log says of a test, and the column that it is in.
#[derive(Debug)]
struct LoggedEntry<'a> {
    column: &'a str,
    record: &'a Record,
}

/// A report that is being made. Its methods panic on a name that is not among the
/// [gathered](Gathered::names) ones.
#[derive(Debug)]
pub struct Assembler<'a, E> {
    gathered: &'a Gathered<'a>,
    models: &'a Models<E>,
    sc: &'a Models<E>,
    report: Report<'a>,
    /// Where a test has no file, the first model's log that has it stands in for the simulator.
    logged_allowed: HashMap<&'a str, LoggedEntry<'a>>,
    /// The same for SC.
    logged_sc: HashMap<&'a str, LoggedEntry<'a>>,
}

impl<'a, E: Environment> Assembler<'a, E> {
    /// Begins a report that sets `models` beside `sc`, which should be a
    /// [yardstick](Models::yardstick).
    pub fn new(gathered: &'a Gathered<'a>, models: &'a Models<E>, sc: &'a Models<E>) -> Self {
        let contents = &gathered.contents;
        let mut logged_allowed = HashMap::new();
        let mut logged_sc = HashMap::new();
        for results in &contents.columns {
            let column = results.name.as_str();
            let logged = if column == SC_COLUMN {
                &mut logged_sc
            } else {
                &mut logged_allowed
            };
            for record in &results.records {
                if record.origin == Origin::Model {
                    let entry = LoggedEntry { column, record };
                    logged.entry(record.name.as_str()).or_insert(entry);
                }
            }
        }

        let files = gathered.known.values().filter_map(|known| known.loaded);
        let tests = files.map(|loaded| &loaded.test);
        let columns = contents
            .columns
            .iter()
            .map(NamedResults::as_column)
            .collect_vec();
        let parts = contents
            .parts
            .iter()
            .map(NamedResults::as_column)
            .collect_vec();
        Self {
            gathered,
            models,
            sc,
            report: Report::new(&gathered.names(), tests, &columns, &parts),
            logged_allowed,
            logged_sc,
        }
    }

    /// Adds tables of the rules that the tests need.
    pub fn with_rules(mut self, rules: &'a [RuleTable]) -> Self {
        self.report.rules = rules;
        self
    }

    /// What messages call the test of this name: its file, if it has one.
    pub fn label<'n>(&'n self, name: &'n str) -> &'n str {
        match self.gathered.known[name].loaded {
            Some(loaded) => loaded.source.name(),
            None => name,
        }
    }

    /// Fills in what the models say of the test that `prediction` names. After an error it holds as
    /// much as could be found, and the test can still be shown.
    pub fn predict(&self, prediction: &mut Prediction<'a>) -> Result<(), Error> {
        let name = prediction.name;
        let Some(loaded) = self.gathered.known[name].loaded else {
            if let Some(entry) = self.logged_allowed.get(name) {
                prediction.allowed = Some(AllowedByModel {
                    model: entry.column.to_owned(),
                    record: entry.record.clone(),
                });
            }
            if let Some(entry) = self.logged_sc.get(name) {
                prediction.sc = Some(entry.record.clone());
            }
            return Ok(());
        };
        let arch = loaded.test.arch;
        let record = self.models.states(loaded)?;
        prediction.allowed = Some(AllowedByModel {
            model: self.models.name(arch),
            record,
        });
        // Interleavings say nothing of a language whose races and locks only its own model knows.
        if arch.is_assembly() {
            prediction.sc = Some(self.sc.states(loaded)?);
        }
        // A hardened test is shown with its original's picture: the execution that it was hardened
        // against.
        if self.report.original(name).is_none() {
            prediction.picture = illustrate(&self.models.simulation(loaded, Mode::States)?)?;
        }
        Ok(())
    }

    /// Packs up to [`PACK_SIZE`](litmuskit_report::html::PACK_SIZE) tests that follow each other.
    pub fn pack(&self, predictions: &[Prediction<'a>]) -> Pack<'a> {
        self.report.pack(predictions)
    }

    /// The page, given the packs of all the tests in order.
    pub fn page(&self, packs: Vec<Pack<'a>>) -> Vec<u8> {
        self.report.page(self.gathered.contents.title, packs)
    }
}

/// An execution that is not SC if the model allows one. Otherwise one that reaches the outcome
/// which the condition looks for, or the cycle that forbids it.
fn illustrate(simulation: &Simulation) -> Result<Option<Illustration>, Error> {
    let test = &simulation.loaded.test;
    let name = &test.name;
    let program = &simulation.program;
    if test.arch.is_assembly() {
        let found = simulation
            .simulator
            .witness(program, Wanted::NonSc, &simulation.options)
            .map_err(simulation.placing())?;
        if let Some(execution) = found.execution {
            let svg = Picture::of_allowed(name, program, &execution, &[]).svg();
            let caption = format!("An execution that is not SC, of {name}");
            return Ok(Some(Illustration { svg, caption }));
        }
    }
    let explanation = simulation.explanation(&simulation.sought_outcome())?;
    let pictures = Picture::of_explanation(name, program, &explanation, &[]);
    let Some(first) = pictures.first() else {
        return Ok(None);
    };
    let caption = format!("The outcome looked for by {name}");
    Ok(Some(Illustration {
        svg: first.svg(),
        caption,
    }))
}
