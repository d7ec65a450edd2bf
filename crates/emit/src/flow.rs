//! Where a thread may be switched out, and what must then be kept.

use itertools::Itertools;
use litmuskit_arch::analysis::{Liveness, ReservationLiveness};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::{Program, Test};
use litmuskit_format::ThreadId;

/// A form of a thread names its cuts by the bits of one word.
pub const MOST_CUTS: usize = u32::BITS as usize;

/// A thread's control flow, by line.
pub struct ThreadFlow {
    /// The lines before which the thread may be cut: every access but the first, outside
    /// reservations.
    pub cuts: Vec<usize>,
    /// Whether it has a jump backwards.
    pub loops: bool,
    /// For each line, and for the end, the first step at or after it.
    first_steps: Vec<usize>,
    liveness: Liveness,
    reservations: ReservationLiveness,
}

impl ThreadFlow {
    /// Analyses one thread.
    pub(crate) fn of(test: &Test, program: &Program, thread: ThreadId) -> ThreadFlow {
        let code = &program.threads[thread.index()];
        let steps = &code.steps;
        let line_count = test.threads[thread.index()].len();
        let first_steps = (0..=line_count)
            .map(|line| steps.partition_point(|step| step.line < line))
            .collect();
        let mut flow = ThreadFlow {
            cuts: Vec::new(),
            loops: code.loops().next().is_some(),
            first_steps,
            liveness: Liveness::of(program, thread),
            reservations: ReservationLiveness::of(code),
        };

        let lines_with_accesses = steps
            .iter()
            .filter(|step| step.op.access().is_some())
            .map(|step| step.line)
            .dedup();
        // A cut before the first access would part it from nothing that another thread can see.
        flow.cuts = lines_with_accesses
            .skip(1)
            .filter(|line| !flow.in_reservation(*line))
            .take(MOST_CUTS)
            .collect();
        flow
    }

    /// The registers whose values still matter before a line.
    pub(crate) fn live(&self, line: usize) -> impl Iterator<Item = Reg> {
        self.liveness.before(self.first_steps[line])
    }

    /// Whether a reservation still matters before a line.
    pub(crate) fn in_reservation(&self, line: usize) -> bool {
        self.reservations.is_live_before(self.first_steps[line])
    }
}
