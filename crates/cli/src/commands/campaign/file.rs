//! Reads a campaign file.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use litmuskit_format::{Source, Span, Syntax};
use litmuskit_runner::campaign::{Constraints, Flag, MOST_FLAGS};
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_toolkit::builtin::Shelf;
use serde::Deserialize;
use toml::Spanned;

use crate::shell::Problem;
use crate::shell::output::file_stem;

/// The version of the format.
const VERSION: u32 = 1;

/// What the names of logs start with, unless the file says.
const DEFAULT_PREFIX: &str = "S";

/// Settings by name, as in a machine file.
pub type SettingTable = IndexMap<String, Spanned<toml::Value>>;

/// What a campaign file says.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CampaignTables {
    version: Option<Spanned<u32>>,
    /// Names the folder and the record of runs.
    name: Option<String>,
    /// Starts the name of every log.
    prefix: Option<String>,
    /// A machine file.
    pub mach: Option<PathBuf>,
    #[serde(default)]
    pub settings: SettingTable,
    /// Shapes by name.
    #[serde(default)]
    pub presets: IndexMap<String, Spanned<String>>,
    #[serde(default)]
    pub flags: IndexMap<String, FlagTable>,
    pub tests: Vec<Spanned<Group>>,
}

/// One `[flags.NAME]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlagTable {
    #[serde(default)]
    requires: Vec<Spanned<String>>,
    #[serde(default)]
    pub settings: SettingTable,
}

/// One `[[tests]]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Group {
    /// Files, folders and indexes.
    pub paths: Vec<PathBuf>,
    /// A generator configuration, which stands for all the batches of its experiment.
    pub conf: Option<PathBuf>,
    min_sockets: usize,
    min_llcs: usize,
    min_cpus: usize,
    requires_smt: bool,
    required_flags: Vec<Spanned<String>>,
    excluded_flags: Vec<Spanned<String>>,
}

fn names(list: &[Spanned<String>]) -> Vec<String> {
    list.iter().map(|name| name.get_ref().clone()).collect()
}

impl Group {
    /// What its tests ask of a cell.
    pub fn constraints(&self) -> Constraints {
        Constraints {
            min_sockets: self.min_sockets,
            min_llcs: self.min_llcs,
            min_cpus: self.min_cpus,
            requires_smt: self.requires_smt,
            required_flags: names(&self.required_flags),
            excluded_flags: names(&self.excluded_flags),
        }
    }
}

/// A campaign file that has been read and checked.
pub struct CampaignFile {
    pub source: Source,
    pub contents: CampaignTables,
}

impl CampaignFile {
    /// Reads a text.
    pub fn parse(source: Source) -> Result<Self, Problem> {
        let contents = toml::from_str(source.text()).map_err(|error| {
            let span = error.span().map(Span::new).unwrap_or_default();
            Problem::at(&source, span, error.message().trim_end())
        })?;
        let file = Self { source, contents };
        file.check_outline()?;
        file.check_flags()?;
        Ok(file)
    }

    /// Checks the version, the number of flags, and that each group has tests.
    fn check_outline(&self) -> Result<(), Problem> {
        if let Some(version) = &self.contents.version
            && *version.get_ref() != VERSION
        {
            let message = format!("this release reads campaign files of version {VERSION}");
            return Err(self.blame(version, message));
        }
        if self.contents.flags.len() > MOST_FLAGS {
            let limit = Syntax::Limit {
                what: "flags",
                limit: MOST_FLAGS,
            };
            return Err(Problem::at(&self.source, Span::default(), limit));
        }
        for group in &self.contents.tests {
            if group.get_ref().paths.is_empty() && group.get_ref().conf.is_none() {
                return Err(self.blame(group, "a group of tests needs `paths` or `conf`"));
            }
        }
        Ok(())
    }

    /// Checks that each flag which is named is declared, and that each has valid settings.
    fn check_flags(&self) -> Result<(), Problem> {
        let flags = &self.contents.flags;
        let mut named = Vec::new();
        for flag in flags.values() {
            named.extend(&flag.requires);
        }
        for group in &self.contents.tests {
            named.extend(&group.get_ref().required_flags);
            named.extend(&group.get_ref().excluded_flags);
        }
        for name in named {
            if !flags.contains_key(name.get_ref()) {
                return Err(self.blame(name, Syntax::unknown("flag", name.get_ref())));
            }
        }
        // A flag's faults must show even if no run has it.
        for flag in flags.values() {
            self.apply(&flag.settings, &mut Layers::default())?;
        }
        Ok(())
    }

    /// A problem with one of the file's values.
    pub fn blame<T>(&self, value: &Spanned<T>, message: impl Display) -> Problem {
        Problem::at(&self.source, Span::new(value.span()), message)
    }

    /// The campaign's name, or else the file's, made safe for the names of files.
    pub fn name(&self) -> String {
        match self.contents.name.as_deref() {
            None | Some("") => {
                let own_stem = Path::new(self.source.name())
                    .file_stem()
                    .unwrap_or_default();
                file_stem(&own_stem.to_string_lossy())
            }
            Some(name) => file_stem(name),
        }
    }

    /// What the names of its logs start with.
    pub fn prefix(&self) -> String {
        match self.contents.prefix.as_deref() {
            None | Some("") => DEFAULT_PREFIX.into(),
            Some(prefix) => file_stem(prefix),
        }
    }

    /// The flags, in the order of the file.
    pub fn flags(&self) -> Vec<Flag> {
        let flags = self.contents.flags.iter().map(|(name, flag)| Flag {
            name: name.clone(),
            requires: names(&flag.requires),
        });
        flags.collect()
    }

    /// The origin of the settings that it gives.
    pub fn origin(&self) -> Origin {
        Origin::File(self.source.name().into())
    }

    /// Overrides settings with one of the file's tables.
    pub fn apply(&self, table: &SettingTable, layers: &mut Layers) -> Result<(), Problem> {
        for (name, value) in table {
            let text = match value.get_ref() {
                // Printing it would add quotes.
                toml::Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            layers
                .set(name, &text, &self.origin())
                .map_err(|error| self.blame(value, error))?;
        }
        Ok(())
    }

    /// A path that the file names: beside the file, wherever the command is run.
    pub fn beside(&self, path: &Path) -> PathBuf {
        Path::new(self.source.name()).with_file_name("").join(path)
    }

    /// The same for a file that may be on a shelf of built-in ones instead.
    pub fn beside_or_built_in(&self, path: &Path, shelf: Shelf) -> PathBuf {
        let own = self.beside(path);
        if own.is_file() || own.with_added_extension(shelf.extension).is_file() {
            return own;
        }
        path.into()
    }
}
