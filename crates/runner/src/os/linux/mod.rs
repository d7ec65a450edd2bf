//! Linux. System calls go through rustix, but for the few that only the C library can make.
#![allow(unsafe_code)]

mod child;
mod cpus;
mod files;
mod memory;
mod signals;
mod thread;

use std::io;

pub use child::{Parent, isolated, processor_time};
pub use cpus::{allowed_cpus, emulating_processor, pin, processor_name};
pub use files::{input_has_ended, try_lock};
pub use memory::{forbid_access, map_at, page_size, publish_code};
pub use signals::{catch_faults, first_fault};
pub use thread::ChildThread;

/// Whether tests can run natively. Encoders write little-endian code, and the tally reads so too.
pub const RUNS_TESTS: bool = cfg!(target_endian = "little");

/// The result of a function of the C library that fails by returning -1 and setting `errno`.
fn check(status: libc::c_int) -> io::Result<()> {
    if status < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
