//! What stands in where a system has no such thing. The runner's [`Ways`](crate::Ways) keep it from
//! calling those that fail.

use std::fs::{File, TryLockError};
use std::io;
use std::num::NonZeroUsize;

use super::{CodePages, WantsMore};
use crate::topology::Cpu;

pub fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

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

/// The real processor's instruction set, if it is known to differ from this program's.
pub fn emulating_processor() -> Option<String> {
    None
}

pub fn pin(_cpu: usize) -> io::Result<()> {
    unsupported()
}

pub fn map_jit_code(_code: &[u8]) -> io::Result<CodePages> {
    unsupported()
}

/// Nothing is needed where the processor keeps its instruction cache coherent by itself.
pub fn publish_code(_code: &[u8]) {}

pub fn forked<T>(_stop: &dyn Fn() -> bool, _work: impl FnOnce(WantsMore) -> T) -> io::Result<T> {
    unsupported()
}
