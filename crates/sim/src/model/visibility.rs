//! Finds the reads that a model lets take only a write which already leads to them.
//!
//! C++ says so of a plain read: its write must happen before it. In a plan that is an axiom
//! `empty a \ b`, where `a` has every `rf` edge that comes to such a read from another thread, and
//! each pair of `b` is joined by a path of program order and of `rf` edges to *other* sorts of read.

use super::sets::memberships_of_read;
use super::{EventClass, Hop, HopAccess};
use crate::EventKind;
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Node, NodeId, Plan, Primitive, Test};
use smallvec::SmallVec;

/// That the reads with some tags take only writes that lead to them.
#[derive(Clone, Copy)]
pub(crate) struct Visibility {
    pub tags: Tags,
    /// The index of the check that says so.
    pub axiom: usize,
}

/// What a plan says of that for a program, whose events are of these classes.
pub(crate) fn visibilities(
    plan: &Plan,
    program: &Program,
    classes: &[EventClass],
) -> Vec<Visibility> {
    let accesses = classes.iter().map(|class| HopAccess {
        kind: class.kind,
        tags: class.tags,
    });
    let accesses = accesses.unique().collect_vec();
    let readers = accesses.iter().filter(|own| own.kind == EventKind::Read);

    let mut found = Vec::new();
    for (axiom, check) in plan.checks.iter().enumerate() {
        let is_demand = check.test == Test::Empty && !check.negated && check.flag.is_none();
        let Node::Difference(edges, order) = plan.nodes[check.node.index()] else {
            continue;
        };
        for &reader in readers.clone().filter(|_| is_demand) {
            let has_edge_from = |&writer: &HopAccess| {
                let hop = Hop {
                    read: writer,
                    fences: SmallVec::new(),
                    has_control: false,
                    has_pick_control: false,
                    write: None,
                    is_at_one_cell: true,
                    reader,
                };
                hop.is_edge_of(edges, plan, program)
            };
            let tags = reader.tags;
            let paths = paths_of_nodes(plan, program, tags)[order.index()];
            let mut writers = accesses.iter().filter(|own| own.kind.writes());
            if paths.is_some_and(Paths::avoid_its_edges) && writers.all(has_edge_from) {
                found.push(Visibility { tags, axiom });
            }
        }
    }
    found
}

/// How the paths of program order and `rf` behind the pairs of a node may meet one sort of read.
#[derive(Clone, Copy, Default)]
struct Paths {
    /// One may be of no steps, and stay at such a read.
    stay: bool,
    /// One may take a step away from such a read first.
    start: bool,
    /// One may end with an `rf` edge to such a read.
    end_with_edge: bool,
    /// One may have such an edge before its end.
    pass_edge: bool,
}

impl Paths {
    fn avoid_its_edges(self) -> bool {
        !self.end_with_edge && !self.pass_edge
    }

    fn of_set(may_have_read: bool) -> Self {
        Self {
            stay: may_have_read,
            ..Self::default()
        }
    }

    /// Those that are left where such a read may be first, or last, only if these say so.
    fn between(self, may_be_first: bool, may_be_last: bool) -> Self {
        Self {
            stay: self.stay && may_be_first && may_be_last,
            start: self.start && may_be_first,
            end_with_edge: self.end_with_edge && may_be_last,
            ..self
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            stay: self.stay || other.stay,
            start: self.start || other.start,
            end_with_edge: self.end_with_edge || other.end_with_edge,
            pass_edge: self.pass_edge || other.pass_edge,
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            stay: self.stay && next.stay,
            start: self.start || (self.stay && next.start),
            end_with_edge: next.end_with_edge || (self.end_with_edge && next.stay),
            pass_edge: self.pass_edge || next.pass_edge || (self.end_with_edge && next.start),
        }
    }
}

/// The paths of each essential node, for the reads with some tags. A node has none unless each of
/// its pairs is plainly joined by one.
fn paths_of_nodes(plan: &Plan, program: &Program, tags: Tags) -> Vec<Option<Paths>> {
    let memberships = memberships_of_read(plan, program, tags);
    let mut known: Vec<Option<Paths>> = Vec::new();
    let may_have_read = |set: NodeId| memberships[set.index()] != Some(false);
    for (node, &membership) in plan.essential_nodes().iter().zip(&memberships) {
        let of = |operand: NodeId| *known.get(operand.index())?;
        let paths = match *node {
            _ if let Some(is_member) = membership => Some(Paths::of_set(is_member)),
            Node::Domain(_) | Node::Range(_) => Some(Paths::of_set(true)),
            Node::Primitive(Primitive::ProgramOrder) => Some(Paths {
                start: true,
                ..Paths::default()
            }),
            Node::Primitive(Primitive::ReadsFrom) => Some(Paths {
                end_with_edge: true,
                ..Paths::default()
            }),
            Node::Union(a, b) => of(a).zip(of(b)).map(|(left, right)| left.union(right)),
            Node::Sequence(a, b) => of(a).zip(of(b)).map(|(first, next)| first.then(next)),
            Node::Intersection(a, b) if let Node::Product(from, to) = plan.nodes[b.index()] => {
                of(a).map(|paths| paths.between(may_have_read(from), may_have_read(to)))
            }
            Node::Intersection(a, b) => of(a).or(of(b)),
            Node::Difference(a, _) => of(a),
            // Three steps in a row can do nothing that two cannot.
            Node::Closure(a) => of(a).map(|step| step.union(step.then(step))),
            _ => None,
        };
        known.push(paths);
    }
    known
}
