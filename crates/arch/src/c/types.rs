//! C's types, as far as they decide values: widths, signs and pointers.

use crate::Type;
use crate::ir::{BinOp, Builder, Operand, Width, Word};

/// Every variable and element in memory takes this many bytes, since tests keep pointers in any of
/// them.
pub(super) const ELEMENT_BYTES: i64 = 8;

/// The type of a variable or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType {
    /// The integer type at the end of the pointers; none for `void`, a `struct` or an undeclared
    /// name.
    pub base: Option<Type>,
    /// Whether that type is `bool`, to which every number but 0 converts as 1.
    pub is_bool: bool,
    /// How many stars it has.
    pub pointers: u8,
}

impl CType {
    /// A type of which nothing is known. Converting to it changes no value.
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
        match self.pointers.checked_sub(1) {
            Some(pointers) => Self { pointers, ..self },
            None => Self::UNKNOWN,
        }
    }

    /// A pointer to it.
    pub fn pointer(self) -> Self {
        Self {
            pointers: self.pointers.saturating_add(1),
            ..self
        }
    }

    /// The integer type that it is, if it is one.
    pub fn number(self) -> Option<Type> {
        if self.is_pointer() { None } else { self.base }
    }

    pub fn is_pointer(self) -> bool {
        self.pointers > 0
    }

    pub fn is_unsigned(self) -> bool {
        self.number().is_some_and(|number| !number.signed)
    }

    /// The type that arithmetic on the two is done in.
    pub fn common(self, other: Self) -> Self {
        let (Some(left), Some(right)) = (self.number(), other.number()) else {
            return Self::UNKNOWN;
        };
        let promoted = |ty: Type| {
            if ty.width < Width::Word {
                Type::INT
            } else {
                ty
            }
        };
        // The wider type wins, and of two that are as wide, the unsigned one.
        let rank = |ty: &Type| (ty.width, !ty.signed);
        let winner = std::cmp::max_by_key(promoted(left), promoted(right), rank);
        Self::integer(winner.width, winner.signed)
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
    /// What stands for the value of a call that has none.
    pub const VOID: Self = Self {
        operand: Operand::Const(Word::Int(0)),
        ty: CType::INT,
    };

    /// A value of type `int`.
    pub fn int(operand: impl Into<Operand>) -> Self {
        Self {
            operand: operand.into(),
            ty: CType::INT,
        }
    }

    /// The value as C converts it to `ty`.
    pub fn convert(self, ir: &mut Builder, ty: CType) -> Self {
        if ty == self.ty {
            self
        } else {
            Self::wrapped(ir, self.operand, ty)
        }
    }

    /// Any 64 bits, brought into the range of `ty`.
    pub fn wrapped(ir: &mut Builder, value: Operand, ty: CType) -> Self {
        let operand = ty.wrap(ir, value);
        Self { operand, ty }
    }
}
