//! `litmuskit campaign`: runs tests under every topology preset and profile of flags that they
//! admit.

mod execute;
mod file;
mod header;
mod listing;
mod matrix;
mod rehashed;
mod upgrade;

use std::path::{Path, PathBuf};

use litmuskit_runner::settings::Layers;
use litmuskit_runner::{Shape, Topology};
use litmuskit_toolkit::builtin::Shelf;

use crate::hardware::SettingOptions;
use crate::shell::{Problem, Status, System};
use execute::Campaign;
use file::CampaignFile;
use matrix::Matrix;

const EXAMPLES: &str = "\
Examples:
  litmuskit campaign levers -o runs                 a built-in campaign over the experiment
  litmuskit campaign gauntlet -list -host 4s16c2t   the cells that a larger machine would run";

/// Runs a matrix of tests, topology presets and flag profiles, and tabulates the sum.
///
/// Started again, it goes on after the last run that finished.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A campaign file, or the name of one built in
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The folder for the logs [default: the campaign's name]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the cells, and why any is skipped, instead of running them
    #[arg(long)]
    list: bool,
    /// Plan for a machine of this shape, such as 2s8c2t: with -list, or the one that is launched
    #[arg(long, value_name = "SHAPE")]
    host: Option<Shape>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingOptions,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let file = CampaignFile::parse(Shelf::CAMPAIGNS.find(&System, &options.file)?)?;
    let layers = layers(&file, options.settings)?;
    let is_remote = !layers.settings().launch.is_empty();
    if !options.list && is_remote != options.host.is_some() {
        return Err(Problem::new(
            "-host describes the machine that a launch command reaches: give both, or neither",
        ));
    }
    let machine = match options.host {
        Some(shape) => Topology::described(shape),
        None => Topology::host(),
    };
    let mut status = Status::Done;
    let matrix = Matrix::new(&file, &machine, &mut status)?;
    let runs = matrix.runs(&file.prefix());
    if options.list {
        listing::list(&matrix, &runs, options.json)?;
        return Ok(status);
    }

    let campaign = Campaign {
        file: &file,
        matrix: &matrix,
        runs: &runs,
        layers: &layers,
    };
    let name = file.name();
    let path = options.output.as_deref().unwrap_or(Path::new(&name));
    campaign.execute(path, options.json, status)
}

/// The settings that all runs start from. The file's machine comes before those of the command
/// line, and its own settings after them.
fn layers(file: &CampaignFile, mut options: SettingOptions) -> Result<Layers, Problem> {
    if let Some(machine) = &file.contents.mach {
        let path = file.beside_or_built_in(machine, Shelf::MACHINES);
        options.machines.insert(0, path);
    }
    let mut layers = Layers::default();
    options.apply_machines(&mut layers)?;
    file.apply(&file.contents.settings, &mut layers)?;
    options.apply_command_line(&mut layers)?;
    Ok(layers)
}
