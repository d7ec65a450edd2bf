//! Which ways of ending a search takes.

use crate::graph::Skeleton;
use crate::loops::{Doubtful, Standing};
use crate::threads::End;

/// Which skeletons a search takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Those of the answer: every thread finishes, on a path that is in the answer.
    Answer,
    /// Those where every thread finishes, some with a round on trial, and none with a spare one.
    OnTrial,
    /// Those where some thread is on a path that is not in the answer, however they end.
    OutsideAnswer {
        /// How many threads may have a spare round.
        most_spare: usize,
        /// Whether threads may stop in a wait only if that never ends.
        needs_last_writes: bool,
    },
    /// Those with no spare round, where some thread stops short of its end or makes a stray store.
    /// Unless one is broken off, those that stop must be waiting for what never comes. Those with a
    /// round that is watched for are among them.
    Short {
        /// Whether it has those of the answer too.
        with_answer: bool,
    },
    /// Those with no spare round, where some thread stops short. It may do so after any idle round, as
    /// the beginning of a longer execution.
    Beginnings,
    /// Those with no spare round, where some thread is cut.
    Cut,
}

impl Selection {
    /// Whether every thread of its skeletons finishes.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Answer | Self::OnTrial)
    }

    /// Whether one of its skeletons can have a path of this standing.
    pub(super) fn takes_standing(self, standing: Standing) -> bool {
        match self {
            Self::Answer => standing == Standing::InAnswer,
            Self::OutsideAnswer { .. } => true,
            Self::OnTrial | Self::Short { .. } | Self::Beginnings | Self::Cut => {
                standing != Standing::Spare
            }
        }
    }

    /// Whether a thread may stop in a wait only if that never ends.
    pub(super) fn needs_last_writes(self) -> bool {
        match self {
            Self::OutsideAnswer {
                needs_last_writes, ..
            } => needs_last_writes,
            _ => matches!(self, Self::Short { .. }),
        }
    }

    /// Whether one can have a path that ends so.
    pub(super) fn takes_end(self, end: &End) -> bool {
        match end {
            End::Finished => true,
            End::Waiting(wait) if wait.needs_change && self.needs_last_writes() => false,
            _ => !self.is_finished(),
        }
    }

    /// Whether one can have all the paths that the threads are on, as far as their rounds go.
    pub(super) fn takes_rounds(self, skeleton: &Skeleton) -> bool {
        if let Self::OutsideAnswer { most_spare, .. } = self {
            return count(skeleton, Standing::Spare) <= most_spare;
        }
        let is_one_at_a_time = skeleton.tree.bound.doubtful == Doubtful::OneOnTrial;
        !is_one_at_a_time || count(skeleton, Standing::OnTrial) <= 1
    }

    /// Whether it has a skeleton whose threads have all ended, in ways that it takes.
    pub(super) fn has(self, skeleton: &Skeleton) -> bool {
        match self {
            Self::Answer => true,
            Self::OnTrial | Self::OutsideAnswer { .. } => !skeleton.is_in_answer(),
            Self::Short { with_answer } => {
                let is_short = !skeleton.is_finished() || skeleton.stray_store().is_some();
                is_short || skeleton.has_watched_round() || (with_answer && skeleton.is_in_answer())
            }
            Self::Beginnings => !skeleton.is_finished(),
            Self::Cut => skeleton.cut().is_some(),
        }
    }
}

/// How many threads are on paths of some standing.
fn count(skeleton: &Skeleton, standing: Standing) -> usize {
    let threads = skeleton.program.thread_ids();
    threads
        .filter(|&thread| skeleton.stretch(thread).standing == standing)
        .count()
}
