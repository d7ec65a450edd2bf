//! A program's accesses: what each may touch, which conflict, and which follow which.

use crate::flow::ControlFlow;
use fixedbitset::FixedBitSet;
use itertools::iproduct;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::idioms::Marks;
use litmuskit_arch::ir::{Loc, Op, Tags, Word};
use litmuskit_arch::vocabulary::Dir;
use litmuskit_arch::{Program, Test};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;
use std::ops::{Index, Range};

/// An access, by its position among a program's [`Accesses`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AccessId(usize);

/// Two accesses of one thread, the second of which may come after the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AccessPair {
    pub first: AccessId,
    pub second: AccessId,
}

/// Some bytes of a location.
#[derive(PartialEq, Eq)]
pub(crate) struct Region {
    pub loc: Loc,
    bytes: Range<i64>,
}

impl Region {
    fn whole(loc: Loc) -> Self {
        let bytes = 0..i64::MAX;
        Self { loc, bytes }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.loc == other.loc
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

/// A load or a store in the code. An atomic instruction has one of each.
pub(crate) struct StaticAccess<'a> {
    pub thread: ThreadId,
    /// The index of its instruction among its thread's lines.
    pub line: usize,
    /// The index of its step in its thread's IR.
    pub step: usize,
    pub op: &'a Op,
    pub dir: Dir,
    pub tags: Vec<&'a str>,
    /// All that it may touch.
    pub regions: SmallVec<[Region; 1]>,
    /// Whether it is sure to touch exactly its one region.
    is_exact: bool,
}

impl<'a> StaticAccess<'a> {
    /// The access that a step of a thread makes, if it makes one.
    fn at(program: &'a Program, values: &Values, thread: ThreadId, index: usize) -> Option<Self> {
        let step = &program.threads[thread.index()].steps[index];
        let access = step.op.access()?;
        let region_at = |&address: &Word| {
            let Word::Address(loc, offset) = address else {
                return None;
            };
            let end = offset.saturating_add(access.width?.bytes().into());
            let bytes = offset..end;
            Some(Region { loc, bytes })
        };
        let address = values.address(thread, index);
        let regions: SmallVec<_> = match address.words() {
            Some(words) => words.iter().filter_map(region_at).collect(),
            None => address.locations().map(Region::whole).collect(),
        };
        let dir = match step.op {
            Op::Load { .. } => Dir::R,
            _ => Dir::W,
        };
        Some(Self {
            thread,
            line: step.line,
            step: index,
            op: &step.op,
            dir,
            tags: tag_names(program, access.tags),
            is_exact: address.words().is_some() && regions.len() == 1,
            regions,
        })
    }

    /// What an architecture needs to know of it, to say what it is ordered with.
    pub fn marks(&self) -> Marks<'_> {
        Marks {
            dir: self.dir,
            tags: &self.tags,
        }
    }

    /// The region that it touches, if that is certain.
    pub fn exact_region(&self) -> Option<&Region> {
        self.regions.first().filter(|_| self.is_exact)
    }

    /// Whether `other`, of the same thread, is a later step of the same instruction.
    pub fn is_earlier_in_instruction(&self, other: &Self) -> bool {
        self.line == other.line && self.step < other.step
    }

    /// Whether `other`, of the same thread, is sure to touch the same bytes, so that coherence
    /// orders the two.
    pub fn has_same_region(&self, other: &Self) -> bool {
        if self.is_exact && self.exact_region() == other.exact_region() {
            return true;
        }
        let address = |op: &Op| op.access().map(|access| access.address);
        self.is_earlier_in_instruction(other) && address(self.op) == address(other.op)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let has_write = self.dir == Dir::W || other.dir == Dir::W;
        self.thread != other.thread
            && has_write
            && iproduct!(&self.regions, &other.regions).any(|(a, b)| a.overlaps(b))
    }
}

/// All the accesses of a program.
pub(crate) struct Accesses<'a> {
    pub program: &'a Program,
    /// By thread, and then in the order of the code.
    all: Vec<StaticAccess<'a>>,
    /// For each access, what [`Self::conflicts`] gives.
    conflicts: Vec<Vec<AccessId>>,
    /// For each access, what [`Self::later`] gives.
    later: Vec<Vec<AccessId>>,
    /// One for each thread.
    flows: Vec<ControlFlow<'a>>,
    /// For each thread, its lines that are inside reservations.
    reservations: Vec<FixedBitSet>,
}

impl<'a> Index<AccessId> for Accesses<'a> {
    type Output = StaticAccess<'a>;

    fn index(&self, id: AccessId) -> &StaticAccess<'a> {
        &self.all[id.0]
    }
}

impl<'a> Accesses<'a> {
    /// Those of `test`, which is lowered to `program`.
    pub fn of(test: &Test, program: &'a Program) -> Self {
        let values = Values::of(program);
        let mut all = Vec::new();
        let mut flows = Vec::new();
        for (number, code) in (0..).zip(&program.threads) {
            let thread = ThreadId(number);
            let access_at = |step| StaticAccess::at(program, &values, thread, step);
            all.extend((0..code.steps.len()).filter_map(access_at));
            flows.push(ControlFlow::of(&test.threads[thread.index()], code));
        }

        let select = |test: &dyn Fn(&StaticAccess) -> bool| {
            let positions = (0..all.len()).filter(|&index| test(&all[index]));
            positions.map(AccessId).collect()
        };
        let mut conflicts = Vec::new();
        let mut later = Vec::new();
        for access in &all {
            conflicts.push(select(&|other| access.conflicts_with(other)));
            let later_lines = flows[access.thread.index()].lines_after(access.line);
            later.push(select(&|other| {
                other.thread == access.thread
                    && (later_lines.contains(other.line) || access.is_earlier_in_instruction(other))
            }));
        }
        Self {
            program,
            all,
            conflicts,
            later,
            reservations: flows.iter().map(ControlFlow::reservations).collect(),
            flows,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = AccessId> + use<> {
        (0..self.all.len()).map(AccessId)
    }

    pub fn of_thread(&self, thread: ThreadId) -> impl Iterator<Item = &StaticAccess<'a>> {
        let all = self.all.iter();
        all.filter(move |access| access.thread == thread)
    }

    /// The accesses of other threads that may touch the same bytes as one, where either writes.
    pub fn conflicts(&self, id: AccessId) -> &[AccessId] {
        &self.conflicts[id.0]
    }

    pub fn has_conflict(&self, id: AccessId) -> bool {
        !self.conflicts(id).is_empty()
    }

    /// The accesses of its own thread that may come after one.
    fn later(&self, id: AccessId) -> &[AccessId] {
        &self.later[id.0]
    }

    /// The pairs that start with an access, and that coherence is not sure to order.
    pub fn pairs_from(&self, first: AccessId) -> impl Iterator<Item = AccessPair> {
        self.later(first)
            .iter()
            .filter(move |&&second| !self[first].has_same_region(&self[second]))
            .map(move |&second| AccessPair { first, second })
    }

    /// Every pair that coherence is not sure to order.
    pub fn pairs(&self) -> impl Iterator<Item = AccessPair> {
        self.ids().flat_map(|first| self.pairs_from(first))
    }

    pub fn flow(&self, thread: ThreadId) -> &ControlFlow<'a> {
        &self.flows[thread.index()]
    }

    /// Whether an access is a reserved load, its conditional store, or between the two.
    pub fn is_in_reservation(&self, access: &StaticAccess) -> bool {
        self.reservations[access.thread.index()].contains(access.line)
    }
}

pub(crate) fn tag_names(program: &Program, tags: Tags) -> Vec<&str> {
    program.tag_names(tags).map(|name| name.as_str()).collect()
}
