//! How long each of the experiment's tests runs.
//!
//! Every test gets a set number of outcomes. An initial test goes on only while it has shown
//! nothing, and its hardened forms are then run until they have had at least as many outcomes.
//! Given a time instead, the hardened forms, which are the slower, run for that long, and the least
//! of their counts is the set number for their original.

use super::prepare::Family;
use crate::hardware::Machine;
use crate::shell::inputs::Loaded;
use crate::shell::{Problem, Status};
use litmuskit_format::log::{Record, Sum};
use litmuskit_runner::settings::{Layers, Origin};

/// An initial test that shows nothing is given up after this many times the set number.
const PATIENCE: u64 = 16;

/// Runs tests and adds their results up.
pub struct Schedule<'a> {
    pub machine: &'a mut Machine,
    pub layers: &'a Layers,
    pub status: &'a mut Status,
    pub sum: Sum,
}

impl Schedule<'_> {
    fn outcomes(&self, loaded: &Loaded) -> Option<u64> {
        self.sum
            .get(&loaded.test.name)
            .map(|record| record.satisfying + record.others)
    }

    /// Runs a test as the settings say, or else for a number of outcomes, stopping early if
    /// `until_seen`.
    fn run(
        &mut self,
        loaded: &Loaded,
        outcomes: Option<u64>,
        until_seen: bool,
    ) -> Result<(), Problem> {
        let mut layers = self.layers.clone();
        if let Some(outcomes) = outcomes {
            // In runs of equal size, since either number has a limit.
            let runs = outcomes.div_ceil(1 << 30);
            let settings = format!(
                "time=none s={} r={runs} until_seen={until_seen}",
                outcomes.div_ceil(runs)
            );
            layers
                .assignments(&settings, &Origin::CommandLine)
                .map_err(Problem::new)?;
        }
        let result = self.machine.run(loaded, &layers)?;
        self.status
            .absorb(result.and_then(|record| self.sum.add(record).map_err(Problem::new)));
        self.machine.may_go_on()
    }

    /// Runs one family. `may_fail` says whether the model lets its initial test be anything but SC.
    pub fn family(&mut self, family: &Family, may_fail: bool) -> Result<(), Problem> {
        let (initial, forms) = (&family.initial, || {
            family.hardened.iter().map(|(_, form)| form)
        });
        forms().try_for_each(|form| self.run(form, None, false))?;
        let least = forms()
            .filter_map(|form| self.outcomes(form))
            .min()
            .filter(|least| *least > 0);
        self.run(initial, least, false)?;

        let is_quiet = |record: &&Record| {
            may_fail && record.holds() && self.machine.has_several_cpus(self.layers)
        };
        if let Some(outcomes) = self
            .sum
            .get(&initial.test.name)
            .filter(is_quiet)
            .and(self.outcomes(initial))
        {
            self.run(initial, Some(outcomes.max(1) * (PATIENCE - 1)), true)?;
        }
        for form in forms() {
            let lacking = self
                .outcomes(initial)
                .zip(self.outcomes(form))
                .map(|(goal, done)| goal.saturating_sub(done));
            if lacking > Some(0) {
                self.run(form, lacking, false)?;
            }
        }
        Ok(())
    }
}
