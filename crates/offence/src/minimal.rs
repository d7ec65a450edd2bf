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
use crate::repair::{Change, FULL_FENCE_COST, Gap, Repair};
use crate::{Error, Goal};
use fixedbitset::FixedBitSet;
use itertools::{Itertools, iproduct};
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering};
use litmuskit_format::{Item, ThreadId};

/// The most repairs that are searched among.
const MOST_REPAIRS: usize = 5000;

/// Every single repair that can be made to a test. A fence after each access and each label stands
/// for every place, since any other place orders no pair that the nearest of those before it does
/// not.
pub(crate) fn candidates(judge: &Judge, accesses: &Accesses) -> Result<Vec<Repair>, Error> {
    let (idioms, hardening) = (judge.idioms, judge.idioms.hardening());
    let mut repairs = Vec::new();
    for (lines, thread) in judge.test.threads.iter().zip((0..).map(ThreadId)) {
        let flow = accesses.flow(thread);
        let own = accesses
            .all
            .iter()
            .filter(|access| access.thread == thread)
            .collect_vec();
        let access_lines = own.iter().map(|access| access.line).dedup().collect_vec();
        let mut after_an_access = FixedBitSet::with_capacity(lines.len());
        access_lines
            .iter()
            .for_each(|line| after_an_access.union_with(&flow.reach(*line, |_| true)));
        for (line, entry) in lines.iter().enumerate() {
            let onwards = flow.reach(line, |_| true);
            let later = access_lines
                .iter()
                .copied()
                .filter(|later| onwards.contains(*later))
                .collect_vec();
            let at = |line, change| Repair {
                thread,
                line,
                change,
            };
            let is_place = match &entry.item {
                Item::Label(_) => after_an_access.contains(line),
                Item::Instruction(_) => access_lines.contains(&line),
            };
            if is_place && !later.is_empty() {
                repairs.extend(
                    hardening
                        .repair_fences
                        .iter()
                        .map(|fence| Gap::after(thread, line).fence(*fence)),
                );
                if matches!(&entry.item, Item::Instruction(instruction) if idioms.loaded(instruction).is_some())
                {
                    repairs.push(at(line, Change::BranchAfter));
                    repairs.extend(
                        later
                            .iter()
                            .map(|target| at(*target, Change::AddressFrom(line))),
                    );
                }
            }
            if repairs.len() > MOST_REPAIRS {
                return Err(Error::TooManyRepairs(MOST_REPAIRS));
            }
        }
        for (access, (dir, ordering)) in iproduct!(
            own,
            [(Dir::R, Ordering::Acquire), (Dir::W, Ordering::Release)]
        ) {
            if access.dir == dir && (hardening.can_upgrade)(&access.tags) {
                repairs.push(Repair {
                    thread,
                    line: access.line,
                    change: Change::Form(AccessForm::Single(ordering)),
                });
            }
        }
    }
    // What cannot be written, for want of a register or of free flags, is no repair.
    repairs.retain(|repair| judge.repaired([repair]).is_ok());
    Ok(repairs)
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
    let mut search = Search {
        judge,
        goal,
        candidates: &candidates,
        unroll: 0,
        passing: Vec::new(),
    };
    let (mut clauses, mut floor) = (Vec::new(), 0);
    loop {
        let mut chosen;
        (chosen, floor) = cheapest(&clauses, &costs, floor);
        let proposal = chosen
            .ones()
            .map(|index| candidates[index].clone())
            .collect_vec();
        let Some(unroll) = judge.failure(goal, &proposal)? else {
            return Ok(proposal);
        };
        if unroll > search.unroll {
            (search.unroll, search.passing) = (unroll, Vec::new());
        }
        let (cheap, dear): (Vec<_>, Vec<_>) = chosen
            .zeroes()
            .partition(|index| costs[*index] < FULL_FENCE_COST);
        search.grow(&mut chosen, &cheap)?;
        // Where a lighter fence could not be added, neither will the full one be. Not trying can
        // only lengthen the clause.
        let gap = |index: usize| candidates[index].fence().map(|(gap, _)| gap);
        let refused = cheap
            .iter()
            .filter(|index| !chosen.contains(**index))
            .filter_map(|index| gap(*index))
            .collect_vec();
        search.grow(
            &mut chosen,
            &dear
                .into_iter()
                .filter(|index| gap(*index).is_none_or(|gap| !refused.contains(&gap)))
                .collect_vec(),
        )?;
        if chosen.is_full() {
            return Err(if goal == Goal::Sc {
                Error::StaysWeak
            } else {
                Error::StaysReachable
            });
        }
        chosen.toggle_range(..);
        clauses.push(chosen);
    }
}

struct Search<'a> {
    judge: &'a Judge<'a>,
    goal: Goal,
    candidates: &'a [Repair],
    /// The bound on loops while a set grows. One that is too low can only make a clause longer,
    /// never wrong.
    unroll: u32,
    /// Sets that are known to meet the goal within that bound, as all that hold one do.
    passing: Vec<FixedBitSet>,
}

impl Search<'_> {
    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, Error> {
        if self.passing.iter().any(|known| known.is_subset(set)) {
            return Ok(true);
        }
        let passes = !self.judge.fails_within(
            self.goal,
            set.ones().map(|index| &self.candidates[index]),
            self.unroll,
        )?;
        self.passing.extend(passes.then(|| set.clone()));
        Ok(passes)
    }

    /// Adds to a failing set as many of `others` as leave it failing.
    fn grow(&mut self, failing: &mut FixedBitSet, others: &[usize]) -> Result<(), Error> {
        if others.is_empty() {
            return Ok(());
        }
        let mut more = failing.clone();
        more.extend(others.iter().copied());
        if !self.passes(&more)? {
            *failing = more;
        } else if others.len() > 1 {
            let (first, second) = others.split_at(others.len() / 2);
            self.grow(failing, first)?;
            self.grow(failing, second)?;
        }
        Ok(())
    }
}
