//! The symbols that compiled code has for a test's locations.

use litmuskit_arch::ir::Loc;
use litmuskit_emit::LoneThreads;
use litmuskit_format::{Name, Syntax, ThreadId};

use super::output::CompilerOutput;
use crate::layout::Layout;

/// What the name of a holder starts with. The number of its location follows.
const HOLDER_PREFIX: &str = "%at";

/// An address that a linker would fill in.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub loc: Loc,
    pub offset: i64,
}

impl Reference {
    /// The location's *holder*: a symbolic register that has its address from the start.
    pub fn holder(self) -> String {
        format!("{HOLDER_PREFIX}{}", self.loc.0)
    }
}

/// The location that a symbolic register is the holder of.
pub fn held_by(register: &str) -> Option<Loc> {
    register.strip_prefix(HOLDER_PREFIX)?.parse().ok().map(Loc)
}

/// What the symbols in one thread's assembly stand for.
pub struct Symbols<'a> {
    pub layout: &'a Layout<'a>,
    output: &'a CompilerOutput<'a>,
    /// A location of the thread's own, for a locked instruction on the stack that serves as a fence.
    pub stack: Name,
}

impl<'a> Symbols<'a> {
    pub fn new(layout: &'a Layout<'a>, output: &'a CompilerOutput<'a>, thread: ThreadId) -> Self {
        let mut stack = format!("stack{}", thread.0);
        while layout.locations.iter().any(|own| own.name == stack) {
            stack.push('_');
        }
        let stack = stack.into();
        Self {
            layout,
            output,
            stack,
        }
    }

    /// Reads a sum of one symbol and any numbers, such as `x+8` or `8+x`.
    pub fn resolve(&self, expression: &str) -> Result<Reference, Syntax> {
        let refusal = || Syntax::unsupported(format!("the symbol `{expression}`"));
        let sum = expression.replace('-', "+-").replace(['(', ')', ' '], "");
        let mut loc = None;
        let mut offset: i64 = 0;
        for term in sum.split('+').filter(|term| !term.is_empty()) {
            match term.parse::<i32>() {
                Ok(number) => offset += i64::from(number),
                Err(_) if loc.is_none() => loc = Some(self.location(term).ok_or_else(refusal)?),
                Err(_) => return Err(refusal()),
            }
        }
        let loc = loc.ok_or_else(refusal)?;
        Ok(Reference { loc, offset })
    }

    fn location(&self, symbol: &str) -> Option<Loc> {
        let index: u16 = symbol
            .strip_prefix(LoneThreads::LOCATION_PREFIX)?
            .parse()
            .ok()?;
        (usize::from(index) < self.layout.locations.len()).then_some(Loc(index))
    }

    /// The address that an entry of Power's table of contents holds, if the label is that of one.
    pub fn entry(&self, label: &str) -> Option<Result<Reference, Syntax>> {
        self.output
            .entry(label)
            .map(|address| self.resolve(address))
    }
}
