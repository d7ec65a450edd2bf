//! The meaning of statements, but for loops.

use super::scope::{Case, Exit, Goto, ResultPlace};
use super::{InMacro, Result, ThreadLowering, Typed};
use crate::c::types::CType;
use crate::ir::{BinOp, Label};
use litmuskit_c::syntax::{self, Expr, If, Jump, Statement, StatementForm};
use litmuskit_format::{Name, Span, Syntax};

/// The statements directly inside one.
pub(super) fn children(statement: &Statement) -> Vec<&Statement> {
    match &statement.form {
        StatementForm::Block(body) => body.iter().collect(),
        StatementForm::If(choice) => [&choice.then]
            .into_iter()
            .chain(&choice.otherwise)
            .collect(),
        StatementForm::Loop(repeated) => vec![&repeated.body],
        StatementForm::Switch(_, inner) | StatementForm::Labelled(_, inner) => vec![inner],
        _ => Vec::new(),
    }
}

/// Whether a statement is, or has in it, one with a label that passes a test.
pub(super) fn has_label(statement: &Statement, test: &impl Fn(&syntax::Label) -> bool) -> bool {
    let is_labelled = matches!(&statement.form, StatementForm::Labelled(label, _) if test(label));
    is_labelled
        || children(statement)
            .into_iter()
            .any(|child| has_label(child, test))
}

/// Adds the jumps in a statement, but for those that only leave or continue something in it too.
fn add_jumps<'u>(statement: &'u Statement, jumps: &mut Vec<&'u Jump>) {
    if let StatementForm::Jump(jump) = &statement.form {
        jumps.push(jump);
    }
    let mut inner = Vec::new();
    for child in children(statement) {
        add_jumps(child, &mut inner);
    }
    match statement.form {
        StatementForm::Loop(_) => {
            inner.retain(|jump| !matches!(jump, Jump::Break | Jump::Continue));
        }
        StatementForm::Switch(..) => inner.retain(|jump| !matches!(jump, Jump::Break)),
        _ => {}
    }
    jumps.extend(inner);
}

/// Adds the statements that are the cases of the `switch` whose body is `statement`.
fn add_cases<'u>(statement: &'u Statement, cases: &mut Vec<&'u Statement>) {
    match &statement.form {
        StatementForm::Switch(..) => return,
        StatementForm::Labelled(syntax::Label::Case(_) | syntax::Label::Default, _) => {
            cases.push(statement);
        }
        _ => {}
    }
    for child in children(statement) {
        add_cases(child, cases);
    }
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Lowers statements in a scope of their own, which ends at `end`.
    pub fn block(
        &mut self,
        body: &'u [Statement],
        end: Span,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let temporaries = self.ir.temporaries_in_use;
        self.scoped(body, end, |this| {
            body.iter()
                .try_for_each(|statement| this.statement(statement, in_macro))
        })?;
        self.ir.temporaries_in_use = temporaries;
        Ok(())
    }

    pub fn statement(&mut self, statement: &'u Statement, in_macro: InMacro<'_, 'u>) -> Result<()> {
        // The expressions of a statement are whole ones, even if it is in a call within another.
        let was_in_expression = std::mem::replace(&mut self.is_in_expression, false);
        self.set_span(statement.span, in_macro);
        self.deeper(|this| this.statement_of_form(statement, in_macro))?;
        self.is_in_expression = was_in_expression;
        Ok(())
    }

    fn statement_of_form(
        &mut self,
        statement: &'u Statement,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        // A whole thread is one instruction to the builder, so each statement frees its own
        // temporaries. A declaration keeps those of its variables.
        let temporaries = self.ir.temporaries_in_use;
        match &statement.form {
            StatementForm::Declaration(declaration) => {
                return self.declaration(declaration, in_macro);
            }
            StatementForm::Labelled(label, inner) => {
                self.place_label(statement, label)?;
                return self.statement(inner, in_macro);
            }
            StatementForm::Expr(expr, _) => self.discard(expr, in_macro)?,
            StatementForm::Assertion(condition) => self.static_assertion(condition)?,
            StatementForm::Block(body) => self.block(body, self.ir.span, in_macro)?,
            StatementForm::If(choice) => self.if_statement(choice, in_macro)?,
            StatementForm::Loop(repeated) => self.loop_statement(statement, repeated, in_macro)?,
            StatementForm::Switch(value, body) => self.switch(value, body, in_macro)?,
            StatementForm::Jump(jump) => self.jump_statement(jump, in_macro)?,
        }
        self.ir.temporaries_in_use = temporaries;
        Ok(())
    }

    /// The place that the function in hand calls `name`.
    fn named_label(&mut self, name: &Name) -> &mut Goto {
        let goto = Goto {
            label: self.ir.fresh_label(),
            first_use: self.ir.span,
            first_jump: None,
        };
        self.frame().labels.entry(name.clone()).or_insert(goto)
    }

    fn place_label(&mut self, statement: &Statement, label: &syntax::Label) -> Result<()> {
        let syntax::Label::Named(name) = label else {
            let case = self.frame().cases.remove(&statement.id);
            let case = case.ok_or_else(|| Syntax::invalid("this is not inside a `switch`"))?;
            self.bypass_declarations(case.jump);
            self.bind(case.label);
            return Ok(());
        };
        let goto = *self.named_label(name);
        if self.ir.is_bound(goto.label) {
            return Err(Syntax::Duplicate {
                kind: "label",
                name: name.clone(),
            });
        }
        if let Some(jump) = goto.first_jump {
            self.bypass_declarations(jump);
        }
        self.bind_head(goto.label, self.site(statement.id), false);
        Ok(())
    }

    fn jump_statement(&mut self, jump: &'u Jump, in_macro: InMacro<'_, 'u>) -> Result<()> {
        let span = self.ir.span;
        let outside_loop = || Syntax::invalid("this is not inside a loop");
        let exit = match jump {
            Jump::Break => *self.frame().breaks.last().ok_or_else(outside_loop)?,
            Jump::Continue => *self.frame().continues.last().ok_or_else(outside_loop)?,
            Jump::Goto(name) => self.exit_to_label(name),
            Jump::Return(value) => {
                if let Some(value) = value {
                    self.give_result(value, in_macro)?;
                }
                self.frame().exit
            }
        };
        self.ir.span = span;
        self.leave_to(exit);
        Ok(())
    }

    /// A `goto` leaves each block that does not have its label.
    fn exit_to_label(&mut self, name: &Name) -> Exit {
        let is_target =
            |label: &syntax::Label| matches!(label, syntax::Label::Named(own) if own == name);
        let outermost = self.frame().exit.scopes + 1;
        let mut scopes = self.scopes.len();
        while scopes > outermost
            && !self.scopes[scopes - 1]
                .body
                .iter()
                .any(|own| has_label(own, &is_target))
        {
            scopes -= 1;
        }
        let now = self.now();
        let goto = self.named_label(name);
        goto.first_jump.get_or_insert(now);
        Exit {
            label: goto.label,
            scopes,
        }
    }

    /// Leaves the value of a `return` where the caller looks for it.
    fn give_result(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<()> {
        match self.frame().result.clone() {
            ResultPlace::Nowhere => self.discard(expr, in_macro)?,
            ResultPlace::Register(result, ty) => {
                let value = self.value_for(&ty, expr, in_macro)?;
                let value = self.convert(value, &ty);
                self.set(result, value.operand);
            }
            ResultPlace::Object(object) => {
                let value = self.value(expr, in_macro)?;
                self.initialise(&object, value)?;
            }
        }
        Ok(())
    }

    /// The value of an expression that decides which way to go.
    pub fn test(&mut self, expr: &'u Expr, in_macro: InMacro<'_, 'u>) -> Result<Typed> {
        let value = self.value(expr, in_macro)?;
        if self.is_structure(&value.ty) {
            return Err(Syntax::invalid("a whole structure is no condition"));
        }
        Ok(value)
    }

    fn if_statement(&mut self, choice: &'u If, in_macro: InMacro<'_, 'u>) -> Result<()> {
        let after_then = self.ir.fresh_label();
        let end = self.ir.fresh_label();
        // A control dependency reaches only the statements that the test decides on: a compiler may
        // move the rest.
        let arms = [&choice.then].into_iter().chain(&choice.otherwise);
        let until = self.end_of_skipped(arms).unwrap_or(end);
        let test = self.test(&choice.test, in_macro)?;
        self.branch_unless(&test, after_then, Some(until));
        self.statement(&choice.then, in_macro)?;
        if let Some(otherwise) = &choice.otherwise {
            self.jump(end);
            self.bind(after_then);
            self.statement(otherwise, in_macro)?;
        } else {
            self.bind(after_then);
        }
        self.bind(end);
        Ok(())
    }

    /// Where the statements end that a jump in some arms may skip, if there is such a jump. The test
    /// that chooses among the arms decides on those statements too.
    fn end_of_skipped(&mut self, arms: impl IntoIterator<Item = &'u Statement>) -> Option<Label> {
        let mut jumps = Vec::new();
        for arm in arms {
            add_jumps(arm, &mut jumps);
        }
        if jumps.iter().any(|jump| matches!(jump, Jump::Return(_))) {
            return Some(self.frame().exit.label);
        }
        let last_goto = jumps.iter().rev().find_map(|jump| match jump {
            Jump::Goto(name) => Some(name),
            _ => None,
        });
        if let Some(target) = last_goto.map(|name| self.named_label(name).label)
            && !self.ir.is_bound(target)
        {
            return Some(target);
        }
        let frame = self.frame();
        let exit = if jumps.iter().any(|jump| matches!(jump, Jump::Break)) {
            frame.breaks.last()
        } else if jumps.iter().any(|jump| matches!(jump, Jump::Continue)) {
            frame.continues.last()
        } else {
            None
        };
        Some(exit?.label)
    }

    fn switch(
        &mut self,
        value: &'u Expr,
        body: &'u Statement,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let value = self.test(value, in_macro)?;
        let ty = value.ty.common(&CType::INT);
        let end = self.exit_here();
        self.frame().breaks.push(end);
        let until = self.end_of_skipped([body]).unwrap_or(end.label);

        let mut cases = Vec::new();
        add_cases(body, &mut cases);
        let mut default = end.label;
        for case in cases {
            let label = self.ir.fresh_label();
            let jump = self.now();
            self.frame().cases.insert(case.id, Case { label, jump });
            let StatementForm::Labelled(syntax::Label::Case(wanted), _) = &case.form else {
                default = label;
                continue;
            };
            let span = self.ir.span;
            let wanted = self.constant(wanted, "a case")?;
            self.ir.span = span;
            let wanted = self.wrap(wanted.into(), &ty);
            let is_met = self.ir.binary(BinOp::Eq, value.operand, wanted);
            self.branch(is_met, label, Some(until));
        }
        self.jump(default);
        self.statement(body, in_macro)?;
        self.frame().breaks.pop();
        self.bind(end.label);
        Ok(())
    }
}
