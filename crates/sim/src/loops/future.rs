//! Finds out whether any execution passes a loop's bound.
//!
//! Cut such an execution where each thread passes the bound. If what led some thread there holds no
//! later write of a cut thread, that is an execution by itself, and the plain search finds it.
//!
//! But a prefix of an allowed execution need not be allowed: a round may be taken only thanks to a store
//! that comes after the loop. That takes a cycle of program order and `rf`. Unless the model rules
//! those out, each cut path gets a twin that ends in *future writes*, one for each store that the thread
//! can still reach and each place that some thread reads. A future write stands for every run of its
//! store, and so has only what they all share: it follows the path in program order, has the store's
//! tags, and depends on the branches that reach to the end of the thread. It is in no coherence order,
//! and unless the store can write only one value, it has any.
//!
//! Each edge that the model sees is thus in the whole execution too. If the model forbids every
//! execution through the twins, it forbids every execution that passes the bound.

use crate::paths::{Action, Dependencies, End, Extent, Path, Paths, Term, Walk, reachable};
use crate::search::{Goal, Halt, Leaf};
use crate::space::{Selection, Space, Stop, outcome};
use crate::{Error, Kind};
use litmuskit_arch::Program;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{Access, Op, Word};
use litmuskit_cat::{Node, NodeId, Plan, Primitive, Test};
use litmuskit_format::{Span, ThreadId};
use std::collections::BTreeSet;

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
        let outside_every_scope = walk.scopes.first().map_or(walk.control, |scope| scope.outside);
        Self { span, step: walk.step, control: outside_every_scope }
    }
}

/// A loop whose bound some allowed execution may pass.
pub(super) fn passed_bound(space: &Space) -> Result<Option<Stop>, Error> {
    // What the filter asks may need a thread to go on, so it is left out.
    let goal = Goal { ignores_filter: true, is_partial: true, ..Goal::default() };
    let mut passed = None;
    for selection in [Selection::Cut, Selection::WithFutures] {
        let has_cut =
            |path: &Path| if selection == Selection::Cut { cut_loop(path).is_some() } else { path.has_future_writes() };
        if passed.is_some() || !space.each_path().any(|(_, path)| has_cut(path)) {
            break;
        }
        let mut keep = |leaf: &mut dyn Leaf| {
            let mut paths = (0..).map(ThreadId).zip(leaf.skeleton().paths);
            passed = paths.find_map(|(thread, path)| Some(Stop { thread, span: cut_loop(path)? }));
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

/// Whether one axiom of a plan plainly forbids every cycle of `rf` and of the order that `is_order` accepts.
fn forbids_cycles(plan: &Plan, is_order: impl Fn(&Node) -> bool) -> bool {
    let is_reads_from = |node: &Node| *node == Node::Primitive(Primitive::ReadsFrom);
    let mut axioms = plan.checks.iter().filter(|check| check.flag.is_none() && !check.negated);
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

/// Whether the model may allow a cycle of program order and `rf`, when threads read only the places in `read`.
fn may_allow_cycle(plan: &Plan, read: &BTreeSet<Extent>) -> bool {
    let is_program_order = |node: &Node| *node == Node::Primitive(Primitive::ProgramOrder);
    let is_at_one_location = |node: &Node| {
        matches!(*node, Node::Intersection(a, b)
            if is_primitive(plan, a, Primitive::ProgramOrder) && is_primitive(plan, b, Primitive::SameLocation))
    };
    let is_forbidden =
        forbids_cycles(plan, is_program_order) || read.len() <= 1 && forbids_cycles(plan, is_at_one_location);
    !is_forbidden
}

impl Paths {
    /// Gives each cut path its twin, if future writes can matter under the model's `plan`.
    pub(crate) fn add_futures(&mut self, plan: &Plan, program: &Program, values: &Values) {
        let actions = self.threads.iter().flatten().flat_map(|path| &path.actions);
        let reads = actions.filter(|action| action.kind.reads());
        let read: BTreeSet<Extent> = reads.filter_map(|action| action.extent).collect();
        if !may_allow_cycle(plan, &read) {
            return;
        }
        let futures = Futures { program, values, read, any_value: self.terms.unknown() };
        for (thread, paths) in (0..).map(ThreadId).zip(&mut self.threads) {
            let twins = Vec::from_iter(paths.iter().filter_map(|path| futures.twin(thread, path)));
            paths.extend(twins);
        }
    }
}

struct Futures<'a> {
    program: &'a Program,
    values: &'a Values,
    /// The places that some path reads.
    read: BTreeSet<Extent>,
    any_value: Term,
}

impl Futures<'_> {
    fn twin(&self, thread: ThreadId, path: &Path) -> Option<Path> {
        let End::Cut(continuation) = path.end else { return None };
        let code = &self.program.threads[thread.index()];
        let mut twin = Path { end: End::Continuing(continuation.span), ..path.clone() };
        let mut instance = path.actions.last().map_or(0, |action| action.instance);
        for step in reachable(code, continuation.step, |_| true) {
            let (Op::Store { access, .. } | Op::StoreConditional { access, .. }) = &code.steps[step].op else {
                continue;
            };
            for &extent in self.read.iter().filter(|&&extent| self.may_write(thread, step, access, extent)) {
                instance += 1;
                twin.actions.push(Action {
                    extent: Some(extent),
                    value: self.value(thread, step, extent),
                    control: continuation.control,
                    is_future: true,
                    ..Action::new(Kind::Write, access.tags, step, instance)
                });
            }
        }
        Some(twin)
    }

    /// Whether the store at a step may write some byte of `extent`.
    fn may_write(&self, thread: ThreadId, step: usize, access: &Access, extent: Extent) -> bool {
        let possible = self.values.address(thread, step);
        let Some(addresses) = possible.words() else { return possible.locations().any(|loc| loc == extent.loc) };
        let width = access.width.unwrap_or(self.program.locations[extent.loc.index()].width);
        addresses.iter().any(|&address| match address {
            Word::Address(loc, offset) => {
                u32::try_from(offset).is_ok_and(|offset| extent.overlaps(Extent { loc, offset, bytes: width.bytes() }))
            }
            _ => false,
        })
    }

    fn value(&self, thread: ThreadId, step: usize, extent: Extent) -> Term {
        let is_whole = extent.bytes == self.program.locations[extent.loc.index()].width.bytes();
        match self.values.stored(thread, step).words() {
            Some(&[only]) if is_whole => Term::Const(only),
            _ => self.any_value,
        }
    }
}
