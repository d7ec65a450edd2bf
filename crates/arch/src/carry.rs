//! What a machine's flags say about a result: whether it is 0, and whether it fits.

use crate::ir::{BinOp, Builder, Operand, Width};

/// `result = left op right`. The result is zero-extended from `width`, and so are the operands of a
/// sum or a difference.
#[derive(Clone, Copy)]
pub(crate) struct Calculation {
    pub op: BinOp,
    pub width: Width,
    pub left: Operand,
    pub right: Operand,
    pub result: Operand,
}

impl Calculation {
    /// 1 if the result is 0.
    pub fn is_zero(self, ir: &mut Builder) -> Operand {
        if self.op == BinOp::Sub {
            // Two addresses have no difference, but they can be compared.
            ir.binary(BinOp::Eq, self.left, self.right)
        } else {
            ir.is_zero(self.result)
        }
    }

    /// 1 if a sum carries out of its width, or a difference borrows.
    pub fn wraps(self, ir: &mut Builder) -> Operand {
        if self.op == BinOp::Sub {
            ir.binary(BinOp::LessUnsigned, self.left, self.right)
        } else {
            ir.binary(BinOp::LessUnsigned, self.result, self.left)
        }
    }

    /// 1 if a sum or a difference of signed numbers does not fit its width.
    ///
    /// A sum overflows when its sign is that of neither operand. A difference does when the signs
    /// of its operands differ, and its own is not that of the left one.
    pub fn overflows(self, ir: &mut Builder) -> Operand {
        let left_differs = ir.binary(BinOp::Xor, self.left, self.result);
        let right_differs = if self.op == BinOp::Sub {
            ir.binary(BinOp::Xor, self.left, self.right)
        } else {
            ir.binary(BinOp::Xor, self.result, self.right)
        };
        let both_differ = ir.binary(BinOp::And, left_differs, right_differs);
        ir.top_bit(both_differ, self.width)
    }
}

/// A sum that also adds a carry, or a difference that also subtracts a borrow.
pub(crate) struct ChainedCalculation {
    /// The two operands, and the result of the whole.
    pub whole: Calculation,
    /// 1 if it carries or borrows in its turn.
    pub wraps: Operand,
}

impl ChainedCalculation {
    /// `left op right op carry`, on operands that are zero-extended from `width`.
    pub fn new(
        ir: &mut Builder,
        op: BinOp,
        width: Width,
        [left, right]: [Operand; 2],
        carry: Operand,
    ) -> Self {
        let mut calculate = |left, right| {
            let result = ir.binary(op, left, right);
            let result = ir.zero_extend(result, width);
            Calculation {
                op,
                width,
                left,
                right,
                result,
            }
        };
        let first = calculate(left, right);
        let second = calculate(first.result, carry);
        let first_wraps = first.wraps(ir);
        let second_wraps = second.wraps(ir);
        Self {
            whole: Calculation {
                result: second.result,
                ..first
            },
            wraps: ir.binary(BinOp::Or, first_wraps, second_wraps),
        }
    }
}
