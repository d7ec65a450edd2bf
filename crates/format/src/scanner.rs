//! The cursor that every parser in the project reads text with.

use crate::{Name, Span, Syntax, SyntaxError, limits};
use smol_str::format_smolstr;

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
    text: &'a str,
    at: usize,
    last_end: usize,
    depth: usize,
    /// Whether `text` was cut short at a comment that is never closed.
    unclosed: bool,
    /// The comments that are skipped from here on.
    pub comments: Comments,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Scanner<'a> {
    /// A scanner at the start of `text`.
    pub fn new(text: &'a str, comments: Comments) -> Self {
        Self {
            text,
            at: 0,
            last_end: 0,
            depth: 0,
            unclosed: false,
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

    /// The length of the comment that starts at byte `at`: 0 if none does, and nothing if it is
    /// never closed.
    fn comment_length(&self, at: usize) -> Option<usize> {
        let rest = &self.text.as_bytes()[at..];
        let line = || {
            Some(
                rest.iter()
                    .position(|&byte| byte == b'\n')
                    .unwrap_or(rest.len()),
            )
        };
        match rest {
            [b'/', b'/', ..] => line(),
            [b'#', ..] if self.comments == Comments::Cat => line(),
            [b'/', b'*', ..] => self.text[at + 2..].find("*/").map(|end| end + 4),
            [b'(', b'*', ..] if self.comments != Comments::C => {
                let (mut depth, mut length) = (1, 2);
                while depth > 0 {
                    match rest.get(length..length + 2)? {
                        b"(*" => (depth, length) = (depth + 1, length + 2),
                        b"*)" => (depth, length) = (depth - 1, length + 2),
                        _ => length += 1,
                    }
                }
                Some(length)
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
                b' ' | b'\t' | b'\n' | b'\r' | 0x0c => self.at += 1,
                b'/' | b'(' | b'#' => match self.comment_length(self.at) {
                    Some(0) => return Some(byte),
                    Some(length) => self.at += length,
                    // The parser finds nothing more, but no end either, so it fails here.
                    None => (self.text, self.unclosed) = (&self.text[..self.at], true),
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

    /// Whether only blanks remain.
    pub fn at_end(&mut self) -> bool {
        self.peek().is_none() && !self.unclosed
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
        match self
            .rest()
            .bytes()
            .take_while(|&byte| byte.is_ascii() && accept(byte))
            .count()
        {
            0 => "",
            length => self.advance(length),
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
        self.peek()
            .filter(|&byte| byte.is_ascii_alphabetic() || byte == b'_')?;
        Some(self.take_while(is_word_byte))
    }

    /// Consumes an identifier, which must come next. `what` says what it stands for.
    pub fn expect_word(&mut self, what: &'static str) -> Result<&'a str, SyntaxError> {
        self.word().ok_or_else(|| self.expected(what))
    }

    /// Consumes an identifier that may also hold dots: a mnemonic such as `stwcx.`, a label such as
    /// `.L2`.
    pub fn dotted_word(&mut self) -> Option<&'a str> {
        Some(self.take_while(|byte| is_word_byte(byte) || byte == b'.'))
            .filter(|word| !word.is_empty())
    }

    /// Consumes the whole word `keyword`, in either letter case, if it comes next.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        let rest = self.rest().as_bytes();
        let found = rest
            .get(..keyword.len())
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
            && !rest.get(keyword.len()).copied().is_some_and(is_word_byte);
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
        let negative = !self.eat("+") && self.eat("-");
        let word = self.take_while(is_word_byte);
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            _ => (word, 10),
        };
        u64::from_str_radix(digits.trim_end_matches(['u', 'U', 'l', 'L']), radix)
            .ok()
            .map(|size| {
                if negative {
                    -i128::from(size)
                } else {
                    i128::from(size)
                }
            })
            .filter(|&value| value >= i128::from(i64::MIN))
            .ok_or_else(|| {
                self.since(start)
                    .error(Syntax::invalid(format!("`{word}` is not a 64-bit number")))
            })
    }

    /// Consumes a number that must lie in `range`.
    pub fn integer_in(&mut self, range: std::ops::RangeInclusive<i64>) -> Result<i64, SyntaxError> {
        let start = self.start();
        let value = self.integer()?;
        i64::try_from(value)
            .ok()
            .filter(|value| range.contains(value))
            .ok_or_else(|| {
                let rule = format!(
                    "{value} is out of range: it must be from {} to {}",
                    range.start(),
                    range.end()
                );
                self.since(start).error(Syntax::invalid(rule))
            })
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

    /// The span of the next token.
    pub fn here(&mut self) -> Span {
        let start = self.start();
        let word = self
            .rest()
            .bytes()
            .take(40)
            .take_while(|&byte| is_word_byte(byte))
            .count();
        match self.rest().chars().next() {
            Some(first) => Span::new(start..start + word.max(first.len_utf8())),
            None if self.unclosed => Span::new(start..start),
            None => Span::new(self.last_end..self.last_end),
        }
    }

    /// The error for when `what` should have come next.
    pub fn expected(&mut self, what: impl Into<Name>) -> SyntaxError {
        let span = self.here();
        let found = match self.slice(span) {
            "" if self.unclosed => "an unclosed comment".into(),
            "" => "nothing".into(),
            token => format_smolstr!("`{}`", token.replace(char::is_control, "\u{fffd}")),
        };
        span.error(Syntax::Expected {
            what: what.into(),
            found,
        })
    }
}
