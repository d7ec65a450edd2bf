//! The functions that a unit may call without defining them: those of the standard library that a
//! concurrent algorithm uses, and some of gcc's and of model checkers'.

use super::atomic_names::AtomicFunction;
use super::call::Call;
use super::lessons::Owner;
use super::locals::is_in_registers;
use super::objects::Blueprint;
use super::{Result, ThreadLowering, Typed};
use crate::Duration;
use crate::c::types::{CType, Piece, Shape, object_size, with_padding};
use crate::ir::{BinOp, LifeChange, Operand, StopReason, Word};
use litmuskit_c::syntax::{Expr, Form};
use litmuskit_format::{Name, Syntax};

/// The functions that do nothing here but evaluate their arguments, and return 0.
pub(super) const WITHOUT_EFFECT: [&str; 19] = [
    "__builtin_ia32_pause",
    "__builtin_prefetch",
    "_mm_pause",
    "fflush",
    "fprintf",
    "fputs",
    "perror",
    "printf",
    "pthread_attr_destroy",
    "pthread_attr_init",
    "pthread_detach",
    "pthread_mutex_destroy",
    "pthread_yield",
    "putchar",
    "puts",
    "sched_yield",
    "sleep",
    "thrd_yield",
    "usleep",
];

impl<'u> ThreadLowering<'_, 'u> {
    /// Lowers a call of anything but a macro or a function of the unit.
    pub fn builtin(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        if let Some(value) = self.primitive(call)? {
            let noted = self.ir.span.error(Name::from(call.name));
            self.unit.findings.primitive.get_or_insert(noted);
            return Ok(value);
        }
        if let Some(function) = AtomicFunction::named(call.name) {
            return self.atomic_call(function, call);
        }
        if self.frames.is_empty() {
            return Err(Syntax::invalid("a call is no constant"));
        }
        if let Some(value) = self.thread_call(call)? {
            return Ok(value);
        }
        match call.name {
            "assert" | "__VERIFIER_assert" => self.require(call, StopReason::Assertion),
            "__VERIFIER_assume" => self.require(call, StopReason::Discarded),
            "abort" | "__builtin_trap" | "__builtin_unreachable" | "__VERIFIER_error" => {
                self.stop(StopReason::Abort, 0);
                Ok(Typed::VOID)
            }
            "exit" | "_exit" | "_Exit" => {
                self.evaluate_arguments(call)?;
                self.stop(StopReason::Discarded, 0);
                Ok(Typed::VOID)
            }
            "__VERIFIER_nondet_bool" => Ok(Typed::new(self.ir.choose(), CType::BOOL)),
            "__builtin_expect" => {
                let [value, _] = call.exactly()?;
                let value = self.value(value, call.in_macro)?;
                Ok(self.convert(value, &CType::LONG))
            }
            "malloc" | "calloc" | "aligned_alloc" => self.allocate(call),
            "free" => {
                let [pointer] = call.exactly()?;
                let address = self.value(pointer, call.in_macro)?.operand;
                self.caption_place(pointer);
                self.change_life_unless_null(address, LifeChange::IsFreed);
                Ok(Typed::VOID)
            }
            "memset" | "__builtin_memset" => self.set_bytes(call),
            "memcpy" | "memmove" | "__builtin_memcpy" => self.copy_bytes(call),
            name @ ("printf" | "fprintf" | "putchar")
                if self.is_reached() && self.is_value_used(call.site) =>
            {
                Err(Syntax::unsupported(format!(
                    "the value that `{name}` returns"
                )))
            }
            name if WITHOUT_EFFECT.contains(&name) => {
                self.evaluate_arguments(call)?;
                Ok(Typed::int(0))
            }
            name if self.unit.is_program => {
                let feature = format!("the function `{name}`, which this file does not define");
                Err(Syntax::unsupported(feature))
            }
            name => Err(Syntax::UnknownMacro(name.into())),
        }
    }

    /// A string needs no object if nothing looks at it.
    fn evaluate_arguments(&mut self, call: &Call<'_, 'u>) -> Result<()> {
        for argument in call.arguments {
            if !matches!(argument.form, Form::String(_)) {
                self.value(argument, call.in_macro)?;
            }
        }
        Ok(())
    }

    /// Stops the thread unless the call's one argument holds.
    fn require(&mut self, call: &Call<'_, 'u>, reason: StopReason) -> Result<Typed> {
        let [condition] = call.exactly()?;
        let holds = self.test(condition, call.in_macro)?;
        self.stop_unless(holds.operand, reason);
        Ok(Typed::VOID)
    }

    /// The value of an argument that is a `size_t`.
    fn size_argument(&mut self, argument: &'u Expr, call: &Call<'_, 'u>) -> Result<Operand> {
        let value = self.value(argument, call.in_macro)?;
        Ok(self.convert(value, &CType::SIZE).operand)
    }

    /// `malloc` or one of its kin. None ever fails.
    fn allocate(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        let size = match call.name {
            "malloc" => self.size_argument(&call.exactly::<1>()?[0], call)?,
            _ => {
                let [first, second] = call.exactly()?;
                let first = self.size_argument(first, call)?;
                let second = self.size_argument(second, call)?;
                let count = if call.name == "calloc" {
                    first
                } else {
                    1.into()
                };
                self.ir.binary(BinOp::Mul, count, second)
            }
        };
        let ty = CType::VOID.pointer();
        if let Operand::Const(Word::Int(bytes)) = size {
            return Ok(Typed::new(self.allocate_bytes(call, bytes as u64)?, ty));
        }
        // Each size that has been found to be needed has an object of its own.
        let result = self.tracked_temporary(Owner {
            site: call.site,
            part: 1,
        });
        let done = self.ir.fresh_label();
        for &bytes in &self.unit.provisions.sizes {
            let next = self.ir.fresh_label();
            let is_other = self.ir.binary(BinOp::Ne, size, bytes as i64);
            self.branch(is_other, next, None);
            let address = self.allocate_bytes(call, bytes)?;
            self.set(result, address);
            self.jump(done);
            self.bind(next);
        }
        self.stop_unprovided(StopReason::UnknownSize, size);
        self.bind(done);
        Ok(Typed::new(self.get(result), ty))
    }

    fn allocate_bytes(&mut self, call: &Call, bytes: u64) -> Result<Operand> {
        let size = object_size(bytes)?;
        // Its type is what its address is about to be converted to, or else what was measured for it.
        let records = &self.unit.records;
        let fits = |ty: &&CType| {
            records
                .room(ty)
                .is_ok_and(|room| 0 < room.size && room.size <= size)
        };
        let element = self
            .wanted_target
            .iter()
            .chain(&self.last_measured)
            .find(fits);
        let name = element.and_then(|element| records.short_name(element));
        let blueprint = Blueprint {
            name: name.unwrap_or(Name::new_static("memory")),
            ty: element.map(|element| records.filling(element, size)),
            size,
            duration: Duration::Allocated,
            is_zeroed: call.name == "calloc",
        };
        self.begin_object(call.site, &blueprint)
    }

    /// The pieces of so many bytes from where a pointer points: its own parts, if they fill them.
    /// They are to be written at `destination`.
    fn pieces_behind(
        &mut self,
        pointer: &Typed,
        destination: Operand,
        size: &'u Expr,
        call: &Call<'_, 'u>,
    ) -> Result<Vec<Piece>> {
        self.unit.lessons.learn(super::lessons::Lesson::HasObjects);
        let size = match self.size_argument(size, call)? {
            Operand::Const(Word::Int(bytes)) => object_size(bytes as u64)?,
            _ if !self.is_reached() => 0,
            _ => {
                return Err(Syntax::unsupported(format!(
                    "`{}` with a size that is not a constant",
                    call.name
                )));
            }
        };
        let records = &self.unit.records;
        let target = pointer.ty.target();
        let divides = records
            .room(&target)
            .is_ok_and(|room| size.is_multiple_of(room.size));
        let element = if divides && target.shape != Shape::Void {
            target
        } else {
            CType::BYTE
        };
        let pieces = records.pieces(&element.array(None), size);
        // A local stays in registers only if nothing looks at its padding.
        if is_in_registers(destination) {
            return Ok(pieces);
        }
        let alignment = records.room(&element)?.alignment;
        Ok(with_padding(pieces, size, alignment))
    }

    fn set_bytes(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        let [pointer, byte, size] = call.exactly()?;
        let start = self.value(pointer, call.in_macro)?;
        let byte = self.value(byte, call.in_macro)?;
        let byte = self.convert(byte, &CType::BYTE);
        let repeated = self
            .ir
            .binary(BinOp::Mul, byte.operand, 0x0101_0101_0101_0101);
        for piece in self.pieces_behind(&start, start.operand, size, call)? {
            self.count_work()?;
            self.caption_target(pointer, call);
            let part = self.part_at(start.operand, &piece);
            self.initialise(&part, Typed::new(repeated, CType::LONG))?;
        }
        Ok(start)
    }

    /// The alignment of what a pointer points to, if its type says.
    fn alignment_behind(&self, pointer: &Typed) -> Option<u32> {
        let target = pointer.ty.target();
        if target.shape == Shape::Void {
            return None;
        }
        let room = self.unit.records.room(&target).ok()?;
        Some(room.alignment)
    }

    fn copy_bytes(&mut self, call: &Call<'_, 'u>) -> Result<Typed> {
        let [to, from, size] = call.exactly()?;
        let target = self.value(to, call.in_macro)?;
        let source = self.value(from, call.in_macro)?;
        // Neither side need be aligned as the other is.
        let typed = match (
            self.alignment_behind(&target),
            self.alignment_behind(&source),
        ) {
            (Some(of_target), Some(of_source)) if of_source < of_target => &source,
            (Some(_), _) => &target,
            (None, _) => &source,
        };
        let pieces = self.pieces_behind(typed, target.operand, size, call)?;
        self.caption_target(to, call);
        self.copy(target.operand, source.operand, &pieces)?;
        Ok(target)
    }
}
