//! What a search does when every thread that has not ended is asleep.
//!
//! Each of them needs a write that only another can still make. So either some are woken through a
//! cycle of program order and `rf`, or none is. Where the model may allow such a cycle
//! ([`super::feedback`]), one thread on it is sent each way of its fork, on the promise of a later
//! write. Otherwise this is a dead end, unless the threads can wait for ever where they stand.
//!
//! A write that would only make a thread wait is not offered to it before then. A thread that waits
//! does nothing more for the others, so it is the same to them whether it sleeps or waits, and the
//! search need not try both.

use super::grow::{Entry, Hindrance, OpenWay, Prospect, Ways, each_thread};
use super::judge::Judgement;
use super::moves::{Move, Resume};
use super::state::Search;
use super::{Halt, SearchFlow, Selection};
use crate::EventId;
use crate::relation::Row;
use crate::threads::End;
use litmuskit_format::ThreadId;

impl<R: Row> Search<'_, R> {
    /// Searches all that lies below, when no thread can go on by itself.
    pub(super) fn wake(&mut self) -> SearchFlow {
        if let Some(thread) = self.thread_on_cycle()? {
            match self.consult() {
                Judgement::Forbidden => return Ok(()),
                Judgement::Narrowed => return self.grow(),
                Judgement::Unchanged => {}
            }
            let ways = self.ways(thread)?.open;
            return self.take_on_promise(&ways);
        }
        if self.job.selection.is_finished() {
            return Ok(());
        }
        if let Some(owner) = self.holds_back_another()? {
            let ways = self.ways(owner)?.open;
            return self.take_on_promise(&ways);
        }
        let Some(thread) = self.first_to_wait()? else {
            return Ok(());
        };
        let mut ways = self.ways(thread)?.open;
        ways.retain(|way| matches!(way.prospect, Prospect::Waiting { .. }));
        self.take_on_promise(&ways)
    }

    fn take_on_promise(&mut self, ways: &[OpenWay]) -> SearchFlow {
        let take = |way: &OpenWay| Move::Enter {
            stretch: way.stretch,
            entry: Entry::Promised,
        };
        self.try_each(ways.iter().map(take), ways.len(), Resume::Growing)
    }

    /// The read for which a sleeping thread waits.
    pub(super) fn awaited_read(&self, thread: ThreadId) -> EventId {
        match self.stands[thread.index()].hindrance {
            Hindrance::Read(read) => read,
            _ => self
                .unkept_promise(thread)
                .unwrap_or_else(|| unreachable!("a thread that is free to choose is not asleep")),
        }
    }

    /// Whether a way can only lead to waiting, after a round that has a read of this thread in it.
    #[inline]
    fn waits_after(&self, thread: ThreadId, read: EventId, way: &OpenWay) -> bool {
        let Prospect::Waiting { round } = way.prospect else {
            return false;
        };
        let origin = self.graph.skeleton.events[read].origin;
        origin.is_some_and(|origin| origin.thread == thread && origin.position >= round)
    }

    /// Whether the write that a read has just been given may take a thread further than waiting.
    #[inline]
    pub(super) fn leads_on(&self, thread: ThreadId, read: EventId, ways: &Ways) -> bool {
        let mut open = ways.open.iter();
        !open.all(|way| self.waits_after(thread, read, way))
    }

    /// Whether a thread that needs one of its reads can wait for ever, with that in its last round.
    pub(super) fn may_wait_at(&mut self, thread: ThreadId, read: EventId) -> Result<bool, Halt> {
        let is_hindered = self.live.has(thread.index())
            && self.stands[thread.index()].hindrance == Hindrance::Read(read);
        if !is_hindered || self.job.selection.is_finished() {
            return Ok(false);
        }
        let ways = self.ways(thread)?;
        let mut open = ways.open.iter();
        Ok(open.any(|way| self.waits_after(thread, read, way)))
    }

    /// Offers every write again to the reads of a round after which a thread will wait.
    pub(super) fn reopen_round(&mut self, thread: ThreadId, round: u16) {
        let reads = self.graph.since(thread, round.into()) & self.unassigned();
        for read in reads.events() {
            self.set_excluded(read, R::NONE);
        }
    }

    /// A thread whose read has been kept from the writes that would make it wait, although another
    /// thread needs the value of that read.
    fn holds_back_another(&mut self) -> Result<Option<ThreadId>, Halt> {
        for thread in each_thread(self.live) {
            let read = self.awaited_read(thread);
            if let Some(owner) = self.graph.skeleton.thread(read)
                && owner != thread
                && self.may_wait_at(owner, read)?
            {
                return Ok(Some(owner));
            }
        }
        Ok(None)
    }

    /// Whether the threads that stop short must be waiting on the last writes.
    pub(super) fn needs_last_writes(&self) -> bool {
        let is_short = matches!(self.job.selection, Selection::Short { .. });
        is_short && !self.graph.skeleton.is_broken_off()
    }

    /// The events of the last round of each thread that has ended in waiting.
    pub(super) fn waiting_rounds(&self) -> R {
        let mut events = R::NONE;
        for (thread, ending) in self.graph.skeleton.endings() {
            if let End::Waiting(wait) = &ending.end {
                events = events | self.graph.since(thread, wait.first_action);
            }
        }
        events
    }

    /// The first of the sleeping threads, if each of them may wait for ever where it stands.
    fn first_to_wait(&mut self) -> Result<Option<ThreadId>, Halt> {
        let needs_last_writes = self.needs_last_writes();
        for thread in each_thread(self.live) {
            let read = self.awaited_read(thread);
            let may_wait = if needs_last_writes {
                self.may_wait_on_last(thread, read)?
            } else {
                self.may_wait_at(thread, read)?
            };
            if !may_wait {
                return Ok(None);
            }
        }
        Ok(each_thread(self.live).next())
    }

    /// Whether a sleeping thread would be left waiting by some write that may be the last to the
    /// cell of its `read`, but for those of waiting rounds.
    fn may_wait_on_last(&mut self, thread: ThreadId, read: EventId) -> Result<bool, Halt> {
        if self.stands[thread.index()].hindrance != Hindrance::Read(read) {
            return Ok(false);
        }
        let mut lasts = (self.graph.beside(read) & self.graph.writes).without(read);
        if self.enforced.co.is_some() {
            // Only an atomic write can be in a waiting round, so any other hides all before it.
            for write in lasts.events() {
                if self.graph.skeleton.events[write].tied_to.is_none() {
                    lasts = lasts & !self.co.before(write);
                }
            }
        }
        let mut ways = self.ways(thread)?.open;
        ways.retain(|way| self.waits_after(thread, read, way));
        let fitting = self.fitting(read, lasts, |this, _| {
            let mut ways = ways.iter();
            ways.any(|way| this.need_of_guard(way.stretch).is_some())
        });
        Ok(!fitting.is_none())
    }
}
