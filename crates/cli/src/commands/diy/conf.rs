//! Reads a .conf file, each line of which is a piece of `diy`'s command line.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use litmuskit_format::{Source, Span};
use litmuskit_toolkit::builtin::Shelf;

use super::options::DiySettings;
use super::unsupported::UnsupportedOptions;
use crate::shell::{Problem, System, parse_options};

/// A .conf file, and what it says.
pub(super) struct Conf {
    pub source: Source,
    pub settings: DiySettings,
}

/// One line of a .conf file.
#[derive(Parser)]
#[command(name = "diy", disable_help_flag = true, args_override_self = true)]
struct ConfLine {
    #[command(flatten)]
    settings: DiySettings,
    #[command(flatten)]
    _unsupported: UnsupportedOptions,
}

impl Conf {
    /// Reads the file of that name, or else the built-in one.
    pub fn read(name: &Path) -> Result<Self, Problem> {
        let source = Shelf::CONFIGURATIONS.find(&System, name)?;
        let mut settings = DiySettings::default();
        let mut line_start = 0;
        for line in source.text().split_inclusive('\n') {
            let comment_start = line.find('#').unwrap_or(line.len());
            let options = line[..comment_start].trim_end();
            let indentation = options.len() - options.trim_start().len();
            let span = Span::new(line_start + indentation..line_start + options.len());
            line_start += line.len();

            let words = arguments(options).into_iter().map(OsString::from);
            match parse_options::<ConfLine>(words) {
                Ok(parsed) => settings.overlay(parsed.settings),
                Err(error) => return Err(Problem::at(&source, span, in_one_line(&error))),
            }
        }
        Ok(Self { source, settings })
    }
}

/// A line as a command line: all that comes between one option and the next is one value, with or
/// without quotes.
fn arguments(line: &str) -> Vec<String> {
    let mut arguments = vec!["diy".to_owned()];
    let mut is_in_value = false;
    for word in line.split_whitespace() {
        let word = word.trim_matches(['"', '\'']);
        let is_option = word.starts_with('-');
        match arguments.last_mut() {
            Some(value) if is_in_value && !is_option => {
                value.push(' ');
                value.push_str(word);
            }
            _ => arguments.push(word.to_owned()),
        }
        is_in_value = !is_option;
    }
    arguments
}

/// clap's message without its advice on usage, and with one dash to an option, as files have them.
fn in_one_line(error: &clap::Error) -> String {
    let message = error.to_string();
    let mut lines = Vec::new();
    for line in message.lines().map(str::trim) {
        if line.starts_with("Usage") || line.starts_with("For more") {
            break;
        }
        if !line.is_empty() {
            lines.push(line.trim_start_matches("error: "));
        }
    }
    lines.join("; ").replace("'--", "'-")
}
