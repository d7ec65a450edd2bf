//! The meaning of C expressions.

use super::macros::Body;
use super::statement::{Context, Expansion, Lowering, Result};
use super::syntax::{Expr, Form, Infix};
use super::types::{CType, ELEMENT_BYTES, Typed};
use crate::ir::{Access, BinOp, LoadKind, Operand, Reg, StoreKind, Width};
use crate::lower::{PointerUse, Purpose};
use litmuskit_format::{Name, Syntax, limits};

/// Something that can be assigned to.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Variable(Reg, CType),
    Memory(Operand, CType),
}

impl Place {
    pub fn ty(self) -> CType {
        let (Self::Variable(_, ty) | Self::Memory(_, ty)) = self;
        ty
    }
}

/// Follows the name of a macro's parameter to the argument that it stands for.
pub(super) fn resolve<'e>(mut expr: &'e Expr, mut context: Context<'e>) -> (&'e Expr, Context<'e>) {
    while let (Form::Name(name), Some(expansion)) = (&expr.form, context)
        && let Some(index) = expansion
            .parameters
            .iter()
            .position(|parameter| parameter == name)
    {
        (expr, context) = (&expansion.arguments[index], expansion.caller);
    }
    (expr, context)
}

impl Lowering<'_, '_> {
    /// Runs `lower` on what `expr` stands for, with that as the place of its operations.
    fn enter<T>(
        &mut self,
        expr: &Expr,
        context: Context,
        lower: impl FnOnce(&mut Self, &Expr, Context) -> Result<T>,
    ) -> Result<T> {
        let ((expr, context), outer) = (resolve(expr, context), self.ir.span);
        self.at(expr.span, context);
        self.depth += 1;
        if self.depth > 2 * limits::NESTING {
            return Err(Syntax::Limit {
                what: "levels of expressions and macros",
                limit: 2 * limits::NESTING,
            });
        }
        self.count()?;
        let result = lower(self, expr, context)?;
        self.depth -= 1;
        if self.depth > 0 {
            self.ir.span = outer;
        }
        Ok(result)
    }

    fn variable(&mut self, name: &Name, may_declare: bool) -> Result<Place> {
        match self
            .variables
            .iter()
            .rev()
            .find(|variable| variable.0 == *name)
        {
            Some(&(_, reg, ty)) => Ok(Place::Variable(reg, ty)),
            // Published tests assign to variables that they never declare.
            None if may_declare || self.ir.has_variable(name) => {
                Ok(Place::Variable(self.ir.variable(name), CType::UNKNOWN))
            }
            None => Err(Syntax::unknown("variable or parameter", name.clone())),
        }
    }

    pub fn place(&mut self, expr: &Expr, context: Context) -> Result<Place> {
        self.enter(expr, context, |this, expr, context| match &expr.form {
            Form::Name(name) => this.variable(name, true),
            Form::Deref(pointer) => this.target(pointer, context),
            _ => Err(Syntax::invalid(
                "this is neither a variable nor a place in memory, such as `*x`",
            )),
        })
    }

    /// What a pointer points to.
    pub fn target(&mut self, pointer: &Expr, context: Context) -> Result<Place> {
        if let (
            Expr {
                form: Form::AddressOf(inner),
                ..
            },
            context,
        ) = resolve(pointer, context)
        {
            return self.place(inner, context);
        }
        let pointer = self.value(pointer, context)?;
        Ok(Place::Memory(pointer.operand, pointer.ty.target()))
    }

    /// Notes a use of a pointer to `target`, to be checked once the locations have their types.
    fn note_use(&mut self, target: CType, purpose: Purpose) {
        if let Some(target) = target.number() {
            self.ir.pointer_uses.push(PointerUse {
                target,
                purpose,
                span: self.ir.span,
            });
        }
    }

    /// Reads the value of type `ty` at `address`.
    pub fn load(&mut self, address: Operand, ty: CType, tags: &[&str], kind: LoadKind) -> Typed {
        self.note_use(ty, Purpose::Read(self.ir.position()));
        let access = Access {
            address,
            width: None,
            tags: self.ir.tags(tags),
        };
        let mut operand = self.ir.load(access, kind);
        if self.ir.converts_reads {
            // This takes the low bytes as they are, even for a `bool`.
            operand = CType {
                is_bool: false,
                ..ty
            }
            .wrap(self.ir, operand);
        }
        Typed { operand, ty }
    }

    /// Writes a value at `address`, which points to that value's type.
    pub fn store(&mut self, address: Operand, value: Typed, tags: &[&str], kind: StoreKind) {
        self.note_use(value.ty, Purpose::Write(self.ir.position()));
        let access = Access {
            address,
            width: None,
            tags: self.ir.tags(tags),
        };
        self.ir.store(access, value.operand, kind);
    }

    pub fn read(&mut self, place: Place, tags: &[&str]) -> Typed {
        match place {
            Place::Variable(reg, ty) => Typed {
                operand: self.ir.copy(reg),
                ty,
            },
            Place::Memory(address, ty) => self.load(address, ty, tags, LoadKind::Plain),
        }
    }

    pub fn write(&mut self, place: Place, value: Typed, tags: &[&str]) -> Typed {
        let value = value.convert(self.ir, place.ty());
        match place {
            Place::Variable(reg, _) => self.ir.assign(reg, value.operand),
            Place::Memory(address, _) => self.store(address, value, tags, StoreKind::Plain),
        }
        value
    }

    /// Runs both. C puts the events of neither before those of the other.
    pub fn unsequenced<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Result<A>,
        second: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let (start, a) = (self.ir.position(), first(self)?);
        let (middle, b) = (self.ir.position(), second(self)?);
        self.ir.leave_unordered(start, middle);
        Ok((a, b))
    }

    pub fn value(&mut self, expr: &Expr, context: Context) -> Result<Typed> {
        self.enter(expr, context, Self::form)
    }

    fn form(&mut self, expr: &Expr, context: Context) -> Result<Typed> {
        Ok(match &expr.form {
            Form::Int(value) if i32::try_from(*value).is_ok() => Typed::int(*value),
            Form::Int(value) => Typed {
                operand: (*value).into(),
                ty: CType::integer(Width::Double, true),
            },
            Form::Name(name) if matches!(name.as_str(), "NULL" | "false" | "true") => {
                Typed::int(i64::from(name == "true"))
            }
            Form::Name(name) => self
                .variable(name, false)
                .map(|place| self.read(place, &[]))?,
            Form::Deref(pointer) => self
                .target(pointer, context)
                .map(|place| self.read(place, &["NA"]))?,
            Form::AddressOf(inner) => match self.place(inner, context)? {
                Place::Memory(operand, ty) => Typed {
                    operand,
                    ty: ty.pointer(),
                },
                Place::Variable(..) => {
                    return Err(Syntax::unsupported(
                        "keeping the address of a local variable",
                    ));
                }
            },
            Form::Cast(ty, inner) => self.value(inner, context)?.convert(self.ir, *ty),
            Form::Infix(op @ (Infix::And | Infix::Or), sides)
                if context.is_some() || sides[1].has_effects() =>
            {
                self.short_circuit(*op, sides, context)?
            }
            Form::Infix(op, sides) => {
                let (a, b) = self.unsequenced(
                    |this| this.value(&sides[0], context),
                    |this| this.value(&sides[1], context),
                )?;
                self.infix(*op, a, b)
            }
            Form::Conditional(parts) => self.select(parts, context)?,
            Form::Assign { op, postfix, sides } => {
                let left = |this: &mut Self| {
                    let place = this.place(&sides[0], context)?;
                    Ok((place, op.map(|op| (op, this.read(place, &["NA"])))))
                };
                let (value, (place, old)) =
                    self.unsequenced(|this| this.value(&sides[1], context), left)?;
                let new = old.map_or(value, |(op, old)| self.infix(op, old, value));
                let stored = self.write(place, new, &["NA"]);
                old.filter(|_| *postfix).map_or(stored, |(_, old)| old)
            }
            Form::Call {
                name,
                tags,
                arguments,
            } => self.call(name, tags, arguments, context)?,
            Form::Operator(_) => return Err(Syntax::invalid("an operator is no value")),
        })
    }

    pub fn infix(&mut self, op: Infix, a: Typed, b: Typed) -> Typed {
        if a.ty.pointers > 0 && matches!(op, Infix::Arithmetic(BinOp::Add | BinOp::Sub)) {
            let kept = self.ir.fresh_register();
            self.ir.assign(kept, a.operand);
            self.note_use(a.ty.target(), Purpose::Arithmetic(kept));
        }
        let (ir, ty) = (&mut *self.ir, a.ty.common(b.ty));
        let unsigned = |op| match op {
            _ if !ty.is_unsigned() => op,
            BinOp::Div => BinOp::DivUnsigned,
            BinOp::Rem => BinOp::RemUnsigned,
            BinOp::Less => BinOp::LessUnsigned,
            _ => op,
        };
        match (op, a.ty.pointers > 0, b.ty.pointers > 0) {
            (Infix::Arithmetic(op @ (BinOp::Add | BinOp::Sub)), true, false) => {
                let offset = ir.binary(BinOp::Mul, b.operand, ELEMENT_BYTES);
                Typed {
                    operand: ir.binary(op, a.operand, offset),
                    ty: a.ty,
                }
            }
            (Infix::Arithmetic(BinOp::Add), false, true) => self.infix(op, b, a),
            (Infix::Arithmetic(BinOp::Sub), true, true) => {
                let bytes = ir.binary(BinOp::Sub, a.operand, b.operand);
                Typed::int(ir.binary(BinOp::Div, bytes, ELEMENT_BYTES))
            }
            (Infix::Arithmetic(op @ (BinOp::ShiftLeft | BinOp::ShiftRightSigned)), ..) => {
                let ty = a.ty.common(CType::INT);
                let op = if op == BinOp::ShiftRightSigned && ty.is_unsigned() {
                    BinOp::ShiftRight
                } else {
                    op
                };
                let wide = ir.binary(op, a.operand, b.operand);
                Typed {
                    operand: ty.wrap(ir, wide),
                    ty,
                }
            }
            (Infix::Arithmetic(op), ..) => {
                let (a, b) = (a.convert(ir, ty), b.convert(ir, ty));
                let wide = ir.binary(unsigned(op), a.operand, b.operand);
                Typed {
                    operand: ty.wrap(ir, wide),
                    ty,
                }
            }
            (Infix::AndNot, ..) => {
                let inverted = self.infix(Infix::Arithmetic(BinOp::Xor), b, Typed::int(-1));
                self.infix(Infix::Arithmetic(BinOp::And), a, inverted)
            }
            (
                Infix::Compare {
                    op,
                    swapped,
                    negated,
                },
                ..,
            ) => {
                let (a, b) = (a.convert(ir, ty).operand, b.convert(ir, ty).operand);
                let holds = if swapped {
                    ir.binary(unsigned(op), b, a)
                } else {
                    ir.binary(unsigned(op), a, b)
                };
                Typed::int(ir.binary(BinOp::Xor, holds, i64::from(negated)))
            }
            (Infix::And | Infix::Or, ..) => {
                let (a, b) = (
                    ir.binary(BinOp::Ne, a.operand, 0),
                    ir.binary(BinOp::Ne, b.operand, 0),
                );
                Typed::int(ir.binary(
                    if op == Infix::And {
                        BinOp::And
                    } else {
                        BinOp::Or
                    },
                    a,
                    b,
                ))
            }
        }
    }

    fn short_circuit(
        &mut self,
        op: Infix,
        [left, right]: &[Expr; 2],
        context: Context,
    ) -> Result<Typed> {
        let (a, result, end) = (
            self.value(left, context)?,
            self.ir.temporary(),
            self.ir.fresh_label(),
        );
        let alone = self.ir.binary(BinOp::Ne, a.operand, 0);
        self.ir.assign(result, alone);
        let decides = self.ir.binary(BinOp::Eq, alone, i64::from(op == Infix::Or));
        self.ir.local_branch(decides, end, Some(end));
        let b = self.value(right, context)?;
        let both = self.infix(op, a, b);
        self.ir.assign(result, both.operand);
        self.ir.bind(end);
        Ok(Typed::int(result))
    }

    /// `test ? then : otherwise`. The result depends on the test, as that of arithmetic would.
    fn select(&mut self, [test, then, otherwise]: &[Expr; 3], context: Context) -> Result<Typed> {
        let (test, result) = (self.value(test, context)?.operand, self.ir.temporary());
        let [taken, end] = [(); 2].map(|()| self.ir.fresh_label());
        self.ir.local_branch(test, taken, Some(end));
        let no = self.value(otherwise, context)?;
        self.ir.assign(result, no.operand);
        self.ir.jump(end);
        self.ir.bind(taken);
        let yes = self.value(then, context)?;
        self.ir.assign(result, yes.operand);
        self.ir.bind(end);
        let nothing = self.ir.binary(BinOp::And, test, 0);
        let chosen = self.ir.binary(BinOp::Or, result, nothing);
        let ty = [yes.ty, no.ty]
            .into_iter()
            .find(|ty| ty.pointers > 0)
            .unwrap_or(yes.ty.common(no.ty));
        Ok(Typed {
            operand: ty.wrap(self.ir, chosen),
            ty,
        })
    }

    fn call(
        &mut self,
        name: &Name,
        tags: &[Name],
        arguments: &[Expr],
        context: Context,
    ) -> Result<Typed> {
        let Some(definition) = self.macros.each.get(name) else {
            return self.primitive(
                name,
                &Vec::from_iter(tags.iter().map(Name::as_str)),
                arguments,
                context,
            );
        };
        if definition.parameters.len() != arguments.len() {
            return Err(wrong_count(name, definition.parameters.len(), arguments));
        }
        let expansion = Expansion {
            parameters: &definition.parameters,
            arguments,
            caller: context,
            span: self.ir.span,
        };
        match &definition.body {
            Body::Value(expr) => self.value(expr, Some(&expansion)),
            Body::Effect(body) => self.block(body, Some(&expansion)).map(|()| Typed::int(0)),
        }
    }
}

pub(super) fn wrong_count(name: &str, wanted: usize, arguments: &[Expr]) -> Syntax {
    Syntax::invalid(format!(
        "`{name}` takes {wanted} arguments, but is given {}",
        arguments.len()
    ))
}
