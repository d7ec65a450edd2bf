//! The options that choose a machine and its settings, shared by every command that runs tests.

use crate::shell::{Problem, builtin};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use litmuskit_format::{Source, Span};
use litmuskit_runner::settings::{KEYS, Layers, Origin, WITHOUT_EFFECT};
use std::path::PathBuf;

const HEADING: &str = "Settings";

/// `-mach`, and an option for each setting.
#[derive(Clone, Debug, Default)]
pub struct SettingOptions {
    /// The machine files, in order.
    pub machines: Vec<PathBuf>,
    given: Vec<(&'static str, String)>,
}

impl SettingOptions {
    /// The batch's settings: built-in, then environment, machine files and command line.
    pub fn layers(&self) -> Result<Layers, Problem> {
        self.layers_over(Layers::default(), |_| Ok(()))
    }

    /// The same over a command's own defaults, and with one more layer just below the command line.
    pub fn layers_over(
        &self,
        mut layers: Layers,
        layer: impl FnOnce(&mut Layers) -> Result<(), Problem>,
    ) -> Result<Layers, Problem> {
        let variable = |name: &str| std::env::var(name).ok();
        layers
            .environment(variable)
            .map_err(|(name, error)| Problem::new(format!("{name}: {error}")))?;
        for machine in &self.machines {
            let file = builtin::find("machine", machine, "machines", "cfg")?;
            let placed = |(line, error)| Problem::at(&file, line_span(&file, line), error);
            layers
                .machine_file(file.name(), file.text())
                .map_err(placed)?;
        }
        layer(&mut layers)?;
        for (name, value) in &self.given {
            layers
                .set(name, value, &Origin::CommandLine)
                .map_err(Problem::new)?;
        }
        Ok(layers)
    }
}

/// The span of a line, counted from 1.
pub fn line_span(file: &Source, line: usize) -> Span {
    let mut lines = file.text().split_inclusive('\n');
    let start: usize = lines.by_ref().take(line - 1).map(str::len).sum();
    Span::new(start..start + lines.next().map_or(0, |text| text.trim_end().len()))
}

fn names_without_effect() -> impl Iterator<Item = &'static str> {
    WITHOUT_EFFECT
        .iter()
        .flat_map(|(names, _)| names.iter().copied())
}

impl Args for SettingOptions {
    fn augment_args(command: Command) -> Command {
        let machine = Arg::new("mach")
            .long("mach")
            .value_name("NAME")
            .value_parser(value_parser!(PathBuf));
        let help = "Read settings from a machine file, or from one built in";
        let machine = machine
            .action(ArgAction::Append)
            .help(help)
            .help_heading(HEADING);
        let settings = KEYS.iter().map(|key| {
            let arg = Arg::new(key.name)
                .long(key.name.replace('_', "-"))
                .help(key.help)
                .help_heading(HEADING);
            let arg = arg
                .action(ArgAction::Set)
                .overrides_with(key.name)
                .aliases(key.name.contains('_').then_some(key.name));
            let arg = key
                .aliases
                .iter()
                .fold(arg, |arg, alias| match alias.as_bytes() {
                    [letter] => arg.short(*letter as char),
                    _ => arg.alias(alias),
                });
            if key.value.is_empty() {
                arg.num_args(0).default_missing_value("true")
            } else {
                arg.value_name(key.value)
            }
        });
        let others = names_without_effect()
            .map(|name| Arg::new(name).long(name).overrides_with(name).hide(true));
        command.arg(machine).args(settings).args(others)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let names = KEYS
            .iter()
            .map(|key| key.name)
            .chain(names_without_effect());
        Ok(Self {
            machines: matches
                .get_many("mach")
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            given: names
                .filter_map(|name| Some((name, matches.get_one::<String>(name)?.clone())))
                .collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
