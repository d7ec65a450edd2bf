//! Reads off a model's plan whether it rules out every cycle of program order and `rf`.
//!
//! Only the plainest ways of saying so are recognised. Missing another costs a needless search for
//! such cycles, and nothing more.

use litmuskit_cat::{Node, NodeId, Plan, Primitive, Test};
use std::collections::BTreeSet;

/// Whether the model may allow a cycle of program order and `rf`, in a test whose threads read only
/// so many places.
pub(crate) fn may_allow_cycle(plan: &Plan, places: usize) -> bool {
    let is_program_order = |node| is_primitive(plan, node, Primitive::ProgramOrder);
    if forbids_cycles(plan, &is_program_order) {
        return false;
    }
    // With a single place to read, the cycle would be one of `po & loc` and `rf`.
    let is_order_at_one_location = |node: NodeId| match plan.nodes[node.index()] {
        Node::Intersection(a, b) => {
            is_program_order(a) && is_primitive(plan, b, Primitive::SameLocation)
        }
        _ => false,
    };
    places > 1 || !forbids_cycles(plan, &is_order_at_one_location)
}

/// Whether one axiom plainly forbids every cycle of `rf` and of the order that `is_order` accepts.
fn forbids_cycles(plan: &Plan, is_order: &dyn Fn(NodeId) -> bool) -> bool {
    let is_reads_from = |node| is_primitive(plan, node, Primitive::ReadsFrom);
    plan.axioms()
        .filter(|axiom| axiom.test == Test::Acyclic && !axiom.negated)
        .any(|axiom| {
            includes(plan, axiom.node, is_order) && includes(plan, axiom.node, &is_reads_from)
        })
}

/// Whether a node plainly has all the pairs of some node that `is_part` accepts.
pub(super) fn includes(plan: &Plan, whole: NodeId, is_part: &dyn Fn(NodeId) -> bool) -> bool {
    let mut pending = vec![whole];
    let mut seen = BTreeSet::new();
    while let Some(node) = pending.pop() {
        let is_new = seen.insert(node);
        if !is_new {
            continue;
        }
        if is_part(node) {
            return true;
        }
        match plan.nodes[node.index()] {
            Node::Union(a, b) => pending.extend([a, b]),
            Node::Closure(a) => pending.push(a),
            // `sm` relates each access to itself.
            Node::Sequence(a, b) if is_primitive(plan, b, Primitive::SameAccess) => pending.push(a),
            _ => {}
        }
    }
    false
}

pub(super) fn is_primitive(plan: &Plan, node: NodeId, primitive: Primitive) -> bool {
    plan.nodes[node.index()] == Node::Primitive(primitive)
}
