//! Which thread each access of a cycle is in. `Leave` and `Back` nest as brackets do, and the edges
//! from one to the other are a *detour*, after which the thread that was left goes on.

use crate::cycle::ShapeError;
use crate::edge::{Edge, EdgeKind};
use smallvec::SmallVec;

/// The edges of a cycle that end a thread and are in no detour, as a bit for each edge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadEnds(u64);

impl ThreadEnds {
    /// Those of at most 64 edges, in any rotation.
    pub fn of(edges: &[Edge]) -> Result<Self, ShapeError> {
        // The rotation may start inside a detour, so the outermost level is the least that is met.
        let mut depth = 0;
        let mut least_depth = 0;
        let mut ends = 0;
        for (index, edge) in edges.iter().enumerate() {
            match edge.kind {
                EdgeKind::Leave(_) => depth += 1,
                EdgeKind::Back(_) => depth -= 1,
                _ if edge.is_external() && depth == least_depth => ends |= 1 << index,
                _ => {}
            }
            if depth < least_depth {
                least_depth = depth;
                ends = 0;
            }
        }
        if depth != 0 {
            return Err(ShapeError::Unpaired);
        }
        Ok(Self(ends))
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn contains(self, edge: usize) -> bool {
        self.0 & (1 << edge) != 0
    }
}

/// The thread of each access of a cycle in its normal rotation. Threads are numbered as they are met.
pub(crate) fn threads_of_accesses(edges: &[Edge]) -> SmallVec<[usize; 16]> {
    let mut threads = SmallVec::new();
    let mut left = SmallVec::<[usize; 4]>::new();
    let mut current = 0;
    let mut newest = 0;
    for edge in edges {
        threads.push(current);
        if let EdgeKind::Leave(_) = edge.kind {
            left.push(current);
        }
        if let EdgeKind::Back(_) = edge.kind {
            current = left.pop().expect("a cycle starts outside any detour");
        } else if edge.is_external() {
            newest += 1;
            current = newest;
        }
    }
    threads
}

/// How many edges of a sequence lead to another thread.
#[derive(Clone, Copy, Default)]
pub(crate) struct Crossings {
    /// Those that are neither `Leave` nor `Back`.
    plain: usize,
    leaves: usize,
    backs: usize,
}

impl Crossings {
    pub fn of(edges: &[Edge]) -> Self {
        let mut crossings = Self::default();
        for edge in edges {
            match edge.kind {
                EdgeKind::Leave(_) => crossings.leaves += 1,
                EdgeKind::Back(_) => crossings.backs += 1,
                _ => crossings.plain += usize::from(edge.is_external()),
            }
        }
        crossings
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            plain: self.plain + other.plain,
            leaves: self.leaves + other.leaves,
            backs: self.backs + other.backs,
        }
    }

    /// Whether each `Leave` can have its `Back`.
    pub fn are_paired(self) -> bool {
        self.leaves == self.backs
    }

    /// The fewest threads of a cycle that has these edges, or 0 if none is external. Each detour has
    /// its own, and a cycle with detours has two more.
    pub fn threads(self) -> usize {
        match self.leaves.max(self.backs) {
            0 => self.plain,
            detours => detours + self.plain.max(2),
        }
    }
}
