//! A relation between events, as a square of bits.
//!
//! Up to 64 events, every operation runs over all the rows without a branch, which compilers turn
//! into a few vector instructions. Beyond that, most rows are empty, and the operations follow the
//! set bits.

use super::Row;
use litmuskit_cat::Pair;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Matrix<R: Row>(R::Rows);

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

impl<R: Row> PartialEq for Matrix<R> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        Self::gather(|i| self[i] & !other[i] | other[i] & !self[i]).is_none()
    }
}

/// `row` if `test` has a member, else nothing.
#[inline(always)]
fn when<R: Row>(test: R, row: R) -> R {
    if test.is_none() { R::NONE } else { row }
}

impl<R: Row> Matrix<R> {
    pub const EMPTY: Self = Self(R::NO_ROWS);
    const DENSE: bool = R::BITS <= 64;

    #[inline(always)]
    pub fn from_fn(row: impl Fn(usize) -> R) -> Self {
        let mut matrix = Self::EMPTY;
        for i in 0..R::BITS {
            matrix[i] = row(i);
        }
        matrix
    }

    #[inline(always)]
    fn gather(row: impl Fn(usize) -> R) -> R {
        let mut all = R::NONE;
        for i in 0..R::BITS {
            all = all | row(i);
        }
        all
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut matrix = Self::EMPTY;
        pairs.into_iter().for_each(|(a, b)| matrix.insert(a, b));
        matrix
    }

    /// The identity relation on a set.
    #[inline(always)]
    pub fn diagonal(set: R) -> Self {
        Self::from_fn(|i| set & R::only(i))
    }

    /// Every pair from `left` to `right`.
    #[inline(always)]
    pub fn product(left: R, right: R) -> Self {
        Self::from_fn(|i| when(left & R::only(i), right))
    }

    #[inline(always)]
    pub fn insert(&mut self, a: usize, b: usize) {
        self[a] = self[a].with(b);
    }

    pub fn pairs(&self) -> Vec<Pair> {
        self.domain()
            .members()
            .flat_map(|a| self[a].members().map(move |b| (a as u16, b as u16)))
            .collect()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.range().is_none()
    }

    #[inline(always)]
    pub fn domain(&self) -> R {
        Self::gather(|i| when(self[i], R::only(i)))
    }

    /// What it leads to. For a set, that is its members.
    #[inline(always)]
    pub fn range(&self) -> R {
        Self::gather(|i| self[i])
    }

    /// What the members of `set` lead to.
    #[inline(always)]
    pub fn image(&self, set: R) -> R {
        if Self::DENSE {
            Self::gather(|i| when(set & R::only(i), self[i]))
        } else {
            set.members().fold(R::NONE, |all, i| all | self[i])
        }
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

    #[inline(always)]
    pub fn sequence(&self, other: &Self) -> Self {
        let (mut result, mut middle) = (Self::EMPTY, self.range() & other.domain());
        if !Self::DENSE {
            return Self::from_fn(|i| other.image(self[i] & middle));
        }
        while !middle.is_none() {
            let k = middle.pop();
            let (bit, row) = (R::only(k), other[k]);
            result = Self::from_fn(|i| result[i] | when(self[i] & bit, row));
        }
        result
    }

    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let (mut result, mut rows) = (Self::EMPTY, self.domain());
        while !rows.is_none() {
            let k = rows.pop();
            let (bit, row) = (R::only(k), self[k]);
            if Self::DENSE {
                result = Self::from_fn(|i| result[i] | when(row & R::only(i), bit));
            } else {
                row.members().for_each(|i| result.insert(i, k));
            }
        }
        result
    }

    /// Warshall's algorithm.
    #[inline(always)]
    pub fn closure(&self) -> Self {
        let (mut result, rows) = (*self, self.domain());
        let mut middle = self.range() & rows;
        while !middle.is_none() {
            let k = middle.pop();
            let (bit, row) = (R::only(k), result[k]);
            if Self::DENSE {
                result = Self::from_fn(|i| result[i] | when(result[i] & bit, row));
            } else {
                rows.members()
                    .for_each(|i| result[i] = result[i] | when(result[i] & bit, row));
            }
        }
        result
    }

    #[inline(always)]
    pub fn is_irreflexive(&self) -> bool {
        Self::gather(|i| self[i] & R::only(i)).is_none()
    }

    /// Peels off the events that have no edge in or no edge out. Only cycles, and paths between
    /// them, remain.
    #[inline(always)]
    pub fn is_acyclic(&self) -> bool {
        let mut alive = !R::NONE;
        loop {
            let next =
                alive & self.image(alive) & Self::gather(|i| when(self[i] & alive, R::only(i)));
            if next.is_none() || next == alive {
                return next.is_none();
            }
            alive = next;
        }
    }
}
