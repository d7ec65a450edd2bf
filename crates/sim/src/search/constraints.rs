//! What values must satisfy: the conditions of the threads' paths, and those on the final state.

use super::state::{Change, Search};
use crate::EventId;
use crate::ids::CellId;
use crate::relation::Row;
use crate::threads::Condition;
use crate::valuation::Unknown;
use litmuskit_arch::Compare;
use litmuskit_arch::ir::Word;
use litmuskit_format::{Prop, Span, ThreadId};

/// What it takes to decide a condition that has not failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Nothing more: it holds, or may, for some value of a future write.
    Nothing,
    /// A write for this read.
    Read(EventId),
    /// A value for the operation at this place, which has none. That is an error, if the rest of
    /// the execution is allowed.
    Value(Span),
}

/// When the reads that a condition needs are given their writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    /// As soon as there are any to give.
    Now,
    /// Once every thread has ended.
    Later,
}

/// A condition that a thread has gone past before it was decided.
#[derive(Clone, Copy)]
pub(super) struct Constraint {
    pub condition: Condition,
    pub thread: ThreadId,
    pub urgency: Urgency,
    pub need: Need,
}

impl Constraint {
    /// The read that it needs, if that is to get its write as soon as there is one.
    #[inline]
    pub fn urgent_read(&self) -> Option<EventId> {
        match self.need {
            Need::Read(read) if self.urgency == Urgency::Now => Some(read),
            _ => None,
        }
    }
}

/// A choice that a part of the final state waits for.
#[derive(Clone, Copy)]
pub(super) enum Lack {
    Source(EventId),
    Last(CellId),
}

impl Lack {
    pub fn of(unknown: Unknown) -> Option<Self> {
        match unknown {
            Unknown::Unread(read) => Some(Self::Source(read)),
            Unknown::NoLast(cell) => Some(Self::Last(cell)),
            _ => None,
        }
    }
}

/// What the choices so far say of a proposition.
pub(super) struct Decided {
    pub holds: Option<bool>,
    /// The first choice that it was found to lack.
    pub lack: Option<Lack>,
}

impl<R: Row> Search<'_, R> {
    /// What a condition needs. Nothing, if it has failed.
    #[inline]
    pub(super) fn need_of(&mut self, condition: Condition) -> Option<Need> {
        match self.valuation.term(&self.graph.skeleton, condition.term) {
            Ok(Word::Int(0)) | Err(Unknown::Circular) => None,
            Err(Unknown::Unread(read)) => Some(Need::Read(read)),
            Err(Unknown::NoValue(span)) if span == Span::default() => {
                Some(Need::Value(condition.span))
            }
            Err(Unknown::NoValue(span)) => Some(Need::Value(span)),
            _ => Some(Need::Nothing),
        }
    }

    /// Demands some of the tree's conditions from now on, and says whether they can still hold.
    #[inline]
    pub(super) fn require(
        &mut self,
        thread: ThreadId,
        conditions: std::ops::Range<usize>,
        urgency: Urgency,
    ) -> bool {
        for index in conditions {
            let condition = self.graph.skeleton.tree.conditions[index];
            let Some(need) = self.need_of(condition) else {
                return false;
            };
            if need != Need::Nothing {
                self.constraints.push(Constraint {
                    condition,
                    thread,
                    urgency,
                    need,
                });
            }
        }
        true
    }

    /// Brings up to date the constraints that were waiting for a read which has got its write, and
    /// says whether they can still hold.
    #[inline]
    pub(super) fn revisit_constraints(&mut self, read: EventId) -> bool {
        for index in 0..self.constraints.len() {
            let Constraint {
                condition, need, ..
            } = self.constraints[index];
            if need != Need::Read(read) {
                continue;
            }
            let Some(new_need) = self.need_of(condition) else {
                return false;
            };
            self.constraints[index].need = new_need;
            self.trail.push(Change::Need {
                constraint: index,
                need,
            });
        }
        true
    }

    /// The reads that some constraints are waiting for.
    #[inline]
    pub(super) fn needed_reads(&self, counts: impl Fn(&Constraint) -> bool) -> R {
        let mut reads = R::NONE;
        for constraint in &self.constraints {
            if let Need::Read(read) = constraint.need
                && counts(constraint)
            {
                reads = reads.with(read);
            }
        }
        reads
    }

    pub(super) fn decide(&mut self, prop: &Prop<Compare>) -> Decided {
        let mut lack = None;
        let mut value = |slot| match self.valuation.slot(&self.graph.skeleton, slot) {
            Ok(word) => Some(word),
            Err(unknown) => {
                lack = lack.or(Lack::of(unknown));
                None
            }
        };
        let holds = prop.decide(&mut |atom| atom.decide(&mut value));
        Decided { holds, lack }
    }

    /// Whether the final state can still be as demanded.
    #[inline]
    pub(super) fn props_may_hold(&mut self) -> bool {
        if !self.demands_props {
            return true;
        }
        (0..self.props.len()).all(|index| self.decide(self.props[index]).holds != Some(false))
    }

    /// The choice that the demand at an index lacks, unless it is decided.
    pub(super) fn lack_of_prop(&mut self, index: usize) -> Option<Lack> {
        let decided = self.decide(self.props[index]);
        decided.lack.filter(|_| decided.holds.is_none())
    }

    /// Those of some writes whose values a read can take, as far as the constraints and the final
    /// state go, and that pass a further test while it has them.
    #[inline]
    pub(super) fn fitting(
        &mut self,
        read: EventId,
        writes: R,
        mut passes: impl FnMut(&mut Self, EventId) -> bool,
    ) -> R {
        let mut fitting = R::NONE;
        for write in writes.events() {
            self.valuation.give(read, write);
            if self.constraints_may_hold(read) && self.props_may_hold() && passes(self, write) {
                fitting = fitting.with(write);
            }
            self.valuation.take_back(read);
        }
        fitting
    }

    /// Whether those that were waiting for a read can still hold.
    #[inline]
    pub(super) fn constraints_may_hold(&mut self, read: EventId) -> bool {
        (0..self.constraints.len()).all(|index| {
            let constraint = &self.constraints[index];
            constraint.need != Need::Read(read) || self.need_of(constraint.condition).is_some()
        })
    }

    /// The writes that a read may take, once no thread stands at a fork.
    #[inline]
    pub(super) fn sources_for(&mut self, read: EventId) -> R {
        let domain = self.domain(read);
        let has_props = self.demands_props && !self.props.is_empty();
        let is_needed = |constraint: &Constraint| constraint.need == Need::Read(read);
        // A single write is simply tried.
        if domain.count() < 2 || !(has_props || self.constraints.iter().any(is_needed)) {
            return domain;
        }
        let fitting = self.fitting(read, domain, |_, _| true);
        self.exclude(read, domain & !fitting);
        fitting
    }

    /// The one of some reads that has the fewest writes to take, those of atomic updates first.
    #[inline]
    pub(super) fn most_constrained(&self, reads: R) -> Option<EventId> {
        let tied = reads & self.graph.updating;
        let reads = if tied.is_none() { reads } else { tied };
        if reads.count() < 2 {
            return reads.events().next();
        }
        let mut best = None;
        let mut fewest = usize::MAX;
        for read in reads.events() {
            let count = self.domain(read).count();
            if count < 2 {
                return Some(read);
            }
            if count < fewest {
                best = Some(read);
                fewest = count;
            }
        }
        best
    }
}
