//! The meaning of Power's arithmetic, with what it does to the carry bit.

use super::{get, get_base, rotation};
use crate::carry::ChainedCalculation;
use crate::ir::{BinOp, Builder, Operand, Width};
use crate::ppc::{BinaryOp, CARRY, Gpr, ImmediateOp, UnaryOp};

const QUOTIENT: &str = "the high word of a quotient of words";
const REMAINDER: &str = "the high word of a remainder of words";
const PRODUCT: &str = "the high word of the result of `mulhw` or `mulhwu`";

pub(super) fn unary(ir: &mut Builder, op: UnaryOp, value: Operand) -> Operand {
    match op {
        UnaryOp::Mr => value,
        UnaryOp::Not => ir.invert(value),
        UnaryOp::Neg => ir.binary(BinOp::Sub, 0, value),
        UnaryOp::Extsb => ir.sign_extend(value, Width::Byte),
        UnaryOp::Extsh => ir.sign_extend(value, Width::Half),
        UnaryOp::Extsw => ir.sign_extend(value, Width::Word),
        UnaryOp::Cntlzw => ir.leading_zeros(value, Width::Word),
        UnaryOp::Cntlzd => ir.leading_zeros(value, Width::Double),
        UnaryOp::Addze => add_carrying(ir, value, 0.into(), CARRY.into()),
        UnaryOp::Addme => add_carrying(ir, value, (-1).into(), CARRY.into()),
        UnaryOp::Subfze => subtract_carrying(ir, 0.into(), value, CARRY.into()),
        UnaryOp::Subfme => subtract_carrying(ir, (-1).into(), value, CARRY.into()),
    }
}

pub(super) fn binary(ir: &mut Builder, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    match op {
        BinaryOp::Add => ir.binary(BinOp::Add, left, right),
        BinaryOp::Sub => ir.binary(BinOp::Sub, left, right),
        BinaryOp::Subf => ir.binary(BinOp::Sub, right, left),
        BinaryOp::Mulld => ir.binary(BinOp::Mul, left, right),
        BinaryOp::Mullw => {
            let left = ir.sign_extend(left, Width::Word);
            let right = ir.sign_extend(right, Width::Word);
            ir.binary(BinOp::Mul, left, right)
        }
        BinaryOp::Mulhd => ir.binary(BinOp::MulHigh, left, right),
        BinaryOp::Mulhdu => ir.binary(BinOp::MulHighUnsigned, left, right),
        BinaryOp::Mulhw => high_product_of_words(ir, BinOp::SignExtend, left, right),
        BinaryOp::Mulhwu => high_product_of_words(ir, BinOp::ZeroExtend, left, right),
        BinaryOp::Divd => signed_division(ir, BinOp::Div, left, right, i64::MIN),
        BinaryOp::Modsd => signed_division(ir, BinOp::Rem, left, right, i64::MIN),
        BinaryOp::Divdu => ir.binary(BinOp::DivUnsigned, left, right),
        BinaryOp::Modud => ir.binary(BinOp::RemUnsigned, left, right),
        BinaryOp::Divw => division_of_words(ir, BinOp::Div, left, right, QUOTIENT),
        BinaryOp::Modsw => division_of_words(ir, BinOp::Rem, left, right, REMAINDER),
        BinaryOp::Divwu => division_of_words(ir, BinOp::DivUnsigned, left, right, QUOTIENT),
        BinaryOp::Moduw => division_of_words(ir, BinOp::RemUnsigned, left, right, REMAINDER),
        BinaryOp::Addc => add_carrying(ir, left, right, 0.into()),
        BinaryOp::Adde => add_carrying(ir, left, right, CARRY.into()),
        BinaryOp::Subc => subtract_carrying(ir, left, right, 1.into()),
        BinaryOp::Subfc => subtract_carrying(ir, right, left, 1.into()),
        BinaryOp::Subfe => subtract_carrying(ir, right, left, CARRY.into()),
        BinaryOp::Rotlw => rotation::by_register(ir, Width::Word, left, right),
        BinaryOp::Rotld => rotation::by_register(ir, Width::Double, left, right),
        BinaryOp::And => ir.binary(BinOp::And, left, right),
        BinaryOp::Or => ir.binary(BinOp::Or, left, right),
        BinaryOp::Xor => ir.binary(BinOp::Xor, left, right),
        BinaryOp::Andc => with_inverted_operand(ir, BinOp::And, left, right),
        BinaryOp::Orc => with_inverted_operand(ir, BinOp::Or, left, right),
        BinaryOp::Nand => with_inverted_result(ir, BinOp::And, left, right),
        BinaryOp::Nor => with_inverted_result(ir, BinOp::Or, left, right),
        BinaryOp::Eqv => with_inverted_result(ir, BinOp::Xor, left, right),
        // The count for a word has six bits, as in the IR.
        BinaryOp::Slw => {
            let word = ir.zero_extend(left, Width::Word);
            let shifted = ir.binary(BinOp::ShiftLeft, word, right);
            ir.zero_extend(shifted, Width::Word)
        }
        BinaryOp::Srw => {
            let word = ir.zero_extend(left, Width::Word);
            ir.binary(BinOp::ShiftRight, word, right)
        }
        BinaryOp::Sraw => {
            let word = ir.sign_extend(left, Width::Word);
            shift_carrying(ir, word, right, Builder::binary)
        }
        BinaryOp::Sld => shift_double(ir, BinOp::ShiftLeft, left, right),
        BinaryOp::Srd => shift_double(ir, BinOp::ShiftRight, left, right),
        BinaryOp::Srad => shift_carrying(ir, left, right, shift_double),
    }
}

/// `left op !right`.
fn with_inverted_operand(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let inverted = ir.invert(right);
    ir.binary(op, left, inverted)
}

/// `!(left op right)`.
fn with_inverted_result(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let result = ir.binary(op, left, right);
    ir.invert(result)
}

/// A shift whose count has seven bits, where the IR's has six. The seventh shifts everything out,
/// which is done here as two more shifts by 32.
fn shift_double(ir: &mut Builder, op: BinOp, value: Operand, count: Operand) -> Operand {
    let shifted = ir.binary(op, value, count);
    let seventh_bit = ir.binary(BinOp::And, count, 64);
    let half = ir.binary(BinOp::ShiftRight, seventh_bit, 1);
    let once_more = ir.binary(op, shifted, half);
    ir.binary(op, once_more, half)
}

/// Shifts right with the sign, by means of `shift`. The carry bit says whether a negative number
/// lost any ones, so that adding it rounds towards 0.
fn shift_carrying<'a>(
    ir: &mut Builder<'a>,
    value: Operand,
    count: Operand,
    shift: fn(&mut Builder<'a>, BinOp, Operand, Operand) -> Operand,
) -> Operand {
    let result = shift(ir, BinOp::ShiftRightSigned, value, count);
    let shifted_back = shift(ir, BinOp::ShiftLeft, result, count);
    let lost_ones = ir.binary(BinOp::Ne, shifted_back, value);
    let is_negative = ir.top_bit(value, Width::Double);
    let carry = ir.binary(BinOp::And, lost_ones, is_negative);
    ir.assign(CARRY, carry);
    result
}

/// `left + right + carry`, which sets the carry bit.
fn add_carrying(ir: &mut Builder, left: Operand, right: Operand, carry: Operand) -> Operand {
    let sum = ChainedCalculation::new(ir, BinOp::Add, Width::Double, [left, right], carry);
    ir.assign(CARRY, sum.wraps);
    sum.whole.result
}

/// `left - right + carry - 1`, which sets the carry bit unless it borrows.
fn subtract_carrying(ir: &mut Builder, left: Operand, right: Operand, carry: Operand) -> Operand {
    let borrow = ir.negate(carry);
    let difference = ChainedCalculation::new(ir, BinOp::Sub, Width::Double, [left, right], borrow);
    let does_not_borrow = ir.negate(difference.wraps);
    ir.assign(CARRY, does_not_borrow);
    difference.whole.result
}

/// The high half of the product of two words, to each of which `extension` is applied.
fn high_product_of_words(
    ir: &mut Builder,
    extension: BinOp,
    left: Operand,
    right: Operand,
) -> Operand {
    let left = ir.binary(extension, left, 32);
    let right = ir.binary(extension, right, 32);
    let product = ir.binary(BinOp::Mul, left, right);
    let high_half = ir.binary(BinOp::ShiftRight, product, 32);
    ir.undefined(high_half, !Width::Word.mask(), PRODUCT)
}

/// Dividing the `least` number by -1 has no defined result, just as dividing by 0 has none. So the
/// divisor is made 0 in that case.
fn signed_division(
    ir: &mut Builder,
    op: BinOp,
    dividend: Operand,
    divisor: Operand,
    least: i64,
) -> Operand {
    let is_not_least = ir.binary(BinOp::Ne, dividend, least);
    let is_not_minus_one = ir.binary(BinOp::Ne, divisor, -1);
    let fits = ir.binary(BinOp::Or, is_not_least, is_not_minus_one);
    let divisor = ir.binary(BinOp::Mul, divisor, fits);
    ir.binary(op, dividend, divisor)
}

/// A quotient or a remainder of words. Its high word is undefined, and `what` names that.
fn division_of_words(
    ir: &mut Builder,
    op: BinOp,
    left: Operand,
    right: Operand,
    what: &'static str,
) -> Operand {
    let result = if matches!(op, BinOp::Div | BinOp::Rem) {
        let left = ir.sign_extend(left, Width::Word);
        let right = ir.sign_extend(right, Width::Word);
        signed_division(ir, op, left, right, i32::MIN.into())
    } else {
        let left = ir.zero_extend(left, Width::Word);
        let right = ir.zero_extend(right, Width::Word);
        ir.binary(op, left, right)
    };
    ir.undefined(result, !Width::Word.mask(), what)
}

pub(super) fn immediate(ir: &mut Builder, op: ImmediateOp, from: &Gpr, value: i32) -> Operand {
    use ImmediateOp::*;
    let from = if matches!(op, Addi | Addis) {
        get_base(ir, from)
    } else {
        get(ir, from)
    };
    let number = i64::from(value);
    match op {
        Addi => ir.binary(BinOp::Add, from, number),
        // Unlike the logical operations, this one extends the sign of its shifted constant.
        Addis => ir.binary(BinOp::Add, from, i64::from(value << 16)),
        Mulli => ir.binary(BinOp::Mul, from, number),
        Andi => ir.binary(BinOp::And, from, number),
        Andis => ir.binary(BinOp::And, from, number << 16),
        Ori => ir.binary(BinOp::Or, from, number),
        Oris => ir.binary(BinOp::Or, from, number << 16),
        Xori => ir.binary(BinOp::Xor, from, number),
        Xoris => ir.binary(BinOp::Xor, from, number << 16),
        Slwi => binary(ir, BinaryOp::Slw, from, number.into()),
        Srwi => binary(ir, BinaryOp::Srw, from, number.into()),
        Srawi => binary(ir, BinaryOp::Sraw, from, number.into()),
        Sldi => ir.binary(BinOp::ShiftLeft, from, number),
        Srdi => ir.binary(BinOp::ShiftRight, from, number),
        Sradi => shift_carrying(ir, from, number.into(), Builder::binary),
        Clrlwi => low_bits(ir, from, 32 - number),
        Clrldi => low_bits(ir, from, 64 - number),
        Addic => add_carrying(ir, from, number.into(), 0.into()),
        Subfic => subtract_carrying(ir, number.into(), from, 1.into()),
        Extswsli => {
            let word = ir.sign_extend(from, Width::Word);
            ir.binary(BinOp::ShiftLeft, word, number)
        }
    }
}

/// The lowest `count` bits of a value.
fn low_bits(ir: &mut Builder, value: Operand, count: i64) -> Operand {
    // Only a mask can take the few bits of an address that its alignment decides.
    if count < i64::from(Width::Byte.bits()) {
        ir.binary(BinOp::And, value, (1 << count) - 1)
    } else {
        ir.binary(BinOp::ZeroExtend, value, count)
    }
}
