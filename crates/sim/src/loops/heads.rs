//! Finds a thread's loops, and the steps in them from which rounds are measured.

use litmuskit_arch::analysis::{Liveness, ReservationLiveness};
use litmuskit_arch::ir::{Op, Reg};
use litmuskit_arch::{Program, Thread};
use litmuskit_format::ThreadId;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// A step from which rounds are measured.
pub(super) struct Head {
    /// The steps of its loop, up to the last that jumps back.
    pub body: RangeInclusive<usize>,
    /// The registers whose values here may still be used.
    pub live: Vec<Reg>,
    /// Whether a conditional store may use a reservation taken before it.
    pub reservation_is_live: bool,
}

/// The steps of a thread from which rounds are measured: the start of each loop, and each load in
/// one.
///
/// `while (r == 0) r = *x;` shows why loads are among them. From the test, each round changes `r`
/// and the next one uses it. From the load, `r` is dead and the round is idle.
pub(crate) struct Heads {
    by_step: Vec<Option<Head>>,
    pub(super) liveness: Liveness,
}

impl Heads {
    /// Nothing, if the thread has no loop.
    pub fn of(program: &Program, thread: ThreadId) -> Option<Self> {
        let code = &program.threads[thread.index()];
        let loops = Loops::of(code);
        if loops.is_empty() {
            return None;
        }
        let liveness = Liveness::of(program, thread);
        let reservations = ReservationLiveness::of(code);
        let head_at = |step: usize| {
            let body = loops.innermost_around(step)?;
            let is_start = step == *body.start();
            let is_load = matches!(code.steps[step].op, Op::Load { .. });
            if !is_start && !is_load {
                return None;
            }
            Some(Head {
                body,
                live: liveness.before(step).collect(),
                reservation_is_live: reservations.is_live_before(step),
            })
        };
        let by_step = (0..code.steps.len()).map(head_at).collect();
        Some(Self { by_step, liveness })
    }

    /// The head at a step, if that is one.
    pub(super) fn at(&self, step: usize) -> Option<&Head> {
        self.by_step.get(step)?.as_ref()
    }
}

/// For each step that is jumped back to, the last step that does so.
struct Loops(BTreeMap<usize, usize>);

impl Loops {
    fn of(code: &Thread) -> Self {
        let mut last_jumps = BTreeMap::new();
        for (index, step) in code.steps.iter().enumerate() {
            if let Some(target) = step.op.target()
                && target <= index
            {
                last_jumps.insert(target, index);
            }
        }
        Self(last_jumps)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The steps of the loop that starts latest, among those that hold a step.
    fn innermost_around(&self, step: usize) -> Option<RangeInclusive<usize>> {
        let mut started = self.0.range(..=step);
        let (&start, &last) = started.rfind(|&(_, &last)| last >= step)?;
        Some(start..=last)
    }
}
