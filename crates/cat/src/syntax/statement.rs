//! Reads the statements of a cat or bell file.

use super::lexer::{Parser, Result};
use super::{CheckStatement, DeclaredTag, Expr, File, Form, Statement, Symbols};
use crate::Test;
use itertools::Itertools;
use litmuskit_format::log::Record;
use litmuskit_format::{Comments, Name, Scanner};

/// The flag that is raised when an `assert` fails.
const ASSERTION_FAILS: &str = "*assertion-fails*";

/// What a check is for, as the word before it says.
#[derive(Clone, Copy)]
enum CheckRole {
    /// With no such word, every execution must pass it.
    Axiom,
    /// After `flag`, it raises a flag of its own name when it holds.
    Flag,
    /// After `assert` or `undefined_unless`, it raises this flag when it fails.
    Expectation(&'static str),
}

/// Reads the file that has number `file` in its model.
pub(crate) fn parse(
    text: &str,
    file: usize,
    symbols: &mut Symbols,
    variants: &[Name],
) -> Result<File> {
    let mut parser = Parser {
        text: Scanner::new(text, Comments::Cat),
        file,
        symbols,
        variants,
        asked: Vec::new(),
    };
    let first_word = parser.header()?;
    let statements = parser.statements()?;
    if !parser.text.at_end() {
        return Err(parser.text.expected("a statement"));
    }
    Ok(File {
        first_word,
        statements,
        variants: parser.asked,
    })
}

impl Parser<'_> {
    /// Reads the header, if there is one, and gives its first word. A header is a string, or up to
    /// two words, or a word and a string.
    fn header(&mut self) -> Result<Option<Name>> {
        let mut first_word = None;
        for _ in 0..2 {
            if self.text.sees("\"") {
                let title = self.string()?;
                let mut words = title.split([' ', '\t', ',', ':']);
                first_word = first_word.or(words.next());
                break;
            }
            if self.sees_name() {
                let word = self.name()?;
                first_word.get_or_insert(word);
            }
        }
        Ok(first_word.map(Name::from))
    }

    /// The statements up to an `end`, an `else` or the end of the file.
    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.text.at_end() && !matches!(self.peek_word(), "end" | "else") {
            self.nested(|parser| parser.statement(&mut statements))?;
        }
        Ok(statements)
    }

    /// Statements, and the `end` after them.
    fn block(&mut self) -> Result<Vec<Statement>> {
        let body = self.statements()?;
        self.expect_keyword("end")?;
        Ok(body)
    }

    /// Reads one statement of the text, which may add any number to `out`.
    fn statement(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        let start = self.text.start();
        let word = self.peek_word();
        if matches!(word, "acyclic" | "irreflexive" | "empty") || self.text.sees("~") {
            out.push(self.check(CheckRole::Axiom)?);
            return Ok(());
        }
        // This is made before the word is consumed, so that it points at the word.
        let unknown = self.text.expected("a statement");
        self.text.advance(word.len());
        match word {
            "let" => {
                out.push(Statement::Let(self.definitions()?));
                if self.keyword("when") {
                    out.push(self.check(CheckRole::Axiom)?);
                }
            }
            "flag" => out.push(self.check(CheckRole::Flag)?),
            "undefined_unless" => out.push(self.check(CheckRole::Expectation(Record::UNDEFINED))?),
            "assert" => out.push(self.check(CheckRole::Expectation(ASSERTION_FAILS))?),
            "enum" => out.push(self.enumeration()?),
            "procedure" => out.push(self.procedure()?),
            "call" => out.push(self.call()?),
            "show" => self.shows(out, |subject, name| Statement::Show { subject, name })?,
            "unshow" => self.shows(out, |_, name| Statement::Unshow(name))?,
            "forall" => out.push(self.forall()?),
            "with" => out.push(self.with()?),
            "if" => out.push(self.variant_block()?),
            "include" => {
                let name = self.string()?.into();
                let at = self.at(start);
                out.push(Statement::Include { name, at });
            }
            // These say which tags each kind of event may carry. They are ignored, since events
            // carry whatever the macro file gives them.
            "instructions" | "default" => {
                self.name()?;
                self.text.expect("[")?;
                self.list("]", Self::expression)?;
            }
            "debug" => {
                self.expression()?;
            }
            "catdep" => {}
            _ => return Err(unknown),
        }
        Ok(())
    }

    /// The name after `as`, if that comes next.
    fn label(&mut self) -> Result<Option<Name>> {
        if !self.keyword("as") {
            return Ok(None);
        }
        Ok(Some(self.name()?.into()))
    }

    /// `acyclic subject as name`, and the like.
    fn check(&mut self, role: CheckRole) -> Result<Statement> {
        let start = self.text.start();
        let mut negated = self.text.eat("~");
        let test = if self.keyword("acyclic") {
            Test::Acyclic
        } else if self.keyword("irreflexive") {
            Test::Irreflexive
        } else if self.keyword("empty") {
            Test::Empty
        } else {
            return Err(self.text.expected("`acyclic`, `irreflexive` or `empty`"));
        };
        let subject = self.expression()?;
        let written = self.text.slice(self.text.since(start));
        let name = match self.label()? {
            Some(label) => label,
            None => written.split_whitespace().join(" ").into(),
        };
        let flag = match role {
            CheckRole::Axiom => None,
            CheckRole::Flag => Some(name.clone()),
            CheckRole::Expectation(flag) => {
                negated = !negated;
                Some(flag.into())
            }
        };
        Ok(Statement::Check(CheckStatement {
            test,
            negated,
            subject,
            name,
            flag,
        }))
    }

    /// What follows `enum`.
    fn enumeration(&mut self) -> Result<Statement> {
        let name = self.symbol()?;
        self.text.expect("=")?;
        self.text.eat("||");
        let mut tags = Vec::new();
        loop {
            let tag = self.tag()?;
            let capitalised = tag[..1].to_ascii_uppercase() + &tag[1..];
            let set = self.symbols.intern(&capitalised);
            tags.push(DeclaredTag { tag, set });
            if !self.text.eat("||") {
                return Ok(Statement::Enum { name, tags });
            }
        }
    }

    /// What follows `procedure`.
    fn procedure(&mut self) -> Result<Statement> {
        let name = self.symbol()?;
        let parameter = self.pattern()?;
        self.text.expect("=")?;
        let body = self.block()?;
        Ok(Statement::Procedure {
            name,
            parameter,
            body,
        })
    }

    /// What follows `call`. A label is allowed, and ignored.
    fn call(&mut self) -> Result<Statement> {
        let procedure = self.atom()?;
        let argument = self.atom()?;
        Ok(Statement::Call {
            procedure,
            argument,
            name: self.label()?,
        })
    }

    /// What follows `forall`.
    fn forall(&mut self) -> Result<Statement> {
        let name = self.symbol()?;
        self.expect_keyword("in")?;
        let set = self.expression()?;
        self.expect_keyword("do")?;
        let body = self.block()?;
        Ok(Statement::Forall { name, set, body })
    }

    /// What follows `with`.
    fn with(&mut self) -> Result<Statement> {
        let name = self.symbol()?;
        self.expect_keyword("from")?;
        let set = self.expression()?;
        Ok(Statement::With { name, set })
    }

    /// What follows `if`. Both sides are read, and the one that the variants choose is kept.
    fn variant_block(&mut self) -> Result<Statement> {
        let holds = self.variant_condition()?;
        let if_true = self.statements()?;
        let mut if_false = Vec::new();
        if self.keyword("else") {
            if_false = self.statements()?;
        }
        self.expect_keyword("end")?;
        Ok(Statement::Block(if holds { if_true } else { if_false }))
    }

    /// What follows `show` or `unshow`: names or labelled expressions, with commas between them.
    /// `make` gives the statement for each.
    fn shows(&mut self, out: &mut Vec<Statement>, make: fn(Expr, Name) -> Statement) -> Result<()> {
        loop {
            let subject = self.expression()?;
            let name = if let Some(label) = self.label()? {
                label
            } else if let Form::Name(symbol) = subject.form {
                self.symbols.name(symbol).clone()
            } else {
                return Err(self.text.expected("`as` and a label"));
            };
            out.push(make(subject, name));
            if !self.text.eat(",") {
                return Ok(());
            }
        }
    }
}
