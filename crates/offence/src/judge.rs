//! Asks the simulator about one test and its repairs.

use crate::apply::apply;
use crate::repair::Repair;
use crate::{Error, Goal, Hardener};
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::{Lower, Program, Test};
use litmuskit_format::Value;
use litmuskit_sim::{Found, Mode, Options, Simulator, Wanted, sought_outcome};
use std::cell::Cell;
use std::collections::BTreeSet;

/// How many steps of search are spent on following locked loops past their first round. Each
/// further round multiplies the orders of taking the locks. Dekker's algorithm needs about 60,000,
/// and Lamport's fast lock far more than this.
const FURTHER_ROUNDS_STEPS: u64 = 500_000;

/// Where a hardened test takes locks.
#[derive(Clone, Copy)]
pub(crate) enum Locks {
    NoneInLoops,
    SomeInLoops,
}

/// The final states of a program, as far as they are known.
struct States {
    found: BTreeSet<Vec<Value>>,
    /// Whether it is sure to have no others.
    is_complete: bool,
}

impl States {
    fn of(
        model: &Simulator,
        program: &Program,
        options: &Options,
    ) -> Result<Self, litmuskit_sim::Error> {
        let outcome = model.simulate(program, options)?;
        let states = outcome.states.iter();
        Ok(Self {
            found: states.map(|state| program.values(&state.words)).collect(),
            is_complete: outcome.cut.is_none(),
        })
    }

    /// Whether the program is sure to lack one of another's states.
    fn lacks_any_of(&self, other: &Self) -> bool {
        self.is_complete && !other.found.is_subset(&self.found)
    }
}

/// The judge of one test's repairs.
pub(crate) struct Judge<'a> {
    hardener: &'a Hardener<'a>,
    pub idioms: &'a dyn Idioms,
    pub test: &'a Test,
    /// The test, lowered.
    program: &'a Program,
    /// Whether an answer held only up to a loop's bound.
    pub bounded: Cell<bool>,
}

impl<'a> Judge<'a> {
    pub fn new(
        hardener: &'a Hardener,
        idioms: &'a dyn Idioms,
        test: &'a Test,
        program: &'a Program,
    ) -> Self {
        Self {
            hardener,
            idioms,
            test,
            program,
            bounded: Cell::new(false),
        }
    }

    /// The hardener's options, for states alone and with this bound on loops.
    fn options(&self, unroll: u32) -> Options {
        Options {
            mode: Mode::States,
            unroll,
            ..self.hardener.options.clone()
        }
    }

    /// The test with these repairs made.
    pub fn repaired<'r>(
        &self,
        repairs: impl IntoIterator<Item = &'r Repair>,
    ) -> Result<Test, Error> {
        Ok(apply(self.test, self.program, self.idioms, repairs)?)
    }

    /// Whether the architecture has a way to make a repair, in this test.
    pub fn can_write(&self, repair: &Repair) -> bool {
        self.repaired([repair]).is_ok()
    }

    /// Looks for an execution that the goal forbids, with loops followed to this bound.
    fn look(&self, goal: Goal, program: &Program, unroll: u32) -> Result<Found, Error> {
        let wanted = match goal {
            Goal::Sc => Wanted::NonSc,
            Goal::Condition => Wanted::Outcome(&sought_outcome(self.test, &program.condition)),
        };
        let options = self.options(unroll);
        Ok(self.hardener.model.witness(program, wanted, &options)?)
    }

    /// Whether these repairs leave an execution that the goal forbids, within this bound on loops.
    pub fn fails_within<'r>(
        &self,
        goal: Goal,
        repairs: impl IntoIterator<Item = &'r Repair>,
        unroll: u32,
    ) -> Result<bool, Error> {
        let program = self.repaired(repairs)?.lower()?;
        let found = self.look(goal, &program, unroll)?;
        Ok(found.execution.is_some())
    }

    /// The least bound on loops at which these repairs leave an execution that the goal forbids;
    /// none if they meet the goal. Most such executions need few rounds, and are found far sooner
    /// at a low bound.
    pub fn failure(&self, goal: Goal, repairs: &[Repair]) -> Result<Option<u32>, Error> {
        let program = self.repaired(repairs)?.lower()?;
        for unroll in 0..=self.hardener.options.unroll {
            let found = self.look(goal, &program, unroll)?;
            if found.execution.is_some() {
                return Ok(Some(unroll));
            }
            if found.cut.is_none() {
                return Ok(None);
            }
        }
        self.bounded.set(true);
        Ok(None)
    }

    /// Whether these repairs meet the goal, as far as loops may be followed.
    pub fn meets(&self, goal: Goal, repairs: &[Repair]) -> Result<bool, Error> {
        Ok(self.failure(goal, repairs)?.is_none())
    }

    /// The least bound on loops that no execution of the test, as it was given, reaches.
    fn sufficient_bound(&self) -> Result<Option<u32>, Error> {
        for unroll in 0..=self.hardener.options.unroll {
            let found = self.look(Goal::Sc, self.program, unroll)?;
            if found.cut.is_none() {
                return Ok(Some(unroll));
            }
        }
        Ok(None)
    }

    /// The states of the test with locks in its loops.
    ///
    /// A lock in a wait loop writes in every round, so the simulator drops none, and reaches any
    /// bound. But a round that was idle without the lock can still be taken out of an execution,
    /// together with its turn at the lock. Only the other rounds count, and locks allow no more of
    /// those than the test had. So a bound that covers the test covers its locked form too. If
    /// there is no such bound, or it takes too many steps, the lowest has to do.
    fn locked_states(&self, locked: &Program) -> Result<States, Error> {
        let model = self.hardener.model;
        let sufficient = self.sufficient_bound()?;
        if let Some(unroll @ 1..) = sufficient {
            let mut options = self.options(unroll);
            options.most_steps.get_or_insert(FURTHER_ROUNDS_STEPS);
            match States::of(model, locked, &options) {
                Ok(mut states) => {
                    states.is_complete = true;
                    return Ok(states);
                }
                Err(litmuskit_sim::Error::Limit { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let mut states = States::of(model, locked, &self.options(0))?;
        states.is_complete |= sufficient == Some(0);
        Ok(states)
    }

    /// Checks that `hardened` has, under the model, exactly the states that `original` has under
    /// SC.
    pub fn check_states(
        &self,
        original: &Program,
        hardened: &Test,
        locks: Locks,
    ) -> Result<(), Error> {
        let hardened = hardened.lower()?;
        let options = self.options(self.hardener.options.unroll);
        let wanted = States::of(self.hardener.sc, original, &options)?;
        let actual = match locks {
            Locks::SomeInLoops => self.locked_states(&hardened)?,
            Locks::NoneInLoops => States::of(self.hardener.model, &hardened, &options)?,
        };
        if !wanted.is_complete || !actual.is_complete {
            self.bounded.set(true);
        }
        if wanted.lacks_any_of(&actual) || actual.lacks_any_of(&wanted) {
            return Err(Error::StatesDiffer);
        }
        Ok(())
    }
}
