//! Gives a test or a program its meaning, its model and its options.

use std::borrow::Cow;
use std::time::Duration;

use litmuskit_arch::c::{Lowered, Provisions, Setting};
use litmuskit_arch::{Arch, Lower, Program};
use litmuskit_format::log::Record;
use litmuskit_format::{Place, Source, Syntax, SyntaxError, Value};
use litmuskit_report::why::Why;
use litmuskit_sim::{Deadline, Mode, Options, Simulator};

use super::variants::LITERAL_TAGS;
use super::{Adaptation, Models, TimeLimit, WantedFor};
use crate::simulation::Simulation;
use crate::subject::Subject;
use crate::{Cause, Environment, Error, Loaded};

/// How long a state is explained for, unless the options say. The verdict does not wait on that.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(30);

impl<E: Environment> Models<E> {
    /// The name of the model that tests of an architecture are simulated with.
    pub fn name(&self, arch: Arch) -> String {
        match &self.options.model {
            Some(model) => model.display().to_string(),
            None => arch.default_model().into(),
        }
    }

    /// That model, with the variants of the options alone.
    pub fn simulator(&self, arch: Arch) -> Result<&Simulator, Error> {
        self.simulator_with(WantedFor::Architecture(arch), Adaptation::None)
    }

    /// The model for one test, with the test's own variants too.
    pub fn simulator_for(&self, loaded: &Loaded) -> Result<&Simulator, Error> {
        self.simulator_with(WantedFor::Test(loaded), Adaptation::None)
    }

    /// The model for an architecture, to find races with.
    pub fn race_simulator(&self, arch: Arch) -> Result<&Simulator, Error> {
        self.simulator_for_races(WantedFor::Architecture(arch))
    }

    /// The model for one test, to find races with.
    pub fn race_simulator_for(&self, loaded: &Loaded) -> Result<&Simulator, Error> {
        self.simulator_for_races(WantedFor::Test(loaded))
    }

    /// The model to check a subject with, given its meaning.
    pub fn check_simulator(
        &self,
        subject: &Subject,
        program: &Program,
    ) -> Result<&Simulator, Error> {
        let wanted_for = WantedFor::of(subject);
        if !program.has_lifetimes() {
            let plain = self.simulator_with(wanted_for, Adaptation::None)?;
            return self.simulator_with(wanted_for, Adaptation::without_dependency_cycles(plain));
        }
        let simulator = self.simulator_with(wanted_for, Adaptation::AddedLifetimes)?;
        // Such a model has its own meaning for `hb`, which does not say when an object may be used.
        if simulator.has_own_tags() {
            let feature =
                "allocations, or locals whose address is shared, under a model that is not for C11";
            return Err(Error::about(
                subject.source().name(),
                Syntax::unsupported(feature),
            ));
        }
        Ok(simulator)
    }

    /// The model to check a subject with once its stores are put off. Nothing, if it is not for C11.
    pub(crate) fn deferral_simulator(&self, subject: &Subject) -> Option<&Simulator> {
        let simulator = self.simulator_with(WantedFor::of(subject), Adaptation::AddedDeferral);
        // A fault of the model shows again when the subject itself is checked.
        simulator.ok().filter(|simulator| !simulator.has_own_tags())
    }

    /// Does some work with the macros and the headers that the options give to C.
    pub fn with_setting<T>(&self, work: impl FnOnce(Setting) -> T) -> T {
        work(Setting {
            definitions: &self.options.define,
            headers: &self.search_path(),
        })
    }

    /// Gives a test its meaning.
    pub fn lower(&self, loaded: &Loaded) -> Result<Program, Error> {
        Ok(self.lower_test(loaded, &Provisions::default())?.program)
    }

    pub(crate) fn lower_test(
        &self,
        loaded: &Loaded,
        provisions: &Provisions,
    ) -> Result<Lowered, Error> {
        let mut macros = Cow::Borrowed(&self.macros);
        let variants = self.variants_of(WantedFor::Test(loaded))?;
        if variants.has(LITERAL_TAGS) && !macros.literal_tags {
            macros.to_mut().literal_tags = true;
        }
        let lowered = loaded.test.lower_providing(&macros, provisions);
        lowered.map_err(|error| self.place_in(&loaded.source, error))
    }

    /// Gives a test or a program its meaning, with so much provided for it.
    pub fn lower_subject(
        &self,
        subject: &Subject,
        provisions: &Provisions,
    ) -> Result<Lowered, Error> {
        match subject {
            Subject::Test(loaded) => self.lower_test(loaded, provisions),
            Subject::Program(loaded) => {
                let lowered = loaded.program.lower(&self.macros, provisions);
                lowered.map_err(Error::within(&loaded.source))
            }
        }
    }

    /// Places an error in the lowering of a test. One that only the lack of a macro file explains says so.
    fn place_in(&self, source: &Source, error: SyntaxError) -> Error {
        match error.error {
            Syntax::UnknownMacro(name) if self.options.macros.is_none() => {
                Error::at(source, error.span, Cause::NoMacroFile(name))
            }
            cause => Error::at(source, error.span, cause),
        }
    }

    /// How to simulate a test. Its own `Unroll=` line counts unless the options give a bound. If
    /// they give a time limit, that runs from now. With `speedcheck`, `Mode::Executions` becomes
    /// `Mode::Verdict`.
    pub fn options(&self, loaded: &Loaded, mode: Mode) -> Options {
        let own_unroll = loaded
            .test
            .info("Unroll")
            .and_then(|text| text.parse().ok());
        self.options_for(&loaded.test.name, own_unroll, mode)
    }

    /// How to check a subject.
    pub fn check_options(&self, subject: &Subject) -> Options {
        match subject.test() {
            Some(loaded) => self.options(loaded, Mode::States),
            None => self.options_for(subject.source().name(), None, Mode::States),
        }
    }

    fn options_for(&self, name: &str, own_unroll: Option<u32>, mode: Mode) -> Options {
        let mut options = Options {
            mode,
            progress: self.environment.progress(name),
            ..Options::default()
        };
        if mode == Mode::Executions && self.options.speedcheck == Some(true) {
            options.mode = Mode::Verdict;
        }
        if let Some(unroll) = self.options.unroll.or(own_unroll) {
            options.unroll = unroll;
        }
        if let Some(TimeLimit::Within(limit)) = self.options.timeout {
            options.deadline = self.environment.deadline_after(limit);
        }
        options
    }

    /// The same, with a time limit for when the options give none.
    pub fn options_within(&self, loaded: &Loaded, mode: Mode, default_limit: Duration) -> Options {
        self.within(self.options(loaded, mode), default_limit)
    }

    /// Gives some options a time limit that runs from now: the user's, or else a default.
    pub fn within(&self, options: Options, default_limit: Duration) -> Options {
        let deadline = match self.options.timeout {
            None => self.environment.deadline_after(default_limit),
            Some(TimeLimit::Within(limit)) => self.environment.deadline_after(limit),
            Some(TimeLimit::Unlimited) => Deadline::default(),
        };
        Options {
            deadline,
            ..options
        }
    }

    /// Whether the macro file defines a name.
    pub fn has_macro(&self, name: &str) -> bool {
        self.macros.has(name)
    }

    /// A test with its meaning, its model and its options, ready to be asked about.
    pub fn simulation<'a>(
        &'a self,
        loaded: &'a Loaded,
        mode: Mode,
    ) -> Result<Simulation<'a>, Error> {
        Ok(Simulation {
            loaded,
            program: self.lower(loaded)?,
            simulator: self.simulator_for(loaded)?,
            options: self.options(loaded, mode),
        })
    }

    /// What the model allows a test to do, as the entry of a log.
    pub fn record(&self, loaded: &Loaded, mode: Mode) -> Result<Record, Error> {
        let simulation = self.simulation(loaded, mode)?;
        Ok(simulation.record(&simulation.outcome()?))
    }

    /// The same with the states alone: no counts, and no search for hangs.
    pub fn states(&self, loaded: &Loaded) -> Result<Record, Error> {
        self.simulation(loaded, Mode::States)?.states()
    }

    /// Why the model allows or forbids one final state of a test: these `values` in these `places`.
    pub fn explain_state(
        &self,
        loaded: &Loaded,
        places: &[Place],
        values: &[Value],
    ) -> Result<Why, Error> {
        let mut simulation = self.simulation(loaded, Mode::States)?;
        simulation.options = self.within(simulation.options, TIME_TO_EXPLAIN);
        simulation.explain_state(places, values)
    }
}
