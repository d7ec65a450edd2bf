//! Evaluates a plan on sets of pairs, straight from the definitions.

use litmuskit_cat::{Node, NodeId, Plan, Task, Test};
use std::collections::BTreeSet;

/// A relation between events, by their numbers.
pub(crate) type Pairs = BTreeSet<(usize, usize)>;

fn sequence(first: &Pairs, second: &Pairs) -> Pairs {
    let mut pairs = Pairs::new();
    for &(from, middle) in first {
        let onward = second.range((middle, 0)..(middle + 1, 0));
        pairs.extend(onward.map(|&(_, to)| (from, to)));
    }
    pairs
}

fn closure(steps: &Pairs) -> Pairs {
    let mut pairs = steps.clone();
    let mut newest = steps.clone();
    while !newest.is_empty() {
        newest = &sequence(&newest, steps) - &pairs;
        pairs.extend(&newest);
    }
    pairs
}

pub(crate) fn has_property(test: Test, pairs: &Pairs) -> bool {
    match test {
        Test::Acyclic => has_property(Test::Irreflexive, &closure(pairs)),
        Test::Irreflexive => pairs.iter().all(|(from, to)| from != to),
        Test::Empty => pairs.is_empty(),
    }
}

/// The value of each essential node, given those of the primitives, tags and choices.
pub(crate) fn evaluate(plan: &Plan, leaf: &dyn Fn(&Node) -> Pairs) -> Vec<Pairs> {
    let mut values = vec![Pairs::new(); plan.essential_nodes().len()];
    run(plan, plan.essential_tasks(), leaf, &mut values);
    values
}

/// Says whether a variable has changed.
fn run(plan: &Plan, tasks: &[Task], leaf: &dyn Fn(&Node) -> Pairs, values: &mut [Pairs]) -> bool {
    let mut has_changed = false;
    for &task in tasks {
        match task {
            Task::Compute(node) => {
                values[node.index()] = compute(&plan.nodes[node.index()], leaf, values);
            }
            Task::Assign(variable, definition) => {
                has_changed |= values[variable.index()] != values[definition.index()];
                values[variable.index()] = values[definition.index()].clone();
            }
            Task::Solve(index) => {
                let fixpoint = &plan.fixpoints[index];
                for variable in &fixpoint.variables {
                    values[variable.index()].clear();
                }
                while run(plan, &fixpoint.body, leaf, values) {}
            }
        }
    }
    has_changed
}

fn compute(node: &Node, leaf: &dyn Fn(&Node) -> Pairs, values: &[Pairs]) -> Pairs {
    let of = |node: NodeId| &values[node.index()];
    match *node {
        Node::Empty => Pairs::new(),
        Node::Union(a, b) => of(a) | of(b),
        Node::Intersection(a, b) => of(a) & of(b),
        Node::Difference(a, b) => of(a) - of(b),
        Node::Sequence(a, b) => sequence(of(a), of(b)),
        Node::Product(a, b) => {
            let pairs = itertools::iproduct!(of(a), of(b));
            pairs.map(|(&(from, _), &(to, _))| (from, to)).collect()
        }
        Node::Inverse(a) => of(a).iter().map(|&(from, to)| (to, from)).collect(),
        Node::Closure(a) => closure(of(a)),
        Node::Domain(a) => of(a).iter().map(|&(from, _)| (from, from)).collect(),
        Node::Range(a) => of(a).iter().map(|&(_, to)| (to, to)).collect(),
        Node::Solved(a) => of(a).clone(),
        _ => leaf(node),
    }
}
