//! The unknowns of a search: a program whose threads have given lengths, and one of its final states.
//!
//! The accesses are *slots*, numbered through the threads in program order. An operation that makes a read and
//! then a write takes two slots. Every write will get a value of its own, so a final state is a
//! choice of the write that each read takes, and of the last write to each location.

use std::ops::Range;

use itertools::{Itertools, iproduct};
use litmuskit_arch::vocabulary::Dependency;
use litmuskit_gen::plan::{Action, LocationKind};

use crate::circuit::{Bit, Circuit, Weighted};
use crate::repertoire::{Form, Port, Repertoire, cost_of_dependency, location_kind};

/// A dependency that an operation may have.
#[derive(Clone, Copy)]
pub struct PossibleLink {
    pub dependency: Dependency,
    /// The last slot of the operation whose result it starts from.
    pub source: usize,
    /// Whether it starts from that operation's status instead.
    pub from_status: bool,
    pub bit: Bit,
}

impl PossibleLink {
    pub fn port(&self) -> Port {
        Port::of(self.dependency.kind)
    }
}

/// One access, and what comes just before it.
pub struct Slot {
    pub thread: usize,
    /// For each form, whether it starts here.
    pub forms: Vec<Bit>,
    /// Whether this is instead the second access of an operation.
    pub is_second: Bit,
    /// Whether an operation that has a result ends here.
    pub has_result: Bit,
    /// Whether one ends here whose status a dependency may start from.
    has_status: Bit,
    pub reads: Bit,
    pub writes: Bit,
    /// For each fence, whether it comes before this.
    pub fences: Vec<Bit>,
    /// Whether it has a fence and then a branch, and not the other way round.
    pub fence_leads: Bit,
    pub links: Vec<PossibleLink>,
    /// For each earlier slot, whether it is on the same location.
    same_location: Vec<Bit>,
    /// For each slot, whether this reads from it.
    pub sources: Vec<Bit>,
    pub reads_initial: Bit,
    /// Whether it is the last write to its location.
    pub is_last: Bit,
}

impl Slot {
    /// Whether a branch comes before it.
    pub fn has_branch(&self, circuit: &mut Circuit) -> Bit {
        let links = self.links.iter();
        let branches = links.filter(|link| link.port() == Port::Control);
        circuit.any(branches.map(|link| link.bit))
    }

    /// Whether a fence does.
    pub fn has_fence(&self, circuit: &mut Circuit) -> Bit {
        circuit.any(self.fences.iter().copied())
    }

    /// The bit that says that its fence comes first, which is clear unless it has a branch too.
    fn choose_fence_position(&self, circuit: &mut Circuit) -> Bit {
        let has_fence = self.has_fence(circuit);
        let has_branch = self.has_branch(circuit);
        let has_both = circuit.and(has_fence, has_branch);
        if has_both == Bit::FALSE {
            return Bit::FALSE;
        }
        let leads = circuit.unknown();
        circuit.require_if(leads, has_both);
        leads
    }
}

/// A program and a final state.
pub struct Candidate<'a> {
    pub repertoire: &'a Repertoire,
    pub slots: Vec<Slot>,
    /// Whether some access is not atomic, if the models have races.
    pub has_plain_access: Bit,
}

impl<'a> Candidate<'a> {
    /// Makes the unknowns for threads of these lengths, and requires that they make sense.
    pub fn new(circuit: &mut Circuit, repertoire: &'a Repertoire, lengths: &[usize]) -> Self {
        let mut candidate = Self {
            repertoire,
            slots: Vec::new(),
            has_plain_access: Bit::FALSE,
        };
        for (thread, length) in lengths.iter().enumerate() {
            let start = candidate.slots.len();
            for _ in 0..*length {
                candidate.add_slot(circuit, thread, start..start + length);
            }
        }
        candidate.require_locations(circuit);
        candidate.choose_state(circuit);
        candidate.require_blind_writes_seen(circuit);
        if repertoire.needs_guards {
            candidate.require_guards(circuit);
        }
        candidate
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.slots.len()
    }

    pub fn same_location(&self, one: usize, other: usize) -> Bit {
        if one == other {
            return Bit::TRUE;
        }
        self.slots[one.max(other)].same_location[one.min(other)]
    }

    /// Whether a form that passes a test starts at a slot.
    pub fn starts(&self, circuit: &mut Circuit, slot: usize, test: impl Fn(&Form) -> bool) -> Bit {
        let forms = self.repertoire.forms.iter().zip(&self.slots[slot].forms);
        circuit.any(forms.filter(|(form, _)| test(form)).map(|(_, &bit)| bit))
    }

    /// Whether a slot is an access that passes a test, which is given its form and its position in that.
    pub fn is_access(
        &self,
        circuit: &mut Circuit,
        slot: usize,
        test: impl Fn(&Form, usize) -> bool,
    ) -> Bit {
        let as_first = self.starts(circuit, slot, |form| test(form, 0));
        let Some(before) = slot.checked_sub(1) else {
            return as_first;
        };
        let is_second = |form: &Form| self.repertoire.length(form) > 1 && test(form, 1);
        let as_second = self.starts(circuit, before, is_second);
        circuit.or(as_first, as_second)
    }

    /// Adds the next slot of a thread, which has these slots in all.
    fn add_slot(&mut self, circuit: &mut Circuit, thread: usize, own: Range<usize>) {
        let repertoire = self.repertoire;
        let index = self.slots.len();
        let mut forms = Vec::new();
        for form in &repertoire.forms {
            let fits = index + repertoire.length(form) <= own.end;
            forms.push(if fits { circuit.unknown() } else { Bit::FALSE });
        }
        let mut is_second = Bit::FALSE;
        let mut fences = Vec::new();
        if index > own.start {
            is_second = self.starts(circuit, index - 1, |form| repertoire.length(form) > 1);
            fences.resize_with(repertoire.fences.len(), || circuit.unknown());
        }
        circuit.require_one_if(!is_second, &forms);
        circuit.require_at_most_one(fences.iter().copied().chain([is_second]));
        self.slots.push(Slot {
            thread,
            forms,
            is_second,
            has_result: Bit::FALSE,
            has_status: Bit::FALSE,
            reads: Bit::FALSE,
            writes: Bit::FALSE,
            fences,
            fence_leads: Bit::FALSE,
            links: Vec::new(),
            same_location: (0..index).map(|_| circuit.unknown()).collect(),
            sources: Vec::new(),
            reads_initial: circuit.unknown(),
            is_last: circuit.unknown(),
        });

        let kind = |form: &Form, position| {
            let access = repertoire.shapes[form.shape].accesses().nth(position);
            access.expect("the form has so many").kind
        };
        let ends_with_result = |form: &Form, position| {
            position + 1 == repertoire.length(form) && form.operation.action.has_result()
        };
        let ends_with_status = |form: &Form, position| {
            let is_last = position + 1 == repertoire.length(form);
            is_last && repertoire.shapes[form.shape].has_telling_status()
        };
        self.slots[index].reads = self.is_access(circuit, index, |form, at| kind(form, at).reads());
        self.slots[index].writes =
            self.is_access(circuit, index, |form, at| kind(form, at).writes());
        self.slots[index].has_result = self.is_access(circuit, index, ends_with_result);
        self.slots[index].has_status = self.is_access(circuit, index, ends_with_status);
        self.slots[index].links = self.possible_links(circuit, own.start..index);
        self.slots[index].fence_leads = self.slots[index].choose_fence_position(circuit);
    }

    /// The dependencies on some `earlier` slots of the one after them. Each port takes at most one.
    fn possible_links(&self, circuit: &mut Circuit, earlier: Range<usize>) -> Vec<PossibleLink> {
        let target = earlier.end;
        let has_operand = self.starts(circuit, target, |form| {
            form.operation.action != Action::Load
        });
        let mut links = Vec::new();
        let dependencies = &self.repertoire.dependencies;
        for (source, &dependency, from_status) in iproduct!(earlier, dependencies, [false, true]) {
            let slot = &self.slots[source];
            let has_origin = if from_status {
                slot.has_status
            } else {
                slot.has_result
            };
            if has_origin == Bit::FALSE {
                continue;
            }
            let link = PossibleLink {
                dependency,
                source,
                from_status,
                bit: circuit.unknown(),
            };
            circuit.require_if(link.bit, has_origin);
            circuit.require_if(link.bit, !self.slots[target].is_second);
            if link.port() == Port::Data {
                circuit.require_if(link.bit, has_operand);
            }
            links.push(link);
        }
        for port in Port::ALL {
            let rivals = links.iter().filter(|link| link.port() == port);
            circuit.require_at_most_one(rivals.map(|link| link.bit));
        }
        links
    }

    /// Sharing a location is an equivalence, which holds between the accesses of one operation.
    fn require_locations(&self, circuit: &mut Circuit) {
        for (first, second, third) in self.indices().tuple_combinations() {
            let one = self.same_location(first, second);
            let two = self.same_location(second, third);
            let three = self.same_location(first, third);
            circuit.require_any([!one, !two, three]);
            circuit.require_any([!one, two, !three]);
            circuit.require_any([one, !two, !three]);
        }
        for (before, slot) in self.indices().tuple_windows() {
            circuit.require_if(self.slots[slot].is_second, self.same_location(before, slot));
        }
    }

    /// For each other slot, whether it is a write to the location of this one.
    fn rival_writes(&self, circuit: &mut Circuit, slot: usize) -> Vec<Bit> {
        let mut rivals = Vec::new();
        for other in self.indices() {
            let is_other = Bit::constant(other != slot);
            let writes = self.slots[other].writes;
            rivals.push(circuit.all([is_other, writes, self.same_location(slot, other)]));
        }
        rivals
    }

    /// Whether a slot is the last of several writes to a location. Only then does a test show the final value.
    pub fn is_shown_last(&self, circuit: &mut Circuit, slot: usize) -> Bit {
        let rivals = self.rival_writes(circuit, slot);
        let has_rival = circuit.any(rivals);
        circuit.and(has_rival, self.slots[slot].is_last)
    }

    /// Gives each read a write, and each location that is written a last write.
    fn choose_state(&mut self, circuit: &mut Circuit) {
        for index in self.indices() {
            let mut sources = Vec::new();
            let mut lasts = vec![self.slots[index].is_last];
            for (other, rival) in self.rival_writes(circuit, index).into_iter().enumerate() {
                let is_source = match rival {
                    Bit::FALSE => Bit::FALSE,
                    _ => circuit.unknown(),
                };
                circuit.require_if(is_source, rival);
                sources.push(is_source);
                lasts.push(circuit.and(rival, self.slots[other].is_last));
            }
            let slot = &mut self.slots[index];
            let options = sources.iter().copied().chain([slot.reads_initial]);
            circuit.require_one_if(slot.reads, &options.collect_vec());
            slot.sources = sources;

            circuit.require_if(slot.is_last, slot.writes);
            circuit.require_at_most_one(lasts.iter().copied());
            circuit.require_any(lasts.into_iter().chain([!slot.writes]));
        }
    }

    /// An operation that returns nothing shows what it has read only through what it writes.
    fn require_blind_writes_seen(&self, circuit: &mut Circuit) {
        let is_blind = |form: &Form, _| {
            let action = form.operation.action;
            action.rmw_kind().is_some() && !action.has_result()
        };
        let blind = self
            .indices()
            .map(|slot| self.is_access(circuit, slot, is_blind));
        let blind = blind.collect_vec();
        for (index, slot) in self.slots.iter().enumerate() {
            let mut ways = vec![!blind[index], !slot.writes, slot.is_last];
            for (reader, &is_blind) in self.slots.iter().zip(&blind) {
                ways.push(circuit.and(reader.sources[index], !is_blind));
            }
            circuit.require_any(ways);
        }
    }

    /// In C that has an access which is not atomic, a thread goes on after a read only if that got its
    /// planned value, since other executions would otherwise race.
    fn require_guards(&mut self, circuit: &mut Circuit) {
        let is_plain = |form: &Form| location_kind(form.operation) == LocationKind::Plain;
        let plain = self
            .indices()
            .map(|slot| self.starts(circuit, slot, is_plain));
        let plain = plain.collect_vec();
        let has_plain = circuit.any(plain);
        self.has_plain_access = has_plain;
        for (index, slot) in self.slots.iter().enumerate() {
            for link in &slot.links {
                if link.port() == Port::Control && link.source + 1 == index {
                    circuit.require_any([
                        !has_plain,
                        !self.slots[link.source].has_result,
                        link.bit,
                    ]);
                }
            }
        }
    }

    /// Whether the last access of some thread only reads.
    pub fn has_thread_ending_with_load(&self, circuit: &mut Circuit) -> Bit {
        let mut ends = Vec::new();
        for thread in self.slots.chunk_by(|one, next| one.thread == next.thread) {
            ends.extend(thread.last().map(|slot| !slot.writes));
        }
        circuit.any(ends)
    }

    /// The unknowns of the locations and of the final state.
    pub fn skeleton(&self) -> Vec<Bit> {
        let mut bits = Vec::new();
        for slot in &self.slots {
            bits.extend(&slot.same_location);
            bits.extend(&slot.sources);
            bits.extend([slot.reads_initial, slot.is_last]);
        }
        bits
    }

    /// All the unknowns.
    pub fn unknowns(&self) -> Vec<Bit> {
        let mut bits = self.skeleton();
        for slot in &self.slots {
            bits.extend(&slot.forms);
            bits.extend(&slot.fences);
            bits.push(slot.fence_leads);
            bits.extend(slot.links.iter().map(|link| link.bit));
        }
        bits
    }

    /// What the program's parts cost. A test is also a little harder to read if a thread comes back to a
    /// location, or if it needs a final value.
    pub fn costs(&self, circuit: &mut Circuit) -> Vec<Weighted> {
        let repertoire = self.repertoire;
        let mut costs = Vec::new();
        for (index, slot) in self.slots.iter().enumerate() {
            let of_forms = repertoire.forms.iter().map(|own| own.cost);
            let of_fences = repertoire.fences.iter().map(|own| own.cost);
            costs.extend(by_weight(circuit, of_forms, &slot.forms));
            costs.extend(by_weight(circuit, of_fences, &slot.fences));
            for link in &slot.links {
                costs.push(Weighted {
                    bit: link.bit,
                    weight: cost_of_dependency(link.dependency) + usize::from(link.from_status),
                });
            }
            costs.push(Weighted {
                bit: slot.fence_leads,
                weight: 1,
            });
            let earlier = (0..index).filter(|&other| self.slots[other].thread == slot.thread);
            let comes_back = circuit.any(earlier.map(|other| self.same_location(other, index)));
            let bit = circuit.and(comes_back, !slot.is_second);
            costs.push(Weighted { bit, weight: 1 });
            let bit = self.is_shown_last(circuit, index);
            costs.push(Weighted { bit, weight: 1 });
        }
        costs.retain(|own| own.weight > 0);
        costs
    }
}

/// Joins those of some bits that have the same weight. The weights are in order, and at most one bit is set.
fn by_weight(
    circuit: &mut Circuit,
    weights: impl Iterator<Item = usize>,
    bits: &[Bit],
) -> Vec<Weighted> {
    let mut joined = Vec::new();
    for (weight, alike) in &weights.zip(bits).chunk_by(|&(weight, _)| weight) {
        let bit = circuit.any(alike.map(|(_, &bit)| bit));
        joined.push(Weighted { bit, weight });
    }
    joined
}
