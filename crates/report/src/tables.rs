//! The experiment's tables, as text: a table for each batch, a row for each test, a column for each
//! source of results.

use itertools::Itertools;
use litmuskit_arch::idioms::Technique;
use litmuskit_format::Quantifier;
use litmuskit_format::log::{Origin, Record};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt;

/// The tests of one table.
#[derive(Clone, Debug)]
pub struct Batch {
    /// What the table is called.
    pub title: String,
    /// Whether its tests were hardened, so that a `No` is a violation.
    pub hardened: bool,
    /// The names of its tests.
    pub tests: Vec<String>,
}

/// The hardened batches, in the order of their tables.
const BATCHES: [(Technique, &str); 5] = [
    (Technique::Fence, "fences"),
    (Technique::Atom, "atomic accesses"),
    (Technique::AtomAlt, "atomic loads and fences"),
    (Technique::Lock, "locks"),
    (Technique::Minimal, "cheapest repair"),
];

impl Batch {
    /// The technique that a test was hardened by, and its original's name. `SB-F` is a hardened
    /// test only where there is an `SB`.
    pub fn origin<'a>(name: &'a str, names: &HashSet<&str>) -> Option<(Technique, &'a str)> {
        let (stem, letter) = name
            .rsplit_once('-')
            .filter(|(stem, _)| names.contains(stem))?;
        BATCHES
            .iter()
            .find(|(technique, _)| letter.chars().eq([technique.letter()]))
            .map(|(technique, _)| (*technique, stem))
    }

    /// Sorts tests into the tables that have any: the initial ones, then those of each technique.
    pub fn sort(tests: &[&str]) -> Vec<Batch> {
        let names = tests.iter().copied().collect();
        let batch = |technique: Option<Technique>, title: String| {
            let own = tests
                .iter()
                .filter(|name| Self::origin(name, &names).map(|(by, _)| by) == technique);
            Batch {
                title,
                hardened: technique.is_some(),
                tests: own.map(|name| (*name).to_owned()).collect(),
            }
        };
        let hardened = BATCHES.map(|(technique, what)| {
            batch(Some(technique), format!("{}: {what}", technique.letter()))
        });
        let first = if hardened.iter().all(|batch| batch.tests.is_empty()) {
            "Tests"
        } else {
            "Initial tests"
        };
        [batch(None, first.into())]
            .into_iter()
            .chain(hardened)
            .filter(|batch| !batch.tests.is_empty())
            .collect()
    }
}

/// The results of one machine or one model.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    heading: String,
    records: HashMap<&'a str, &'a Record>,
}

impl<'a> Column<'a> {
    /// A column of results, whose heading goes on to say if they are not those of real hardware.
    pub fn new(name: &str, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let records: HashMap<_, _> = records
            .into_iter()
            .map(|record| (record.name.as_str(), record))
            .collect();
        let any = |is: fn(&Record) -> bool| records.values().any(|record| is(record));
        let heading = match (
            any(|it| it.origin == Origin::Model),
            any(|it| it.info("Emulated").is_some()),
        ) {
            (true, _) => format!("{name} (model, not hardware)"),
            (_, true) => format!("{name} (emulated)"),
            _ => name.into(),
        };
        Self { heading, records }
    }

    pub(crate) fn heading(&self) -> &str {
        &self.heading
    }

    pub(crate) fn record(&self, test: &str) -> Option<&'a Record> {
        self.records.get(test).copied()
    }

    pub(crate) fn cell<'b>(&'b self, batch: &'b Batch, test: &'b str) -> Option<Cell<'b>> {
        let record = self.record(test)?;
        let requires = record.quantifier == Quantifier::Forall;
        let count = |only_found: bool| {
            let rows = record
                .rows
                .iter()
                .filter(|row| !only_found || row.satisfies != requires);
            rows.map(|row| {
                if record.origin == Origin::Model {
                    1
                } else {
                    row.count
                }
            })
            .sum()
        };
        Some(Cell {
            batch: &batch.title,
            test,
            source: &self.heading,
            origin: record.origin,
            verdict: record.verdict(),
            found: count(true),
            total: count(false),
            folded: record.info("Folded").is_some(),
            broken: batch.hardened && requires && !record.holds(),
        })
    }
}

/// One test's result in one column.
#[derive(Clone, Debug, Serialize)]
pub struct Cell<'a> {
    /// The table.
    pub batch: &'a str,
    /// The row.
    pub test: &'a str,
    /// The column.
    pub source: &'a str,
    /// Whether the counts are of a model's states or of a machine's outcomes.
    pub origin: Origin,
    /// `Ok`, `No` or `Undef`, after `Loop` if the search was cut.
    pub verdict: &'static str,
    /// How many of them the condition looks for: when it requires SC, those that are not SC.
    pub found: u64,
    /// How many there are.
    pub total: u64,
    /// Whether threads shared cores.
    pub folded: bool,
    #[serde(skip)]
    broken: bool,
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = match self.origin {
            Origin::Model => " states",
            Origin::Hardware if self.folded => " folded",
            Origin::Hardware => "",
        };
        f.pad(&format!(
            "{} {:>9}/{}{note}",
            self.verdict, self.found, self.total
        ))
    }
}

/// How often each verdict came up among so many `tests`: `3 Ok, 0 No, 2 Undef, 1 without a result`.
pub(crate) fn tally(verdicts: &[&str], tests: usize) -> String {
    let rare = verdicts.iter().copied().sorted();
    let mut parts = Vec::new();
    for verdict in ["Ok", "No"].into_iter().chain(rare).unique() {
        let count = verdicts.iter().filter(|other| **other == verdict).count();
        parts.push(format!("{count} {verdict}"));
    }
    if tests > verdicts.len() {
        parts.push(format!("{} without a result", tests - verdicts.len()));
    }
    parts.join(", ")
}

/// All the tables. They print with a summary at the end.
#[derive(Clone, Debug)]
pub struct Tables<'a> {
    /// One for each table.
    pub batches: Vec<Batch>,
    /// The columns of every table.
    pub columns: Vec<Column<'a>>,
}

impl Tables<'_> {
    /// Every result, table by table and row by row.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let rows = self
            .batches
            .iter()
            .flat_map(|batch| batch.tests.iter().map(move |test| (batch, test)));
        rows.flat_map(|(batch, test)| {
            self.columns
                .iter()
                .filter_map(|column| column.cell(batch, test))
        })
    }

    /// The results in which a hardened test was not SC.
    pub fn violations(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells().filter(|cell| cell.broken)
    }

    fn summary(batch: &Batch, column: &Column) -> String {
        let cells = batch
            .tests
            .iter()
            .filter_map(|test| column.cell(batch, test));
        let verdicts = Vec::from_iter(cells.map(|cell| cell.verdict));
        tally(&verdicts, batch.tests.len())
    }

    fn write_table(
        &self,
        f: &mut fmt::Formatter<'_>,
        title: &str,
        rows: Vec<Vec<String>>,
    ) -> fmt::Result {
        let headings = Vec::from_iter(
            [title]
                .into_iter()
                .chain(self.columns.iter().map(|c| &*c.heading))
                .map(String::from),
        );
        let width = |column: usize| {
            rows.iter()
                .chain([&headings])
                .map(|row| row[column].chars().count())
                .max()
        };
        let widths = Vec::from_iter((0..headings.len()).filter_map(width));
        let rule = Vec::from_iter(widths.iter().map(|width| "-".repeat(*width)));
        for row in [&headings, &rule].into_iter().chain(&rows) {
            let line = String::from_iter(
                row.iter()
                    .zip(&widths)
                    .map(|(text, width)| format!("{text:width$}   ")),
            );
            writeln!(f, "{}", line.trim_end())?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: &String, entry: &dyn Fn(&Column) -> String| {
            Vec::from_iter(
                [name.clone()]
                    .into_iter()
                    .chain(self.columns.iter().map(entry)),
            )
        };
        for batch in &self.batches {
            let entry = |test, column: &Column| {
                column
                    .cell(batch, test)
                    .map_or("-".into(), |cell| cell.to_string())
            };
            let rows = batch
                .tests
                .iter()
                .map(|test| row(test, &|column| entry(test, column)));
            self.write_table(f, &batch.title, rows.collect())?;
        }
        let rows = self
            .batches
            .iter()
            .map(|batch| row(&batch.title, &|column| Self::summary(batch, column)));
        self.write_table(f, "Summary", rows.collect())
    }
}
