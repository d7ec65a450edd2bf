//! Cuts a text into C's tokens.

use crate::Result;
use litmuskit_format::{Name, Span, Syntax};

/// The punctuators of more than one character. Each comes before any that it starts with.
const LONG_PUNCTUATORS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// What sort of token one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    /// Anything that starts with a digit.
    Number,
    /// A constant in single quotes.
    Character,
    /// A constant in double quotes.
    String,
    /// An operator, a bracket or any other character.
    Punctuator,
}

/// One token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its sort.
    pub kind: TokenKind,
    /// Its text.
    pub text: Name,
    /// Where it has its effect. For one from the body of a macro, that is the use of the macro.
    pub span: Span,
    /// Where it is written. It is the default span if that is in no file of the user's.
    pub spelling: Span,
    /// Whether only blanks are before it on its line.
    pub starts_line: bool,
    /// Whether a blank is just before it.
    pub follows_blank: bool,
    /// Whether it has been met inside the macro that it names, and so is never replaced.
    pub is_final: bool,
}

impl Token {
    /// Whether it is this word or punctuator.
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }
}

/// The texts of some tokens, with a space wherever they had blanks between them.
pub fn joined(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_blank && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// Gives the tokens of a text in turn.
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// Where the text starts in its source.
    offset: usize,
    /// Whether `(* *)` is a comment outside all brackets, as it is between the threads of a test.
    has_litmus_comments: bool,
    /// How many brackets are open.
    depth: usize,
    is_in_directive: bool,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    /// A lexer for a text that starts at `offset` in its source.
    pub fn new(text: &'a str, offset: usize) -> Self {
        Self {
            text,
            position: 0,
            offset,
            has_litmus_comments: false,
            depth: 0,
            is_in_directive: false,
        }
    }

    /// The same for a part of a litmus test.
    pub fn in_test(text: &'a str, offset: usize) -> Self {
        Self {
            has_litmus_comments: true,
            ..Self::new(text, offset)
        }
    }

    /// How many brackets are open after the last token, not counting those in directives.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether the last token is part of a directive.
    pub fn is_in_directive(&self) -> bool {
        self.is_in_directive
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span::new(self.offset + start..self.offset + end)
    }

    /// Skips blanks and comments, and says whether a line has ended among them.
    fn skip_blanks(&mut self) -> Result<bool> {
        let mut has_line_break = self.position == 0;
        loop {
            let rest = self.rest();
            self.position += match rest.as_bytes() {
                [b'\n', ..] => {
                    has_line_break = true;
                    self.is_in_directive = false;
                    1
                }
                [blank, ..] if blank.is_ascii_whitespace() || *blank == 0x0b => 1,
                [b'\\', b'\n', ..] => 2,
                [b'/', b'/', ..] => length_of_line(rest),
                [b'/', b'*', ..] => self.closed_comment(rest[2..].find("*/").map(|end| end + 4))?,
                [b'(', b'*', ..] if self.starts_litmus_comment() => {
                    self.closed_comment(length_of_litmus_comment(rest))?
                }
                _ => return Ok(has_line_break),
            };
        }
    }

    fn closed_comment(&self, length: Option<usize>) -> Result<usize> {
        let opening = self.span(self.position, self.position + 2);
        length.ok_or_else(|| opening.error(Syntax::invalid("this comment is never closed")))
    }

    /// Whether the `(*` that comes next is no declarator, as it is in `void (*hook)(void)`.
    fn starts_litmus_comment(&self) -> bool {
        if !self.has_litmus_comments || self.depth > 0 || self.is_in_directive {
            return false;
        }
        let inside = self.rest()[2..].trim_start();
        let length = inside
            .bytes()
            .take_while(|&byte| is_word_byte(byte))
            .count();
        length == 0 || !inside[length..].trim_start().starts_with([')', '['])
    }

    /// The sort and the length of the token that comes next.
    fn measure(&self) -> Option<(TokenKind, usize)> {
        let rest = self.rest();
        let measured = match *rest.as_bytes() {
            [] => return None,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(rest)),
            [first, ..] if is_word_byte(first) => {
                let length = rest.bytes().take_while(|&byte| is_word_byte(byte)).count();
                (TokenKind::Word, length)
            }
            [b'"', ..] if let Some(length) = quoted_length(rest) => (TokenKind::String, length),
            [b'\'', ..] if let Some(length) = quoted_length(rest) => (TokenKind::Character, length),
            _ => (TokenKind::Punctuator, punctuator_length(rest)),
        };
        Some(measured)
    }

    fn next_token(&mut self) -> Result<Option<Token>> {
        let before_blanks = self.position;
        let starts_line = self.skip_blanks()?;
        let start = self.position;
        let Some((kind, length)) = self.measure() else {
            return Ok(None);
        };
        self.position += length;
        let text = &self.text[start..self.position];
        match text {
            "#" if starts_line => self.is_in_directive = true,
            _ if self.is_in_directive => {}
            "(" | "[" | "{" => self.depth += 1,
            ")" | "]" | "}" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        let span = self.span(start, self.position);
        Ok(Some(Token {
            kind,
            text: text.into(),
            span,
            spelling: span,
            starts_line,
            follows_blank: start > before_blanks,
            is_final: false,
        }))
    }
}

impl Iterator for Lexer<'_> {
    type Item = Result<Token>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_token().transpose()
    }
}

/// How far it is to the end of the line. A backslash carries a line on.
fn length_of_line(text: &str) -> usize {
    let mut breaks = text.match_indices('\n').map(|(position, _)| position);
    let end = breaks.find(|&position| !text[..position].ends_with('\\'));
    end.unwrap_or(text.len())
}

/// The length of the `(* *)` comment at the start of a text, which may have others in it.
fn length_of_litmus_comment(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut rest = text.as_bytes();
    loop {
        rest = match rest {
            [b'(', b'*', after @ ..] => {
                depth += 1;
                after
            }
            [b'*', b')', after @ ..] if depth == 1 => return Some(text.len() - after.len()),
            [b'*', b')', after @ ..] => {
                depth -= 1;
                after
            }
            _ => rest.get(1..)?,
        };
    }
}

/// A number takes in letters and points, and a sign after an exponent's letter.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let goes_on = |&[before, byte]: &[u8; 2]| {
        let is_exponent_sign = b"+-".contains(&byte) && b"eEpP".contains(&before);
        is_word_byte(byte) || byte == b'.' || is_exponent_sign
    };
    1 + bytes
        .array_windows()
        .take_while(|pair| goes_on(pair))
        .count()
}

/// Nothing, if the quotation is not closed on its line. That is no fault in text that is skipped.
fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut position = 1;
    loop {
        match *bytes.get(position)? {
            b'\n' => return None,
            b'\\' => position += 2,
            byte if byte == bytes[0] => return Some(position + 1),
            _ => position += 1,
        }
    }
}

fn punctuator_length(text: &str) -> usize {
    // Most are brackets and separators, which start no longer one.
    if text.starts_with(['(', ')', '{', '}', '[', ']', ',', ';']) {
        return 1;
    }
    match LONG_PUNCTUATORS
        .iter()
        .find(|&&long| text.starts_with(long))
    {
        Some(long) => long.len(),
        None => text.chars().next().map_or(0, char::len_utf8),
    }
}
