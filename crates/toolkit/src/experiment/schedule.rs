//! How long each of the experiment's tests runs.
//!
//! Every test gets a set number of outcomes. An initial test goes on only while it has shown
//! nothing, and its hardened forms are then run until they have had at least as many outcomes.
//! Given a time instead, the hardened forms, which are the slower, run for that long, and the least
//! of their counts is the set number for their original.

use litmuskit_format::log::Record;

use super::TestFamily;
use crate::Loaded;

/// An initial test that shows nothing is given up after this many times the set number.
const PATIENCE: u64 = 16;

/// How much of a test to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// As much as the user's settings say.
    AsSet,
    /// This many outcomes, which is above 0.
    Outcomes(u64),
    /// The same, but no more once the test's target has shown.
    UntilSeen(u64),
}

/// Something that runs tests, and adds their results up.
pub trait Testbed {
    /// Why no more tests can be run. A test that fails by itself merely gets no result.
    type Error;

    /// Runs a test some more.
    fn run(&mut self, test: &Loaded, amount: Amount) -> Result<(), Self::Error>;

    /// The sum of a test's runs so far, if it has had one.
    fn result(&self, test: &Loaded) -> Option<&Record>;

    /// How many outcomes a test has had, if it has had a run.
    fn outcomes(&self, test: &Loaded) -> Option<u64> {
        let record = self.result(test)?;
        Some(record.satisfying + record.others)
    }
}

/// Runs one family. `may_show_weak` says whether its initial test could show anything but SC, given
/// the model and the machine; if not, waiting for that would be in vain.
pub fn run_family<T: Testbed>(
    testbed: &mut T,
    family: &TestFamily,
    may_show_weak: bool,
) -> Result<(), T::Error> {
    let initial = &family.initial;
    for form in family.forms() {
        testbed.run(form, Amount::AsSet)?;
    }
    let counts = family.forms().filter_map(|form| testbed.outcomes(form));
    match counts.min() {
        Some(least) if least > 0 => testbed.run(initial, Amount::Outcomes(least))?,
        _ => testbed.run(initial, Amount::AsSet)?,
    }

    // The initial test requires SC, so it holds for as long as it has shown nothing.
    let has_shown_nothing = testbed.result(initial).is_some_and(Record::holds);
    if may_show_weak && has_shown_nothing {
        let so_far = testbed.outcomes(initial).unwrap_or(0).max(1);
        testbed.run(initial, Amount::UntilSeen(so_far * (PATIENCE - 1)))?;
    }

    let Some(goal) = testbed.outcomes(initial) else {
        return Ok(());
    };
    for form in family.forms() {
        if let Some(done) = testbed.outcomes(form)
            && done < goal
        {
            testbed.run(form, Amount::Outcomes(goal - done))?;
        }
    }
    Ok(())
}
