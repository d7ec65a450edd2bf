//! Which bits of each result may matter: to a branch, an address, memory or a final state.

use crate::Program;
use crate::ir::{BinOp, Op, Operand, Step, Width, Word};
use litmuskit_format::ThreadId;

const ALL_BITS: u64 = u64::MAX;

/// What a register is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DemandFor {
    /// Its value alone. `r xor r` wants nothing of `r`.
    Values,
    /// Also for what depends on it. A register that passes a dependency on has some bit wanted.
    ValuesAndDependencies,
}

/// The bits of each register that may yet be used, all through some code.
pub struct Demand<'a> {
    steps: &'a [Step],
    aim: DemandFor,
    /// The bits of each register that are wanted just before a step. Only those at a jump's target,
    /// and at the end, need keeping.
    at_targets: Vec<Option<Vec<u64>>>,
    /// For each step, the bits of the register that it sets which may yet be used.
    pub results: Vec<u64>,
    /// The bits of each register that are wanted before the first step.
    pub at_start: Vec<u64>,
}

impl<'a> Demand<'a> {
    /// Analyses some steps, given the bits of each register that are wanted after the last.
    pub fn of(steps: &'a [Step], at_end: Vec<u64>, aim: DemandFor) -> Self {
        let mut at_targets = vec![None; steps.len() + 1];
        for target in steps.iter().filter_map(|step| step.op.target()) {
            at_targets[target] = Some(vec![0; at_end.len()]);
        }
        at_targets[steps.len()] = Some(at_end);
        let mut demand = Self {
            steps,
            aim,
            at_targets,
            results: vec![0; steps.len()],
            at_start: Vec::new(),
        };

        // Go up the code from its end, again and again until no jump's target wants more.
        let mut changed = true;
        while changed {
            changed = false;
            let mut wanted = demand.at_end();
            for index in (0..steps.len()).rev() {
                demand.join_successors(index, &mut wanted);
                demand.results[index] = demand.pass_back(index, &mut wanted);
                if let Some(known) = &mut demand.at_targets[index]
                    && *known != wanted
                {
                    known.clone_from(&wanted);
                    changed = true;
                }
            }
            demand.at_start = wanted;
        }
        demand
    }

    /// Whether a step matters: it does more than set a register, or its result may be used.
    pub fn needs(&self, index: usize) -> bool {
        match self.steps[index].op {
            Op::Move { .. } | Op::Binary { .. } | Op::Pick { .. } => self.results[index] != 0,
            _ => true,
        }
    }

    /// Calls `visit` for each step, from the last, with what is wanted just after it.
    pub fn walk_back(&self, mut visit: impl FnMut(usize, &[u64])) {
        let mut wanted = self.at_end();
        for index in (0..self.steps.len()).rev() {
            self.join_successors(index, &mut wanted);
            visit(index, &wanted);
            self.pass_back(index, &mut wanted);
        }
    }

    fn at_end(&self) -> Vec<u64> {
        self.at_targets[self.steps.len()]
            .clone()
            .unwrap_or_default()
    }

    /// Turns what is wanted before the next step into what is wanted after this one.
    fn join_successors(&self, index: usize, wanted: &mut [u64]) {
        let op = &self.steps[index].op;
        if always_jumps(op) {
            wanted.fill(0);
        }
        if let Some(target) = possible_target(op)
            && let Some(at_target) = &self.at_targets[target]
        {
            for (bits, more) in wanted.iter_mut().zip(at_target) {
                *bits |= more;
            }
        }
    }

    /// Turns what is wanted after a step into what is wanted before it, and gives what is wanted of
    /// its result.
    fn pass_back(&self, index: usize, wanted: &mut [u64]) -> u64 {
        let op = &self.steps[index].op;
        let mut result = 0;
        if let Some(reg) = op.written() {
            // What the register held before this step is of no use after it.
            result = std::mem::take(&mut wanted[reg.index()]);
        }
        want_operands(op, result, wanted);
        if self.aim == DemandFor::ValuesAndDependencies && result != 0 && !is_masking(op) {
            for reg in op.read() {
                wanted[reg.index()] |= 1;
            }
        }
        result
    }
}

/// For each step of a thread, the bits of the register that it sets which may yet be used.
pub(crate) fn demanded_bits(program: &Program, thread: ThreadId) -> Vec<u64> {
    let code = &program.threads[thread.index()];
    let mut observed = vec![0; code.registers];
    for (reg, slot) in program.register_slots(thread) {
        observed[reg.index()] |= slot.ty.width.mask() << slot.shift;
    }
    Demand::of(&code.steps, observed, DemandFor::Values).results
}

/// Whether an operation clears the low bits of a register and keeps the rest. That is the first half
/// of a write to a part of it on x86, which does not make the part depend on what was there.
fn is_masking(op: &Op) -> bool {
    let Op::Binary { op, right, .. } = *op else {
        return false;
    };
    op == BinOp::And && matches!(right, Operand::Const(Word::Int(-0x100 | -0x1_0000)))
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
