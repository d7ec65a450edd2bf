//! Linux.
#![allow(unsafe_code)]

mod child;
mod cpus;

use rustix::mm::MapFlags;

use crate::{Fault, Ways};

pub use super::unix::{
    ChildThread, catch_faults, first_fault, forbid_access, input_has_ended, map_at, map_jit_code,
    page_size, processor_time, try_lock,
};
pub use child::forked;
pub use cpus::{allowed_cpus, emulating_processor, pin, processor_name};

/// Whether tests can run natively. Encoders write little-endian code, and the tally reads so too.
pub const RUNS_TESTS: bool = cfg!(target_endian = "little");
/// How they are run.
pub const WAYS: Ways = Ways::LINUX;

/// Linux lets pages be writable and executable at once without being asked.
pub(super) const JIT_FLAGS: MapFlags = MapFlags::empty();

/// So they need no switch between the two.
pub(super) fn let_thread_write_code(_may_write: bool) {}

/// Makes freshly written code visible to instruction fetch.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // x86 keeps its instruction cache coherent by itself.
    if cfg!(not(target_arch = "x86_64")) {
        let range = code.as_ptr_range();
        // SAFETY: the range is mapped and readable.
        unsafe { __clear_cache(range.start, range.end) };
    }
}

/// Where a signal interrupted a thread. It is 0 on a processor that has no encoder.
pub(super) fn program_counter(context: &libc::ucontext_t) -> usize {
    let registers = &context.uc_mcontext;
    cfg_select! {
        target_arch = "x86_64" => { registers.gregs[libc::REG_RIP as usize] as usize }
        target_arch = "aarch64" => { registers.pc as usize }
        // It takes the place of x0, which needs none.
        target_arch = "riscv64" => { registers.__gregs[0] as usize }
        // It follows the 32 general registers.
        target_arch = "powerpc64" => { registers.gp_regs[32] as usize }
        _ => { 0 }
    }
}

/// What a SIGBUS at an address means.
pub(super) fn bus_error(_address: u64, _context: &libc::ucontext_t) -> Fault {
    Fault::Misaligned
}
