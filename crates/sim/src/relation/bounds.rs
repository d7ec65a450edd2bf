//! Evaluates a plan once, before any choice is made.
//!
//! A node that depends on no choice gets its value. Any other gets an upper bound, by taking every
//! choice to hold all that it might. Whatever is empty even then is dropped, and so is any check
//! that passes even then. On most tests that leaves little of a large model.

use super::formula::{Formula, Operation};
use super::kernel::{compute, passes};
use super::{Matrix, Open, Row};
use crate::{Error, EventId};
use litmuskit_cat::{Check, Choice, Fixpoint, Node, NodeId, Plan, Task};

/// After this many rounds, a fixpoint that is not monotone is taken never to settle.
const MOST_ROUNDS: usize = 2000;

/// For how many rounds to run a fixpoint. One that is monotone always settles.
pub(super) fn most_rounds(is_monotone: bool) -> usize {
    if is_monotone { usize::MAX } else { MOST_ROUNDS }
}

/// What is known, before the search, of a node that is computed from no other.
pub(crate) struct LeafBound<R: Row> {
    /// All that it might hold.
    pub upper: Matrix<R>,
    /// What its value waits for. If nothing, the bound is the value.
    pub open: Open,
}

impl<R: Row> LeafBound<R> {
    /// That of a node whose value no choice affects.
    pub fn exact(value: Matrix<R>) -> Self {
        Self {
            upper: value,
            open: 0,
        }
    }
}

/// Where the leaves of a plan get their values.
pub(crate) trait Inputs<R: Row> {
    /// Every event.
    fn events(&self) -> R;

    /// The bound of a primitive or a tag.
    fn leaf(&self, node: &Node) -> LeafBound<R>;

    /// The bound of the choice point at `index`, whose inputs have their bounds by now.
    fn choice(&self, index: usize, choice: &Choice, bounds: &Bounds<R>) -> LeafBound<R>;
}

/// What is known of a check before the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    Holds,
    Fails,
    /// It depends on the choices.
    Depends,
}

/// Which of a plan's nodes are evaluated.
#[derive(Clone, Copy)]
pub(crate) enum NodesWanted {
    /// Those that its checks, choices and question need.
    Essential,
    /// Also those that only have names.
    All,
}

/// What is known of a node, besides its bound.
#[derive(Clone, Copy)]
pub(super) struct BoundFacts {
    /// What the value waits for. If nothing, the bound is the value.
    pub open: Open,
    /// A node that has the same value in every execution, and is no later. It may be this one.
    pub same_as: NodeId,
    /// Whether the bound is empty.
    pub is_empty: bool,
}

impl BoundFacts {
    /// Those of a node that is empty in every execution.
    fn empty(node: NodeId) -> Self {
        Self {
            open: 0,
            same_as: node,
            is_empty: true,
        }
    }
}

/// The value or the upper bound of each node of a plan.
pub(crate) struct Bounds<R: Row> {
    pub(super) values: Vec<Matrix<R>>,
    pub(super) facts: Vec<BoundFacts>,
}

impl<R: Row> Bounds<R> {
    /// Evaluates a plan.
    pub fn of(plan: &Plan, inputs: &dyn Inputs<R>, wanted: NodesWanted) -> Result<Self, Error> {
        let nodes = match wanted {
            NodesWanted::Essential => plan.essential_nodes().len(),
            NodesWanted::All => plan.nodes.len(),
        };
        let tasks = match wanted {
            NodesWanted::Essential => plan.essential_tasks(),
            NodesWanted::All => &plan.tasks,
        };
        let ids = (0..nodes as u32).map(NodeId);
        // A machine that takes these over may add nodes of its own, and they are slow to move.
        let mut values = Vec::with_capacity(nodes + nodes / 2);
        values.resize(nodes, Matrix::EMPTY);
        let mut bounds = Self {
            values,
            facts: ids.map(BoundFacts::empty).collect(),
        };
        let mut evaluation = Evaluation {
            bounds: &mut bounds,
            plan,
            inputs,
            is_monotone: true,
        };
        evaluation.run(tasks)?;
        Ok(bounds)
    }

    /// A node's upper bound, which is its value if nothing is [open](Self::open).
    pub fn value(&self, node: NodeId) -> &Matrix<R> {
        &self.values[node.index()]
    }

    /// What a node's value waits for.
    pub fn open(&self, node: NodeId) -> Open {
        self.facts[node.index()].open
    }

    /// Whether a node is empty in every execution.
    pub fn is_empty(&self, node: NodeId) -> bool {
        self.facts[node.index()].is_empty
    }

    pub fn outlook(&self, check: &Check) -> Outlook {
        // Every property is kept by taking edges away, so passing on the bound is passing for good.
        let has_property = passes(check.test, self.value(check.node));
        if !has_property && self.open(check.node) != 0 {
            Outlook::Depends
        } else if has_property == check.negated {
            Outlook::Fails
        } else {
            Outlook::Holds
        }
    }

    fn set(&mut self, node: NodeId, bound: LeafBound<R>) {
        self.facts[node.index()] = BoundFacts {
            open: bound.open,
            same_as: node,
            is_empty: bound.upper.is_empty(),
        };
        self.values[node.index()] = bound.upper;
    }

    /// Gives a variable the bound of its definition, and says whether that changed it.
    fn assign(&mut self, variable: NodeId, definition: NodeId) -> bool {
        let out = variable.index();
        let from = definition.index();
        let computed = compute(Operation::Copy, &mut self.values, out, from, from);
        self.facts[out].is_empty = computed.is_empty;
        computed.has_changed
    }

    /// Bounds the result of an operation. Only with `may_alias` can it be found to be
    /// [the same as](BoundFacts::same_as) another node.
    #[inline]
    fn operate(&mut self, node: NodeId, formula: Formula, may_alias: bool) {
        use Operation::{Difference, Intersection, Sequence, Union};
        let out = node.index();
        let a = formula.a.index();
        let b = formula.b.index();
        let left = self.facts[a];
        let right = self.facts[b];
        let mut operation = formula.operation;
        let mut facts = BoundFacts::empty(node);

        let vanishes = match operation {
            Union => left.is_empty && right.is_empty,
            Difference => left.is_empty,
            _ => left.is_empty || right.is_empty,
        };
        if vanishes {
            // An earlier round of a fixpoint may have left something here.
            if !self.facts[out].is_empty {
                self.values[out] = Matrix::EMPTY;
            }
            self.facts[out] = facts;
            return;
        }

        // What is subtracted may turn out to be empty, so the bound is all of the left side.
        if operation == Difference && right.open != 0 {
            operation = Operation::Copy;
        }
        facts.is_empty = compute(operation, &mut self.values, out, a, b).is_empty;
        if !facts.is_empty {
            facts.open = left.open | right.open;
        }

        // With one side fixed, the search may have no need to run the operation at all.
        let may_simplify = facts.open != 0
            && matches!(operation, Union | Intersection | Difference | Sequence)
            && (left.open == 0 || right.open == 0);
        if may_simplify {
            let fixed = if right.open == 0 { b } else { a };
            let varying = if right.open == 0 { a } else { b };
            if may_alias && self.has_no_effect(operation, out, fixed, varying) {
                facts.same_as = self.facts[varying].same_as;
            } else if operation == Union && self.values[out] == self.values[fixed] {
                // The varying side can add nothing.
                facts.open = 0;
            }
        }
        self.facts[out] = facts;
    }

    /// Whether an operation with a `fixed` operand gives back its `varying` one in every execution.
    /// `out` has the bound of its result.
    #[inline]
    fn has_no_effect(
        &self,
        operation: Operation,
        out: usize,
        fixed: usize,
        varying: usize,
    ) -> bool {
        if operation == Operation::Union {
            return self.facts[fixed].is_empty;
        }
        if self.values[out] != self.values[varying] {
            return false;
        }
        // An operation that only selects pairs, and keeps the whole bound, keeps any part of it. A
        // sequence only selects if its fixed side is a set.
        let fixed = &self.values[fixed];
        operation != Operation::Sequence || *fixed == Matrix::diagonal(fixed.range())
    }
}

/// Runs a plan's tasks, to fill in its bounds.
struct Evaluation<'a, R: Row> {
    bounds: &'a mut Bounds<R>,
    plan: &'a Plan,
    inputs: &'a dyn Inputs<R>,
    /// Whether every fixpoint around the tasks in hand is monotone. Bounds do not carry through
    /// equations that are not, and there no node may stand in for another.
    is_monotone: bool,
}

impl<R: Row> Evaluation<'_, R> {
    /// Says whether any variable changed.
    fn run(&mut self, tasks: &[Task]) -> Result<bool, Error> {
        let mut has_changed = false;
        for &task in tasks {
            match task {
                Task::Compute(node) => self.compute(node),
                Task::Solve(index) => self.solve(&self.plan.fixpoints[index])?,
                Task::Assign(variable, definition) => {
                    let keeps_trivial_bound = !self.is_monotone && self.bounds.open(variable) != 0;
                    if !keeps_trivial_bound {
                        has_changed |= self.bounds.assign(variable, definition);
                    }
                }
            }
        }
        Ok(has_changed)
    }

    #[inline]
    fn compute(&mut self, id: NodeId) {
        let node = &self.plan.nodes[id.index()];
        if let Some(formula) = Formula::of(node) {
            self.bounds.operate(id, formula, self.is_monotone);
            return;
        }
        let bound = match node {
            Node::Empty => return,
            Node::Literal(pairs) => {
                let pairs = pairs.iter().map(|&(a, b)| (EventId(a), EventId(b)));
                LeafBound::exact(Matrix::from_pairs(pairs))
            }
            &Node::Chosen(index) => {
                let choice = &self.plan.choices[index].choice;
                self.inputs.choice(index, choice, self.bounds)
            }
            leaf => self.inputs.leaf(leaf),
        };
        self.bounds.set(id, bound);
    }

    fn solve(&mut self, fixpoint: &Fixpoint) -> Result<(), Error> {
        let mut open = 0;
        for &input in &fixpoint.inputs {
            open |= self.bounds.open(input);
        }
        let is_monotone = self.is_monotone && fixpoint.is_monotone;
        // Where bounds do not carry through, the variables get the trivial one: every pair.
        let start = if open == 0 || is_monotone {
            R::NONE
        } else {
            self.inputs.events()
        };
        for &variable in &fixpoint.variables {
            let upper = Matrix::product(start, start);
            self.bounds.set(variable, LeafBound { upper, open });
        }
        let mut inner = Evaluation {
            bounds: self.bounds,
            is_monotone,
            ..*self
        };
        for _ in 0..most_rounds(is_monotone) {
            let has_changed = inner.run(&fixpoint.body)?;
            if !has_changed {
                return Ok(());
            }
        }
        Err(Error::Unsettled)
    }
}
