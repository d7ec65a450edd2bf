//! Asks the model about the choices so far.

use super::Strategy;
use super::judge::Judge;
use super::state::Search;
use crate::relation::{EVENTS, Matrix, READS, Row};
use litmuskit_cat::NodeId;

/// What looking ahead costs, in runs of the model.
const LOOK_COST: i32 = 4;
/// The most that a search can have in hand to look ahead with. This keeps what it has learned in one
/// part of a test from ruling another.
const MOST_CREDIT: i32 = 200;

/// What a search has in hand at first. One that guesses is of a small test, for which it seldom
/// pays even to get ready to look ahead.
pub(super) fn first_credit(strategy: Strategy) -> i32 {
    match strategy {
        Strategy::Guessing => -60,
        Strategy::Causal | Strategy::StateFirst => MOST_CREDIT,
    }
}

/// What the model says of the choices so far.
pub(super) enum Judgement {
    Forbidden,
    /// They leave fewer options than the search knew of.
    Narrowed,
    Unchanged,
}

impl<R: Row> Search<'_, R> {
    /// Whether the visitor wants anything from the skeleton in hand.
    pub(super) fn is_wanted(&self) -> bool {
        let judge = self.judge();
        let Some(visitor) = &self.job.visitor else {
            return true;
        };
        let has_question = judge.plan.question.is_some();
        has_question || visitor.wants(&self.graph.skeleton, &judge.plan, &judge.flags)
    }

    /// Has the judge forget the model's choices, which a search has left without undoing them.
    #[inline(never)]
    pub(super) fn forget_choices(&mut self) {
        let co = self.enforced.co;
        let Some(judge) = &mut self.judge else {
            return;
        };
        for (index, point) in judge.plan.choices.iter().enumerate() {
            if co != Some(index) && judge.machine.waits(point.node) != 0 {
                judge.machine.set_input(point.node, &Matrix::EMPTY);
            }
        }
    }

    /// Tells the judge all that has changed, and says whether the axioms can still hold.
    #[inline(never)]
    pub(super) fn run_judge(&mut self) -> bool {
        self.tell_judge();
        let may_hold = self.judge_mut().keeps_axioms();
        if !may_hold {
            // Looking ahead might have saved this run.
            self.credit = MOST_CREDIT.min(self.credit + 1);
        }
        may_hold
    }

    /// Tells the judge all that has changed.
    #[inline]
    pub(super) fn tell_judge(&mut self) {
        let mut open = self.open;
        // The rest of a prefix could add to whatever depends on `rf`.
        if self.is_prefix && self.live == 0 {
            open |= EVENTS | READS;
        }
        if let Some(node) = self.judge().differing {
            self.tell_differing(node, open & READS == 0);
        }
        let Some(judge) = self.judge.as_deref_mut() else {
            return;
        };
        judge.tell_events(&mut self.graph);
        let machine = &mut judge.machine;
        if let Some(node) = judge.reads_from {
            for read in std::mem::replace(&mut self.stale_reads, R::NONE).events() {
                machine.set_input_row(node, read.index(), R::of(self.valuation.source(read)));
            }
        }
        if let Some(node) = judge.co {
            for write in std::mem::replace(&mut self.co.stale, R::NONE).events() {
                machine.set_input_row(node, write.index(), self.co.before(write));
            }
        }
        if let Some(node) = judge.final_writes {
            let finals = self.final_writes;
            let told = std::mem::replace(&mut judge.told_finals, finals);
            for write in ((finals | told) & !(finals & told)).events() {
                machine.set_input_row(node, write.index(), finals & R::only(write));
            }
        }
        machine.open = open;
    }

    #[inline(never)]
    fn tell_differing(&mut self, node: NodeId, are_values_known: bool) {
        let pairs = if are_values_known {
            self.different_values()
        } else {
            Matrix::EMPTY
        };
        self.judge_mut().machine.set_input(node, &pairs);
    }

    /// Asks the model before a choice among several options, unless nothing has changed.
    #[inline]
    pub(super) fn consult(&mut self) -> Judgement {
        if self.is_judged || self.judge.is_none() {
            return Judgement::Unchanged;
        }
        if !self.run_judge() {
            return Judgement::Forbidden;
        }
        self.is_judged = true;
        // Where threads share a search, each must see the same options, whatever it has learned.
        let is_worthwhile = self.credit > 0 || !self.job.pace.is_alone();
        if is_worthwhile && self.job.goal.axioms.keep_laws() {
            self.look_ahead()
        } else {
            Judgement::Unchanged
        }
    }

    /// The same, without looking ahead.
    #[inline]
    pub(super) fn consult_briefly(&mut self) -> Judgement {
        if self.is_judged || self.judge.is_none() || self.run_judge() {
            Judgement::Unchanged
        } else {
            Judgement::Forbidden
        }
    }

    /// Takes away each option that would break an axiom all by itself.
    fn look_ahead(&mut self) -> Judgement {
        let Some(mut judge) = self.judge.take() else {
            return Judgement::Unchanged;
        };
        judge.look(&mut self.graph);
        let saved = self.heed(&judge);
        self.judge = Some(judge);
        let Some(saved) = saved else {
            return Judgement::Forbidden;
        };
        let credit = self.credit + saved - LOOK_COST;
        self.credit = credit.clamp(-MOST_CREDIT, MOST_CREDIT);
        if saved > 0 {
            Judgement::Narrowed
        } else {
            Judgement::Unchanged
        }
    }

    /// Takes away the options that a judge has found, and counts them. Nothing, if that leaves none.
    fn heed(&mut self, judge: &Judge<R>) -> Option<i32> {
        let Some(lookahead) = &judge.lookahead else {
            return Some(0);
        };
        let mut saved = 0;
        if judge.reads_from.is_some() {
            let forbidden = judge.machine.forbidden(lookahead, 0);
            for read in self.unassigned().events() {
                let writes = forbidden[read] & self.graph.beside(read) & !self.excluded[read];
                if !writes.is_none() {
                    saved += (writes & self.domain(read)).count() as i32;
                    self.exclude(read, writes);
                }
            }
        }
        if judge.co.is_some() {
            let position = usize::from(judge.reads_from.is_some());
            let forbidden = judge.machine.forbidden(lookahead, position);
            let writes = self.ordered_writes();
            for write in writes.events() {
                let others = (writes & self.graph.beside(write)).without(write);
                for other in (forbidden[write] & others & !self.co.after(write)).events() {
                    if !self.co.order(write, other) {
                        return None;
                    }
                    self.is_judged = false;
                    saved += 1;
                }
            }
        }
        Some(saved)
    }

    /// The pairs of accesses whose values differ. Every read must have its write.
    pub(super) fn different_values(&mut self) -> Matrix<R> {
        let skeleton = &self.graph.skeleton;
        let mut values = Vec::new();
        for access in (self.graph.reads | self.graph.writes).events() {
            let value = if self.graph.writes.has(access) {
                self.valuation.written(skeleton, access)
            } else {
                self.valuation.read(skeleton, access)
            };
            if let Ok(word) = value {
                values.push((access, word));
            }
        }
        let mut pairs = Matrix::EMPTY;
        for &(access, word) in &values {
            let others = values.iter().filter(|&&(_, other)| other != word);
            pairs[access] = R::of(others.map(|&(other, _)| other));
        }
        pairs
    }
}
