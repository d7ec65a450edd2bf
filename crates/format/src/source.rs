//! Input texts, and places in them.

use crate::{Syntax, limits};
use std::ops::Range;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';
pub(crate) const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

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

/// A file that a source includes.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Included {
    name: String,
    text: String,
    saved: Option<String>,
    /// Where the spans in it start.
    start: usize,
}

/// One file of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFile<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
    /// The same as it was saved, with any byte-order mark, CRLF and no-break spaces.
    pub saved: &'a str,
    /// Where the spans in it start.
    pub start: usize,
}

impl SourceFile<'_> {
    /// The bytes of its own text that a span covers.
    pub fn range_of(self, span: Span) -> Range<usize> {
        span.start as usize - self.start..(span.end as usize - self.start).min(self.text.len())
    }
}

/// A named text, as every parser takes it: without a byte-order mark, CRLF or no-break spaces.
///
/// It also keeps the files that it includes. The spans in each come after those of the one before,
/// so that a span alone says which file it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
    /// The text as it was given, if that differs.
    saved: Option<String>,
    included: Vec<Included>,
}

impl Source {
    /// Takes a text as an editor saved it. `name` is what messages call it, usually its path.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        let mut saved = None;
        if !text.is_ascii() || text.contains('\r') {
            let unmarked = text.trim_start_matches(BYTE_ORDER_MARK);
            let spaced = unmarked.replace(NO_BREAK_SPACES, " ");
            let clean = spaced.replace("\r\n", "\n").replace('\r', "\n");
            if clean != text {
                saved = Some(std::mem::replace(&mut text, clean));
            }
        }
        Self {
            name: name.into(),
            text,
            saved,
            included: Vec::new(),
        }
    }

    /// Adds a file that it includes, unless it has one of that name.
    pub fn include(&mut self, file: &Self) -> Result<SourceFile<'_>, Syntax> {
        if self.files().all(|known| known.name != file.name) {
            // The gap leaves room for a span at the very end of the file before.
            let start = self.files().map(|own| own.start + own.text.len() + 1).max();
            let start = start.unwrap_or(0);
            if (start + file.text.len()) as u64 > limits::FILE_BYTES {
                return Err(Syntax::Limit {
                    what: "bytes in a file and all that it includes",
                    limit: limits::FILE_BYTES as usize,
                });
            }
            self.included.push(Included {
                name: file.name.clone(),
                text: file.text.clone(),
                saved: file.saved.clone(),
                start,
            });
        }
        let found = self.files().find(|known| known.name == file.name);
        Ok(found.unwrap_or(self.own_file()))
    }

    /// Its own file.
    pub fn own_file(&self) -> SourceFile<'_> {
        SourceFile {
            name: &self.name,
            text: &self.text,
            saved: self.saved.as_ref().unwrap_or(&self.text),
            start: 0,
        }
    }

    /// Its own file, and then each that it includes.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = SourceFile<'_>> {
        let included = self.included.iter().map(|file| SourceFile {
            name: &file.name,
            text: &file.text,
            saved: file.saved.as_ref().unwrap_or(&file.text),
            start: file.start,
        });
        std::iter::once(self.own_file()).chain(included)
    }

    /// The file in which a span starts.
    pub fn file_at(&self, span: Span) -> SourceFile<'_> {
        let file = self.files().rfind(|file| file.start <= span.start as usize);
        file.unwrap_or(self.own_file())
    }

    /// What messages call this text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text of its own file, which spans index from 0.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number, from 1, of the line on which `span` starts, in its file.
    pub fn line(&self, span: Span) -> usize {
        let file = self.file_at(span);
        let before = file.text.bytes().take(file.range_of(span).start);
        let line_breaks = before.filter(|&byte| byte == b'\n').count();
        line_breaks + 1
    }

    /// The text under `span`.
    pub fn slice(&self, span: Span) -> &str {
        let file = self.file_at(span);
        file.text.get(file.range_of(span)).unwrap_or_default()
    }
}
