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
use crate::{Kind, Simulator};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Choice, Node, NodeId, Plan, Primitive, Question, Task};
use std::cell::RefCell;

/// Some classes of events, a bit each.
type Classes = u16;
/// The class of the events that are kept. Those of the round follow it.
const KEPT: usize = 0;

/// What the events of one class have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sort {
    kind: Kind,
    tags: Tags,
}

/// The answer for one round, kept since a loop has the same round on many paths.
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
        if let Some(judged) = self
            .judged
            .borrow()
            .iter()
            .find(|judged| judged.sorts == sorts)
        {
            return judged.is_noticed;
        }
        let has_too_many_sorts = sorts.len() >= Classes::BITS as usize;
        let is_noticed_by = |plan| Removal::new(plan, self.program, &sorts).is_noticed();
        let is_noticed = has_too_many_sorts
            || self
                .simulator
                .simplest
                .iter()
                .map(AsRef::as_ref)
                .any(is_noticed_by);
        self.judged.borrow_mut().push(Judged { sorts, is_noticed });
        is_noticed
    }
}

/// What taking the round out can do to one node.
#[derive(Clone, Copy, PartialEq)]
struct Effect {
    /// The classes that it may relate, before or after.
    pairs: Matrix<Classes>,
    /// Whether a pair of kept events may leave it, and whether one may join it.
    may_lose: bool,
    may_gain: bool,
}

impl Effect {
    const NONE: Self = Self::exact(Matrix::EMPTY);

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
        self.pairs[KEPT].without(KEPT)
    }

    /// The round's classes that it may lead from to a kept event.
    fn left(self) -> Classes {
        self.pairs.inverse()[KEPT].without(KEPT)
    }
}

struct Removal<'a> {
    plan: &'a Plan,
    program: &'a Program,
    sorts: &'a [Sort],
    effects: Vec<Effect>,
}

impl<'a> Removal<'a> {
    fn new(plan: &'a Plan, program: &'a Program, sorts: &'a [Sort]) -> Self {
        let (nodes, tasks) = plan.essential;
        let mut removal = Self {
            plan,
            program,
            sorts,
            effects: vec![Effect::NONE; nodes],
        };
        removal.run(&plan.tasks[..tasks]);
        removal
    }

    fn is_noticed(&self) -> bool {
        let breaks_axiom = self
            .plan
            .checks
            .iter()
            .filter(|check| check.flag.is_none())
            .any(|axiom| {
                let effect = self.effect(axiom.node);
                // A negated axiom demands pairs, and those of the round may have been the only
                // ones.
                let has_round = (effect.pairs.domain() | effect.pairs.range()).without(KEPT) != 0;
                if axiom.negated {
                    effect.may_lose || has_round
                } else {
                    effect.may_gain
                }
            });
        let changes_choice = self.plan.choices.iter().any(|(choice, _)| match choice {
            Choice::Order { set, base, .. } => {
                self.effect(*set).may_change() || self.effect(*base).may_gain
            }
            Choice::OneOf(options) => options
                .iter()
                .any(|&option| self.effect(option).may_change()),
        });
        // Only the simplest answers lead to the plans that are looked at here.
        let has_other_answers = match self.plan.question {
            None => false,
            Some(Question::Contents(node)) => !self.effect(node).pairs.is_empty(),
            Some(Question::Pick(_)) => true,
        };
        breaks_axiom || changes_choice || has_other_answers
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
                Task::Solve(index) => while self.run(&self.plan.fixpoints[index].body) {},
                Task::Assign(variable, value) => {
                    has_changed |= self.effect(variable) != self.effect(value);
                    self.effects[variable.index()] = self.effect(value);
                }
            }
        }
        has_changed
    }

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
                monotone(a.pairs.sequence(&b.pairs)).or_losing(a.entered() & b.left() != 0)
            }
            Node::Closure(_) => {
                let closure = monotone(a.pairs.closure());
                closure.or_losing(closure.entered() & closure.left() != 0)
            }
            Node::Domain(_) => {
                monotone(Matrix::diagonal(a.pairs.domain())).or_losing(a.entered() != 0)
            }
            Node::Range(_) => monotone(Matrix::diagonal(a.pairs.range())).or_losing(a.left() != 0),
            Node::Difference(..) => Effect {
                pairs: a.pairs,
                may_lose: a.may_lose || b.may_gain,
                may_gain: a.may_gain || b.may_lose,
            },
            Node::Variable(..) => self.effect(id),
            Node::Solved(_) => a,
            Node::Chosen(index) => Effect::exact(self.chosen(&self.plan.choices[*index].0)),
        };
        let relates_kept_events = effect.pairs[KEPT] & Classes::only(KEPT) != 0;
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
            Choice::OneOf(options) => options.iter().fold(Matrix::EMPTY, |all, &option| {
                all.union(&self.effect(option).pairs)
            }),
        }
    }

    fn all(&self) -> Classes {
        self.kept_and(|_| true)
    }

    /// The kept events, and the round's classes that pass a test.
    fn kept_and(&self, test: impl Fn(Sort) -> bool) -> Classes {
        let passing = (KEPT + 1..)
            .zip(self.sorts)
            .filter(|&(_, &sort)| test(sort));
        Classes::of(passing.map(|(class, _)| class)).with(KEPT)
    }

    fn tagged(&self, tag: &str) -> Classes {
        let position = self.program.tags.iter().position(|name| name == tag);
        position.map_or(Classes::NONE, |position| {
            self.kept_and(|sort| sort.tags.has(position))
        })
    }

    fn primitive(&self, primitive: Primitive) -> Effect {
        let kept = Classes::only(KEPT);
        let all = self.all();
        let round = all.without(KEPT);
        let of_kind = |kind: Kind| Matrix::diagonal(self.kept_and(|sort| sort.kind == kind));
        let reads = self.kept_and(|sort| sort.kind.reads());
        let writes = self.kept_and(|sort| sort.kind.writes());
        let pairs = match primitive {
            Primitive::Reads => Matrix::diagonal(reads),
            Primitive::Writes => Matrix::diagonal(writes),
            Primitive::Fences => of_kind(Kind::Fence),
            Primitive::RegisterReads => of_kind(Kind::RegisterRead),
            Primitive::RegisterWrites => of_kind(Kind::RegisterWrite),
            Primitive::Branches => of_kind(Kind::Branch),
            Primitive::Decisions => of_kind(Kind::Decision),
            Primitive::InitialWrites | Primitive::FinalWrites => Matrix::diagonal(kept),
            Primitive::Identity => Matrix::diagonal(all),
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
