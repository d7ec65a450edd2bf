//! The meaning of AArch64's arithmetic, flags and selections.

use super::{extended, get, set};
use crate::aarch64::{
    self, BinaryOp, BitfieldOp, Cond, FLAGS, MoveWideOp, Register, ReverseOp, SelectOp, Shift,
};
use crate::carry::Calculation;
use crate::ir::{BinOp, Builder, Operand, Width};

/// Shifts a value that is zero-extended from `width`. The result may have bits above that.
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
            let low = ir.binary(BinOp::ShiftRight, value, count);
            let high = ir.binary(BinOp::ShiftLeft, value, rest);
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

pub(super) fn move_wide(ir: &mut Builder, op: MoveWideOp, to: &Register, value: u16, shift: u8) {
    let placed = i64::from(value) << shift;
    let result = match op {
        MoveWideOp::Zero => placed.into(),
        MoveWideOp::Not => (!placed).into(),
        MoveWideOp::Keep => {
            let old = get(ir, to);
            let replaced_bits = i64::from(u16::MAX) << shift;
            let kept = ir.binary(BinOp::And, old, !replaced_bits);
            ir.binary(BinOp::Or, kept, placed)
        }
    };
    set(ir, to, result);
}

pub(super) fn binary(
    ir: &mut Builder,
    op: BinaryOp,
    flags: bool,
    to: &Register,
    left: &Register,
    right: &aarch64::Operand,
) {
    let width = to.width;
    let first = get(ir, left);
    let second = match right {
        // One operand for both sides lets `EOR W1,W0,W0` be seen to give 0.
        aarch64::Operand::Shifted(right, _, 0) if right == left => first,
        _ => operand(ir, right, width),
    };
    let result = result_of(ir, op, width, first, second);
    if flags {
        set_flags(ir, op, width, first, second, result);
    }
    set(ir, to, result);
}

/// `left op right`, on operands that are zero-extended from `width`. The result may have bits above
/// that.
fn result_of(
    ir: &mut Builder,
    op: BinaryOp,
    width: Width,
    left: Operand,
    right: Operand,
) -> Operand {
    let with_inverted = |ir: &mut Builder, op| {
        let inverted = ir.invert(right);
        ir.binary(op, left, inverted)
    };
    let shift_by_register = |ir: &mut Builder, shift| {
        let count = ir.binary(BinOp::And, right, i64::from(width.bits() - 1));
        shifted(ir, shift, width, left, count)
    };
    match op {
        BinaryOp::Add => ir.binary(BinOp::Add, left, right),
        BinaryOp::Sub => ir.binary(BinOp::Sub, left, right),
        BinaryOp::Mul => ir.binary(BinOp::Mul, left, right),
        BinaryOp::Smulh => ir.binary(BinOp::MulHigh, left, right),
        BinaryOp::Umulh => ir.binary(BinOp::MulHighUnsigned, left, right),
        BinaryOp::And => ir.binary(BinOp::And, left, right),
        BinaryOp::Orr => ir.binary(BinOp::Or, left, right),
        BinaryOp::Eor => ir.binary(BinOp::Xor, left, right),
        BinaryOp::Bic => with_inverted(ir, BinOp::And),
        BinaryOp::Orn => with_inverted(ir, BinOp::Or),
        BinaryOp::Eon => with_inverted(ir, BinOp::Xor),
        BinaryOp::Lsl => shift_by_register(ir, Shift::Lsl),
        BinaryOp::Lsr => shift_by_register(ir, Shift::Lsr),
        BinaryOp::Asr => shift_by_register(ir, Shift::Asr),
        BinaryOp::Ror => shift_by_register(ir, Shift::Ror),
        BinaryOp::Udiv => quotient(ir, BinOp::DivUnsigned, left, right),
        BinaryOp::Sdiv => {
            let left = ir.sign_extend(left, width);
            let right = ir.sign_extend(right, width);
            quotient(ir, BinOp::Div, left, right)
        }
    }
}

/// Division by 0 gives 0 here, but has no result in the IR. So it is done as 0 divided by 1.
fn quotient(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let is_zero = ir.is_zero(right);
    let is_not_zero = ir.binary(BinOp::Ne, right, 0);
    let dividend = ir.binary(BinOp::Mul, left, is_not_zero);
    let divisor = ir.binary(BinOp::Or, right, is_zero);
    ir.binary(op, dividend, divisor)
}

/// Reverses the order of bits or of bytes within each part of a register. That is to swap
/// neighbouring groups of bits, for each size of group in turn.
pub(super) fn reverse(ir: &mut Builder, op: ReverseOp, to: &Register, from: &Register) {
    let part = match op {
        ReverseOp::Bits | ReverseOp::Whole => to.width,
        ReverseOp::Halves => Width::Half,
        ReverseOp::Words => Width::Word,
    };
    let mut group_bits = if op == ReverseOp::Bits { 1 } else { 8 };
    let mut value = get(ir, from);
    while group_bits < i64::from(part.bits()) {
        value = swap_neighbours(ir, value, group_bits);
        group_bits *= 2;
    }
    set(ir, to, value);
}

/// Swaps each even-numbered group of `group_bits` bits with the group above it.
fn swap_neighbours(ir: &mut Builder, value: Operand, group_bits: i64) -> Operand {
    // This is 0x5555... for groups of one bit, and 0x00ff00ff... for bytes.
    let even_groups = (u64::MAX / ((1 << group_bits) + 1)) as i64;
    let even = ir.binary(BinOp::And, value, even_groups);
    let lowered = ir.binary(BinOp::ShiftRight, value, group_bits);
    let moved_up = ir.binary(BinOp::ShiftLeft, even, group_bits);
    let moved_down = ir.binary(BinOp::And, lowered, even_groups);
    ir.binary(BinOp::Or, moved_up, moved_down)
}

/// `UBFM` and its kin. Bits `rotate..=top` go to the bottom, or, if there are none such, bits
/// `0..=top` go where the rotation takes them.
pub(super) fn bitfield(
    ir: &mut Builder,
    op: BitfieldOp,
    to: &Register,
    from: &Register,
    rotate: i64,
    top: i64,
) {
    let (lowest_in_source, lowest_in_result) = if top >= rotate {
        (rotate, 0)
    } else {
        (0, i64::from(to.width.bits()) - rotate)
    };
    let size = top - lowest_in_source + 1;
    let extension = match op {
        BitfieldOp::Signed => BinOp::SignExtend,
        BitfieldOp::Unsigned | BitfieldOp::Insert => BinOp::ZeroExtend,
    };
    let source = get(ir, from);
    let lowered = ir.binary(BinOp::ShiftRight, source, lowest_in_source);
    let field = ir.binary(extension, lowered, size);
    let mut result = ir.binary(BinOp::ShiftLeft, field, lowest_in_result);
    if op == BitfieldOp::Insert {
        let old = get(ir, to);
        let field_bits = (u64::MAX >> (64 - size)) << lowest_in_result;
        let kept = ir.binary(BinOp::And, old, !field_bits as i64);
        result = ir.binary(BinOp::Or, kept, result);
    }
    set(ir, to, result);
}

/// `EXTR`.
pub(super) fn extract(
    ir: &mut Builder,
    to: &Register,
    high: &Register,
    low: &Register,
    lowest: i64,
) {
    let high = get(ir, high);
    let low = get(ir, low);
    let lowered = ir.binary(BinOp::ShiftRight, low, lowest);
    // The shift may be by all 64 bits, which takes two in the IR.
    let nearly_raised = ir.binary(BinOp::ShiftLeft, high, to.highest_bit() - lowest);
    let raised = ir.binary(BinOp::ShiftLeft, nearly_raised, 1);
    let result = ir.binary(BinOp::Or, raised, lowered);
    set(ir, to, result);
}

/// `CCMP` and `CCMN`. As with `CSEL`, the old flags only pick what the new ones are, and those
/// depend on the registers only if the comparison is made.
pub(super) fn conditional_compare(
    ir: &mut Builder,
    negated: bool,
    left: &Register,
    right: &aarch64::Operand,
    otherwise: u8,
    cond: Cond,
) {
    // The condition may simply be one of the flags that are about to change.
    let holds = condition(ir, cond);
    let holds = ir.copy(holds);
    let op = if negated {
        BinaryOp::Add
    } else {
        BinaryOp::Sub
    };
    let sets_flags = true;
    let compare = |ir: &mut Builder| binary(ir, op, sets_flags, &left.zero_alike(), left, right);
    let set_constant = |ir: &mut Builder| {
        for (position, flag) in FLAGS.into_iter().rev().enumerate() {
            ir.assign(flag, i64::from((otherwise >> position) & 1));
        }
    };
    ir.when(holds, compare, set_constant);
    for flag in FLAGS {
        let picked = ir.pick(flag, holds);
        ir.assign(flag, picked);
    }
}

/// Sets the flags for `result = left op right`. A logical operation clears C and V.
fn set_flags(
    ir: &mut Builder,
    op: BinaryOp,
    width: Width,
    left: Operand,
    right: Operand,
    result: Operand,
) {
    let op = match op {
        BinaryOp::Add => BinOp::Add,
        BinaryOp::Sub => BinOp::Sub,
        // Only `ANDS` and `BICS` are left.
        _ => BinOp::And,
    };
    let result = ir.zero_extend(result, width);
    let calculation = Calculation {
        op,
        width,
        left,
        right,
        result,
    };
    let zero = calculation.is_zero(ir);
    let negative = ir.top_bit(result, width);
    let mut carry = 0.into();
    let mut overflow = 0.into();
    if op != BinOp::And {
        carry = calculation.wraps(ir);
        if op == BinOp::Sub {
            // Unlike x86's, this flag is set when a subtraction does not borrow.
            carry = ir.negate(carry);
        }
        overflow = calculation.overflows(ir);
    }
    for (flag, value) in FLAGS.into_iter().zip([negative, zero, carry, overflow]) {
        ir.assign(flag, value);
    }
}

/// 1 if the flags satisfy a condition, and otherwise 0.
pub(super) fn condition(ir: &mut Builder, cond: Cond) -> Operand {
    let [negative, zero, carry, overflow] = FLAGS;
    match cond {
        Cond::Al => 1.into(),
        Cond::Eq => zero.into(),
        Cond::Cs => carry.into(),
        Cond::Mi => negative.into(),
        Cond::Vs => overflow.into(),
        // Between two bits, `a < b` says that `a` is clear and `b` is set.
        Cond::Hi => ir.binary(BinOp::Less, zero, carry),
        Cond::Ge => ir.binary(BinOp::Eq, negative, overflow),
        Cond::Gt => {
            let at_least = condition(ir, Cond::Ge);
            ir.binary(BinOp::Less, zero, at_least)
        }
        _ => {
            let opposite = cond.inverse().expect("only AL has no inverse");
            let opposite_holds = condition(ir, opposite);
            ir.is_zero(opposite_holds)
        }
    }
}

/// `CSEL` and its kin. The result depends on the register chosen, and on the flags only by a pick
/// dependency.
pub(super) fn select(
    ir: &mut Builder,
    op: SelectOp,
    to: &Register,
    then: &Register,
    otherwise: &Register,
    cond: Cond,
) {
    let holds = condition(ir, cond);
    let choose = |ir: &mut Builder, from: &Register, op: SelectOp| {
        let value = get(ir, from);
        let value = match op {
            SelectOp::Keep => value,
            SelectOp::Increment => ir.binary(BinOp::Add, value, 1),
            SelectOp::Invert => ir.invert(value),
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
