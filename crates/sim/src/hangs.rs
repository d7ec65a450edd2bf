//! Finds the places where a thread can wait for ever.

use crate::{CodePoint, Error, Execution, Options, Simulator};
use litmuskit_arch::Program;

/// A place where a thread can wait for ever, and an execution in which it does.
#[derive(Clone, Debug)]
pub struct Hang {
    /// The jump that closes its loop, or its call to take a lock.
    pub place: CodePoint,
    /// Each thread has finished or is waiting. The last events of one that waits in a loop are a
    /// round that it would repeat. It has no final state.
    pub execution: Execution,
    /// Where each waiting thread of that execution is, the one at `place` among them.
    pub waiting: Vec<CodePoint>,
}

/// The hangs of a test.
#[derive(Clone, Debug)]
pub struct Hangs {
    /// One for each place, in order.
    pub hangs: Vec<Hang>,
    /// A loop whose bound was reached. If there is one, there may be more hangs.
    pub cut: Option<CodePoint>,
}

impl Simulator {
    /// Every place where a thread can wait for ever in some execution that the model allows.
    pub fn hangs(&self, _program: &Program, _options: &Options) -> Result<Hangs, Error> {
        todo!()
    }
}
