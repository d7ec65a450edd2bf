//! Evaluates a plan once, before any choice is made.
//!
//! A node that depends on no choice gets its value. Any other gets an upper bound, by taking every
//! choice to hold all that it might. Whatever is empty even then is dropped, and so is any check
//! that passes even then. On most tests that leaves little of a large model.

use super::kernel::{Operation, compute, passes};
use super::{Matrix, Row};
use crate::Error;
use litmuskit_cat::{Check, Choice, Fixpoint, Node, NodeId, Plan, Task};

/// A set of things that are still to be chosen, a bit each.
pub(crate) type Open = u64;

/// After this many rounds, a fixpoint that is not monotone is taken never to settle.
pub(super) const MOST_ROUNDS: usize = 2000;

/// Where the leaves of a plan get their values.
pub(crate) trait Inputs<R: Row> {
    /// Every event.
    fn events(&self) -> R;

    /// The bound of a primitive or a tag, and what its value waits for.
    fn leaf(&self, node: &Node) -> (Matrix<R>, Open);

    /// The same for the choice point at `index`, whose inputs have their bounds by now.
    fn choice(&self, index: usize, choice: &Choice, bounds: &Bounds<R>) -> (Matrix<R>, Open);
}

/// What is known of a check before the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    Holds,
    Fails,
    Depends,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// What the value waits for. If nothing, the bound is the value.
    pub open: Open,
    /// A node that has the same value in every execution, and is no later.
    pub same_as: u32,
    pub is_empty: bool,
}

pub(crate) struct Bounds<R: Row> {
    pub(super) values: Vec<Matrix<R>>,
    pub(super) facts: Vec<Facts>,
}

impl<R: Row> Bounds<R> {
    /// Evaluates the nodes that the plan's checks and choices need, or with `all`, every node.
    pub fn of(plan: &Plan, inputs: &dyn Inputs<R>, all: bool) -> Result<Self, Error> {
        let (nodes, tasks) = if all {
            (plan.nodes.len(), plan.tasks.len())
        } else {
            plan.essential
        };
        let facts = (0..nodes as u32)
            .map(|same_as| Facts {
                open: 0,
                same_as,
                is_empty: true,
            })
            .collect();
        let mut bounds = Self {
            values: vec![Matrix::EMPTY; nodes],
            facts,
        };
        bounds.run(plan, &plan.tasks[..tasks], inputs, true)?;
        Ok(bounds)
    }

    pub fn value(&self, node: NodeId) -> &Matrix<R> {
        &self.values[node.index()]
    }

    pub fn open(&self, node: NodeId) -> Open {
        self.facts[node.index()].open
    }

    pub fn outlook(&self, check: &Check) -> Outlook {
        // Every property is kept by taking edges away, so passing on the bound is passing for good.
        match (
            passes(check.test, self.value(check.node)),
            self.open(check.node),
        ) {
            (false, 1..) => Outlook::Depends,
            (passes, _) if passes != check.negated => Outlook::Holds,
            _ => Outlook::Fails,
        }
    }

    /// Says whether any variable changed. Without `monotone`, no node may stand in for another.
    fn run(
        &mut self,
        plan: &Plan,
        tasks: &[Task],
        inputs: &dyn Inputs<R>,
        monotone: bool,
    ) -> Result<bool, Error> {
        let mut changed = false;
        for task in tasks {
            match *task {
                Task::Compute(id) => match (
                    Operation::of(&plan.nodes[id.index()]),
                    &plan.nodes[id.index()],
                ) {
                    (Some((operation, a, b)), _) => {
                        self.operate(operation, id.index(), a.index(), b.index(), monotone)
                    }
                    (_, Node::Empty) => {}
                    (_, Node::Literal(pairs)) => {
                        self.set(
                            id,
                            (
                                Matrix::from_pairs(
                                    pairs.iter().map(|&(a, b)| (a.into(), b.into())),
                                ),
                                0,
                            ),
                        );
                    }
                    (_, &Node::Chosen(index)) => {
                        self.set(id, inputs.choice(index, &plan.choices[index].0, self))
                    }
                    (_, leaf) => self.set(id, inputs.leaf(leaf)),
                },
                Task::Solve(index) => self.solve(plan, &plan.fixpoints[index], inputs, monotone)?,
                Task::Assign(variable, value) if monotone || self.open(variable) == 0 => {
                    let (differs, is_empty) = compute(
                        Operation::Copy,
                        &mut self.values,
                        variable.index(),
                        value.index(),
                        0,
                    );
                    self.facts[variable.index()].is_empty = is_empty;
                    changed |= differs;
                }
                Task::Assign(..) => {}
            }
        }
        Ok(changed)
    }

    fn set(&mut self, id: NodeId, (value, open): (Matrix<R>, Open)) {
        self.facts[id.index()] = Facts {
            open,
            same_as: id.0,
            is_empty: value.is_empty(),
        };
        self.values[id.index()] = value;
    }

    fn solve(
        &mut self,
        plan: &Plan,
        fixpoint: &Fixpoint,
        inputs: &dyn Inputs<R>,
        monotone: bool,
    ) -> Result<(), Error> {
        let open = fixpoint
            .inputs
            .iter()
            .fold(0, |open, &input| open | self.open(input));
        let monotone = monotone && fixpoint.is_monotone;
        // Bounds do not carry through equations that are not monotone, so there the variables get
        // the trivial one.
        let start = if open == 0 || monotone {
            R::NONE
        } else {
            inputs.events()
        };
        for &variable in &fixpoint.variables {
            self.set(variable, (Matrix::product(start, start), open));
        }
        for _ in 0..if monotone { usize::MAX } else { MOST_ROUNDS } {
            if !self.run(plan, &fixpoint.body, inputs, monotone)? {
                return Ok(());
            }
        }
        Err(Error::Unsettled)
    }

    #[inline]
    fn operate(
        &mut self,
        mut operation: Operation,
        out: usize,
        a: usize,
        b: usize,
        monotone: bool,
    ) {
        use Operation::{Copy, Difference, Intersection, Sequence, Union};
        let (left, right) = (self.facts[a], self.facts[b]);
        let mut facts = Facts {
            open: 0,
            same_as: out as u32,
            is_empty: true,
        };
        let vanishes = match operation {
            Union => left.is_empty && right.is_empty,
            Difference => left.is_empty,
            _ => left.is_empty || right.is_empty,
        };
        if vanishes {
            if !self.facts[out].is_empty {
                self.values[out] = Matrix::EMPTY;
            }
            self.facts[out] = facts;
            return;
        }
        let may_take_nothing = operation == Difference && right.open != 0;
        if may_take_nothing {
            operation = Copy;
        }
        facts.is_empty = compute(operation, &mut self.values, out, a, b).1;
        if !facts.is_empty {
            facts.open = left.open | right.open;
        }
        if facts.open != 0
            && matches!(operation, Union | Intersection | Difference | Sequence)
            && (left.open == 0 || right.open == 0)
        {
            let (fixed, varying) = if right.open == 0 { (b, a) } else { (a, b) };
            let has_no_effect = match operation {
                Union => self.facts[fixed].is_empty,
                _ if self.values[out] != self.values[varying] => false,
                Sequence => self.values[fixed] == Matrix::diagonal(self.values[fixed].range()),
                _ => true,
            };
            if has_no_effect && monotone {
                facts.same_as = self.facts[varying].same_as;
            } else if operation == Union && self.values[out] == self.values[fixed] {
                facts.open = 0;
            }
        }
        self.facts[out] = facts;
    }
}
