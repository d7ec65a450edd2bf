//! Evaluates a plan again and again during a search, as its inputs change.
//!
//! Every node holds a lower bound: what it has in all executions that extend the choices so far. So
//! an axiom that fails now fails for good. Once all that a node depends on is decided, that is its
//! value.
//!
//! Each instruction knows which rows of its operands have changed since it last ran, and computes
//! afresh only the rows that those can affect. So nothing needs undoing, and it makes no difference
//! whether pairs have come or gone.

#![allow(
    unsafe_code,
    reason = "`multiversion` calls a version only after it has detected that version's features"
)]

mod growing;
mod input;
mod lookahead;
mod properties;
mod segment;
mod store;
#[cfg(test)]
mod tests;
mod update;

pub(crate) use lookahead::Lookahead;

use super::bounds::most_rounds;
use super::formula::Formula;
use super::{Bounds, Matrix, Open, Row};
use litmuskit_cat::{NodeId, Test};
use multiversion::multiversion;
use std::ops::Range;
use store::Store;
use update::Changes;

/// The end of a list of [`Reader`]s.
const NO_READER: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum Opcode {
    Compute,
    /// Gives the variable `out` the value of `a`.
    Assign,
    /// Stops the run unless `a` has the property.
    Require(Test),
    /// Stops the run unless `a ; b` is irreflexive, without forming it.
    RequireNoReturn,
    /// Solves the fixpoint at this index of [`TapeMachine::fixpoints`], whose body follows.
    Solve(u32),
}

/// One entry of the tape.
struct Instruction<R: Row> {
    opcode: Opcode,
    /// Whether it has to run.
    is_stale: bool,
    /// Whether `a` is known to be transitive.
    is_transitive: bool,
    out: NodeId,
    formula: Formula,
    /// While any of this is open, nothing of the result is certain, and it is empty. That is what
    /// the right side of a difference waits for, or the inputs of equations that are not monotone.
    gate: Open,
    /// What has changed since it last ran to a good end.
    changes: Changes<R>,
}

/// An instruction that is to hear of a node's changes.
#[derive(Clone, Copy)]
struct Reader {
    instruction: u32,
    /// Which of its operands the node is.
    operand: u8,
    /// The node's next reader.
    next: u32,
}

/// An instruction that has to run again whenever a gate opens or shuts.
struct Watcher {
    instruction: usize,
    gate: Open,
}

/// A fixpoint whose body is on the tape.
struct TapeFixpoint {
    variables: Vec<NodeId>,
    /// How many instructions its body has.
    length: usize,
    is_monotone: bool,
}

/// What the machine knows of a node.
#[derive(Clone, Copy)]
struct NodeState {
    /// What its value waits for. If nothing, it has its value already.
    waits: Open,
    /// What its pairs among the events so far wait for.
    settles_after: Open,
    /// The node that holds its value. It is another if the two were shown to be equal.
    holder: NodeId,
    /// The number of the segment that last took it on, or 0.
    taken_by: u32,
    first_reader: u32,
    /// Whether it is empty in every execution.
    is_empty: bool,
    /// Whether it is known to relate events only to themselves.
    is_set: bool,
    /// Whether what it holds is known to be transitive at all times.
    is_transitive: bool,
}

impl NodeState {
    fn new(holder: NodeId, waits: Open) -> Self {
        Self {
            waits,
            settles_after: waits,
            holder,
            taken_by: 0,
            first_reader: NO_READER,
            is_empty: false,
            is_set: false,
            is_transitive: false,
        }
    }
}

/// A tape of instructions, in segments that can be run separately, and the values that they work
/// on.
pub(crate) struct TapeMachine<R: Row> {
    store: Store<R>,
    /// Those of the plan, and then those that the machine has added for itself.
    nodes: Vec<NodeState>,
    tape: Vec<Instruction<R>>,
    readers: Vec<Reader>,
    watchers: Vec<Watcher>,
    fixpoints: Vec<TapeFixpoint>,
    inputs: Vec<NodeId>,
    /// How many segments there are, which is also the number of the latest.
    segments: u32,
    /// How many instructions the first segment has.
    first_length: usize,
    /// What was open when the watchers were last told.
    was_open: Open,
    /// What is still to be decided.
    pub open: Open,
    /// Whether a fixpoint has failed to settle.
    pub unsettled: bool,
}

impl<R: Row> TapeMachine<R> {
    /// A machine for what is left of a plan after its bounds. Every node, the inputs included,
    /// holds its upper bound until it is set or computed.
    pub fn new(bounds: Bounds<R>) -> Self {
        let states = bounds.facts.iter().map(|facts| NodeState {
            is_empty: facts.is_empty,
            ..NodeState::new(facts.same_as, facts.open)
        });
        let nodes: Vec<NodeState> = states.collect();
        let store = Store::new(bounds.values, |index| nodes[index].is_empty);
        Self::with_nodes(nodes, store)
    }

    fn with_nodes(nodes: Vec<NodeState>, store: Store<R>) -> Self {
        let varying = nodes.iter().filter(|node| node.waits != 0).count();
        Self {
            store,
            nodes,
            tape: Vec::with_capacity(varying),
            readers: Vec::with_capacity(2 * varying),
            watchers: Vec::new(),
            fixpoints: Vec::new(),
            inputs: Vec::new(),
            segments: 0,
            first_length: 0,
            was_open: 0,
            open: 0,
            unsettled: false,
        }
    }

    /// What a node's value waits for.
    pub fn waits(&self, node: NodeId) -> Open {
        self.nodes[node.index()].waits
    }

    /// The primitives, tags and choices that vary, and that the segments so far use.
    pub fn inputs(&self) -> &[NodeId] {
        &self.inputs
    }

    /// Whether some instruction holds its result back while any of this is open. If none does,
    /// every node only grows with the inputs that are still to be decided.
    pub fn is_gated_by(&self, open: Open) -> bool {
        self.watchers.iter().any(|watcher| watcher.gate & open != 0)
    }

    fn holder(&self, node: NodeId) -> NodeId {
        self.nodes[node.index()].holder
    }

    /// The value of an input, of a node that waits for nothing, or of one that was named to a
    /// segment which has run since the inputs last changed. An axiom's node may never be computed.
    #[inline]
    pub fn value(&self, node: NodeId) -> &Matrix<R> {
        self.store.matrix(self.holder(node))
    }

    /// Runs a segment, and says whether its axioms can still hold.
    #[inline]
    pub fn run(&mut self, segment: Range<usize>) -> bool {
        if self.open != self.was_open {
            self.tell_watchers();
        }
        run(self, segment)
    }

    /// Tells the readers of a node that some of its rows have changed.
    #[inline(always)]
    fn announce(&mut self, node: NodeId, rows: R) {
        if rows.is_none() {
            return;
        }
        let mut next = self.nodes[node.index()].first_reader;
        while let Some(reader) = self.readers.get(next as usize) {
            let instruction = &mut self.tape[reader.instruction as usize];
            instruction.is_stale = true;
            instruction.changes.add(reader.operand, rows);
            next = reader.next;
        }
    }

    fn tell_watchers(&mut self) {
        for watcher in &self.watchers {
            let was_shut = watcher.gate & self.was_open != 0;
            let is_shut = watcher.gate & self.open != 0;
            if was_shut != is_shut {
                let instruction = &mut self.tape[watcher.instruction];
                instruction.is_stale = true;
                instruction.changes = Changes::all();
            }
        }
        self.was_open = self.open;
    }

    #[inline(always)]
    fn run_inline(&mut self, segment: Range<usize>) -> bool {
        let mut next = segment.start;
        while next < segment.end {
            let index = next;
            let instruction = &mut self.tape[index];
            next += 1;
            // A fixpoint hears of all that its body reads. If it is not stale, its body has nothing
            // to change either.
            if !instruction.is_stale {
                continue;
            }
            let Instruction { out, formula, .. } = *instruction;
            let changes = &instruction.changes;
            let changed = match instruction.opcode {
                Opcode::Compute if instruction.gate & self.open != 0 => {
                    self.store.target(out).clear()
                }
                Opcode::Compute => {
                    let is_transitive = instruction.is_transitive;
                    self.store.update(out, formula, changes, is_transitive)
                }
                Opcode::Assign => self.store.assign(out, formula.a),
                Opcode::Require(test) => {
                    if !self.store.source(formula.a).still_passes(test, changes.a()) {
                        return false;
                    }
                    R::NONE
                }
                Opcode::RequireNoReturn => {
                    let first = self.store.source(formula.a);
                    if !first.still_never_returns(self.store.source(formula.b), changes) {
                        return false;
                    }
                    R::NONE
                }
                Opcode::Solve(fixpoint) => {
                    next = self.solve(index, fixpoint as usize);
                    continue;
                }
            };
            instruction.is_stale = false;
            instruction.changes = Changes::NONE;
            self.announce(out, changed);
        }
        true
    }

    /// Solves a fixpoint, whose instruction is at `start`. Gives the end of its body.
    #[inline(never)]
    fn solve(&mut self, start: usize, index: usize) -> usize {
        let body = start + 1..start + 1 + self.fixpoints[index].length;
        for position in 0..self.fixpoints[index].variables.len() {
            let variable = self.fixpoints[index].variables[position];
            let emptied = self.store.target(variable).clear();
            self.announce(variable, emptied);
        }
        self.tape[start].is_stale = false;

        // Lower bounds do not carry through equations that are not monotone, so their variables
        // stay empty until the inputs are settled.
        let is_shut = self.tape[start].gate & self.open != 0;
        // Otherwise all of the body is looked at once. A variable was just emptied, so it must be
        // assigned even if its definition stays the same, and changes may be left from being shut.
        for instruction in &mut self.tape[body.clone()] {
            instruction.is_stale = !is_shut;
        }
        for _ in 0..most_rounds(self.fixpoints[index].is_monotone) {
            let is_settled = !self.tape[body.clone()].iter().any(|own| own.is_stale);
            if is_settled {
                return body.end;
            }
            run(self, body.clone());
        }
        self.unsettled = true;
        for instruction in &mut self.tape[body.clone()] {
            instruction.is_stale = false;
        }
        body.end
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+avx512dq+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn run<R: Row>(machine: &mut TapeMachine<R>, segment: Range<usize>) -> bool {
    machine.run_inline(segment)
}
