//! Sets of the values that a register or a place may hold.

use crate::Location;
use crate::ir::{BinOp, Loc, Operand, Width, Word};
use itertools::Itertools;
use smallvec::SmallVec;
use std::borrow::Cow;

/// Past this many values, a set is widened to hold every number.
const MOST_VALUES: usize = 128;
/// The same for a set that goes round a loop or through memory. That is what ends the analysis of a
/// loop that counts, and each further value may cost a sweep.
const MOST_CIRCULATING: usize = 24;

/// A set of values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Possible {
    /// Its values, sorted. An open set keeps only the addresses of locations, with no offset.
    words: SmallVec<[Word; 2]>,
    /// Whether it also holds every number, and every offset from those locations.
    is_open: bool,
}

impl Possible {
    pub(super) fn just(word: Word) -> Self {
        Self {
            words: smallvec::smallvec![word],
            is_open: false,
        }
    }

    pub(super) fn zero_or_one() -> Self {
        Self {
            words: [Word::Int(0), Word::Int(1)].into(),
            is_open: false,
        }
    }

    /// The values of an operand, given those of the registers.
    pub fn of(operand: Operand, registers: &[Possible]) -> Self {
        Self::seen(operand, registers).into_owned()
    }

    /// The same, without a copy.
    pub(super) fn seen(operand: Operand, registers: &[Possible]) -> Cow<'_, Self> {
        match operand {
            Operand::Reg(reg) => Cow::Borrowed(&registers[reg.index()]),
            Operand::Const(word) => Cow::Owned(Self::just(word)),
        }
    }

    /// All of its values, if they are few enough to be known.
    pub fn words(&self) -> Option<&[Word]> {
        (!self.is_open).then_some(&self.words)
    }

    /// The locations that it may point into.
    pub fn locations(&self) -> impl Iterator<Item = Loc> {
        let location = |word: &Word| match word {
            Word::Address(loc, _) => Some(*loc),
            _ => None,
        };
        self.words.iter().filter_map(location).dedup()
    }

    /// Makes the set open: it gains every number, and every offset from the locations in it.
    pub(super) fn widen(&mut self) {
        self.words = self.locations().map(|loc| Word::Address(loc, 0)).collect();
        self.is_open = true;
    }

    /// Adds a value, and says whether it was new.
    pub(super) fn insert(&mut self, word: Word) -> bool {
        let word = match word {
            Word::Address(loc, _) if self.is_open => Word::Address(loc, 0),
            _ if self.is_open => return false,
            _ => word,
        };
        let Err(at) = self.words.binary_search(&word) else {
            return false;
        };
        self.words.insert(at, word);
        if !self.is_open && self.words.len() > MOST_VALUES {
            self.widen();
        }
        true
    }

    /// Adds the values of `other`, and says whether any was new.
    pub(super) fn absorb(&mut self, other: &Self) -> bool {
        // Most registers come to a step as they did in the sweep before.
        if self == other {
            return false;
        }
        if self.words.is_empty() && !self.is_open {
            self.clone_from(other);
            return true;
        }
        let mut grew = false;
        if other.is_open && !self.is_open {
            self.widen();
            grew = true;
        }
        for &word in &other.words {
            grew |= self.insert(word);
        }
        grew
    }

    /// Widens a set that has too many values to go round.
    pub(super) fn limit_circulation(&mut self) {
        if !self.is_open && self.words.len() > MOST_CIRCULATING {
            self.widen();
        }
    }

    /// The values of `self op right`.
    pub(super) fn combine(&self, op: BinOp, right: &Self) -> Self {
        let is_comparison = matches!(
            op,
            BinOp::Eq | BinOp::Ne | BinOp::Less | BinOp::LessUnsigned
        );
        let is_large = self.words.len() * right.words.len() > MOST_CIRCULATING * MOST_CIRCULATING;
        let is_open = self.is_open || right.is_open || is_large;
        if is_comparison && is_open {
            return Self::zero_or_one();
        }
        if op == BinOp::And && right.words() == Some(&[Word::Int(0)]) {
            return right.clone();
        }
        if is_open && let Some(bounded) = self.bounded_by(op, right) {
            return bounded;
        }
        let mut result = Self::default();
        if is_open {
            // It may be any number, or point into any location that an operand does.
            result.widen();
            result.absorb(self);
            result.absorb(right);
            return result;
        }
        for (&a, &b) in self.words.iter().cartesian_product(&right.words) {
            if let Some(word) = op.apply(a, b) {
                result.insert(word);
            } else {
                // The simulator reports this if it happens, so the path must not be thought
                // impossible.
                result.widen();
            }
            // A test for equality has a value for any two words, and there is no third.
            if matches!(op, BinOp::Eq | BinOp::Ne) && result.words.len() == 2 {
                break;
            }
        }
        result
    }

    /// The values of `self op right` for any number, where `right` keeps them small, as it does in the
    /// index of a ring.
    fn bounded_by(&self, op: BinOp, right: &Self) -> Option<Self> {
        let mut largest = 0;
        for word in right.words()? {
            match *word {
                Word::Int(number) if (0..MOST_VALUES as i64 / 2).contains(&number) => {
                    largest = largest.max(number);
                }
                _ => return None,
            }
        }
        let is_divisible =
            self.locations().next().is_none() && !right.words.contains(&Word::Int(0));
        let range = match op {
            BinOp::And if self.locations().next().is_none() => 0..largest + 1,
            BinOp::RemUnsigned if is_divisible => 0..largest,
            BinOp::Rem if is_divisible => 1 - largest..largest,
            _ => return None,
        };
        Some(Self {
            words: range.map(Word::Int).collect(),
            is_open: false,
        })
    }

    /// The offsets in an object that an access of some width may have, if these are its addresses.
    pub(super) fn offsets_in(&self, loc: Loc, location: &Location, width: Width) -> Vec<u32> {
        let Some(words) = self.words() else {
            return location.offsets_for(width);
        };
        let offset = |word: &Word| match *word {
            Word::Address(own, offset) if own == loc => u32::try_from(offset).ok(),
            _ => None,
        };
        let offsets = words.iter().filter_map(offset);
        offsets
            .filter(|&offset| location.has_room(offset, width))
            .collect()
    }

    /// The values with only their low `bits`.
    pub(super) fn truncated(&self, bits: u32) -> Self {
        if bits == u64::BITS {
            return self.clone();
        }
        self.combine(BinOp::ZeroExtend, &Self::just(Word::Int(bits.into())))
    }
}
