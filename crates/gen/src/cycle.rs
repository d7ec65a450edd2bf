//! A cycle of edges in its normal rotation, and what makes one well formed.

use crate::annotation::{
    absorb_notes, can_carry_annotations, check_memory_orders, spread_annotations,
};
use crate::candidate::{Candidate, CandidateError, parse_list};
use crate::detour::ThreadEnds;
use crate::edge::{Edge, EdgeKind, spell};
use crate::part::{Part, Sizing};
use crate::rotation::{least_annotated_start, normal_start};
use itertools::Itertools;
use litmuskit_arch::ir::Width;
use litmuskit_arch::vocabulary::{Dir, Vocabulary};

/// The most edges in a cycle.
pub const MOST_EDGES: usize = 64;

/// A closed sequence of edges in which neighbours agree on the access between them. It starts at
/// the first access of a thread and ends with an external edge, and all rotations of one cycle give
/// the same value. A cycle within one thread ends with the communication that goes against program
/// order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cycle {
    edges: Vec<Edge>,
    /// The size of its locations, if some access names a part of one.
    mixed_width: Option<Width>,
}

/// What a cycle may be, beyond what its edges say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shaping {
    /// The sizes of its accesses.
    pub sizing: Sizing,
    /// Whether it may have one external edge, which then leads back to the start of its only thread.
    pub allows_one_external: bool,
}

/// Why a sequence of edges is no cycle.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CycleError {
    /// An edge cannot be read.
    #[error(transparent)]
    Candidate(#[from] CandidateError),
    /// Two neighbours describe the access between them differently.
    #[error("{} cannot follow {}: they disagree on the access between them", .1, .0)]
    Mismatch(String, String),
    /// Wildcards leave more than one cycle.
    #[error("the cycle can be read with {0} or with {1}: write the one that you mean")]
    Ambiguous(String, String),
    /// The shape of the whole is impossible.
    #[error(transparent)]
    Shape(#[from] ShapeError),
}

/// Why edges that fit together still make no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    /// More than [`MOST_EDGES`].
    #[error("a cycle has at most {MOST_EDGES} edges")]
    TooLong,
    /// No communication at all.
    #[error(
        "a cycle needs two external edges, to leave a thread and come back, or none and an \
         internal communication"
    )]
    OneThread,
    /// One external edge, where that is not allowed.
    #[error(
        "a cycle needs two external edges, to leave a thread and come back; with -oneloc, a single \
         one leads back to the start of the same thread"
    )]
    OneExternal,
    /// `Leave` and `Back` differ in number.
    #[error("each Leave needs a Back, which returns to the thread that it left")]
    Unpaired,
    /// Detours, in a cycle that would otherwise stay in one thread.
    #[error(
        "a cycle needs two external edges besides Leave and Back, and one of them outside any detour"
    )]
    OnlyDetours,
    /// `Hat` on a location that is only read.
    #[error("the reads that Hat joins need a write to their location")]
    NothingWritten,
    /// One location, where that is not wanted.
    #[error("a cycle that stays on one location needs -oneloc")]
    OneLocation,
    /// An annotation that only a single cycle may have there.
    #[error("only -cycle puts an acquire on a write, or a release on a read")]
    Unusual,
    /// A part that locations do not have.
    #[error("a location is too small to have the part {0}: give a wider -type")]
    Outside(Part),
    /// Neighbours on one location that share no byte.
    #[error("an edge joins {0} and {1}, which share no byte (-variant MixedDisjoint allows that)")]
    Disjoint(Part, Part),
    /// Neighbours on the same part, where they must differ.
    #[error("an edge joins {0} and {0}, which -variant MixedStrictOverlap forbids")]
    SamePart(Part),
    /// A read-modify-write with two parts, or with one that it cannot have.
    #[error("a read-modify-write has two parts, or is of a kind that cannot have one")]
    UpdatePart,
    /// One `d` edge.
    #[error("a cycle cannot change location exactly once, as it could not come back")]
    OneChange,
    /// Different annotations on one access, or one that a read-modify-write cannot carry.
    #[error("an access has two annotations, or one that its read-modify-write cannot carry")]
    Annotation,
    /// In C, a location is declared as atomic or not.
    #[error("in C, either all the accesses to a location have a memory order, or none has")]
    PartlyAtomic,
    /// In C, a load or a store with an order that it cannot have.
    #[error("in C, a read is Rlx, Con, Acq or Sc, and a write is Rlx, Rel or Sc")]
    AccessOrder,
    /// In C, annotations that add up to no memory order.
    #[error(
        "in C, a read-modify-write goes from Rlx or Acq to Rlx or Rel (`Acq Exch Rel` is acq_rel), \
         or from Sc to Sc"
    )]
    UpdateOrder,
    /// Communications only.
    #[error(
        "a cycle on one location needs program order, or atomic operations that all replace the \
         value: communications alone never form a cycle"
    )]
    NoProgramOrder,
}

impl Cycle {
    /// Reads one cycle. A wildcard is accepted where its neighbours leave it one meaning.
    pub fn parse(text: &str, words: &Vocabulary) -> Result<Cycle, CycleError> {
        Self::parse_as(text, words, Shaping::default())
    }

    /// The same, for a cycle that may have mixed sizes or one external edge.
    pub fn parse_as(text: &str, words: &Vocabulary, shaping: Shaping) -> Result<Cycle, CycleError> {
        let mut items = parse_list(text, words)?;
        if items.len() > MOST_EDGES {
            return Err(ShapeError::TooLong.into());
        }
        drop_misfits(&mut items, words)?;
        let mut edges = Vec::new();
        for readings in &items {
            if let [one, other, ..] = &readings[..] {
                return Err(CycleError::Ambiguous(one.name(words), other.name(words)));
            }
            edges.extend_from_slice(readings[0].edges());
        }
        Ok(Cycle::close_as(edges, words, shaping)?)
    }

    /// Makes a cycle of edges whose directions agree all the way round.
    pub(crate) fn close(edges: Vec<Edge>, words: &Vocabulary) -> Result<Cycle, ShapeError> {
        Self::close_as(edges, words, Shaping::default())
    }

    /// The same, for a cycle that may have mixed sizes or one external edge.
    pub(crate) fn close_as(
        mut edges: Vec<Edge>,
        words: &Vocabulary,
        shaping: Shaping,
    ) -> Result<Cycle, ShapeError> {
        check_shape(&edges, words, shaping)?;
        let is_annotated = |edge: &Edge| edge.kind == EdgeKind::Note || edge.has_annotation();
        if edges.iter().any(is_annotated) {
            absorb_notes(&mut edges)?;
            spread_annotations(&mut edges)?;
        }
        if words.has_memory_orders() {
            check_memory_orders(&edges, words)?;
        } else if !edges.iter().all(|&edge| can_carry_annotations(edge, words)) {
            return Err(ShapeError::Annotation);
        }
        let has_parts = shaping.sizing.apply(&mut edges, words)?;
        let start = normal_start(&edges, ThreadEnds::of(&edges)?);
        edges.rotate_left(start);
        let cycle = Cycle {
            edges,
            mixed_width: has_parts.then_some(shaping.sizing.width),
        };
        cycle.check_hats()?;
        Ok(cycle)
    }

    /// The same cycle, which of several like threads starts with the least annotated. This need not
    /// be its normal rotation, but is the same for all rotations.
    pub(crate) fn least_annotated_first(mut self) -> Self {
        let ends = ThreadEnds::of(&self.edges).expect("checked by `close`");
        let start = least_annotated_start(&self.edges, ends);
        self.edges.rotate_left(start);
        self
    }

    /// Refuses a `Hat` that orders nothing, as its location has no write.
    fn check_hats(&self) -> Result<(), ShapeError> {
        let is_hat = |edge: &Edge| edge.kind == EdgeKind::Hat;
        if !self.edges.iter().any(is_hat) {
            return Ok(());
        }
        for accesses in self.accesses_by_location() {
            let mut edges = accesses.map(|access| &self.edges[access]);
            if edges.clone().any(is_hat) && edges.all(|edge| edge.source.dir == Dir::R) {
                return Err(ShapeError::NothingWritten);
            }
        }
        Ok(())
    }

    /// The size of its locations, if some access names a part of one.
    pub fn mixed_width(&self) -> Option<Width> {
        self.mixed_width
    }

    /// The edges. Edge `i` leads from access `i` to access `i + 1`.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Each thread's internal edges and detours, followed by the external edge that ends it. The
    /// thread of a detour is not given by itself.
    pub fn threads(&self) -> impl Iterator<Item = &[Edge]> {
        let mut depth = 0;
        self.edges.split_inclusive(move |edge| {
            match edge.kind {
                EdgeKind::Leave(_) => depth += 1,
                EdgeKind::Back(_) => depth -= 1,
                _ => return depth == 0 && edge.is_external(),
            }
            false
        })
    }

    /// The edges' names, with spaces between.
    pub fn spell(&self, words: &Vocabulary) -> String {
        spell(&self.edges, words, ' ')
    }

    /// The number of locations.
    pub fn locations(&self) -> usize {
        changes_of_location(&self.edges).max(1)
    }

    /// Whether a thread leaves a location and ends on it again, which it does when it holds every
    /// change of location. As in diy7, a write that is wider than the thread's first read is no return.
    pub(crate) fn has_return(&self) -> bool {
        let has_change = |thread: &&[Edge]| thread.iter().any(|edge| edge.changes_location());
        let Ok(thread) = self.threads().filter(has_change).exactly_one() else {
            return false;
        };
        let first = thread[0].source;
        let last = thread[thread.len() - 1].source;
        let widens = match (first.part, last.part) {
            (Some(read), Some(write)) => read.width < write.width,
            _ => false,
        };
        !(widens && first.dir == Dir::R && last.dir == Dir::W)
    }

    /// The accesses to each location, as indices into the edges, in the order in which they take
    /// effect.
    pub(crate) fn accesses_by_location(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        // The first location starts after the last change of location. With a single location, some
        // edge must go against coherence order. The final state can witness any communication, so
        // that edge is one of program order, or else a read-modify-write.
        let last = |test: fn(Edge) -> bool| self.edges.iter().rposition(|edge| test(*edge));
        let cut = last(Edge::changes_location)
            .or(last(Edge::is_program_order))
            .or(last(|edge| matches!(edge.kind, EdgeKind::Rmw(_))))
            .expect("checked by `close`");

        // Positions count on past the last edge, and are brought back round at the end.
        let count = self.edges.len();
        let ends_location = move |&position: &usize| {
            position == cut + count || self.edges[position % count].changes_location()
        };
        let ends = (cut + 1..=cut + count).filter(ends_location);
        let mut start = cut + 1;
        ends.map(move |end| {
            let positions = start..=end;
            start = end + 1;
            positions.map(move |position| position % count)
        })
    }
}

fn changes_of_location(edges: &[Edge]) -> usize {
    edges.iter().filter(|edge| edge.changes_location()).count()
}

/// Drops each reading of a cycle's items that fits no reading of a neighbour, until all fit.
fn drop_misfits(items: &mut [Vec<Candidate>], words: &Vocabulary) -> Result<(), CycleError> {
    let fits = |a: &Candidate, b: &Candidate| a.last().fits_before(b.first());
    let mut has_dropped = true;
    while has_dropped {
        has_dropped = false;
        for this in 0..items.len() {
            let next = (this + 1) % items.len();
            let before = items[this].clone();
            let after = items[next].clone();
            items[this].retain(|a| after.iter().any(|b| fits(a, b)));
            items[next].retain(|b| before.iter().any(|a| fits(a, b)));
            if items[this].is_empty() || items[next].is_empty() {
                let before = before[0].name(words);
                let after = after[0].name(words);
                return Err(CycleError::Mismatch(before, after));
            }
            has_dropped |= items[this].len() < before.len() || items[next].len() < after.len();
        }
    }
    Ok(())
}

/// Refuses edges whose threads or locations could not come back round to the start.
fn check_shape(edges: &[Edge], words: &Vocabulary, shaping: Shaping) -> Result<(), ShapeError> {
    if edges.len() > MOST_EDGES {
        return Err(ShapeError::TooLong);
    }
    let thread_ends = ThreadEnds::of(edges)?.count();
    let has_communication = edges.iter().any(|edge| edge.communication().is_some());
    if !has_communication {
        return Err(ShapeError::OneThread);
    }
    if edges.iter().any(|edge| edge.bounds_detour()) {
        let is_plain = |edge: &&Edge| edge.is_external() && !edge.bounds_detour();
        if thread_ends == 0 || edges.iter().filter(is_plain).count() < 2 {
            return Err(ShapeError::OnlyDetours);
        }
    } else if thread_ends == 1 && !shaping.allows_one_external {
        return Err(ShapeError::OneExternal);
    }
    if !edges.iter().any(|edge| edge.is_program_order()) && !has_only_exchanges(edges, words) {
        return Err(ShapeError::NoProgramOrder);
    }
    if changes_of_location(edges) == 1 {
        return Err(ShapeError::OneChange);
    }
    Ok(())
}

/// Whether there are read-modify-writes, and all write a value that does not depend on the one that
/// they read. Only then can one go against coherence order, in place of program order.
fn has_only_exchanges(edges: &[Edge], words: &Vocabulary) -> bool {
    let mut has_update = false;
    for edge in edges {
        if let EdgeKind::Rmw(rmw) = edge.kind {
            if rmw.look_up(words).kind.combination().is_some() {
                return false;
            }
            has_update = true;
        }
    }
    has_update
}
