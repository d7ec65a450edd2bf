//! Whether a model can notice that an idle round was taken out of an execution.
//!
//! The argument is in [`crate::model`]. It takes for granted that no kept event reads the round's
//! writes, and that none of those is the last of an observed cell: the caller checks that.

use crate::Simulator;
use crate::model::{EventClass, Retagging, axioms_against, noticing_axioms};
use crate::relation::Row;
use crate::threads::Action;
use litmuskit_arch::Program;
use smallvec::SmallVec;
use std::sync::{Mutex, PoisonError};

/// The answer for the rounds with these classes of event, kept since a loop has the same round on
/// many paths.
struct Judged {
    before: Classes,
    round: Classes,
    noticing: u64,
}

/// What a model can see of the idle rounds of one test.
pub(crate) struct Sensitivity<'a> {
    simulator: &'a Simulator,
    program: &'a Program,
    judged: Mutex<Vec<Judged>>,
}

impl<'a> Sensitivity<'a> {
    pub fn new(simulator: &'a Simulator, program: &'a Program) -> Self {
        Self {
            simulator,
            program,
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
        let before = classes_of(before);
        let round = classes_of(round);
        let mut judged = self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |known: &&Judged| known.round == round && known.before == before;
        if let Some(known) = judged.iter().find(is_same) {
            return known.noticing;
        }
        let axioms = noticing_axioms(self.simulator, self.program, &before, &round);
        let noticing = axioms.map_or(u64::MAX, |axioms| as_bits(&axioms));
        judged.push(Judged {
            before,
            round,
            noticing,
        });
        noticing
    }

    /// The only axioms that may forbid an allowed execution once a read has other tags, as bits
    /// again. Nothing, if the new tags may order more than the old.
    pub fn axioms_against(&self, retagging: Retagging) -> Option<u64> {
        if retagging.old == retagging.new {
            return Some(0);
        }
        let axioms = axioms_against(self.simulator, self.program, retagging)?;
        Some(as_bits(&axioms))
    }
}

/// A bit for each of some checks, or every bit if one of them has none.
fn as_bits(checks: &[usize]) -> u64 {
    if checks.iter().all(|&index| index < u64::BITS as usize) {
        u64::of(checks.iter().copied())
    } else {
        u64::MAX
    }
}

/// Some classes, each once.
type Classes = SmallVec<[EventClass; 4]>;

fn classes_of<'r>(actions: impl IntoIterator<Item = &'r Action>) -> Classes {
    let mut classes = Classes::new();
    for action in actions {
        let class = action.class();
        if !classes.contains(&class) {
            classes.push(class);
        }
    }
    classes
}
