//! Spares the model most of its runs while the last reads get their writes.
//!
//! Where only those reads are left to choose, the model can be asked in two ways. With the reads
//! left out, it may forbid all that lies below. With each taking all its writes at once, it may
//! allow all that lies below: its relations only grow with `rf`, so what passes then passes for any
//! one write each. That is an *assurance*. Either question costs a run, so each is asked only where
//! it has been found to save more.

use super::consult::Judgement;
use super::moves::WhichOrder;
use super::state::Search;
use crate::relation::{Row, choice_bit};
use litmuskit_cat::Choice;

/// Places in a search are told apart by how many reads are left, up to this many.
const MOST_LEVELS: usize = 16;
/// An assurance is taken to save no more runs than this. Far from the leaves, most choices are
/// usually pruned anyway.
const MOST_ASSURED: u32 = 64;
/// No more leaves than this are counted below a choice.
const MOST_LEAVES: u32 = 1 << 16;
/// What forbidding a part of an order is taken to save, in runs.
const SAVED_IN_ORDER: u32 = 8;
/// After so many tries, the older ones count for half.
const MOST_TRIES: u32 = 256;
/// A question that does not pay is still asked after being passed over so often, in case it has
/// begun to.
const MOST_PASSES: u32 = 24;

/// How often a question has settled all that lay below.
#[derive(Clone, Copy, Default)]
struct Odds {
    tries: u32,
    successes: u32,
    passes: u32,
}

impl Odds {
    /// Whether to ask it now, where a success would save so many runs.
    #[inline]
    fn favour(&mut self, saving: u32) -> bool {
        // This is Laplace's rule of succession, against a cost of one run.
        let pays = (self.successes + 1) * saving > self.tries + 2;
        self.passes += 1;
        pays || self.passes > MOST_PASSES
    }

    fn note(&mut self, is_success: bool) {
        self.passes = 0;
        self.tries += 1;
        self.successes += u32::from(is_success);
        if self.tries == MOST_TRIES {
            self.tries /= 2;
            self.successes /= 2;
        }
    }
}

/// What a search has learned of its questions.
#[derive(Default)]
pub(super) struct Experience {
    /// These two go by how many reads were left.
    assuring: [Odds; MOST_LEVELS],
    forbidding: [Odds; MOST_LEVELS],
    /// The same in the middle of an order that the model wants whole.
    forbidding_in_order: Odds,
}

/// The reads that are left, where nothing else is.
#[derive(Clone, Copy)]
pub(super) struct LastReads {
    /// The index of their [`Odds`].
    level: usize,
    /// In how many ways they may take their writes.
    leaves: u32,
}

impl<R: Row> Search<'_, R> {
    /// The reads that are left, if it is up to this search what it asks the model about them.
    #[inline]
    pub(super) fn last_reads(&self) -> Option<LastReads> {
        // Where threads share a search, each must see the same options, whatever it has learned.
        if self.is_judged || !self.job.pace.is_alone() || !self.judge().ends_with_reads {
            return None;
        }
        Some(LastReads {
            level: self.unassigned().count().min(MOST_LEVELS) - 1,
            leaves: self.most_leaves(),
        })
    }

    /// Asks for an assurance if that is likely to pay, and says whether there is one.
    pub(super) fn gets_assurance(&mut self, reads: LastReads) -> bool {
        let saving = reads.leaves.min(MOST_ASSURED);
        if !self.can_be_assured() || !self.experience.assuring[reads.level].favour(saving) {
            return false;
        }
        let is_assured = self.allows_all_sources();
        self.experience.assuring[reads.level].note(is_assured);
        is_assured
    }

    /// [Consults](Self::consult) the model, if that is likely to pay.
    pub(super) fn consult_on(&mut self, reads: LastReads) -> Judgement {
        // Looking ahead keeps its own account.
        let looks_ahead = self.credit > 0;
        if !looks_ahead && !self.experience.forbidding[reads.level].favour(reads.leaves) {
            return Judgement::Unchanged;
        }
        let judgement = self.consult();
        let is_forbidden = matches!(judgement, Judgement::Forbidden);
        self.experience.forbidding[reads.level].note(is_forbidden);
        judgement
    }

    /// [Consults](Self::consult) the model in the middle of the order at a choice point. One that
    /// holds something back until that order is whole may have little to say before.
    pub(super) fn consult_on_order(&mut self, index: usize) -> Judgement {
        let is_held_back = self.judge().machine.is_gated_by(choice_bit(index));
        if self.is_judged || !is_held_back || !self.job.pace.is_alone() {
            return self.consult();
        }
        if !self.experience.forbidding_in_order.favour(SAVED_IN_ORDER) {
            return Judgement::Unchanged;
        }
        let judgement = self.consult();
        let has_pruned = !matches!(judgement, Judgement::Unchanged);
        self.experience.forbidding_in_order.note(has_pruned);
        judgement
    }

    fn most_leaves(&self) -> u32 {
        let mut leaves = 1;
        for read in self.unassigned().events() {
            leaves *= self.domain(read).count() as u32;
            if leaves >= MOST_LEAVES {
                return MOST_LEAVES;
            }
        }
        leaves
    }

    /// Whether a leaf would need only the axioms from the model, and those only grow with `rf`.
    fn can_be_assured(&self) -> bool {
        let judge = self.judge();
        !self.is_prefix && judge.has_only_axioms && !judge.machine.is_gated_by(self.open)
    }

    /// Whether the model allows whatever writes the reads that are left may take.
    fn allows_all_sources(&mut self) -> bool {
        self.tell_judge();
        let reads = self.unassigned();
        if let Some(node) = self.judge().reads_from {
            for read in reads.events() {
                let writes = self.domain(read);
                let machine = &mut self.judge_mut().machine;
                machine.set_input_row(node, read.index(), writes);
            }
            self.stale_reads = self.stale_reads | reads;
        }
        self.judge_mut().keeps_axioms() && self.is_coherence_order_final()
    }

    /// Whether the model's choice of `co`, as the judge has it, comes to the search's own order.
    fn is_coherence_order_final(&self) -> bool {
        let judge = self.judge();
        let Some(index) = self.enforced.co.filter(|_| judge.co.is_some()) else {
            return true;
        };
        let Choice::Order {
            set,
            base,
            by_location,
        } = judge.plan.choices[index].choice
        else {
            return false;
        };
        let members = judge.machine.value(set).range();
        let base = judge.machine.value(base);
        for class in self.classes(members, by_location) {
            let agrees = |write| (base[write] & class & !self.co.before(write)).is_none();
            if !class.events().all(agrees) {
                return false;
            }
        }
        let rivals = self.next_rivals(WhichOrder::Coherence, members, by_location);
        rivals.is_none()
    }
}
