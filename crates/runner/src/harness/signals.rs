//! Finds out, through signals, where test code has faulted or is stuck. Only the child installs
//! these handlers.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering};
use std::time::Duration;

use super::child::Thread;
use crate::{Fault, host};

const FAULTS: [libc::c_int; 5] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGTRAP,
];
const SAMPLE: libc::c_int = libc::SIGUSR1;

static CLAIMED: AtomicBool = AtomicBool::new(false);
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static FAULT_ADDRESS: AtomicUsize = AtomicUsize::new(0);
static FAULT_CODE: AtomicUsize = AtomicUsize::new(0);
static SAMPLED_CODE: AtomicUsize = AtomicUsize::new(0);

extern "C" fn handle(signal: libc::c_int, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the kernel passes both to a handler installed with SA_SIGINFO.
    let (address, code) = unsafe {
        (
            (*info).si_addr() as usize,
            host::program_counter(&*context.cast()),
        )
    };
    if signal == SAMPLE {
        return SAMPLED_CODE.store(code, Ordering::Release);
    }
    if !CLAIMED.swap(true, Ordering::AcqRel) {
        FAULT_ADDRESS.store(address, Ordering::Relaxed);
        FAULT_CODE.store(code, Ordering::Relaxed);
        SIGNAL.store(signal, Ordering::Release);
    }
    // Returning would only fault again. The watchdog reports it and ends the process.
    loop {
        // SAFETY: takes no pointer, and is allowed in a handler.
        unsafe { libc::pause() };
    }
}

/// Installs the handlers. Tests never get the stack pointer, so a handler can use the thread's own
/// stack.
pub fn install() -> io::Result<()> {
    FAULTS.into_iter().chain([SAMPLE]).try_for_each(|signal| {
        // SAFETY: all zeroes is a valid `sigaction`, and `handle` touches only atomics.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            host::check(libc::sigaction(signal, &action, std::ptr::null_mut()))
        }
    })
}

/// The first fault, if there has been one, and the address of the instruction that caused it.
pub fn fault() -> Option<(Fault, usize)> {
    let signal = SIGNAL.load(Ordering::Acquire);
    let fault = match signal {
        0 => return None,
        libc::SIGSEGV => Fault::WildPointer(FAULT_ADDRESS.load(Ordering::Relaxed) as u64),
        libc::SIGBUS => Fault::Misaligned,
        libc::SIGILL => Fault::Illegal,
        _ => Fault::Trap,
    };
    Some((fault, FAULT_CODE.load(Ordering::Relaxed)))
}

/// The address of an instruction that a thread is running about now.
pub fn sample(thread: &Thread) -> usize {
    thread.interrupt(SAMPLE);
    std::thread::sleep(Duration::from_micros(200));
    SAMPLED_CODE.swap(0, Ordering::Acquire)
}
