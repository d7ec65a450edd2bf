//! The ways in which a search changes a machine's inputs. Each marks only what really changes.

use super::TapeMachine;
use crate::relation::{Matrix, Row};
use litmuskit_cat::NodeId;
use multiversion::multiversion;

/// A change that may touch many rows, and so is worth vector instructions.
#[derive(Clone, Copy)]
enum Edit<'a, R: Row> {
    Whole(NodeId, &'a Matrix<R>),
    RowAndColumn { node: NodeId, event: usize, row: R },
    KeepOnly(R),
}

impl<R: Row> TapeMachine<R> {
    /// Gives an input a value.
    #[inline]
    pub fn set_input(&mut self, node: NodeId, value: &Matrix<R>) {
        edit(self, Edit::Whole(node, value));
    }

    /// Sets what leads to one event in an input. In a set, that is the event itself or nothing.
    #[inline]
    pub fn set_input_row(&mut self, node: NodeId, event: usize, row: R) {
        if self.store.target(node).set_row(event, row) {
            self.announce(node, R::only(event));
        }
    }

    /// The same for an input that is symmetric, such as `loc`, and is to stay so.
    #[inline]
    pub fn set_symmetric_input_row(&mut self, node: NodeId, event: usize, row: R) {
        edit(self, Edit::RowAndColumn { node, event, row });
    }

    /// Takes out of all the [inputs](Self::inputs) every pair that has an event outside `kept`.
    #[inline]
    pub fn keep_only(&mut self, kept: R) {
        edit(self, Edit::KeepOnly(kept));
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+avx512dq+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn edit<R: Row>(machine: &mut TapeMachine<R>, edit: Edit<R>) {
    match edit {
        Edit::Whole(node, value) => {
            let changed = machine.store.target(node).set(value);
            machine.announce(node, changed);
        }
        Edit::RowAndColumn { node, event, row } => {
            let changed = machine.store.target(node).set_row_and_column(event, row);
            machine.announce(node, changed);
        }
        Edit::KeepOnly(kept) => {
            for index in 0..machine.inputs.len() {
                let node = machine.inputs[index];
                let changed = machine.store.target(node).keep_only(kept);
                machine.announce(node, changed);
            }
        }
    }
}
