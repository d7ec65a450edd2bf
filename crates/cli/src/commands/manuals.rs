//! `litmuskit manuals` and `litmuskit completions`: man pages and shell completions, made from the
//! options.

use crate::shell::folder::Folder;
use crate::shell::inputs::Inputs;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use clap::{Command, CommandFactory};
use std::path::PathBuf;

/// Writes a man page for every command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  litmuskit manuals -o ~/.local/share/man/man1")]
pub struct Options {
    /// The folder to write in
    #[arg(short, value_name = "DIR")]
    output: PathBuf,
}

/// Prints a script that completes the options of all five commands
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(litmuskit completions bash)")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

fn commands() -> [Command; 5] {
    [
        super::diy::Options::command(),
        super::memevents::Options::command(),
        super::offence::Options::command(),
        super::litmus::Options::command(),
        super::litmuskit::Options::command(),
    ]
}

/// Writes the man pages.
pub fn run(options: Options) -> Result<Status, Problem> {
    let mut folder = Folder::create(&options.output, "manuals", &Inputs::default())?;
    for command in commands() {
        let mut command = command.disable_help_subcommand(true);
        command.build();
        let subcommands = command.get_subcommands().filter(|page| !page.is_hide_set());
        for page in std::iter::once(&command).chain(subcommands) {
            let manual = clap_mangen::Man::new(page.clone());
            let mut text = Vec::new();
            manual.render(&mut text).map_err(Problem::new)?;
            folder.write(&manual.get_filename(), text)?;
        }
    }
    folder.finish(Status::Done)?;
    Ok(Status::Done)
}

/// Prints the completions.
pub fn complete(options: Completions) -> Result<Status, Problem> {
    let mut script = Vec::new();
    for mut command in commands() {
        let name = command.get_name().to_string();
        clap_complete::generate(options.shell, &mut command, name, &mut script);
    }
    let mut out = Stdout::default();
    out.print(String::from_utf8_lossy(&script))?;
    out.finish()?;
    Ok(Status::Done)
}
