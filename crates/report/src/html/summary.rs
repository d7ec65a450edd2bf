//! What the tables and the conclusion need to know of a test.

use super::Prediction;
use super::states::{HeatMap, HeatMapRow, StateKind};
use crate::tables::Cell;
use itertools::Itertools;
use litmuskit_format::log::{Gap, Handicap, Origin, Record};
use litmuskit_format::{Name, Quantifier};
use serde::Serialize;

/// What a result comes from. The first says the most about processors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Platform {
    /// A real processor, on which weak outcomes could appear.
    Processor,
    /// One CPU of a real processor, on which the threads took turns.
    OneCpu,
    Emulator,
    Model,
}

impl Platform {
    fn of(record: &Record) -> Self {
        let handicaps = record.handicaps();
        if record.origin == Origin::Model {
            Self::Model
        } else if handicaps.contains(&Handicap::Emulated) {
            Self::Emulator
        } else if handicaps.contains(&Handicap::OneCpu) {
            Self::OneCpu
        } else {
            Self::Processor
        }
    }
}

/// A test's result in one column.
#[derive(Debug, Serialize)]
pub(super) struct CellSummary {
    pub origin: Origin,
    pub verdict: &'static str,
    /// How many of its outcomes or states the condition looks for.
    found: u64,
    /// How many it has.
    pub total: u64,
    /// How many of a run's outcomes are known not to be SC.
    #[serde(skip)]
    pub weak: u64,
    /// How many came from threads that each had a core.
    #[serde(skip)]
    pub unfolded: u64,
    /// Whether threads shared cores.
    pub folded: bool,
    /// The kinds of state that it has.
    kinds: Vec<StateKind>,
    #[serde(skip)]
    pub platform: Platform,
    #[serde(skip)]
    pub handicaps: Vec<Handicap>,
    /// The machines that its log names.
    #[serde(skip)]
    pub machines: Vec<String>,
    /// The compilers that its log names.
    #[serde(skip)]
    pub compilers: Vec<String>,
    /// Whether the test's model allows all its states, if that can be told.
    #[serde(skip)]
    pub kept_to_model: Option<bool>,
    /// Whether SC does, if that can be told.
    #[serde(skip)]
    pub kept_to_sc: Option<bool>,
}

/// Whether every state of a result is allowed, given the answer for each. One that is not settles
/// it. Otherwise every answer must be known, and there must be states, with none missing.
fn all_allowed(answers: &[Option<bool>], record: &Record) -> Option<bool> {
    if answers.contains(&Some(false)) {
        return Some(false);
    }
    let is_settled = !answers.is_empty() && !answers.contains(&None) && record.gap().is_none();
    is_settled.then_some(true)
}

/// What tells which states of a test are SC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScJudge {
    /// The states that the simulator has listed, if it has.
    Simulator,
    /// The test's own condition, if that is a `forall`.
    Forall,
}

/// How a result stands to SC.
struct AgainstSc {
    /// Whether SC allows all its states, if that can be told.
    kept: Option<bool>,
    /// How many of its outcomes are known not to be SC.
    weak: u64,
}

impl AgainstSc {
    fn by_condition(record: &Record) -> Self {
        let seen = record.rows.iter().filter(|row| row.count > 0);
        let answers = seen.map(|row| Some(row.satisfies)).collect_vec();
        Self {
            kept: all_allowed(&answers, record),
            weak: record.others,
        }
    }

    /// `states` are those that the result has, and `column` is its column in their heat-map.
    fn by_simulator(record: &Record, states: &[&HeatMapRow], column: usize) -> Self {
        let answers = states.iter().map(|state| state.sc_allows).collect_vec();
        let weak = states
            .iter()
            .filter(|state| state.sc_allows == Some(false))
            .filter_map(|state| state.hits[column])
            .fold(0, u64::saturating_add);
        Self {
            kept: all_allowed(&answers, record),
            weak,
        }
    }
}

impl CellSummary {
    /// The result `record`, which is `cell` in its table and `column` in the heat-map.
    pub fn of(cell: &Cell, record: &Record, map: &HeatMap, column: usize, judge: ScJudge) -> Self {
        let states = map
            .states
            .iter()
            .filter(|state| state.was_hit(column))
            .collect_vec();
        let by_model = states.iter().map(|state| state.model_allows).collect_vec();
        let against_sc = if judge == ScJudge::Forall && record.quantifier == Quantifier::Forall {
            AgainstSc::by_condition(record)
        } else {
            AgainstSc::by_simulator(record, &states, column)
        };
        Self {
            origin: cell.origin,
            verdict: cell.verdict,
            found: cell.found,
            total: cell.total,
            weak: against_sc.weak,
            unfolded: cell.total.saturating_sub(record.folded_outcomes()),
            folded: cell.folded,
            kinds: states.iter().map(|state| state.kind).dedup().collect(),
            platform: Platform::of(record),
            handicaps: record.handicaps(),
            compilers: record.compilers().map(String::from).collect(),
            machines: record.machines().map(String::from).collect(),
            kept_to_model: all_allowed(&by_model, record),
            kept_to_sc: against_sc.kept,
        }
    }
}

/// A row of a table.
#[derive(Debug, Default, Serialize)]
pub(super) struct TestSummary<'a> {
    pub name: &'a str,
    /// The line of the test that describes it.
    pub doc: Option<&'a str>,
    /// The index of its table.
    pub batch: usize,
    /// The index of the pack that has its details.
    pub pack: usize,
    /// The name of the test that it was hardened from.
    pub original: Option<&'a str>,
    /// Its result in each column.
    pub cells: Vec<Option<CellSummary>>,
    /// Whether it ran on hardware, and never reached some state that the model allows.
    pub unseen: bool,
    /// The name of the model that its runs are judged by.
    #[serde(skip)]
    pub model: Option<String>,
    /// Whether any model finds undefined behaviour in it.
    #[serde(skip)]
    pub is_undefined: bool,
    /// Whether any model's log says that it can hang.
    #[serde(skip)]
    pub can_hang: bool,
    /// Why any model's list of its states may be partial.
    #[serde(skip)]
    pub gaps: Vec<Gap>,
    /// The other flags that any model raised.
    #[serde(skip)]
    pub flags: Vec<Name>,
}

impl<'a> TestSummary<'a> {
    /// A row with no cells yet, and with what the test's model and the columns' `records` say of
    /// the test itself.
    pub fn of(prediction: &Prediction<'a>, records: &[Option<&Record>], map: &HeatMap) -> Self {
        let own = prediction.allowed.iter().map(|own| &own.record);
        let records = own.chain(records.iter().flatten().copied()).collect_vec();
        let flags = records
            .iter()
            .flat_map(|record| &record.flags)
            .filter(|flag| *flag != Record::UNDEFINED);
        Self {
            name: prediction.name,
            unseen: map.states.iter().any(|state| state.unseen),
            model: prediction.allowed.as_ref().map(|own| own.model.clone()),
            is_undefined: records.iter().any(|record| record.is_undefined()),
            can_hang: records.iter().any(|record| !record.hangs.is_empty()),
            gaps: records.iter().filter_map(|record| record.gap()).collect(),
            flags: flags.unique().cloned().collect(),
            ..Self::default()
        }
    }

    /// Its result in a column, if it has one.
    pub fn cell(&self, column: usize) -> Option<&CellSummary> {
        self.cells[column].as_ref()
    }
}
