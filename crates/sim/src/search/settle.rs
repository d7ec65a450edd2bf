//! Makes the choices that are left once every thread has ended.
//!
//! First come the reads that conditions need and those of atomic updates, which have few writes to
//! take. Then the last write of each observed cell, the model's choices that do not depend on `rf`,
//! such as `co`, the other reads, and the model's other choices.

use super::constraints::Lack;
use super::consult::Judgement;
use super::moves::{Move, Resume, WhichOrder};
use super::state::Search;
use super::{Halt, SearchFlow, Strategy};
use crate::EventId;
use crate::ids::CellId;
use crate::relation::{EVENTS, LASTS, Matrix, Open, READS, Row, choice_bit};
use crate::threads::End;
use litmuskit_cat::{Choice, NodeId};
use smallvec::SmallVec;

/// One part of the work of settling an execution.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// The write that each waiting round's cells are left with.
    Waits,
    /// What the paths and the final state need.
    Demands,
    /// The reads of atomic updates.
    Updates,
    Lasts,
    /// The order of each cell's writes, where the search keeps that itself.
    Writes,
    Reads,
    /// Starts on the model's choice point at this index.
    Begin(usize),
    /// The rest of it, if it is an order.
    Order(usize),
    /// All that these bits stand for is chosen.
    Close(Open),
}

/// The items for a plan, given its choice points that are open: those that wait for no read, and
/// those that do.
pub(super) fn agenda(early: &[usize], late: &[usize]) -> SmallVec<[Item; 16]> {
    let mut agenda = SmallVec::new();
    agenda.extend([Item::Waits, Item::Demands, Item::Updates, Item::Lasts]);
    agenda.push(Item::Close(LASTS));
    let all = early.iter().chain(late);
    for (position, &index) in all.clone().enumerate() {
        if position == early.len() {
            agenda.extend([Item::Writes, Item::Reads, Item::Close(READS)]);
        }
        agenda.extend([Item::Begin(index), Item::Order(index)]);
        // The later choices of a very long plan share a bit.
        let next = all.clone().nth(position + 1);
        if next.is_none_or(|&next| choice_bit(next) != choice_bit(index)) {
            agenda.push(Item::Close(choice_bit(index)));
        }
    }
    if late.is_empty() {
        agenda.extend([Item::Writes, Item::Reads, Item::Close(READS)]);
    }
    agenda
}

/// What is being chosen.
#[derive(Clone, Copy)]
enum Subject {
    Source(EventId),
    Last(CellId),
    LastBeforeWaits(CellId),
    First(WhichOrder),
}

/// A choice of one among some events.
#[derive(Clone, Copy)]
pub(super) struct Pick<R> {
    subject: Subject,
    options: R,
}

impl<R: Row> Pick<R> {
    #[inline]
    fn moves(self) -> impl Iterator<Item = Move<R>> {
        self.options.events().map(move |event| match self.subject {
            Subject::Source(read) => Move::Read { read, write: event },
            Subject::Last(cell) => Move::Last { cell, write: event },
            Subject::LastBeforeWaits(cell) => Move::LastBeforeWaits { cell, write: event },
            Subject::First(order) => Move::First {
                order,
                event,
                rivals: self.options,
            },
        })
    }
}

impl<R: Row> Search<'_, R> {
    /// Searches the executions of a skeleton whose threads have all ended.
    pub(super) fn settle_skeleton(&mut self) -> SearchFlow {
        self.note_twins()?;
        let skeleton = &self.graph.skeleton;
        if !self.job.selection.has(skeleton) {
            return Ok(());
        }
        let is_finished = self.job.selection.is_finished() || skeleton.is_finished();
        self.waiting = R::NONE;
        self.is_prefix = false;
        if !is_finished {
            if self.needs_last_writes() {
                let is_free = |end: &End| matches!(*end, End::Blocked { lock, .. } if !skeleton.is_held(lock));
                if skeleton.has_end(is_free) {
                    return Ok(());
                }
                self.waiting = self.waiting_rounds();
            }
            let has_fault = skeleton.has_end(End::is_fault);
            self.is_prefix = self.job.goal.seeks_cuts && skeleton.cut().is_some() && !has_fault;
        }
        self.weight = self.job.symmetry.map_or(1, |all| all.weight(&self.graph));
        self.open &= !EVENTS;

        // What the filter asks may need a thread to go on, or a stray store to succeed.
        let demanded_props = self.demands_props;
        self.demands_props |= is_finished && skeleton.stray_store().is_none();
        let flow = self.settle_any_way();
        self.demands_props = demanded_props;
        match flow {
            Err(Halt::NextSkeleton) => {
                self.forget_choices();
                Ok(())
            }
            flow => flow,
        }
    }

    fn settle_any_way(&mut self) -> SearchFlow {
        if !self.props_may_hold() {
            return Ok(());
        }
        if !self.keeps_judge() {
            return self.specialise();
        }
        if !self.is_wanted() {
            return Ok(());
        }
        self.settle(0)
    }

    /// Searches all that lies below, from an item of the judge's agenda on.
    pub(super) fn settle(&mut self, mut position: usize) -> SearchFlow {
        loop {
            let Some(&item) = self.judge().agenda.get(position) else {
                return self.finish();
            };
            let pick = match item {
                Item::Begin(index) => return self.begin_choice(index, position),
                Item::Close(_) if self.is_assured => return self.finish(),
                Item::Close(bits) => {
                    self.open &= !bits;
                    self.is_judged = false;
                    None
                }
                _ => self.next_pick(item),
            };
            let Some(pick) = pick else {
                position += 1;
                continue;
            };
            let count = pick.options.count();
            if count > 1 {
                let judgement = if self.is_assured {
                    Judgement::Unchanged
                } else if matches!(item, Item::Reads)
                    && let Some(reads) = self.last_reads()
                {
                    if self.gets_assurance(reads) {
                        return self.settle_assured(position);
                    }
                    self.consult_on(reads)
                } else if let Item::Order(index) = item {
                    self.consult_on_order(index)
                } else {
                    self.consult()
                };
                match judgement {
                    Judgement::Forbidden => return Ok(()),
                    Judgement::Narrowed => continue,
                    Judgement::Unchanged => {}
                }
                return self.try_each(pick.moves(), count, Resume::Settling(position));
            }
            if !self.make_only(pick)? {
                return Ok(());
            }
        }
    }

    /// The same, where the model has been found to allow all that lies below.
    fn settle_assured(&mut self, position: usize) -> SearchFlow {
        self.is_assured = true;
        let flow = self.settle(position);
        self.is_assured = false;
        flow
    }

    /// Takes the option of a choice that has at most one, and says whether that leads anywhere.
    #[inline]
    fn make_only(&mut self, pick: Pick<R>) -> Result<bool, Halt> {
        match pick.moves().next() {
            Some(only) => self.make(only),
            None => Ok(false),
        }
    }

    /// Makes each choice of a write that has only one option, and says whether all have one.
    pub(super) fn make_forced(&mut self) -> Result<bool, Halt> {
        for read in (self.waiting & self.graph.reads).events() {
            if let Some(pick) = self.wait_of(read)
                && !self.make_if_forced(pick)?
            {
                return Ok(false);
            }
        }
        for read in self.unassigned().events() {
            let pick = self.source_of(read);
            if !self.make_if_forced(pick)? {
                return Ok(false);
            }
        }
        if self.graph.skeleton.is_finished() {
            for cell in self.job.memory.observed() {
                if self.valuation.last(cell).is_none()
                    && !self.make_if_forced(self.last_of(cell))?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn make_if_forced(&mut self, pick: Pick<R>) -> Result<bool, Halt> {
        Ok(pick.options.count() > 1 || self.make_only(pick)?)
    }

    /// The next choice of an item, unless it is done.
    #[inline]
    fn next_pick(&mut self, item: Item) -> Option<Pick<R>> {
        match item {
            Item::Waits => {
                let mut reads = (self.waiting & self.graph.reads).events();
                reads.find_map(|read| self.wait_of(read))
            }
            Item::Demands => self.next_demand(),
            Item::Updates => {
                let read = (self.unassigned() & self.graph.updating).events().next()?;
                Some(self.source_of(read))
            }
            Item::Lasts => {
                let mut cells = self.job.memory.observed();
                let cell = cells.find(|&cell| self.valuation.last(cell).is_none())?;
                // A thread that stopped early would have written more.
                let is_finished = self.graph.skeleton.is_finished();
                is_finished.then(|| self.last_of(cell))
            }
            Item::Writes => {
                self.enforced.co?;
                self.next_rivals(WhichOrder::Coherence, self.ordered_writes(), true)
            }
            Item::Reads => {
                let read = self.unassigned().events().next()?;
                Some(self.source_of(read))
            }
            Item::Order(index) => self.next_of_order(index),
            Item::Begin(_) | Item::Close(_) => None,
        }
    }

    #[inline]
    fn source_of(&mut self, read: EventId) -> Pick<R> {
        Pick {
            subject: Subject::Source(read),
            options: self.sources_for(read),
        }
    }

    #[inline]
    fn last_of(&self, cell: CellId) -> Pick<R> {
        Pick {
            subject: Subject::Last(cell),
            options: self.lasts_for(cell),
        }
    }

    /// The choice of what the cell of a waiting round's read is left with, unless that is made.
    fn wait_of(&self, read: EventId) -> Option<Pick<R>> {
        let cell = self.graph.skeleton.events[read].cell?;
        if self.valuation.last(cell).is_some() {
            return None;
        }
        let settled = self.graph.by_cell[cell] & self.graph.writes & !self.waiting;
        Some(Pick {
            subject: Subject::LastBeforeWaits(cell),
            options: self.lasts_among(settled, self.enforced.co.is_some()),
        })
    }

    #[inline]
    fn next_demand(&mut self) -> Option<Pick<R>> {
        let goal = self.job.goal;
        let is_state_first = match self.job.strategy {
            Strategy::Guessing => goal.skips_known || goal.outcome.is_some(),
            Strategy::Causal => false,
            Strategy::StateFirst => true,
        };
        if is_state_first {
            self.next_for_state().or_else(|| self.next_for_paths())
        } else {
            self.next_for_paths().or_else(|| self.next_for_state())
        }
    }

    #[inline]
    fn next_for_paths(&mut self) -> Option<Pick<R>> {
        let needed = self.needed_reads(|_| true);
        // A waiting round has next to nothing to read.
        let waiting = needed & self.waiting;
        let read = self.most_constrained(if waiting.is_none() { needed } else { waiting })?;
        Some(self.source_of(read))
    }

    /// A choice that decides whether the final state is as demanded, or is a new one.
    #[inline]
    fn next_for_state(&mut self) -> Option<Pick<R>> {
        if !self.demands_props {
            return None;
        }
        let mut lack = (0..self.props.len()).find_map(|index| self.lack_of_prop(index));
        if lack.is_none() && self.job.goal.skips_known {
            lack = self.settle_state().err().and_then(Lack::of);
        }
        match lack? {
            Lack::Source(read) => Some(self.source_of(read)),
            Lack::Last(cell) => Some(self.last_of(cell)),
        }
    }

    /// The classes that an order of some events is chosen over.
    #[inline]
    pub(super) fn classes(&self, members: R, by_location: bool) -> impl Iterator<Item = R> {
        let mut rest = members & !self.graph.unordered;
        std::iter::from_fn(move || {
            loop {
                let first = rest.events().next()?;
                let class = if by_location {
                    rest & self.graph.beside(first)
                } else {
                    rest
                };
                // An event that has no location is in no class.
                rest = rest.without(first) & !class;
                if !class.is_none() {
                    return Some(class);
                }
            }
        })
    }

    /// The next choice in an order of some events, unless they are all in order.
    #[inline]
    pub(super) fn next_rivals(
        &self,
        which: WhichOrder,
        members: R,
        by_location: bool,
    ) -> Option<Pick<R>> {
        let order = match which {
            WhichOrder::Coherence => &self.co,
            WhichOrder::Other => &self.other_order,
        };
        let mut all = self
            .classes(members, by_location)
            .map(|class| order.rivals(class));
        Some(Pick {
            subject: Subject::First(which),
            options: all.find(|rivals| !rivals.is_none())?,
        })
    }

    fn which_order(&self, index: usize) -> WhichOrder {
        if self.enforced.co == Some(index) {
            WhichOrder::Coherence
        } else {
            WhichOrder::Other
        }
    }

    #[inline(never)]
    fn next_of_order(&mut self, index: usize) -> Option<Pick<R>> {
        let point = &self.judge().plan.choices[index];
        let node = point.node;
        let Choice::Order { by_location, .. } = point.choice else {
            return None;
        };
        let which = self.which_order(index);
        if which == WhichOrder::Other {
            let so_far = self.other_order.matrix();
            self.judge_mut().machine.set_input(node, &so_far);
        }
        let members = self.judge().members[index];
        self.next_rivals(which, members, by_location)
    }

    /// Searches all that lies below, from the start of the choice point at `index`.
    fn begin_choice(&mut self, index: usize, position: usize) -> SearchFlow {
        // This also brings the choice's inputs up to date.
        if !self.run_judge() {
            return Ok(());
        }
        let judge = self.judge();
        let point = &judge.plan.choices[index];
        let node = point.node;
        let Choice::Order {
            set,
            base,
            by_location,
        } = point.choice
        else {
            return self.choose_one_of(index, position);
        };
        let members = judge.machine.value(set).range();
        self.judge_mut().members[index] = members;
        let which = self.which_order(index);
        if self.adopt_base(which, base, members, by_location) {
            self.settle(position + 1)?;
        }
        if which == WhichOrder::Other {
            self.judge_mut().empty(node);
        }
        Ok(())
    }

    /// Has an order of some members agree with its base, and says whether it can.
    fn adopt_base(&mut self, which: WhichOrder, base: NodeId, members: R, by_cell: bool) -> bool {
        let members = members & !self.graph.unordered;
        let Some(judge) = &self.judge else {
            unreachable!("the model's choices are made before a judge");
        };
        let base = judge.machine.value(base);
        let order = match which {
            WhichOrder::Coherence => &mut self.co,
            WhichOrder::Other => {
                self.other_order.prepare();
                self.other_order.clear();
                &mut self.other_order
            }
        };
        for event in members.events() {
            let class = if by_cell {
                members & self.graph.beside(event)
            } else {
                members
            };
            for earlier in (base[event] & class & !order.before(event)).events() {
                self.is_judged = false;
                if !order.order(earlier, event) {
                    return false;
                }
            }
        }
        true
    }

    #[inline(never)]
    fn choose_one_of(&mut self, index: usize, position: usize) -> SearchFlow {
        let judge = self.judge();
        let point = &judge.plan.choices[index];
        let node = point.node;
        let mut values: Vec<Matrix<R>> = Vec::new();
        for option in point.choice.inputs() {
            let value = judge.machine.value(option);
            if !values.contains(value) {
                values.push(*value);
            }
        }
        let checkpoint = self.checkpoint();
        for (option, value) in values.iter().enumerate() {
            self.job.pace.tick()?;
            if self.job.pace.enter(option, values.len()) {
                self.judge_mut().machine.set_input(node, value);
                self.is_judged = false;
                self.settle(position + 1)?;
            }
            self.restore(&checkpoint);
        }
        self.judge_mut().empty(node);
        Ok(())
    }
}
