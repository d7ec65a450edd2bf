//! RISC-V: RV64I, the atomic extension and multiplication.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod ordering;
mod parse;
mod print;
mod refused;

pub use crate::risc::Gpr;
pub use encode::{RV32, RV64};
pub use instruction::{AmoOp, BinaryOp, Cond, FenceSet, Instruction, Operand};

use crate::idioms::Idioms;
use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};

/// The architecture `RISCV`.
#[derive(Clone, Copy, Debug)]
pub struct RiscV;

/// How many general registers there are.
const GPR_COUNT: u8 = 32;

/// `x0`, which reads as 0 and ignores writes.
pub const ZERO: Gpr = Gpr::Number(0);

impl Architecture for RiscV {
    fn name(&self) -> &'static str {
        "RISCV"
    }

    fn default_model(&self) -> &'static str {
        "riscv"
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn register_count(&self) -> u16 {
        GPR_COUNT.into()
    }

    fn register(&self, name: &str) -> Option<RegisterView> {
        let reg = Reg(parse::register_number(name)?.into());
        Some(RegisterView {
            reg,
            canonical: self.register_name(reg),
            width: Width::Double,
            shift: 0,
        })
    }

    /// `X` marks an atomic memory operation, and `EX` a reserved load or a conditional store.
    #[rustfmt::skip]
    fn tags(&self) -> &'static [&'static str] {
        &[
            "Acq", "Rel", "AcqRel", "Sc", "X", "EX", "Fence.i", "Fence.tso",
            "Fence.r.r", "Fence.r.w", "Fence.r.rw",
            "Fence.w.r", "Fence.w.w", "Fence.w.rw",
            "Fence.rw.r", "Fence.rw.w", "Fence.rw.rw",
        ]
    }

    fn parse(&self, text: &mut Scanner, _: ThreadId) -> Result<crate::Instruction, SyntaxError> {
        parse::instruction(text).map(Into::into)
    }

    fn encoder(&self) -> Option<&'static dyn crate::encoder::Encoder> {
        Some(&RV64)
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
            Self::Jump(label) | Self::Branch { label, .. } => Some(label),
            _ => None,
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(self, ir);
        Ok(())
    }
}
