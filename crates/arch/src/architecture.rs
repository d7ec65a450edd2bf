//! What an architecture must say about itself and about its instructions.

use crate::ir::{Builder, Reg, Width};
use crate::{Instruction, Test};
use litmuskit_format::{Dialect, Name, Scanner, Span, Style, Syntax, SyntaxError, ThreadId};
use std::fmt;

/// An architecture, as tests refer to it.
pub type Arch = &'static dyn Architecture;

/// Which byte of a number is at its lowest address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant.
    Little,
    /// The most significant.
    Big,
}

impl ByteOrder {
    /// The key of the line by which a test in assembly chooses one, as in `Endian=little`.
    pub const KEY: &str = "Endian";

    /// What that line calls it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Little => "little",
            Self::Big => "big",
        }
    }

    /// That of a test: the one that it chooses, or else its architecture's.
    pub(crate) fn of(test: &Test) -> Result<Self, SyntaxError> {
        let Some(word) = test.info(Self::KEY) else {
            return Ok(test.arch.byte_order());
        };
        let mut orders = [Self::Little, Self::Big].into_iter();
        let rule = match orders.find(|order| order.word().eq_ignore_ascii_case(word)) {
            Some(Self::Big) if !test.arch.is_assembly() => "a test in C is little-endian",
            Some(order) => return Ok(order),
            None => "`Endian=` must be `little` or `big`",
        };
        Err(Span::default().error(Syntax::invalid(rule)))
    }
}

/// The part of a machine register that one of its names stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterView {
    /// The register.
    pub reg: Reg,
    /// The name that logs give the whole register.
    pub canonical: Name,
    /// How much of it the name covers.
    pub width: Width,
    /// The lowest bit that the name covers.
    pub shift: u8,
}

/// An instruction set, or a language that threads are written in.
pub trait Architecture: Sync {
    /// The first word of its tests.
    fn name(&self) -> &'static str;

    /// The built-in model that its tests are simulated with by default.
    fn default_model(&self) -> &'static str;

    /// The byte order that accesses of mixed sizes are simulated with.
    fn byte_order(&self) -> ByteOrder;

    /// How many registers it numbers itself, flags included. Higher numbers are variables and
    /// temporaries.
    fn register_count(&self) -> u16;

    /// What a name in an initial state or a condition stands for, in either letter case.
    fn register(&self, name: &str) -> Option<RegisterView>;

    /// Its machine code, if its tests can run on a processor.
    fn encoder(&self) -> Option<&'static dyn crate::encoder::Encoder> {
        None
    }

    /// Every tag that its events can carry: the names of the sets that models may use.
    fn tags(&self) -> &'static [&'static str];

    /// Reads one instruction, from a scanner that sees only its cell.
    fn parse(&self, text: &mut Scanner, thread: ThreadId) -> Result<Instruction, SyntaxError>;

    /// How it writes generated and hardened tests, if it is an assembly language.
    fn idioms(&self) -> Option<&dyn crate::idioms::Idioms> {
        None
    }

    /// Whether its tests are in a processor's assembly, where a thread is a column of instructions.
    /// If not, they are in a programming language, where it is a function with its own variables.
    fn is_assembly(&self) -> bool {
        true
    }
}

/// One architecture's type of instruction.
pub trait Operation {
    /// Appends its text to `out`.
    fn print(&self, style: Style, out: &mut String) -> fmt::Result;

    /// The label that it jumps to.
    fn target_mut(&mut self) -> Option<&mut Name>;

    /// How many bytes of code it is, unless that is for an assembler to choose.
    fn length(&self) -> Option<u32> {
        None
    }

    /// Whether it is an exclusive or atomic access to 128 bits, whose halves carry the
    /// [`PAIR_TAGS`](crate::PAIR_TAGS).
    fn is_wide_pair(&self) -> bool {
        false
    }

    /// States its meaning in the common IR.
    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax>;
}

impl fmt::Debug for dyn Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Dialect for Arch {
    type Instruction = Instruction;

    fn name(self) -> &'static str {
        Architecture::name(self)
    }

    fn has_functions(self) -> bool {
        !self.is_assembly()
    }

    fn parse(self, text: &mut Scanner, thread: ThreadId) -> Result<Instruction, SyntaxError> {
        Architecture::parse(self, text, thread)
    }

    fn print(instruction: &Instruction, style: Style, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = instruction.operation().print(style, out);
    }

    fn target_mut(instruction: &mut Instruction) -> Option<&mut Name> {
        instruction.operation_mut().target_mut()
    }

    fn length(instruction: &Instruction) -> Option<u32> {
        instruction.operation().length()
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.operation().print(Style::Source, &mut text)?;
        f.pad(&text)
    }
}
