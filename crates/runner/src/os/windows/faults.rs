//! Finds out where test code has faulted or is stuck. Only a test's own process does this.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::sync::OnceLock;
use std::thread::{self, JoinHandle};

use windows_sys::Win32::Foundation::{
    EXCEPTION_ACCESS_VIOLATION, EXCEPTION_BREAKPOINT, EXCEPTION_DATATYPE_MISALIGNMENT,
    EXCEPTION_ILLEGAL_INSTRUCTION, EXCEPTION_INT_DIVIDE_BY_ZERO, EXCEPTION_INT_OVERFLOW,
    EXCEPTION_PRIV_INSTRUCTION,
};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, CONTEXT, CONTEXT_CONTROL_AMD64, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS, GetThreadContext,
};
use windows_sys::Win32::System::Threading::{INFINITE, ResumeThread, Sleep, SuspendThread};

use crate::Fault;
use crate::os::CaughtFault;

static FIRST_FAULT: OnceLock<CaughtFault> = OnceLock::new();

/// Installs the handler. It is called before any stack is unwound, so emitted code needs no tables for that.
pub fn catch_faults() -> io::Result<()> {
    let comes_first = 1;
    // SAFETY: `handle` has the signature of such a handler, and is never unloaded.
    let handler = unsafe { AddVectoredExceptionHandler(comes_first, Some(handle)) };
    super::check((!handler.is_null()).into())
}

/// The first fault, if there has been one.
pub fn first_fault() -> Option<CaughtFault> {
    FIRST_FAULT.get().copied()
}

unsafe extern "system" fn handle(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes a record that lasts for as long as the handler runs.
    let record = unsafe { &*(*exception).ExceptionRecord };
    let fault = match record.ExceptionCode {
        EXCEPTION_ACCESS_VIOLATION => Fault::WildPointer(record.ExceptionInformation[1] as u64),
        EXCEPTION_DATATYPE_MISALIGNMENT => Fault::Misaligned,
        EXCEPTION_ILLEGAL_INSTRUCTION | EXCEPTION_PRIV_INSTRUCTION => Fault::Illegal,
        EXCEPTION_INT_DIVIDE_BY_ZERO | EXCEPTION_INT_OVERFLOW | EXCEPTION_BREAKPOINT => Fault::Trap,
        // A panic is an exception too.
        _ => return EXCEPTION_CONTINUE_SEARCH,
    };
    let instruction = record.ExceptionAddress as usize;
    FIRST_FAULT.get_or_init(|| CaughtFault { fault, instruction });
    // Returning would only fault again. The watchdog reports the fault and ends the process.
    loop {
        // SAFETY: it takes no pointer.
        unsafe { Sleep(INFINITE) };
    }
}

/// The system wants a thread's registers to be aligned so.
#[repr(C, align(16))]
struct Registers(CONTEXT);

/// A thread of a test's process. It is never joined: the process ends around it.
pub struct ChildThread(JoinHandle<()>);

impl ChildThread {
    /// Starts `work`.
    pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<ChildThread> {
        thread::Builder::new().spawn(work).map(ChildThread)
    }

    /// The address of an instruction that the thread is running about now, or 0 if it cannot be found.
    pub fn sample_instruction(&self) -> usize {
        let handle = self.0.as_raw_handle();
        let mut registers = Registers(CONTEXT {
            ContextFlags: CONTEXT_CONTROL_AMD64,
            ..CONTEXT::default()
        });
        // SAFETY: the handle is kept open, and nothing that the thread may have locked is used while it stands still.
        unsafe {
            SuspendThread(handle);
            GetThreadContext(handle, &mut registers.0);
            ResumeThread(handle);
        }
        // It needs time to move on, or each sample would find it at the same place.
        thread::yield_now();
        registers.0.Rip as usize
    }
}
