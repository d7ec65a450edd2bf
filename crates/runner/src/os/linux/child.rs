//! Runs work in a forked process, so that a test that faults or hangs costs nothing else.
//!
//! The child is forked, and not started afresh as `litmus -serve`, for three reasons. A program
//! that uses this library has no such command to start. A user-mode emulator cannot start one. And
//! starting a program would add a millisecond to a short test, which takes under three.
//!
//! The child may come from a program with other threads, whose locks it inherits in any state. So
//! it never prints, and starts its [threads](super::ChildThread) through the C library, which is made
//! safe across `fork`.
//!
//! On the line between the two, the child sends a space now and then to show that it is alive, and
//! at last its result as a line of JSON. The parent asks for that early by closing its own side.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process, set_parent_process_death_signal, waitpid,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::WantsMore;
use crate::os::unix::{PANICKED, check, exit};

/// How often the parent asks whether to stop.
const TICK: Duration = Duration::from_millis(25);
/// A child that says nothing for this many ticks is beyond its own watchdog's help.
const SILENT_TICKS: u32 = 2400;
/// How much the parent reads at a time.
const READ_BYTES: usize = 1 << 14;

/// The child's end of the line to its parent.
struct Parent {
    /// It does not block, until the reply.
    line: UnixStream,
}

impl Parent {
    /// Tells the parent that the child is alive, and asks whether it should go on.
    fn wants_more(&mut self) -> bool {
        // If the parent has gone, the read finds that out.
        let _ = self.line.write(b" ");
        // The parent never writes, so a read that does not have to wait has found the end.
        match self.line.read(&mut [0]) {
            Ok(length) => length > 0,
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }

    /// Hands the result over and ends the process, whatever its other threads are doing.
    fn reply(&mut self, result: &impl Serialize) -> ! {
        match self.send(result) {
            Ok(()) => exit(0),
            Err(_) => exit(1),
        }
    }

    fn send(&mut self, result: &impl Serialize) -> io::Result<()> {
        let mut json = serde_json::to_vec(result)?;
        json.push(b'\n');
        self.line.set_nonblocking(false)?;
        self.line.write_all(&json)
    }
}

/// Runs `work` in a child, which ends as soon as that returns, without dropping anything that `work`
/// borrows. It is asked to return early once `stop` says yes.
pub fn forked<T: Serialize + DeserializeOwned>(
    stop: &dyn Fn() -> bool,
    work: impl FnOnce(WantsMore) -> T,
) -> io::Result<T> {
    let (parents_end, childs_end) = UnixStream::pair()?;
    childs_end.set_nonblocking(true)?;
    parents_end.set_read_timeout(Some(TICK))?;

    // SAFETY: the child keeps to the rules at the top of this file, and never returns from here.
    let forked = unsafe { libc::fork() };
    check(forked)?;
    // In the child, `fork` has given 0, which is no process's id.
    let Some(child) = Pid::from_raw(forked) else {
        drop(parents_end);
        live_as_child(Parent { line: childs_end }, work);
    };
    drop(childs_end);

    let reply = listen(parents_end, stop);
    let ending = end(child);
    serde_json::from_slice(&reply)
        .map_err(|_| io::Error::other(format!("the test's process gave no result ({ending})")))
}

fn live_as_child<T: Serialize>(mut parent: Parent, work: impl FnOnce(WantsMore) -> T) -> ! {
    // Should this fail, the child still ends when it finds that the line has closed.
    let _ = set_parent_process_death_signal(Some(Signal::KILL));
    // These reach a whole process group, and it is for the parent to decide what they mean.
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    // A panic must not unwind into the frames that were copied from the parent.
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut || parent.wants_more())));
    match result {
        Ok(result) => parent.reply(&result),
        Err(_) => exit(PANICKED),
    }
}

/// What the child sends, up to the end of its reply or of its life.
fn listen(mut line: UnixStream, stop: &dyn Fn() -> bool) -> Vec<u8> {
    let mut reply = Vec::new();
    let mut buffer = [0; READ_BYTES];
    let mut silent_ticks = 0;
    while !reply.ends_with(b"\n") && silent_ticks < SILENT_TICKS {
        if stop() {
            // This fails only if the child has gone, which the read finds out.
            let _ = line.shutdown(Shutdown::Write);
        }
        let Ok(length) = line.read(&mut buffer) else {
            silent_ticks += 1;
            continue;
        };
        if length == 0 {
            break;
        }
        silent_ticks = 0;
        let mut received = &buffer[..length];
        // The signs of life are dropped, or a long run would pile them up.
        if reply.is_empty() {
            received = received.trim_ascii_start();
        }
        reply.extend(received);
    }
    reply
}

/// Kills a child if it is still alive, reaps it, and says in words how it ended.
fn end(child: Pid) -> String {
    // The child is reaped only here, so its id cannot have passed to another process.
    let _ = kill_process(child, Signal::KILL);
    match retry_on_intr(|| waitpid(Some(child), WaitOptions::empty())) {
        Ok(Some((_, status))) => ExitStatus::from_raw(status.as_raw()).to_string(),
        // A program that ignores SIGCHLD has its children reaped for it.
        Ok(None) | Err(_) => "its exit status is unknown".into(),
    }
}
