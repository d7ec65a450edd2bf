//! Sorts each round of a loop, as a thread comes back to where the round began.
//!
//! A walk keeps a [`Visit`] for each head that it has passed. When it comes to that head again, the
//! two visits say what the round between them did, and so whether it was counted, idle or neither.

use super::heads::Head;
use super::imprint::Imprint;
use super::polling::{Checkpoint, LongPoll, Token};
use super::uses::may_order;
use super::{Doubtful, IdleRound, Standing};
use crate::EventKind;
use crate::threads::{Dependencies, Explorer, PathWalk, Term, TiedRead};
use litmuskit_arch::ir::{BinOp, Control, Reg};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

/// What a live register held at a head.
#[derive(Clone, Copy)]
pub(super) struct LiveRegister {
    pub reg: Reg,
    pub term: Term,
    pub on: Dependencies,
}

/// One live register, at the start and at the end of a round.
#[derive(Clone, Copy)]
struct RegisterChange<'a> {
    before: &'a LiveRegister,
    after: &'a LiveRegister,
}

impl RegisterChange<'_> {
    /// Whether it plainly has the same value. Different terms may still turn out to be equal.
    fn keeps_term(self) -> bool {
        self.before.term == self.after.term
    }

    fn is_between_constants(self) -> bool {
        self.before.term.is_constant() && self.after.term.is_constant()
    }

    fn loses_dependency(self) -> bool {
        !self.after.on.includes(self.before.on)
    }
}

/// How many rounds of each kind a loop has had since the thread entered it.
#[derive(Clone, Default)]
pub(super) struct RoundsSoFar {
    /// Those that count towards the bound on unrolling.
    unrolled: u32,
    /// The doubtful ones since the last that changed a value, if they are being told apart.
    pub doubtful: Vec<Imprint>,
    /// The counted ones in a row.
    counted: u32,
    /// Whether the last one only [renewed](super::renewal) the load before it.
    pub has_renewed: bool,
}

/// How things stood when a walk was last at a head.
#[derive(Clone)]
pub(crate) struct Visit {
    /// The head.
    pub(super) step: usize,
    /// The steps of its loop.
    pub(super) body: RangeInclusive<usize>,
    pub(super) live: Vec<LiveRegister>,
    /// The walk's reservation, if a conditional store may still use it.
    pub(super) reservation: Option<TiedRead>,
    /// The walk's count of [decisions](PathWalk::decisions).
    decisions: u32,
    pub(super) checkpoint: Checkpoint,
    /// The registers whose constants have since decided whether to leave the loop, a [`bit`] each.
    deciders: u64,
    pub(super) rounds: RoundsSoFar,
    /// What the round that ended here did, if it was counted and only polled.
    poll: Option<Vec<Token>>,
}

impl Visit {
    fn of(head: &Head, walk: &PathWalk) -> Self {
        let live_register = |&reg: &Reg| {
            let held = walk.registers[reg.index()];
            LiveRegister {
                reg,
                term: held.term,
                on: held.on,
            }
        };
        Self {
            step: walk.step,
            body: head.body.clone(),
            live: head.live.iter().map(live_register).collect(),
            reservation: walk.reservation.filter(|_| head.reservation_is_live),
            decisions: walk.decisions,
            checkpoint: Checkpoint::of(walk),
            deciders: 0,
            rounds: RoundsSoFar::default(),
            poll: None,
        }
    }

    /// Each live register as it was at this visit, and as it is at a `later` one.
    fn changes<'v>(&'v self, later: &'v Self) -> impl Iterator<Item = RegisterChange<'v>> {
        let pairs = self.live.iter().zip(&later.live);
        pairs.map(|(before, after)| RegisterChange { before, after })
    }

    /// Whether a register that decided on staying in the loop has gone from one constant to
    /// another.
    fn has_counted(&self, now: &Self) -> bool {
        self.changes(now).any(|change| {
            let has_decided = self.deciders & bit(change.before.reg) != 0;
            has_decided && change.is_between_constants() && !change.keeps_term()
        })
    }

    /// Makes this the visit from which a walk's next round is measured. Sorting the last round may
    /// have taken a decision, which is no part of the next.
    pub(super) fn start_round(mut self, walk: &mut PathWalk) {
        self.decisions = walk.decisions;
        walk.visits.push(Arc::new(self));
    }
}

impl PathWalk {
    /// Notes that the step in hand branches to `target`, on a constant that was computed from
    /// `counters`.
    pub(crate) fn note_branch(&mut self, target: usize, counters: u64) {
        for visit in &mut self.visits {
            let may_jump_out = !visit.body.contains(&target);
            let may_fall_out = self.step == *visit.body.end();
            let is_news = counters & !visit.deciders != 0;
            if is_news && (may_jump_out || may_fall_out) {
                Arc::make_mut(visit).deciders |= counters;
            }
        }
    }

    /// The round in hand, if it may yet be merged with the one before. Of several, it is the one
    /// that began first.
    #[inline]
    pub(crate) fn long_poll(&self, whole_rounds: u32) -> Option<LongPoll> {
        let may_be_merged = |visit: &&Arc<Visit>| {
            visit.poll.is_some()
                && visit.rounds.counted >= whole_rounds
                && visit.body.contains(&self.step)
        };
        let visits = self.visits.iter().filter(may_be_merged);
        let first = visits.min_by_key(|visit| visit.checkpoint.actions)?;
        Some(LongPoll {
            head: first.step,
            lengths: first.checkpoint.lengths(),
        })
    }
}

/// The bit that stands for a register in a set of them. Registers 64 apart share one.
fn bit(reg: Reg) -> u64 {
    1 << (reg.0 % 64)
}

impl Explorer<'_> {
    /// Takes a walk into its step from the step `previous`, and says whether it goes on.
    pub(crate) fn arrive(&mut self, walk: &mut PathWalk, previous: Option<usize>) -> bool {
        let Some(head) = self.heads.and_then(|heads| heads.at(walk.step)) else {
            return true;
        };
        let now = Visit::of(head, walk);
        let mut last = None;
        if let Some(index) = walk.visits.iter().position(|visit| visit.step == walk.step) {
            last = Some(walk.visits.swap_remove(index));
        }
        let is_start_of_loop = walk.step == *now.body.start();
        if !is_start_of_loop {
            return self.arrive_at_load(walk, last.as_deref(), now);
        }

        // Any constant here may be a counter, so what is computed from each one is traced.
        for live in &now.live {
            if live.term.is_constant() {
                walk.registers[live.reg.index()].counters = bit(live.reg);
            }
        }
        if let Some(last) = last
            && let Some(previous) = previous
            && previous >= walk.step
        {
            return self.end_round(walk, &last, now, previous);
        }
        // The walk has come from before the loop, and so enters it afresh.
        walk.visits.push(Arc::new(now));
        true
    }

    /// From a load, only a round that is plainly idle and beyond doubt is dropped. Any other is
    /// left to the start of its loop. Says whether the walk goes on.
    fn arrive_at_load(&mut self, walk: &mut PathWalk, last: Option<&Visit>, now: Visit) -> bool {
        let closing_jump = *now.body.end();
        if let Some(last) = last
            && walk.path.standing != Standing::Spare
            && last.changes(&now).all(RegisterChange::keeps_term)
            && let Some(round) = self.possibly_idle(walk, last, &now, closing_jump)
            && !round.is_doubtful()
        {
            return self.wait(walk, round, now);
        }
        walk.visits.push(Arc::new(now));
        true
    }

    /// Sorts the round between two visits to the start of a loop, and says whether the walk goes
    /// on. `jump` is the step that closed the round.
    fn end_round(
        &mut self,
        walk: &mut PathWalk,
        last: &Visit,
        mut now: Visit,
        jump: usize,
    ) -> bool {
        now.rounds = RoundsSoFar {
            counted: 0,
            has_renewed: false,
            ..last.rounds.clone()
        };
        if last.has_counted(&now) {
            self.count_round(walk, last, now);
            return true;
        }

        // A doubt about a renewal is settled by counting it as any round that changes something.
        if let Some(round) = self.renewing_round(walk, last, &now, jump)
            && (self.bound.doubtful.follows_none() || !round.is_doubtful())
        {
            now.rounds.has_renewed = true;
            return self.wait(walk, round, now);
        }

        // A round that only computes costs no events, so the limit on steps is bound enough.
        let has_decided = walk.decisions != last.decisions;
        let has_acted = walk.path.actions.len() != last.checkpoint.actions;
        let cost = u32::from(has_decided || has_acted);

        let Some(round) = self.possibly_idle(walk, last, &now, jump) else {
            return self.unroll(walk, now, jump, cost);
        };
        if self.bound.doubtful == Doubtful::Unrolled && round.is_doubtful() {
            return self.unroll(walk, now, jump, cost);
        }

        // Whether the round was idle may depend on what was loaded. Then the walk forks.
        let keeps_values = self.keeps_values(walk, last, &now);
        let Some(decision) = self.decide(walk, keeps_values) else {
            return false;
        };
        if let Some(mut busy) = decision.other {
            let goes_on = self.unroll(&mut busy, now.clone(), jump, cost);
            if goes_on {
                self.set_aside(busy);
            }
        }
        if decision.holds {
            self.wait(walk, round, now)
        } else {
            self.unroll(walk, now, jump, cost)
        }
    }

    /// Lets a counted round run, or merges it with the one before if both only polled.
    fn count_round(&mut self, walk: &mut PathWalk, last: &Visit, mut now: Visit) {
        now.rounds.counted = last.rounds.counted + 1;
        now.rounds.doubtful.clear();
        let only_counts = last.changes(&now).all(|change| {
            let has_plain_value = change.keeps_term() || change.is_between_constants();
            has_plain_value && !last.checkpoint.has_source_since(change.after.on)
        });
        if only_counts {
            now.poll = self.poll(walk, &last.checkpoint);
        }
        let repeats_poll = now.poll.is_some() && now.poll == last.poll;
        // Short loops are left whole, so that their executions are counted as they are.
        let is_long = now.rounds.counted > self.bound.whole_rounds;
        if repeats_poll && is_long {
            last.checkpoint.erase_since(walk);
            now.checkpoint = last.checkpoint.clone();
            // Any other visit in the round that has gone marks a place that is no longer there.
            walk.visits.retain(|visit| !now.body.contains(&visit.step));
        }
        walk.visits.push(Arc::new(now));
    }

    /// The round between two visits, if its events let it be idle. Whether its values do is for the
    /// caller to find out.
    fn possibly_idle(
        &self,
        walk: &PathWalk,
        last: &Visit,
        now: &Visit,
        jump: usize,
    ) -> Option<IdleRound> {
        let changes_memory = walk.last_change > last.checkpoint.actions;
        if changes_memory || last.reservation != now.reservation {
            return None;
        }
        let indices = last.checkpoint.actions..walk.path.actions.len();
        Some(IdleRound {
            frees: self.frees(walk, last, now),
            ..self.judge_round(walk, indices, jump)
        })
    }

    /// What the model makes of taking the actions at some `indices` out of a path, as a round that
    /// frees nothing.
    pub(super) fn judge_round(
        &self,
        walk: &PathWalk,
        indices: Range<usize>,
        jump: usize,
    ) -> IdleRound {
        let mut actions = walk.path.actions_in(indices.clone());
        let before = walk.path.actions_in(0..indices.start);
        let noticed_by = self
            .study
            .sensitivity
            .noticing_axioms(before, actions.clone());
        let is_noticed = noticed_by != 0;
        let fences = actions
            .clone()
            .filter(|action| action.kind == EventKind::Fence);
        let has_fence = fences.clone().next().is_some();
        let sensitivity = &self.study.sensitivity;
        let has_special_fence =
            is_noticed && has_fence && sensitivity.notices(walk.path.actions_from(0), fences);
        IdleRound {
            actions: indices,
            jump,
            writes: actions.any(|action| action.kind.writes()),
            frees: false,
            noticed_by,
            has_special_fence,
            renews: false,
            is_followed: false,
        }
    }

    /// Whether something after the round between two visits has lost a dependency that the model
    /// may use.
    fn frees(&self, walk: &PathWalk, last: &Visit, now: &Visit) -> bool {
        if !self.study.sensitivity.uses_dependencies() {
            return false;
        }
        let loses_control = !now.checkpoint.control.includes(last.checkpoint.control);
        if loses_control && self.study.sensitivity.uses_control() {
            return true;
        }
        let keeps_chain = |change: &RegisterChange| {
            self.study.sensitivity.follows_chains()
                && walk.with_chains(change.after.on).includes(change.before.on)
        };
        last.changes(now)
            .filter(|change| change.loses_dependency() && !keeps_chain(change))
            .any(|change| self.would_have_ordered(walk, &now.body, change.before))
    }

    /// Whether the dependencies that a register had before a round of the loop `body` could have
    /// ordered something from here on, which is not ordered without them.
    fn would_have_ordered(
        &self,
        walk: &PathWalk,
        body: &RangeInclusive<usize>,
        lost: &LiveRegister,
    ) -> bool {
        // The rest of the loop depends on this much, whatever its branches depend on.
        let after_loop = body.end() + 1;
        let loop_control = match walk.scopes.iter().find(|scope| scope.until < after_loop) {
            Some(inner_scope) => inner_scope.outside,
            None => walk.control,
        };
        // So a branch on the register adds nothing if that control has the same dependencies
        // already, and lasts at least as long as the branch's would.
        let branch_matters = |step: usize, control: Control| {
            let lasts_no_longer = match control {
                Control::Until(until) => body.contains(&step) && until <= after_loop,
                Control::Rest | Control::None => walk.scopes.is_empty(),
            };
            let adds_nothing = lasts_no_longer && loop_control.includes(lost.on);
            self.study.sensitivity.uses_control() && !adds_nothing
        };
        may_order(self.code, walk.step, lost.reg, branch_matters)
    }

    /// The term that is not 0 when a round has changed no live register, and nothing in memory.
    fn keeps_values(&mut self, walk: &PathWalk, last: &Visit, now: &Visit) -> Term {
        let span = self.span(walk.step);
        let mut conditions = Vec::new();
        for RegisterChange { before, after } in last.changes(now) {
            let is_equal = self.terms.binary(BinOp::Eq, before.term, after.term, span);
            conditions.push(is_equal);
        }
        for rewrite in &walk.rewrites {
            if rewrite.action >= last.checkpoint.actions {
                conditions.push(rewrite.keeps_value);
            }
        }
        let always = Term::from(1);
        let mut all = always;
        for condition in conditions {
            all = if all == always {
                condition
            } else {
                self.terms.binary(BinOp::And, all, condition, span)
            };
        }
        all
    }

    /// Charges a round that changed something to the bound on unrolling, at a `cost` of 0 or 1.
    /// Says whether the walk may start another.
    fn unroll(&mut self, walk: &mut PathWalk, mut now: Visit, jump: usize, cost: u32) -> bool {
        now.rounds.unrolled += cost;
        walk.unrolled += cost;
        now.rounds.doubtful.clear();
        if now.rounds.unrolled > self.bound.unroll {
            self.cut(walk, jump);
            return false;
        }
        now.start_round(walk);
        true
    }
}
