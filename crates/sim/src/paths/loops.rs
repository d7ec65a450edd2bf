//! Decides, each time a thread comes back to the head of a loop, whether the round can be dropped.
//!
//! A round is idle if every write in it stores the value that it read, and no live register changes its
//! value or loses a dependency. An
//! execution with an idle round has the same outcome as the one without it, so dropping idle rounds keeps
//! the answer complete. A loop that the thread's own values bound simply runs. Any other round counts
//! towards the bound on unrolling.

use super::explore::{Explorer, Walk};
use super::polling::{Mark, Token};
use super::{Dependencies, End, Term};
use crate::relation::Row;
use litmuskit_arch::analysis::Liveness;
use litmuskit_arch::ir::{BinOp, LoadKind, Op, Reg, Step};
use litmuskit_arch::{Program, Thread};
use litmuskit_format::ThreadId;

/// The operations that can run from `start` on, going past only those that `passes` accepts.
pub(super) fn reachable(code: &Thread, start: usize, passes: impl Fn(&Op) -> bool) -> impl Iterator<Item = &Op> {
    let (mut seen, mut next) = (vec![false; code.steps.len()], vec![start]);
    while let Some(index) = next.pop() {
        if index < seen.len() && !std::mem::replace(&mut seen[index], true) && passes(&code.steps[index].op) {
            next.extend(code.steps[index].op.successors(index));
        }
    }
    code.steps.iter().zip(seen).filter(|(_, seen)| *seen).map(|(step, _)| &step.op)
}

struct Head {
    step: usize,
    /// The last step that jumps back to it.
    last: usize,
    live: Vec<Reg>,
    /// Whether a conditional store may use a reservation taken before it.
    reservation_is_live: bool,
}

/// The heads of a thread's loops.
pub(super) struct Loops(Vec<Head>);

impl Loops {
    pub fn of(program: &Program, thread: ThreadId) -> Option<Self> {
        let code = &program.threads[thread.index()];
        let back = |(index, step): (usize, &Step)| Some((step.op.target().filter(|&target| target <= index)?, index));
        let mut edges = Vec::from_iter(code.steps.iter().enumerate().rev().filter_map(back));
        edges.sort_by_key(|edge| edge.0);
        edges.dedup_by_key(|edge| edge.0);
        let liveness = (!edges.is_empty()).then(|| Liveness::of(program, thread))?;
        let head = |(step, last)| {
            let mut unreserved = reachable(code, step, |op| !matches!(op, Op::Load { kind: LoadKind::Reserve, .. }));
            let reservation_is_live = unreserved.any(|op| matches!(op, Op::StoreConditional { .. }));
            Head { step, last, live: liveness.before(step).collect(), reservation_is_live }
        };
        Some(Self(edges.into_iter().map(head).collect()))
    }
}

/// How things stood when a walk was last at the head of a loop.
#[derive(Clone)]
pub(super) struct Visit {
    body: std::ops::RangeInclusive<usize>,
    live: Vec<Term>,
    dependencies: Vec<Dependencies>,
    reservation: Option<(usize, Term)>,
    actions: usize,
    decisions: u32,
    /// The registers whose constants have since decided whether to leave the loop.
    deciders: u64,
    unrolled: u32,
    /// How many rounds the thread's own values have bounded, and what the last did if it only polled.
    counted: u32,
    poll: Option<Vec<Token>>,
    mark: Mark,
}

impl Visit {
    /// Notes a branch on a constant that was computed from `counters`.
    pub fn note_branch(&mut self, step: usize, target: usize, counters: u64) {
        if !self.body.contains(&target) || step == *self.body.end() {
            self.deciders |= counters;
        }
    }
}

fn bit(reg: Reg) -> u64 {
    1 << (reg.0 % 64)
}

impl Explorer<'_> {
    fn head(&self, step: usize) -> Option<&Head> {
        self.loops.as_ref()?.0.iter().find(|head| head.step == step)
    }

    /// Takes a walk into its step from the step `previous`, and says whether it goes on.
    pub(super) fn arrive(&mut self, walk: &mut Walk, previous: Option<usize>) -> bool {
        let Some(head) = self.head(walk.step) else { return true };
        let last = walk.visits.iter().position(|visit| *visit.body.start() == walk.step);
        let last = last.map(|index| walk.visits.swap_remove(index));
        let mut visit = Visit {
            body: head.step..=head.last,
            live: head.live.iter().map(|reg| walk.registers[reg.index()].term).collect(),
            dependencies: head.live.iter().map(|reg| walk.registers[reg.index()].on).collect(),
            reservation: walk.reservation.filter(|_| head.reservation_is_live),
            actions: walk.path.actions.len(),
            decisions: walk.decisions,
            deciders: 0,
            unrolled: 0,
            counted: 0,
            poll: None,
            mark: Mark::of(walk),
        };
        let mut counted = 0;
        for (index, &reg) in
            head.live.iter().enumerate().filter(|&(index, _)| matches!(visit.live[index], Term::Const(_)))
        {
            walk.registers[reg.index()].counters = bit(reg);
            if last
                .as_ref()
                .is_some_and(|last| matches!(last.live[index], Term::Const(_)) && last.live[index] != visit.live[index])
            {
                counted |= bit(reg);
            }
        }
        let Some((last, from)) = last.zip(previous).filter(|&(_, from)| from >= walk.step) else {
            walk.visits.push(visit);
            return true;
        };
        visit.unrolled = last.unrolled;
        if last.deciders & counted != 0 {
            let only_counts = itertools::izip!(&head.live, &last.live, &visit.live).all(|(reg, before, after)| {
                (before == after || matches!((before, after), (Term::Const(_), Term::Const(_))))
                    && !last.mark.is_behind(walk.registers[reg.index()].on)
            });
            (visit.counted, visit.poll) = (last.counted + 1, self.poll(walk, &last.mark).filter(|_| only_counts));
            // Short loops are left whole, so that their executions are counted as they are.
            if visit.poll.is_some() && visit.poll == last.poll && visit.counted > self.bound.whole_rounds {
                last.mark.erase_since(walk);
                (visit.actions, visit.mark) = (last.actions, last.mark);
            }
            walk.visits.push(visit);
            return true;
        }
        let is_idle = self.is_idle(walk, &last, &visit);
        // A round that only computes costs no events, so the limit on steps is bound enough.
        let is_free = walk.decisions == last.decisions && walk.path.actions.len() == last.actions;
        let Some((idle, busy)) = self.decide(walk, is_idle) else { return false };
        if let Some(mut busy) = busy
            && self.unroll(&mut busy, visit.clone(), from, is_free)
        {
            self.pending.push(busy);
        }
        if !idle {
            return self.unroll(walk, visit, from, is_free);
        }
        self.waits = true;
        self.end(walk.clone(), End::Waiting(self.span(from)));
        walk.visits.push(Visit { decisions: walk.decisions, ..visit });
        self.bound.failed_rounds && !std::mem::replace(&mut walk.path.is_redundant, true)
    }

    /// The term that is not 0 when the round between two visits is idle.
    fn is_idle(&mut self, walk: &Walk, last: &Visit, now: &Visit) -> Term {
        let place = |source: usize| walk.path.sources.get(source).and_then(|&action| walk.path.actions[action].extent);
        // Without the round, a register keeps what it depended on. So that must not be what the round freed it of,
        // unless by loading it from the same place again.
        let frees = |before: u128, after: u128| {
            (before & !after).members().any(|lost| after.members().all(|kept| place(kept) != place(lost)))
        };
        let frees_any = last
            .dependencies
            .iter()
            .zip(&now.dependencies)
            .any(|(before, after)| frees(before.flow, after.flow) || frees(before.pick, after.flow | after.pick));
        if frees_any || walk.last_change > last.actions || last.reservation != now.reservation {
            return 0.into();
        }
        let span = self.span(walk.step);
        let mut all = Term::from(1);
        let mut require = |this: &mut Self, term| {
            all = if all == 1.into() { term } else { this.terms.binary(BinOp::And, all, term, span) }
        };
        for (&before, &after) in last.live.iter().zip(&now.live) {
            let same = self.terms.binary(BinOp::Eq, before, after, span);
            require(self, same);
        }
        for &(_, same) in walk.rewrites.iter().filter(|(index, _)| *index >= last.actions) {
            require(self, same);
        }
        all
    }

    /// Counts a round that changed something, and says whether the walk may start another.
    fn unroll(&mut self, walk: &mut Walk, mut visit: Visit, from: usize, is_free: bool) -> bool {
        visit.unrolled += u32::from(!is_free);
        if visit.unrolled > self.bound.unroll {
            self.end(walk.clone(), End::Cut(self.span(from)));
            return false;
        }
        walk.visits.push(Visit { decisions: walk.decisions, ..visit });
        true
    }
}
