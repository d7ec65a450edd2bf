//! The technique that wraps each conflicting access in its location's lock.

use crate::accesses::Accesses;
use crate::critical::critical_pairs;
use crate::mapping::place;
use crate::repair::{Change, Repair};
use itertools::Itertools;
use litmuskit_arch::vocabulary::FenceId;
use litmuskit_format::Name;
use petgraph::unionfind::UnionFind;

/// A lock for each conflicting access. Locations that one instruction may reach share theirs.
/// Taking a lock inside a reservation would break it, so accesses there go without. The program
/// then has races, and so every critical pair gets a full fence as well.
pub(crate) fn locks(accesses: &Accesses, full_fence: FenceId) -> Vec<Repair> {
    let locations = &accesses.program.locations;
    let conflicting = || {
        accesses
            .all
            .iter()
            .zip(&accesses.conflicts)
            .filter(|(_, others)| !others.is_empty())
            .map(|(access, _)| access)
    };
    let mut groups = UnionFind::new(locations.len());
    for ((a, _), (b, _)) in conflicting().flat_map(|access| access.cells.iter().tuple_windows()) {
        groups.union(a.index(), b.index());
    }
    let mut prefix = "lock_".to_owned();
    while locations
        .iter()
        .any(|location| location.name.starts_with(&prefix))
    {
        prefix.push('_');
    }
    let (reserved, free): (Vec<_>, Vec<_>) =
        conflicting().partition(|access| accesses.is_in_reservation(access));
    let locks = free.into_iter().map(|access| {
        let lock = Name::from(format!(
            "{prefix}{}",
            locations[groups.find(access.cells[0].0.index())].name
        ));
        Repair {
            thread: access.thread,
            line: access.line,
            change: Change::Lock(lock),
        }
    });
    let pairs = if reserved.is_empty() {
        Vec::new()
    } else {
        critical_pairs(accesses)
    };
    locks
        .chain(place(
            accesses,
            pairs.into_iter().map(|pair| (pair, full_fence)).collect(),
            full_fence,
            None,
            Vec::new(),
        ))
        .collect()
}
