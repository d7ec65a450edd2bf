//! Sets up a machine for a model's plan, and keeps it told of the events.

use super::coherence::Enforced;
use super::settle::{Item, agenda};
use super::state::Search;
use super::{Axioms, SearchFlow};
use crate::graph::{Graph, is_symmetric};
use crate::relation::{Lookahead, Matrix, Outlook, READS, Row, TapeMachine};
use crate::simulator::Compiled;
use litmuskit_cat::{Check, Node, NodeId, Plan, Primitive, Question};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// A check that only a whole execution can decide.
pub(super) struct LateCheck {
    /// Its index among the plan's checks.
    pub index: usize,
    /// What computes its relation. A flag that is always raised has nothing.
    pub tape: Option<Range<usize>>,
}

/// A machine for one plan, with all that the search needs to work it.
pub(super) struct Judge<R: Row> {
    pub plan: Arc<Plan>,
    pub machine: TapeMachine<R>,
    pub agenda: SmallVec<[Item; 16]>,
    /// For each choice point of an order that has been begun, the events that it orders.
    pub members: SmallVec<[R; 2]>,
    /// The axioms that can prune, by index, and the tape that tests them.
    axioms: SmallVec<[usize; 8]>,
    pruning: Range<usize>,
    /// The checks whose relations must lack their property.
    pub deferred: Vec<LateCheck>,
    /// The flags that may be raised.
    pub flags: Vec<usize>,
    pub flag_checks: Vec<LateCheck>,
    /// The inputs that the search's own choices fill, where the plan has them and they vary.
    pub reads_from: Option<NodeId>,
    pub final_writes: Option<NodeId>,
    pub differing: Option<NodeId>,
    pub co: Option<NodeId>,
    /// Whether the model has no choice to make after the reads, but that of the search's own `co`.
    pub ends_with_reads: bool,
    /// Whether a whole execution needs nothing of the machine but the test of the axioms, for which
    /// values do not matter.
    pub has_only_axioms: bool,
    /// What the machine was last told of the final writes.
    pub told_finals: R,
    pub lookahead: Option<Lookahead>,
    /// How many events the machine was last told of, if it serves every skeleton of the test.
    told_events: Option<usize>,
}

/// What a judge is made from.
pub(super) struct Brief<'a, R: Row> {
    pub compiled: &'a Compiled,
    pub machine: TapeMachine<R>,
    /// One for each check of the plan.
    pub outlooks: SmallVec<[Outlook; 24]>,
    /// The axioms that need no test, if the laws are kept.
    pub implied: &'a [usize],
    /// Whether the machine serves every skeleton of the test.
    pub is_growing: bool,
}

/// The checks of a plan, by what a search does about them.
#[derive(Default)]
struct SortedChecks {
    axioms: SmallVec<[usize; 8]>,
    deferred: Vec<usize>,
    flags: Vec<usize>,
}

impl<R: Row> Search<'_, R> {
    /// Sets up one judge for all the skeletons of the test, and the laws that hold in all of them.
    pub(super) fn foresee(&mut self) -> SearchFlow {
        let study = self.job.study;
        let foresight = study.foresight()?;
        self.answers.clone_from(&foresight.answers);
        let compiled = study.simulator.compiled(&self.answers)?;
        self.enforce(self.laws_to_keep(&compiled));
        self.feedback.prepare(&compiled, self.job.goal.axioms);
        if self.job.goal.axioms.keep_laws() {
            self.joiners = study.joiners(&compiled);
        }

        // Without a fork there is one skeleton, which is best served by a judge of its own.
        let has_no_fork = self.job.census.is_complete && self.job.census.combinations == 1;
        if has_no_fork {
            return Ok(());
        }
        self.note_visibilities();

        // The empty relation has every property.
        let outlook = |check: &Check| {
            if !foresight.may_raise(check) {
                Outlook::Fails
            } else if foresight.is_empty(check.node) {
                Outlook::Holds
            } else {
                Outlook::Depends
            }
        };
        self.judge = self.appoint(Brief {
            compiled: &compiled,
            machine: TapeMachine::growing(foresight),
            outlooks: compiled.plan.checks.iter().map(outlook).collect(),
            implied: &foresight.implied(&compiled.facts().laws),
            is_growing: true,
        });
        Ok(())
    }

    /// The laws of a plan that the executions which are sought keep.
    pub(super) fn laws_to_keep(&self, compiled: &Compiled) -> Enforced {
        if !self.job.goal.axioms.keep_laws() {
            return Enforced::default();
        }
        let has_futures = self.graph.skeleton.tree.bound.has_futures;
        Enforced::of(&compiled.facts().laws, self.job.study, has_futures)
    }

    /// Whether the judge of the growing execution can also settle it.
    pub(super) fn keeps_judge(&self) -> bool {
        let has_no_question = |judge: &Judge<R>| judge.plan.question.is_none();
        self.judge.as_deref().is_some_and(has_no_question)
    }

    /// Nothing, if the outlooks show that no execution is sought.
    fn sort_checks(&self, brief: &Brief<R>) -> Option<SortedChecks> {
        let plan = &brief.compiled.plan;
        let wanted = self.job.goal.axioms;
        let may_skip_implied =
            self.enforced.implies_axioms && self.enforced == self.laws_to_keep(brief.compiled);
        let mut sorted = SortedChecks::default();
        for (index, check) in plan.checks.iter().enumerate() {
            let outlook = brief.outlooks[index];
            if check.flag.is_some() {
                if outlook != Outlook::Fails && plan.question.is_none() {
                    sorted.flags.push(index);
                }
                continue;
            }
            let Some(must_hold) = wanted.demand(index) else {
                continue;
            };
            // What a negated axiom demands may be in the rest of a prefix.
            if check.negated && self.is_prefix {
                continue;
            }
            let is_implied = may_skip_implied && brief.implied.contains(&index);
            let holds = match outlook {
                Outlook::Depends if !is_implied => None,
                Outlook::Depends | Outlook::Holds => Some(true),
                Outlook::Fails => Some(false),
            };
            match holds {
                Some(holds) if holds != must_hold => return None,
                Some(_) => {}
                None if must_hold == check.negated => sorted.deferred.push(index),
                None => sorted.axioms.push(index),
            }
        }
        if let Axioms::FirstBroken(index) = wanted
            && plan.question.is_none()
            && plan.checks.get(index).is_none_or(|own| own.flag.is_some())
        {
            return None;
        }
        Some(sorted)
    }

    /// A judge, unless no execution under its plan is sought.
    #[inline(never)]
    pub(super) fn appoint(&self, brief: Brief<R>) -> Option<Box<Judge<R>>> {
        let sorted = self.sort_checks(&brief)?;
        let plan = &brief.compiled.plan;
        let mut machine = brief.machine;

        let is_open = |&index: &usize| machine.waits(plan.choices[index].node) != 0;
        let choices: SmallVec<[usize; 4]> = (0..plan.choices.len()).filter(is_open).collect();
        let mut needed = Vec::new();
        for &index in &choices {
            needed.extend(plan.choices[index].choice.inputs());
        }
        if let Some(Question::Contents(node)) = plan.question {
            needed.push(node);
        }
        let pruning = machine.segment(plan, &needed, &checks_at(plan, &sorted.axioms));
        let mut late_check = |&index: &usize| {
            let node = plan.checks[index].node;
            let varies = brief.outlooks[index] == Outlook::Depends;
            let tape = varies.then(|| machine.segment(plan, &[node], &[]));
            LateCheck { index, tape }
        };
        let deferred: Vec<LateCheck> = sorted.deferred.iter().map(&mut late_check).collect();
        let flag_checks: Vec<LateCheck> = sorted.flags.iter().map(&mut late_check).collect();

        let waits_for_no_read = |&&index: &&usize| {
            let waits = machine.waits(plan.choices[index].node);
            waits & READS == 0
        };
        let mut early = choices.iter().take_while(waits_for_no_read).count();
        // The search orders the writes by itself. If that is all there is to choose, the model's
        // own base can wait for the run that a whole execution needs anyway.
        if choices.last().copied() == self.enforced.co && !self.job.study.has_marks {
            early = early.min(choices.len().saturating_sub(1));
        }

        let facts = brief.compiled.facts();
        let input = |node: Option<NodeId>| node.filter(|&node| machine.waits(node) != 0);
        // It takes long to compare all the values, so that is left out where no check needs it.
        let differing = facts
            .differing
            .filter(|node| machine.inputs().contains(node));
        let is_own_order = |&index: &usize| self.enforced.co == Some(index);
        let has_only_axioms = plan.question.is_none()
            && differing.is_none()
            && deferred.is_empty()
            && flag_checks.iter().all(|flag| flag.tape.is_none());
        let mut judge = Box::new(Judge {
            ends_with_reads: choices[early..].iter().all(is_own_order),
            has_only_axioms,
            plan: plan.clone(),
            agenda: agenda(&choices[..early], &choices[early..]),
            members: SmallVec::from_elem(R::NONE, plan.choices.len()),
            axioms: sorted.axioms,
            pruning,
            deferred,
            flags: sorted.flags,
            flag_checks,
            reads_from: input(facts.reads_from),
            final_writes: input(facts.final_writes),
            differing,
            co: input(self.enforced.co.map(|index| plan.choices[index].node)),
            told_finals: R::NONE,
            lookahead: None,
            told_events: brief.is_growing.then_some(0),
            machine,
        });
        judge.empty_inputs(&choices);
        Some(judge)
    }

    #[inline]
    pub(super) fn judge(&self) -> &Judge<R> {
        let judge = self.judge.as_deref();
        judge.unwrap_or_else(|| unreachable!("an execution is settled before a judge"))
    }

    #[inline]
    pub(super) fn judge_mut(&mut self) -> &mut Judge<R> {
        let judge = self.judge.as_deref_mut();
        judge.unwrap_or_else(|| unreachable!("an execution is settled before a judge"))
    }
}

fn checks_at<'p>(plan: &'p Plan, indices: &[usize]) -> SmallVec<[&'p Check; 8]> {
    indices.iter().map(|&index| &plan.checks[index]).collect()
}

impl<R: Row> Judge<R> {
    /// Whether the axioms can still hold, with the inputs as they are.
    #[inline]
    pub fn keeps_axioms(&mut self) -> bool {
        self.machine.run(self.pruning.clone())
    }

    /// Empties an input.
    #[inline(never)]
    pub fn empty(&mut self, node: NodeId) {
        self.machine.set_input(node, &Matrix::EMPTY);
    }

    /// Empties the inputs that choices fill, which may hold their upper bounds.
    fn empty_inputs(&mut self, choices: &[usize]) {
        let chosen = choices.iter().map(|&index| self.plan.choices[index].node);
        let own = [self.reads_from, self.final_writes, self.differing];
        for node in chosen.chain(own.into_iter().flatten()) {
            self.machine.set_input(node, &Matrix::EMPTY);
        }
    }

    /// Tells a machine that serves every skeleton of the events that have come and gone.
    #[inline]
    pub fn tell_events(&mut self, graph: &mut Graph<R>) {
        let Some(told) = self.told_events else {
            return;
        };
        let unchanged = graph.unchanged.min(told);
        if unchanged < told {
            self.machine.keep_only(R::below(unchanged));
            self.told_finals = self.told_finals & R::below(unchanged);
        }
        if unchanged < told || unchanged < graph.len() {
            self.tell_events_from(graph, unchanged);
        }
    }

    /// The same, where the first `unchanged` of those that it knows of still stand.
    fn tell_events_from(&mut self, graph: &mut Graph<R>, unchanged: usize) {
        let new = graph.all() & !R::below(unchanged);
        for position in 0..self.machine.inputs().len() {
            let id = self.machine.inputs()[position];
            let node = &self.plan.nodes[id.index()];
            let machine = &mut self.machine;
            match node {
                Node::Primitive(
                    Primitive::ReadsFrom | Primitive::FinalWrites | Primitive::DifferentValues,
                ) => {}
                Node::Primitive(primitive) if is_symmetric(*primitive) => {
                    graph.each_row(node, new, |event, row| {
                        machine.set_symmetric_input_row(id, event.index(), row);
                    });
                }
                Node::Primitive(_) | Node::Tag(_) => graph.each_row(node, new, |event, row| {
                    if !row.is_none() {
                        machine.set_input_row(id, event.index(), row);
                    }
                }),
                _ => {}
            }
        }
        graph.unchanged = graph.len();
        self.told_events = Some(graph.len());
    }

    /// Works out which pairs `rf` and `co` cannot take.
    pub fn look(&mut self, graph: &mut Graph<R>) {
        if self.lookahead.is_none() {
            let targets = [self.reads_from, self.co].into_iter().flatten();
            let targets: SmallVec<[NodeId; 2]> = targets.collect();
            let plan = self.plan.clone();
            let axioms = checks_at(&plan, &self.axioms);
            self.lookahead = Some(self.machine.lookahead(&plan, &axioms, &targets));
            // That may have given the machine further inputs.
            if self.told_events.is_some() {
                self.tell_events_from(graph, 0);
                self.machine.run(self.pruning.clone());
            }
        }
        if let Some(lookahead) = &self.lookahead {
            self.machine.look(lookahead);
        }
    }
}
