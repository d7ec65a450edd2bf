//! AArch64: the integer instructions of user code, with acquire, release, exclusive and LSE atomic
//! accesses.

mod encode;
mod idioms;
mod instruction;
mod lower;
mod ordering;
mod overlap;
mod parse;
mod print;

pub use crate::risc::Gpr;
pub use encode::A64;
pub use instruction::{
    Address, AtomicOp, Barrier, BarrierOption, BinaryOp, BitfieldOp, Cond, Extend, Instruction,
    MoveWideOp, Offset, Operand, Register, ReverseOp, SelectOp, Shift,
};

use crate::idioms::Idioms;
use crate::ir::{Builder, Reg, Width};
use crate::{Architecture, ByteOrder, Operation, PAIR_TAGS, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};

/// The architecture `AArch64`.
#[derive(Clone, Copy, Debug)]
pub struct AArch64;

/// `XZR` or `WZR`, which reads as 0 and ignores writes. The stack pointer, which shares its number,
/// is refused.
pub const ZERO: Gpr = Gpr::Number(ZERO_NUMBER);
/// The number of the zero register, which follows those of all the others.
const ZERO_NUMBER: u8 = 31;

/// The flags N, Z, C and V. The general registers come before them, under their numbers.
pub const FLAGS: [Reg; 4] = [Reg(32), Reg(33), Reg(34), Reg(35)];
/// One past the number of the last flag.
const FLAGS_END: u16 = FLAGS[3].0 + 1;

impl Architecture for AArch64 {
    fn name(&self) -> &'static str {
        "AArch64"
    }

    fn default_model(&self) -> &'static str {
        "aarch64"
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn register_count(&self) -> u16 {
        FLAGS_END
    }

    fn register(&self, name: &str) -> Option<RegisterView> {
        let Register { gpr, width } = parse::named_register(name)?;
        let reg = gpr.fixed()?;
        Some(RegisterView {
            reg,
            canonical: self.register_name(reg),
            width,
            shift: 0,
        })
    }

    /// `A`, `Q` and `L` are acquire, acquire-PC and release. `X` marks exclusive and atomic
    /// accesses, `EX` the exclusive ones, `NoRet` the read of an atomic operation that returns
    /// nothing, and `NT` non-temporal accesses. `FromRead` is on the write of an atomic operation
    /// that computes its value from its own read. `LOA` and `LOL` are acquire and release within a LORegion.
    #[rustfmt::skip]
    fn tags(&self) -> &'static [&'static str] {
        &[
            "A", "Q", "L", "X", "EX", "NoRet", "FromRead", "NT", "ISB",
            "LOA", "LOL", PAIR_TAGS[0], PAIR_TAGS[1],
            "DMB.SY", "DMB.LD", "DMB.ST", "DMB.ISH", "DMB.ISHLD", "DMB.ISHST",
            "DMB.OSH", "DMB.OSHLD", "DMB.OSHST", "DMB.NSH", "DMB.NSHLD", "DMB.NSHST",
            "DSB.SY", "DSB.LD", "DSB.ST", "DSB.ISH", "DSB.ISHLD", "DSB.ISHST",
            "DSB.OSH", "DSB.OSHLD", "DSB.OSHST", "DSB.NSH", "DSB.NSHLD", "DSB.NSHST",
        ]
    }

    fn parse(&self, text: &mut Scanner, _: ThreadId) -> Result<crate::Instruction, SyntaxError> {
        parse::instruction(text).map(Into::into)
    }

    fn encoder(&self) -> Option<&'static dyn crate::encoder::Encoder> {
        Some(&encode::A64)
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
            Self::Branch { label, .. } | Self::BranchOnZero { label, .. } => Some(label),
            _ => None,
        }
    }

    fn length(&self) -> Option<u32> {
        Some(4)
    }

    fn is_wide_pair(&self) -> bool {
        match self {
            Self::LoadExclusivePair { to: pair, .. }
            | Self::StoreExclusivePair { from: pair, .. }
            | Self::CompareSwapPair { new: pair, .. } => pair[0].width == Width::Double,
            _ => false,
        }
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        lower::instruction(self, ir);
        Ok(())
    }
}
