//! The meaning of C statements and variables.

use super::Macros;
use super::syntax::{Expr, Function, Leave, Statement};
use super::types::CType;
use crate::ir::{BinOp, Builder, Label, Reg};
use litmuskit_format::{Name, Span, Syntax};

/// How many statements and expressions one thread may have once its macros are expanded.
const MOST_WORK: usize = 20_000;

pub(super) type Result<T> = std::result::Result<T, Syntax>;

/// A macro that is being expanded. Its arguments are evaluated where and as often as its body names
/// them.
pub(super) struct Expansion<'e> {
    pub parameters: &'e [Name],
    pub arguments: &'e [Expr],
    pub caller: Context<'e>,
    /// The call in the test's text that it all comes from.
    pub span: Span,
}

/// The macro whose text is being lowered, if it is not the test's own.
pub(super) type Context<'e> = Option<&'e Expansion<'e>>;

pub(super) struct Lowering<'a, 'b> {
    pub ir: &'a mut Builder<'b>,
    pub macros: &'b Macros,
    /// The variables in scope, the innermost last.
    pub variables: Vec<(Name, Reg, CType)>,
    /// Where `continue` and `break` go, for each loop that is open.
    loops: Vec<[Label; 2]>,
    end: Label,
    /// How deep the expressions and expansions in hand are, and how many there have been.
    pub depth: usize,
    work: usize,
}

pub(super) fn function(function: &Function, ir: &mut Builder) -> Result<()> {
    let (macros, end) = (ir.macros, ir.fresh_label());
    let mut lowering = Lowering {
        ir,
        macros,
        variables: Vec::new(),
        loops: Vec::new(),
        end,
        depth: 0,
        work: 0,
    };
    for (ty, name) in &function.parameters {
        lowering.count()?;
        let (reg, address) = (lowering.declare(name, *ty), lowering.ir.location(name));
        lowering.ir.assign(reg, address);
        lowering
            .ir
            .types
            .extend(ty.target().number().map(|ty| (address, ty)));
    }
    lowering.block(&function.body, None)
}

impl Lowering<'_, '_> {
    /// Conditions name a variable of the outermost scope that has one, so one that hides another
    /// gets a new name.
    pub fn declare(&mut self, name: &Name, ty: CType) -> Reg {
        let hidden = self
            .variables
            .iter()
            .filter(|variable| variable.0 == *name)
            .count();
        let reg = self.ir.variable(&format!("{name}{}", "'".repeat(hidden)));
        self.variables.push((name.clone(), reg, ty));
        self.ir.types.retain(|entry| entry.0 != reg.into());
        self.ir.types.extend(ty.number().map(|ty| (reg.into(), ty)));
        reg
    }

    /// Counts one more statement or expression.
    pub fn count(&mut self) -> Result<()> {
        self.work += 1;
        if self.work > MOST_WORK {
            Err(Syntax::Limit {
                what: "statements and expressions",
                limit: MOST_WORK,
            })
        } else {
            Ok(())
        }
    }

    /// Makes `span` the place of what follows, unless it is in a macro file.
    pub fn at(&mut self, span: Span, context: Context) {
        self.ir.span = context.map_or(span, |expansion| expansion.span);
    }

    pub fn block(&mut self, body: &[Statement], context: Context) -> Result<()> {
        let outer = self.variables.len();
        for statement in body {
            // Declaring a name twice in one block is an error in C, but published tests do it.
            if let Statement::Declare(_, name, _) = statement
                && let Some(index) = self.variables[outer..]
                    .iter()
                    .position(|variable| variable.0 == *name)
            {
                self.variables.remove(outer + index);
            }
            self.statement(statement, context)?;
        }
        self.variables.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, context: Context) -> Result<()> {
        self.count()?;
        let temporaries = self.ir.temporaries_in_use;
        match statement {
            Statement::Expr(expr) => drop(self.value(expr, context)?),
            Statement::Declare(ty, name, initial) => {
                let reg = self.declare(name, *ty);
                if let Some(initial) = initial {
                    let value = self.value(initial, context)?.convert(self.ir, *ty);
                    self.ir.assign(reg, value.operand);
                }
            }
            Statement::Block(body) => self.block(body, context)?,
            Statement::If(test, then, otherwise) => {
                self.conditional(statement, test, then, otherwise.as_deref(), context)?
            }
            Statement::Loop {
                test,
                tests_first,
                step,
                body,
                span,
            } => {
                let [head, next, end] = [(); 3].map(|()| self.ir.fresh_label());
                self.ir.bind(head);
                if let Some(test) = test.as_ref().filter(|_| *tests_first) {
                    self.unless(test, end, end, context)?;
                }
                self.loops.push([next, end]);
                self.statement(body, context)?;
                self.loops.pop();
                self.ir.bind(next);
                step.iter()
                    .try_for_each(|step| self.value(step, context).map(drop))?;
                if let Some(test) = test.as_ref().filter(|_| !tests_first) {
                    self.unless(test, end, end, context)?;
                }
                self.at(*span, context);
                self.ir.jump(head);
                self.ir.bind(end);
            }
            Statement::Leave(leave, span) => {
                self.at(*span, context);
                let target = match (leave, self.loops.last()) {
                    (Leave::Return, _) => self.end,
                    (Leave::Goto(name), _) => self.ir.label(name),
                    (Leave::Continue, Some(&[next, _])) => next,
                    (Leave::Break, Some(&[_, end])) => end,
                    (_, None) => return Err(Syntax::invalid("this is not inside a loop")),
                };
                self.ir.jump(target);
            }
            Statement::Label(name, span) => {
                self.at(*span, context);
                self.ir.define(name)?;
            }
        }
        self.ir.temporaries_in_use = temporaries;
        Ok(())
    }

    /// Goes to `target` if `test` is 0. What comes before `until` depends on the test.
    fn unless(&mut self, test: &Expr, target: Label, until: Label, context: Context) -> Result<()> {
        let value = self.value(test, context)?;
        let fails = self.ir.binary(BinOp::Eq, value.operand, 0);
        self.ir.local_branch(fails, target, Some(until));
        Ok(())
    }

    /// A control dependency reaches only the statements that the test decides on: a compiler may
    /// move the rest.
    fn conditional(
        &mut self,
        whole: &Statement,
        test: &Expr,
        then: &Statement,
        otherwise: Option<&Statement>,
        context: Context,
    ) -> Result<()> {
        let [skip, end] = [(); 2].map(|()| self.ir.fresh_label());
        let leaves = whole.leaves();
        let goto = leaves.iter().rev().find_map(|leave| {
            if let Leave::Goto(name) = leave {
                Some(name)
            } else {
                None
            }
        });
        let skips_to = goto
            .map(|name| self.ir.label(name))
            .filter(|&label| !self.ir.is_bound(label));
        let until = match self.loops.last() {
            _ if leaves.contains(&&Leave::Return) => self.end,
            _ if let Some(label) = skips_to => label,
            Some(&[_, end]) if leaves.contains(&&Leave::Break) => end,
            Some(&[next, _]) if leaves.contains(&&Leave::Continue) => next,
            _ => end,
        };
        self.unless(test, skip, until, context)?;
        self.statement(then, context)?;
        if otherwise.is_some() {
            self.ir.jump(end);
        }
        self.ir.bind(skip);
        otherwise.map_or(Ok(()), |otherwise| self.statement(otherwise, context))?;
        self.ir.bind(end);
        Ok(())
    }
}
