//! The expressions that stand for places: variables, members, elements and literals.

use super::locals::{NewLocal, Tenure};
use super::scope::Meaning;
use super::{InMacro, Lvalue, Result, ThreadLowering, Typed};
use crate::c::types::CType;
use crate::ir::{Width, Word};
use litmuskit_c::syntax::{Expr, Form, Identifier, Infix, Initialiser, Member, Prefix, TypeName};
use litmuskit_format::{Name, Syntax};

impl<'u> ThreadLowering<'_, 'u> {
    /// What an expression stands for, where it is assigned to or has its address taken.
    pub fn lvalue(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<Lvalue> {
        self.enter(expr, in_macro, |this, expr, in_macro| {
            match (this.lvalue_of_form(expr, in_macro)?, &expr.form) {
                (Some(lvalue), _) => Ok(lvalue),
                (None, Form::Name(own))
                    if !this.unit.is_program && this.meaning(&own.name).is_none() =>
                {
                    this.undeclared_variable(&own.name)
                }
                (None, _) => {
                    // This gives the better message for a name that means nothing.
                    this.value_of_form(expr, in_macro)?;
                    let rule = "this is neither a variable nor a place in memory, such as `*x`";
                    Err(Syntax::invalid(rule))
                }
            }
        })
    }

    /// The same for any expression. Nothing, if it stands for no place.
    pub fn lvalue_if_any(
        &mut self,
        expr: &'u Expr,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Option<Lvalue>> {
        self.enter(expr, in_macro, Self::lvalue_of_form)
    }

    pub fn lvalue_of_form(
        &mut self,
        expr: &'u Expr,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Option<Lvalue>> {
        let lvalue = match &expr.form {
            Form::Name(Identifier { name, .. }) => match self.meaning(name).cloned() {
                Some(Meaning::Variable(variable)) => variable,
                Some(Meaning::Function(position)) => self.function_as_object(position)?,
                _ => return Ok(None),
            },
            Form::Prefix(Prefix::Deref, pointer) => self.pointee(pointer, in_macro)?,
            Form::Index(parts) => {
                let address = self.binary_expression(Infix::Add, parts, in_macro)?;
                self.target_of(address)?
            }
            Form::Member(member) => self.member(member, in_macro)?,
            Form::String(bytes) => self.string(bytes)?,
            Form::Literal(name, initialiser) => self.literal(expr, name, initialiser, in_macro)?,
            _ => return Ok(None),
        };
        Ok(Some(lvalue))
    }

    /// What a pointer points to.
    pub fn pointee(&mut self, pointer: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<Lvalue> {
        let value = self.value(pointer, in_macro)?;
        self.note_followed(pointer, &value.ty);
        self.target_of(value)
    }

    pub fn target_of(&self, pointer: Typed) -> Result<Lvalue> {
        // Published tests keep pointers in variables of any type.
        if self.unit.is_program && !pointer.ty.is_pointer() {
            return Err(Syntax::invalid("this needs a pointer"));
        }
        Ok(Lvalue {
            address: pointer.operand,
            ty: pointer.ty.target(),
        })
    }

    fn member(&mut self, member: &'u Member, in_macro: InMacro<'_, 'u>) -> Result<Lvalue> {
        // The value of a structure is its address.
        let whole = self.value(&member.of, in_macro)?;
        let ty = if member.is_through_pointer {
            whole.ty.target()
        } else {
            whole.ty
        };
        let piece = self.unit.records.member(&ty, &member.name)?;
        Ok(self.part_at(whole.operand, &piece))
    }

    fn string(&mut self, bytes: &'u [u8]) -> Result<Lvalue> {
        let length = u32::try_from(bytes.len() + 1).unwrap_or(u32::MAX);
        let ty = CType::integer(Width::Byte, true).array(Some(length));
        if let Some(&loc) = self.unit.strings.get(bytes) {
            return Ok(Lvalue::at(loc, &ty));
        }
        let loc = self.add_static("string", &ty)?;
        for (offset, &byte) in (0..).zip(bytes) {
            self.unit
                .objects
                .initialise(loc, offset, Width::Byte, Word::Int(byte.into()));
        }
        self.unit.strings.insert(bytes, loc);
        Ok(Lvalue::at(loc, &ty))
    }

    /// `(type) { entries }`, which is an object of the block in hand.
    fn literal(
        &mut self,
        expr: &Expr,
        name: &'u TypeName,
        initialiser: &'u Initialiser,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Lvalue> {
        if self.scopes.is_empty() {
            return Err(Syntax::unsupported(
                "a compound literal outside every function",
            ));
        }
        let ty = self.type_name(name)?;
        let ty = self.completed(ty, initialiser)?;
        let name = Name::new_static("literal");
        let object = self.make_local(&NewLocal {
            site: self.site(expr.id),
            name: &name,
            ty: &ty,
            is_initialised: true,
            tenure: Tenure::Thread,
        })?;
        self.fill(&object, Some(initialiser), &name, in_macro)?;
        Ok(object)
    }
}
