//! The meaning of C expressions, but for that of each operator and of each primitive.

use super::macros::MacroBody;
use super::statement::{Expansion, FunctionLowering, InMacro, Result};
use super::syntax::{Assignment, Expr, Form, Infix};
use super::tags::NON_ATOMIC;
use super::types::{CType, Typed};
use crate::ir::{BinOp, LoadKind, MemoryAccess, Operand, Reg, StoreKind, Width};
use crate::lower::{PointerAction, PointerUse};
use litmuskit_format::{Name, Syntax, limits};

/// How deeply expressions may nest once their macros are expanded.
const MOST_DEPTH: usize = 2 * limits::NESTING;

/// A variable or an element in shared memory.
#[derive(Clone, Copy)]
pub(super) struct SharedObject {
    pub address: Operand,
    /// The type that it is accessed at.
    pub ty: CType,
}

/// Something that can be assigned to.
#[derive(Clone, Copy)]
pub(super) enum Lvalue {
    /// A thread's own variable.
    Local(Reg, CType),
    Shared(SharedObject),
}

impl Lvalue {
    fn ty(self) -> CType {
        match self {
            Self::Local(_, ty) => ty,
            Self::Shared(object) => object.ty,
        }
    }
}

/// Follows the name of a macro's parameter to the argument that it stands for, and says whose text
/// that is in. Any other expression stands for itself.
pub(super) fn resolve<'e>(
    mut expr: &'e Expr,
    mut in_macro: InMacro<'e>,
) -> (&'e Expr, InMacro<'e>) {
    while let Form::Name(name) = &expr.form
        && let Some(expansion) = in_macro
        && let Some(index) = expansion.parameters.iter().position(|own| own == name)
    {
        expr = &expansion.arguments[index];
        in_macro = expansion.caller;
    }
    (expr, in_macro)
}

impl FunctionLowering<'_, '_> {
    /// Runs `lower` on what `expr` stands for, one level deeper and with its span.
    fn enter<T>(
        &mut self,
        expr: &Expr,
        in_macro: InMacro,
        lower: impl FnOnce(&mut Self, &Expr, InMacro) -> Result<T>,
    ) -> Result<T> {
        let (expr, in_macro) = resolve(expr, in_macro);
        let outer_span = self.ir.span;
        self.set_span(expr.span, in_macro);
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(Syntax::Limit {
                what: "levels of expressions and macros",
                limit: MOST_DEPTH,
            });
        }
        self.count_work()?;
        let result = lower(self, expr, in_macro)?;
        self.depth -= 1;
        // The span of a whole expression stays, for what its statement does with the value.
        if self.depth > 0 {
            self.ir.span = outer_span;
        }
        Ok(result)
    }

    /// The variable of that name, whether or not it is declared: published tests assign to
    /// variables that they never declare.
    fn variable(&mut self, name: &Name) -> Lvalue {
        match self.variables.iter().rfind(|known| known.name == *name) {
            Some(variable) => Lvalue::Local(variable.reg, variable.ty),
            None => Lvalue::Local(self.ir.variable(name), CType::UNKNOWN),
        }
    }

    /// What an expression stands for, where it is assigned to or has its address taken.
    pub fn lvalue(&mut self, expr: &Expr, in_macro: InMacro) -> Result<Lvalue> {
        self.enter(expr, in_macro, |this, expr, in_macro| match &expr.form {
            Form::Name(name) => Ok(this.variable(name)),
            Form::Deref(pointer) => this.pointee(pointer, in_macro),
            _ => Err(Syntax::invalid(
                "this is neither a variable nor a place in memory, such as `*x`",
            )),
        })
    }

    /// What a pointer points to.
    pub fn pointee(&mut self, pointer: &Expr, in_macro: InMacro) -> Result<Lvalue> {
        // A local variable has no address, but `&r` can still be followed back to `r`.
        let (resolved, resolved_in) = resolve(pointer, in_macro);
        if let Form::AddressOf(inner) = &resolved.form {
            return self.lvalue(inner, resolved_in);
        }
        let pointer = self.value(pointer, in_macro)?;
        Ok(Lvalue::Shared(SharedObject {
            address: pointer.operand,
            ty: pointer.ty.target(),
        }))
    }

    /// What a pointer points to, which must be in shared memory.
    pub fn shared_pointee(&mut self, pointer: &Expr, in_macro: InMacro) -> Result<SharedObject> {
        match self.pointee(pointer, in_macro)? {
            Lvalue::Shared(object) => Ok(object),
            Lvalue::Local(..) => Err(Syntax::invalid(
                "this needs a pointer to shared memory, not to a variable",
            )),
        }
    }

    /// Notes a use of a pointer to `target`, to be checked once the locations have their types.
    pub fn note_use(&mut self, target: CType, action: PointerAction) {
        if let Some(target) = target.number() {
            self.ir.pointer_uses.push(PointerUse {
                target,
                action,
                span: self.ir.span,
            });
        }
    }

    fn access(&mut self, object: SharedObject, tags: &[&str]) -> MemoryAccess {
        MemoryAccess {
            address: object.address,
            width: None,
            tags: self.ir.tags(tags),
        }
    }

    /// Reads shared memory.
    pub fn load(&mut self, object: SharedObject, tags: &[&str], kind: LoadKind) -> Typed {
        let ty = object.ty;
        self.note_use(ty, PointerAction::Read(self.ir.position()));
        let access = self.access(object, tags);
        let mut operand = self.ir.load(access, kind);
        if self.ir.converts_reads {
            // This takes the low bytes as they are, even for a `bool`.
            let as_bytes = CType {
                is_bool: false,
                ..ty
            };
            operand = as_bytes.wrap(self.ir, operand);
        }
        Typed { operand, ty }
    }

    /// Writes shared memory. The value must be in the range of the object's type.
    pub fn store(&mut self, object: SharedObject, value: Operand, tags: &[&str], kind: StoreKind) {
        self.note_use(object.ty, PointerAction::Write(self.ir.position()));
        let access = self.access(object, tags);
        self.ir.store(access, value, kind);
    }

    /// What an lvalue holds now. `tags` are those of the event, if there is one.
    pub fn read(&mut self, lvalue: Lvalue, tags: &[&str]) -> Typed {
        match lvalue {
            Lvalue::Local(reg, ty) => {
                let operand = self.ir.copy(reg);
                Typed { operand, ty }
            }
            Lvalue::Shared(object) => self.load(object, tags, LoadKind::Plain),
        }
    }

    /// Converts a value to an lvalue's type, writes it there, and returns it.
    pub fn write(&mut self, lvalue: Lvalue, value: Typed, tags: &[&str]) -> Typed {
        let value = value.convert(self.ir, lvalue.ty());
        match lvalue {
            Lvalue::Local(reg, _) => self.ir.assign(reg, value.operand),
            Lvalue::Shared(object) => self.store(object, value.operand, tags, StoreKind::Plain),
        }
        value
    }

    /// Runs both, and gives both results. C puts the events of neither before those of the other.
    pub fn unsequenced<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Result<A>,
        second: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let start = self.ir.position();
        let first_result = first(self)?;
        let middle = self.ir.position();
        let second_result = second(self)?;
        self.ir.leave_unordered(start, middle);
        Ok((first_result, second_result))
    }

    /// Evaluates an expression.
    pub fn value(&mut self, expr: &Expr, in_macro: InMacro) -> Result<Typed> {
        self.enter(expr, in_macro, Self::value_of_form)
    }

    fn value_of_form(&mut self, expr: &Expr, in_macro: InMacro) -> Result<Typed> {
        match &expr.form {
            Form::Int(value) if i32::try_from(*value).is_ok() => Ok(Typed::int(*value)),
            Form::Int(value) => Ok(Typed {
                operand: (*value).into(),
                ty: CType::integer(Width::Double, true),
            }),
            Form::Name(name) => self.value_of_name(name),
            Form::Deref(pointer) => {
                let pointee = self.pointee(pointer, in_macro)?;
                Ok(self.read(pointee, &[NON_ATOMIC]))
            }
            Form::AddressOf(inner) => self.address_of(inner, in_macro),
            Form::Cast(ty, inner) => {
                let value = self.value(inner, in_macro)?;
                Ok(value.convert(self.ir, *ty))
            }
            Form::Infix(op, sides) => self.binary_expression(*op, sides, in_macro),
            Form::Conditional(parts) => self.conditional(parts, in_macro),
            Form::Assign(assignment) => self.assignment(assignment, in_macro),
            Form::Call {
                name,
                tags,
                arguments,
            } => self.call(name, tags, arguments, in_macro),
            Form::Operator(_) => Err(Syntax::invalid("an operator is no value")),
        }
    }

    fn value_of_name(&mut self, name: &Name) -> Result<Typed> {
        match name.as_str() {
            "NULL" | "false" => return Ok(Typed::int(0)),
            "true" => return Ok(Typed::int(1)),
            _ => {}
        }
        let is_declared = self.variables.iter().any(|known| known.name == *name);
        if !is_declared && !self.ir.has_variable(name) {
            return Err(Syntax::unknown("variable or parameter", name.clone()));
        }
        let variable = self.variable(name);
        Ok(self.read(variable, &[]))
    }

    fn address_of(&mut self, expr: &Expr, in_macro: InMacro) -> Result<Typed> {
        match self.lvalue(expr, in_macro)? {
            Lvalue::Shared(object) => Ok(Typed {
                operand: object.address,
                ty: object.ty.pointer(),
            }),
            Lvalue::Local(..) => Err(Syntax::unsupported(
                "keeping the address of a local variable",
            )),
        }
    }

    fn binary_expression(
        &mut self,
        op: Infix,
        [left, right]: &[Expr; 2],
        in_macro: InMacro,
    ) -> Result<Typed> {
        // `&&` and `||` need a branch only if skipping the right side can be told from evaluating
        // it. In a macro, any name may stand for an argument that has effects.
        let is_logical = matches!(op, Infix::And | Infix::Or);
        if is_logical && (in_macro.is_some() || right.has_effects()) {
            return self.short_circuit(op, left, right, in_macro);
        }
        let (left, right) = self.unsequenced(
            |this| this.value(left, in_macro),
            |this| this.value(right, in_macro),
        )?;
        Ok(self.apply(op, left, right))
    }

    /// `left && right` or `left || right`, with a branch around the right side.
    fn short_circuit(
        &mut self,
        op: Infix,
        left: &Expr,
        right: &Expr,
        in_macro: InMacro,
    ) -> Result<Typed> {
        let left = self.value(left, in_macro)?;
        let result = self.ir.temporary();
        let end = self.ir.fresh_label();
        let left_holds = self.ir.binary(BinOp::Ne, left.operand, 0);
        self.ir.assign(result, left_holds);
        // True decides `||`, and false decides `&&`.
        let decisive = i64::from(op == Infix::Or);
        let is_decided = self.ir.binary(BinOp::Eq, left_holds, decisive);
        self.ir.local_branch(is_decided, end, Some(end));

        let right = self.value(right, in_macro)?;
        let both = self.apply(op, left, right);
        self.ir.assign(result, both.operand);
        self.ir.bind(end);
        Ok(Typed::int(result))
    }

    /// `test ? then : otherwise`. The result depends on the test, as that of arithmetic would.
    fn conditional(
        &mut self,
        [test, then, otherwise]: &[Expr; 3],
        in_macro: InMacro,
    ) -> Result<Typed> {
        let test = self.value(test, in_macro)?.operand;
        let result = self.ir.temporary();
        let taken = self.ir.fresh_label();
        let end = self.ir.fresh_label();
        self.ir.local_branch(test, taken, Some(end));

        let otherwise = self.value(otherwise, in_macro)?;
        self.ir.assign(result, otherwise.operand);
        self.ir.jump(end);

        self.ir.bind(taken);
        let then = self.value(then, in_macro)?;
        self.ir.assign(result, then.operand);
        self.ir.bind(end);

        let chosen = self.ir.depending_on(result, test);
        let ty = if then.ty.is_pointer() {
            then.ty
        } else if otherwise.ty.is_pointer() {
            otherwise.ty
        } else {
            then.ty.common(otherwise.ty)
        };
        Ok(Typed::wrapped(self.ir, chosen, ty))
    }

    fn assignment(&mut self, assignment: &Assignment, in_macro: InMacro) -> Result<Typed> {
        let evaluate_source = |this: &mut Self| this.value(&assignment.source, in_macro);
        let find_target = |this: &mut Self| this.lvalue(&assignment.target, in_macro);
        let Some(op) = assignment.op else {
            let (source, target) = self.unsequenced(evaluate_source, find_target)?;
            return Ok(self.write(target, source, &[NON_ATOMIC]));
        };
        // Reading the target belongs to the left side, so it is unsequenced with the right too.
        let read_target = |this: &mut Self| {
            let target = find_target(this)?;
            let old = this.read(target, &[NON_ATOMIC]);
            Ok((target, old))
        };
        let (source, (target, old)) = self.unsequenced(evaluate_source, read_target)?;
        let new = self.apply(op, old, source);
        let stored = self.write(target, new, &[NON_ATOMIC]);
        Ok(if assignment.gives_old_value {
            old
        } else {
            stored
        })
    }

    /// A call of a macro or, if there is none of that name, of a primitive.
    fn call(
        &mut self,
        name: &Name,
        tags: &[Name],
        arguments: &[Expr],
        in_macro: InMacro,
    ) -> Result<Typed> {
        let Some(definition) = self.macros.by_name.get(name) else {
            let tags = Vec::from_iter(tags.iter().map(Name::as_str));
            return self.primitive(&Call {
                name,
                tags: &tags,
                arguments,
                in_macro,
            });
        };
        if definition.parameters.len() != arguments.len() {
            return Err(wrong_count(name, definition.parameters.len(), arguments));
        }
        let expansion = Expansion {
            parameters: &definition.parameters,
            arguments,
            caller: in_macro,
            span: self.ir.span,
        };
        match &definition.body {
            MacroBody::Value(expr) => self.value(expr, Some(&expansion)),
            MacroBody::Effect(body) => {
                self.block(body, Some(&expansion))?;
                Ok(Typed::VOID)
            }
        }
    }
}

/// A call of something that is no macro.
pub(super) struct Call<'e> {
    pub name: &'e str,
    /// The tags in braces after its name.
    pub tags: &'e [&'e str],
    pub arguments: &'e [Expr],
    pub in_macro: InMacro<'e>,
}

impl<'e> Call<'e> {
    /// Its arguments, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<&'e [Expr; N]> {
        self.arguments
            .try_into()
            .map_err(|_| wrong_count(self.name, N, self.arguments))
    }
}

/// The error for a call that does not have the `wanted` number of arguments.
pub(super) fn wrong_count(name: &str, wanted: usize, arguments: &[Expr]) -> Syntax {
    let given = arguments.len();
    Syntax::invalid(format!(
        "`{name}` takes {wanted} arguments, but is given {given}"
    ))
}
