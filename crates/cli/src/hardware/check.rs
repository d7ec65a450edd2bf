//! The parts of a check that `compare` and `litmus -check` share.

use litmuskit_format::log::{Record, Row};
use litmuskit_report::why::Why;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::check::{CheckVerdict, Coverage, HardwareCheck};

use crate::models::Models;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, guard, warn};

/// Why a model forbids one state of a run. If that cannot be found out, a warning says so.
pub fn explain(models: &Models, loaded: &Loaded, observed: &Record, row: &Row) -> Option<Why> {
    let explanation = guard(loaded.source.name(), || {
        models.explain_state(loaded, &observed.places, &row.values)
    });
    match explanation {
        Ok(why) => Some(why),
        Err(problem) => {
            warn(problem);
            None
        }
    }
}

/// Prints how a check came out, and gives the command's status. `status` is that so far, and says
/// whether anything went unchecked.
pub fn conclude(
    check: &HardwareCheck,
    status: Status,
    json: bool,
    out: &mut Stdout,
) -> Result<Status, Problem> {
    let coverage = match status {
        Status::Done => Coverage::EveryTest,
        Status::Violation | Status::Failed => Coverage::SomeUnchecked,
    };
    let result = check.conclude(coverage);
    out.result(&result, json)?;
    Ok(match result.verdict {
        CheckVerdict::Pass => Status::Done,
        CheckVerdict::Fail => Status::Violation,
        CheckVerdict::Incomplete => Status::Failed,
    })
}
