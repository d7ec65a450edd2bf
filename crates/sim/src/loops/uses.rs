//! Follows a register forward through a thread's code, to see whether its dependencies can order
//! anything.

use litmuskit_arch::Thread;
use litmuskit_arch::ir::{Control, Op, Reg};
use rustc_hash::FxHashSet;

/// A register that holds the value in question, or something computed from it, before a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Carrier {
    step: usize,
    reg: Reg,
}

/// Whether what `reg` holds at the step `start` can reach an access, or a branch that matters.
/// `branch_matters` is given the branch's step and its control.
pub(super) fn may_order(
    code: &Thread,
    start: usize,
    reg: Reg,
    branch_matters: impl Fn(usize, Control) -> bool,
) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![Carrier { step: start, reg }];
    while let Some(carrier) = pending.pop() {
        let Carrier { step, reg } = carrier;
        let is_new = seen.insert(carrier);
        if !is_new || step == code.steps.len() {
            continue;
        }
        let op = &code.steps[step].op;
        if op.read().any(|operand| operand == reg) {
            match *op {
                Op::Move { to, .. } | Op::Binary { to, .. } | Op::Pick { to, .. } => {
                    let step = step + 1;
                    pending.push(Carrier { step, reg: to });
                }
                // An assumption makes no dependency.
                Op::Assume { .. } => {}
                Op::Branch { control, .. } => {
                    if control != Control::None && branch_matters(step, control) {
                        return true;
                    }
                }
                _ => return true,
            }
        }
        if op.written() != Some(reg) {
            pending.extend(op.successors(step).map(|step| Carrier { step, reg }));
        }
    }
    false
}
