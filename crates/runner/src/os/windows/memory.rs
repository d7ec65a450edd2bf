//! Maps the memory that tests run on.

use std::ffi::c_void;
use std::io;

use windows_sys::Win32::Foundation::ERROR_INVALID_ADDRESS;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualProtect,
};

/// The size of a page, which x86-64 fixes.
pub fn page_size() -> usize {
    4096
}

/// Maps zeroed memory at exactly `address`, which is a multiple of 64 KiB, for the rest of the process's
/// life. Gives false if something else is there.
pub fn map_at(address: usize, length: usize) -> io::Result<bool> {
    let wanted = address as *const c_void;
    // SAFETY: reserving fails where anything is reserved already, so no mapping is replaced.
    let start = unsafe { VirtualAlloc(wanted, length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    if !start.is_null() {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    if error.raw_os_error() == Some(ERROR_INVALID_ADDRESS as i32) {
        return Ok(false);
    }
    Err(error)
}

/// Makes any access to some whole pages fault.
///
/// # Safety
///
/// No reference may point into the pages.
pub unsafe fn forbid_access(address: usize, length: usize) -> io::Result<()> {
    let start = address as *const c_void;
    let mut before = 0;
    // SAFETY: the caller has promised that Rust code has no use for the pages.
    super::check(unsafe { VirtualProtect(start, length, PAGE_NOACCESS, &mut before) })
}
