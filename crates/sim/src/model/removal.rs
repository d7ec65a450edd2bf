//! Works out from a plan what taking an idle round out of an execution can do to each node.
//!
//! Taking events out only takes pairs out of `po`, `rf` and the like. Most operations pass that on,
//! so an axiom that held still holds. The exception is `a \ b`, which gains a pair when `b` loses
//! one, and `b` can lose a pair that led *through* an event that has gone. That is how a model
//! tells one critical section from two, or the latest write from an earlier one.
//!
//! So the round's events get classes of their own, and each node gets the pairs of classes in which
//! it may lose or gain a pair of events. It is taken for granted that no kept event reads the
//! round's writes, and that none of those is the last of an observed cell: the caller checks that.
//! The execution without the round makes the same choices, less the round's events.

use super::bracket::{Bracket, Brackets};
use super::classes::{Class, EventClass, Executions, Repertoire, condensed};
use crate::Simulator;
use crate::relation::{Matrix, Row};
use litmuskit_arch::Program;
use litmuskit_cat::{Check, Choice, Node, NodeId, Plan, Question, Task};
use smallvec::SmallVec;

/// The only axioms that may hold with a round and fail without it, as indices of the checks of
/// [`Simulator::whole`]. Nothing, if a choice or a question may notice too. `before` has the
/// classes of all that the round's thread has done before it.
pub(crate) fn noticing_axioms(
    simulator: &Simulator,
    program: &Program,
    before: &[EventClass],
    round: &[EventClass],
) -> Option<SmallVec<[usize; 4]>> {
    let repertoire = Repertoire::of(program, true);
    let mut classes = vec![Class::ANY_OTHER];
    classes.extend(before.iter().copied().map(Class::kept));
    classes.extend(round.iter().copied().map(Class::in_round));
    let classes = condensed(classes);
    let mut noticing = SmallVec::new();
    // Each plan begins with the checks of the one before it, so the last has them all.
    for plan in &simulator.simplest {
        noticing = Consequences::of(plan, &repertoire, &classes)?.breakable;
    }
    Some(noticing)
}

/// What taking a round out can do to the checks of a plan.
pub(super) struct Consequences {
    /// The axioms that may hold with the round, and fail without it.
    pub breakable: SmallVec<[usize; 4]>,
    /// Whether a flag may be raised with the round, and not without it.
    pub may_lower_flag: bool,
}

impl Consequences {
    /// Nothing, if a choice may notice, or if the plan's question may have any answer but the
    /// simplest. Another answer leads to another plan, which is not looked at.
    pub fn of(plan: &Plan, repertoire: &Repertoire, classes: &[Class]) -> Option<Self> {
        if classes.len() <= u16::BITS as usize {
            Removal::<u16>::new(plan, repertoire, classes).consequences()
        } else {
            Removal::<u64>::new(plan, repertoire, classes).consequences()
        }
    }
}

/// What taking the round out can do to one node.
#[derive(Clone, Copy, PartialEq)]
struct Effect<R: Row> {
    /// Where it may lose a pair. That includes every pair that has one of the round's events.
    lost: Matrix<R>,
    /// Where it may gain one.
    gained: Matrix<R>,
}

impl<R: Row> Effect<R> {
    const NONE: Self = Self {
        lost: Matrix::EMPTY,
        gained: Matrix::EMPTY,
    };

    /// That of an operation that grows with its operand, and carries a change along in one way.
    fn map(&self, carry: impl Fn(&Matrix<R>) -> Matrix<R>) -> Self {
        Self {
            lost: carry(&self.lost),
            gained: carry(&self.gained),
        }
    }

    fn union(&self, other: &Self) -> Self {
        Self {
            lost: self.lost.union(&other.lost),
            gained: self.gained.union(&other.gained),
        }
    }
}

/// What taking one round out can do to each node of a plan.
struct Removal<'a, R: Row> {
    plan: &'a Plan,
    /// These hold both with the round and without it.
    brackets: Brackets<R>,
    /// The pairs of classes that have no part in the round.
    kept: Matrix<R>,
    effects: Vec<Effect<R>>,
}

impl<'a, R: Row> Removal<'a, R> {
    fn new(plan: &'a Plan, repertoire: &Repertoire, classes: &[Class]) -> Self {
        let executions = Executions::<R>::new(repertoire, classes);
        let mut removal = Self {
            plan,
            brackets: Brackets::of(plan, &executions),
            kept: Matrix::product(!executions.round, !executions.round),
            effects: vec![Effect::NONE; plan.essential_nodes().len()],
        };
        removal.run(plan.essential_tasks());
        removal
    }

    fn consequences(&self) -> Option<Consequences> {
        let has_other_answers = match self.plan.question {
            None => false,
            Some(Question::Contents(node)) => !self.brackets[node].may.is_empty(),
            Some(Question::Pick(_)) => true,
        };
        let mut choices = self.plan.choices.iter();
        if has_other_answers || choices.any(|point| self.may_rule_out(&point.choice)) {
            return None;
        }
        let mut consequences = Consequences {
            breakable: SmallVec::new(),
            may_lower_flag: false,
        };
        for (index, check) in self.plan.checks.iter().enumerate() {
            if !self.may_break(check) {
                continue;
            }
            if check.flag.is_some() {
                consequences.may_lower_flag = true;
            } else {
                consequences.breakable.push(index);
            }
        }
        Some(consequences)
    }

    /// Whether a check that holds with the round may fail without it.
    fn may_break(&self, check: &Check) -> bool {
        // A negated check demands pairs, and any other forbids them.
        let Effect { lost, gained } = self.effect(check.node);
        let harmful = if check.negated { lost } else { gained };
        !harmful.is_empty()
    }

    /// Whether what was chosen with the round may be no option without it.
    fn may_rule_out(&self, choice: &Choice) -> bool {
        let may_change = |node: NodeId| {
            let Effect { lost, gained } = self.effect(node);
            !lost.union(gained).intersection(&self.kept).is_empty()
        };
        match *choice {
            Choice::Order { set, base, .. } => {
                may_change(set) || !self.effect(base).gained.is_empty()
            }
            Choice::OneOf(ref options) => options.iter().copied().any(may_change),
        }
    }

    fn effect(&self, node: NodeId) -> &Effect<R> {
        &self.effects[node.index()]
    }

    /// The classes that a node may relate, before or after.
    fn pairs(&self, node: NodeId) -> Matrix<R> {
        self.brackets[node].may.merged()
    }

    /// Says whether a variable of a fixpoint has changed. Effects only grow, so each fixpoint
    /// settles.
    fn run(&mut self, tasks: &[Task]) -> bool {
        let mut has_changed = false;
        for &task in tasks {
            match task {
                Task::Compute(node) => self.effects[node.index()] = self.compute(node),
                Task::Solve(index) => {
                    let mut is_changing = true;
                    while is_changing {
                        is_changing = self.run(&self.plan.fixpoints[index].body);
                    }
                }
                Task::Assign(variable, value) => {
                    has_changed |= self.effect(variable) != self.effect(value);
                    self.effects[variable.index()] = *self.effect(value);
                }
            }
        }
        has_changed
    }

    fn compute(&self, id: NodeId) -> Effect<R> {
        let Bracket { must, may } = &self.brackets[id];
        if may.is_empty() {
            return Effect::NONE;
        }
        // A pair of kept events can change only where the bounds leave room.
        let in_doubt = may.difference(must).merged().intersection(&self.kept);
        let effect = self
            .passed_on(id)
            .map(|pairs| pairs.intersection(&in_doubt));
        let with_round = may.merged().difference(&self.kept);
        Effect {
            lost: effect.lost.union(&with_round),
            gained: effect.gained,
        }
    }

    /// The changes that a node's operands may bring about in it.
    fn passed_on(&self, id: NodeId) -> Effect<R> {
        match self.plan.nodes[id.index()] {
            // A round's branches and moves can make dependencies between events that are kept.
            Node::Primitive(primitive) if primitive.is_dependency() => Effect {
                lost: self.kept,
                gained: Matrix::EMPTY,
            },
            Node::Empty | Node::Primitive(_) | Node::Tag(_) | Node::Chosen(_) => Effect::NONE,
            Node::Literal(_) => Effect::NONE.map(|_| self.kept),
            Node::Variable(..) => *self.effect(id),
            Node::Solved(a) => *self.effect(a),
            Node::Union(a, b) | Node::Intersection(a, b) => self.effect(a).union(self.effect(b)),
            Node::Difference(a, b) => self.effect(a).union(&Effect {
                lost: self.effect(b).gained,
                gained: self.effect(b).lost,
            }),
            Node::Product(a, b) => {
                let all = !R::NONE;
                let left = self.effect(a).map(|set| Matrix::product(set.range(), all));
                let right = self.effect(b).map(|set| Matrix::product(all, set.range()));
                left.union(&right)
            }
            Node::Sequence(a, b) => {
                let first = self.effect(a).map(|step| step.sequence(&self.pairs(b)));
                let second = self.effect(b).map(|step| self.pairs(a).sequence(step));
                first.union(&second)
            }
            Node::Closure(a) => {
                let around = self.pairs(id).union(&Matrix::diagonal(!R::NONE));
                self.effect(a)
                    .map(|step| around.sequence(step).sequence(&around))
            }
            Node::Inverse(a) => self.effect(a).map(Matrix::inverse),
            Node::Domain(a) => self.effect(a).map(|own| Matrix::diagonal(own.domain())),
            Node::Range(a) => self.effect(a).map(|own| Matrix::diagonal(own.range())),
        }
    }
}
