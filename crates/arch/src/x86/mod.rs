//! x86: `X86` tests in Intel syntax, and `X86_64` tests in AT&T syntax.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod parse;
mod print;
mod register;

pub use instruction::{BinaryOp, Cc, Fence, Instruction, Kind, Memory, Operand, Size, UnaryOp};
pub use register::Gpr;

use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};

/// The two ways of writing x86, each of which is an architecture to the .litmus format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// `MOV [x],$1`, with 32-bit registers.
    Intel,
    /// `movl $1,(x)`, with 64-bit registers.
    Att,
}

/// The architecture `X86`.
pub static X86: Flavour = Flavour::Intel;
/// The architecture `X86_64`.
pub static X86_64: Flavour = Flavour::Att;

/// The zero flag. The general registers come before it, under their machine numbers.
pub const ZERO: Reg = Reg(16);
/// The sign flag.
pub const SIGN: Reg = Reg(17);
/// The carry flag.
pub const CARRY: Reg = Reg(18);
/// The overflow flag.
pub const OVERFLOW: Reg = Reg(19);
/// `rip`, which published tests name in their states. No instruction reads or sets it.
pub const INSTRUCTION_POINTER: Reg = Reg(20);

impl Architecture for Flavour {
    fn name(&self) -> &'static str {
        match self {
            Self::Intel => "X86",
            Self::Att => "X86_64",
        }
    }

    fn default_model(&self) -> &'static str {
        "tso"
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn register_count(&self) -> u16 {
        INSTRUCTION_POINTER.0 + 1
    }

    fn register(&self, name: &str) -> Option<RegisterView> {
        let Some(gpr) = Gpr::named(name, *self) else {
            let view = RegisterView {
                reg: INSTRUCTION_POINTER,
                canonical: "rip".into(),
                width: Width::Double,
                shift: 0,
            };
            return name.eq_ignore_ascii_case("rip").then_some(view);
        };
        let canonical = match self {
            Self::Intel => Gpr::new(gpr.number, Width::Word)
                .name()
                .bytes()
                .map(|c| c.to_ascii_uppercase() as char)
                .collect(),
            Self::Att => Name::new_static(Gpr::new(gpr.number, Width::Double).name()),
        };
        Some(RegisterView {
            reg: gpr.reg(),
            canonical,
            width: gpr.width,
            shift: gpr.shift(),
        })
    }

    fn encoder(&self) -> Option<&'static dyn crate::encoder::Encoder> {
        Some(&encode::Amd64)
    }

    fn tags(&self) -> &'static [&'static str] {
        &["MFENCE", "SFENCE", "LFENCE", "X", "NT"]
    }

    fn parse(&self, text: &mut Scanner, _: ThreadId) -> Result<crate::Instruction, SyntaxError> {
        Ok(Instruction {
            flavour: *self,
            kind: parse::instruction(text, *self)?,
        }
        .into())
    }

    fn idioms(&self) -> Option<&dyn crate::idioms::Idioms> {
        Some(self)
    }
}

impl Operation for Instruction {
    fn print(&self, style: Style, out: &mut String) -> std::fmt::Result {
        print::instruction(self, style, out)
    }

    fn target_mut(&mut self) -> Option<&mut Name> {
        if let Kind::Jump(_, label) = &mut self.kind {
            Some(label)
        } else {
            None
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(&self.kind, ir);
        Ok(())
    }
}
