//! Adds hardware logs up.

use super::scope::SEPARATOR;
use super::{Origin, Record, Row};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// Keys that qualify a result, so that a sum must keep every value that any of its parts had.
const QUALIFIERS: [&str; 4] = ["Machine", "Folded", "Emulated", "Interrupted"];
/// How many outcomes were folded, if not all were.
const COUNT: &str = "FoldedOutcomes";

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

impl Record {
    /// The value of one of the record's `Key=value` lines.
    pub fn info(&self, key: &str) -> Option<&str> {
        self.info
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }

    /// The states of `other` in the order of this record's places, if both are about the same test.
    pub(super) fn align(&self, other: &Record) -> Result<Vec<Vec<crate::Value>>, Mismatch> {
        if let (Some(ours), Some(theirs)) = (&self.hash, &other.hash)
            && ours != theirs
        {
            return Err(Mismatch::Hash(theirs.clone(), ours.clone()));
        }
        other
            .states_over(if self.rows.is_empty() {
                &other.places
            } else {
                &self.places
            })
            .ok_or(Mismatch::Places)
    }

    /// Adds another run of the same test. The condition stays this record's.
    pub fn add(&mut self, other: &Record) -> Result<(), SumError> {
        let differs = |mismatch| SumError::Differs(other.name.clone(), mismatch);
        let states = self.align(other).map_err(differs)?;
        let total = [self.satisfying, self.others, other.satisfying, other.others].map(u128::from);
        if total.iter().sum::<u128>() > i64::MAX as u128 {
            return Err(SumError::Overflow(other.name.clone()));
        }
        let folded = self
            .folded_outcomes()
            .saturating_add(other.folded_outcomes());
        if self.rows.is_empty() {
            self.places.clone_from(&other.places);
        }
        // A hash does not cover the condition, so the other run may have asked another question.
        let prop = if self.condition == other.condition {
            None
        } else {
            self.proposition()
        };
        let mut rows: BTreeMap<_, _> = std::mem::take(&mut self.rows)
            .into_iter()
            .map(|row| (row.values, (row.count, row.satisfies)))
            .collect();
        for (values, row) in states.into_iter().zip(&other.rows) {
            let satisfies = prop
                .as_ref()
                .and_then(|prop| self.satisfies(prop, &values))
                .unwrap_or(row.satisfies);
            rows.entry(values).or_insert((0, satisfies)).0 += row.count;
        }
        self.rows = rows
            .into_iter()
            .map(|(values, (count, satisfies))| Row {
                values,
                count,
                satisfies,
            })
            .collect();
        let count = |satisfies| {
            self.rows
                .iter()
                .filter(|row| row.satisfies == satisfies)
                .map(|row| row.count)
                .sum()
        };
        (self.satisfying, self.others) = (count(true), count(false));
        self.seconds = self
            .seconds
            .into_iter()
            .chain(other.seconds)
            .reduce(|a, b| a + b);
        self.hash = self.hash.take().or_else(|| other.hash.clone());
        self.add_info(other, folded);
        Ok(())
    }

    /// Merges the keys of `other`, whose outcomes have been added. `folded` of the total were
    /// folded.
    fn add_info(&mut self, other: &Record, folded: u64) {
        let qualifiers = QUALIFIERS.map(|key| {
            let values = [self.info(key), other.info(key)]
                .into_iter()
                .flatten()
                .flat_map(|all| all.split(SEPARATOR));
            (key.into(), values.unique().join(SEPARATOR))
        });
        let is_plain = |key: &str| !QUALIFIERS.contains(&key) && key != COUNT;
        self.info
            .retain(|(key, value)| is_plain(key) && other.info(key) == Some(value));
        if 0 < folded && folded < self.satisfying + self.others {
            self.info.push((COUNT.into(), folded.to_string()));
        }
        self.info.extend(
            qualifiers
                .into_iter()
                .filter(|(_, value)| !value.is_empty()),
        );
    }
}

/// A running total of hardware records, by name, in the order in which names first came.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    records: Vec<Record>,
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
