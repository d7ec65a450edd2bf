//! Errors and warnings, placed as an editor needs them.

use std::fmt::Display;
use std::ops::Range;

use litmuskit_toolkit::{Error, Placed, Site, Warning};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A part of a text, counted in the units of UTF-16 as JavaScript does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stretch {
    pub from: usize,
    pub to: usize,
}

impl Stretch {
    /// The one that has some bytes of a text.
    pub fn of(text: &str, bytes: Range<usize>) -> Self {
        let position = |byte| {
            text[..text.floor_char_boundary(byte)]
                .encode_utf16()
                .count()
        };
        Self {
            from: position(bytes.start),
            to: position(bytes.end),
        }
    }
}

/// Where a problem is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Spot {
    file: String,
    line: usize,
    #[serde(flatten)]
    stretch: Stretch,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    severity: Severity,
    message: String,
    spot: Option<Spot>,
}

impl Problem {
    /// An error that is about no place in a text.
    pub fn nowhere(cause: impl Display) -> Self {
        Self::new(
            Severity::Error,
            Placed::<String>::nowhere(cause.to_string()),
        )
    }

    /// The same, said to be so under one model.
    pub fn under(mut self, model: &str) -> Self {
        self.message = format!("under {model}, {}", self.message);
        self
    }

    fn new<C: Display>(severity: Severity, placed: Placed<C>) -> Self {
        let mut spot = None;
        if let Site::At { file, span } = &placed.site {
            spot = Some(Spot {
                file: file.name().to_owned(),
                line: file.line(*span),
                stretch: Stretch::of(file.text(), span.range()),
            });
        }
        Self {
            severity,
            message: placed.cause.to_string(),
            spot,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::new(Severity::Error, error)
    }
}

impl From<Warning> for Problem {
    fn from(warning: Warning) -> Self {
        Self::new(Severity::Warning, warning)
    }
}
