//! Power, as 64-bit user code sees it, and the macros that hardened tests are written with.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod ordering;
mod parse;
mod print;

pub use crate::risc::Gpr;
pub use instruction::{
    Address, BinaryOp, BranchCondition, Cond, ConditionBit, ConditionField, ConditionOp,
    DoubleRotation, DoubleRotationOp, Fence, ImmediateOp, Instruction, Macro, Operand, Rotation,
    SetOp, UnaryOp,
};

use crate::idioms::Idioms;
use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};

/// The architecture `PPC`.
#[derive(Clone, Copy, Debug)]
pub struct Ppc;

/// How many general registers there are. In the IR, the bits of the condition fields follow them.
const GPR_COUNT: u8 = 32;

/// The carry bit, which in the IR follows those of the condition fields.
pub const CARRY: Reg = Reg(ConditionField::REGISTERS.end);
/// One past the last of the IR's registers that stand for flags.
const FLAGS_END: u16 = CARRY.0 + 1;

/// The count register. Few tests have it, so it is kept as a symbolic register, under a name that
/// none can write.
const COUNT: Gpr = Gpr::Symbolic(Name::new_static("%count register"));

/// `r0`, which as the base of an address is the number 0.
const R0: Gpr = Gpr::Number(0);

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
        FLAGS_END
    }

    fn register(&self, name: &str) -> Option<RegisterView> {
        let number = crate::risc::numbered(name, "r", GPR_COUNT)?;
        let reg = Reg(number.into());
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
        match self {
            Self::Branch { label, .. } | Self::BranchOnCount { label, .. } => Some(label),
            _ => None,
        }
    }

    fn length(&self) -> Option<u32> {
        match self {
            // An assembler may pad before a prefixed instruction.
            Self::Macro(_) | Self::LoadPrefixed { .. } => None,
            Self::LoadImmediate {
                shifted: false,
                value,
                ..
            } if i16::try_from(*value).is_err() => None,
            _ => Some(4),
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(self, ir);
        Ok(())
    }
}
