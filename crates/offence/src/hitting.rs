//! The cheapest set that has a member of each of some sets, by branch and bound.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use std::cmp::Reverse;

/// Some indices into a list of costs, and what they cost together.
#[derive(Clone)]
pub(crate) struct CostedSet {
    pub members: FixedBitSet,
    pub cost: u32,
}

/// A cheapest set of indices into `costs` that meets every clause, none of which is empty. The
/// search ends early if it finds one that costs `floor`, which the caller knows cannot be beaten.
pub(crate) fn cheapest(clauses: &[FixedBitSet], costs: &[u32], floor: u32) -> CostedSet {
    let empty = CostedSet {
        members: FixedBitSet::with_capacity(costs.len()),
        cost: 0,
    };
    let mut search = HittingSearch {
        costs,
        floor,
        best: CostedSet {
            cost: u32::MAX,
            ..empty.clone()
        },
    };
    search.branch(clauses.to_vec(), empty);
    search.best
}

struct HittingSearch<'a> {
    costs: &'a [u32],
    floor: u32,
    /// The cheapest set so far that meets every clause. Until there is one, its cost is the most.
    best: CostedSet,
}

impl HittingSearch<'_> {
    /// Looks among the sets that include `chosen`. `open` has the clauses that it does not meet,
    /// less the members that are ruled out.
    fn branch(&mut self, mut open: Vec<FixedBitSet>, chosen: CostedSet) {
        open.sort_by_cached_key(|clause| clause.count_ones(..));
        let Some(shortest) = open.first() else {
            if chosen.cost < self.best.cost {
                self.best = chosen;
            }
            return;
        };
        // Some member of the shortest clause must be taken. The cheapest are tried first, and among
        // those the ones that meet the most clauses.
        let rank = |&member: &usize| {
            let met = open.iter().filter(|clause| clause.contains(member)).count();
            (self.costs[member], Reverse(met))
        };
        for member in shortest.ones().sorted_by_key(rank) {
            if !self.may_improve(&open, chosen.cost) {
                return;
            }
            let mut more = chosen.clone();
            more.members.insert(member);
            more.cost += self.costs[member];
            let still_open = open.iter().filter(|clause| !clause.contains(member));
            self.branch(still_open.cloned().collect(), more);
            // Every set with this member has now been looked at.
            for clause in &mut open {
                clause.remove(member);
            }
        }
    }

    /// Whether a set that costs so much already may meet the `open` clauses too, and beat the best.
    fn may_improve(&self, open: &[FixedBitSet], cost: u32) -> bool {
        if self.best.cost <= self.floor {
            return false;
        }
        self.lower_bound(open)
            .is_some_and(|bound| cost + bound < self.best.cost)
    }

    /// No more than it costs to meet these clauses; `None` if one cannot be met.
    ///
    /// Each clause is charged the least that any of its members has left of its cost, and each of
    /// its members gives up that much. So no member's cost is counted twice.
    fn lower_bound(&self, open: &[FixedBitSet]) -> Option<u32> {
        let mut left = self.costs.to_vec();
        let mut bound = 0;
        for clause in open {
            let charge = clause.ones().map(|member| left[member]).min()?;
            for member in clause.ones() {
                left[member] -= charge;
            }
            bound += charge;
        }
        Some(bound)
    }
}
