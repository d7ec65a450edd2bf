//! Shows from the paths alone that no thread can wait for a lock for ever.
//!
//! A thread waits for ever only for a lock that stays held. If no thread finishes with a lock, and
//! threads stop at nothing but locks, then the holder is itself waiting for one. So some locks form
//! a cycle, in which each is held while the next is awaited.

use super::{End, Extent, Path, Tree};
use crate::EventKind;
use itertools::Itertools;
use litmuskit_arch::ir::{MarkKind, Op};
use litmuskit_arch::{Program, Thread};

/// A thread may hold one lock while it waits for another.
struct Nesting {
    held: Extent,
    awaited: Extent,
}

/// Whether every thread is sure to finish. All the stretches of the tree must have been run.
pub(super) fn is_free_of_deadlock(program: &Program, tree: &Tree) -> bool {
    let mut nestings = Vec::new();
    for stretch in tree.stretches() {
        let Some(ending) = stretch.ending() else {
            continue;
        };
        let held = held_locks(&program.threads[stretch.thread.index()], &ending.path);
        match ending.end {
            End::Finished if held.is_empty() => {}
            End::Blocked { lock: awaited, .. } => {
                nestings.extend(held.into_iter().map(|held| Nesting { held, awaited }));
            }
            _ => return false,
        }
    }
    has_no_cycle(nestings)
}

/// The locks that a path takes more often than it releases them.
fn held_locks(code: &Thread, path: &Path) -> Vec<Extent> {
    let mut held = marked_locks(code, path, MarkKind::Takes);
    for released in marked_locks(code, path, MarkKind::Releases) {
        if let Some(position) = held.iter().position(|&lock| lock == released) {
            held.swap_remove(position);
        }
    }
    held
}

/// The lock of each of a path's marks of one kind.
fn marked_locks(code: &Thread, path: &Path, wanted: MarkKind) -> Vec<Extent> {
    let mut locks = Vec::new();
    for action in &path.actions {
        if action.kind == EventKind::Mark
            && let Op::Mark { kind, .. } = code.steps[action.step].op
            && kind == wanted
        {
            locks.extend(action.extent);
        }
    }
    locks
}

/// Drops each nesting whose awaited lock no other holds, for as long as there is one.
fn has_no_cycle(mut nestings: Vec<Nesting>) -> bool {
    loop {
        let held = nestings.iter().map(|nesting| nesting.held).collect_vec();
        nestings.retain(|nesting| held.contains(&nesting.awaited));
        if nestings.len() == held.len() {
            return nestings.is_empty();
        }
    }
}
