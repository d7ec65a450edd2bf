//! Assignments, both plain and compound.

use super::locals::is_in_registers;
use super::{InMacro, Result, ThreadLowering, Typed};
use crate::c::tags::{COPY, NON_ATOMIC};
use crate::c::types::CType;
use litmuskit_c::syntax::{Assignment, Form, Infix};

impl<'u> ThreadLowering<'_, 'u> {
    pub fn assignment(
        &mut self,
        assignment: &'u Assignment,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        let Assignment { target, source, .. } = assignment;
        if let Some(op) = assignment.op {
            return self.compound_assignment(assignment, op, in_macro);
        }
        let may_allocate = matches!(source.form, Form::Call(_)) && self.has_objects();
        let mut wanted = CType::UNKNOWN;
        if may_allocate {
            wanted = self.unevaluated(|this| this.lvalue(target, in_macro))?.ty;
        }
        let (value, lvalue) = self.unsequenced(
            |this| this.value_for(&wanted, source, in_macro),
            |this| this.lvalue(target, in_macro),
        )?;
        self.caption_place(target);
        self.assign(&lvalue, value)
    }

    /// `a[i] = b[j];`. That is how an array in memory is copied, whether or not it has a value.
    pub fn copy_element(
        &mut self,
        Assignment { target, source, .. }: &'u Assignment,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let (from, to) = self.unsequenced(
            |this| this.lvalue(source, in_macro),
            |this| this.lvalue(target, in_macro),
        )?;
        let is_plain = from.ty.scalar().is_some() && !from.ty.qualifiers.is_atomic;
        self.caption_place(source);
        let value = if is_plain && !is_in_registers(to.address) {
            self.prepare_copy(to.address, from.address);
            self.read(&from, &[NON_ATOMIC, COPY])
        } else {
            self.value_in(&from)?
        };
        self.caption_place(target);
        self.assign(&to, value).map(drop)
    }

    fn compound_assignment(
        &mut self,
        assignment: &'u Assignment,
        op: Infix,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        // Reading the target belongs to the left side, so it is unsequenced with the right too.
        let read_target = |this: &mut Self| {
            let target = this.lvalue(&assignment.target, in_macro)?;
            this.note_pointer(&assignment.target, &target.ty);
            this.caption_place(&assignment.target);
            let mut old = None;
            if !this.is_implicitly_atomic(&target) {
                old = Some(this.value_in(&target)?);
            }
            Ok((target, old))
        };
        let evaluate_source = |this: &mut Self| this.value(&assignment.source, in_macro);
        let (source, (target, old)) = self.unsequenced(evaluate_source, read_target)?;
        let values = match old {
            Some(old) => {
                let new = self.apply(op, old.clone(), source)?;
                let new = self.assign(&target, new)?;
                super::rmw::RmwValues { old, new }
            }
            None => self.update_atomically(&target, op, &source)?,
        };
        Ok(if assignment.gives_old_value {
            values.old
        } else {
            values.new
        })
    }
}
