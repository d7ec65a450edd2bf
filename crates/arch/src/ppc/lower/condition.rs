//! The meaning of the instructions that use bits of the condition register as data. Each bit is a
//! register of the IR, and so has its own dependencies.

use crate::ir::{BinOp, Builder, Operand, Width};
use crate::ppc::{ConditionBit, ConditionField, ConditionOp, SetOp};

/// `isel`. Unlike Arm's select, it has an ordinary dependency on all three of its inputs.
pub(super) fn select(
    ir: &mut Builder,
    bit: ConditionBit,
    then: Operand,
    otherwise: Operand,
) -> Operand {
    // Even an address can be multiplied by 0 or 1.
    let is_clear = ir.negate(bit.reg());
    let if_set = ir.binary(BinOp::Mul, then, bit.reg());
    let if_clear = ir.binary(BinOp::Mul, otherwise, is_clear);
    ir.binary(BinOp::Or, if_set, if_clear)
}

/// `setbc` and its kin.
pub(super) fn as_number(ir: &mut Builder, op: SetOp, bit: ConditionBit) -> Operand {
    match op {
        SetOp::Setbc => bit.reg().into(),
        SetOp::Setbcr => ir.negate(bit.reg()),
        SetOp::Setnbc => ir.binary(BinOp::Sub, 0, bit.reg()),
        SetOp::Setnbcr => ir.binary(BinOp::Sub, bit.reg(), 1),
    }
}

/// `crand` and its kin.
pub(super) fn logic(
    ir: &mut Builder,
    op: ConditionOp,
    left: ConditionBit,
    right: ConditionBit,
) -> Operand {
    let mut right = right.reg().into();
    if matches!(op, ConditionOp::Andc | ConditionOp::Orc) {
        right = ir.negate(right);
    }
    let combination = match op {
        ConditionOp::And | ConditionOp::Andc | ConditionOp::Nand => BinOp::And,
        ConditionOp::Or | ConditionOp::Orc | ConditionOp::Nor => BinOp::Or,
        ConditionOp::Xor | ConditionOp::Eqv => BinOp::Xor,
    };
    let result = ir.binary(combination, left.reg(), right);
    if matches!(op, ConditionOp::Nand | ConditionOp::Nor | ConditionOp::Eqv) {
        ir.negate(result)
    } else {
        result
    }
}

/// The bits that the IR has of the fields in a mask.
fn bits_of(fields: u8) -> impl Iterator<Item = ConditionBit> {
    ConditionField::all_in(fields).flat_map(|field| {
        let positions = 0..field.bits().len() as u8;
        positions.map(move |position| ConditionBit::of(field, position))
    })
}

/// How far a bit is from the bottom of the word that holds the condition register.
fn height(bit: ConditionBit) -> i64 {
    31 - i64::from(bit.0)
}

/// The word of the condition register, or of only one `field`, on which alone it then depends.
///
/// A comparison copies its overflow bit from `XER`, where a thread may find anything.
pub(super) fn gather(ir: &mut Builder, field: Option<ConditionField>) -> Operand {
    let mut word = 0.into();
    let mut gathered = 0;
    for bit in bits_of(field.map_or(u8::MAX, ConditionField::mask)) {
        let placed = ir.binary(BinOp::ShiftLeft, bit.reg(), height(bit));
        word = ir.binary(BinOp::Or, placed, word);
        gathered |= 1 << height(bit);
    }
    if field.is_some() {
        let what = "more of the result of `mfocrf` than its less, greater and equal bits";
        ir.undefined(word, !gathered, what)
    } else {
        let what = "an overflow bit in the result of `mfcr`";
        ir.undefined(word, Width::Word.mask() & !gathered, what)
    }
}

/// Sets the fields in a mask from their places in `word`.
pub(super) fn scatter(ir: &mut Builder, fields: u8, word: Operand) {
    for bit in bits_of(fields) {
        let lowered = ir.binary(BinOp::ShiftRight, word, height(bit));
        let value = ir.binary(BinOp::And, lowered, 1);
        ir.assign(bit.reg(), value);
    }
}
