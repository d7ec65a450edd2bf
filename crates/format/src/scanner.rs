//! The cursor that every parser in the project reads text with.

use crate::{Name, Span, Syntax, SyntaxError, limits};
use smol_str::format_smolstr;
use std::ops::RangeInclusive;

/// Which comments count as blank space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comments {
    /// `(* nested *)`, `/* block */` and `// line`.
    Litmus,
    /// Those, and `# line`.
    Cat,
    /// `/* block */` and `// line`, since `(*p)` is code.
    C,
}

/// A position in a text. Every method that reads skips blanks and comments first.
#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    /// The text from its very start, so that offsets into it make spans, up to where this scanner
    /// must stop.
    text: &'a str,
    /// The offset of the next byte to read.
    at: usize,
    /// The offset just past the last token read. Unlike `at`, it never moves past blanks.
    last_end: usize,
    /// How many levels of [nesting](Self::nested) are open.
    depth: usize,
    /// Whether `text` was cut short at a comment that is never closed.
    has_unclosed_comment: bool,
    /// The comments that are skipped from here on.
    pub comments: Comments,
}

/// How many bytes of a word an error points to and quotes, at most.
const LONGEST_QUOTED_WORD: usize = 40;

const FORM_FEED: u8 = 0x0c;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the `(* comment *)` that starts `text`, with those nested in it, if it is closed.
fn nested_comment_length(text: &[u8]) -> Option<usize> {
    let mut depth = 1;
    let mut length = "(*".len();
    while depth > 0 {
        match text.get(length..length + 2)? {
            b"(*" => {
                depth += 1;
                length += 2;
            }
            b"*)" => {
                depth -= 1;
                length += 2;
            }
            _ => length += 1,
        }
    }
    Some(length)
}

impl<'a> Scanner<'a> {
    /// A scanner at the start of `text`.
    pub fn new(text: &'a str, comments: Comments) -> Self {
        Self {
            text,
            at: 0,
            last_end: 0,
            depth: 0,
            has_unclosed_comment: false,
            comments,
        }
    }

    /// A scanner that sees only `span` of the same text, so that its spans are still right.
    pub fn within(&self, span: Span) -> Self {
        let at = span.start as usize;
        Self {
            text: &self.text[..span.end as usize],
            at,
            last_end: at,
            ..*self
        }
    }

    /// The text under a span.
    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// The rest of the text, blanks included.
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Consumes `bytes` bytes as they are.
    pub fn advance(&mut self, bytes: usize) -> &'a str {
        let taken = &self.text[self.at..self.at + bytes];
        self.at += bytes;
        self.last_end = self.at;
        taken
    }

    /// Consumes the rest of the line as it is, up to its line break.
    pub(crate) fn rest_of_line(&mut self) -> &'a str {
        self.advance(self.line_length())
    }

    /// How many bytes are left before the next line break, or the end.
    fn line_length(&self) -> usize {
        let rest = self.rest();
        rest.find('\n').unwrap_or(rest.len())
    }

    /// The length of the comment that starts here: 0 if none does, and `None` if it is never
    /// closed.
    fn comment_length(&self) -> Option<usize> {
        let rest = self.rest();
        match rest.as_bytes() {
            [b'/', b'/', ..] => Some(self.line_length()),
            [b'#', ..] if self.comments == Comments::Cat => Some(self.line_length()),
            [b'/', b'*', ..] => {
                let inner_length = rest["/*".len()..].find("*/")?;
                Some(inner_length + "/**/".len())
            }
            [b'(', b'*', ..] if self.comments != Comments::C => {
                nested_comment_length(rest.as_bytes())
            }
            _ => Some(0),
        }
    }

    /// The next byte that is not blank, without consuming it.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' | FORM_FEED => self.at += 1,
                b'/' | b'(' | b'#' => match self.comment_length() {
                    Some(0) => return Some(byte),
                    Some(length) => self.at += length,
                    // The parser finds nothing more, but no end either, so it fails here.
                    None => {
                        self.text = &self.text[..self.at];
                        self.has_unclosed_comment = true;
                    }
                },
                _ => return Some(byte),
            }
        }
    }

    /// The offset of the next token, for [`since`](Self::since).
    pub fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// The span from `start` to the end of the last token read.
    pub fn since(&self, start: usize) -> Span {
        Span::new(start..self.last_end.max(start))
    }

    /// The offset just past the last token read.
    pub(crate) fn last_end(&self) -> usize {
        self.last_end
    }

    /// Whether only blanks remain.
    pub fn at_end(&mut self) -> bool {
        self.peek().is_none() && !self.has_unclosed_comment
    }

    /// Whether `token` comes next.
    #[inline]
    pub fn sees(&mut self, token: &str) -> bool {
        self.peek();
        self.text.as_bytes()[self.at..].starts_with(token.as_bytes())
    }

    /// Consumes `token` if it comes next.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    /// Consumes `token`, which must come next.
    pub fn expect(&mut self, token: &str) -> Result<(), SyntaxError> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(format_smolstr!("`{token}`")))
        }
    }

    /// Consumes the longest run of ASCII bytes that `accept` takes, which may be empty.
    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        self.peek();
        let is_taken = |&byte: &u8| byte.is_ascii() && accept(byte);
        let length = self.rest().bytes().take_while(is_taken).count();
        // Taking nothing must not stretch the last token over the blanks after it.
        if length == 0 {
            ""
        } else {
            self.advance(length)
        }
    }

    /// Consumes everything up to the first of the bytes `stops` that is outside comments, or to the
    /// end.
    pub fn until(&mut self, stops: &[u8]) -> Span {
        let start = self.start();
        while self.peek().is_some_and(|byte| !stops.contains(&byte)) {
            self.at += 1;
            self.last_end = self.at;
        }
        self.since(start)
    }

    /// Consumes an identifier: a letter or `_`, then those or digits.
    #[inline]
    pub fn word(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        if !first.is_ascii_alphabetic() && first != b'_' {
            return None;
        }
        Some(self.take_while(is_word_byte))
    }

    /// Consumes an identifier and then `token`, if both come next, and gives the identifier.
    pub(crate) fn word_before(&mut self, token: &str) -> Option<&'a str> {
        self.attempt(|text| {
            let word = text.word()?;
            text.eat(token).then_some(word)
        })
    }

    /// Consumes an identifier, which must come next. `what` says what it stands for.
    pub fn expect_word(&mut self, what: &'static str) -> Result<&'a str, SyntaxError> {
        self.word().ok_or_else(|| self.expected(what))
    }

    /// Consumes an identifier that may also hold dots: a mnemonic such as `stwcx.`, a label such as
    /// `.L2`.
    pub fn dotted_word(&mut self) -> Option<&'a str> {
        let word = self.take_while(|byte| is_word_byte(byte) || byte == b'.');
        if word.is_empty() { None } else { Some(word) }
    }

    /// Consumes the whole word `keyword`, in either letter case, if it comes next.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        let Some((word, after)) = self.rest().as_bytes().split_at_checked(keyword.len()) else {
            return false;
        };
        let is_whole_word = !after.first().copied().is_some_and(is_word_byte);
        let found = is_whole_word && word.eq_ignore_ascii_case(keyword.as_bytes());
        if found {
            self.advance(keyword.len());
        }
        found
    }

    /// Whether a number comes next.
    pub fn sees_integer(&mut self) -> bool {
        self.peek();
        matches!(
            self.rest().as_bytes(),
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..]
        )
    }

    /// Consumes a decimal, `0x` or `0b` number, perhaps signed, that fits 64 bits as signed or as
    /// unsigned.
    pub fn integer(&mut self) -> Result<i128, SyntaxError> {
        if !self.sees_integer() {
            return Err(self.expected("a number"));
        }
        let start = self.start();
        let is_negative = self.eat("-");
        if !is_negative {
            self.eat("+");
        }
        let word = self.take_while(is_word_byte);
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            _ => (word, 10),
        };
        // C's suffixes change a number's type, but not its value.
        let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
        if let Ok(magnitude) = u64::from_str_radix(digits, radix) {
            let magnitude = i128::from(magnitude);
            let value = if is_negative { -magnitude } else { magnitude };
            if value >= i128::from(i64::MIN) {
                return Ok(value);
            }
        }
        let rule = format!("`{word}` is not a 64-bit number");
        Err(self.since(start).error(Syntax::invalid(rule)))
    }

    /// Consumes a number that must lie in `range`.
    pub fn integer_in(&mut self, range: RangeInclusive<i64>) -> Result<i64, SyntaxError> {
        let start = self.start();
        let value = self.integer()?;
        if let Ok(value) = i64::try_from(value)
            && range.contains(&value)
        {
            return Ok(value);
        }
        let (least, most) = range.into_inner();
        let rule = format!("{value} is out of range: it must be from {least} to {most}");
        Err(self.since(start).error(Syntax::invalid(rule)))
    }

    /// Runs `parse`, and goes back to where it started if it finds nothing.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let saved = self.clone();
        let found = parse(self);
        if found.is_none() {
            *self = saved;
        }
        found
    }

    /// Runs `parse` one level deeper. Recursive rules go through here, so no input overflows the
    /// stack.
    pub fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        Self::nest(self, |text| text, parse)
    }

    /// [`nested`](Self::nested), for a parser that holds its scanner where `text` finds it.
    pub fn nest<P, T>(
        parser: &mut P,
        text: fn(&mut P) -> &mut Self,
        parse: impl FnOnce(&mut P) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        let depth = text(parser).depth;
        let result = text(parser).deepen().and_then(|()| parse(parser));
        text(parser).depth = depth;
        result
    }

    /// Counts one more level until the enclosing [`nested`](Self::nested) ends: for a loop that
    /// builds a deep tree.
    pub fn deepen(&mut self) -> Result<(), SyntaxError> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(self.here().error(Syntax::Limit {
                what: "levels of nesting",
                limit: limits::NESTING,
            }));
        }
        Ok(())
    }

    /// The span of the next token: a word, or else one character. At the end it is empty.
    pub fn here(&mut self) -> Span {
        let start = self.start();
        let Some(first) = self.rest().chars().next() else {
            let end = if self.has_unclosed_comment {
                start
            } else {
                self.last_end
            };
            return Span::new(end..end);
        };
        let bytes = self.rest().bytes().take(LONGEST_QUOTED_WORD);
        let word_length = bytes.take_while(|&byte| is_word_byte(byte)).count();
        let length = word_length.max(first.len_utf8());
        Span::new(start..start + length)
    }

    /// The error for when the next token starts a `feature` that is not supported.
    pub fn unsupported(&mut self, feature: impl Into<Name>) -> SyntaxError {
        self.here().error(Syntax::unsupported(feature))
    }

    /// The error for when `what` should have come next.
    pub fn expected(&mut self, what: impl Into<Name>) -> SyntaxError {
        let span = self.here();
        let found = match self.slice(span) {
            "" if self.has_unclosed_comment => "an unclosed comment".into(),
            "" => "nothing".into(),
            token => {
                let printable = token.replace(char::is_control, "\u{fffd}");
                format_smolstr!("`{printable}`")
            }
        };
        span.error(Syntax::Expected {
            what: what.into(),
            found,
        })
    }
}
