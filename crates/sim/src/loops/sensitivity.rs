//! Works out from a model's plan whether it can notice that an idle round was taken out.
//!
//! Taking events out of an execution only takes pairs out of `po`, `rf` and the like. Most
//! operations pass that on, so an axiom that held still holds. The exception is `a \ b`, which
//! gains a pair when `b` loses one, and `b` can lose a pair that led *through* an event that has
//! gone. That is how a model tells one critical section from two, or the latest write from an
//! earlier one.
//!
//! So the plan is evaluated on classes of events: one for all that are kept, and one for each sort
//! of event in the round. Each node gets the pairs of classes that it may relate, and whether it
//! may lose or gain a pair of kept events. It is taken for granted here that no kept event reads
//! the round's writes, and that none of those is the last of an observed cell: the caller checks
//! that.

use crate::paths::Action;
use crate::relation::{Matrix, Row};
use crate::{EventKind, Simulator};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Check, Choice, Node, NodeId, Plan, Primitive, Question, Task};
use std::cell::RefCell;

/// Some classes of events, a bit each.
type Classes = u16;
/// The class of the events that are kept. Those of the round follow it.
const KEPT: usize = 0;

/// What the events of one class have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sort {
    kind: EventKind,
    tags: Tags,
}

/// The answer for the rounds with these sorts of event, kept since a loop has the same round on
/// many paths.
struct Judged {
    sorts: Vec<Sort>,
    is_noticed: bool,
}

/// What a model can see of the idle rounds of one test.
pub(crate) struct Sensitivity<'a> {
    simulator: &'a Simulator,
    program: &'a Program,
    judged: RefCell<Vec<Judged>>,
}

impl<'a> Sensitivity<'a> {
    pub fn new(simulator: &'a Simulator, program: &'a Program) -> Self {
        Self {
            simulator,
            program,
            judged: RefCell::default(),
        }
    }

    /// Whether a dependency can make a difference to the model.
    pub fn uses_dependencies(&self) -> bool {
        self.simulator.uses_dependencies
    }

    /// Whether one through a branch can.
    pub fn uses_control(&self) -> bool {
        self.simulator.uses_control
    }

    /// Whether the model may forbid an allowed execution once these actions are taken out of it.
    pub fn notices<'r>(&self, actions: impl IntoIterator<Item = &'r Action>) -> bool {
        let mut sorts = Vec::new();
        for action in actions {
            let sort = Sort {
                kind: action.kind,
                tags: action.tags,
            };
            if !sorts.contains(&sort) {
                sorts.push(sort);
            }
        }
        let mut judged = self.judged.borrow_mut();
        if let Some(known) = judged.iter().find(|known| known.sorts == sorts) {
            return known.is_noticed;
        }
        let is_noticed = self.judge(&sorts);
        judged.push(Judged { sorts, is_noticed });
        is_noticed
    }

    /// Whether the model may notice that a round with these sorts of event is gone.
    fn judge(&self, sorts: &[Sort]) -> bool {
        // There are not enough classes to tell, so it may.
        if sorts.len() >= Classes::BITS as usize {
            return true;
        }
        let mut plans = self.simulator.simplest.iter();
        plans.any(|plan| Removal::new(plan, self.program, sorts).is_noticed())
    }
}

/// What taking the round out can do to one node.
#[derive(Clone, Copy, PartialEq)]
struct Effect {
    /// The classes that it may relate, before or after.
    pairs: Matrix<Classes>,
    /// Whether a pair of kept events may leave it.
    may_lose: bool,
    /// Whether one may join it.
    may_gain: bool,
}

impl Effect {
    const NONE: Self = Self::exact(Matrix::EMPTY);

    /// That of a node whose pairs of kept events stay as they are.
    const fn exact(pairs: Matrix<Classes>) -> Self {
        Self {
            pairs,
            may_lose: false,
            may_gain: false,
        }
    }

    /// That of an operation that grows with both of its operands.
    fn monotone(pairs: Matrix<Classes>, a: Self, b: Self) -> Self {
        Self {
            pairs,
            may_lose: a.may_lose || b.may_lose,
            may_gain: a.may_gain || b.may_gain,
        }
    }

    /// The same, where there may be a further way to lose a pair.
    fn or_losing(self, may_lose: bool) -> Self {
        Self {
            may_lose: self.may_lose || may_lose,
            ..self
        }
    }

    fn may_change(self) -> bool {
        self.may_lose || self.may_gain
    }

    /// The round's classes that it may lead to from a kept event.
    fn entered(self) -> Classes {
        self.pairs.image(Classes::only(KEPT)).without(KEPT)
    }

    /// The round's classes that it may lead from to a kept event.
    fn left(self) -> Classes {
        self.pairs[KEPT].without(KEPT)
    }
}

/// What taking one round out can do to each node of a plan.
struct Removal<'a> {
    plan: &'a Plan,
    program: &'a Program,
    /// The sort of each of the round's classes.
    sorts: &'a [Sort],
    effects: Vec<Effect>,
}

impl<'a> Removal<'a> {
    fn new(plan: &'a Plan, program: &'a Program, sorts: &'a [Sort]) -> Self {
        let mut removal = Self {
            plan,
            program,
            sorts,
            effects: vec![Effect::NONE; plan.essential_nodes().len()],
        };
        removal.run(plan.essential_tasks());
        removal
    }

    fn is_noticed(&self) -> bool {
        let breaks_axiom = self.plan.axioms().any(|axiom| self.may_break(axiom));
        let mut choices = self.plan.choices.iter();
        let changes_choice = choices.any(|point| self.may_rule_out(&point.choice));
        // Only the simplest answers lead to the plans that are looked at here. So a question that
        // may have another answer may lead to a plan that notices.
        let has_other_answers = match self.plan.question {
            None => false,
            Some(Question::Contents(node)) => !self.effect(node).pairs.is_empty(),
            Some(Question::Pick(_)) => true,
        };
        breaks_axiom || changes_choice || has_other_answers
    }

    /// Whether an axiom that holds with the round may fail without it.
    fn may_break(&self, axiom: &Check) -> bool {
        let effect = self.effect(axiom.node);
        if !axiom.negated {
            return effect.may_gain;
        }
        // A negated axiom demands pairs, and those of the round may have been the only ones.
        let related = effect.pairs.domain() | effect.pairs.range();
        let has_round = related.without(KEPT) != 0;
        effect.may_lose || has_round
    }

    /// Whether what was chosen with the round may be no option without it.
    fn may_rule_out(&self, choice: &Choice) -> bool {
        match choice {
            Choice::Order { set, base, .. } => {
                self.effect(*set).may_change() || self.effect(*base).may_gain
            }
            Choice::OneOf(options) => options
                .iter()
                .any(|&option| self.effect(option).may_change()),
        }
    }

    fn effect(&self, node: NodeId) -> Effect {
        self.effects[node.index()]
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
                    self.effects[variable.index()] = self.effect(value);
                }
            }
        }
        has_changed
    }

    /// The effect on a node, from those on its operands.
    fn compute(&self, id: NodeId) -> Effect {
        let node = &self.plan.nodes[id.index()];
        let mut operands = node.operands().map(|operand| self.effect(operand));
        let a = operands.next().unwrap_or(Effect::NONE);
        let b = operands.next().unwrap_or(Effect::NONE);
        let monotone = |pairs| Effect::monotone(pairs, a, b);
        let effect = match node {
            Node::Empty => Effect::NONE,
            Node::Primitive(primitive) => self.primitive(*primitive),
            Node::Tag(tag) => Effect::exact(Matrix::diagonal(self.tagged(tag))),
            // Its pairs are one execution's answer to a question, and may be any.
            Node::Literal(_) => Effect {
                pairs: Matrix::product(self.all(), self.all()),
                may_lose: true,
                may_gain: true,
            },
            Node::Union(..) => monotone(a.pairs.union(&b.pairs)),
            Node::Intersection(..) => monotone(a.pairs.intersection(&b.pairs)),
            Node::Product(..) => monotone(Matrix::product(a.pairs.range(), b.pairs.range())),
            Node::Inverse(_) => monotone(a.pairs.inverse()),
            Node::Sequence(..) => {
                let passes_through_round = a.entered() & b.left() != 0;
                monotone(a.pairs.sequence(&b.pairs)).or_losing(passes_through_round)
            }
            Node::Closure(_) => {
                let closure = monotone(a.pairs.closure());
                let passes_through_round = closure.entered() & closure.left() != 0;
                closure.or_losing(passes_through_round)
            }
            Node::Domain(_) => {
                let leads_into_round = a.entered() != 0;
                monotone(Matrix::diagonal(a.pairs.domain())).or_losing(leads_into_round)
            }
            Node::Range(_) => {
                let leads_out_of_round = a.left() != 0;
                monotone(Matrix::diagonal(a.pairs.range())).or_losing(leads_out_of_round)
            }
            Node::Difference(..) => Effect {
                pairs: a.pairs,
                may_lose: a.may_lose || b.may_gain,
                may_gain: a.may_gain || b.may_lose,
            },
            Node::Variable(..) => self.effect(id),
            Node::Solved(_) => a,
            Node::Chosen(index) => {
                let choice = &self.plan.choices[*index].choice;
                Effect::exact(self.chosen(choice))
            }
        };
        // A node that never relates two kept events has no such pair to lose or gain.
        let relates_kept_events = effect.pairs[KEPT].has(KEPT);
        if relates_kept_events {
            effect
        } else {
            Effect::exact(effect.pairs)
        }
    }

    /// The execution without the round makes the same choice, less the round's events.
    fn chosen(&self, choice: &Choice) -> Matrix<Classes> {
        match choice {
            Choice::Order { set, .. } => {
                let members = self.effect(*set).pairs.range();
                Matrix::product(members, members)
            }
            Choice::OneOf(options) => {
                let mut pairs = Matrix::EMPTY;
                for &option in options {
                    pairs = pairs.union(&self.effect(option).pairs);
                }
                pairs
            }
        }
    }

    fn all(&self) -> Classes {
        self.kept_and(|_| true)
    }

    /// The kept events, and the round's classes that pass a test.
    fn kept_and(&self, test: impl Fn(Sort) -> bool) -> Classes {
        let mut classes = Classes::only(KEPT);
        for (class, &sort) in (KEPT + 1..).zip(self.sorts) {
            if test(sort) {
                classes = classes.with(class);
            }
        }
        classes
    }

    /// The classes that may have an event with a tag.
    fn tagged(&self, tag: &str) -> Classes {
        match self.program.tags.iter().position(|name| name == tag) {
            Some(position) => self.kept_and(|sort| sort.tags.has(position)),
            None => Classes::NONE,
        }
    }

    fn primitive(&self, primitive: Primitive) -> Effect {
        let kept = Classes::only(KEPT);
        let all = self.all();
        let round = all.without(KEPT);
        let of_kind = |kind: EventKind| Matrix::diagonal(self.kept_and(|sort| sort.kind == kind));
        let reads = self.kept_and(|sort| sort.kind.reads());
        let writes = self.kept_and(|sort| sort.kind.writes());
        let pairs = match primitive {
            Primitive::Reads => Matrix::diagonal(reads),
            Primitive::Writes => Matrix::diagonal(writes),
            Primitive::Fences => of_kind(EventKind::Fence),
            Primitive::RegisterReads => of_kind(EventKind::RegisterRead),
            Primitive::RegisterWrites => of_kind(EventKind::RegisterWrite),
            Primitive::Branches => of_kind(EventKind::Branch),
            Primitive::Decisions => of_kind(EventKind::Decision),
            Primitive::InitialWrites | Primitive::FinalWrites => Matrix::diagonal(kept),
            Primitive::Identity => Matrix::diagonal(all),
            // No kept event reads a write of the round.
            Primitive::ReadsFrom => {
                Matrix::diagonal(kept).union(&Matrix::product(writes, reads & round))
            }
            // These stay within an instruction or a reservation, which a round holds whole or not
            // at all.
            Primitive::Atomic | Primitive::Reserved | Primitive::SameAccess => {
                Matrix::diagonal(kept).union(&Matrix::product(round, round))
            }
            _ => Matrix::product(all, all),
        };
        // A round's branches and moves can make dependencies between events that are kept.
        Effect::exact(pairs).or_losing(primitive.is_dependency())
    }
}
