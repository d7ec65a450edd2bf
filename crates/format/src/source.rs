//! Input texts, and places in them.

use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

/// A range of bytes in a [`Source`]. What no file holds, such as generated code, has the default
/// span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of a range of bytes.
    pub fn new(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    /// The bytes covered.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span {
            start: self.start,
            end: other.end.max(self.end),
        }
    }

    /// Places an error here.
    pub fn error<E>(self, error: E) -> Located<E> {
        Located { span: self, error }
    }
}

/// An error, with the place that it is about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct Located<E> {
    /// Where.
    pub span: Span,
    /// What.
    pub error: E,
}

impl<E> Located<E> {
    /// The same place, with the error wrapped in a wider type.
    pub fn widen<F: From<E>>(self) -> Located<F> {
        Located {
            span: self.span,
            error: self.error.into(),
        }
    }
}

/// A named text, as every parser takes it: without a byte-order mark, CRLF or no-break spaces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// Takes a text as an editor saved it. `name` is what messages call it, usually its path.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        if !text.is_ascii() {
            let unmarked = text.trim_start_matches(BYTE_ORDER_MARK);
            text = unmarked.replace(NO_BREAK_SPACES, " ");
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self {
            name: name.into(),
            text,
        }
    }

    /// What messages call this text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, which spans index.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number, from 1, of the line on which `span` starts.
    pub fn line(&self, span: Span) -> usize {
        let before = self.text.bytes().take(span.start as usize);
        let line_breaks = before.filter(|&byte| byte == b'\n').count();
        line_breaks + 1
    }

    /// The text under `span`.
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }
}
