//! Refuses a test whose result may rest on bits that its architecture leaves undefined.

use crate::Program;
use crate::analysis::demanded_bits;
use crate::ir::Undefined;
use litmuskit_format::{Syntax, SyntaxError, ThreadId};

/// Checks the undefined results of one thread. Processors differ in them, so no value would be
/// right.
pub(super) fn check(
    program: &Program,
    thread: ThreadId,
    results: &[Undefined],
) -> Result<(), SyntaxError> {
    if results.is_empty() {
        return Ok(());
    }
    let demanded = demanded_bits(program, thread);
    let Some(used) = results
        .iter()
        .find(|result| result.bits & demanded[result.step] != 0)
    else {
        return Ok(());
    };
    let span = program.threads[thread.index()].steps[used.step].span;
    Err(span.error(Syntax::unsupported(format!(
        "using {}, which the architecture leaves undefined",
        used.what
    ))))
}
