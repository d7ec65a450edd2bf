//! The values that programs compute with, and arithmetic on them.

/// A memory location: an index into [`Program::locations`](crate::Program::locations).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc(pub u16);

impl Loc {
    /// Its position among a program's locations.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The size of an access, or of part of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    /// 8 bits.
    Byte = 1,
    /// 16 bits.
    Half = 2,
    /// 32 bits.
    Word = 4,
    /// 64 bits.
    Double = 8,
}

impl Width {
    /// Every width, from the narrowest.
    pub const ALL: [Width; 4] = [Width::Byte, Width::Half, Width::Word, Width::Double];

    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        self as u32
    }

    /// The size in bits.
    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }
}

/// What a register or a memory cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Word {
    /// 64 bits.
    Int(i64),
    /// The address of a location, plus an offset in bytes. It equals no number.
    Address(Loc, i64),
    /// A value that only justifies itself. It equals only itself.
    Unresolved(u32),
}

/// An operation on two 64-bit words. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// Division has no result when the divisor is 0.
    Div,
    DivUnsigned,
    Rem,
    RemUnsigned,
    And,
    Or,
    Xor,
    /// Shifts take their count modulo 64.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Eq,
    Ne,
    Less,
    LessUnsigned,
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
    /// Keeps as many low bits as the right operand says. An address is taken to fit 32.
    ZeroExtend,
    /// The same, and copies the highest of them upwards.
    SignExtend,
}

impl BinOp {
    /// The result, or `None` if there is none: a division by zero, or one that depends on where a
    /// location is.
    #[inline]
    pub fn apply(self, left: Word, right: Word) -> Option<Word> {
        match (left, right) {
            (Word::Int(left), Word::Int(right)) => self.on_numbers(left, right).map(Word::Int),
            _ => self.on_symbols(left, right),
        }
    }

    /// The result when both operands are the same value, if that alone decides it.
    pub fn on_equals(self) -> Option<i64> {
        match self {
            Self::Sub | Self::Xor | Self::Ne | Self::Less | Self::LessUnsigned => Some(0),
            Self::Eq => Some(1),
            _ => None,
        }
    }

    /// Whether the result is the left operand, whatever that is, when the right one is `right`.
    pub fn keeps_left(self, right: i64) -> bool {
        match self {
            Self::Add | Self::Sub | Self::Or | Self::Xor => right == 0,
            Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned => right % 64 == 0,
            Self::Mul | Self::Div | Self::DivUnsigned => right == 1,
            Self::And => right == -1,
            Self::ZeroExtend | Self::SignExtend => right == 64,
            _ => false,
        }
    }

    /// Whether the operands can be swapped.
    pub fn commutes(self) -> bool {
        matches!(
            self,
            Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::Eq | Self::Ne
        )
    }

    #[inline]
    fn on_numbers(self, a: i64, b: i64) -> Option<i64> {
        let (ua, ub) = (a as u64, b as u64);
        let spare = 64u32.wrapping_sub(b as u32);
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div | Self::Rem if b == 0 => return None,
            Self::Div => a.wrapping_div(b),
            Self::Rem => a.wrapping_rem(b),
            Self::DivUnsigned => ua.checked_div(ub)? as i64,
            Self::RemUnsigned => ua.checked_rem(ub)? as i64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b as u32),
            Self::ShiftRight => ua.wrapping_shr(b as u32) as i64,
            Self::ShiftRightSigned => a.wrapping_shr(b as u32),
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessUnsigned => (ua < ub).into(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::MinUnsigned => ua.min(ub) as i64,
            Self::MaxUnsigned => ua.max(ub) as i64,
            Self::ZeroExtend => ua.wrapping_shl(spare).wrapping_shr(spare) as i64,
            Self::SignExtend => a.wrapping_shl(spare).wrapping_shr(spare),
        })
    }

    fn on_symbols(self, left: Word, right: Word) -> Option<Word> {
        use Word::{Address, Int, Unresolved};
        if left == right
            && let Some(result) = self.on_equals()
        {
            return Some(Int(result));
        }
        Some(match (self, left, right) {
            (Self::Eq | Self::Ne, ..) => Int((self == Self::Ne).into()),
            (_, Int(_), _) if self.commutes() => return self.on_symbols(right, left),
            (_, _, Int(number)) if self.keeps_left(number) => left,
            (Self::And | Self::Mul, _, Int(0)) => Int(0),
            (Self::And | Self::Or, ..) if left == right => left,
            // An address fits 32 bits, so only its offset wraps: adding 0xfffffffc goes back 4.
            (Self::ZeroExtend | Self::SignExtend, Address(loc, offset), Int(bits @ 32..)) => {
                Address(loc, Self::SignExtend.on_numbers(offset, bits)?)
            }
            (Self::ZeroExtend | Self::SignExtend, Unresolved(_), _) => left,
            (Self::Add | Self::Sub, Address(loc, offset), Int(number)) => {
                Address(loc, self.on_numbers(offset, number)?)
            }
            (Self::Sub, Address(a, x), Address(b, y)) if a == b => Int(x.wrapping_sub(y)),
            (Self::Less | Self::LessUnsigned, Address(a, x), Address(b, y)) if a == b => {
                Int((x < y).into())
            }
            _ => return None,
        })
    }
}
