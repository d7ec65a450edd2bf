//! The fields that many AArch64 instructions have, by the names that the manual gives them.

use crate::aarch64::{Gpr, Register};
use crate::bit_field::BitField;
use crate::ir::Width;

/// The register that gets the result. In an access it is the one loaded or stored, called `Rt`.
pub const RD: BitField = BitField::new(4, 0);
/// The first source, or the base of an address.
pub const RN: BitField = BitField::new(9, 5);
/// The second source, or the index of an address. In an exclusive or atomic access it is the other
/// register, called `Rs`.
pub const RM: BitField = BitField::new(20, 16);
/// How the register in `RM` is extended.
pub const OPTION: BitField = BitField::new(15, 13);
/// Whether the operands have 64 bits.
pub const SF: BitField = BitField::bit(31);

/// `SF`, for an instruction that works on `register`.
pub fn operand_size(register: &Register) -> u32 {
    SF.with(register.width == Width::Double)
}

pub fn rd(register: &Register) -> u32 {
    RD.with(register.gpr.bits())
}

pub fn rn(gpr: &Gpr) -> u32 {
    RN.with(gpr.bits())
}

pub fn rm(gpr: &Gpr) -> u32 {
    RM.with(gpr.bits())
}
