//! What holds of a plan in every execution of one program, and in every part of one.

use super::Laws;
use super::bracket::Brackets;
use super::classes::{Class, EventClass, Executions, Repertoire, condensed};
use super::implied::Premises;
use super::removal::Consequences;
use crate::relation::Row;
use crate::{Error, EventKind, Simulator};
use litmuskit_arch::Program;
use litmuskit_arch::ir::{Loc, Tags};
use litmuskit_cat::{Answer, Check, Node, NodeId, Plan, Question, Task};
use std::sync::Arc;

/// How many questions are answered at the start.
const MOST_ANSWERS: usize = 64;

/// The kinds of the events inside instructions.
const INTERNAL_KINDS: [EventKind; 4] = [
    EventKind::RegisterRead,
    EventKind::RegisterWrite,
    EventKind::Branch,
    EventKind::Decision,
];

/// What the classes of a program's events show of a model.
#[derive(Clone)]
pub(crate) struct Foresight {
    /// The answers to the model's first questions, which are about what is always empty.
    pub answers: Vec<Answer>,
    /// The plan that they lead to. It may still end in a question. The nodes and checks that the
    /// methods take are its own.
    pub plan: Arc<Plan>,
    forms: Forms,
    repertoire: Repertoire,
    classes: Vec<Class>,
}

impl Foresight {
    /// Every event of a thread must be in one of `classes`, of which there may be any number. The
    /// initial writes, and the events inside instructions, need not be listed. `has_pairs` is
    /// whether `amo` or `lxsx` may hold anything.
    pub fn of(
        simulator: &Simulator,
        program: &Program,
        classes: &[EventClass],
        has_pairs: bool,
    ) -> Result<Self, Error> {
        let repertoire = Repertoire::of(program, has_pairs);
        let classes = all_classes(simulator, program, classes);
        let fitting = condensed(classes.clone());
        let mut answers = Vec::new();
        loop {
            let plan = simulator.plan(&answers)?;
            let forms = match fitting.len() {
                ..=16 => Forms::of::<u16>(&plan, &repertoire, &fitting),
                17..=32 => Forms::of::<u32>(&plan, &repertoire, &fitting),
                _ => Forms::of::<u64>(&plan, &repertoire, &fitting),
            };
            if let Some(Question::Contents(node)) = plan.question
                && forms.is_empty[node.index()]
                && answers.len() < MOST_ANSWERS
            {
                answers.push(Answer::Contents(Vec::new()));
                continue;
            }
            return Ok(Self {
                answers,
                plan,
                forms,
                repertoire,
                classes,
            });
        }
    }

    /// Whether a node is empty in every execution.
    pub fn is_empty(&self, node: NodeId) -> bool {
        self.forms.is_empty.get(node.index()) == Some(&true)
    }

    /// Whether an essential node relates events only to themselves.
    pub fn is_set(&self, node: NodeId) -> bool {
        self.forms.is_set[node.index()]
    }

    /// A node that has the same value as an essential one in every execution, and is no later.
    pub fn same_as(&self, node: NodeId) -> NodeId {
        self.forms.same_as[node.index()]
    }

    /// Whether some execution may raise the flag of a check.
    pub fn may_raise(&self, check: &Check) -> bool {
        // The empty relation has every property.
        !(check.negated && self.is_empty(check.node))
    }

    /// Whether an execution with an idle round of such events may raise a flag that it does not
    /// raise without the round.
    pub fn may_raise_with(&self, round: &[EventClass]) -> bool {
        let mut classes = self.classes.clone();
        classes.extend(round.iter().copied().map(Class::in_round));
        let consequences = Consequences::of(&self.plan, &self.repertoire, &condensed(classes));
        self.plan.question.is_some() || consequences.is_none_or(|found| found.may_lower_flag)
    }

    /// Whether a flag may relate two events, neither of which changes anything.
    pub fn may_flag_two_onlookers(&self) -> bool {
        self.plan.question.is_some() || self.forms.flags_two_onlookers
    }

    /// The axioms that the laws [imply](Laws::implied_given) for this program.
    /// The laws must be those of [`Self::plan`].
    pub fn implied(&self, laws: &Laws) -> Vec<usize> {
        let mut known = self.classes.iter().filter_map(|class| class.common);
        let premises = Premises {
            is_empty: &|node| self.is_empty(node),
            lacks_updates: known.all(|class| class.kind != EventKind::Update),
        };
        laws.implied_given(&self.plan, &premises)
    }
}

/// The classes that were listed, and those that need not be.
fn all_classes(simulator: &Simulator, program: &Program, listed: &[EventClass]) -> Vec<Class> {
    let mut classes = Vec::new();
    for (loc, location) in (0..).map(Loc).zip(&program.locations) {
        let initial_writes = EventClass {
            kind: EventKind::Write,
            tags: Tags::default(),
            loc: Some(loc),
            is_initial: true,
        };
        let object = location.object.as_ref();
        classes.push(Class {
            may_be_unset: object.is_some_and(|object| !object.unset.is_clear()),
            ..Class::kept(initial_writes)
        });
    }
    let others = listed.iter().copied().filter(|class| !class.is_initial);
    classes.extend(others.map(Class::kept));
    if simulator.looks_inside {
        let internal = INTERNAL_KINDS.map(|kind| EventClass {
            kind,
            tags: Tags::default(),
            loc: None,
            is_initial: false,
        });
        classes.extend(internal.map(Class::kept));
    }
    classes
}

/// What is known of each essential node.
#[derive(Clone)]
struct Forms {
    is_empty: Vec<bool>,
    is_set: Vec<bool>,
    same_as: Vec<NodeId>,
    /// See [`Foresight::may_flag_two_onlookers`].
    flags_two_onlookers: bool,
}

impl Forms {
    fn of<R: Row>(plan: &Plan, repertoire: &Repertoire, classes: &[Class]) -> Self {
        let executions = Executions::<R>::new(repertoire, classes);
        let brackets = Brackets::of(plan, &executions);
        let onlookers = executions.onlookers();
        let relates_onlookers = |flag: &Check| {
            let pairs = &brackets[flag.node].may.distinct;
            !pairs.select(onlookers, onlookers).is_empty()
        };
        let mut flags = plan.checks.iter().filter(|check| check.flag.is_some());
        let nodes = (0..plan.essential_nodes().len() as u32).map(NodeId);
        let upper_bounds = nodes.clone().map(|node| &brackets[node].may);
        let mut forms = Self {
            is_empty: upper_bounds.clone().map(|may| may.is_empty()).collect(),
            is_set: upper_bounds.map(|may| may.is_set()).collect(),
            same_as: nodes.collect(),
            flags_two_onlookers: flags.any(relates_onlookers),
        };
        // Inside a fixpoint, a lower bound holds only in the last round. So those nodes stay apart.
        for &task in plan.essential_tasks() {
            if let Task::Compute(node) = task
                && !forms.is_empty[node.index()]
                && let Some(operand) = equal_operand(&plan.nodes[node.index()], &brackets)
            {
                forms.same_as[node.index()] = forms.same_as[operand.index()];
            }
        }
        forms
    }
}

/// An operand that a node always equals.
fn equal_operand<R: Row>(node: &Node, brackets: &Brackets<R>) -> Option<NodeId> {
    let is_within = |a: NodeId, b: NodeId| brackets[a].may.is_within(&brackets[b].must);
    // Whether a node is a set that has every event of some classes.
    let lets_through = |node: NodeId, classes: R| {
        brackets[node].may.is_set() && (classes & !brackets[node].must.selves).is_none()
    };
    match *node {
        Node::Union(a, b) if is_within(b, a) => Some(a),
        Node::Union(a, b) if is_within(a, b) => Some(b),
        Node::Intersection(a, b) if is_within(a, b) => Some(a),
        Node::Intersection(a, b) if is_within(b, a) => Some(b),
        Node::Difference(a, b) if brackets[a].may.intersection(&brackets[b].may).is_empty() => {
            Some(a)
        }
        Node::Sequence(a, b) if lets_through(b, brackets[a].may.range()) => Some(a),
        Node::Sequence(a, b) if lets_through(a, brackets[b].may.domain()) => Some(b),
        Node::Inverse(a) | Node::Closure(a) | Node::Domain(a) | Node::Range(a)
            if brackets[a].may.is_set() =>
        {
            Some(a)
        }
        _ => None,
    }
}
