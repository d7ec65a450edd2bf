//! macOS on Apple's processors. No Mac has run this: it is only known to compile, and each of its
//! [ways](Ways::MACOS) to work on Linux.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};

use rustix::mm::MapFlags;

use crate::{Fault, Ways};

pub use super::lacking::{allowed_cpus, emulating_processor, forked, pin};
pub use super::unix::{
    ChildThread, catch_faults, first_fault, forbid_access, input_has_ended, map_at, map_jit_code,
    page_size, processor_time, try_lock,
};

/// Whether tests can run natively.
pub const RUNS_TESTS: bool = true;
/// How they are run.
pub const WAYS: Ways = Ways::MACOS;

/// What asks for pages that each thread sees either as writable or as executable.
pub(super) const JIT_FLAGS: MapFlags = MapFlags::from_bits_retain(libc::MAP_JIT as u32);

/// The bits of an exception's syndrome that say why an access failed, and what they are if it was misaligned.
const FAULT_STATUS: u32 = 0x3f;
const ALIGNMENT_FAULT: u32 = 0x21;

/// Chooses which of those two the calling thread sees.
pub(super) fn let_thread_write_code(may_write: bool) {
    // SAFETY: it takes no pointer, and the thread runs no such code while it may write it.
    unsafe { libc::pthread_jit_write_protect_np((!may_write).into()) };
}

/// Makes freshly written code visible to instruction fetch.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *const c_void, length: usize);
    }
    // SAFETY: the range is mapped and readable.
    unsafe { sys_icache_invalidate(code.as_ptr().cast(), code.len()) };
}

/// Where a signal interrupted a thread.
pub(super) fn program_counter(context: &libc::ucontext_t) -> usize {
    // SAFETY: the kernel points this to the thread's state, for as long as the handler runs.
    unsafe { (*context.uc_mcontext).__ss.__pc as usize }
}

/// What a SIGBUS at an address means. A guard page raises one too.
pub(super) fn bus_error(address: u64, context: &libc::ucontext_t) -> Fault {
    // SAFETY: the kernel points this to the thread's state, for as long as the handler runs.
    let syndrome = unsafe { (*context.uc_mcontext).__es.__esr };
    if syndrome & FAULT_STATUS == ALIGNMENT_FAULT {
        Fault::Misaligned
    } else {
        Fault::WildPointer(address)
    }
}

/// The processor's name, if it is known.
pub fn processor_name() -> Option<String> {
    let mut name = [0_u8; 128];
    let mut length = name.len();
    let key = c"machdep.cpu.brand_string".as_ptr();
    let no_new_value = std::ptr::null_mut();
    // SAFETY: the key ends with a 0, and at most `length` bytes are written.
    let status =
        unsafe { libc::sysctlbyname(key, name.as_mut_ptr().cast(), &mut length, no_new_value, 0) };
    super::unix::check(status).ok()?;
    let name = CStr::from_bytes_until_nul(&name).ok()?;
    Some(name.to_string_lossy().into_owned())
}
