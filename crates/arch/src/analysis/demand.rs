//! Which bits of each result may matter: to a branch, an address, memory or a final state.

use crate::Program;
use crate::ir::{BinOp, Op, Operand, Width, Word};
use litmuskit_format::ThreadId;

const ALL_BITS: u64 = u64::MAX;

/// For each step of a thread, the bits of the register that it sets which may yet be used.
pub(crate) fn demanded_bits(program: &Program, thread: ThreadId) -> Vec<u64> {
    let code = &program.threads[thread.index()];
    let end = code.steps.len();
    // The bits of each register that are wanted just before a step. Only those at a jump's target
    // need keeping.
    let mut at_targets: Vec<Option<Vec<u64>>> = vec![None; end + 1];
    for target in code.steps.iter().filter_map(|step| step.op.target()) {
        at_targets[target] = Some(vec![0; code.registers]);
    }
    let mut observed = vec![0; code.registers];
    for (reg, slot) in program.register_slots(thread) {
        observed[reg.index()] |= slot.ty.width.mask() << slot.shift;
    }
    at_targets[end] = Some(observed.clone());

    // Go up the thread from its end, again and again until no jump's target wants more.
    let mut results = vec![0; end];
    let mut changed = true;
    while changed {
        changed = false;
        let mut wanted = observed.clone();
        for (index, step) in code.steps.iter().enumerate().rev() {
            if always_jumps(&step.op) {
                wanted.fill(0);
            }
            if let Some(target) = possible_target(&step.op)
                && let Some(at_target) = &at_targets[target]
            {
                for (bits, more) in wanted.iter_mut().zip(at_target) {
                    *bits |= more;
                }
            }
            if let Some(reg) = step.op.written() {
                // What the register held before this step is of no use after it.
                results[index] = std::mem::take(&mut wanted[reg.index()]);
            }
            want_operands(&step.op, results[index], &mut wanted);
            if let Some(known) = &mut at_targets[index]
                && *known != wanted
            {
                known.clone_from(&wanted);
                changed = true;
            }
        }
    }
    results
}

/// Whether an operation never goes on to the next step.
fn always_jumps(op: &Op) -> bool {
    match op {
        Op::Branch {
            condition: Operand::Const(word),
            ..
        } => *word != Word::Int(0),
        _ => matches!(op, Op::Jump { .. }),
    }
}

/// Where an operation jumps, unless it is sure not to.
fn possible_target(op: &Op) -> Option<usize> {
    match op {
        Op::Branch {
            condition: Operand::Const(Word::Int(0)),
            ..
        } => None,
        _ => op.target(),
    }
}

/// Adds to `wanted` what an operation needs, when the bits `result` of its own result are wanted.
fn want_operands(op: &Op, result: u64, wanted: &mut [u64]) {
    let mut want = |operand: Operand, bits: u64| {
        if let Operand::Reg(reg) = operand {
            wanted[reg.index()] |= bits;
        }
    };
    match *op {
        Op::Move { value, .. } | Op::Pick { value, .. } => want(value, result),
        Op::Binary {
            op, left, right, ..
        } => {
            let is_constant = left == right && op.on_equals().is_some();
            if result != 0 && !is_constant {
                want(left, wanted_of_left(op, right, result));
                want(right, wanted_of_right(op, left, result));
            }
        }
        Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
            want(access.address, ALL_BITS);
            want(value, access.width.map_or(ALL_BITS, Width::mask));
        }
        _ => {
            for reg in op.read() {
                want(reg.into(), ALL_BITS);
            }
        }
    }
}

/// The lowest `count` bits.
fn low_bits(count: u32) -> u64 {
    ALL_BITS.checked_shl(count).map_or(ALL_BITS, |high| !high)
}

/// The bits of the left operand that decide the bits `result`.
fn wanted_of_left(op: BinOp, right: Operand, result: u64) -> u64 {
    let constant = match right {
        Operand::Const(Word::Int(number)) => Some(number as u64),
        _ => None,
    };
    match (op, constant) {
        (BinOp::And, Some(mask)) => result & mask,
        (BinOp::And | BinOp::Or | BinOp::Xor, _) => result,
        (BinOp::ShiftLeft, Some(count)) => result >> (count % 64),
        (BinOp::ShiftRight, Some(count)) => result << (count % 64),
        // Carries only go upwards.
        (BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::ShiftLeft, _) => {
            low_bits(u64::BITS - result.leading_zeros())
        }
        (BinOp::ZeroExtend, Some(kept)) => result & low_bits(kept as u32),
        (BinOp::SignExtend, Some(kept)) => low_bits(kept as u32),
        _ => ALL_BITS,
    }
}

/// The bits of the right operand that decide the bits `result`.
fn wanted_of_right(op: BinOp, left: Operand, result: u64) -> u64 {
    match op {
        // A count is taken modulo 64.
        BinOp::ShiftLeft | BinOp::ShiftRight | BinOp::ShiftRightSigned => low_bits(6),
        _ if op.commutes() || op == BinOp::Sub => wanted_of_left(op, left, result),
        _ => ALL_BITS,
    }
}
