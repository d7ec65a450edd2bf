//! What a thread may still do from each step of its code, or after each stretch that has been run.

use super::census::Fates;
use super::{Action, Census, End, Next, Stretch, StretchId, Term, Tree};
use crate::ids::CellId;
use crate::memory::Memory;
use crate::model::may_allow_cycle;
use crate::study::Study;
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{Op, Word};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;

/// How many constants that a thread may still write are told apart.
const MOST_CONSTANTS: usize = 24;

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
    pub fn only(cell: CellId) -> Self {
        Self(Self::bit(cell))
    }

    /// Whether the two may have a cell in common.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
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

/// A value in a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Content {
    pub cell: CellId,
    pub word: Word,
}

/// A write whose value needs no load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ConstantWrite {
    pub content: Content,
    /// What an atomic update has to replace, for the thread to get as far as this write.
    pub replaces_first: Option<Content>,
}

/// The writes that a thread may make after a stretch.
#[derive(Clone, Default)]
pub(crate) struct LaterWrites {
    pub cells: CellSet,
    /// Those of them to which it may write other values than the `constants`.
    pub of_any_value: CellSet,
    pub constants: SmallVec<[ConstantWrite; 2]>,
}

impl LaterWrites {
    /// Whether one of them may put a value in a cell.
    pub fn may_put(&self, content: Content) -> bool {
        let mut constants = self.constants.iter();
        self.of_any_value.may_have(content.cell) || constants.any(|own| own.content == content)
    }

    fn add_any_value(&mut self, cells: CellSet) {
        self.cells = self.cells.union(cells);
        self.of_any_value = self.of_any_value.union(cells);
    }

    fn add_constant(&mut self, write: ConstantWrite) {
        let cell = CellSet::only(write.content.cell);
        self.cells = self.cells.union(cell);
        if self.constants.len() == MOST_CONSTANTS {
            self.add_any_value(cell);
        } else if !self.constants.contains(&write) {
            self.constants.push(write);
        }
    }

    /// Adds the writes of a stretch, and those that come `further` on.
    fn add_way(&mut self, memory: &Memory, tree: &Tree, way: &Stretch, further: &Self) {
        let mut replaces_first = None;
        for action in way.actions().map(|id| tree.action(id)) {
            let Some(extent) = action.extent.filter(|_| action.kind.writes()) else {
                continue;
            };
            replaces_first = replaces_first.or_else(|| replaced_by(memory, action));
            for cell in memory.cells_within(extent).iter() {
                if let Term::Const(whole) = action.value
                    && let Some(word) = memory.part(cell, extent, whole)
                {
                    self.add_constant(ConstantWrite {
                        content: Content { cell, word },
                        replaces_first,
                    });
                } else {
                    self.add_any_value(CellSet::only(cell));
                }
            }
        }
        self.add_any_value(further.of_any_value);
        for write in &further.constants {
            self.add_constant(ConstantWrite {
                content: write.content,
                replaces_first: replaces_first.or(write.replaces_first),
            });
        }
    }
}

/// What an update replaces, if that is known, and is one cell.
fn replaced_by(memory: &Memory, update: &Action) -> Option<Content> {
    let word = update.replaces?;
    let extent = update.extent?;
    let cell = memory.cells_within(extent).iter().next()?;
    (memory.cells[cell] == extent).then_some(Content { cell, word })
}

/// What every thread may still do.
pub(crate) struct Reach {
    /// For each step of each thread, and for its end.
    by_step: Vec<Vec<Ahead>>,
    /// For each stretch that had been run when this was worked out. The stretches below it say more
    /// than its code does, since their addresses and many of their values are known.
    by_stretch: Vec<Option<LaterWrites>>,
    /// Whether what a thread writes past a loop's bound can help some thread to get to one. That
    /// takes a cycle of program order and `rf`.
    looks_past_bounds: bool,
}

impl Reach {
    pub fn of(study: &Study, memory: &Memory, census: &Census, tree: &Tree) -> Self {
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
        let mut reach = Self {
            by_step: threads,
            by_stretch: vec![None; tree.len()],
            looks_past_bounds: may_allow_cycle(&study.simulator.whole, usize::MAX),
        };
        // The ways of a fork come after it in the tree.
        for id in tree.ids().rev() {
            reach.by_stretch[id.index()] = reach.work_out_writes(memory, tree, id);
        }
        reach
    }

    /// Nothing, if the stretch has not been run.
    fn work_out_writes(&self, memory: &Memory, tree: &Tree, id: StretchId) -> Option<LaterWrites> {
        let stretch = tree.get(id);
        let by_code = || self.ahead(stretch.thread, stretch.step).writes;
        let mut writes = LaterWrites::default();
        match &stretch.next {
            Next::Unrun(_) | Next::Refused(_) => return None,
            Next::End(ending)
                if self.looks_past_bounds && matches!(ending.end, End::Cut { .. }) =>
            {
                writes.add_any_value(by_code());
            }
            Next::End(_) | Next::Impossible => {}
            Next::Fork(ways) => {
                for way in ways.iter() {
                    let Some(further) = &self.by_stretch[way.index()] else {
                        writes.add_any_value(by_code());
                        break;
                    };
                    writes.add_way(memory, tree, tree.get(way), further);
                }
            }
        }
        Some(writes)
    }

    /// What a thread may write after a stretch, if more is known of that than its step says.
    #[inline]
    pub fn writes_after(&self, stretch: StretchId) -> Option<&LaterWrites> {
        self.by_stretch.get(stretch.index())?.as_ref()
    }

    #[inline]
    pub fn ahead(&self, thread: ThreadId, step: usize) -> Ahead {
        self.by_step[thread.index()][step]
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
