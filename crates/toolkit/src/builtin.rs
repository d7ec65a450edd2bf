//! The models, machine files and configurations that are built in.

use std::path::Path;

use itertools::Itertools;
use litmuskit_format::Source;

use crate::{Cause, Environment, Error};

/// What the name of a built-in file starts with.
const PREFIX: &str = "(built in) ";

/// The built-in files of one kind.
#[derive(Clone, Copy, Debug)]
pub struct Shelf {
    /// What messages call such a file.
    pub kind: &'static str,
    /// Their folder below `configs`, with its slash; empty for `configs` itself.
    folder: &'static str,
    /// How their names end, without the dot.
    pub extension: &'static str,
}

impl Shelf {
    /// Memory models.
    pub const MODELS: Shelf = Shelf::new("model", "models/", "cat");
    /// The files that models include.
    pub const MODEL_LIBRARY: Shelf = Shelf::new("model", "models/lib/", "cat");
    /// The generator's configurations.
    pub const CONFIGURATIONS: Shelf = Shelf::new("configuration", "", "conf");
    /// The runner's settings for known machines.
    pub const MACHINES: Shelf = Shelf::new("machine", "machines/", "cfg");
    /// Tables of translations.
    pub const MAPPINGS: Shelf = Shelf::new("mapping", "mappings/", "toml");
    /// Machines with no operating system.
    pub const PLATFORMS: Shelf = Shelf::new("platform", "platforms/", "toml");
    /// Covering suites, each in a folder that is named after its model.
    pub const SUITES: Shelf = Shelf::new("test", "suites/", "litmus");
    /// Campaigns.
    pub const CAMPAIGNS: Shelf = Shelf::new("campaign", "campaigns/", "toml");

    const fn new(kind: &'static str, folder: &'static str, extension: &'static str) -> Shelf {
        Shelf {
            kind,
            folder,
            extension,
        }
    }

    /// The file that has this name, extension included.
    pub fn get(self, environment: &impl Environment, name: &str) -> Option<Source> {
        let path = format!("{}{name}", self.folder);
        let text = environment.built_in().get_file(&path)?.contents_utf8()?;
        Some(Source::new(format!("{PREFIX}{path}"), text))
    }

    /// The names of all the files, without their extension, in order.
    pub fn names(self, environment: &impl Environment) -> Vec<&'static str> {
        let root = environment.built_in();
        let folder = root.get_dir(self.folder).unwrap_or(root);
        folder
            .files()
            .map(include_dir::File::path)
            .filter(|path| path.extension().is_some_and(|own| own == self.extension))
            .filter_map(|path| path.file_stem()?.to_str())
            .sorted()
            .collect()
    }

    /// The file that an option names, with or without its extension: the user's own if there is
    /// one, and otherwise the built-in one.
    pub fn find(self, environment: &impl Environment, name: &Path) -> Result<Source, Error> {
        let spellings = [name.to_owned(), name.with_added_extension(self.extension)];
        for path in &spellings {
            if environment.has_file(path) {
                return environment.read(path).map_err(Error::reading(path));
            }
        }
        for path in &spellings {
            if let Some(source) = self.get(environment, &path.to_string_lossy()) {
                return Ok(source);
            }
        }
        Err(Error::nowhere(Cause::UnknownName {
            kind: self.kind,
            name: name.display().to_string(),
            built_in: self.names(environment),
        }))
    }
}

/// Whether a text is one of the built-in files.
pub fn is_builtin(source: &Source) -> bool {
    source.name().starts_with(PREFIX)
}
