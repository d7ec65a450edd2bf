//! The tests that are tried when the user names none.

use litmuskit_arch::Test;
use litmuskit_format::Source;
use litmuskit_gen::suite::translation_suite;
use litmuskit_sim::{Mode, Options};

use super::Judge;
use crate::{Environment, Error};

impl<E: Environment> Judge<'_, E> {
    /// The texts of a suite whose cycles have at most `size` accesses, with the smallest first. It is
    /// made for the source's model, so that each test forbids its outcome only just.
    pub fn suite(&self, size: usize) -> Result<Vec<Source>, Error> {
        let simulator = self.source.simulator(self.from)?;
        let options = Options {
            mode: Mode::Verdict,
            finds_hangs: false,
            ..Options::default()
        };
        let mut failure = None;
        let mut is_forbidden = |test: &Test| match simulator.record(test, &options) {
            Ok(record) => record.satisfying == 0,
            Err(error) => {
                failure.get_or_insert(error);
                false
            }
        };
        let tests = translation_suite(self.from, size, &mut is_forbidden);
        // A suite that is made from wrong answers may lack the very test that matters.
        match failure {
            Some(litmuskit_sim::Error::Model(error)) => return Err(error.into()),
            Some(error) => return Err(Error::nowhere(error)),
            None => {}
        }
        let mut sources = Vec::new();
        for test in tests.map_err(Error::nowhere)? {
            sources.push(Source::new(format!("{}.litmus", test.name), test.text));
        }
        Ok(sources)
    }
}
