//! The experiment's tables, as text: a table for each batch, a row for each test, a column for each
//! source of results.

use crate::columns;
use itertools::Itertools;
use litmuskit_arch::idioms::Technique;
use litmuskit_format::Quantifier;
use litmuskit_format::log::{Origin, Record, Row};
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

/// The techniques that have tables, in the order of those.
const TECHNIQUES: [Technique; 5] = [
    Technique::Fence,
    Technique::Atom,
    Technique::AtomAlt,
    Technique::Lock,
    Technique::Minimal,
];

/// The title of a technique's table.
fn title_of(technique: Technique) -> String {
    let means = match technique {
        Technique::Fence => "fences",
        Technique::Atom => "atomic accesses",
        Technique::AtomAlt => "atomic loads and fences",
        Technique::Lock => "locks",
        Technique::Minimal => "cheapest repair",
    };
    format!("{}: {means}", technique.letter())
}

/// How a hardened test came about.
#[derive(Clone, Copy)]
pub(crate) struct Derivation<'a> {
    technique: Technique,
    /// The name of the test that it was hardened from.
    pub original: &'a str,
}

impl<'a> Derivation<'a> {
    /// What a test's name says, among tests with these `names`. `SB-F` is a hardened test only
    /// where there is an `SB`.
    pub fn of(name: &'a str, names: &HashSet<&str>) -> Option<Self> {
        let (original, suffix) = name.rsplit_once('-')?;
        if !names.contains(original) {
            return None;
        }
        let has_suffix = |technique: &Technique| suffix.chars().eq([technique.letter()]);
        let technique = TECHNIQUES.into_iter().find(has_suffix)?;
        Some(Self {
            technique,
            original,
        })
    }
}

impl Batch {
    /// Sorts tests into the tables that have any: the initial ones, then those of each technique.
    pub fn sort(tests: &[&str]) -> Vec<Batch> {
        let names = tests.iter().copied().collect();
        let mut initial = Vec::new();
        let mut hardened = Vec::new();
        for &name in tests {
            match Derivation::of(name, &names) {
                Some(derivation) => hardened.push((derivation.technique, name)),
                None => initial.push(name.to_owned()),
            }
        }
        let title = if hardened.is_empty() {
            "Tests"
        } else {
            "Initial tests"
        };
        let mut batches = vec![Batch {
            title: title.into(),
            hardened: false,
            tests: initial,
        }];
        for technique in TECHNIQUES {
            let own = hardened.iter().filter(|&&(by, _)| by == technique);
            batches.push(Batch {
                title: title_of(technique),
                hardened: true,
                tests: own.map(|&(_, name)| name.to_owned()).collect(),
            });
        }
        batches.retain(|batch| !batch.tests.is_empty());
        batches
    }
}

/// What a row of a record counts for: its outcomes on a machine, but only 1 for a model, whose
/// states are counted and not its executions.
pub(crate) fn hits(record: &Record, row: &Row) -> u64 {
    match record.origin {
        Origin::Model => 1,
        Origin::Hardware => row.count,
    }
}

/// The results of one machine or one model.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    heading: String,
    /// By the names of their tests.
    records: HashMap<&'a str, &'a Record>,
}

impl<'a> Column<'a> {
    /// A column of results, whose heading goes on to say if they are not those of real hardware.
    pub fn new(name: &str, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let records: HashMap<_, _> = records
            .into_iter()
            .map(|record| (record.name.as_str(), record))
            .collect();
        let is_model = records
            .values()
            .any(|record| record.origin == Origin::Model);
        let is_emulated = records
            .values()
            .any(|record| record.info(Record::EMULATED).is_some());
        let heading = if is_model {
            format!("{name} (model, not hardware)")
        } else if is_emulated {
            format!("{name} (emulated)")
        } else {
            name.into()
        };
        Self { heading, records }
    }

    pub(crate) fn heading(&self) -> &str {
        &self.heading
    }

    pub(crate) fn record(&self, test: &str) -> Option<&'a Record> {
        self.records.get(test).copied()
    }

    /// The result of a test of a batch, if the column has one.
    pub(crate) fn cell<'b>(&'b self, batch: &'b Batch, test: &'b str) -> Option<Cell<'b>> {
        let record = self.record(test)?;
        let is_forall = record.quantifier == Quantifier::Forall;
        let mut found = 0;
        let mut total = 0;
        for row in &record.rows {
            total += hits(record, row);
            if record.quantifier.seeks(row.satisfies) {
                found += hits(record, row);
            }
        }
        Some(Cell {
            batch: &batch.title,
            test,
            source: &self.heading,
            origin: record.origin,
            verdict: record.verdict(),
            found,
            total,
            folded: record.info(Record::FOLDED).is_some(),
            broken: batch.hardened && is_forall && !record.holds(),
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
    /// Whether it is of a hardened test whose `forall` failed.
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
        let text = format!("{} {:>9}/{}{note}", self.verdict, self.found, self.total);
        f.pad(&text)
    }
}

/// How often each verdict came up among so many `tests`: `3 Ok, 0 No, 2 Undef, 1 without a result`.
pub(crate) fn tally(verdicts: &[&str], tests: usize) -> String {
    // `Ok` and `No` are always listed, and the others only if they came up.
    let seen = verdicts.iter().copied().sorted();
    let mut parts = Vec::new();
    for verdict in ["Ok", "No"].into_iter().chain(seen).unique() {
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
        let rows = self.batches.iter().flat_map(|batch| {
            let tests = batch.tests.iter();
            tests.map(move |test| (batch, test))
        });
        rows.flat_map(|(batch, test)| {
            let columns = self.columns.iter();
            columns.filter_map(|column| column.cell(batch, test))
        })
    }

    /// The results in which a hardened test was not SC.
    pub fn violations(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells().filter(|cell| cell.broken)
    }

    /// A row of text: a name, and then an entry for each column.
    fn row(&self, name: &str, entry: impl Fn(&Column) -> String) -> Vec<String> {
        let mut row = vec![name.to_owned()];
        row.extend(self.columns.iter().map(entry));
        row
    }

    fn test_row(&self, batch: &Batch, test: &str) -> Vec<String> {
        self.row(test, |column| match column.cell(batch, test) {
            Some(cell) => cell.to_string(),
            None => "-".into(),
        })
    }

    fn summary_row(&self, batch: &Batch) -> Vec<String> {
        self.row(&batch.title, |column| {
            let tests = batch.tests.iter();
            let cells = tests.filter_map(|test| column.cell(batch, test));
            let verdicts = cells.map(|cell| cell.verdict).collect_vec();
            tally(&verdicts, batch.tests.len())
        })
    }

    /// Prints the headings, a rule, the rows and a blank line.
    fn write_table(
        &self,
        f: &mut fmt::Formatter<'_>,
        title: &str,
        body: impl Iterator<Item = Vec<String>>,
    ) -> fmt::Result {
        let headings = self.row(title, |column| column.heading.clone());
        let mut rows = vec![headings];
        rows.extend(body);
        let widths = columns::widths(&rows);
        let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
        rows.insert(1, rule);
        for row in &rows {
            writeln!(f, "{}", columns::line(row, &widths))?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for batch in &self.batches {
            let rows = batch.tests.iter().map(|test| self.test_row(batch, test));
            self.write_table(f, &batch.title, rows)?;
        }
        let rows = self.batches.iter().map(|batch| self.summary_row(batch));
        self.write_table(f, "Summary", rows)
    }
}
