//! What a thread may still do from each step of its code.

use super::Census;
use super::census::Fates;
use crate::ids::CellId;
use crate::memory::Memory;
use crate::study::Study;
use litmuskit_arch::Thread;
use litmuskit_arch::ir::Op;
use litmuskit_format::ThreadId;

/// At least some cells. Those that are 128 apart are not told from each other.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct CellSet(u128);

impl CellSet {
    pub const NONE: Self = Self(0);

    #[inline]
    fn bit(cell: CellId) -> u128 {
        1 << (cell.index() % u128::BITS as usize)
    }

    #[inline]
    pub fn may_have(self, cell: CellId) -> bool {
        self.0 & Self::bit(cell) != 0
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The cells that a step may write.
    pub fn written_by(study: &Study, memory: &Memory, thread: ThreadId, step: usize) -> Self {
        let op = &study.program.threads[thread.index()].steps[step].op;
        let mut cells = Self::default();
        if op.is_store()
            && let Some(destinations) = study.destinations(thread, step)
        {
            for extent in destinations.extents {
                for cell in memory.cells_within(extent).iter() {
                    cells.0 |= Self::bit(cell);
                }
            }
        }
        cells
    }
}

/// What a thread may do from one step on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Ahead {
    pub writes: CellSet,
    /// Whether it may come to anything that the answer alone does not show.
    pub may_stop_short: bool,
}

/// That, for each step of each thread and for its end.
pub(crate) struct Reach(Vec<Vec<Ahead>>);

impl Reach {
    pub fn of(study: &Study, memory: &Memory, census: &Census) -> Self {
        let mut threads = Vec::new();
        for (thread, code) in study.program.thread_ids().zip(&study.program.threads) {
            let may_ever_stop_short = census.fates_by_thread[thread.index()].may_stop_short();
            let own = |step: usize| Ahead {
                writes: CellSet::written_by(study, memory, thread, step),
                may_stop_short: may_ever_stop_short
                    && Fates::of_step(study, thread, step).may_stop_short(),
            };
            let mut aheads: Vec<Ahead> = (0..code.steps.len()).map(own).collect();
            aheads.push(Ahead::default());
            spread_backwards(code, &mut aheads);
            threads.push(aheads);
        }
        Self(threads)
    }

    #[inline]
    pub fn ahead(&self, thread: ThreadId, step: usize) -> Ahead {
        self.0[thread.index()][step]
    }
}

/// Gives each step what its successors have, until nothing changes.
fn spread_backwards(code: &Thread, aheads: &mut [Ahead]) {
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (index, step) in code.steps.iter().enumerate().rev() {
            let mut ahead = aheads[index];
            for next in step.op.successors(index) {
                ahead.writes = ahead.writes.union(aheads[next].writes);
                ahead.may_stop_short |= aheads[next].may_stop_short;
            }
            has_changed |= ahead != aheads[index];
            aheads[index] = ahead;
        }
    }
}

/// The steps that can run from `start` on, going past only the operations that `passes` accepts.
pub(crate) fn reachable(
    code: &Thread,
    start: usize,
    passes: impl Fn(&Op) -> bool,
) -> impl Iterator<Item = usize> {
    let mut is_reached = vec![false; code.steps.len()];
    let mut pending = vec![start];
    while let Some(index) = pending.pop() {
        // The index past the last step is the end of the thread.
        if index == code.steps.len() || is_reached[index] {
            continue;
        }
        is_reached[index] = true;
        if passes(&code.steps[index].op) {
            pending.extend(code.steps[index].op.successors(index));
        }
    }
    (0..code.steps.len()).filter(move |&index| is_reached[index])
}
