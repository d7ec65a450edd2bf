//! The tokens of a unit's functions as they are written, for whoever would edit them.

use super::{CProgram, unit_of};
use crate::Test;
use litmuskit_c::lex::{Lexer, Token};
use litmuskit_c::syntax::{Item, Unit};
use litmuskit_format::{Source, Span};

/// The tokens of one function from its name on, before macros are replaced and without directives.
pub type WrittenFunction = Vec<Token>;

fn written_functions(unit: &Unit, source: &Source) -> Vec<WrittenFunction> {
    let mut functions = Vec::new();
    for item in &unit.items {
        let Item::Function(function) = item else {
            continue;
        };
        let start = function.declarator.span.range().start;
        let whole = Span::new(start..function.end.range().end.max(start));
        let mut lexer = Lexer::new(source.slice(whole), start);
        let mut tokens = Vec::new();
        while let Some(Ok(token)) = lexer.next() {
            if !lexer.is_in_directive() {
                tokens.push(token);
            }
        }
        functions.push(tokens);
    }
    functions
}

impl CProgram {
    /// Its functions, as its `source` has them.
    pub fn written_functions(&self, source: &Source) -> Vec<WrittenFunction> {
        written_functions(&self.unit, source)
    }
}

/// The functions of a test, as its `source` has them. One in assembly has none.
pub fn written_functions_of(test: &Test, source: &Source) -> Vec<WrittenFunction> {
    match unit_of(test) {
        Some(unit) => written_functions(unit, source),
        None => Vec::new(),
    }
}
