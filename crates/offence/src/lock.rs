//! The technique that wraps each conflicting access in its location's lock.

use crate::accesses::Accesses;
use crate::repair::{Change, Gap, Repair};
use itertools::Itertools;
use litmuskit_arch::vocabulary::FenceId;
use litmuskit_format::Name;
use petgraph::unionfind::UnionFind;

/// A lock for each conflicting access. Locations that one instruction may reach share theirs. Taking a lock inside a
/// reservation would break it, so accesses there get a full fence on each side instead.
pub(crate) fn locks(accesses: &Accesses, full_fence: FenceId) -> Vec<Repair> {
    let locations = &accesses.program.locations;
    let conflicting = || {
        accesses.all.iter().zip(&accesses.conflicts).filter(|(_, others)| !others.is_empty()).map(|(access, _)| access)
    };
    let mut groups = UnionFind::new(locations.len());
    for ((a, _), (b, _)) in conflicting().flat_map(|access| access.cells.iter().tuple_windows()) {
        groups.union(a.index(), b.index());
    }
    let mut prefix = "lock_".to_owned();
    while locations.iter().any(|location| location.name.starts_with(&prefix)) {
        prefix.push('_');
    }
    let mut repairs = Vec::new();
    for access in conflicting() {
        let (thread, line) = (access.thread, access.line);
        if accesses.is_in_reservation(access) {
            repairs.extend([Gap::before(thread, line), Gap::after(thread, line)].map(|gap| gap.fence(full_fence)));
        } else {
            let lock = Name::from(format!("{prefix}{}", locations[groups.find(access.cells[0].0.index())].name));
            repairs.push(Repair { thread, line, change: Change::Lock(lock) });
        }
    }
    repairs
}
