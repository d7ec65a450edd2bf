//! C: programs, and tests in which each thread is a function. Both use C11 atomics, gcc's builtins or
//! the macros of a .def file.

mod bodies;
mod deferral;
mod lower;
mod macros;
pub mod ordering;
mod packing;
mod predefined;
mod prologue;
mod read;
mod signature;
mod starts;
mod tags;
mod tidy;
mod types;

pub use bodies::{WrittenFunction, written_functions_of};
pub use deferral::with_deferred_stores;
pub use litmuskit_c::lex::Token;
pub use litmuskit_c::preprocess::{Headers, Inclusion, NoHeaders, Setting};
pub use lower::{ImpliedOrders, Lowered, Orderings, Provisions};
pub use macros::Macros;
pub use read::CProgram;
pub use tags::{ALLOCATION, COPY, DEFERRED, END_OF_LIFE, MEMORY_ORDERS, MemoryOrder, NON_ATOMIC};

pub use lower::{ConstantUse, Findings, KnownType, PointerExpr, StaticLocal, TypedVariable};
pub use lower::{FIRST_FUNCTION_ADDRESS, is_without_effect, unit_of};

pub(crate) use lower::{TestCode, lower_test_code};
pub(crate) use read::parse_code;

use crate::ir::Builder;
use crate::{Architecture, ByteOrder, Operation, RegisterView};
use litmuskit_c::syntax::Unit;
use litmuskit_format::{Name, Scanner, Style, Syntax, SyntaxError, ThreadId};
use read::ThreadText;
use std::fmt::Write;
use std::sync::Arc;

/// The architecture `C`.
#[derive(Debug)]
pub struct C;

/// One thread of a C test.
#[derive(Clone, Debug)]
pub struct Function {
    text: Arc<ThreadText>,
    /// The code of the whole test, since its threads may share types, macros and functions.
    unit: Arc<Unit>,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Function {}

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
        let function = Function {
            text: Arc::new(read::thread_text(text, thread)?),
            unit: Arc::default(),
        };
        Ok(function.into())
    }

    fn is_assembly(&self) -> bool {
        false
    }
}

impl Operation for Function {
    fn print(&self, style: Style, out: &mut String) -> std::fmt::Result {
        let ThreadText {
            thread,
            preamble,
            signature,
            printed_signature,
            body,
            ..
        } = &*self.text;
        match style {
            Style::Source => writeln!(out, "{preamble}{thread}({printed_signature})\n{{{body}}}"),
            Style::Hash => writeln!(out, "{preamble}{thread}({signature}) {{\n{body}\n}}"),
        }
    }

    fn target_mut(&mut self) -> Option<&mut Name> {
        None
    }

    fn lower(&self, _: &mut Builder) -> Result<(), Syntax> {
        let rule = "a function of C has a meaning only together with the rest of its test";
        Err(Syntax::invalid(rule))
    }
}
