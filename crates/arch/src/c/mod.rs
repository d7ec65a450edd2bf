//! C: each thread is a function, which uses C11 atomics or the macros of a .def file.

mod c11;
mod expression;
mod macros;
mod operator;
mod parse;
mod primitives;
mod rmw;
mod statement;
mod syntax;
mod tags;
mod types;

pub use macros::Macros;
pub use tags::MEMORY_ORDERS;

use crate::ir::Builder;
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};
use std::fmt::Write;
use std::sync::Arc;

/// The architecture `C`.
#[derive(Debug)]
pub struct C;

/// One thread of a C test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function(Arc<syntax::Function>);

impl Architecture for C {
    fn name(&self) -> &'static str {
        "C"
    }

    fn default_model(&self) -> &'static str {
        "cpp20"
    }

    fn byte_order(&self) -> ByteOrder {
        ByteOrder::Little
    }

    fn register_count(&self) -> u16 {
        0
    }

    fn register(&self, _: &str) -> Option<RegisterView> {
        None
    }

    fn tags(&self) -> &'static [&'static str] {
        &tags::ALL
    }

    fn parse(
        &self,
        text: &mut Scanner,
        thread: ThreadId,
    ) -> Result<crate::Instruction, SyntaxError> {
        let function = parse::function(text, thread)?;
        Ok(Function(Arc::new(function)).into())
    }

    fn is_assembly(&self) -> bool {
        false
    }
}

impl Operation for Function {
    fn print(&self, style: Style, out: &mut String) -> std::fmt::Result {
        let syntax::Function {
            thread,
            signature,
            text,
            ..
        } = &*self.0;
        match style {
            Style::Source => writeln!(out, "{thread}({signature})\n{{{text}}}"),
            Style::Hash => writeln!(out, "{thread}({signature}) {{\n{text}\n}}"),
        }
    }

    fn target_mut(&mut self) -> Option<&mut Name> {
        None
    }

    fn lower(&self, ir: &mut Builder) -> Result<(), Syntax> {
        statement::lower_function(&self.0, ir)
    }
}
