//! Changes a thread's code, once it is known which stores can be put off.

use crate::Thread;
use crate::c::tidy::renumber;
use crate::ir::{BinOp, Control, MemoryAccess, Op, Reg, Step, StoreKind, Tags};
use litmuskit_format::ThreadId;

/// The stores to one place that can be put off until an attempt succeeds.
pub(super) struct Deferral {
    pub thread: ThreadId,
    pub choice: usize,
    pub commit: usize,
    /// What they have in common, with its address as a constant.
    pub access: MemoryAccess,
    pub stores: Vec<usize>,
    /// The loads that would have read them, in order.
    pub loads: Vec<usize>,
}

impl Deferral {
    /// Changes the code of its thread, and gives the one store a further tag. Nothing, if the thread
    /// has no registers left.
    pub fn apply(&self, code: &mut Thread, tag: Tags) -> Option<()> {
        let held = Reg(code.registers.try_into().ok()?);
        let succeeds = Reg(held.0.checked_add(1)?);
        code.registers += 2;
        let bits = i64::from(self.access.width?.bits());
        let store = Step {
            op: Op::Store {
                access: MemoryAccess {
                    tags: Tags(self.access.tags.0 | tag.0),
                    ..self.access
                },
                value: held.into(),
                kind: StoreKind::Plain,
            },
            ..code.steps[self.stores[0]].clone()
        };
        for &index in &self.stores {
            let [_, value] = code.steps[index].op.operands();
            code.steps[index].op = Op::Binary {
                to: held,
                op: BinOp::ZeroExtend,
                left: value,
                right: bits.into(),
            };
        }
        copy_in_place_of(&mut code.steps[self.choice], succeeds)?;
        // Steps are added from the last backwards, so that the indices of earlier ones stay right.
        for &index in self.loads.iter().rev() {
            let load = code.steps[index].clone();
            copy_in_place_of(&mut code.steps[index], held)?;
            // The store does not vouch for a load that comes after it, so that is made too.
            if (self.commit..self.choice).contains(&index) {
                insert(code, index, only_if(succeeds, load, index));
            }
        }
        let mut commitment = vec![Step::unwritten(Op::Choose { to: succeeds })];
        commitment.extend(only_if(succeeds, store, self.commit + 1));
        insert(code, self.commit, commitment);
        Some(())
    }
}

/// The steps, to stand from some `start` on, that run one `step` unless a register is 0.
fn only_if(condition: Reg, step: Step, start: usize) -> Vec<Step> {
    let branch = Op::Branch {
        condition: condition.into(),
        target: start + 2,
        control: Control::None,
    };
    let skip = Op::Jump { target: start + 3 };
    vec![Step::unwritten(branch), Step::unwritten(skip), step]
}

/// Adds some steps at a position. A jump to there leads to the first of them.
fn insert(code: &mut Thread, position: usize, steps: Vec<Step>) {
    let added = steps.len();
    renumber(code, |old| if old > position { old + added } else { old });
    code.steps.splice(position..position, steps);
}

/// Has a step set its register to the value of another, and do nothing else.
fn copy_in_place_of(step: &mut Step, original: Reg) -> Option<()> {
    step.op = Op::Move {
        to: step.op.written()?,
        value: original.into(),
    };
    Some(())
}
