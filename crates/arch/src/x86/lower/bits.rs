//! The meaning of shifts, rotations and tests of one bit.

use super::{ResolvedOperand, SizedOperation, undefine};
use crate::carry::Calculation;
use crate::ir::{self, BinOp, Builder, Width, Word};
use crate::x86::{BinaryOp, CARRY_FLAG, OVERFLOW_FLAG, SIGN_FLAG};

/// The count of a shift or a rotation.
struct Count {
    /// The bits of it that the machine looks at.
    value: ir::Operand,
    /// The most that they can be.
    largest: i64,
}

impl SizedOperation {
    /// Below 64 bits a count has five bits, even for a byte, so it can pass the width.
    fn count(self, ir: &mut Builder, written: ir::Operand) -> Count {
        let mask = if self.width == Width::Double { 63 } else { 31 };
        let value = ir.binary(BinOp::And, written, mask);
        let largest = match value {
            ir::Operand::Const(Word::Int(constant)) => constant,
            _ => mask,
        };
        Count { value, largest }
    }

    /// Shifts, and sets the flags unless the count is 0.
    pub(super) fn shift(
        self,
        ir: &mut Builder,
        op: BinOp,
        mut value: ir::Operand,
        count: ir::Operand,
    ) -> ir::Operand {
        let count = self.count(ir, count);
        if op == BinOp::ShiftRightSigned {
            value = ir.sign_extend(value, self.width);
        }
        let shift = self.calculate(ir, op, value, count.value);
        let set_flags = |ir: &mut Builder| {
            self.set_zero_and_sign(ir, shift);
            self.set_carry_of_shift(ir, shift, count.largest);
            self.set_overflow_of_shift(ir, shift, count.largest);
        };
        ir.when(count.value, set_flags, |_| {});
        shift.result
    }

    /// The carry flag gets the last bit shifted out. `shl` and `shr` define it only for a count
    /// below the width.
    fn set_carry_of_shift(self, ir: &mut Builder, shift: Calculation, largest_count: i64) {
        let one_less = ir.binary(BinOp::Sub, shift.right, 1);
        let mut last_out = ir.binary(shift.op, shift.left, one_less);
        if shift.op == BinOp::ShiftLeft {
            last_out = ir.top_bit(last_out, self.width);
        }
        let mut carry = ir.binary(BinOp::And, last_out, 1);
        if shift.op != BinOp::ShiftRightSigned && largest_count >= self.width.bits().into() {
            let what = "the carry flag of a shift whose count may reach the width";
            carry = ir.undefined(carry, 1, what);
        }
        ir.assign(CARRY_FLAG, carry);
    }

    /// The overflow flag says whether the sign changed. Only a count of 1 defines it.
    fn set_overflow_of_shift(self, ir: &mut Builder, shift: Calculation, largest_count: i64) {
        let mut overflow = match shift.op {
            BinOp::ShiftLeft => ir.binary(BinOp::Xor, SIGN_FLAG, CARRY_FLAG),
            BinOp::ShiftRight => ir.top_bit(shift.left, self.width),
            _ => 0.into(),
        };
        if largest_count > 1 {
            let what = "the overflow flag of a shift whose count may be over 1";
            overflow = ir.undefined(overflow, 1, what);
        }
        ir.assign(OVERFLOW_FLAG, overflow);
    }

    /// `rol` or `ror`. Unless the count is 0, the carry flag gets the last bit that went round, and
    /// the overflow flag says whether the sign changed.
    pub(super) fn rotate(
        self,
        ir: &mut Builder,
        op: BinaryOp,
        value: ir::Operand,
        count: ir::Operand,
    ) -> ir::Operand {
        let count = self.count(ir, count);
        let mut leftwards = count.value;
        if op == BinaryOp::Ror {
            leftwards = ir.binary(BinOp::Sub, 0, leftwards);
        }
        let leftwards = ir.binary(BinOp::And, leftwards, i64::from(self.width.bits() - 1));
        let result = ir.rotate_left(value, leftwards, self.width);
        let set_flags = |ir: &mut Builder| {
            let carry = if op == BinaryOp::Ror {
                ir.top_bit(result, self.width)
            } else {
                ir.binary(BinOp::And, result, 1)
            };
            ir.assign(CARRY_FLAG, carry);
            if count.largest > 1 {
                let what = "the overflow flag of a rotation whose count may be over 1";
                return undefine(ir, &[OVERFLOW_FLAG], what);
            }
            let changed = ir.binary(BinOp::Xor, value, result);
            let overflow = ir.top_bit(changed, self.width);
            ir.assign(OVERFLOW_FLAG, overflow);
        };
        ir.when(count.value, set_flags, |_| {});
        result
    }

    /// The operand that holds the bit whose `number` is in a register. In memory that number has a
    /// sign, and may reach beyond the operand that is written.
    pub(super) fn part_with_bit(
        self,
        ir: &mut Builder,
        written: ResolvedOperand,
        number: ir::Operand,
    ) -> ResolvedOperand {
        let ResolvedOperand::Memory(address) = written else {
            return written;
        };
        let number = ir.sign_extend(number, self.width);
        let byte = ir.binary(BinOp::ShiftRightSigned, number, 3);
        let offset = ir.binary(BinOp::And, byte, -i64::from(self.width.bytes()));
        ResolvedOperand::Memory(ir.binary(BinOp::Add, address, offset))
    }

    /// Copies a bit of `value` to the carry flag, and gives the value with that bit changed by `op`.
    pub(super) fn bit_test(
        self,
        ir: &mut Builder,
        op: BinaryOp,
        value: ir::Operand,
        number: ir::Operand,
    ) -> ir::Operand {
        let number = ir.binary(BinOp::And, number, i64::from(self.width.bits() - 1));
        let mask = ir.binary(BinOp::ShiftLeft, 1, number);
        let bit = ir.binary(BinOp::And, value, mask);
        let is_set = ir.binary(BinOp::Ne, bit, 0);
        ir.assign(CARRY_FLAG, is_set);
        let what = "the sign or the overflow flag of a test of one bit";
        undefine(ir, &[SIGN_FLAG, OVERFLOW_FLAG], what);
        match op {
            BinaryOp::Bts => ir.binary(BinOp::Or, value, mask),
            BinaryOp::Btr => ir.binary(BinOp::Xor, value, bit),
            BinaryOp::Btc => ir.binary(BinOp::Xor, value, mask),
            _ => value,
        }
    }
}
