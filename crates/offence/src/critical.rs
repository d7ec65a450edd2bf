//! Finds the program-order pairs that lie on critical cycles.
//!
//! A critical cycle runs through program order and conflicts. It has at most two accesses in a
//! thread, to different locations, and at most three to a location (Shasha and Snir, as in Alglave
//! and Maranget, CAV 2011).

use crate::accesses::{AccessId, AccessPair, Accesses, Region};
use litmuskit_arch::vocabulary::Dir;
use litmuskit_format::ThreadId;

/// Finding one is NP-hard. After this many steps a pair is taken to be on a cycle, which can only
/// add protection.
const STEPS_PER_PAIR: u32 = 20_000;

/// Every pair that is on a critical cycle.
pub(crate) fn critical_pairs(accesses: &Accesses) -> Vec<AccessPair> {
    let pairs = accesses.pairs();
    pairs.filter(|&pair| is_critical(accesses, pair)).collect()
}

fn is_critical(accesses: &Accesses, pair: AccessPair) -> bool {
    if !accesses.has_conflict(pair.first) || !accesses.has_conflict(pair.second) {
        return false;
    }
    let second = &accesses[pair.second];
    let mut search = CycleSearch {
        accesses,
        goal: pair.first,
        regions: Vec::from_iter(second.exact_region()),
        steps_left: STEPS_PER_PAIR,
    };
    let used = ThreadSet::default().with(second.thread);
    search.leave(pair.second, used, Stay::TwoAccesses)
}

/// Some threads, a bit each.
#[derive(Clone, Copy, Default)]
struct ThreadSet(u64);

impl ThreadSet {
    fn with(self, thread: ThreadId) -> Self {
        Self(self.0 | (1 << thread.0))
    }

    fn contains(self, thread: ThreadId) -> bool {
        self.0 & (1 << thread.0) != 0
    }

    fn len(self) -> u32 {
        self.0.count_ones()
    }
}

/// How many accesses a cycle has in one thread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stay {
    /// This is of use only for a write between two reads, which do not conflict with each other.
    OneAccess,
    TwoAccesses,
}

/// A depth-first search for the way from the second access of a pair back to the first.
struct CycleSearch<'a> {
    accesses: &'a Accesses<'a>,
    /// The first access of the pair.
    goal: AccessId,
    /// The regions at which the cycle has left a thread so far, as far as they are certain.
    regions: Vec<&'a Region>,
    steps_left: u32,
}

impl CycleSearch<'_> {
    /// Whether the cycle can get from `exit` to the goal through threads outside `used`. `stay` is
    /// the one that it has just made, in the thread of `exit`.
    fn leave(&mut self, exit: AccessId, used: ThreadSet, stay: Stay) -> bool {
        let accesses = self.accesses;
        let may_stay_for_one = stay == Stay::TwoAccesses && accesses[exit].dir == Dir::R;
        for &entry in accesses.conflicts(exit) {
            let is_closed = entry == self.goal && used.len() > 1;
            if is_closed || self.steps_left == 0 {
                return true;
            }
            self.steps_left -= 1;
            let thread = accesses[entry].thread;
            if used.contains(thread) {
                continue;
            }
            let used = used.with(thread);
            if may_stay_for_one && self.leave(entry, used, Stay::OneAccess) {
                return true;
            }
            if self.pass_through(entry, used) {
                return true;
            }
        }
        false
    }

    /// Whether the cycle can get to the goal by going from `entry` to a later access of its thread.
    fn pass_through(&mut self, entry: AccessId, used: ThreadSet) -> bool {
        let accesses = self.accesses;
        for AccessPair { second: exit, .. } in accesses.pairs_from(entry) {
            if !accesses.has_conflict(exit) {
                continue;
            }
            let depth = self.regions.len();
            if let Some(region) = accesses[exit].exact_region() {
                if self.regions.contains(&region) {
                    continue;
                }
                self.regions.push(region);
            }
            if self.leave(exit, used, Stay::TwoAccesses) {
                return true;
            }
            self.regions.truncate(depth);
        }
        false
    }
}
