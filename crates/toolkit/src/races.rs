//! The pairs of accesses that race in a test, in words.

use std::fmt;

use litmuskit_report::why::RaceReport;
use litmuskit_report::words::counted;
use litmuskit_sim::Mode;
use serde::Serialize;

use crate::models::Models;
use crate::simulation::Simulation;
use crate::{Environment, Error, Loaded};

/// The races of one test.
#[derive(Debug, Serialize)]
pub struct RaceList {
    /// The test's name.
    pub test: String,
    /// Each pair of accesses that races in some execution, with a witness.
    pub races: Vec<RaceReport>,
    /// The line of a loop whose bound was reached, which makes the list partial.
    pub partial: Option<usize>,
}

impl RaceList {
    /// Finds a test's races.
    pub fn of(loaded: &Loaded, models: &Models<impl Environment>) -> Result<Self, Error> {
        let simulation = Simulation {
            loaded,
            program: models.lower(loaded)?,
            simulator: models.race_simulator_for(loaded)?,
            options: models.options(loaded, Mode::States),
        };
        let found = simulation
            .simulator
            .races(&simulation.program, &simulation.options)
            .map_err(simulation.placing())?;
        let narrator = simulation.narrator();
        Ok(Self {
            test: loaded.test.name.clone(),
            races: found.races.iter().map(|race| narrator.race(race)).collect(),
            partial: found.cut.map(|cut| loaded.source.line(cut.span)),
        })
    }
}

impl fmt::Display for RaceList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = match self.races.len() {
            0 => "no race".into(),
            count => counted(count, "race"),
        };
        write!(f, "Test {}: {count}", self.test)?;
        if let Some(line) = self.partial {
            writeln!(f, " so far")?;
            write!(
                f,
                "Partial: the loop on line {line} reached its bound; raise -unroll to see further"
            )?;
        }
        writeln!(f)?;
        for race in &self.races {
            write!(f, "\n{race}")?;
        }
        writeln!(f)
    }
}
