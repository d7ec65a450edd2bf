//! The functions of C11's `<stdatomic.h>`, which tests may call without a macro file.

use super::expression::{Call, Lvalue, resolve, wrong_count};
use super::rmw::{RmwEvents, WriteCondition};
use super::statement::{FunctionLowering, Result};
use super::syntax::{Form, Infix};
use super::tags::{ATOMIC, MemoryOrder, NON_ATOMIC, RMW};
use super::types::Typed;
use crate::ir::{BinOp, StoreKind};
use litmuskit_format::Syntax;

/// A function that starts with `atomic_`, whether or not it ends with `_explicit`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AtomicFunction {
    ThreadFence,
    Init,
    Load,
    Store,
    FlagClear,
    FlagTestAndSet,
    Exchange,
    Fetch(BinOp),
    CompareExchange { is_weak: bool },
}

impl AtomicFunction {
    fn named(name: &str) -> Option<Self> {
        let function = match name.strip_suffix("_explicit").unwrap_or(name) {
            "atomic_thread_fence" => Self::ThreadFence,
            "atomic_init" => Self::Init,
            "atomic_load" => Self::Load,
            "atomic_store" => Self::Store,
            "atomic_flag_clear" => Self::FlagClear,
            "atomic_flag_test_and_set" => Self::FlagTestAndSet,
            "atomic_exchange" => Self::Exchange,
            "atomic_fetch_add" => Self::Fetch(BinOp::Add),
            "atomic_fetch_sub" => Self::Fetch(BinOp::Sub),
            "atomic_fetch_and" => Self::Fetch(BinOp::And),
            "atomic_fetch_or" => Self::Fetch(BinOp::Or),
            "atomic_fetch_xor" => Self::Fetch(BinOp::Xor),
            "atomic_compare_exchange_strong" => Self::CompareExchange { is_weak: false },
            "atomic_compare_exchange_weak" => Self::CompareExchange { is_weak: true },
            _ => return None,
        };
        Some(function)
    }

    /// How many of its arguments come before its memory orders.
    fn operand_count(self) -> usize {
        match self {
            Self::ThreadFence => 0,
            Self::Load | Self::FlagClear | Self::FlagTestAndSet => 1,
            Self::Init | Self::Store | Self::Exchange | Self::Fetch(_) => 2,
            Self::CompareExchange { .. } => 3,
        }
    }

    /// How many memory orders it is given, when it is called by `name`.
    fn order_count(self, name: &str) -> usize {
        match self {
            Self::ThreadFence => 1,
            _ if !name.ends_with("_explicit") => 0,
            Self::CompareExchange { .. } => 2,
            _ => 1,
        }
    }

    fn allows(self, order: MemoryOrder) -> bool {
        use MemoryOrder::{AcquireRelease, Relaxed, Release, SeqCst};
        match self {
            Self::Load => !matches!(order, Release | AcquireRelease),
            Self::Store | Self::FlagClear => matches!(order, Relaxed | Release | SeqCst),
            _ => true,
        }
    }
}

/// The memory order that a call's argument at `index` names. Where there is none, it is `SeqCst`.
fn memory_order(call: &Call, index: usize) -> Result<MemoryOrder> {
    let Some(argument) = call.arguments.get(index) else {
        return Ok(MemoryOrder::SeqCst);
    };
    let (argument, _) = resolve(argument, call.in_macro);
    if let Form::Name(name) = &argument.form
        && let Some(order) = MemoryOrder::named(name)
    {
        return Ok(order);
    }
    Err(Syntax::invalid(
        "expected a memory order, such as memory_order_acquire",
    ))
}

/// The one event of a read-modify-write, whose order is `failure` if it does not write.
fn rmw_events(success: MemoryOrder, failure: MemoryOrder) -> RmwEvents<'static> {
    let tags = vec![success.tag(), ATOMIC, RMW];
    RmwEvents {
        read: tags.clone(),
        write: tags,
        failed_read: vec![failure.tag(), ATOMIC],
        fence: None,
        kind: StoreKind::Fused,
    }
}

impl FunctionLowering<'_, '_> {
    /// Lowers a call of one of C11's functions. A call of anything else is an error.
    pub fn c11_call(&mut self, call: &Call) -> Result<Typed> {
        let Call {
            name,
            arguments,
            in_macro,
            ..
        } = *call;
        let Some(function) = AtomicFunction::named(name) else {
            return Err(Syntax::UnknownMacro(name.into()));
        };
        let operand_count = function.operand_count();
        let wanted = operand_count + function.order_count(name);
        if arguments.len() != wanted {
            return Err(wrong_count(name, wanted, arguments));
        }
        let order = memory_order(call, operand_count)?;
        let failure_order = memory_order(call, operand_count + 1)?;
        if !function.allows(order) {
            let rule = format!("C does not allow this memory order for `{name}`");
            return Err(Syntax::invalid(rule));
        }

        let tags = [order.tag(), ATOMIC];
        let events = || rmw_events(order, failure_order);
        let object = |this: &mut Self| this.shared_pointee(&arguments[0], in_macro);
        // What a function writes, or combines with the old value. Those of flags are given none.
        let operand = |this: &mut Self| match function {
            AtomicFunction::FlagClear => Ok(Typed::int(0)),
            AtomicFunction::FlagTestAndSet => Ok(Typed::int(1)),
            _ => this.value(&arguments[1], in_macro),
        };
        match function {
            AtomicFunction::ThreadFence => {
                self.ir.fence(&[order.tag()]);
                Ok(Typed::VOID)
            }
            AtomicFunction::Load => {
                let object = object(self)?;
                Ok(self.read(Lvalue::Shared(object), &tags))
            }
            AtomicFunction::Init => {
                let object = object(self)?;
                let value = operand(self)?;
                Ok(self.write(Lvalue::Shared(object), value, &[NON_ATOMIC]))
            }
            AtomicFunction::Store | AtomicFunction::FlagClear => {
                let object = object(self)?;
                let value = operand(self)?;
                Ok(self.write(Lvalue::Shared(object), value, &tags))
            }
            AtomicFunction::Exchange | AtomicFunction::FlagTestAndSet => {
                let object = object(self)?;
                let new = operand(self)?;
                Ok(self.rmw(object, &events(), |_, _| new).old)
            }
            AtomicFunction::Fetch(op) => {
                let object = object(self)?;
                let value = operand(self)?;
                let combine = |this: &mut Self, old| this.apply(Infix::Arithmetic(op), old, value);
                Ok(self.rmw(object, &events(), combine).old)
            }
            AtomicFunction::CompareExchange { is_weak } => {
                self.c11_compare_exchange(call, &events(), is_weak)
            }
        }
    }

    /// `atomic_compare_exchange(object, expected, new)`, which says whether it wrote. `expected`
    /// points to the value that it looks for, and after a failure, to the value that it found.
    fn c11_compare_exchange(
        &mut self,
        call: &Call,
        events: &RmwEvents,
        is_weak: bool,
    ) -> Result<Typed> {
        let object = self.shared_pointee(&call.arguments[0], call.in_macro)?;
        let expected = self.pointee(&call.arguments[1], call.in_macro)?;
        let new = self.value(&call.arguments[2], call.in_macro)?;
        let expected_value = self.read(expected, &[NON_ATOMIC]);
        let condition = WriteCondition {
            op: BinOp::Eq,
            other: expected_value,
            is_weak,
        };
        let report_found = |this: &mut Self, found| {
            this.write(expected, found, &[NON_ATOMIC]);
        };
        let outcome = self.conditional_rmw(object, events, condition, |_, _| new, report_found);
        Ok(outcome.wrote)
    }
}
