//! Lays an execution out as one step after another, as far as that can be done.

use super::proof::shortest_cycle;
use super::{Edge, LabelledPair, unfold};
use crate::{EventId, Execution};
use itertools::Itertools;
use litmuskit_cat::Pair;

/// One step of an execution that is laid out in a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The event.
    pub event: EventId,
    /// Whether it reads something other than the last write before it in the line. That happens
    /// only in an execution that no interleaving explains.
    pub is_unexplained: bool,
}

impl Execution {
    /// The events that are shown, in order: not the initial writes, nor those inside instructions.
    pub fn visible(&self) -> impl Iterator<Item = EventId> + Clone {
        self.event_ids().filter(|&id| {
            let event = &self.events[id];
            event.thread.is_some() && !event.kind.is_internal()
        })
    }

    /// The pairs of `rf`, then of `co`, then of `fr`.
    pub fn communication(&self) -> Vec<LabelledPair<'static>> {
        let sources = self.pairs_from_sources();
        let rf = self.relation("rf").unwrap_or(&sources);
        let co = self.relation("co").unwrap_or_default();
        let mut pairs = Vec::new();
        pairs.extend(rf.iter().map(|&pair| LabelledPair::new(pair, "rf")));
        pairs.extend(co.iter().map(|&pair| LabelledPair::new(pair, "co")));
        for &(write, read) in rf {
            for &(earlier, later) in co {
                // An update both reads a write and follows it, but is not before itself.
                if earlier == write && later != read {
                    pairs.push(LabelledPair::new((read, later), "fr"));
                }
            }
        }
        pairs
    }

    /// `rf` as the events themselves have it, for a model that never mentions it.
    fn pairs_from_sources(&self) -> Vec<Pair> {
        let pair_into = |read: EventId| {
            let write = self.events[read].source?;
            Some(write.pair_to(read))
        };
        self.event_ids().filter_map(pair_into).collect()
    }

    /// Everything that an interleaving must respect: communication, and then program order.
    fn constraints(&self) -> Vec<LabelledPair<'static>> {
        let in_one_thread: Vec<Pair> = self
            .visible()
            .tuple_combinations()
            .filter(|&(a, b)| self.same_thread(a, b))
            .map(|(a, b)| a.pair_to(b))
            .collect();
        let mut constraints = self.communication();
        // The model's `po` may leave some of those unordered, and has events that are not shown.
        for &pair in self.relation("po").unwrap_or(&in_one_thread) {
            if in_one_thread.binary_search(&pair).is_ok() {
                constraints.push(LabelledPair::new(pair, "po"));
            }
        }
        constraints
    }

    /// A shortest cycle of program order and communication, which shows that the execution is not
    /// sequentially consistent; empty if it is.
    pub fn sc_cycle(&self) -> Vec<Edge> {
        let cycle = shortest_cycle(&self.constraints(), self.events.len());
        unfold::tidy(self, cycle)
    }

    /// The visible events in a line that keeps each thread's order, and is an interleaving if there
    /// is one.
    pub fn interleaving(&self) -> Vec<Turn> {
        let mut queue = Queue::of(self);
        let mut turns = Vec::new();
        while let Some(event) = queue.choose_next() {
            queue.remove(event);
            turns.push(Turn {
                event,
                is_unexplained: self.is_unexplained(event, &turns),
            });
        }
        turns
    }

    /// Whether an event that comes after these turns reads anything but the last write among them
    /// to its place, or the initial write if they have none.
    fn is_unexplained(&self, event: EventId, turns: &[Turn]) -> bool {
        let read = &self.events[event];
        let Some(source) = read.source else {
            return false;
        };
        let last_write = turns.iter().rfind(|turn| {
            let other = &self.events[turn.event];
            other.kind.writes() && other.extent == read.extent
        });
        match last_write {
            Some(turn) => source != turn.event,
            None => self.events[source].thread.is_some(),
        }
    }
}

/// The events that have not had their turns yet.
struct Queue<'a> {
    execution: &'a Execution,
    /// In order.
    events: Vec<EventId>,
    /// The constraints whose first event is among those.
    constraints: Vec<LabelledPair<'static>>,
}

impl<'a> Queue<'a> {
    fn of(execution: &'a Execution) -> Self {
        let events = execution.visible().collect_vec();
        let mut constraints = execution.constraints();
        constraints.retain(|constraint| events.contains(&constraint.from));
        Self {
            execution,
            events,
            constraints,
        }
    }

    fn remove(&mut self, event: EventId) {
        self.events.retain(|&other| other != event);
        self.constraints
            .retain(|constraint| constraint.from != event && constraint.to != event);
    }

    /// The relations by which an event still waits for others.
    fn waits_of(&self, event: EventId) -> impl Iterator<Item = &str> {
        self.constraints
            .iter()
            .filter(move |constraint| constraint.to == event)
            .map(|constraint| constraint.relation)
    }

    /// The event whose turn it is, unless none is left.
    fn choose_next(&self) -> Option<EventId> {
        let first = *self.events.first()?;
        let is_ready = |&event: &EventId| self.waits_of(event).next().is_none();
        if let Some(ready) = self.events.iter().copied().find(is_ready) {
            return Some(ready);
        }
        Some(self.break_cycle().unwrap_or(first))
    }

    /// An event to go early, when every event waits. It is the next of its thread, and is on a
    /// shortest cycle or leads to one, so that only that cycle's reads are left unexplained.
    fn break_cycle(&self) -> Option<EventId> {
        let cycle = shortest_cycle(&self.constraints, self.execution.events.len());
        let is_next_of_thread = |&event: &EventId| !self.waits_of(event).contains(&"po");
        let mut heads = self.events.iter().copied().filter(is_next_of_thread);

        let is_on_cycle = |event: &EventId| cycle.iter().any(|edge| edge.from == *event);
        if let Some(head) = heads.clone().find(is_on_cycle) {
            return Some(head);
        }
        let start = cycle.first()?.from;
        heads.find(|&head| self.execution.same_thread(head, start))
    }
}
