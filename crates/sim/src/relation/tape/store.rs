//! The values of a machine's nodes, and the ways to read and write their rows.
//!
//! Up to 64 events, a few vector instructions pass over a whole matrix. Beyond that, each matrix
//! has a [`Shape`] that says which rows are worth a look.

use crate::relation::{Matrix, Row};
use litmuskit_cat::NodeId;

/// Up to this many rows of a dense matrix are faster one by one than all at once.
const FEW_ROWS: usize = 3;

/// Where a matrix has pairs. It is kept only for matrices that are not [dense](Matrix::DENSE).
#[derive(Clone, Copy)]
pub(super) struct Shape<R: Row> {
    /// The rows that are not empty.
    filled: R,
    /// The rows of events that something leads to from themselves or from a higher number. Events
    /// are numbered as they are added, so in most relations there are few.
    reversed: R,
}

impl<R: Row> Shape<R> {
    const EMPTY: Self = Self {
        filled: R::NONE,
        reversed: R::NONE,
    };

    fn of(matrix: &Matrix<R>) -> Self {
        Self {
            filled: matrix.range(),
            reversed: matrix.reversed_rows(),
        }
    }
}

/// A matrix for each node.
pub(super) struct Store<R: Row> {
    matrices: Vec<Matrix<R>>,
    shapes: Vec<Shape<R>>,
}

impl<R: Row> Store<R> {
    /// `is_empty` saves looking at the matrices that it picks out.
    pub fn new(matrices: Vec<Matrix<R>>, is_empty: impl Fn(usize) -> bool) -> Self {
        let mut shapes = Vec::new();
        if !Matrix::<R>::DENSE {
            for (index, matrix) in matrices.iter().enumerate() {
                let is_empty = is_empty(index);
                shapes.push(if is_empty {
                    Shape::EMPTY
                } else {
                    Shape::of(matrix)
                });
            }
        }
        Self { matrices, shapes }
    }

    pub fn push(&mut self, matrix: &Matrix<R>) {
        self.matrices.push(*matrix);
        if !Matrix::<R>::DENSE {
            self.shapes.push(Shape::of(matrix));
        }
    }

    #[inline(always)]
    pub fn matrix(&self, node: NodeId) -> &Matrix<R> {
        &self.matrices[node.index()]
    }

    #[inline(always)]
    pub fn source(&self, node: NodeId) -> Source<'_, R> {
        let all = Earlier {
            matrices: &self.matrices,
            shapes: &self.shapes,
        };
        all.source(node)
    }

    #[inline(always)]
    pub fn target(&mut self, node: NodeId) -> Target<'_, R> {
        self.split_at(node).1
    }

    /// A node to write, and the nodes before it, among which are its operands.
    #[inline(always)]
    pub fn split_at(&mut self, node: NodeId) -> (Earlier<'_, R>, Target<'_, R>) {
        let (matrices, later) = self.matrices.split_at_mut(node.index());
        let shape_count = if Matrix::<R>::DENSE { 0 } else { node.index() };
        let (shapes, later_shapes) = self.shapes.split_at_mut(shape_count);
        let target = Target {
            matrix: &mut later[0],
            shape: later_shapes.first_mut().filter(|_| !Matrix::<R>::DENSE),
        };
        (Earlier { matrices, shapes }, target)
    }

    /// Copies any node to any other, and gives the rows that have changed.
    #[inline(always)]
    pub fn assign(&mut self, to: NodeId, from: NodeId) -> R {
        if Matrix::<R>::DENSE {
            let value = *self.matrix(from);
            return self.target(to).set(&value);
        }
        let mut changed = R::NONE;
        for event in (self.source(to).filled() | self.source(from).filled()).members() {
            let row = self.matrix(from)[event];
            if self.target(to).set_row(event, row) {
                changed = changed.with(event);
            }
        }
        changed
    }
}

/// The first nodes of a store.
pub(super) struct Earlier<'a, R: Row> {
    matrices: &'a [Matrix<R>],
    shapes: &'a [Shape<R>],
}

impl<'a, R: Row> Earlier<'a, R> {
    #[inline(always)]
    pub fn source(&self, node: NodeId) -> Source<'a, R> {
        Source {
            matrix: &self.matrices[node.index()],
            shape: (!Matrix::<R>::DENSE).then(|| &self.shapes[node.index()]),
        }
    }
}

/// A value to read.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, R: Row> {
    pub matrix: &'a Matrix<R>,
    shape: Option<&'a Shape<R>>,
}

impl<R: Row> Source<'_, R> {
    /// The rows that are not empty.
    #[inline(always)]
    pub fn filled(self) -> R {
        match self.shape {
            Some(shape) => shape.filled,
            None => self.matrix.range(),
        }
    }

    /// See [`Shape::reversed`].
    #[inline(always)]
    pub fn reversed(self) -> R {
        match self.shape {
            Some(shape) => shape.reversed,
            None => self.matrix.reversed_rows(),
        }
    }

    /// The members of a set.
    #[inline(always)]
    pub fn members(self) -> R {
        match self.shape {
            Some(shape) => shape.filled,
            None => self.matrix.domain(),
        }
    }

    /// `rows`, and what the members of `set` lead to.
    #[inline(always)]
    pub fn with_image(self, mut rows: R, set: R) -> R {
        if set.is_none() {
            return rows;
        }
        let Some(shape) = self.shape else {
            return rows | self.matrix.image(set);
        };
        let mut rest = set;
        let from_lowest = !R::below(rest.pop());
        let candidates = (shape.filled & from_lowest) | shape.reversed;
        for event in (candidates & !rows).members() {
            if !(self.matrix[event] & set).is_none() {
                rows = rows.with(event);
            }
        }
        rows
    }

    /// What leads to the members of `set`.
    #[inline(always)]
    pub fn preimage(self, set: R, is_transitive: bool) -> R {
        let mut rest = match self.shape {
            Some(shape) => set & shape.filled,
            None if set.count() > FEW_ROWS => return self.matrix.preimage(set),
            None => set,
        };
        let mut all = R::NONE;
        if is_transitive && self.shape.is_some() {
            // An event's row has all that the rows of its members have, and the highest event is
            // likely to have the most.
            while let Some(event) = rest.last() {
                all = all | self.matrix[event];
                rest = rest.without(event) & !all;
            }
        } else {
            for event in rest.members() {
                all = all | self.matrix[event];
            }
        }
        all
    }
}

/// A value to write. The methods give the rows that they have changed.
pub(super) struct Target<'a, R: Row> {
    matrix: &'a mut Matrix<R>,
    shape: Option<&'a mut Shape<R>>,
}

impl<R: Row> Target<'_, R> {
    /// What it holds now.
    #[inline(always)]
    pub fn current(&self) -> Source<'_, R> {
        Source {
            matrix: self.matrix,
            shape: self.shape.as_deref(),
        }
    }

    /// Says whether the row has changed.
    #[inline(always)]
    pub fn set_row(&mut self, event: usize, row: R) -> bool {
        if self.matrix[event] == row {
            return false;
        }
        self.matrix[event] = row;
        if let Some(shape) = &mut self.shape {
            let own = R::only(event);
            let is_reversed = !(row & !R::below(event)).is_none();
            let put = |rows: R, is_in: bool| if is_in { rows | own } else { rows & !own };
            shape.filled = put(shape.filled, !row.is_none());
            shape.reversed = put(shape.reversed, is_reversed);
        }
        true
    }

    /// Computes some rows, one by one.
    #[inline(always)]
    pub fn set_rows(&mut self, rows: R, row: impl Fn(usize) -> R) -> R {
        let mut changed = R::NONE;
        for event in rows.members() {
            let has_changed = self.set_row(event, row(event));
            changed = changed | if has_changed { R::only(event) } else { R::NONE };
        }
        changed
    }

    /// The same, where a row is so cheap that it may be faster to compute them all. `row` is
    /// also given the set of just its event.
    #[inline(always)]
    pub fn set_cheap_rows(&mut self, rows: R, row: impl Fn(usize, R) -> R) -> R {
        if Matrix::<R>::DENSE && rows.count() > FEW_ROWS {
            let own = Matrix::own_bits();
            self.set(&Matrix::from_fn(|event| row(event, own[event])))
        } else {
            self.set_rows(rows, |event| row(event, R::only(event)))
        }
    }

    #[inline(always)]
    pub fn set(&mut self, value: &Matrix<R>) -> R {
        if !Matrix::<R>::DENSE {
            return self.set_rows(!R::NONE, |event| value[event]);
        }
        if Matrix::<R>::TINY {
            let old = std::mem::replace(self.matrix, *value);
            // Unless so few rows are read back from memory, they get compared one at a time.
            return std::hint::black_box(&*self.matrix).rows_unlike(&old);
        }
        let changed = self.matrix.rows_unlike(value);
        *self.matrix = *value;
        changed
    }

    /// Sets the row of an event in a symmetric relation, and its column to match.
    #[inline(always)]
    pub fn set_row_and_column(&mut self, event: usize, row: R) -> R {
        let old = self.matrix[event];
        let flipped = (old & !row) | (row & !old);
        if flipped.is_none() {
            return R::NONE;
        }
        let column = R::only(event);
        let with_column = |other: R, own: R| {
            let entry = if (row & own).is_none() {
                R::NONE
            } else {
                column
            };
            (other & !column) | entry
        };
        if Matrix::<R>::DENSE {
            let own = Matrix::own_bits();
            *self.matrix = Matrix::from_fn(|other| with_column(self.matrix[other], own[other]));
        } else {
            for other in flipped.members() {
                self.set_row(other, with_column(self.matrix[other], R::only(other)));
            }
        }
        self.set_row(event, row);
        flipped | column
    }

    /// Takes out every pair that has an event outside `kept`.
    #[inline(always)]
    pub fn keep_only(&mut self, kept: R) -> R {
        if Matrix::<R>::DENSE {
            return self.set(&self.matrix.select(kept, kept));
        }
        let current = self.current();
        let rows = current.with_image(current.filled() & !kept, !kept);
        for event in rows.members() {
            let row = if kept.has(event) {
                self.matrix[event] & kept
            } else {
                R::NONE
            };
            self.set_row(event, row);
        }
        rows
    }

    #[inline(always)]
    pub fn clear(&mut self) -> R {
        if Matrix::<R>::DENSE {
            self.set(&Matrix::EMPTY)
        } else {
            self.set_rows(self.current().filled(), |_| R::NONE)
        }
    }
}
