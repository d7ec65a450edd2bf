//! A cheapest set of repairs, with the proof that none is cheaper.
//!
//! Propose the cheapest set that meets every clause so far, and ask the simulator for an execution
//! that the goal forbids. If there is one, add repairs to the set for as long as some such
//! execution survives. Every solution must have one of the repairs that could not be added, so
//! those are a new clause. The first proposal with no such execution is a cheapest one. The proof
//! assumes only that a repair never makes the model allow more.

use crate::hitting::cheapest;
use fixedbitset::FixedBitSet;

/// What has come of a proposal.
pub(crate) enum Proposal {
    /// It meets the goal.
    Passes,
    /// It does not.
    Fails,
    /// It does not, and it took a closer look than before to see that. So the sets that have passed
    /// so far may fail too.
    FailsFurtherOn,
}

/// Tries sets of repairs, which are of indices into some candidates.
pub(crate) trait Trial {
    type Error;

    /// Whether a set is a solution.
    fn propose(&mut self, set: &FixedBitSet) -> Result<Proposal, Self::Error>;

    /// The same, where it may pass a set that is none. That can only make a clause longer, never wrong.
    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, Self::Error>;

    /// Whether a repair is among the dear ones, which are tried last.
    fn is_dear(&self, repair: usize) -> bool;

    /// Whether a dear repair does all that a cheap one does.
    fn includes(&self, dear: usize, cheap: usize) -> bool;
}

/// A cheapest set that passes, of candidates with these `costs`, which must be in ascending order.
/// Nothing, if even all of them together fail.
pub(crate) fn cheapest_solution<T: Trial>(
    trial: &mut T,
    costs: &[u32],
) -> Result<Option<FixedBitSet>, T::Error> {
    let mut learner = ClauseLearner {
        trial,
        passing: Vec::new(),
    };
    let mut clauses = Vec::new();
    // A further clause never makes the cheapest set cheaper, so each cost is a floor for the next.
    let mut floor = 0;
    loop {
        let proposal = cheapest(&clauses, costs, floor);
        floor = proposal.cost;
        match learner.trial.propose(&proposal.members)? {
            Proposal::Passes => return Ok(Some(proposal.members)),
            Proposal::Fails => {}
            Proposal::FailsFurtherOn => learner.passing.clear(),
        }
        let clause = learner.clause_against(proposal.members)?;
        if clause.is_clear() {
            return Ok(None);
        }
        clauses.push(clause);
    }
}

/// Turns sets of repairs that fail into clauses.
struct ClauseLearner<'a, T> {
    trial: &'a mut T,
    /// Sets that are known to pass, as all that hold one do.
    passing: Vec<FixedBitSet>,
}

impl<T: Trial> ClauseLearner<'_, T> {
    /// Some repairs of which every solution has one, and of which a `failing` set has none.
    fn clause_against(&mut self, mut failing: FixedBitSet) -> Result<FixedBitSet, T::Error> {
        // Cheap repairs are added first, so that clauses hold dear ones and raise the bound quickly.
        let is_dear = |&repair: &usize| self.trial.is_dear(repair);
        let (mut dear, mut cheap): (Vec<_>, Vec<_>) = failing.zeroes().partition(is_dear);
        self.grow(&mut failing, &cheap)?;

        // Where a lighter repair could not be added, neither will the full one be. Not trying can
        // only lengthen the clause.
        cheap.retain(|&repair| !failing.contains(repair));
        dear.retain(|&repair| {
            !cheap
                .iter()
                .any(|&refused| self.trial.includes(repair, refused))
        });
        self.grow(&mut failing, &dear)?;

        let mut left_out = failing;
        left_out.toggle_range(..);
        Ok(left_out)
    }

    /// Adds to a failing set as many of `others` as leave it failing. It tries them all at once,
    /// and then each half.
    fn grow(&mut self, failing: &mut FixedBitSet, others: &[usize]) -> Result<(), T::Error> {
        if others.is_empty() {
            return Ok(());
        }
        let mut more = failing.clone();
        more.extend(others.iter().copied());
        let passes = self.passes(&more)?;
        if !passes {
            *failing = more;
        } else if others.len() > 1 {
            let (first, second) = others.split_at(others.len() / 2);
            self.grow(failing, first)?;
            self.grow(failing, second)?;
        }
        Ok(())
    }

    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, T::Error> {
        if self.passing.iter().any(|known| known.is_subset(set)) {
            return Ok(true);
        }
        let passes = self.trial.passes(set)?;
        if passes {
            self.passing.push(set.clone());
        }
        Ok(passes)
    }
}
