//! A test that a command is to work on: one in a file, or one that the command has come up with.

use std::path::{Path, PathBuf};

use litmuskit_format::Source;
use litmuskit_toolkit::Loaded;

use super::Problem;
use super::inputs::read_test_for;
use crate::models::Models;

/// A test that has not been read yet.
pub enum Given {
    /// One that the user has named.
    File(PathBuf),
    /// One of a generated or built-in suite.
    Generated(Source),
}

impl Given {
    /// What messages call it.
    pub fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Generated(source) => Path::new(source.name()),
        }
    }

    /// Reads it.
    pub fn load(&self, models: &Models) -> Result<Loaded, Problem> {
        match self {
            Self::File(path) => read_test_for(path, models),
            Self::Generated(source) => Ok(Loaded::parse(source.clone())?),
        }
    }
}
