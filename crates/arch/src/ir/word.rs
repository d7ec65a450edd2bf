//! The values that programs compute with, and arithmetic on them.

/// The address of every location is a multiple of this.
const ALIGNMENT: i64 = 8;
const ALIGNMENT_MASK: i64 = -ALIGNMENT;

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

    /// The base-2 logarithm of the size in bytes: 0 for a byte, up to 3. Machines encode sizes so,
    /// and it is also the position in [`ALL`](Self::ALL).
    pub(crate) fn log2_bytes(self) -> u32 {
        self.bytes().ilog2()
    }

    /// A word in which that many low bits are set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (u64::BITS - self.bits())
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
    /// The high 64 bits of the whole product.
    MulHigh,
    MulHighUnsigned,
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
    /// Of as many low bits as the right operand says, how many at the top are 0.
    LeadingZeros,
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

    /// The result of `a op b` for two numbers.
    #[inline]
    fn on_numbers(self, a: i64, b: i64) -> Option<i64> {
        let unsigned_a = a as u64;
        let unsigned_b = b as u64;
        // An extension shifts out the bits above the `b` that it keeps, and then shifts back.
        let dropped_bits = u64::BITS.wrapping_sub(b as u32);
        let kept_at_top = a.wrapping_shl(dropped_bits);
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => ((i128::from(a) * i128::from(b)) >> u64::BITS) as i64,
            Self::MulHighUnsigned => {
                ((u128::from(unsigned_a) * u128::from(unsigned_b)) >> u64::BITS) as i64
            }
            Self::Div | Self::Rem if b == 0 => return None,
            Self::Div => a.wrapping_div(b),
            Self::Rem => a.wrapping_rem(b),
            Self::DivUnsigned => unsigned_a.checked_div(unsigned_b)? as i64,
            Self::RemUnsigned => unsigned_a.checked_rem(unsigned_b)? as i64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b as u32),
            Self::ShiftRight => unsigned_a.wrapping_shr(b as u32) as i64,
            Self::ShiftRightSigned => a.wrapping_shr(b as u32),
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessUnsigned => (unsigned_a < unsigned_b).into(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::MinUnsigned => unsigned_a.min(unsigned_b) as i64,
            Self::MaxUnsigned => unsigned_a.max(unsigned_b) as i64,
            Self::ZeroExtend => (kept_at_top as u64).wrapping_shr(dropped_bits) as i64,
            Self::SignExtend => kept_at_top.wrapping_shr(dropped_bits),
            Self::LeadingZeros => b.min(kept_at_top.leading_zeros().into()),
        })
    }

    /// The result when an operand is an address or is unresolved, where an identity gives one.
    fn on_symbols(self, left: Word, right: Word) -> Option<Word> {
        use Word::{Address, Int, Unresolved};
        if left == right
            && let Some(result) = self.on_equals()
        {
            return Some(Int(result));
        }
        Some(match (self, left, right) {
            // Equal operands were dealt with above, and a symbol equals nothing but itself.
            (Self::Eq, ..) => Int(0),
            (Self::Ne, ..) => Int(1),
            // With the number on the right, the rules below need no mirror images.
            (_, Int(_), _) if self.commutes() => return self.on_symbols(right, left),
            (_, _, Int(number)) if self.keeps_left(number) => left,
            (Self::And | Self::Mul, _, Int(0)) => Int(0),
            (Self::And | Self::Or, ..) if left == right => left,
            // An address fits 32 bits, so only its offset wraps: adding 0xfffffffc goes back 4.
            (Self::ZeroExtend | Self::SignExtend, Address(loc, offset), Int(bits @ 32..)) => {
                Address(loc, Self::SignExtend.on_numbers(offset, bits)?)
            }
            // Every location is aligned, so the lowest bits of an address are those of its offset.
            (Self::And, Address(_, offset), Int(mask @ 0..ALIGNMENT)) => Int(offset & mask),
            (Self::And, Address(loc, offset), Int(mask @ ALIGNMENT_MASK..0)) => {
                Address(loc, offset & mask)
            }
            (Self::Or | Self::Xor, Address(loc, offset), Int(bits @ 0..ALIGNMENT)) => {
                Address(loc, self.on_numbers(offset, bits)?)
            }
            (Self::ZeroExtend | Self::SignExtend, Unresolved(_), _) => left,
            (Self::Add | Self::Sub, Address(loc, offset), Int(number)) => {
                Address(loc, self.on_numbers(offset, number)?)
            }
            (_, Address(left_loc, left_offset), Address(right_loc, right_offset))
                if left_loc == right_loc =>
            {
                match self {
                    Self::Sub => Int(left_offset.wrapping_sub(right_offset)),
                    Self::Less | Self::LessUnsigned => Int((left_offset < right_offset).into()),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
