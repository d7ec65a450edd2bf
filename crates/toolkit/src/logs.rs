//! Reads logs, and settles what one says of a test for which it has several entries.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_format::Source;
use litmuskit_format::log::{self, Origin, Record, Sum};

use crate::{Cause, Error};

/// Finding a line's number reads the log up to it, so only this many faults get a place.
const MOST_PLACED_FAULTS: usize = 5;

/// The entries of a log.
#[derive(Clone, Debug)]
pub struct Log {
    /// What messages call it.
    pub name: String,
    /// Its entries, in order.
    pub records: Vec<Record>,
}

impl Log {
    /// Reads a text. Each damaged entry goes to `report` and costs no other, but a log with no
    /// entry at all is an error.
    pub fn parse(source: &Source, mut report: impl FnMut(Error)) -> Result<Log, Error> {
        let name = source.name().to_owned();
        let mut records = Vec::new();
        let mut faults = 0;
        for entry in log::read(source) {
            match entry {
                Ok(record) => records.push(record),
                Err(fault) if faults < MOST_PLACED_FAULTS => {
                    faults += 1;
                    report(Error::at(source, fault.span, fault.error));
                }
                Err(fault) => report(Error::about(&name, fault.error)),
            }
        }
        if records.is_empty() {
            return Err(Error::about(name, Cause::EmptyLog));
        }
        log::doubt_empty_entries(&mut records);
        Ok(Log { name, records })
    }

    /// Adds a processor's entries to a sum. Each that cannot be added goes to `report`.
    pub fn add_to(self, sum: &mut Sum, mut report: impl FnMut(Error)) {
        for record in self.records {
            if let Err(error) = sum.add(record) {
                report(Error::about(&self.name, error));
            }
        }
    }

    /// The entries, with one for each test. Those of a machine that ran it several times are added
    /// up, and those of a model must agree. What is left out for that goes to `report`.
    pub fn merged(self, mut report: impl FnMut(Error)) -> Vec<Record> {
        if self.records.iter().map(|record| &record.name).all_unique() {
            return self.records;
        }
        let is_of_hardware = |record: &Record| record.origin == Origin::Hardware;
        if self.records.iter().all(is_of_hardware) {
            let mut sum = Sum::default();
            self.add_to(&mut sum, report);
            return sum.records().to_vec();
        }

        let mut by_test: IndexMap<_, Vec<&Record>> = IndexMap::new();
        for record in &self.records {
            let identity = (&record.name, &record.hash);
            by_test.entry(identity).or_default().push(record);
        }
        let mut merged = Vec::new();
        for entries in by_test.values() {
            match self.agreed(entries) {
                Ok(entry) => merged.push(entry.clone()),
                Err(error) => report(error),
            }
        }
        merged
    }

    /// The entry that stands for some, of which there is at least one, that a model has for one
    /// test. If they disagree there is none, since nothing says which is meant.
    fn agreed<'a>(&self, entries: &[&'a Record]) -> Result<&'a Record, Error> {
        let first = entries[0];
        if entries[1..]
            .iter()
            .all(|other| first.allows_the_same_as(other))
        {
            return Ok(first);
        }
        let cause = Cause::Disagreement {
            test: first.name.clone(),
            entries: entries.len(),
        };
        Err(Error::about(&self.name, cause))
    }
}

/// A model's log, in which the entry for a run can be looked up.
#[derive(Debug)]
pub struct ModelLog<'a> {
    log: &'a Log,
    by_name: HashMap<&'a str, Vec<&'a Record>>,
}

impl<'a> ModelLog<'a> {
    /// Refuses a log with histograms, since only a model's list of states can forbid another.
    pub fn new(log: &'a Log) -> Result<Self, Error> {
        let mut by_name: HashMap<&str, Vec<&Record>> = HashMap::new();
        for record in &log.records {
            if record.origin == Origin::Hardware {
                return Err(Error::about(&log.name, Cause::NotAModelsLog));
            }
            by_name.entry(&record.name).or_default().push(record);
        }
        Ok(Self { log, by_name })
    }

    /// The entry that a run is judged by, or none if the log has no test of its name.
    pub fn entry_for(&self, run: &Record) -> Result<Option<&'a Record>, Error> {
        let Some(namesakes) = self.by_name.get(run.name.as_str()) else {
            return Ok(None);
        };
        let mut candidates = namesakes.clone();
        candidates.retain(|entry| !hashes_differ(entry.hash.as_deref(), run.hash.as_deref()));
        if candidates.is_empty() {
            // The check then says how the hashes differ.
            return Ok(Some(namesakes[0]));
        }
        self.log.agreed(&candidates).map(Some)
    }
}

/// Whether two hashes show that their tests are not the same. One that is unknown shows nothing.
pub(crate) fn hashes_differ(one: Option<&str>, other: Option<&str>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one != other,
        _ => false,
    }
}
