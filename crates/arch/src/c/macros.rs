//! Macro (.def) files, which say what a test's calls stand for.

use super::parse;
use super::syntax::{Expr, Statement};
use litmuskit_format::{Comments, Name, Scanner, Source, SyntaxError};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Debug)]
pub(super) enum Body {
    Value(Expr),
    Effect(Vec<Statement>),
}

#[derive(Debug)]
pub(super) struct Macro {
    pub parameters: Vec<Name>,
    pub body: Body,
}

/// The macros that C tests may call.
#[derive(Clone, Debug, Default)]
pub struct Macros {
    pub(super) each: BTreeMap<Name, Arc<Macro>>,
    /// Whether a read-modify-write's events simply carry the tag that it is given, and the model
    /// says what that means: the variant `lkmmv2`. Otherwise `mb` stands for two fences, and the
    /// rest is split between its events.
    pub literal_tags: bool,
}

impl Macros {
    /// Reads a file of `name(parameters) expression` and `name(parameters) { statements }`.
    pub fn parse(source: &Source) -> Result<Self, SyntaxError> {
        let (mut macros, text) = (
            Self::default(),
            &mut Scanner::new(source.text(), Comments::C),
        );
        while !text.at_end() {
            let (name, mut parameters) = (text.expect_word("the name of a macro")?, Vec::new());
            text.expect("(")?;
            while !text.eat(")") {
                parameters.push(text.expect_word("a parameter")?.into());
                text.eat(",");
            }
            let body = if text.sees("{") {
                Body::Effect(parse::block(text)?)
            } else {
                Body::Value(parse::expression(text)?)
            };
            macros
                .each
                .insert(name.into(), Arc::new(Macro { parameters, body }));
        }
        Ok(macros)
    }
}
