//! Chooses the gaps in which to put fences, so that some pairs of accesses are kept in order.

use crate::accesses::{AccessPair, Accesses};
use crate::fragile::is_open;
use crate::repair::{Gap, PlacedFence, Repair};
use itertools::Itertools;
use litmuskit_arch::idioms::Hardening;
use litmuskit_arch::vocabulary::FenceId;

/// That a pair needs a fence, or a full one, on every path between its accesses.
#[derive(Clone, Copy)]
pub(crate) struct WantedFence {
    pub pair: AccessPair,
    pub fence: FenceId,
}

/// Places the fences of one program.
pub(crate) struct Fencer<'a> {
    accesses: &'a Accesses<'a>,
    full_fence: FenceId,
    /// If given, what it says separates a pair in the code as it stands counts as a fence.
    pub existing: Option<&'a Hardening>,
    /// The fences so far.
    pub placed: Vec<PlacedFence>,
}

impl<'a> Fencer<'a> {
    /// One that has placed nothing, and relies on nothing in the code.
    pub fn new(accesses: &'a Accesses<'a>, full_fence: FenceId) -> Self {
        Self {
            accesses,
            full_fence,
            existing: None,
            placed: Vec::new(),
        }
    }

    /// Adds fences until each pair has what it wants, and gives them all.
    ///
    /// Full fences go first, since they serve every pair. Taking pairs by their second access and
    /// fencing as late as possible gives the fewest in straight-line code.
    pub fn fence(mut self, mut wanted: Vec<WantedFence>) -> Vec<Repair> {
        wanted.sort_by_key(|wanted| (wanted.fence != self.full_fence, wanted.pair.second));
        for WantedFence { pair, fence } in wanted {
            let strong_enough = self
                .placed
                .iter()
                .filter(|placed| placed.fence == fence || placed.fence == self.full_fence)
                .map(|placed| placed.gap)
                .collect_vec();
            if is_open(self.accesses, self.existing, pair, &strong_enough) {
                let gap = self.gap_for(pair);
                self.placed.push(PlacedFence { gap, fence });
            }
        }
        self.placed.into_iter().map(Repair::from).collect()
    }

    /// The same, where each pair wants a full fence.
    pub fn fence_fully(self, pairs: &[AccessPair]) -> Vec<Repair> {
        let fence = self.full_fence;
        let wanted = pairs.iter().map(|&pair| WantedFence { pair, fence });
        self.fence(wanted.collect())
    }

    /// A gap that is on every path between a pair's accesses. It is just before the second, unless
    /// that is in a loop without the first, which a fence would only slow down.
    fn gap_for(&self, pair: AccessPair) -> Gap {
        let first = &self.accesses[pair.first];
        let second = &self.accesses[pair.second];
        let flow = self.accesses.flow(first.thread);
        let without_first = flow.reach(second.line, |line| line != first.line);
        if without_first.contains(second.line) {
            Gap::after(first.thread, first.line)
        } else {
            Gap::before(first.thread, second.line)
        }
    }
}
