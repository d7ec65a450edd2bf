//! The steps that a search takes, and how it tries each of several.

use super::grow::Entry;
use super::state::{Change, Search};
use super::{Halt, SearchFlow};
use crate::EventId;
use crate::ids::CellId;
use crate::relation::Row;
use crate::threads::StretchId;

/// Which order a move is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhichOrder {
    Coherence,
    Other,
}

/// One option of a choice.
#[derive(Clone, Copy)]
pub(super) enum Move<R> {
    /// A thread takes a way of its fork.
    Enter { stretch: StretchId, entry: Entry },
    /// A read takes a write.
    Read { read: EventId, write: EventId },
    /// A read takes none of some writes.
    Decline { read: EventId, offered: R },
    /// An observed cell ends with a write.
    Last { cell: CellId, write: EventId },
    /// A write is the last to a cell, but for those of waiting rounds.
    LastBeforeWaits { cell: CellId, write: EventId },
    /// An event comes before its rivals.
    First {
        order: WhichOrder,
        event: EventId,
        rivals: R,
    },
}

/// How a search goes on after a move.
#[derive(Clone, Copy)]
pub(super) enum Resume {
    Growing,
    /// At this item of its judge's agenda.
    Settling(usize),
}

impl<R: Row> Search<'_, R> {
    /// Makes a move, and says whether it can lead anywhere. If not, it is left half made.
    #[inline]
    pub(super) fn make(&mut self, step: Move<R>) -> Result<bool, Halt> {
        self.job.pace.tick()?;
        let is_possible = match step {
            Move::Enter { stretch, entry } => self.enter(stretch, entry)?,
            Move::Read { read, write } => self.give(read, write),
            Move::Decline { read, offered } => {
                self.exclude(read, self.graph.beside(read) & offered);
                // Nothing that the model sees has changed.
                return Ok(true);
            }
            Move::Last { cell, write } => self.end_with(cell, write),
            Move::LastBeforeWaits { cell, write } => self.wait_on(cell, write),
            Move::First {
                order: WhichOrder::Coherence,
                event,
                rivals,
            } => self.co.put_first(event, rivals),
            Move::First { event, rivals, .. } => self.other_order.put_first(event, rivals),
        };
        self.is_judged = false;
        Ok(is_possible)
    }

    /// Tries each of so many moves.
    #[inline]
    pub(super) fn try_each(
        &mut self,
        moves: impl Iterator<Item = Move<R>>,
        count: usize,
        resume: Resume,
    ) -> SearchFlow {
        let checkpoint = self.checkpoint();
        let was_judged = self.is_judged;
        for (option, step) in moves.enumerate() {
            if matches!(resume, Resume::Settling(_)) && self.is_known() {
                break;
            }
            if self.job.pace.enter(option, count) && self.make(step)? {
                match resume {
                    Resume::Growing => self.grow()?,
                    Resume::Settling(item) => self.settle(item)?,
                }
            }
            self.restore(&checkpoint);
            self.is_judged = was_judged;
            if let Some(sampler) = &mut self.sampler {
                sampler.turn_back();
            }
        }
        Ok(())
    }

    #[inline]
    fn give(&mut self, read: EventId, write: EventId) -> bool {
        self.valuation.give(read, write);
        self.assigned = self.assigned.with(read);
        self.stale_reads = self.stale_reads.with(read);
        self.trail.push(Change::Source(read));
        self.revisit_constraints(read) && self.place_read(read) && self.props_may_hold()
    }

    #[inline]
    fn set_last(&mut self, cell: CellId, write: EventId) {
        self.valuation.set_last(cell, Some(write));
        self.trail.push(Change::Last(cell));
    }

    fn end_with(&mut self, cell: CellId, write: EventId) -> bool {
        self.set_last(cell, write);
        self.final_writes = self.final_writes.with(write);
        let writes = self.graph.by_cell[cell] & self.graph.writes;
        (!self.enforced.final_is_last || self.co.put_last(write, writes)) && self.props_may_hold()
    }

    /// The writes that a cell may end with.
    #[inline]
    pub(super) fn lasts_for(&self, cell: CellId) -> R {
        let writes = self.graph.by_cell[cell] & self.graph.writes;
        self.lasts_among(writes, self.enforced.final_is_last)
    }

    /// Those of a cell's `writes` that may be the last of them, by [`Self::co`] if `is_ordered`.
    #[inline]
    pub(super) fn lasts_among(&self, writes: R, is_ordered: bool) -> R {
        let later = writes & !self.graph.initial;
        if later.is_none() {
            writes
        } else if is_ordered {
            self.co.lasts(later)
        } else {
            later
        }
    }

    /// Has the waiting rounds read a write, or what they themselves have written after it.
    fn wait_on(&mut self, cell: CellId, write: EventId) -> bool {
        self.set_last(cell, write);
        let beside = self.graph.by_cell[cell];
        let settled = beside & self.graph.writes & !self.waiting;
        let stale = settled.without(write);
        for read in (beside & self.graph.reads & self.waiting).events() {
            match self.valuation.source(read) {
                Some(source) if stale.has(source) => return false,
                Some(_) => {}
                None => self.exclude(read, stale),
            }
        }
        self.enforced.co.is_none() || self.co.put_last(write, settled)
    }
}
