//! The values of expressions, but for those of each operator, of assignments and of calls.

use super::lessons::{Lesson, Owner};
use super::scope::Meaning;
use super::{InMacro, Lvalue, Result, ThreadLowering, Typed};
use crate::Duration;
use crate::c::predefined;
use crate::c::tags::MemoryOrder;
use crate::c::types::{CType, Piece, Shape, widest_dividing};
use crate::ir::{BinOp, Caption, Operand, Word};
use litmuskit_c::syntax::{
    Designator, Expr, Form, Identifier, Infix, Measured, Prefix, Statement, StatementForm, TypeName,
};
use litmuskit_format::Syntax;
use smol_str::ToSmolStr;

/// Follows the name of a macro's parameter to the argument that it stands for, and says whose text
/// that is in. Any other expression stands for itself.
pub(super) fn resolve<'e, 'u>(
    mut expr: &'u Expr,
    mut in_macro: InMacro<'e, 'u>,
) -> (&'u Expr, InMacro<'e, 'u>) {
    while let Form::Name(Identifier { name, .. }) = &expr.form
        && let Some(expansion) = in_macro
        && let Some(index) = expansion.parameters.iter().position(|own| own == name)
    {
        expr = &expansion.arguments[index];
        in_macro = expansion.caller;
    }
    (expr, in_macro)
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Runs `lower` on what `expr` stands for, one level deeper and with its span.
    pub fn enter<'e, T>(
        &mut self,
        expr: &'u Expr,
        in_macro: InMacro<'e, 'u>,
        lower: impl FnOnce(&mut Self, &'u Expr, InMacro<'e, 'u>) -> Result<T>,
    ) -> Result<T> {
        let (expr, in_macro) = resolve(expr, in_macro);
        let outer_span = self.ir.span;
        self.set_span(expr.span, in_macro);
        let is_within_other = std::mem::replace(&mut self.is_in_expression, true);
        let result = self.deeper(|this| lower(this, expr, in_macro))?;
        self.is_in_expression = is_within_other;
        // The span of a whole expression stays, for what its statement does with the value.
        if is_within_other {
            self.ir.span = outer_span;
        }
        Ok(result)
    }

    /// Runs both, and gives both results. C puts the events of neither before those of the other. A
    /// call of one of the unit's functions is never interleaved, and is taken to come in its turn.
    pub fn unsequenced<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Result<A>,
        second: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let calls = self.calls;
        let start = self.ir.position();
        let first_result = first(self)?;
        let middle = self.ir.position();
        let second_result = second(self)?;
        if self.calls == calls {
            self.ir.leave_unordered(start, middle);
        }
        Ok((first_result, second_result))
    }

    /// Evaluates an expression.
    pub fn value(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<Typed> {
        let value = self.enter(expr, in_macro, Self::value_of_form)?;
        self.note_pointer(expr, &value.ty);
        Ok(value)
    }

    /// The same, where the value is to be converted to `ty`. That is what gives memory from `malloc`
    /// its type.
    pub fn value_for(
        &mut self,
        ty: &CType,
        expr: &'u Expr,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        if !ty.is_pointer() || ty.target().shape == Shape::Void {
            return self.value(expr, in_macro);
        }
        let outer = self.wanted_target.replace(ty.target());
        let value = self.value(expr, in_macro);
        self.wanted_target = outer;
        value
    }

    pub fn value_of_form(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<Typed> {
        if let Some(lvalue) = self.lvalue_of_form(expr, in_macro)? {
            if let Some(word) = self.value_of_const(&lvalue) {
                self.note_constant(expr, word, &lvalue.ty);
                return Ok(Typed::new(word, lvalue.ty.unqualified()));
            }
            self.caption_place(expr);
            return self.value_in(&lvalue);
        }
        match &expr.form {
            Form::Number(number) => {
                let width = widest_dividing(number.ty.bytes.into());
                Ok(Typed::new(
                    number.bits,
                    CType::integer(width, number.ty.is_signed),
                ))
            }
            Form::Name(identifier) => self.value_of_name(identifier),
            Form::Prefix(Prefix::AddressOf, inner) => {
                let lvalue = self.lvalue(inner, in_macro)?;
                Ok(Typed::new(lvalue.address, lvalue.ty.pointer()))
            }
            Form::Prefix(op, inner) => {
                let operand = self.value(inner, in_macro)?;
                self.apply_prefix(*op, operand)
            }
            Form::Cast(name, inner) => {
                let ty = self.type_name(name)?;
                let value = self.value_for(&ty, inner, in_macro)?;
                Ok(self.convert(value, &ty))
            }
            Form::Infix(op, sides) => self.binary_expression(*op, sides, in_macro),
            Form::Conditional(parts) => self.conditional(expr, parts, in_macro),
            Form::Comma(sides) => {
                self.discard(&sides[0], in_macro)?;
                self.value(&sides[1], in_macro)
            }
            Form::Assign(assignment) => self.assignment(assignment, in_macro),
            Form::Call(call) => self.call(expr, call, in_macro),
            Form::Block(body) => self.block_with_value(expr, body, in_macro),
            Form::SizeOf(measured) => self.measure(measured, |size, _| size),
            Form::AlignOf(measured) => self.measure(measured, |_, alignment| alignment),
            Form::OffsetOf(name, designators) => self.offset_of(name, designators),
            Form::Operator(_) => Err(Syntax::invalid("an operator is no value")),
            Form::String(_) | Form::Index(_) | Form::Member(_) | Form::Literal(..) => {
                unreachable!("these stand for places")
            }
        }
    }

    /// Evaluates an expression whose value is not used.
    pub fn discard(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<()> {
        if in_macro.is_none() && self.only_mentions(expr) {
            return Ok(());
        }
        if let Form::Assign(assignment) = &expr.form
            && assignment.op.is_none()
            && matches!(assignment.target.form, Form::Index(_))
            && matches!(assignment.source.form, Form::Index(_))
            && self.has_objects()
        {
            return self.enter(expr, in_macro, |this, _, in_macro| {
                this.copy_element(assignment, in_macro)
            });
        }
        self.note_unused(expr);
        self.value(expr, in_macro).map(drop)
    }

    /// Notes the calls whose values are thrown away with that of an expression.
    fn note_unused(&mut self, expr: &Expr) {
        match &expr.form {
            Form::Call(_) => {
                self.unused_calls.insert(expr.id);
            }
            Form::Cast(_, inner) => self.note_unused(inner),
            Form::Comma(sides) | Form::Infix(Infix::And | Infix::Or, sides) => {
                self.note_unused(&sides[1]);
            }
            Form::Conditional(parts) => {
                self.note_unused(&parts[1]);
                self.note_unused(&parts[2]);
            }
            Form::Block(body) => {
                if let Some(StatementForm::Expr(last, _)) = body.last().map(|last| &last.form) {
                    self.note_unused(last);
                }
            }
            _ => {}
        }
    }

    /// Whether an expression is `(void) x`, which only keeps a compiler from calling `x` unused. A
    /// static of a program is read all the same, since it may be volatile or atomic.
    fn only_mentions(&self, expr: &Expr) -> bool {
        let Form::Cast(_, inner) = &expr.form else {
            return false;
        };
        let Form::Name(identifier) = &inner.form else {
            return false;
        };
        match self.meaning(&identifier.name) {
            Some(Meaning::Variable(variable)) if self.unit.is_program => {
                self.unit.objects.duration_at(variable.address) != Some(Duration::Static)
            }
            meaning => meaning.is_some(),
        }
    }

    /// Has the next accesses named by an expression.
    pub fn caption_place(&mut self, place: &Expr) {
        self.caption(|| Caption::Place(place.to_smolstr()));
    }

    /// The value of a name that is no variable in scope.
    fn value_of_name(&mut self, Identifier { name, spelling }: &Identifier) -> Result<Typed> {
        match self.meaning(name) {
            Some(Meaning::Constant(value)) => return Ok(Typed::int(*value)),
            Some(Meaning::Bypassed) => {
                let feature = format!("a use of `{name}` after a jump past its declaration");
                return Err(Syntax::unsupported(feature));
            }
            Some(Meaning::External) => {
                let rule = format!("`{name}` is declared, but this file does not define it");
                return Err(Syntax::invalid(rule));
            }
            _ => {}
        }
        if let Some(value) = predefined::constant_named(name) {
            if MemoryOrder::named(name).is_some() && self.is_reached() {
                self.unit.orderings.written.insert(*spelling);
            }
            return Ok(Typed::int(value));
        }
        if !self.ir.has_variable(name) {
            return Err(Syntax::unknown("variable or parameter", name.clone()));
        }
        let variable = self.undeclared_variable(name)?;
        Ok(self.read(&variable, &[]))
    }

    /// `sizeof` or `_Alignof`, as `choose` picks from the size and the alignment.
    fn measure(&mut self, measured: &'u Measured, choose: fn(u32, u32) -> u32) -> Result<Typed> {
        self.unit.lessons.learn(Lesson::HasObjects);
        let ty = self.type_of(measured)?;
        let room = self.unit.records.room(&ty)?;
        self.last_measured = Some(ty);
        Ok(Typed::new(
            i64::from(choose(room.size, room.alignment)),
            CType::SIZE,
        ))
    }

    fn offset_of(&mut self, name: &'u TypeName, designators: &'u [Designator]) -> Result<Typed> {
        let mut piece = Piece::whole(&self.type_name(name)?);
        for designator in designators {
            for position in self.positions_of(&piece.ty, designator)? {
                let part = self.unit.records.part(&piece, position);
                piece = part.ok_or_else(|| Syntax::invalid("there is no such element"))?;
            }
        }
        Ok(Typed::new(i64::from(piece.offset), CType::SIZE))
    }

    pub fn binary_expression(
        &mut self,
        op: Infix,
        [left, right]: &'u [Expr; 2],
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        // `&&` and `||` need a branch only if skipping the right side can be told from evaluating
        // it. In a macro, any name may stand for an argument that has effects.
        let is_logical = matches!(op, Infix::And | Infix::Or);
        if is_logical && (in_macro.is_some() || self.has_effects(right)) {
            return self.short_circuit(op, left, right, in_macro);
        }
        let (left, right) = self.unsequenced(
            |this| this.value(left, in_macro),
            |this| this.value(right, in_macro),
        )?;
        self.apply(op, left, right)
    }

    /// Whether evaluating an expression may make an event, set a variable or fail.
    fn has_effects(&mut self, expr: &Expr) -> bool {
        match &expr.form {
            Form::Number(_) | Form::SizeOf(_) | Form::AlignOf(_) => false,
            Form::Name(identifier) => match self.meaning(&identifier.name).cloned() {
                Some(Meaning::Variable(variable)) => !self.is_set_register(&variable),
                _ => false,
            },
            Form::Prefix(Prefix::Deref, _) | Form::Infix(Infix::Div | Infix::Rem, _) => true,
            Form::Prefix(_, inner) | Form::Cast(_, inner) => self.has_effects(inner),
            Form::Infix(_, sides) => sides.iter().any(|side| self.has_effects(side)),
            Form::Conditional(parts) => parts.iter().any(|part| self.has_effects(part)),
            _ => true,
        }
    }

    /// Whether a variable is in a register that is sure to have a value.
    fn is_set_register(&mut self, variable: &Lvalue) -> bool {
        let Some(slot) = self.slot(variable) else {
            return false;
        };
        slot.is_set
            .is_none_or(|flag| self.known(flag) == Some(Word::Int(1)))
    }

    /// `left && right` or `left || right`, with a branch around the right side.
    fn short_circuit(
        &mut self,
        op: Infix,
        left: &'u Expr,
        right: &'u Expr,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        let site = self.site(right.id);
        let left = self.value(left, in_macro)?;
        let result = self.tracked_temporary(Owner { site, part: 0 });
        let end = self.ir.fresh_label();
        let left_holds = self.ir.binary(BinOp::Ne, left.operand, 0);
        self.set(result, left_holds);
        // True decides `||`, and false decides `&&`.
        let decisive = i64::from(op == Infix::Or);
        let is_decided = self.ir.binary(BinOp::Eq, left_holds, decisive);
        self.branch(is_decided, end, Some(end));

        let right = self.value(right, in_macro)?;
        let both = self.apply(op, left, right)?;
        self.set(result, both.operand);
        self.bind(end);
        // A constant must stay one even where nothing is reached, as in the length of an array.
        Ok(Typed::int(match is_decided {
            Operand::Const(Word::Int(0)) => both.operand,
            Operand::Const(_) => left_holds,
            Operand::Reg(_) => result.reg.into(),
        }))
    }

    /// `test ? then : otherwise`. The result depends on the test, as that of arithmetic would.
    fn conditional(
        &mut self,
        expr: &Expr,
        [test, then, otherwise]: &'u [Expr; 3],
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        let test = self.value(test, in_macro)?.operand;
        let site = self.site(expr.id);
        let result = self.tracked_temporary(Owner { site, part: 0 });
        let taken = self.ir.fresh_label();
        let end = self.ir.fresh_label();
        self.branch(test, taken, Some(end));

        let otherwise = self.value(otherwise, in_macro)?;
        self.set(result, otherwise.operand);
        self.jump(end);

        self.bind(taken);
        let then = self.value(then, in_macro)?;
        self.set(result, then.operand);
        self.bind(end);

        let chosen = match test {
            Operand::Const(Word::Int(0)) => otherwise.operand,
            Operand::Const(_) => then.operand,
            Operand::Reg(_) => self.ir.depending_on(result.reg, test),
        };
        let is_not_number = |ty: &CType| ty.is_pointer() || ty.is_record();
        let ty = if is_not_number(&then.ty) && then.ty.target().shape != Shape::Void {
            then.ty
        } else if is_not_number(&otherwise.ty) {
            otherwise.ty
        } else if is_not_number(&then.ty) {
            then.ty
        } else {
            then.ty.common(&otherwise.ty)
        };
        Ok(Typed::new(self.wrap(chosen, &ty), ty))
    }

    /// `({ statements })`.
    fn block_with_value(
        &mut self,
        expr: &Expr,
        body: &'u [Statement],
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        if self.frames.is_empty() {
            return Err(Syntax::invalid("statements can only be in a function"));
        }
        let Some((
            Statement {
                form: StatementForm::Expr(last, _),
                ..
            },
            others,
        )) = body.split_last()
        else {
            self.block(body, expr.span, in_macro)?;
            return Ok(Typed::VOID);
        };
        // Its statements are in order, as those of a call are.
        self.calls += 1;
        let value = self.scoped(body, expr.span, |this| {
            for statement in others {
                this.statement(statement, in_macro)?;
            }
            this.value(last, in_macro)
        })?;
        if self.is_structure(&value.ty) {
            return Err(Syntax::unsupported(
                "a statement expression whose value is a structure",
            ));
        }
        Ok(value)
    }
}
