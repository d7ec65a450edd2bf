//! Turns the places that a test observes into slots, and its propositions into comparisons of
//! slots.

use super::{Lowering, is_wide};
use crate::ir::Width;
use crate::{Column, Compare, Slot, Storage, Thread, Type};
use litmuskit_format::{Atom, Place, Prop, Span, Syntax, SyntaxError, Term, Value, limits};
use smallvec::{SmallVec, smallvec};

/// A place with its names resolved.
struct Resolved {
    canonical: Place,
    slots: SmallVec<[Slot; 1]>,
    is_array: bool,
}

impl Lowering<'_> {
    /// Looks for names that only the test's last lines have. Such a place holds 0, which would make
    /// a misspelt condition look like one that never holds.
    pub(super) fn check_names(&mut self) -> Result<(), SyntaxError> {
        let test = self.test;
        let mut atoms = Vec::new();
        for prop in test.filter.iter().chain([&test.condition.prop]) {
            prop.for_each_atom(&mut |atom| atoms.push(atom));
        }
        for atom in atoms {
            let absent = Vec::from_iter(atom.places().filter(|place| self.is_absent(place)));
            for place in absent {
                self.note_absent(place, atom.span)?;
            }
            if let Term::Value(Value::Address(name, _)) = &atom.equals
                && !self.names.locations.contains(name)
            {
                self.note_absent(&Place::Memory(name.clone()), atom.span)?;
            }
        }
        for (place, span) in &test.locations {
            if self.is_absent(place) {
                let slip = format!("{}, so it is shown as 0", absence(place));
                self.program
                    .warnings
                    .push(span.error(Syntax::invalid(slip)));
            }
        }
        Ok(())
    }

    /// A condition's absent place is an error, unless it is a location of an assembly test. Those
    /// are never declared, and generated tests often ask about one that their code happens not to
    /// use.
    fn note_absent(&mut self, place: &Place, span: Span) -> Result<(), SyntaxError> {
        if self.test.arch.has_functions() || matches!(place, Place::Register(..)) {
            return Err(span.error(absence(place)));
        }
        let slip = format!("{}, so it is a new one that holds 0", absence(place));
        self.program
            .warnings
            .push(span.error(Syntax::invalid(slip)));
        Ok(())
    }

    /// Whether a place is a variable or a location that the code and the initial state never name.
    fn is_absent(&self, place: &Place) -> bool {
        let arch = self.test.arch;
        match place {
            Place::Register(thread, name) => {
                let is_variable = arch.has_functions() || name.starts_with('%');
                let lacks = |code: &Thread| code.variables.iter().all(|(known, _)| known != name);
                is_variable
                    && arch.register(name.trim_start_matches('%')).is_none()
                    && self.program.threads.get(thread.index()).is_some_and(lacks)
            }
            Place::Memory(name) | Place::Element(name, _) => !self.names.locations.contains(name),
            Place::Symbolic(_) => false,
        }
    }

    pub(super) fn question(&mut self) -> Result<(), SyntaxError> {
        self.widen_compared()?;
        let mut shown: Vec<(&Place, Resolved)> = Vec::new();
        let mut words = 0;
        for (place, span) in self.test.observed() {
            if !shown.iter().any(|&(seen, _)| seen == place) {
                let resolved = self.resolve(place, span)?;
                words += resolved.slots.len();
                within_limit(words, span)?;
                if !shown.iter().any(|(_, seen)| {
                    seen.canonical == resolved.canonical && seen.slots == resolved.slots
                }) {
                    shown.push((place, resolved));
                }
            }
        }
        let mut columns = Vec::with_capacity(shown.len());
        for (written, resolved) in &shown {
            // Two parts of one register cannot both go by its name.
            let shared = shown
                .iter()
                .filter(|(_, other)| other.canonical == resolved.canonical)
                .count()
                > 1;
            columns.push((
                if shared || resolved.slots[0].shift > 0 {
                    written
                } else {
                    &resolved.canonical
                },
                resolved,
            ));
        }
        columns.sort_by_key(|&(place, _)| log_order(place));
        for (place, resolved) in columns {
            let start = self.program.slots.len();
            self.program.slots.extend(resolved.slots.iter().copied());
            let slots = start..self.program.slots.len();
            self.program.columns.push(Column {
                place: place.clone(),
                slots,
                is_array: resolved.is_array,
            });
        }
        let test = self.test;
        self.program.condition = test
            .condition
            .prop
            .substitute(&mut |atom| self.compare(atom))?;
        if let Some(filter) = &test.filter {
            self.program.filter = Some(filter.substitute(&mut |atom| self.compare(atom))?);
        }
        Ok(())
    }

    /// Gives 64 bits to each undeclared place that is compared with a number that needs them.
    fn widen_compared(&mut self) -> Result<(), SyntaxError> {
        let mut wide = Vec::new();
        for prop in self.test.filter.iter().chain([&self.test.condition.prop]) {
            prop.for_each_atom(&mut |atom| {
                wide.extend(
                    matches!(&atom.equals, Term::Value(value) if is_wide(value)).then_some(atom),
                )
            });
        }
        for atom in wide {
            match self.resolve(&atom.place, atom.span)?.slots[0] {
                Slot {
                    ty: Type { declared: true, .. },
                    ..
                }
                | Slot { ty: Type::WIDE, .. } => {}
                Slot {
                    storage: Storage::Register(thread, reg),
                    ..
                } => self.register_types.push((thread, reg, Type::WIDE)),
                Slot {
                    storage: Storage::Memory(loc, _),
                    ..
                } => self.widen(loc),
            }
        }
        Ok(())
    }

    fn resolve(&mut self, place: &Place, span: Span) -> Result<Resolved, SyntaxError> {
        let (name, index) = match place {
            Place::Register(thread, name) => {
                let view = self
                    .register(*thread, name)
                    .map_err(|error| span.error(error))?;
                let declared = self
                    .register_types
                    .iter()
                    .find(|entry| (entry.0, entry.1) == (*thread, view.reg));
                let mut ty = declared.map_or(Type::UNDECLARED, |entry| entry.2);
                if view.width < ty.width || view.width < Width::Double && !ty.declared {
                    ty = Type {
                        width: view.width,
                        declared: true,
                        ..ty
                    };
                }
                let slot = Slot {
                    storage: Storage::Register(*thread, view.reg),
                    shift: view.shift,
                    ty,
                };
                let canonical = Place::Register(*thread, view.canonical);
                return Ok(Resolved {
                    canonical,
                    slots: smallvec![slot],
                    is_array: false,
                });
            }
            Place::Symbolic(name) => {
                return Err(span.error(Syntax::invalid(format!(
                    "say whose register this is, as in `0:%{name}`"
                ))));
            }
            Place::Memory(name) => (name, None),
            Place::Element(name, index) => (name, Some(*index)),
        };
        let loc = self.location(name);
        self.check_index(loc, index.unwrap_or(0))
            .map_err(|error| span.error(error))?;
        let location = &self.program.locations[loc.index()];
        let indices = index.map_or(0..location.initial.len() as u32, |index| index..index + 1);
        let slots = indices.map(|index| Slot {
            storage: Storage::Memory(loc, index),
            shift: 0,
            ty: location.ty,
        });
        Ok(Resolved {
            canonical: place.clone(),
            slots: slots.collect(),
            is_array: location.is_array && index.is_none(),
        })
    }

    /// The indices of a place's slots, which are added if no column shows them.
    fn slots(&mut self, place: &Place, span: Span) -> Result<SmallVec<[usize; 1]>, SyntaxError> {
        let resolved = self.resolve(place, span)?;
        within_limit(self.program.slots.len(), span)?;
        let slots = &mut self.program.slots;
        let index = |slot: Slot| {
            slots
                .iter()
                .position(|&known| known == slot)
                .unwrap_or_else(|| {
                    slots.push(slot);
                    slots.len() - 1
                })
        };
        Ok(resolved.slots.into_iter().map(index).collect())
    }

    fn compare(&mut self, atom: &Atom) -> Result<Prop<Compare>, SyntaxError> {
        let slots = self.slots(&atom.place, atom.span)?;
        let mut parts = SmallVec::<[Compare; 1]>::new();
        let length = match &atom.equals {
            Term::Place(other) => {
                let others = self.slots(other, atom.span)?;
                parts.extend(
                    slots
                        .iter()
                        .zip(&others)
                        .map(|(&a, &b)| Compare::Same(a, b)),
                );
                others.len()
            }
            Term::Value(value) => {
                let values = if let Value::Array(values) = value {
                    values
                } else {
                    std::slice::from_ref(value)
                };
                for (&slot, value) in slots.iter().zip(values) {
                    let word = self.word(value).map_err(|error| atom.span.error(error))?;
                    parts.push(Compare::Is(slot, self.program.slots[slot].ty.normal(word)));
                }
                values.len()
            }
        };
        if length != slots.len() {
            let rule = format!(
                "`{}` has {} elements, but is compared with {length}",
                atom.place,
                slots.len()
            );
            return Err(atom.span.error(Syntax::invalid(rule)));
        }
        Ok(if let [only] = parts[..] {
            Prop::Atom(only)
        } else {
            Prop::all(parts.into_iter().map(Prop::Atom))
        })
    }
}

fn absence(place: &Place) -> Syntax {
    Syntax::invalid(match place {
        Place::Register(thread, name) => format!("{thread} has no variable `{name}`"),
        _ => format!("neither the code nor the initial state has a location `{place}`"),
    })
}

fn within_limit(words: usize, span: Span) -> Result<(), SyntaxError> {
    let limit = Syntax::Limit {
        what: "observed values",
        limit: limits::PLACES,
    };
    if words > limits::PLACES {
        Err(span.error(limit))
    } else {
        Ok(())
    }
}

/// Registers by thread and number, then memory by name.
fn log_order(place: &Place) -> (u16, usize, &Place) {
    match place {
        Place::Register(thread, name) => (thread.0, name.len(), place),
        _ => (u16::MAX, 0, place),
    }
}
