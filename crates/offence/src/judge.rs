//! Asks the simulator about one test and its repairs.

use crate::repair::{Repair, apply};
use crate::{Error, Goal, Hardener};
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::{Lower, Program, Test};
use litmuskit_format::{Quantifier, Value};
use litmuskit_sim::{Found, Mode, Options, Simulator, Wanted};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// The judge of one test's repairs.
pub(crate) struct Judge<'a> {
    hardener: &'a Hardener<'a>,
    pub idioms: &'a dyn Idioms,
    pub test: &'a Test,
    pub program: &'a Program,
    started: Instant,
    /// Whether an answer held only up to a loop's bound.
    pub bounded: Cell<bool>,
}

impl<'a> Judge<'a> {
    pub fn new(hardener: &'a Hardener, idioms: &'a dyn Idioms, test: &'a Test, program: &'a Program) -> Self {
        Self { hardener, idioms, test, program, started: Instant::now(), bounded: Cell::new(false) }
    }

    /// The time limit is for all the questions about one test.
    fn options(&self, unroll: u32) -> Result<Options, Error> {
        let left = |limit: Duration| limit.checked_sub(self.started.elapsed()).ok_or(litmuskit_sim::Error::Timeout);
        let timeout = self.hardener.options.timeout.map(left).transpose()?;
        Ok(Options { mode: Mode::States, unroll, timeout, ..self.hardener.options })
    }

    /// The test with these repairs made.
    pub fn repaired<'r>(&self, repairs: impl IntoIterator<Item = &'r Repair>) -> Result<Test, Error> {
        Ok(apply(self.test, self.program, self.idioms, repairs)?)
    }

    /// Looks for an execution that the goal forbids, with loops followed to this bound.
    fn look(&self, goal: Goal, program: &Program, unroll: u32) -> Result<Found, Error> {
        let unwanted = (goal == Goal::Condition).then(|| match self.test.condition.quantifier {
            Quantifier::Forall => program.condition.clone().negated(),
            Quantifier::Exists | Quantifier::NotExists => program.condition.clone(),
        });
        let wanted = unwanted.as_ref().map_or(Wanted::NonSc, Wanted::Outcome);
        Ok(self.hardener.model.witness(program, wanted, &self.options(unroll)?)?)
    }

    /// Whether these repairs leave an execution that the goal forbids, within this bound on loops.
    pub fn fails_within<'r>(
        &self,
        goal: Goal,
        repairs: impl IntoIterator<Item = &'r Repair>,
        unroll: u32,
    ) -> Result<bool, Error> {
        Ok(self.look(goal, &self.repaired(repairs)?.lower()?, unroll)?.execution.is_some())
    }

    /// The least bound on loops at which these repairs leave an execution that the goal forbids; none if they meet the
    /// goal. Each round of a loop multiplies the work, so the bound rises only while an execution reaches it.
    pub fn failure(&self, goal: Goal, repairs: &[Repair]) -> Result<Option<u32>, Error> {
        let program = self.repaired(repairs)?.lower()?;
        for unroll in 0..=self.hardener.options.unroll {
            match self.look(goal, &program, unroll)? {
                Found { execution: Some(_), .. } => return Ok(Some(unroll)),
                Found { cut: None, .. } => return Ok(None),
                _ => {}
            }
        }
        self.bounded.set(true);
        Ok(None)
    }

    /// The states of a program, and whether those are all of them.
    fn states(&self, model: &Simulator, program: &Program, most: u32) -> Result<(BTreeSet<Vec<Value>>, bool), Error> {
        let mut unroll = 0;
        loop {
            let outcome = model.simulate(program, &self.options(unroll)?)?;
            if outcome.cut.is_none() || unroll >= most {
                self.bounded.update(|bounded| bounded || outcome.cut.is_some());
                return Ok((
                    outcome.states.iter().map(|(state, _)| program.values(state)).collect(),
                    outcome.cut.is_none(),
                ));
            }
            unroll += 1;
        }
    }

    /// Checks that `hardened` has, under the model, exactly the states that `original` has under SC. If `endless`, every
    /// round of one of its loops changes memory, so that no bound would do and only the lowest is tried.
    pub fn check_states(&self, original: &Program, hardened: &Test, endless: bool) -> Result<(), Error> {
        let most = self.hardener.options.unroll;
        let (wanted, all_wanted) = self.states(self.hardener.sc, original, most)?;
        let (found, all_found) =
            self.states(self.hardener.model, &hardened.lower()?, if endless { 0 } else { most })?;
        let differ = (all_wanted && !found.is_subset(&wanted)) || (all_found && !wanted.is_subset(&found));
        if differ { Err(Error::StatesDiffer) } else { Ok(()) }
    }
}
