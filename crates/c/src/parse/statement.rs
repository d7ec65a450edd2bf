//! Reads statements.

use super::Parser;
use crate::Result;
use crate::lex::TokenKind;
use crate::syntax::{If, Jump, Label, Loop, Statement, StatementForm};
use litmuskit_format::{Span, Syntax};

impl Parser<'_> {
    /// Reads statements and declarations in braces.
    pub fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        self.scoped(|this| {
            let mut body = Vec::new();
            while !this.eat("}") {
                body.push(this.statement()?);
            }
            Ok(body)
        })
    }

    /// A statement whose first token was at `start`, and whose last has just been read.
    fn statement_since(&mut self, start: usize, form: StatementForm) -> Statement {
        let id = self.id_since(start);
        let span = self.tokens.get(start).map_or(self.end, |first| first.span);
        Statement { id, span, form }
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.position;
        let form = self.nested(Self::statement_form)?;
        Ok(self.statement_since(start, form))
    }

    fn statement_form(&mut self) -> Result<StatementForm> {
        let span = self.here();
        if let Some(label) = self.label()? {
            return self.labelled(label);
        }
        let word = self.next_text();
        let rest: fn(&mut Self, Span) -> Result<StatementForm> = match word {
            "if" => Self::if_statement,
            "while" => Self::while_loop,
            "do" => Self::do_loop,
            "for" => |this, _| this.scoped(Self::for_loop),
            "switch" => Self::switch,
            "break" => |this, _| this.end_jump(Jump::Break),
            "continue" => |this, _| this.end_jump(Jump::Continue),
            "return" => Self::return_statement,
            "goto" => Self::goto,
            "asm" | "__asm" | "__asm__" => Self::assembly,
            "__extension__" => |this, _| this.nested(Self::statement_form),
            _ => return self.statement_without_keyword(),
        };
        self.position += 1;
        rest(self, span)
    }

    /// Reads a block, a declaration, an expression and its `;`, or a `;` alone.
    fn statement_without_keyword(&mut self) -> Result<StatementForm> {
        if self.sees("{") {
            return self.block().map(StatementForm::Block);
        }
        if self.sees("_Static_assert") {
            return self.static_assertion().map(StatementForm::Assertion);
        }
        if self.sees_type() {
            return self.declaration().map(StatementForm::Declaration);
        }
        if !self.sees("sizeof") && self.sees_unknown_type(false) {
            return Err(self.unknown_type());
        }
        Ok(match self.optional_before(";")? {
            Some(expr) => StatementForm::Expr(expr, self.last().spelling),
            None => StatementForm::Block(Vec::new()),
        })
    }

    /// Reads a label and its colon, if one comes next.
    fn label(&mut self) -> Result<Option<Label>> {
        let label = if self.eat("case") {
            Label::Case(self.assignment()?)
        } else if self.eat("default") {
            Label::Default
        } else if self.sees_past(1, ":") {
            Label::Named(self.expect_word("a statement")?)
        } else {
            return Ok(None);
        };
        if self.sees("...") {
            return Err(self.unsupported("ranges of cases"));
        }
        self.expect(":")?;
        Ok(Some(label))
    }

    fn labelled(&mut self, label: Label) -> Result<StatementForm> {
        // A label may end its block.
        let statement = if self.sees("}") {
            self.statement_since(self.position, StatementForm::Block(Vec::new()))
        } else {
            self.statement()?
        };
        Ok(StatementForm::Labelled(label, Box::new(statement)))
    }

    /// Reads the `;` that ends a jump.
    fn end_jump(&mut self, jump: Jump) -> Result<StatementForm> {
        self.expect(";")?;
        Ok(StatementForm::Jump(jump))
    }

    fn return_statement(&mut self, _: Span) -> Result<StatementForm> {
        let value = self.optional_before(";")?;
        Ok(StatementForm::Jump(Jump::Return(value)))
    }

    fn goto(&mut self, _: Span) -> Result<StatementForm> {
        let label = self.expect_word("a label")?;
        self.end_jump(Jump::Goto(label))
    }

    fn if_statement(&mut self, _: Span) -> Result<StatementForm> {
        let test = self.bracketed()?;
        let then = self.statement()?;
        let mut otherwise = None;
        if self.eat("else") {
            otherwise = Some(self.statement()?);
        }
        Ok(StatementForm::If(Box::new(If {
            test,
            then,
            otherwise,
        })))
    }

    fn switch(&mut self, _: Span) -> Result<StatementForm> {
        let value = self.bracketed()?;
        Ok(StatementForm::Switch(value, Box::new(self.statement()?)))
    }

    fn while_loop(&mut self, _: Span) -> Result<StatementForm> {
        let test = self.bracketed()?;
        Ok(StatementForm::Loop(Box::new(Loop {
            test_before: Some(test),
            body: self.statement()?,
            step: None,
            test_after: None,
        })))
    }

    fn do_loop(&mut self, _: Span) -> Result<StatementForm> {
        let body = self.statement()?;
        self.expect("while")?;
        let test = self.bracketed()?;
        self.expect(";")?;
        Ok(StatementForm::Loop(Box::new(Loop {
            test_before: None,
            body,
            step: None,
            test_after: Some(test),
        })))
    }

    /// Gives a block of what the loop starts with and then the loop, so that what the first declares
    /// ends with the second.
    fn for_loop(&mut self) -> Result<StatementForm> {
        let keyword = self.position - 1;
        self.expect("(")?;
        let start = self.position;
        let setup = self.statement_without_keyword()?;
        let setup = self.statement_since(start, setup);
        let test_before = self.optional_before(";")?;
        let step = self.optional_before(")")?;
        let repeated = StatementForm::Loop(Box::new(Loop {
            test_before,
            body: self.statement()?,
            step,
            test_after: None,
        }));
        let repeated = self.statement_since(keyword, repeated);
        Ok(StatementForm::Block(vec![setup, repeated]))
    }

    /// Assembly with no instruction only holds a compiler back, which is nothing to the model.
    fn assembly(&mut self, span: Span) -> Result<StatementForm> {
        while self.word().is_some() {}
        let start = self.position;
        self.skip_brackets()?;
        let inside = &self.tokens[start + 1..self.position - 1];
        let mut template = inside
            .iter()
            .take_while(|token| token.kind == TokenKind::String);
        let has_instruction = template.any(|string| {
            let bytes = crate::literal::bytes_of(string);
            !bytes.trim_ascii().is_empty()
        });
        // An operand is in brackets, and may be read or written.
        if has_instruction || inside.iter().any(|token| token.is("(")) {
            let feature = "inline assembly that is not empty";
            return Err(span.error(Syntax::unsupported(feature)));
        }
        self.expect(";")?;
        Ok(StatementForm::Block(Vec::new()))
    }
}
