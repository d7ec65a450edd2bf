//! The operations that values are computed by.

use super::{Matrix, Row};
use litmuskit_cat::{Node, NodeId};

/// An operation on the operands `a`, `b` and `c` of a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Copy,
    Union,
    Intersection,
    Difference,
    Sequence,
    Product,
    Inverse,
    Closure,
    Domain,
    Range,
    /// `[b]; a`
    SelectFrom,
    /// `a; [b]`
    SelectTo,
    /// `a & (b * c)`
    Select,
    /// `a \ (b * c)`
    Reject,
}

impl Operation {
    pub fn operand_count(self) -> usize {
        match self {
            Self::Copy | Self::Inverse | Self::Closure | Self::Domain | Self::Range => 1,
            Self::Select | Self::Reject => 3,
            _ => 2,
        }
    }

    pub fn of_one(self, a: NodeId) -> Formula {
        self.of_two(a, a)
    }

    pub fn of_two(self, a: NodeId, b: NodeId) -> Formula {
        self.of_three(a, b, b)
    }

    pub fn of_three(self, a: NodeId, b: NodeId, c: NodeId) -> Formula {
        Formula {
            operation: self,
            a,
            b,
            c,
        }
    }

    /// Its whole result.
    #[inline(always)]
    pub fn apply<R: Row>(self, a: &Matrix<R>, b: &Matrix<R>, c: &Matrix<R>) -> Matrix<R> {
        // The domain of a set is its members.
        match self {
            Self::Copy => *a,
            Self::Union => a.union(b),
            Self::Intersection => a.intersection(b),
            Self::Difference => a.difference(b),
            Self::Sequence => a.sequence(b),
            Self::Product => Matrix::product(a.domain(), b.domain()),
            Self::Inverse => a.inverse(),
            Self::Closure => a.closure(),
            Self::Domain => Matrix::diagonal(a.domain()),
            Self::Range => Matrix::diagonal(a.range()),
            Self::SelectFrom => a.select(b.domain(), !R::NONE),
            Self::SelectTo => a.select(!R::NONE, b.domain()),
            Self::Select => a.select(b.domain(), c.domain()),
            Self::Reject => a.difference(&Matrix::product(b.domain(), c.domain())),
        }
    }
}

/// An operation with its operands. Those that it has no use for repeat the last that it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Formula {
    pub operation: Operation,
    pub a: NodeId,
    pub b: NodeId,
    pub c: NodeId,
}

impl Formula {
    /// What computes a node, unless it is an input.
    #[inline(always)]
    pub fn of(node: &Node) -> Option<Self> {
        Some(match *node {
            Node::Union(a, b) => Operation::Union.of_two(a, b),
            Node::Intersection(a, b) => Operation::Intersection.of_two(a, b),
            Node::Difference(a, b) => Operation::Difference.of_two(a, b),
            Node::Sequence(a, b) => Operation::Sequence.of_two(a, b),
            Node::Product(a, b) => Operation::Product.of_two(a, b),
            Node::Inverse(a) => Operation::Inverse.of_one(a),
            Node::Closure(a) => Operation::Closure.of_one(a),
            Node::Domain(a) => Operation::Domain.of_one(a),
            Node::Range(a) => Operation::Range.of_one(a),
            Node::Solved(a) => Operation::Copy.of_one(a),
            _ => return None,
        })
    }

    pub fn operands(self) -> impl Iterator<Item = NodeId> {
        let all = [self.a, self.b, self.c];
        all.into_iter().take(self.operation.operand_count())
    }
}
