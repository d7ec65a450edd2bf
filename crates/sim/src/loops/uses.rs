//! Follows a register forward through a thread's code, to see whether its dependencies can order
//! anything.

use litmuskit_arch::Thread;
use litmuskit_arch::ir::{Control, Op, Reg};
use rustc_hash::FxHashSet;

/// Whether what `reg` holds at the step `start` can reach an access, or a branch that `matters`,
/// given its step and its control.
pub(super) fn may_order(
    code: &Thread,
    start: usize,
    reg: Reg,
    matters: impl Fn(usize, Control) -> bool,
) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![(start, reg)];
    while let Some((step, holder)) = pending.pop() {
        if step == code.steps.len() || !seen.insert((step, holder)) {
            continue;
        }
        let op = &code.steps[step].op;
        if op.read().any(|operand| operand == holder) {
            match *op {
                Op::Move { to, .. } | Op::Binary { to, .. } | Op::Pick { to, .. } => {
                    pending.push((step + 1, to))
                }
                Op::Assume { .. }
                | Op::Branch {
                    control: Control::None,
                    ..
                } => {}
                Op::Branch { control, .. } if !matters(step, control) => {}
                _ => return true,
            }
        }
        if op.written() != Some(holder) {
            pending.extend(op.successors(step).map(|next| (next, holder)));
        }
    }
    false
}
