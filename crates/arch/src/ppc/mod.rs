//! Power, as 64-bit user code sees it, and the macros that hardened tests are written with.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod parse;
mod print;

pub use crate::risc::Gpr;
pub use instruction::{
    Address, BinaryOp, Cond, Fence, ImmediateOp, Instruction, Macro, Operand, UnaryOp,
};

use crate::idioms::Idioms;
use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};

/// The architecture `PPC`.
#[derive(Clone, Copy, Debug)]
pub struct Ppc;

/// The less, greater and equal bits of a condition field. The general registers come before them,
/// under their numbers.
pub fn condition_field(field: u8) -> [Reg; 3] {
    [0, 1, 2].map(|bit| Reg(32 + 3 * u16::from(field) + bit))
}

impl Architecture for Ppc {
    fn name(&self) -> &'static str {
        "PPC"
    }

    fn default_model(&self) -> &'static str {
        "power"
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Big
    }

    fn register_count(&self) -> u16 {
        condition_field(8)[0].0
    }

    fn register(&self, name: &str) -> Option<RegisterView> {
        let reg = Reg(crate::risc::numbered(name, "r", 32)?.into());
        Some(RegisterView {
            reg,
            canonical: self.register_name(reg),
            width: Width::Double,
            shift: 0,
        })
    }

    fn tags(&self) -> &'static [&'static str] {
        &["SYNC", "LWSYNC", "EIEIO", "ISYNC", "X"]
    }

    fn parse(&self, text: &mut Scanner, _: ThreadId) -> Result<crate::Instruction, SyntaxError> {
        parse::instruction(text).map(Into::into)
    }

    fn encoder(&self) -> Option<&'static dyn crate::encoder::Encoder> {
        Some(&encode::Power)
    }

    fn idioms(&self) -> Option<&dyn Idioms> {
        Some(self)
    }
}

impl Operation for Instruction {
    fn print(&self, style: Style, out: &mut String) -> std::fmt::Result {
        print::instruction(self, style, out)
    }

    fn target_mut(&mut self) -> Option<&mut Name> {
        if let Self::Branch { label, .. } = self {
            Some(label)
        } else {
            None
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(self, ir);
        Ok(())
    }
}
