//! Adds hardware logs up.

use super::record::MOST_RUNS;
use super::scope::SEPARATOR;
use super::{Origin, Record, Row};
use crate::Value;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// Keys that qualify a result, so that a sum must keep every value that any of its parts had.
const QUALIFIERS: [&str; 5] = [
    Record::MACHINE,
    Record::COMPILER,
    Record::FOLDED,
    Record::EMULATED,
    Record::INTERRUPTED,
];

/// Why two records are not about the same test.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// The code differs.
    #[error("its hash is {0}, not {1}")]
    Hash(String, String),
    /// They observe different things.
    #[error("it shows other registers or locations")]
    Places,
}

/// Why a record was left out of a sum.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SumError {
    /// An earlier record has its name.
    #[error("{0} is not added to the earlier test of that name: {1}")]
    Differs(String, Mismatch),
    /// Only runs can be added.
    #[error("{0} is a model's result, not a histogram")]
    NotHardware(String),
    /// The counts are absurd.
    #[error("the counts of {0} are too large to add")]
    Overflow(String),
}

/// What a [`Row`] has besides its values.
struct StateTotal {
    count: u64,
    satisfies: bool,
}

impl Record {
    /// The states of `other` in the order of this record's places, if both are about the same test.
    pub(super) fn align(&self, other: &Record) -> Result<Vec<Vec<Value>>, Mismatch> {
        if let (Some(ours), Some(theirs)) = (&self.hash, &other.hash)
            && ours != theirs
        {
            return Err(Mismatch::Hash(theirs.clone(), ours.clone()));
        }
        // A record with no states may not know its places.
        let places = if self.rows.is_empty() {
            &other.places
        } else {
            &self.places
        };
        other.states_over(places).ok_or(Mismatch::Places)
    }

    /// Adds another run of the same test. The condition stays this record's.
    pub fn add(&mut self, other: &Record) -> Result<(), SumError> {
        let differs = |mismatch| SumError::Differs(other.name.clone(), mismatch);
        let states = self.align(other).map_err(differs)?;
        let counts = [self.satisfying, self.others, other.satisfying, other.others];
        let total: u128 = counts.into_iter().map(u128::from).sum();
        if total > MOST_RUNS {
            return Err(SumError::Overflow(other.name.clone()));
        }
        // This comes from the totals, so it is taken before they change.
        let folded = self
            .folded_outcomes()
            .saturating_add(other.folded_outcomes());
        self.add_rows(other, states);
        self.count_rows();
        self.seconds = match (self.seconds, other.seconds) {
            (Some(ours), Some(theirs)) => Some(ours + theirs),
            (ours, theirs) => ours.or(theirs),
        };
        if self.hash.is_none() {
            self.hash.clone_from(&other.hash);
        }
        self.add_info(other, folded);
        Ok(())
    }

    /// Merges the rows of `other`, whose values in this record's order are `states`, and leaves the
    /// rows sorted.
    fn add_rows(&mut self, other: &Record, states: Vec<Vec<Value>>) {
        if self.rows.is_empty() {
            self.places.clone_from(&other.places);
        }
        // A hash does not cover the condition, so the other run may have asked another question.
        // Its states must then be judged again.
        let own_prop = if self.condition == other.condition {
            None
        } else {
            self.proposition()
        };
        let mut totals = BTreeMap::new();
        for Row {
            values,
            count,
            satisfies,
        } in self.rows.drain(..)
        {
            totals.insert(values, StateTotal { count, satisfies });
        }
        for (values, row) in states.into_iter().zip(&other.rows) {
            let judged = own_prop
                .as_ref()
                .and_then(|prop| self.satisfies(prop, &values));
            let satisfies = judged.unwrap_or(row.satisfies);
            let empty = StateTotal {
                count: 0,
                satisfies,
            };
            totals.entry(values).or_insert(empty).count += row.count;
        }
        for (values, StateTotal { count, satisfies }) in totals {
            self.rows.push(Row {
                values,
                count,
                satisfies,
            });
        }
    }

    /// Merges the keys of `other`, whose outcomes have been added. `folded` of the total were
    /// folded.
    fn add_info(&mut self, other: &Record, folded: u64) {
        let mut qualifiers = Vec::new();
        for key in QUALIFIERS {
            let values = self.values_of(key).chain(other.values_of(key));
            let joined = values.unique().join(SEPARATOR);
            if !joined.is_empty() {
                qualifiers.push((key.into(), joined));
            }
        }
        // Any other key stays only if both runs agree on it.
        let is_plain = |key: &str| !QUALIFIERS.contains(&key) && key != Record::FOLDED_OUTCOMES;
        self.info
            .retain(|(key, value)| is_plain(key) && other.info(key) == Some(value));
        let is_partly_folded = 0 < folded && folded < self.satisfying + self.others;
        if is_partly_folded {
            self.push_info(Record::FOLDED_OUTCOMES, folded.to_string());
        }
        self.info.extend(qualifiers);
    }
}

/// A running total of hardware records, by name, in the order in which names first came.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    records: Vec<Record>,
    /// Where each name is in `records`.
    positions: HashMap<String, usize>,
}

impl Sum {
    /// Adds a record. One that is refused leaves the total as it was.
    pub fn add(&mut self, record: Record) -> Result<(), SumError> {
        if record.origin != Origin::Hardware {
            return Err(SumError::NotHardware(record.name));
        }
        if let Some(&position) = self.positions.get(&record.name) {
            return self.records[position].add(&record);
        }
        self.positions
            .insert(record.name.clone(), self.records.len());
        self.records.push(record);
        Ok(())
    }

    /// The total for one test.
    pub fn get(&self, name: &str) -> Option<&Record> {
        self.positions
            .get(name)
            .map(|position| &self.records[*position])
    }

    /// The total for each test.
    pub fn records(&self) -> &[Record] {
        &self.records
    }
}
