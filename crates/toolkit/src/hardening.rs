//! Hardens tests against the models that a user chose, and says what was done to them.

use std::fmt;
use std::time::Duration;

use litmuskit_arch::Test;
use litmuskit_offence::{Goal, Hardened, Hardener, Technique};
use litmuskit_sim::Mode;
use serde::Serialize;

use crate::models::Models;
use crate::{Caution, Environment, Error, Loaded, Warning};

/// How long the checks of one test may take, unless the options say otherwise.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(120);

/// How to harden tests.
#[derive(Debug)]
pub struct Hardening<'a, E> {
    /// The models under which a hardened test must be SC.
    pub models: &'a Models<E>,
    /// Sequential consistency: a [yardstick](Models::yardstick).
    pub sc: &'a Models<E>,
    /// What a cheapest repair must achieve.
    pub goal: Goal,
    /// Whether macros are written out.
    pub expand: bool,
}

/// A hardened test, and an account of it.
#[derive(Debug)]
pub struct Repaired {
    /// The test.
    pub test: Test,
    /// What was done.
    pub summary: RepairSummary,
    /// Why its check was not complete, if it was not.
    pub warning: Option<Warning>,
}

/// What was done to one test.
#[derive(Debug, Serialize)]
pub struct RepairSummary {
    /// The name of the hardened test.
    pub test: String,
    /// The name of the test as it was given.
    pub original: String,
    /// Each change.
    pub repairs: Vec<RepairLine>,
    /// What they cost together, if each has a cost.
    pub cost: Option<u32>,
    /// For a cheapest repair, what mapping F costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence_cost: Option<u32>,
    /// Whether the check went past every loop.
    pub complete: bool,
}

/// One change to a test.
#[derive(Debug, Serialize)]
pub struct RepairLine {
    /// The thread's number.
    pub thread: u16,
    /// The line of the original's text.
    pub line: usize,
    /// The change, in words.
    pub what: String,
    /// What it costs, if changes of its kind have a cost.
    pub cost: Option<u32>,
}

impl<'a, E: Environment> Hardening<'a, E> {
    /// Restores SC, and leaves macros as they are.
    pub fn new(models: &'a Models<E>, sc: &'a Models<E>) -> Self {
        Self {
            models,
            sc,
            goal: Goal::Sc,
            expand: false,
        }
    }

    /// Hardens one test.
    pub fn harden(&self, loaded: &Loaded, technique: Technique) -> Result<Hardened, Error> {
        let hardened = self.hardener(loaded)?.harden(&loaded.test, technique);
        hardened.map_err(placing(loaded))
    }

    /// Hardens one test, and gives an account of that.
    pub fn repair(&self, loaded: &Loaded, technique: Technique) -> Result<Repaired, Error> {
        let hardener = self.hardener(loaded)?;
        let hardened = hardener
            .harden(&loaded.test, technique)
            .map_err(placing(loaded))?;
        let mut fence_cost = None;
        if technique == Technique::Minimal {
            // Mapping F is only there to be compared with, so a test that it cannot harden still
            // gets its repair.
            fence_cost = hardener.fence_cost(&loaded.test).ok();
        }
        let repairs = hardened.repairs.iter().map(|repair| RepairLine {
            thread: repair.thread.0,
            line: loaded.source.line(repair.span),
            what: repair.what.clone(),
            cost: repair.cost,
        });
        let summary = RepairSummary {
            test: hardened.test.name.clone(),
            original: loaded.test.name.clone(),
            repairs: repairs.collect(),
            cost: hardened.cost(),
            fence_cost,
            complete: !hardened.bounded,
        };
        let mut warning = None;
        if hardened.bounded {
            warning = Some(loaded.blame(Caution::CheckedToBound(summary.test.clone())));
        }
        Ok(Repaired {
            test: hardened.test,
            summary,
            warning,
        })
    }

    /// The hardener for a test. Its time limit runs from now.
    fn hardener(&self, loaded: &Loaded) -> Result<Hardener<'a>, Error> {
        // This refuses the variants whose meaning the hardener would not have.
        self.models.lower(loaded)?;
        Ok(Hardener {
            model: self.models.simulator_for(loaded)?,
            sc: self.sc.simulator_for(loaded)?,
            options: self.models.options_within(loaded, Mode::States, TIME_LIMIT),
            goal: self.goal,
            expand: self.expand,
        })
    }
}

/// For `map_err`: places an error of the hardener in the test, or in its model.
fn placing(loaded: &Loaded) -> impl Fn(litmuskit_offence::Error) -> Error {
    |error| match error {
        litmuskit_offence::Error::Simulation(error) => Error::simulating(&loaded.source)(error),
        error => Error::at(&loaded.source, error.span(), error),
    }
}

/// Prints the cost, and then each change on a line.
impl fmt::Display for RepairSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: cost {}", self.test, self.cost.unwrap_or_default())?;
        if let Some(cost) = self.fence_cost {
            write!(f, " (mapping F: {cost})")?;
        }
        if self.repairs.is_empty() {
            write!(f, ", no repair is needed")?;
        }
        writeln!(f)?;
        for repair in &self.repairs {
            writeln!(f, "  {repair}")?;
        }
        Ok(())
    }
}

impl fmt::Display for RepairLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cost = self.cost.unwrap_or_default();
        write!(
            f,
            "P{}, line {}: {} ({cost})",
            self.thread, self.line, self.what
        )
    }
}
