//! The meaning of the atomic functions.

use super::access::require_scalar;
use super::atomic_names::{AtomicFunction, Combination, Operation, Orders};
use super::call::Call;
use super::expression::resolve;
use super::rmw::{RmwEvents, WriteCondition, c11_events};
use super::{ImpliedOrders, Lvalue, Result, ThreadLowering, Typed};
use crate::c::tags::{ATOMIC, MemoryOrder, NON_ATOMIC};
use crate::c::types::{CType, Shape};
use crate::ir::{Caption, Operand, Word};
use litmuskit_c::syntax::{Expr, Form, Infix, Prefix};
use litmuskit_format::Syntax;
use smol_str::format_smolstr;

/// The memory orders of one call.
#[derive(Clone, Copy)]
struct CallOrders {
    main: MemoryOrder,
    /// That of a compare-exchange which fails.
    failure: MemoryOrder,
}

impl<'u> ThreadLowering<'_, 'u> {
    pub fn atomic_call(&mut self, function: AtomicFunction, call: &Call<'_, 'u>) -> Result<Typed> {
        let orders = self.orders_of(function, call)?;
        let tags = [orders.main.tag(), ATOMIC];
        let events = c11_events(orders.main, orders.failure);
        let arguments = call.arguments;
        match function.operation {
            Operation::ThreadFence => {
                self.ir.fence(&[orders.main.tag()]);
                return Ok(Typed::VOID);
            }
            Operation::SignalFence => return Ok(Typed::VOID),
            _ => {}
        }

        let mut object = self.pointee(&arguments[0], call.in_macro)?;
        if object.ty.shape == Shape::Void && self.has_objects() {
            object.ty = CType::BYTE;
        }
        if function.operation == Operation::Init {
            let value = self.value_for(&object.ty, &arguments[1], call.in_macro)?;
            self.caption_target(&arguments[0], call);
            return self.initialise(&object, value);
        }
        if self.is_structure(&object.ty) {
            require_scalar(&object)?;
        }
        if let Operation::CompareExchange { is_weak } = function.operation {
            return self.compare_exchange(function, call, &object, &events, is_weak);
        }
        let operand = match function.operation {
            Operation::Load | Operation::Clear => Typed::int(0),
            Operation::TestAndSet => Typed::int(1),
            _ => self.operand_of(function, call, 1, &object.ty)?,
        };
        self.caption_target(&arguments[0], call);
        let result = match function.operation {
            Operation::Load => self.read(&object, &tags),
            Operation::Store | Operation::Clear => return Ok(self.write(&object, operand, &tags)),
            Operation::Exchange | Operation::TestAndSet => {
                self.rmw(&object, &events, |_, _| Ok(operand))?.old
            }
            Operation::Fetch {
                combination,
                gives_new,
            } => {
                let combine =
                    |this: &mut Self, old| this.combine(function, combination, old, operand);
                let values = self.rmw(&object, &events, combine)?;
                if gives_new { values.new } else { values.old }
            }
            Operation::CompareAndSwap { gives_old } => {
                let new = self.value(&arguments[2], call.in_macro)?;
                self.caption_target(&arguments[0], call);
                let condition = WriteCondition::finding(operand, false);
                let outcome =
                    self.conditional_rmw(&object, &events, condition, |_, _| Ok(new), |_, _| {})?;
                if gives_old {
                    outcome.old
                } else {
                    outcome.wrote
                }
            }
            _ => unreachable!("every other operation has been dealt with"),
        };
        if !function.is_indirect {
            return Ok(result);
        }
        let pointer = &arguments[function.operand_count() - 1];
        let place = self.pointee(pointer, call.in_macro)?;
        self.caption_target(pointer, call);
        self.initialise(&place, result)
    }

    /// Has the next accesses named as what a pointer points to.
    pub fn caption_target(&mut self, pointer: &'u Expr, call: &Call<'_, 'u>) {
        self.caption(|| Caption::Place(name_of_target(resolve(pointer, call.in_macro).0)));
    }

    /// The value that a call has, or points to, at some position among its arguments.
    fn operand_of(
        &mut self,
        function: AtomicFunction,
        call: &Call<'_, 'u>,
        index: usize,
        ty: &CType,
    ) -> Result<Typed> {
        let argument = &call.arguments[index];
        if !function.is_indirect {
            return self.value_for(ty, argument, call.in_macro);
        }
        let place = self.pointee(argument, call.in_macro)?;
        self.caption_target(argument, call);
        Ok(self.read(&place, &[NON_ATOMIC]))
    }

    /// Checks the number of a call's arguments, and gives its orders.
    fn orders_of(&mut self, function: AtomicFunction, call: &Call<'_, 'u>) -> Result<CallOrders> {
        let given = match function.orders {
            Orders::Given => function.order_count(),
            Orders::Implied | Orders::Fixed(_) => 0,
        };
        let wanted = function.operand_count() + given;
        if call.arguments.len() != wanted {
            return Err(Syntax::wrong_count(call.name, wanted, call.arguments.len()));
        }
        let mut orders = [MemoryOrder::SeqCst; 2];
        match function.orders {
            Orders::Fixed(order) => orders = [order; 2],
            Orders::Implied => self.note_implied_orders(function, call),
            Orders::Given => {
                for (order, argument) in orders.iter_mut().zip(&call.arguments[wanted - given..]) {
                    *order = self.memory_order(argument, call)?;
                }
            }
        }
        let [main, failure] = orders;
        if !function.allows(main) {
            let rule = format!("C does not allow this memory order for `{}`", call.name);
            return Err(Syntax::invalid(rule));
        }
        // Published tests have such orders, so they are only noted.
        self.unit.orderings.has_bad_failure |= given == 2 && !failure.suits_load();
        Ok(CallOrders { main, failure })
    }

    fn note_implied_orders(&mut self, function: AtomicFunction, call: &Call) {
        if let Form::Name(name) = &call.written.callee.form
            && self.is_reached()
        {
            self.unit.orderings.implied.insert(ImpliedOrders {
                name: name.spelling,
                closing: call.written.closing,
                count: function.order_count(),
            });
        }
    }

    fn memory_order(&mut self, argument: &'u Expr, call: &Call<'_, 'u>) -> Result<MemoryOrder> {
        let expected = || Syntax::invalid("expected a memory order, such as memory_order_acquire");
        let is_unknown = matches!(&resolve(argument, call.in_macro).0.form, Form::Name(own)
            if self.meaning(&own.name).is_none() && MemoryOrder::named(&own.name).is_none());
        if is_unknown {
            return Err(expected());
        }
        match self.value(argument, call.in_macro)?.operand {
            Operand::Const(Word::Int(number)) => MemoryOrder::numbered(number).ok_or_else(expected),
            _ if self.is_reached() => {
                Err(Syntax::unsupported("a memory order that is not a constant"))
            }
            _ => Ok(MemoryOrder::SeqCst),
        }
    }

    /// What a read-modify-write writes, when it has read `old`.
    fn combine(
        &mut self,
        function: AtomicFunction,
        combination: Combination,
        mut old: Typed,
        operand: Typed,
    ) -> Result<Typed> {
        if old.ty.is_pointer() && !function.is_scaled {
            old.ty = CType::SIZE;
        }
        match combination {
            Combination::Plain(op) => self.apply(op, old, operand),
            Combination::Nand => {
                let both = self.apply(Infix::BitAnd, old, operand)?;
                self.apply_prefix(Prefix::Invert, both)
            }
        }
    }

    /// `compare_exchange(object, expected, new)`, which says whether it wrote. `expected` points to
    /// the value that it looks for, and after a failure, to the value that it found.
    fn compare_exchange(
        &mut self,
        function: AtomicFunction,
        call: &Call<'_, 'u>,
        object: &Lvalue,
        events: &RmwEvents,
        is_weak: Option<bool>,
    ) -> Result<Typed> {
        let expected = self.pointee(&call.arguments[1], call.in_macro)?;
        let new = self.operand_of(function, call, 2, &object.ty)?;
        let is_weak = match is_weak {
            Some(known) => known,
            // One that is not known to be strong may be weak.
            None => self.value(&call.arguments[3], call.in_macro)?.operand != Operand::from(0),
        };
        self.caption_target(&call.arguments[1], call);
        let condition = WriteCondition::finding(self.read(&expected, &[NON_ATOMIC]), is_weak);
        let report_found = |this: &mut Self, found| {
            this.caption_target(&call.arguments[1], call);
            this.write(&expected, found, &[NON_ATOMIC]);
        };
        self.caption_target(&call.arguments[0], call);
        let outcome =
            self.conditional_rmw(object, events, condition, |_, _| Ok(new), report_found)?;
        Ok(outcome.wrote)
    }
}

/// What a pointer points to, as the program would write it.
pub(super) fn name_of_target(pointer: &Expr) -> litmuskit_format::Name {
    match &pointer.form {
        Form::Prefix(Prefix::AddressOf, place) => format_smolstr!("{place}"),
        Form::Cast(_, inner) => name_of_target(inner),
        Form::Infix(..) => format_smolstr!("*({pointer})"),
        _ => format_smolstr!("*{pointer}"),
    }
}
