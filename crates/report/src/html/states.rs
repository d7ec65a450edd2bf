//! A test's states: what kind each is, and how often each run hit it.

use super::Subject;
use itertools::Itertools;
use litmuskit_format::log::{Origin, Record, Row};
use litmuskit_format::{Place, Value};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

/// What the models say of a state. The most surprising kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// The model does not allow it.
    Forbidden,
    /// SC does not allow it.
    Weak,
    /// SC allows it.
    Sc,
    /// The model allows it, and what SC allows is not known.
    Allowed,
    /// No model has been asked, or its search was cut.
    Unknown,
}

#[derive(Serialize)]
pub(super) struct State {
    text: String,
    pub kind: Kind,
    /// For each run, how often it ended here; none if it did not run the test. A model's column has 1 or 0.
    hits: Vec<Option<u64>>,
    /// Whether it is not forbidden, and no machine that ran the test ended here.
    pub unseen: bool,
}

impl State {
    pub fn was_hit(&self, column: usize) -> bool {
        self.hits[column].is_some_and(|hits| hits > 0)
    }
}

/// All the states that a model allows a test, or a run showed.
#[derive(Serialize)]
pub(super) struct HeatMap<'a> {
    model: Option<&'a str>,
    /// Whether every state that is not SC is known to be so.
    #[serde(skip)]
    pub knows_sc: bool,
    pub states: Vec<State>,
}

/// A state that does not depend on the order in which its log lists places.
type Key<'a> = Vec<(&'a Place, &'a Value)>;

fn key<'a>(record: &'a Record, row: &'a Row) -> Key<'a> {
    record.places.iter().zip(&row.values).sorted().collect()
}

fn keys(record: &Record) -> HashSet<Key<'_>> {
    record.rows.iter().map(|row| key(record, row)).collect()
}

impl<'a> HeatMap<'a> {
    pub fn of(subject: &'a Subject, runs: &[Option<&'a Record>]) -> Self {
        let (allowed, sc) = (subject.allowed.as_ref().map(|(_, record)| record), subject.sc.as_ref());
        let [by_model, by_sc] = [allowed, sc].map(|record| record.map(|record| (keys(record), record.cut)));
        let allows = |model: &Option<(HashSet<Key>, bool)>, state: &Key| {
            model.as_ref().and_then(|(states, cut)| Some(states.contains(state)).filter(|found| *found || !cut))
        };
        let mut states = BTreeMap::new();
        let columns = runs.iter().enumerate().filter_map(|(column, record)| Some((Some(column), (*record)?)));
        for (column, record) in allowed.or(sc).map(|record| (None, record)).into_iter().chain(columns) {
            for row in &record.rows {
                let state = states.entry(key(record, row)).or_insert_with_key(|state| State {
                    text: record
                        .places
                        .iter()
                        .zip(&row.values)
                        .map(|(place, value)| format!("{place}={value};"))
                        .join(" "),
                    kind: match (allows(&by_model, state), allows(&by_sc, state)) {
                        (Some(false), _) => Kind::Forbidden,
                        (_, Some(true)) => Kind::Sc,
                        (_, Some(false)) => Kind::Weak,
                        (Some(true), None) => Kind::Allowed,
                        (None, None) => Kind::Unknown,
                    },
                    hits: runs.iter().map(|run| run.map(|_| 0)).collect(),
                    unseen: false,
                });
                if let Some(column) = column {
                    state.hits[column] = Some(if record.origin == Origin::Model { 1 } else { row.count });
                }
            }
        }
        let machines =
            runs.iter().positions(|run| run.is_some_and(|record| record.origin == Origin::Hardware)).collect_vec();
        for state in states.values_mut().filter(|state| state.kind != Kind::Forbidden && !machines.is_empty()) {
            state.unseen = !machines.iter().any(|column| state.was_hit(*column));
        }
        Self {
            model: subject.allowed.as_ref().map(|(name, _)| name.as_str()),
            knows_sc: sc.is_some_and(|record| !record.cut),
            states: states.into_values().sorted_by_key(|state| state.kind).collect(),
        }
    }
}
