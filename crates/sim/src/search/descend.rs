//! Makes one choice at a time, depth first, and gives up on a branch as soon as an axiom or a value
//! rules it out.
//!
//! The order is: the last write of each observed cell; the model's choices that do not depend on
//! `rf`, such as `co`; the write of each read; the model's other choices. The read of a
//! read-modify-write is given its write as soon as its own write takes its place in an order, since
//! atomicity then leaves it one. Where values can rule executions out, so is every earlier read of
//! that thread and cell; and the cells that branches read come first, each followed by those reads.

use super::candidates::{self, Candidates, LASTS, READS, is_single};
use super::{Axioms, Halt, Job, SearchFlow};
use crate::EventId;
use crate::ids::CellId;
use crate::relation::{Bounds, Matrix, Open, Outlook, Row, TapeMachine};
use crate::valuation::Valuation;
use litmuskit_arch::ir::Word;
use litmuskit_cat::{Answer, Check, Choice, ChoicePoint, Node, NodeId, Plan, Primitive};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy)]
enum AgendaItem<R> {
    Last(CellId, R),
    Read(EventId),
    Choice(usize),
    /// All that these bits stand for is chosen.
    Close(Open),
}

/// An order that is being chosen.
struct OrderInProgress<'o, R: Row> {
    item: usize,
    node: NodeId,
    base: &'o Matrix<R>,
}

/// The depth-first search of one skeleton, under one plan.
pub(super) struct Descent<'s, 'a, R: Row> {
    pub job: &'s mut Job<'a>,
    pub plan: &'s Arc<Plan>,
    pub candidates: &'s Candidates<'s, R>,
    pub answers: &'s mut Vec<Answer>,
    pub machine: TapeMachine<R>,
    pub valuation: Valuation<'a>,
    agenda: Vec<AgendaItem<R>>,
    /// For each read, the writes that it may read from.
    writes: Matrix<R>,
    /// For each write, the reads that get their writes as soon as it has its place in an order.
    due: Matrix<R>,
    /// The reads whose values branches are computed from.
    deciding: R,
    /// The nodes of `rf`, `FW` and `values-differ`, where the plan has them and they vary.
    reads_from: Option<NodeId>,
    final_writes: Option<NodeId>,
    pub differing: Option<NodeId>,
    /// The tape that tests the axioms that can prune.
    pub pruning: Range<usize>,
    /// The checks whose relations must lack their property, which only a whole execution can tell.
    pub deferred: Vec<(&'s Check, Range<usize>)>,
    /// The flags that may be raised, each with its tape unless it always is.
    pub flags: Vec<usize>,
    pub flag_tapes: Vec<Option<Range<usize>>>,
    is_constrained: bool,
    pub has_flow: bool,
    pub state: Vec<Word>,
}

pub(super) fn search<R: Row>(
    job: &mut Job,
    plan: &Arc<Plan>,
    candidates: &Candidates<R>,
    bounds: Bounds<R>,
    answers: &mut Vec<Answer>,
) -> SearchFlow {
    let (mut axioms, mut deferred, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    for (index, check) in plan.checks.iter().enumerate() {
        match (bounds.outlook(check), job.goal.axioms.demand(index)) {
            (outlook, _) if check.flag.is_some() => flags.extend(
                (outlook != Outlook::Fails && plan.question.is_none()).then_some((index, outlook)),
            ),
            // What a negated axiom demands may be in the rest of the execution.
            _ if check.negated && job.goal.is_partial => {}
            (Outlook::Fails, Some(true)) | (Outlook::Holds, Some(false)) => return Ok(()),
            (Outlook::Depends, Some(holds)) if holds == check.negated => deferred.push(check),
            (Outlook::Depends, Some(_)) => axioms.push(check),
            _ => {}
        }
    }
    if let Axioms::FirstBroken(index) = job.goal.axioms
        && plan.question.is_none()
        && plan
            .checks
            .get(index)
            .is_none_or(|check| check.flag.is_some())
    {
        return Ok(());
    }
    let (flags, outlooks): (Vec<_>, Vec<_>) = flags.into_iter().unzip();
    if plan.question.is_none()
        && job
            .visitor
            .as_ref()
            .is_some_and(|visitor| !visitor.wants(plan, &flags))
    {
        return Ok(());
    }
    let mut machine = TapeMachine::new(bounds);
    let mut needed = Vec::from_iter(
        plan.choices
            .iter()
            .filter(|point| machine.waits(point.node) != 0)
            .flat_map(|point| point.choice.inputs()),
    );
    if let Some(litmuskit_cat::Question::Contents(node)) = plan.question {
        needed.push(node);
    }
    let pruning = machine.segment(plan, &needed, &axioms);
    let deferred = deferred
        .into_iter()
        .map(|check| (check, machine.segment(plan, &[check.node], &[])))
        .collect();
    let tape = |(&index, outlook): (&usize, Outlook)| {
        (outlook == Outlook::Depends)
            .then(|| machine.segment(plan, &[plan.checks[index].node], &[]))
    };
    let flag_tapes = flags.iter().zip(outlooks).map(tape).collect();
    let input = |primitive| {
        let index = plan
            .essential_nodes()
            .iter()
            .position(|node| matches!(node, Node::Primitive(own) if *own == primitive))?;
        Some(NodeId(index as u32)).filter(|&node| machine.waits(node) != 0)
    };
    let valuation = Valuation::new(job.skeleton);
    let mut search = Descent {
        reads_from: input(Primitive::ReadsFrom),
        final_writes: input(Primitive::FinalWrites),
        differing: input(Primitive::DifferentValues),
        is_constrained: candidates::is_constrained(job.skeleton, job.goal),
        has_flow: valuation.has_flow(),
        state: Vec::with_capacity(job.skeleton.program.slots.len()),
        writes: Matrix::EMPTY,
        due: Matrix::EMPTY,
        deciding: job.skeleton.deciding_reads(),
        agenda: Vec::with_capacity(candidates.reads.len() + 8),
        job,
        plan,
        candidates,
        answers,
        machine,
        valuation,
        pruning,
        deferred,
        flags,
        flag_tapes,
    };
    search.prepare();
    if search.job.goal.is_partial && !search.may_feed_back()? {
        return Ok(());
    }
    let route = search.job.pace.route;
    match search.descend(0) {
        Err(Halt::NextSkeleton) => {
            search.job.pace.route = route;
            Ok(())
        }
        flow => flow,
    }
}

impl<R: Row> Descent<'_, '_, R> {
    /// Empties the inputs, which hold their upper bounds, and draws up the agenda.
    fn prepare(&mut self) {
        let choices = self
            .plan
            .choices
            .iter()
            .map(|point| point.node)
            .enumerate()
            .filter(|&(_, node)| self.machine.waits(node) != 0);
        let choices = Vec::from_iter(choices);
        for node in choices.iter().map(|choice| choice.1).chain(
            [self.reads_from, self.final_writes, self.differing]
                .into_iter()
                .flatten(),
        ) {
            self.machine.set_input(node, &Matrix::EMPTY);
        }
        self.machine.open = !0;
        let skeleton = self.job.skeleton;
        for &(read, writes) in &self.candidates.reads {
            self.writes[read] = writes;
            let Some(cell) = skeleton.events[read].cell else {
                continue;
            };
            let thread = skeleton.thread(read);
            for write in self.candidates.by_cell[cell]
                .events()
                .filter(|&write| write >= read && skeleton.thread(write) == thread)
            {
                if self.is_constrained || skeleton.read_of(write) == Some(read) {
                    self.due.insert(read, write);
                }
            }
        }
        self.agenda.extend(
            self.candidates
                .lasts
                .iter()
                .map(|&(cell, writes)| AgendaItem::Last(cell, writes)),
        );
        self.agenda.push(AgendaItem::Close(LASTS));
        let mut reads = self.candidates.reads.clone();
        reads.sort_by_key(|(_, writes)| writes.members().count());
        let forced = reads.partition_point(|&(_, writes)| is_single(writes));
        self.agenda.extend(
            reads[..forced]
                .iter()
                .map(|&(read, _)| AgendaItem::Read(read)),
        );
        let early = choices
            .iter()
            .take_while(|&&(_, node)| self.machine.waits(node) & READS == 0)
            .count();
        for position in 0..=choices.len() {
            if position == early {
                self.agenda.extend(
                    reads[forced..]
                        .iter()
                        .map(|&(read, _)| AgendaItem::Read(read)),
                );
                self.agenda.push(AgendaItem::Close(READS));
            }
            if let Some(&(index, _)) = choices.get(position) {
                self.agenda.push(AgendaItem::Choice(index));
                if choices
                    .get(position + 1)
                    .is_none_or(|next| candidates::bit(next.0) != candidates::bit(index))
                {
                    self.agenda.push(AgendaItem::Close(candidates::bit(index)));
                }
            }
        }
    }

    /// Whether the choices so far can still lead to an execution that is sought.
    pub(super) fn is_viable(&mut self) -> bool {
        (!self.is_constrained
            || candidates::is_viable(&mut self.valuation, self.job.skeleton, self.job.goal))
            && !(self.job.goal.skips_known && self.is_known())
            && self.machine.run(self.pruning.clone())
    }

    /// A read that a branch is waiting for. Deciding it first finds out soonest that a path cannot
    /// be taken.
    fn blocker(&mut self) -> Option<EventId> {
        if self.is_constrained {
            self.valuation.blocker()
        } else {
            None
        }
    }

    /// The reads that branches need, of the cell that the first of `events` is on.
    fn deciding_reads(&self, events: R) -> R {
        let cell = events
            .events()
            .next()
            .and_then(|event| self.job.skeleton.events[event].cell);
        cell.map_or(R::NONE, |cell| {
            self.candidates.by_cell[cell] & self.deciding
        })
    }

    fn is_known(&mut self) -> bool {
        self.plan.question.is_none()
            && self.settle_state().is_ok()
            && self
                .job
                .visitor
                .as_ref()
                .is_some_and(|visitor| visitor.knows(&self.state, self.plan, &self.flags))
    }

    /// Tries each of `options`. A single one is taken without a check, which is left to the next
    /// real fork.
    #[inline]
    fn fork(
        &mut self,
        options: R,
        mut take: impl FnMut(&mut Self, EventId) -> SearchFlow,
    ) -> SearchFlow {
        if !is_single(options) && !self.is_viable() {
            return Ok(());
        }
        let (route, count) = (
            self.job.pace.route,
            if self.job.pace.share.of > 1 {
                options.members().count()
            } else {
                1
            },
        );
        for option in options.events() {
            self.job.pace.tick()?;
            if self.job.pace.enter(option.0.into(), count as u64) {
                take(self, option)?;
            }
            self.job.pace.route = route;
        }
        Ok(())
    }

    fn descend(&mut self, item: usize) -> SearchFlow {
        match self.agenda.get(item).copied() {
            None if self.job.pace.owns_leaf() => self.finish(),
            None => Ok(()),
            Some(AgendaItem::Last(cell, writes)) => self.fork(writes, |this, write| {
                this.valuation.set_last(cell, Some(write));
                this.with_edge(this.final_writes, write, write, |this| {
                    this.descend(item + 1)
                })?;
                this.valuation.set_last(cell, None);
                Ok(())
            }),
            Some(AgendaItem::Read(read)) => {
                match self.blocker().filter(|_| !is_single(self.writes[read])) {
                    Some(blocker) => self.read(blocker, |this| this.descend(item)),
                    None => self.read(read, |this| this.descend(item + 1)),
                }
            }
            Some(AgendaItem::Choice(index)) => self.choose(item, index),
            Some(AgendaItem::Close(bits)) => {
                let differing = self.differing.filter(|_| bits == READS);
                if let Some(node) = differing {
                    self.machine.set_input(
                        node,
                        &candidates::different_values(self.job.skeleton, &mut self.valuation),
                    );
                }
                self.machine.open &= !bits | self.candidates.never_closed;
                self.descend(item + 1)?;
                self.machine.open |= bits;
                if let Some(node) = differing {
                    self.machine.set_input(node, &Matrix::EMPTY);
                }
                Ok(())
            }
        }
    }

    #[inline]
    fn with_edge(
        &mut self,
        node: Option<NodeId>,
        from: EventId,
        to: EventId,
        rest: impl FnOnce(&mut Self) -> SearchFlow,
    ) -> SearchFlow {
        let Some(node) = node else { return rest(self) };
        self.machine.set_input_row(node, to.index(), R::only(from));
        rest(self)?;
        self.machine.set_input_row(node, to.index(), R::NONE);
        Ok(())
    }

    /// Gives a read each of its writes in turn, unless it has one, and goes on with `rest`.
    #[inline]
    fn read(&mut self, read: EventId, mut rest: impl FnMut(&mut Self) -> SearchFlow) -> SearchFlow {
        if self.valuation.source(read).is_some() {
            return rest(self);
        }
        self.fork(self.writes[read], |this, write| {
            this.with_source(read, write, &mut rest)
        })
    }

    #[inline]
    pub(super) fn with_source(
        &mut self,
        read: EventId,
        write: EventId,
        rest: impl FnOnce(&mut Self) -> SearchFlow,
    ) -> SearchFlow {
        self.valuation.set_source(read, Some(write));
        self.with_edge(self.reads_from, write, read, rest)?;
        self.valuation.set_source(read, None);
        Ok(())
    }

    fn choose(&mut self, item: usize, index: usize) -> SearchFlow {
        // This also brings the choice's inputs up to date.
        if !self.is_viable() {
            return Ok(());
        }
        let ChoicePoint { choice, node } = &self.plan.choices[index];
        match *choice {
            Choice::OneOf(ref options) => {
                let mut values: Vec<Matrix<R>> = Vec::with_capacity(options.len());
                for value in options.iter().map(|&option| self.machine.value(option)) {
                    if !values.contains(value) {
                        values.push(*value);
                    }
                }
                for value in values {
                    self.job.pace.tick()?;
                    self.machine.set_input(*node, &value);
                    self.descend(item + 1)?;
                }
            }
            Choice::Order {
                set,
                base,
                by_location,
            } => {
                let mut classes = self
                    .candidates
                    .classes(self.machine.value(set), by_location);
                classes.sort_by_key(|&class| {
                    std::cmp::Reverse(self.deciding_reads(class).members().count())
                });
                let within = classes.iter().fold(Matrix::EMPTY, |all, &class| {
                    all.union(&Matrix::product(class, class))
                });
                let base = self.machine.value(base).intersection(&within);
                self.machine.set_input(*node, &base);
                self.place(
                    &OrderInProgress {
                        item,
                        node: *node,
                        base: &base,
                    },
                    R::NONE,
                    R::NONE,
                    &classes,
                )?;
            }
        }
        self.machine.set_input(*node, &Matrix::EMPTY);
        Ok(())
    }

    /// Gives their writes to the reads that are `due`. Then orders `rest`, which is what is left of
    /// one class, and each of `classes`, from the front.
    fn place(
        &mut self,
        ordering: &OrderInProgress<R>,
        mut due: R,
        rest: R,
        classes: &[R],
    ) -> SearchFlow {
        if !due.is_none() {
            let read = EventId::new(due.pop());
            return self.read(read, |this| this.place(ordering, due, rest, classes));
        }
        if rest.is_none() {
            return match classes.split_first() {
                Some((&class, others)) => self.place(ordering, due, class, others),
                None => self.descend(ordering.item + 1),
            };
        }
        self.fork(rest & !ordering.base.image(rest), |this, next| {
            let rest = rest.without(next);
            let before = *this.machine.value(ordering.node);
            for later in rest.members() {
                this.machine
                    .set_input_row(ordering.node, later, before[later].with(next));
            }
            let due = if rest.is_none() {
                this.due[next] | this.deciding_reads(R::only(next))
            } else {
                this.due[next]
            };
            this.place(ordering, due, rest, classes)?;
            this.machine.set_input(ordering.node, &before);
            Ok(())
        })
    }
}
