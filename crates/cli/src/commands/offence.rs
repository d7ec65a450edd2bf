//! `offence`: makes tests sequentially consistent.

use std::path::PathBuf;

use clap::ValueEnum;
use litmuskit_arch::Test;
use litmuskit_offence::{Goal, Technique};
use litmuskit_toolkit::hardening::{Hardening, RepairSummary, Repaired};
use serde::Serialize;

use crate::models::Models;
use crate::shell::batch::{self, AfterResult};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, read_test};
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Status, warn};

const EXAMPLES: &str = "\
Examples:
  offence -technique fence -o F tests/@all           fence the fragile pairs: NAME-F
  offence -technique atom -alt -expand -o B tests    Power's mapping P, with no macros: NAME-B
  offence -technique minimal -o M Peterson.litmus    a cheapest repair, with its cost and F's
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
    technique: TechniqueOption,
    /// With -technique atom: atomic loads and fences, in place of atomic loads and stores (NAME-B,
    /// Power only)
    #[arg(long)]
    alt: bool,
    /// Write macros out
    #[arg(long)]
    expand: bool,
    /// With -technique minimal: what the repair must achieve [default: sc]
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
}

/// The values of `-goal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum GoalOption {
    /// No execution that is not SC
    Sc,
    /// The `exists` outcome cannot happen, or the `forall` holds
    Condition,
}

impl Options {
    fn goal(&self) -> Goal {
        match self.goal {
            None | Some(GoalOption::Sc) => Goal::Sc,
            Some(GoalOption::Condition) => Goal::Condition,
        }
    }

    /// The technique, unless the options do not go together.
    fn technique(&self) -> Result<Technique, Problem> {
        if self.goal() == Goal::Condition && self.technique != TechniqueOption::Minimal {
            return Err(Problem::new("-goal condition needs -technique minimal"));
        }
        match self.technique {
            TechniqueOption::Atom if self.alt => Ok(Technique::AtomAlt),
            _ if self.alt => Err(Problem::new("-alt needs -technique atom")),
            TechniqueOption::Fence => Ok(Technique::Fence),
            TechniqueOption::Atom => Ok(Technique::Atom),
            TechniqueOption::Lock => Ok(Technique::Lock),
            TechniqueOption::Minimal => Ok(Technique::Minimal),
        }
    }
}

/// Where a hardened test goes.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Delivery {
    /// It has been written in the file at this path.
    File(String),
    /// This text is to be printed.
    Text(String),
}

/// A line of `-json`.
#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    summary: &'a RepairSummary,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let technique = options.technique()?;
    let models = options.model.load()?;
    let hardening = Hardening {
        models: &models,
        sc: &Models::yardstick(),
        goal: options.goal(),
        expand: options.expand,
    };
    let mut status = Status::Done;
    let inputs = Inputs::expand(&options.tests, &mut status);
    let mut folder = None;
    if let Some(path) = &options.output {
        // Each technique names its tests in its own way, so several can share a folder.
        let set = format!("offence {}", technique.letter());
        folder = Some(Folder::create_for_rewriting(path, &set, &inputs)?);
    }
    let bar = progress("hardening", inputs.tests.len());
    let mut out = Stdout::default();

    let work = |path: &PathBuf| Ok(hardening.repair(&read_test(path)?, technique)?);
    let emit = |result: Result<Repaired, Problem>| {
        bar.inc(1);
        let Some(repaired) = status.absorb(result) else {
            return Ok(AfterResult::GoOn);
        };
        if let Some(warning) = repaired.warning {
            warn(warning);
        }
        let Some(delivery) = status.absorb(deliver(&repaired.test, folder.as_mut())) else {
            return Ok(AfterResult::GoOn);
        };
        let summary = &repaired.summary;
        if options.json {
            let delivery = &delivery;
            out.json(&JsonLine { summary, delivery })?;
        } else {
            out.print(in_words(summary, delivery, technique))?;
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

/// Writes a test in the folder, if there is one.
fn deliver(test: &Test, folder: Option<&mut Folder>) -> Result<Delivery, Problem> {
    let Some(folder) = folder else {
        return Ok(Delivery::Text(test.to_string()));
    };
    let path = folder.write_test(test)?;
    Ok(Delivery::File(path.display().to_string()))
}

/// What is printed for one test. Only a cheapest repair comes with its summary.
fn in_words(summary: &RepairSummary, delivery: Delivery, technique: Technique) -> String {
    match (delivery, technique) {
        (Delivery::Text(text), Technique::Minimal) => {
            // The summary is a comment, so that what is printed is still a test.
            let comment = summary
                .to_string()
                .replace("*)", "* )")
                .replace("(*", "( *");
            format!("{text}(*\n{comment}*)\n")
        }
        (Delivery::Text(text), _) => text,
        (Delivery::File(_), Technique::Minimal) => summary.to_string(),
        (Delivery::File(_), _) => String::new(),
    }
}
