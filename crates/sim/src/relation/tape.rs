//! Evaluates, during the search, what is left of a plan after its [`Bounds`].
//!
//! Every node holds a lower bound: what it has in all executions that extend the choices so far. So
//! an axiom that fails now fails for good. Once all that a node depends on is chosen, that is its
//! value. An operation is redone only if an operand has changed since it last ran, so nothing needs
//! undoing.

use super::bounds::most_rounds;
use super::kernel::{Application, Operation, compute, passes};
use super::{Bounds, Matrix, Open, Row};
use litmuskit_cat::{Check, Fixpoint, NodeId, Plan, Task, Test};
use std::ops::Range;

/// The number of the segment that is added first. A node that no segment has taken has 0.
const FIRST_SEGMENT: u32 = 1;

enum Opcode {
    Compute(Operation),
    /// `a \ b`, where `b` waits for these choices. Until they are made, nothing of it is certain.
    Subtract(Open),
    /// Stops the run unless `a` has the property.
    Require(Test),
    /// Solves the fixpoint at this index of [`TapeMachine::fixpoints`], whose body follows.
    Solve(usize),
}

/// One entry of the tape: `out = a opcode b`.
struct Instruction {
    opcode: Opcode,
    out: NodeId,
    a: NodeId,
    b: NodeId,
    /// The time at which it last ran to a good end; 0 if it must run again in any case.
    ran_at: u64,
}

/// A fixpoint whose body is on the tape.
struct TapeFixpoint {
    variables: Vec<NodeId>,
    /// The nodes from outside that it uses, and that choices can change.
    inputs: Vec<NodeId>,
    /// How many instructions its body has.
    length: usize,
    /// The choices whose being made or not changes its result, besides through its inputs.
    waits: Open,
    is_monotone: bool,
}

/// A tape of instructions, in segments that can be run separately, and the values that they work
/// on.
pub(crate) struct TapeMachine<R: Row> {
    /// Its values start as upper bounds, and are overwritten as the tape runs.
    bounds: Bounds<R>,
    /// The time, which moves on whenever an input or a variable changes.
    clock: u64,
    /// For each node, the time at which it last changed.
    changed_at: Vec<u64>,
    tape: Vec<Instruction>,
    fixpoints: Vec<TapeFixpoint>,
    /// For each node, the number of the segment that last took it on.
    taken_by: Vec<u32>,
    /// How many segments there are, which is also the number of the latest.
    segments: u32,
    /// What is still to be chosen.
    pub open: Open,
    /// Whether a fixpoint has failed to settle.
    pub unsettled: bool,
}

impl<R: Row> TapeMachine<R> {
    pub fn new(bounds: Bounds<R>) -> Self {
        let nodes = bounds.values.len();
        Self {
            bounds,
            clock: 1,
            changed_at: vec![1; nodes],
            tape: Vec::with_capacity(nodes),
            fixpoints: Vec::new(),
            taken_by: vec![0; nodes],
            segments: 0,
            open: 0,
            unsettled: false,
        }
    }

    /// What a node's value waits for.
    pub fn waits(&self, node: NodeId) -> Open {
        self.bounds.open(node)
    }

    /// The node that holds a node's value. It is another if the bounds showed the two to be equal.
    fn holder(&self, node: NodeId) -> NodeId {
        self.bounds.facts[node.index()].same_as
    }

    pub fn value(&self, node: NodeId) -> &Matrix<R> {
        self.bounds.value(self.holder(node))
    }

    /// Gives an input a value.
    #[inline]
    pub fn set_input(&mut self, node: NodeId, value: &Matrix<R>) {
        if self.bounds.values[node.index()] != *value {
            self.clock += 1;
            self.changed_at[node.index()] = self.clock;
            self.bounds.values[node.index()] = *value;
        }
    }

    /// Sets what leads to one event in an input. In a set, that is the event itself or nothing.
    #[inline]
    pub fn set_input_row(&mut self, node: NodeId, event: usize, row: R) {
        if self.bounds.values[node.index()][event] != row {
            self.clock += 1;
            self.changed_at[node.index()] = self.clock;
            self.bounds.values[node.index()][event] = row;
        }
    }

    /// Adds a segment that computes `nodes` and tests each of `axioms` as early as it can. Later
    /// segments rely on the first having run.
    pub fn segment(&mut self, plan: &Plan, nodes: &[NodeId], axioms: &[&Check]) -> Range<usize> {
        self.segments += 1;
        for &node in nodes {
            self.take(node);
        }
        for axiom in axioms {
            self.take(axiom.node);
        }
        let tasks = plan.essential_tasks();
        self.take_operands(plan, tasks);

        let start = self.tape.len();
        let mut untested = axioms.to_vec();
        for &task in tasks {
            self.emit(plan, task);
            if let Task::Compute(node) = task {
                for axiom in untested.extract_if(.., |axiom| axiom.node == node) {
                    self.push(Opcode::Require(axiom.test), node, node, node);
                }
            }
        }
        start..self.tape.len()
    }

    /// Has the latest segment compute a node, unless it is fixed or the first segment computes it.
    fn take(&mut self, node: NodeId) {
        let holder = self.holder(node).index();
        if self.waits(node) != 0 && self.taken_by[holder] != FIRST_SEGMENT {
            self.taken_by[holder] = self.segments;
        }
    }

    /// Whether the latest segment is to compute a node.
    fn is_taken(&self, node: NodeId) -> bool {
        self.taken_by[node.index()] == self.segments
    }

    /// Goes backwards through the tasks, taking whatever the nodes taken so far are computed from.
    fn take_operands(&mut self, plan: &Plan, tasks: &[Task]) {
        for &task in tasks.iter().rev() {
            match task {
                Task::Compute(node) => {
                    if self.is_taken(node)
                        && let Some(application) = Application::of(&plan.nodes[node.index()])
                    {
                        self.take(application.a);
                        self.take(application.b);
                    }
                }
                Task::Assign(_, definition) => self.take(definition),
                Task::Solve(index) => {
                    // The variables of a fixpoint are solved together, or not at all.
                    let Fixpoint {
                        variables, body, ..
                    } = &plan.fixpoints[index];
                    if variables.iter().any(|&variable| self.is_taken(variable)) {
                        for &variable in variables {
                            self.take(variable);
                        }
                        self.take_operands(plan, body);
                    }
                }
            }
        }
    }

    fn push(&mut self, opcode: Opcode, out: NodeId, a: NodeId, b: NodeId) {
        self.tape.push(Instruction {
            opcode,
            out,
            a: self.holder(a),
            b: self.holder(b),
            ran_at: 0,
        });
    }

    /// Adds the instructions of a task, if the latest segment needs it.
    fn emit(&mut self, plan: &Plan, task: Task) {
        match task {
            Task::Compute(node) => {
                if self.is_taken(node)
                    && let Some(application) = Application::of(&plan.nodes[node.index()])
                {
                    let Application { operation, a, b } = application;
                    let opcode = if operation == Operation::Difference && self.waits(b) != 0 {
                        Opcode::Subtract(self.waits(b))
                    } else {
                        Opcode::Compute(operation)
                    };
                    self.push(opcode, node, a, b);
                }
            }
            Task::Assign(variable, definition) => {
                let copy = Opcode::Compute(Operation::Copy);
                self.push(copy, variable, definition, definition);
            }
            Task::Solve(index) => {
                let fixpoint = &plan.fixpoints[index];
                if self.is_taken(fixpoint.variables[0]) {
                    self.emit_fixpoint(plan, fixpoint);
                }
            }
        }
    }

    fn emit_fixpoint(&mut self, plan: &Plan, fixpoint: &Fixpoint) {
        let start = self.tape.len();
        let first = fixpoint.variables[0];
        // Its index is known only after those of the fixpoints inside it.
        self.push(Opcode::Solve(0), first, first, first);
        for &task in &fixpoint.body {
            self.emit(plan, task);
        }
        self.tape[start].opcode = Opcode::Solve(self.fixpoints.len());

        let body = &self.tape[start + 1..];
        let subtracts = body
            .iter()
            .any(|instruction| matches!(instruction.opcode, Opcode::Subtract(_)));
        let waits = if subtracts || !fixpoint.is_monotone {
            self.waits(first)
        } else {
            0
        };
        let inputs = fixpoint
            .inputs
            .iter()
            .filter(|&&input| self.waits(input) != 0)
            .map(|&input| self.holder(input))
            .collect();
        self.fixpoints.push(TapeFixpoint {
            variables: fixpoint.variables.clone(),
            inputs,
            length: body.len(),
            waits,
            is_monotone: fixpoint.is_monotone,
        });
    }

    /// Runs a segment, and says whether its axioms can still hold.
    pub fn run(&mut self, segment: Range<usize>) -> bool {
        let mut next = segment.start;
        while next < segment.end {
            let instruction = &mut self.tape[next];
            next += 1;
            let out = instruction.out.index();
            let a = instruction.a.index();
            let b = instruction.b.index();
            let is_stale = self.changed_at[a].max(self.changed_at[b]) > instruction.ran_at;
            let values = &mut self.bounds.values;
            let has_changed = match instruction.opcode {
                Opcode::Compute(_) | Opcode::Require(_) if !is_stale => continue,
                Opcode::Compute(operation) => compute(operation, values, out, a, b).has_changed,
                Opcode::Subtract(waits) => {
                    // Until `b` is settled the result is `a \ a`, which is empty.
                    let subtracted = if waits & self.open == 0 { b } else { a };
                    compute(Operation::Difference, values, out, a, subtracted).has_changed
                }
                Opcode::Require(test) => {
                    if !passes(test, &values[a]) {
                        return false;
                    }
                    false
                }
                Opcode::Solve(index) => {
                    self.solve(index, next);
                    next += self.fixpoints[index].length;
                    continue;
                }
            };
            instruction.ran_at = self.clock;
            // This stores in either case, so that the loop needs no branch here.
            self.changed_at[out] = if has_changed {
                self.clock
            } else {
                self.changed_at[out]
            };
        }
        true
    }

    /// Solves the fixpoint at `index`, whose body begins at `start` on the tape.
    fn solve(&mut self, index: usize, start: usize) {
        let fixpoint = &self.fixpoints[index];
        let solved_at = self.tape[start - 1].ran_at;
        let is_unchanged = |input: &NodeId| self.changed_at[input.index()] <= solved_at;
        if fixpoint.waits == 0 && fixpoint.inputs.iter().all(is_unchanged) {
            return;
        }
        self.clock += 1;
        for variable in &fixpoint.variables {
            self.bounds.values[variable.index()] = Matrix::EMPTY;
            self.changed_at[variable.index()] = self.clock;
        }
        // Lower bounds do not carry through equations that are not monotone, so their variables
        // stay empty until the inputs are settled.
        if !fixpoint.is_monotone && fixpoint.waits & self.open != 0 {
            return;
        }

        // The variables were just emptied, so each must be assigned again even if its definition
        // stays the same.
        let body = start..start + fixpoint.length;
        for instruction in &mut self.tape[body.clone()] {
            if matches!(instruction.opcode, Opcode::Compute(Operation::Copy)) {
                instruction.ran_at = 0;
            }
        }
        let mut has_settled = false;
        for _ in 0..most_rounds(fixpoint.is_monotone) {
            has_settled = self.run_round(index, body.clone());
            if has_settled {
                break;
            }
        }
        self.unsettled |= !has_settled;
        self.tape[start - 1].ran_at = self.clock;
    }

    /// Runs the body of the fixpoint at `index` once, and says whether no variable changed.
    #[inline]
    fn run_round(&mut self, index: usize, body: Range<usize>) -> bool {
        self.clock += 1;
        let started_at = self.clock;
        self.run(body);
        // A variable changes after the operations that read it, so it needs a later time than
        // theirs.
        self.clock += 1;
        let mut has_settled = true;
        for variable in &self.fixpoints[index].variables {
            let changed_at = &mut self.changed_at[variable.index()];
            if *changed_at >= started_at {
                *changed_at = self.clock;
                has_settled = false;
            }
        }
        has_settled
    }
}
