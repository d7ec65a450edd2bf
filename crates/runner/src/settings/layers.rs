//! Builds settings from layers of `key = value` text, remembering where each value came from.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use super::Settings;
use super::keys::{KEYS, Key, WITHOUT_EFFECT};
use super::values::print_command;

/// The setting that names the compiler.
const COMPILER: &str = "cc";
/// The settings that start a program, which a test must therefore never give.
const COMMANDS: [&str; 2] = ["launch_command", COMPILER];

/// Where a value came from. Callers apply the layers in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Nothing set it.
    BuiltIn,
    /// A `LITMUS_` variable.
    Environment,
    /// A machine file or campaign file, by name.
    File(String),
    /// An option.
    CommandLine,
    /// The `Settings=` line of the test being run.
    Test,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Origin::BuiltIn => "built-in",
            Origin::Environment => "environment",
            Origin::File(name) => name,
            Origin::CommandLine => "command line",
            Origin::Test => "test header",
        })
    }
}

/// A setting that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// No such key.
    #[error("unknown setting `{0}`; `litmus -show-settings` lists them")]
    Unknown(String),
    /// The key does not take that value.
    #[error("`{value}` is no value for {key}: expected {expected}")]
    Value {
        /// The setting.
        key: &'static str,
        /// What it was given.
        value: String,
        /// What it takes.
        expected: String,
    },
    /// The text has no `=`.
    #[error("expected `key = value`, found `{0}`")]
    Syntax(String),
    /// A test tried to choose a command to run.
    #[error("a test cannot set {0}")]
    CommandInTest(&'static str),
}

/// An environment variable that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable}: {error}")]
pub struct VariableError {
    /// Its name.
    pub variable: String,
    /// What is wrong with it.
    pub error: SettingError,
}

/// A line of a machine file that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {error}")]
pub struct LineError {
    /// Its number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub error: SettingError,
}

/// One setting as it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingValue<'a> {
    /// Its name in a machine file.
    pub name: &'static str,
    /// Its value, as a machine file would give it.
    pub value: String,
    /// Where that came from.
    pub origin: &'a Origin,
}

/// Settings under construction. Clone it to apply a test's own layer, so that the batch's stays as
/// it was.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    settings: Settings,
    /// The origin of each setting that has been given.
    origins: BTreeMap<&'static str, Origin>,
    /// Those of litmus7's settings that have been given, each with the reason why it means nothing.
    without_effect: BTreeMap<String, &'static str>,
}

impl Layers {
    /// The values so far.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Overrides one setting.
    pub fn set(&mut self, name: &str, value: &str, origin: &Origin) -> Result<(), SettingError> {
        let name = name.trim().to_ascii_lowercase().replace('-', "_");
        let Some(key) = Key::named(&name) else {
            return self.ignore(name);
        };
        let is_command = COMMANDS.contains(&key.name);
        if is_command && *origin == Origin::Test {
            return Err(SettingError::CommandInTest(key.name));
        }
        let mut value = value.trim();
        // A command has quoting of its own.
        if !is_command {
            value = value.trim_matches(['"', '\'']);
        }
        if let Err(expected) = (key.set)(&mut self.settings, value) {
            return Err(SettingError::Value {
                key: key.name,
                value: value.into(),
                expected: expected.0,
            });
        }
        self.origins.insert(key.name, origin.clone());

        // A count asked for in a later layer must win over a time from an earlier one.
        let is_count = matches!(key.name, "size_of_test" | "number_of_run");
        let has_earlier_time =
            self.settings.time.is_some() && self.origins.get("time") != Some(origin);
        if is_count && has_earlier_time {
            self.settings.time = None;
            self.origins.insert("time", origin.clone());
        }
        Ok(())
    }

    /// Notes a name that is no key of ours, provided that it is one of litmus7's.
    fn ignore(&mut self, name: String) -> Result<(), SettingError> {
        let mut groups = WITHOUT_EFFECT.iter();
        let Some(group) = groups.find(|group| group.names.contains(&name.as_str())) else {
            return Err(SettingError::Unknown(name));
        };
        self.without_effect.insert(name, group.reason);
        Ok(())
    }

    /// Applies the variables named `LITMUS_` and a key in capitals. An empty one counts as unset.
    pub fn environment(
        &mut self,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<(), VariableError> {
        for key in KEYS {
            let variable = format!("LITMUS_{}", key.name.to_ascii_uppercase());
            let value = lookup(&variable).unwrap_or_default();
            if !value.is_empty() {
                self.set(key.name, &value, &Origin::Environment)
                    .map_err(|error| VariableError { variable, error })?;
            }
        }
        Ok(())
    }

    /// Applies the text of the machine file called `name`.
    pub fn machine_file(&mut self, name: &str, text: &str) -> Result<(), LineError> {
        let origin = Origin::File(name.into());
        let text = text.trim_start_matches('\u{feff}');
        for (index, line) in text.lines().enumerate() {
            let line = line.replace(char::is_whitespace, " ");
            // A `#` inside a word, as a launch command may hold, starts no comment.
            let end = line.find(" #").unwrap_or(line.len());
            let entry = line[..end].trim();
            if entry.is_empty() || entry.starts_with('#') {
                continue;
            }
            if let Err(error) = self.assignment(entry, &origin) {
                let line = index + 1;
                return Err(LineError { line, error });
            }
        }
        Ok(())
    }

    /// Applies a list such as `time=2 layout=line`, as in a test's `Settings=` line.
    pub fn assignments(&mut self, text: &str, origin: &Origin) -> Result<(), SettingError> {
        // With no space left around any `=`, each word is one assignment.
        let text = text.split('=').map(str::trim).join("=");
        for word in text.split(|c: char| c.is_whitespace() || c == ';') {
            let word = word.trim_end_matches(',');
            if !word.is_empty() {
                self.assignment(word, origin)?;
            }
        }
        Ok(())
    }

    fn assignment(&mut self, text: &str, origin: &Origin) -> Result<(), SettingError> {
        let Some((name, value)) = text.split_once('=') else {
            return Err(SettingError::Syntax(text.into()));
        };
        self.set(name, value, origin)
    }

    /// Every setting.
    pub fn values(&self) -> impl Iterator<Item = SettingValue<'_>> {
        KEYS.iter().map(|key| SettingValue {
            name: key.name,
            value: (key.get)(&self.settings),
            origin: self.origins.get(key.name).unwrap_or(&Origin::BuiltIn),
        })
    }

    /// The settings that were given, in the syntax of [`assignments`](Self::assignments), but for
    /// the commands.
    pub fn given(&self) -> String {
        self.values()
            .filter(|setting| self.origins.contains_key(setting.name))
            .filter(|setting| !COMMANDS.contains(&setting.name))
            .map(|setting| format!("{}={}", setting.name, setting.value))
            .join(" ")
    }

    /// The compiler's command as a machine file would write it, if one was given.
    pub fn given_compiler(&self) -> Option<String> {
        let was_given = self.origins.contains_key(COMPILER);
        was_given.then(|| print_command(&self.settings.compiler))
    }

    /// Overrides the compiler with what [`given_compiler`](Self::given_compiler) gave elsewhere.
    pub fn set_compiler(&mut self, command: &str) -> Result<(), SettingError> {
        self.set(COMPILER, command, &Origin::CommandLine)
    }

    /// litmus7's settings that were given and mean nothing here, each once, with the reason.
    pub fn without_effect(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.without_effect
            .iter()
            .map(|(name, reason)| (name.as_str(), *reason))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::settings::Layout;

    #[test]
    fn later_layers_win_and_are_remembered() {
        let mut layers = Layers::default();
        layers
            .environment(|name| matches!(name, "LITMUS_TIME" | "LITMUS_AVAIL").then(|| "2".into()))
            .unwrap();
        assert_eq!(layers.settings().time, Some(Duration::from_secs(2)));
        layers
            .machine_file(
                "m.cfg",
                "\u{feff}# a board\r\nAvail\u{a0}=\t4 # all\r\n\r\nsize_of_test = 5k",
            )
            .unwrap();
        layers.set("r", "1M", &Origin::CommandLine).unwrap();
        let mut own = layers.clone();
        own.assignments("layout = line, procs=0,2-3", &Origin::Test)
            .unwrap();

        let batch = layers.settings();
        assert_eq!(batch.avail, 4);
        assert_eq!(batch.size, 5000);
        assert_eq!(batch.runs, 1_000_000);
        assert_eq!(batch.time, None);
        assert_eq!(batch.levers.layout, None);
        assert_eq!(own.settings().levers.layout, Some(Layout::Line));
        assert_eq!(own.settings().cpus, [0, 2, 3]);

        let origin = |name| {
            let setting = own.values().find(|setting| setting.name == name);
            setting.unwrap().origin.to_string()
        };
        assert_eq!(origin("avail"), "m.cfg");
        assert_eq!(origin("number_of_run"), "command line");
        assert_eq!(origin("layout"), "test header");
        assert_eq!(origin("seed"), "built-in");
    }

    #[test]
    fn given_settings_survive_a_round_trip() {
        let mut layers = Layers::default();
        layers
            .assignments(
                "s=7 time=0.25 p=1,3 fold=always until_seen=true seed=9",
                &Origin::CommandLine,
            )
            .unwrap();
        assert_survives_a_round_trip(&layers);
    }

    fn assert_survives_a_round_trip(layers: &Layers) {
        let mut copy = Layers::default();
        copy.assignments(&layers.given(), &Origin::CommandLine)
            .unwrap();
        assert_eq!(copy.settings(), layers.settings());
    }

    #[test]
    fn litmus7_settings_are_reported_once() {
        let mut layers = Layers::default();
        layers
            .machine_file("m", "stride = 1\nstride = 2\nsmt_mode = end")
            .unwrap();
        assert_eq!(
            layers
                .without_effect()
                .map(|(name, _)| name)
                .collect::<Vec<_>>(),
            ["smt_mode", "stride"]
        );
    }

    #[test]
    fn any_value_is_refused_or_survives_a_round_trip() {
        let parts = [
            "",
            "0",
            "1",
            "-",
            "k",
            "G",
            "0x",
            ",",
            ".",
            "e",
            "é",
            "s",
            "c",
            "t",
            "65535",
            "18446744073709551615",
        ];
        let keys = KEYS.iter().filter(|key| !COMMANDS.contains(&key.name));
        for (key, start, middle, end) in itertools::iproduct!(keys, parts, parts, &parts[..9]) {
            let value = [start, middle, end].concat();
            let mut layers = Layers::default();
            if layers.set(key.name, &value, &Origin::CommandLine).is_ok() {
                assert_survives_a_round_trip(&layers);
            }
        }
    }

    #[test]
    fn bad_settings_are_refused() {
        let mut layers = Layers::default();
        assert_eq!(
            layers.machine_file("m", "\navial = 2"),
            Err(LineError {
                line: 2,
                error: SettingError::Unknown("avial".into())
            })
        );
        for bad in [
            "s=0",
            "time=-1",
            "time=nan",
            "batch=99999",
            "p=3-1",
            "layout=wide",
            "r=99999999999G",
        ] {
            assert!(
                matches!(
                    layers.assignments(bad, &Origin::Test),
                    Err(SettingError::Value { .. })
                ),
                "{bad}"
            );
        }
        assert_eq!(
            layers.assignments("launch_command=sh", &Origin::Test),
            Err(SettingError::CommandInTest("launch_command"))
        );
    }
}
