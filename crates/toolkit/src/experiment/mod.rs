//! The experiment: tests that require SC, their hardened forms, and how much each is run.

mod schedule;

use litmuskit_arch::Test;
use litmuskit_format::log::{Origin, Record, Sum};
use litmuskit_offence::Technique;
use litmuskit_sim::Mode;

pub use schedule::{Amount, Testbed, run_family};

use crate::hardening::Hardening;
use crate::logs::Log;
use crate::models::Models;
use crate::{Cause, Environment, Error, Loaded};

/// An initial test and its hardened forms.
#[derive(Debug)]
pub struct TestFamily {
    /// The initial test, whose condition requires SC.
    pub initial: Loaded,
    /// Its forms, in the order of the tables.
    pub hardened: Vec<HardenedForm>,
}

/// An initial test as one technique has hardened it.
#[derive(Debug)]
pub struct HardenedForm {
    /// The technique.
    pub technique: Technique,
    /// The test.
    pub loaded: Loaded,
}

impl TestFamily {
    /// The family of a generated test, which has no hardened form yet.
    pub fn from_generated(generated: &Test, sc: &Models<impl Environment>) -> Result<Self, Error> {
        let plain = Loaded::from_test(generated)?;
        let simulation = sc.simulation(&plain, Mode::States)?;
        let sc_states = simulation.states()?;
        Ok(Self {
            initial: Loaded::from_test(&simulation.requiring(&sc_states)?)?,
            hardened: Vec::new(),
        })
    }

    /// Adds the form that a technique gives.
    pub fn add_form(
        &mut self,
        hardening: &Hardening<impl Environment>,
        technique: Technique,
    ) -> Result<(), Error> {
        let hardened = hardening.harden(&self.initial, technique)?;
        let loaded = Loaded::from_test(&hardened.test)?;
        self.hardened.push(HardenedForm { technique, loaded });
        Ok(())
    }

    /// The hardened forms.
    pub fn forms(&self) -> impl Iterator<Item = &Loaded> {
        self.hardened.iter().map(|form| &form.loaded)
    }

    /// The initial test, and then its forms.
    pub fn members(&self) -> impl Iterator<Item = &Loaded> {
        std::iter::once(&self.initial).chain(self.forms())
    }
}

/// The results that a log from another machine has for the experiment's tests, of which `allowed`
/// is what the model says. They are judged by the experiment's conditions, whatever the log's own
/// were. Each that cannot be used goes to `report`, and a log with none is an error.
pub fn adopt_results(
    log: Log,
    allowed: &[Record],
    mut report: impl FnMut(Error),
) -> Result<Vec<Record>, Error> {
    let name = log.name.clone();
    let mut sum = Sum::default();
    log.add_to(&mut sum, &mut report);

    let mut records = Vec::new();
    for model in allowed {
        let Some(run) = sum.get(&model.name) else {
            continue;
        };
        let mut record = Record {
            origin: Origin::Hardware,
            rows: Vec::new(),
            satisfying: 0,
            others: 0,
            ..model.clone()
        };
        // With no condition of its own, the run's marks are not trusted.
        let run = Record {
            condition: String::new(),
            ..run.clone()
        };
        match record.add(&run) {
            Ok(()) => records.push(record),
            Err(error) => report(Error::about(&name, error)),
        }
    }
    if records.is_empty() && !allowed.is_empty() {
        return Err(Error::about(name, Cause::UnrelatedLog));
    }
    Ok(records)
}
