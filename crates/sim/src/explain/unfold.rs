//! Unfolds a broken axiom into a shortest cycle of basic edges.
//!
//! The plan is evaluated once more, keeping for each pair of each relation its shortest derivation.
//! So this knows nothing of any model but the names `rf`, `co`, `fr` and `rmw`, at which it stops.

use super::Edge;
use super::proof::{Proof, Table};
use crate::{EventId, EventKind, Execution};
use litmuskit_cat::{Check, Node, NodeId, Plan, Primitive, Task, Test};
use litmuskit_format::Name;

/// A shortest cycle that breaks an axiom. A negated axiom has none.
pub(super) fn cycle(execution: &Execution, axiom: &Check) -> Vec<Edge> {
    if axiom.negated {
        return Vec::new();
    }
    let table = Unfolder::new(execution).unfold(axiom.node);
    let edges = match axiom.test {
        Test::Acyclic => table.closure(execution.events.len()).shortest_reflexive(),
        Test::Irreflexive => table.shortest_reflexive(),
        Test::Empty => table.shortest_of_all(),
    };
    tidy(execution, edges)
}

/// Starts a cycle at its first access, and joins the two steps of program order around a fence.
pub(super) fn tidy(execution: &Execution, mut edges: Vec<Edge>) -> Vec<Edge> {
    let is_fence = |event: EventId| execution.events[event].kind == EventKind::Fence;
    if let Some(first) = edges.first()
        && let Some(last) = edges.last()
        && first.from == last.to
    {
        let rank = |&index: &usize| (is_fence(edges[index].from), edges[index].from);
        let start = (0..edges.len()).min_by_key(rank).unwrap_or(0);
        edges.rotate_left(start);
    }

    let is_plain_po = |edge: &Edge| edge.relation == "po" && !edge.inverse && edge.fence.is_none();
    let mut joined: Vec<Edge> = Vec::with_capacity(edges.len());
    for edge in edges {
        if let Some(previous) = joined.last_mut()
            && is_plain_po(previous)
            && is_plain_po(&edge)
            && is_fence(previous.to)
        {
            previous.fence = Some(previous.to);
            previous.to = edge.to;
        } else {
            joined.push(edge);
        }
    }
    joined
}

/// Whether a relation of this name is shown as it is, however the model defines it.
fn is_basic(name: &Name) -> bool {
    matches!(name.as_str(), "rf" | "co" | "fr" | "rmw")
}

/// The name of each node: a basic one if it has one, and otherwise the first that it is given.
fn names_of_nodes(plan: &Plan) -> Vec<Option<&Name>> {
    let mut names = vec![None; plan.nodes.len()];
    for binding in &plan.bindings {
        let name = &mut names[binding.node.index()];
        if name.is_none() || is_basic(&binding.name) {
            *name = Some(&binding.name);
        }
    }
    names
}

/// How much a relation says about why two events are ordered, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It only selects pairs, by their kinds, threads or locations.
    Filter,
    /// It comes from the code, as program order and dependencies do.
    Program,
    /// It comes from the execution's choices, as `rf` and `co` do.
    Communication,
}

impl Weight {
    /// That of a node, given the weights of the nodes before it.
    fn of(node: &Node, earlier: &[Self]) -> Self {
        match node {
            Node::Primitive(primitive) => Self::of_primitive(*primitive),
            Node::Chosen(_) | Node::Variable(..) => Self::Communication,
            Node::Literal(pairs) if pairs.iter().any(|(a, b)| a != b) => Self::Program,
            Node::Difference(left, _) => earlier[left.index()],
            Node::Product(..) | Node::Domain(_) | Node::Range(_) => Self::Filter,
            _ => {
                let weights = node.operands().map(|operand| earlier[operand.index()]);
                weights.max().unwrap_or(Self::Filter)
            }
        }
    }

    fn of_primitive(primitive: Primitive) -> Self {
        match primitive {
            Primitive::ReadsFrom => Self::Communication,
            Primitive::Identity
            | Primitive::SameLocation
            | Primitive::Internal
            | Primitive::External
            | Primitive::DifferentValues
            | Primitive::SameInstance => Self::Filter,
            _ if primitive.is_set() => Self::Filter,
            _ => Self::Program,
        }
    }
}

/// Evaluates an execution's plan on proofs. Each list has an entry for each node.
struct Unfolder<'a> {
    execution: &'a Execution,
    names: Vec<Option<&'a Name>>,
    weights: Vec<Weight>,
    /// Whether the node that is being unfolded is computed from it.
    is_needed: Vec<bool>,
    tables: Vec<Table>,
}

impl<'a> Unfolder<'a> {
    fn new(execution: &'a Execution) -> Self {
        let plan = &execution.plan;
        let mut weights = Vec::with_capacity(plan.nodes.len());
        for node in &plan.nodes {
            weights.push(Weight::of(node, &weights));
        }
        Self {
            execution,
            names: names_of_nodes(plan),
            weights,
            is_needed: vec![false; plan.nodes.len()],
            tables: vec![Table::default(); plan.nodes.len()],
        }
    }

    /// The shortest proof of each pair of a node.
    fn unfold(mut self, node: NodeId) -> Table {
        self.mark_needed(node);
        self.run(&self.execution.plan.tasks);
        self.tables.swap_remove(node.index())
    }

    fn basic_name(&self, node: NodeId) -> Option<&Name> {
        self.names[node.index()].filter(|name| is_basic(name))
    }

    /// Marks all that `root` is computed from, down to the basic relations. A fixpoint that is not
    /// monotone is not entered, since a later round may take away what an earlier one proved.
    fn mark_needed(&mut self, root: NodeId) {
        let plan = &self.execution.plan;
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if self.is_needed[node.index()] {
                continue;
            }
            self.is_needed[node.index()] = true;
            if self.basic_name(node).is_some() {
                continue;
            }
            let node = &plan.nodes[node.index()];
            pending.extend(node.operands());
            if let &Node::Variable(index, _) = node
                && let fixpoint = &plan.fixpoints[index]
                && fixpoint.is_monotone
            {
                pending.extend(&fixpoint.variables);
                for &task in &fixpoint.body {
                    if let Task::Assign(_, definition) = task {
                        pending.push(definition);
                    }
                }
            }
        }
    }

    /// Says whether any variable got a shorter proof.
    fn run(&mut self, tasks: &[Task]) -> bool {
        let mut has_improved = false;
        for &task in tasks {
            match task {
                Task::Compute(node) if self.is_needed[node.index()] => {
                    self.tables[node.index()] = self.compute(node);
                }
                Task::Assign(variable, definition) if self.is_needed[variable.index()] => {
                    let proofs = self.tables[definition.index()].clone();
                    has_improved |= self.tables[variable.index()].absorb(&proofs);
                }
                Task::Compute(_) | Task::Assign(..) => {}
                Task::Solve(index) => {
                    let body = &self.execution.plan.fixpoints[index].body;
                    let mut is_improving = true;
                    while is_improving {
                        is_improving = self.run(body);
                    }
                }
            }
        }
        has_improved
    }

    fn table(&self, node: NodeId) -> &Table {
        &self.tables[node.index()]
    }

    /// The proofs of a node, from those of its operands.
    fn compute(&self, id: NodeId) -> Table {
        if let Some(name) = self.basic_name(id) {
            return self.as_edges(id, name);
        }
        let pairs = self.execution.node(id);
        let name = self.names[id.index()];
        let mut table = match self.execution.plan.nodes[id.index()] {
            Node::Union(a, b) => {
                let mut table = self.table(a).clone();
                table.absorb(self.table(b));
                table
            }
            Node::Intersection(a, b) => self.intersection(a, b),
            Node::Sequence(a, b) => self.table(a).sequence(self.table(b)),
            Node::Closure(a) => self.table(a).clone().closure(self.execution.events.len()),
            Node::Inverse(a) => self.inverse(a),
            // Its fixpoint was not entered, and so has not proved all of its pairs.
            Node::Solved(variable) if self.table(variable).0.len() < pairs.len() => {
                return self.as_edges(id, name.map_or("rec", Name::as_str));
            }
            Node::Difference(a, _) | Node::Solved(a) => self.table(a).clone(),
            Node::Primitive(primitive) => return self.as_edges(id, primitive.name()),
            _ => return self.as_edges(id, name.map_or("pair", Name::as_str)),
        };
        // The execution knows the node's pairs, so a difference needs no more than this.
        table.0.retain(|pair, _| pairs.binary_search(pair).is_ok());
        if let Some(name) = name {
            for proof in table.0.values_mut() {
                if proof.length > 0 {
                    *proof = proof.named(name);
                }
            }
        }
        table
    }

    /// The proofs of a node that is not taken apart: each pair is an edge with this name.
    fn as_edges(&self, node: NodeId, name: &str) -> Table {
        let is_communication = self.weights[node.index()] == Weight::Communication;
        let mut table = Table::default();
        for &(from, to) in self.execution.node(node) {
            let proof = if from == to && !is_communication {
                Proof::stay()
            } else {
                Proof::edge((from, to), name)
            };
            table.0.insert((from, to), proof);
        }
        table
    }

    /// A pair of an intersection is explained by the side that says more.
    fn intersection(&self, a: NodeId, b: NodeId) -> Table {
        if self.weights[b.index()] > self.weights[a.index()] {
            return self.intersection(b, a);
        }
        let only_filters = self.weights[b.index()] == Weight::Filter;
        let mut table = Table::default();
        for (&pair, main) in &self.table(a).0 {
            let Some(other) = self.table(b).0.get(&pair) else {
                continue;
            };
            let proof = if only_filters {
                main.clone()
            } else {
                main.and(other)
            };
            table.0.insert(pair, proof);
        }
        table
    }

    fn inverse(&self, node: NodeId) -> Table {
        let mut table = Table::default();
        for (&(from, to), proof) in &self.table(node).0 {
            table.0.insert((to, from), proof.backwards());
        }
        table
    }
}
