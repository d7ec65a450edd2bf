//! A relation between events, as a square of bits.
//!
//! Up to 64 events, every operation runs over all the rows without a branch, which compilers turn
//! into a few vector instructions. Beyond that, most rows are empty, and the operations follow the
//! set bits.

use super::Row;
use crate::EventId;
use litmuskit_cat::Pair;
use std::ops::{Index, IndexMut};

/// Row `b` holds each `a` that is related to `b`, so an event that comes after all others changes
/// only its own row. A set is kept as the identity on its members.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Matrix<R: Row>(R::Rows, R::Spacer);

impl<R: Row> Index<usize> for Matrix<R> {
    type Output = R;
    #[inline(always)]
    fn index(&self, row: usize) -> &R {
        &self.0.as_ref()[row % R::BITS]
    }
}

impl<R: Row> IndexMut<usize> for Matrix<R> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut R {
        &mut self.0.as_mut()[row % R::BITS]
    }
}

impl<R: Row> Index<EventId> for Matrix<R> {
    type Output = R;
    #[inline(always)]
    fn index(&self, event: EventId) -> &R {
        &self[event.index()]
    }
}

impl<R: Row> IndexMut<EventId> for Matrix<R> {
    #[inline(always)]
    fn index_mut(&mut self, event: EventId) -> &mut R {
        &mut self[event.index()]
    }
}

impl<R: Row> PartialEq for Matrix<R> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        // LLVM cannot compile the form below with the vector instructions of WebAssembly.
        if cfg!(target_arch = "wasm32") {
            return self.0.as_ref() == other.0.as_ref();
        }
        let differences = Self::gather(|i| (self[i] & !other[i]) | (other[i] & !self[i]));
        differences.is_none()
    }
}

/// `row` if `test` has a member, else nothing.
#[inline(always)]
fn when<R: Row>(test: R, row: R) -> R {
    std::hint::select_unpredictable(test.is_none(), R::NONE, row)
}

impl<R: Row> Matrix<R> {
    pub const EMPTY: Self = Self(R::NO_ROWS, R::SPACER);
    /// Whether it is faster to run over all the rows than to follow the set bits.
    pub(super) const DENSE: bool = R::BITS <= 64;
    /// Whether it is faster to compute all the rows than to find out which need it.
    pub(super) const TINY: bool = R::BITS <= 32;

    /// For each row, the set of just its event.
    ///
    /// A compiler that sees the constants treats some rows in special ways, and then fails to use
    /// vector instructions. So they are hidden from it.
    #[inline(always)]
    pub(super) fn own_bits() -> &'static [R] {
        std::hint::black_box(R::DIAGONAL).as_ref()
    }

    #[inline(always)]
    pub fn from_fn(row: impl Fn(usize) -> R) -> Self {
        let mut matrix = Self::EMPTY;
        for i in 0..R::BITS {
            matrix[i] = row(i);
        }
        matrix
    }

    /// The union of `row(i)` over all the rows.
    #[inline(always)]
    fn gather(row: impl Fn(usize) -> R) -> R {
        let mut all = R::NONE;
        for i in 0..R::BITS {
            all = all | row(i);
        }
        all
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (EventId, EventId)>) -> Self {
        let mut matrix = Self::EMPTY;
        for (a, b) in pairs {
            matrix.insert(a, b);
        }
        matrix
    }

    /// The identity relation on a set.
    #[inline(always)]
    pub fn diagonal(set: R) -> Self {
        let own = Self::own_bits();
        Self::from_fn(|i| set & own[i])
    }

    /// Every pair from `left` to `right`.
    #[inline(always)]
    pub fn product(left: R, right: R) -> Self {
        let own = Self::own_bits();
        Self::from_fn(|i| when(right & own[i], left))
    }

    #[inline(always)]
    pub fn insert(&mut self, a: impl Into<usize>, b: impl Into<usize>) {
        let row: &mut R = &mut self[b.into()];
        *row = row.with(a);
    }

    /// Adds every pair from `left` to `right`. It touches only the rows of `right`.
    #[inline]
    pub fn insert_product(&mut self, left: R, right: R) {
        for i in right.members() {
            self[i] = self[i] | left;
        }
    }

    /// Its pairs, in order.
    pub fn pairs(&self) -> Vec<Pair> {
        let pairs_to = |b: EventId| self[b].events().map(move |a| a.pair_to(b));
        let mut pairs: Vec<Pair> = self.range().events().flat_map(pairs_to).collect();
        pairs.sort_unstable();
        pairs
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.domain().is_none()
    }

    /// What it leads from.
    #[inline(always)]
    pub fn domain(&self) -> R {
        Self::gather(|i| self[i])
    }

    /// What it leads to. For a set, that is its members.
    #[inline(always)]
    pub fn range(&self) -> R {
        let own = Self::own_bits();
        Self::gather(|i| when(self[i], own[i]))
    }

    /// What the members of `set` lead to.
    #[inline(always)]
    pub fn image(&self, set: R) -> R {
        let own = Self::own_bits();
        Self::gather(|i| when(self[i] & set, own[i]))
    }

    /// What leads to the members of `set`.
    #[inline(always)]
    pub fn preimage(&self, set: R) -> R {
        let own = Self::own_bits();
        if Self::DENSE {
            Self::gather(|i| when(set & own[i], self[i]))
        } else {
            set.members().fold(R::NONE, |all, i| all | self[i])
        }
    }

    /// The events that it leads to from themselves or from a higher number.
    #[inline(always)]
    pub(super) fn reversed_rows(&self) -> R {
        let own = Self::own_bits();
        Self::gather(|i| when(self[i] & own[i].upwards(), own[i]))
    }

    /// The events whose rows are not the same in another.
    #[inline(always)]
    pub(super) fn rows_unlike(&self, other: &Self) -> R {
        let own = Self::own_bits();
        Self::gather(|i| when((self[i] & !other[i]) | (other[i] & !self[i]), own[i]))
    }

    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self::from_fn(|i| self[i] | other[i])
    }

    #[inline(always)]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_fn(|i| self[i] & other[i])
    }

    #[inline(always)]
    pub fn difference(&self, other: &Self) -> Self {
        Self::from_fn(|i| self[i] & !other[i])
    }

    /// Its pairs from `left` to `right`.
    #[inline(always)]
    pub fn select(&self, left: R, right: R) -> Self {
        let own = Self::own_bits();
        Self::from_fn(|i| when(right & own[i], self[i] & left))
    }

    /// `self ; other`
    #[inline(always)]
    pub fn sequence(&self, other: &Self) -> Self {
        let mut result = Self::EMPTY;
        let mut middles = if Self::TINY {
            other.domain()
        } else {
            self.range() & other.domain()
        };
        if !Self::DENSE {
            return Self::from_fn(|i| self.preimage(other[i] & middles));
        }
        while !middles.is_none() {
            // Whatever this event leads to gains all that leads to the event.
            let middle = middles.pop();
            let bit = R::only(middle);
            let row = self[middle];
            result = Self::from_fn(|i| result[i] | when(other[i] & bit, row));
        }
        result
    }

    #[inline(always)]
    pub fn inverse(&self) -> Self {
        self.inverse_of_rows(self.range())
    }

    /// The inverse of its pairs that lead to `targets`.
    #[inline(always)]
    pub(super) fn inverse_of_rows(&self, mut targets: R) -> Self {
        let own = Self::own_bits();
        let mut result = Self::EMPTY;
        while !targets.is_none() {
            // This row becomes a column.
            let target = targets.pop();
            let bit = R::only(target);
            let row = self[target];
            if Self::DENSE {
                result = Self::from_fn(|i| result[i] | when(row & own[i], bit));
            } else {
                for i in row.members() {
                    result.insert(target, i);
                }
            }
        }
        result
    }

    /// The transitive closure.
    #[inline(always)]
    pub fn closure(&self) -> Self {
        self.closed_over(self.domain() & self.range())
    }

    /// The same, given a matrix that is right in all rows but the `stale` ones. None of the others
    /// may have a stale event.
    #[inline(always)]
    pub(super) fn closure_reusing(&self, old: &Self, stale: R) -> Self {
        let steps = self.select(!R::NONE, stale);
        let kept = old.select(!R::NONE, !stale);
        let through_kept = kept.sequence(&steps).union(&steps);
        let middles = steps.domain() & stale;
        through_kept.closed_over(middles).union(&kept)
    }

    /// With the paths that pass only through `middles`, by Warshall's algorithm.
    #[inline(always)]
    fn closed_over(&self, mut middles: R) -> Self {
        let mut result = *self;
        let targets = if Self::DENSE { R::NONE } else { self.range() };
        while !middles.is_none() {
            let middle = middles.pop();
            let bit = R::only(middle);
            let row = result[middle];
            if Self::DENSE {
                result = Self::from_fn(|i| result[i] | when(result[i] & bit, row));
            } else {
                for i in targets.members() {
                    result[i] = result[i] | when(result[i] & bit, row);
                }
            }
        }
        result
    }

    /// The events that it relates to themselves.
    #[inline(always)]
    pub fn loops(&self) -> R {
        let own = Self::own_bits();
        Self::gather(|i| self[i] & own[i])
    }

    #[inline(always)]
    pub fn is_irreflexive(&self) -> bool {
        self.loops().is_none()
    }

    #[inline(always)]
    pub fn is_acyclic(&self) -> bool {
        self.has_no_cycle_among(!R::NONE, !R::NONE)
    }

    /// Whether it is acyclic, given that any cycle lies within `alive` and has one of `suspects`.
    ///
    /// It peels off the events that have no edge in or no edge out. Only cycles, and paths between
    /// them, remain.
    #[inline(always)]
    pub(super) fn has_no_cycle_among(&self, mut alive: R, suspects: R) -> bool {
        loop {
            let next = alive & self.image(alive) & self.preimage(alive);
            if (next & suspects).is_none() {
                return true;
            }
            if next == alive {
                return false;
            }
            alive = next;
        }
    }
}
