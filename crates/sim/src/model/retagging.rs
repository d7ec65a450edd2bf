//! Works out from a plan what giving one read other tags can do to each check.
//!
//! A set that is made of tags and kinds alone is known exactly: the read leaves it, joins it, or
//! neither. Every other node only passes on that it may shrink or grow, and `a \ b` turns that round
//! for `b`.

use super::sets::memberships_of_read;
use crate::Simulator;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Check, Node, NodeId, Plan, Question, Task};
use smallvec::SmallVec;

/// The tags that a read has, and those that it is to get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Retagging {
    pub old: Tags,
    pub new: Tags,
}

/// The only axioms that may hold before a retagging and fail after it, as indices of the checks of
/// [`Simulator::whole`]. They can do so only because the read has left some set.
///
/// There is nothing if an axiom may fail because it has joined one, as when a relaxed read is made
/// an acquire. Nor is there if a flag may be lowered, or if a choice or a question may notice.
pub(crate) fn axioms_against(
    simulator: &Simulator,
    program: &Program,
    retagging: Retagging,
) -> Option<SmallVec<[usize; 4]>> {
    let mut breakable = SmallVec::new();
    // Each plan begins with the checks of the one before it, so the last has them all.
    for plan in &simulator.simplest {
        let sets = changes_of_sets(plan, program, retagging);
        let by_joining = Spread::of(plan, &sets, Change::GROWS).breakable_axioms()?;
        if !by_joining.is_empty() {
            return None;
        }
        breakable = Spread::of(plan, &sets, Change::SHRINKS).breakable_axioms()?;
    }
    Some(breakable)
}

/// What happens to each node that is a set of tags and kinds alone.
fn changes_of_sets(plan: &Plan, program: &Program, retagging: Retagging) -> Vec<Option<Change>> {
    let before = memberships_of_read(plan, program, retagging.old);
    let after = memberships_of_read(plan, program, retagging.new);
    let change = |(was_member, is_member): (Option<bool>, Option<bool>)| {
        Some(Change {
            shrinks: was_member? && !is_member?,
            grows: is_member? && !was_member?,
        })
    };
    before.into_iter().zip(after).map(change).collect()
}

/// What may happen to a node.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Change {
    shrinks: bool,
    grows: bool,
}

impl Change {
    const SHRINKS: Self = Self {
        shrinks: true,
        grows: false,
    };
    const GROWS: Self = Self::SHRINKS.reversed();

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
struct Spread<'a> {
    plan: &'a Plan,
    sets: &'a [Option<Change>],
    direction: Change,
    changes: Vec<Change>,
}

impl<'a> Spread<'a> {
    fn of(plan: &'a Plan, sets: &'a [Option<Change>], direction: Change) -> Self {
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

    /// Nothing, if a flag may be lowered, or if a choice or the question may notice.
    fn breakable_axioms(&self) -> Option<SmallVec<[usize; 4]>> {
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
