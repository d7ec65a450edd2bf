//! Operational machines to check the engine against: one that interleaves, and one with store
//! buffers. They know nothing of models or of executions.

mod listing;
mod state;
mod steps;

pub use listing::{Dialect, Listing};
pub use state::Machine;
pub use steps::{Location, Register, Step};

use litmuskit::format::Value;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use state::MachineState;
use std::collections::{BTreeSet, HashMap, HashSet};

/// One step of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId {
    pub thread: usize,
    pub step: usize,
}

/// What takes a machine from one state to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Move {
    /// This thread takes a step.
    Step(usize),
    /// This thread's oldest buffered store reaches memory.
    Drain(usize),
}

/// Every state that a machine can reach with a program, and the moves between them.
pub struct Behaviour<'a> {
    threads: &'a [Vec<Step>],
    /// A step that fails for no reason leads to a state, but has no edge. A fair machine does not
    /// take it for ever.
    graph: DiGraph<MachineState, Move>,
}

impl<'a> Behaviour<'a> {
    pub fn of(threads: &'a [Vec<Step>], machine: Machine) -> Self {
        let mut graph = DiGraph::new();
        let mut nodes = HashMap::new();
        let mut node_of = |graph: &mut DiGraph<_, _>, state: MachineState| {
            let entry = nodes.entry(state.clone());
            *entry.or_insert_with(|| graph.add_node(state))
        };
        node_of(&mut graph, MachineState::start(threads.len()));
        let mut visited = 0;
        while visited < graph.node_count() {
            let from = NodeIndex::new(visited);
            let state = graph[from].clone();
            for (thread, steps) in threads.iter().enumerate() {
                if let Some(after) = state.after_draining(thread) {
                    let to = node_of(&mut graph, after);
                    graph.add_edge(from, to, Move::Drain(thread));
                }
                if let Some(after) = state.after_step(thread, steps, machine) {
                    let to = node_of(&mut graph, after);
                    graph.add_edge(from, to, Move::Step(thread));
                }
                if let Some(after) = state.after_failing(thread, steps, machine) {
                    node_of(&mut graph, after);
                }
            }
            visited += 1;
        }
        Self { threads, graph }
    }

    /// The values in the states where all is over.
    pub fn final_states(&self) -> BTreeSet<Vec<Value>> {
        let states = self.graph.node_weights();
        let finals = states.filter(|state| state.is_final(self.threads));
        finals.map(MachineState::values).collect()
    }

    /// The jumps back that a thread can take for ever, although every thread that has not ended
    /// goes on taking steps and every buffer goes on draining.
    ///
    /// Such a run stays in one strongly connected component, and a run that takes every edge of a
    /// component in turn is the fairest that can.
    pub fn endless_jumps(&self) -> BTreeSet<StepId> {
        let mut endless = BTreeSet::new();
        for component in kosaraju_scc(&self.graph) {
            let inside: HashSet<NodeIndex> = component.iter().copied().collect();
            let edges = component.iter().flat_map(|&node| self.graph.edges(node));
            let mut moves = HashSet::new();
            let mut jumps = BTreeSet::new();
            for edge in edges.filter(|edge| inside.contains(&edge.target())) {
                moves.insert(*edge.weight());
                if let Move::Step(thread) = *edge.weight() {
                    let step = self.graph[edge.source()].next_step(thread);
                    if self.graph[edge.target()].next_step(thread) <= step {
                        jumps.insert(StepId { thread, step });
                    }
                }
            }
            if self.are_fair(&moves, &self.graph[component[0]]) {
                endless.extend(jumps);
            }
        }
        endless
    }

    /// Whether the moves of a component leave nothing waiting. What none of them moves is the same
    /// in all its states as in this one.
    fn are_fair(&self, moves: &HashSet<Move>, state: &MachineState) -> bool {
        for (thread, steps) in self.threads.iter().enumerate() {
            let has_ended = state.next_step(thread) == steps.len();
            if !has_ended && !moves.contains(&Move::Step(thread)) {
                return false;
            }
            if state.has_buffered_store(thread) && !moves.contains(&Move::Drain(thread)) {
                return false;
            }
        }
        true
    }
}
