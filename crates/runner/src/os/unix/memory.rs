//! Maps the memory that tests run on, and makes emitted code ready to run.

use std::ffi::c_void;
use std::io;
use std::ops::Deref;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

use crate::os::{CodePages, system};

/// The size of a page.
pub fn page_size() -> usize {
    rustix::param::page_size()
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
/// No reference may point into the pages.
pub unsafe fn forbid_access(address: usize, length: usize) -> io::Result<()> {
    // SAFETY: the caller has promised that Rust code has no use for the pages.
    unsafe { mprotect(address as *mut c_void, length, MprotectFlags::empty()) }?;
    Ok(())
}

/// Code in pages that are both writable and executable, which nothing writes any more.
struct JitPages {
    start: usize,
    length: usize,
}

impl Deref for JitPages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the pages are mapped until this is dropped.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.length) }
    }
}

impl Drop for JitPages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own. If the call fails, the pages only stay.
        let _ = unsafe { munmap(self.start as *mut c_void, self.length) };
    }
}

/// Copies code to pages whose protection is never changed, as Apple asks of a program that emits any.
pub fn map_jit_code(code: &[u8]) -> io::Result<CodePages> {
    let length = code.len();
    let access = ProtFlags::READ | ProtFlags::WRITE | ProtFlags::EXEC;
    let flags = MapFlags::PRIVATE | system::JIT_FLAGS;
    // SAFETY: the system chooses the address, so no mapping is replaced.
    let start = unsafe { mmap_anonymous(std::ptr::null_mut(), length, access, flags) }?;
    system::let_thread_write_code(true);
    // SAFETY: the mapping is new and that long, and this thread may now write it.
    unsafe { std::ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), length) };
    system::let_thread_write_code(false);
    let start = start as usize;
    let pages = JitPages { start, length };
    system::publish_code(&pages);
    Ok(Box::new(pages))
}
