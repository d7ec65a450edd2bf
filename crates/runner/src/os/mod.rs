//! All that is asked of the operating system, beyond what Rust's standard library does everywhere.
//!
//! Each system has one module, and each such module has the items that are listed below. `unix` has
//! what Linux and macOS share, and `lacking` what stands in where a system has no such thing. Any
//! further system gets `other`, which refuses to run tests, and does what the remaining commands
//! need. No other code of the project is compiled conditionally on the system.

#[allow(dead_code, reason = "each system lacks only some of these")]
mod lacking;

cfg_select! {
    target_os = "linux" => {
        mod linux;
        mod unix;
        use linux as system;
    }
    all(target_os = "macos", target_arch = "aarch64") => {
        mod macos;
        mod unix;
        use macos as system;
    }
    all(windows, target_arch = "x86_64") => {
        mod windows;
        use windows as system;
    }
    _ => {
        mod other;
        use other as system;
    }
}

use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use memmap2::MmapMut;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Fault;

// For the commands.
pub use system::{input_has_ended, try_lock};

// The machine.
pub(crate) use system::{RUNS_TESTS, WAYS, allowed_cpus, emulating_processor, pin, processor_name};
// Memory.
pub(crate) use system::{forbid_access, map_at, map_jit_code, page_size};
// The process that a test runs in.
pub(crate) use system::{ChildThread, catch_faults, first_fault, forked, processor_time};

/// A fault of some thread of this process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CaughtFault {
    pub fault: Fault,
    /// The address of the instruction that caused it.
    pub instruction: usize,
}

/// Machine code that can be run for as long as this is kept.
pub(crate) type CodePages = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// Asks the parent of a test's process whether the test should go on.
pub(crate) type WantsMore<'a> = &'a mut dyn FnMut() -> bool;

/// Copies code to fresh pages, and then makes those executable instead of writable.
pub(crate) fn map_code(code: &[u8]) -> io::Result<CodePages> {
    let mut writable = MmapMut::map_anon(code.len())?;
    writable.copy_from_slice(code);
    let executable = writable.make_exec()?;
    system::publish_code(&executable);
    Ok(Box::new(executable))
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
