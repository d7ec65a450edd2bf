//! The meaning of declarations, in a function or outside.

use super::lessons::Site;
use super::locals::{NewLocal, Tenure};
use super::scope::Meaning;
use super::{InMacro, Lvalue, Result, ThreadLowering};
use crate::c::types::{CType, Shape};
use crate::ir::{Loc, Operand, Word};
use litmuskit_c::syntax::{
    BaseType, Declaration, Declared, Expr, Initialiser, Item, Specifiers, StorageClass, Unit,
};
use litmuskit_format::{Name, Syntax};

/// A variable of the unit of which each thread has its own.
#[derive(Clone)]
pub(super) struct ThreadLocal<'u> {
    declared: &'u Declared,
    ty: CType,
}

fn name_of(declared: &Declared) -> Name {
    declared.declarator.name.clone().unwrap_or_default()
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Gives a meaning to all that a unit declares outside its functions.
    pub fn declare_globals(&mut self, unit: &'u Unit) -> Result<()> {
        // A function may be named before it is defined.
        for item in &unit.items {
            if let Item::Function(function) = item {
                self.ir.span = function.declarator.span;
                let name = function.declarator.name.clone().unwrap_or_default();
                if self.meaning(&name).is_some() {
                    let kind = "the function";
                    return Err(Syntax::Duplicate { kind, name });
                }
                self.define(&name, Meaning::Function(self.unit.functions.len()));
                self.unit.functions.push(function);
            }
        }
        for item in &unit.items {
            match item {
                Item::Declaration(declaration) => self.declaration(declaration, None)?,
                Item::Assertion(condition) => self.static_assertion(condition)?,
                Item::Function(_) => {}
            }
        }
        // An initialiser may have the address of a variable that is defined after it.
        for (variable, initialiser) in std::mem::take(&mut self.late_initialisers) {
            self.initialise_static(&variable, initialiser)?;
        }
        Ok(())
    }

    pub fn static_assertion(&mut self, condition: &'u Expr) -> Result<()> {
        match self.constant(condition, "a static assertion")? {
            0 => Err(Syntax::invalid("this static assertion is false")),
            _ => Ok(()),
        }
    }

    pub fn declaration(
        &mut self,
        declaration: &'u Declaration,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let specifiers = &declaration.specifiers;
        self.set_span(specifiers.span, in_macro);
        let base = self.base_type(specifiers)?;
        for declared in &declaration.declared {
            self.set_span(declared.declarator.span, in_macro);
            let ty = self.declared_type(specifiers, base.clone(), declared)?;
            self.set_span(declared.declarator.span, in_macro);
            let name = name_of(declared);
            let is_function = matches!(ty.shape, Shape::Function(_));
            let is_elsewhere =
                specifiers.storage == StorageClass::Extern && declared.initialiser.is_none();
            if specifiers.storage == StorageClass::Typedef {
                self.unit.records.christen(&ty, &name);
                self.define(&name, Meaning::Type(ty));
            } else if is_function || is_elsewhere {
                let own_copy = self.thread_names.ordinary.get(&name);
                let known = own_copy.or(self.unit.names.ordinary.get(&name)).cloned();
                self.define(&name, known.unwrap_or(Meaning::External));
            } else if self.scopes.is_empty() {
                self.declare_global(specifiers, declared, ty)?;
            } else if specifiers.storage == StorageClass::Static {
                self.declare_static_local(specifiers, declared, &ty)?;
            } else {
                self.declare_automatic(declared, &ty, in_macro)?;
            }
        }
        Ok(())
    }

    /// The type of one name, with what only its initialiser says.
    fn declared_type(
        &mut self,
        specifiers: &'u Specifiers,
        base: CType,
        declared: &'u Declared,
    ) -> Result<CType> {
        let ty = self.derived_type(base, &declared.declarator)?;
        match (&specifiers.base, &declared.initialiser) {
            (BaseType::Inferred, Some(Initialiser::Value(value))) => {
                Ok(self.type_of_expr(value)?.decayed())
            }
            (_, Some(initialiser)) => self.completed(ty, initialiser),
            _ => Ok(ty),
        }
    }

    fn declare_global(
        &mut self,
        specifiers: &Specifiers,
        declared: &'u Declared,
        ty: CType,
    ) -> Result<()> {
        let name = name_of(declared);
        if specifiers.is_thread_local {
            self.define(&name, Meaning::External);
            self.unit.thread_locals.push(ThreadLocal { declared, ty });
            return Ok(());
        }
        // `int x;` may be repeated, and may come before `int x = 1;`.
        let variable = match self.meaning(&name) {
            Some(Meaning::Variable(known)) => known.clone(),
            _ => Lvalue::at(self.add_static(&name, &ty)?, &ty),
        };
        self.define(&name, Meaning::Variable(variable.clone()));
        match &declared.initialiser {
            // Such a number may be needed for the next declaration.
            Some(initialiser) if ty.qualifiers.is_const && ty.number().is_some() => {
                self.initialise_static(&variable, initialiser)?;
            }
            Some(initialiser) => self.late_initialisers.push((variable, initialiser)),
            None => {}
        }
        Ok(())
    }

    /// There is one for the whole program, or for each thread, however often its function is inlined.
    fn declare_static_local(
        &mut self,
        specifiers: &Specifiers,
        declared: &'u Declared,
        ty: &CType,
    ) -> Result<()> {
        let name = name_of(declared);
        let key = (
            declared.declarator.id,
            specifiers.is_thread_local.then_some(self.thread),
        );
        let known = self.unit.static_locals.get(&key).copied();
        let loc = match known {
            Some(loc) => loc,
            None => self.add_static(&name, ty)?,
        };
        self.unit.static_locals.insert(key, loc);
        let variable = Lvalue::at(loc, ty);
        self.define(&name, Meaning::Variable(variable.clone()));
        match &declared.initialiser {
            Some(initialiser) if known.is_none() => self.initialise_static(&variable, initialiser),
            _ => Ok(()),
        }
    }

    fn initialise_static(&mut self, variable: &Lvalue, initialiser: &'u Initialiser) -> Result<()> {
        let Operand::Const(Word::Address(loc, _)) = variable.address else {
            unreachable!("a static has one address");
        };
        for part in self.parts_of(&variable.ty, initialiser)? {
            let value = self.value_of_part(&part, None)?;
            let value = self.convert(value, &part.piece.ty);
            let constant = value
                .operand
                .constant()
                .filter(|&word| super::locals::pretended(word).is_none());
            let Some((word, scalar)) = constant.zip(part.piece.ty.scalar()) else {
                return Err(Syntax::invalid(
                    "a static variable must start with a constant",
                ));
            };
            self.unit
                .objects
                .initialise(loc, part.piece.offset, scalar.width, word);
        }
        Ok(())
    }

    /// The value of a `const` number that is static.
    pub fn value_of_const(&self, variable: &Lvalue) -> Option<Word> {
        let is_constant = variable.ty.qualifiers.is_const && variable.ty.number().is_some();
        let loc: Loc = match variable.address {
            Operand::Const(Word::Address(loc, 0)) if is_constant => loc,
            _ => return None,
        };
        self.unit.objects.constant_value(loc, &variable.ty.shape)
    }

    fn declare_automatic(
        &mut self,
        declared: &'u Declared,
        ty: &CType,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        // A number or a pointer is in scope in its own initialiser, where it has no value yet.
        let may_read_itself = self.unit.is_program
            && !ty.is_aggregate()
            && matches!(declared.initialiser, Some(Initialiser::Value(_)));
        self.note_automatic(name_of(declared));
        let variable = self.declare_local(&NewLocal {
            site: self.site(declared.declarator.id),
            name: &name_of(declared),
            ty,
            is_initialised: declared.initialiser.is_some() && !may_read_itself,
            tenure: Tenure::Block,
        })?;
        let Some(initialiser) = &declared.initialiser else {
            return Ok(());
        };
        let temporaries = self.ir.temporaries_in_use;
        self.fill(&variable, Some(initialiser), &name_of(declared), in_macro)?;
        self.ir.temporaries_in_use = temporaries;
        Ok(())
    }

    /// Makes the thread's own copy of each variable that is `_Thread_local`.
    pub fn make_thread_locals(&mut self) -> Result<()> {
        for ThreadLocal { declared, ty } in self.unit.thread_locals.clone() {
            let name = name_of(declared);
            self.ir.span = declared.declarator.span;
            let variable = self.make_local(&NewLocal {
                site: Site {
                    node: declared.declarator.id,
                    ..self.thread_site
                },
                name: &name,
                ty: &ty,
                is_initialised: true,
                tenure: Tenure::Thread,
            })?;
            self.fill(&variable, declared.initialiser.as_ref(), &name, None)?;
            self.thread_names
                .ordinary
                .insert(name, Meaning::Variable(variable));
        }
        Ok(())
    }
}
