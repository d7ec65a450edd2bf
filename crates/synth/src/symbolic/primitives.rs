//! The sets and relations that a candidate gives a model.

use itertools::{Itertools, iproduct};
use litmuskit_cat::Primitive;
use litmuskit_format::Name;
use litmuskit_sim::EventKind;

use super::events::{Event, Events, Member, Place, Role, Stage};
use super::program::PossibleLink;
use super::relation::Relation;
use crate::circuit::{Bit, Circuit};
use crate::repertoire::{Inflow, Port, Reach, Register};

/// A register of the candidate, which only one instance writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RegisterName {
    /// The result of the operation that ends at a slot.
    Result(usize),
    /// What the selection after a slot gives.
    Selected(usize),
    /// Whichever of those a port of a slot is linked to.
    Input(usize, Port),
    /// One that is known only within an instance.
    Own(Place, usize),
}

impl RegisterName {
    fn of(member: Member) -> Option<Self> {
        let place = member.instance.place;
        let is_selection = place.stage == Stage::Selection;
        Some(match member.facts.register? {
            Register::Input(_) if is_selection => Self::Result(place.slot),
            Register::Input(port) => Self::Input(place.slot, port),
            Register::Output if is_selection => Self::Selected(place.slot),
            // A branch has no result, and what comes after it in a probe only seems to use one.
            Register::Output if place.stage == Stage::Branch => Self::Own(place, usize::MAX),
            Register::Output => Self::Result(member.instance.end),
            Register::Own(number) => Self::Own(place, number),
        })
    }

    /// The one that a link brings to its port.
    fn brought_by(link: &PossibleLink) -> Self {
        if link.dependency.select {
            Self::Selected(link.source)
        } else {
            Self::Result(link.source)
        }
    }
}

impl Events<'_> {
    /// The events that carry a tag.
    pub fn tag(&self, circuit: &mut Circuit, tag: &Name) -> Relation {
        let candidate = self.candidate;
        self.set(circuit, |circuit, event| match event.role {
            Role::Access => candidate.is_access(circuit, event.place.slot, |form, position| {
                form.tags[position].contains(tag)
            }),
            Role::Fence => {
                let fences = candidate.repertoire.fences.iter();
                let fences = fences.zip(&candidate.slots[event.place.slot].fences);
                let tagged = fences.filter(|(fence, _)| fence.tags.contains(tag));
                circuit.any(tagged.map(|(_, &bit)| bit))
            }
            Role::Initial | Role::Inner(_) => Bit::FALSE,
        })
    }

    pub fn primitive(&self, circuit: &mut Circuit, primitive: Primitive) -> Relation {
        use Primitive::*;
        let slots = &self.candidate.slots;
        match primitive {
            Identity => self.set(circuit, |_, _| Bit::TRUE),
            Reads => self.set(circuit, |_, event| match event.role {
                Role::Access => slots[event.place.slot].reads,
                _ => Bit::FALSE,
            }),
            Writes => self.set(circuit, |_, event| match event.role {
                Role::Access => slots[event.place.slot].writes,
                role => Bit::constant(role == Role::Initial),
            }),
            Fences => self.with_role(circuit, Role::Fence),
            InitialWrites => self.with_role(circuit, Role::Initial),
            RegisterReads => self.with_role(circuit, Role::Inner(EventKind::RegisterRead)),
            RegisterWrites => self.with_role(circuit, Role::Inner(EventKind::RegisterWrite)),
            Branches => self.with_role(circuit, Role::Inner(EventKind::Branch)),
            Decisions => self.with_role(circuit, Role::Inner(EventKind::Decision)),
            FinalWrites => self.set(circuit, |circuit, event| match event.role {
                Role::Access => self.candidate.is_shown_last(circuit, event.place.slot),
                _ => Bit::FALSE,
            }),
            UnsetWrites | SameObject => Relation::default(),
            ProgramOrder => self.program_order(circuit),
            Internal => self.pairs(circuit, |_, one, other| {
                Bit::constant(one.thread.is_some() && one.thread == other.thread)
            }),
            External => self.pairs(circuit, |_, one, other| {
                Bit::constant(one.thread != other.thread)
            }),
            SameLocation => self.same_location(circuit),
            ReadsFrom => self.pairs(circuit, |circuit, write, read| {
                self.reads_from(circuit, write, read)
            }),
            DifferentValues => self.different_values(circuit),
            Address | Data | PickAddress | PickData | ValueData => {
                self.dependency(circuit, primitive)
            }
            Control | PickControl => self.control(circuit, primitive),
            SameAccess => self.inner_or_alone(circuit, primitive, Role::Initial),
            SameInstance => self.inner_or_alone(circuit, primitive, Role::Fence),
            Atomic | Reserved | IntrinsicAddress | IntrinsicValue | IntrinsicControl => {
                self.inner(circuit, primitive)
            }
        }
    }

    /// The events that are present, and for which a bit is set.
    fn set(&self, circuit: &mut Circuit, has: impl Fn(&mut Circuit, &Event) -> Bit) -> Relation {
        let mut set = Relation::default();
        for (index, event) in self.all.iter().enumerate() {
            let bit = has(circuit, event);
            let bit = circuit.and(bit, event.is_present);
            set.add(circuit, index, index, bit);
        }
        set
    }

    fn with_role(&self, circuit: &mut Circuit, role: Role) -> Relation {
        self.set(circuit, |_, event| Bit::constant(event.role == role))
    }

    /// The pairs of events that are present, and for which a bit is set.
    fn pairs(
        &self,
        circuit: &mut Circuit,
        relates: impl Fn(&mut Circuit, &Event, &Event) -> Bit,
    ) -> Relation {
        let mut relation = Relation::default();
        let numbered = self.all.iter().enumerate();
        for ((from, one), (to, other)) in iproduct!(numbered.clone(), numbered) {
            let bit = relates(circuit, one, other);
            let bit = circuit.all([bit, one.is_present, other.is_present]);
            relation.add(circuit, from, to, bit);
        }
        relation
    }

    /// The pairs that instances have within themselves.
    fn inner(&self, circuit: &mut Circuit, primitive: Primitive) -> Relation {
        let mut relation = Relation::default();
        for instance in &self.instances {
            let pairs = instance.fragment.pairs.iter();
            for pair in pairs.filter(|pair| pair.primitive == primitive) {
                let from = instance.events[pair.from];
                let to = instance.events[pair.to];
                relation.add(circuit, from, to, instance.is_present);
            }
        }
        relation
    }

    /// The same for an equivalence that holds every access, and each event of some role by itself.
    fn inner_or_alone(&self, circuit: &mut Circuit, primitive: Primitive, role: Role) -> Relation {
        let mut relation = self.inner(circuit, primitive);
        for (index, event) in self.all.iter().enumerate() {
            if event.role == role || event.role == Role::Access {
                relation.add(circuit, index, index, event.is_present);
            }
        }
        relation
    }

    /// Whether one place of a thread comes before another.
    fn precedes(&self, one: Place, other: Place) -> Bit {
        let fence_leads = self.candidate.slots[one.slot].fence_leads;
        match (one.stage, other.stage) {
            (Stage::Branch, Stage::Fence) if one.slot == other.slot => !fence_leads,
            (Stage::Fence, Stage::Branch) if one.slot == other.slot => fence_leads,
            _ => Bit::constant(one < other),
        }
    }

    /// Events follow the order of their places, except as the instance that holds both says.
    fn program_order(&self, circuit: &mut Circuit) -> Relation {
        let mut order = self.pairs(circuit, |circuit, one, other| {
            let share_thread = one.thread.is_some() && one.thread == other.thread;
            circuit.and(
                Bit::constant(share_thread),
                self.precedes(one.place, other.place),
            )
        });
        for instance in &self.instances {
            let numbered = instance.events.iter().copied().enumerate();
            for ((first, from), (second, to)) in iproduct!(numbered.clone(), numbered) {
                let by_places = self.all[from].place < self.all[to].place;
                let by_fragment = instance
                    .fragment
                    .relates(Primitive::ProgramOrder, first, second);
                if by_fragment && !by_places {
                    order.add(circuit, from, to, instance.is_present);
                } else if by_places && !by_fragment {
                    order.remove(circuit, from, to, instance.is_present);
                }
            }
        }
        order
    }

    fn is_on_location_of(&self, one: &Event, other: &Event) -> Bit {
        match (one.role, other.role) {
            (Role::Initial, Role::Initial) => Bit::constant(one.place == other.place),
            // An initial write belongs to the first slot of its location.
            (Role::Initial, Role::Access) if other.place < one.place => Bit::FALSE,
            (Role::Access, Role::Initial) if one.place < other.place => Bit::FALSE,
            (Role::Initial | Role::Access, Role::Initial | Role::Access) => self
                .candidate
                .same_location(one.place.slot, other.place.slot),
            _ => Bit::FALSE,
        }
    }

    fn same_location(&self, circuit: &mut Circuit) -> Relation {
        let mut relation = self.pairs(circuit, |_, one, other| self.is_on_location_of(one, other));
        let named = self
            .members()
            .filter_map(|member| Some((member, RegisterName::of(member)?)));
        let named = named.collect_vec();
        for (&(one, first), &(other, second)) in iproduct!(&named, &named) {
            let is_same = self.is_same_register(first, second);
            let bit = circuit.all([is_same, one.instance.is_present, other.instance.is_present]);
            // Two operations cannot be at one place, or end at one slot.
            let are_rivals = !std::ptr::eq(one.instance, other.instance)
                && one.instance.place.stage == Stage::Operation
                && other.instance.place.stage == Stage::Operation
                && first == second;
            if !are_rivals {
                relation.add(circuit, one.event, other.event, bit);
            }
        }
        relation
    }

    fn is_same_register(&self, one: RegisterName, other: RegisterName) -> Bit {
        match (one, other) {
            _ if one == other => Bit::TRUE,
            (RegisterName::Input(slot, port), source)
            | (source, RegisterName::Input(slot, port)) => {
                let mut links = self.candidate.slots[slot].links.iter();
                let link =
                    links.find(|own| own.port() == port && RegisterName::brought_by(own) == source);
                link.map_or(Bit::FALSE, |link| link.bit)
            }
            _ => Bit::FALSE,
        }
    }

    fn reads_from(&self, circuit: &mut Circuit, write: &Event, read: &Event) -> Bit {
        let slot = &self.candidate.slots[read.place.slot];
        match (write.role, read.role) {
            (Role::Access, Role::Access) => slot.sources[write.place.slot],
            (Role::Initial, Role::Access) => {
                circuit.and(slot.reads_initial, self.is_on_location_of(write, read))
            }
            _ => Bit::FALSE,
        }
    }

    /// Whether an event on memory has the value of the write at a slot, or else 0. That of an update is what
    /// it writes.
    fn has_value_of(&self, circuit: &mut Circuit, event: &Event, write: Option<usize>) -> Bit {
        if event.role == Role::Initial {
            return Bit::constant(write.is_none());
        }
        let slot = &self.candidate.slots[event.place.slot];
        match write {
            Some(write) if write == event.place.slot => slot.writes,
            Some(write) => circuit.and(!slot.writes, slot.sources[write]),
            None => circuit.and(!slot.writes, slot.reads_initial),
        }
    }

    fn different_values(&self, circuit: &mut Circuit) -> Relation {
        let is_on_memory = |event: &Event| matches!(event.role, Role::Initial | Role::Access);
        self.pairs(circuit, |circuit, one, other| {
            if !is_on_memory(one) || !is_on_memory(other) {
                return Bit::FALSE;
            }
            let mut agreements = Vec::new();
            for write in self.candidate.indices().map(Some).chain([None]) {
                let first = self.has_value_of(circuit, one, write);
                let second = self.has_value_of(circuit, other, write);
                agreements.push(circuit.and(first, second));
            }
            !circuit.any(agreements)
        })
    }

    /// The events that a primitive counts as coming in through a link, each with the condition for that.
    fn origins(
        &self,
        circuit: &mut Circuit,
        link: &PossibleLink,
        primitive: Primitive,
    ) -> Vec<Origin> {
        let needed = Reach::needed_by(primitive);
        if link.dependency.select && needed == Reach::Flow {
            return Vec::new();
        }
        let reaching = self.members().filter(|member| {
            let facts = member.facts;
            let reach = if link.from_status {
                facts.to_status
            } else {
                facts.to_result
            };
            member.instance.end == link.source && reach >= needed
        });
        let by_event = reaching.sorted_by_key(|member| member.event);
        let mut origins = Vec::new();
        for (event, members) in &by_event.chunk_by(|member| member.event) {
            let reaches = circuit.any(members.map(|member| member.instance.is_present));
            let condition = circuit.and(link.bit, reaches);
            origins.push(Origin { event, condition });
        }
        origins
    }

    /// A dependency into addresses or values.
    fn dependency(&self, circuit: &mut Circuit, primitive: Primitive) -> Relation {
        let mut relation = self.inner(circuit, primitive);
        for (index, slot) in self.candidate.slots.iter().enumerate() {
            for link in &slot.links {
                let port = link.port();
                let receivers = self.members().filter(|member| {
                    let is_here = member.instance.place.slot == index;
                    is_here && member.facts.inflows.contains(&Inflow { port, primitive })
                });
                let origins = self.origins(circuit, link, primitive);
                for (origin, receiver) in iproduct!(origins, receivers) {
                    let bit = circuit.and(origin.condition, receiver.instance.is_present);
                    relation.add(circuit, origin.event, receiver.event, bit);
                }
            }
        }
        relation
    }

    /// A dependency into a branch, which reaches every later event of its thread.
    fn control(&self, circuit: &mut Circuit, primitive: Primitive) -> Relation {
        let mut relation = self.dependency(circuit, primitive);
        let mut reach_past = |circuit: &mut Circuit, origin: Origin, branch: Place| {
            let thread = self.all[origin.event].thread;
            for (index, event) in self.all.iter().enumerate() {
                if event.thread == thread {
                    let is_later = self.precedes(branch, event.place);
                    let bit = circuit.all([is_later, origin.condition, event.is_present]);
                    relation.add(circuit, origin.event, index, bit);
                }
            }
        };
        for (index, slot) in self.candidate.slots.iter().enumerate() {
            let branch = Place {
                slot: index,
                stage: Stage::Branch,
            };
            for link in slot
                .links
                .iter()
                .filter(|link| link.port() == Port::Control)
            {
                for origin in self.origins(circuit, link, primitive) {
                    reach_past(circuit, origin, branch);
                }
            }
        }
        // An operation may have a branch of its own.
        let needed = Reach::needed_by(primitive);
        for member in self.members().filter(|own| own.facts.to_branch >= needed) {
            let origin = Origin {
                event: member.event,
                condition: member.instance.is_present,
            };
            let branch = Place {
                slot: member.instance.end,
                stage: Stage::Operation,
            };
            reach_past(circuit, origin, branch);
        }
        relation
    }
}

/// An event that a dependency starts from, if a condition holds.
#[derive(Clone, Copy)]
struct Origin {
    event: usize,
    condition: Bit,
}
