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
use litmuskit_format::Quantifier;
use litmuskit_format::log::Record;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use states::HeatMap;
use std::collections::{HashMap, HashSet};
use std::io;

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
    #[serde(skip)]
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
    /// How many of the columns, from the first, the tables have.
    tabulated: usize,
    tests: Vec<Entry<'a>>,
}

/// The report on these tests, which have different names. The tables have a column for each of `columns`. Heat-maps
/// also have one for each of `parts`: single runs that those columns already count.
pub fn report(title: &str, subjects: &[Subject], columns: &[Run], parts: &[Run]) -> Vec<u8> {
    let names = subjects.iter().map(|subject| subject.name.as_str()).collect_vec();
    let (batches, runs) = (Batch::sort(&names), [columns, parts].concat());
    let batch_of: HashMap<&str, usize> = batches
        .iter()
        .enumerate()
        .flat_map(|(index, batch)| batch.tests.iter().map(move |test| (test.as_str(), index)))
        .collect();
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
    let names = HashSet::from_iter(names);
    let entries = subjects.iter().map(|subject| {
        let name = subject.name.as_str();
        let original = Batch::origin(name, &names).map(|(_, original)| original);
        let results = records.iter().map(|run| run.get(name).copied()).collect_vec();
        Entry {
            name,
            batch: batch_of[name],
            family: original.unwrap_or(name),
            requires: results.iter().flatten().all(|record| record.quantifier == Quantifier::Forall),
            cells: cells.iter().map(|column| column.get(name).cloned()).collect(),
            listing: subject
                .test
                .as_ref()
                .map(|test| Listing::of(test, original.and_then(|name| tests.get(name).copied()))),
            map: HeatMap::of(subject, &results),
            picture: subject.picture.as_ref(),
        }
    });
    let tests = entries.collect_vec();
    let headings = runs
        .iter()
        .zip(&cells)
        .map(|(run, cells)| cells.values().next().map_or(run.name, |cell| cell.source))
        .collect_vec();
    let conclusion = Conclusion::of(&tests, &headings[..columns.len()]);
    let batches = batches.iter().map(|batch| batch.title.as_str()).collect();
    let page = Page { title, conclusion, batches, columns: headings, tabulated: columns.len(), tests };
    let mut html = format!(include_str!("page.html"), style = include_str!("page.css")).into_bytes();
    html.extend(b"<script id=\"data\" type=\"application/json\">");
    page.serialize(&mut Serializer::with_formatter(&mut html, WithoutTags))
        .expect("the page has only strings for keys");
    html.extend(concat!("</script>\n<script>\n", include_str!("page.js"), "</script>\n").bytes());
    html
}

/// Writes JSON with no `<` in it, so that nothing in the data can end the element that holds it.
struct WithoutTags;

impl Formatter for WithoutTags {
    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        Itertools::intersperse(fragment.split('<'), "\\u003c").try_for_each(|part| writer.write_all(part.as_bytes()))
    }
}
