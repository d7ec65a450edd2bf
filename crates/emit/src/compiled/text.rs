//! Lays C out in lines, and keeps for each the place in the test that it came from.
//!
//! That is how a compiler's message, or the address of a fault, leads back to the user's file.

use litmuskit_c::lex::{Lexer, Token, TokenKind};
use litmuskit_format::Span;

use super::edits::Fragment;

/// The keywords that are parted by a space from a bracket after them.
const SPACED_KEYWORDS: [&str; 5] = ["if", "for", "while", "switch", "return"];

/// What a line was written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineOrigin {
    /// The thread whose code it is part of, if any.
    pub thread: Option<usize>,
    /// The place in the test, if it has one.
    pub span: Option<Span>,
}

/// Some whole lines of C.
#[derive(Clone, Debug, Default)]
pub struct CText {
    pub text: String,
    /// One for each line.
    pub origins: Vec<LineOrigin>,
}

impl CText {
    /// Adds lines that come from no place in a test.
    pub fn add_lines(&mut self, lines: &str, thread: Option<usize>) {
        for line in lines.lines() {
            self.add_line(line, LineOrigin { thread, span: None });
        }
    }

    fn add_line(&mut self, line: &str, origin: LineOrigin) {
        self.text += line;
        self.text.push('\n');
        // A string may go on past the end of its line.
        let line_count = 1 + line.matches('\n').count();
        self.origins.extend(vec![origin; line_count]);
    }

    pub fn extend(&mut self, other: CText) {
        self.text += &other.text;
        self.origins.extend(other.origins);
    }

    /// Adds edited tokens, with a statement to a line. The test's own line breaks are kept too.
    pub fn add_code(&mut self, fragments: &[Fragment], thread: Option<usize>) {
        let mut printer = Printer {
            out: self,
            thread,
            line: Vec::new(),
            open_brackets: Vec::new(),
        };
        for fragment in fragments {
            if fragment.starts_line {
                printer.end_line();
            }
            // Only a comment that is left open fails to be read, and no fragment has a comment.
            for (index, token) in Lexer::new(&fragment.text, 0).flatten().enumerate() {
                let is_attached = if index == 0 {
                    fragment.is_attached
                } else {
                    !token.follows_blank
                };
                printer.add(Token {
                    span: fragment.span,
                    follows_blank: !is_attached,
                    ..token
                });
            }
        }
        printer.end_line();
    }
}

/// A bracket that has not been closed yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Round,
    /// The brace of a block or a structure.
    Block,
    /// The brace of an initialiser, which stays on its line.
    List,
}

struct Printer<'a> {
    out: &'a mut CText,
    thread: Option<usize>,
    /// The tokens of the line in hand.
    line: Vec<Token>,
    open_brackets: Vec<Bracket>,
}

impl Printer<'_> {
    fn add(&mut self, token: Token) {
        let innermost = self.open_brackets.last().copied();
        let previous = self.line.last().map(|last| last.text.clone());
        let is_block_end = self.line.len() == 1 && self.line[0].is("}");
        let ends_block = token.is("}") && innermost == Some(Bracket::Block);
        if ends_block || (is_block_end && !token.is(";") && !token.is("else")) {
            self.end_line();
        }
        let text = token.text.clone();
        self.line.push(token);
        match text.as_str() {
            "(" => self.open_brackets.push(Bracket::Round),
            "{" if innermost == Some(Bracket::List) || previous.as_deref() == Some("=") => {
                self.open_brackets.push(Bracket::List);
            }
            "{" => {
                self.end_line();
                self.open_brackets.push(Bracket::Block);
            }
            ")" | "}" => {
                self.open_brackets.pop();
            }
            ";" if innermost != Some(Bracket::Round) => self.end_line(),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        let Some(first) = self.line.first() else {
            return;
        };
        let blocks = self.open_brackets.iter();
        let depth = blocks.filter(|open| **open == Bracket::Block).count();
        let mut text = "    ".repeat(depth) + first.text.as_str();
        for [previous, token] in self.line.array_windows() {
            if are_parted(previous, token) {
                text.push(' ');
            }
            text += &token.text;
        }
        let origin = LineOrigin {
            thread: self.thread,
            span: Some(first.span),
        };
        self.out.add_line(&text, origin);
        self.line.clear();
    }
}

/// Whether a space goes between two tokens. It is left out only where they cannot be read as one.
fn are_parted(previous: &Token, token: &Token) -> bool {
    if previous.is("(") || previous.is("[") || [")", "]", ",", ";"].contains(&token.text.as_str()) {
        return false;
    }
    if previous.is(",") || SPACED_KEYWORDS.contains(&previous.text.as_str()) {
        return true;
    }
    let is_operator = |own: &Token| own.kind == TokenKind::Punctuator;
    let cannot_join = token.is("(")
        || previous.is(")")
        || previous.is("]")
        || (previous.is_word() && is_operator(token))
        || (is_operator(previous) && token.is_word());
    token.follows_blank || !cannot_join
}
