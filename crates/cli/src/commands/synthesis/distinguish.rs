//! `litmuskit distinguish`: the smallest tests on which two models differ.

use std::path::{Path, PathBuf};
use std::time::Duration;

use litmuskit_arch::Arch;
use litmuskit_toolkit::models::parse_time_limit;
use litmuskit_toolkit::synthesis::{
    Contender, Contest, Distinction, Rulebook, common_architecture,
};

use super::{DEFAULT_SIZE, Numbered, parse_architecture, size_parser};
use crate::models::{ModelOptions, Models};
use crate::shell::batch::{self, AfterResult};
use crate::shell::folder::Folder;
use crate::shell::inputs::Inputs;
use crate::shell::output::{Stdout, file_stem};
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, load_models};

const EXAMPLES: &str = "\
Exits with 1 if there is such a test, and with 0 if there is none up to the size.

Examples:
  litmuskit distinguish sc tso
  litmuskit distinguish riscv mine.cat -size 5 -o out   and keep the tests
  litmuskit distinguish riscv -without riscv.cat:27     what is that rule for?";

/// Finds the smallest tests on which two models differ
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A model: built in, or a .cat file
    first: PathBuf,
    /// Another
    #[arg(required_unless_present = "without", conflicts_with = "without")]
    second: Option<PathBuf>,
    /// In place of another, the first without this rule, as `litmuskit coverage` names it
    #[arg(long, value_name = "RULE")]
    without: Option<String>,
    /// X86, X86_64, PPC, AArch64, RISCV or C [default: the one that the models are for]
    #[arg(long, value_parser = parse_architecture)]
    arch: Option<Arch>,
    /// The most accesses in a test. Fences and dependencies are free
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SIZE, value_parser = size_parser())]
    size: usize,
    /// Keep the tests in this folder
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Another folder to look in for a model's files
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Give up after this long, and say how far the search got
    #[arg(long, value_parser = parse_time_limit, value_name = "SECONDS")]
    timeout: Option<Duration>,
    /// How many threads to use; two directions can use two [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Print the conclusion as one JSON object
    #[arg(long)]
    json: bool,
}

impl Options {
    fn load(&self, model: &Path) -> Result<Models, Problem> {
        load_models(&ModelOptions {
            model: Some(model.to_owned()),
            include: self.include.clone(),
            timeout: self.timeout,
            ..ModelOptions::default()
        })
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let first = options.load(&options.first)?;
    let second = options.second.as_ref().map(|own| options.load(own));
    let second = second.transpose()?;
    let other = second.as_ref().unwrap_or(&first);
    let arch = match options.arch {
        Some(arch) => arch,
        None => common_architecture(&[first.named_simulator()?, other.named_simulator()?])?,
    };
    let contender = |models| {
        Ok::<_, Problem>(Contender {
            name: Models::name(models, arch),
            simulator: models.simulator(arch)?,
        })
    };
    let mut contenders = [contender(&first)?, contender(other)?];
    let lacking;
    if let Some(rule) = &options.without {
        lacking = Rulebook::without(contenders[0].simulator, rule)?;
        contenders[1].simulator = &lacking;
        contenders[1].name += &format!(" without {rule}");
    }
    let folder = match &options.output {
        Some(path) => Some(Folder::create(path, "distinguish", &Inputs::default())?),
        None => None,
    };

    let contest = Contest::new(arch, contenders, first.deadline())?;
    let mut distinction = search(&contest, &options)?;
    let mut status = Status::Done;
    for error in distinction.take_errors() {
        status.report(error);
    }
    // As in the other checks, a finding outranks whatever was left undecided.
    if distinction.tests().next().is_some() {
        status = Status::Violation;
    }
    let mut out = Stdout::default();
    out.result(&distinction, options.json)?;
    out.finish()?;
    if let Some(mut folder) = folder {
        for (name, text) in distinction.tests() {
            folder.write_listed(file_stem(name) + ".litmus", text.into())?;
        }
        folder.finish_tests(status)?;
    }
    Ok(status)
}

fn search(contest: &Contest, options: &Options) -> Result<Distinction, Problem> {
    let both = [0, 1].map(|index| Numbered {
        index,
        label: "the search".into(),
    });
    let bar = progress("searching", both.len() * options.size);
    let work = |own: &Numbered| Ok(contest.direction(own.index, options.size, || bar.inc(1)));
    let mut directions = Vec::new();
    batch::in_order(&both, batch::jobs(options.jobs), work, |direction| {
        directions.push(direction?);
        Ok(AfterResult::GoOn)
    })?;
    bar.finish_and_clear();
    Ok(contest.conclude(directions))
}
