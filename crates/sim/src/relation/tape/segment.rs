//! Puts on the tape the instructions that some nodes and axioms need.

use super::update::Changes;
use super::{Instruction, Opcode, Reader, TapeFixpoint, TapeMachine, Watcher};
use crate::relation::formula::{Formula, Operation};
use crate::relation::{Open, Row};
use litmuskit_cat::{Check, Fixpoint, Node, NodeId, Plan, Primitive, Task, Test};
use smallvec::SmallVec;
use std::ops::Range;

/// The number of the segment that is added first.
const FIRST_SEGMENT: u32 = 1;

/// An instruction that tests an axiom.
#[derive(Clone, Copy)]
struct Requirement {
    opcode: Opcode,
    /// It only names the operands.
    formula: Formula,
}

impl Requirement {
    fn of(test: Test, node: NodeId) -> Self {
        Self {
            opcode: Opcode::Require(test),
            formula: Operation::Copy.of_one(node),
        }
    }
}

impl<R: Row> TapeMachine<R> {
    /// Adds a segment that computes `nodes` and tests each of `axioms` as early as it can. Later
    /// segments rely on the first having run to its end.
    pub fn segment(&mut self, plan: &Plan, nodes: &[NodeId], axioms: &[&Check]) -> Range<usize> {
        self.segments += 1;
        for &node in nodes {
            self.take(plan, node);
        }
        let mut untested = SmallVec::<[Requirement; 8]>::new();
        for axiom in axioms {
            let requirement = self.requirement(plan, axiom);
            for operand in requirement.formula.operands() {
                self.take(plan, operand);
            }
            untested.push(requirement);
        }
        let tasks = plan.essential_tasks();
        self.take_operands(plan, tasks);
        self.use_closures(plan, &mut untested);

        let start = self.tape.len();
        self.emit_ready(&mut untested, NodeId(0));
        for &task in tasks {
            let length = self.tape.len();
            self.emit(plan, task);
            if let Task::Compute(node) = task
                && self.tape.len() > length
            {
                self.emit_ready(&mut untested, node);
            }
        }
        self.emit_ready(&mut untested, NodeId(u32::MAX));
        if self.segments == FIRST_SEGMENT {
            self.first_length = self.tape.len();
        }
        start..self.tape.len()
    }

    /// How a node is computed, in terms of the nodes that hold its operands. A product that varies
    /// is not formed just to select pairs by it.
    pub(super) fn formula(&self, plan: &Plan, node: NodeId) -> Option<Formula> {
        use Operation::{Difference, Intersection, Reject, SelectFrom, SelectTo, Sequence};
        let written = Formula::of(&plan.nodes[node.index()])?;
        let a = self.holder(written.a);
        let b = self.holder(written.b);
        let sides = |node: NodeId| match plan.nodes[node.index()] {
            Node::Product(from, to) if self.waits(node) != 0 => {
                Some([self.holder(from), self.holder(to)])
            }
            _ => None,
        };
        let is_everything = |set: NodeId| {
            matches!(
                plan.nodes[set.index()],
                Node::Primitive(Primitive::Identity)
            )
        };
        let select = |relation, [from, to]: [NodeId; 2]| {
            if is_everything(to) {
                SelectFrom.of_two(relation, from)
            } else if is_everything(from) {
                SelectTo.of_two(relation, to)
            } else {
                Operation::Select.of_three(relation, from, to)
            }
        };
        let formula = match written.operation {
            Intersection if let Some(sides) = sides(b) => select(a, sides),
            Intersection if let Some(sides) = sides(a) => select(b, sides),
            Difference if let Some([from, to]) = sides(b) => Reject.of_three(a, from, to),
            Sequence if self.nodes[b.index()].is_set => SelectTo.of_two(a, b),
            Sequence if self.nodes[a.index()].is_set => SelectFrom.of_two(b, a),
            operation => operation.of_two(a, b),
        };
        // `[A]; r; [B]` is one selection.
        if formula.operation == SelectTo
            && self.waits(formula.a) != 0
            && let Node::Intersection(relation, frame) = plan.nodes[formula.a.index()]
            && let Some([from, to]) = sides(self.holder(frame))
            && is_everything(to)
        {
            return Some(Operation::Select.of_three(self.holder(relation), from, formula.b));
        }
        Some(formula)
    }

    /// What the result of a formula waits for before anything of it is certain.
    pub(super) fn gate(&self, formula: Formula) -> Open {
        let settles_after = |node: NodeId| self.nodes[node.index()].settles_after;
        match formula.operation {
            Operation::Difference | Operation::Reject => {
                settles_after(formula.b) | settles_after(formula.c)
            }
            _ => 0,
        }
    }

    /// The sequence that an axiom says is irreflexive, if it is such and varies.
    pub(super) fn irreflexive_sequence(&self, plan: &Plan, axiom: &Check) -> Option<Formula> {
        if axiom.test != Test::Irreflexive || self.waits(axiom.node) == 0 {
            return None;
        }
        let formula = self.formula(plan, self.holder(axiom.node))?;
        (formula.operation == Operation::Sequence).then_some(formula)
    }

    fn requirement(&self, plan: &Plan, axiom: &Check) -> Requirement {
        match self.irreflexive_sequence(plan, axiom) {
            Some(formula) => Requirement {
                opcode: Opcode::RequireNoReturn,
                formula,
            },
            None => Requirement::of(axiom.test, self.holder(axiom.node)),
        }
    }

    /// Where the closure of a relation is computed anyway, it shows a cycle at a glance.
    fn use_closures(&self, plan: &Plan, requirements: &mut [Requirement]) {
        for (closure, node) in (0..).map(NodeId).zip(plan.essential_nodes()) {
            let &Node::Closure(steps) = node else {
                continue;
            };
            for requirement in &mut *requirements {
                if matches!(requirement.opcode, Opcode::Require(Test::Acyclic))
                    && requirement.formula.a == self.holder(steps)
                    && self.is_taken(closure)
                {
                    *requirement = Requirement::of(Test::Irreflexive, closure);
                }
            }
        }
    }

    /// Adds the requirements whose operands are ready once the segment has come as far as a node.
    fn emit_ready(&mut self, untested: &mut SmallVec<[Requirement; 8]>, reached: NodeId) {
        let mut position = 0;
        while let Some(&Requirement { opcode, formula }) = untested.get(position) {
            let is_ready = |node: NodeId| {
                node <= reached || !self.is_taken(node) || self.inputs.contains(&node)
            };
            if is_ready(formula.a) && is_ready(formula.b) {
                self.push(opcode, formula.a, formula, 0);
                untested.remove(position);
            } else {
                position += 1;
            }
        }
    }

    /// Has the latest segment compute a node, unless it is fixed or the first segment computes it.
    fn take(&mut self, plan: &Plan, node: NodeId) {
        let holder = self.holder(node);
        let state = &mut self.nodes[holder.index()];
        if state.waits == 0 || state.taken_by == FIRST_SEGMENT {
            return;
        }
        let is_input = matches!(
            plan.nodes[holder.index()],
            Node::Primitive(_) | Node::Tag(_) | Node::Chosen(_)
        );
        if is_input && state.taken_by == 0 {
            self.inputs.push(holder);
        }
        state.taken_by = self.segments;
    }

    /// Whether the latest segment is to compute a node.
    fn is_taken(&self, node: NodeId) -> bool {
        self.nodes[node.index()].taken_by == self.segments
    }

    /// Goes backwards through the tasks, taking whatever the nodes taken so far are computed from.
    fn take_operands(&mut self, plan: &Plan, tasks: &[Task]) {
        for &task in tasks.iter().rev() {
            match task {
                Task::Compute(node) => {
                    if self.is_taken(node)
                        && let Some(formula) = self.formula(plan, node)
                    {
                        for operand in formula.operands() {
                            self.take(plan, operand);
                        }
                    }
                }
                Task::Assign(_, definition) => self.take(plan, definition),
                Task::Solve(index) => {
                    // The variables of a fixpoint are solved together, or not at all.
                    let Fixpoint {
                        variables, body, ..
                    } = &plan.fixpoints[index];
                    if variables.iter().any(|&variable| self.is_taken(variable)) {
                        for &variable in variables {
                            self.take(plan, variable);
                        }
                        self.take_operands(plan, body);
                    }
                }
            }
        }
    }

    /// Has an instruction hear of the changes of a node.
    fn subscribe(&mut self, instruction: usize, operand: u8, node: NodeId) {
        let state = &mut self.nodes[node.index()];
        if state.waits == 0 {
            return;
        }
        let next = state.first_reader;
        state.first_reader = self.readers.len() as u32;
        self.readers.push(Reader {
            instruction: instruction as u32,
            operand,
            next,
        });
    }

    fn push(&mut self, opcode: Opcode, out: NodeId, formula: Formula, gate: Open) {
        let instruction = self.tape.len();
        self.tape.push(Instruction {
            opcode,
            is_stale: true,
            is_transitive: self.nodes[formula.a.index()].is_transitive,
            out,
            formula,
            gate,
            changes: Changes::all(),
        });
        for (operand, node) in (0..).zip(formula.operands()) {
            self.subscribe(instruction, operand, node);
        }
        if gate != 0 {
            self.watchers.push(Watcher { instruction, gate });
        }
    }

    /// Adds the instruction that computes a node.
    pub(super) fn emit_formula(&mut self, out: NodeId, formula: Formula, gate: Open) {
        let a = self.nodes[formula.a.index()];
        let b = self.nodes[formula.b.index()];
        self.nodes[out.index()].is_transitive = match formula.operation {
            Operation::Closure => true,
            Operation::Union => (a.is_set && b.is_transitive) || (a.is_transitive && b.is_set),
            Operation::SelectFrom | Operation::SelectTo | Operation::Select => a.is_transitive,
            _ => false,
        };
        self.push(Opcode::Compute, out, formula, gate);
    }

    /// Adds the instructions of a task, if the latest segment needs it.
    #[inline]
    fn emit(&mut self, plan: &Plan, task: Task) {
        match task {
            Task::Compute(node) => {
                if self.is_taken(node)
                    && let Some(formula) = self.formula(plan, node)
                {
                    self.emit_formula(node, formula, self.gate(formula));
                }
            }
            Task::Assign(variable, definition) => {
                let copy = Operation::Copy.of_one(self.holder(definition));
                self.push(Opcode::Assign, variable, copy, 0);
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
        let first_watcher = self.watchers.len();
        let mut gate = 0;
        for variable in fixpoint.variables.iter().filter(|_| !fixpoint.is_monotone) {
            gate |= self.nodes[variable.index()].settles_after;
        }
        let first = fixpoint.variables[0];
        // Its index is known only after those of the fixpoints inside it.
        self.tape.push(Instruction {
            opcode: Opcode::Solve(0),
            is_stale: true,
            is_transitive: false,
            out: first,
            formula: Operation::Copy.of_one(first),
            gate,
            changes: Changes::NONE,
        });
        for &task in &fixpoint.body {
            self.emit(plan, task);
        }
        self.tape[start].opcode = Opcode::Solve(self.fixpoints.len() as u32);
        self.fixpoints.push(TapeFixpoint {
            variables: fixpoint.variables.clone(),
            length: self.tape.len() - start - 1,
            is_monotone: fixpoint.is_monotone,
        });

        // It starts afresh whenever its body would have to run.
        let instruction = start;
        let mut read = Vec::new();
        let mut written = Vec::new();
        for own in &self.tape[start + 1..] {
            read.extend(own.formula.operands());
            written.push(own.out);
        }
        read.sort_unstable();
        read.dedup();
        for node in read.into_iter().filter(|node| !written.contains(node)) {
            self.subscribe(instruction, 0, node);
        }
        for index in first_watcher..self.watchers.len() {
            let gate = self.watchers[index].gate;
            self.watchers.push(Watcher { instruction, gate });
        }
        if gate != 0 {
            self.watchers.push(Watcher { instruction, gate });
        }
    }
}
