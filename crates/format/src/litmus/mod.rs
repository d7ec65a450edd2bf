//! A litmus test, as its file states it.

mod hash;
mod local_labels;
mod offsets;
pub(crate) mod read;
mod write;

pub use offsets::BranchOffset;
pub use read::{ArchitectureName, architecture_name, name_of_test};

use crate::{Condition, Name, Place, Prop, Scanner, Span, SyntaxError, ThreadId, Value};
use std::fmt;

/// What an instruction is printed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A test file, which must read back as the same instruction.
    Source,
    /// A hash, whose spelling is fixed by the logs that users already have.
    Hash,
}

/// What the container needs to know of the language that threads are written in.
pub trait Dialect: Copy {
    /// One instruction, or one whole function where threads are functions.
    type Instruction: Clone + fmt::Debug;

    /// The first word of a test.
    fn name(self) -> &'static str;

    /// Whether threads are functions, one after another, rather than columns of a table.
    fn has_functions(self) -> bool;

    /// Reads one instruction from a cell, or one function from the body of the file.
    fn parse(self, text: &mut Scanner, thread: ThreadId) -> Result<Self::Instruction, SyntaxError>;

    /// Appends an instruction to `out`.
    fn print(instruction: &Self::Instruction, style: Style, out: &mut String);

    /// The label that an instruction jumps to.
    fn target_mut(instruction: &mut Self::Instruction) -> Option<&mut Name>;

    /// How many bytes of code an instruction is, if that is certain.
    fn length(instruction: &Self::Instruction) -> Option<u32>;
}

/// One mention of a place that states show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObservedPlace<'a> {
    /// The place, as it is written.
    pub place: &'a Place,
    /// Where the test mentions it.
    pub span: Span,
}

/// A label or an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LineItem<I> {
    /// A place to jump to.
    Label(Name),
    /// Something to do.
    Instruction(I),
}

/// One entry in a thread's code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line<I> {
    /// The entry.
    pub item: LineItem<I>,
    /// Where it was written.
    pub span: Span,
}

impl<I> Line<I> {
    /// The label that it defines, if it is one.
    pub fn defined_label(&self) -> Option<&Name> {
        match &self.item {
            LineItem::Label(name) => Some(name),
            LineItem::Instruction(_) => None,
        }
    }

    /// An instruction that no file holds yet.
    pub fn instruction(instruction: impl Into<I>) -> Self {
        Self {
            item: LineItem::Instruction(instruction.into()),
            span: Span::default(),
        }
    }

    /// A label that no file holds yet.
    pub fn label(name: impl Into<Name>) -> Self {
        Self {
            item: LineItem::Label(name.into()),
            span: Span::default(),
        }
    }
}

/// The type that an initial state gives a place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    /// The type's name, such as `uint64_t`.
    pub name: Option<Name>,
    /// Whether the place points to that type.
    pub pointer: bool,
    /// The length, if the place is an array.
    pub length: Option<u32>,
}

/// One entry of an initial state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Init {
    /// What is set.
    pub place: Place,
    /// Its type.
    pub declared: Declared,
    /// Its value; 0 if there is none.
    pub value: Option<Value>,
    /// A number as it was written, if not in plain decimal. Hashes cover the spelling.
    pub spelling: Option<Name>,
    /// Where it was written.
    pub span: Span,
}

impl Init {
    /// `place=value`.
    pub fn new(place: Place, value: Value) -> Self {
        Self {
            place,
            declared: Declared::default(),
            value: Some(value),
            spelling: None,
            span: Span::default(),
        }
    }

    /// `type place`.
    pub fn typed(place: Place, type_name: impl Into<Name>) -> Self {
        let declared = Declared {
            name: Some(type_name.into()),
            ..Declared::default()
        };
        Self {
            place,
            declared,
            value: None,
            spelling: None,
            span: Span::default(),
        }
    }
}

/// A line for C's preprocessor, before a test's initial state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// The line, from its `#`.
    pub text: String,
    /// Where it was written.
    pub span: Span,
}

/// A litmus test in dialect `D`. It prints as a .litmus file.
#[derive(Clone, Debug)]
pub struct Test<D: Dialect> {
    /// The language of its threads.
    pub arch: D,
    /// Its name.
    pub name: String,
    /// The quoted line under the name.
    pub doc: Option<String>,
    /// The `Key=value` lines of its header.
    pub info: Vec<(Name, String)>,
    /// The lines of its header that are for C's preprocessor.
    pub directives: Vec<Directive>,
    /// The initial state. What it leaves out is 0.
    pub init: Vec<Init>,
    /// Each thread's code.
    pub threads: Vec<Vec<Line<D::Instruction>>>,
    /// Places that states show besides those in the condition.
    pub locations: Vec<(Place, Span)>,
    /// Executions whose final state fails this are left out.
    pub filter: Option<Prop>,
    /// The question.
    pub condition: Condition,
}

impl<D: Dialect> Test<D> {
    /// A test with no threads and no question.
    pub fn new(arch: D, name: impl Into<String>) -> Self {
        Self {
            arch,
            name: name.into(),
            doc: None,
            info: Vec::new(),
            directives: Vec::new(),
            init: Vec::new(),
            threads: Vec::new(),
            locations: Vec::new(),
            filter: None,
            condition: Condition::default(),
        }
    }

    /// The value of a header line, whatever the letter case of its key.
    pub fn info(&self, key: &str) -> Option<&str> {
        self.info
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.as_str())
    }

    /// A copy whose code can be changed: it has a new name, and no `Hash=` line to go stale.
    pub fn derive(&self, name: impl Into<String>) -> Self {
        let mut copy = Self {
            name: name.into(),
            ..self.clone()
        };
        copy.info
            .retain(|(key, _)| !key.eq_ignore_ascii_case("Hash"));
        copy
    }

    /// Gives the test a `Hash=` line, so that it stays the same test to logs while it is changed.
    pub fn pin_hash(&mut self) {
        if self.info("Hash").is_none() {
            self.info.push(("Hash".into(), self.hash()));
        }
    }

    /// The places that states show, as written, with repeats.
    pub fn observed(&self) -> Vec<ObservedPlace<'_>> {
        let mut places = Vec::new();
        for (place, span) in &self.locations {
            places.push(ObservedPlace { place, span: *span });
        }
        self.condition.prop.for_each_atom(&mut |atom| {
            for place in atom.places() {
                places.push(ObservedPlace {
                    place,
                    span: atom.span,
                });
            }
        });
        places
    }
}
