//! The technique that wraps each conflicting access in its location's lock.

use crate::accesses::{Accesses, StaticAccess};
use crate::critical::critical_pairs;
use crate::fences::Fencer;
use crate::repair::{Change, Repair};
use litmuskit_arch::Program;
use litmuskit_arch::vocabulary::FenceId;
use litmuskit_format::Name;

/// A lock for each conflicting access. Locations that one instruction may reach share theirs.
///
/// Taking a lock inside a reservation would break it, so accesses there go without. The program
/// then has races, and so every critical pair gets a full fence as well.
///
/// No hang is sought in the result. A lock is held over one access, which cannot wait, and a thread
/// holds one at a time. So none waits for ever on a lock that stays held, and the rest is SC.
pub(crate) fn locks(accesses: &Accesses, full_fence: FenceId) -> Vec<Repair> {
    let program = accesses.program;
    let conflicting: Vec<&StaticAccess> = accesses
        .ids()
        .filter(|&id| accesses.has_conflict(id))
        .map(|id| &accesses[id])
        .collect();
    let leaders = group_leaders(program, &conflicting);

    let prefix = unused_prefix(program);
    let mut repairs = Vec::new();
    let mut has_races = false;
    for access in conflicting {
        if accesses.is_in_reservation(access) {
            has_races = true;
            continue;
        }
        let loc = access.regions[0].loc;
        let leader = &program.locations[leaders[loc.index()]];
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

/// For each location, the index of the one that its lock is named after. Locations that one access
/// may reach form a group, and have the same leader.
fn group_leaders(program: &Program, accesses: &[&StaticAccess]) -> Vec<usize> {
    let mut leaders: Vec<usize> = (0..program.locations.len()).collect();
    // When two groups join, the leader of higher rank stays. A tie promotes the first.
    let mut ranks = vec![0; leaders.len()];
    for access in accesses {
        for [one, next] in access.regions.array_windows() {
            let mut kept = leaders[one.loc.index()];
            let mut replaced = leaders[next.loc.index()];
            if ranks[kept] < ranks[replaced] {
                std::mem::swap(&mut kept, &mut replaced);
            } else if ranks[kept] == ranks[replaced] && kept != replaced {
                ranks[kept] += 1;
            }
            for leader in &mut leaders {
                if *leader == replaced {
                    *leader = kept;
                }
            }
        }
    }
    leaders
}
