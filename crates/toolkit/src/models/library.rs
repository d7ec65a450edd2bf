//! Where a model's files are looked for.

use std::path::{Path, PathBuf};

use litmuskit_cat::{IncludeError, Library};
use litmuskit_format::Source;

use crate::builtin::{Shelf, is_builtin};
use crate::{Cause, Environment, Error};

/// The folder that a bare name is in.
fn working_folder() -> &'static Path {
    Path::new("")
}

/// The folders of `-I`, and the built-in models behind them.
pub(super) struct SearchPath<'a, E> {
    pub environment: &'a E,
    pub folders: &'a [PathBuf],
}

impl<E: Environment> SearchPath<'_, E> {
    /// A file of the built-in library, or else a built-in model.
    pub fn built_in(&self, name: &str) -> Option<Source> {
        let in_library = Shelf::MODEL_LIBRARY.get(self.environment, name);
        in_library.or_else(|| Shelf::MODELS.get(self.environment, name))
    }

    /// A built-in file that the toolkit itself relies on, by its name without `.cat`.
    pub fn required(&self, name: &str) -> Source {
        let file = self.built_in(&format!("{name}.cat"));
        file.expect("an environment has all of the configs folder")
    }

    /// The first file called `name` in the folders `first` or in those of `-I`.
    fn locate(&self, first: &[&Path], name: &Path) -> Option<PathBuf> {
        let others = self.folders.iter().map(PathBuf::as_path);
        let folders = first.iter().copied().chain(others);
        let mut paths = folders.map(|folder| folder.join(name));
        paths.find(|path| self.environment.has_file(path))
    }

    fn read(&self, path: &Path) -> Result<Source, Error> {
        self.environment.read(path).map_err(Error::reading(path))
    }

    /// The user's file that an option names. `kind` says what it is.
    pub fn find(&self, kind: &'static str, name: &Path) -> Result<Source, Error> {
        match self.locate(&[working_folder()], name) {
            Some(path) => self.read(&path),
            None => Err(Error::about(name.display(), Cause::NoSuchFile(kind))),
        }
    }

    /// The model that an option names, which may be built in.
    pub fn find_model(&self, name: &Path) -> Result<Source, Error> {
        if let Some(path) = self.locate(&[working_folder()], name) {
            return self.read(&path);
        }
        let mut error = match Shelf::MODELS.find(self.environment, name) {
            Ok(source) => return Ok(source),
            Err(error) => error,
        };
        if let Cause::UnknownName { name, built_in, .. } = error.cause {
            error.cause = Cause::UnknownModel { name, built_in };
        }
        // Scripts for other tools name files of the library, such as x86tso.cat, in any case.
        let file_name = name.with_extension(Shelf::MODELS.extension);
        let file_name = file_name.to_string_lossy().to_lowercase();
        self.built_in(&file_name).ok_or(error)
    }
}

impl<E: Environment> Library for SearchPath<'_, E> {
    fn include(&self, name: &str, including: &Source) -> Result<Source, IncludeError> {
        // A built-in file includes only built-in ones, so no file of the user's can change a
        // built-in model.
        if !is_builtin(including)
            && let Some(folder) = Path::new(including.name()).parent()
            && let Some(path) = self.locate(&[folder, working_folder()], Path::new(name))
        {
            let path = self.environment.canonical(&path);
            let source = self.read(&path);
            return source.map_err(|error| IncludeError::Unreadable(error.to_string()));
        }
        self.built_in(name).ok_or(IncludeError::NotFound {
            searched: "beside this file, in the working folder, in a folder of -I, or built in; \
                       for a file of herd7's library, give its folder with -I",
        })
    }
}
