//! The operations of a plan, compiled once for each family of vector instructions and chosen at run
//! time.

#![allow(
    unsafe_code,
    reason = "`multiversion` calls a version only after it has detected that version's features"
)]

use super::{Matrix, Row};
use litmuskit_cat::{Node, NodeId, Test};
use multiversion::multiversion;

/// An operation on one or two relations.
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

/// An operation with its operands. One that has a single operand gets it as both.
#[derive(Clone, Copy)]
pub(super) struct Application {
    pub operation: Operation,
    pub a: NodeId,
    pub b: NodeId,
}

impl Application {
    /// What computes a node, unless it is an input.
    pub fn of(node: &Node) -> Option<Self> {
        let (operation, a, b) = match *node {
            Node::Union(a, b) => (Operation::Union, a, b),
            Node::Intersection(a, b) => (Operation::Intersection, a, b),
            Node::Difference(a, b) => (Operation::Difference, a, b),
            Node::Sequence(a, b) => (Operation::Sequence, a, b),
            Node::Product(a, b) => (Operation::Product, a, b),
            Node::Inverse(a) => (Operation::Inverse, a, a),
            Node::Closure(a) => (Operation::Closure, a, a),
            Node::Domain(a) => (Operation::Domain, a, a),
            Node::Range(a) => (Operation::Range, a, a),
            Node::Solved(a) => (Operation::Copy, a, a),
            _ => return None,
        };
        Some(Self { operation, a, b })
    }
}

/// What [`compute`] tells of the value that it has set.
#[derive(Clone, Copy)]
pub(super) struct Computed {
    pub has_changed: bool,
    pub is_empty: bool,
}

/// Sets `values[out]` to the operation's result on `values[a]` and `values[b]`.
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
) -> Computed {
    let a = &values[a];
    let b = &values[b];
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
    let has_changed = values[out] != result;
    values[out] = result;
    Computed {
        has_changed,
        is_empty: result.is_empty(),
    }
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
