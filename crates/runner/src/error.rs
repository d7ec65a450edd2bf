//! Why a test was not run to its end.

use litmuskit_format::{Located, Span, ThreadId};
use serde::{Deserialize, Serialize};

use crate::CompileError;

/// What test code did wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    /// It touched memory that is not the test's.
    #[error("follows a wild pointer: address {0:#x} is in none of the test's locations")]
    WildPointer(u64),
    /// The processor refused an access at that address.
    #[error("makes a misaligned access")]
    Misaligned,
    /// The processor lacks the instruction.
    #[error("runs an instruction that this processor does not have")]
    Illegal,
    /// Any other exception.
    #[error("raises an exception")]
    Trap,
    /// An assertion in C was false.
    #[error("fails an assertion")]
    Assertion,
    /// Its C called `abort`, or came to a place that it says is unreachable.
    #[error("aborts")]
    Abort,
    /// Its C allocated an object that the test's memory has no room for.
    #[error(
        "allocates an object that has no location: there are two for each call in a loop, and none \
         for a size that is no constant"
    )]
    OutOfObjects,
    /// Its C called through a bad pointer.
    #[error("calls through a pointer that leads to no function")]
    BadCall,
    /// It made no progress for that many seconds.
    #[error("hangs: it has not left this loop in {0} s (-watchdog sets the limit)")]
    Hang(f64),
}

/// Why a test was not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The test cannot be made into machine code.
    #[error(transparent)]
    Code(#[from] litmuskit_emit::Cause),
    /// A test in C was not compiled.
    #[error(transparent)]
    Compiler(CompileError),
    /// A test in assembly was to be compiled.
    #[error("only a test in C can be compiled")]
    NotC,
    /// It is for another machine.
    #[error(
        "this is a test for {0}, and this machine is {host}; `litmus -o DIR` exports it as C, and \
         a machine file's launch_command runs it elsewhere",
        host = std::env::consts::ARCH
    )]
    OtherProcessor(&'static str),
    /// No test can be run on this operating system.
    #[error(
        "tests cannot run on this system ({os} on {arch}): the runner needs little-endian Linux, \
         Windows on x86-64, or macOS on Apple's processors; `litmus -o DIR` exports them as C, and \
         a machine file's launch_command runs them elsewhere",
        arch = std::env::consts::ARCH,
        os = std::env::consts::OS
    )]
    OtherSystem,
    /// It is in C, and this system cannot run such a test.
    #[error(
        "not supported: running a test in C on any system but Linux; `litmus -o DIR` exports it, \
         and a machine file's launch_command runs it elsewhere"
    )]
    CElsewhere,
    /// It needs memory that this system never gives.
    #[error(
        "not supported: a test that keeps a pointer in 32 bits, on a system that has no memory \
         below 4 GiB"
    )]
    NarrowPointer,
    /// The system does not let a program run code that it has written.
    #[error(
        "cannot run the test: this system forbids executable memory; `litmus -o DIR` exports \
         tests as C for POSIX, which needs none"
    )]
    NoExecutableMemory,
    /// Its results would mean something else on this machine.
    #[error(
        "not supported: accesses of mixed sizes on a machine whose byte order is not the one \
         simulated"
    )]
    ByteOrder,
    /// Folding was forbidden.
    #[error("the test has {threads} threads but only {cpus} CPUs to run on, and `fold` is `never`")]
    TooFewCpus {
        /// How many are needed.
        threads: usize,
        /// How many there are.
        cpus: usize,
    },
    /// `procs` or `preset` asks for CPUs that are not there.
    #[error("this process's affinity mask has no CPUs such as `procs` and `preset` ask for")]
    NoCpus,
    /// Memory must stay bounded.
    #[error("more than {0} different states, which is the limit")]
    States(usize),
    /// The test's code failed.
    #[error("{0} {1}")]
    Fault(ThreadId, Fault),
    /// The system refused something.
    #[error("cannot run the test: {0}")]
    System(String),
}

/// A failed run, with the place in the test if there is one.
pub type RunError = Located<Cause>;

impl Cause {
    /// The error, about the test as a whole.
    pub(crate) fn anywhere(self) -> RunError {
        Span::default().error(self)
    }
}
