//! Fits the model to one skeleton.
//!
//! The plan is evaluated once with every choice holding all that it might. That gives the value of
//! what depends on no choice, and so the answers to most of the model's questions. What is left is
//! a judge that has less to do than one for all skeletons, and that takes less to set up.

use super::judge::Brief;
use super::state::Search;
use super::{SearchFlow, Strategy};
use crate::Error;
use crate::model::Premises;
use crate::relation::{
    Bounds, EVENTS, Inputs, LASTS, LeafBound, Matrix, NodesWanted, Open, READS, Row, TapeMachine,
    choice_bit,
};
use crate::simulator::Compiled;
use litmuskit_cat::{Answer, Choice, Node, NodeId, Plan, Primitive, Question};
use std::borrow::Cow;

/// How many questions one execution may raise.
const MOST_QUESTIONS: usize = 500;

impl<R: Row> Search<'_, R> {
    /// Searches the executions of a whole skeleton, under the plan that the answers so far lead to.
    #[inline(never)]
    pub(super) fn specialise(&mut self) -> SearchFlow {
        let questions = self.answers.len();
        Error::check_limit(questions, MOST_QUESTIONS, "sets that the model takes apart")?;
        let compiled = self.job.study.simulator.compiled(&self.answers)?;
        if let Some(Question::Pick(count)) = compiled.plan.question {
            let checkpoint = self.checkpoint();
            for index in 0..count {
                if self.job.pace.enter(index, count) {
                    self.answer(Answer::Pick(index))?;
                }
                self.restore(&checkpoint);
            }
            return Ok(());
        }
        let enforced = self.enforced;
        let flow = self.specialise_under(&compiled);
        self.enforced = enforced;
        flow
    }

    /// Goes on to the plan that one more answer leads to.
    pub(super) fn answer(&mut self, answer: Answer) -> SearchFlow {
        self.answers.push(answer);
        let flow = self.specialise();
        self.answers.pop();
        flow
    }

    fn specialise_under(&mut self, compiled: &Compiled) -> SearchFlow {
        self.job.pace.tick()?;
        let laws = self.laws_to_keep(compiled);
        // An order that has been chosen already is no longer the search's to keep.
        let is_chosen = laws.co.is_some_and(|index| index < self.chosen.len());
        let is_news = laws != self.enforced && laws.co.is_some() && !is_chosen;
        if (is_news && !self.enforce(laws)) || !self.make_forced()? {
            return Ok(());
        }
        let plan = &compiled.plan;
        let bounds = self.bounds(plan, NodesWanted::Essential)?;
        if let Some(Question::Contents(node)) = plan.question
            && bounds.open(node) == 0
        {
            let contents = bounds.value(node).pairs();
            drop(bounds);
            return self.answer(Answer::Contents(contents));
        }

        let implied = self.implied(compiled, &bounds);
        let outlooks = plan.checks.iter().map(|check| bounds.outlook(check));
        let Some(judge) = self.appoint(Brief {
            compiled,
            outlooks: outlooks.collect(),
            machine: TapeMachine::new(bounds),
            implied: &implied,
            is_growing: false,
        }) else {
            return Ok(());
        };
        // The new judge has heard nothing yet, and the old one will have missed all that follows.
        let all = self.graph.all();
        let unheard_reads = std::mem::replace(&mut self.stale_reads, self.assigned);
        let unheard_writes = std::mem::replace(&mut self.co.stale, all);
        let outer = self.judge.replace(judge);
        self.open |= !EVENTS;
        self.is_judged = false;
        let flow = if self.is_wanted() {
            self.settle(0)
        } else {
            Ok(())
        };
        self.judge = outer;
        self.stale_reads = unheard_reads | self.graph.reads;
        self.co.stale = unheard_writes | all;
        flow
    }

    /// The axioms of a plan that the laws imply on the skeleton in hand.
    fn implied<'c>(&self, compiled: &'c Compiled, bounds: &Bounds<R>) -> Cow<'c, [usize]> {
        let laws = &compiled.facts().laws;
        // A small test seldom repays a closer look, unless the plan alone shows nothing. That is so
        // where a model extends `rf` and `co` to events that most tests lack.
        if self.job.strategy == Strategy::Guessing && !laws.implied.is_empty() {
            return Cow::Borrowed(&laws.implied);
        }
        let premises = Premises {
            is_empty: &|node| bounds.is_empty(node),
            lacks_updates: (self.graph.reads & self.graph.writes).is_none(),
        };
        Cow::Owned(laws.implied_given(&compiled.plan, &premises))
    }

    /// Evaluates a plan on the skeleton in hand, under the choices so far.
    pub(super) fn bounds(&mut self, plan: &Plan, wanted: NodesWanted) -> Result<Bounds<R>, Error> {
        let is_read = self.unassigned().is_none() && !self.is_prefix;
        let may_differ = is_read && plan.node_of(Primitive::DifferentValues).is_some();
        let differing = may_differ.then(|| Box::new(self.different_values()));
        let candidates = Candidates {
            search: self,
            reads: if is_read { 0 } else { READS },
            differing,
        };
        Bounds::of(plan, &candidates, wanted)
    }
}

/// What there is left to choose from, and so the upper bounds of a plan's inputs.
struct Candidates<'s, 'a, R: Row> {
    search: &'s Search<'a, R>,
    /// What `rf` waits for.
    reads: Open,
    /// The pairs whose values differ, if they are known and wanted.
    differing: Option<Box<Matrix<R>>>,
}

impl<R: Row> Candidates<'_, '_, R> {
    fn reads_from(&self) -> LeafBound<R> {
        let search = self.search;
        let mut upper = Matrix::EMPTY;
        for read in search.graph.reads.events() {
            upper[read] = match search.valuation.source(read) {
                Some(write) => R::only(write),
                None => search.domain(read),
            };
        }
        LeafBound {
            upper,
            open: self.reads,
        }
    }

    fn final_writes(&self) -> LeafBound<R> {
        let search = self.search;
        let mut candidates = R::NONE;
        if search.graph.skeleton.is_finished() {
            for cell in search.job.memory.observed() {
                if search.valuation.last(cell).is_none() {
                    candidates = candidates | search.lasts_for(cell);
                }
            }
        }
        LeafBound {
            upper: Matrix::diagonal(search.final_writes | candidates),
            open: if candidates.is_none() { 0 } else { LASTS },
        }
    }

    fn one_of(index: usize, options: &[NodeId], bounds: &Bounds<R>) -> LeafBound<R> {
        let mut upper = Matrix::EMPTY;
        let mut inputs = 0;
        for &option in options {
            upper = upper.union(bounds.value(option));
            inputs |= bounds.open(option);
        }
        let are_alike = options.iter().all(|&option| *bounds.value(option) == upper);
        let is_forced = !options.is_empty() && are_alike && inputs == 0;
        let open = if is_forced {
            0
        } else {
            inputs | choice_bit(index)
        };
        LeafBound { upper, open }
    }

    fn order(&self, index: usize, order: OrderChoice, bounds: &Bounds<R>) -> LeafBound<R> {
        let search = self.search;
        let inputs = bounds.open(order.set) | bounds.open(order.base);
        let members = bounds.value(order.set).range();
        let mut within = Matrix::EMPTY;
        for class in search.classes(members, order.by_location) {
            within.insert_product(class, class);
        }
        let is_kept = search.enforced.co == Some(index);
        let kept = if is_kept {
            search.co.matrix()
        } else {
            Matrix::EMPTY
        };
        let mut forced = kept;
        if inputs == 0 {
            let base = bounds.value(order.base).intersection(&within);
            if !base.difference(&kept).is_empty() {
                forced = base.union(&kept).closure();
            }
        }
        let upper = within
            .difference(&Matrix::diagonal(members))
            .difference(&forced.inverse());
        // An order that the search keeps must hear of the base, unless it agrees with that already.
        let is_forced = inputs == 0 && upper == forced && (!is_kept || forced == kept);
        let open = if is_forced {
            0
        } else {
            inputs | choice_bit(index)
        };
        LeafBound { upper, open }
    }
}

/// The parts of a [`Choice::Order`].
#[derive(Clone, Copy)]
struct OrderChoice {
    set: NodeId,
    base: NodeId,
    by_location: bool,
}

impl<R: Row> Inputs<R> for Candidates<'_, '_, R> {
    fn events(&self) -> R {
        self.search.graph.all()
    }

    fn leaf(&self, node: &Node) -> LeafBound<R> {
        match node {
            Node::Primitive(Primitive::ReadsFrom) => self.reads_from(),
            Node::Primitive(Primitive::FinalWrites) => self.final_writes(),
            Node::Primitive(Primitive::DifferentValues) => match &self.differing {
                Some(pairs) => LeafBound::exact(**pairs),
                None => LeafBound {
                    upper: Matrix::product(self.events(), self.events()),
                    open: READS,
                },
            },
            _ => LeafBound::exact(self.search.graph.relation(node)),
        }
    }

    fn choice(&self, index: usize, choice: &Choice, bounds: &Bounds<R>) -> LeafBound<R> {
        if let Some(chosen) = self.search.chosen.get(index) {
            return LeafBound::exact(*chosen);
        }
        match *choice {
            Choice::OneOf(ref options) => Self::one_of(index, options, bounds),
            Choice::Order {
                set,
                base,
                by_location,
            } => {
                let order = OrderChoice {
                    set,
                    base,
                    by_location,
                };
                self.order(index, order, bounds)
            }
        }
    }
}
