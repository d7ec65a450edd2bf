//! Finds out whether any execution passes a loop's bound.
//!
//! Cut such an execution where each thread passes the bound. If what led some thread there holds no
//! later write of a cut thread, that is an execution by itself, and the plain search finds it.
//!
//! But a prefix of an allowed execution need not be allowed: a round may be taken only thanks to a
//! store that comes after the loop. That takes a cycle of program order and `rf`. Unless the model
//! rules those out, each cut path gets twins that end in *future writes*, one for each store that
//! the thread can still reach and each place that some thread reads. A future write has only what
//! every run of its store would have: it follows the path in program order, has the store's tags,
//! and depends on the branches that reach to the end of the thread. If the store runs only
//! [`once`], the write has one value and a place in coherence order. If not, it has neither. There
//! is a twin for each sequence in which the thread may go on to take and release locks.
//!
//! Each edge that the model sees is thus in the whole execution too. If the model forbids every
//! execution through the twins, it forbids every execution that passes the bound.

use super::once;
use crate::paths::{
    Action, Dependencies, End, Extent, Future, Path, Paths, Term, Terms, Walk, reachable,
};
use crate::search::{Goal, Halt, Leaf};
use crate::space::{CodePoint, Selection, Space, outcome};
use crate::{Error, Kind};
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{MarkKind, Op, Width, Word};
use litmuskit_cat::{Node, NodeId, Plan, Primitive, Test};
use litmuskit_format::{Span, ThreadId};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// How many sequences of events on locks may follow one cut.
const MOST_SEQUENCES: usize = 1000;

/// Where a cut thread would go on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Continuation {
    /// The jump that closes its loop.
    span: Span,
    step: usize,
    /// What all that follows depends on, however it goes on.
    control: Dependencies,
}

impl Continuation {
    pub fn of(walk: &Walk, span: Span) -> Self {
        let outside_every_scope = walk
            .scopes
            .first()
            .map_or(walk.control, |scope| scope.outside);
        Self {
            span,
            step: walk.step,
            control: outside_every_scope,
        }
    }
}

/// A loop whose bound some allowed execution may pass.
pub(super) fn passed_bound(space: &Space) -> Result<Option<CodePoint>, Error> {
    // What the filter asks may need a thread to go on, so it is left out.
    let goal = Goal {
        ignores_filter: true,
        is_partial: true,
        ..Goal::default()
    };
    let mut passed = None;
    for selection in [Selection::Cut, Selection::WithFutures] {
        let has_cut = |path: &Path| {
            if selection == Selection::Cut {
                cut_loop(path).is_some()
            } else {
                path.has_future()
            }
        };
        if passed.is_some() || !space.each_path().any(|(_, path)| has_cut(path)) {
            break;
        }
        let mut keep = |leaf: &mut dyn Leaf| {
            let mut paths = (0..).map(ThreadId).zip(leaf.skeleton().paths);
            passed = paths.find_map(|(thread, path)| {
                Some(CodePoint {
                    thread,
                    span: cut_loop(path)?,
                })
            });
            Err(Halt::Satisfied)
        };
        outcome(space.search(selection, goal, &mut keep))?;
    }
    Ok(passed)
}

fn cut_loop(path: &Path) -> Option<Span> {
    match path.end {
        End::Cut(Continuation { span, .. }) | End::Continuing(span) => Some(span),
        _ => None,
    }
}

/// Whether one axiom of a plan plainly forbids every cycle of `rf` and of the order that `is_order`
/// accepts.
fn forbids_cycles(plan: &Plan, is_order: impl Fn(&Node) -> bool) -> bool {
    let is_reads_from = |node: &Node| *node == Node::Primitive(Primitive::ReadsFrom);
    let mut axioms = plan
        .checks
        .iter()
        .filter(|check| check.flag.is_none() && !check.negated);
    axioms.any(|axiom| {
        axiom.test == Test::Acyclic
            && includes(plan, axiom.node, &is_order)
            && includes(plan, axiom.node, &is_reads_from)
    })
}

/// Whether a node plainly has all the pairs of some node that `is_part` accepts.
fn includes(plan: &Plan, whole: NodeId, is_part: &dyn Fn(&Node) -> bool) -> bool {
    let mut pending = vec![whole];
    let mut seen = BTreeSet::new();
    while let Some(id) = pending.pop() {
        match plan.nodes[id.index()] {
            _ if !seen.insert(id) => {}
            ref node if is_part(node) => return true,
            Node::Union(a, b) => pending.extend([a, b]),
            Node::Closure(a) => pending.push(a),
            // `sm` relates each access to itself.
            Node::Sequence(a, b) if is_primitive(plan, b, Primitive::SameAccess) => pending.push(a),
            _ => {}
        }
    }
    false
}

fn is_primitive(plan: &Plan, node: NodeId, primitive: Primitive) -> bool {
    plan.nodes[node.index()] == Node::Primitive(primitive)
}

/// Whether the model may allow a cycle of program order and `rf`, when threads read only so many
/// places.
fn may_allow_cycle(plan: &Plan, places: usize) -> bool {
    let is_program_order = |node: &Node| *node == Node::Primitive(Primitive::ProgramOrder);
    let is_at_one_location = |node: &Node| {
        matches!(*node, Node::Intersection(a, b)
            if is_primitive(plan, a, Primitive::ProgramOrder) && is_primitive(plan, b, Primitive::SameLocation))
    };
    let is_forbidden = forbids_cycles(plan, is_program_order)
        || places <= 1 && forbids_cycles(plan, is_at_one_location);
    !is_forbidden
}

impl Paths {
    /// Gives each cut path its twins, if the future can matter under the model's `plan`.
    pub(crate) fn add_futures(
        &mut self,
        plan: &Plan,
        program: &Program,
        values: &Values,
    ) -> Result<(), Error> {
        let places = |test: fn(Kind) -> bool| -> BTreeSet<Extent> {
            let actions = self.threads.iter().flatten().flat_map(|path| &path.actions);
            actions
                .filter(|action| test(action.kind))
                .filter_map(|action| action.extent)
                .collect()
        };
        let read = places(Kind::reads);
        let marked = places(|kind| kind == Kind::Mark);
        if !may_allow_cycle(plan, read.len() + marked.len()) {
            return Ok(());
        }
        let mut futures = Futures {
            program,
            values,
            read,
            marked,
            terms: &mut self.terms,
        };
        for (thread, paths) in (0..).map(ThreadId).zip(&mut self.threads) {
            // Many paths are cut at the same step.
            let mut endings = BTreeMap::new();
            let mut twins = Vec::new();
            for path in paths.iter() {
                let End::Cut(continuation) = path.end else {
                    continue;
                };
                if let Entry::Vacant(entry) = endings.entry(continuation.step) {
                    entry.insert(futures.endings(thread, continuation.step)?);
                }
                twins.extend(
                    endings[&continuation.step]
                        .iter()
                        .map(|ending| twin(path, continuation, ending)),
                );
            }
            paths.extend(twins);
        }
        Ok(())
    }
}

fn twin(path: &Path, continuation: Continuation, ending: &[Action]) -> Path {
    let mut twin = Path {
        end: End::Continuing(continuation.span),
        ..path.clone()
    };
    let next_instance = path.actions.last().map_or(0, |action| action.instance + 1);
    for (instance, action) in (next_instance..).zip(ending) {
        twin.actions.push(Action {
            instance,
            control: continuation.control,
            ..action.clone()
        });
    }
    twin
}

/// An event on a lock, by its step and its place.
type MarkAt = (usize, Extent);

struct Futures<'a> {
    program: &'a Program,
    values: &'a Values,
    /// The places that some path reads, and the locks that some path uses.
    read: BTreeSet<Extent>,
    marked: BTreeSet<Extent>,
    terms: &'a mut Terms,
}

impl Futures<'_> {
    /// The actions that the twins of a path end in, when it is cut at the step `start`.
    fn endings(&mut self, thread: ThreadId, start: usize) -> Result<Vec<Vec<Action>>, Error> {
        let code = &self.program.threads[thread.index()];
        let writes = self.writes(thread, start);
        let mut endings = Vec::new();
        for marks in self.sequences_of_marks(thread, start)? {
            let mut ending = writes.clone();
            for (step, extent) in marks {
                if let Op::Mark { tags, .. } = code.steps[step].op {
                    let mark = Action::new(Kind::Mark, tags, step, 0);
                    ending.push(Action {
                        extent: Some(extent),
                        future: Some(Future::Mark),
                        ..mark
                    });
                }
            }
            endings.push(ending);
        }
        Ok(endings)
    }

    fn writes(&mut self, thread: ThreadId, start: usize) -> Vec<Action> {
        let code = &self.program.threads[thread.index()];
        let mut writes = Vec::new();
        for step in reachable(code, start, |_| true) {
            let (Op::Store { access, .. } | Op::StoreConditional { access, .. }) =
                code.steps[step].op
            else {
                continue;
            };
            let extents = self
                .read
                .iter()
                .copied()
                .filter(|&extent| self.may_touch(thread, step, access.width, extent));
            for extent in extents.collect_vec() {
                let is_whole = self.is_whole(extent, access.width);
                let future = if is_whole && !once::may_repeat(code, step) {
                    Future::Write
                } else {
                    Future::Writes
                };
                let value = match self.values.stored(thread, step).words() {
                    Some(&[only]) if is_whole => Term::Const(only),
                    _ if future == Future::Write => self.terms.symbol(extent.bytes),
                    _ => self.terms.unknown(),
                };
                let write = Action::new(Kind::Write, access.tags, step, 0);
                writes.push(Action {
                    extent: Some(extent),
                    value,
                    future: Some(future),
                    ..write
                });
            }
        }
        writes
    }

    /// Whether an extent is one element, which a store of `width` covers, and which is read in no
    /// other way.
    fn is_whole(&self, extent: Extent, width: Option<Width>) -> bool {
        let element = self.program.locations[extent.loc.index()].width;
        let is_only_reading = self
            .read
            .iter()
            .all(|&other| other == extent || !other.overlaps(extent));
        extent.bytes == element.bytes()
            && width.is_none_or(|width| width == element)
            && is_only_reading
    }

    /// The sequences of changes to locks on the ways from `start` to the end of the thread. Those
    /// that repeat a change have the effect of shorter ones, and a thread that cannot end needs
    /// none.
    fn sequences_of_marks(
        &self,
        thread: ThreadId,
        start: usize,
    ) -> Result<BTreeSet<Vec<MarkAt>>, Error> {
        let code = &self.program.threads[thread.index()];
        let end = code.steps.len();
        let changes = |op: &Op| {
            matches!(
                op,
                Op::Mark {
                    kind: MarkKind::Changes | MarkKind::Waits,
                    ..
                }
            )
        };
        let mut sequences = BTreeSet::new();
        let mut visited = BTreeSet::new();
        let mut pending = vec![(start, Vec::new())];
        while let Some((from, sequence)) = pending.pop() {
            let reached = reachable(code, from, |op| !changes(op));
            let (next_changes, others): (Vec<_>, Vec<_>) =
                reached.partition(|&step| changes(&code.steps[step].op));
            if from == end
                || others
                    .iter()
                    .any(|&step| code.steps[step].op.successors(step).contains(&end))
            {
                sequences.insert(sequence.clone());
            }
            for step in next_changes {
                let extents = self
                    .marked
                    .iter()
                    .filter(|&&extent| self.may_touch(thread, step, None, extent));
                let mut longer = extents
                    .map(|&extent| [&sequence[..], &[(step, extent)]].concat())
                    .collect_vec();
                // A lock that no path uses cannot matter.
                if longer.is_empty() {
                    longer.push(sequence.clone());
                }
                for next in longer.into_iter().filter(|next| next.iter().all_unique()) {
                    if visited.insert((step, next.clone())) {
                        pending.push((step + 1, next));
                    }
                }
            }
            if visited.len() > MOST_SEQUENCES {
                return Err(Error::Limit {
                    what: "ways to use locks after a loop",
                    limit: MOST_SEQUENCES,
                });
            }
        }
        if sequences.is_empty() {
            sequences.insert(Vec::new());
        }
        Ok(sequences)
    }

    /// Whether the access at a step may touch some byte of `extent`.
    fn may_touch(
        &self,
        thread: ThreadId,
        step: usize,
        width: Option<Width>,
        extent: Extent,
    ) -> bool {
        let possible = self.values.address(thread, step);
        let Some(addresses) = possible.words() else {
            return possible.locations().any(|loc| loc == extent.loc);
        };
        let width = width.unwrap_or(self.program.locations[extent.loc.index()].width);
        addresses.iter().any(|&address| match address {
            Word::Address(loc, offset) => u32::try_from(offset).is_ok_and(|offset| {
                extent.overlaps(Extent {
                    loc,
                    offset,
                    bytes: width.bytes(),
                })
            }),
            _ => false,
        })
    }
}
