//! Read-modify-writes, which C11's atomics and the primitives of macro files both have.

use super::{Lvalue, Result, ThreadLowering, Typed};
use crate::c::tags::{ATOMIC, MemoryOrder, RMW};
use crate::ir::{BinOp, LoadKind, Operand, Reg, StoreKind};

/// The events that a read-modify-write makes.
pub(super) struct RmwEvents<'t> {
    /// The tags of its read.
    pub read: Vec<&'t str>,
    /// The tags of its write.
    pub write: Vec<&'t str>,
    /// The tags of its read when it does not write.
    pub failed_read: Vec<&'t str>,
    /// The tag of the fences before and after it when it does write.
    pub fence: Option<&'t str>,
    /// How the write is tied to the read.
    pub kind: StoreKind,
}

/// The one event of a read-modify-write of C11, whose order is `failure` if it does not write.
pub(super) fn c11_events(success: MemoryOrder, failure: MemoryOrder) -> RmwEvents<'static> {
    let tags = vec![success.tag(), ATOMIC, RMW];
    RmwEvents {
        read: tags.clone(),
        write: tags,
        failed_read: vec![failure.tag(), ATOMIC],
        fence: None,
        kind: StoreKind::Fused,
    }
}

/// The values that a read-modify-write read and wrote.
pub(super) struct RmwValues {
    pub old: Typed,
    pub new: Typed,
}

/// When a conditional read-modify-write writes: if `old op other` holds of the value that it reads.
pub(super) struct WriteCondition {
    pub op: BinOp,
    pub other: Typed,
    /// Whether it may fail even then.
    pub is_weak: bool,
}

impl WriteCondition {
    /// That of a compare-exchange.
    pub fn finding(expected: Typed, is_weak: bool) -> Self {
        Self {
            op: BinOp::Eq,
            other: expected,
            is_weak,
        }
    }
}

/// What a conditional read-modify-write found and did.
pub(super) struct RmwOutcome {
    /// The value that it read.
    pub old: Typed,
    /// 1 if it wrote, and 0 if not.
    pub wrote: Typed,
}

/// The registers in which both cases of a conditional read-modify-write leave its outcome.
#[derive(Clone, Copy)]
struct OutcomeRegisters {
    old: Reg,
    wrote: Reg,
}

/// The two cases of a conditional read-modify-write, each with the value of its `wrote`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RmwCase {
    Failure = 0,
    Success = 1,
}

impl ThreadLowering<'_, '_> {
    /// Reads `object`, and writes what `modify` makes of that value, as one.
    pub fn rmw(
        &mut self,
        object: &Lvalue,
        events: &RmwEvents,
        modify: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<RmwValues> {
        if let Some(tag) = events.fence {
            self.ir.fence(&[tag]);
        }
        let old = self.load(object, &events.read, LoadKind::Atomic);
        let new = modify(self, old.clone())?;
        let new = self.convert(new, &object.ty);
        self.store(object, new.operand, &events.write, events.kind);
        if let Some(tag) = events.fence {
            self.ir.fence(&[tag]);
        }
        Ok(RmwValues { old, new })
    }

    /// The same, but it writes only under a condition. If it does not, `on_failure` is given the
    /// value read.
    ///
    /// Success and failure differ in their events before the value is known: in the tags of the
    /// read, and in the fence before it. So the case is chosen first, and is then kept only where
    /// the value read bears it out.
    pub fn conditional_rmw(
        &mut self,
        object: &Lvalue,
        events: &RmwEvents,
        mut condition: WriteCondition,
        modify: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
        on_failure: impl FnOnce(&mut Self, Typed),
    ) -> Result<RmwOutcome> {
        condition.other = self.convert(condition.other, &object.ty);
        let old = self.ir.temporary();
        let wrote = self.ir.temporary();
        let outcome = OutcomeRegisters { old, wrote };
        let success = self.ir.fresh_label();
        let end = self.ir.fresh_label();
        let succeeds = self.ir.choose();
        self.branch(succeeds, success, None);

        let caption = self.ir.caption.clone();
        let read = self.load(object, &events.failed_read, LoadKind::Atomic);
        self.confirm_case(RmwCase::Failure, read.operand, &condition, outcome);
        on_failure(self, read);
        self.jump(end);

        self.bind(success);
        self.ir.caption = caption;
        self.rmw(object, events, |this, read| {
            this.confirm_case(RmwCase::Success, read.operand, &condition, outcome);
            modify(this, read)
        })?;
        self.bind(end);

        Ok(RmwOutcome {
            old: Typed::new(old, object.ty.unqualified()),
            wrote: Typed::int(wrote),
        })
    }

    /// Keeps only the executions in which the value `read` allows `case`, and sets the outcome.
    fn confirm_case(
        &mut self,
        case: RmwCase,
        read: Operand,
        condition: &WriteCondition,
        outcome: OutcomeRegisters,
    ) {
        let ir = &mut self.ir;
        let holds = ir.binary(condition.op, read, condition.other.operand);
        let agrees = ir.binary(BinOp::Eq, holds, case as i64);
        if case == RmwCase::Success || !condition.is_weak {
            ir.assume(agrees);
        }
        // Whether it wrote is a constant in each case, but must still depend on the comparison.
        let dependent_zero = ir.binary(BinOp::And, holds, 0);
        let wrote = ir.binary(BinOp::Or, dependent_zero, case as i64);
        ir.assign(outcome.wrote, wrote);
        ir.assign(outcome.old, read);
    }
}
