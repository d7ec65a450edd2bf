//! The word of each AArch64 instruction that has no label. `None` means that the machine has no
//! such form, or leaves its effect unpredictable.

use crate::aarch64::{
    Address, AtomicOp, Barrier, BarrierOption, BinaryOp, BitfieldOp, Extend, Gpr, Instruction,
    MoveWideOp, Offset, Operand, Register, ReverseOp, Shift, ZERO,
};
use crate::encoder::signed_field;
use crate::ir::Width;
use crate::vocabulary::Ordering;

/// The top bit, which chooses 64-bit operands.
pub fn wide(register: &Register) -> u32 {
    u32::from(register.width == Width::Double) << 31
}

/// The three usual register fields.
fn fields(to: &Register, first: &Gpr, second: &Gpr) -> u32 {
    to.gpr.bits() | first.bits() << 5 | second.bits() << 16
}

/// Fills a register field that the instruction does not have.
const NONE: Gpr = Gpr::Number(0);

fn size(width: Width) -> u32 {
    width.bytes().ilog2()
}

/// The word of an instruction whose registers are all the machine's.
pub fn of(instruction: &Instruction) -> Option<u32> {
    let bit = |set: bool, position: u32| u32::from(set) << position;
    // As a base, register 31 is the stack pointer.
    let atomic = |word: u32, width: &Width, data: &Register, base: &Gpr, other: &Gpr| {
        (*base != ZERO).then(|| size(*width) << 30 | word | fields(data, base, other))
    };
    Some(match instruction {
        Instruction::Nop => 0xd503_201f,
        Instruction::Yield => 0xd503_203f,
        Instruction::Return => 0xd65f_03c0,
        Instruction::Barrier(Barrier::Instruction) => 0xd503_3fdf,
        Instruction::Barrier(Barrier::Memory(option)) => 0xd503_30bf | domain(*option) << 8,
        Instruction::Barrier(Barrier::Synchronization(option)) => {
            0xd503_309f | domain(*option) << 8
        }
        Instruction::Branch { .. } | Instruction::BranchOnZero { .. } => return None,
        Instruction::Move { to, from } => binary(BinaryOp::Orr, false, to, &ZERO, from)?,
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => {
            let kind = match op {
                MoveWideOp::Not => 0,
                MoveWideOp::Zero => 2,
                MoveWideOp::Keep => 3,
            };
            let part = shift.unwrap_or(0) / 16;
            wide(to)
                | kind << 29
                | 0x1280_0000
                | u32::from(part) << 21
                | u32::from(*value) << 5
                | to.gpr.bits()
        }
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => binary(*op, *flags, to, &left.gpr, right)?,
        Instruction::Extend { extend, to, from } => {
            // Zero extension to 64 bits is the same as to 32.
            let to = &Register {
                width: if extend.signed() {
                    to.width
                } else {
                    Width::Word
                },
                ..to.clone()
            };
            match extend {
                Extend::Uxtw => 0x2a00_0000 | fields(to, &ZERO, &from.gpr),
                _ if extend.width() >= to.width => return None,
                _ => bitfield(
                    filling(extend.signed()),
                    to,
                    &from.gpr,
                    0,
                    extend.width().bits() - 1,
                ),
            }
        }
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors: [left, right],
            addend,
        } => {
            let long = extend.map_or(0, |extend| 1 << 21 | bit(!extend.signed(), 23));
            wide(to)
                | 0x1b00_0000
                | long
                | bit(*subtract, 15)
                | addend.gpr.bits() << 10
                | fields(to, &left.gpr, &right.gpr)
        }
        Instruction::Reverse { op, to, from } => {
            // The whole of a `W` register is its one word.
            let op = if (*op, to.width) == (ReverseOp::Whole, Width::Word) {
                ReverseOp::Words
            } else {
                *op
            };
            wide(to) | 0x5ac0_0000 | (op as u32) << 10 | fields(to, &from.gpr, &NONE)
        }
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => bitfield(*op, to, &from.gpr, (*rotate).into(), (*top).into()),
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            ..
        } => {
            let kind = (*op as u32 >> 1) << 30 | (*op as u32 & 1) << 10;
            wide(to)
                | 0x1a80_0000
                | kind
                | (*cond as u32) << 12
                | fields(to, &then.gpr, &otherwise.gpr)
        }
        Instruction::Load {
            ordering: Ordering::Plain,
            width,
            signed,
            to,
            address,
            ..
        } => access(load_kind(*signed, to), *width, to, address)?,
        Instruction::Store {
            ordering: Ordering::Plain,
            width,
            from,
            address,
        } => access(0, *width, from, address)?,
        Instruction::Load {
            width,
            signed,
            to,
            address,
            ..
        } if instruction.is_unscaled_ordered() => atomic(
            unscaled_ordered(load_kind(*signed, to), address)?,
            width,
            to,
            &address.base,
            &NONE,
        )?,
        Instruction::Store {
            width,
            from,
            address,
            ..
        } if instruction.is_unscaled_ordered() => atomic(
            unscaled_ordered(0, address)?,
            width,
            from,
            &address.base,
            &NONE,
        )?,
        Instruction::Load {
            ordering,
            width,
            to,
            address,
            ..
        } => {
            let word = if *ordering == Ordering::AcquirePc {
                0x38bf_c000
            } else {
                0x08df_fc00
            };
            atomic(word, width, to, &address.base, &NONE)?
        }
        Instruction::Store {
            width,
            from,
            address,
            ..
        } => atomic(0x089f_fc00, width, from, &address.base, &NONE)?,
        Instruction::LoadPair { to, .. } if to[0] == to[1] => return None,
        Instruction::LoadPair {
            signed: true,
            to,
            address,
            ..
        } => 1 << 30 | 1 << 22 | pair(false, to, Width::Word, address)?,
        Instruction::LoadPair {
            non_temporal,
            to,
            address,
            ..
        } => wide(&to[0]) | 1 << 22 | pair(*non_temporal, to, to[0].width, address)?,
        Instruction::StorePair {
            non_temporal,
            from,
            address,
        } => wide(&from[0]) | pair(*non_temporal, from, from[0].width, address)?,
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => atomic(0x085f_7c00 | bit(*acquire, 15), width, to, base, &NONE)?,
        Instruction::StoreExclusive {
            status, from, base, ..
        } if [&from.gpr, base].contains(&&status.gpr) => {
            return None;
        }
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => atomic(
            0x0800_7c00 | bit(*release, 15),
            width,
            from,
            base,
            &status.gpr,
        )?,
        Instruction::LoadExclusivePair {
            to: [low, high], ..
        } if low == high => return None,
        Instruction::LoadExclusivePair {
            acquire,
            to: [low, high],
            base,
        } => atomic(
            0x087f_0000 | bit(*acquire, 15) | high.gpr.bits() << 10,
            &Width::Word,
            low,
            base,
            &NONE,
        )?,
        Instruction::StoreExclusivePair {
            status, from, base, ..
        } if from.contains(status) || *base == status.gpr => {
            return None;
        }
        Instruction::StoreExclusivePair {
            release,
            status,
            from: [low, high],
            base,
        } => atomic(
            0x0820_0000 | bit(*release, 15) | high.gpr.bits() << 10,
            &Width::Word,
            low,
            base,
            &status.gpr,
        )?,
        // Its registers come in aligned pairs, which the runner's renaming does not keep.
        Instruction::CompareSwapPair { .. } => return None,
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => {
            let word = 0x08a0_7c00 | bit(ordering.acquires(), 22) | bit(ordering.releases(), 15);
            atomic(word, width, new, base, &expected.gpr)?
        }
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => {
            let operation = if *op == AtomicOp::Swap {
                8
            } else {
                *op as u32 - AtomicOp::Add as u32
            };
            let word = 0x3820_0000
                | bit(ordering.acquires(), 23)
                | bit(ordering.releases(), 22)
                | operation << 12;
            atomic(
                word,
                width,
                to.as_ref().unwrap_or(&Register {
                    gpr: ZERO,
                    width: from.width,
                }),
                base,
                &from.gpr,
            )?
        }
    })
}

fn domain(option: BarrierOption) -> u32 {
    use BarrierOption::*;
    let (domain, all) = match option {
        Osh | OshLd | OshSt => (0, Osh),
        Nsh | NshLd | NshSt => (1, Nsh),
        Ish | IshLd | IshSt => (2, Ish),
        Sy | Ld | St => (3, Sy),
    };
    // Each domain's options are declared in the order: all accesses, loads, stores.
    domain << 2 | [3, 1, 2][option as usize - all as usize]
}

fn filling(signed: bool) -> BitfieldOp {
    if signed {
        BitfieldOp::Signed
    } else {
        BitfieldOp::Unsigned
    }
}

fn bitfield(op: BitfieldOp, to: &Register, from: &Gpr, rotate: u32, top: u32) -> u32 {
    let word = 0x1300_0000 | (op as u32) << 29;
    wide(to) | wide(to) >> 9 | word | rotate << 16 | top << 10 | fields(to, from, &NONE)
}

fn binary(op: BinaryOp, flags: bool, to: &Register, left: &Gpr, right: &Operand) -> Option<u32> {
    use BinaryOp::*;
    let bits = to.width.bits();
    let shifted = |shift: &Shift, count: &u8| (*shift as u32) << 22 | u32::from(*count) << 10;
    // Where an operation has a constant or an extension, register 31 may be the stack pointer.
    let writes_stack = to.gpr == ZERO && !flags;
    let arithmetic = u32::from(op == Sub) << 30 | u32::from(flags) << 29;
    let logical = match op {
        Orr | Orn => 1 << 29,
        Eor | Eon => 2 << 29,
        _ => (3 * u32::from(flags)) << 29,
    };
    let (word, second) = match (op, right) {
        (Mul | Udiv | Sdiv | Orr | Orn | Eor | Eon | Lsl | Lsr | Asr | Ror, _) if flags => {
            return None;
        }
        (Add | Sub, Operand::Shifted(right, shift, count)) => {
            (0x0b00_0000 | arithmetic | shifted(shift, count), &right.gpr)
        }
        (Add | Sub, _) if writes_stack || *left == ZERO => return None,
        (Add | Sub, Operand::Extended(right, extend, count)) => (
            0x0b20_0000 | arithmetic | (*extend as u32) << 13 | u32::from(count.unwrap_or(0)) << 10,
            &right.gpr,
        ),
        (Add | Sub, &Operand::Immediate(value, shift)) => {
            let (value, high) = if shift == 0 && value >= 1 << 12 && value % (1 << 12) == 0 {
                (value >> 12, true)
            } else {
                (value, shift > 0)
            };
            (
                0x1100_0000
                    | arithmetic
                    | u32::from(high) << 22
                    | u32::try_from(value).ok().filter(|v| *v < 1 << 12)? << 10,
                &NONE,
            )
        }
        (And | Bic | Orr | Orn | Eor | Eon, Operand::Shifted(right, shift, count)) => (
            0x0a00_0000
                | logical
                | u32::from(matches!(op, Bic | Orn | Eon)) << 21
                | shifted(shift, count),
            &right.gpr,
        ),
        (And | Orr | Eor, Operand::Immediate(value, 0)) if !writes_stack => {
            (0x1200_0000 | logical | bitmask(*value, bits)? << 10, &NONE)
        }
        (Mul, Operand::Shifted(right, _, 0)) => (0x1b00_7c00, &right.gpr),
        (Udiv | Sdiv, Operand::Shifted(right, _, 0)) => {
            (0x1ac0_0800 | u32::from(op == Sdiv) << 10, &right.gpr)
        }
        // It is `EXTR`, with one register for both halves.
        (Ror, Operand::Immediate(count, 0)) => (
            0x1380_0000 | wide(to) >> 9 | u32::try_from(*count).ok()? << 10,
            left,
        ),
        (Lsl | Lsr | Asr | Ror, Operand::Shifted(right, _, 0)) => {
            (0x1ac0_2000 | (op as u32 - Lsl as u32) << 10, &right.gpr)
        }
        (Lsl | Lsr | Asr, Operand::Immediate(count, 0)) => {
            let count = u32::try_from(*count).ok().filter(|count| *count < bits)?;
            let (rotate, top) = if op == Lsl {
                ((bits - count) % bits, bits - 1 - count)
            } else {
                (count, bits - 1)
            };
            return Some(bitfield(filling(op == Asr), to, left, rotate, top));
        }
        _ => return None,
    };
    Some(wide(to) | word | fields(to, left, second))
}

/// The fields `N:immr:imms` of a constant that is a repeated, rotated run of ones.
fn bitmask(value: i64, bits: u32) -> Option<u32> {
    let value = if bits == 32 {
        u64::from(value as u32) * 0x1_0000_0001
    } else {
        value as u64
    };
    let period = [2, 4, 8, 16, 32, 64]
        .into_iter()
        .find(|period| value.rotate_right(*period) == value)?;
    let element = u64::MAX >> (64 - period);
    let ones = (value & element).count_ones();
    let run = 1u64
        .checked_shl(ones)
        .filter(|_| ones > 0 && ones < period)?
        - 1;
    let rotation = (0..period).find(|rotation| value.rotate_left(*rotation) & element == run)?;
    Some((period / 64) << 12 | rotation << 6 | (!(2 * period - 1) & 63) | (ones - 1))
}

/// The `opc` field of a load.
fn load_kind(signed: bool, to: &Register) -> u32 {
    if signed { 3 - (wide(to) >> 31) } else { 1 }
}

/// `LDAPUR` or `STLUR`, less its size and registers.
fn unscaled_ordered(kind: u32, address: &Address) -> Option<u32> {
    let Offset::Immediate(by) = address.offset else {
        return None;
    };
    Some(0x1900_0000 | kind << 22 | signed_field(by.into(), 9)? << 12)
}

/// A plain load or store; `kind` is its `opc` field.
fn access(kind: u32, width: Width, data: &Register, address: &Address) -> Option<u32> {
    let unscaled =
        |offset: i32, mode: u32| Some(signed_field(offset.into(), 9)? << 12 | mode << 10);
    let step = width.bytes() as i32;
    let offset = match &address.offset {
        _ if address.base == ZERO => return None,
        Offset::PreIndex(_) | Offset::PostIndex(_) if data.gpr == address.base => return None,
        &Offset::Immediate(by) if by % step == 0 && (0..step << 12).contains(&by) => {
            1 << 24 | ((by / step) as u32) << 10
        }
        Offset::Immediate(by) => unscaled(*by, 0)?,
        Offset::PostIndex(by) => unscaled(*by, 1)?,
        Offset::PreIndex(by) => unscaled(*by, 3)?,
        Offset::Register(index, extend, count) => {
            let extend = extend.unwrap_or(Extend::Uxtx);
            let scaled = [0, size(width)]
                .iter()
                .position(|allowed| *allowed == u32::from(*count))? as u32;
            0x0020_0800 | index.gpr.bits() << 16 | (extend as u32) << 13 | scaled << 12
        }
    };
    Some(size(width) << 30 | 0x3800_0000 | kind << 22 | offset | fields(data, &address.base, &NONE))
}

fn pair(non_temporal: bool, data: &[Register; 2], width: Width, address: &Address) -> Option<u32> {
    let (mode, by) = match address.offset {
        Offset::Immediate(by) => (if non_temporal { 0 } else { 2 }, by),
        _ if data.iter().any(|register| register.gpr == address.base) => return None,
        Offset::PostIndex(by) => (1, by),
        Offset::PreIndex(by) => (3, by),
        Offset::Register(..) => return None,
    };
    let step = width.bytes() as i32;
    let offset =
        signed_field((by / step).into(), 7).filter(|_| by % step == 0 && address.base != ZERO)?;
    Some(
        0x2800_0000
            | mode << 23
            | offset << 15
            | data[1].gpr.bits() << 10
            | fields(&data[0], &address.base, &NONE),
    )
}
