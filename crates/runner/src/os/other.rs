//! A system on which tests do not run natively, such as Windows or macOS.
//!
//! The first few items serve the commands that do work here. [`Runner`](crate::Runner) refuses a
//! test before it could reach any of the rest, since [`RUNS_TESTS`] is false, and each of those
//! fails in its turn.

use std::fs::{File, TryLockError};
use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::CaughtFault;
use crate::topology::Cpu;

/// Whether tests can run natively.
pub const RUNS_TESTS: bool = false;

/// Takes the sole lock on a file until the file is closed, or fails if another process has it.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Whether standard input is known to have ended. It is asked only while a test runs.
pub fn input_has_ended() -> bool {
    false
}

/// The CPUs that this process may use. Each is taken to be a core, and all to share a cache.
pub fn allowed_cpus() -> Vec<Cpu> {
    let count = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    (0..count).map(Cpu::flat).collect()
}

/// The processor's name, if it is known.
pub fn processor_name() -> Option<String> {
    None
}

/// The real processor's instruction set, if it is known to differ from this program's.
pub fn emulating_processor() -> Option<String> {
    None
}

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn pin(_cpu: usize) -> io::Result<()> {
    unsupported()
}

pub fn page_size() -> io::Result<usize> {
    unsupported()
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

pub fn publish_code(_code: &[u8]) -> io::Result<()> {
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

pub fn isolated<T: DeserializeOwned>(
    _stop: &dyn Fn() -> bool,
    _work: impl FnOnce(&mut Parent),
) -> io::Result<T> {
    unsupported()
}

/// No child is ever started, so there is no such value.
pub enum Parent {}

impl Parent {
    pub fn wants_more(&mut self) -> bool {
        match *self {}
    }

    pub fn reply(&mut self, _result: &impl Serialize) -> ! {
        match *self {}
    }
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
