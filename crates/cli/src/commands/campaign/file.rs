//! Reads a campaign file.

use crate::shell::Problem;
use indexmap::IndexMap;
use litmuskit_format::{Source, Span, Syntax};
use litmuskit_runner::gauntlet::{Constraints, Flag, MAX_FLAGS};
use litmuskit_runner::settings::{Layers, Origin};
use serde::Deserialize;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use toml::Spanned;

/// The version of the format.
const VERSION: u32 = 1;

/// Settings by name, as in a machine file.
pub type SettingTable = IndexMap<String, Spanned<toml::Value>>;

/// What a campaign file says.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    version: Option<Spanned<u32>>,
    /// Names the folder and the record of runs.
    pub name: Option<String>,
    /// Starts the name of every log.
    pub prefix: Option<String>,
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
pub struct File {
    pub source: Source,
    pub contents: Contents,
}

impl File {
    /// Reads a text.
    pub fn parse(source: Source) -> Result<Self, Problem> {
        let placed = |error: toml::de::Error| {
            Problem::at(
                &source,
                error.span().map(Span::new).unwrap_or_default(),
                error.message().trim_end(),
            )
        };
        let file = Self {
            contents: toml::from_str(source.text()).map_err(placed)?,
            source,
        };
        let Contents {
            version,
            flags,
            tests,
            ..
        } = &file.contents;
        if let Some(version) = version
            .as_ref()
            .filter(|version| *version.get_ref() != VERSION)
        {
            return Err(file.blame(
                version,
                format!("this release reads campaign files of version {VERSION}"),
            ));
        }
        if flags.len() > MAX_FLAGS {
            return Err(Problem::at(
                &file.source,
                Span::default(),
                Syntax::Limit {
                    what: "flags",
                    limit: MAX_FLAGS,
                },
            ));
        }
        if let Some(group) = tests
            .iter()
            .find(|it| it.get_ref().paths.is_empty() && it.get_ref().conf.is_none())
        {
            return Err(file.blame(group, "a group of tests needs `paths` or `conf`"));
        }
        let in_groups = tests
            .iter()
            .map(Spanned::get_ref)
            .flat_map(|it| it.required_flags.iter().chain(&it.excluded_flags));
        let mut used = flags
            .values()
            .flat_map(|flag| &flag.requires)
            .chain(in_groups);
        if let Some(name) = used.find(|name| !flags.contains_key(name.get_ref())) {
            return Err(file.blame(name, Syntax::unknown("flag", name.get_ref())));
        }
        // A flag's faults must show even if no run has it.
        flags
            .values()
            .try_for_each(|flag| file.apply(&flag.settings, &mut Layers::default()))?;
        Ok(file)
    }

    /// A problem with one of the file's values.
    pub fn blame<T>(&self, value: &Spanned<T>, message: impl Display) -> Problem {
        Problem::at(&self.source, Span::new(value.span()), message)
    }

    /// The flags, in the order of the file.
    pub fn flags(&self) -> Vec<Flag> {
        self.contents
            .flags
            .iter()
            .map(|(name, flag)| Flag {
                name: name.clone(),
                requires: names(&flag.requires),
            })
            .collect()
    }

    /// Overrides settings with one of the file's tables.
    pub fn apply(&self, table: &SettingTable, layers: &mut Layers) -> Result<(), Problem> {
        let origin = Origin::File(self.source.name().into());
        table.iter().try_for_each(|(name, value)| {
            let text = value
                .get_ref()
                .as_str()
                .map_or_else(|| value.get_ref().to_string(), str::to_owned);
            layers
                .set(name, &text, &origin)
                .map_err(|error| self.blame(value, error))
        })
    }

    /// A path that the file names: beside the file, wherever the command is run.
    pub fn beside(&self, path: &Path) -> PathBuf {
        Path::new(self.source.name()).with_file_name("").join(path)
    }

    /// The same for a file that may be built in instead.
    pub fn beside_or_built_in(&self, path: &Path, extension: &str) -> PathBuf {
        let own = self.beside(path);
        if own.is_file() || own.with_added_extension(extension).is_file() {
            own
        } else {
            path.into()
        }
    }
}
