//! What an idle round leaves behind that can order what follows, though it changes no value.
//!
//! A dependency may take several rounds to wear off, as it moves from register to register or
//! through memory, and different rounds may each remove a different one. So rounds are not just
//! counted. Each is known by its *imprint*, and every imprint that a loop can reach is searched.
//! There are few, since an imprint names only the actions outside idle rounds: an order that starts
//! inside one goes with it.

use super::IdleRound;
use crate::EventKind;
use crate::relation::Row;
use crate::threads::{Action, Dependencies, Extent, Path};
use std::collections::BTreeMap;

/// A chain through this many actions of idle rounds is not told from a longer one.
const MOST_HOPS: u8 = 2;

/// The actions outside idle rounds that something comes from, each with the fewest idle ones in
/// between.
#[derive(Clone, Default, PartialEq, Eq)]
struct Ancestors(BTreeMap<usize, u8>);

impl Ancestors {
    /// One action, with nothing in between.
    fn only(action: usize) -> Self {
        Self(BTreeMap::from([(action, 0)]))
    }

    /// Adds the ancestors of something else, keeping the shorter chain to each.
    fn add(&mut self, other: &Self) {
        for (&action, &hops) in &other.0 {
            let fewest = self.0.entry(action).or_insert(hops);
            *fewest = hops.min(*fewest);
        }
    }

    /// The same, as seen from beyond one more idle action.
    fn one_hop_further(mut self) -> Self {
        for hops in self.0.values_mut() {
            *hops = MOST_HOPS.min(*hops + 1);
        }
        self
    }
}

/// What a register depends on, in each of the two ways that [`Dependencies`] tells apart.
#[derive(Clone, PartialEq, Eq)]
struct Lineage {
    flow: Ancestors,
    pick: Ancestors,
}

/// A thread's latest write to a place, which a load may take early.
#[derive(Clone, PartialEq, Eq)]
struct LatestWrite {
    step: usize,
    ancestors: Ancestors,
}

/// What an idle round leaves behind.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Imprint {
    /// One for each live register.
    registers: Vec<Lineage>,
    memory: BTreeMap<Extent, LatestWrite>,
    /// The steps of the round's own fences.
    fences: Vec<usize>,
}

impl Imprint {
    /// That of the idle `round` at the end of a path, after which the live registers depend on
    /// `live`.
    pub fn of(path: &Path, round: &IdleRound, live: impl Iterator<Item = Dependencies>) -> Self {
        let mut history = History {
            path,
            ancestors: Vec::new(),
            memory: BTreeMap::new(),
        };
        for (index, action) in path.actions.iter().enumerate() {
            history.add(index, action);
        }
        let lineage = |on: Dependencies| Lineage {
            flow: history.behind(on.flow),
            pick: history.behind(on.pick),
        };
        let registers = live.map(lineage).collect();
        let fences = path
            .actions_in(round.actions.clone())
            .filter(|action| action.kind == EventKind::Fence)
            .map(|fence| fence.step)
            .collect();
        Self {
            registers,
            memory: history.memory,
            fences,
        }
    }
}

/// The ancestors along a path, worked out one action after another.
struct History<'a> {
    path: &'a Path,
    /// For each action, the ancestors of whatever depends on it.
    ancestors: Vec<Ancestors>,
    memory: BTreeMap<Extent, LatestWrite>,
}

impl History<'_> {
    fn add(&mut self, index: usize, action: &Action) {
        let ancestors = if self.path.is_idle(index) {
            self.inputs(action).one_hop_further()
        } else {
            Ancestors::only(index)
        };
        if action.kind.writes()
            && let Some(extent) = action.extent
        {
            let write = LatestWrite {
                step: action.step,
                ancestors: ancestors.clone(),
            };
            self.memory.insert(extent, write);
        }
        self.ancestors.push(ancestors);
    }

    /// What an action comes from, through registers and through memory.
    fn inputs(&self, action: &Action) -> Ancestors {
        let on = action.address | action.data;
        let mut inputs = self.behind(on.flow_or_pick());
        if action.kind.reads()
            && let Some(extent) = action.extent
        {
            for (place, write) in &self.memory {
                if place.overlaps(extent) {
                    inputs.add(&write.ancestors);
                }
            }
        }
        inputs
    }

    /// The ancestors of what depends on `sources`, which are bits that index the path's sources.
    fn behind(&self, sources: u128) -> Ancestors {
        let mut all = Ancestors::default();
        for source in sources.members() {
            all.add(&self.ancestors[self.path.sources[source]]);
        }
        all
    }
}
