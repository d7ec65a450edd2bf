//! Checks what a processor did against what a model allows.

use super::{Mismatch, Record, Row};
use crate::Value;
use std::collections::HashSet;

/// How one test's observed states stand to its allowed ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison<'a> {
    /// The observed states that the model does not list.
    pub unlisted: Vec<&'a Row>,
    /// Whether the model's list is whole, so that those states are forbidden.
    pub complete: bool,
    /// How many states the model allows.
    pub allowed: usize,
    /// How many of those were observed.
    pub seen: usize,
}

impl<'a> Comparison<'a> {
    /// Compares two records of one test.
    pub fn new(observed: &'a Record, model: &Record) -> Result<Self, Mismatch> {
        let states = model.align(observed)?;
        // A state with an unresolved value is a pattern, which many states may fit.
        let is_unresolved = |value: &Value| matches!(value, Value::Unresolved(_));
        let is_pattern = |state: &&[Value]| state.iter().any(is_unresolved);
        let allowed_states = model.rows.iter().map(|row| &row.values[..]);
        let (patterns, exact): (HashSet<_>, HashSet<_>) = allowed_states.partition(is_pattern);
        let allows_anything = model.is_undefined();

        let mut seen = HashSet::new();
        let mut unlisted = Vec::new();
        for (state, row) in states.iter().zip(&observed.rows) {
            if row.count == 0 {
                continue;
            }
            if let Some(&allowed) = exact.get(&state[..]) {
                seen.insert(allowed);
            } else if let Some(&pattern) = patterns.iter().find(|pattern| fits(state, pattern)) {
                seen.insert(pattern);
            } else if !allows_anything {
                unlisted.push(row);
            }
        }
        Ok(Self {
            unlisted,
            complete: model.gap().is_none(),
            allowed: model.rows.len(),
            seen: seen.len(),
        })
    }

    /// Whether the processor certainly did what the model forbids.
    pub fn is_violation(&self) -> bool {
        self.complete && !self.unlisted.is_empty()
    }
}

impl Record {
    /// Whether two entries of a model say the same of which states are allowed. Their conditions
    /// may differ.
    pub fn allows_the_same_as(&self, other: &Record) -> bool {
        let Ok(theirs) = self.align(other) else {
            return false;
        };
        let theirs: HashSet<&Vec<Value>> = theirs.iter().collect();
        let ours: HashSet<&Vec<Value>> = self.rows.iter().map(|row| &row.values).collect();
        ours == theirs && self.gap() == other.gap() && self.is_undefined() == other.is_undefined()
    }
}

/// Whether a state is one of those that a pattern stands for. An unresolved value stands for any
/// value, but for the same one wherever it appears.
fn fits(state: &[Value], pattern: &[Value]) -> bool {
    let pairs = || pattern.iter().zip(state);
    pairs().all(|(wanted, found)| match wanted {
        Value::Unresolved(_) => {
            let mut appearances = pairs().filter(|&(other, _)| other == wanted);
            appearances.all(|(_, found_there)| found_there == found)
        }
        _ => wanted == found,
    })
}
