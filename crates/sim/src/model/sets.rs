//! The sets of a plan that are made of tags and kinds alone. They say the same in every execution.

use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Node, NodeId, Plan, Primitive};

/// For each essential node that is such a set, whether it has a read with these tags.
pub(super) fn memberships_of_read(plan: &Plan, program: &Program, tags: Tags) -> Vec<Option<bool>> {
    let mut known: Vec<Option<bool>> = Vec::new();
    for node in plan.essential_nodes() {
        let both = |a: NodeId, b: NodeId| {
            let left = (*known.get(a.index())?)?;
            let right = (*known.get(b.index())?)?;
            Some([left, right])
        };
        let is_member = match *node {
            Node::Tag(ref name) => Some(program.tag_names(tags).any(|own| own == name)),
            Node::Primitive(Primitive::Identity | Primitive::Reads) => Some(true),
            Node::Empty
            | Node::Primitive(Primitive::Writes | Primitive::InitialWrites | Primitive::Fences) => {
                Some(false)
            }
            Node::Union(a, b) => both(a, b).map(|[left, right]| left || right),
            Node::Intersection(a, b) | Node::Sequence(a, b) => {
                both(a, b).map(|[left, right]| left && right)
            }
            Node::Difference(a, b) => both(a, b).map(|[left, right]| left && !right),
            _ => None,
        };
        known.push(is_member);
    }
    known
}
