//! What C's operators compute, given the types of their operands.

use super::locals::is_in_registers;
use super::{Result, ThreadLowering, Typed};
use crate::c::types::CType;
use crate::ir::{BinOp, Operand, StopReason};
use crate::lower::PointerAction;
use litmuskit_c::syntax::{Infix, Prefix};
use litmuskit_format::Syntax;

/// In a test without objects, every variable and element in memory takes this many bytes, since
/// published tests keep pointers in any of them.
const ELEMENT_BYTES: u32 = 8;

impl ThreadLowering<'_, '_> {
    /// `op operand`, for an operator of arithmetic or logic.
    pub fn apply_prefix(&mut self, op: Prefix, operand: Typed) -> Result<Typed> {
        match op {
            Prefix::Plus => self.apply(Infix::Add, operand, Typed::int(0)),
            Prefix::Minus => self.apply(Infix::Sub, Typed::int(0), operand),
            Prefix::Invert => self.apply(Infix::BitXor, operand, Typed::int(-1)),
            Prefix::Not => self.apply(Infix::Equal, operand, Typed::int(0)),
            Prefix::Deref | Prefix::AddressOf => unreachable!("these are about places"),
        }
    }

    /// `left op right`, with both sides already evaluated.
    pub fn apply(&mut self, op: Infix, left: Typed, right: Typed) -> Result<Typed> {
        if self.is_structure(&left.ty) || self.is_structure(&right.ty) {
            return Err(Syntax::invalid("an operator cannot take a whole structure"));
        }
        Ok(match op {
            Infix::Add if left.ty.is_pointer() => {
                self.pointer_arithmetic(BinOp::Add, left, right)?
            }
            Infix::Add if right.ty.is_pointer() => {
                self.pointer_arithmetic(BinOp::Add, right, left)?
            }
            Infix::Sub if left.ty.is_pointer() => {
                self.pointer_arithmetic(BinOp::Sub, left, right)?
            }
            Infix::Add => self.arithmetic(BinOp::Add, left, right),
            Infix::Sub => self.arithmetic(BinOp::Sub, left, right),
            Infix::Mul => self.arithmetic(BinOp::Mul, left, right),
            Infix::Div => self.division(BinOp::Div, left, right),
            Infix::Rem => self.division(BinOp::Rem, left, right),
            Infix::BitAnd => self.arithmetic(BinOp::And, left, right),
            Infix::BitOr => self.arithmetic(BinOp::Or, left, right),
            Infix::BitXor => self.arithmetic(BinOp::Xor, left, right),
            Infix::ShiftLeft => self.shift(BinOp::ShiftLeft, left, &right),
            Infix::ShiftRight => self.shift(BinOp::ShiftRightSigned, left, &right),
            Infix::AndNot => {
                let inverted = self.arithmetic(BinOp::Xor, right, Typed::int(-1));
                self.arithmetic(BinOp::And, left, inverted)
            }
            Infix::Equal => self.compare(BinOp::Eq, left, right),
            Infix::NotEqual => self.compare(BinOp::Ne, left, right),
            Infix::Less => self.compare(BinOp::Less, left, right),
            Infix::Greater => self.compare(BinOp::Less, right, left),
            Infix::LessOrEqual => self.is_not_less(right, left),
            Infix::GreaterOrEqual => self.is_not_less(left, right),
            Infix::And => self.logical(BinOp::And, &left, &right),
            Infix::Or => self.logical(BinOp::Or, &left, &right),
        })
    }

    /// How many bytes apart the things are that a pointer points to.
    fn stride(&mut self, pointer: &Typed) -> Result<i64> {
        if self.has_objects() {
            return Ok(self.unit.records.room(&pointer.ty.target())?.size.into());
        }
        // The check of pointers' types finds where this one may point from a register's final
        // values, so it needs a register that nothing else overwrites.
        let kept = self.ir.fresh_register();
        self.ir.assign(kept, pointer.operand);
        self.note_use(&pointer.ty.target(), PointerAction::Arithmetic(kept));
        Ok(ELEMENT_BYTES.into())
    }

    /// `pointer + other` or `pointer - other`, which count in elements.
    fn pointer_arithmetic(&mut self, op: BinOp, pointer: Typed, other: Typed) -> Result<Typed> {
        let stride = self.stride(&pointer)?;
        if other.ty.is_pointer() && op == BinOp::Sub {
            let bytes = self.ir.binary(BinOp::Sub, pointer.operand, other.operand);
            let elements = self.ir.binary(BinOp::Div, bytes, stride);
            let ty = if self.has_objects() {
                CType::LONG
            } else {
                CType::INT
            };
            return Ok(Typed::new(elements, ty));
        }
        if other.ty.is_pointer() {
            return Ok(self.arithmetic(op, pointer, other));
        }
        // An array can stay in registers if its index is known in each round.
        if is_in_registers(pointer.operand) && other.operand.constant().is_none() {
            self.ask_to_unroll();
        }
        let offset = self.ir.binary(BinOp::Mul, other.operand, stride);
        let operand = self.ir.binary(op, pointer.operand, offset);
        Ok(Typed { operand, ..pointer })
    }

    /// `op` on both operands, converted to their common type, with that type.
    fn at_common_type(&mut self, op: BinOp, left: Typed, right: Typed) -> (Operand, CType) {
        let ty = left.ty.common(&right.ty);
        let left = self.convert(left, &ty);
        let right = self.convert(right, &ty);
        (
            self.ir
                .binary(at_type(op, &ty), left.operand, right.operand),
            ty,
        )
    }

    fn arithmetic(&mut self, op: BinOp, left: Typed, right: Typed) -> Typed {
        let (wide, ty) = self.at_common_type(op, left, right);
        Typed::new(self.wrap(wide, &ty), ty)
    }

    fn division(&mut self, op: BinOp, left: Typed, right: Typed) -> Typed {
        // In a test, a quotient that has no value is an error only if it is used.
        if self.unit.is_program {
            self.stop_unless(right.operand, StopReason::DivisionByZero);
        }
        self.arithmetic(op, left, right)
    }

    /// A shift has the promoted type of its value, whatever that of its count.
    fn shift(&mut self, op: BinOp, value: Typed, count: &Typed) -> Typed {
        let ty = value.ty.common(&CType::INT);
        let wide = self
            .ir
            .binary(at_type(op, &ty), value.operand, count.operand);
        Typed::new(self.wrap(wide, &ty), ty)
    }

    fn compare(&mut self, op: BinOp, left: Typed, right: Typed) -> Typed {
        let (holds, _) = self.at_common_type(op, left, right);
        Typed::int(holds)
    }

    fn is_not_less(&mut self, left: Typed, right: Typed) -> Typed {
        let is_less = self.compare(BinOp::Less, left, right);
        Typed::int(self.ir.negate(is_less.operand))
    }

    /// `op`, which is `And` or `Or`, on the truth of both operands.
    fn logical(&mut self, op: BinOp, left: &Typed, right: &Typed) -> Typed {
        let left_holds = self.ir.binary(BinOp::Ne, left.operand, 0);
        let right_holds = self.ir.binary(BinOp::Ne, right.operand, 0);
        Typed::int(self.ir.binary(op, left_holds, right_holds))
    }
}

/// The operation that does on values of type `ty` what `op` does on signed ones.
fn at_type(op: BinOp, ty: &CType) -> BinOp {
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
