//! `offence`: makes tests sequentially consistent.

use crate::models::{ModelOptions, Models, in_test};
use crate::shell::batch::{self, Next};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use clap::ValueEnum;
use litmuskit_format::Span;
use litmuskit_offence::{Error, Goal, Hardened, Hardener, Technique};
use litmuskit_sim::Mode;
use serde::Serialize;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long the checks of one test may take, unless `-timeout` says otherwise.
const TIME_LIMIT: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
Examples:
  offence -technique fence -o F tests/@all           fence the fragile pairs: NAME-F
  offence -technique atom -alt -expand -o B tests    Power's mapping P, with no macros: NAME-B
  offence -technique minimal -o M Peterson.litmus    a cheapest repair, and its cost beside mapping F's
  offence -technique lock SB.litmus                  print the hardened test";

/// Makes litmus tests sequentially consistent (SC), and checks each result with the simulator.
#[derive(Debug, clap::Parser)]
#[command(name = "offence", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Options {
    /// Tests: files, folders, or indexes such as @all
    #[arg(required = true, value_name = "TESTS")]
    tests: Vec<PathBuf>,
    /// How to harden
    #[arg(long, default_value = "fence")]
    technique: Family,
    /// With -technique atom: atomic loads and fences, in place of atomic loads and stores (NAME-B,
    /// Power only)
    #[arg(long)]
    alt: bool,
    /// Write macros out
    #[arg(long)]
    expand: bool,
    /// With -technique minimal: what the repair must achieve [default: sc]
    #[arg(long)]
    goal: Option<Aim>,
    /// The folder for the tests and @all; without it, the tests are printed
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Print one JSON object a test, with its repairs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Family {
    /// Fences in fragile pairs (NAME-F)
    Fence,
    /// Atomic accesses in fragile pairs (NAME-A)
    Atom,
    /// A lock around each conflicting access (NAME-L)
    Lock,
    /// A cheapest set of fences, dependencies and acquire or release accesses (NAME-M)
    Minimal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Aim {
    /// No execution that is not SC
    Sc,
    /// The `exists` outcome cannot happen, or the `forall` holds
    Condition,
}

/// Hardens tests against the models that a command line chose.
#[derive(Debug)]
pub struct Offence<'a> {
    models: &'a Models,
    sc: Models,
    /// What a cheapest repair must achieve.
    pub goal: Goal,
    /// Whether macros are written out.
    pub expand: bool,
}

impl<'a> Offence<'a> {
    /// Restores SC, and leaves macros as they are.
    pub fn new(models: &'a Models) -> Result<Self, Problem> {
        Ok(Self {
            models,
            sc: Models::named("sc")?,
            goal: Goal::Sc,
            expand: false,
        })
    }

    fn hardener(&self, loaded: &Loaded) -> Result<Hardener<'_>, Problem> {
        let (arch, mut options) = (loaded.test.arch, self.models.options(loaded, Mode::States));
        let limit = self.models.time_limit().unwrap_or(TIME_LIMIT);
        options.deadline = crate::shell::clock::deadline_after(limit);
        let model = self.models.simulator_for(loaded)?;
        let sc = self.sc.simulator(arch)?;
        Ok(Hardener {
            model,
            sc,
            options,
            goal: self.goal,
            expand: self.expand,
        })
    }

    /// Hardens one test.
    pub fn harden(&self, loaded: &Loaded, technique: Technique) -> Result<Hardened, Problem> {
        self.models.lower(loaded)?;
        self.hardener(loaded)?
            .harden(&loaded.test, technique)
            .map_err(|error| match error {
                Error::Simulation(error) => in_test(&loaded.source)(error),
                error => Problem::at(&loaded.source, error.span(), error),
            })
    }
}

/// What was done to one test.
#[derive(Serialize)]
struct Summary {
    test: String,
    original: String,
    repairs: Vec<Repair>,
    cost: Option<u32>,
    /// For a cheapest repair, what mapping F costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    fence_cost: Option<u32>,
    /// Whether the check went past every loop.
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Serialize)]
struct Repair {
    thread: u16,
    line: usize,
    what: String,
    cost: Option<u32>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: cost {}", self.test, self.cost.unwrap_or_default())?;
        self.fence_cost
            .iter()
            .try_for_each(|cost| write!(f, " (mapping F: {cost})"))?;
        writeln!(
            f,
            "{}",
            if self.repairs.is_empty() {
                ", no repair is needed"
            } else {
                ""
            }
        )?;
        self.repairs.iter().try_for_each(
            |Repair {
                 thread,
                 line,
                 what,
                 cost,
             }| {
                writeln!(
                    f,
                    "  P{thread}, line {line}: {what} ({})",
                    cost.unwrap_or_default()
                )
            },
        )
    }
}

impl Options {
    fn technique(&self) -> Result<Technique, Problem> {
        Ok(match self.technique {
            Family::Minimal if !self.alt => Technique::Minimal,
            _ if self.goal == Some(Aim::Condition) => {
                return Err(Problem::new("-goal condition needs -technique minimal"));
            }
            Family::Atom if self.alt => Technique::AtomAlt,
            _ if self.alt => return Err(Problem::new("-alt needs -technique atom")),
            Family::Atom => Technique::Atom,
            Family::Lock => Technique::Lock,
            _ => Technique::Fence,
        })
    }
}

fn harden(
    offence: &Offence,
    technique: Technique,
    path: &Path,
) -> Result<(Hardened, Summary, Option<Problem>), Problem> {
    let loaded = Loaded::read(path)?;
    let hardened = offence.harden(&loaded, technique)?;
    let repairs = hardened.repairs.iter().map(|repair| Repair {
        thread: repair.thread.0,
        line: loaded.source.line(repair.span),
        what: repair.what.clone(),
        cost: repair.cost,
    });
    // Mapping F is only there to be compared with, so a test that it cannot harden still gets its
    // repair.
    let hardener = offence.hardener(&loaded)?;
    let fence_cost = (technique == Technique::Minimal)
        .then(|| hardener.fence_cost(&loaded.test).ok())
        .flatten();
    let summary = Summary {
        test: hardened.test.name.clone(),
        original: loaded.test.name.clone(),
        repairs: repairs.collect(),
        cost: hardened.cost(),
        fence_cost,
        complete: !hardened.bounded,
        file: None,
        text: None,
    };
    let bounded = format!(
        "{} has a loop that could be followed only to a bound, and was checked only that far",
        summary.test
    );
    let warning = hardened
        .bounded
        .then(|| Problem::at(&loaded.source, Span::default(), bounded));
    Ok((hardened, summary, warning))
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let technique = options.technique()?;
    let models = Models::for_command(&options.model)?;
    let mut status = Status::Done;
    let goal = if options.goal == Some(Aim::Condition) {
        Goal::Condition
    } else {
        Goal::Sc
    };
    let offence = Offence {
        goal,
        expand: options.expand,
        ..Offence::new(&models)?
    };
    let inputs = Inputs::expand(&options.tests, &mut status);
    // Each technique names its tests in its own way, so several can share a folder.
    let set = format!("offence {}", technique.letter());
    let create = |path| Folder::create_for_rewriting(path, &set, &inputs);
    let mut folder = options.output.as_deref().map(create).transpose()?;
    let (progress, mut out) = (
        batch::progress("hardening", inputs.tests.len()),
        Stdout::default(),
    );
    let emit = |result: Result<(Hardened, Summary, Option<Problem>), Problem>| {
        progress.inc(1);
        let Some((hardened, mut summary, warning)) = status.absorb(result) else {
            return Ok(Next::GoOn);
        };
        warning.iter().for_each(Problem::warn);
        match &mut folder {
            Some(folder) => match status.absorb(folder.write_test(&hardened.test)) {
                Some(path) => summary.file = Some(path.display().to_string()),
                None => return Ok(Next::GoOn),
            },
            None => summary.text = Some(hardened.test.to_string()),
        }
        match (&summary.text, technique) {
            _ if options.json => out.json(&summary),
            // As a comment, so that what is printed is still a test.
            (Some(text), Technique::Minimal) => out.print(format_args!(
                "{text}(*\n{}*)\n",
                summary
                    .to_string()
                    .replace("*)", "* )")
                    .replace("(*", "( *")
            )),
            (Some(text), _) => out.print(text),
            (None, Technique::Minimal) => out.print(&summary),
            (None, _) => Ok(()),
        }?;
        Ok(if out.is_unread() && folder.is_none() {
            Next::Stop
        } else {
            Next::GoOn
        })
    };
    batch::in_order(
        &inputs.tests,
        batch::jobs(options.jobs),
        |path| harden(&offence, technique, path),
        emit,
    )?;
    if let Some(folder) = folder {
        folder.finish_tests(status)?;
    }
    out.finish().map(|()| status)
}
