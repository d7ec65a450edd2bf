//! `offence`: makes tests sequentially consistent, and chooses the memory orders of C.

mod delivery;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use litmuskit_offence::{Goal, Technique};
use litmuskit_toolkit::hardening::Hardening;
use litmuskit_toolkit::revising::{Direction, revise};
use litmuskit_toolkit::subject::Subject;

use crate::models::Models;
use crate::shell::batch::{self, AfterResult};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, read_subject};
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status, System};
use delivery::Product;

const EXAMPLES: &str = "\
Examples:
  offence -technique fence -o F tests/@all           fence the fragile pairs: NAME-F
  offence -technique atom -alt -expand -o B tests    Power's mapping P, with no macros: NAME-B
  offence -technique minimal -o M Peterson.litmus    a cheapest repair, with its cost and F's
  offence -technique lock SB.litmus                  print the hardened test
  offence -technique minimal lock.c                  a diff with the cheapest orders and fences that pass
  offence -technique weakest lock.c                  a diff that lowers each order as far as it can go";

/// Makes litmus tests sequentially consistent (SC), and checks each result with the simulator.
#[derive(Debug, clap::Parser)]
#[command(name = "offence", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Options {
    /// Tests and .c programs: files, folders, or indexes such as @all
    #[arg(required = true, value_name = "TESTS")]
    tests: Vec<PathBuf>,
    /// How to harden
    #[arg(long, default_value = "fence")]
    technique: TechniqueOption,
    /// With -technique atom: atomic loads and fences, in place of atomic loads and stores (NAME-B,
    /// Power only)
    #[arg(long)]
    alt: bool,
    /// Write macros out
    #[arg(long)]
    expand: bool,
    /// With -technique minimal: what the repair must achieve [default: sc, but for a .c program
    /// condition]
    #[arg(long)]
    goal: Option<GoalOption>,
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
    model: ModelArguments,
}

/// The values of `-technique`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum TechniqueOption {
    /// Fences in fragile pairs (NAME-F)
    Fence,
    /// Atomic accesses in fragile pairs (NAME-A)
    Atom,
    /// A lock around each conflicting access (NAME-L)
    Lock,
    /// A cheapest set of fences, dependencies and acquire or release accesses (NAME-M)
    Minimal,
    /// For C: each memory order as low as `litmuskit check` lets it go
    Weakest,
}

/// The values of `-goal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum GoalOption {
    /// No execution that is not SC
    Sc,
    /// The `exists` outcome cannot happen, or the `forall` holds
    Condition,
}

/// What is to be done to each file.
#[derive(Clone, Copy)]
enum Task {
    Harden(Technique),
    Weaken,
}

impl Options {
    fn goal(&self) -> Option<Goal> {
        self.goal.map(|goal| match goal {
            GoalOption::Sc => Goal::Sc,
            GoalOption::Condition => Goal::Condition,
        })
    }

    /// The task, unless the options do not go together.
    fn task(&self) -> Result<Task, Problem> {
        if self.goal() == Some(Goal::Condition) && self.technique != TechniqueOption::Minimal {
            return Err(Problem::new("-goal condition needs -technique minimal"));
        }
        Ok(Task::Harden(match self.technique {
            TechniqueOption::Atom if self.alt => Technique::AtomAlt,
            _ if self.alt => return Err(Problem::new("-alt needs -technique atom")),
            TechniqueOption::Fence => Technique::Fence,
            TechniqueOption::Atom => Technique::Atom,
            TechniqueOption::Lock => Technique::Lock,
            TechniqueOption::Minimal => Technique::Minimal,
            TechniqueOption::Weakest if self.goal.is_none() => return Ok(Task::Weaken),
            TechniqueOption::Weakest => {
                return Err(Problem::new("-technique weakest takes no -goal"));
            }
        }))
    }
}

/// Does a task on the file at a path.
fn work_on(
    path: &Path,
    task: Task,
    goal: Option<Goal>,
    hardening: &Hardening<System>,
) -> Result<Product, Problem> {
    let subject = read_subject(path, hardening.models)?;
    let direction = match (task, &subject) {
        (Task::Weaken, _) => Direction::Lower,
        (Task::Harden(Technique::Minimal), _) if !subject.arch().is_assembly() => {
            Direction::Raise(goal)
        }
        (Task::Harden(technique), Subject::Test(loaded)) => {
            return Ok(Product::Hardened {
                repaired: Box::new(hardening.repair(loaded, technique)?),
                shows_summary: technique == Technique::Minimal,
            });
        }
        (Task::Harden(_), Subject::Program(_)) => {
            return Err(Problem::about(
                path,
                "a C program needs -technique minimal or -technique weakest",
            ));
        }
    };
    Ok(Product::Revised(revise(
        &subject,
        hardening.models,
        direction,
    )?))
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let task = options.task()?;
    let models = options.model.load()?;
    let hardening = Hardening {
        models: &models,
        sc: &Models::yardstick(),
        goal: options.goal().unwrap_or_default(),
        expand: options.expand,
    };
    let mut status = Status::Done;
    let inputs = Inputs::expand(&options.tests, &mut status);
    let mut folder = None;
    if let Some(path) = &options.output {
        // Each technique names its tests in its own way, so several can share a folder.
        let set = match task {
            Task::Harden(technique) => format!("offence {}", technique.letter()),
            Task::Weaken => "offence weakest".into(),
        };
        folder = Some(Folder::create_for_rewriting(path, &set, &inputs)?);
    }
    let bar = progress("hardening", inputs.tests.len());
    let mut out = Stdout::default();

    let work = |path: &PathBuf| work_on(path, task, options.goal(), &hardening);
    let emit = |result: Result<Product, Problem>| {
        bar.inc(1);
        let printed = result.and_then(|product| product.deliver(folder.as_mut(), options.json));
        if let Some(text) = status.absorb(printed) {
            out.print(text)?;
        }
        Ok(AfterResult::end_if(out.is_unread() && folder.is_none()))
    };
    batch::in_order(&inputs.tests, batch::jobs(options.jobs), work, emit)?;
    if let Some(folder) = folder {
        folder.finish_tests(status)?;
    }
    out.finish()?;
    Ok(status)
}
