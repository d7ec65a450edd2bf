//! Which tests need a rule of a model, and what shows that a processor had the chance to break it.
//!
//! A test *needs* a rule if the model without it lets the test do more. A *weak sibling* of that test is the
//! same test without an ordering that the rule counts. The model allows its outcome, so a processor that
//! never shows that outcome has not been seen to reorder there at all.

use litmuskit_arch::{Program, Test};
use litmuskit_cat::{LEFT_OUT, Pair, Rule};
use litmuskit_sim::{Deadline, Options, Outcome, Simulator, Wanted};

use crate::confirm::{self, allows_more, has_outcome, is_undefined};
use crate::error::Result;
use crate::weakening::weakenings;
use crate::{Repertoire, Search, Side, Sought, Witness};

/// Whether a test needs a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The model without the rule lets it do more.
    Needed,
    /// It does not.
    Unneeded,
    /// Not all that the test may do without the rule could be found.
    Undecided,
}

/// A rule of a model, and the model without it.
pub struct Omission {
    /// The rule.
    pub rule: Rule,
    /// The model without it.
    pub simulator: Simulator,
}

impl Omission {
    /// Leaves one rule out of a model.
    pub fn new(model: &Simulator, rule: Rule) -> Result<Self> {
        let simulator = Simulator::of(model.model().without(&rule))?;
        Ok(Self { rule, simulator })
    }

    /// Whether a program needs the rule, given what the whole model `allows` it.
    pub fn need(&self, program: &Program, allows: &Outcome, options: &Options) -> Result<Need> {
        use litmuskit_sim::Error::{NoValue, Stopped, Timeout, WildPointer};
        match self.simulator.simulate(program, options) {
            Ok(without) if allows_more(&without, allows) => Ok(Need::Needed),
            Ok(without) if without.cut.is_some() => Ok(Need::Undecided),
            Ok(_) => Ok(Need::Unneeded),
            // The whole model allows no execution with such a fault.
            Err(WildPointer { .. } | Stopped { .. } | NoValue(_)) => Ok(Need::Needed),
            Err(error @ Timeout) => Err(error.into()),
            Err(_) => Ok(Need::Undecided),
        }
    }

    /// A smallest test that needs the rule, if there is one with at most so many accesses. A test
    /// that needs it only to be well defined is a last resort, since running that shows nothing.
    pub fn smallest_test(
        &self,
        whole: &Side,
        repertoire: &Repertoire,
        most_accesses: usize,
        deadline: &Deadline,
    ) -> Result<Option<Witness>> {
        let mut search = Search {
            repertoire,
            lenient: &Side::new(&self.simulator)?,
            strict: whole,
            sought: Sought::Outcomes,
            deadline: deadline.clone(),
        };
        let found = search.smallest(most_accesses)?;
        if found.is_some() || !whole.has_undefined_behaviour() {
            return Ok(found);
        }
        search.sought = Sought::AnyDifference;
        search.smallest(most_accesses)
    }

    /// How much the rule holds in an execution with a program's outcome: its pairs of accesses, or its events if
    /// it is a set. Nothing, if there is no such execution even without the rule.
    pub fn weight_in(&self, program: &Program, options: &Options) -> Result<Option<usize>> {
        let wanted = Wanted::Outcome(&program.condition);
        let Some(execution) = self.simulator.witness(program, wanted, options)?.execution else {
            return Ok(None);
        };
        let is_access = |event: u16| execution.events[usize::from(event)].extent.is_some();
        let counts = |&&(from, to): &&Pair| from == to || (is_access(from) && is_access(to));
        let pairs = execution.relation(LEFT_OUT).unwrap_or_default();
        Ok(Some(pairs.iter().filter(counts).count()))
    }

    /// The weak sibling of a witness in which the rule holds least, if it has any.
    pub fn sibling(
        &self,
        witness: &Witness,
        whole: &Simulator,
        repertoire: &Repertoire,
        deadline: &Deadline,
    ) -> Result<Option<Test>> {
        // Its outcome is allowed already, and no processor can show that a test is undefined.
        if witness.is_about_definedness() {
            return Ok(None);
        }
        let options = confirm::options(deadline);
        let original = confirm::lower(&witness.test(repertoire, "Original")?)?;
        let Some(mut least) = self.weight_in(&original, &options)? else {
            return Ok(None);
        };
        let mut best = None;
        for plan in weakenings(&witness.plan) {
            let test = repertoire.generator.test_of_plan(&plan, "Sibling")?;
            let program = confirm::lower(&test)?;
            let outcome = whole.simulate(&program, &options)?;
            if has_outcome(&program, &outcome)
                && !is_undefined(&outcome)
                && let Some(weight) = self.weight_in(&program, &options)?
                && weight < least
            {
                least = weight;
                best = Some(test);
            }
        }
        Ok(best)
    }
}
