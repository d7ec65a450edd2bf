//! A cheapest set of repairs, with the proof that none is cheaper.
//!
//! Propose the cheapest set that meets every clause so far, and ask the simulator for an execution
//! that the goal forbids. If there is one, add repairs to the set for as long as some such
//! execution survives. Every solution must have one of the repairs that could not be added, so
//! those are a new clause. The first proposal with no such execution is a cheapest one. The proof
//! assumes only that a repair never makes the model allow more.

use crate::accesses::Accesses;
use crate::hitting::cheapest;
use crate::judge::Judge;
use crate::repair::{Change, FULL_FENCE_COST, Repair, Side, ThreadLine};
use crate::{Error, Goal};
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering};
use litmuskit_format::{LineItem, ThreadId};

/// The most repairs that are searched among.
const MOST_REPAIRS: usize = 5000;

/// Every single repair that can be made to a test.
pub(crate) fn candidates(judge: &Judge, accesses: &Accesses) -> Result<Vec<Repair>, Error> {
    let mut repairs = Vec::new();
    for thread in (0..).map(ThreadId).take(judge.test.threads.len()) {
        add_fences_and_dependencies(judge, accesses, thread, &mut repairs)?;
        add_upgrades(judge, accesses, thread, &mut repairs);
    }
    // What cannot be written, for want of a register or of free flags, is no repair.
    repairs.retain(|repair| judge.can_write(repair));
    Ok(repairs)
}

/// Adds the repairs that go between two accesses of a thread. A fence after each access and each
/// label stands for every place, since any other place orders no pair that the nearest of those
/// before it does not.
fn add_fences_and_dependencies(
    judge: &Judge,
    accesses: &Accesses,
    thread: ThreadId,
    repairs: &mut Vec<Repair>,
) -> Result<(), Error> {
    let lines = &judge.test.threads[thread.index()];
    let flow = accesses.flow(thread);
    let mut has_access = FixedBitSet::with_capacity(lines.len());
    let mut follows_access = FixedBitSet::with_capacity(lines.len());
    for access in accesses.of_thread(thread) {
        has_access.insert(access.line);
        follows_access.union_with(&flow.lines_after(access.line));
    }
    let repair = |line, change| Repair {
        at: ThreadLine { thread, line },
        change,
    };
    for (index, line) in lines.iter().enumerate() {
        let is_place = match &line.item {
            LineItem::Label(_) => follows_access.contains(index),
            LineItem::Instruction(_) => has_access.contains(index),
        };
        let mut later_accesses = flow.lines_after(index);
        later_accesses.intersect_with(&has_access);
        if is_place && !later_accesses.is_clear() {
            for &fence in judge.idioms.hardening().repair_fences {
                repairs.push(repair(index, Change::Fence(Side::After, fence)));
            }
            if let LineItem::Instruction(instruction) = &line.item
                && judge.idioms.loaded(instruction).is_some()
            {
                repairs.push(repair(index, Change::BranchAfter));
                for target in later_accesses.ones() {
                    repairs.push(repair(target, Change::AddressFrom(index)));
                }
            }
        }
        if repairs.len() > MOST_REPAIRS {
            return Err(Error::TooManyRepairs(MOST_REPAIRS));
        }
    }
    Ok(())
}

/// Adds the repairs that make a load of a thread an acquire, or a store a release.
fn add_upgrades(judge: &Judge, accesses: &Accesses, thread: ThreadId, repairs: &mut Vec<Repair>) {
    let can_upgrade = judge.idioms.hardening().can_upgrade;
    for access in accesses.of_thread(thread) {
        let ordering = match access.dir {
            Dir::R => Ordering::Acquire,
            Dir::W => Ordering::Release,
        };
        if can_upgrade(&access.tags) {
            let change = Change::Form(AccessForm::Single(ordering));
            repairs.push(Repair::of_access(access, change));
        }
    }
}

/// A cheapest subset of `candidates` that meets the goal.
pub(crate) fn search(
    judge: &Judge,
    goal: Goal,
    mut candidates: Vec<Repair>,
) -> Result<Vec<Repair>, Error> {
    let cost = |repair: &Repair| {
        repair
            .cost(judge.idioms)
            .expect("every candidate has a cost")
    };
    // Cheap repairs are added first, so that clauses hold dear ones and raise the bound quickly.
    candidates.sort_by_key(cost);
    let costs = candidates.iter().map(cost).collect_vec();
    let mut learner = ClauseLearner {
        judge,
        goal,
        candidates: &candidates,
        costs: &costs,
        unroll: 0,
        passing: Vec::new(),
    };
    let mut clauses = Vec::new();
    // A further clause never makes the cheapest set cheaper, so each cost is a floor for the next.
    let mut floor = 0;
    loop {
        let proposal = cheapest(&clauses, &costs, floor);
        floor = proposal.cost;
        let repairs = learner.repairs(&proposal.members).cloned().collect_vec();
        let Some(unroll) = judge.failure(goal, &repairs)? else {
            return Ok(repairs);
        };
        let clause = learner.clause_against(proposal.members, unroll)?;
        // The goal is not met even with every repair.
        if clause.is_clear() {
            return Err(match goal {
                Goal::Sc => Error::StaysWeak,
                Goal::Condition => Error::StaysReachable,
            });
        }
        clauses.push(clause);
    }
}

/// Turns sets of repairs that fail into clauses. Sets are of indices into the candidates.
struct ClauseLearner<'a> {
    judge: &'a Judge<'a>,
    goal: Goal,
    candidates: &'a [Repair],
    /// That of each candidate.
    costs: &'a [u32],
    /// The bound on loops while a set grows. One that is too low can only make a clause longer,
    /// never wrong.
    unroll: u32,
    /// Sets that are known to meet the goal within that bound, as all that hold one do.
    passing: Vec<FixedBitSet>,
}

impl ClauseLearner<'_> {
    fn repairs(&self, set: &FixedBitSet) -> impl Iterator<Item = &Repair> {
        set.ones().map(|index| &self.candidates[index])
    }

    /// Some repairs of which every solution has one, and of which a set that fails with loops
    /// followed to `unroll` has none.
    fn clause_against(
        &mut self,
        mut failing: FixedBitSet,
        unroll: u32,
    ) -> Result<FixedBitSet, Error> {
        if unroll > self.unroll {
            self.unroll = unroll;
            self.passing.clear();
        }
        let is_cheap = |&index: &usize| self.costs[index] < FULL_FENCE_COST;
        let (cheap, mut dear): (Vec<_>, Vec<_>) = failing.zeroes().partition(is_cheap);
        self.grow(&mut failing, &cheap)?;

        // Where a lighter fence could not be added, neither will the full one be. Not trying can
        // only lengthen the clause.
        let gap_of = |index: usize| self.candidates[index].gap();
        let refused_gaps = cheap
            .into_iter()
            .filter(|&index| !failing.contains(index))
            .filter_map(gap_of)
            .collect_vec();
        dear.retain(|&index| gap_of(index).is_none_or(|gap| !refused_gaps.contains(&gap)));
        self.grow(&mut failing, &dear)?;

        let mut left_out = failing;
        left_out.toggle_range(..);
        Ok(left_out)
    }

    /// Adds to a failing set as many of `others` as leave it failing. It tries them all at once,
    /// and then each half.
    fn grow(&mut self, failing: &mut FixedBitSet, others: &[usize]) -> Result<(), Error> {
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

    /// Whether a set meets the goal, within the bound on loops.
    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, Error> {
        if self.passing.iter().any(|known| known.is_subset(set)) {
            return Ok(true);
        }
        let repairs = self.repairs(set);
        if self.judge.fails_within(self.goal, repairs, self.unroll)? {
            return Ok(false);
        }
        self.passing.push(set.clone());
        Ok(true)
    }
}
