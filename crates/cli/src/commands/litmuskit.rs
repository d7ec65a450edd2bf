//! `litmuskit`: the commands that work on whole batches and on logs.

use crate::shell::{Problem, Status};
use clap::{Parser, Subcommand};

/// Checks programs, compilers and mappings, compares models, runs the experiment, and works with the logs of the other commands.
#[derive(Debug, Parser)]
#[command(name = "litmuskit", version)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Check(super::check::Options),
    Compile(super::translating::compile::Options),
    Mapping(super::translating::mapping::Options),
    Distinguish(super::synthesis::distinguish::Options),
    Coverage(super::synthesis::coverage::Options),
    Experiment(super::experiment::Options),
    Campaign(super::campaign::Options),
    Report(Box<super::report::Options>),
    Sum(super::sum::Options),
    Compare(super::compare::Options),
    Races(super::races::Options),
    Manuals(super::manuals::Options),
    Completions(super::manuals::Completions),
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    match options.command {
        Command::Check(options) => super::check::run(options),
        Command::Compile(options) => super::translating::compile::run(options),
        Command::Mapping(options) => super::translating::mapping::run(options),
        Command::Distinguish(options) => super::synthesis::distinguish::run(options),
        Command::Coverage(options) => super::synthesis::coverage::run(options),
        Command::Experiment(options) => super::experiment::run(options),
        Command::Campaign(options) => super::campaign::run(options),
        Command::Races(options) => super::races::run(options),
        Command::Report(options) => super::report::run(*options),
        Command::Manuals(options) => super::manuals::run(options),
        Command::Completions(options) => super::manuals::complete(options),
        Command::Sum(options) => super::sum::run(options),
        Command::Compare(options) => super::compare::run(options),
    }
}
