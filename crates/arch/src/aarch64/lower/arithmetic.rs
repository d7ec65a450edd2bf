//! The meaning of AArch64's arithmetic, flags and selections.

use super::{extended, get, set};
use crate::aarch64::{
    self, BinaryOp, BitfieldOp, Cond, FLAGS, Register, ReverseOp, SelectOp, Shift,
};
use crate::ir::{BinOp, Builder, Operand, Width};

fn shifted(
    ir: &mut Builder,
    shift: Shift,
    width: Width,
    value: Operand,
    count: Operand,
) -> Operand {
    match shift {
        Shift::Lsl => ir.binary(BinOp::ShiftLeft, value, count),
        Shift::Lsr => ir.binary(BinOp::ShiftRight, value, count),
        Shift::Asr => {
            let value = ir.sign_extend(value, width);
            ir.binary(BinOp::ShiftRightSigned, value, count)
        }
        Shift::Ror => {
            let rest = ir.binary(BinOp::Sub, i64::from(width.bits()), count);
            let (low, high) = (
                ir.binary(BinOp::ShiftRight, value, count),
                ir.binary(BinOp::ShiftLeft, value, rest),
            );
            ir.binary(BinOp::Or, low, high)
        }
    }
}

/// The operand's value, zero-extended from `width`.
pub(super) fn operand(ir: &mut Builder, operand: &aarch64::Operand, width: Width) -> Operand {
    let value = match operand {
        aarch64::Operand::Immediate(value, shift) => (value << shift).into(),
        aarch64::Operand::Shifted(register, _, 0) => return get(ir, register),
        aarch64::Operand::Shifted(register, shift, count) => {
            let value = get(ir, register);
            shifted(ir, *shift, width, value, i64::from(*count).into())
        }
        aarch64::Operand::Extended(register, extend, count) => {
            let value = extended(ir, register, *extend);
            ir.binary(BinOp::ShiftLeft, value, i64::from(count.unwrap_or(0)))
        }
    };
    ir.zero_extend(value, width)
}

pub(super) fn binary(
    ir: &mut Builder,
    op: BinaryOp,
    width: Width,
    left: Operand,
    right: Operand,
) -> Operand {
    use BinaryOp::*;
    let right = match op {
        Bic | Orn | Eon => ir.binary(BinOp::Xor, right, -1),
        Lsl | Lsr | Asr | Ror => ir.binary(BinOp::And, right, i64::from(width.bits() - 1)),
        _ => right,
    };
    match op {
        Add => ir.binary(BinOp::Add, left, right),
        Sub => ir.binary(BinOp::Sub, left, right),
        Mul => ir.binary(BinOp::Mul, left, right),
        And | Bic => ir.binary(BinOp::And, left, right),
        Orr | Orn => ir.binary(BinOp::Or, left, right),
        Eor | Eon => ir.binary(BinOp::Xor, left, right),
        Lsl => shifted(ir, Shift::Lsl, width, left, right),
        Lsr => shifted(ir, Shift::Lsr, width, left, right),
        Asr => shifted(ir, Shift::Asr, width, left, right),
        Ror => shifted(ir, Shift::Ror, width, left, right),
        Udiv => quotient(ir, BinOp::DivUnsigned, left, right),
        Sdiv => {
            let [left, right] = [left, right].map(|value| ir.sign_extend(value, width));
            quotient(ir, BinOp::Div, left, right)
        }
    }
}

/// Division by 0 gives 0.
fn quotient(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let (is_zero, is_not) = (
        ir.binary(BinOp::Eq, right, 0),
        ir.binary(BinOp::Ne, right, 0),
    );
    let (dividend, divisor) = (
        ir.binary(BinOp::Mul, left, is_not),
        ir.binary(BinOp::Or, right, is_zero),
    );
    ir.binary(op, dividend, divisor)
}

/// Swaps neighbouring groups of bits, for each size of group in turn.
pub(super) fn reversed(ir: &mut Builder, op: ReverseOp, width: Width, value: Operand) -> Operand {
    let (smallest, within) = match op {
        ReverseOp::Bits => (1u32, width),
        ReverseOp::Halves => (8, Width::Half),
        ReverseOp::Words => (8, Width::Word),
        ReverseOp::Whole => (8, width),
    };
    (smallest.ilog2()..within.bits().ilog2())
        .map(|log| 1i64 << log)
        .fold(value, |value, size| {
            let even_groups = (u64::MAX / ((1 << size) + 1)) as i64;
            let (low, high) = (
                ir.binary(BinOp::And, value, even_groups),
                ir.binary(BinOp::ShiftRight, value, size),
            );
            let (up, down) = (
                ir.binary(BinOp::ShiftLeft, low, size),
                ir.binary(BinOp::And, high, even_groups),
            );
            ir.binary(BinOp::Or, up, down)
        })
}

/// Bits `rotate..=top` go to the bottom, or, if there are none such, bits `0..=top` go where the
/// rotation takes them.
pub(super) fn bitfield(
    ir: &mut Builder,
    op: BitfieldOp,
    to: &Register,
    from: &Register,
    rotate: i64,
    top: i64,
) -> Operand {
    let (lowest, at) = if top >= rotate {
        (rotate, 0)
    } else {
        (0, i64::from(to.width.bits()) - rotate)
    };
    let (size, value) = (top - lowest + 1, get(ir, from));
    let field = ir.binary(BinOp::ShiftRight, value, lowest);
    let field = ir.binary(
        if op == BitfieldOp::Signed {
            BinOp::SignExtend
        } else {
            BinOp::ZeroExtend
        },
        field,
        size,
    );
    let placed = ir.binary(BinOp::ShiftLeft, field, at);
    if op != BitfieldOp::Insert {
        return placed;
    }
    let old = get(ir, to);
    let kept = ir.binary(BinOp::And, old, !(u64::MAX >> (64 - size) << at) as i64);
    ir.binary(BinOp::Or, kept, placed)
}

pub(super) fn set_flags(
    ir: &mut Builder,
    op: BinaryOp,
    width: Width,
    [left, right, result]: [Operand; 3],
) {
    let top_bit =
        |ir: &mut Builder, value| ir.binary(BinOp::ShiftRight, value, i64::from(width.bits() - 1));
    let (result, subtracts) = (ir.zero_extend(result, width), op == BinaryOp::Sub);
    // Two addresses have no difference, but they can be compared.
    let zero = if subtracts {
        ir.binary(BinOp::Eq, left, right)
    } else {
        ir.binary(BinOp::Eq, result, 0)
    };
    let mut flags = [top_bit(ir, result), zero, 0.into(), 0.into()];
    if subtracts || op == BinaryOp::Add {
        let wrapped = ir.binary(
            BinOp::LessUnsigned,
            if subtracts { left } else { result },
            if subtracts { right } else { left },
        );
        flags[2] = ir.binary(BinOp::Xor, wrapped, i64::from(subtracts));
        let changed = ir.binary(BinOp::Xor, left, result);
        let other = ir.binary(BinOp::Xor, if subtracts { left } else { result }, right);
        let both = ir.binary(BinOp::And, changed, other);
        flags[3] = top_bit(ir, both);
    }
    FLAGS
        .into_iter()
        .zip(flags)
        .for_each(|(flag, value)| ir.assign(flag, value));
}

pub(super) fn condition(ir: &mut Builder, cond: Cond) -> Operand {
    let [negative, zero, carry, overflow] = FLAGS;
    match cond {
        Cond::Al => 1.into(),
        Cond::Eq => zero.into(),
        Cond::Cs => carry.into(),
        Cond::Mi => negative.into(),
        Cond::Vs => overflow.into(),
        Cond::Hi => ir.binary(BinOp::Less, zero, carry),
        Cond::Ge => ir.binary(BinOp::Eq, negative, overflow),
        Cond::Gt => {
            let at_least = condition(ir, Cond::Ge);
            ir.binary(BinOp::Less, zero, at_least)
        }
        _ => {
            let opposite = condition(ir, cond.inverse().expect("only AL has no inverse"));
            ir.binary(BinOp::Eq, opposite, 0)
        }
    }
}

/// The result depends on the register chosen, and on the flags only by a pick dependency.
pub(super) fn select(
    ir: &mut Builder,
    op: SelectOp,
    to: &Register,
    [then, otherwise]: [&Register; 2],
    cond: Cond,
) {
    let holds = condition(ir, cond);
    let choose = |ir: &mut Builder, from: &Register, op: SelectOp| {
        let value = get(ir, from);
        let value = match op {
            SelectOp::Keep => value,
            SelectOp::Increment => ir.binary(BinOp::Add, value, 1),
            SelectOp::Invert => ir.binary(BinOp::Xor, value, -1),
            SelectOp::Negate => ir.binary(BinOp::Sub, 0, value),
        };
        let picked = ir.pick(value, holds);
        set(ir, to, picked);
    };
    ir.when(
        holds,
        |ir| choose(ir, then, SelectOp::Keep),
        |ir| choose(ir, otherwise, op),
    );
}
