//! The fields of a 32-bit instruction, from which the encoders build their words.

/// A run of bits in a word.
#[derive(Clone, Copy)]
pub(crate) struct BitField {
    lowest: u32,
    width: u32,
}

impl BitField {
    /// The bits from `highest` down to `lowest`, where bit 0 is the least significant.
    pub const fn new(highest: u32, lowest: u32) -> Self {
        Self {
            lowest,
            width: highest - lowest + 1,
        }
    }

    /// The one bit at `position`.
    pub const fn bit(position: u32) -> Self {
        Self::new(position, position)
    }

    fn low_mask(self) -> u32 {
        u32::MAX >> (u32::BITS - self.width)
    }

    /// A word that has the low bits of `value` in this field, and zeros elsewhere.
    pub fn with(self, value: impl Into<u32>) -> u32 {
        (value.into() & self.low_mask()) << self.lowest
    }

    /// The same for a number without a sign, if the field can hold it.
    pub fn with_unsigned(self, value: i64) -> Option<u32> {
        let fits = (0..1 << self.width).contains(&value);
        fits.then(|| self.with(value as u32))
    }

    /// The same for a number in two's complement, if the field can hold it.
    pub fn with_signed(self, value: i64) -> Option<u32> {
        fits_signed(value, self.width).then(|| self.with(value as u32))
    }
}

/// Whether `bits` bits hold a number with its sign.
pub(crate) fn fits_signed(value: i64, bits: u32) -> bool {
    let limit = 1 << (bits - 1);
    (-limit..limit).contains(&value)
}

/// The number that the low `bits` of `value` make in two's complement.
pub(crate) fn sign_extended(value: i64, bits: u32) -> i64 {
    let dropped = i64::BITS - bits;
    (value << dropped) >> dropped
}
