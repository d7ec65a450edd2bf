//! Whether the architecture, or the code between them, already keeps two accesses in order.

use crate::accesses::{Access, Accesses, tag_names};
use crate::critical::Pair;
use crate::repair::Gap;
use fixedbitset::FixedBitSet;
use litmuskit_arch::idioms::Hardening;
use litmuskit_arch::ir::{Control, Op, Operand, Step};
use litmuskit_arch::vocabulary::Dir;

/// Whether a pair needs protection.
pub(crate) fn is_fragile(accesses: &Accesses, hardening: &Hardening, pair: Pair) -> bool {
    let (first, second) = (&accesses.all[pair.first], &accesses.all[pair.second]);
    let by_dependency =
        || hardening.dependencies_suffice && depends(accesses, hardening, first, second);
    !(hardening.keeps_order)(first.marks(), second.marks())
        && is_open(accesses, Some(hardening), pair, &[])
        && !by_dependency()
}

/// Whether some path from a pair's first access to its second passes none of the gaps in `fenced`,
/// nor, if `existing` is given, anything in the code that separates the two.
pub(crate) fn is_open(
    accesses: &Accesses,
    existing: Option<&Hardening>,
    pair: Pair,
    fenced: &[Gap],
) -> bool {
    let (first, second) = (&accesses.all[pair.first], &accesses.all[pair.second]);
    let (thread, steps) = (
        first.thread,
        &accesses.program.threads[first.thread.index()].steps,
    );
    let separates = |step: &Step| {
        let tags = match &step.op {
            Op::Fence { tags } => Some(*tags),
            op => op.access().map(|access| access.tags),
        };
        let orders = |(hardening, tags): (&Hardening, _)| {
            (hardening.separates)(&tag_names(accesses.program, tags), first.dir, second.dir)
        };
        existing.zip(tags).is_some_and(orders)
    };
    let (flow, before, after) = (
        accesses.flow(thread),
        |line| Gap::before(thread, line),
        |line| Gap::after(thread, line),
    );
    if first.line == second.line && first.step < second.step {
        return !steps[first.step + 1..second.step].iter().any(separates);
    }
    let leaving = steps[first.step + 1..]
        .iter()
        .take_while(|step| step.line == first.line);
    let arriving = steps[..second.step]
        .iter()
        .rev()
        .take_while(|step| step.line == second.line);
    let passes = |line| {
        !fenced.contains(&before(line))
            && !fenced.contains(&after(line))
            && !flow.steps(line).iter().any(separates)
    };
    !leaving.chain(arriving).any(separates)
        && !fenced.contains(&after(first.line))
        && !fenced.contains(&before(second.line))
        && flow.reach(first.line, passes).contains(second.line)
}

/// Whether, on every path between them, a dependency on the read `first` holds `second` back.
fn depends(accesses: &Accesses, hardening: &Hardening, first: &Access, second: &Access) -> bool {
    let Op::Load { to, .. } = *accesses.op(first) else {
        return false;
    };
    let code = &accesses.program.threads[first.thread.index()];
    // Beside the registers that depend on the read: whether later writes wait for it, and whether
    // later reads do.
    let (writes_wait, reads_wait) = (code.registers, code.registers + 1);
    let holds = |facts: &FixedBitSet, operand| matches!(operand, Operand::Reg(reg) if facts.contains(reg.index()));
    let mut known: Vec<Option<FixedBitSet>> = vec![None; code.steps.len() + 1];
    let mut start = FixedBitSet::with_capacity(code.registers + 2);
    start.insert(to.index());
    let mut pending = vec![(first.step + 1, start)];
    while let Some((index, mut facts)) = pending.pop() {
        match &known[index] {
            Some(old) if old.is_subset(&facts) => continue,
            Some(old) => facts.intersect_with(old),
            None => {}
        }
        known[index] = Some(facts.clone());
        let Some(Step { op, .. }) = code.steps.get(index) else {
            continue;
        };
        let flows = match *op {
            Op::Move { value, .. } | Op::Pick { value, .. } => holds(&facts, value),
            Op::Binary { left, right, .. } => holds(&facts, left) || holds(&facts, right),
            _ => index == first.step,
        };
        match *op {
            Op::Branch {
                condition,
                control: Control::Rest,
                ..
            } if holds(&facts, condition) => facts.insert(writes_wait),
            Op::Fence { tags }
                if hardening
                    .branch_fence
                    .is_some_and(|tag| tag_names(accesses.program, tags).contains(&tag)) =>
            {
                facts.set(reads_wait, facts.contains(writes_wait));
            }
            _ if op
                .access()
                .is_some_and(|access| holds(&facts, access.address)) =>
            {
                facts.insert(writes_wait)
            }
            _ => {}
        }
        op.written()
            .into_iter()
            .for_each(|reg| facts.set(reg.index(), flows));
        pending.extend(op.successors(index).map(|next| (next, facts.clone())));
    }
    known[second.step].as_ref().is_some_and(|facts| {
        let waits = if second.dir == Dir::W {
            writes_wait
        } else {
            reads_wait
        };
        facts.contains(waits)
            || accesses
                .op(second)
                .read()
                .any(|reg| facts.contains(reg.index()))
    })
}
