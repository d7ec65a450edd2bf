//! Recognises what a read-modify-write does from its IR, whichever architecture it is of.

use litmuskit_arch::ir::{BinOp, LoadKind, MemoryAccess, Op, Operand, Step, StoreKind};

use crate::operation::{Combination, OperationKind};

/// An operand as it is just before some step.
#[derive(Clone, Copy)]
pub struct OperandAt {
    pub operand: Operand,
    pub step: usize,
}

/// A read-modify-write.
pub struct Update {
    pub kind: OperationKind,
    /// Its first step.
    pub start: usize,
    /// The step after the last that belongs to it alone.
    pub end: usize,
    /// Its read, and in C the read that it makes when it fails.
    pub read: MemoryAccess,
    pub failed_read: Option<MemoryAccess>,
    pub write: MemoryAccess,
    /// What it writes or combines with.
    pub value: OperandAt,
    pub expected: Option<OperandAt>,
}

/// The steps of a thread, from the start of a read-modify-write.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub steps: &'a [Step],
    pub start: usize,
}

fn atomic_read(step: &Step) -> Option<MemoryAccess> {
    match step.op {
        Op::Load {
            access,
            kind: LoadKind::Atomic,
            ..
        } => Some(access),
        _ => None,
    }
}

/// Whether a step is the write of a read-modify-write.
pub fn is_atomic_write(op: &Op) -> bool {
    matches!(
        op,
        Op::Store {
            kind: StoreKind::Atomic { .. } | StoreKind::Fused,
            ..
        }
    )
}

impl Stretch<'_> {
    /// The step of the stretch that has last set an operand, if any has.
    pub fn definition(self, at: OperandAt) -> Option<usize> {
        let reg = at.operand.reg()?;
        (self.start..at.step).rfind(|&index| self.steps[index].op.written() == Some(reg))
    }

    /// The inputs of a step that only computes. What a pick was chosen by does not flow into it.
    fn inputs(self, step: usize) -> Option<[OperandAt; 2]> {
        let operands = match self.steps[step].op {
            Op::Move { value, .. } | Op::Pick { value, .. } => [value, 0.into()],
            Op::Binary { left, right, .. } => [left, right],
            _ => return None,
        };
        Some(operands.map(|operand| OperandAt { operand, step }))
    }

    /// Whether an operand can be computed before the stretch starts.
    fn is_known_before(self, at: OperandAt) -> bool {
        let Some(step) = self.definition(at) else {
            return true;
        };
        let are_known = |inputs: [_; 2]| inputs.iter().all(|&input| self.is_known_before(input));
        self.inputs(step).is_some_and(are_known)
    }

    /// The step that an operand comes from, through any copies and extensions.
    fn origin(self, at: OperandAt) -> Option<usize> {
        let step = self.definition(at)?;
        match self.steps[step].op {
            Op::Move { value: operand, .. }
            | Op::Pick { value: operand, .. }
            | Op::Binary {
                op: BinOp::ZeroExtend | BinOp::SignExtend,
                left: operand,
                ..
            } => self.origin(OperandAt { operand, step }),
            _ => Some(step),
        }
    }

    fn is_value_read(self, at: OperandAt) -> bool {
        self.origin(at)
            .is_some_and(|step| atomic_read(&self.steps[step]).is_some())
    }

    /// The other input of a step that has the value read as its first, or with `commutes` as either.
    fn other_input(self, step: usize, commutes: bool) -> Option<OperandAt> {
        let [left, right] = self.inputs(step)?;
        let other = if self.is_value_read(left) {
            right
        } else if commutes && self.is_value_read(right) {
            left
        } else {
            return None;
        };
        self.is_known_before(other).then_some(other)
    }

    /// The read-modify-write that starts here, if one does.
    pub fn update(self) -> Option<Update> {
        let Self { steps, start } = self;
        // C first chooses whether a compare-exchange writes, and then has a read for either case.
        let mut read = start;
        let mut failed_read = None;
        if let [choice, branch, failed, ..] = &steps[start..]
            && matches!(choice.op, Op::Choose { .. })
        {
            failed_read = Some(atomic_read(failed)?);
            read = branch.op.target()?;
        }
        let read_access = atomic_read(steps.get(read)?)?;

        let first_write = (read..steps.len()).find(|&index| is_atomic_write(&steps[index].op))?;
        let has_branch = steps[read..first_write]
            .iter()
            .any(|step| step.op.target().is_some());
        let mut end = first_write + 1;
        if has_branch {
            // A machine's compare-exchange is one instruction, with a write in either case.
            let of_line = steps[read..]
                .iter()
                .take_while(|step| step.line == steps[read].line);
            end = end.max(read + of_line.count());
        }

        let stored_by = |step: usize| OperandAt {
            operand: steps[step].op.operands()[1],
            step,
        };
        let mut update = Update {
            kind: OperationKind::OtherUpdate,
            start,
            end,
            read: read_access,
            failed_read,
            write: *steps[first_write].op.access()?,
            value: stored_by(first_write),
            expected: None,
        };
        if has_branch || failed_read.is_some() {
            let writes = (read..end).filter(|&index| is_atomic_write(&steps[index].op));
            let new = writes
                .map(stored_by)
                .find(|&value| self.is_known_before(value));
            if let Some(new) = new
                && let Some(expected) = (start..end).find_map(|step| self.compared_at(step))
            {
                update.kind = OperationKind::CompareExchange;
                update.value = new;
                update.expected = Some(expected);
            }
        } else if self.is_known_before(update.value) {
            update.kind = OperationKind::Exchange;
        } else {
            self.recognise_fetch(&mut update);
        }
        Some(update)
    }

    /// What a step compares the value read with.
    fn compared_at(self, step: usize) -> Option<OperandAt> {
        match self.steps[step].op {
            Op::Binary {
                op: BinOp::Eq | BinOp::Sub,
                ..
            } => self.other_input(step, true),
            _ => None,
        }
    }

    fn recognise_fetch(self, update: &mut Update) {
        // Adding 0, and the like, have been simplified away.
        if self.is_value_read(update.value) {
            update.kind = OperationKind::Fetch(Combination::Add);
            update.value.operand = 0.into();
            return;
        }
        let Some(step) = self.origin(update.value) else {
            return;
        };
        let Op::Binary { op, .. } = self.steps[step].op else {
            return;
        };
        let combination = match op {
            BinOp::Add => Combination::Add,
            BinOp::Sub => Combination::Sub,
            BinOp::And => Combination::And,
            BinOp::Or => Combination::Or,
            BinOp::Xor => Combination::Xor,
            _ => return,
        };
        if let Some(value) = self.other_input(step, op.commutes()) {
            update.kind = OperationKind::Fetch(combination);
            update.value = value;
        }
    }
}
