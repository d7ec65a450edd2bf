//! Where a model's files are looked for.

use crate::shell::{Problem, builtin, inputs};
use litmuskit_cat::Library;
use litmuskit_format::Source;
use std::path::{Path, PathBuf};

/// The folders of `-I`.
#[derive(Clone, Debug, Default)]
pub(super) struct Files {
    pub folders: Vec<PathBuf>,
}

/// A built-in model, or a file of the built-in library.
pub(super) fn builtin(name: &str) -> Option<Source> {
    builtin::get(&format!("models/lib/{name}")).or_else(|| builtin::get(&format!("models/{name}")))
}

impl Files {
    /// The first file called `name` in `first` or in the folders.
    pub fn locate(&self, first: &Path, name: &Path) -> Option<PathBuf> {
        let folders = std::iter::once(first).chain(self.folders.iter().map(PathBuf::as_path));
        folders
            .map(|folder| folder.join(name))
            .find(|path| path.exists() && !path.is_dir())
    }

    /// The file that an option names. `kind` says what it is.
    pub fn find(&self, kind: &str, name: &Path, extension: &str) -> Result<Source, Problem> {
        match self.locate(Path::new(""), name) {
            Some(path) => inputs::read(&path),
            None if extension == "cat" => {
                builtin::find(kind, name, "models", extension).or_else(|problem| {
                    builtin(&name.with_extension("cat").to_string_lossy().to_lowercase())
                        .ok_or(problem)
                })
            }
            None => Err(Problem::new(format!(
                "{}: there is no such {kind}, here or in a folder of -I",
                name.display()
            ))),
        }
    }
}

impl Library for Files {
    /// A built-in file includes only built-in ones, so no file of the user's can change a built-in
    /// model.
    fn include(&self, name: &str, including: &Source) -> Result<Source, String> {
        let beside = Path::new(including.name())
            .parent()
            .filter(|_| !builtin::is_builtin(including));
        match beside.and_then(|beside| self.locate(beside, name.as_ref())) {
            Some(path) => inputs::read(&path.canonicalize().unwrap_or(path))
                .map_err(|problem| problem.to_string()),
            None => builtin(name)
                .ok_or_else(|| "it is not beside this file, in a folder of -I, or built in".into()),
        }
    }
}
