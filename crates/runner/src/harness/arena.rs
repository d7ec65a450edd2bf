//! The memory that tests run on.

use std::io;
use std::ops::Range;

use crate::host;

/// Zeroed low memory that several cores read and write at once. It lives until the child process
/// exits.
pub struct Arena {
    start: usize,
    length: usize,
}

/// The size of a page.
pub fn page_size() -> usize {
    // SAFETY: takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Arena {
    /// Maps `length` bytes at the first of `starts` that is free.
    pub fn new(length: usize, starts: impl Iterator<Item = usize>) -> io::Result<Arena> {
        for hint in starts {
            let (access, kind) = (
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            );
            // SAFETY: without MAP_FIXED the address is only a hint, so no mapping is replaced.
            let start = unsafe { libc::mmap(hint as *mut _, length, access, kind, -1, 0) };
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            if start as usize == hint {
                return Ok(Arena {
                    start: hint,
                    length,
                });
            }
            // SAFETY: this is the mapping just made, which nothing refers to.
            unsafe { libc::munmap(start, length) };
        }
        Err(io::Error::other(
            "no room below 2 GiB for the test's memory",
        ))
    }

    /// The address of a byte.
    pub fn address(&self, offset: usize) -> usize {
        self.start + offset
    }

    /// Makes any access to those whole pages fault.
    pub fn forbid(&self, pages: Range<usize>) -> io::Result<()> {
        assert!(pages.end <= self.length);
        // SAFETY: the pages are the arena's, and it hands out no references into them.
        host::check(unsafe {
            libc::mprotect(
                self.address(pages.start) as *mut _,
                pages.len(),
                libc::PROT_NONE,
            )
        })
    }

    #[inline(always)]
    fn cell(&self, offset: usize, size: u8) -> usize {
        assert!(offset + usize::from(size) <= self.length && offset & (usize::from(size) - 1) == 0);
        self.start + offset
    }

    /// Reads an aligned cell of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub fn read(&self, offset: usize, size: u8) -> u64 {
        let cell = self.cell(offset, size);
        // SAFETY: the cell is inside the mapping and aligned, and barriers keep writers away while
        // it is read.
        unsafe {
            match size {
                1 => (cell as *const u8).read_volatile().into(),
                2 => (cell as *const u16).read_volatile().into(),
                4 => (cell as *const u32).read_volatile().into(),
                _ => (cell as *const u64).read_volatile(),
            }
        }
    }

    /// Writes an aligned cell of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub fn write(&self, offset: usize, size: u8, value: u64) {
        let cell = self.cell(offset, size);
        // SAFETY: the cell is inside the mapping and aligned, and only one core writes it between
        // two barriers.
        unsafe {
            match size {
                1 => (cell as *mut u8).write_volatile(value as u8),
                2 => (cell as *mut u16).write_volatile(value as u16),
                4 => (cell as *mut u32).write_volatile(value as u32),
                _ => (cell as *mut u64).write_volatile(value),
            }
        }
    }
}
