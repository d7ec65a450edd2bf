//! Runs work in a forked process, so that a test that faults or hangs costs nothing else.
//!
//! The child is forked and not executed afresh: that is quicker, works under a user-mode emulator,
//! and lets it use the caller's data. It may come from a program with other threads, whose locks it
//! inherits in any state. So it never prints, and starts its threads through the C library, which
//! is made safe across `fork`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host;

/// How often the parent asks whether to stop.
const TICK: Duration = Duration::from_millis(25);
/// A child that says nothing for this many ticks is beyond its own watchdog's help.
const SILENT_TICKS: u32 = 2400;

/// The child's end of the line to its parent.
pub struct Parent(UnixStream);

impl Parent {
    /// Tells the parent that the child is alive, and asks whether it should go on.
    pub fn wants_more(&mut self) -> bool {
        let _ = self.0.write(b" ");
        self.0.read(&mut [0]).is_err_and(|error| {
            matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
        })
    }

    /// Hands the result over and ends the process, whatever its other threads are doing.
    pub fn reply(&mut self, result: &impl Serialize) -> ! {
        let _ = self.0.set_nonblocking(false);
        let mut line = serde_json::to_vec(result).unwrap_or_default();
        line.push(b'\n');
        exit(self.0.write_all(&line).is_err().into())
    }
}

fn exit(status: i32) -> ! {
    // SAFETY: ends the child without running the parent's exit handlers or flushing its buffers.
    unsafe { libc::_exit(status) }
}

/// Runs `work` in a child, which must end by calling [`Parent::reply`]. It is asked to do so early
/// once `stop`.
pub fn isolated<T: DeserializeOwned>(
    stop: &dyn Fn() -> bool,
    work: impl FnOnce(&mut Parent),
) -> io::Result<T> {
    let (ours, theirs) = UnixStream::pair()?;
    theirs.set_nonblocking(true)?;
    ours.set_read_timeout(Some(TICK))?;
    // SAFETY: the child keeps to the rules at the top of this file and never returns from this
    // function.
    let child = unsafe { libc::fork() };
    host::check(child)?;
    if child == 0 {
        drop(ours);
        host::die_with_parent();
        for signal in [libc::SIGINT, libc::SIGTERM] {
            // SAFETY: installs no handler. These reach a whole process group, and the parent
            // decides what they mean.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        let _ = catch_unwind(AssertUnwindSafe(|| work(&mut Parent(theirs))));
        exit(101);
    }
    drop(theirs);
    let reply = listen(ours, stop);
    let mut status = 0;
    // SAFETY: `child` is this call's own, and is reaped only here, so its number cannot have been
    // reused.
    unsafe {
        libc::kill(child, libc::SIGKILL);
        while libc::waitpid(child, &mut status, 0) < 0
            && io::Error::last_os_error().kind() == ErrorKind::Interrupted
        {}
    }
    let died = |_| {
        io::Error::other(format!(
            "the test's process gave no result ({})",
            ExitStatus::from_raw(status)
        ))
    };
    serde_json::from_slice(&reply).map_err(died)
}

/// What the child sends, up to the end of its reply or of its life.
fn listen(mut child: UnixStream, stop: &dyn Fn() -> bool) -> Vec<u8> {
    let (mut reply, mut buffer, mut silent) = (Vec::new(), [0; 1 << 14], 0);
    while !reply.ends_with(b"\n") && silent < SILENT_TICKS {
        if stop() {
            let _ = child.shutdown(Shutdown::Write);
        }
        match child.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => {
                let bytes = &buffer[..length];
                reply.extend(if reply.is_empty() {
                    bytes.trim_ascii_start()
                } else {
                    bytes
                });
                silent = 0;
            }
            Err(_) => silent += 1,
        }
    }
    reply
}

/// A thread of the child. It is never joined: the process ends around it.
pub struct Thread(libc::pthread_t);

impl Thread {
    /// Starts `work`.
    pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
        type Work = Box<dyn FnOnce() + Send>;
        extern "C" fn start(work: *mut libc::c_void) -> *mut libc::c_void {
            // SAFETY: `spawn` made this box and gave it up.
            let work = unsafe { Box::from_raw(work.cast::<Work>()) };
            if catch_unwind(AssertUnwindSafe(work)).is_err() {
                exit(101);
            }
            // Staying alive keeps the handle valid for `interrupt`.
            loop {
                std::thread::sleep(Duration::from_secs(3600));
            }
        }
        let work = Box::into_raw(Box::new(Box::new(work) as Work));
        let mut handle = std::mem::MaybeUninit::uninit();
        // SAFETY: `start` takes over `work`, and the handle is written when the call succeeds.
        unsafe {
            match libc::pthread_create(handle.as_mut_ptr(), std::ptr::null(), start, work.cast()) {
                0 => Ok(Thread(handle.assume_init())),
                error => Err(io::Error::from_raw_os_error(error)),
            }
        }
    }

    /// Sends the thread a signal.
    pub fn interrupt(&self, signal: libc::c_int) {
        // SAFETY: the thread never ends, so its handle stays valid.
        unsafe { libc::pthread_kill(self.0, signal) };
    }
}
