//! The technique that wraps each conflicting access in its location's lock.

use crate::accesses::{Accesses, StaticAccess};
use crate::critical::critical_pairs;
use crate::fences::Fencer;
use crate::repair::{Change, Repair};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Loc;
use litmuskit_arch::vocabulary::FenceId;
use litmuskit_format::Name;

/// A lock for each conflicting access. Locations that one instruction may reach share theirs.
///
/// Taking a lock inside a reservation would break it, so accesses there go without. The program
/// then has races, and so every critical pair gets a full fence as well.
pub(crate) fn locks(accesses: &Accesses, full_fence: FenceId) -> Vec<Repair> {
    let program = accesses.program;
    let conflicting: Vec<&StaticAccess> = accesses
        .ids()
        .filter(|&id| accesses.has_conflict(id))
        .map(|id| &accesses[id])
        .collect();
    let mut groups = LockGroups::new(program.locations.len());
    for access in &conflicting {
        for [one, next] in access.regions.array_windows() {
            groups.merge(one.loc, next.loc);
        }
    }

    let prefix = unused_prefix(program);
    let mut repairs = Vec::new();
    let mut has_races = false;
    for access in conflicting {
        if accesses.is_in_reservation(access) {
            has_races = true;
            continue;
        }
        let leader = &program.locations[groups.leader(access.regions[0].loc)];
        let lock = Name::from(format!("{prefix}{}", leader.name));
        repairs.push(Repair::of_access(access, Change::Lock(lock)));
    }
    if has_races {
        let fencer = Fencer::new(accesses, full_fence);
        repairs.extend(fencer.fence_fully(&critical_pairs(accesses)));
    }
    repairs
}

/// A start for the names of locks, which no location's name has.
fn unused_prefix(program: &Program) -> String {
    let is_used = |prefix: &str| {
        let mut locations = program.locations.iter();
        locations.any(|location| location.name.starts_with(prefix))
    };
    let mut prefix = "lock_".to_owned();
    while is_used(&prefix) {
        prefix.push('_');
    }
    prefix
}

/// The groups of locations that share a lock, as a union-find forest over their indices. A lock is
/// named after the root of its group.
struct LockGroups {
    parents: Vec<usize>,
    /// For a root, the height of its tree.
    heights: Vec<u32>,
}

impl LockGroups {
    /// So many locations, each in a group of its own.
    fn new(locations: usize) -> Self {
        Self {
            parents: (0..locations).collect(),
            heights: vec![0; locations],
        }
    }

    /// The index of the root of a location's group.
    fn leader(&self, loc: Loc) -> usize {
        let mut index = loc.index();
        while self.parents[index] != index {
            index = self.parents[index];
        }
        index
    }

    /// Hangs the lower tree under the root of the higher, or of two equal ones under the first.
    fn merge(&mut self, first: Loc, second: Loc) {
        let first = self.leader(first);
        let second = self.leader(second);
        if first == second {
            return;
        }
        if self.heights[first] < self.heights[second] {
            self.parents[first] = second;
        } else {
            self.parents[second] = first;
            self.heights[first] = self.heights[first].max(self.heights[second] + 1);
        }
    }
}
