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

use super::consult::Judgement;
use super::feedback::Sleeper;
use super::grow::{Entry, Hindrance, OpenWay, Prospect, Ways, each_thread};
use super::moves::{Move, Resume};
use super::state::Search;
use super::{Halt, SearchFlow};
use crate::EventId;
use crate::relation::Row;
use crate::threads::End;
use litmuskit_format::ThreadId;

/// What can be done about threads that all sleep.
#[derive(Clone, Copy)]
enum Remedy {
    /// A read on a cycle stops holding back the writes after it.
    Promise(EventId),
    /// A thread takes each way of its fork, before the read that it needs has a write.
    Guess(ThreadId),
    /// A thread waits for ever, as all the others will have to.
    Wait(ThreadId),
}

impl<R: Row> Search<'_, R> {
    /// Searches all that lies below, when no thread can go on by itself.
    pub(super) fn wake(&mut self) -> SearchFlow {
        // Guesses are many and seldom lead anywhere, so a sample is better spent on the rest.
        let mut sleeper = None;
        if !self.job.is_sample {
            sleeper = self.sleeper_on_cycle();
        }
        let remedy = match sleeper {
            Some(Sleeper { read, .. }) if !self.promised.has(read) => Remedy::Promise(read),
            Some(Sleeper { thread, .. }) => Remedy::Guess(thread),
            None => match self.first_to_wait()? {
                Some(remedy) => remedy,
                None => return Ok(()),
            },
        };
        match self.consult() {
            Judgement::Forbidden => return Ok(()),
            Judgement::Narrowed => return self.grow(),
            Judgement::Unchanged => {}
        }
        let ways = match remedy {
            Remedy::Promise(read) => {
                self.promised = self.promised.with(read);
                return self.grow();
            }
            Remedy::Guess(thread) => self.ways(thread)?.open,
            Remedy::Wait(thread) => {
                let mut ways = self.ways(thread)?.open;
                ways.retain(|way| matches!(way.prospect, Prospect::Waiting { .. }));
                ways
            }
        };
        self.take_on_promise(&ways)
    }

    fn take_on_promise(&mut self, ways: &[OpenWay]) -> SearchFlow {
        let take = |way: &OpenWay| Move::Enter {
            stretch: way.stretch,
            entry: Entry::Promised,
        };
        self.try_each(ways.iter().map(take), ways.len(), Resume::Growing)
    }

    /// Whether a way can only lead to waiting, after a round that has a read of this thread in it.
    #[inline]
    pub(super) fn waits_after(&self, thread: ThreadId, read: EventId, way: &OpenWay) -> bool {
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

    /// Whether a thread stands at a fork that needs a read.
    #[inline]
    pub(super) fn is_hindered_by(&self, thread: ThreadId, read: EventId) -> bool {
        let is_live = self.live.has(thread.index());
        is_live && self.stands[thread.index()].hindrance == Hindrance::Read(read)
    }

    /// Whether a thread that needs one of its reads can wait, with that in its last round.
    fn may_wait_at(&mut self, thread: ThreadId, read: EventId) -> Result<bool, Halt> {
        if !self.is_hindered_by(thread, read) || self.job.selection.is_finished() {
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

    /// Whether the threads that stop short must be waiting on the last writes.
    pub(super) fn needs_last_writes(&self) -> bool {
        self.job.selection.needs_last_writes() && !self.graph.skeleton.is_broken_off()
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

    /// The thread that is to wait first, if each sleeping thread may wait for ever where it stands.
    fn first_to_wait(&mut self) -> Result<Option<Remedy>, Halt> {
        if self.job.selection.is_finished() {
            return Ok(None);
        }
        let mut reads = R::NONE;
        let mut is_each_at_own_read = true;
        for thread in each_thread(self.live) {
            let Some(read) = self.awaited_read(thread) else {
                continue;
            };
            let Some(owner) = self.graph.skeleton.thread(read) else {
                continue;
            };
            // A read is kept from the writes that would make its own thread wait, but those may be
            // what another thread needs.
            if owner != thread && self.may_wait_at(owner, read)? {
                return Ok(Some(Remedy::Guess(owner)));
            }
            is_each_at_own_read &= self.is_hindered_by(thread, read) && owner == thread;
            reads = reads.with(read);
        }
        if !is_each_at_own_read {
            return Ok(None);
        }
        for read in reads.events() {
            if !self.may_wait_for_ever(read)? {
                return Ok(None);
            }
        }
        Ok(each_thread(self.live).next().map(Remedy::Wait))
    }

    /// The read that keeps a thread from taking its fork: that of an earlier condition, or else
    /// that of the fork.
    #[inline]
    pub(super) fn awaited_read(&self, thread: ThreadId) -> Option<EventId> {
        let stand = &self.stands[thread.index()];
        match stand.hindrance {
            Hindrance::Read(read) => self.binding_read(thread).or(Some(read)),
            _ => self.binding_read(thread),
        }
    }

    /// Whether a read's thread may wait for ever at it, if no more is written to its cell.
    #[inline]
    pub(super) fn may_wait_for_ever(&mut self, read: EventId) -> Result<bool, Halt> {
        let Some(thread) = self.graph.skeleton.thread(read) else {
            return Ok(false);
        };
        if !self.may_wait_at(thread, read)? {
            return Ok(false);
        }
        Ok(!self.needs_last_writes() || self.may_wait_on_last(thread, read)?)
    }

    /// Whether a sleeping thread would be left waiting by some write that may be the last to the
    /// cell of its `read`, but for those of waiting rounds.
    fn may_wait_on_last(&mut self, thread: ThreadId, read: EventId) -> Result<bool, Halt> {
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
