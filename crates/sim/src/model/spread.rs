//! Follows a change of some of a plan's inputs to its checks.
//!
//! A node only passes on that it may shrink or grow, and `a \ b` turns that round for `b`.

use litmuskit_cat::{Check, Node, NodeId, Plan, Question, Task};
use smallvec::SmallVec;

/// What may happen to a node.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Change {
    pub shrinks: bool,
    pub grows: bool,
}

impl Change {
    pub const SHRINKS: Self = Self {
        shrinks: true,
        grows: false,
    };
    pub const GROWS: Self = Self::SHRINKS.reversed();

    const fn reversed(self) -> Self {
        Self {
            shrinks: self.grows,
            grows: self.shrinks,
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            shrinks: self.shrinks || other.shrinks,
            grows: self.grows || other.grows,
        }
    }
}

/// What follows, for each node of a plan, from the sets that change in one direction.
pub(super) struct Spread<'a> {
    plan: &'a Plan,
    sets: &'a [Option<Change>],
    direction: Change,
    changes: Vec<Change>,
}

impl<'a> Spread<'a> {
    /// `sets` says what happens to each node for which that is known from the start.
    pub fn of(plan: &'a Plan, sets: &'a [Option<Change>], direction: Change) -> Self {
        let mut spread = Self {
            plan,
            sets,
            direction,
            changes: vec![Change::default(); sets.len()],
        };
        spread.run(plan.essential_tasks());
        spread
    }

    /// Says whether a variable of a fixpoint has changed. Changes only add up, so each fixpoint
    /// settles.
    fn run(&mut self, tasks: &[Task]) -> bool {
        let mut has_changed = false;
        for &task in tasks {
            match task {
                Task::Compute(node) => self.changes[node.index()] = self.compute(node),
                Task::Solve(index) => while self.run(&self.plan.fixpoints[index].body) {},
                Task::Assign(variable, value) => {
                    has_changed |= self.change(variable) != self.change(value);
                    self.changes[variable.index()] = self.change(value);
                }
            }
        }
        has_changed
    }

    fn change(&self, node: NodeId) -> Change {
        self.changes[node.index()]
    }

    fn compute(&self, id: NodeId) -> Change {
        if let Some(change) = self.sets[id.index()] {
            return if change == self.direction {
                self.direction
            } else {
                Change::default()
            };
        }
        match self.plan.nodes[id.index()] {
            Node::Variable(..) => self.change(id),
            Node::Difference(a, b) => self.change(a).union(self.change(b).reversed()),
            ref node => {
                let changes = node.operands().map(|operand| self.change(operand));
                changes.fold(Change::default(), Change::union)
            }
        }
    }

    /// Whether a check that holds before may fail after.
    fn may_break(&self, check: &Check) -> bool {
        // A negated check demands pairs, and any other forbids them.
        let change = self.change(check.node);
        if check.negated {
            change.shrinks
        } else {
            change.grows
        }
    }

    /// The axioms that may break. Nothing, if a flag may be lowered, or if a choice or the question may notice.
    pub fn breakable_axioms(&self) -> Option<SmallVec<[usize; 4]>> {
        let mut deciding = Vec::new();
        for point in &self.plan.choices {
            deciding.extend(point.choice.inputs());
        }
        if let Some(Question::Contents(node)) = self.plan.question {
            deciding.push(node);
        }
        let is_steady = |&node: &NodeId| self.change(node) == Change::default();
        if !deciding.iter().all(is_steady) {
            return None;
        }
        let mut breakable = SmallVec::new();
        for (index, check) in self.plan.checks.iter().enumerate() {
            if !self.may_break(check) {
                continue;
            }
            if check.flag.is_some() {
                return None;
            }
            breakable.push(index);
        }
        Some(breakable)
    }
}
