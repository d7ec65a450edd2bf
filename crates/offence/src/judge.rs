//! Asks the simulator about one test and its repairs.

use crate::repair::{Repair, apply};
use crate::{Error, Goal, Hardener};
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::{Lower, Program, Test};
use litmuskit_format::Value;
use litmuskit_sim::{Deadline, Found, Mode, Options, Simulator, Wanted, sought_outcome};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// How long to follow locked loops past their first round. Each further one multiplies the orders
/// of taking the locks.
const FURTHER_ROUNDS: Duration = Duration::from_secs(3);

/// The judge of one test's repairs.
pub(crate) struct Judge<'a> {
    hardener: &'a Hardener<'a>,
    pub idioms: &'a dyn Idioms,
    pub test: &'a Test,
    pub program: &'a Program,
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

    /// The time limit is for all the questions about one test.
    fn options(&self, unroll: u32) -> Result<Options, Error> {
        Ok(Options {
            mode: Mode::States,
            unroll,
            ..self.hardener.options.clone()
        })
    }

    /// The test with these repairs made.
    pub fn repaired<'r>(
        &self,
        repairs: impl IntoIterator<Item = &'r Repair>,
    ) -> Result<Test, Error> {
        Ok(apply(self.test, self.program, self.idioms, repairs)?)
    }

    /// Looks for an execution that the goal forbids, with loops followed to this bound.
    fn look(&self, goal: Goal, program: &Program, unroll: u32) -> Result<Found, Error> {
        let unwanted = sought_outcome(self.test, &program.condition);
        let wanted = match goal {
            Goal::Sc => Wanted::NonSc,
            Goal::Condition => Wanted::Outcome(&unwanted),
        };
        Ok(self
            .hardener
            .model
            .witness(program, wanted, &self.options(unroll)?)?)
    }

    /// Whether these repairs leave an execution that the goal forbids, within this bound on loops.
    pub fn fails_within<'r>(
        &self,
        goal: Goal,
        repairs: impl IntoIterator<Item = &'r Repair>,
        unroll: u32,
    ) -> Result<bool, Error> {
        Ok(self
            .look(goal, &self.repaired(repairs)?.lower()?, unroll)?
            .execution
            .is_some())
    }

    /// The least bound on loops at which these repairs leave an execution that the goal forbids;
    /// none if they meet the goal. Most such executions need few rounds, and are found far sooner
    /// at a low bound.
    pub fn failure(&self, goal: Goal, repairs: &[Repair]) -> Result<Option<u32>, Error> {
        let program = self.repaired(repairs)?.lower()?;
        for unroll in 0..=self.hardener.options.unroll {
            match self.look(goal, &program, unroll)? {
                Found {
                    execution: Some(_), ..
                } => return Ok(Some(unroll)),
                Found { cut: None, .. } => return Ok(None),
                _ => {}
            }
        }
        self.bounded.set(true);
        Ok(None)
    }

    /// The states of a program, and whether no loop reached its bound.
    fn states(
        model: &Simulator,
        program: &Program,
        options: &Options,
    ) -> Result<(BTreeSet<Vec<Value>>, bool), Error> {
        let outcome = model.simulate(program, options)?;
        Ok((
            outcome
                .states
                .iter()
                .map(|(state, _)| program.values(state))
                .collect(),
            outcome.cut.is_none(),
        ))
    }

    /// The least bound on loops that no execution of the test, as it was given, reaches.
    fn sufficient_bound(&self) -> Result<Option<u32>, Error> {
        for unroll in 0..=self.hardener.options.unroll {
            if self.look(Goal::Sc, self.program, unroll)?.cut.is_none() {
                return Ok(Some(unroll));
            }
        }
        Ok(None)
    }

    /// The states of the test with locks in its loops, and whether those are all of them.
    ///
    /// A lock in a wait loop writes in every round, so the simulator drops none, and reaches any
    /// bound. But a round that was idle without the lock can still be taken out of an execution,
    /// together with its turn at the lock. Only the other rounds count, and locks allow no more of
    /// those than the test had. So a bound that covers the test covers its locked form too. If
    /// there is no such bound, or it takes too long, the lowest has to do.
    fn locked_states(&self, locked: &Program) -> Result<(BTreeSet<Vec<Value>>, bool), Error> {
        let (model, sufficient) = (self.hardener.model, self.sufficient_bound()?);
        if let Some(unroll @ 1..) = sufficient {
            let mut options = self.options(unroll)?;
            let started = Instant::now();
            let outer = options.deadline.clone();
            options.deadline =
                Deadline::when(move || outer.has_passed() || started.elapsed() > FURTHER_ROUNDS);
            match Self::states(model, locked, &options) {
                Err(Error::Simulation(
                    litmuskit_sim::Error::Timeout | litmuskit_sim::Error::Limit { .. },
                )) => {}
                result => return Ok((result?.0, true)),
            }
        }
        let (states, is_uncut) = Self::states(model, locked, &self.options(0)?)?;
        Ok((states, is_uncut || sufficient == Some(0)))
    }

    /// Checks that `hardened` has, under the model, exactly the states that `original` has under
    /// SC.
    pub fn check_states(
        &self,
        original: &Program,
        hardened: &Test,
        locks_in_loops: bool,
    ) -> Result<(), Error> {
        let (most, hardened) = (self.hardener.options.unroll, hardened.lower()?);
        let (wanted, all_wanted) = Self::states(self.hardener.sc, original, &self.options(most)?)?;
        let (found, all_found) = match locks_in_loops {
            true => self.locked_states(&hardened)?,
            false => Self::states(self.hardener.model, &hardened, &self.options(most)?)?,
        };
        self.bounded
            .update(|bounded| bounded || !all_wanted || !all_found);
        let differ =
            (all_wanted && !found.is_subset(&wanted)) || (all_found && !wanted.is_subset(&found));
        if differ {
            Err(Error::StatesDiffer)
        } else {
            Ok(())
        }
    }
}
