//! Gathers the runner's settings from the environment, machine files, options and a test's header.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use litmuskit_format::{Source, Span};
use litmuskit_runner::settings::{KEYS, Key, Layers, Origin, WITHOUT_EFFECT};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::builtin::Shelf;

use crate::shell::{Problem, System};

const HEADING: &str = "Settings";
const MACHINE_OPTION: &str = "mach";

/// The header line in which a test overrides settings.
const SETTINGS_LINE: &str = "Settings";

/// A setting that a command line gives.
#[derive(Clone, Debug)]
struct GivenSetting {
    name: &'static str,
    value: String,
}

/// `-mach`, and an option for each setting.
#[derive(Clone, Debug, Default)]
pub struct SettingOptions {
    /// The machine files, in order.
    pub machines: Vec<PathBuf>,
    given: Vec<GivenSetting>,
}

impl SettingOptions {
    /// The batch's settings: built-in, then environment, machine files and command line.
    pub fn layers(&self) -> Result<Layers, Problem> {
        let mut layers = Layers::default();
        self.apply_machines(&mut layers)?;
        self.apply_command_line(&mut layers)?;
        Ok(layers)
    }

    /// Applies the environment, and then the machine files.
    pub fn apply_machines(&self, layers: &mut Layers) -> Result<(), Problem> {
        let variable = |name: &str| std::env::var(name).ok();
        layers.environment(variable).map_err(Problem::new)?;
        for machine in &self.machines {
            let file = Shelf::MACHINES.find(&System, machine)?;
            if let Err(fault) = layers.machine_file(file.name(), file.text()) {
                return Err(Problem::at(
                    &file,
                    line_span(&file, fault.line),
                    fault.error,
                ));
            }
        }
        Ok(())
    }

    /// Applies the options, which is the last step for a batch.
    pub fn apply_command_line(&self, layers: &mut Layers) -> Result<(), Problem> {
        for GivenSetting { name, value } in &self.given {
            layers
                .set(name, value, &Origin::CommandLine)
                .map_err(Problem::new)?;
        }
        Ok(())
    }
}

/// The settings for one test: the batch's, which stay as they are, under the test's own.
pub fn test_layers(batch: &Layers, loaded: &Loaded) -> Result<Layers, Problem> {
    let mut layers = batch.clone();
    let text = loaded.test.info(SETTINGS_LINE).unwrap_or_default();
    let Err(error) = layers.assignments(text, &Origin::Test) else {
        return Ok(layers);
    };
    // A test does not keep the places of its header's lines, so this one is looked for again.
    let mut lines = loaded.source.text().lines();
    let index = lines.position(|line| line.contains('=') && line.contains(text));
    let span = line_span(&loaded.source, index.unwrap_or(0) + 1);
    Err(Problem::at(&loaded.source, span, error))
}

/// The span of a line, counted from 1.
fn line_span(file: &Source, line: usize) -> Span {
    let mut lines = file.text().split_inclusive('\n');
    let start: usize = lines.by_ref().take(line - 1).map(str::len).sum();
    let text = lines.next().unwrap_or_default().trim_end();
    Span::new(start..start + text.len())
}

fn names_without_effect() -> impl Iterator<Item = &'static str> {
    WITHOUT_EFFECT
        .iter()
        .flat_map(|group| group.names.iter().copied())
}

/// The option for a setting. It may be given several times, and the last counts.
fn option_for(key: &'static Key) -> Arg {
    let mut option = Arg::new(key.name)
        .long(key.name.replace('_', "-"))
        .help(key.help)
        .help_heading(HEADING)
        .action(ArgAction::Set)
        .overrides_with(key.name);
    if key.name.contains('_') {
        option = option.alias(key.name);
    }
    for alias in key.aliases {
        option = match alias.as_bytes() {
            [letter] => option.short(char::from(*letter)),
            _ => option.alias(alias),
        };
    }
    if key.value.is_empty() {
        option.num_args(0).default_missing_value("true")
    } else {
        option.value_name(key.value)
    }
}

impl Args for SettingOptions {
    fn augment_args(command: Command) -> Command {
        let machine = Arg::new(MACHINE_OPTION)
            .long(MACHINE_OPTION)
            .value_name("NAME")
            .value_parser(value_parser!(PathBuf))
            .action(ArgAction::Append)
            .help("Read settings from a machine file, or from one built in")
            .help_heading(HEADING);
        // Some of these give options to a compiler, as `-ccopts -O2` does.
        let hidden = |name| {
            let option = Arg::new(name).long(name).overrides_with(name);
            option.allow_hyphen_values(true).hide(true)
        };
        command
            .arg(machine)
            .args(KEYS.iter().map(option_for))
            .args(names_without_effect().map(hidden))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Self::default();
        if let Some(machines) = matches.get_many(MACHINE_OPTION) {
            options.machines = machines.cloned().collect();
        }
        let names_with_effect = KEYS.iter().map(|key| key.name);
        for name in names_with_effect.chain(names_without_effect()) {
            if let Some(value) = matches.get_one::<String>(name) {
                let value = value.clone();
                options.given.push(GivenSetting { name, value });
            }
        }
        Ok(options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
