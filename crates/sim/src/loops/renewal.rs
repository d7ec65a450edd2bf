//! Recognises a round that only renews the load before it.
//!
//! ```text
//! old = load(x);
//! while (!compare_exchange(x, &old, old + 1)) { }
//! ```
//!
//! A failed round here is not idle, since it changes `old`. But it leaves the thread just where the
//! first load would have left it, had that taken the write which the round's last load took. So each
//! execution has a shorter one with the same state: take out the first load and the round, but for
//! that last load, and let it stand in for the first. What is taken out is judged as an idle round is.

use super::IdleRound;
use super::rounds::Visit;
use crate::EventKind;
use crate::model::Retagging;
use crate::threads::{Action, Dependencies, Explorer, Load, PathWalk};

/// One of a path's loads.
#[derive(Clone, Copy)]
struct PathLoad<'p> {
    /// The position of its action.
    position: usize,
    action: &'p Action,
    load: &'p Load,
    /// The bit that stands for it in [`Dependencies`].
    source: u128,
}

impl<'p> PathLoad<'p> {
    /// The last action before a visit, if it is a load and nothing more.
    fn last_before(walk: &'p PathWalk, visit: &Visit) -> Option<Self> {
        let position = visit.checkpoint.actions.checked_sub(1)?;
        let action = &walk.path.actions[position];
        let mut loads = walk.path.loads.iter();
        let load = loads.rfind(|load| Some(load.id) == action.load)?;
        (action.kind == EventKind::Read).then(|| Self {
            position,
            action,
            load,
            source: walk.source_bit(position),
        })
    }
}

/// The load before a round, and the last load of the round, which may stand in for it.
struct Renewal<'p> {
    first: PathLoad<'p>,
    last: PathLoad<'p>,
}

impl Renewal<'_> {
    /// Some dependencies, with those on the first load moved to the last.
    fn moved(&self, on: Dependencies) -> Dependencies {
        let move_bit = |bits: u128| {
            if bits & self.first.source == 0 {
                bits
            } else {
                (bits & !self.first.source) | self.last.source
            }
        };
        Dependencies {
            flow: move_bit(on.flow),
            pick: move_bit(on.pick),
            ..on
        }
    }

    /// Whether the shorter execution has no dependency that the longer one lacks.
    fn gains_no_dependency(&self, start: &Visit, end: &Visit) -> bool {
        let first = self.first.action;
        let last = self.last.action;
        let mut registers = start.live.iter().zip(&end.live);
        let control = self.moved(start.checkpoint.control);
        // Within scopes, a branch on the first load may reach further than one on the last.
        let may_outlast = control != start.checkpoint.control && end.checkpoint.has_scopes();
        !may_outlast
            && last.address.includes(first.address)
            && last.control.includes(first.control)
            && end.checkpoint.control.includes(control)
            && registers.all(|(before, after)| after.on.includes(self.moved(before.on)))
    }
}

impl Explorer<'_> {
    /// The round between two visits, with the load before it, if it only renews that load. `jump` is
    /// the step that closed it.
    pub(super) fn renewing_round(
        &self,
        walk: &PathWalk,
        start: &Visit,
        end: &Visit,
        jump: usize,
    ) -> Option<IdleRound> {
        let renewal = Renewal {
            first: PathLoad::last_before(walk, start)?,
            last: PathLoad::last_before(walk, end)?,
        };
        let Renewal { first, last } = renewal;
        if first.position == last.position || first.action.extent != last.action.extent {
            return None;
        }
        let removed = first.position..last.position;
        let sensitivity = &self.study.sensitivity;
        let is_renewal = self.only_looks(walk, start, end, first)
            && self.stands_as_before(walk, start, end, &renewal)
            && (!sensitivity.uses_dependencies() || renewal.gains_no_dependency(start, end));
        // The load that stands in races with whatever follows the loop, if the first load does. No
        // other event of the round has a stand-in.
        let actions = walk.path.actions_in(removed.clone());
        if !is_renewal || (removed.len() > 1 && self.study.may_flag(self.thread, actions)) {
            return None;
        }

        let mut round = self.judge_round(walk, removed, jump);
        round.noticed_by |= sensitivity.axioms_against(Retagging {
            old: last.action.tags,
            new: first.action.tags,
        })?;
        round.renews = true;
        Some(round)
    }

    /// Whether all that a walk has done from the `first` load on is to read and to pass fences, in
    /// program order, with no reservation that is still of use.
    fn only_looks(&self, walk: &PathWalk, start: &Visit, end: &Visit, first: PathLoad) -> bool {
        let only_looks = |action: &Action| {
            let is_fence = action.kind == EventKind::Fence && action.life_of.is_none();
            (action.kind == EventKind::Read || is_fence) && !self.code.is_unordered(action.step)
        };
        start.reservation.is_none()
            && end.reservation.is_none()
            && walk.path.actions_from(first.position).all(only_looks)
    }

    /// Whether the thread would have come to the `start` of the round with the values that it has at
    /// the `end`, had the first load returned what the last did.
    fn stands_as_before(
        &self,
        walk: &PathWalk,
        start: &Visit,
        end: &Visit,
        renewal: &Renewal,
    ) -> bool {
        let old = renewal.first.load.term;
        let new = renewal.last.load.term;
        let mut registers = start.live.iter().zip(&end.live);
        if !registers
            .all(|(before, after)| self.terms.is_renamed(before.term, after.term, old, new))
        {
            return false;
        }
        // After one such round the path is followed only for its flags, and they need no second.
        if start.rounds.has_renewed {
            return true;
        }
        let (earlier, in_round) = walk.path.conditions.split_at(start.checkpoint.conditions);
        earlier.iter().all(|condition| {
            let mut candidates = std::iter::once(condition).chain(in_round);
            candidates.any(|known| self.terms.is_renamed(condition.term, known.term, old, new))
        })
    }
}
