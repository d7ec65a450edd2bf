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
    let is_used = |result: &&Undefined| result.bits & demanded[result.step] != 0;
    let Some(used) = results.iter().find(is_used) else {
        return Ok(());
    };
    let span = program.threads[thread.index()].steps[used.step].span;
    let what = used.what;
    let feature = format!("using {what}, which the architecture leaves undefined");
    Err(span.error(Syntax::unsupported(feature)))
}
