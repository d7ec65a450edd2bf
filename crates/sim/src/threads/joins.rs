//! Finds the writes that come only after a join, which the joined thread cannot hope to read.
//!
//! `main` often empties a queue once its workers have ended. Without this, each of their reads of that
//! queue would also wait for those writes, and under a model that allows cycles would guess at them.

use crate::EventKind;
use crate::model::{Hop, HopAccess, may_allow_cycle};
use crate::relation::Row;
use crate::simulator::Compiled;
use crate::study::Study;
use itertools::Itertools;
use litmuskit_arch::ir::{Caption, MemoryAccess, Op, StoreKind};
use litmuskit_arch::{Program, Thread};
use litmuskit_format::ThreadId;

/// A thread that writes something after it has joined others.
pub(crate) struct Joiner {
    pub thread: ThreadId,
    /// For each step, and for the end: the threads, a bit each, that it joins before its next write.
    pub joins_first: Vec<u64>,
}

/// One wait for the end of a thread.
struct Join {
    /// The branch that goes back until the wait is over.
    branch: usize,
    load: MemoryAccess,
    joined: ThreadId,
    /// The last thing that the joined thread does, which is what the load waits for.
    store: MemoryAccess,
}

impl Joiner {
    /// Those of a program, under a model.
    pub fn all_of(study: &Study, model: &Compiled) -> Vec<Self> {
        let program = study.program;
        let mut joiners = Vec::new();
        for (thread, code) in program.thread_ids().zip(&program.threads) {
            let mut joins = joins_of(program, code);
            let has_later_write = |join: &Join| {
                code.steps[join.branch..]
                    .iter()
                    .any(|step| step.op.is_store())
            };
            joins.retain(has_later_write);
            joins.retain(|join| is_ordering(study, model, code, join));
            if !joins.is_empty() {
                let joins_first = joins_before_writes(code, &joins);
                joiners.push(Self {
                    thread,
                    joins_first,
                });
            }
        }
        joiners
    }
}

/// The joins of a thread whose handles are constants.
fn joins_of(program: &Program, code: &Thread) -> Vec<Join> {
    let join_at = |index: usize| {
        let step = &code.steps[index];
        let load = *step
            .op
            .access()
            .filter(|_| step.caption == Caption::Joins)?;
        load.address.constant()?;
        let branch =
            (index..code.steps.len()).find(|&later| code.steps[later].op.target().is_some())?;
        let goes_back =
            matches!(code.steps[branch].op, Op::Branch { target, .. } if target <= index);
        let ends = program.thread_ids().zip(&program.threads);
        let mut ends = ends.filter_map(|(thread, code)| Some((thread, end_of(code)?)));
        let (joined, store) = ends.find(|(_, store)| store.address == load.address)?;
        goes_back.then_some(Join {
            branch,
            load,
            joined,
            store,
        })
    };
    (0..code.steps.len()).filter_map(join_at).collect()
}

/// The store by which a thread says that it has ended.
fn end_of(code: &Thread) -> Option<MemoryAccess> {
    let last = code
        .steps
        .last()
        .filter(|step| step.caption == Caption::Ends)?;
    last.op.access().copied()
}

/// Whether the model forbids every read of a joined thread to take a write that follows the join in
/// the `joiner`.
fn is_ordering(study: &Study, model: &Compiled, joiner: &Thread, join: &Join) -> bool {
    if !may_allow_cycle(&model.plan, usize::MAX) {
        return true;
    }
    let orders = |read, write, reader| {
        let hop = Hop {
            read,
            fences: Default::default(),
            has_control: false,
            has_pick_control: false,
            write: Some(write),
            is_at_one_cell: false,
            reader,
        };
        hop.orders(&model.plan, &model.facts().laws, study.program)
    };
    let ending = HopAccess {
        kind: EventKind::Write,
        tags: join.store.tags,
    };
    let awaiting = HopAccess {
        kind: EventKind::Read,
        tags: join.load.tags,
    };
    let joined = &study.program.threads[join.joined.index()];
    accesses_of(joined)
        .filter(|own| own.kind.reads())
        .all(|read| {
            let there = orders(read, ending, awaiting).within;
            let mut writes = accesses_of(joiner).filter(|own| own.kind.writes());
            writes.all(|write| there & orders(awaiting, write, read).closing != 0)
        })
}

/// Each sort of access that a thread may make.
fn accesses_of(code: &Thread) -> impl Iterator<Item = HopAccess> {
    let access_of = |op: &Op| {
        let kind = match op {
            Op::Load { .. } => EventKind::Read,
            Op::Store { kind, .. } if *kind == StoreKind::Fused => EventKind::Update,
            _ => EventKind::Write,
        };
        let tags = op.access()?.tags;
        Some(HopAccess { kind, tags })
    };
    let steps = code.steps.iter();
    steps.filter_map(move |step| access_of(&step.op)).unique()
}

/// See [`Joiner::joins_first`]. Each step starts with every thread, and loses those that some way to a
/// write does not join.
fn joins_before_writes(code: &Thread, joins: &[Join]) -> Vec<u64> {
    let mut joins_first = vec![u64::MAX; code.steps.len() + 1];
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (index, step) in code.steps.iter().enumerate().rev() {
            let join = joins.iter().find(|join| join.branch == index);
            let mut threads = if step.op.is_store() { 0 } else { u64::MAX };
            for next in step.op.successors(index) {
                threads &= match join {
                    Some(join) if next == index + 1 => joins_first[next].with(join.joined.index()),
                    _ => joins_first[next],
                };
            }
            has_changed |= threads != joins_first[index];
            joins_first[index] = threads;
        }
    }
    joins_first
}
