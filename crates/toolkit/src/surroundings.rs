//! What a test in C takes from outside its text, kept so that it can be read again with no files.

use std::cell::RefCell;

use litmuskit_arch::c::{Headers, Inclusion, Setting};
use litmuskit_format::{Source, Syntax};
use serde::{Deserialize, Serialize};

/// An `#include`, and the file that it was found to mean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct FoundHeader {
    /// As the [`Inclusion`] has them.
    name: String,
    beside: Option<String>,
    /// The file's own name.
    file: String,
    text: String,
}

/// The macros and the headers that a test was read with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surroundings {
    /// The macros of `-D`.
    pub definitions: Vec<String>,
    headers: Vec<FoundHeader>,
}

impl Surroundings {
    /// The setting in which the test is read as it was then.
    pub fn setting(&self) -> Setting<'_> {
        Setting {
            definitions: &self.definitions,
            headers: self,
        }
    }

    fn header(&self, inclusion: Inclusion) -> Option<&FoundHeader> {
        let mut headers = self.headers.iter();
        headers.find(|own| own.name == inclusion.name && own.beside.as_deref() == inclusion.beside)
    }
}

impl Headers for Surroundings {
    fn find(&self, inclusion: Inclusion) -> Result<Option<Source>, Syntax> {
        let header = self.header(inclusion);
        Ok(header.map(|header| Source::new(&header.file, &header.text)))
    }
}

/// Stands between the preprocessor and a setting, and notes what is taken from that.
pub(crate) struct Recorder<'a> {
    real: Setting<'a>,
    noted: RefCell<Surroundings>,
}

impl<'a> Recorder<'a> {
    pub fn new(real: Setting<'a>) -> Self {
        let noted = RefCell::new(Surroundings {
            definitions: real.definitions.to_vec(),
            headers: Vec::new(),
        });
        Self { real, noted }
    }

    pub fn setting(&self) -> Setting<'_> {
        Setting {
            definitions: self.real.definitions,
            headers: self,
        }
    }

    pub fn finish(self) -> Surroundings {
        self.noted.into_inner()
    }
}

impl Headers for Recorder<'_> {
    fn find(&self, inclusion: Inclusion) -> Result<Option<Source>, Syntax> {
        let found = self.real.headers.find(inclusion)?;
        let mut noted = self.noted.borrow_mut();
        if let Some(file) = &found
            && noted.header(inclusion).is_none()
        {
            noted.headers.push(FoundHeader {
                name: inclusion.name.into(),
                beside: inclusion.beside.map(String::from),
                file: file.name().into(),
                text: file.text().into(),
            });
        }
        Ok(found)
    }
}
