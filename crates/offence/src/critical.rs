//! Finds the program-order pairs that lie on critical cycles.
//!
//! A critical cycle runs through program order and conflicts. It has at most two accesses in a
//! thread, to different locations, and at most three to a location (Shasha and Snir, as in Alglave
//! and Maranget, CAV 2011).

use crate::accesses::{AccessId, Accesses, Cell};
use litmuskit_arch::vocabulary::Dir;

/// Finding one is NP-hard. After this many steps a pair is taken to be on a cycle, which can only
/// add protection.
const STEPS_PER_PAIR: u32 = 20_000;

/// Two accesses of one thread, in program order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub first: AccessId,
    pub second: AccessId,
}

/// Every pair that is on a critical cycle.
pub(crate) fn critical_pairs(accesses: &Accesses) -> Vec<Pair> {
    let pairs = (0..accesses.all.len())
        .flat_map(|first| hops(accesses, first).map(move |second| Pair { first, second }));
    let is_critical = |pair: &Pair| {
        let (second, goal) = (&accesses.all[pair.second], pair.first);
        let mut search = Search {
            accesses,
            goal,
            cells: Vec::from_iter(second.cell()),
            steps: STEPS_PER_PAIR,
        };
        !accesses.conflicts[goal].is_empty()
            && search.leave(pair.second, 1 << second.thread.0, true)
    };
    pairs.filter(is_critical).collect()
}

/// The accesses by which a cycle that enters a thread at `entry` can leave it.
fn hops<'a>(accesses: &'a Accesses, entry: AccessId) -> impl Iterator<Item = AccessId> + 'a {
    let leaves = move |exit: &AccessId| {
        !accesses.conflicts[*exit].is_empty()
            && !accesses.same_cell(&accesses.all[entry], &accesses.all[*exit])
    };
    accesses.later[entry].iter().copied().filter(leaves)
}

struct Search<'a> {
    accesses: &'a Accesses<'a>,
    goal: AccessId,
    /// The cells that the cycle has been through.
    cells: Vec<&'a Cell>,
    steps: u32,
}

impl Search<'_> {
    /// Whether the cycle can get from `exit` to the goal through threads outside `used`. A thread
    /// with one access is of use only as a write between two reads, which do not conflict with each
    /// other; `relay` allows one.
    fn leave(&mut self, exit: AccessId, used: u64, relay: bool) -> bool {
        let accesses = self.accesses;
        for &entry in &accesses.conflicts[exit] {
            if (entry == self.goal && used.count_ones() > 1) || self.steps == 0 {
                return true;
            }
            self.steps -= 1;
            let thread = 1 << accesses.all[entry].thread.0;
            if used & thread != 0 {
                continue;
            }
            if relay && accesses.all[exit].dir == Dir::R && self.leave(entry, used | thread, false)
            {
                return true;
            }
            for next in hops(accesses, entry) {
                let (cell, depth) = (accesses.all[next].cell(), self.cells.len());
                if cell.is_none_or(|cell| !self.cells.contains(&cell)) {
                    self.cells.extend(cell);
                    if self.leave(next, used | thread, true) {
                        return true;
                    }
                    self.cells.truncate(depth);
                }
            }
        }
        false
    }
}
