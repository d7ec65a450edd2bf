//! C's types, as far as they decide values: widths, signs and pointers.

use crate::Type;
use crate::ir::{BinOp, Builder, Operand, Width};

/// Every variable and element in memory takes this many bytes, since tests keep pointers in any of
/// them.
pub(super) const ELEMENT_BYTES: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType {
    /// The integer type at the end of the pointers; none for `void`, a `struct` or an undeclared
    /// name.
    pub base: Option<Type>,
    pub is_bool: bool,
    pub pointers: u8,
}

impl CType {
    pub const UNKNOWN: Self = Self {
        base: None,
        is_bool: false,
        pointers: 0,
    };
    pub const INT: Self = Self::integer(Width::Word, true);

    pub const fn integer(width: Width, signed: bool) -> Self {
        Self {
            base: Some(Type {
                width,
                signed,
                declared: true,
            }),
            ..Self::UNKNOWN
        }
    }

    /// What it points to.
    pub fn target(self) -> Self {
        self.pointers
            .checked_sub(1)
            .map_or(Self::UNKNOWN, |pointers| Self { pointers, ..self })
    }

    pub fn pointer(self) -> Self {
        Self {
            pointers: self.pointers.saturating_add(1),
            ..self
        }
    }

    /// The integer type that it is, if it is one.
    pub fn number(self) -> Option<Type> {
        self.base.filter(|_| self.pointers == 0)
    }

    pub fn is_unsigned(self) -> bool {
        self.number().is_some_and(|number| !number.signed)
    }

    /// The type that arithmetic on the two is done in.
    pub fn common(self, other: Self) -> Self {
        let promoted = |ty: Type| {
            if ty.width < Width::Word {
                (Width::Word, false)
            } else {
                (ty.width, !ty.signed)
            }
        };
        match self
            .number()
            .zip(other.number())
            .map(|(a, b)| promoted(a).max(promoted(b)))
        {
            Some((width, unsigned)) => Self::integer(width, !unsigned),
            None => Self::UNKNOWN,
        }
    }

    /// Brings any 64 bits into the range of this type.
    pub fn wrap(self, ir: &mut Builder, value: Operand) -> Operand {
        match self.number() {
            Some(_) if self.is_bool => ir.binary(BinOp::Ne, value, 0),
            Some(number) if number.signed => ir.sign_extend(value, number.width),
            Some(number) => ir.zero_extend(value, number.width),
            None => value,
        }
    }
}

/// A value, in the range of its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Typed {
    pub operand: Operand,
    pub ty: CType,
}

impl Typed {
    pub fn int(operand: impl Into<Operand>) -> Self {
        Self {
            operand: operand.into(),
            ty: CType::INT,
        }
    }

    pub fn convert(self, ir: &mut Builder, ty: CType) -> Self {
        Self {
            operand: if ty == self.ty {
                self.operand
            } else {
                ty.wrap(ir, self.operand)
            },
            ty,
        }
    }
}
