//! Asks whether sleeping threads could wake each other.
//!
//! Each needs a write that another makes only after its own read has been served. For all of them
//! to be served, there must be a cycle of *hops*: from one thread's read, along program order to a
//! write that it may still make, and by `rf` to the next thread's read. The model says of each hop
//! which of its acyclic relations surely has it ([`Hop`]). A cycle whose hops are all in one of
//! those is forbidden, and so may be one with a single odd hop. Then there is no need to guess any thread's way.

use super::Axioms;
use super::offer::Demands;
use super::state::{Search, Threads};
use crate::ids::CellId;
use crate::model::{Hop, HopAccess, HopOrders, Orders, may_allow_cycle};
use crate::relation::Row;
use crate::simulator::Compiled;
use crate::threads::{ActionId, CellSet, Dependencies, StretchId, reachable};
use crate::{EventId, EventKind};
use litmuskit_arch::ir::{Op, StoreKind, Tags};
use litmuskit_format::ThreadId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// The bit of [`Orders`] for `po-loc | rf`, which coherence makes acyclic.
const AT_ONE_CELL: Orders = 1 << (Orders::BITS - 1);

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
    /// Whether the first has writes after its read that are not on offer.
    holds_back: bool,
}

/// What has been learned of hops.
#[derive(Default)]
pub(super) struct Feedback {
    cycles: Cycles,
    /// The orders that have every hop of a link.
    links: FxHashMap<Link, HopOrders>,
    hops: FxHashMap<Hop, HopOrders>,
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

/// A thread whose writes, or some of them, wait for a read that sleeps.
#[derive(Clone, Copy)]
pub(super) struct Sleeper {
    pub thread: ThreadId,
    /// It is another thread's, if its value has reached this one through memory.
    pub read: EventId,
    /// The threads whose reads it could serve.
    serves: Threads,
    /// Those that it could wake, in any number of hops.
    wakes: Threads,
}

impl<R: Row> Search<'_, R> {
    /// A thread on a cycle that may be allowed, if there is such a cycle.
    pub(super) fn sleeper_on_cycle(&mut self) -> Option<Sleeper> {
        if matches!(self.feedback.cycles, Cycles::NoneIs) {
            return None;
        }
        let demands = self.demands();
        let sleepers = self.sleepers(demands);
        let mut seen: Threads = 0;
        for first in &sleepers {
            let home = first.thread.index();
            if seen.has(home) || !first.wakes.has(home) {
                continue;
            }
            // Every cycle through it lies among the threads that it wakes, and that wake it.
            let is_linked =
                |other: &&Sleeper| first.wakes.has(other.thread.index()) && other.wakes.has(home);
            let linked: SmallVec<[&Sleeper; 16]> = sleepers.iter().filter(is_linked).collect();
            // The orders that have every hop so far, and those that have all but the hops to one
            // thread, which close a cycle with them. A cycle comes to that thread only once.
            let mut all = HopOrders::ALL;
            for &to in &linked {
                seen = seen.with(to.thread.index());
                let mut arriving = HopOrders::ALL;
                for &from in &linked {
                    if from.serves.has(to.thread.index()) {
                        let link = self.orders_of_link(from, to, demands.held_back);
                        arriving = arriving.intersection(link);
                    }
                }
                all = HopOrders {
                    within: all.within & arriving.within,
                    closing: (all.closing & arriving.within) | (all.within & arriving.closing),
                };
                if all.closing == 0 {
                    // The less of its code a thread has left, the fewer guesses may follow.
                    let steps_left = |sleeper: &&Sleeper| self.steps_left(sleeper.thread);
                    return linked.iter().copied().min_by_key(steps_left).copied();
                }
            }
        }
        None
    }

    fn steps_left(&self, thread: ThreadId) -> usize {
        let skeleton = &self.graph.skeleton;
        skeleton.program.threads[thread.index()].steps.len() - skeleton.stretch(thread).step
    }

    /// The read that all of a thread's writes wait for which are not on offer, if it has any.
    fn gate(&self, thread: ThreadId, demands: Demands<R>) -> Option<EventId> {
        let own = self.graph.by_thread[thread.index()];
        if !(own & demands.held_back).is_none() {
            return (own & demands.reads & !self.promised).events().next();
        }
        let is_live = self.live.has(thread.index());
        self.awaited_read(thread).filter(|_| is_live)
    }

    fn sleepers(&self, demands: Demands<R>) -> SmallVec<[Sleeper; 16]> {
        let sleeper = |thread| {
            Some(Sleeper {
                thread,
                read: self.gate(thread, demands)?,
                serves: 0,
                wakes: 0,
            })
        };
        let threads = self.job.study.program.thread_ids();
        let mut sleepers: SmallVec<[Sleeper; 16]> = threads.filter_map(sleeper).collect();
        for to in 0..sleepers.len() {
            let Sleeper { thread, read, .. } = sleepers[to];
            let Some(cell) = self.graph.skeleton.events[read].cell else {
                continue;
            };
            let mut held_back = self.domain(read) & demands.held_back;
            let mut writers = self.possible_writers(read);
            if let Some(causes) = self.causes(read) {
                held_back = held_back & causes;
                writers = 0;
            }
            if self.is_bounded_by_start(read, held_back) {
                writers = 0;
            }
            for from in &mut sleepers {
                let writer = from.thread.index();
                let has_write = !(held_back & self.graph.by_thread[writer]).is_none();
                let may_write =
                    writers.has(writer) && self.writes_ahead(from.thread).may_have(cell);
                if has_write || may_write {
                    from.serves = from.serves.with(thread.index());
                    from.wakes = from.serves;
                }
            }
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
    fn orders_of_link(&mut self, from: &Sleeper, to: &Sleeper, held_back: R) -> HopOrders {
        let skeleton = &self.graph.skeleton;
        let read = skeleton.events[from.read];
        let reader = skeleton.events[to.read];
        let Some((origin, read_cell)) = read.origin.zip(read.cell) else {
            return HopOrders::NONE;
        };
        let Some((reader_origin, reader_cell)) = reader.origin.zip(reader.cell) else {
            return HopOrders::NONE;
        };
        // Nothing is known of a chain that passes through another thread's read.
        let is_plain = origin.thread == from.thread && reader_origin.thread != from.thread;
        // A hop runs from a read to a write, so loads that are unordered only with each other do no
        // harm.
        let code = &skeleton.program.threads[from.thread.index()];
        let mut unordered = code
            .unordered
            .iter()
            .flat_map(|both| &code.steps[both.start..both.end]);
        let has_unordered = unordered.any(|step| {
            step.op.is_store() || matches!(step.op, Op::Fence { .. } | Op::Mark { .. })
        });
        if !is_plain || has_unordered {
            return HopOrders::NONE;
        }
        let link = Link {
            stretch: skeleton.stretch_id(from.thread),
            read: origin.action,
            read_cell,
            reader: reader_origin.action,
            reader_cell,
            holds_back: !(held_back & self.graph.by_thread[from.thread.index()]).is_none(),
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
    fn work_out_link(&mut self, from: &Sleeper, to: &Sleeper, link: Link) -> HopOrders {
        let Cycles::Under(compiled) = &self.feedback.cycles else {
            return HopOrders::NONE;
        };
        let mut shared = HopOrders::ALL;
        for hop in self.hops(from, to, link) {
            let judge = |hop: &Hop| {
                let laws = &compiled.facts().laws;
                hop.orders(&compiled.plan, laws, self.job.study.program)
            };
            let orders = self.feedback.hops.entry(hop).or_insert_with_key(judge);
            shared = shared.intersection(*orders);
        }
        if self.enforced.is_coherent && link.read_cell == link.reader_cell {
            shared = shared.union(HopOrders::of(AT_ONE_CELL));
        }
        shared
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
        let fences_among = |events: R| -> SmallVec<[Tags; 2]> {
            let accesses = events.events().map(access);
            let fences = accesses.filter(|own| own.kind == EventKind::Fence);
            fences.map(|fence| fence.tags).collect()
        };
        let source = skeleton.source_bit(from.read);

        let hop = |write, fences, control: Dependencies| Hop {
            read: access(from.read),
            fences,
            has_control: control.flow & source != 0,
            has_pick_control: control.flow_or_pick() & source != 0,
            write,
            is_at_one_cell: link.read_cell == link.reader_cell,
            reader: access(to.read),
        };

        let mut hops = Vec::new();
        if link.holds_back {
            let made = since_read.with(from.read) & self.graph.writes;
            for write in (made & self.graph.by_cell[link.reader_cell]).events() {
                let control = skeleton.action(write).map(|own| own.control);
                let fences = fences_among(since_read & self.graph.earlier[write]);
                let later_write = (write != from.read).then(|| access(write));
                hops.push(hop(later_write, fences, control.unwrap_or_default()));
            }
        }
        if !self.live.has(from.thread.index()) {
            return hops;
        }
        for step in reachable(code, stretch.step, |_| true) {
            let cells = CellSet::written_by(study, self.job.memory, from.thread, step);
            let op = &code.steps[step].op;
            let Some(store) = op.access().filter(|_| cells.may_have(link.reader_cell)) else {
                continue;
            };
            let is_fused = matches!(op, Op::Store { kind, .. } if *kind == StoreKind::Fused);
            let write = HopAccess {
                kind: if is_fused {
                    EventKind::Update
                } else {
                    EventKind::Write
                },
                tags: store.tags,
            };
            let mut fences = fences_among(since_read);
            fences.extend(fences_on_every_way(code, stretch.step, step));
            hops.push(hop(Some(write), fences, stretch.control_at(code, step)));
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
