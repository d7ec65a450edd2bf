//! Runs tests as the experiment's schedule asks, and adds their results up.

use litmuskit_format::log::{Record, Sum};
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::experiment::{Amount, Testbed};

use crate::hardware::TestMachine;
use crate::shell::{Problem, Status};

/// The size of a run and the number of runs each have a limit, which this size is below.
const LARGEST_RUN: u64 = 1 << 30;

/// The user's machine and settings, as the schedule sees them.
pub struct HardwareTestbed<'a> {
    pub machine: &'a mut TestMachine,
    pub layers: &'a Layers,
    /// A test that fails worsens this.
    pub status: &'a mut Status,
    pub sum: Sum,
}

impl Testbed for HardwareTestbed<'_> {
    type Error = Problem;

    fn run(&mut self, test: &Loaded, amount: Amount) -> Result<(), Problem> {
        let mut layers = self.layers.clone();
        layers
            .assignments(&settings_for(amount), &Origin::CommandLine)
            .map_err(Problem::new)?;
        let result = self.machine.run(test, &layers)?;
        if let Some(record) = self.status.absorb(result)
            && let Err(error) = self.sum.add(record)
        {
            self.status.report(Problem::new(error));
        }
        self.machine.may_go_on()
    }

    fn result(&self, test: &Loaded) -> Option<&Record> {
        self.sum.get(&test.test.name)
    }
}

/// The settings that, on top of the user's, give an amount.
fn settings_for(amount: Amount) -> String {
    let outcomes = match amount {
        Amount::AsSet => return String::new(),
        Amount::Outcomes(outcomes) | Amount::UntilSeen(outcomes) => outcomes,
    };
    let runs = outcomes.div_ceil(LARGEST_RUN);
    let size = outcomes.div_ceil(runs);
    let until_seen = matches!(amount, Amount::UntilSeen(_));
    format!("time=none s={size} r={runs} until_seen={until_seen}")
}
