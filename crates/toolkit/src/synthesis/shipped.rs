//! The covering suites that are built in.

use itertools::Itertools;
use litmuskit_arch::{ARCHITECTURES, Test};
use litmuskit_format::Source;

use crate::builtin::Shelf;
use crate::models::Models;
use crate::{Cause, Environment, Error, Loaded};

/// The covering suite of a built-in model, in order. There is none for any other name.
fn suite_of(environment: &impl Environment, model: &str) -> Vec<Source> {
    let file = |name: &str| Shelf::SUITES.get(environment, &format!("{model}/{name}"));
    let Some(index) = file("@all") else {
        return Vec::new();
    };
    index.text().lines().filter_map(file).collect()
}

/// The suite that checks a processor against some models, given which tests it `can_run`. That is the
/// suite of the processor's own model, after that of the model that they name if there is one. The weak siblings
/// of the first show what a stronger model forbids.
pub fn shipped_suite<E: Environment>(
    environment: &E,
    models: &Models<E>,
    can_run: impl Fn(&Test) -> bool,
) -> Result<Vec<Source>, Error> {
    // Any processor can run C, so that comes last.
    let architectures = ARCHITECTURES
        .iter()
        .sorted_by_key(|arch| !arch.is_assembly());
    let named = architectures.clone().map(|&arch| models.name(arch));
    let own = architectures.map(|arch| arch.default_model().to_owned());
    let mut for_another_processor = None;
    for name in named.chain(own).unique() {
        let name = name.trim_end_matches(".cat");
        let mut suite = suite_of(environment, name);
        let Some(first) = suite.first() else {
            continue;
        };
        let loaded = Loaded::parse(first.clone())?;
        if models.simulator_for(&loaded).is_err() {
            continue;
        }
        let usual = loaded.test.arch.default_model();
        if usual != name {
            suite.extend(suite_of(environment, usual));
        }
        if can_run(&loaded.test) {
            return Ok(suite);
        }
        for_another_processor.get_or_insert(suite);
    }
    // That may be for a machine that is launched. If not, running it will say what is wrong.
    for_another_processor.ok_or_else(|| Error::nowhere(Cause::NoCommonArchitecture))
}
