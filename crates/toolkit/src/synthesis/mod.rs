//! Tests from models: those that tell two apart, a suite that needs every rule of one, and which rules
//! some tests need.

mod cover;
mod coverage;
mod distinction;
mod rulebook;
mod shipped;

pub use cover::Cover;
pub use coverage::{RuleCoverage, RuleUse};
pub use distinction::{Contender, Contest, Direction, Distinction};
pub use litmuskit_synth::{MOST_ACCESSES, Witness};
pub use rulebook::Rulebook;
pub use shipped::shipped_suite;

use litmuskit_arch::{ARCHITECTURES, Arch};
use litmuskit_sim::Simulator;

use crate::{Cause, Error};

/// The key of the line that names the rules which a test of a covering suite needs.
pub const NEEDS: &str = "Needs";
/// The key of the line that names the tests of which one is a weak sibling.
pub const WEAKENS: &str = "Weakens";

impl From<litmuskit_synth::Error> for Error {
    fn from(error: litmuskit_synth::Error) -> Self {
        match error {
            litmuskit_synth::Error::Simulation(litmuskit_sim::Error::Model(error)) => error.into(),
            litmuskit_synth::Error::Simulation(error) => Self::nowhere(error),
            error => Self::nowhere(Cause::Search(error)),
        }
    }
}

/// The architecture that some models are all for. Of two that share a model, as x86's do, it is the later.
pub fn common_architecture(models: &[&Simulator]) -> Result<Arch, Error> {
    let is_common = |arch: &Arch| {
        models
            .iter()
            .all(|own| own.admit_architecture(*arch).is_ok())
    };
    let common: Vec<Arch> = ARCHITECTURES.iter().copied().filter(is_common).collect();
    let is_one_family = |last: &Arch| common[0].default_model() == last.default_model();
    let last = common.last().copied().filter(is_one_family);
    last.ok_or_else(|| Error::nowhere(Cause::NoCommonArchitecture))
}
