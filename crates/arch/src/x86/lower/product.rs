//! The meaning of multiplication and division.

use super::{ResolvedOperand, SizedOperation, set_register, undefine};
use crate::ir::{BinOp, Builder, Operand, Width};
use crate::x86::{CARRY_FLAG, Gpr, OVERFLOW_FLAG, SIGN_FLAG, WideOp, ZERO_FLAG};

/// What the accumulator and its high half hold, or are to get. Either may have bits above the
/// operation's width.
#[derive(Clone, Copy)]
pub(super) struct Halves {
    pub low: Operand,
    high: Operand,
}

impl SizedOperation {
    /// `mul` and its kin.
    pub(super) fn wide(self, ir: &mut Builder, op: WideOp, operand: ResolvedOperand) {
        let accumulator = Gpr::accumulator(self.width);
        let high_half = Gpr::high_half(self.width);
        let source = self.read(ir, operand);
        let low = self.read(ir, ResolvedOperand::Register(accumulator));
        let result = match op {
            WideOp::Mul => self.unsigned_product(ir, low, source),
            WideOp::Imul => self.signed_product(ir, low, source),
            WideOp::Div | WideOp::Idiv => {
                let high = self.read(ir, ResolvedOperand::Register(high_half));
                let flags = [ZERO_FLAG, SIGN_FLAG, CARRY_FLAG, OVERFLOW_FLAG];
                undefine(ir, &flags, "a flag after a division");
                if op == WideOp::Div {
                    self.unsigned_division(ir, Halves { low, high }, source)
                } else {
                    self.signed_division(ir, Halves { low, high }, source)
                }
            }
        };
        set_register(ir, accumulator, result.low);
        set_register(ir, high_half, result.high);
    }

    /// Multiplies numbers with signs, and sets the flags.
    pub(super) fn signed_product(self, ir: &mut Builder, left: Operand, right: Operand) -> Halves {
        let left = ir.sign_extend(left, self.width);
        let right = ir.sign_extend(right, self.width);
        let product = self.product(ir, BinOp::MulHigh, left, right);
        let sign = self.copies_of_sign(ir, product.low);
        let overflows = ir.binary(BinOp::Ne, product.high, sign);
        set_flags_of_product(ir, overflows);
        product
    }

    fn unsigned_product(self, ir: &mut Builder, left: Operand, right: Operand) -> Halves {
        let product = self.product(ir, BinOp::MulHighUnsigned, left, right);
        let overflows = ir.binary(BinOp::Ne, product.high, 0);
        set_flags_of_product(ir, overflows);
        product
    }

    /// The product of factors that are extended to 64 bits. `high_op` gives what lies above those.
    fn product(self, ir: &mut Builder, high_op: BinOp, left: Operand, right: Operand) -> Halves {
        let low = ir.binary(BinOp::Mul, left, right);
        let bits = i64::from(self.width.bits());
        let high = match high_op {
            _ if self.width == Width::Double => ir.binary(high_op, left, right),
            BinOp::MulHigh => ir.binary(BinOp::ShiftRightSigned, low, bits),
            _ => ir.binary(BinOp::ShiftRight, low, bits),
        };
        Halves { low, high }
    }

    /// 64 copies of the sign of a value.
    fn copies_of_sign(self, ir: &mut Builder, value: Operand) -> Operand {
        let extended = ir.sign_extend(value, self.width);
        ir.binary(BinOp::ShiftRightSigned, extended, 63)
    }

    /// The low 64 bits of the number that two halves make.
    fn joined(self, ir: &mut Builder, halves: Halves) -> Operand {
        if self.width == Width::Double {
            return halves.low;
        }
        let raised = ir.binary(BinOp::ShiftLeft, halves.high, i64::from(self.width.bits()));
        ir.binary(BinOp::Or, raised, halves.low)
    }

    /// The quotient, with the remainder above it. The machine traps if the quotient does not fit,
    /// as it does on dividing by 0. So the divisor is made 0 in that case, and also if the dividend
    /// needs more than the IR's 64 bits.
    fn unsigned_division(self, ir: &mut Builder, halves: Halves, divisor: Operand) -> Halves {
        let dividend = self.joined(ir, halves);
        let fits = if self.width == Width::Double {
            ir.is_zero(halves.high)
        } else {
            ir.binary(BinOp::LessUnsigned, halves.high, divisor)
        };
        let divisor = ir.binary(BinOp::Mul, divisor, fits);
        Halves {
            low: ir.binary(BinOp::DivUnsigned, dividend, divisor),
            high: ir.binary(BinOp::RemUnsigned, dividend, divisor),
        }
    }

    /// The same for numbers with signs.
    fn signed_division(self, ir: &mut Builder, halves: Halves, divisor: Operand) -> Halves {
        let divisor = ir.sign_extend(divisor, self.width);
        let mut dividend = self.joined(ir, halves);
        let fits = if self.width == Width::Double {
            let sign = self.copies_of_sign(ir, halves.low);
            let is_short = ir.binary(BinOp::Eq, halves.high, sign);
            let is_not_least = ir.binary(BinOp::Ne, dividend, i64::MIN);
            let is_not_minus_one = ir.binary(BinOp::Ne, divisor, -1);
            let has_quotient = ir.binary(BinOp::Or, is_not_least, is_not_minus_one);
            ir.binary(BinOp::And, is_short, has_quotient)
        } else {
            dividend = ir.binary(
                BinOp::SignExtend,
                dividend,
                i64::from(2 * self.width.bits()),
            );
            let quotient = ir.binary(BinOp::Div, dividend, divisor);
            let kept = ir.sign_extend(quotient, self.width);
            ir.binary(BinOp::Eq, kept, quotient)
        };
        let divisor = ir.binary(BinOp::Mul, divisor, fits);
        Halves {
            low: ir.binary(BinOp::Div, dividend, divisor),
            high: ir.binary(BinOp::Rem, dividend, divisor),
        }
    }
}

/// A product defines only two flags, which both say whether it `overflows` its low half.
fn set_flags_of_product(ir: &mut Builder, overflows: Operand) {
    ir.assign(CARRY_FLAG, overflows);
    ir.assign(OVERFLOW_FLAG, overflows);
    undefine(
        ir,
        &[ZERO_FLAG, SIGN_FLAG],
        "the zero or the sign flag of a product",
    );
}
