//! One run of each thread, with a write for each read and a last write for each observed cell.

use super::relation::Relation;
use super::runs::{Cell, Earlier, Event, Run};
use itertools::Itertools;
use litmuskit::arch::ir::Word;
use litmuskit::arch::{Program, Storage};
use litmuskit::cat::Primitive;
use std::cell::RefCell;
use std::collections::HashMap;

/// An event, and where it stands. An initial write has no thread.
struct Placed {
    event: Event,
    thread: Option<usize>,
    /// The number of its thread's first event.
    first: usize,
}

pub struct Execution<'a> {
    program: &'a Program,
    events: Vec<Placed>,
    /// For each event, the write that it reads from, if it reads.
    pub sources: Vec<Option<usize>>,
    /// The last write to each slot that is in memory, in the order of the slots.
    pub final_writes: Vec<usize>,
    /// The primitives that the events alone decide, once each has been asked for.
    settled: RefCell<HashMap<Primitive, Relation>>,
}

/// Every way to take one option from each list. With no lists, there is one way.
fn combinations<T: Clone>(lists: Vec<Vec<T>>) -> impl Iterator<Item = Vec<T>> {
    lists.into_iter().multi_cartesian_product()
}

impl<'a> Execution<'a> {
    pub fn new(program: &'a Program, runs: &[&Run]) -> Self {
        let mut events = Vec::new();
        for cell in Cell::all(program) {
            let event = Event {
                cell: Some(cell),
                written: Some(cell.initial(program)),
                ..Event::default()
            };
            events.push(Placed {
                event,
                thread: None,
                first: 0,
            });
        }
        for (thread, run) in runs.iter().enumerate() {
            let first = events.len();
            for event in &run.events {
                events.push(Placed {
                    event: event.clone(),
                    thread: Some(thread),
                    first,
                });
            }
        }
        Self {
            program,
            events,
            sources: Vec::new(),
            final_writes: Vec::new(),
            settled: RefCell::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    fn event(&self, index: usize) -> &Event {
        &self.events[index].event
    }

    pub fn cell(&self, index: usize) -> Option<Cell> {
        self.event(index).cell
    }

    fn writes_to(&self, cell: Option<Cell>) -> Vec<usize> {
        (0..self.len())
            .filter(|&index| self.cell(index) == cell && self.event(index).written.is_some())
            .collect()
    }

    /// Every way to give each read a write of the value that it read.
    pub fn choices_of_sources(&self) -> impl Iterator<Item = Vec<Option<usize>>> + use<> {
        let options = |read: usize| {
            let Some(value) = self.event(read).read else {
                return vec![None];
            };
            let mut writes = self.writes_to(self.cell(read));
            writes.retain(|&write| write != read && self.event(write).written == Some(value));
            writes.into_iter().map(Some).collect()
        };
        combinations((0..self.len()).map(options).collect())
    }

    pub fn choices_of_final_writes(&self) -> impl Iterator<Item = Vec<usize>> + use<> {
        let mut lists = Vec::new();
        for slot in &self.program.slots {
            if let Storage::Memory(loc, element) = slot.storage {
                let cell = Cell {
                    loc,
                    element: element as usize,
                };
                let mut writes = self.writes_to(Some(cell));
                // The initial write is the last only if it is the only one.
                if writes.len() > 1 {
                    writes.remove(0);
                }
                lists.push(writes);
            }
        }
        combinations(lists)
    }

    /// The value of every slot.
    pub fn state(&self, runs: &[&Run]) -> Vec<Word> {
        let mut final_writes = self.final_writes.iter();
        let mut state = Vec::new();
        for slot in &self.program.slots {
            let word = match slot.storage {
                Storage::Register(thread, reg) => runs[thread.index()].registers[reg.index()].word,
                Storage::Memory(..) => {
                    let write = *final_writes.next().unwrap();
                    self.event(write).written.unwrap()
                }
            };
            state.push(slot.view(word));
        }
        state
    }

    pub fn computes_a_value_from_itself(&self) -> bool {
        let rf = self.primitive(Primitive::ReadsFrom);
        let data = self.primitive(Primitive::ValueData);
        !rf.sequence(&data).is_acyclic()
    }

    pub fn tagged(&self, tag: &str) -> Relation {
        let position = self.program.tags.iter().position(|name| name == tag);
        self.set(|event| position.is_some_and(|position| event.tags.has(position)))
    }

    fn set(&self, is_member: impl Fn(&Event) -> bool) -> Relation {
        Relation::set(self.len(), |index| is_member(self.event(index)))
    }

    /// Relates each event that `earlier` lists to the event that lists it.
    fn backward(&self, earlier: impl Fn(&Event) -> Earlier) -> Relation {
        let mut relation = Relation::empty(self.len());
        for (index, placed) in self.events.iter().enumerate() {
            let listed = earlier(&placed.event);
            for position in 0..=index - placed.first {
                if (listed >> position) & 1 == 1 {
                    relation.insert(placed.first + position, index);
                }
            }
        }
        relation
    }

    fn in_one_thread(&self, a: usize, b: usize) -> bool {
        self.events[a].thread.is_some() && self.events[a].thread == self.events[b].thread
    }

    fn in_program_order(&self, a: usize, b: usize) -> bool {
        let Some(thread) = self.events[a].thread else {
            return false;
        };
        if a >= b || !self.in_one_thread(a, b) {
            return false;
        }
        let first = self.event(a);
        let second = self.event(b);
        if first.round != second.round {
            return true;
        }
        // C does not order the two operands of an operator such as `+`.
        let unordered = &self.program.threads[thread].unordered;
        let are_operands = unordered.iter().any(|runs| {
            (runs.start..runs.middle).contains(&first.step)
                && (runs.middle..runs.end).contains(&second.step)
        });
        !are_operands
    }

    fn values_differ(&self, a: usize, b: usize) -> bool {
        let value = |index: usize| self.event(index).written.or(self.event(index).read);
        value(a).is_some() && value(b).is_some() && value(a) != value(b)
    }

    pub fn primitive(&self, primitive: Primitive) -> Relation {
        if matches!(primitive, Primitive::ReadsFrom | Primitive::FinalWrites) {
            return self.compute(primitive);
        }
        self.settled
            .borrow_mut()
            .entry(primitive)
            .or_insert_with(|| self.compute(primitive))
            .clone()
    }

    fn compute(&self, primitive: Primitive) -> Relation {
        let events = self.len();
        match primitive {
            Primitive::Reads => self.set(|event| event.read.is_some()),
            Primitive::Writes => self.set(|event| event.written.is_some()),
            Primitive::Fences => self.set(|event| event.is_fence),
            Primitive::InitialWrites => {
                Relation::set(events, |index| self.events[index].thread.is_none())
            }
            Primitive::FinalWrites => {
                Relation::set(events, |index| self.final_writes.contains(&index))
            }
            Primitive::Identity => self.set(|_| true),
            Primitive::SameAccess => self.set(|event| event.cell.is_some()),
            Primitive::ProgramOrder => Relation::of(events, |a, b| self.in_program_order(a, b)),
            Primitive::SameLocation => Relation::of(events, |a, b| {
                self.cell(a).is_some() && self.cell(a) == self.cell(b)
            }),
            Primitive::Internal => Relation::of(events, |a, b| self.in_one_thread(a, b)),
            Primitive::External => Relation::of(events, |a, b| {
                self.events[a].thread != self.events[b].thread
            }),
            Primitive::ReadsFrom => {
                Relation::of(events, |write, read| self.sources[read] == Some(write))
            }
            Primitive::DifferentValues => Relation::of(events, |a, b| self.values_differ(a, b)),
            Primitive::Address => self.backward(|event| event.address.flow),
            Primitive::Data => self.backward(|event| event.data.flow),
            Primitive::Control => self.backward(|event| event.control.flow),
            Primitive::PickAddress => self.backward(|event| event.address.flow_or_pick),
            Primitive::PickData => self.backward(|event| event.data.flow_or_pick),
            Primitive::PickControl => self.backward(|event| event.control.flow_or_pick),
            Primitive::ValueData => self.backward(|event| event.data.inputs),
            Primitive::Atomic => self.backward(|event| event.atomic_with),
            Primitive::Reserved => self.backward(|event| event.reserved_by),
            _ => panic!("the reference lacks `{}`", primitive.name()),
        }
    }
}
