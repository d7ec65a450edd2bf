//! What Linux and macOS share. System calls go through rustix, but for the few that only the C library
//! can make.
#![allow(unsafe_code)]

mod files;
mod memory;
mod signals;
mod thread;

use std::io;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub use files::{input_has_ended, try_lock};
pub use memory::{forbid_access, map_at, map_jit_code, page_size};
pub use signals::{catch_faults, first_fault};
pub use thread::ChildThread;

/// The exit status of a child that has panicked, as of any Rust program.
pub(super) const PANICKED: i32 = 101;

/// The result of a function of the C library that fails by returning -1 and setting `errno`.
pub(super) fn check(status: libc::c_int) -> io::Result<()> {
    if status < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Ends a child without running its parent's exit handlers or flushing its buffers.
pub(super) fn exit(status: i32) -> ! {
    // SAFETY: it takes no pointer, and does not return.
    unsafe { libc::_exit(status) }
}

/// The processor time that all threads of this process have used.
pub fn processor_time() -> io::Result<Duration> {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    Duration::try_from(time).map_err(io::Error::other)
}
