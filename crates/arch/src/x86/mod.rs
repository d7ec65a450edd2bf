//! x86: `X86` tests in Intel syntax, and `X86_64` tests in AT&T syntax.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod ordering;
mod parse;
mod print;
mod register;

pub use instruction::{
    Action, Address, BinaryOp, Cond, Conversion, Fence, Instruction, Operand, ScaledRegister, Size,
    UnaryOp, WideOp,
};
pub use register::Gpr;

use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};
use smol_str::StrExt;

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
pub const ZERO_FLAG: Reg = Reg(16);
/// The sign flag.
pub const SIGN_FLAG: Reg = Reg(17);
/// The carry flag.
pub const CARRY_FLAG: Reg = Reg(18);
/// The overflow flag.
pub const OVERFLOW_FLAG: Reg = Reg(19);
/// `rip`, which published tests name in their states. No instruction reads or sets it.
pub const INSTRUCTION_POINTER: Reg = Reg(20);

impl Flavour {
    /// The name that logs give a whole register: `EAX` or `rax`.
    fn canonical_name(self, number: u8) -> Name {
        match self {
            Self::Intel => Gpr::new(number, Width::Word)
                .name()
                .to_ascii_uppercase_smolstr(),
            Self::Att => Name::new_static(Gpr::new(number, Width::Double).name()),
        }
    }

    /// An instruction in this syntax.
    fn instruction(self, action: Action) -> crate::Instruction {
        let flavour = self;
        Instruction { flavour, action }.into()
    }
}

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
        if name.eq_ignore_ascii_case("rip") {
            return Some(RegisterView {
                reg: INSTRUCTION_POINTER,
                canonical: "rip".into(),
                width: Width::Double,
                shift: 0,
            });
        }
        let gpr = Gpr::named(name, *self)?;
        Some(RegisterView {
            reg: gpr.reg(),
            canonical: self.canonical_name(gpr.number),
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
        let action = parse::instruction(text, *self)?;
        Ok(self.instruction(action))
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
        match &mut self.action {
            Action::Jump(_, label) => Some(label),
            _ => None,
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(&self.action, ir);
        Ok(())
    }
}
