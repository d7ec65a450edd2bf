//! Asks the simulator about one test and its repairs.

use crate::apply::apply;
use crate::repair::Repair;
use crate::{Error, Goal, Hardener};
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::{Lower, Program, Test};
use litmuskit_format::Value;
use litmuskit_sim::{CodePoint, Found, Mode, Options, Simulator, Wanted, sought_outcome};
use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;

/// How many steps of search are spent on following locked loops past their first round. Each
/// further round multiplies the orders of taking the locks. The classic algorithms need less than a
/// tenth of this.
const FURTHER_ROUNDS_STEPS: u64 = 5_000_000;

/// The most rounds of a loop that a test with locks in it is checked for.
const MOST_ROUNDS: u32 = 32;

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

/// The places where a program can hang, as far as they are known. Repairs keep the span of each
/// line, so these compare between a test and its repaired forms.
struct HangPlaces {
    found: BTreeSet<CodePoint>,
    /// Whether it is sure to have no others.
    is_complete: bool,
}

impl HangPlaces {
    fn of(model: &Simulator, program: &Program, options: &Options) -> Result<Self, Error> {
        let hangs = model.hangs(program, options)?;
        Ok(Self {
            found: hangs.hangs.iter().map(|hang| hang.place).collect(),
            is_complete: hangs.cut.is_none(),
        })
    }
}

/// What a search for an execution that a goal forbids comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ruling {
    Fails,
    /// There is none within the bound on loops.
    MeetsSoFar,
    Meets,
}

impl Ruling {
    fn new(fails: bool, is_complete: bool) -> Self {
        if fails {
            Self::Fails
        } else if is_complete {
            Self::Meets
        } else {
            Self::MeetsSoFar
        }
    }
}

/// The judge of one test's repairs.
pub(crate) struct Judge<'a> {
    hardener: &'a Hardener<'a>,
    pub idioms: &'a dyn Idioms,
    pub test: &'a Test,
    /// The test, lowered.
    program: &'a Program,
    /// Where it can hang under SC, once that has been asked.
    sc_hangs: OnceCell<HangPlaces>,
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
            sc_hangs: OnceCell::new(),
            bounded: Cell::new(false),
        }
    }

    /// The hardener's options, for states alone and with this bound on loops. A lower bound than
    /// its own is meant to keep a search short, so no loop is followed past that.
    fn options(&self, unroll: u32) -> Options {
        let given = &self.hardener.options;
        Options {
            mode: Mode::States,
            unroll,
            outlasts_loops: given.outlasts_loops && unroll == given.unroll,
            finds_hangs: false,
            keeps_partial: false,
            ..given.clone()
        }
    }

    /// The same, with no loop followed past the bound whatever that is.
    fn strict_options(&self, unroll: u32) -> Options {
        Options {
            outlasts_loops: false,
            ..self.options(unroll)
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

    /// Looks for an execution that ends, and that the goal forbids.
    fn witness(&self, goal: Goal, program: &Program, options: &Options) -> Result<Found, Error> {
        let wanted = match goal {
            Goal::Sc => Wanted::NonSc,
            Goal::Condition => Wanted::Outcome(&sought_outcome(self.test, &program.condition)),
        };
        Ok(self.hardener.model.witness(program, wanted, options)?)
    }

    fn sc_hangs(&self) -> Result<&HangPlaces, Error> {
        if let Some(known) = self.sc_hangs.get() {
            return Ok(known);
        }
        let options = self.options(self.hardener.options.unroll);
        let found = HangPlaces::of(self.hardener.sc, self.program, &options)?;
        Ok(self.sc_hangs.get_or_init(|| found))
    }

    /// Looks for a hang at a place where the test has none under SC.
    fn look_for_hang(&self, program: &Program, options: &Options) -> Result<Ruling, Error> {
        // The only loops that repairs add retry a conditional store, and those cannot hang.
        if !self.program.has_loops() {
            return Ok(Ruling::Meets);
        }
        let under_sc = self.sc_hangs()?;
        if !under_sc.is_complete {
            return Ok(Ruling::MeetsSoFar);
        }
        let hangs = HangPlaces::of(self.hardener.model, program, options)?;
        let has_new_hang = !hangs.found.is_subset(&under_sc.found);
        Ok(Ruling::new(has_new_hang, hangs.is_complete))
    }

    /// Looks for an execution that the goal forbids, with loops followed to this bound. A test
    /// whose executions that end are all SC may still have a weak one that does not.
    fn look(&self, goal: Goal, program: &Program, unroll: u32) -> Result<Ruling, Error> {
        let options = self.options(unroll);
        let found = self.witness(goal, program, &options)?;
        let on_endings = Ruling::new(found.execution.is_some(), found.cut.is_none());
        if on_endings == Ruling::Fails || goal == Goal::Condition {
            return Ok(on_endings);
        }
        match self.look_for_hang(program, &options)? {
            Ruling::Meets => Ok(on_endings),
            on_hangs => Ok(on_hangs),
        }
    }

    /// Whether these repairs leave an execution that the goal forbids, within this bound on loops.
    pub fn fails_within<'r>(
        &self,
        goal: Goal,
        repairs: impl IntoIterator<Item = &'r Repair>,
        unroll: u32,
    ) -> Result<bool, Error> {
        let program = self.repaired(repairs)?.lower()?;
        Ok(self.look(goal, &program, unroll)? == Ruling::Fails)
    }

    /// The least bound on loops at which these repairs leave an execution that the goal forbids;
    /// none if they meet the goal. Most such executions need few rounds, and are found far sooner
    /// at a low bound.
    pub fn failure(&self, goal: Goal, repairs: &[Repair]) -> Result<Option<u32>, Error> {
        let program = self.repaired(repairs)?.lower()?;
        for unroll in 0..=self.hardener.options.unroll {
            match self.look(goal, &program, unroll)? {
                Ruling::Fails => return Ok(Some(unroll)),
                Ruling::Meets => return Ok(None),
                Ruling::MeetsSoFar => {}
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
        let covers = |options: Options| -> Result<bool, Error> {
            let found = self.witness(Goal::Sc, self.program, &options)?;
            Ok(found.cut.is_none())
        };
        let given = self.hardener.options.unroll;
        for unroll in 0..=given.max(MOST_ROUNDS) {
            if covers(self.strict_options(unroll))? {
                return Ok(Some(unroll));
            }
            // A higher bound is worth seeking only if every loop ends.
            if unroll == given && !covers(self.options(given))? {
                break;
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
            let mut options = self.strict_options(unroll);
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
        let mut states = States::of(model, locked, &self.strict_options(0))?;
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
