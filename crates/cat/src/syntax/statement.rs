//! Reads the statements of a cat or bell file.

use super::lexer::{Parser, Result};
use super::{File, Form, Statement, Symbols};
use crate::Test;
use itertools::Itertools;
use litmuskit_format::log::Record;
use litmuskit_format::{Comments, Name, Scanner};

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
    // The header is a string, or up to two words, or a word and a string.
    let mut header = Vec::new();
    for _ in 0..2 {
        if parser.text.sees("\"") {
            header.extend(
                parser
                    .string()?
                    .split([' ', '\t', ',', ':'])
                    .next()
                    .map(Name::from),
            );
            break;
        } else if parser.sees_name() {
            header.push(parser.name()?.into());
        }
    }
    let statements = parser.statements()?;
    if !parser.text.at_end() {
        return Err(parser.text.expected("a statement"));
    }
    Ok(File {
        first_word: header.into_iter().next(),
        statements,
        variants: parser.asked,
    })
}

impl Parser<'_> {
    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.text.at_end() && !matches!(self.peek_word(), "end" | "else") {
            self.nested(|parser| parser.statement(&mut statements))?;
        }
        Ok(statements)
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        let body = self.statements()?;
        self.expect_keyword("end").map(|()| body)
    }

    fn statement(&mut self, out: &mut Vec<Statement>) -> Result<()> {
        let start = self.text.start();
        let word = self.peek_word();
        if matches!(word, "acyclic" | "irreflexive" | "empty") || self.text.sees("~") {
            return self.check(false, |_| None).map(|check| out.push(check));
        }
        let unknown = self.text.expected("a statement");
        self.text.advance(word.len());
        match word {
            "let" => {
                out.push(Statement::Let(self.definitions()?));
                if self.keyword("when") {
                    out.push(self.check(false, |_| None)?);
                }
            }
            "flag" => out.push(self.check(false, |name| Some(name.clone()))?),
            "undefined_unless" => out.push(self.check(true, |_| Some(Record::UNDEFINED.into()))?),
            "assert" => out.push(self.check(true, |_| Some("*assertion-fails*".into()))?),
            "enum" => out.push(self.enumeration()?),
            "procedure" => {
                let (name, parameter) = (self.symbol()?, self.pattern()?);
                self.text.expect("=")?;
                out.push(Statement::Procedure(name, parameter, self.block()?));
            }
            "call" => {
                out.push(Statement::Call(self.atom()?, self.atom()?));
                self.label()?;
            }
            "show" | "unshow" => self.shows(word == "show", out)?,
            "forall" => {
                let name = self.symbol()?;
                self.expect_keyword("in")?;
                let set = self.expression()?;
                self.expect_keyword("do")?;
                out.push(Statement::Forall(name, set, self.block()?));
            }
            "with" => {
                let name = self.symbol()?;
                self.expect_keyword("from")?;
                out.push(Statement::With(name, self.expression()?));
            }
            "include" => out.push(Statement::Include(self.string()?.into(), self.at(start))),
            "if" => {
                let (holds, yes) = (self.variant_condition()?, self.statements()?);
                let no = if self.keyword("else") {
                    self.block()?
                } else {
                    self.expect_keyword("end").map(|()| Vec::new())?
                };
                out.push(Statement::Block(if holds { yes } else { no }));
            }
            // Which tags each kind of event may carry. Events carry what the macro file gives them.
            "instructions" | "default" => {
                self.name()?;
                self.text.expect("[")?;
                self.list("]", Self::expression)?;
            }
            "debug" => drop(self.expression()?),
            "catdep" => {}
            _ => return Err(unknown),
        }
        Ok(())
    }

    fn label(&mut self) -> Result<Option<Name>> {
        Ok(if self.keyword("as") {
            Some(self.name()?.into())
        } else {
            None
        })
    }

    fn check(&mut self, opposite: bool, flag: impl Fn(&Name) -> Option<Name>) -> Result<Statement> {
        let start = self.text.start();
        let negated = self.text.eat("~") != opposite;
        let tests = [
            ("acyclic", Test::Acyclic),
            ("irreflexive", Test::Irreflexive),
            ("empty", Test::Empty),
        ];
        let Some((_, test)) = tests.into_iter().find(|(keyword, _)| self.keyword(keyword)) else {
            return Err(self.text.expected("`acyclic`, `irreflexive` or `empty`"));
        };
        let subject = self.expression()?;
        let written = self.text.slice(self.text.since(start));
        let name = self
            .label()?
            .unwrap_or_else(|| written.split_whitespace().join(" ").into());
        Ok(Statement::Check {
            test,
            negated,
            subject,
            flag: flag(&name),
            name,
        })
    }

    fn enumeration(&mut self) -> Result<Statement> {
        let name = self.symbol()?;
        self.text.expect("=")?;
        self.text.eat("||");
        let mut tags = Vec::new();
        while tags.is_empty() || self.text.eat("||") {
            let tag = self.tag()?;
            let set = self
                .symbols
                .intern(&(tag[..1].to_ascii_uppercase() + &tag[1..]));
            tags.push((tag, set));
        }
        Ok(Statement::Enum(name, tags))
    }

    fn shows(&mut self, show: bool, out: &mut Vec<Statement>) -> Result<()> {
        loop {
            let subject = self.expression()?;
            let name = match (self.label()?, &subject.form) {
                (Some(label), _) => label,
                (None, Form::Name(symbol)) => self.symbols.name(*symbol).clone(),
                (None, _) => return Err(self.text.expected("`as` and a label")),
            };
            out.push(if show {
                Statement::Show(subject, name)
            } else {
                Statement::Unshow(name)
            });
            if !self.text.eat(",") {
                return Ok(());
            }
        }
    }
}
