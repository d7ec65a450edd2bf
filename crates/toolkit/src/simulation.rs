//! What one model says of one test: its states, what to bear in mind about them, and why.

use itertools::Itertools;
use litmuskit_arch::{Compare, Program, Test};
use litmuskit_format::log::{HangSite, Record};
use litmuskit_format::{Place, Prop, Value};
use litmuskit_report::why::{Narrator, Why};
use litmuskit_sim::{
    CodePoint, Explanation, Hang, Mode, Options, Outcome, Race, Simulator, sought_outcome,
};

use crate::{Cause, Caution, Error, Loaded, Warning};

/// How many executions with hangs are told or drawn for one test.
const MOST_HANG_WITNESSES: usize = 4;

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
        // One line may hold several loops.
        let sites = outcome.hangs.iter().map(|&place| self.hang_site(place));
        record.hangs = sites.sorted().dedup().collect();
        // Whoever reads the log must not take these few states for all of them.
        if self.options.mode == Mode::Verdict {
            record.info.push((Record::SPEEDCHECK.into(), "true".into()));
        }
        record
    }

    /// The entry of a log with the states alone, which saves the search for hangs.
    pub fn states(&self) -> Result<Record, Error> {
        let options = Options {
            finds_hangs: false,
            ..self.options.clone()
        };
        let outcome = self.simulator.simulate(&self.program, &options);
        Ok(self.record(&outcome.map_err(self.placing())?))
    }

    pub(crate) fn hang_site(&self, place: CodePoint) -> HangSite {
        HangSite {
            thread: place.thread,
            line: self.loaded.source.line(place.span),
        }
    }

    fn hang_warning(&self, place: CodePoint) -> Warning {
        Warning::at(&self.loaded.source, place.span, Caution::Hang(place.thread))
    }

    fn hangs(&self) -> Result<Vec<Hang>, Error> {
        let found = self.simulator.hangs(&self.program, &self.options);
        Ok(found.map_err(self.placing())?.hangs)
    }

    /// A warning for each place where a thread can wait for ever, without a search for states.
    pub fn hang_warnings(&self) -> Result<Vec<Warning>, Error> {
        let hangs = self.hangs()?;
        Ok(hangs
            .iter()
            .map(|hang| self.hang_warning(hang.place))
            .collect())
    }

    /// Executions with the first hangs of an outcome. A place where one of them has a thread
    /// waiting gets no other.
    pub(crate) fn hang_witnesses(&self, outcome: &Outcome) -> Result<Vec<Hang>, Error> {
        let mut witnesses: Vec<Hang> = Vec::new();
        if outcome.hangs.is_empty() {
            return Ok(witnesses);
        }
        for hang in self.hangs()? {
            let is_shown = witnesses
                .iter()
                .any(|earlier| earlier.waiting.contains(&hang.place));
            if !is_shown {
                witnesses.push(hang);
            }
        }
        witnesses.truncate(MOST_HANG_WITNESSES);
        Ok(witnesses)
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
        for &place in &outcome.hangs {
            warnings.push(self.hang_warning(place));
        }
        if let Some(store) = outcome.stray_store {
            let caution = Caution::StrayStore(store.thread);
            warnings.push(Warning::at(source, store.span, caution));
        }
        // Any of the above would say better why there is no state.
        if outcome.states.is_empty() && !outcome.is_partial && warnings.is_empty() {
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
        if record.is_partial {
            return Err(self.timeout());
        }
        let required = litmuskit_sim::require(&self.loaded.test, record);
        required.map_err(|error| self.loaded.blame(error))
    }

    /// Why the model allows or forbids the outcome that the test is about: for `forall`, that of
    /// its proposition failing.
    pub fn explain(&self) -> Result<Why, Error> {
        let explanation = self.explanation(&self.sought_outcome())?;
        Ok(self.narrator().why(self.sought_as_written(), &explanation))
    }

    /// What explains the `outcome` of this simulation: the same, or the race that makes it
    /// undefined; and then its hangs.
    pub fn account_for(&self, outcome: &Outcome) -> Result<Why, Error> {
        let mut why = match self.race_behind(outcome)? {
            Some(race) => self.narrator().undefined(self.sought_as_written(), &race),
            None => self.explain()?,
        };
        for hang in self.hang_witnesses(outcome)? {
            why.hangs.push(self.narrator().hang(&hang));
        }
        Ok(why)
    }

    /// The first race, if behaviour is undefined. A model may have other reasons for that.
    fn race_behind(&self, outcome: &Outcome) -> Result<Option<Race>, Error> {
        let is_undefined = outcome.flags.iter().any(|flag| flag == Record::UNDEFINED);
        if !is_undefined || !self.simulator.defines_races() {
            return Ok(None);
        }
        let found = self.simulator.races(&self.program, &self.options);
        Ok(found.map_err(self.placing())?.races.into_iter().next())
    }

    /// The error that goes with a partial outcome.
    pub fn timeout(&self) -> Error {
        self.placing()(litmuskit_sim::Error::Timeout)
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

    fn sought_as_written(&self) -> Prop {
        let test = &self.loaded.test;
        sought_outcome(test, &test.condition.prop)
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
