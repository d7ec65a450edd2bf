//! The pairs that a node of a plan may hold in some candidate. No gate is made for any other.

use fixedbitset::FixedBitSet;
use litmuskit_cat::{Node, NodeId};

use super::relation::Relation;

/// For each event, those that it may be related to.
#[derive(Clone, Default)]
pub struct Bound(Vec<FixedBitSet>);

impl Bound {
    pub fn empty(events: usize) -> Self {
        Self(vec![FixedBitSet::with_capacity(events); events])
    }

    pub fn of(relation: &Relation, events: usize) -> Self {
        let mut bound = Self::empty(events);
        for cell in relation.cells() {
            bound.0[cell.from].insert(cell.to);
        }
        bound
    }

    pub fn has(&self, from: usize, to: usize) -> bool {
        self.0[from].contains(to)
    }

    pub fn after(&self, from: usize) -> impl Iterator<Item = usize> {
        self.0[from].ones()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.0.len()).flat_map(|from| self.after(from).map(move |to| (from, to)))
    }

    /// That of an operation, from those of the earlier nodes.
    pub fn of_operation(node: &Node, earlier: &[Self], events: usize) -> Self {
        let of = |operand: NodeId| &earlier[operand.index()];
        match *node {
            Node::Union(one, other) => of(one).by_rows(of(other), FixedBitSet::union_with),
            Node::Intersection(one, other) => {
                of(one).by_rows(of(other), FixedBitSet::intersect_with)
            }
            Node::Difference(kept, _) | Node::Solved(kept) => of(kept).clone(),
            Node::Sequence(first, second) => of(first).then(of(second)),
            Node::Product(rows, columns) => of(rows).product(of(columns)),
            Node::Inverse(operand) => of(operand).mapped(|from, to| (to, from)),
            Node::Domain(operand) => of(operand).mapped(|from, _| (from, from)),
            Node::Range(operand) => of(operand).mapped(|_, to| (to, to)),
            Node::Closure(operand) => of(operand).closure(),
            _ => Self::empty(events),
        }
    }

    fn by_rows(&self, other: &Self, combine: fn(&mut FixedBitSet, &FixedBitSet)) -> Self {
        let mut result = self.clone();
        for (row, other_row) in result.0.iter_mut().zip(&other.0) {
            combine(row, other_row);
        }
        result
    }

    fn mapped(&self, image: impl Fn(usize, usize) -> (usize, usize)) -> Self {
        let mut result = Self::empty(self.0.len());
        for (from, to) in self.pairs().map(|(from, to)| image(from, to)) {
            result.0[from].insert(to);
        }
        result
    }

    fn then(&self, next: &Self) -> Self {
        let mut result = Self::empty(self.0.len());
        for (from, middle) in self.pairs() {
            result.0[from].union_with(&next.0[middle]);
        }
        result
    }

    /// The product of two sets.
    fn product(&self, columns: &Self) -> Self {
        let mut result = Self::empty(self.0.len());
        let mut row = FixedBitSet::with_capacity(self.0.len());
        row.extend(columns.pairs().map(|(event, _)| event));
        for (event, _) in self.pairs() {
            result.0[event] = row.clone();
        }
        result
    }

    pub fn closure(&self) -> Self {
        let mut result = self.clone();
        for middle in 0..result.0.len() {
            let onward = result.0[middle].clone();
            for row in result.0.iter_mut().filter(|row| row.contains(middle)) {
                row.union_with(&onward);
            }
        }
        result
    }
}
