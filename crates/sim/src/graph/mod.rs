//! An execution's events, which are added as threads grow and taken away as the search backs out.

mod primitives;
mod skeleton;

pub(crate) use primitives::is_symmetric;
pub(crate) use skeleton::{EventOrigin, Skeleton, SkeletonEvent, Written};

use crate::ids::{CellId, EventRange};
use crate::relation::Row;
use crate::threads::{Action, ActionId, Future, Term};
use crate::{EventId, EventKind};
use litmuskit_arch::UnorderedSteps;
use litmuskit_format::ThreadId;

/// That there are more events than a row has room for.
pub(crate) struct NoRoom;

/// A skeleton, with the sets of its events that the search asks for.
pub(crate) struct Graph<'a, R: Row> {
    pub skeleton: Skeleton<'a>,
    /// For each event, those before it in program order.
    pub earlier: Vec<R>,
    pub by_cell: Vec<R>,
    pub by_thread: Vec<R>,
    pub reads: R,
    pub writes: R,
    pub initial: R,
    /// The reads that some write is atomic with.
    pub updating: R,
    /// The writes whose values depend on loads.
    pub computed: R,
    /// The writes that cut threads may still make.
    future_writes: R,
    /// Those of them that each stand for any number, and so are in no order.
    pub unordered: R,
    /// How many of the events have stayed since this was last set.
    pub unchanged: usize,
}

impl<'a, R: Row> Graph<'a, R> {
    pub fn new(skeleton: Skeleton<'a>) -> Self {
        Self {
            earlier: Vec::with_capacity(skeleton.events.capacity()),
            by_cell: vec![R::NONE; skeleton.memory.cells.len()],
            by_thread: vec![R::NONE; skeleton.program.threads.len()],
            reads: R::NONE,
            writes: R::NONE,
            initial: R::NONE,
            updating: R::NONE,
            computed: R::NONE,
            future_writes: R::NONE,
            unordered: R::NONE,
            unchanged: 0,
            skeleton,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.skeleton.events.len()
    }

    #[inline]
    pub fn all(&self) -> R {
        R::below(self.len())
    }

    /// The events on the same cell as one.
    #[inline]
    pub fn beside(&self, event: EventId) -> R {
        match self.skeleton.events[event].cell {
            Some(cell) => self.by_cell[cell],
            None => R::NONE,
        }
    }

    /// The events of the same thread as one. An initial write has none.
    #[inline]
    pub fn own(&self, event: EventId) -> R {
        match self.skeleton.thread(event) {
            Some(thread) => self.by_thread[thread.index()],
            None => R::NONE,
        }
    }

    /// Those of a set that follow an event in program order.
    #[inline]
    pub fn later_among(&self, event: EventId, set: R) -> R {
        let mut later = set & self.own(event) & !R::below(event.index() + 1);
        for other in later.events() {
            if !self.earlier[other].has(event) {
                later = later.without(other);
            }
        }
        later
    }

    /// The events of a thread from the action at a position of its path on.
    pub fn since(&self, thread: ThreadId, position: usize) -> R {
        match self.skeleton.actions_of(thread).get(position) {
            Some(events) => self.by_thread[thread.index()] & !R::below(events.first().index()),
            None => R::NONE,
        }
    }

    /// Gives a cell its initial write, unless it has one.
    #[inline]
    pub fn add_cell(&mut self, cell: CellId) -> Result<(), NoRoom> {
        if !self.by_cell[cell].is_none() {
            return Ok(());
        }
        let value = self.skeleton.memory.initial(self.skeleton.program, cell);
        let event = SkeletonEvent {
            kind: EventKind::Write,
            origin: None,
            cell: Some(cell),
            written: value.map_or(Written::Nothing, Written::Constant),
            is_tied_read: false,
            tied_to: None,
        };
        let id = self.push(event, R::NONE)?;
        self.initial = self.initial.with(id);
        Ok(())
    }

    /// Adds the events of a thread's next action. After a failure the graph is of no further use.
    pub fn add_action(&mut self, thread: ThreadId, id: ActionId) -> Result<(), NoRoom> {
        let extent = self.skeleton.tree.action(id).extent;
        let cells = extent.map(|extent| self.skeleton.memory.cells_within(extent));
        for cell in cells.unwrap_or_default().iter() {
            self.add_cell(cell)?;
        }

        let origin = EventOrigin {
            thread,
            action: id,
            position: self.skeleton.actions_of(thread).len() as u16,
        };
        // Future writes may come in any order, so they lead to nothing.
        let earlier = self.by_thread[thread.index()] & !self.future_writes;
        let earlier = earlier & !self.unordered_with(origin);
        let start = self.len();
        match cells {
            Some(cells) => {
                for cell in cells.iter() {
                    self.push(self.event_of(origin, Some(cell)), earlier)?;
                }
            }
            None => {
                self.push(self.event_of(origin, None), earlier)?;
            }
        }
        self.note_action(origin, EventRange::new(start..self.len()));
        Ok(())
    }

    /// Records that some events are those of one action.
    fn note_action(&mut self, origin: EventOrigin, events: EventRange) {
        let skeleton = &mut self.skeleton;
        let action = skeleton.tree.action(origin.action);
        let so_far = &mut skeleton.threads[origin.thread.index()];
        so_far.actions.push(events);
        if action.is_source {
            so_far.sources.push(events);
        }
        if let Some(load) = action.load {
            if skeleton.loads.len() <= load.index() {
                let loads = skeleton.tree.terms.loads as usize;
                skeleton.loads.resize(loads, EventRange::default());
            }
            skeleton.loads[load.index()] = events;
        }
        if let Some(future @ (Future::Write | Future::Writes)) = action.future {
            let writes = R::of(events.iter());
            self.future_writes = self.future_writes | writes;
            if future == Future::Writes {
                self.unordered = self.unordered | writes;
            }
        }
    }

    /// The next event of an action, which is on this cell.
    #[inline]
    fn event_of(&self, origin: EventOrigin, cell: Option<CellId>) -> SkeletonEvent {
        let skeleton = &self.skeleton;
        let action = skeleton.tree.action(origin.action);
        let mut event = SkeletonEvent {
            kind: action.kind,
            origin: Some(origin),
            cell,
            written: Written::Nothing,
            is_tied_read: action.is_tied_read,
            tied_to: None,
        };
        if let Some(cell) = cell
            && action.kind.writes()
        {
            event.written = self.written(action, cell);
            if let Some(pairing) = action.pairing {
                let mut reads = skeleton.actions_of(origin.thread)[pairing.read()].iter();
                event.tied_to = reads.find(|&read| self.by_cell[cell].has(read));
            } else if action.kind == EventKind::Update {
                event.tied_to = Some(EventId::new(self.len()));
            }
        }
        event
    }

    /// What an action writes to one of its cells.
    #[inline]
    fn written(&self, action: &Action, cell: CellId) -> Written {
        let memory = self.skeleton.memory;
        let Some(extent) = action.extent else {
            return Written::Nothing;
        };
        match action.value {
            Term::Const(word) => {
                let part = memory.part(cell, extent, word);
                part.map_or(Written::Nothing, Written::Constant)
            }
            Term::Expr(index) if memory.cells[cell] == extent => Written::Computed(index),
            Term::Expr(index) => Written::PartOfComputed(index),
        }
    }

    /// The earlier events of a thread that the language leaves unordered with its next action:
    /// those from `start..middle` for a step in `middle..end`, in one evaluation of an expression.
    #[inline]
    fn unordered_with(&self, origin: EventOrigin) -> R {
        let skeleton = &self.skeleton;
        let code = &skeleton.program.threads[origin.thread.index()];
        let mut unordered = R::NONE;
        for &UnorderedSteps { start, middle, end } in &code.unordered {
            let mut next_step = skeleton.tree.action(origin.action).step;
            if !(middle..end).contains(&next_step) {
                continue;
            }
            for events in skeleton.actions_of(origin.thread).iter().rev() {
                let step = skeleton.action(events.first()).map_or(0, |own| own.step);
                // The evaluation began where the path came into its steps, or went back.
                if step >= next_step || step < start {
                    break;
                }
                if step < middle {
                    unordered = unordered | R::of(events.iter());
                }
                next_step = step;
            }
        }
        unordered
    }

    #[inline]
    fn push(&mut self, event: SkeletonEvent, earlier: R) -> Result<EventId, NoRoom> {
        if self.len() == R::BITS {
            return Err(NoRoom);
        }
        let id = EventId::new(self.len());
        let only = R::only(id);
        if let Some(cell) = event.cell {
            self.by_cell[cell] = self.by_cell[cell] | only;
        }
        if let Some(origin) = event.origin {
            let own = &mut self.by_thread[origin.thread.index()];
            *own = *own | only;
        }
        if event.kind.reads() {
            self.reads = self.reads | only;
        }
        if event.kind.writes() {
            self.writes = self.writes | only;
        }
        self.updating = self.updating | R::of(event.tied_to);
        if let Written::Computed(_) | Written::PartOfComputed(_) = event.written {
            self.computed = self.computed | only;
        }
        self.skeleton.events.push(event);
        self.earlier.push(earlier);
        Ok(id)
    }

    /// Takes away all but the first events. That must not split an action.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if len == self.len() {
            return;
        }
        let kept = R::below(len);
        let is_gone = |events: &mut EventRange| events.first().index() >= len;
        for event in self.skeleton.events.drain(len..).rev() {
            self.updating = self.updating & !R::of(event.tied_to);
            if let Some(cell) = event.cell {
                self.by_cell[cell] = self.by_cell[cell] & kept;
            }
            if let Some(EventOrigin { thread, .. }) = event.origin {
                let own = &mut self.by_thread[thread.index()];
                *own = *own & kept;
                let so_far = &mut self.skeleton.threads[thread.index()];
                so_far.actions.pop_if(is_gone);
                so_far.sources.pop_if(is_gone);
            }
        }
        self.earlier.truncate(len);
        self.reads = self.reads & kept;
        self.writes = self.writes & kept;
        self.initial = self.initial & kept;
        self.computed = self.computed & kept;
        self.future_writes = self.future_writes & kept;
        self.unordered = self.unordered & kept;
        self.unchanged = self.unchanged.min(len);
    }
}
