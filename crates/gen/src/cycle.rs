//! A cycle of edges in its normal rotation, and what makes one well formed.

use crate::candidate::{CandidateError, parse_list};
use crate::edge::{Edge, Kind, spell};
use itertools::Itertools;
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering, RmwKind, Vocabulary};
use smallvec::SmallVec;

/// The most edges in a cycle.
pub const MAX_EDGES: usize = 64;

/// A closed sequence of edges in which neighbours agree on the access between them. It starts at
/// the first access of a thread and ends with an external edge, and all rotations of one cycle give
/// the same value. A cycle within one thread ends with the communication that goes against program
/// order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cycle {
    edges: Vec<Edge>,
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
    /// More than [`MAX_EDGES`].
    #[error("a cycle has at most {MAX_EDGES} edges")]
    TooLong,
    /// One external edge, or no communication at all.
    #[error(
        "a cycle needs two external edges, to leave a thread and come back, or none and an internal communication"
    )]
    OneThread,
    /// One `d` edge.
    #[error("a cycle cannot change location exactly once, as it could not come back")]
    OneChange,
    /// Different annotations on one access, or one that a read-modify-write cannot carry.
    #[error("an access has two annotations, or one that its read-modify-write cannot carry")]
    Annotation,
    /// Communications only.
    #[error(
        "a cycle on one location needs an edge of program order: communications alone never form a cycle"
    )]
    NoProgramOrder,
}

/// A thread's first and last access, in the order that picks a cycle's first thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(clippy::upper_case_acronyms, reason = "the papers' names")]
pub(crate) enum Label {
    W,
    WW,
    RR,
    RW,
    WR,
    R,
}

impl Label {
    /// The label of a thread's edges, the external one that leaves it included.
    pub fn of(thread: &[Edge]) -> Label {
        match (
            thread.len(),
            thread[0].source.dir,
            thread[thread.len() - 1].source.dir,
        ) {
            (1, Dir::W, _) => Label::W,
            (1, Dir::R, _) => Label::R,
            (_, Dir::W, Dir::W) => Label::WW,
            (_, Dir::R, Dir::R) => Label::RR,
            (_, Dir::R, Dir::W) => Label::RW,
            (_, Dir::W, Dir::R) => Label::WR,
        }
    }
}

impl Cycle {
    /// Reads one cycle. A wildcard is accepted where its neighbours leave it one meaning.
    pub fn parse(text: &str, words: &Vocabulary) -> Result<Cycle, CycleError> {
        let mut items = parse_list(text, words)?;
        let count = items.len();
        if count > MAX_EDGES {
            return Err(ShapeError::TooLong.into());
        }
        // Each round drops a reading that no neighbour fits, or else nothing more can change.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (i, j) in (0..count).map(|i| (i, (i + 1) % count)) {
                let (before, after) = (items[i].clone(), items[j].clone());
                let fits = |a: Edge, b: Edge| a.target.merge(b.source).is_some();
                items[i].retain(|a| after.iter().any(|b| fits(a.last(), b.first())));
                items[j].retain(|b| before.iter().any(|a| fits(a.last(), b.first())));
                if items[i].is_empty() || items[j].is_empty() {
                    return Err(CycleError::Mismatch(
                        before[0].name(words),
                        after[0].name(words),
                    ));
                }
                changed |= items[i].len() < before.len() || items[j].len() < after.len();
            }
        }
        if let Some(item) = items.iter().find(|item| item.len() > 1) {
            return Err(CycleError::Ambiguous(
                item[0].name(words),
                item[1].name(words),
            ));
        }
        Ok(Cycle::close(
            items
                .iter()
                .flat_map(|item| item[0].0.iter().copied())
                .collect(),
            words,
        )?)
    }

    /// Makes a cycle of edges whose directions agree all the way round.
    pub(crate) fn close(mut edges: Vec<Edge>, words: &Vocabulary) -> Result<Cycle, ShapeError> {
        if edges.len() > MAX_EDGES {
            return Err(ShapeError::TooLong);
        }
        let externals = edges.iter().filter(|edge| edge.is_external()).count();
        if externals == 1 || edges.iter().all(|edge| edge.communication().is_none()) {
            return Err(ShapeError::OneThread);
        }
        match edges.iter().filter(|edge| edge.changes_location()).count() {
            0 if !edges.iter().any(|edge| edge.is_program_order()) => {
                return Err(ShapeError::NoProgramOrder);
            }
            1 => return Err(ShapeError::OneChange),
            _ => {}
        }
        if edges
            .iter()
            .any(|e| e.kind == Kind::Note || e.source.annotation.or(e.target.annotation).is_some())
        {
            spread_annotations(&mut edges, words)?;
        }
        let start = least_rotation(&edges);
        edges.rotate_left(start);
        Ok(Cycle { edges })
    }

    /// The edges. Edge `i` leads from access `i` to access `i + 1`.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Each thread's internal edges, followed by the external edge that leaves it.
    pub fn threads(&self) -> impl Iterator<Item = &[Edge]> {
        self.edges.split_inclusive(|edge| edge.is_external())
    }

    /// The edges' names, with spaces between.
    pub fn spell(&self, words: &Vocabulary) -> String {
        spell(&self.edges, words, ' ')
    }

    /// The number of locations.
    pub fn locations(&self) -> usize {
        self.edges
            .iter()
            .filter(|edge| edge.changes_location())
            .count()
            .max(1)
    }

    /// Whether a thread leaves a location and ends on it again, which it does when it holds every
    /// change of location.
    pub(crate) fn has_return(&self) -> bool {
        self.threads()
            .filter(|thread| thread.iter().any(|edge| edge.changes_location()))
            .count()
            == 1
    }

    /// The accesses to each location, as indices into the edges, in the order in which they take
    /// effect.
    pub(crate) fn accesses_by_location(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let count = self.edges.len();

        // On one location some edge must go against coherence order, and the final state can
        // witness any communication, so that edge is one of program order.
        let find = |test: fn(Edge) -> bool| self.edges.iter().rposition(|edge| test(*edge));
        let cut = find(Edge::changes_location)
            .or(find(Edge::is_program_order))
            .expect("checked by `close`");
        let mut start = cut + 1;
        (cut + 1..=cut + count)
            .filter(move |i| *i == cut + count || self.edges[i % count].changes_location())
            .map(move |end| {
                let range = std::mem::replace(&mut start, end + 1)..=end;
                range.map(move |i| i % count)
            })
    }
}

/// Gives both edges at each access that access's annotation, and removes annotations written by
/// themselves.
fn spread_annotations(edges: &mut Vec<Edge>, words: &Vocabulary) -> Result<(), ShapeError> {
    while let Some(at) = edges.iter().position(|edge| edge.kind == Kind::Note) {
        let note = edges.remove(at);
        let next = at % edges.len();
        edges[next].source = edges[next]
            .source
            .merge(note.target)
            .ok_or(ShapeError::Annotation)?;
        if edges[next].kind == Kind::Note {
            edges[next].target = edges[next].source;
        }
    }
    for (i, j) in (0..edges.len()).circular_tuple_windows() {
        let end = edges[i]
            .target
            .merge(edges[j].source)
            .ok_or(ShapeError::Annotation)?;
        (edges[i].target, edges[j].source) = (end, end);
    }
    let ordering_only = |edge: &Edge| {
        let ends = [edge.source.annotation, edge.target.annotation]
            .into_iter()
            .flatten();
        ends.map(|id| words.annotations[usize::from(id.0)].form)
            .all(|form| matches!(form, AccessForm::Single(ordering) if ordering != Ordering::AcquirePc))
    };
    let acquires_blindly = |edge: &Edge, rmw: RmwKind| {
        matches!(rmw, RmwKind::Blind(_)) && edge.source.annotation.is_some()
    };
    let fits = |edge: &Edge| match edge.kind {
        Kind::Rmw(id) => {
            ordering_only(edge) && !acquires_blindly(edge, words.rmws[usize::from(id.0)].kind)
        }
        _ => true,
    };
    if edges.iter().all(fits) {
        Ok(())
    } else {
        Err(ShapeError::Annotation)
    }
}

/// Where the normal rotation starts: at the least labels, then the shortest first thread, then the
/// least edges.
fn least_rotation(edges: &[Edge]) -> usize {
    let count = edges.len();
    let one_thread = !edges.iter().any(|edge| edge.is_external());
    let ends_thread =
        |edge: Edge| edge.is_external() || (one_thread && edge.communication().is_some());
    let starts: SmallVec<[usize; 8]> = (0..count)
        .filter(|i| ends_thread(edges[(i + count - 1) % count]))
        .collect();
    let threads: SmallVec<[(Label, usize); 8]> = (starts.iter().zip(starts.iter().cycle().skip(1)))
        .map(|(&start, &next)| {
            let next = if one_thread { start } else { next };
            let length = (next + count - start - 1) % count + 1;
            let ends = [edges[start], edges[(next + count - 1) % count]];
            (Label::of(&ends[..length.min(2)]), length)
        })
        .collect();
    let threads_from = if one_thread { 1 } else { threads.len() };
    let labels = |first: usize| {
        threads[first..]
            .iter()
            .chain(&threads[..first])
            .take(threads_from)
            .map(|thread| thread.0)
    };
    let ranks = |first: usize| {
        edges[starts[first]..]
            .iter()
            .chain(&edges[..starts[first]])
            .map(rank)
    };
    let least = (0..starts.len()).min_by(|&a, &b| {
        labels(a)
            .cmp(labels(b))
            .then(threads[a].1.cmp(&threads[b].1))
            .then_with(|| ranks(a).cmp(ranks(b)))
    });
    starts[least.expect("a cycle has a communication")]
}

/// Stronger edges come first in names: `MP+sync+po`, not `MP+po+sync`, where both are the same
/// test.
fn rank(edge: &Edge) -> impl Ord {
    let class = match edge.kind {
        Kind::Fr(_) | Kind::Co(_) => 0,
        Kind::Fenced(..) => 1,
        Kind::Dp(..) => 2,
        Kind::Rf(_) => 3,
        Kind::Po(_) => 4,
        Kind::Rmw(_) | Kind::Note => 5,
    };
    (class, *edge)
}
