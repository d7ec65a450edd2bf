//! What one model says of one test: its states, what to bear in mind about them, and why.

use itertools::Itertools;
use litmuskit_arch::{Compare, Program, Test};
use litmuskit_format::log::Record;
use litmuskit_format::{Place, Prop, Value};
use litmuskit_report::why::{Narrator, Why};
use litmuskit_sim::{Explanation, Mode, Options, Outcome, Simulator, sought_outcome};

use crate::{Cause, Caution, Error, Loaded, Warning};

/// A test with its meaning, its model and its options. One comes from
/// [`Models::simulation`](crate::models::Models::simulation).
#[derive(Debug)]
pub struct Simulation<'a> {
    /// The test.
    pub loaded: &'a Loaded,
    /// Its meaning.
    pub program: Program,
    /// Its model.
    pub simulator: &'a Simulator,
    /// How to simulate it. The deadline is for all the questions together.
    pub options: Options,
}

impl Simulation<'_> {
    /// The states that the model allows.
    pub fn outcome(&self) -> Result<Outcome, Error> {
        let outcome = self.simulator.simulate(&self.program, &self.options);
        outcome.map_err(self.placing())
    }

    /// Those as the entry of a log.
    pub fn record(&self, outcome: &Outcome) -> Record {
        let mut record = outcome.record(&self.loaded.test, &self.program);
        // Whoever reads the log must not take these few states for all of them.
        if self.options.mode == Mode::Verdict {
            record.info.push((Record::SPEEDCHECK.into(), "true".into()));
        }
        record
    }

    /// What to bear in mind about those states, and about the test.
    pub fn warnings(&self, outcome: &Outcome) -> Vec<Warning> {
        let source = &self.loaded.source;
        let mut warnings = Vec::new();
        if let Some(cut) = outcome.cut {
            let caution = Caution::LoopBound {
                thread: cut.thread,
                unroll: self.options.unroll,
            };
            warnings.push(Warning::at(source, cut.span, caution));
        }
        for stuck in &outcome.hangs {
            let caution = Caution::EndlessLoop(stuck.thread);
            warnings.push(Warning::at(source, stuck.span, caution));
        }
        if let Some(store) = outcome.stray_store {
            let caution = Caution::StrayStore(store.thread);
            warnings.push(Warning::at(source, store.span, caution));
        }
        // Any of the above would say better why there is no state.
        if outcome.states.is_empty() && warnings.is_empty() {
            let caution = if self.loaded.test.filter.is_some() {
                Caution::NothingKept
            } else {
                Caution::NothingAllowed
            };
            warnings.push(self.loaded.blame(caution));
        }
        for fault in &self.program.warnings {
            warnings.push(Warning::at(source, fault.span, fault.error.clone()));
        }
        warnings
    }

    /// The test with a `forall` condition that holds for exactly the states of its `record`.
    pub fn requiring(&self, record: &Record) -> Result<Test, Error> {
        let required = litmuskit_sim::require(&self.loaded.test, record);
        required.map_err(|error| self.loaded.blame(error))
    }

    /// Why the model allows or forbids the outcome that the test is about: for `forall`, that of
    /// its proposition failing.
    pub fn explain(&self) -> Result<Why, Error> {
        let test = &self.loaded.test;
        let as_written = sought_outcome(test, &test.condition.prop);
        let explanation = self.explanation(&self.sought_outcome())?;
        Ok(self.narrator().why(as_written, &explanation))
    }

    /// Why the model allows or forbids one final state: these `values` in these `places`.
    pub fn explain_state(&self, places: &[Place], values: &[Value]) -> Result<Why, Error> {
        let state = places
            .iter()
            .zip(values)
            .map(|(place, value)| format!("{place}={value};"))
            .join(" ");
        let Some(prop) = self.program.state_prop(places, values) else {
            return Err(self.loaded.blame(Cause::ForeignState(state)));
        };
        let explanation = self.explanation(&prop)?;
        Ok(self.narrator().why(state, &explanation))
    }

    /// The outcome that the test is about, over the program's slots.
    pub(crate) fn sought_outcome(&self) -> Prop<Compare> {
        sought_outcome(&self.loaded.test, &self.program.condition)
    }

    pub(crate) fn explanation(&self, outcome: &Prop<Compare>) -> Result<Explanation, Error> {
        let explanation = self
            .simulator
            .explain(&self.program, outcome, &self.options);
        explanation.map_err(self.placing())
    }

    pub(crate) fn narrator(&self) -> Narrator<'_> {
        Narrator {
            source: &self.loaded.source,
            program: &self.program,
        }
    }

    /// For `map_err`: places an error of the simulator.
    pub(crate) fn placing(&self) -> impl Fn(litmuskit_sim::Error) -> Error {
        Error::simulating(&self.loaded.source)
    }
}
