//! Works out from a plan what moving some reads and fences to a thread of their own can do to each
//! check.

use super::spread::{Change, Spread};
use litmuskit_cat::{Node, Plan, Primitive};

/// The only axioms that may hold before such a move and fail after it, as indices of the plan's
/// checks. There is nothing if a flag may be lowered, or if a choice or a question may notice.
pub(crate) fn axioms_against_detaching(plan: &Plan) -> Option<Vec<usize>> {
    let changes: Vec<Option<Change>> = plan.nodes.iter().map(change_of).collect();
    let mut axioms = Vec::new();
    for direction in [Change::SHRINKS, Change::GROWS] {
        axioms.extend(Spread::of(plan, &changes, direction).breakable_axioms()?);
    }
    axioms.sort_unstable();
    axioms.dedup();
    Some(axioms)
}

/// What happens to a primitive. Any relation that is not named here is within one thread.
fn change_of(node: &Node) -> Option<Change> {
    let Node::Primitive(primitive) = *node else {
        return None;
    };
    Some(match primitive {
        Primitive::External => Change::GROWS,
        Primitive::Identity
        | Primitive::SameLocation
        | Primitive::SameObject
        | Primitive::ReadsFrom
        | Primitive::DifferentValues => Change::default(),
        _ if primitive.is_set() => Change::default(),
        _ => Change::SHRINKS,
    })
}
