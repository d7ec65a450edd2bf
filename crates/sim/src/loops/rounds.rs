//! Sorts each round of a loop, as a thread comes back to where the round began.

use super::imprint::Imprint;
use super::polling::{Mark, Token};
use super::uses::may_order;
use super::{Continuation, Doubtful, Standing};
use crate::Kind;
use crate::paths::{Action, Dependencies, End, Explorer, Term, Walk};
use litmuskit_arch::Program;
use litmuskit_arch::analysis::Liveness;
use litmuskit_arch::ir::{BinOp, Control, LoadKind, Op, Reg};
use litmuskit_format::{Span, ThreadId};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

/// How many doubtful rounds in a row are followed. A loop that can have more is cut.
const MOST_IN_A_ROW: usize = 12;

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
    /// Whether it may do so for the round's fences alone, as when they start or end critical
    /// sections.
    pub has_special_fence: bool,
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

/// The steps of a thread from which rounds are measured: the start of each loop, and each load in
/// one.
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
            let (&start, &last) = last_jumps
                .range(..=step)
                .rfind(|&(_, &last)| last >= step)?;
            if start != step && !matches!(code.steps[step].op, Op::Load { .. }) {
                return None;
            }
            let keeps_reservation = |op: &Op| {
                !matches!(
                    op,
                    Op::Load {
                        kind: LoadKind::Reserve,
                        ..
                    }
                )
            };
            let mut unreserved = crate::paths::reachable(code, step, keeps_reservation);
            let reservation_is_live =
                unreserved.any(|later| matches!(code.steps[later].op, Op::StoreConditional { .. }));
            Some(Head {
                body: start..=last,
                live: liveness.before(step).collect(),
                reservation_is_live,
            })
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
#[derive(Clone, Default)]
struct Rounds {
    unrolled: u32,
    /// The doubtful ones since the last that changed a value, if they are being told apart.
    doubtful: Vec<Imprint>,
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
            Live {
                reg,
                term: held.term,
                on: held.on,
            }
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

    /// Whether a register that decided on staying in the loop has gone from one constant to
    /// another.
    fn has_counted(&self, now: &Self) -> bool {
        self.beside(now).any(|(before, after)| {
            are_constants(before, after)
                && before.term != after.term
                && self.deciders & bit(before.reg) != 0
        })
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
        let Some(head) = self.heads.as_ref().and_then(|heads| heads.at(walk.step)) else {
            return true;
        };
        let now = Visit::of(head, walk);
        let position = walk.visits.iter().position(|visit| visit.step == walk.step);
        let last = position.map(|index| walk.visits.swap_remove(index));
        if *now.body.start() != walk.step {
            return self.arrive_at_load(walk, last, now);
        }
        for live in now
            .live
            .iter()
            .filter(|live| matches!(live.term, Term::Const(_)))
        {
            walk.registers[live.reg.index()].counters = bit(live.reg);
        }
        match (last, previous) {
            (Some(last), Some(from)) if from >= walk.step => {
                self.end_round(walk, last, now, self.span(from))
            }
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
            && last
                .beside(&now)
                .all(|(before, after)| before.term == after.term)
            && let Some(round) = self.if_idle(walk, &last, &now, self.span(*now.body.end()))
            && !round.is_doubtful()
        {
            return self.wait(walk, round, now);
        }
        walk.visits.push(now);
        true
    }

    /// Sorts the round between two visits to the start of a loop. `span` is the jump that closed
    /// it.
    fn end_round(&mut self, walk: &mut Walk, last: Visit, mut now: Visit, span: Span) -> bool {
        now.rounds = Rounds {
            counted: 0,
            ..last.rounds.clone()
        };
        if last.has_counted(&now) {
            self.count_round(walk, last, now);
            return true;
        }
        // A round that only computes costs no events, so the limit on steps is bound enough.
        let is_free =
            walk.decisions == last.decisions && walk.path.actions.len() == last.mark.actions;
        let is_unrolled =
            |round: &IdleRound| self.bound.doubtful == Doubtful::Unrolled && round.is_doubtful();
        let Some(round) = self
            .if_idle(walk, &last, &now, span)
            .filter(|round| !is_unrolled(round))
        else {
            return self.unroll(walk, now, span, is_free);
        };
        let keeps_values = self.keeps_values(walk, &last, &now);
        let Some((is_idle, busy)) = self.decide(walk, keeps_values) else {
            return false;
        };
        if let Some(mut busy) = busy
            && self.unroll(&mut busy, now.clone(), span, is_free)
        {
            self.pending.push(busy);
        }
        if is_idle {
            self.wait(walk, round, now)
        } else {
            self.unroll(walk, now, span, is_free)
        }
    }

    /// Lets a counted round run, or merges it with the one before if both only polled.
    fn count_round(&mut self, walk: &mut Walk, last: Visit, mut now: Visit) {
        let only_counts = last.beside(&now).all(|(before, after)| {
            let is_unchanged = before.term == after.term;
            (is_unchanged || are_constants(before, after)) && !last.mark.is_behind(after.on)
        });
        now.rounds.counted = last.rounds.counted + 1;
        now.rounds.doubtful.clear();
        if only_counts {
            now.poll = self.poll(walk, &last.mark);
        }
        // Short loops are left whole, so that their executions are counted as they are.
        if now.poll.is_some()
            && now.poll == last.poll
            && now.rounds.counted > self.bound.whole_rounds
        {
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
        let is_noticed = self.sensitivity.notices(inside.iter());
        let is_fence = |action: &&Action| action.kind == Kind::Fence;
        let has_fence = inside.iter().any(|action| is_fence(&action));
        Some(IdleRound {
            actions,
            span,
            writes: inside.iter().any(|action| action.kind.writes()),
            frees: self.frees(walk, last, now),
            is_noticed,
            has_special_fence: is_noticed
                && has_fence
                && self.sensitivity.notices(inside.iter().filter(is_fence)),
        })
    }

    /// Whether something after the round between two visits has lost a dependency that the model
    /// may use.
    fn frees(&self, walk: &Walk, last: &Visit, now: &Visit) -> bool {
        if !self.sensitivity.uses_dependencies() {
            return false;
        }
        let uses_control = self.sensitivity.uses_control();
        if uses_control && !now.mark.control.includes(last.mark.control) {
            return true;
        }
        // The rest of the loop depends on this much, whatever its branches depend on.
        let after_loop = now.body.end() + 1;
        let inner_scope = walk.scopes.iter().find(|scope| scope.until < after_loop);
        let in_control = inner_scope.map_or(walk.control, |scope| scope.outside);
        let mut losses = last
            .beside(now)
            .filter(|(before, after)| !after.on.includes(before.on));
        losses.any(|(before, _)| {
            let adds_nothing = |step: usize, control: Control| {
                let lasts_no_longer = match control {
                    Control::Until(until) => now.body.contains(&step) && until <= after_loop,
                    Control::Rest | Control::None => walk.scopes.is_empty(),
                };
                lasts_no_longer && in_control.includes(before.on)
            };
            may_order(self.code, walk.step, before.reg, |step, control| {
                uses_control && !adds_nothing(step, control)
            })
        })
    }

    /// The term that is not 0 when a round has changed no live register, and nothing in memory.
    fn keeps_values(&mut self, walk: &Walk, last: &Visit, now: &Visit) -> Term {
        let span = self.span(walk.step);
        let mut conditions = Vec::new();
        for (before, after) in last.beside(now) {
            conditions.push(self.terms.binary(BinOp::Eq, before.term, after.term, span));
        }
        for rewrite in walk
            .rewrites
            .iter()
            .filter(|rewrite| rewrite.action >= last.mark.actions)
        {
            conditions.push(rewrite.keeps_value);
        }
        let mut all = Term::from(1);
        for condition in conditions {
            all = if all == Term::from(1) {
                condition
            } else {
                self.terms.binary(BinOp::And, all, condition, span)
            };
        }
        all
    }

    /// Ends a path at an idle round, where the thread may wait for ever. Says whether the walk also
    /// goes on, with the round in it.
    fn wait(&mut self, walk: &mut Walk, round: IdleRound, mut now: Visit) -> bool {
        walk.path.idle_rounds.push(round.clone());
        self.waits = true;
        self.end(walk.clone(), End::Waiting(round.span));

        let Some(standing) = self.standing_after(walk, &round, &mut now) else {
            return false;
        };
        if now.rounds.doubtful.len() > MOST_IN_A_ROW {
            self.end(walk.clone(), End::Cut(Continuation::of(walk, round.span)));
            return false;
        }
        walk.path.standing = walk.path.standing.max(standing);
        walk.visits.push(Visit {
            decisions: walk.decisions,
            ..now
        });
        standing != Standing::Spare || self.bound.spare_rounds
    }

    /// What an idle round makes of a path that goes on with it. Nothing, if other paths show all
    /// that it could.
    fn standing_after(&self, walk: &Walk, round: &IdleRound, now: &mut Visit) -> Option<Standing> {
        let counted = match self.bound.doubtful {
            _ if walk.path.standing == Standing::Spare => return None,
            _ if !round.is_doubtful() => return Some(Standing::Spare),
            Doubtful::Dropped | Doubtful::Unrolled => return Some(Standing::Spare),
            Doubtful::OneOnTrial => {
                return (walk.path.standing == Standing::Counted).then_some(Standing::OnTrial);
            }
            Doubtful::Counted(rounds) => rounds as usize,
        };
        let actions = &walk.path.actions[round.actions.clone()];
        let imprint = Imprint::of(&walk.path, actions, now.live.iter().map(|live| live.on));
        let repeats = now
            .rounds
            .doubtful
            .iter()
            .filter(|earlier| **earlier == imprint)
            .count();
        now.rounds.doubtful.push(imprint);
        let on_trial = if round.has_special_fence {
            self.nesting(now)
        } else {
            1
        };
        if repeats < counted {
            Some(Standing::Counted)
        } else {
            (repeats < counted + on_trial).then_some(Standing::OnTrial)
        }
    }

    /// How many times a round with special fences may have to repeat before that shows. Sections
    /// nest, so it may take a round for each pair of such fences outside the loop.
    fn nesting(&self, visit: &Visit) -> usize {
        let outside = self
            .code
            .steps
            .iter()
            .enumerate()
            .filter(|(index, _)| !visit.body.contains(index));
        let special = outside.filter(|&(index, step)| match step.op {
            Op::Fence { tags } => {
                self.sensitivity
                    .notices([&Action::new(Kind::Fence, tags, index, 0)])
            }
            _ => false,
        });
        special.count().div_ceil(2).max(1)
    }

    /// Counts a round that changed something, and says whether the walk may start another.
    fn unroll(&mut self, walk: &mut Walk, mut now: Visit, span: Span, is_free: bool) -> bool {
        now.rounds.unrolled += u32::from(!is_free);
        now.rounds.doubtful.clear();
        if now.rounds.unrolled > self.bound.unroll {
            self.end(walk.clone(), End::Cut(Continuation::of(walk, span)));
            return false;
        }
        walk.visits.push(Visit {
            decisions: walk.decisions,
            ..now
        });
        true
    }
}
