//! Reads C's tokens as a syntax tree.
//!
//! It also reads what macro files add to C: tags in braces after a primitive's name, and an operator
//! as an argument.

mod declaration;
mod expression;
mod specifiers;
mod statement;

use crate::lex::Token;
use crate::syntax::{NodeId, Unit};
use crate::{Extents, Result};
use litmuskit_format::limits::NESTING;
use litmuskit_format::{Name, Span, Syntax, SyntaxError};

/// A name that has been declared. The grammar needs to know only whether it is a type's.
struct KnownName {
    name: Name,
    is_type: bool,
}

/// Reads some tokens.
pub struct Parser<'t> {
    tokens: &'t [Token],
    position: usize,
    /// Where to say that something is missing at the end.
    end: Span,
    /// Whether a name is a type's without being declared, as `uint32_t` is.
    is_predefined_type: fn(&str) -> bool,
    /// The names in scope, the innermost last.
    names: Vec<KnownName>,
    /// How deep the tree in hand is.
    depth: usize,
    extents: Extents,
}

impl<'t> Parser<'t> {
    /// A parser at the start of some tokens, whose text ends at `end`.
    pub fn new(tokens: &'t [Token], end: Span, is_predefined_type: fn(&str) -> bool) -> Self {
        Self {
            tokens,
            position: 0,
            end,
            is_predefined_type,
            names: Vec::new(),
            depth: 0,
            extents: Extents::default(),
        }
    }

    /// Reads all the tokens, as declarations and functions.
    pub fn unit(mut self) -> Result<Unit> {
        let mut items = Vec::new();
        while !self.is_at_end() {
            if !self.eat(";") {
                let start = self.position;
                items.push(self.item()?);
                self.extents.items.push(start..self.position);
            }
        }
        Ok(Unit {
            items,
            extents: self.extents,
        })
    }

    /// Whether no token is left.
    pub fn is_at_end(&self) -> bool {
        self.position == self.tokens.len()
    }

    fn peek(&self) -> Option<&'t Token> {
        self.peek_past(0)
    }

    /// The token after the next so many.
    fn peek_past(&self, count: usize) -> Option<&'t Token> {
        self.tokens.get(self.position + count)
    }

    /// The text of the next token, which is empty at the end.
    fn next_text(&self) -> &'t str {
        self.peek().map_or("", |token| &token.text)
    }

    /// Whether this word or punctuator comes next.
    pub fn sees(&self, text: &str) -> bool {
        self.sees_past(0, text)
    }

    fn sees_past(&self, count: usize, text: &str) -> bool {
        self.peek_past(count).is_some_and(|token| token.is(text))
    }

    /// Consumes this word or punctuator, if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.sees(text);
        self.position += usize::from(is_next);
        is_next
    }

    /// The same, where it must come next.
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(format!("`{text}`")))
        }
    }

    /// Consumes a word, if one comes next.
    fn word(&mut self) -> Option<Name> {
        let word = self.peek().filter(|token| token.is_word())?;
        self.position += 1;
        Some(word.text.clone())
    }

    /// The same, where one must come next. `what` says what it stands for.
    pub fn expect_word(&mut self, what: &str) -> Result<Name> {
        self.word().ok_or_else(|| self.expected(what))
    }

    /// The error for when `what` should have come next.
    fn expected(&self, what: impl Into<Name>) -> SyntaxError {
        let found = match self.peek() {
            Some(token) => format!("`{}`", token.text).into(),
            None => "the end".into(),
        };
        let what = what.into();
        self.here().error(Syntax::Expected { what, found })
    }

    /// The error for when the next token starts a `feature` that is not supported.
    fn unsupported(&self, feature: impl Into<Name>) -> SyntaxError {
        self.here().error(Syntax::unsupported(feature))
    }

    /// Where the next token is.
    fn here(&self) -> Span {
        self.peek().map_or(self.end, |token| token.span)
    }

    /// The token that was read last.
    fn last(&self) -> &'t Token {
        &self.tokens[self.position - 1]
    }

    /// From the token at `start` to the one that was read last. A macro's arguments lie within its
    /// use, so either may come first in the text.
    fn since(&self, start: usize) -> Span {
        let first = self.tokens[start].span;
        let last = self.last().span;
        first.min(last).to(first.max(last))
    }

    /// The id of a node whose first token was at `start`, and whose last has just been read.
    fn id_since(&mut self, start: usize) -> NodeId {
        self.extents.add_node(start..self.position)
    }

    /// Runs `parse` one level deeper, and fails if that is too deep for the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_depth = self.depth;
        self.deepen()?;
        let parsed = parse(self)?;
        self.depth = outer_depth;
        Ok(parsed)
    }

    /// Counts one more level, for a loop that builds a deep tree.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > NESTING {
            return Err(self.here().error(Syntax::Limit {
                what: "levels of nesting",
                limit: NESTING,
            }));
        }
        Ok(())
    }

    /// Runs `parse` in a scope of its own.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_count = self.names.len();
        let parsed = parse(self)?;
        self.names.truncate(outer_count);
        Ok(parsed)
    }

    fn declare(&mut self, name: &Name, is_type: bool) {
        // Most names hide no type's, and so need not be remembered.
        if is_type || self.is_type_name(name) {
            let name = name.clone();
            self.names.push(KnownName { name, is_type });
        }
    }

    fn is_type_name(&self, name: &str) -> bool {
        match self.names.iter().rfind(|known| known.name == name) {
            Some(known) => known.is_type,
            None => (self.is_predefined_type)(name),
        }
    }

    /// Skips a pair of round brackets, and all that is in them.
    fn skip_brackets(&mut self) -> Result<()> {
        self.expect("(")?;
        let mut depth = 1;
        while depth > 0 {
            match self.next_text() {
                "" => return Err(self.expected("`)`")),
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            self.position += 1;
        }
        Ok(())
    }
}
