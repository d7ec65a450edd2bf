//! Macro (.def) files, which say what a test's calls stand for.

use super::predefined;
use litmuskit_c::lex::{Lexer, Token};
use litmuskit_c::parse::Parser;
use litmuskit_c::syntax::{Expr, Statement};
use litmuskit_format::{Name, Source, Span, SyntaxError};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a call of a macro stands for.
#[derive(Debug)]
pub(super) enum MacroBody {
    /// An expression.
    Value(Expr),
    /// A block, which has no value.
    Effect(Vec<Statement>),
}

/// One definition in a macro file.
#[derive(Debug)]
pub(super) struct Macro {
    pub parameters: Vec<Name>,
    pub body: MacroBody,
}

impl Macro {
    /// Reads what follows the macro's name.
    fn parse(parser: &mut Parser) -> Result<Self, SyntaxError> {
        let mut parameters = Vec::new();
        parser.expect("(")?;
        while !parser.eat(")") {
            parameters.push(parser.expect_word("a parameter")?);
            parser.eat(",");
        }
        let body = if parser.sees("{") {
            MacroBody::Effect(parser.block()?)
        } else {
            MacroBody::Value(parser.assignment()?)
        };
        Ok(Self { parameters, body })
    }
}

/// The macros that C tests may call.
#[derive(Clone, Debug, Default)]
pub struct Macros {
    pub(super) by_name: BTreeMap<Name, Arc<Macro>>,
    /// Whether a read-modify-write's events simply carry the tag that it is given, and the model
    /// says what that means: the variant `lkmmv2`. Otherwise `mb` stands for two fences, and the
    /// rest is split between its events.
    pub literal_tags: bool,
}

impl Macros {
    /// Reads a file of `name(parameters) expression` and `name(parameters) { statements }`.
    pub fn parse(source: &Source) -> Result<Self, SyntaxError> {
        let tokens: Vec<Token> = Lexer::new(source.text(), 0).collect::<Result<_, _>>()?;
        let end = tokens.last().map_or(0, |last| last.span.range().end);
        let parser = &mut Parser::new(&tokens, Span::new(end..end), predefined::is_type);
        let mut macros = Self::default();
        while !parser.is_at_end() {
            let name = parser.expect_word("the name of a macro")?;
            macros.by_name.insert(name, Arc::new(Macro::parse(parser)?));
        }
        Ok(macros)
    }

    /// Whether one has this name.
    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }
}
