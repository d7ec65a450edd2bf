//! All that is asked of the operating system, beyond what Rust's standard library does everywhere.
//!
//! Each system has one module, and each such module has the items that are listed below. Tests run
//! natively only on `linux`. Any other system gets `other`, which refuses to, and does what the
//! remaining commands need. No other code of the project is compiled conditionally on the system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use other as system;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Fault;

// For the commands.
pub use system::{input_has_ended, try_lock};

// The machine.
pub(crate) use system::{RUNS_TESTS, allowed_cpus, emulating_processor, pin, processor_name};
// Memory.
pub(crate) use system::{forbid_access, map_at, page_size, publish_code};
// The process that a test runs in.
pub(crate) use system::{ChildThread, Parent, catch_faults, first_fault, isolated, processor_time};

/// A fault of some thread of this process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CaughtFault {
    pub fault: Fault,
    /// The address of the instruction that caused it.
    pub instruction: usize,
}

/// Gives a flag that Ctrl-C, or a request to terminate, sets instead of ending the process. A
/// second Ctrl-C does end it.
pub fn catch_interruptions() -> io::Result<Arc<AtomicBool>> {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    // Actions run in the order of their registration, so this one sees the flag as it was before.
    signal_hook::flag::register_conditional_default(SIGINT, is_interrupted.clone())?;
    signal_hook::flag::register(SIGINT, is_interrupted.clone())?;
    signal_hook::flag::register(SIGTERM, is_interrupted.clone())?;
    Ok(is_interrupted)
}
