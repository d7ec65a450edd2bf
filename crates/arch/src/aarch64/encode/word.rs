//! The word of each AArch64 instruction that has no label and does not access memory.
//!
//! A constant that is named after an instruction is its word with 0 in every field that varies.
//! `None` means that the machine has no such form.

use super::access;
use super::fields::{OPTION, operand_size, rd, rm, rn};
use crate::aarch64::{
    Barrier, BarrierOption, BinaryOp, BitfieldOp, Cond, Extend, Gpr, Instruction, MoveWideOp,
    Operand, Register, ReverseOp, SelectOp, Shift, ZERO,
};
use crate::bit_field::BitField;
use crate::ir::Width;

const NOP: u32 = 0xd503_201f;
const YIELD: u32 = 0xd503_203f;
const RET: u32 = 0xd65f_03c0;
const MADD: u32 = 0x1b00_0000;
const CLREX: u32 = 0xd503_3f5f;
const CLZ: u32 = 0x5ac0_1000;

/// The addend of a multiplication.
const RA: BitField = BitField::new(14, 10);
/// Chooses among the logical operations, or among the bitfield moves.
const OPC: BitField = BitField::new(30, 29);
/// Whether a bitfield move or `EXTR` works on 64 bits. In a logical constant, whether its pattern
/// is that long.
const N: BitField = BitField::bit(22);
/// The rotation of a bitfield move, or of a logical constant.
const IMMR: BitField = BitField::new(21, 16);
/// The top bit of a bitfield move, the count of `EXTR`, or the shape of a logical constant.
const IMMS: BitField = BitField::new(15, 10);
/// The condition of a select or of a conditional compare.
const COND: BitField = BitField::new(15, 12);

/// The word of an instruction whose registers are all the machine's.
pub fn of(instruction: &Instruction) -> Option<u32> {
    match instruction {
        Instruction::Nop => Some(NOP),
        Instruction::Yield => Some(YIELD),
        Instruction::Return => Some(RET),
        Instruction::Barrier(kind) => Some(barrier(*kind)),
        Instruction::Branch { .. } | Instruction::BranchOnZero { .. } => None,
        Instruction::Move { to, from } => mov(to, from),
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => Some(move_wide(*op, to, *value, shift.unwrap_or(0))),
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => binary(*op, *flags, to, &left.gpr, right),
        Instruction::Extend { extend, to, from } => extension(*extend, to, &from.gpr),
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors: [left, right],
            addend,
        } => {
            let registers = rd(to) | rn(&left.gpr) | rm(&right.gpr) | RA.with(addend.gpr.bits());
            Some(multiply_add(*subtract, *extend) | operand_size(to) | registers)
        }
        Instruction::Reverse { op, to, from } => Some(reverse(*op, to, &from.gpr)),
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => Some(bitfield(
            *op,
            to,
            &from.gpr,
            (*rotate).into(),
            (*top).into(),
        )),
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            ..
        } => {
            let registers = rd(to) | rn(&then.gpr) | rm(&otherwise.gpr);
            Some(select(*op, *cond) | operand_size(to) | registers)
        }
        Instruction::ConditionalCompare {
            negated,
            left,
            right,
            otherwise,
            cond,
        } => conditional_compare(*negated, left, right, *otherwise, *cond),
        Instruction::CountLeadingZeros { to, from } => {
            Some(CLZ | operand_size(to) | rd(to) | rn(&from.gpr))
        }
        Instruction::Extract {
            to,
            high,
            low,
            lowest,
        } => Some(extract(to, &high.gpr, &low.gpr, (*lowest).into())),
        Instruction::ClearExclusive => Some(CLREX),
        _ => access::word_of(instruction),
    }
}

fn barrier(barrier: Barrier) -> u32 {
    const DMB: u32 = 0xd503_30bf;
    const DSB: u32 = 0xd503_309f;
    const ISB_SY: u32 = 0xd503_3fdf;
    match barrier {
        Barrier::Memory(option) => DMB | barrier_option(option),
        Barrier::Synchronization(option) => DSB | barrier_option(option),
        Barrier::Instruction => ISB_SY,
    }
}

/// The field `CRm` of a barrier, which is two bits of domain and two of accesses.
fn barrier_option(option: BarrierOption) -> u32 {
    use BarrierOption::*;
    const DOMAIN: BitField = BitField::new(11, 10);
    const ACCESSES: BitField = BitField::new(9, 8);
    let domain: u32 = match option {
        Osh | OshLd | OshSt => 0b00,
        Nsh | NshLd | NshSt => 0b01,
        Ish | IshLd | IshSt => 0b10,
        Sy | Ld | St => 0b11,
    };
    let accesses: u32 = match option {
        OshLd | NshLd | IshLd | Ld => 0b01,
        OshSt | NshSt | IshSt | St => 0b10,
        Osh | Nsh | Ish | Sy => 0b11,
    };
    DOMAIN.with(domain) | ACCESSES.with(accesses)
}

/// `MOV`, which the machine has as `ORR` with the zero register.
fn mov(to: &Register, from: &Operand) -> Option<u32> {
    let sets_flags = false;
    binary(BinaryOp::Orr, sets_flags, to, &ZERO, from)
}

fn move_wide(op: MoveWideOp, to: &Register, value: u16, shift: u8) -> u32 {
    const MOVN: u32 = 0x1280_0000;
    const MOVZ: u32 = 0x5280_0000;
    const MOVK: u32 = 0x7280_0000;
    /// Which sixteen bits of the register are meant.
    const HW: BitField = BitField::new(22, 21);
    const IMM16: BitField = BitField::new(20, 5);
    let opcode = match op {
        MoveWideOp::Not => MOVN,
        MoveWideOp::Zero => MOVZ,
        MoveWideOp::Keep => MOVK,
    };
    opcode | operand_size(to) | HW.with(shift / 16) | IMM16.with(value) | rd(to)
}

/// An extension, which the machine has as a bitfield move.
fn extension(extend: Extend, to: &Register, from: &Gpr) -> Option<u32> {
    let top = extend.width().bits() - 1;
    if extend.signed() {
        let widens = extend.width() < to.width;
        return widens.then(|| bitfield(BitfieldOp::Signed, to, from, 0, top));
    }
    // Writing a `W` register clears the rest, so that serves for 64 bits too.
    let to = Register::w(to.gpr.clone());
    match extend.width() {
        Width::Byte | Width::Half => Some(bitfield(BitfieldOp::Unsigned, &to, from, 0, top)),
        Width::Word => {
            let from = Operand::plain(Register::w(from.clone()));
            mov(&to, &from)
        }
        Width::Double => None,
    }
}

/// `MADD` or one of its kin, without its size and its registers.
fn multiply_add(subtract: bool, extend: Option<Extend>) -> u32 {
    const SMADDL: u32 = 0x1b20_0000;
    const UMADDL: u32 = 0x1ba0_0000;
    const SUBTRACTS: BitField = BitField::bit(15);
    let opcode = match extend {
        None => MADD,
        Some(extend) if extend.signed() => SMADDL,
        Some(_) => UMADDL,
    };
    opcode | SUBTRACTS.with(subtract)
}

fn reverse(op: ReverseOp, to: &Register, from: &Gpr) -> u32 {
    const RBIT: u32 = 0x5ac0_0000;
    /// Chooses among `RBIT` and its kin.
    const KIND: BitField = BitField::new(11, 10);
    let op = match (op, to.width) {
        // The whole of a `W` register is its one word.
        (ReverseOp::Whole, Width::Word) => ReverseOp::Words,
        _ => op,
    };
    RBIT | KIND.with(op as u32) | operand_size(to) | rd(to) | rn(from)
}

fn bitfield(op: BitfieldOp, to: &Register, from: &Gpr, rotate: u32, top: u32) -> u32 {
    const SBFM: u32 = 0x1300_0000;
    let size = operand_size(to) | N.with(to.width == Width::Double);
    let field = IMMR.with(rotate) | IMMS.with(top);
    SBFM | OPC.with(op as u32) | size | field | rd(to) | rn(from)
}

/// `CSEL` or one of its kin, without its size and its registers.
fn select(op: SelectOp, cond: Cond) -> u32 {
    const CSEL: u32 = 0x1a80_0000;
    const CSINC: u32 = 0x1a80_0400;
    const CSINV: u32 = 0x5a80_0000;
    const CSNEG: u32 = 0x5a80_0400;
    let opcode = match op {
        SelectOp::Keep => CSEL,
        SelectOp::Increment => CSINC,
        SelectOp::Invert => CSINV,
        SelectOp::Negate => CSNEG,
    };
    opcode | COND.with(cond as u32)
}

fn conditional_compare(
    negated: bool,
    left: &Register,
    right: &Operand,
    otherwise: u8,
    cond: Cond,
) -> Option<u32> {
    const CCMN: u32 = 0x3a40_0000;
    const CCMP: u32 = 0x7a40_0000;
    const IS_IMMEDIATE: BitField = BitField::bit(11);
    const IMM5: BitField = BitField::new(20, 16);
    const NZCV: BitField = BitField::new(3, 0);
    let opcode = if negated { CCMN } else { CCMP };
    let right = match right {
        Operand::Immediate(value, 0) => IS_IMMEDIATE.with(true) | IMM5.with_unsigned(*value)?,
        Operand::Shifted(register, _, 0) => rm(&register.gpr),
        _ => return None,
    };
    let choice = COND.with(cond as u32) | NZCV.with(otherwise);
    Some(opcode | operand_size(left) | rn(&left.gpr) | right | choice)
}

fn extract(to: &Register, high: &Gpr, low: &Gpr, lowest: u32) -> u32 {
    const EXTR: u32 = 0x1380_0000;
    let size = operand_size(to) | N.with(to.width == Width::Double);
    EXTR | size | IMMS.with(lowest) | rd(to) | rn(high) | rm(low)
}

fn binary(op: BinaryOp, flags: bool, to: &Register, left: &Gpr, right: &Operand) -> Option<u32> {
    use BinaryOp::*;
    const UDIV: u32 = 0x1ac0_0800;
    const SDIV: u32 = 0x1ac0_0c00;
    const SMULH: u32 = 0x9b40_7c00;
    const UMULH: u32 = 0x9bc0_7c00;
    /// With the kind of shift in `KIND`, it is also `LSRV`, `ASRV` and `RORV`.
    const LSLV: u32 = 0x1ac0_2000;
    const KIND: BitField = BitField::new(11, 10);
    if flags && !matches!(op, Add | Sub | And | Bic) {
        return None;
    }
    let operation = match (op, op.as_shift(), right) {
        (Add | Sub, ..) => add_or_subtract(op, flags, to, left, right)?,
        (And | Bic | Orr | Orn | Eor | Eon, ..) => logical(op, flags, to, right)?,
        (_, Some(shift), Operand::Immediate(count, 0)) => {
            return shift_by_constant(shift, to, left, *count);
        }
        (_, Some(shift), Operand::Shifted(count, _, 0)) => {
            LSLV | KIND.with(shift as u32) | rm(&count.gpr)
        }
        (Mul, _, Operand::Shifted(right, _, 0)) => MADD | RA.with(ZERO.bits()) | rm(&right.gpr),
        (Udiv, _, Operand::Shifted(right, _, 0)) => UDIV | rm(&right.gpr),
        (Sdiv, _, Operand::Shifted(right, _, 0)) => SDIV | rm(&right.gpr),
        (Smulh, _, Operand::Shifted(right, _, 0)) => SMULH | rm(&right.gpr),
        (Umulh, _, Operand::Shifted(right, _, 0)) => UMULH | rm(&right.gpr),
        _ => return None,
    };
    Some(operation | operand_size(to) | rd(to) | rn(left))
}

/// The fields of a shifted register as the last operand.
fn shifted_register(register: &Register, shift: Shift, count: u8) -> u32 {
    const SHIFT: BitField = BitField::new(23, 22);
    const IMM6: BitField = BitField::new(15, 10);
    rm(&register.gpr) | SHIFT.with(shift as u32) | IMM6.with(count)
}

/// Whether the machine would take `to` for the stack pointer, in an instruction with a constant or
/// an extension. That shares its number with the zero register.
fn would_write_stack_pointer(to: &Register, flags: bool) -> bool {
    to.is_zero() && !flags
}

/// `ADD` or `SUB`, without its size and its first two registers.
fn add_or_subtract(
    op: BinaryOp,
    flags: bool,
    to: &Register,
    left: &Gpr,
    right: &Operand,
) -> Option<u32> {
    const ADD_SHIFTED: u32 = 0x0b00_0000;
    const ADD_EXTENDED: u32 = 0x0b20_0000;
    const ADD_IMMEDIATE: u32 = 0x1100_0000;
    const SUBTRACTS: BitField = BitField::bit(30);
    const SETS_FLAGS: BitField = BitField::bit(29);
    /// The shift after an extension.
    const IMM3: BitField = BitField::new(12, 10);
    let form = match right {
        Operand::Shifted(right, shift, count) => {
            ADD_SHIFTED | shifted_register(right, *shift, *count)
        }
        // In the other forms, a first source of 31 is the stack pointer too.
        _ if would_write_stack_pointer(to, flags) || *left == ZERO => return None,
        Operand::Extended(right, extend, count) => {
            let extension = OPTION.with(*extend as u32) | IMM3.with(count.unwrap_or(0));
            ADD_EXTENDED | rm(&right.gpr) | extension
        }
        Operand::Immediate(value, shift) => ADD_IMMEDIATE | arithmetic_constant(*value, *shift)?,
    };
    Some(form | SUBTRACTS.with(op == BinaryOp::Sub) | SETS_FLAGS.with(flags))
}

/// The fields of a constant of twelve bits, which may be shifted left by twelve. As in assemblers,
/// a larger one that was written without a shift gets one if that makes it fit.
fn arithmetic_constant(value: i64, shift: u8) -> Option<u32> {
    const IMM12: BitField = BitField::new(21, 10);
    const IS_SHIFTED: BitField = BitField::bit(22);
    if let Some(constant) = IMM12.with_unsigned(value) {
        return Some(constant | IS_SHIFTED.with(shift > 0));
    }
    if shift > 0 || value % (1 << 12) != 0 {
        return None;
    }
    Some(IMM12.with_unsigned(value >> 12)? | IS_SHIFTED.with(true))
}

/// `AND` or one of its kin, without its size and its first two registers.
fn logical(op: BinaryOp, flags: bool, to: &Register, right: &Operand) -> Option<u32> {
    use BinaryOp::{Bic, Eon, Eor, Orn, Orr};
    const AND_SHIFTED: u32 = 0x0a00_0000;
    const AND_IMMEDIATE: u32 = 0x1200_0000;
    /// Whether the last register is inverted.
    const INVERTS: BitField = BitField::bit(21);
    let opc: u32 = match op {
        Orr | Orn => 0b01,
        Eor | Eon => 0b10,
        // `ANDS` and `BICS`, and then `AND` and `BIC`.
        _ if flags => 0b11,
        _ => 0b00,
    };
    let inverts = matches!(op, Bic | Orn | Eon);
    let form = match right {
        Operand::Shifted(right, shift, count) => {
            AND_SHIFTED | INVERTS.with(inverts) | shifted_register(right, *shift, *count)
        }
        Operand::Immediate(value, 0) if !inverts && !would_write_stack_pointer(to, flags) => {
            AND_IMMEDIATE | logical_constant(*value, to.width)?
        }
        _ => return None,
    };
    Some(form | OPC.with(opc))
}

/// The fields of a logical constant. It must be one element, repeated, that is a rotated run of
/// ones with at least one zero.
fn logical_constant(value: i64, width: Width) -> Option<u32> {
    let mut value = value as u64 & width.mask();
    if width == Width::Word {
        value |= value << 32;
    }
    let repeats_every = |bits: &u32| value.rotate_right(*bits) == value;
    let element_bits = [2, 4, 8, 16, 32, 64].into_iter().find(repeats_every)?;
    let element_mask = u64::MAX >> (64 - element_bits);
    let ones = (value & element_mask).count_ones();
    if ones == 0 || ones == element_bits {
        return None;
    }
    let run = (1 << ones) - 1;
    let brings_run_down = |rotation: &u32| value.rotate_left(*rotation) & element_mask == run;
    let rotation = (0..element_bits).find(brings_run_down)?;
    // `IMMS` starts with a prefix for the size of the element: 0 for 32 bits, 10 for 16, 110 for 8
    // and so on, and none for 64. The rest is the number of ones, less one.
    let size_prefix = !(2 * element_bits - 1);
    let shape = N.with(element_bits == 64) | IMMS.with(size_prefix | (ones - 1));
    Some(shape | IMMR.with(rotation))
}

/// A shift by a constant, which the machine has as a bitfield move or an extraction.
fn shift_by_constant(shift: Shift, to: &Register, from: &Gpr, count: i64) -> Option<u32> {
    let bits = to.width.bits();
    let count = u32::try_from(count).ok().filter(|count| *count < bits)?;
    let top = bits - 1;
    Some(match shift {
        Shift::Lsl => bitfield(
            BitfieldOp::Unsigned,
            to,
            from,
            (bits - count) % bits,
            top - count,
        ),
        Shift::Lsr => bitfield(BitfieldOp::Unsigned, to, from, count, top),
        Shift::Asr => bitfield(BitfieldOp::Signed, to, from, count, top),
        // It takes bits from two registers side by side, and here both are the same.
        Shift::Ror => extract(to, from, from, count),
    })
}
