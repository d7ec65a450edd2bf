//! The meaning of C statements and variables.

use super::Macros;
use super::syntax::{Expr, Function, If, Jump, Loop, Parameter, Statement};
use super::types::CType;
use crate::ir::{Builder, DeclaredType, Label, Operand, Reg};
use litmuskit_format::{Name, Span, Syntax};

/// How many statements and expressions one thread may have once its macros are expanded.
const MOST_WORK: usize = 20_000;

pub(super) type Result<T> = std::result::Result<T, Syntax>;

/// A macro that is being expanded. Its arguments are evaluated where and as often as its body names
/// them.
pub(super) struct Expansion<'e> {
    pub parameters: &'e [Name],
    pub arguments: &'e [Expr],
    /// Where the call is, which is where the names in its arguments are looked up.
    pub caller: InMacro<'e>,
    /// The call in the test's text that it all comes from.
    pub span: Span,
}

/// The macro whose text is being lowered; `None` for the test's own text.
pub(super) type InMacro<'e> = Option<&'e Expansion<'e>>;

/// A declared variable.
pub(super) struct Variable {
    pub name: Name,
    pub reg: Reg,
    pub ty: CType,
}

/// Where `continue` and `break` go in a loop.
#[derive(Clone, Copy)]
struct LoopLabels {
    next_round: Label,
    end: Label,
}

/// A function on its way to becoming a thread's IR.
pub(super) struct FunctionLowering<'a, 'b> {
    pub ir: &'a mut Builder<'b>,
    pub macros: &'b Macros,
    /// The variables in scope, the innermost last.
    pub variables: Vec<Variable>,
    /// The loops that are open, the innermost last.
    loops: Vec<LoopLabels>,
    /// Where `return` goes. It is never bound, and so stands for the end of the thread.
    end: Label,
    /// How deeply the expression in hand is nested, counting those of macros.
    pub depth: usize,
    /// How many statements and expressions there have been.
    work: usize,
}

/// States the meaning of a function.
pub(super) fn lower_function(function: &Function, ir: &mut Builder) -> Result<()> {
    let macros = ir.macros;
    let end = ir.fresh_label();
    let mut lowering = FunctionLowering {
        ir,
        macros,
        variables: Vec::new(),
        loops: Vec::new(),
        end,
        depth: 0,
        work: 0,
    };
    for parameter in &function.parameters {
        lowering.parameter(parameter)?;
    }
    lowering.block(&function.body, None)
}

impl FunctionLowering<'_, '_> {
    /// Declares a parameter, and points it to the location of its name.
    fn parameter(&mut self, Parameter { ty, name }: &Parameter) -> Result<()> {
        self.count_work()?;
        let reg = self.declare(name, *ty);
        let address = self.ir.location(name);
        self.ir.assign(reg, address);
        self.note_type(address, ty.target());
        Ok(())
    }

    /// Brings a variable into scope, and gives its register.
    fn declare(&mut self, name: &Name, ty: CType) -> Reg {
        // A condition's name means the outermost variable of that name. So one that hides others
        // goes by a name that no condition can have, with a prime for each that it hides.
        let hidden = self.variables.iter().filter(|other| other.name == *name);
        let primes = "'".repeat(hidden.count());
        let reg = self.ir.variable(&format!("{name}{primes}"));
        self.variables.push(Variable {
            name: name.clone(),
            reg,
            ty,
        });
        // Variables of one name in blocks side by side share a register, which has the last's type.
        let holder = Operand::Reg(reg);
        self.ir.types.retain(|declared| declared.holder != holder);
        self.note_type(holder, ty);
        reg
    }

    /// Notes the type of a variable or a location for final states, if it is an integer type.
    fn note_type(&mut self, holder: Operand, ty: CType) {
        if let Some(ty) = ty.number() {
            self.ir.types.push(DeclaredType { holder, ty });
        }
    }

    /// Counts one more statement or expression, and fails if there are too many.
    pub fn count_work(&mut self) -> Result<()> {
        self.work += 1;
        if self.work > MOST_WORK {
            return Err(Syntax::Limit {
                what: "statements and expressions",
                limit: MOST_WORK,
            });
        }
        Ok(())
    }

    /// Says that the next operations come from `span`. In a macro they come from its call instead,
    /// since spans are in the test's text.
    pub fn set_span(&mut self, span: Span, in_macro: InMacro) {
        self.ir.span = match in_macro {
            Some(expansion) => expansion.span,
            None => span,
        };
    }

    /// Lowers statements in a scope of their own.
    pub fn block(&mut self, body: &[Statement], in_macro: InMacro) -> Result<()> {
        let outer_count = self.variables.len();
        for statement in body {
            // Declaring a name twice in one block is an error in C, but published tests do it. The
            // second then replaces the first, and does not hide it.
            if let Statement::Declare { name, .. } = statement {
                let own = &self.variables[outer_count..];
                if let Some(index) = own.iter().position(|variable| variable.name == *name) {
                    self.variables.remove(outer_count + index);
                }
            }
            self.statement(statement, in_macro)?;
        }
        self.variables.truncate(outer_count);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, in_macro: InMacro) -> Result<()> {
        self.count_work()?;
        // A whole function is one instruction to the builder, so each statement frees its own
        // temporaries.
        let temporaries = self.ir.temporaries_in_use;
        match statement {
            Statement::Expr(expr) => {
                self.value(expr, in_macro)?;
            }
            Statement::Declare { ty, name, initial } => {
                let reg = self.declare(name, *ty);
                if let Some(initial) = initial {
                    let value = self.value(initial, in_macro)?.convert(self.ir, *ty);
                    self.ir.assign(reg, value.operand);
                }
            }
            Statement::Block(body) => self.block(body, in_macro)?,
            Statement::If(choice) => self.if_statement(choice, in_macro)?,
            Statement::Loop(repeated) => self.loop_statement(repeated, in_macro)?,
            Statement::Jump(jump, span) => {
                self.set_span(*span, in_macro);
                let target = self.jump_target(jump)?;
                self.ir.jump(target);
            }
            Statement::Label(name, span) => {
                self.set_span(*span, in_macro);
                self.ir.define(name)?;
            }
        }
        self.ir.temporaries_in_use = temporaries;
        Ok(())
    }

    fn jump_target(&mut self, jump: &Jump) -> Result<Label> {
        match (jump, self.loops.last()) {
            (Jump::Return, _) => Ok(self.end),
            (Jump::Goto(name), _) => Ok(self.ir.label(name)),
            (Jump::Continue, Some(innermost)) => Ok(innermost.next_round),
            (Jump::Break, Some(innermost)) => Ok(innermost.end),
            (_, None) => Err(Syntax::invalid("this is not inside a loop")),
        }
    }

    /// Goes to `target` if `test` is 0. What comes before `until` depends on the test.
    fn branch_unless(
        &mut self,
        test: &Expr,
        target: Label,
        until: Label,
        in_macro: InMacro,
    ) -> Result<()> {
        let value = self.value(test, in_macro)?;
        let fails = self.ir.is_zero(value.operand);
        self.ir.local_branch(fails, target, Some(until));
        Ok(())
    }

    fn loop_statement(&mut self, repeated: &Loop, in_macro: InMacro) -> Result<()> {
        let head = self.ir.fresh_label();
        let next_round = self.ir.fresh_label();
        let end = self.ir.fresh_label();

        self.ir.bind(head);
        if let Some(test) = &repeated.test_before {
            self.branch_unless(test, end, end, in_macro)?;
        }
        self.loops.push(LoopLabels { next_round, end });
        self.statement(&repeated.body, in_macro)?;
        self.loops.pop();

        self.ir.bind(next_round);
        if let Some(step) = &repeated.step {
            self.value(step, in_macro)?;
        }
        if let Some(test) = &repeated.test_after {
            self.branch_unless(test, end, end, in_macro)?;
        }
        self.set_span(repeated.span, in_macro);
        self.ir.jump(head);
        self.ir.bind(end);
        Ok(())
    }

    fn if_statement(&mut self, choice: &If, in_macro: InMacro) -> Result<()> {
        let after_then = self.ir.fresh_label();
        let end = self.ir.fresh_label();
        // A control dependency reaches only the statements that the test decides on: a compiler may
        // move the rest.
        let until = self.end_of_skipped(choice).unwrap_or(end);
        self.branch_unless(&choice.test, after_then, until, in_macro)?;
        self.statement(&choice.then, in_macro)?;
        if let Some(otherwise) = &choice.otherwise {
            self.ir.jump(end);
            self.ir.bind(after_then);
            self.statement(otherwise, in_macro)?;
        } else {
            self.ir.bind(after_then);
        }
        self.ir.bind(end);
        Ok(())
    }

    /// Where the statements end that a jump in the arms of an `if` may skip, if there is such a
    /// jump. The test decides on those statements too.
    fn end_of_skipped(&mut self, choice: &If) -> Option<Label> {
        let jumps = choice.jumps();
        let last_goto = jumps.iter().rev().find_map(|jump| match jump {
            Jump::Goto(name) => Some(name),
            _ => None,
        });
        let goto_target = last_goto.map(|name| self.ir.label(name));
        if jumps.contains(&&Jump::Return) {
            return Some(self.end);
        }
        if let Some(target) = goto_target
            && !self.ir.is_bound(target)
        {
            return Some(target);
        }
        let innermost = self.loops.last()?;
        if jumps.contains(&&Jump::Break) {
            Some(innermost.end)
        } else if jumps.contains(&&Jump::Continue) {
            Some(innermost.next_round)
        } else {
            None
        }
    }
}
