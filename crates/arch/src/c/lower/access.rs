//! Reads and writes of what an lvalue stands for, in a register or in memory.

use super::lessons::Lesson;
use super::locals::{Slot, is_in_registers};
use super::rmw::{RmwValues, c11_events};
use super::{Lvalue, Result, ThreadLowering, Typed};
use crate::Duration;
use crate::c::tags::{ATOMIC, COPY, MemoryOrder, NON_ATOMIC};
use crate::c::types::{CType, Piece, Shape};
use crate::ir::{BinOp, LoadKind, MemoryAccess, Operand, StopReason, StoreKind};
use crate::lower::{PointerAction, PointerUse};
use litmuskit_c::syntax::Infix;
use litmuskit_format::Syntax;

impl ThreadLowering<'_, '_> {
    /// Notes a use of a pointer to `target`, to be checked once the locations have their types.
    pub fn note_use(&mut self, target: &CType, action: PointerAction) {
        if let Some(target) = target
            .number()
            .filter(|_| self.is_reached() && !self.has_objects())
        {
            self.ir.pointer_uses.push(PointerUse {
                target,
                action,
                span: self.ir.span,
            });
        }
    }

    fn access(&mut self, object: &Lvalue, tags: &[&str]) -> MemoryAccess {
        let scalar = object.ty.scalar().filter(|_| self.has_objects());
        MemoryAccess {
            address: object.address,
            width: scalar.map(|scalar| scalar.width),
            tags: self.ir.tags(tags),
        }
    }

    /// Reads memory.
    pub fn load(&mut self, object: &Lvalue, tags: &[&str], kind: LoadKind) -> Typed {
        self.note_use(&object.ty, PointerAction::Read(self.ir.position()));
        let access = self.access(object, tags);
        let mut operand = self.ir.load(access, kind);
        // This takes the low bytes as they are, even for a `bool`.
        if let Some(number) = object.ty.number()
            && (self.ir.converts_reads || (self.has_objects() && number.signed))
        {
            operand = self.wrap(operand, &CType::of(Shape::Integer(number)));
        }
        Typed::new(operand, object.ty.unqualified())
    }

    /// Writes memory. The value must be in the range of the object's type.
    pub fn store(&mut self, object: &Lvalue, value: Operand, tags: &[&str], kind: StoreKind) {
        self.note_use(&object.ty, PointerAction::Write(self.ir.position()));
        let access = self.access(object, tags);
        self.ir.store(access, value, kind);
    }

    /// What a number or a pointer holds now. `tags` are those of the event, if there is one.
    pub fn read(&mut self, lvalue: &Lvalue, tags: &[&str]) -> Typed {
        let Some(slot) = self.slot(lvalue) else {
            return self.load(lvalue, tags, LoadKind::Plain);
        };
        if let Some(is_set) = slot.is_set {
            let is_set = self.get(is_set);
            if !tags.contains(&COPY) {
                self.stop_unless(is_set, StopReason::UnsetVariable);
            } else if is_set != Operand::from(1) {
                // Only memory can pass on that it has no value.
                self.require_memory(lvalue.address);
            }
        }
        let held = Typed::new(self.get(slot.value), slot.ty);
        match lvalue.ty.shape {
            Shape::Bool => Typed::new(held.operand, CType::BOOL),
            _ => self.convert(held, &lvalue.ty),
        }
    }

    /// Converts a value to an lvalue's type, writes it there, and returns it.
    pub fn write(&mut self, lvalue: &Lvalue, value: Typed, tags: &[&str]) -> Typed {
        let value = self.convert(value, &lvalue.ty);
        match self.slot(lvalue) {
            Some(slot) => self.write_slot(&slot, value.clone()),
            None => self.store(lvalue, value.operand, tags, StoreKind::Plain),
        }
        value
    }

    fn write_slot(&mut self, slot: &Slot, value: Typed) {
        let value = self.convert(value, &slot.ty);
        self.set(slot.value, value.operand);
        if let Some(is_set) = slot.is_set {
            self.set(is_set, 1);
        }
    }

    /// Whether to use an lvalue in the ordinary way is an atomic operation. In a test it never is.
    pub fn is_implicitly_atomic(&self, lvalue: &Lvalue) -> bool {
        lvalue.ty.qualifiers.is_atomic && self.unit.is_program
    }

    fn tags_of_use(&self, lvalue: &Lvalue) -> Result<&'static [&'static str]> {
        const SEQUENTIAL: [&str; 2] = [MemoryOrder::SeqCst.tag(), ATOMIC];
        if !self.is_implicitly_atomic(lvalue) {
            return Ok(&[NON_ATOMIC]);
        }
        require_scalar(lvalue)?;
        Ok(&SEQUENTIAL)
    }

    /// The value of an lvalue in an expression. That of a structure is its address.
    pub fn value_in(&mut self, lvalue: &Lvalue) -> Result<Typed> {
        let address = Typed::new(lvalue.address, lvalue.ty.decayed());
        if matches!(lvalue.ty.shape, Shape::Array(..) | Shape::Function(_)) {
            return Ok(address);
        }
        let tags = self.tags_of_use(lvalue)?;
        if self.is_structure(&lvalue.ty) {
            return Ok(address);
        }
        Ok(self.read(lvalue, tags))
    }

    /// Whether a type is a structure or a union with a definition. Tests use others as numbers.
    pub fn is_structure(&self, ty: &CType) -> bool {
        matches!(ty.shape, Shape::Record(id) if self.unit.records.is_defined(id))
    }

    /// `lvalue = value`.
    pub fn assign(&mut self, lvalue: &Lvalue, value: Typed) -> Result<Typed> {
        let tags = self.tags_of_use(lvalue)?;
        self.put(lvalue, value, tags)
    }

    /// The same where it is given its first value, which is never atomic.
    pub fn initialise(&mut self, lvalue: &Lvalue, value: Typed) -> Result<Typed> {
        self.put(lvalue, value, &[NON_ATOMIC])
    }

    fn put(&mut self, lvalue: &Lvalue, value: Typed, tags: &[&str]) -> Result<Typed> {
        if matches!(lvalue.ty.shape, Shape::Array(..) | Shape::Function(_)) {
            return Err(Syntax::invalid(
                "an array or a function cannot be assigned to",
            ));
        }
        if !self.is_structure(&lvalue.ty) {
            return Ok(self.write(lvalue, value, tags));
        }
        if value.ty.shape != lvalue.ty.shape {
            return Err(Syntax::invalid(
                "a structure can be assigned only one of its own type",
            ));
        }
        let pieces = self.pieces_of(&lvalue.ty)?;
        self.copy(lvalue.address, value.operand, &pieces)?;
        Ok(Typed::new(lvalue.address, value.ty))
    }

    /// A part of the object at an address.
    pub fn part_at(&mut self, address: Operand, piece: &Piece) -> Lvalue {
        Lvalue {
            address: self.ir.binary(BinOp::Add, address, i64::from(piece.offset)),
            ty: piece.ty.clone(),
        }
    }

    /// Copies some pieces from one object to another. All are read first, so the two may overlap.
    pub fn copy(&mut self, to: Operand, from: Operand, pieces: &[Piece]) -> Result<()> {
        self.prepare_copy(to, from);
        let mut values = Vec::new();
        for piece in pieces {
            self.count_work()?;
            let part = self.part_at(from, piece);
            values.push(self.read(&part, &[NON_ATOMIC, COPY]));
        }
        for (piece, value) in pieces.iter().zip(values) {
            let part = self.part_at(to, piece);
            self.write(&part, value, &[NON_ATOMIC, COPY]);
        }
        Ok(())
    }

    /// Has the target of a copy in memory if the source may lack a value. The simulator follows that
    /// lack from a read to a write, and would lose it in a register.
    pub fn prepare_copy(&mut self, to: Operand, from: Operand) {
        // A source in registers is put in memory if there is any doubt of its value.
        if !self.has_objects() || !self.is_reached() || is_in_registers(from) {
            return;
        }
        let is_from_static = self.unit.objects.duration_at(from) == Some(Duration::Static);
        if is_from_static && !self.unit.lessons.has(Lesson::StaticMayBeUnset) {
            return;
        }
        if is_in_registers(to) {
            self.require_memory(to);
        } else if let None | Some(Duration::Static) = self.unit.objects.duration_at(to) {
            self.unit.lessons.learn(Lesson::StaticMayBeUnset);
        }
    }

    /// `target op= source` on an `_Atomic` object of a program, which is one operation.
    pub fn update_atomically(
        &mut self,
        target: &Lvalue,
        op: Infix,
        source: &Typed,
    ) -> Result<RmwValues> {
        require_scalar(target)?;
        let events = c11_events(MemoryOrder::SeqCst, MemoryOrder::SeqCst);
        let combine = |this: &mut Self, old| this.apply(op, old, source.clone());
        self.rmw(target, &events, combine)
    }

    /// Brings any 64 bits into the range of a type.
    pub fn wrap(&mut self, value: Operand, ty: &CType) -> Operand {
        match ty.shape {
            Shape::Bool => self.ir.binary(BinOp::Ne, value, 0),
            Shape::Integer(number) if number.signed => self.ir.sign_extend(value, number.width),
            Shape::Integer(number) => self.ir.zero_extend(value, number.width),
            _ => value,
        }
    }

    /// A value as C converts it to `ty`.
    pub fn convert(&mut self, value: Typed, ty: &CType) -> Typed {
        let holds_all = match value.ty.number().zip(ty.number()) {
            _ if value.ty.shape == ty.shape => true,
            Some((from, to)) => from.width < to.width && (to.signed || !from.signed),
            None => false,
        };
        let operand = if holds_all {
            value.operand
        } else {
            self.wrap(value.operand, ty)
        };
        Typed::new(operand, ty.unqualified())
    }
}

/// Refuses an atomic operation on anything but a number or a pointer.
pub(super) fn require_scalar(object: &Lvalue) -> Result<()> {
    if object.ty.is_aggregate() {
        return Err(Syntax::unsupported(
            "atomic operations on a whole structure",
        ));
    }
    Ok(())
}
