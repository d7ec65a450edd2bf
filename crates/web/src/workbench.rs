//! The texts of the page's editors, as the toolkit's files, models and subjects.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use litmuskit_arch::architecture;
use litmuskit_arch::c::Setting;
use litmuskit_format::Source;
use litmuskit_sim::Deadline;
use litmuskit_toolkit::models::{ModelOptions, Models};
use litmuskit_toolkit::subject::Subject;
use litmuskit_toolkit::{Environment, Error, PathKind};
use serde::Deserialize;

/// Each edit of a model gives a new one, so past this many they are all forgotten.
const MOST_KEPT: usize = 16;

/// What the page knows the editor of a test or a program by.
const TEST_FILE: &str = "test.litmus";
const PROGRAM_FILE: &str = "program.c";

/// A model that the page has chosen. With no name, it is the architecture's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct ModelChoice {
    name: Option<String>,
    /// The text of the file that has that name, unless the model is built in.
    text: Option<String>,
}

/// A model's choice is all the files that there are, besides the built-in ones.
impl Environment for ModelChoice {
    fn built_in(&self) -> &'static Dir<'static> {
        static CONFIGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../configs");
        &CONFIGS
    }

    fn kind_of(&self, path: &Path) -> Option<PathKind> {
        let is_own = self.text.is_some() && self.name.as_deref().map(Path::new) == Some(path);
        is_own.then_some(PathKind::File)
    }

    fn read(&self, path: &Path) -> io::Result<Source> {
        match &self.text {
            Some(text) if self.has_file(path) => Ok(Source::new(path.to_string_lossy(), text)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn deadline_after(&self, _limit: Duration) -> Deadline {
        Deadline::default()
    }
}

pub type PageModels = Models<ModelChoice>;

/// The models that have been compiled.
pub struct Workbench {
    /// Sequential consistency, to set beside the others.
    pub sc: PageModels,
    kept: HashMap<ModelChoice, Rc<PageModels>>,
}

impl Default for Workbench {
    fn default() -> Self {
        Self {
            sc: Models::yardstick(),
            kept: HashMap::new(),
        }
    }
}

impl Workbench {
    pub fn models(&mut self, choice: &ModelChoice) -> Result<Rc<PageModels>, Error> {
        if let Some(models) = self.kept.get(choice) {
            return Ok(models.clone());
        }
        let options = ModelOptions {
            model: choice.name.as_ref().map(PathBuf::from),
            ..ModelOptions::default()
        };
        let models = Rc::new(Models::in_environment(choice.clone(), &options)?);
        if self.kept.len() == MOST_KEPT {
            self.kept.clear();
        }
        self.kept.insert(choice.clone(), models.clone());
        Ok(models)
    }
}

/// Reads a text that has no name to say what it is. It is a program if it is no test, does not start as one,
/// and has a `main`.
pub fn subject(text: &str) -> Result<Subject, Error> {
    let read_as = |name| Subject::parse(Source::new(name, text), Setting::default());
    let as_test = read_as(TEST_FILE);
    let first_word = text.split_whitespace().next().unwrap_or_default();
    if as_test.is_err() && architecture(first_word).is_none() && text.contains("main") {
        return read_as(PROGRAM_FILE);
    }
    as_test
}
