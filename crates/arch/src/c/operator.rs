//! What C's infix operators compute, given the types of their operands.

use super::statement::FunctionLowering;
use super::syntax::{Comparison, Infix};
use super::types::{CType, ELEMENT_BYTES, Typed};
use crate::ir::{BinOp, Builder};
use crate::lower::PointerAction;

impl FunctionLowering<'_, '_> {
    /// `left op right`, with both sides already evaluated.
    pub fn apply(&mut self, op: Infix, left: Typed, right: Typed) -> Typed {
        match op {
            Infix::Arithmetic(op @ (BinOp::Add | BinOp::Sub)) if left.ty.is_pointer() => {
                self.pointer_arithmetic(op, left, right)
            }
            Infix::Arithmetic(BinOp::Add) if right.ty.is_pointer() => {
                self.pointer_arithmetic(BinOp::Add, right, left)
            }
            Infix::Arithmetic(op @ (BinOp::ShiftLeft | BinOp::ShiftRightSigned)) => {
                shift(self.ir, op, left, right)
            }
            Infix::Arithmetic(op) => arithmetic(self.ir, op, left, right),
            Infix::AndNot => {
                let inverted = arithmetic(self.ir, BinOp::Xor, right, Typed::int(-1));
                arithmetic(self.ir, BinOp::And, left, inverted)
            }
            Infix::Compare(comparison) => compare(self.ir, comparison, left, right),
            Infix::And => logical(self.ir, BinOp::And, left, right),
            Infix::Or => logical(self.ir, BinOp::Or, left, right),
        }
    }

    /// `pointer + other` or `pointer - other`, which count in elements.
    fn pointer_arithmetic(&mut self, op: BinOp, pointer: Typed, other: Typed) -> Typed {
        // The check of pointers' types finds where this one may point from a register's final
        // values, so it needs a register that nothing else overwrites.
        let kept = self.ir.fresh_register();
        self.ir.assign(kept, pointer.operand);
        self.note_use(pointer.ty.target(), PointerAction::Arithmetic(kept));

        let ir = &mut *self.ir;
        if !other.ty.is_pointer() {
            let offset = ir.binary(BinOp::Mul, other.operand, ELEMENT_BYTES);
            let operand = ir.binary(op, pointer.operand, offset);
            Typed { operand, ..pointer }
        } else if op == BinOp::Sub {
            let bytes = ir.binary(BinOp::Sub, pointer.operand, other.operand);
            let elements = ir.binary(BinOp::Div, bytes, ELEMENT_BYTES);
            Typed::int(elements)
        } else {
            arithmetic(ir, op, pointer, other)
        }
    }
}

/// The operation that does on values of type `ty` what `op` does on signed ones.
fn at_type(op: BinOp, ty: CType) -> BinOp {
    if !ty.is_unsigned() {
        return op;
    }
    match op {
        BinOp::Div => BinOp::DivUnsigned,
        BinOp::Rem => BinOp::RemUnsigned,
        BinOp::Less => BinOp::LessUnsigned,
        BinOp::ShiftRightSigned => BinOp::ShiftRight,
        _ => op,
    }
}

/// An operation on both operands, converted to their common type.
fn arithmetic(ir: &mut Builder, op: BinOp, left: Typed, right: Typed) -> Typed {
    let ty = left.ty.common(right.ty);
    let left = left.convert(ir, ty);
    let right = right.convert(ir, ty);
    let wide = ir.binary(at_type(op, ty), left.operand, right.operand);
    Typed::wrapped(ir, wide, ty)
}

/// A shift has the promoted type of its value, whatever that of its count.
fn shift(ir: &mut Builder, op: BinOp, value: Typed, count: Typed) -> Typed {
    let ty = value.ty.common(CType::INT);
    let wide = ir.binary(at_type(op, ty), value.operand, count.operand);
    Typed::wrapped(ir, wide, ty)
}

fn compare(ir: &mut Builder, comparison: Comparison, left: Typed, right: Typed) -> Typed {
    let ty = left.ty.common(right.ty);
    let left = left.convert(ir, ty).operand;
    let right = right.convert(ir, ty).operand;
    let less = at_type(BinOp::Less, ty);
    let holds = match comparison {
        Comparison::Equal => ir.binary(BinOp::Eq, left, right),
        Comparison::NotEqual => ir.binary(BinOp::Ne, left, right),
        Comparison::Less => ir.binary(less, left, right),
        Comparison::Greater => ir.binary(less, right, left),
        Comparison::LessOrEqual => {
            let is_greater = ir.binary(less, right, left);
            ir.negate(is_greater)
        }
        Comparison::GreaterOrEqual => {
            let is_less = ir.binary(less, left, right);
            ir.negate(is_less)
        }
    };
    Typed::int(holds)
}

/// `op`, which is `And` or `Or`, on the truth of both operands.
fn logical(ir: &mut Builder, op: BinOp, left: Typed, right: Typed) -> Typed {
    let left_holds = ir.binary(BinOp::Ne, left.operand, 0);
    let right_holds = ir.binary(BinOp::Ne, right.operand, 0);
    let holds = ir.binary(op, left_holds, right_holds);
    Typed::int(holds)
}
