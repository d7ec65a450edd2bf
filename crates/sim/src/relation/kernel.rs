//! The operations of a plan, compiled once for each family of vector instructions and chosen at run
//! time.

#![allow(
    unsafe_code,
    reason = "`multiversion` calls a version only after it has detected that version's features"
)]

use super::{Matrix, Row};
use litmuskit_cat::{Node, NodeId, Test};
use multiversion::multiversion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl Operation {
    /// What computes a node, unless it is an input. An operation with one operand gets it twice.
    pub fn of(node: &Node) -> Option<(Self, NodeId, NodeId)> {
        Some(match *node {
            Node::Union(a, b) => (Self::Union, a, b),
            Node::Intersection(a, b) => (Self::Intersection, a, b),
            Node::Difference(a, b) => (Self::Difference, a, b),
            Node::Sequence(a, b) => (Self::Sequence, a, b),
            Node::Product(a, b) => (Self::Product, a, b),
            Node::Inverse(a) => (Self::Inverse, a, a),
            Node::Closure(a) => (Self::Closure, a, a),
            Node::Domain(a) => (Self::Domain, a, a),
            Node::Range(a) => (Self::Range, a, a),
            Node::Solved(a) => (Self::Copy, a, a),
            _ => return None,
        })
    }
}

/// Sets `values[out]` to the operation's result. Says whether that changed it, and whether it is
/// now empty.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+avx512dq+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2"
))]
pub(super) fn compute<R: Row>(
    operation: Operation,
    values: &mut [Matrix<R>],
    out: usize,
    a: usize,
    b: usize,
) -> (bool, bool) {
    let (a, b) = (&values[a], &values[b]);
    let result = match operation {
        Operation::Copy => *a,
        Operation::Union => a.union(b),
        Operation::Intersection => a.intersection(b),
        Operation::Difference => a.difference(b),
        Operation::Sequence => a.sequence(b),
        Operation::Product => Matrix::product(a.range(), b.range()),
        Operation::Inverse => a.inverse(),
        Operation::Closure => a.closure(),
        Operation::Domain => Matrix::diagonal(a.domain()),
        Operation::Range => Matrix::diagonal(a.range()),
    };
    let changed = values[out] != result;
    values[out] = result;
    (changed, result.is_empty())
}

/// Whether a relation has a property.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+avx512dq+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2"
))]
pub(crate) fn passes<R: Row>(test: Test, relation: &Matrix<R>) -> bool {
    match test {
        Test::Acyclic => relation.is_acyclic(),
        Test::Irreflexive => relation.is_irreflexive(),
        Test::Empty => relation.is_empty(),
    }
}
