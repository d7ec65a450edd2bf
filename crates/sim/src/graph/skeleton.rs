//! The events that the threads have made so far: all of an execution but its choices.

use crate::ids::{CellId, EventRange};
use crate::loops::{Doubtful, Standing};
use crate::memory::Memory;
use crate::place::ThreadStep;
use crate::threads::{Action, ActionId, End, Ending, Extent, Stretch, StretchId, Term, Tree};
use crate::{EventId, EventKind};
use litmuskit_arch::Program;
use litmuskit_arch::ir::{MarkKind, Op, Word};
use litmuskit_format::ThreadId;

/// The action of a thread that an event comes from.
#[derive(Clone, Copy)]
pub(crate) struct EventOrigin {
    pub thread: ThreadId,
    pub action: ActionId,
    /// The action's position on its path.
    pub position: u16,
}

/// What an event writes.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    /// Nothing, or something that has no value.
    Nothing,
    Constant(Word),
    /// The value of the expression at this index.
    Computed(u32),
    /// Its cell's share of what its action stores.
    PartOfComputed(u32),
}

/// An event, before its value or its source is known.
#[derive(Clone, Copy)]
pub(crate) struct SkeletonEvent {
    pub kind: EventKind,
    /// An initial write has none.
    pub origin: Option<EventOrigin>,
    /// The memory that it is about, if any.
    pub cell: Option<CellId>,
    pub written: Written,
    /// Whether it is a read that a write may be atomic with.
    pub is_tied_read: bool,
    /// The read that it is atomic with, if it is such a write. An update is its own.
    pub tied_to: Option<EventId>,
}

/// One thread, as far as it has got.
pub(super) struct ThreadSoFar {
    /// The stretch at whose end it stands.
    pub stretch: StretchId,
    /// The events of each of its actions: one for each cell that it touches, or a single one if it
    /// touches none.
    pub actions: Vec<EventRange>,
    /// The events of each of those that others may depend on.
    pub sources: Vec<EventRange>,
}

/// The events so far, numbered as they were added. A cell's initial write is added when the cell is
/// first needed.
pub(crate) struct Skeleton<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
    pub tree: &'a mut Tree,
    pub events: Vec<SkeletonEvent>,
    pub(super) threads: Vec<ThreadSoFar>,
    /// The events of each load of the tree. It is out of date for one that no thread has come to.
    pub loads: Vec<EventRange>,
    /// The final value of each slot that is a register, if its thread has got far enough to tell.
    pub registers: Vec<Option<Term>>,
}

impl<'a> Skeleton<'a> {
    pub fn new(program: &'a Program, memory: &'a Memory, tree: &'a mut Tree, room: usize) -> Self {
        let start = |thread| ThreadSoFar {
            stretch: Tree::root(thread),
            actions: Vec::new(),
            sources: Vec::new(),
        };
        Self {
            program,
            memory,
            tree,
            events: Vec::with_capacity(room),
            threads: program.thread_ids().map(start).collect(),
            loads: Vec::new(),
            registers: vec![None; program.slots.len()],
        }
    }

    /// Every event, in order.
    pub fn event_ids(&self) -> impl Iterator<Item = EventId> + use<> {
        EventRange::new(0..self.events.len()).iter()
    }

    /// An event's action, unless it is an initial write.
    #[inline]
    pub fn action(&self, event: EventId) -> Option<&Action> {
        Some(self.tree.action(self.events[event].origin?.action))
    }

    /// An event's thread, unless it is an initial write.
    #[inline]
    pub fn thread(&self, event: EventId) -> Option<ThreadId> {
        Some(self.events[event].origin?.thread)
    }

    /// The stretch at whose end a thread stands.
    #[inline]
    pub fn stretch_id(&self, thread: ThreadId) -> StretchId {
        self.threads[thread.index()].stretch
    }

    #[inline]
    pub fn stretch(&self, thread: ThreadId) -> &Stretch {
        self.tree.get(self.stretch_id(thread))
    }

    /// Puts a thread at the end of a stretch. Its events are for the caller to add or take away.
    #[inline]
    pub fn place(&mut self, thread: ThreadId, stretch: StretchId) {
        self.threads[thread.index()].stretch = stretch;
        for register in &self.tree.get(stretch).finals {
            self.registers[register.slot] = register.term;
        }
    }

    /// The events of each action of a thread, in program order.
    #[inline]
    pub fn actions_of(&self, thread: ThreadId) -> &[EventRange] {
        &self.threads[thread.index()].actions
    }

    /// The threads that have ended, each with its ending.
    #[inline]
    pub fn endings(&self) -> impl Iterator<Item = (ThreadId, &Ending)> {
        let ending = |thread| Some((thread, self.stretch(thread).ending()?));
        self.program.thread_ids().filter_map(ending)
    }

    /// Whether some thread has ended in a way that passes a test.
    #[inline]
    pub fn has_end(&self, test: impl Fn(&End) -> bool) -> bool {
        self.endings().any(|(_, ending)| test(&ending.end))
    }

    /// Whether no thread has stopped before its end.
    pub fn is_finished(&self) -> bool {
        !self.has_end(|end| !matches!(end, End::Finished))
    }

    /// Whether some thread has stopped at a bound or a fault, where the real one would not wait.
    pub fn is_broken_off(&self) -> bool {
        self.has_end(|end| matches!(end, End::Cut { .. }) || end.is_fault())
    }

    /// Whether an event is the initial write of memory that has no value at first.
    pub fn is_unset(&self, event: EventId) -> bool {
        let SkeletonEvent { origin, cell, .. } = self.events[event];
        let Some(cell) = cell.filter(|_| origin.is_none()) else {
            return false;
        };
        let Extent { loc, offset, bytes } = self.memory.cells[cell];
        let object = self.program.locations[loc.index()].object.as_ref();
        object.is_some_and(|object| object.is_unset(offset, bytes))
    }

    /// Whether every thread is on a path of the answer.
    pub fn is_in_answer(&self) -> bool {
        let mut threads = self.program.thread_ids();
        threads.all(|thread| self.stretch(thread).standing == Standing::InAnswer)
    }

    /// Whether some thread has gone past a round that is [watched for](Doubtful::Watched).
    pub fn has_watched_round(&self) -> bool {
        let mut threads = self.program.thread_ids();
        self.tree.bound.doubtful == Doubtful::Watched
            && threads.any(|thread| self.stretch(thread).standing == Standing::OnTrial)
    }

    /// The loop of the first thread that is cut.
    pub fn cut(&self) -> Option<ThreadStep> {
        self.endings()
            .find_map(|(thread, ending)| match ending.end {
                End::Cut { jump } => Some(ThreadStep { thread, step: jump }),
                _ => None,
            })
    }

    /// The first conditional store, of a thread that has ended, to other bytes than it reserved.
    pub fn stray_store(&self) -> Option<ThreadStep> {
        self.endings().find_map(|(thread, ending)| {
            let step = ending.path.stray_store?;
            Some(ThreadStep { thread, step })
        })
    }

    /// Whether a lock has been taken more often than released.
    pub fn is_held(&self, lock: Extent) -> bool {
        let mut balance = 0;
        for origin in self.events.iter().filter_map(|event| event.origin) {
            let action = self.tree.action(origin.action);
            if action.kind != EventKind::Mark || action.extent != Some(lock) {
                continue;
            }
            match self.program.threads[origin.thread.index()].steps[action.step].op {
                Op::Mark {
                    kind: MarkKind::Takes,
                    ..
                } => balance += 1,
                Op::Mark {
                    kind: MarkKind::Releases,
                    ..
                } => balance -= 1,
                _ => {}
            }
        }
        balance > 0
    }

    /// The bit that stands for a dependency on an event, or none.
    pub fn source_bit(&self, event: EventId) -> u128 {
        let Some(thread) = self.thread(event) else {
            return 0;
        };
        let mut sources = self.threads[thread.index()].sources.iter();
        let position = sources.position(|events| events.iter().any(|own| own == event));
        position.map_or(0, |position| 1 << position)
    }

    /// Whether an event is in an idle round. Its thread must have ended.
    pub fn is_idle(&self, event: EventId) -> bool {
        let Some(origin) = self.events[event].origin else {
            return false;
        };
        let ending = self.stretch(origin.thread).ending();
        ending.is_some_and(|ending| ending.path.is_idle(origin.position.into()))
    }

    /// The events in the order that users see: the initial writes by place, and then each thread's
    /// in program order. It does not depend on how the search went.
    pub fn in_reading_order(&self) -> Vec<EventId> {
        let mut order: Vec<EventId> = self.event_ids().collect();
        order.sort_by_key(|&id| {
            let event = &self.events[id];
            let position = event.origin.map(|origin| (origin.thread, origin.position));
            (position, event.cell)
        });
        order
    }
}
