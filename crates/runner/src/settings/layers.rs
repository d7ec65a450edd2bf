//! Builds settings from layers of `key = value` text, remembering where each value came from.

use std::collections::BTreeMap;
use std::fmt;

use super::Settings;
use super::keys::{KEYS, Key, WITHOUT_EFFECT};

/// The only setting that starts a program, which a test must therefore never give.
const LAUNCH: &str = "launch_command";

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
    #[error("a test cannot set {LAUNCH}")]
    LaunchInTest,
}

/// Settings under construction. Clone it to apply a test's own layer, so that the batch's stays as
/// it was.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    settings: Settings,
    origins: BTreeMap<&'static str, Origin>,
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
        let Some(key) = KEYS
            .iter()
            .find(|key| key.name == name || key.aliases.contains(&name.as_str()))
        else {
            let group = WITHOUT_EFFECT
                .iter()
                .find(|(names, _)| names.contains(&name.as_str()));
            let (_, reason) = group.ok_or_else(|| SettingError::Unknown(name.clone()))?;
            self.without_effect.insert(name, reason);
            return Ok(());
        };
        if key.name == LAUNCH && *origin == Origin::Test {
            return Err(SettingError::LaunchInTest);
        }
        // A command has quoting of its own.
        let value = if key.name == LAUNCH {
            value.trim()
        } else {
            value.trim().trim_matches(['"', '\''])
        };
        (key.set)(&mut self.settings, value).map_err(|expected| SettingError::Value {
            key: key.name,
            value: value.into(),
            expected,
        })?;
        self.origins.insert(key.name, origin.clone());
        // A count asked for in a later layer must win over a time from an earlier one.
        let is_count = matches!(key.name, "size_of_test" | "number_of_run");
        if is_count && self.settings.time.is_some() && self.origins.get("time") != Some(origin) {
            self.settings.time = None;
            self.origins.insert("time", origin.clone());
        }
        Ok(())
    }

    /// Applies the variables named `LITMUS_` and a key in capitals; an error comes with its
    /// variable's name.
    pub fn environment(
        &mut self,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<(), (String, SettingError)> {
        for key in KEYS {
            let variable = format!("LITMUS_{}", key.name.to_ascii_uppercase());
            if let Some(value) = lookup(&variable).filter(|value| !value.is_empty()) {
                self.set(key.name, &value, &Origin::Environment)
                    .map_err(|error| (variable, error))?;
            }
        }
        Ok(())
    }

    /// Applies a machine file; an error comes with its line number, from 1.
    pub fn machine_file(&mut self, name: &str, text: &str) -> Result<(), (usize, SettingError)> {
        let origin = Origin::File(name.into());
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let line = line.replace(char::is_whitespace, " ");
            // A `#` inside a word, as a launch command may hold, starts no comment.
            let line = line
                .split_once(" #")
                .map_or(line.as_str(), |(before, _)| before)
                .trim();
            if !line.is_empty() && !line.starts_with('#') {
                self.assignment(line, &origin)
                    .map_err(|error| (number, error))?;
            }
        }
        Ok(())
    }

    /// Applies a list such as `time=2 layout=line`, as in a test's `Settings=` line.
    pub fn assignments(&mut self, text: &str, origin: &Origin) -> Result<(), SettingError> {
        let text = text.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let words = text
            .split(|c: char| c.is_whitespace() || c == ';')
            .map(|word| word.trim_end_matches(','));
        words
            .filter(|word| !word.is_empty())
            .try_for_each(|word| self.assignment(word, origin))
    }

    fn assignment(&mut self, text: &str, origin: &Origin) -> Result<(), SettingError> {
        let (name, value) = text
            .split_once('=')
            .ok_or_else(|| SettingError::Syntax(text.into()))?;
        self.set(name, value, origin)
    }

    /// Every setting with its value and origin.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, String, &Origin)> {
        let origin = |key: &Key| self.origins.get(key.name).unwrap_or(&Origin::BuiltIn);
        KEYS.iter()
            .map(move |key| (key.name, (key.get)(&self.settings), origin(key)))
    }

    /// The settings that were given, in the syntax of [`assignments`](Self::assignments), but for
    /// the launch command.
    pub fn given(&self) -> String {
        let given = self
            .values()
            .filter(|(name, ..)| self.origins.contains_key(name) && *name != LAUNCH);
        given
            .map(|(name, value, _)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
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
        assert_eq!(
            (batch.avail, batch.size, batch.runs, batch.time),
            (4, 5000, 1_000_000, None)
        );
        assert_eq!(batch.levers.layout, None);
        assert_eq!(
            (own.settings().levers.layout, &own.settings().cpus),
            (Some(Layout::Line), &vec![0, 2, 3])
        );
        let origin = |name| {
            own.values()
                .find(|value| value.0 == name)
                .unwrap()
                .2
                .to_string()
        };
        assert_eq!(
            ["avail", "number_of_run", "layout", "seed"].map(origin),
            ["m.cfg", "command line", "test header", "built-in"]
        );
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
        for (key, a, b, c) in itertools::iproduct!(
            KEYS.iter().filter(|key| key.name != LAUNCH),
            parts,
            parts,
            &parts[..9]
        ) {
            let (mut layers, mut copy) = (Layers::default(), Layers::default());
            if layers
                .set(key.name, &[a, b, c].concat(), &Origin::CommandLine)
                .is_ok()
            {
                copy.assignments(&layers.given(), &Origin::CommandLine)
                    .unwrap();
                assert_eq!(copy.settings(), layers.settings());
            }
        }
    }

    #[test]
    fn bad_settings_are_refused() {
        let mut layers = Layers::default();
        assert_eq!(
            layers.machine_file("m", "\navial = 2"),
            Err((2, SettingError::Unknown("avial".into())))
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
            Err(SettingError::LaunchInTest)
        );
    }
}
