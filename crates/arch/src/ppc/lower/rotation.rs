//! The meaning of Power's rotations.
//!
//! The machine rotates and then masks. Here the mask comes first, so only the bits that are kept
//! are ever shifted. Those may be the low bits of an address, which as a whole cannot be shifted,
//! or lie among bits that are undefined.

use crate::bit_field::sign_extended;
use crate::ir::{BinOp, Builder, Operand, Width};
use crate::ppc::{DoubleRotation, DoubleRotationOp, Rotation};

/// `rlwinm`, or `rlwimi` if there is an `old` value to insert into.
pub(super) fn of_word(
    ir: &mut Builder,
    value: Operand,
    rotation: Rotation,
    old: Option<Operand>,
) -> Operand {
    let Rotation { shift, begin, end } = rotation;
    let whole_word = Width::Word.mask();
    let mask = run_of_ones(32 + begin, 32 + end);
    let mut result = rotated(ir, Width::Word, value, shift, mask & whole_word);
    if begin > end {
        // A run that wraps round takes in the high word, where the rotated word is repeated.
        let word = rotated(ir, Width::Word, value, shift, whole_word);
        let high_word = ir.binary(BinOp::ShiftLeft, word, 32);
        result = ir.binary(BinOp::Or, result, high_word);
    }
    match old {
        Some(old) => inserted(ir, result, mask, old),
        None => result,
    }
}

/// `rldicl` and its kin, of which only `rldimi` uses the `old` value of its destination.
pub(super) fn of_double(
    ir: &mut Builder,
    value: Operand,
    rotation: DoubleRotation,
    old: Operand,
) -> Operand {
    let DoubleRotation { op, shift, edge } = rotation;
    let mask = match op {
        DoubleRotationOp::Rldicl => run_of_ones(edge, 63),
        DoubleRotationOp::Rldicr => run_of_ones(0, edge),
        DoubleRotationOp::Rldic | DoubleRotationOp::Rldimi => run_of_ones(edge, 63 - shift),
    };
    let result = rotated(ir, Width::Double, value, shift, mask);
    if op == DoubleRotationOp::Rldimi {
        inserted(ir, result, mask, old)
    } else {
        result
    }
}

/// The low `width` of a value, rotated left by a count that is taken modulo that width.
pub(super) fn by_register(
    ir: &mut Builder,
    width: Width,
    value: Operand,
    count: Operand,
) -> Operand {
    let value = ir.zero_extend(value, width);
    let count = ir.binary(BinOp::And, count, i64::from(width.bits() - 1));
    ir.rotate_left(value, count, width)
}

/// The mask from bit `begin` to bit `end`, which wraps round if that comes first. Bit 0 is highest.
fn run_of_ones(begin: u8, end: u8) -> u64 {
    let from_begin = u64::MAX >> begin;
    let to_end = u64::MAX << (63 - end);
    if begin <= end {
        from_begin & to_end
    } else {
        from_begin | to_end
    }
}

/// The bits in `mask` of the low `width` of a value, rotated left.
fn rotated(ir: &mut Builder, width: Width, value: Operand, shift: u8, mask: u64) -> Operand {
    if shift == 0 {
        // With ones above it, a mask that clears only the low bits of a word applies to an address.
        let kept = ir.binary(BinOp::And, value, sign_extended(mask as i64, width.bits()));
        let has_ones_above = mask >> (width.bits() - 1) != 0;
        return if has_ones_above {
            ir.zero_extend(kept, width)
        } else {
            kept
        };
    }
    let up = i64::from(shift);
    let down = i64::from(width.bits()) - up;
    let going_up = mask >> up;
    let wrapping_round = (mask << down) & width.mask();
    let mut result = 0.into();
    if going_up != 0 {
        let kept = ir.binary(BinOp::And, value, going_up as i64);
        result = ir.binary(BinOp::ShiftLeft, kept, up);
    }
    if wrapping_round != 0 {
        let kept = ir.binary(BinOp::And, value, wrapping_round as i64);
        let lowered = ir.binary(BinOp::ShiftRight, kept, down);
        result = ir.binary(BinOp::Or, lowered, result);
    }
    result
}

/// A `field` that lies within `mask`, with the bits of `old` around it.
fn inserted(ir: &mut Builder, field: Operand, mask: u64, old: Operand) -> Operand {
    let around = ir.binary(BinOp::And, old, !mask as i64);
    ir.binary(BinOp::Or, field, around)
}
