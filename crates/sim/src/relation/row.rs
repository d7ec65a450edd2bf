//! Sets of events, in the narrowest word that holds a test's events.

use crate::EventId;
use std::fmt::Debug;
use std::ops::{BitAnd, BitOr, Not};

/// A set of small numbers, usually events, which is also one row of a square matrix.
///
/// Indices are taken modulo [`Row::BITS`]. That changes no valid one, and lets the compiler leave
/// out the checks on bounds.
pub(crate) trait Row:
    Copy
    + Eq
    + Debug
    + Send
    + Sync
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Not<Output = Self>
    + 'static
{
    /// As many rows as a row has bits.
    type Rows: Copy + Send + Sync + AsRef<[Self]> + AsMut<[Self]>;
    /// What follows the rows of a matrix, to give it a good place in the caches.
    type Spacer: Copy + Send + Sync;
    const SPACER: Self::Spacer;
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

    /// The numbers from 0 up to, but not including, `end`, which may be [`Row::BITS`].
    fn below(end: usize) -> Self;

    /// Given the set of one number, the set of it and all that are higher.
    fn upwards(self) -> Self;

    /// How many members it has.
    fn count(self) -> usize;

    /// Its highest member.
    fn last(self) -> Option<usize>;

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

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct HalfLine(#[expect(dead_code, reason = "it only takes up room")] u8);

/// One of these after each large matrix keeps the same row of many matrices from falling into one
/// set of the cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct CacheLine(#[expect(dead_code, reason = "it only takes up room")] u8);

/// Makes rows of the built-in integers, each with its spacer.
macro_rules! words {
    ($($word:ty: $line:ident, $lines:literal);*) => {$(
        impl Row for $word {
            type Rows = [Self; Self::BITS as usize];
            type Spacer = [$line; $lines];
            const SPACER: Self::Spacer = [$line(0); $lines];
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

            #[inline(always)]
            fn below(end: usize) -> Self {
                !Self::MAX.unbounded_shl(end as u32)
            }

            #[inline(always)]
            fn upwards(self) -> Self {
                self.wrapping_neg()
            }

            #[inline(always)]
            fn count(self) -> usize {
                self.count_ones() as usize
            }

            #[inline(always)]
            fn last(self) -> Option<usize> {
                self.checked_ilog2().map(|highest| highest as usize)
            }
        }
    )*};
}

words!(u16: HalfLine, 0; u32: CacheLine, 0; u64: CacheLine, 0; u128: CacheLine, 1);

/// A row of several words, for the largest tests.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Wide<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> PartialEq for Wide<WORDS> {
    /// The derived comparison would go through memory.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let mut differences = 0;
        for index in 0..WORDS {
            differences |= self.0[index] ^ other.0[index];
        }
        differences == 0
    }
}

impl<const WORDS: usize> BitAnd for Wide<WORDS> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl<const WORDS: usize> BitOr for Wide<WORDS> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl<const WORDS: usize> Not for Wide<WORDS> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(std::array::from_fn(|index| !self.0[index]))
    }
}

/// Makes rows of these numbers of words.
macro_rules! wide {
    ($($words:literal),*) => {$(
        impl Row for Wide<$words> {
            type Rows = [Self; 64 * $words];
            type Spacer = CacheLine;
            const SPACER: Self::Spacer = CacheLine(0);
            const BITS: usize = 64 * $words;
            const NONE: Self = Self([0; _]);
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

            #[inline(always)]
            fn below(end: usize) -> Self {
                Self(std::array::from_fn(|word| u64::below(end.saturating_sub(64 * word))))
            }

            #[inline(always)]
            fn upwards(mut self) -> Self {
                !Self::below(self.pop())
            }

            #[inline(always)]
            fn members(self) -> impl Iterator<Item = usize> {
                let mut index = 0;
                let mut word = self.0[0];
                std::iter::from_fn(move || {
                    while word == 0 {
                        index += 1;
                        word = *self.0.get(index)?;
                    }
                    Some(64 * index + word.pop())
                })
            }

            #[inline(always)]
            fn count(self) -> usize {
                self.0.iter().map(|word| word.count()).sum()
            }

            #[inline(always)]
            fn last(self) -> Option<usize> {
                let word = self.0.iter().rposition(|&word| word != 0)?;
                Some(64 * word + self.0[word].last()?)
            }

        }
    )*};
}

wide!(4, 8);
