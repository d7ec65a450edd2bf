//! Looks for a smallest test that one model lets do more than another.

use litmuskit_arch::Test;
use litmuskit_gen::plan::Plan;
use litmuskit_sim::Deadline;

use crate::confirm::Difference;
use crate::error::{Error, Result};
use crate::{Repertoire, Side, problem};

/// The most accesses that a search may be asked for.
pub const MOST_ACCESSES: usize = 10;

/// A test that tells two models apart.
#[derive(Clone, Debug)]
pub struct Witness {
    pub(crate) plan: Plan,
    /// Its size.
    pub accesses: usize,
    pub(crate) difference: Difference,
}

impl Witness {
    /// The test, under a name.
    pub fn test(&self, repertoire: &Repertoire, name: &str) -> Result<Test> {
        Ok(repertoire.generator.test_of_plan(&self.plan, name)?)
    }

    /// Whether it shows only that one model leaves its behaviour undefined, and the other does not.
    pub fn is_about_definedness(&self) -> bool {
        self.difference == Difference::Definedness
    }
}

/// Which differences between two models a search is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sought {
    /// Those in final states, which a run can show.
    Outcomes,
    /// Those too in whether a test's behaviour is undefined.
    AnyDifference,
}

/// A search for tests with a final state that one model allows and another forbids.
pub struct Search<'a> {
    /// What tests are made of. It must have been learnt for both models.
    pub repertoire: &'a Repertoire,
    /// The model that is to allow the state.
    pub lenient: &'a Side<'a>,
    /// The one that is to forbid it.
    pub strict: &'a Side<'a>,
    /// What counts as a difference.
    pub sought: Sought,
    /// When to give up.
    pub deadline: Deadline,
}

impl Search<'_> {
    /// A test of exactly so many accesses, with as few threads as can be, if there is one.
    pub fn of_size(&self, accesses: usize) -> Result<Option<Witness>> {
        let mut doubt = None;
        for threads in 1..=accesses {
            for lengths in partitions(accesses, threads, accesses) {
                match problem::solve(self, &lengths) {
                    Ok(None) => {}
                    // A test with other threads would still settle the matter.
                    Err(error @ Error::Unconfirmed(_)) => doubt = Some(error),
                    answer => return answer,
                }
            }
        }
        doubt.map_or(Ok(None), Err)
    }

    /// A test with the fewest accesses, if there is one with at most so many.
    pub fn smallest(&self, most_accesses: usize) -> Result<Option<Witness>> {
        for accesses in 1..=most_accesses {
            if let Some(witness) = self.of_size(accesses)? {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }
}

/// Every way to write a total as so many parts that never grow, of which none is above `largest`. The most
/// even come first.
fn partitions(total: usize, parts: usize, largest: usize) -> Vec<Vec<usize>> {
    if parts == 0 {
        return if total == 0 {
            vec![Vec::new()]
        } else {
            Vec::new()
        };
    }
    let mut all = Vec::new();
    for first in 1..=largest.min(total) {
        for rest in partitions(total - first, parts - 1, first) {
            all.push([vec![first], rest].concat());
        }
    }
    all
}
