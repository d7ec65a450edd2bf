//! Finds out, through signals, where test code has faulted or is stuck. Only the child installs
//! these handlers.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::Fault;
use crate::os::{CaughtFault, system};

/// The signals that an instruction can raise.
const FAULTS: [c_int; 5] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGTRAP,
];
/// The signal that asks a thread which instruction it is running.
pub(super) const SAMPLE: c_int = libc::SIGUSR1;

/// Whether some thread has faulted. Only the first to do so sets the value below, so none ever waits for it.
static HAS_FAULTED: AtomicBool = AtomicBool::new(false);
static FIRST_FAULT: OnceLock<CaughtFault> = OnceLock::new();

/// The latest answer to [`SAMPLE`], or 0.
static SAMPLED_INSTRUCTION: AtomicUsize = AtomicUsize::new(0);

/// Installs the handlers. Tests never get the stack pointer, so a handler can use the thread's own
/// stack.
pub fn catch_faults() -> io::Result<()> {
    // SAFETY: all zeroes is a valid `sigaction`.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = handle as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
    for signal in FAULTS.into_iter().chain([SAMPLE]) {
        // SAFETY: `handle` has the signature that SA_SIGINFO asks for, and touches only atomics.
        let status = unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        super::check(status)?;
    }
    Ok(())
}

/// The first fault, if there has been one.
pub fn first_fault() -> Option<CaughtFault> {
    FIRST_FAULT.get().copied()
}

/// The latest answer to [`SAMPLE`], or 0 if there has been none since the last call.
pub(super) fn take_sample() -> usize {
    SAMPLED_INSTRUCTION.swap(0, Ordering::Acquire)
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context to a handler that was installed with SA_SIGINFO.
    let context = unsafe { &*context.cast::<libc::ucontext_t>() };
    let instruction = system::program_counter(context);
    if signal == SAMPLE {
        SAMPLED_INSTRUCTION.store(instruction, Ordering::Release);
        return;
    }

    let was_another_first = HAS_FAULTED.swap(true, Ordering::AcqRel);
    if !was_another_first {
        // SAFETY: the kernel passes this too, and for a fault it holds an address.
        let address = unsafe { (*info).si_addr() } as u64;
        let fault = match signal {
            libc::SIGSEGV => Fault::WildPointer(address),
            libc::SIGBUS => system::bus_error(address, context),
            libc::SIGILL => Fault::Illegal,
            _ => Fault::Trap,
        };
        FIRST_FAULT.get_or_init(|| CaughtFault { fault, instruction });
    }
    // Returning would only fault again. The watchdog reports the fault and ends the process.
    loop {
        // SAFETY: it takes no pointer, and is allowed in a handler.
        unsafe { libc::pause() };
    }
}
