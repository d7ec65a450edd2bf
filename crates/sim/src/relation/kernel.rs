//! The operations of a plan, compiled once for each family of vector instructions and chosen at run
//! time.

#![allow(
    unsafe_code,
    reason = "`multiversion` calls a version only after it has detected that version's features"
)]

use super::formula::Operation;
use super::{Matrix, Row};
use litmuskit_cat::Test;
use multiversion::multiversion;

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
    let result = operation.apply(&values[a], &values[b], &values[b]);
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
