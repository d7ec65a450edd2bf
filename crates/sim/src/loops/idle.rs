//! What becomes of a path after an idle round: it may wait for ever, and it may go on.

use super::imprint::Imprint;
use super::rounds::{LiveRegister, Visit};
use super::{Doubtful, Standing};
use crate::EventKind;
use crate::place::ThreadStep;
use crate::threads::{Action, End, Explorer, LoadId, PathWalk, RegisterTerm, Wait};
use litmuskit_arch::ir::{Op, Word};
use litmuskit_format::ThreadId;
use std::ops::{Range, RangeInclusive};

/// How many doubtful rounds in a row are followed. A loop that can have more is cut.
const MOST_IN_A_ROW: usize = 12;
/// How many of a path's latest conditions are looked at, to see what its last round needs.
const MOST_ROUND_CONDITIONS: usize = 16;

/// A round that left memory and the live registers with the values that they had.
#[derive(Clone, Debug)]
pub(crate) struct IdleRound {
    /// Its actions on its path.
    pub actions: Range<usize>,
    /// The jump that closes its loop.
    pub jump: usize,
    /// Whether it stores, atomically, a value that it has just read.
    pub writes: bool,
    /// Whether something after it has lost a dependency that it would have without the round.
    pub frees: bool,
    /// The checks, a bit each, by which the model may forbid an execution because the round's events
    /// were taken out. If something else of the model may, it has every bit.
    pub noticed_by: u64,
    /// Whether it may do so for the round's fences alone, as when they start or end critical
    /// sections.
    pub has_special_fence: bool,
    /// Whether it is the load before a round and all of that round but its last load, which
    /// [stands in](super::renewal) for the first.
    pub renews: bool,
    /// Whether a path goes on after it, which is not in the answer.
    pub is_followed: bool,
}

impl IdleRound {
    /// Whether taking it out may change what is allowed.
    pub fn is_doubtful(&self) -> bool {
        self.writes || self.frees || self.noticed_by != 0
    }
}

/// What is remembered of an idle round at which a path of the answer stops.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RoundSeen {
    /// The jump that closes its loop.
    pub place: ThreadStep,
    pub writes: bool,
    /// Whether it weakens a chain of order in a way that shows without a search.
    pub weakens_order: bool,
    pub noticed_by: u64,
    pub renews: bool,
    pub is_followed: bool,
}

impl RoundSeen {
    pub fn of(thread: ThreadId, round: &IdleRound) -> Self {
        Self {
            place: ThreadStep {
                thread,
                step: round.jump,
            },
            writes: round.writes,
            weakens_order: round.frees || round.has_special_fence,
            noticed_by: round.noticed_by,
            renews: round.renews,
            is_followed: round.is_followed,
        }
    }
}

impl Explorer<'_> {
    /// Ends a path at an idle round, where the thread may wait for ever. Says whether the walk also
    /// goes on, with the round in it.
    pub(super) fn wait(&mut self, walk: &mut PathWalk, round: IdleRound, mut now: Visit) -> bool {
        // An imprint is of a path that has the round.
        walk.path.idle_rounds.push(round.clone());
        let standing = self.standing_after(walk, &round, &mut now);
        let standing = standing.filter(|&standing| {
            let actions = walk.path.actions_in(round.actions.clone());
            standing != Standing::Spare || self.study.may_flag(self.thread, actions)
        });
        if let Some(round) = walk.path.idle_rounds.last_mut() {
            round.is_followed = standing.is_some();
        }

        let register = |live: &LiveRegister| RegisterTerm {
            reg: live.reg,
            term: live.term,
        };
        let wait = Wait {
            jump: round.jump,
            head: now.step,
            body: now.body.clone(),
            registers: now.live.iter().map(register).collect(),
            first_action: round.actions.start,
            needs_change: self.needs_change(walk, &round),
        };
        self.end(self.with_sections_closed(walk), End::Waiting(wait));

        let Some(standing) = standing else {
            return false;
        };
        if now.rounds.doubtful.len() > MOST_IN_A_ROW {
            self.cut(walk, round.jump);
            return false;
        }
        walk.path.standing = walk.path.standing.max(standing);
        now.start_round(walk);
        true
    }

    /// Whether a path that ends in an idle round cannot be taken if that round's loads of each place
    /// all return the same.
    fn needs_change(&self, walk: &PathWalk, round: &IdleRound) -> bool {
        let actions = &walk.path.actions[round.actions.start..];
        let place_of = |load: LoadId| {
            let action = actions.iter().find(|action| action.load == Some(load))?;
            action.extent
        };
        let are_alike = |one, other| place_of(one).is_some() && place_of(one) == place_of(other);
        let mut conditions = walk
            .path
            .conditions
            .iter()
            .rev()
            .take(MOST_ROUND_CONDITIONS);
        let fails = |term| self.terms.folded(term, &are_alike) == Some(Word::Int(0));
        actions.len() > 1 && conditions.any(|condition| fails(condition.term))
    }

    /// What an idle round makes of a path that goes on with it. Nothing, if other paths show all
    /// that it could.
    fn standing_after(
        &self,
        walk: &PathWalk,
        round: &IdleRound,
        now: &mut Visit,
    ) -> Option<Standing> {
        // A path has at most one spare round.
        if walk.path.standing == Standing::Spare {
            return None;
        }
        if !round.is_doubtful() {
            return Some(Standing::Spare);
        }
        match self.bound.doubtful {
            Doubtful::Watched if round.writes => {
                let is_first = walk.path.standing == Standing::InAnswer;
                is_first.then_some(Standing::OnTrial)
            }
            Doubtful::Dropped | Doubtful::Watched | Doubtful::Unrolled => Some(Standing::Spare),
            Doubtful::OneOnTrial if walk.path.standing == Standing::InAnswer => {
                Some(Standing::OnTrial)
            }
            Doubtful::OneOnTrial => None,
            Doubtful::Admitted(admitted) => {
                self.standing_by_imprint(walk, round, now, admitted as usize)
            }
        }
    }

    /// The same for a doubtful round, when the first `admitted` with each imprint are in the answer
    /// and the next are on trial. It notes the round's imprint in the visit.
    fn standing_by_imprint(
        &self,
        walk: &PathWalk,
        round: &IdleRound,
        now: &mut Visit,
        admitted: usize,
    ) -> Option<Standing> {
        let dependencies = now.live.iter().map(|live| live.on);
        let imprint = Imprint::of(&walk.path, round, dependencies);
        let earlier = now.rounds.doubtful.iter();
        let repeats = earlier.filter(|&earlier| *earlier == imprint).count();
        now.rounds.doubtful.push(imprint);

        let on_trial = if round.has_special_fence {
            self.deepest_nesting(walk, &now.body)
        } else {
            1
        };
        if repeats < admitted {
            Some(Standing::InAnswer)
        } else if repeats < admitted + on_trial {
            Some(Standing::OnTrial)
        } else {
            None
        }
    }

    /// How many times a round with special fences may have to repeat before that shows. Sections
    /// nest, so it may take a round for each pair of such fences outside the loop `body`.
    fn deepest_nesting(&self, walk: &PathWalk, body: &RangeInclusive<usize>) -> usize {
        let mut fences = Vec::new();
        for (index, step) in self.code.steps.iter().enumerate() {
            if let Op::Fence { tags } = step.op {
                fences.push(Action::new(EventKind::Fence, tags, index, 0));
            }
        }
        let is_special = |fence: &&Action| {
            let before = walk.path.actions_from(0).chain(&fences);
            !body.contains(&fence.step) && self.study.sensitivity.notices(before, [*fence])
        };
        fences.iter().filter(is_special).count().div_ceil(2).max(1)
    }
}
