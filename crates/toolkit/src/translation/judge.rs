//! Compares the final states of one translation with those of its source.

use litmuskit_arch::Arch;
use litmuskit_arch::c::{Findings, Provisions};
use litmuskit_format::log::{Comparison, Record};
use litmuskit_format::{Place, Source, Value};
use litmuskit_sim::{AllowedState, Mode, Outcome};
use litmuskit_translate::{Operation, Translation, operations_of};

use crate::models::Models;
use crate::simulation::Simulation;
use crate::{Cause, Environment, Error, Loaded};

/// The models that sources and their translations are simulated with.
pub struct Judge<'a, E> {
    /// Those of sources.
    pub source: &'a Models<E>,
    /// Those of translations.
    pub target: &'a Models<E>,
    /// The architecture of sources.
    pub(super) from: Arch,
}

/// A source, with all the states that its model allows.
pub(super) struct Original<'a> {
    pub simulation: Simulation<'a>,
    /// What a compiler must be told about it.
    pub findings: Findings,
    allowed: Record,
}

impl Original<'_> {
    /// Whether it has a race or the like, so that any translation of it is right.
    pub fn is_undefined(&self) -> bool {
        self.allowed.is_undefined()
    }

    pub fn operations(&self) -> Vec<Operation> {
        operations_of(&self.simulation.program)
    }
}

/// What a translation does that its source cannot.
#[derive(Clone, Debug)]
pub(super) enum Addition {
    /// It has a final state, which each of the two tests shows in its own way.
    State {
        in_source: Vec<Value>,
        in_translation: Vec<Value>,
    },
    /// In some final state, it has changed a place beside the source's locations.
    Overwrite {
        place: Place,
        in_translation: Vec<Value>,
    },
    /// Its behaviour is undefined, as that of a translation into C may be.
    Undefined,
}

/// A translation that does what its source cannot.
#[derive(Clone, Debug)]
pub struct Counterexample {
    pub(super) source: Loaded,
    pub(super) translation: Loaded,
    pub(super) addition: Addition,
}

/// What was found about one translation.
#[derive(Debug)]
pub enum Judgement {
    /// Each of its states is one of the source's.
    Sound,
    /// It has another.
    Unsound(Box<Counterexample>),
    /// It could not be made, or not all of its states were found.
    Undecided(Error),
}

impl From<Result<Judgement, Error>> for Judgement {
    fn from(result: Result<Judgement, Error>) -> Self {
        result.unwrap_or_else(Judgement::Undecided)
    }
}

/// Fails if a search may have missed states, with the warning that says why.
fn require_all_states(simulation: &Simulation, outcome: &Outcome) -> Result<(), Error> {
    if outcome.cut.is_none() && outcome.stray_store.is_none() {
        return Ok(());
    }
    // Hangs were not looked for, so the first warning is about one of those two.
    let warning = simulation.warnings(outcome).remove(0);
    Err(Error {
        site: warning.site,
        cause: Cause::StatesUnknown(warning.cause),
    })
}

impl<'a, E: Environment> Judge<'a, E> {
    /// One for translations between two architectures, unless a model is for another.
    pub fn new(
        source: &'a Models<E>,
        from: Arch,
        target: &'a Models<E>,
        to: Arch,
    ) -> Result<Self, Error> {
        source.simulator(from)?;
        target.simulator(to)?;
        Ok(Self {
            source,
            target,
            from,
        })
    }

    /// Simulates a source.
    pub(super) fn original<'b>(&self, loaded: &'b Loaded) -> Result<Original<'b>, Error>
    where
        'a: 'b,
    {
        let lowered = self.source.lower_test(loaded, &Provisions::default())?;
        let mut simulation = Simulation {
            loaded,
            program: lowered.program,
            simulator: self.source.simulator_for(loaded)?,
            options: self.source.options(loaded, Mode::States),
        };
        simulation.options.finds_hangs = false;
        let outcome = simulation.outcome()?;
        let allowed = simulation.record(&outcome);
        // A race that has been found stays one, however far loops are followed.
        if !allowed.is_undefined() {
            require_all_states(&simulation, &outcome)?;
        }
        Ok(Original {
            simulation,
            findings: lowered.findings,
            allowed,
        })
    }

    /// Judges a translation, whose `text` has been written.
    pub(super) fn judge(
        &self,
        original: &Original,
        translation: &Translation,
        text: Source,
    ) -> Result<Judgement, Error> {
        let loaded = Loaded::parse(text)?;
        let mut simulation = self.target.simulation(&loaded, Mode::States)?;
        simulation.options.finds_hangs = false;
        let outcome = simulation.outcome()?;
        let unsound = |addition| {
            Judgement::Unsound(Box::new(Counterexample {
                source: original.simulation.loaded.clone(),
                translation: loaded.clone(),
                addition,
            }))
        };
        if outcome.flags.iter().any(|flag| flag == Record::UNDEFINED) {
            return Ok(unsound(Addition::Undefined));
        }

        let program = &original.simulation.program;
        let map = translation.state_map(&simulation.program);
        let mut as_source = Outcome::default();
        let mut own_states = Vec::new();
        for state in &outcome.states {
            if let Some(place) = map.overwritten(&state.words) {
                return Ok(unsound(Addition::Overwrite {
                    place: place.clone(),
                    in_translation: simulation.program.values(&state.words),
                }));
            }
            let words = map.in_source(&state.words);
            if program.keeps(&words) {
                let words = words[..program.shown()].into();
                as_source.states.push(AllowedState { words, count: 1 });
                own_states.push(&state.words);
            }
        }
        let observed = original.simulation.record(&as_source);
        let comparison = Comparison::new(&observed, &original.allowed);
        let added = comparison.expect("both are of one test").unlisted;

        // The outcome that the test asks about makes the clearest example.
        let asked_about = added.iter().find(|row| row.satisfies);
        if let Some(row) = asked_about.or(added.first()) {
            let is_it = |state: &AllowedState| program.values(&state.words) == row.values;
            let position = as_source.states.iter().position(is_it);
            let own_words = own_states[position.expect("each row comes from a state")];
            return Ok(unsound(Addition::State {
                in_source: row.values.clone(),
                in_translation: simulation.program.values(own_words),
            }));
        }

        // A state that was found is real even if the search was cut, but finding none proves nothing.
        require_all_states(&simulation, &outcome)?;
        if observed.rows.is_empty() && !original.allowed.rows.is_empty() {
            return Err(loaded.blame(Cause::TranslationNeverEnds));
        }
        Ok(Judgement::Sound)
    }
}
