//! A system on which tests do not run natively. [`Runner`](crate::Runner) refuses a test before it could
//! reach any of the items that fail, since [`RUNS_TESTS`] is false.

use std::io;
use std::time::Duration;

use super::CaughtFault;
use super::lacking::unsupported;
use crate::Ways;

pub use super::lacking::{
    allowed_cpus, emulating_processor, forked, input_has_ended, map_jit_code, pin, publish_code,
    try_lock,
};

/// Whether tests can run natively.
pub const RUNS_TESTS: bool = false;
/// No run ever follows these.
pub const WAYS: Ways = Ways::LINUX;

/// The processor's name, if it is known.
pub fn processor_name() -> Option<String> {
    None
}

pub fn page_size() -> usize {
    1
}

pub fn map_at(_address: usize, _length: usize) -> io::Result<bool> {
    unsupported()
}

/// # Safety
///
/// The caller promises what it would on Linux.
#[allow(unsafe_code)]
pub unsafe fn forbid_access(_address: usize, _length: usize) -> io::Result<()> {
    unsupported()
}

pub fn catch_faults() -> io::Result<()> {
    unsupported()
}

pub fn first_fault() -> Option<CaughtFault> {
    None
}

pub fn processor_time() -> io::Result<Duration> {
    unsupported()
}

/// No child is ever started, so there is no such value.
pub enum ChildThread {}

impl ChildThread {
    pub fn spawn(_work: impl FnOnce() + Send + 'static) -> io::Result<ChildThread> {
        unsupported()
    }

    pub fn sample_instruction(&self) -> usize {
        match *self {}
    }
}
