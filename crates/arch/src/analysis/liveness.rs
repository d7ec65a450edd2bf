//! Which registers still matter at each step.

use crate::Program;
use crate::ir::Reg;
use fixedbitset::FixedBitSet;
use litmuskit_format::ThreadId;

/// For each step of a thread, the registers whose values may yet be used or observed.
#[derive(Clone, Debug)]
pub struct Liveness(Vec<FixedBitSet>);

impl Liveness {
    /// Analyses one thread.
    pub fn of(program: &Program, thread: ThreadId) -> Self {
        let code = &program.threads[thread.index()];
        let mut live = vec![FixedBitSet::with_capacity(code.registers); code.steps.len() + 1];
        for (reg, _) in program.register_slots(thread) {
            live[code.steps.len()].insert(reg.index());
        }
        // Go up the thread from its end, again and again until nothing changes.
        let mut before = FixedBitSet::with_capacity(code.registers);
        let mut changed = true;
        while changed {
            changed = false;
            for (index, step) in code.steps.iter().enumerate().rev() {
                before.clear();
                for next in step.op.successors(index) {
                    before.union_with(&live[next]);
                }
                if let Some(reg) = step.op.written() {
                    before.remove(reg.index());
                }
                before.extend(step.op.read().map(Reg::index));
                if before != live[index] {
                    std::mem::swap(&mut before, &mut live[index]);
                    changed = true;
                }
            }
        }
        Self(live)
    }

    /// The registers that are live just before a step. The step past the last is the end of the
    /// thread.
    pub fn before(&self, step: usize) -> impl Iterator<Item = Reg> {
        self.0[step].ones().map(|index| Reg(index as u16))
    }
}
