//! Sets of events, in the narrowest word that holds a test's events.

use crate::EventId;
use std::ops::{BitAnd, BitOr, Not};

/// A set of small numbers, usually events, which is also one row of a square matrix.
///
/// Indices are taken modulo [`Row::BITS`]. That changes no valid one, and lets the compiler leave
/// out the checks on bounds.
pub(crate) trait Row:
    Copy + Eq + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> + 'static
{
    /// As many rows as a row has bits.
    type Rows: Copy + AsRef<[Self]> + AsMut<[Self]>;
    /// How many members there is room for.
    const BITS: usize;
    /// The empty set.
    const NONE: Self;
    /// The rows of the empty relation.
    const NO_ROWS: Self::Rows;
    /// Row `i` holds only `i`.
    const DIAGONAL: &'static Self::Rows;

    /// Takes out the lowest member, and gives it. There must be one.
    fn pop(&mut self) -> usize;

    /// The set of one member.
    #[inline(always)]
    fn only(index: impl Into<usize>) -> Self {
        Self::DIAGONAL.as_ref()[index.into() % Self::BITS]
    }

    #[inline(always)]
    fn is_none(self) -> bool {
        self == Self::NONE
    }

    #[inline(always)]
    fn with(self, index: impl Into<usize>) -> Self {
        self | Self::only(index)
    }

    #[inline(always)]
    fn without(self, index: impl Into<usize>) -> Self {
        self & !Self::only(index)
    }

    #[inline(always)]
    fn has(self, index: impl Into<usize>) -> bool {
        !(self & Self::only(index)).is_none()
    }

    /// Its members, from the lowest.
    #[inline(always)]
    fn members(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || (!self.is_none()).then(|| self.pop() % Self::BITS))
    }

    /// The members of a set of events.
    #[inline(always)]
    fn events(self) -> impl Iterator<Item = EventId> {
        self.members().map(EventId::new)
    }

    fn of(members: impl IntoIterator<Item = impl Into<usize>>) -> Self {
        members.into_iter().fold(Self::NONE, Self::with)
    }
}

/// Makes rows of the built-in integers.
macro_rules! words {
    ($($word:ty),*) => {$(
        impl Row for $word {
            type Rows = [Self; Self::BITS as usize];
            const BITS: usize = Self::BITS as usize;
            const NONE: Self = 0;
            const NO_ROWS: Self::Rows = [0; _];
            const DIAGONAL: &'static Self::Rows = &{
                let mut rows = Self::NO_ROWS;
                let mut index = 0;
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

/// How many words a [`Wide`] row has.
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
        let mut rows = Self::NO_ROWS;
        let mut index = 0;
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
