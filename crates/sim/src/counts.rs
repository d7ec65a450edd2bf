//! How many executions end in each state.
//!
//! A test may have millions of states, nearly all of small numbers. So each is kept packed, with a
//! byte for such a number, and most then fit in the table itself.

use litmuskit_arch::ir::{Loc, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The byte that starts a word which is no small number. Each is followed by the word's parts, with
/// their highest bytes first, so that packed numbers are in the order of their values.
const NEGATIVE: u8 = 0;
const LARGE: u8 = u8::MAX - 2;
const ADDRESS: u8 = u8::MAX - 1;
const UNRESOLVED: u8 = u8::MAX;
/// The numbers that are one byte, which is one more than the number.
const SMALL: std::ops::Range<i64> = 0..LARGE as i64 - 1;

/// A final state.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct PackedState(SmallVec<[u8; 24]>);

impl PackedState {
    #[inline]
    fn of(state: &[Word]) -> Self {
        let mut bytes = SmallVec::new();
        for &word in state {
            match word {
                Word::Int(number) if SMALL.contains(&number) => bytes.push(number as u8 + 1),
                Word::Int(number) => {
                    bytes.push(if number < 0 { NEGATIVE } else { LARGE });
                    bytes.extend(number.to_be_bytes());
                }
                Word::Address(loc, offset) => {
                    bytes.push(ADDRESS);
                    bytes.extend(loc.0.to_be_bytes());
                    bytes.extend(offset.to_be_bytes());
                }
                Word::Unresolved(number) => {
                    bytes.push(UNRESOLVED);
                    bytes.extend(number.to_be_bytes());
                }
            }
        }
        Self(bytes)
    }

    fn words(&self) -> Box<[Word]> {
        let mut words = Vec::with_capacity(self.0.len());
        let mut rest = &self.0[..];
        while let Some(&first) = rest.split_off_first() {
            words.push(match first {
                NEGATIVE | LARGE => Word::Int(i64::from_be_bytes(take(&mut rest))),
                ADDRESS => {
                    let loc = Loc(u16::from_be_bytes(take(&mut rest)));
                    Word::Address(loc, i64::from_be_bytes(take(&mut rest)))
                }
                UNRESOLVED => Word::Unresolved(u32::from_be_bytes(take(&mut rest))),
                small => Word::Int(i64::from(small) - 1),
            });
        }
        words.into()
    }
}

/// Takes one part of a word off the front of a packed state.
fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let Some((part, rest)) = bytes.split_first_chunk() else {
        unreachable!("a word is packed whole");
    };
    *bytes = rest;
    *part
}

/// Some states, each with its executions, up to the greatest number that fits.
#[derive(Default)]
pub(crate) struct Counts(FxHashMap<PackedState, u64>);

impl Counts {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn has(&self, state: &[Word]) -> bool {
        self.0.contains_key(&PackedState::of(state))
    }

    /// Adds to the executions of a state.
    #[inline]
    pub fn add(&mut self, state: &[Word], count: u64) {
        self.add_packed(PackedState::of(state), count);
    }

    #[inline]
    fn add_packed(&mut self, state: PackedState, count: u64) {
        let total = self.0.entry(state).or_default();
        *total = total.saturating_add(count);
    }

    /// Adds all the executions of another.
    pub fn absorb(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (state, count) in other.0 {
            self.add_packed(state, count);
        }
    }

    /// Each state with its count. Those that are all numbers come in the order of their values.
    pub fn into_sorted(self) -> impl ExactSizeIterator<Item = (Box<[Word]>, u64)> {
        let mut entries = Vec::from_iter(self.0);
        entries.sort_unstable();
        let unpack = |(state, count): (PackedState, u64)| (state.words(), count);
        entries.into_iter().map(unpack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn states_come_back_whole_and_numbers_in_order() {
        let numbers = [i64::MIN, -256, -1, 0, 1, 250, 251, 252, 253, 256, i64::MAX];
        let mut words = numbers.map(Word::Int).to_vec();
        words.extend([Word::Address(Loc(300), 8), Word::Unresolved(2)]);
        let pairs = words.iter().cartesian_product(&words);
        let states = pairs.map(|(&first, &second)| [first, second]).collect_vec();

        let mut counts = Counts::default();
        for state in states.iter().rev().chain(&states) {
            counts.add(state, 1);
        }
        let expected = states.iter().map(|&state| (Box::from(state), 2));
        assert_eq!(counts.into_sorted().collect_vec(), expected.collect_vec());
    }
}
