//! Takes the threads through their forks.
//!
//! A thread runs on until a fork needs a loaded value. If only one way can lead to an end that is
//! sought, as out of a wait loop, the thread takes it, and its condition is kept as a constraint.
//! Otherwise the thread stops until [`super::offer`] has given that read a write.

use super::constraints::{Lack, Need, Urgency};
use super::consult::Judgement;
use super::moves::{Move, Resume};
use super::offer::Options;
use super::state::{Change, Search, Threads};
use super::{Halt, SearchFlow, Selection, Strategy};
use crate::EventId;
use crate::loops::Standing;
use crate::relation::Row;
use crate::threads::{CellSet, End, Next, StretchId, Tree};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;

/// Through how many further forks a way is followed, to see where it can lead.
const FORKS_AHEAD: u32 = 4;

/// Where a stretch can lead, among the ends that the search takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prospect {
    Nowhere,
    /// Only to waiting in a loop, after a round that has every action from this position on.
    Waiting {
        round: u16,
    },
    Anywhere,
}

/// What a thread's fork is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hindrance {
    /// That has not been looked at.
    Unknown,
    /// A write for this read.
    Read(EventId),
    /// Nothing but the search's choice among its ways.
    Choice,
    /// It is no fork, but a loop's bound. The thread ends there once the reads that took it there
    /// have their writes. Until then it counts as one that may write more.
    Bound,
}

/// How one thread stands.
#[derive(Clone, Copy)]
pub(super) struct Stand {
    pub hindrance: Hindrance,
    /// Whether it has been sent a way that can only lead to waiting.
    pub is_doomed: bool,
    /// The cells that it may still write.
    pub writes_ahead: CellSet,
}

impl Stand {
    pub const NEW: Self = Self {
        hindrance: Hindrance::Unknown,
        is_doomed: false,
        writes_ahead: CellSet::NONE,
    };
}

/// On what grounds a thread takes a way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    /// It is the only one that leads anywhere, or its guard is known to hold.
    Due,
    /// Its guard is left until every thread has ended.
    Guessed,
    /// Its guard needs a read that is [promised](Search::promised) a later write, or that is to take
    /// the last one.
    Promised,
}

/// A way of a fork that leads somewhere.
#[derive(Clone, Copy)]
pub(super) struct OpenWay {
    pub stretch: StretchId,
    pub prospect: Prospect,
}

/// What the values so far say of a fork.
pub(super) struct Ways {
    /// Those whose guards have not failed.
    pub open: SmallVec<[OpenWay; 4]>,
    /// A read that one of those guards needs.
    pub need: Option<EventId>,
}

/// The members of a set of threads.
#[inline]
pub(super) fn each_thread(threads: Threads) -> impl Iterator<Item = ThreadId> {
    threads.members().map(|index| ThreadId(index as _))
}

impl<R: Row> Search<'_, R> {
    /// Runs each thread to its first fork, and says whether all got there.
    pub(super) fn start_threads(&mut self) -> Result<bool, Halt> {
        let threads = self.job.study.program.thread_ids();
        self.live = Threads::below(self.stands.len());
        for thread in threads {
            let root = Tree::root(thread);
            self.run_stretch(root)?;
            if self.prospect(root)? == Prospect::Nowhere || !self.enter(root, Entry::Due)? {
                return Ok(false);
            }
        }
        if let Some(observer) = self.waiting_observer() {
            self.live = self.live.without(observer.index());
        }
        Ok(true)
    }

    /// The observer, if it is still at its first fork. It goes last, so that it waits for no write.
    #[inline]
    fn waiting_observer(&self) -> Option<ThreadId> {
        let observer = self.job.study.observing_thread()?;
        let is_at_start = self.graph.skeleton.stretch_id(observer) == Tree::root(observer);
        is_at_start.then_some(observer)
    }

    /// Searches all that lies below, while some thread may have yet to end.
    pub(super) fn grow(&mut self) -> SearchFlow {
        loop {
            if !self.pass_forks()? || !self.keeps_symmetry() {
                return Ok(());
            }
            if self.live == 0 {
                let Some(observer) = self.waiting_observer() else {
                    return self.settle_skeleton();
                };
                self.live = Threads::only(observer.index());
                continue;
            }
            if !self.is_worth_growing()? {
                return Ok(());
            }
            let Some(Options { mut moves, factor }) = self.options()? else {
                return self.wake();
            };
            if factor > 1 {
                // Looking ahead can only take away a read's options.
                let judgement = match moves[0] {
                    Move::Read { .. } => self.consult(),
                    _ => self.consult_briefly(),
                };
                match judgement {
                    Judgement::Forbidden => return Ok(()),
                    Judgement::Narrowed => continue,
                    Judgement::Unchanged => {}
                }
            }
            // A single move needs no way back of its own.
            let [only] = moves[..] else {
                if let Some(sampler) = &mut self.sampler {
                    sampler.shuffle(&mut moves);
                }
                let count = moves.len();
                return self.try_each(moves.into_iter(), count, Resume::Growing);
            };
            if !self.make(only)? {
                return Ok(());
            }
        }
    }

    /// Takes each thread past the forks that leave it one way, and says whether all have one.
    fn pass_forks(&mut self) -> Result<bool, Halt> {
        for thread in each_thread(self.live) {
            while self.live.has(thread.index()) && self.may_have_news(thread) {
                let ways = self.ways(thread)?;
                let hindrance = match ways.open[..] {
                    [] => return Ok(false),
                    [only] => {
                        self.is_judged = false;
                        if !self.enter(only.stretch, Entry::Due)? {
                            return Ok(false);
                        }
                        continue;
                    }
                    _ => match ways.need {
                        Some(read) if !self.guesses(thread, &ways) => Hindrance::Read(read),
                        _ => Hindrance::Choice,
                    },
                };
                self.note_thread(thread);
                self.stands[thread.index()].hindrance = hindrance;
            }
            if self.is_due_to_be_cut(thread) {
                self.live = self.live.without(thread.index());
                if !self.note_cut() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether a thread's fork is worth another look.
    #[inline]
    fn may_have_news(&self, thread: ThreadId) -> bool {
        match self.stands[thread.index()].hindrance {
            Hindrance::Unknown => true,
            Hindrance::Read(read) => self.assigned.has(read),
            Hindrance::Choice | Hindrance::Bound => false,
        }
    }

    /// Whether a thread stands at a loop's bound, and has cause to be there.
    #[inline]
    fn is_due_to_be_cut(&self, thread: ThreadId) -> bool {
        self.stands[thread.index()].hindrance == Hindrance::Bound
            && self.live.has(thread.index())
            && self.binding_read(thread).is_none()
    }

    /// Whether a fork is taken every way, without waiting for its values.
    fn guesses(&self, thread: ThreadId, ways: &Ways) -> bool {
        let waits = |way: &OpenWay| matches!(way.prospect, Prospect::Waiting { .. });
        match self.job.strategy {
            Strategy::Guessing => true,
            Strategy::Causal => self.stands[thread.index()].is_doomed,
            Strategy::StateFirst => ways.open.iter().any(waits),
        }
    }

    /// Looks at the fork at which a thread stands.
    pub(super) fn ways(&mut self, thread: ThreadId) -> Result<Ways, Halt> {
        let Next::Fork(stretches) = self.graph.skeleton.stretch(thread).next else {
            unreachable!("a thread that has not ended stands at a fork");
        };
        let mut ways = Ways {
            open: SmallVec::new(),
            need: None,
        };
        for stretch in stretches.iter() {
            let Some(need) = self.need_of_guard(stretch) else {
                continue;
            };
            let prospect = self.prospect(stretch)?;
            if prospect != Prospect::Nowhere {
                ways.open.push(OpenWay { stretch, prospect });
                if let Need::Read(read) = need {
                    ways.need.get_or_insert(read);
                }
            }
        }
        Ok(ways)
    }

    /// The first thing that the guard of a stretch needs. Nothing, if it has failed.
    #[inline]
    pub(super) fn need_of_guard(&mut self, stretch: StretchId) -> Option<Need> {
        // The last condition of a guard is the one that sets its way apart.
        for index in self.graph.skeleton.tree.get(stretch).guard.clone().rev() {
            let condition = self.graph.skeleton.tree.conditions[index];
            if let Need::Read(read) = self.need_of(condition)? {
                return Some(Need::Read(read));
            }
        }
        Some(Need::Nothing)
    }

    #[inline]
    fn run_stretch(&mut self, stretch: StretchId) -> SearchFlow {
        let tree = &mut *self.graph.skeleton.tree;
        tree.run(self.job.study, stretch)?;
        self.valuation.fit(tree.terms.len());
        Ok(())
    }

    #[inline]
    fn prospect(&mut self, stretch: StretchId) -> Result<Prospect, Halt> {
        if let Some(&Some(known)) = self.prospects.get(stretch.index()) {
            return Ok(known);
        }
        let prospect = self.look_ahead_of(stretch, FORKS_AHEAD)?;
        self.prospects.resize(self.graph.skeleton.tree.len(), None);
        self.prospects[stretch.index()] = Some(prospect);
        Ok(prospect)
    }

    /// Where a stretch can lead, as far as so many forks show. That does not depend on what has
    /// been run or remembered, so every thread of a shared search finds the same.
    fn look_ahead_of(&mut self, stretch: StretchId, forks: u32) -> Result<Prospect, Halt> {
        let selection = self.job.selection;
        if !selection.takes_standing(self.graph.skeleton.tree.get(stretch).standing) {
            return Ok(Prospect::Nowhere);
        }
        self.run_stretch(stretch)?;
        let run = self.graph.skeleton.tree.get(stretch);
        let ways = match &run.next {
            // Outside loops, some way nearly always leads to the thread's end.
            Next::Fork(ways) if forks > 0 && self.job.study.heads(run.thread).is_some() => *ways,
            Next::Impossible => return Ok(Prospect::Nowhere),
            Next::End(ending) if !selection.takes_end(&ending.end) => return Ok(Prospect::Nowhere),
            Next::End(ending) if let End::Waiting(wait) = &ending.end => {
                let round = wait.first_action as u16;
                return Ok(Prospect::Waiting { round });
            }
            _ => return Ok(Prospect::Anywhere),
        };
        let mut latest_round = None;
        for way in ways.iter() {
            match self.look_ahead_of(way, forks - 1)? {
                Prospect::Nowhere => {}
                Prospect::Waiting { round } => latest_round = latest_round.max(Some(round)),
                Prospect::Anywhere => return Ok(Prospect::Anywhere),
            }
        }
        Ok(latest_round.map_or(Prospect::Nowhere, |round| Prospect::Waiting { round }))
    }

    /// Notes how a thread stands, before that is changed.
    #[inline]
    fn note_thread(&mut self, thread: ThreadId) {
        self.trail.push(Change::Thread {
            thread,
            stretch: self.graph.skeleton.stretch_id(thread),
            stand: self.stands[thread.index()],
        });
    }

    /// Takes a thread through a stretch, and says whether it could.
    pub(super) fn enter(&mut self, id: StretchId, entry: Entry) -> Result<bool, Halt> {
        self.run_stretch(id)?;
        let prospect = self.prospect(id)?;
        let stretch = self.graph.skeleton.tree.get(id);
        let thread = stretch.thread;
        let has_ended = match &stretch.next {
            Next::Refused(error) => return Err(Halt::Failed(error.clone())),
            next => matches!(next, Next::End(_)),
        };
        // A thread whose future writes are events already has no more to wait for.
        let is_cut = !self.graph.skeleton.tree.bound.has_futures
            && matches!(&stretch.next, Next::End(ending) if matches!(ending.end, End::Cut { .. }));
        let is_in_answer = stretch.standing == Standing::InAnswer;
        let step = stretch.step;
        let guard = stretch.guard.clone();
        let conditions = stretch.conditions.clone();
        let actions = stretch.actions();

        self.note_thread(thread);
        self.graph.skeleton.place(thread, id);
        if !is_in_answer && !self.job.selection.takes_rounds(&self.graph.skeleton) {
            return Ok(false);
        }
        let mut stand = self.stands[thread.index()];
        stand.hindrance = if is_cut {
            Hindrance::Bound
        } else {
            Hindrance::Unknown
        };
        // A search that guesses every fork waits for no write.
        if let Some(reach) = self.job.reach {
            stand.writes_ahead = match reach.writes_after(id) {
                Some(writes) => writes.cells,
                None => reach.ahead(thread, step).writes,
            };
        }
        if let Prospect::Waiting { round } = prospect {
            stand.is_doomed = true;
            self.reopen_round(thread, round);
        }
        let strategy = self.job.strategy;
        let is_lazy = stand.is_doomed || strategy == Strategy::Guessing;
        let guard_is_lazy = match entry {
            Entry::Due => is_lazy || strategy == Strategy::StateFirst,
            Entry::Guessed => true,
            Entry::Promised => is_lazy,
        };
        let urgency = |is_lazy| {
            if is_lazy {
                Urgency::Later
            } else {
                Urgency::Now
            }
        };
        if !self.require(thread, guard, urgency(guard_is_lazy)) {
            return Ok(false);
        }
        self.stands[thread.index()] = stand;
        if has_ended && !is_cut {
            self.live = self.live.without(thread.index());
        }

        let old_events = self.graph.all();
        for action in actions {
            self.graph.add_action(thread, action)?;
        }
        // A load may have had other events before.
        self.valuation.forget_fleeting();
        if self.enforced.co.is_some() {
            let mut new_writes = (self.ordered_writes() & !old_events).events();
            if !new_writes.all(|write| self.place_write(write)) {
                return Ok(false);
            }
        }
        Ok(self.require(thread, conditions, urgency(is_lazy)))
    }

    /// Notes that a thread has come to a loop's bound, unless the model forbids what led it there.
    /// Says whether the model may allow that.
    #[cold]
    fn note_cut(&mut self) -> bool {
        let may_be_allowed = self.judge.is_none() || self.run_judge();
        self.graph.skeleton.tree.has_reached_cut |= may_be_allowed;
        may_be_allowed
    }

    /// Whether anything that is sought can still lie below.
    fn is_worth_growing(&mut self) -> Result<bool, Halt> {
        let Some(reach) = self.job.reach else {
            return Ok(self.props_may_hold());
        };
        if self.keeps_judge()
            && let Some(visitor) = &self.job.visitor
            && visitor.is_done(&self.judge().plan, &self.judge().flags)
        {
            return Ok(false);
        }
        let seeks_only_short = matches!(
            self.job.selection,
            Selection::Short { with_answer: false } | Selection::Cut
        );
        let skeleton = &self.graph.skeleton;
        if seeks_only_short && !self.job.census.fates.may_stray && !skeleton.has_watched_round() {
            let may_stop_short = |thread| {
                let step = skeleton.stretch(thread).step;
                reach.ahead(thread, step).may_stop_short
            };
            if !each_thread(self.live).any(may_stop_short) && skeleton.is_finished() {
                return Ok(false);
            }
        }
        // A cell that no thread will write again may already decide the final state.
        for index in 0..self.props.len() {
            if self.demands_props
                && let Some(Lack::Last(cell)) = self.lack_of_prop(index)
                && !self.may_be_written(cell, self.live)
                && let lasts = self.lasts_for(cell)
                && lasts.count() == 1
                && let Some(write) = lasts.events().next()
                && !self.make(Move::Last { cell, write })?
            {
                return Ok(false);
            }
        }
        Ok(self.props_may_hold())
    }

    /// Keeps the first writes of threads that are alike in one order, and says whether it could.
    fn keeps_symmetry(&mut self) -> bool {
        let Some(symmetry) = self.job.symmetry else {
            return true;
        };
        for class in &symmetry.classes {
            let writes = self.graph.by_cell[class.cell] & self.graph.writes;
            let mut previous = None;
            let mut has_gap = false;
            for &thread in &class.threads {
                let own = writes & self.graph.by_thread[thread.index()];
                let Some(first) = own.events().next() else {
                    has_gap |= !self.live.has(thread.index());
                    continue;
                };
                if has_gap || previous.is_some_and(|previous| !self.co.order(previous, first)) {
                    return false;
                }
                previous = Some(first);
            }
        }
        true
    }
}
