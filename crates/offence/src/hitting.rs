//! The cheapest set that has a member of each of some sets, by branch and bound.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

/// A cheapest set of indices into `costs` that meets every clause, none of which is empty. The
/// search ends early if it finds one that costs `floor`, which the caller knows cannot be beaten.
pub(crate) fn cheapest(clauses: &[FixedBitSet], costs: &[u32], floor: u32) -> (FixedBitSet, u32) {
    let empty = FixedBitSet::with_capacity(costs.len());
    let mut search = Search {
        costs,
        floor,
        best: (empty.clone(), u32::MAX),
    };
    search.branch(clauses.to_vec(), empty, 0);
    search.best
}

struct Search<'a> {
    costs: &'a [u32],
    floor: u32,
    best: (FixedBitSet, u32),
}

impl Search<'_> {
    /// `open` has the clauses that `chosen` does not meet, less the members that are ruled out.
    fn branch(&mut self, mut open: Vec<FixedBitSet>, chosen: FixedBitSet, cost: u32) {
        open.sort_by_cached_key(|clause| clause.count_ones(..));
        let Some(shortest) = open.first() else {
            if cost < self.best.1 {
                self.best = (chosen, cost);
            }
            return;
        };
        let meets = |member: usize| open.iter().filter(|clause| clause.contains(member)).count();
        for member in shortest
            .ones()
            .sorted_by_key(|member| (self.costs[*member], std::cmp::Reverse(meets(*member))))
        {
            if self.best.1 <= self.floor
                || self
                    .lower_bound(&open)
                    .is_none_or(|bound| cost + bound >= self.best.1)
            {
                return;
            }
            let mut more = chosen.clone();
            more.insert(member);
            self.branch(
                open.iter()
                    .filter(|clause| !clause.contains(member))
                    .cloned()
                    .collect(),
                more,
                cost + self.costs[member],
            );
            open.iter_mut().for_each(|clause| clause.remove(member));
        }
    }

    /// Charges each clause the least that any of its members has left to give. `None` if a clause
    /// cannot be met.
    fn lower_bound(&self, open: &[FixedBitSet]) -> Option<u32> {
        let mut left = self.costs.to_vec();
        open.iter().try_fold(0, |bound, clause| {
            let charge = clause.ones().map(|member| left[member]).min()?;
            clause.ones().for_each(|member| left[member] -= charge);
            Some(bound + charge)
        })
    }
}
