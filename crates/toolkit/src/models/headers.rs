//! Where the headers of a C file are looked for.

use std::path::Path;

use litmuskit_arch::c::{Headers, Inclusion};
use litmuskit_format::{Source, Syntax};

use super::library::SearchPath;
use crate::Environment;

impl<E: Environment> Headers for SearchPath<'_, E> {
    fn find(&self, inclusion: Inclusion) -> Result<Option<Source>, Syntax> {
        let own_folder = inclusion.beside.and_then(|file| Path::new(file).parent());
        let folders = own_folder
            .into_iter()
            .chain(self.folders.iter().map(|folder| folder.as_path()));
        let mut paths = folders.map(|folder| folder.join(inclusion.name));
        let Some(path) = paths.find(|path| self.environment.has_file(path)) else {
            return Ok(None);
        };
        match self
            .environment
            .read(&without_detours(self.environment, &path))
        {
            Ok(source) => Ok(Some(source)),
            Err(error) => Err(Syntax::invalid(format!(
                "{} cannot be read: {error}",
                path.display()
            ))),
        }
    }
}

/// A short path to a file, so that one which is included by several paths has one name.
fn without_detours(environment: &impl Environment, path: &Path) -> std::path::PathBuf {
    let whole = environment.canonical(path);
    let here = environment.canonical(Path::new("."));
    match whole.strip_prefix(here) {
        Ok(relative) => relative.to_owned(),
        Err(_) => whole,
    }
}
