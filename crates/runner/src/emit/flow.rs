//! Where a thread may be switched out, and what must then be kept.

use litmuskit_arch::analysis::Liveness;
use litmuskit_arch::ir::{LoadKind, Op, Reg, Step};
use litmuskit_arch::{Program, Test};
use litmuskit_format::ThreadId;

/// A plan names a thread's cuts by the bits of one word.
const MAX_CUTS: usize = u32::BITS as usize;

/// A thread's control flow, by line.
pub struct Flow {
    /// The lines before which the thread may be cut: every access but the first, outside
    /// reservations.
    pub cuts: Vec<usize>,
    /// Whether it has a jump backwards.
    pub loops: bool,
    /// For each line, and for the end, the first step at or after it.
    steps: Vec<usize>,
    liveness: Liveness,
    /// For each step, whether a conditional store may yet use a reservation taken before it.
    reserved: Vec<bool>,
}

impl Flow {
    /// Analyses one thread.
    pub fn of(test: &Test, program: &Program, thread: ThreadId) -> Flow {
        let code = &program.threads[thread.index()].steps;
        let lines = 0..=test.threads[thread.index()].len();
        let mut flow = Flow {
            cuts: Vec::new(),
            loops: code
                .iter()
                .enumerate()
                .any(|(index, step)| step.op.target().is_some_and(|to| to <= index)),
            steps: lines
                .map(|line| code.partition_point(|step| step.line < line))
                .collect(),
            liveness: Liveness::of(program, thread),
            reserved: reserved(code),
        };
        let mut accesses: Vec<_> = code
            .iter()
            .filter(|step| step.op.access().is_some())
            .map(|s| s.line)
            .collect();
        accesses.dedup();
        flow.cuts = accesses
            .into_iter()
            .skip(1)
            .filter(|line| !flow.in_reservation(*line))
            .take(MAX_CUTS)
            .collect();
        flow
    }

    /// The registers whose values still matter before a line.
    pub fn live(&self, line: usize) -> impl Iterator<Item = Reg> {
        self.liveness.before(self.steps[line])
    }

    /// Whether a reservation still matters before a line.
    pub fn in_reservation(&self, line: usize) -> bool {
        self.reserved[self.steps[line]]
    }
}

fn reserved(steps: &[Step]) -> Vec<bool> {
    let mut live = vec![false; steps.len() + 1];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, step) in steps.iter().enumerate().rev() {
            let needed = match step.op {
                Op::StoreConditional { .. } => true,
                Op::Load {
                    kind: LoadKind::Reserve,
                    ..
                } => false,
                _ => step.op.successors(index).any(|next| live[next]),
            };
            changed |= needed != std::mem::replace(&mut live[index], needed);
        }
    }
    live
}
