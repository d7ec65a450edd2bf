//! Windows on x86-64.
#![allow(unsafe_code)]

mod cpus;
mod faults;
mod memory;

use std::io;
use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

use crate::Ways;

pub use super::lacking::{forked, input_has_ended, map_jit_code, publish_code, try_lock};
pub use cpus::{allowed_cpus, emulating_processor, pin, processor_name};
pub use faults::{ChildThread, catch_faults, first_fault};
pub use memory::{forbid_access, map_at, page_size};

/// Whether tests can run natively.
pub const RUNS_TESTS: bool = true;
/// How they are run.
pub const WAYS: Ways = Ways::WINDOWS;

/// The unit of a `FILETIME`.
const NANOSECONDS_IN_A_TICK: u64 = 100;

/// The result of a function that fails by returning 0.
fn check(status: i32) -> io::Result<()> {
    if status == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// The processor time that all threads of this process have used.
pub fn processor_time() -> io::Result<Duration> {
    let mut times = [FILETIME::default(); 4];
    let [creation, exit, kernel, user] = &mut times;
    // SAFETY: the handle is always valid, and each pointer is to a `FILETIME` of its own.
    check(unsafe { GetProcessTimes(GetCurrentProcess(), creation, exit, kernel, user) })?;
    let ticks =
        |time: &FILETIME| (u64::from(time.dwHighDateTime) << 32) + u64::from(time.dwLowDateTime);
    let total = ticks(kernel) + ticks(user);
    Ok(Duration::from_nanos(total * NANOSECONDS_IN_A_TICK))
}
