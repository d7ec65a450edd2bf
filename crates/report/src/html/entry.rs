//! What the tables and the conclusion need to know of a test.

use super::states::{HeatMap, Kind};
use crate::tables::Cell;
use itertools::Itertools;
use litmuskit_format::Quantifier;
use litmuskit_format::log::{Origin, Record};
use serde::Serialize;

/// A test's result in one column.
#[derive(Debug, Serialize)]
pub(super) struct Shown {
    pub origin: Origin,
    pub verdict: &'static str,
    pub found: u64,
    total: u64,
    pub folded: bool,
    /// The kinds of state that it has.
    pub kinds: Vec<Kind>,
}

impl Shown {
    pub fn of(&Cell { origin, verdict, found, total, folded, .. }: &Cell, map: &HeatMap, column: usize) -> Self {
        let kinds = map.states.iter().filter(|state| state.was_hit(column)).map(|state| state.kind).dedup().collect();
        Self { origin, verdict, found, total, folded, kinds }
    }
}

/// A row of a table.
#[derive(Debug, Serialize)]
pub(super) struct Entry<'a> {
    pub name: &'a str,
    pub doc: Option<&'a str>,
    /// The index of its table.
    pub batch: usize,
    /// The index of the pack that has its details.
    pub pack: usize,
    /// The name of the test that it was hardened from.
    pub original: Option<&'a str>,
    pub cells: Vec<Option<Shown>>,
    /// Whether it ran on hardware, and never reached some state that the model allows.
    pub unseen: bool,
    /// Whether its condition is a `forall`.
    #[serde(skip)]
    pub requires: bool,
    /// Whether every state that is not SC is known to be so.
    #[serde(skip)]
    pub knows_sc: bool,
    /// Whether a model has spoken of each of its states.
    #[serde(skip)]
    pub is_classified: bool,
}

impl<'a> Entry<'a> {
    pub fn of(
        name: &'a str,
        doc: Option<&'a str>,
        batch: usize,
        original: Option<&'a str>,
        cells: Vec<Option<Shown>>,
        records: &[Option<&Record>],
        map: &HeatMap,
    ) -> Self {
        Self {
            name,
            doc,
            batch,
            pack: 0,
            original,
            cells,
            unseen: map.states.iter().any(|state| state.unseen),
            requires: records.iter().flatten().all(|record| record.quantifier == Quantifier::Forall),
            knows_sc: map.knows_sc,
            is_classified: map.states.iter().all(|state| state.kind != Kind::Unknown),
        }
    }
}
