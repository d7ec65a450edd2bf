//! A translated test, and how its final states stand to those of its source.

use std::fmt::Write;

use itertools::Itertools;
use litmuskit_arch::ir::{Loc, Reg, Width, Word};
use litmuskit_arch::{ByteOrder, Compare, Program, Slot, Storage, Test, Type};
use litmuskit_format::{Atom, Init, Place, Prop, Source, Span, Term, ThreadId};

use crate::layout::{Bystander, Layout, type_name};
use crate::machine::{Machine, Register};
use crate::statement::Statement;

/// In a test in C that has only scalars, every element takes 8 bytes. A translation computes addresses
/// as its source does, so it starts with this.
const REAL_SIZES: &str =
    "struct real_sizes { int unused; }; /* A test with a structure has real sizes. */\n";

/// A register that the initial state sets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartingRegister {
    pub register: Register,
    pub word: Word,
}

/// A register that ends with what one of the source's does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResultRegister {
    pub source: Reg,
    pub register: Register,
    /// How much of it counts.
    pub ty: Type,
}

/// An access whose location is known without running the test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnownAccess {
    pub loc: Loc,
    pub width: Width,
}

/// One translated thread.
#[derive(Clone, Debug, Default)]
pub(crate) struct TranslatedThread {
    pub statements: Vec<Statement>,
    pub initial: Vec<StartingRegister>,
    pub results: Vec<ResultRegister>,
    /// Those that may be wider than their locations.
    pub accesses: Vec<KnownAccess>,
}

/// The type at which a final state needs a register of the source: that of its slot, or all of it if
/// states show several parts.
pub(crate) fn shown_type(program: &Program, thread: ThreadId, reg: Reg) -> Type {
    let is_own = |slot: &&Slot| slot.storage == Storage::Register(thread, reg);
    match program.slots.iter().filter(is_own).exactly_one() {
        Ok(slot) if slot.shift == 0 => slot.ty,
        _ => Type::WIDE,
    }
}

/// Where a translation has one of the source's slots.
struct TypedPlace {
    place: Place,
    ty: Type,
}

/// A test in another architecture.
pub struct Translation<'a> {
    machine: &'static Machine,
    source: &'a Test,
    layout: Layout<'a>,
    threads: Vec<TranslatedThread>,
    byte_order: ByteOrder,
    /// Its name.
    pub name: String,
}

impl<'a> Translation<'a> {
    pub(crate) fn new(
        machine: &'static Machine,
        source: &'a Test,
        mut layout: Layout<'a>,
        threads: Vec<TranslatedThread>,
        byte_order: ByteOrder,
    ) -> Self {
        for access in threads.iter().flat_map(|thread| &thread.accesses) {
            layout.admit(access.loc, access.width);
        }
        Self {
            machine,
            source,
            layout,
            threads,
            name: source.name.clone(),
            byte_order,
        }
    }

    fn register_place(&self, thread: ThreadId, register: Register) -> Place {
        Place::Register(thread, self.machine.register_name(register))
    }

    fn place_of(&self, slot: &Slot) -> TypedPlace {
        match slot.storage {
            Storage::Memory(loc, element) => TypedPlace {
                place: self.layout.place(loc, element),
                ty: self.layout.locations[loc.index()].ty,
            },
            Storage::Register(thread, reg) => {
                let mut results = self.threads[thread.index()].results.iter();
                let result = results.find(|result| result.source == reg);
                let result = result.expect("each register of a final state has been translated");
                TypedPlace {
                    place: self.register_place(thread, result.register),
                    ty: self.result_type(thread, result.register),
                }
            }
        }
    }

    /// The type that a register is declared with. Results that are equal may share one, which then
    /// has the widest of their types.
    fn result_type(&self, thread: ThreadId, register: Register) -> Type {
        let results = self.threads[thread.index()].results.iter();
        let types = results
            .filter(|own| own.register == register)
            .map(|own| own.ty);
        types.max_by_key(|ty| ty.width).unwrap_or(Type::WIDE)
    }

    /// A proposition of the source, in the translation's places. There is none if it is about a part
    /// of a register.
    fn translated(&self, prop: &Prop<Compare>) -> Option<Prop> {
        let slots = &self.layout.source.slots;
        let place_of = |index: usize| {
            let own = self.place_of(&slots[index]);
            let is_alike = slots[index].shift == 0 && own.ty.width == slots[index].ty.width;
            if is_alike { Ok(own) } else { Err(()) }
        };
        let translated = prop.substitute(&mut |compare: &Compare| {
            let (Compare::Is(index, _) | Compare::Same(index, _)) = *compare;
            let TypedPlace { place, ty } = place_of(index)?;
            let equals = match *compare {
                Compare::Is(_, word) => Term::Value(self.layout.value(word, ty)),
                Compare::Same(_, other) => Term::Place(place_of(other)?.place),
            };
            let span = Span::default();
            Ok::<_, ()>(Prop::Atom(Atom {
                place,
                equals,
                span,
            }))
        });
        translated.ok()
    }

    /// Its text, as a .litmus file. It asks what the source does, and shows the same places and any
    /// elements that only make room for its wider accesses.
    pub fn text(&self) -> Source {
        let program = self.layout.source;
        let mut text = format!("{} {}\n", self.machine.arch.name(), self.name);
        // Writing to a string cannot fail.
        if self.byte_order != self.machine.arch.byte_order() {
            let _ = writeln!(text, "{}={}", ByteOrder::KEY, self.byte_order.word());
        }
        text += "{\n";
        for entry in self
            .layout
            .declarations()
            .iter()
            .chain(&self.register_entries())
        {
            let _ = writeln!(text, "{entry};");
        }
        text += "}\n";
        if self.machine.arch.is_assembly() {
            self.write_table(&mut text);
        } else {
            self.write_functions(&mut text);
        }

        let places = program.slots.iter().map(|slot| self.place_of(slot).place);
        let places = places.chain(self.layout.bystanders().into_iter().map(|own| own.place));
        let _ = writeln!(text, "locations [{}]", places.unique().format("; "));
        if let Some(filter) = program.filter.as_ref().and_then(|own| self.translated(own)) {
            let _ = writeln!(text, "filter ({filter})");
        }
        if let Some(prop) = self.translated(&program.condition) {
            let _ = writeln!(text, "{} ({prop})", self.source.condition.quantifier);
        }
        Source::new(format!("the translation {}", self.name), text)
    }

    fn register_entries(&self) -> Vec<Init> {
        let mut entries = Vec::new();
        for (thread, code) in (0..).map(ThreadId).zip(&self.threads) {
            for &StartingRegister { register, word } in &code.initial {
                let value = self.layout.value(word, Type::WIDE);
                entries.push(Init::new(self.register_place(thread, register), value));
            }
            for register in code.results.iter().map(|own| own.register).unique() {
                let ty = self.result_type(thread, register);
                let is_usual = ty.width == Type::UNDECLARED.width && ty.signed;
                if !is_usual || !self.machine.arch.is_assembly() {
                    let place = self.register_place(thread, register);
                    entries.push(Init::typed(place, type_name(ty)));
                }
            }
        }
        entries
    }

    fn write_table(&self, text: &mut String) {
        let mut columns = Vec::new();
        for (thread, code) in (0..).map(ThreadId).zip(&self.threads) {
            let mut cells = vec![thread.to_string()];
            for statement in &code.statements {
                cells.push(match statement {
                    Statement::Label(name) => format!("{name}:"),
                    Statement::Instruction(instruction) => instruction.to_string(),
                });
            }
            columns.push(cells);
        }
        let width_of = |cells: &Vec<String>| cells.iter().map(String::len).max().unwrap_or(0);
        let widths = columns.iter().map(width_of).collect_vec();
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            for (cells, &width) in columns.iter().zip(&widths) {
                let cell = cells.get(row).map_or("", String::as_str);
                let _ = write!(text, " {cell:width$} |");
            }
            // The last separator is a `;` instead.
            text.pop();
            *text += ";\n";
        }
    }

    /// A variable that a function does not declare is a `long`, and starts as the initial state says.
    fn write_functions(&self, text: &mut String) {
        *text += REAL_SIZES;
        for (thread, code) in (0..).map(ThreadId).zip(&self.threads) {
            let _ = writeln!(text, "{thread}() {{");
            for statement in &code.statements {
                let _ = match statement {
                    Statement::Label(name) => writeln!(text, "{name}:;"),
                    Statement::Instruction(instruction) => writeln!(text, "  {instruction};"),
                };
            }
            *text += "}\n";
        }
    }

    /// How to read the final states of its [text](Self::text), which has this meaning.
    pub fn state_map(&self, target: &Program) -> StateMap<'a> {
        let source = self.layout.source;
        let index_of = |place: &Place| {
            let column = target.columns.iter().find(|column| column.place == *place);
            let column = column.expect("a translation shows each place that is compared");
            column.slots.start
        };
        let slot_in_target = |slot: &Slot| index_of(&self.place_of(slot).place);
        let watched = |bystander: Bystander| WatchedSlot {
            index: index_of(&bystander.place),
            bystander,
        };
        let loc_in_source = |name| {
            let index = self
                .layout
                .locations
                .iter()
                .position(|own| own.name == name)?;
            Some(Loc(index as u16))
        };
        let names = target.locations.iter().map(|own| own.name.as_str());
        StateMap {
            source,
            slots: source.slots.iter().map(slot_in_target).collect(),
            locations: names.map(loc_in_source).collect(),
            watched: self.layout.bystanders().into_iter().map(watched).collect(),
        }
    }
}

/// The slot of a translation that shows a bystander.
struct WatchedSlot {
    index: usize,
    bystander: Bystander,
}

/// Leads from the final states of a translation to those of its source.
pub struct StateMap<'a> {
    source: &'a Program,
    /// For each slot of the source, the translation's.
    slots: Vec<usize>,
    /// For each location of the translation, the source's.
    locations: Vec<Option<Loc>>,
    watched: Vec<WatchedSlot>,
}

impl StateMap<'_> {
    /// A place beside the source's locations that a state of the translation has changed, if there is any.
    pub fn overwritten(&self, state: &[Word]) -> Option<&Place> {
        let mut watched = self.watched.iter();
        let changed = watched.find(|own| state[own.index] != own.bystander.word)?;
        Some(&changed.bystander.place)
    }

    /// The words of all the source's slots, given those that the translation shows.
    pub fn in_source(&self, state: &[Word]) -> Vec<Word> {
        let word_of = |(slot, &index): (&Slot, &usize)| match state[index] {
            Word::Address(loc, offset) => match self.locations[loc.index()] {
                Some(own) => Word::Address(own, offset),
                // The source has no name for it, so it must equal nothing there.
                None => Word::Unresolved(u32::MAX),
            },
            word => slot.view(word),
        };
        self.source
            .slots
            .iter()
            .zip(&self.slots)
            .map(word_of)
            .collect()
    }
}
