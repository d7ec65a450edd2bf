//! The primitives that macro files build on, such as `__load{once}(*x)`.

use super::call::Call;
use super::expression::resolve;
use super::rmw::{RmwEvents, RmwOutcome, RmwValues, WriteCondition};
use super::{Result, ThreadLowering, Typed};
use crate::c::tags::{LOCK_FAILED, LOCK_READ, LOCK_WRITE, READ_LOCKED, READ_UNLOCKED, RMW, UNLOCK};
use crate::ir::{BinOp, Builder, MarkKind, Operand, Reg, StoreKind};
use litmuskit_c::syntax::{Form, Infix};
use litmuskit_format::Syntax;

impl<'u> ThreadLowering<'_, 'u> {
    /// Lowers a call of a primitive. Nothing, if it is of something else.
    pub fn primitive(&mut self, call: &Call<'_, 'u>) -> Result<Option<Typed>> {
        Ok(Some(match call.name {
            "__load" => {
                let [place] = call.exactly()?;
                let source = self.lvalue(place, call.in_macro)?;
                self.caption_place(resolve(place, call.in_macro).0);
                self.read(&source, &call.tags())
            }
            "__store" => {
                let [place, value] = call.exactly()?;
                let (value, target) = self.unsequenced(
                    |this| this.value(value, call.in_macro),
                    |this| this.lvalue(place, call.in_macro),
                )?;
                self.caption_place(resolve(place, call.in_macro).0);
                self.write(&target, value, &call.tags())
            }
            "__fence" => {
                self.ir.fence(&call.tags());
                Typed::VOID
            }
            "__xchg" => self.exchange(call)?,
            "__cmpxchg" => self.tagged_compare_exchange(call)?.old,
            "__atomic_add_unless" | "atomic_add_unless" => self.add_unless(call)?.wrote,
            "__atomic_op" => self.atomic_op(call, "noreturn")?.old,
            "__atomic_fetch_op" => self.atomic_op(call, "once")?.old,
            "__atomic_op_return" => self.atomic_op(call, "once")?.new,
            "__lock" | "__unlock" | "__trylock" | "__islocked" | "__srcu" => {
                self.lock_call(call)?
            }
            _ => return Ok(None),
        }))
    }

    /// The events of a read-modify-write that has the given tags. `default` is its ordering if it
    /// has none.
    fn tagged_events<'t>(&self, tags: &[&'t str], default: &'t str) -> RmwEvents<'t> {
        let kind = StoreKind::Atomic {
            own_read_in_data: true,
        };
        if self.unit.macros.literal_tags {
            let tags = [tags, &[RMW]].concat();
            return RmwEvents {
                read: tags.clone(),
                write: tags.clone(),
                failed_read: tags,
                fence: None,
                kind,
            };
        }
        let ordering = tags.first().copied().unwrap_or(default);
        let (read, write) = match ordering {
            "mb" => ("once", "once"),
            "acquire" | "noreturn" => (ordering, "once"),
            "release" => ("once", ordering),
            _ => (ordering, ordering),
        };
        RmwEvents {
            read: vec![read, RMW],
            write: vec![write, RMW],
            failed_read: vec!["once", RMW],
            fence: (ordering == "mb").then_some("mb"),
            kind,
        }
    }

    /// `__xchg(pointer, new)`, which gives the old value.
    fn exchange(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        let [pointer, new] = call.exactly()?;
        let object = self.pointee(pointer, call.in_macro)?;
        let new = self.value(new, call.in_macro)?;
        let events = self.tagged_events(&call.tags(), "once");
        self.caption_target(pointer, call);
        Ok(self.rmw(&object, &events, |_, _| Ok(new))?.old)
    }

    /// `__cmpxchg(pointer, expected, new)`.
    fn tagged_compare_exchange(&mut self, call: &Call<'_, 'u>) -> Result<RmwOutcome> {
        let [pointer, expected, new] = call.exactly()?;
        let object = self.pointee(pointer, call.in_macro)?;
        let expected = self.value(expected, call.in_macro)?;
        let new = self.value(new, call.in_macro)?;
        let events = self.tagged_events(&call.tags(), "mb");
        let condition = WriteCondition::finding(expected, false);
        self.caption_target(pointer, call);
        self.conditional_rmw(&object, &events, condition, |_, _| Ok(new), |_, _| {})
    }

    /// `__atomic_add_unless(pointer, addend, excluded)`, which adds unless it finds `excluded`.
    fn add_unless(&mut self, call: &Call<'_, 'u>) -> Result<RmwOutcome> {
        let [pointer, addend, excluded] = call.exactly()?;
        let object = self.pointee(pointer, call.in_macro)?;
        let addend = self.value(addend, call.in_macro)?;
        let excluded = self.value(excluded, call.in_macro)?;
        let events = self.tagged_events(&call.tags(), "mb");
        let condition = WriteCondition {
            op: BinOp::Ne,
            other: excluded,
            is_weak: false,
        };
        let add = |this: &mut Self, old| this.apply(Infix::Add, old, addend);
        self.caption_target(pointer, call);
        self.conditional_rmw(&object, &events, condition, add, |_, _| {})
    }

    /// `__atomic_op(pointer, op, operand)`, and its two kin that return a value.
    fn atomic_op(&mut self, call: &Call<'_, 'u>, default_ordering: &str) -> Result<RmwValues> {
        let [pointer, op, operand] = call.exactly()?;
        let (op, _) = resolve(op, call.in_macro);
        let Form::Operator(op) = op.form else {
            let rule = format!("the second argument of `{}` must be an operator", call.name);
            return Err(Syntax::invalid(rule));
        };
        let object = self.pointee(pointer, call.in_macro)?;
        let operand = self.value(operand, call.in_macro)?;
        let events = self.tagged_events(&call.tags(), default_ordering);
        self.caption_target(pointer, call);
        self.rmw(&object, &events, |this, old| this.apply(op, old, operand))
    }

    /// The primitives of locks and of SRCU. Their events neither read nor write, and what they mean
    /// is left to the model.
    fn lock_call(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        let [pointer] = call.exactly()?;
        let address = self.pointee(pointer, call.in_macro)?.address;
        self.caption_target(pointer, call);
        let result = self.ir.temporary();
        let lock = LockEvents { address, result };
        match call.name {
            "__lock" => lock.take(&mut self.ir, MarkKind::Waits),
            "__trylock" => {
                let succeeds = self.ir.choose();
                self.ir.when(
                    succeeds,
                    |ir| lock.take(ir, MarkKind::Tries),
                    |ir| lock.event(ir, &[LOCK_FAILED], 0),
                );
            }
            "__islocked" => {
                let is_locked = self.ir.choose();
                self.ir.when(
                    is_locked,
                    |ir| lock.event(ir, &[READ_LOCKED], 1),
                    |ir| lock.event(ir, &[READ_UNLOCKED], 0),
                );
            }
            "__unlock" => lock.event(&mut self.ir, &[UNLOCK], 0),
            // `__srcu` has no tags of its own.
            _ => lock.event(&mut self.ir, &call.tags(), 0),
        }
        Ok(Typed::int(result))
    }
}

/// Makes the events of one call on a lock.
#[derive(Clone, Copy)]
struct LockEvents {
    /// Where the lock is.
    address: Operand,
    /// Gets the value of the call.
    result: Reg,
}

impl LockEvents {
    /// One event, which the `value` of the call depends on.
    fn event(self, ir: &mut Builder, tags: &[&str], value: i64) {
        let kind = match tags {
            [LOCK_FAILED | READ_LOCKED] => MarkKind::Looks { finds_held: true },
            [READ_UNLOCKED] => MarkKind::Looks { finds_held: false },
            [UNLOCK] => MarkKind::Releases,
            _ => MarkKind::Changes,
        };
        let value = ir.mark(self.address, tags, value, kind);
        ir.assign(self.result, value);
    }

    /// The two events that take the lock, for a call whose value is 1. `kind` is that of the first.
    fn take(self, ir: &mut Builder, kind: MarkKind) {
        let taken = ir.mark(self.address, &[LOCK_READ], 1, kind);
        ir.assign(self.result, taken);
        ir.mark(self.address, &[LOCK_WRITE], 1, MarkKind::Takes);
    }
}
