//! Sets of events, in the narrowest word that holds a test's events.

use std::ops::{BitAnd, BitOr, Not};

/// A set of events, which is also one row of a square matrix.
pub(crate) trait Row:
    Copy + Eq + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> + 'static
{
    /// As many rows as a row has bits.
    type Rows: Copy + AsRef<[Self]> + AsMut<[Self]>;
    const BITS: usize;
    const NONE: Self;
    const NO_ROWS: Self::Rows;
    /// Row `i` holds only `i`.
    const DIAGONAL: &'static Self::Rows;

    /// The lowest member, which it then loses. It must have one.
    fn pop(&mut self) -> usize;

    #[inline(always)]
    fn only(index: usize) -> Self {
        Self::DIAGONAL.as_ref()[index % Self::BITS]
    }

    #[inline(always)]
    fn is_none(self) -> bool {
        self == Self::NONE
    }

    #[inline(always)]
    fn with(self, index: usize) -> Self {
        self | Self::only(index)
    }

    #[inline(always)]
    fn without(self, index: usize) -> Self {
        self & !Self::only(index)
    }

    #[inline(always)]
    fn members(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || (!self.is_none()).then(|| self.pop() % Self::BITS))
    }

    fn of(members: impl IntoIterator<Item = usize>) -> Self {
        members.into_iter().fold(Self::NONE, Self::with)
    }
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Row for $word {
            type Rows = [Self; Self::BITS as usize];
            const BITS: usize = Self::BITS as usize;
            const NONE: Self = 0;
            const NO_ROWS: Self::Rows = [0; _];
            const DIAGONAL: &'static Self::Rows = &{
                let (mut rows, mut index) = (Self::NO_ROWS, 0);
                while index < rows.len() {
                    rows[index] = 1 << index;
                    index += 1;
                }
                rows
            };

            #[inline(always)]
            fn pop(&mut self) -> usize {
                let lowest = self.trailing_zeros() as usize;
                *self &= self.wrapping_sub(1);
                lowest
            }
        }
    )*};
}

words!(u16, u32, u64, u128);

const WORDS: usize = crate::MOST_EVENTS / 64;

/// A row for the largest tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wide([u64; WORDS]);

impl BitAnd for Wide {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl BitOr for Wide {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl Not for Wide {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

impl Row for Wide {
    type Rows = [Self; 64 * WORDS];
    const BITS: usize = 64 * WORDS;
    const NONE: Self = Self([0; WORDS]);
    const NO_ROWS: Self::Rows = [Self::NONE; _];
    const DIAGONAL: &'static Self::Rows = &{
        let (mut rows, mut index) = (Self::NO_ROWS, 0);
        while index < rows.len() {
            rows[index].0[index / 64] = 1 << (index % 64);
            index += 1;
        }
        rows
    };

    #[inline(always)]
    fn pop(&mut self) -> usize {
        let word = self.0.iter().position(|&word| word != 0).unwrap_or(0);
        64 * word + self.0[word].pop()
    }
}
