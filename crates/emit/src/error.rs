//! Why a test cannot be made into machine code.

use litmuskit_arch::idioms::RewriteError;
use litmuskit_format::{Located, Name, Span, Syntax, ThreadId};

/// Why a test cannot be made into machine code.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The test is wrong, or cannot be encoded.
    #[error(transparent)]
    Test(#[from] Syntax),
    /// Its macros cannot be written out.
    #[error(transparent)]
    Macro(#[from] RewriteError),
    /// It is in C, and calls this, which only a macro file could define.
    #[error(
        "not supported: running a test that calls `{0}`, which is not in C11. If this is a test of \
         the Linux kernel, `memevents -conf linux-kernel.cfg` simulates it"
    )]
    Kernel(Name),
    /// The loop around a test needs some registers for itself, and too few are left.
    #[error("{thread} uses more than {limit} registers, which is the limit on hardware")]
    Registers {
        /// The thread that needs more.
        thread: ThreadId,
        /// How many a thread can have.
        limit: usize,
    },
    /// No place for its memory is both low enough and far from its numbers.
    #[error("cannot run the test: no room below 2 GiB for the test's memory")]
    NoRoom,
}

/// A test that cannot be made into machine code, with the place in it if there is one.
pub type EmitError = Located<Cause>;

impl Cause {
    /// The error, about the test as a whole.
    pub(crate) fn anywhere(self) -> EmitError {
        Span::default().error(self)
    }
}

/// The error for a test that has, at no one place, a feature which is refused.
pub(crate) fn unsupported(feature: &str) -> EmitError {
    Cause::Test(Syntax::unsupported(feature)).anywhere()
}
