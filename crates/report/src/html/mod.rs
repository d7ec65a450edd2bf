//! The HTML report: one file that holds its data, style and script, and works offline.
//!
//! Whatever users wrote reaches the page only inside a block of JSON, and the script puts it there
//! only as text. What only a test's own view needs is compressed, a few tests to a pack, and
//! unpacked when one of them is opened.

mod conclusion;
mod listing;
mod states;
mod summary;

use crate::rules::{DrawnTable, RuleTable};
use crate::tables::{Batch, Column, Derivation};
use base64::prelude::{BASE64_STANDARD, Engine};
use conclusion::Conclusion;
use itertools::Itertools;
use listing::Listing;
use litmuskit_arch::Test;
use litmuskit_format::log::Record;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use summary::{CellSummary, ScJudge, TestSummary};

pub use states::HeatMap;

/// The page's style. The playground has the first file too.
const STYLE: &str = concat!(include_str!("parts.css"), include_str!("page.css"));

/// The page's script, which is one module. The playground has the first file too.
const SCRIPT: &str = concat!(
    include_str!("parts.js"),
    include_str!("data.js"),
    include_str!("overview.js"),
    include_str!("detail.js"),
    include_str!("route.js"),
);

/// How many tests a [`Pack`] should have. Neighbours have much in common, so they compress well
/// together.
pub const PACK_SIZE: usize = 16;

/// zlib's level, from 1 for the quickest to 9 for the smallest.
const COMPRESSION: u8 = 3;

/// What the models say of a test. One that is only in logs may have none of it.
#[derive(Clone, Debug, Default)]
pub struct Prediction<'a> {
    /// Its name.
    pub name: &'a str,
    /// The states that its own model allows.
    pub allowed: Option<AllowedByModel>,
    /// The states that SC allows.
    pub sc: Option<Record>,
    /// A picture of an execution.
    pub picture: Option<Illustration>,
}

/// What one model allows a test to do.
#[derive(Clone, Debug)]
pub struct AllowedByModel {
    /// The model's name.
    pub model: String,
    /// The states that it allows.
    pub record: Record,
}

/// A picture on the page.
#[derive(Clone, Debug, Serialize)]
pub struct Illustration {
    /// The picture, as SVG.
    pub svg: String,
    /// The words below it.
    pub caption: String,
}

/// One column: the results of a machine, of one run on it, or of a model.
#[derive(Clone, Copy, Debug)]
pub struct ResultColumn<'a> {
    /// What it is called.
    pub name: &'a str,
    /// What that name leaves unsaid, if anything.
    pub note: Option<&'a str>,
    /// Its results.
    pub records: &'a [Record],
}

/// What only a test's own view shows.
#[derive(Serialize)]
struct Details<'a> {
    listing: Option<Listing>,
    map: HeatMap<'a>,
    /// That of its [`Prediction`].
    picture: Option<&'a Illustration>,
}

/// Some tests, ready for the page.
#[derive(Debug)]
pub struct Pack<'a> {
    entries: Vec<TestSummary<'a>>,
    /// Their [`Details`] by name, as JSON, compressed with zlib, in base 64.
    details: String,
}

/// What stands above a column.
#[derive(Serialize)]
struct Heading<'a> {
    name: &'a str,
    note: Option<&'a str>,
}

/// The block of data that the page's script reads.
#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    conclusion: Conclusion<'a>,
    /// The title of each table.
    batches: Vec<&'a str>,
    /// The heading of each column.
    columns: Vec<Heading<'a>>,
    /// How many of the columns, from the first, the tables have.
    tabulated: usize,
    tests: &'a [TestSummary<'a>],
    rules: Vec<DrawnTable<'a>>,
    /// The compressed details of each [`Pack`].
    packs: Vec<String>,
}

/// A report that is being made: its tests are [packed](Self::pack) a few at a time, so that their
/// states and pictures are never all in memory, and the packs then make the [page](Self::page).
#[derive(Debug)]
pub struct Report<'a> {
    /// The tables of the rules that its tests need, which it starts without.
    pub rules: &'a [RuleTable],
    /// The names of all its tests.
    names: HashSet<&'a str>,
    /// The names of the tests that have a hardened form.
    originals: HashSet<&'a str>,
    /// The tests whose code is known, by name.
    tests: HashMap<&'a str, &'a Test>,
    batches: Vec<Batch>,
    /// The index of each test's batch, by the test's name.
    batch_of: HashMap<String, usize>,
    columns: Vec<Column<'a>>,
    /// The note of each.
    notes: Vec<Option<&'a str>>,
    /// How many of the columns, from the first, the tables have.
    tabulated: usize,
}

impl<'a> Report<'a> {
    /// A report on the tests of these names, of which `tests` has those whose code is known. The
    /// tables have a column for each of `columns`. Heat-maps also have one for each of `parts`:
    /// single runs that those columns already count.
    pub fn new(
        names: &[&'a str],
        tests: impl Iterator<Item = &'a Test>,
        columns: &[ResultColumn<'a>],
        parts: &[ResultColumn<'a>],
    ) -> Self {
        let batches = Batch::sort(names);
        let mut batch_of = HashMap::new();
        for (index, batch) in batches.iter().enumerate() {
            for test in &batch.tests {
                batch_of.insert(test.clone(), index);
            }
        }
        let names: HashSet<_> = names.iter().copied().collect();
        let originals = names
            .iter()
            .filter_map(|name| Derivation::of(name, &names))
            .map(|derivation| derivation.original)
            .collect();
        let all_columns = columns
            .iter()
            .chain(parts)
            .map(|column| Column::new(column.name, column.records))
            .collect();
        Self {
            rules: &[],
            names,
            originals,
            tests: tests.map(|test| (test.name.as_str(), test)).collect(),
            batches,
            batch_of,
            columns: all_columns,
            notes: columns.iter().chain(parts).map(|own| own.note).collect(),
            tabulated: columns.len(),
        }
    }

    /// The name of the test that this one was hardened from, if any.
    pub fn original(&self, name: &'a str) -> Option<&'a str> {
        Derivation::of(name, &self.names).map(|derivation| derivation.original)
    }

    /// A test's result in each column.
    fn cells(&self, prediction: &Prediction<'a>, map: &HeatMap) -> Vec<Option<CellSummary>> {
        let name = prediction.name;
        let batch = &self.batches[self.batch_of[name]];
        // Given only logs of a test and its hardened forms, their `forall` is taken to be the
        // experiment's, which requires SC.
        let is_in_family = batch.hardened || self.originals.contains(name);
        let has_only_logs = prediction.sc.is_none() && !self.tests.contains_key(name);
        let judge = if is_in_family && has_only_logs {
            ScJudge::Forall
        } else {
            ScJudge::Simulator
        };
        let shown = |(index, column): (usize, &Column)| {
            let cell = column.cell(batch, name)?;
            let record = column.record(name)?;
            Some(CellSummary::of(&cell, record, map, index, judge))
        };
        self.columns.iter().enumerate().map(shown).collect()
    }

    /// The test of this name, if its code is known.
    fn test(&self, name: &str) -> Option<&'a Test> {
        self.tests.get(name).copied()
    }

    /// Packs some of its tests.
    pub fn pack(&self, predictions: &[Prediction<'a>]) -> Pack<'a> {
        let mut entries = Vec::new();
        let mut details_by_name = BTreeMap::new();
        for prediction in predictions {
            let name = prediction.name;
            let test = self.test(name);
            let original = self.original(name);
            let columns = self.columns.iter();
            let records = columns.map(|column| column.record(name)).collect_vec();
            let map = HeatMap::of(prediction, &records);
            entries.push(TestSummary {
                doc: test.and_then(|test| test.doc.as_deref()),
                batch: self.batch_of[name],
                original,
                cells: self.cells(prediction, &map),
                ..TestSummary::of(prediction, &records, &map)
            });
            let original_test = original.and_then(|name| self.test(name));
            let details = Details {
                listing: test.map(|test| Listing::of(test, original_test)),
                map,
                picture: prediction.picture.as_ref(),
            };
            details_by_name.insert(name, details);
        }
        let json =
            serde_json::to_vec(&details_by_name).expect("details have only strings for keys");
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(&json, COMPRESSION);
        Pack {
            entries,
            details: BASE64_STANDARD.encode(compressed),
        }
    }

    /// The page, with its tests in the order of their packs.
    pub fn page(&self, title: &str, packs: Vec<Pack>) -> Vec<u8> {
        let mut tests = Vec::new();
        let mut details = Vec::new();
        for (index, pack) in packs.into_iter().enumerate() {
            for mut entry in pack.entries {
                entry.pack = index;
                tests.push(entry);
            }
            details.push(pack.details);
        }
        let headings = self.columns.iter().map(Column::heading).collect_vec();
        let noted = headings.iter().zip(&self.notes);
        let titles = self.batches.iter().map(|batch| batch.title.as_str());
        let page = Page {
            title,
            conclusion: Conclusion::of(&tests, &headings[..self.tabulated]),
            batches: titles.collect(),
            columns: noted.map(|(&name, &note)| Heading { name, note }).collect(),
            tabulated: self.tabulated,
            tests: &tests,
            rules: self.rules.iter().map(RuleTable::drawn).collect(),
            packs: details,
        };
        page.html()
    }
}

impl Page<'_> {
    /// The whole file: the markup with its style, then this data, then the script.
    fn html(&self) -> Vec<u8> {
        let markup = format!(include_str!("page.html"), style = STYLE);
        let mut html = markup.into_bytes();
        html.extend(b"<script id=\"data\" type=\"application/json\">");
        let mut serializer = Serializer::with_formatter(&mut html, WithoutTags);
        self.serialize(&mut serializer)
            .expect("the page has only strings for keys");
        html.extend(b"</script>\n<script type=\"module\">\n");
        html.extend(SCRIPT.as_bytes());
        html.extend(b"</script>\n");
        html
    }
}

/// Writes JSON with no `<` in it, so that nothing in the data can end the element that holds it.
struct WithoutTags;

impl Formatter for WithoutTags {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        for (index, part) in fragment.split('<').enumerate() {
            if index > 0 {
                writer.write_all(b"\\u003c")?;
            }
            writer.write_all(part.as_bytes())?;
        }
        Ok(())
    }
}
