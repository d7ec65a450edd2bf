//! Keeps a read that only confirms an earlier one from hoping for later writes.
//!
//! ```text
//! seen = load(top);  ...  compare_exchange(top, seen, next)
//! ```
//!
//! The second read goes on only with the value of the first. It could take another write than the
//! first did only if the cell got that value twice. Most such cells never do, so the search presumes
//! that, and starts again without the presumption for any cell that is seen to have such *twins*.
//!
//! If some execution has twins, one that is searched has. Take a least part of it that has twins and
//! holds all of its own causes. No read there confirms one twin by another. Let the threads go on
//! from there one at a time, each up to its next write, reading the last writes. Then no read does
//! later either. This needs a model with no cycle of program order and `rf`, and a search that goes to
//! every end.

use super::constraints::Need;
use super::state::Search;
use super::{Halt, SearchFlow};
use crate::EventId;
use crate::relation::Row;
use crate::threads::{CellSet, Condition};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;

/// What one search has found out about twins.
#[derive(Clone, Copy, Default)]
pub(crate) struct Twins {
    /// The cells that it has presumed to have none.
    presumed: CellSet,
    /// Those that have been seen to have some, or that may.
    pub seen: CellSet,
}

impl Twins {
    pub fn union(self, other: Self) -> Self {
        Self {
            presumed: self.presumed.union(other.presumed),
            seen: self.seen.union(other.seen),
        }
    }

    /// It fails if executions may have been missed.
    pub fn check(self) -> SearchFlow {
        if self.presumed.meets(self.seen) {
            return Err(Halt::Mistaken);
        }
        Ok(())
    }
}

impl<R: Row> Search<'_, R> {
    /// Whether a read is presumed to have nothing to take, but for one of the writes that it is
    /// `offered`.
    pub(super) fn only_confirms(&mut self, read: EventId, offered: R) -> Result<bool, Halt> {
        let Some(distrusted) = self.job.distrusted else {
            return Ok(false);
        };
        let event = self.graph.skeleton.events[read];
        let (Some(cell), Some(origin)) = (event.cell, event.origin) else {
            return Ok(false);
        };
        let earlier = self.graph.earlier[read];
        let Some(first) = (earlier & self.graph.by_cell[cell]).events().last() else {
            return Ok(false);
        };
        let has_written_since = !(earlier & self.graph.writes & !R::below(first.index())).is_none();
        let source = self.valuation.source(first);
        if distrusted.may_have(cell)
            || has_written_since
            || !source
                .is_some_and(|write| offered.has(write) && !self.graph.skeleton.is_unset(write))
            || !self.must_equal(origin.thread, read, first)?
        {
            return Ok(false);
        }
        let twins = &mut *self.job.twins;
        twins.presumed = twins.presumed.union(CellSet::only(cell));
        twins.check()?;
        Ok(true)
    }

    /// Whether a thread can do no more than wait, unless a read returns what its `first` did.
    fn must_equal(
        &mut self,
        thread: ThreadId,
        read: EventId,
        first: EventId,
    ) -> Result<bool, Halt> {
        let waiting = self
            .constraints
            .iter()
            .filter(|own| own.need == Need::Read(read));
        let conditions: SmallVec<[Condition; 2]> = waiting.map(|own| own.condition).collect();
        if conditions
            .into_iter()
            .any(|own| self.equates(own, read, first))
        {
            return Ok(true);
        }
        if !self.is_hindered_by(thread, read) {
            return Ok(false);
        }
        for way in self.ways(thread)?.open {
            let mut guard = self.graph.skeleton.tree.get(way.stretch).guard.clone();
            let needs_equal = guard.any(|index| {
                let condition = self.graph.skeleton.tree.conditions[index];
                self.equates(condition, read, first)
            });
            if !needs_equal && !self.waits_after(thread, read, &way) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a condition is that all of a load, which is one `read`, returns what `first` did.
    fn equates(&mut self, condition: Condition, read: EventId, first: EventId) -> bool {
        let skeleton = &self.graph.skeleton;
        let Some(action) = skeleton.action(read) else {
            return false;
        };
        let extent = skeleton.events[read]
            .cell
            .map(|cell| skeleton.memory.cells[cell]);
        let load = action.load.filter(|_| action.extent == extent);
        let other = load.and_then(|load| skeleton.tree.terms.equated_with(load, condition.term));
        let wanted = other.and_then(|term| self.valuation.term(skeleton, term).ok());
        wanted.is_some() && wanted == self.valuation.read(skeleton, first).ok()
    }

    /// Notes the cells that have twins, once every thread has ended. A value that is not known yet
    /// may be any.
    pub(super) fn note_twins(&mut self) -> SearchFlow {
        if self.job.distrusted.is_none() {
            return Ok(());
        }
        for initial in self.graph.initial.events() {
            let mut writes = self.graph.beside(initial) & self.graph.writes;
            // Memory without a value is never presumed upon, and the 0 that stands for it is common.
            if self.graph.skeleton.is_unset(initial) {
                writes = writes.without(initial);
            }
            let Some(cell) = self.graph.skeleton.events[initial].cell else {
                continue;
            };
            if writes.count() < 2 || self.job.twins.seen.may_have(cell) {
                continue;
            }
            let mut words: SmallVec<[_; 8]> = SmallVec::new();
            for write in writes.events() {
                match self.valuation.written(&self.graph.skeleton, write) {
                    Ok(word) if !words.contains(&word) => words.push(word),
                    _ => self.job.twins.seen = self.job.twins.seen.union(CellSet::only(cell)),
                }
            }
        }
        self.job.twins.check()
    }
}
