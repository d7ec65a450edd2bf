//! Reads the solver's last solution as the plan of a test.

use litmuskit_arch::vocabulary::Combine;
use litmuskit_gen::plan::{Link, LocationKind, Plan, PlannedLocation, PlannedStep};

use super::Candidate;
use crate::circuit::{Bit, Circuit};
use crate::repertoire::{Form, location_kind};

/// One operation of a solution.
struct Placed<'a> {
    form: &'a Form,
    /// Its first slot, which is its read if it has one.
    start: usize,
    /// Its last, which is its write if it has one.
    end: usize,
    location: usize,
    writes: bool,
    /// The slot that it reads from, unless that is the initial write.
    source: Option<usize>,
}

impl Placed<'_> {
    /// Whether it adds its operand to what it reads.
    fn adds(&self) -> bool {
        let kind = self.form.operation.action.rmw_kind();
        kind.is_some_and(|kind| kind.combination() == Some(Combine::Add))
    }
}

fn position_set(circuit: &Circuit, bits: &[Bit]) -> Option<usize> {
    bits.iter().position(|&bit| circuit.value(bit))
}

impl<'a> Candidate<'a> {
    /// The test of the last solution, whose condition is its final state.
    pub fn plan(&self, circuit: &Circuit) -> Plan {
        let operations = self.operations(circuit);
        let values = self.values(circuit, &operations);
        let mut plan = Plan {
            locations: Vec::new(),
            threads: Vec::new(),
        };
        for (position, placed) in operations.iter().enumerate() {
            let slot = &self.slots[placed.start];
            let mut step = PlannedStep::new(placed.form.operation, placed.location);
            step.read = placed.source.map_or(0, |source| values[source]);
            step.operand = values[placed.end];
            if placed.adds() {
                step.operand -= step.read;
            }
            let fence = position_set(circuit, &slot.fences);
            step.fence = fence.map(|index| self.repertoire.fences[index].fence);
            step.fence_leads = circuit.value(slot.fence_leads);
            for link in slot.links.iter().filter(|link| circuit.value(link.bit)) {
                let source = operations.iter().position(|own| own.end == link.source);
                let source = source.expect("a dependency starts where an operation ends");
                step.links.set(Link {
                    from_status: link.from_status,
                    ..Link::new(link.dependency, position - source)
                });
            }

            let is_rival = |own: &&Placed| own.writes && own.location == placed.location;
            let write_count = operations.iter().filter(is_rival).count();
            // A read of a location that nothing writes can show nothing.
            if write_count == 0 {
                step.operation = step.operation.unused();
            }
            if placed.location == plan.locations.len() {
                plan.locations
                    .push(PlannedLocation::new(LocationKind::Plain));
            }
            if location_kind(step.operation) == LocationKind::Atomic {
                plan.locations[placed.location].kind = LocationKind::Atomic;
            }
            if write_count > 1 && circuit.value(self.slots[placed.end].is_last) {
                plan.locations[placed.location].last = Some(values[placed.end]);
            }
            plan.threads.resize_with(slot.thread + 1, Vec::new);
            plan.threads[slot.thread].push(step);
        }
        plan
    }

    /// The operations in order, with locations numbered as they first come.
    fn operations(&self, circuit: &Circuit) -> Vec<Placed<'a>> {
        let mut operations: Vec<Placed> = Vec::new();
        let mut location_count = 0;
        for (start, slot) in self.slots.iter().enumerate() {
            let Some(form) = position_set(circuit, &slot.forms) else {
                continue;
            };
            let form = &self.repertoire.forms[form];
            let shares = |own: &&Placed| circuit.value(self.same_location(own.start, start));
            let sharer = operations.iter().find(shares);
            let location = sharer.map_or(location_count, |own| own.location);
            location_count = location_count.max(location + 1);
            let end = start + self.repertoire.length(form) - 1;
            operations.push(Placed {
                form,
                start,
                end,
                location,
                writes: circuit.value(self.slots[end].writes),
                source: position_set(circuit, &slot.sources),
            });
        }
        operations
    }

    /// What each slot writes, or else 0. A location's writes take 1, 2 and so on. An addition comes after the
    /// write that it reads, and so never has a negative operand. But for that, the last write comes last.
    fn values(&self, circuit: &Circuit, operations: &[Placed]) -> Vec<i64> {
        let mut values = vec![0; self.slots.len()];
        let mut counts = vec![0; self.slots.len()];
        let mut waiting: Vec<&Placed> = operations.iter().filter(|own| own.writes).collect();
        waiting.sort_by_key(|own| circuit.value(self.slots[own.end].is_last));
        while !waiting.is_empty() {
            let has_old_value = |own: &Placed| own.source.is_none_or(|source| values[source] > 0);
            let next = waiting
                .iter()
                .position(|own| !own.adds() || has_old_value(own));
            let next = waiting.remove(next.expect("no value is computed from itself"));
            counts[next.location] += 1;
            values[next.end] = counts[next.location];
        }
        values
    }
}
