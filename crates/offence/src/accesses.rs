//! A program's accesses: what each may touch, which conflict, and which follow which.

use crate::flow::Flow;
use fixedbitset::FixedBitSet;
use itertools::{Itertools, iproduct};
use litmuskit_arch::analysis::Values;
use litmuskit_arch::idioms::Marks;
use litmuskit_arch::ir::{Loc, Op, Tags, Word};
use litmuskit_arch::vocabulary::Dir;
use litmuskit_arch::{Program, Test};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;
use std::ops::Range;

/// An index into [`Accesses::all`].
pub(crate) type AccessId = usize;

/// Some bytes of a location.
pub(crate) type Cell = (Loc, Range<i64>);

/// A load or a store in the code. An atomic instruction has one of each.
pub(crate) struct Access<'a> {
    pub thread: ThreadId,
    pub line: usize,
    pub step: usize,
    pub dir: Dir,
    pub tags: Vec<&'a str>,
    /// All that it may touch.
    pub cells: SmallVec<[Cell; 1]>,
    /// Whether it is sure to touch exactly its one cell.
    is_exact: bool,
}

impl Access<'_> {
    pub fn marks(&self) -> Marks<'_> {
        Marks {
            dir: self.dir,
            tags: &self.tags,
        }
    }

    /// The cell that it touches, if that is certain.
    pub fn cell(&self) -> Option<&Cell> {
        self.cells.first().filter(|_| self.is_exact)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let overlap =
            |((a, x), (b, y)): (&Cell, &Cell)| a == b && x.start < y.end && y.start < x.end;
        self.thread != other.thread
            && (self.dir == Dir::W || other.dir == Dir::W)
            && iproduct!(&self.cells, &other.cells).any(overlap)
    }
}

/// All the accesses of a program, by thread and then in the order of the code.
pub(crate) struct Accesses<'a> {
    pub program: &'a Program,
    pub all: Vec<Access<'a>>,
    flows: Vec<Flow<'a>>,
    /// For each access, those of other threads that may touch the same bytes, where one of the two
    /// writes.
    pub conflicts: Vec<Vec<AccessId>>,
    /// For each access, those of its thread that may come after it.
    pub later: Vec<Vec<AccessId>>,
    reservations: Vec<FixedBitSet>,
}

impl<'a> Accesses<'a> {
    pub fn of(test: &Test, program: &'a Program) -> Self {
        let values = Values::of(program);
        let mut all = Vec::new();
        for (code, thread) in program.threads.iter().zip((0..).map(ThreadId)) {
            for (index, step) in code.steps.iter().enumerate() {
                let Some(access) = step.op.access() else {
                    continue;
                };
                let address = values.address(thread, index);
                let cell = |word: &Word| match (*word, access.width) {
                    (Word::Address(loc, offset), Some(width)) => {
                        Some((loc, offset..offset.saturating_add(width.bytes().into())))
                    }
                    _ => None,
                };
                let cells: SmallVec<[Cell; 1]> = match address.words() {
                    Some(words) => words.iter().filter_map(cell).collect(),
                    None => address.locations().map(|loc| (loc, 0..i64::MAX)).collect(),
                };
                let dir = if matches!(step.op, Op::Load { .. }) {
                    Dir::R
                } else {
                    Dir::W
                };
                let is_exact = address.words().is_some() && cells.len() == 1;
                all.push(Access {
                    thread,
                    line: step.line,
                    step: index,
                    dir,
                    tags: tag_names(program, access.tags),
                    cells,
                    is_exact,
                });
            }
        }
        let flows = test
            .threads
            .iter()
            .zip(&program.threads)
            .map(|(lines, code)| Flow::of(lines, code))
            .collect_vec();
        let later = all.iter().map(|a| {
            let reached = flows[a.thread.index()].reach(a.line, |_| true);
            let follows =
                |b: &Access| reached.contains(b.line) || (b.line == a.line && b.step > a.step);
            all.iter()
                .positions(|b| b.thread == a.thread && follows(b))
                .collect()
        });
        Self {
            program,
            conflicts: all
                .iter()
                .map(|a| all.iter().positions(|b| a.conflicts_with(b)).collect())
                .collect(),
            later: later.collect(),
            reservations: flows.iter().map(Flow::reservations).collect(),
            flows,
            all,
        }
    }

    pub fn flow(&self, thread: ThreadId) -> &Flow<'a> {
        &self.flows[thread.index()]
    }

    /// Whether an access is a reserved load, its conditional store, or between the two.
    pub fn is_in_reservation(&self, access: &Access) -> bool {
        self.reservations[access.thread.index()].contains(access.line)
    }

    /// Whether two accesses of a thread are sure to touch the same bytes, so that coherence orders
    /// them.
    pub fn same_cell(&self, a: &Access, b: &Access) -> bool {
        let address = |access: &Access| self.op(access).access().map(|access| access.address);
        (a.cell().is_some() && a.cell() == b.cell())
            || (a.line == b.line && a.step < b.step && address(a) == address(b))
    }

    pub fn op(&self, access: &Access) -> &'a Op {
        &self.program.threads[access.thread.index()].steps[access.step].op
    }
}

pub(crate) fn tag_names(program: &Program, tags: Tags) -> Vec<&str> {
    program.tag_names(tags).map(|name| name.as_str()).collect()
}
