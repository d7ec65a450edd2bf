//! Macro (.def) files, which say what a test's calls stand for.

use super::parse;
use super::syntax::{Expr, Statement};
use litmuskit_format::{Comments, Name, Scanner, Source, SyntaxError};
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
    fn parse(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let mut parameters = Vec::new();
        text.expect("(")?;
        while !text.eat(")") {
            let parameter = text.expect_word("a parameter")?;
            parameters.push(parameter.into());
            text.eat(",");
        }
        let body = if text.sees("{") {
            MacroBody::Effect(parse::block(text)?)
        } else {
            MacroBody::Value(parse::expression(text)?)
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
        let mut macros = Self::default();
        let text = &mut Scanner::new(source.text(), Comments::C);
        while !text.at_end() {
            let name = text.expect_word("the name of a macro")?;
            let definition = Macro::parse(text)?;
            macros.by_name.insert(name.into(), Arc::new(definition));
        }
        Ok(macros)
    }
}
