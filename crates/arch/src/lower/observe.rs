//! Turns the places that a test observes into slots, and its propositions into comparisons of
//! slots.

use super::{RegisterType, TestLowering, is_wide};
use crate::ir::Width;
use crate::{Column, Compare, Slot, Storage, Thread, Type};
use litmuskit_format::{
    Atom, Name, ObservedPlace, Place, Prop, Span, Syntax, SyntaxError, Term, ThreadId, Value,
    limits,
};
use smallvec::{SmallVec, smallvec};

/// A place with its names resolved.
struct ResolvedPlace {
    /// Its name in logs: for a part of a register, the name of the whole.
    canonical: Place,
    /// Its slot, or those of its elements.
    slots: SmallVec<[Slot; 1]>,
    /// Whether it is a whole array.
    is_array: bool,
}

/// A place that states show.
struct ShownPlace<'a> {
    /// The place as the test names it.
    written: &'a Place,
    resolved: ResolvedPlace,
}

impl ShownPlace<'_> {
    /// The name of its column, among `all` the places shown. A part of a register goes by the name
    /// of the whole, unless it is not the low part or another part is shown too.
    fn heading(&self, all: &[ShownPlace]) -> &Place {
        let canonical = &self.resolved.canonical;
        let namesakes = all
            .iter()
            .filter(|other| other.resolved.canonical == *canonical);
        let is_shared = namesakes.count() > 1;
        let is_shifted = self.resolved.slots[0].shift > 0;
        if is_shared || is_shifted {
            self.written
        } else {
            canonical
        }
    }
}

impl<'a> TestLowering<'a> {
    /// The atoms of the filter, and then those of the condition.
    fn atoms(&self) -> Vec<&'a Atom> {
        let test = self.test;
        let mut atoms = Vec::new();
        for prop in test.filter.iter().chain([&test.condition.prop]) {
            prop.for_each_atom(&mut |atom| atoms.push(atom));
        }
        atoms
    }

    fn warn(&mut self, span: Span, message: String) {
        let warning = span.error(Syntax::invalid(message));
        self.program.warnings.push(warning);
    }

    /// Looks for names that only the test's last lines have. Such a place holds 0, which would make
    /// a misspelt condition look like one that never holds.
    pub(super) fn check_names(&mut self) -> Result<(), SyntaxError> {
        let test = self.test;
        self.refuse_system_names()?;
        for atom in self.atoms() {
            for place in atom.places() {
                if self.is_absent(place) {
                    self.note_absent(place, atom.span)?;
                }
            }
            if let Term::Value(Value::Address(name, _)) = &atom.equals
                && !self.names.locations.contains(name)
            {
                self.note_absent(&Place::Memory(name.clone()), atom.span)?;
            }
        }
        for (place, span) in &test.locations {
            if self.is_absent(place) {
                self.warn(*span, format!("{}, so it is shown as 0", absence(place)));
            }
        }
        Ok(())
    }

    /// Refuses `pte_x` and `phy_x`, which in assembly are the page-table entry of `x` and its
    /// physical address, and no locations of their own.
    fn refuse_system_names(&self) -> Result<(), SyntaxError> {
        let test = self.test;
        if !test.arch.is_assembly() {
            return Ok(());
        }
        let check = |name: &Name, span: Span| {
            if name.starts_with("pte_") || name.starts_with("phy_") {
                let feature = format!("page-table entries and physical addresses (`{name}`)");
                return Err(span.error(Syntax::unsupported(feature)));
            }
            Ok(())
        };
        for init in &test.init {
            if let Some(Value::Address(name, _)) = &init.value {
                check(name, init.span)?;
            }
        }
        let initialised = test.init.iter().map(|init| (&init.place, init.span));
        let shown = test.locations.iter().map(|(place, span)| (place, *span));
        let mut mentions = Vec::from_iter(initialised.chain(shown));
        for atom in self.atoms() {
            mentions.extend(atom.places().map(|place| (place, atom.span)));
            if let Term::Value(Value::Address(name, _)) = &atom.equals {
                check(name, atom.span)?;
            }
        }
        for (place, span) in mentions {
            if let Place::Memory(name) | Place::Element(name, _) = place {
                check(name, span)?;
            }
        }
        // What is left is named by the code, or inside an array.
        for name in &self.names.locations {
            check(name, Span::default())?;
        }
        Ok(())
    }

    /// A condition's absent place is an error, unless it is a location of an assembly test. Those
    /// are never declared, and generated tests often ask about one that their code happens not to
    /// use.
    fn note_absent(&mut self, place: &Place, span: Span) -> Result<(), SyntaxError> {
        if !self.test.arch.is_assembly() || matches!(place, Place::Register(..)) {
            return Err(span.error(absence(place)));
        }
        let message = format!("{}, so it is a new one that holds 0", absence(place));
        self.warn(span, message);
        Ok(())
    }

    /// Whether a place is a variable or a location that the code and the initial state never name.
    fn is_absent(&self, place: &Place) -> bool {
        let arch = self.test.arch;
        match place {
            Place::Register(thread, name) => {
                let is_variable = !arch.is_assembly() || name.starts_with('%');
                let lacks = |code: &Thread| code.variable(name).is_none();
                is_variable
                    && arch.register(name.trim_start_matches('%')).is_none()
                    && self.program.threads.get(thread.index()).is_some_and(lacks)
            }
            Place::Memory(name) | Place::Element(name, _) => !self.names.locations.contains(name),
            Place::Symbolic(_) => false,
        }
    }

    /// Gives the program its slots, its columns, its condition and its filter.
    pub(super) fn lower_observations(&mut self) -> Result<(), SyntaxError> {
        self.widen_compared()?;
        let shown = self.shown_places()?;
        self.add_columns(&shown);
        let test = self.test;
        self.program.condition = self.lower_prop(&test.condition.prop)?;
        if let Some(filter) = &test.filter {
            self.program.filter = Some(self.lower_prop(filter)?);
        }
        Ok(())
    }

    /// The places that states show, each once, even if the test has two names for it.
    fn shown_places(&mut self) -> Result<Vec<ShownPlace<'a>>, SyntaxError> {
        let mut shown: Vec<ShownPlace> = Vec::new();
        let mut slot_count = 0;
        for ObservedPlace {
            place: written,
            span,
        } in self.test.observed()
        {
            if shown.iter().any(|seen| seen.written == written) {
                continue;
            }
            let resolved = self.resolve(written, span)?;
            slot_count += resolved.slots.len();
            check_slot_count(slot_count, span)?;
            let is_alias = shown.iter().any(|seen| {
                seen.resolved.canonical == resolved.canonical
                    && seen.resolved.slots == resolved.slots
            });
            if !is_alias {
                shown.push(ShownPlace { written, resolved });
            }
        }
        Ok(shown)
    }

    /// Adds a column and its slots for each place, in the order of logs.
    fn add_columns(&mut self, shown: &[ShownPlace]) {
        let mut columns = Vec::with_capacity(shown.len());
        for place in shown {
            columns.push((place.heading(shown), &place.resolved));
        }
        columns.sort_by_key(|&(heading, _)| log_order(heading));
        for (heading, resolved) in columns {
            let start = self.program.slots.len();
            self.program.slots.extend(resolved.slots.iter().copied());
            self.program.columns.push(Column {
                place: heading.clone(),
                slots: start..self.program.slots.len(),
                is_array: resolved.is_array,
            });
        }
    }

    /// Gives 64 bits to each undeclared place that is compared with a number that needs them.
    fn widen_compared(&mut self) -> Result<(), SyntaxError> {
        for atom in self.atoms() {
            if !matches!(&atom.equals, Term::Value(value) if is_wide(value)) {
                continue;
            }
            let slot = self.resolve(&atom.place, atom.span)?.slots[0];
            if slot.ty.declared || slot.ty == Type::WIDE {
                continue;
            }
            match slot.storage {
                Storage::Register(thread, reg) => {
                    let ty = Type::WIDE;
                    self.register_types.push(RegisterType { thread, reg, ty });
                }
                Storage::Memory(loc, _) => self.widen(loc),
            }
        }
        Ok(())
    }

    /// Finds where a place is kept, and at what type. An error points to `span`.
    fn resolve(&mut self, place: &Place, span: Span) -> Result<ResolvedPlace, SyntaxError> {
        let resolved = match place {
            Place::Register(thread, name) => self.resolve_register(*thread, name),
            Place::Memory(name) => self.resolve_memory(place, name, None),
            Place::Element(name, index) => self.resolve_memory(place, name, Some(*index)),
            Place::Symbolic(name) => {
                let advice = format!("say whose register this is, as in `0:%{name}`");
                Err(Syntax::invalid(advice))
            }
        };
        resolved.map_err(|error| span.error(error))
    }

    fn resolve_register(&mut self, thread: ThreadId, name: &Name) -> Result<ResolvedPlace, Syntax> {
        let view = self.register(thread, name)?;
        let is_own = |entry: &&RegisterType| entry.thread == thread && entry.reg == view.reg;
        let entry = self.register_types.iter().find(is_own);
        let mut ty = entry.map_or(Type::UNDECLARED, |entry| entry.ty);
        // The name of a part of a register declares its width, unless a narrower one is declared.
        let is_part = view.width < Width::Double;
        if view.width < ty.width || (is_part && !ty.declared) {
            ty.width = view.width;
            ty.declared = true;
        }
        let slot = Slot {
            storage: Storage::Register(thread, view.reg),
            shift: view.shift,
            ty,
        };
        Ok(ResolvedPlace {
            canonical: Place::Register(thread, view.canonical),
            slots: smallvec![slot],
            is_array: false,
        })
    }

    /// Resolves `place`, which is the location `name` or, with an `index`, one element of it.
    fn resolve_memory(
        &mut self,
        place: &Place,
        name: &Name,
        index: Option<u32>,
    ) -> Result<ResolvedPlace, Syntax> {
        let loc = self.location(name);
        self.check_index(loc, index.unwrap_or(0))?;
        let location = &self.program.locations[loc.index()];
        let indices = match index {
            Some(index) => index..index + 1,
            None => 0..location.initial.len() as u32,
        };
        let slots = indices.map(|index| Slot {
            storage: Storage::Memory(loc, index),
            shift: 0,
            ty: location.ty,
        });
        Ok(ResolvedPlace {
            canonical: place.clone(),
            slots: slots.collect(),
            is_array: location.is_array && index.is_none(),
        })
    }

    /// The indices of a place's slots, which are added if no column shows them.
    fn slots(&mut self, place: &Place, span: Span) -> Result<SmallVec<[usize; 1]>, SyntaxError> {
        let resolved = self.resolve(place, span)?;
        let known_slots = &mut self.program.slots;
        check_slot_count(known_slots.len(), span)?;
        let mut indices = SmallVec::new();
        for slot in resolved.slots {
            if let Some(index) = known_slots.iter().position(|&known| known == slot) {
                indices.push(index);
            } else {
                indices.push(known_slots.len());
                known_slots.push(slot);
            }
        }
        Ok(indices)
    }

    fn lower_prop(&mut self, prop: &Prop<Atom>) -> Result<Prop<Compare>, SyntaxError> {
        prop.substitute(&mut |atom| self.lower_atom(atom))
    }

    /// The comparison that an atom stands for. One of arrays compares every element.
    fn lower_atom(&mut self, atom: &Atom) -> Result<Prop<Compare>, SyntaxError> {
        let slots = self.slots(&atom.place, atom.span)?;
        let mut parts = SmallVec::<[Compare; 1]>::new();
        let other_length = match &atom.equals {
            Term::Place(other) => {
                let other_slots = self.slots(other, atom.span)?;
                for (&slot, &other_slot) in slots.iter().zip(&other_slots) {
                    parts.push(Compare::Same(slot, other_slot));
                }
                other_slots.len()
            }
            Term::Value(value) => {
                let elements = value.elements();
                for (&slot, element) in slots.iter().zip(elements) {
                    let word = self.word(element).map_err(|error| atom.span.error(error))?;
                    let expected = self.program.slots[slot].ty.normal(word);
                    parts.push(Compare::Is(slot, expected));
                }
                elements.len()
            }
        };
        let length = slots.len();
        if length != other_length {
            let place = &atom.place;
            let rule =
                format!("`{place}` has {length} elements, but is compared with {other_length}");
            return Err(atom.span.error(Syntax::invalid(rule)));
        }
        match parts[..] {
            [only] => Ok(Prop::Atom(only)),
            _ => Ok(Prop::all(parts.into_iter().map(Prop::Atom))),
        }
    }
}

/// Says that the code and the initial state never name a place.
fn absence(place: &Place) -> Syntax {
    Syntax::invalid(match place {
        Place::Register(thread, name) => format!("{thread} has no variable `{name}`"),
        _ => format!("neither the code nor the initial state has a location `{place}`"),
    })
}

/// Fails if a state would have too many slots.
fn check_slot_count(count: usize, span: Span) -> Result<(), SyntaxError> {
    if count > limits::PLACES {
        return Err(span.error(Syntax::Limit {
            what: "observed values",
            limit: limits::PLACES,
        }));
    }
    Ok(())
}

/// A key that sorts registers by thread and number, and then memory by name.
fn log_order(place: &Place) -> impl Ord {
    match place {
        // Shorter names come first, which puts `r2` before `r10`.
        Place::Register(thread, name) => (thread.0, name.len(), place),
        _ => (u16::MAX, 0, place),
    }
}
