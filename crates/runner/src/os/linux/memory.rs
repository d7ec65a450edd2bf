//! Maps the memory that tests run on, and makes emitted code ready to run.

use std::ffi::c_void;
use std::io;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

/// The size of a page.
pub fn page_size() -> io::Result<usize> {
    Ok(rustix::param::page_size())
}

/// Maps zeroed memory at exactly `address`, for the rest of the process's life. Gives false if
/// something else is there.
pub fn map_at(address: usize, length: usize) -> io::Result<bool> {
    let hint = address as *mut c_void;
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: without `MapFlags::FIXED` the address is only a hint, so no mapping is replaced.
    let start = unsafe { mmap_anonymous(hint, length, access, MapFlags::PRIVATE) }?;
    if start == hint {
        return Ok(true);
    }
    // SAFETY: this is the mapping just made, which nothing refers to.
    unsafe { munmap(start, length) }?;
    Ok(false)
}

/// Makes any access to some whole pages fault.
///
/// # Safety
///
/// The pages must come from [`map_at`], and no reference may point into them.
pub unsafe fn forbid_access(address: usize, length: usize) -> io::Result<()> {
    // SAFETY: the caller has promised that Rust code has no use for the pages.
    unsafe { mprotect(address as *mut c_void, length, MprotectFlags::empty()) }?;
    Ok(())
}

/// Makes freshly written code visible to instruction fetch.
pub fn publish_code(code: &[u8]) -> io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // x86 keeps its instruction cache coherent by itself.
    if cfg!(not(target_arch = "x86_64")) {
        let range = code.as_ptr_range();
        // SAFETY: the range is mapped and readable.
        unsafe { __clear_cache(range.start, range.end) };
    }
    Ok(())
}
