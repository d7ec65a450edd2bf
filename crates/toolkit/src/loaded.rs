//! A test together with its text.

use litmuskit_arch::c::Setting;
use litmuskit_arch::{Test, parse_test_with};
use litmuskit_format::{Source, Span};

use crate::{Error, Placed};

/// A test, and the text that its spans refer to.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The text.
    pub source: Source,
    /// The test.
    pub test: Test,
}

impl Loaded {
    /// Reads a test from a text.
    pub fn parse(source: Source) -> Result<Self, Error> {
        Self::parse_with(source, Setting::default())
    }

    /// The same, with the macros and the headers of a setting if it is in C.
    pub fn parse_with(mut source: Source, setting: Setting) -> Result<Self, Error> {
        let parsed = parse_test_with(&mut source, setting);
        let test = parsed.map_err(Error::within(&source))?;
        Ok(Self { source, test })
    }

    /// A test that was made and not read, as its file would give it, so that messages can show its
    /// lines.
    pub fn from_test(test: &Test) -> Result<Self, Error> {
        let file_name = format!("{}.litmus", test.name);
        Self::parse(Source::new(file_name, test.to_string()))
    }

    /// An error or a warning about this test as a whole.
    pub fn blame<C>(&self, cause: impl Into<C>) -> Placed<C> {
        Placed::at(&self.source, Span::default(), cause)
    }
}
