//! Gives writes to the reads that forks and constraints need, while more writes may still come.
//!
//! Such a read takes one of the writes that it is offered, or declines them all. In that case it
//! sleeps, and is offered each later write to its cell in the same way. So each execution is reached
//! once, and a way that no write justifies is not taken.
//!
//! A write is held back for as long as an earlier read of its thread is needed and has no write. So
//! executions are built in the order of their causes, and nothing is built on a guess that may yet
//! fail. What happens when every read sleeps is for [`super::sleep`].

use super::constraints::{Constraint, Lack};
use super::grow::{Entry, Hindrance, OpenWay, Ways, each_thread};
use super::moves::Move;
use super::state::{Search, Threads};
use super::{Halt, Strategy};
use crate::EventId;
use crate::ids::CellId;
use crate::relation::Row;
use crate::threads::{CellSet, Content};
use litmuskit_arch::ir::Word;
use litmuskit_format::ThreadId;
use smallvec::SmallVec;

/// The moves of one choice.
pub(super) struct Options<R> {
    pub moves: SmallVec<[Move<R>; 8]>,
    /// How many of them make progress. To decline a write is most often a dead end.
    pub factor: usize,
}

/// What is waited for, and what is held back because of it.
#[derive(Clone, Copy)]
pub(super) struct Demands<R> {
    /// The reads that are needed now.
    pub reads: R,
    pub held_back: R,
}

/// What a value does to the forks that need it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Some thread can go no way.
    Stops,
    /// The read's own thread can only wait.
    Waits,
    LeadsOn,
    /// It leads on, into another round that counts towards a loop's bound.
    Prolongs,
}

impl<R: Row> Search<'_, R> {
    #[inline]
    pub(super) fn demands(&self) -> Demands<R> {
        let mut reads = R::NONE;
        // A fork's read is not needed until its thread is known to get there.
        let mut justified = self.live;
        for constraint in &self.constraints {
            if let Some(read) = constraint.urgent_read() {
                reads = reads.with(read);
                if !self.promised.has(read) {
                    justified = justified.without(constraint.thread.index());
                }
            }
        }
        for thread in each_thread(justified) {
            if let Hindrance::Read(read) = self.stands[thread.index()].hindrance {
                reads = reads.with(read);
            }
        }
        let mut held_back = R::NONE;
        // A write may be held back only by a read that is sure to precede it.
        if self.job.strategy == Strategy::Causal && !self.job.study.has_unordered_stores {
            for read in (reads & !self.promised).events() {
                held_back = held_back | (self.graph.own(read) & !R::below(read.index()));
            }
        }
        held_back = held_back & self.graph.writes;
        Demands { reads, held_back }
    }

    /// The next choice. There is none if every thread sleeps.
    pub(super) fn options(&mut self) -> Result<Option<Options<R>>, Halt> {
        if self.job.strategy == Strategy::StateFirst
            && let Some(options) = self.options_for_state()?
        {
            return Ok(Some(options));
        }
        // Free choices come first, since each brings its writes, for which reads then need not wait.
        for thread in each_thread(self.live) {
            let stand = self.stands[thread.index()];
            if stand.hindrance == Hindrance::Choice
                && (stand.is_doomed || self.binding_read(thread).is_none())
            {
                return self.options_at_fork(thread).map(Some);
            }
        }
        self.options_for_reads(self.demands())
    }

    /// The options of a read that the demands on the final state need, unless all such reads sleep.
    fn options_for_state(&mut self) -> Result<Option<Options<R>>, Halt> {
        let mut reads = R::NONE;
        for index in 0..self.props.len() {
            if self.demands_props
                && let Some(Lack::Source(read)) = self.lack_of_prop(index)
            {
                reads = reads.with(read);
            }
        }
        let held_back = R::NONE;
        self.options_for_reads(Demands { reads, held_back })
    }

    /// A read that must have its write before a thread takes a further fork.
    #[inline]
    pub(super) fn binding_read(&self, thread: ThreadId) -> Option<EventId> {
        let constraints = self.constraints.iter();
        let own = constraints.filter(|constraint| constraint.thread == thread);
        let mut reads = own.filter_map(Constraint::urgent_read);
        reads.find(|&read| !self.promised.has(read))
    }

    fn options_at_fork(&mut self, thread: ThreadId) -> Result<Options<R>, Halt> {
        let mut ways = self.ways(thread)?.open;
        // Executions with fewer rounds make better witnesses, and those with more reach a bound.
        let tree = &*self.graph.skeleton.tree;
        ways.sort_by_key(|way| tree.get(way.stretch).unrolled);
        if self.job.goal.seeks_cuts {
            ways.reverse();
        }
        let take = |way: &OpenWay| Move::Enter {
            stretch: way.stretch,
            entry: Entry::Guessed,
        };
        Ok(Options {
            moves: ways.iter().map(take).collect(),
            factor: ways.len(),
        })
    }

    /// The options of one of the reads that are needed, unless all of them sleep.
    ///
    /// A read that cannot expect another write comes first, since it leads to no dead end. Then come
    /// those of atomic updates, of which only one can take each write. A read may be denied the move
    /// of declining only if no write that it could take is held back or still to be made.
    fn options_for_reads(&mut self, demands: Demands<R>) -> Result<Option<Options<R>>, Halt> {
        let offered = self.graph.writes & !demands.held_back;
        let mut hopeful = R::NONE;
        let mut hopeless = R::NONE;
        for read in demands.reads.events() {
            if !self.may_be_offered_more(read, demands.held_back) {
                hopeless = hopeless.with(read);
            } else if !(self.graph.beside(read) & offered & !self.excluded[read]).is_none() {
                hopeful = hopeful.with(read);
            }
        }
        while let Some(read) = self.most_constrained(hopeless) {
            let mut options = self.takings(read, offered)?;
            if !self.may_wait_for_ever(read)? {
                return Ok(Some(options));
            }
            if options.factor > 0 {
                options.moves.push(Move::Decline { read, offered });
                return Ok(Some(options));
            }
            hopeless = hopeless.without(read);
        }
        // Once the threads that may write a cell have gone on, its other readers need not hope.
        let may_write_there = |&read: &EventId| {
            let event = &self.graph.skeleton.events[read];
            let own = event
                .origin
                .map_or(0, |origin| Threads::only(origin.thread.index()));
            event
                .cell
                .is_some_and(|cell| self.may_be_written(cell, own & self.live))
        };
        let updates = hopeful & self.graph.updating;
        let writers = R::of((hopeful & !updates).events().filter(may_write_there));
        let others = hopeful & !updates & !writers;
        for read in updates
            .events()
            .chain(writers.events())
            .chain(others.events())
        {
            let mut options = self.takings(read, offered)?;
            let has_hope =
                self.may_take_later(read, offered)? && !self.only_confirms(read, offered)?;
            if !has_hope && !self.may_wait_for_ever(read)? {
                return Ok(Some(options));
            }
            if options.factor > 0 {
                options.moves.push(Move::Decline { read, offered });
                return Ok(Some(options));
            }
        }
        Ok(None)
    }

    /// Whether a read that [may be offered more](Self::may_be_offered_more) could take any of that,
    /// judging by the values that are known.
    fn may_take_later(&mut self, read: EventId, offered: R) -> Result<bool, Halt> {
        let Some(reach) = self.job.reach else {
            return Ok(true);
        };
        let Some(cell) = self.graph.skeleton.events[read].cell else {
            return Ok(true);
        };
        let mut words: SmallVec<[Word; 8]> = SmallVec::new();
        for thread in each_thread(self.possible_writers(read)) {
            if !self.writes_ahead(thread).may_have(cell) {
                continue;
            }
            let later = reach.writes_after(self.graph.skeleton.stretch_id(thread));
            let Some(later) = later.filter(|later| !later.of_any_value.may_have(cell)) else {
                return Ok(true);
            };
            for write in &later.constants {
                let is_new = write.content.cell == cell && !words.contains(&write.content.word);
                if is_new && !write.replaces_first.is_some_and(|old| self.is_used_up(old)) {
                    words.push(write.content.word);
                }
            }
        }
        for write in (self.domain(read) & !offered).events() {
            match self.valuation.written(&self.graph.skeleton, write) {
                Ok(word) if words.contains(&word) => {}
                Ok(word @ (Word::Int(_) | Word::Address(..))) => words.push(word),
                _ => return Ok(true),
            }
        }
        let hindered = self.hindered_by(read);
        for word in words {
            self.valuation.suppose(read, word);
            let effect = if self.constraints_may_hold(read) {
                self.effect_on_forks(read, hindered)
            } else {
                Ok(Effect::Stops)
            };
            self.valuation.take_back(read);
            // A write that makes the thread wait counts too, since it may turn out to be the last.
            if effect? != Effect::Stops {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no further update can replace some value: each write of it has been taken by one
    /// already, and there will be no other.
    fn is_used_up(&mut self, content: Content) -> bool {
        let Some(reach) = self.job.reach.filter(|_| self.enforced.atomic_updates) else {
            return false;
        };
        let may_put = |thread| match reach.writes_after(self.graph.skeleton.stretch_id(thread)) {
            Some(later) => later.may_put(content),
            None => self.writes_ahead(thread).may_have(content.cell),
        };
        let writes = self.graph.by_cell[content.cell] & self.graph.writes;
        // A cell that has no event yet still has its initial value to give.
        if writes.is_none() || each_thread(self.live).any(may_put) {
            return false;
        }
        writes.events().all(|write| {
            let is_taken = !(self.co.run(write) & self.co.after(write)).is_none();
            let value = self.valuation.written(&self.graph.skeleton, write);
            let is_other = matches!(value, Ok(word @ Word::Int(_)) if word != content.word);
            is_taken || is_other
        })
    }

    /// The threads whose forks need a read.
    #[inline]
    fn hindered_by(&self, read: EventId) -> Threads {
        let hindered = each_thread(self.live).filter(|&thread| self.is_hindered_by(thread, read));
        Threads::of(hindered.map(ThreadId::index))
    }

    /// What the value that a read has just been given does to the threads that it has `hindered`.
    #[inline]
    fn effect_on_forks(&mut self, read: EventId, hindered: Threads) -> Result<Effect, Halt> {
        let mut effect = Effect::LeadsOn;
        for thread in each_thread(hindered) {
            let ways = self.ways(thread)?;
            if ways.open.is_empty() {
                return Ok(Effect::Stops);
            }
            if !self.leads_on(thread, read, &ways) {
                effect = Effect::Waits;
            } else if effect == Effect::LeadsOn && self.prolongs_loop(thread, &ways) {
                effect = Effect::Prolongs;
            }
        }
        Ok(effect)
    }

    /// The cells that a thread which has not ended may still write.
    #[inline]
    pub(super) fn writes_ahead(&self, thread: ThreadId) -> CellSet {
        self.stands[thread.index()].writes_ahead
    }

    #[inline]
    pub(super) fn may_be_written(&self, cell: CellId, threads: Threads) -> bool {
        each_thread(threads).any(|thread| self.writes_ahead(thread).may_have(cell))
    }

    /// The threads that are still to go on, and whose later writes a read could take.
    #[inline]
    pub(super) fn possible_writers(&self, read: EventId) -> Threads {
        let is_own_too_late = self.enforced.is_coherent && !self.job.study.has_unordered_stores;
        let Some(own) = self.graph.skeleton.thread(read) else {
            return self.live;
        };
        let mut writers = self.live;
        if is_own_too_late {
            writers = writers.without(own.index());
        }
        for joiner in self.joiners {
            let step = self.graph.skeleton.stretch(joiner.thread).step;
            if joiner.joins_first[step].has(own.index()) {
                writers = writers.without(joiner.thread.index());
            }
        }
        writers
    }

    /// Whether a read may take a write that is held back, or that is still to be made.
    #[inline]
    pub(super) fn may_be_offered_more(&self, read: EventId, held_back: R) -> bool {
        let Some(cell) = self.graph.skeleton.events[read].cell else {
            return false;
        };
        let mut held_back = held_back & self.graph.by_cell[cell] & !self.excluded[read];
        held_back = held_back.without(read);
        // An earlier write of its own thread may be held back too, by a read that is earlier still.
        if self.enforced.is_coherent {
            held_back = held_back & !self.graph.later_among(read, held_back);
        }
        let mut has_more =
            !held_back.is_none() || self.may_be_written(cell, self.possible_writers(read));
        if has_more && let Some(causes) = self.causes(read) {
            has_more = !(held_back & causes).is_none();
        }
        has_more && !self.is_bounded_by_start(read, held_back)
    }

    /// The moves by which a read takes one of the writes that it is `offered`, in the order in which
    /// to try them. It is known from now on not to take the others of those.
    fn takings(&mut self, read: EventId, offered: R) -> Result<Options<R>, Halt> {
        let hindered = self.hindered_by(read);
        let mut halt = None;
        let mut prolonging = R::NONE;
        let fitting = self.fitting(read, self.domain(read) & offered, |this, write| {
            let effect = this
                .effect_on_forks(read, hindered)
                .unwrap_or_else(|error| {
                    halt = Some(error);
                    Effect::Stops
                });
            if effect == Effect::Prolongs {
                prolonging = prolonging.with(write);
            }
            matches!(effect, Effect::LeadsOn | Effect::Prolongs)
        });
        if let Some(halt) = halt {
            return Err(halt);
        }
        self.exclude(read, self.graph.beside(read) & offered & !fitting);

        let first = if self.job.goal.seeks_cuts {
            prolonging
        } else {
            !prolonging
        };
        let writes = (fitting & first)
            .events()
            .chain((fitting & !first).events());
        let mut moves: SmallVec<_> = writes.map(|write| Move::Read { read, write }).collect();
        // The two strategies begin at opposite ends, so that one of them soon comes to an extreme.
        if self.job.strategy == Strategy::StateFirst && prolonging.is_none() {
            moves.reverse();
        }
        let factor = moves.len();
        Ok(Options { moves, factor })
    }

    /// Whether a decided fork sends its thread into another round that counts towards the bound.
    fn prolongs_loop(&self, thread: ThreadId, ways: &Ways) -> bool {
        let skeleton = &self.graph.skeleton;
        let so_far = skeleton.stretch(thread).unrolled;
        let prolongs = |way: &OpenWay| skeleton.tree.get(way.stretch).unrolled > so_far;
        ways.need.is_none() && ways.open.iter().any(prolongs)
    }
}
