//! Chooses the edge at which a cycle starts, so that all its rotations give one test with one name.

use crate::detour::ThreadEnds;
use crate::edge::{Edge, EdgeKind};
use litmuskit_arch::vocabulary::Dir;
use smallvec::SmallVec;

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
        Label::new(thread[0], thread[thread.len() - 1], thread.len())
    }

    /// The label of a thread of so many edges, from the first and the last of them. Each edge
    /// starts at one of the thread's accesses.
    fn new(first: Edge, last: Edge, length: usize) -> Label {
        match (first.source.dir, last.source.dir) {
            (Dir::W, _) if length == 1 => Label::W,
            (Dir::R, _) if length == 1 => Label::R,
            (Dir::W, Dir::W) => Label::WW,
            (Dir::R, Dir::R) => Label::RR,
            (Dir::R, Dir::W) => Label::RW,
            (Dir::W, Dir::R) => Label::WR,
        }
    }
}

/// An edge at which a cycle could start, and the thread that would start there.
struct Start {
    edge: usize,
    label: Label,
    /// How many accesses the thread has before it is first left.
    length: usize,
}

/// The items of a list from one of them on, and then round to those before it.
fn rotated<T>(items: &[T], first: usize) -> impl Iterator<Item = &T> {
    items[first..].iter().chain(&items[..first])
}

/// Where the normal rotation starts: at the least labels, then the shortest first thread, then the
/// least edges.
pub(crate) fn normal_start(edges: &[Edge], ends: ThreadEnds) -> usize {
    // Annotations decide only between edges that are otherwise the same.
    let rank = |edge: &Edge| {
        (
            class(edge),
            edge.kind,
            edge.source.dir,
            edge.target.dir,
            *edge,
        )
    };
    least_start(edges, ends, rank)
}

/// The same, but of two edges of one class, that with the weaker annotations is less.
pub(crate) fn least_annotated_start(edges: &[Edge], ends: ThreadEnds) -> usize {
    least_start(edges, ends, |edge| (class(edge), *edge))
}

fn least_start<Rank: Ord>(edges: &[Edge], ends: ThreadEnds, rank: impl Fn(&Edge) -> Rank) -> usize {
    let has_one_thread = ends.count() == 0;
    let starts = starts(edges, ends);
    // With one thread, the other starts are other ways to write that thread, and do not follow it.
    let threads = if has_one_thread { 1 } else { starts.len() };
    let labels_from = |first: usize| {
        let starts = rotated(&starts, first).take(threads);
        starts.map(|start| start.label)
    };
    let ranks_from = |first: usize| rotated(edges, starts[first].edge).map(&rank);
    let least = (0..starts.len()).min_by(|&a, &b| {
        let by_labels = labels_from(a).cmp(labels_from(b));
        let by_length = starts[a].length.cmp(&starts[b].length);
        let by_edges = || ranks_from(a).cmp(ranks_from(b));
        by_labels.then(by_length).then_with(by_edges)
    });
    starts[least.expect("a cycle has a communication")].edge
}

/// Each edge after the end of a thread. In a cycle with one thread, each edge after a communication.
fn starts(edges: &[Edge], ends: ThreadEnds) -> SmallVec<[Start; 8]> {
    let has_one_thread = ends.count() == 0;
    let count = edges.len();
    let before = |index: usize| (index + count - 1) % count;
    let ends_thread = |index: usize| {
        ends.contains(index) || (has_one_thread && edges[index].communication().is_some())
    };
    let firsts: SmallVec<[usize; 8]> = (0..count)
        .filter(|&index| ends_thread(before(index)))
        .collect();

    let mut starts = SmallVec::new();
    for (position, &first) in firsts.iter().enumerate() {
        // A thread runs up to the start of the next, and an only thread all the way round.
        let next = if has_one_thread {
            first
        } else {
            firsts[(position + 1) % firsts.len()]
        };
        let length = if next > first {
            next - first
        } else {
            next + count - first
        };
        let stay = rotated(edges, first).position(|edge| edge.is_external());
        starts.push(Start {
            edge: first,
            label: Label::new(edges[first], edges[before(next)], length),
            length: stay.map_or(length, |internal| internal + 1),
        });
    }
    starts
}

/// Stronger edges come first in names: `MP+sync+po`, not `MP+po+sync`, where both are the same
/// test.
fn class(edge: &Edge) -> u8 {
    match edge.kind {
        EdgeKind::Fr(_) | EdgeKind::Co(_) => 0,
        EdgeKind::Fenced(..) => 1,
        EdgeKind::Dp(..) => 2,
        EdgeKind::Rf(_) => 3,
        EdgeKind::Po(_) => 4,
        EdgeKind::Rmw(_) | EdgeKind::Note => 5,
        EdgeKind::Leave(_) => 6,
        EdgeKind::Back(_) => 7,
        EdgeKind::Hat => 8,
    }
}
