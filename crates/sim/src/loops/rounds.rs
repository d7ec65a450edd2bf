//! Sorts each round of a loop, as a thread comes back to where the round began.
//!
//! A walk keeps a [`Visit`] for each head that it has passed. When it comes to that head again, the
//! two visits say what the round between them did, and so whether it was counted, idle or neither.

use super::heads::Head;
use super::imprint::Imprint;
use super::polling::{Checkpoint, LongPoll, Token};
use super::uses::may_order;
use super::{Doubtful, Standing};
use crate::EventKind;
use crate::place::ThreadStep;
use crate::relation::Row;
use crate::threads::{
    Action, Dependencies, End, Explorer, LoadId, PathWalk, RegisterTerm, Term, TiedRead, Wait,
};
use litmuskit_arch::ir::{BinOp, Control, Op, Reg, Word};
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
            is_followed: round.is_followed,
        }
    }
}

/// What a live register held at a head.
#[derive(Clone, Copy)]
struct LiveRegister {
    reg: Reg,
    term: Term,
    on: Dependencies,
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
struct RoundsSoFar {
    /// Those that count towards the bound on unrolling.
    unrolled: u32,
    /// The doubtful ones since the last that changed a value, if they are being told apart.
    doubtful: Vec<Imprint>,
    /// The counted ones in a row.
    counted: u32,
}

/// How things stood when a walk was last at a head.
#[derive(Clone)]
pub(crate) struct Visit {
    /// The head.
    step: usize,
    /// The steps of its loop.
    body: RangeInclusive<usize>,
    live: Vec<LiveRegister>,
    /// The walk's reservation, if a conditional store may still use it.
    reservation: Option<TiedRead>,
    /// The walk's count of [decisions](PathWalk::decisions).
    decisions: u32,
    checkpoint: Checkpoint,
    /// The registers whose constants have since decided whether to leave the loop, a [`bit`] each.
    deciders: u64,
    rounds: RoundsSoFar,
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

    /// Notes a branch from `step` to `target`, on a constant that was computed from `counters`.
    pub fn note_branch(&mut self, step: usize, target: usize, counters: u64) {
        let may_jump_out = !self.body.contains(&target);
        let may_fall_out = step == *self.body.end();
        if may_jump_out || may_fall_out {
            self.deciders |= counters;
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
    fn start_round(mut self, walk: &mut PathWalk) {
        self.decisions = walk.decisions;
        walk.visits.push(self);
    }
}

impl PathWalk {
    /// The round in hand, if it may yet be merged with the one before. Of several, it is the one
    /// that began first.
    #[inline]
    pub(crate) fn long_poll(&self, whole_rounds: u32) -> Option<LongPoll> {
        let may_be_merged = |visit: &&Visit| {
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
            return self.arrive_at_load(walk, last, now);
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
            return self.end_round(walk, last, now, previous);
        }
        // The walk has come from before the loop, and so enters it afresh.
        walk.visits.push(now);
        true
    }

    /// From a load, only a round that is plainly idle and beyond doubt is dropped. Any other is
    /// left to the start of its loop. Says whether the walk goes on.
    fn arrive_at_load(&mut self, walk: &mut PathWalk, last: Option<Visit>, now: Visit) -> bool {
        let closing_jump = *now.body.end();
        if let Some(last) = last
            && walk.path.standing != Standing::Spare
            && last.changes(&now).all(RegisterChange::keeps_term)
            && let Some(round) = self.possibly_idle(walk, &last, &now, closing_jump)
            && !round.is_doubtful()
        {
            return self.wait(walk, round, now);
        }
        walk.visits.push(now);
        true
    }

    /// Sorts the round between two visits to the start of a loop, and says whether the walk goes
    /// on. `jump` is the step that closed the round.
    fn end_round(&mut self, walk: &mut PathWalk, last: Visit, mut now: Visit, jump: usize) -> bool {
        now.rounds = RoundsSoFar {
            counted: 0,
            ..last.rounds.clone()
        };
        if last.has_counted(&now) {
            self.count_round(walk, last, now);
            return true;
        }

        // A round that only computes costs no events, so the limit on steps is bound enough.
        let has_decided = walk.decisions != last.decisions;
        let has_acted = walk.path.actions.len() != last.checkpoint.actions;
        let cost = u32::from(has_decided || has_acted);

        let Some(round) = self.possibly_idle(walk, &last, &now, jump) else {
            return self.unroll(walk, now, jump, cost);
        };
        if self.bound.doubtful == Doubtful::Unrolled && round.is_doubtful() {
            return self.unroll(walk, now, jump, cost);
        }

        // Whether the round was idle may depend on what was loaded. Then the walk forks.
        let keeps_values = self.keeps_values(walk, &last, &now);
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
    fn count_round(&mut self, walk: &mut PathWalk, last: Visit, mut now: Visit) {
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
            now.checkpoint = last.checkpoint;
            // Any other visit in the round that has gone marks a place that is no longer there.
            walk.visits.retain(|visit| !now.body.contains(&visit.step));
        }
        walk.visits.push(now);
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
        let actions = &walk.path.actions[indices.clone()];
        let before = &walk.path.actions[..indices.start];
        let noticed_by = match self.study.sensitivity.noticing_axioms(before, actions) {
            Some(axioms) if axioms.iter().all(|&index| index < u64::BITS as usize) => {
                u64::of(axioms)
            }
            _ => u64::MAX,
        };
        let is_noticed = noticed_by != 0;
        let fences = actions
            .iter()
            .filter(|action| action.kind == EventKind::Fence);
        let has_fence = fences.clone().next().is_some();
        let sensitivity = &self.study.sensitivity;
        let has_special_fence =
            is_noticed && has_fence && sensitivity.notices(&walk.path.actions, fences);
        Some(IdleRound {
            actions: indices,
            jump,
            writes: actions.iter().any(|action| action.kind.writes()),
            frees: self.frees(walk, last, now),
            noticed_by,
            has_special_fence,
            is_followed: false,
        })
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
        last.changes(now)
            .filter(|change| change.loses_dependency())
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

    /// Ends a path at an idle round, where the thread may wait for ever. Says whether the walk also
    /// goes on, with the round in it.
    fn wait(&mut self, walk: &mut PathWalk, round: IdleRound, mut now: Visit) -> bool {
        // An imprint is of a path that has the round.
        walk.path.idle_rounds.push(round.clone());
        let standing = self.standing_after(walk, &round, &mut now);
        let standing = standing.filter(|&standing| {
            let actions = &walk.path.actions[round.actions.clone()];
            standing != Standing::Spare || self.study.may_flag(actions)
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
        let actions = &walk.path.actions[round.actions.clone()];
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
            Doubtful::Dropped | Doubtful::Unrolled => Some(Standing::Spare),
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
        let actions = &walk.path.actions[round.actions.clone()];
        let dependencies = now.live.iter().map(|live| live.on);
        let imprint = Imprint::of(&walk.path, actions, dependencies);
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
        let before = walk.path.actions.iter().chain(&fences);
        let is_special = |fence: &&Action| {
            !body.contains(&fence.step) && self.study.sensitivity.notices(before.clone(), [*fence])
        };
        fences.iter().filter(is_special).count().div_ceil(2).max(1)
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
