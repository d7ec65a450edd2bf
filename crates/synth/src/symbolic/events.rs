//! Every event that a candidate may have, and where each comes from.
//!
//! A slot has an initial write, if it is the first on its location, an access, and perhaps a fence. For a
//! model that looks inside instructions, it also has the inner events of every fragment that may be there.
//!
//! Those are not quite the events of the test that is written. An operation always computes its
//! address and its operand from registers, which nothing has written unless it has a dependency. A
//! selection always follows a result, whether or not anything uses it. No sensible model minds dead
//! code, and the simulator has the last word.

use litmuskit_sim::EventKind;

use super::Candidate;
use crate::circuit::{Bit, Circuit};
use crate::repertoire::{Fragment, FragmentEvent};

/// The parts of a slot's code, in program order unless its fence leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Branch,
    Fence,
    Operation,
    Selection,
}

/// A place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub slot: usize,
    pub stage: Stage,
}

/// What an event is to its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Initial,
    Access,
    Fence,
    Inner(EventKind),
}

/// An event that a candidate may have.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub role: Role,
    pub place: Place,
    /// Nothing, for an initial write.
    pub thread: Option<usize>,
    pub is_present: Bit,
}

/// A fragment that a candidate may have at some place.
pub struct Instance<'a> {
    pub fragment: &'a Fragment,
    pub place: Place,
    /// The slot of its last access, or else its own.
    pub end: usize,
    pub is_present: Bit,
    /// For each of the fragment's events, the candidate's.
    pub events: Vec<usize>,
}

/// One event of an instance.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub instance: &'a Instance<'a>,
    pub event: usize,
    pub facts: &'a FragmentEvent,
}

/// All the events, of which the first are the accesses of the slots, in order.
pub struct Events<'a> {
    pub candidate: &'a Candidate<'a>,
    pub all: Vec<Event>,
    pub instances: Vec<Instance<'a>>,
}

impl<'a> Events<'a> {
    pub fn new(circuit: &mut Circuit, candidate: &'a Candidate<'a>) -> Self {
        let mut events = Self {
            candidate,
            all: Vec::new(),
            instances: Vec::new(),
        };
        let at = |slot, stage| Place { slot, stage };
        for slot in candidate.indices() {
            events.add(Role::Access, at(slot, Stage::Operation), Bit::TRUE);
        }
        let repertoire = candidate.repertoire;
        for (index, slot) in candidate.slots.iter().enumerate() {
            let is_first = circuit.all((0..index).map(|own| !candidate.same_location(own, index)));
            events.add(Role::Initial, at(index, Stage::Operation), is_first);
            let has_fence = slot.has_fence(circuit);
            events.add(Role::Fence, at(index, Stage::Fence), has_fence);

            let has_branch = slot.has_branch(circuit);
            events.add_instance(&repertoire.branch, at(index, Stage::Branch), has_branch);
            for (shape, fragment) in repertoire.shapes.iter().enumerate() {
                let is_present = candidate.starts(circuit, index, |form| form.shape == shape);
                events.add_instance(fragment, at(index, Stage::Operation), is_present);
            }
            let next = candidate.slots.get(index + 1);
            if next.is_some_and(|next| next.thread == slot.thread) {
                let place = at(index, Stage::Selection);
                events.add_instance(&repertoire.selection, place, slot.has_result);
            }
        }
        events
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    fn add(&mut self, role: Role, place: Place, is_present: Bit) {
        if is_present == Bit::FALSE {
            return;
        }
        let thread = self.candidate.slots[place.slot].thread;
        self.all.push(Event {
            role,
            place,
            thread: (role != Role::Initial).then_some(thread),
            is_present,
        });
    }

    fn add_instance(&mut self, fragment: &'a Fragment, place: Place, is_present: Bit) {
        if is_present == Bit::FALSE {
            return;
        }
        let mut events = Vec::new();
        let mut next_access = place.slot;
        for event in &fragment.events {
            if event.is_access() {
                events.push(next_access);
                next_access += 1;
            } else {
                events.push(self.all.len());
                self.add(Role::Inner(event.kind), place, is_present);
            }
        }
        self.instances.push(Instance {
            fragment,
            place,
            end: place.slot.max(next_access.saturating_sub(1)),
            is_present,
            events,
        });
    }

    /// Each event of each instance. An access is in every instance that may be at its slot.
    pub fn members(&self) -> impl Iterator<Item = Member<'_>> + Clone {
        self.instances.iter().flat_map(|instance| {
            let pairs = instance.events.iter().zip(&instance.fragment.events);
            pairs.map(move |(&event, facts)| Member {
                instance,
                event,
                facts,
            })
        })
    }
}
