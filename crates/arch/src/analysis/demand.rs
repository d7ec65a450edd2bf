//! Which bits of each result may matter: to a branch, an address, memory or a final state.

use crate::ir::{BinOp, Op, Operand, Word};
use crate::{Program, Storage};
use litmuskit_format::ThreadId;

const ALL: u64 = u64::MAX;

/// For each step of a thread, the bits of the register that it sets which may yet be used.
pub(crate) fn demanded_bits(program: &Program, thread: ThreadId) -> Vec<u64> {
    let code = &program.threads[thread.index()];
    let end = code.steps.len();
    // The bits that are wanted just before each step. Only those at a jump's target need keeping.
    let mut at_targets: Vec<Option<Vec<u64>>> = vec![None; end + 1];
    for target in code.steps.iter().filter_map(|step| step.op.target()) {
        at_targets[target] = Some(vec![0; code.registers]);
    }
    let mut observed = vec![0; code.registers];
    for slot in &program.slots {
        if let Storage::Register(owner, reg) = slot.storage
            && owner == thread
        {
            observed[reg.index()] |= low(slot.ty.width.bits()) << slot.shift;
        }
    }
    at_targets[end] = Some(observed.clone());

    let mut results = vec![0; end];
    let mut changed = true;
    while changed {
        changed = false;
        let mut wanted = observed.clone();
        for (index, step) in code.steps.iter().enumerate().rev() {
            if never_goes_on(&step.op) {
                wanted.fill(0);
            }
            if let Some(there) =
                possible_target(&step.op).and_then(|target| at_targets[target].as_ref())
            {
                for (bits, more) in wanted.iter_mut().zip(there) {
                    *bits |= more;
                }
            }
            if let Some(reg) = step.op.written() {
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

fn never_goes_on(op: &Op) -> bool {
    match op {
        Op::Branch {
            condition: Operand::Const(word),
            ..
        } => *word != Word::Int(0),
        _ => matches!(op, Op::Jump { .. }),
    }
}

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
                want(left, of_left(op, right, result));
                want(right, of_right(op, left, result));
            }
        }
        Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
            want(access.address, ALL);
            want(value, access.width.map_or(ALL, |width| low(width.bits())));
        }
        _ => {
            for reg in op.read() {
                want(reg.into(), ALL);
            }
        }
    }
}

/// The lowest `count` bits.
fn low(count: u32) -> u64 {
    ALL.checked_shl(count).map_or(ALL, |high| !high)
}

/// The bits of the left operand that decide the bits `result`.
fn of_left(op: BinOp, right: Operand, result: u64) -> u64 {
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
            low(u64::BITS - result.leading_zeros())
        }
        (BinOp::ZeroExtend, Some(kept)) => result & low(kept as u32),
        (BinOp::SignExtend, Some(kept)) => low(kept as u32),
        _ => ALL,
    }
}

fn of_right(op: BinOp, left: Operand, result: u64) -> u64 {
    match op {
        BinOp::ShiftLeft | BinOp::ShiftRight | BinOp::ShiftRightSigned => 63,
        _ if op.commutes() || op == BinOp::Sub => of_left(op, left, result),
        _ => ALL,
    }
}
