//! A test together with its text.

use litmuskit_arch::c::Setting;
use litmuskit_arch::{Test, parse_test_with};
use litmuskit_format::{Source, Span};

use crate::surroundings::Recorder;
use crate::{Error, Placed, Surroundings};

/// A test, and the text that its spans refer to.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The text.
    pub source: Source,
    /// The test.
    pub test: Test,
    /// What it took from outside its text, if it is in C.
    pub surroundings: Surroundings,
}

impl Loaded {
    /// Reads a test from a text.
    pub fn parse(source: Source) -> Result<Self, Error> {
        Self::parse_with(source, Setting::default())
    }

    /// The same, with the macros and the headers of a setting if it is in C.
    pub fn parse_with(mut source: Source, setting: Setting) -> Result<Self, Error> {
        let recorder = Recorder::new(setting);
        let parsed = parse_test_with(&mut source, recorder.setting());
        let test = parsed.map_err(Error::within(&source))?;
        let surroundings = recorder.finish();
        Ok(Self {
            source,
            test,
            surroundings,
        })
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
