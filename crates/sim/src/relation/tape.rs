//! Evaluates, during the search, what is left of a plan after its [`Bounds`].
//!
//! Every node holds a lower bound: what it has in all executions that extend the choices so far. So
//! an axiom that fails now fails for good. Once all that a node depends on is chosen, that is its
//! value. An operation is redone only if an operand has changed since it last ran, so nothing needs
//! undoing.

use super::bounds::MOST_ROUNDS;
use super::kernel::{Operation, compute, passes};
use super::{Bounds, Matrix, Open, Row};
use litmuskit_cat::{Check, NodeId, Plan, Task, Test};
use std::ops::Range;

enum Action {
    Compute(Operation),
    /// `a \ b`, where `b` waits for these choices. Until they are made, nothing of it is certain.
    Subtract(Open),
    /// Stops the run unless `a` has the property.
    Require(Test),
    /// Solves the fixpoint at this index, whose body follows.
    Solve(usize),
}

struct Instruction {
    action: Action,
    out: u32,
    a: u32,
    b: u32,
    /// When it last ran to a good end.
    ran: u64,
}

struct Loop {
    variables: Vec<usize>,
    inputs: Vec<usize>,
    length: usize,
    /// The choices whose being made or not changes its result, besides through its inputs.
    waits: Open,
    is_monotone: bool,
}

pub(crate) struct Machine<R: Row> {
    bounds: Bounds<R>,
    /// When each node last changed.
    changed: Vec<u64>,
    clock: u64,
    tape: Vec<Instruction>,
    loops: Vec<Loop>,
    /// For each node, the segment of the tape that last took it: 1 for the first, 0 for none.
    taken: Vec<u32>,
    segments: u32,
    /// What is still to be chosen.
    pub open: Open,
    /// Whether a fixpoint has failed to settle.
    pub unsettled: bool,
}

impl<R: Row> Machine<R> {
    pub fn new(bounds: Bounds<R>) -> Self {
        let nodes = bounds.values.len();
        let (changed, taken) = (vec![1; nodes], vec![0; nodes]);
        let tape = Vec::with_capacity(nodes);
        Self {
            bounds,
            changed,
            clock: 1,
            tape,
            loops: Vec::new(),
            taken,
            segments: 0,
            open: 0,
            unsettled: false,
        }
    }

    /// What a node's value waits for.
    pub fn waits(&self, node: NodeId) -> Open {
        self.bounds.open(node)
    }

    fn slot(&self, node: NodeId) -> usize {
        self.bounds.facts[node.index()].same_as as usize
    }

    pub fn value(&self, node: NodeId) -> &Matrix<R> {
        &self.bounds.values[self.slot(node)]
    }

    /// An input, to be changed.
    #[inline]
    pub fn input(&mut self, node: NodeId) -> &mut Matrix<R> {
        self.clock += 1;
        self.changed[node.index()] = self.clock;
        &mut self.bounds.values[node.index()]
    }

    /// Adds a segment that computes `nodes` and tests each of `axioms` as early as it can. Later
    /// segments take it that the first has run.
    pub fn segment(&mut self, plan: &Plan, nodes: &[NodeId], axioms: &[&Check]) -> Range<usize> {
        self.segments += 1;
        let tasks = &plan.tasks[..plan.essential.1];
        nodes
            .iter()
            .chain(axioms.iter().map(|check| &check.node))
            .for_each(|&node| self.take(node));
        self.take_operands(plan, tasks);
        let start = self.tape.len();
        let mut waiting = axioms.to_vec();
        for task in tasks {
            self.emit(plan, task);
            if let Task::Compute(node) = task {
                for check in waiting.extract_if(.., |check| check.node == *node) {
                    self.push(
                        Action::Require(check.test),
                        check.node,
                        check.node,
                        check.node,
                    );
                }
            }
        }
        start..self.tape.len()
    }

    fn take(&mut self, node: NodeId) {
        let slot = self.slot(node);
        if self.waits(node) != 0 && self.taken[slot] != 1 {
            self.taken[slot] = self.segments;
        }
    }

    fn is_taken(&self, node: NodeId) -> bool {
        self.taken[node.index()] == self.segments
    }

    /// Goes backwards through the tasks, taking whatever the nodes taken so far are computed from.
    fn take_operands(&mut self, plan: &Plan, tasks: &[Task]) {
        for task in tasks.iter().rev() {
            match *task {
                Task::Compute(node) if self.is_taken(node) => {
                    Operation::of(&plan.nodes[node.index()])
                        .into_iter()
                        .flat_map(|(_, a, b)| [a, b])
                        .for_each(|operand| self.take(operand));
                }
                Task::Assign(_, value) => self.take(value),
                Task::Solve(index)
                    if plan.fixpoints[index]
                        .variables
                        .iter()
                        .any(|&variable| self.is_taken(variable)) =>
                {
                    plan.fixpoints[index]
                        .variables
                        .iter()
                        .for_each(|&variable| self.take(variable));
                    self.take_operands(plan, &plan.fixpoints[index].body);
                }
                _ => {}
            }
        }
    }

    fn push(&mut self, action: Action, out: NodeId, a: NodeId, b: NodeId) {
        self.tape.push(Instruction {
            action,
            out: out.0,
            a: self.slot(a) as u32,
            b: self.slot(b) as u32,
            ran: 0,
        });
    }

    fn emit(&mut self, plan: &Plan, task: &Task) {
        match *task {
            Task::Compute(node) if self.is_taken(node) => {
                match Operation::of(&plan.nodes[node.index()]) {
                    Some((Operation::Difference, a, b)) if self.waits(b) != 0 => {
                        self.push(Action::Subtract(self.waits(b)), node, a, b)
                    }
                    Some((operation, a, b)) => self.push(Action::Compute(operation), node, a, b),
                    None => {}
                }
            }
            Task::Assign(variable, value) => {
                self.push(Action::Compute(Operation::Copy), variable, value, value)
            }
            Task::Solve(index) if self.is_taken(plan.fixpoints[index].variables[0]) => {
                let (fixpoint, start) = (&plan.fixpoints[index], self.tape.len());
                let first = fixpoint.variables[0];
                self.push(Action::Solve(0), first, first, first);
                fixpoint.body.iter().for_each(|task| self.emit(plan, task));
                let subtracts = self.tape[start..]
                    .iter()
                    .any(|instruction| matches!(instruction.action, Action::Subtract(_)));
                self.tape[start].action = Action::Solve(self.loops.len());
                self.loops.push(Loop {
                    variables: fixpoint
                        .variables
                        .iter()
                        .map(|variable| variable.index())
                        .collect(),
                    inputs: fixpoint
                        .inputs
                        .iter()
                        .filter(|&&input| self.waits(input) != 0)
                        .map(|&input| self.slot(input))
                        .collect(),
                    length: self.tape.len() - start - 1,
                    waits: if subtracts || !fixpoint.is_monotone {
                        self.waits(first)
                    } else {
                        0
                    },
                    is_monotone: fixpoint.is_monotone,
                });
            }
            _ => {}
        }
    }

    /// Runs a segment, and says whether its axioms can still hold.
    pub fn run(&mut self, segment: Range<usize>) -> bool {
        let mut at = segment.start;
        while at < segment.end {
            let instruction = &mut self.tape[at];
            let (out, a, b) = (
                instruction.out as usize,
                instruction.a as usize,
                instruction.b as usize,
            );
            let is_stale = self.changed[a].max(self.changed[b]) > instruction.ran;
            let values = &mut self.bounds.values;
            at += 1;
            let changed = match instruction.action {
                Action::Compute(_) | Action::Require(_) if !is_stale => continue,
                Action::Compute(operation) => compute(operation, values, out, a, b).0,
                Action::Subtract(waits) => {
                    compute(
                        Operation::Difference,
                        values,
                        out,
                        a,
                        if waits & self.open == 0 { b } else { a },
                    )
                    .0
                }
                Action::Require(test) if passes(test, &values[a]) => false,
                Action::Require(_) => return false,
                Action::Solve(index) => {
                    self.solve(index, at);
                    at += self.loops[index].length;
                    continue;
                }
            };
            instruction.ran = self.clock;
            self.changed[out] = if changed {
                self.clock
            } else {
                self.changed[out]
            };
        }
        true
    }

    fn solve(&mut self, index: usize, body: usize) {
        let Loop {
            variables,
            inputs,
            length,
            waits,
            is_monotone,
        } = &self.loops[index];
        if *waits == 0
            && inputs
                .iter()
                .all(|&input| self.changed[input] <= self.tape[body - 1].ran)
        {
            return;
        }
        self.clock += 1;
        for &variable in variables {
            (self.bounds.values[variable], self.changed[variable]) = (Matrix::EMPTY, self.clock);
        }
        if !is_monotone && waits & self.open != 0 {
            return;
        }
        let (segment, rounds) = (
            body..body + length,
            if *is_monotone {
                usize::MAX
            } else {
                MOST_ROUNDS
            },
        );
        // The variables were just emptied, so each must be assigned again even if its definition
        // stays the same.
        for instruction in &mut self.tape[segment.clone()] {
            if matches!(instruction.action, Action::Compute(Operation::Copy)) {
                instruction.ran = 0;
            }
        }
        self.unsettled |= !(0..rounds).any(|_| {
            // A variable changes after the operations that read it, so it needs a later time than
            // theirs.
            self.clock += 1;
            let started = self.clock;
            self.run(segment.clone());
            let mut settled = true;
            self.clock += 1;
            for &variable in &self.loops[index].variables {
                if self.changed[variable] >= started {
                    (self.changed[variable], settled) = (self.clock, false);
                }
            }
            settled
        });
        self.tape[body - 1].ran = self.clock;
    }
}
