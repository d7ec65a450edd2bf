//! Works out from a plan what giving one read other tags can do to each check.
//!
//! A set that is made of tags and kinds alone is known exactly: the read leaves it, joins it, or
//! neither. That [spreads](super::spread) to the other nodes.

use super::sets::memberships_of_read;
use super::spread::{Change, Spread};
use crate::Simulator;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::Plan;
use smallvec::SmallVec;

/// The tags that a read has, and those that it is to get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Retagging {
    pub old: Tags,
    pub new: Tags,
}

/// The only axioms that may hold before a retagging and fail after it, as indices of the checks of
/// [`Simulator::whole`]. They can do so only because the read has left some set.
///
/// There is nothing if an axiom may fail because it has joined one, as when a relaxed read is made
/// an acquire. Nor is there if a flag may be lowered, or if a choice or a question may notice.
pub(crate) fn axioms_against(
    simulator: &Simulator,
    program: &Program,
    retagging: Retagging,
) -> Option<SmallVec<[usize; 4]>> {
    let mut breakable = SmallVec::new();
    // Each plan begins with the checks of the one before it, so the last has them all.
    for plan in &simulator.simplest {
        let sets = changes_of_sets(plan, program, retagging);
        let by_joining = Spread::of(plan, &sets, Change::GROWS).breakable_axioms()?;
        if !by_joining.is_empty() {
            return None;
        }
        breakable = Spread::of(plan, &sets, Change::SHRINKS).breakable_axioms()?;
    }
    Some(breakable)
}

/// What happens to each node that is a set of tags and kinds alone.
fn changes_of_sets(plan: &Plan, program: &Program, retagging: Retagging) -> Vec<Option<Change>> {
    let before = memberships_of_read(plan, program, retagging.old);
    let after = memberships_of_read(plan, program, retagging.new);
    let change = |(was_member, is_member): (Option<bool>, Option<bool>)| {
        Some(Change {
            shrinks: was_member? && !is_member?,
            grows: is_member? && !was_member?,
        })
    };
    before.into_iter().zip(after).map(change).collect()
}
