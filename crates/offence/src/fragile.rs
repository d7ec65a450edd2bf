//! Whether the architecture, or the code between them, already keeps two accesses in order.

use crate::accesses::{AccessPair, Accesses, StaticAccess, tag_names};
use crate::repair::Gap;
use fixedbitset::FixedBitSet;
use litmuskit_arch::Program;
use litmuskit_arch::idioms::Hardening;
use litmuskit_arch::ir::{Control, Op, Operand, Reg, Step};
use litmuskit_arch::vocabulary::Dir;

/// Whether a pair needs protection.
pub(crate) fn is_fragile(accesses: &Accesses, hardening: &Hardening, pair: AccessPair) -> bool {
    let first = &accesses[pair.first];
    let second = &accesses[pair.second];
    if (hardening.keeps_order)(first.marks(), second.marks()) {
        return false;
    }
    if !is_open(accesses, Some(hardening), pair, &[]) {
        return false;
    }
    let is_held_back =
        hardening.dependencies_suffice && depends(accesses.program, hardening, first, second);
    !is_held_back
}

/// Whether some path from a pair's first access to its second passes none of the gaps in `fenced`.
/// If `existing` is given, the path must also pass nothing in the code that it says separates the
/// two.
pub(crate) fn is_open(
    accesses: &Accesses,
    existing: Option<&Hardening>,
    pair: AccessPair,
    fenced: &[Gap],
) -> bool {
    let first = &accesses[pair.first];
    let second = &accesses[pair.second];
    let thread = first.thread;
    let separates = |step: &Step| {
        let Some(hardening) = existing else {
            return false;
        };
        let tags = match &step.op {
            Op::Fence { tags } => *tags,
            op if let Some(access) = op.access() => access.tags,
            _ => return false,
        };
        let tags = tag_names(accesses.program, tags);
        (hardening.separates)(&tags, first.dir, second.dir)
    };

    let steps = &accesses.program.threads[thread.index()].steps;
    if first.is_earlier_in_instruction(second) {
        return !steps[first.step + 1..second.step].iter().any(separates);
    }
    // Every path has the rest of the first instruction, and the start of the second.
    let leaving = steps[first.step + 1..]
        .iter()
        .take_while(|step| step.line == first.line);
    let arriving = steps[..second.step]
        .iter()
        .rev()
        .take_while(|step| step.line == second.line);
    if leaving.chain(arriving).any(separates) {
        return false;
    }
    let has_fence_before = |line| fenced.contains(&Gap::before(thread, line));
    let has_fence_after = |line| fenced.contains(&Gap::after(thread, line));
    if has_fence_after(first.line) || has_fence_before(second.line) {
        return false;
    }
    let flow = accesses.flow(thread);
    let lets_through = |line| {
        !has_fence_before(line) && !has_fence_after(line) && !flow.steps(line).iter().any(separates)
    };
    flow.reach(first.line, lets_through).contains(second.line)
}

/// What is sure to depend on one read, at some point after it.
#[derive(Clone)]
struct Dependents {
    registers: FixedBitSet,
    /// Whether every later write waits for the read.
    writes_wait: bool,
    /// Whether every later read does.
    reads_wait: bool,
}

impl Dependents {
    fn has_register(&self, reg: Reg) -> bool {
        self.registers.contains(reg.index())
    }

    fn has(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(reg) if self.has_register(reg))
    }

    fn is_within(&self, other: &Self) -> bool {
        self.registers.is_subset(&other.registers)
            && (other.writes_wait || !self.writes_wait)
            && (other.reads_wait || !self.reads_wait)
    }

    /// Keeps only what also holds on another path.
    fn intersect_with(&mut self, other: &Self) {
        self.registers.intersect_with(&other.registers);
        self.writes_wait &= other.writes_wait;
        self.reads_wait &= other.reads_wait;
    }

    /// Whether an operation computes its result from something that depends on the read.
    fn flows_through(&self, op: &Op) -> bool {
        match *op {
            Op::Move { value, .. } | Op::Pick { value, .. } => self.has(value),
            Op::Binary { left, right, .. } => self.has(left) || self.has(right),
            _ => false,
        }
    }

    /// Notes the accesses that an operation makes wait. Writes wait once a branch or an address
    /// depends on the read. Reads do once the architecture's fence for branches has followed that.
    fn note_waiting(&mut self, program: &Program, hardening: &Hardening, op: &Op) {
        match *op {
            Op::Branch {
                condition, control, ..
            } => self.writes_wait |= control == Control::Rest && self.has(condition),
            Op::Fence { tags } => {
                if let Some(tag) = hardening.branch_fence
                    && tag_names(program, tags).contains(&tag)
                {
                    self.reads_wait = self.writes_wait;
                }
            }
            _ => {
                if let Some(access) = op.access() {
                    self.writes_wait |= self.has(access.address);
                }
            }
        }
    }
}

/// Whether, on every path between them, a dependency on the read `first` holds `second` back.
fn depends(
    program: &Program,
    hardening: &Hardening,
    first: &StaticAccess,
    second: &StaticAccess,
) -> bool {
    let Op::Load { to, .. } = *first.op else {
        return false;
    };
    let code = &program.threads[first.thread.index()];
    let mut start = Dependents {
        registers: FixedBitSet::with_capacity(code.registers),
        writes_wait: false,
        reads_wait: false,
    };
    start.registers.insert(to.index());

    // For each step, and for the end of the thread, what holds on all the paths to it so far.
    let mut known: Vec<Option<Dependents>> = vec![None; code.steps.len() + 1];
    let mut pending = vec![(first.step + 1, start)];
    while let Some((index, mut dependents)) = pending.pop() {
        if let Some(old) = &known[index] {
            if old.is_within(&dependents) {
                continue;
            }
            dependents.intersect_with(old);
        }
        known[index] = Some(dependents.clone());
        let Some(Step { op, .. }) = code.steps.get(index) else {
            continue;
        };
        dependents.note_waiting(program, hardening, op);
        if let Some(reg) = op.written() {
            // A loop may run the read itself again.
            let is_dependent = index == first.step || dependents.flows_through(op);
            dependents.registers.set(reg.index(), is_dependent);
        }
        for next in op.successors(index) {
            pending.push((next, dependents.clone()));
        }
    }

    let Some(dependents) = &known[second.step] else {
        return false;
    };
    let waits = match second.dir {
        Dir::W => dependents.writes_wait,
        Dir::R => dependents.reads_wait,
    };
    waits || second.op.read().any(|reg| dependents.has_register(reg))
}
