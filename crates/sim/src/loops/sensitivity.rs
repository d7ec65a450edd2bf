//! Whether a model can notice that an idle round was taken out of an execution.
//!
//! The argument is in [`crate::model`]. It takes for granted that no kept event reads the round's
//! writes, and that none of those is the last of an observed cell: the caller checks that.

use crate::Simulator;
use crate::model::{EventClass, Retagging, axioms_against, follows_chains, noticing_axioms};
use crate::relation::Row;
use crate::threads::Action;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Loc;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Mutex, OnceLock, PoisonError};

/// All that the model is told of a round. A loop has the same on many paths, so answers are kept.
#[derive(PartialEq, Eq, Hash)]
struct RoundSort {
    /// The classes of all that its thread has done before it.
    before: Classes,
    round: Classes,
}

impl RoundSort {
    /// The model cannot name a location. So those of the round are numbered as they come, and all
    /// others are taken for one, which can only make it notice more.
    fn of<'r>(
        before: impl IntoIterator<Item = &'r Action>,
        round: impl IntoIterator<Item = &'r Action>,
    ) -> Self {
        let round: Classes = round.into_iter().map(Action::class).collect();
        let mut locations: SmallVec<[Loc; 4]> = SmallVec::new();
        for loc in round.iter().filter_map(|class| class.loc) {
            if !locations.contains(&loc) {
                locations.push(loc);
            }
        }
        let number = |loc: Loc| {
            let position = locations.iter().position(|&own| own == loc);
            Loc(position.unwrap_or(locations.len()) as _)
        };
        let renumbered = |class: EventClass| EventClass {
            loc: class.loc.map(number),
            ..class
        };
        Self {
            before: in_order(before.into_iter().map(Action::class).map(renumbered)),
            round: in_order(round.iter().copied().map(renumbered)),
        }
    }

    /// The same without any locations, of which the model may notice still more.
    fn blurred(&self) -> Self {
        let anywhere = |&class: &EventClass| EventClass { loc: None, ..class };
        Self {
            before: in_order(self.before.iter().map(anywhere)),
            round: in_order(self.round.iter().map(anywhere)),
        }
    }
}

/// What a model can see of the idle rounds of one test.
pub(crate) struct Sensitivity<'a> {
    simulator: &'a Simulator,
    program: &'a Program,
    /// The axioms, a bit each, that every search leaves out. They notice nothing.
    pub spared: u64,
    follows_chains: OnceLock<bool>,
    judged: Mutex<FxHashMap<RoundSort, u64>>,
}

impl<'a> Sensitivity<'a> {
    pub fn new(simulator: &'a Simulator, program: &'a Program) -> Self {
        Self {
            simulator,
            program,
            spared: 0,
            follows_chains: OnceLock::new(),
            judged: Mutex::default(),
        }
    }

    /// Whether a dependency can make a difference to the model.
    pub fn uses_dependencies(&self) -> bool {
        self.simulator.uses_dependencies
    }

    /// Whether one through a branch can.
    pub fn uses_control(&self) -> bool {
        self.simulator.uses_control
    }

    /// Whether the model may forbid an allowed execution once the actions of a `round` are taken
    /// out of it, given all that their thread has done `before`.
    pub fn notices<'r>(
        &self,
        before: impl IntoIterator<Item = &'r Action>,
        round: impl IntoIterator<Item = &'r Action>,
    ) -> bool {
        self.noticing_axioms(before, round) != 0
    }

    /// The only axioms that may do so, with a bit for each check of [`Simulator::whole`]. If a choice
    /// or a question may notice too, it has every bit.
    pub fn noticing_axioms<'r>(
        &self,
        before: impl IntoIterator<Item = &'r Action>,
        round: impl IntoIterator<Item = &'r Action>,
    ) -> u64 {
        let sort = RoundSort::of(before, round);
        // There are far fewer blurred sorts, and most models notice none of them.
        if self.judge(sort.blurred()) == 0 {
            return 0;
        }
        self.judge(sort)
    }

    /// Whether a chain of dependencies is as good to the model as a single one.
    pub fn follows_chains(&self) -> bool {
        *self
            .follows_chains
            .get_or_init(|| !self.simulator.looks_inside && follows_chains(&self.simulator.whole))
    }

    fn judge(&self, sort: RoundSort) -> u64 {
        let ask_model = |sort: &RoundSort| {
            let axioms = noticing_axioms(self.simulator, self.program, &sort.before, &sort.round);
            axioms.map_or(u64::MAX, |axioms| self.as_bits(&axioms))
        };
        let mut judged = self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        *judged.entry(sort).or_insert_with_key(ask_model)
    }

    /// The only axioms that may forbid an allowed execution once a read has other tags, as bits
    /// again. Nothing, if the new tags may order more than the old.
    pub fn axioms_against(&self, retagging: Retagging) -> Option<u64> {
        if retagging.old == retagging.new {
            return Some(0);
        }
        let axioms = axioms_against(self.simulator, self.program, retagging)?;
        Some(self.as_bits(&axioms))
    }

    /// A bit for each of some checks that is not spared, or every bit if one of them has none.
    fn as_bits(&self, checks: &[usize]) -> u64 {
        if checks.iter().all(|&index| index < u64::BITS as usize) {
            u64::of(checks.iter().copied()) & !self.spared
        } else {
            u64::MAX
        }
    }
}

type Classes = SmallVec<[EventClass; 8]>;

/// Some classes, each once, in an order that does not depend on how they came.
fn in_order(classes: impl Iterator<Item = EventClass>) -> Classes {
    let mut distinct = Classes::new();
    for class in classes {
        if !distinct.contains(&class) {
            distinct.push(class);
        }
    }
    distinct.sort_unstable_by_key(|class| (class.kind as u8, class.tags.0, class.loc));
    distinct
}
