//! Where a reservation still matters.

use crate::Thread;
use crate::ir::{LoadKind, Op};

/// For each step of a thread, whether a conditional store can run from there on with no new
/// reservation taken on the way. If so, it may use one that was taken before the step.
#[derive(Clone, Debug)]
pub struct ReservationLiveness(Vec<bool>);

impl ReservationLiveness {
    /// Analyses one thread.
    pub fn of(code: &Thread) -> Self {
        let mut live = vec![false; code.steps.len() + 1];
        // Go up the thread from its end, again and again until nothing changes.
        let mut changed = true;
        while changed {
            changed = false;
            for (index, step) in code.steps.iter().enumerate().rev() {
                let is_live = match step.op {
                    Op::StoreConditional { .. } => true,
                    Op::Load {
                        kind: LoadKind::Reserve,
                        ..
                    }
                    | Op::DropReservation => false,
                    _ => step.op.successors(index).any(|next| live[next]),
                };
                if is_live != live[index] {
                    live[index] = is_live;
                    changed = true;
                }
            }
        }
        Self(live)
    }

    /// Whether a reservation is live just before a step. The step past the last is the end of the
    /// thread.
    pub fn is_live_before(&self, step: usize) -> bool {
        self.0[step]
    }
}
