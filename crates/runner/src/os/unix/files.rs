//! Locks a file, and looks at standard input, in ways that are safe beside a forked child.

use std::fs::{File, TryLockError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

/// Takes the sole lock on a file until the file is closed, or fails if another process has it.
///
/// A child would inherit the standard library's kind of lock. This kind ends with this process, and
/// not with a test's, which dies a little later.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    match fcntl_lock(file, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(()),
        Err(Errno::AGAIN | Errno::ACCESS) => Err(TryLockError::WouldBlock),
        Err(error) => Err(TryLockError::Error(error.into())),
    }
}

/// Whether standard input, on which nothing more is due for now, has ended.
///
/// A thread could wait for that instead, but qemu cannot start threads in the child of a process
/// that has several.
pub fn input_has_ended() -> bool {
    let input = std::io::stdin();
    let mut watched = [PollFd::new(&input, PollFlags::IN)];
    let without_waiting = Timespec::default();
    poll(&mut watched, Some(&without_waiting)).is_ok_and(|ready| ready > 0)
}
