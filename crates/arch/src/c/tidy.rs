//! Takes out of C's lowered code what nothing needs. Inlining leaves a great deal of that.
//!
//! A step is first only *blanked*, to a jump to the next, so that every index stays right.

use super::packing::pack_registers;
use super::tags::MemoryOrder;
use crate::analysis::Values;
use crate::ir::{Caption, Control, LifeChange, LoadKind, Loc, Op, Operand, Reg, Step, Word};
use crate::{Program, Thread};
use fixedbitset::FixedBitSet;
use litmuskit_format::ThreadId;

/// How many times a program is simplified, at most, while that changes it.
const MOST_ROUNDS: usize = 4;

fn blank_step(code: &mut Thread, index: usize) {
    code.steps[index] = Step::unwritten(Op::Jump { target: index + 1 });
}

/// Blanks the steps that pass a test.
pub(super) fn blank(code: &mut Thread, is_needless: impl Fn(&Step) -> bool) {
    for index in 0..code.steps.len() {
        if is_needless(&code.steps[index]) {
            blank_step(code, index);
        }
    }
}

/// Whether all that an operation does is to set its register.
fn only_computes(op: &Op) -> bool {
    matches!(op, Op::Move { .. } | Op::Binary { .. })
}

/// For each step and for the end, the registers whose values can still reach an event, a branch or
/// one of those that are `kept` to the end.
pub(super) fn needed_registers(code: &Thread, kept: &[Reg]) -> Vec<FixedBitSet> {
    let mut needed = vec![FixedBitSet::with_capacity(code.registers); code.steps.len() + 1];
    needed[code.steps.len()].extend(kept.iter().map(|reg| reg.index()));
    let mut before = FixedBitSet::with_capacity(code.registers);
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (index, step) in code.steps.iter().enumerate().rev() {
            before.clear();
            for next in step.op.successors(index) {
                before.union_with(&needed[next]);
            }
            let written = step.op.written().map(Reg::index);
            let is_used = written.is_some_and(|reg| before.contains(reg));
            if let Some(reg) = written {
                before.remove(reg);
            }
            if is_used || !only_computes(&step.op) {
                before.extend(step.op.read().map(Reg::index));
            }
            if before != needed[index] {
                std::mem::swap(&mut before, &mut needed[index]);
                has_changed = true;
            }
        }
    }
    needed
}

/// Blanks the computations whose results are not needed.
pub(super) fn blank_unused_results(code: &mut Thread, kept: &[Reg]) {
    let needed = needed_registers(code, kept);
    for index in 0..code.steps.len() {
        let op = &code.steps[index].op;
        if only_computes(op)
            && op
                .written()
                .is_some_and(|reg| !needed[index + 1].contains(reg.index()))
        {
            blank_step(code, index);
        }
    }
    code.initial
        .retain(|initial| needed[0].contains(initial.reg.index()));
}

/// Changes each index of a step that the code holds.
pub(super) fn renumber(code: &mut Thread, new_index: impl Fn(usize) -> usize) {
    for step in &mut code.steps {
        if let Op::Branch { target, .. } | Op::Jump { target } = &mut step.op {
            *target = new_index(*target);
        }
        if let Op::Branch {
            control: Control::Until(until),
            ..
        } = &mut step.op
        {
            *until = new_index(*until);
        }
    }
    for both in &mut code.unordered {
        for index in [&mut both.start, &mut both.middle, &mut both.end] {
            *index = new_index(*index);
        }
    }
}

/// Takes out the steps that cannot be reached, and the jumps that skip nothing else.
pub(super) fn compact(code: &mut Thread) {
    let end = code.steps.len();
    let mut is_kept = vec![false; end];
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if index < end && !is_kept[index] {
            is_kept[index] = true;
            pending.extend(code.steps[index].op.successors(index));
        }
    }
    let mut next_kept = end;
    for index in (0..end).rev() {
        let skips_nothing = matches!(code.steps[index].op, Op::Jump { target } if index < target && target <= next_kept);
        is_kept[index] &= !skips_nothing;
        if is_kept[index] {
            next_kept = index;
        }
    }
    let mut new_indices = vec![0];
    for &kept in &is_kept {
        new_indices.push(new_indices[new_indices.len() - 1] + usize::from(kept));
    }
    renumber(code, |old| new_indices[old]);
    let mut are_kept = is_kept.into_iter();
    code.steps.retain(|_| are_kept.next() == Some(true));
    let steps = &code.steps;
    let has_access =
        |range: std::ops::Range<usize>| steps[range].iter().any(|step| step.op.access().is_some());
    code.unordered
        .retain(|both| has_access(both.start..both.middle) && has_access(both.middle..both.end));
}

/// Simplifies a program that has no final state, by what its values can be.
pub(super) fn simplify(program: &mut Program) {
    for _ in 0..MOST_ROUNDS {
        for code in &mut program.threads {
            blank_unused_results(code, &[]);
            compact(code);
            pack_registers(code);
            compact(code);
        }
        if !replace_by_values(program) {
            return;
        }
    }
    for code in &mut program.threads {
        compact(code);
    }
}

/// How many steps may do each of some things to an object.
#[derive(Clone, Copy, Default)]
struct Uses {
    loads: usize,
    stores: usize,
    beginnings: usize,
    endings: usize,
}

/// What is known of a whole program, to simplify its steps by.
struct Survey<'a> {
    program: &'a Program,
    values: Values,
    /// For each location.
    uses: Vec<Uses>,
}

/// A simpler operation for one step.
struct Replacement {
    thread: ThreadId,
    index: usize,
    op: Op,
}

/// Replaces each step that a simpler one can stand for, and says whether there was any.
fn replace_by_values(program: &mut Program) -> bool {
    let survey = Survey::of(program);
    let mut replacements = Vec::new();
    for (thread, code) in program.thread_ids().zip(&program.threads) {
        for index in 0..code.steps.len() {
            if let Some(op) = survey.simpler(thread, index) {
                replacements.push(Replacement { thread, index, op });
            }
        }
    }
    let has_changed = !replacements.is_empty();
    for Replacement { thread, index, op } in replacements {
        program.threads[thread.index()].steps[index].op = op;
    }
    has_changed
}

impl<'a> Survey<'a> {
    fn of(program: &'a Program) -> Self {
        let values = Values::of(program);
        let mut uses = vec![Uses::default(); program.locations.len()];
        for (thread, code) in program.thread_ids().zip(&program.threads) {
            for (index, step) in code.steps.iter().enumerate() {
                for loc in values.address(thread, index).locations() {
                    let own = &mut uses[loc.index()];
                    match step.op {
                        Op::Load { .. } => own.loads += 1,
                        Op::Lifetime {
                            change: LifeChange::Begins,
                            ..
                        } => own.beginnings += 1,
                        Op::Lifetime { .. } => own.endings += 1,
                        _ => own.stores += 1,
                    }
                }
            }
        }
        Self {
            program,
            values,
            uses,
        }
    }

    /// What can stand for a step, if anything simpler can.
    fn simpler(&self, thread: ThreadId, index: usize) -> Option<Op> {
        let step = &self.program.threads[thread.index()].steps[index];
        let nothing = Op::Jump { target: index + 1 };
        if let Op::Branch { target, .. } = step.op {
            let holds = self.values.is_taken(thread, index)?;
            return Some(if holds { Op::Jump { target } } else { nothing });
        }
        let &[Word::Address(loc, offset)] = self.values.address(thread, index).words()? else {
            return None;
        };
        let uses = self.uses[loc.index()];
        match step.op {
            Op::Load { to, .. } if uses.beginnings + uses.endings == 0 => {
                let value = Operand::Const(self.constant_load(step, loc, offset)?);
                Some(Op::Move { to, value })
            }
            // A `pthread_t` that nothing reads only keeps threads from being alike.
            Op::Store { access, .. } if matches!(step.caption, Caption::Handle(_)) => {
                let has_room = self.program.locations[loc.index()]
                    .has_room(offset.try_into().ok()?, access.width?);
                let is_needless = has_room && uses.loads + uses.endings == 0;
                is_needless.then_some(nothing)
            }
            // Nothing can come too early or too late for an object that is not used.
            Op::Lifetime { change, .. } if change != LifeChange::IsFreed => {
                let is_unused = uses.loads + uses.stores == 0 && uses.endings <= 1;
                is_unused.then_some(nothing)
            }
            _ => None,
        }
    }

    /// What a load of one place returns, if nothing ever writes there. It then orders nothing, unless
    /// it is `seq_cst`, and races with nothing.
    fn constant_load(&self, step: &Step, loc: Loc, offset: i64) -> Option<Word> {
        let Op::Load {
            access,
            kind: LoadKind::Plain,
            ..
        } = step.op
        else {
            return None;
        };
        let location = &self.program.locations[loc.index()];
        let offset = u32::try_from(offset).ok()?;
        let width = access.width?;
        let is_sequential = self
            .program
            .tag_names(access.tags)
            .any(|tag| tag == MemoryOrder::SeqCst.tag());
        let is_constant = location.has_room(offset, width)
            && !is_sequential
            && !location.object.as_ref()?.is_unset(offset, width.bytes())
            && !self.values.is_stored_to(loc, offset, width);
        is_constant.then(|| location.initial_at(offset, width))?
    }
}
