//! The events of one path through each thread: all of an execution but its choices.

use crate::ids::{CellId, EventRange, by_thread};
use crate::memory::{Memory, observed_elements};
use crate::paths::{Action, Expr, Future, Path, Term, Terms};
use crate::relation::Row;
use crate::{EventId, EventKind};
use litmuskit_arch::Program;
use litmuskit_format::ThreadId;
use rustc_hash::FxHashSet;

/// The action of a thread that an event comes from.
#[derive(Clone, Copy)]
pub(crate) struct EventOrigin<'a> {
    pub thread: ThreadId,
    pub action: &'a Action,
}

/// An event, before its value or its source is known.
#[derive(Clone, Copy)]
pub(crate) struct SkeletonEvent<'a> {
    pub kind: EventKind,
    /// An initial write has none.
    pub origin: Option<EventOrigin<'a>>,
    /// The memory that it is about, if any.
    pub cell: Option<CellId>,
}

impl<'a> SkeletonEvent<'a> {
    /// Its action, unless it is an initial write.
    pub fn action(self) -> Option<&'a Action> {
        Some(self.origin?.action)
    }
}

/// An action, with the events that it has become: one for each cell that it touches, or a single
/// one if it touches none.
#[derive(Clone, Copy)]
pub(crate) struct PlacedAction<'a> {
    pub thread: ThreadId,
    pub action: &'a Action,
    pub events: EventRange,
}

/// The events of one path through each thread.
pub(crate) struct Skeleton<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
    pub terms: &'a Terms,
    /// The path of each thread.
    pub paths: &'a [&'a Path],
    /// The initial write of each cell, in order, and then each thread's events in program order.
    pub events: Vec<SkeletonEvent<'a>>,
    /// Where in `events` each action begins, thread after thread, and then the number of events.
    action_starts: Vec<usize>,
    /// Where in `action_starts` each thread begins, and then the number of actions.
    thread_starts: Vec<usize>,
    /// The events of each load of the test. A load that is not on these paths has none.
    pub loads: Vec<EventRange>,
    /// The final value of each slot that is a register, if its thread got far enough to tell.
    pub registers: Vec<Option<Term>>,
}

impl<'a> Skeleton<'a> {
    pub fn new(
        program: &'a Program,
        memory: &'a Memory,
        terms: &'a Terms,
        paths: &'a [&'a Path],
    ) -> Self {
        let actions: usize = paths.iter().map(|path| path.actions.len()).sum();
        let mut skeleton = Self {
            program,
            memory,
            terms,
            paths,
            events: Vec::with_capacity(memory.cells.len() + actions),
            action_starts: Vec::with_capacity(actions + 1),
            thread_starts: Vec::with_capacity(paths.len() + 1),
            loads: vec![EventRange::default(); terms.loads as usize],
            registers: vec![None; program.slots.len()],
        };
        let initial_writes = (0..memory.cells.len()).map(|cell| SkeletonEvent {
            kind: EventKind::Write,
            origin: None,
            cell: Some(CellId::new(cell)),
        });
        skeleton.events.extend(initial_writes);
        for (thread, path) in by_thread(paths) {
            skeleton.thread_starts.push(skeleton.action_starts.len());
            for action in &path.actions {
                skeleton.add_action(thread, action);
            }
            for &(slot, term) in &path.finals {
                skeleton.registers[slot] = Some(term);
            }
        }
        skeleton.thread_starts.push(skeleton.action_starts.len());
        skeleton.action_starts.push(skeleton.events.len());
        skeleton
    }

    fn add_action(&mut self, thread: ThreadId, action: &'a Action) {
        let start = self.events.len();
        self.action_starts.push(start);
        let event_on = |cell| SkeletonEvent {
            kind: action.kind,
            origin: Some(EventOrigin { thread, action }),
            cell,
        };
        if let Some(extent) = action.extent {
            for cell in self.memory.cells_of(extent).iter() {
                self.events.push(event_on(Some(cell)));
            }
        } else {
            self.events.push(event_on(None));
        }
        if let Some(load) = action.load {
            self.loads[load.index()] = EventRange::new(start..self.events.len());
        }
    }

    /// Every event, in order.
    pub fn event_ids(&self) -> impl Iterator<Item = EventId> + use<> {
        EventRange::new(0..self.events.len()).iter()
    }

    /// The events of the action at an index of a thread's path.
    pub fn events_of(&self, thread: ThreadId, action: usize) -> EventRange {
        let index = self.thread_starts[thread.index()] + action;
        EventRange::new(self.action_starts[index]..self.action_starts[index + 1])
    }

    pub fn thread_events(&self, thread: ThreadId) -> EventRange {
        let start = self.action_starts[self.thread_starts[thread.index()]];
        let end = self.action_starts[self.thread_starts[thread.index() + 1]];
        EventRange::new(start..end)
    }

    /// The actions of one thread, in program order.
    pub fn actions_of(&self, thread: ThreadId) -> impl Iterator<Item = PlacedAction<'a>> {
        let actions = self.paths[thread.index()].actions.iter().enumerate();
        actions.map(move |(index, action)| PlacedAction {
            thread,
            action,
            events: self.events_of(thread, index),
        })
    }

    /// Every action, thread after thread.
    pub fn actions(&self) -> impl Iterator<Item = PlacedAction<'a>> {
        by_thread(self.paths).flat_map(|(thread, _)| self.actions_of(thread))
    }

    /// The cells of the memory that final states hold.
    pub fn observed_cells(&self) -> impl Iterator<Item = CellId> {
        observed_elements(self.program).flat_map(|extent| self.memory.cells_of(extent).iter())
    }

    /// The reads that the paths' constraints are computed from.
    pub fn deciding_reads<R: Row>(&self) -> R {
        let constraints = self.paths.iter().flat_map(|path| &path.constraints);
        self.reads_behind(constraints.map(|&(term, _)| term))
    }

    /// The reads that some terms are computed from.
    pub fn reads_behind<R: Row>(&self, terms: impl IntoIterator<Item = Term>) -> R {
        let mut reads = R::NONE;
        let mut pending = Vec::from_iter(terms);
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            let Term::Expr(index) = term else {
                continue;
            };
            let is_new = seen.insert(index);
            if !is_new {
                continue;
            }
            match self.terms.get(index) {
                Expr::Load(load) => reads = reads | R::of(self.loads[load.index()].iter()),
                Expr::Binary(_, left, right, _) => pending.extend([left, right]),
                Expr::Unknown | Expr::Symbol { .. } => {}
            }
        }
        reads
    }

    /// The thread of an event, unless it is an initial write.
    pub fn thread(&self, event: EventId) -> Option<ThreadId> {
        Some(self.events[event].origin?.thread)
    }

    /// The events that stand for one sort of thing that cut threads may still do.
    pub fn futures<R: Row>(&self, future: Future) -> R {
        self.select_by_action(|action| action.future == Some(future))
    }

    /// For each event, whether it is in an idle round.
    pub fn idle_events(&self) -> Vec<bool> {
        let mut is_idle = vec![false; self.events.len()];
        for (thread, path) in by_thread(self.paths) {
            let rounds = path.idle_rounds.iter();
            for action in rounds.flat_map(|round| round.actions.clone()) {
                for event in self.events_of(thread, action).iter() {
                    is_idle[event] = true;
                }
            }
        }
        is_idle
    }

    /// The read that a write is atomic with. An update is its own.
    pub fn read_of(&self, write: EventId) -> Option<EventId> {
        let SkeletonEvent { kind, origin, cell } = self.events[write];
        let EventOrigin { thread, action } = origin?;
        let Some(pairing) = action.pairing else {
            return (kind == EventKind::Update).then_some(write);
        };
        let mut reads = self.events_of(thread, pairing.read()).iter();
        reads.find(|&read| self.events[read].cell == cell)
    }

    /// The set of the events that pass a test.
    pub fn select<R: Row>(&self, test: impl Fn(&SkeletonEvent) -> bool) -> R {
        R::of(self.event_ids().filter(|&event| test(&self.events[event])))
    }

    /// The set of the events whose actions pass a test. It has no initial write.
    fn select_by_action<R: Row>(&self, test: impl Fn(&Action) -> bool) -> R {
        self.select(|event| event.action().is_some_and(&test))
    }

    /// The set of the events that carry a tag.
    pub fn tagged<R: Row>(&self, tag: &str) -> R {
        let Some(index) = self.program.tags.iter().position(|name| name == tag) else {
            return R::NONE;
        };
        self.select_by_action(|action| action.tags.has(index))
    }

    /// The set of the events on each cell.
    pub fn by_cell<R: Row>(&self) -> Vec<R> {
        let mut sets = vec![R::NONE; self.memory.cells.len()];
        for event in self.event_ids() {
            if let Some(cell) = self.events[event].cell {
                sets[cell] = sets[cell].with(event);
            }
        }
        sets
    }
}
