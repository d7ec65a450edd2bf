//! A reserved load with its conditional store, and what follows when the store fails.

use super::{Code, Written};
use crate::Instruction;
use crate::ir::Reg;
use litmuskit_format::Name;
use std::num::NonZeroU8;

/// What follows a conditional store that fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Retry {
    /// Its reserved load is tried again, until the store succeeds.
    #[default]
    Always,
    /// The thread goes on, and a [status](Code::take_statuses) says so.
    Never,
    /// The pair is written out this many times. If all fail the thread ends, and a
    /// [status](Code::take_statuses) says so.
    AtMost(NonZeroU8),
}

/// How a conditional store ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoreOutcome {
    Success,
    Failure,
}

impl Code<'_> {
    /// Writes a reserved load and its conditional store, which `pair` makes for a register that is to
    /// be 0 on success. `branch` makes the branch on that register to a label.
    pub(crate) fn exclusive_pair<I: Into<Instruction> + Clone>(
        &mut self,
        pair: impl FnOnce(Reg) -> [I; 2],
        branch: impl Fn(Reg, StoreOutcome, Name) -> I,
    ) -> Written {
        let status = match self.retry {
            Retry::Always => self.scratch()?,
            Retry::Never | Retry::AtMost(_) => self.status()?,
        };
        self.attempts(&pair(status), |outcome, label| {
            branch(status, outcome, label)
        });
        Ok(())
    }

    /// Writes a pair as often as [`retry`](Self::retry) asks. `branch` makes a branch to a label,
    /// which is taken if the store has had this outcome.
    pub(crate) fn attempts<I: Into<Instruction> + Clone>(
        &mut self,
        pair: &[I; 2],
        branch: impl Fn(StoreOutcome, Name) -> I,
    ) {
        match self.retry {
            Retry::Always => {
                let start = self.start_loop();
                self.push_pair(pair);
                self.push(branch(StoreOutcome::Failure, start));
            }
            Retry::Never => self.push_pair(pair),
            Retry::AtMost(count) => {
                let mut done = None;
                for _ in 1..count.get() {
                    let done = done.get_or_insert_with(|| self.label("Go")).clone();
                    self.push_pair(pair);
                    self.push(branch(StoreOutcome::Success, done));
                }
                let end = self.end_label();
                self.push_pair(pair);
                self.push(branch(StoreOutcome::Failure, end));
                if let Some(done) = done {
                    self.place(done);
                }
            }
        }
    }

    fn push_pair<I: Into<Instruction> + Clone>(&mut self, pair: &[I; 2]) {
        for instruction in pair {
            self.push(instruction.clone());
        }
    }
}
