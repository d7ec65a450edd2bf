//! The repairs of a test in assembly, among which a cheapest set is [sought](crate::learning).

use crate::accesses::Accesses;
use crate::judge::Judge;
use crate::learning::{Proposal, Trial, cheapest_solution};
use crate::repair::{Change, FULL_FENCE_COST, Repair, Side, ThreadLine};
use crate::{Error, Goal};
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering};
use litmuskit_format::{LineItem, ThreadId};

/// The most repairs that are searched among.
pub(crate) const MOST_REPAIRS: usize = 5000;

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
    candidates.sort_by_key(cost);
    let costs = candidates.iter().map(cost).collect_vec();
    let mut trial = RepairTrial {
        judge,
        goal,
        candidates: &candidates,
        costs: &costs,
        unroll: 0,
    };
    match (cheapest_solution(&mut trial, &costs)?, goal) {
        (Some(set), _) => Ok(trial.repairs(&set).cloned().collect()),
        (None, Goal::Sc) => Err(Error::StaysWeak),
        (None, Goal::Condition) => Err(Error::StaysReachable),
    }
}

/// Tries sets of repairs on the simulator.
struct RepairTrial<'a> {
    judge: &'a Judge<'a>,
    goal: Goal,
    candidates: &'a [Repair],
    /// That of each candidate.
    costs: &'a [u32],
    /// The bound on loops while a set grows, which is the highest that a proposal has needed to fail.
    unroll: u32,
}

impl RepairTrial<'_> {
    fn repairs(&self, set: &FixedBitSet) -> impl Iterator<Item = &Repair> {
        set.ones().map(|index| &self.candidates[index])
    }
}

impl Trial for RepairTrial<'_> {
    type Error = Error;

    fn propose(&mut self, set: &FixedBitSet) -> Result<Proposal, Error> {
        let repairs = self.repairs(set).cloned().collect_vec();
        match self.judge.failure(self.goal, &repairs)? {
            None => Ok(Proposal::Passes),
            Some(unroll) if unroll <= self.unroll => Ok(Proposal::Fails),
            Some(unroll) => {
                self.unroll = unroll;
                Ok(Proposal::FailsFurtherOn)
            }
        }
    }

    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, Error> {
        let fails = self
            .judge
            .fails_within(self.goal, self.repairs(set), self.unroll)?;
        Ok(!fails)
    }

    fn is_dear(&self, repair: usize) -> bool {
        self.costs[repair] >= FULL_FENCE_COST
    }

    fn includes(&self, dear: usize, cheap: usize) -> bool {
        let gap = self.candidates[dear].gap();
        gap.is_some() && gap == self.candidates[cheap].gap()
    }
}
