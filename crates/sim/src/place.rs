//! Places in a test's code.

use litmuskit_arch::Program;
use litmuskit_arch::ir::Step;
use litmuskit_format::{Span, ThreadId};

/// A place in one thread's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodePoint {
    /// The thread.
    pub thread: ThreadId,
    /// The jump that closes its loop, its call to take a lock, or its conditional store.
    pub span: Span,
}

/// One step of one thread. Threads with the same code have the same steps, whatever their text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ThreadStep {
    /// The thread.
    pub thread: ThreadId,
    /// The position of the step in its code.
    pub step: usize,
}

impl ThreadStep {
    /// The step itself.
    pub fn of(self, program: &Program) -> &Step {
        &program.threads[self.thread.index()].steps[self.step]
    }

    /// Its place in the text.
    pub fn in_text(self, program: &Program) -> CodePoint {
        CodePoint {
            thread: self.thread,
            span: self.of(program).span,
        }
    }
}
