//! Reads off a model's plan whether a chain of dependencies is as good to it as a single one.
//!
//! That is so if it only forbids cycles of dependencies and `rf`, as `cpp20` does for a check.

use super::cycles::{includes, is_primitive};
use super::spread::{Change, Spread};
use litmuskit_cat::{Check, Node, NodeId, Plan, Primitive, Test};

/// What a chain is made of. `data-value` is a part of `data`.
const LINKS: [Primitive; 4] = [
    Primitive::ReadsFrom,
    Primitive::Address,
    Primitive::Data,
    Primitive::Control,
];

/// Whether an allowed execution stays allowed, with its flags, when an event comes to depend on a load
/// from which a chain of dependencies leads to it already.
pub(crate) fn follows_chains(plan: &Plan) -> bool {
    let change_of = |node: &Node| {
        let is_dependency = matches!(node, Node::Primitive(primitive) if primitive.is_dependency());
        is_dependency.then_some(Change::GROWS)
    };
    let changes: Vec<Option<Change>> = plan.nodes.iter().map(change_of).collect();
    let Some(breakable) = Spread::of(plan, &changes, Change::GROWS).breakable_axioms() else {
        return false;
    };
    let is_against_chains = |axiom: &Check| {
        axiom.test == Test::Acyclic && !axiom.negated && has_only_chains(plan, axiom.node)
    };
    let has_every_link = |axiom: &Check| {
        let has_link = |&link| includes(plan, axiom.node, &|node| is_primitive(plan, node, link));
        LINKS.iter().all(has_link)
    };
    let mut axioms = breakable.iter().map(|&index| &plan.checks[index]);
    plan.question.is_none() && axioms.clone().all(is_against_chains) && axioms.any(has_every_link)
}

/// Whether each pair of a node is plainly the two ends of a chain.
fn has_only_chains(plan: &Plan, node: NodeId) -> bool {
    match plan.nodes[node.index()] {
        Node::Primitive(primitive) => {
            LINKS.contains(&primitive) || primitive == Primitive::ValueData
        }
        Node::Union(a, b) | Node::Sequence(a, b) => {
            has_only_chains(plan, a) && has_only_chains(plan, b)
        }
        _ => false,
    }
}
