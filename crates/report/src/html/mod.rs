//! The HTML report: one file that holds its data, style and script, and works offline.
//!
//! Whatever users wrote reaches the page only inside a block of JSON, and the script puts it there
//! only as text. What only a test's own view needs is compressed, a few tests to a pack, and
//! unpacked when one of them is opened.

mod conclusion;
mod entry;
mod listing;
mod states;

use crate::tables::{Batch, Column};
use base64::prelude::{BASE64_STANDARD, Engine};
use conclusion::Conclusion;
use entry::{Entry, Shown};
use itertools::Itertools;
use listing::Listing;
use litmuskit_arch::Test;
use litmuskit_format::log::Record;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use states::HeatMap;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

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

/// What only a test's own view shows.
#[derive(Serialize)]
struct Details<'a> {
    listing: Option<Listing>,
    map: HeatMap<'a>,
    picture: Option<&'a (String, String)>,
}

/// Some tests, ready for the page.
#[derive(Debug)]
pub struct Pack<'a> {
    entries: Vec<Entry<'a>>,
    /// Their [`Details`] by name, as JSON, compressed with zlib, in base 64.
    details: String,
}

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    conclusion: Conclusion<'a>,
    batches: Vec<&'a str>,
    columns: &'a [&'a str],
    /// How many of the columns, from the first, the tables have.
    tabulated: usize,
    tests: &'a [Entry<'a>],
    packs: Vec<String>,
}

/// A report that is being made: its tests are [packed](Self::pack) a few at a time, so that their
/// states and pictures are never all in memory, and the packs then make the [page](Self::page).
#[derive(Debug)]
pub struct Report<'a> {
    names: HashSet<&'a str>,
    /// The names of the tests that have a hardened form.
    originals: HashSet<&'a str>,
    tests: HashMap<&'a str, &'a Test>,
    batches: Vec<Batch>,
    batch_of: HashMap<String, usize>,
    columns: Vec<Column<'a>>,
    tabulated: usize,
}

impl<'a> Report<'a> {
    /// A report on the tests of these names, of which `tests` has those whose code is known. The
    /// tables have a column for each of `columns`. Heat-maps also have one for each of `parts`:
    /// single runs that those columns already count.
    pub fn new(
        names: &[&'a str],
        tests: impl Iterator<Item = &'a Test>,
        columns: &[Run<'a>],
        parts: &[Run<'a>],
    ) -> Self {
        let batches = Batch::sort(names);
        let indexed = batches
            .iter()
            .enumerate()
            .flat_map(|(index, batch)| batch.tests.iter().map(move |test| (test.clone(), index)));
        let names: HashSet<_> = names.iter().copied().collect();
        let originals = names
            .iter()
            .filter_map(|name| Batch::origin(name, &names))
            .map(|(_, original)| original);
        Self {
            originals: originals.collect(),
            names,
            tests: tests.map(|test| (test.name.as_str(), test)).collect(),
            batch_of: indexed.collect(),
            batches,
            columns: columns
                .iter()
                .chain(parts)
                .map(|run| Column::new(run.name, run.records))
                .collect(),
            tabulated: columns.len(),
        }
    }

    /// The name of the test that this one was hardened from, if any.
    pub fn original(&self, name: &'a str) -> Option<&'a str> {
        Batch::origin(name, &self.names).map(|(_, original)| original)
    }

    /// A test's result in each column.
    fn cells(&self, subject: &Prediction<'a>, map: &HeatMap) -> Vec<Option<Shown>> {
        let name = subject.name;
        let batch = &self.batches[self.batch_of[name]];
        // Given only logs of a test and its hardened forms, their `forall` is taken to be the
        // experiment's.
        let is_in_family = batch.hardened || self.originals.contains(name);
        let forall_is_sc = is_in_family && subject.sc.is_none() && !self.tests.contains_key(name);
        let shown = |(index, column): (usize, &Column)| {
            Some(Shown::of(
                &column.cell(batch, name)?,
                column.record(name)?,
                map,
                index,
                forall_is_sc,
            ))
        };
        self.columns.iter().enumerate().map(shown).collect()
    }

    /// Packs some of its tests.
    pub fn pack(&self, subjects: &[Prediction<'a>]) -> Pack<'a> {
        let (mut entries, mut details) = (Vec::new(), BTreeMap::new());
        for subject @ &Prediction { name, .. } in subjects {
            let original = self.original(name);
            let test = self.tests.get(name).copied();
            let records = self
                .columns
                .iter()
                .map(|column| column.record(name))
                .collect_vec();
            let map = HeatMap::of(subject, &records);
            entries.push(Entry {
                doc: test.and_then(|test| test.doc.as_deref()),
                batch: self.batch_of[name],
                original,
                cells: self.cells(subject, &map),
                ..Entry::of(subject, &records, &map)
            });
            let listing = test.map(|test| {
                Listing::of(
                    test,
                    original.and_then(|name| self.tests.get(name).copied()),
                )
            });
            details.insert(
                name,
                Details {
                    listing,
                    map,
                    picture: subject.picture.as_ref(),
                },
            );
        }
        let json = serde_json::to_vec(&details).expect("details have only strings for keys");
        Pack {
            entries,
            details: BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(
                &json,
                COMPRESSION,
            )),
        }
    }

    /// The page, with its tests in the order of their packs.
    pub fn page(&self, title: &str, packs: Vec<Pack>) -> Vec<u8> {
        let (mut tests, mut details) = (Vec::new(), Vec::new());
        for (index, pack) in packs.into_iter().enumerate() {
            tests.extend(pack.entries.into_iter().map(|entry| Entry {
                pack: index,
                ..entry
            }));
            details.push(pack.details);
        }
        let (columns, tabulated) = (
            &self.columns.iter().map(Column::heading).collect_vec(),
            self.tabulated,
        );
        let conclusion = Conclusion::of(&tests, &columns[..tabulated]);
        let batches = self
            .batches
            .iter()
            .map(|batch| batch.title.as_str())
            .collect();
        let page = Page {
            title,
            conclusion,
            batches,
            columns,
            tabulated,
            tests: &tests,
            packs: details,
        };
        let mut html =
            format!(include_str!("page.html"), style = include_str!("page.css")).into_bytes();
        html.extend(b"<script id=\"data\" type=\"application/json\">");
        page.serialize(&mut Serializer::with_formatter(&mut html, WithoutTags))
            .expect("the page has only strings for keys");
        html.extend(
            concat!(
                "</script>\n<script>\n",
                include_str!("page.js"),
                "</script>\n"
            )
            .bytes(),
        );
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
        Itertools::intersperse(fragment.split('<'), "\\u003c")
            .try_for_each(|part| writer.write_all(part.as_bytes()))
    }
}
