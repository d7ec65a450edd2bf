//! The HTML report: one file that holds its data, style and script, and works offline.
//!
//! Whatever users wrote reaches the page only inside a block of JSON, and the script puts it there only as text.

mod conclusion;
mod listing;
mod states;

use crate::tables::{Batch, Cell, Column, Tables};
use conclusion::Conclusion;
use itertools::Itertools;
use listing::Listing;
use litmuskit_arch::Test;
use litmuskit_arch::idioms::Technique;
use litmuskit_format::Quantifier;
use litmuskit_format::log::Record;
use serde::Serialize;
use states::HeatMap;
use std::collections::{HashMap, HashSet};

/// The hardened batches, in the order of their tables.
const BATCHES: [(Technique, &str); 5] = [
    (Technique::Fence, "fences"),
    (Technique::Atom, "atomic accesses"),
    (Technique::AtomAlt, "atomic loads and fences"),
    (Technique::Lock, "locks"),
    (Technique::Minimal, "cheapest repair"),
];

/// What is known of a test besides its results. A test that is only in logs may have none of it.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Its name.
    pub name: String,
    /// The test.
    pub test: Option<Test>,
    /// The name of its model, and the states that the model allows.
    pub allowed: Option<(String, Record)>,
    /// The states that SC allows.
    pub sc: Option<Record>,
    /// An SVG picture of an execution, and its caption.
    pub picture: Option<(String, String)>,
}

/// One column: the results of a machine, of one run on it, or of a model.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// What it is called.
    pub name: &'a str,
    /// Its results.
    pub records: &'a [Record],
}

/// A test, as the page's script reads it.
#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    /// The index of its table.
    batch: usize,
    /// The name of the test that it was hardened from, or its own.
    family: &'a str,
    /// Whether its condition is a `forall`.
    requires: bool,
    cells: Vec<Option<Cell<'a>>>,
    listing: Option<Listing>,
    map: HeatMap<'a>,
    picture: Option<&'a (String, String)>,
}

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    conclusion: Conclusion,
    batches: Vec<&'a str>,
    columns: Vec<&'a str>,
    tests: Vec<Entry<'a>>,
}

/// A test's table, and the name of its original. `SB-F` is a hardened test only where there is an `SB`.
fn placement<'a>(name: &'a str, names: &HashSet<&str>) -> (usize, &'a str) {
    let original = |technique: Technique| {
        name.strip_suffix(technique.letter())?.strip_suffix('-').filter(|stem| names.contains(stem))
    };
    BATCHES
        .iter()
        .zip(1..)
        .find_map(|((technique, _), batch)| Some((batch, original(*technique)?)))
        .unwrap_or((0, name))
}

/// The report on these tests, which have different names, in these runs.
pub fn report(title: &str, subjects: &[Subject], runs: &[Run]) -> String {
    let names = subjects.iter().map(|subject| subject.name.as_str()).collect();
    let placements = subjects.iter().map(|subject| placement(&subject.name, &names)).collect_vec();
    let first = if placements.iter().any(|(batch, _)| *batch > 0) { "Initial tests" } else { "Tests" };
    let titles = [first.to_owned()]
        .into_iter()
        .chain(BATCHES.map(|(technique, what)| format!("{}: {what}", technique.letter())));
    let batch = |(index, title)| {
        let tests = subjects.iter().zip(&placements).filter(|(_, (batch, _))| *batch == index);
        Batch { title, hardened: index > 0, tests: tests.map(|(subject, _)| subject.name.clone()).collect() }
    };
    let batches = titles.enumerate().map(batch).collect_vec();
    let tables = runs
        .iter()
        .map(|run| Tables { batches: batches.clone(), columns: vec![Column::new(run.name, run.records)] })
        .collect_vec();
    let cells =
        tables.iter().map(|table| table.cells().map(|cell| (cell.test, cell)).collect::<HashMap<_, _>>()).collect_vec();
    let records = runs
        .iter()
        .map(|run| run.records.iter().map(|record| (record.name.as_str(), record)).collect::<HashMap<_, _>>())
        .collect_vec();
    let tests: HashMap<_, _> =
        subjects.iter().filter_map(|subject| Some((subject.name.as_str(), subject.test.as_ref()?))).collect();
    let entries = subjects.iter().zip(placements).map(|(subject, (batch, family))| Entry {
        name: &subject.name,
        batch,
        family,
        requires: records
            .iter()
            .filter_map(|run| run.get(subject.name.as_str()))
            .all(|record| record.quantifier == Quantifier::Forall),
        cells: cells.iter().map(|column| column.get(subject.name.as_str()).cloned()).collect(),
        listing: subject.test.as_ref().map(|test| Listing::of(test, tests.get(family).copied().filter(|_| batch > 0))),
        map: HeatMap::of(subject, &records.iter().map(|run| run.get(subject.name.as_str()).copied()).collect_vec()),
        picture: subject.picture.as_ref(),
    });
    let tests = entries.collect_vec();
    let columns = runs
        .iter()
        .zip(&cells)
        .map(|(run, cells)| cells.values().next().map_or(run.name, |cell| cell.source))
        .collect_vec();
    let conclusion = Conclusion::of(&tests, &columns);
    let page =
        Page { title, conclusion, batches: batches.iter().map(|batch| batch.title.as_str()).collect(), columns, tests };
    // With no `<` in it, nothing in the data can end the element that holds it.
    let data = serde_json::to_string(&page).expect("the page has only strings for keys").replace('<', "\\u003c");
    format!(include_str!("page.html"), style = include_str!("page.css"), script = include_str!("page.js"), data = data)
}
