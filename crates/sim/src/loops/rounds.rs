//! Sorts each round of a loop, as a thread comes back to where the round began.

use super::polling::{Mark, Token};
use super::{Continuation, Doubtful, Standing};
use crate::paths::{Dependencies, End, Explorer, Term, Walk};
use litmuskit_arch::Program;
use litmuskit_arch::analysis::Liveness;
use litmuskit_arch::ir::{BinOp, LoadKind, Op, Reg};
use litmuskit_format::{Span, ThreadId};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

/// A round that left memory and the live registers with the values that they had.
#[derive(Clone, Debug)]
pub(crate) struct IdleRound {
    /// Its actions on its path.
    pub actions: Range<usize>,
    /// The jump that closes its loop.
    pub span: Span,
    /// Whether it stores, atomically, a value that it has just read.
    pub writes: bool,
    /// Whether something after it has lost a dependency that it would have without the round.
    pub frees: bool,
    /// Whether the model may forbid an execution because the round's events were taken out.
    pub is_noticed: bool,
}

impl IdleRound {
    /// Whether taking it out may change what is allowed.
    pub fn is_doubtful(&self) -> bool {
        self.writes || self.frees || self.is_noticed
    }
}

/// A step from which rounds are measured.
struct Head {
    /// The steps of its loop, up to the last that jumps back.
    body: RangeInclusive<usize>,
    live: Vec<Reg>,
    /// Whether a conditional store may use a reservation taken before it.
    reservation_is_live: bool,
}

/// The steps of a thread from which rounds are measured: the start of each loop, and each load in one.
///
/// `while (r == 0) r = *x;` shows why loads are among them. From the test, each round changes `r`
/// and the next one uses it. From the load, `r` is dead and the round is idle.
pub(crate) struct Heads(Vec<Option<Head>>);

impl Heads {
    /// Nothing, if the thread has no loop.
    pub fn of(program: &Program, thread: ThreadId) -> Option<Self> {
        let code = &program.threads[thread.index()];
        let mut last_jumps = BTreeMap::new();
        for (index, step) in code.steps.iter().enumerate() {
            if let Some(start) = step.op.target().filter(|&target| target <= index) {
                last_jumps.insert(start, index);
            }
        }
        if last_jumps.is_empty() {
            return None;
        }
        let liveness = Liveness::of(program, thread);
        let head = |step: usize| {
            // The innermost loop that holds the step.
            let (&start, &last) = last_jumps.range(..=step).rfind(|&(_, &last)| last >= step)?;
            if start != step && !matches!(code.steps[step].op, Op::Load { .. }) {
                return None;
            }
            let keeps_reservation = |op: &Op| !matches!(op, Op::Load { kind: LoadKind::Reserve, .. });
            let mut unreserved = crate::paths::reachable(code, step, keeps_reservation);
            let reservation_is_live =
                unreserved.any(|later| matches!(code.steps[later].op, Op::StoreConditional { .. }));
            Some(Head { body: start..=last, live: liveness.before(step).collect(), reservation_is_live })
        };
        Some(Self((0..code.steps.len()).map(head).collect()))
    }

    fn at(&self, step: usize) -> Option<&Head> {
        self.0.get(step)?.as_ref()
    }
}

/// What a live register held at a head.
#[derive(Clone, Copy)]
struct Live {
    reg: Reg,
    term: Term,
    on: Dependencies,
}

/// How many rounds of each kind a loop has had since the thread entered it.
#[derive(Clone, Copy, Default)]
struct Rounds {
    unrolled: u32,
    doubtful: u32,
    /// The counted ones in a row.
    counted: u32,
}

/// How things stood when a walk was last at a head.
#[derive(Clone)]
pub(crate) struct Visit {
    step: usize,
    body: RangeInclusive<usize>,
    live: Vec<Live>,
    reservation: Option<(usize, Term)>,
    decisions: u32,
    mark: Mark,
    /// The registers whose constants have since decided whether to leave the loop.
    deciders: u64,
    rounds: Rounds,
    /// What the last round did, if it was counted and only polled.
    poll: Option<Vec<Token>>,
}

impl Visit {
    fn of(head: &Head, walk: &Walk) -> Self {
        let live = |&reg: &Reg| {
            let held = walk.registers[reg.index()];
            Live { reg, term: held.term, on: held.on }
        };
        Self {
            step: walk.step,
            body: head.body.clone(),
            live: head.live.iter().map(live).collect(),
            reservation: walk.reservation.filter(|_| head.reservation_is_live),
            decisions: walk.decisions,
            mark: Mark::of(walk),
            deciders: 0,
            rounds: Rounds::default(),
            poll: None,
        }
    }

    /// Notes a branch on a constant that was computed from `counters`.
    pub fn note_branch(&mut self, step: usize, target: usize, counters: u64) {
        if !self.body.contains(&target) || step == *self.body.end() {
            self.deciders |= counters;
        }
    }

    /// Each live register as it was at this visit, and as it is at a `later` one.
    fn beside<'v>(&'v self, later: &'v Self) -> impl Iterator<Item = (&'v Live, &'v Live)> {
        self.live.iter().zip(&later.live)
    }

    /// Whether a register that decided on staying in the loop has gone from one constant to another.
    fn has_counted(&self, now: &Self) -> bool {
        self.beside(now).any(|(before, after)| {
            are_constants(before, after) && before.term != after.term && self.deciders & bit(before.reg) != 0
        })
    }

    /// Whether a live register, or the control of what follows, has lost a dependency since this visit.
    fn has_lost_dependency(&self, now: &Self) -> bool {
        let in_register = self.beside(now).any(|(before, after)| !after.on.includes(before.on));
        in_register || !now.mark.control.includes(self.mark.control)
    }
}

fn are_constants(before: &Live, after: &Live) -> bool {
    matches!((before.term, after.term), (Term::Const(_), Term::Const(_)))
}

fn bit(reg: Reg) -> u64 {
    1 << (reg.0 % 64)
}

impl Explorer<'_> {
    /// Takes a walk into its step from the step `previous`, and says whether it goes on.
    pub(crate) fn arrive(&mut self, walk: &mut Walk, previous: Option<usize>) -> bool {
        let Some(head) = self.heads.as_ref().and_then(|heads| heads.at(walk.step)) else { return true };
        let now = Visit::of(head, walk);
        let position = walk.visits.iter().position(|visit| visit.step == walk.step);
        let last = position.map(|index| walk.visits.swap_remove(index));
        if *now.body.start() != walk.step {
            return self.arrive_at_load(walk, last, now);
        }
        for live in now.live.iter().filter(|live| matches!(live.term, Term::Const(_))) {
            walk.registers[live.reg.index()].counters = bit(live.reg);
        }
        match (last, previous) {
            (Some(last), Some(from)) if from >= walk.step => self.end_round(walk, last, now, self.span(from)),
            _ => {
                walk.visits.push(now);
                true
            }
        }
    }

    /// From a load, only a round that is plainly idle and beyond doubt is dropped. Any other is
    /// left to the start of its loop.
    fn arrive_at_load(&mut self, walk: &mut Walk, last: Option<Visit>, now: Visit) -> bool {
        if let Some(last) = last
            && walk.path.standing != Standing::Spare
            && last.beside(&now).all(|(before, after)| before.term == after.term)
            && let Some(round) = self.if_idle(walk, &last, &now, self.span(*now.body.end()))
            && !round.is_doubtful()
        {
            return self.wait(walk, round, now);
        }
        walk.visits.push(now);
        true
    }

    /// Sorts the round between two visits to the start of a loop. `span` is the jump that closed it.
    fn end_round(&mut self, walk: &mut Walk, last: Visit, mut now: Visit, span: Span) -> bool {
        now.rounds = Rounds { counted: 0, ..last.rounds };
        if last.has_counted(&now) {
            self.count_round(walk, last, now);
            return true;
        }
        // A round that only computes costs no events, so the limit on steps is bound enough.
        let is_free = walk.decisions == last.decisions && walk.path.actions.len() == last.mark.actions;
        let Some(round) = self.if_idle(walk, &last, &now, span) else {
            return self.unroll(walk, now, span, is_free);
        };
        let keeps_values = self.keeps_values(walk, &last, &now);
        let Some((is_idle, busy)) = self.decide(walk, keeps_values) else { return false };
        if let Some(mut busy) = busy
            && self.unroll(&mut busy, now.clone(), span, is_free)
        {
            self.pending.push(busy);
        }
        if is_idle { self.wait(walk, round, now) } else { self.unroll(walk, now, span, is_free) }
    }

    /// Lets a counted round run, or merges it with the one before if both only polled.
    fn count_round(&mut self, walk: &mut Walk, last: Visit, mut now: Visit) {
        let only_counts = last.beside(&now).all(|(before, after)| {
            let is_unchanged = before.term == after.term;
            (is_unchanged || are_constants(before, after)) && !last.mark.is_behind(after.on)
        });
        now.rounds.counted = last.rounds.counted + 1;
        if only_counts {
            now.poll = self.poll(walk, &last.mark);
        }
        // Short loops are left whole, so that their executions are counted as they are.
        if now.poll.is_some() && now.poll == last.poll && now.rounds.counted > self.bound.whole_rounds {
            last.mark.erase_since(walk);
            now.mark = last.mark;
            // Any other visit in the round that has gone marks a place that is no longer there.
            walk.visits.retain(|visit| !now.body.contains(&visit.step));
        }
        walk.visits.push(now);
    }

    /// The round between two visits, if its events let it be idle. Its values must too.
    fn if_idle(&self, walk: &Walk, last: &Visit, now: &Visit, span: Span) -> Option<IdleRound> {
        if walk.last_change > last.mark.actions || last.reservation != now.reservation {
            return None;
        }
        let actions = last.mark.actions..walk.path.actions.len();
        let inside = &walk.path.actions[actions.clone()];
        Some(IdleRound {
            actions,
            span,
            writes: inside.iter().any(|action| action.kind.writes()),
            frees: last.has_lost_dependency(now) && self.sensitivity.uses_dependencies(),
            is_noticed: self.sensitivity.notices(inside),
        })
    }

    /// The term that is not 0 when a round has changed no live register, and nothing in memory.
    fn keeps_values(&mut self, walk: &Walk, last: &Visit, now: &Visit) -> Term {
        let span = self.span(walk.step);
        let mut conditions = Vec::new();
        for (before, after) in last.beside(now) {
            conditions.push(self.terms.binary(BinOp::Eq, before.term, after.term, span));
        }
        for rewrite in walk.rewrites.iter().filter(|rewrite| rewrite.action >= last.mark.actions) {
            conditions.push(rewrite.keeps_value);
        }
        let mut all = Term::from(1);
        for condition in conditions {
            all = if all == Term::from(1) { condition } else { self.terms.binary(BinOp::And, all, condition, span) };
        }
        all
    }

    /// Ends a path at an idle round, where the thread may wait for ever. Says whether the walk also
    /// goes on, with the round in it.
    fn wait(&mut self, walk: &mut Walk, round: IdleRound, mut now: Visit) -> bool {
        let is_doubtful = round.is_doubtful();
        let end = End::Waiting(round.span);
        walk.path.idle_rounds.push(round);
        self.waits = true;
        self.end(walk.clone(), end);

        now.rounds.doubtful += u32::from(is_doubtful);
        let standing = match self.bound.doubtful {
            _ if walk.path.standing == Standing::Spare => return false,
            _ if !is_doubtful => Standing::Spare,
            Doubtful::OneOnTrial if walk.path.standing == Standing::Counted => Standing::OnTrial,
            Doubtful::Counted(most) if now.rounds.doubtful <= most => Standing::Counted,
            Doubtful::Counted(most) if now.rounds.doubtful - 1 == most => Standing::OnTrial,
            _ => return self.spare_doubtful(walk, now),
        };
        walk.path.standing = walk.path.standing.max(standing);
        walk.visits.push(Visit { decisions: walk.decisions, ..now });
        standing != Standing::Spare || self.bound.spare_rounds
    }

    /// Keeps a doubtful round that is not followed, for its flags and races, unless one on trial shows those.
    fn spare_doubtful(&self, walk: &mut Walk, now: Visit) -> bool {
        walk.path.standing = Standing::Spare;
        walk.visits.push(Visit { decisions: walk.decisions, ..now });
        self.bound.spare_rounds && self.bound.doubtful == Doubtful::Dropped
    }

    /// Counts a round that changed something, and says whether the walk may start another.
    fn unroll(&mut self, walk: &mut Walk, mut now: Visit, span: Span, is_free: bool) -> bool {
        now.rounds.unrolled += u32::from(!is_free);
        if now.rounds.unrolled > self.bound.unroll {
            self.end(walk.clone(), End::Cut(Continuation::of(walk, span)));
            return false;
        }
        walk.visits.push(Visit { decisions: walk.decisions, ..now });
        true
    }
}
