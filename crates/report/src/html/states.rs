//! A test's states: what kind each is, and how often each run hit it.

use super::Prediction;
use crate::tables::hits;
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record, Row};
use litmuskit_format::{Place, Value};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

/// What the models say of a state. The most surprising kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum StateKind {
    /// The model does not allow it.
    Forbidden,
    /// SC does not allow it.
    Weak,
    /// SC allows it.
    Sc,
    /// The model allows it, and what SC allows is not known.
    Allowed,
    /// No model has been asked, or it has not listed all that it allows.
    Unknown,
}

/// A row of a heat-map.
#[derive(Serialize)]
pub(super) struct HeatMapRow {
    /// The state, as logs print it.
    text: String,
    pub kind: StateKind,
    /// Whether it is one that the test's condition looks for.
    sought: bool,
    /// Whether the test's model allows it, if that is known.
    #[serde(skip)]
    pub model_allows: Option<bool>,
    /// Whether SC does.
    #[serde(skip)]
    pub sc_allows: Option<bool>,
    /// For each run, how often it ended here; none if it did not run the test. A model's column has
    /// 1 or 0.
    pub hits: Vec<Option<u64>>,
    /// Whether it is not forbidden, and no machine that ran the test ended here.
    pub unseen: bool,
}

impl HeatMapRow {
    pub fn was_hit(&self, column: usize) -> bool {
        self.hits[column].is_some_and(|hits| hits > 0)
    }
}

/// All the states that a model allows a test, or a run showed.
#[derive(Serialize)]
pub struct HeatMap<'a> {
    /// The name of the test's model.
    model: Option<&'a str>,
    /// In the order of their kinds.
    pub(super) states: Vec<HeatMapRow>,
    /// For each column, whether it is a model's that allows no states but those that it lists.
    are_exhaustive: Vec<bool>,
}

/// A state that does not depend on the order in which its log lists places.
type Key<'a> = Vec<(&'a Place, &'a Value)>;

fn key<'a>(record: &'a Record, row: &'a Row) -> Key<'a> {
    record.places.iter().zip(&row.values).sorted().collect()
}

/// The states that a model lists for a test.
struct Listed<'a> {
    states: HashSet<Key<'a>>,
    /// The places that they are of, in order.
    places: Vec<&'a Place>,
    /// Whether it allows no others.
    is_exhaustive: bool,
}

/// Whether a model allows no states but those of its record. An unresolved value, like undefined
/// behaviour, stands for more than is listed.
fn lists_all_states(record: &Record) -> bool {
    let mut values = record.rows.iter().flat_map(|row| &row.values);
    let is_open = values.any(|value| matches!(value, Value::Unresolved(_)));
    record.gap().is_none() && !record.is_undefined() && !is_open
}

impl<'a> Listed<'a> {
    fn of(record: &'a Record) -> Self {
        Self {
            states: record.rows.iter().map(|row| key(record, row)).collect(),
            places: record.places.iter().sorted().collect(),
            is_exhaustive: lists_all_states(record),
        }
    }

    /// Whether the model allows a state, if the list can tell. It cannot for a state of other
    /// places.
    fn allows(&self, state: &Key) -> Option<bool> {
        if self.states.contains(state) {
            return Some(true);
        }
        let places = state.iter().map(|(place, _)| place);
        let is_comparable = self.states.is_empty() || places.eq(&self.places);
        (self.is_exhaustive && is_comparable).then_some(false)
    }
}

impl StateKind {
    fn of(model_allows: Option<bool>, sc_allows: Option<bool>) -> Self {
        match (model_allows, sc_allows) {
            (Some(false), _) => Self::Forbidden,
            (_, Some(true)) => Self::Sc,
            (_, Some(false)) => Self::Weak,
            (Some(true), None) => Self::Allowed,
            (None, None) => Self::Unknown,
        }
    }
}

impl<'a> HeatMap<'a> {
    /// The heat-map of a test, which has this result in each column.
    pub fn of(prediction: &'a Prediction, runs: &[Option<&'a Record>]) -> Self {
        let allowed = prediction.allowed.as_ref().map(|own| &own.record);
        let sc = prediction.sc.as_ref();
        let by_model = allowed.map(Listed::of);
        let by_sc = sc.map(Listed::of);
        let unhit = |record: &Record, row: &Row, state: &Key| {
            let model_allows = by_model.as_ref().and_then(|listed| listed.allows(state));
            let sc_allows = by_sc.as_ref().and_then(|listed| listed.allows(state));
            HeatMapRow {
                text: record.state(row).to_string(),
                kind: StateKind::of(model_allows, sc_allows),
                sought: record.quantifier.seeks(row.satisfies),
                model_allows,
                sc_allows,
                hits: runs.iter().map(|run| run.map(|_| 0)).collect(),
                unseen: false,
            }
        };

        // The model's states, or failing that SC's, have rows even if no run hit them.
        let mut states = BTreeMap::new();
        if let Some(record) = allowed.or(sc) {
            for row in &record.rows {
                let entry = states.entry(key(record, row));
                entry.or_insert_with_key(|state| unhit(record, row, state));
            }
        }
        let mut machines = Vec::new();
        for (column, run) in runs.iter().enumerate() {
            let Some(record) = run else {
                continue;
            };
            if record.origin == Origin::Hardware {
                machines.push(column);
            }
            for row in &record.rows {
                let entry = states.entry(key(record, row));
                let state = entry.or_insert_with_key(|state| unhit(record, row, state));
                state.hits[column] = Some(hits(record, row));
            }
        }

        let mut states = states.into_values().collect_vec();
        for state in &mut states {
            let could_be_seen = state.kind != StateKind::Forbidden && !machines.is_empty();
            state.unseen = could_be_seen && !machines.iter().any(|&column| state.was_hit(column));
        }
        states.sort_by_key(|state| state.kind);
        let is_exhaustive = |run: &Option<&Record>| {
            run.is_some_and(|record| record.origin == Origin::Model && lists_all_states(record))
        };
        Self {
            are_exhaustive: runs.iter().map(is_exhaustive).collect(),
            model: prediction.allowed.as_ref().map(|own| own.model.as_str()),
            states,
        }
    }

    /// Keeps so many states, and gives how many others there were. Within a kind, those that the
    /// condition looks for come first.
    pub fn truncate(&mut self, most: usize) -> usize {
        let left_out = self.states.len().saturating_sub(most);
        self.states.sort_by_key(|state| (state.kind, !state.sought));
        self.states.truncate(most);
        left_out
    }
}
