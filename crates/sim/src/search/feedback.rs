//! Asks whether sleeping threads could wake each other.
//!
//! Each needs a write that another makes only after its own read has been served. For all of them
//! to be served, there must be a cycle of *hops*: from one thread's read, along program order to a
//! write that it may still make, and by `rf` to the next thread's read. The model says of each hop
//! which of its acyclic relations surely has it ([`Hop`]). A cycle whose hops are all in one of
//! those is forbidden, and then there is no need to guess any thread's way.

use super::grow::each_thread;
use super::state::{Search, Threads};
use super::{Axioms, Halt};
use crate::ids::CellId;
use crate::model::{Hop, HopAccess, Orders, may_allow_cycle};
use crate::relation::Row;
use crate::simulator::Compiled;
use crate::threads::{ActionId, CellSet, StretchId, reachable};
use crate::{EventId, EventKind};
use litmuskit_arch::ir::{Op, StoreKind, Tags};
use litmuskit_format::ThreadId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The bit of [`Orders`] for `po-loc | rf`, which coherence makes acyclic. The model's own follow.
const AT_ONE_CELL: Orders = 1;

/// What is known of the cycles of program order and `rf` that are sought.
#[derive(Default)]
enum Cycles {
    #[default]
    AnyMayBe,
    NoneIs,
    /// Those that no axiom of this plan forbids.
    Under(Arc<Compiled>),
}

/// The hops from one sleeping thread to another, by all that they depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Link {
    /// Where the first stands.
    stretch: StretchId,
    read: ActionId,
    read_cell: CellId,
    reader: ActionId,
    reader_cell: CellId,
}

/// What has been learned of hops.
#[derive(Default)]
pub(super) struct Feedback {
    cycles: Cycles,
    /// The orders that have every hop of a link.
    links: FxHashMap<Link, Orders>,
    hops: FxHashMap<Hop, Orders>,
}

impl Feedback {
    pub fn prepare(&mut self, compiled: &Arc<Compiled>, axioms: Axioms) {
        self.cycles = if !axioms.keep_laws() {
            Cycles::AnyMayBe
        } else if may_allow_cycle(&compiled.plan, usize::MAX) {
            Cycles::Under(compiled.clone())
        } else {
            Cycles::NoneIs
        };
    }
}

/// A sleeping thread.
#[derive(Clone, Copy)]
struct Sleeper {
    thread: ThreadId,
    read: EventId,
    /// The threads whose reads it could serve.
    serves: Threads,
    /// Those that it could wake, in any number of hops.
    wakes: Threads,
}

impl<R: Row> Search<'_, R> {
    /// A thread on a cycle that may be allowed, if there is such a cycle.
    pub(super) fn thread_on_cycle(&mut self) -> Result<Option<ThreadId>, Halt> {
        if matches!(self.feedback.cycles, Cycles::NoneIs) {
            return Ok(None);
        }
        let sleepers = self.sleepers();
        let mut unseen = self.live;
        for first in &sleepers {
            let home = first.thread.index();
            if !unseen.has(home) || !first.wakes.has(home) {
                continue;
            }
            // Every cycle through it lies among the threads that it wakes, and that wake it.
            let is_linked =
                |other: &&Sleeper| first.wakes.has(other.thread.index()) && other.wakes.has(home);
            let linked: SmallVec<[&Sleeper; 16]> = sleepers.iter().filter(is_linked).collect();
            let mut shared = Orders::MAX;
            for from in &linked {
                unseen = unseen.without(from.thread.index());
                for to in &linked {
                    if from.serves.has(to.thread.index()) {
                        shared &= self.orders_of_link(from, to);
                    }
                }
                if shared == 0 {
                    return Ok(Some(from.thread));
                }
            }
        }
        Ok(None)
    }

    fn sleepers(&self) -> SmallVec<[Sleeper; 16]> {
        let sleeper = |thread| Sleeper {
            thread,
            read: self.awaited_read(thread),
            serves: 0,
            wakes: 0,
        };
        let mut sleepers: SmallVec<[Sleeper; 16]> = each_thread(self.live).map(sleeper).collect();
        for from in 0..sleepers.len() {
            let writer = sleepers[from].thread;
            let cells = self.writes_ahead(writer);
            let mut serves: Threads = 0;
            for to in &sleepers {
                let cell = self.graph.skeleton.events[to.read].cell;
                if cell.is_some_and(|cell| cells.may_have(cell))
                    && self.possible_writers(to.read).has(writer.index())
                {
                    serves = serves.with(to.thread.index());
                }
            }
            sleepers[from].serves = serves;
            sleepers[from].wakes = serves;
        }
        // Warshall's closure.
        for middle in 0..sleepers.len() {
            let Sleeper { thread, wakes, .. } = sleepers[middle];
            for sleeper in &mut sleepers {
                if sleeper.wakes.has(thread.index()) {
                    sleeper.wakes |= wakes;
                }
            }
        }
        sleepers
    }

    /// The orders that have every hop from one sleeping thread to another.
    fn orders_of_link(&mut self, from: &Sleeper, to: &Sleeper) -> Orders {
        let skeleton = &self.graph.skeleton;
        let read = skeleton.events[from.read];
        let reader = skeleton.events[to.read];
        let (Some(origin), Some(read_cell)) = (read.origin, read.cell) else {
            return 0;
        };
        let (Some(reader_origin), Some(reader_cell)) = (reader.origin, reader.cell) else {
            return 0;
        };
        // A thread may sleep on another's read, whose value has reached it through memory. Nothing
        // is known of such a chain.
        let is_plain = origin.thread == from.thread && reader_origin.thread != from.thread;
        let has_unordered = !skeleton.program.threads[from.thread.index()]
            .unordered
            .is_empty();
        if !is_plain || has_unordered {
            return 0;
        }
        let link = Link {
            stretch: skeleton.stretch_id(from.thread),
            read: origin.action,
            read_cell,
            reader: reader_origin.action,
            reader_cell,
        };
        if let Some(&known) = self.feedback.links.get(&link) {
            return known;
        }
        let is_lasting = skeleton.tree.keeps(link.stretch, [link.read, link.reader]);
        let orders = self.work_out_link(from, to, link);
        if is_lasting {
            self.feedback.links.insert(link, orders);
        }
        orders
    }

    #[cold]
    fn work_out_link(&mut self, from: &Sleeper, to: &Sleeper, link: Link) -> Orders {
        let Cycles::Under(compiled) = &self.feedback.cycles else {
            return 0;
        };
        let mut shared = Orders::MAX;
        for hop in self.hops(from, to, link) {
            let judge = |hop: &Hop| {
                let laws = &compiled.facts().laws;
                hop.orders(&compiled.plan, laws, self.job.study.program) << 1
            };
            shared &= *self.feedback.hops.entry(hop).or_insert_with_key(judge);
        }
        if self.enforced.is_coherent && link.read_cell == link.reader_cell {
            shared | AT_ONE_CELL
        } else {
            shared & !AT_ONE_CELL
        }
    }

    /// One hop for each store by which a thread may serve another.
    fn hops(&self, from: &Sleeper, to: &Sleeper, link: Link) -> Vec<Hop> {
        let study = self.job.study;
        let skeleton = &self.graph.skeleton;
        let code = &study.program.threads[from.thread.index()];
        let stretch = skeleton.stretch(from.thread);
        let access = |event: EventId| HopAccess {
            kind: skeleton.events[event].kind,
            tags: skeleton
                .action(event)
                .map_or(Tags::default(), |own| own.tags),
        };
        let since_read = self.graph.later_among(from.read, self.graph.all());
        let is_fence = |&event: &EventId| skeleton.events[event].kind == EventKind::Fence;
        let past_fences = since_read.events().filter(is_fence);
        let past_fences: SmallVec<[Tags; 2]> = past_fences.map(|own| access(own).tags).collect();
        let source = skeleton.source_bit(from.read);

        let mut hops = Vec::new();
        for step in reachable(code, stretch.step, |_| true) {
            let cells = CellSet::written_by(study, self.job.memory, from.thread, step);
            let op = &code.steps[step].op;
            let Some(store) = op.access().filter(|_| cells.may_have(link.reader_cell)) else {
                continue;
            };
            let is_fused = matches!(op, Op::Store { kind, .. } if *kind == StoreKind::Fused);
            let mut fences = past_fences.clone();
            fences.extend(fences_on_every_way(code, stretch.step, step));
            hops.push(Hop {
                read: access(from.read),
                fences,
                has_control: stretch.lasting_control.flow & source != 0,
                has_pick_control: stretch.lasting_control.flow_or_pick() & source != 0,
                write: HopAccess {
                    kind: if is_fused {
                        EventKind::Update
                    } else {
                        EventKind::Write
                    },
                    tags: store.tags,
                },
                is_at_one_cell: link.read_cell == link.reader_cell,
                reader: access(to.read),
            });
        }
        hops
    }
}

/// The tags of the fences that a thread must pass, to get from one step to another.
fn fences_on_every_way(code: &litmuskit_arch::Thread, from: usize, to: usize) -> Vec<Tags> {
    let mut fences = Vec::new();
    for step in &code.steps {
        let Op::Fence { tags } = step.op else {
            continue;
        };
        if fences.contains(&tags) {
            continue;
        }
        let is_other = |op: &Op| *op != step.op;
        if !reachable(code, from, is_other).any(|reached| reached == to) {
            fences.push(tags);
        }
    }
    fences
}
