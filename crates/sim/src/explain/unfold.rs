//! Unfolds a broken axiom into a shortest cycle of basic edges.
//!
//! The plan is evaluated once more, keeping for each pair of each relation its shortest derivation.
//! So this knows nothing of any model but the names `rf`, `co` and `fr`, at which it stops.

use super::Edge;
use crate::{Execution, Kind};
use litmuskit_cat::{Check, Node, NodeId, Pair, Primitive, Task, Test};
use litmuskit_format::Name;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Why a pair is in a relation.
enum Why {
    /// It relates an event to itself, and needs no edge.
    Stay,
    Edge(Pair, Name),
    Then(Proof, Proof),
    Backwards(Proof),
    /// It is in two relations, of which the first says more.
    Both(Proof, Proof),
    Named(Name, Proof),
}

#[derive(Clone)]
struct Proof {
    edges: u32,
    why: Rc<Why>,
}

impl Proof {
    fn new(edges: u32, why: Why) -> Self {
        Self {
            edges,
            why: Rc::new(why),
        }
    }

    fn then(&self, next: &Self) -> Self {
        Self::new(
            self.edges.saturating_add(next.edges),
            Why::Then(self.clone(), next.clone()),
        )
    }
}

type Table = BTreeMap<Pair, Proof>;

/// Keeps a proof of `edges` edges if it is shorter than any so far, and says whether it was.
fn offer(table: &mut Table, pair: Pair, edges: u32, proof: impl FnOnce() -> Proof) -> bool {
    let is_shorter = table.get(&pair).is_none_or(|known| edges < known.edges);
    if is_shorter {
        table.insert(pair, proof());
    }
    is_shorter
}

fn row(table: &Table, from: u16) -> impl Iterator<Item = (u16, &Proof)> {
    table
        .range((from, 0)..=(from, u16::MAX))
        .map(|(pair, proof)| (pair.1, proof))
}

/// The Floyd-Warshall algorithm.
fn closure(mut table: Table, events: usize) -> Table {
    for middle in 0..events as u16 {
        let into = Vec::from_iter(
            (0..events as u16).filter_map(|from| Some((from, table.get(&(from, middle))?.clone()))),
        );
        let onward = Vec::from_iter(row(&table, middle).map(|(to, proof)| (to, proof.clone())));
        for ((from, first), (to, second)) in itertools::iproduct!(&into, &onward) {
            offer(
                &mut table,
                (*from, *to),
                first.edges.saturating_add(second.edges),
                || first.then(second),
            );
        }
    }
    table
}

/// How much a relation says about why two events are ordered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It only selects pairs, by their kinds, threads or locations.
    Filter,
    Program,
    Communication,
}

struct Unfolder<'a> {
    execution: &'a Execution,
    names: Vec<Option<&'a Name>>,
    weights: Vec<Weight>,
    needed: Vec<bool>,
    tables: Vec<Table>,
}

fn is_basic(name: &Name) -> bool {
    matches!(name.as_str(), "rf" | "co" | "fr" | "rmw")
}

impl Unfolder<'_> {
    fn basic_name(&self, node: NodeId) -> Option<&Name> {
        self.names[node.index()].filter(|name| is_basic(name))
    }

    fn need(&mut self, root: NodeId) {
        let (plan, mut pending) = (&self.execution.plan, vec![root]);
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut self.needed[node.index()], true)
                || self.basic_name(node).is_some()
            {
                continue;
            }
            match plan.nodes[node.index()] {
                Node::Variable(index, _) if plan.fixpoints[index].is_monotone => {
                    let definition = |task: &Task| {
                        if let Task::Assign(_, value) = task {
                            Some(*value)
                        } else {
                            None
                        }
                    };
                    pending.extend(plan.fixpoints[index].body.iter().filter_map(definition));
                    pending.extend(&plan.fixpoints[index].variables);
                }
                ref other => pending.extend(other.operands()),
            }
        }
    }

    /// Says whether any variable got a shorter proof.
    fn run(&mut self, tasks: &[Task]) -> bool {
        let (execution, mut improved) = (self.execution, false);
        for task in tasks {
            match *task {
                Task::Compute(node) if self.needed[node.index()] => {
                    self.tables[node.index()] = self.table(node)
                }
                Task::Solve(index) => while self.run(&execution.plan.fixpoints[index].body) {},
                Task::Assign(variable, value) if self.needed[variable.index()] => {
                    for (pair, proof) in self.tables[value.index()].clone() {
                        improved |= offer(
                            &mut self.tables[variable.index()],
                            pair,
                            proof.edges,
                            || proof,
                        );
                    }
                }
                _ => {}
            }
        }
        improved
    }

    fn table(&self, id: NodeId) -> Table {
        let (node, pairs) = (
            &self.execution.plan.nodes[id.index()],
            self.execution.node(id),
        );
        let of = |operand: NodeId| &self.tables[operand.index()];
        let basic = |name: &str| {
            let proof = |pair: Pair| {
                if pair.0 == pair.1 && self.weights[id.index()] != Weight::Communication {
                    Proof::new(0, Why::Stay)
                } else {
                    Proof::new(1, Why::Edge(pair, name.into()))
                }
            };
            pairs.iter().map(|&pair| (pair, proof(pair))).collect()
        };
        let own = self.names[id.index()];
        if let Some(name) = self.basic_name(id) {
            return basic(name);
        }
        let mut table = Table::new();
        match *node {
            Node::Union(a, b) => of(a).iter().chain(of(b)).for_each(|(&pair, proof)| {
                _ = offer(&mut table, pair, proof.edges, || proof.clone())
            }),
            Node::Intersection(a, b) => {
                let (main, other) = if self.weights[b.index()] > self.weights[a.index()] {
                    (b, a)
                } else {
                    (a, b)
                };
                table.extend(of(main).iter().filter_map(|(&pair, proof)| {
                    match of(other).get(&pair)? {
                        _ if self.weights[other.index()] == Weight::Filter => {
                            Some((pair, proof.clone()))
                        }
                        second => Some((
                            pair,
                            Proof::new(proof.edges, Why::Both(proof.clone(), second.clone())),
                        )),
                    }
                }));
            }
            Node::Solved(variable) if of(variable).len() < pairs.len() => {
                return basic(own.map_or("rec", Name::as_str));
            }
            Node::Difference(a, _) | Node::Solved(a) => table = of(a).clone(),
            Node::Sequence(a, b) => {
                for (&(from, middle), first) in of(a) {
                    for (to, second) in row(of(b), middle) {
                        offer(
                            &mut table,
                            (from, to),
                            first.edges.saturating_add(second.edges),
                            || first.then(second),
                        );
                    }
                }
            }
            Node::Inverse(a) => table.extend(of(a).iter().map(|(&(from, to), proof)| {
                (
                    (to, from),
                    Proof::new(proof.edges, Why::Backwards(proof.clone())),
                )
            })),
            Node::Closure(a) => table = closure(of(a).clone(), self.execution.events.len()),
            Node::Primitive(primitive) => return basic(primitive.name()),
            _ => return basic(own.map_or("pair", Name::as_str)),
        }
        table.retain(|pair, _| pairs.binary_search(pair).is_ok());
        for proof in table.values_mut().filter(|proof| proof.edges > 0) {
            if let Some(name) = own {
                *proof = Proof::new(proof.edges, Why::Named(name.clone(), proof.clone()));
            }
        }
        table
    }
}

/// Adds a proof's edges to `out`. With `closes`, a pair that is in two relations comes back by the
/// second.
fn flatten(
    proof: &Proof,
    backwards: bool,
    closes: bool,
    within: &mut Vec<Name>,
    out: &mut Vec<Edge>,
) {
    match &*proof.why {
        Why::Stay => {}
        Why::Edge((a, b), relation) => {
            let (from, to) = if backwards { (*b, *a) } else { (*a, *b) };
            let within = itertools::Itertools::unique(within.iter().rev())
                .cloned()
                .collect();
            out.push(Edge {
                from: from.into(),
                to: to.into(),
                relation: relation.clone(),
                inverse: backwards,
                fence: None,
                within,
            });
        }
        Why::Then(first, second) => {
            let parts = if backwards {
                [second, first]
            } else {
                [first, second]
            };
            parts
                .into_iter()
                .for_each(|part| flatten(part, backwards, false, within, out));
        }
        Why::Backwards(inner) => flatten(inner, !backwards, closes, within, out),
        Why::Both(main, other) => {
            flatten(main, backwards, false, within, out);
            if closes {
                flatten(other, !backwards, false, within, out);
            }
        }
        Why::Named(name, inner) => {
            within.push(name.clone());
            flatten(inner, backwards, closes, within, out);
            within.pop();
        }
    }
}

/// Whether a check's relation has the check's property.
pub(super) fn passes(execution: &Execution, check: &Check) -> bool {
    let pairs = execution.node(check.node);
    match check.test {
        Test::Empty => pairs.is_empty(),
        Test::Irreflexive => pairs.iter().all(|(a, b)| a != b),
        Test::Acyclic => {
            shortest_cycle(pairs.iter().map(|&pair| (pair, "")), execution.events.len()).is_empty()
        }
    }
}

fn shortest(table: &Table, cyclic: bool) -> Vec<Edge> {
    let offending = table.iter().filter(|((a, b), _)| !cyclic || a == b);
    let mut edges = Vec::new();
    if let Some((_, proof)) = offending.min_by_key(|(_, proof)| proof.edges) {
        flatten(proof, false, !cyclic, &mut Vec::new(), &mut edges);
    }
    edges
}

/// A shortest cycle of labelled pairs; empty if there is none.
pub(super) fn shortest_cycle<'a>(
    edges: impl Iterator<Item = (Pair, &'a str)>,
    events: usize,
) -> Vec<Edge> {
    let table = edges
        .map(|(pair, name)| (pair, Proof::new(1, Why::Edge(pair, name.into()))))
        .collect();
    shortest(&closure(table, events), true)
}

/// A shortest cycle that breaks an axiom.
pub(super) fn cycle(execution: &Execution, axiom: &Check) -> Vec<Edge> {
    let (plan, count) = (&execution.plan, execution.plan.nodes.len());
    if axiom.negated {
        return Vec::new();
    }
    let mut names = vec![None; count];
    for binding in &plan.bindings {
        if names[binding.node.index()].is_none() || is_basic(&binding.name) {
            names[binding.node.index()] = Some(&binding.name);
        }
    }
    let mut weights: Vec<Weight> = Vec::with_capacity(count);
    for node in &plan.nodes {
        use Primitive::{
            DifferentValues, External, Identity, Internal, ReadsFrom, SameInstance, SameLocation,
        };
        weights.push(match *node {
            Node::Chosen(_) | Node::Variable(..) | Node::Primitive(ReadsFrom) => {
                Weight::Communication
            }
            Node::Primitive(
                Identity | SameLocation | Internal | External | DifferentValues | SameInstance,
            ) => Weight::Filter,
            Node::Primitive(primitive) if !primitive.is_set() => Weight::Program,
            Node::Literal(ref pairs) if pairs.iter().any(|(a, b)| a != b) => Weight::Program,
            Node::Difference(left, _) => weights[left.index()],
            Node::Product(..) | Node::Domain(_) | Node::Range(_) => Weight::Filter,
            _ => node
                .operands()
                .map(|operand| weights[operand.index()])
                .max()
                .unwrap_or(Weight::Filter),
        });
    }
    let mut unfolder = Unfolder {
        execution,
        names,
        weights,
        needed: vec![false; count],
        tables: vec![Table::new(); count],
    };
    unfolder.need(axiom.node);
    unfolder.run(&plan.tasks);
    let table = unfolder.tables.swap_remove(axiom.node.index());
    let table = if axiom.test == Test::Acyclic {
        closure(table, execution.events.len())
    } else {
        table
    };
    tidy(execution, shortest(&table, axiom.test != Test::Empty))
}

/// Joins the two steps of program order around a fence, and starts a cycle at its first access.
pub(super) fn tidy(execution: &Execution, mut edges: Vec<Edge>) -> Vec<Edge> {
    let is_fence = |event: usize| execution.events[event].kind == Kind::Fence;
    if edges
        .first()
        .zip(edges.last())
        .is_some_and(|(first, last)| first.from == last.to)
    {
        let start =
            (0..edges.len()).min_by_key(|&index| (is_fence(edges[index].from), edges[index].from));
        edges.rotate_left(start.unwrap_or(0));
    }
    let is_plain_po = |edge: &Edge| edge.relation == "po" && !edge.inverse && edge.fence.is_none();
    edges.dedup_by(|second, first| {
        let joins = is_plain_po(first) && is_plain_po(second) && is_fence(first.to);
        if joins {
            (first.fence, first.to) = (Some(first.to), second.to);
        }
        joins
    });
    edges
}
