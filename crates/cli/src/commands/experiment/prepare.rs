//! Makes the experiment's tests, on all cores: generated, made to require SC, and hardened.

use std::path::Path;

use litmuskit_arch::Test;
use litmuskit_offence::{Technique, techniques};
use litmuskit_toolkit::experiment::TestFamily;
use litmuskit_toolkit::hardening::Hardening;

use crate::commands::diy;
use crate::models::Models;
use crate::shell::batch::{AfterResult, in_order, jobs};
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, guard};

/// A family, and why any of its forms is missing.
struct MadeFamily {
    family: TestFamily,
    problems: Vec<Problem>,
}

/// The families of a generator configuration, hardened by those of the architecture's techniques
/// that `is_wanted` keeps. A test that cannot be made is reported and worsens `status`.
pub fn prepare(
    conf: &Path,
    is_wanted: impl Fn(Technique) -> bool + Sync,
    status: &mut Status,
) -> Result<Vec<TestFamily>, Problem> {
    let generated = diy::generate(conf)?;
    let models = Models::default();
    let sc = Models::yardstick();
    let hardening = Hardening::new(&models, &sc);

    let work = |test: &Test| {
        let mut family = TestFamily::from_generated(test, &sc)?;
        let label = family.initial.source.name().to_owned();
        let mut problems = Vec::new();
        for technique in techniques(test.arch) {
            if is_wanted(technique)
                && let Err(problem) = guard(&label, || family.add_form(&hardening, technique))
            {
                problems.push(problem);
            }
        }
        Ok(MadeFamily { family, problems })
    };
    let mut families = Vec::new();
    let bar = progress("Hardening", generated.len());
    in_order(&generated, jobs(None), work, |result| {
        if let Some(made) = status.absorb(result) {
            for problem in made.problems {
                status.report(problem);
            }
            families.push(made.family);
        }
        bar.inc(1);
        Ok(AfterResult::GoOn)
    })?;
    bar.finish_and_clear();
    Ok(families)
}
