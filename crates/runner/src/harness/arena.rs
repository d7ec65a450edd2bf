//! The memory that tests run on.

use std::io;
use std::ops::Range;

use litmuskit_emit::Addresses;
use memmap2::MmapMut;

use super::Failure;
use crate::{Ways, os};

/// Zeroed memory that several cores read and write at once. It lives until the child process
/// exits.
pub struct Arena {
    start: usize,
    length: usize,
}

impl Arena {
    /// Maps `length` bytes for a test that makes these uses of addresses. They lie below 2 GiB if there is
    /// room, and otherwise anywhere that the test allows.
    pub fn new(length: usize, addresses: &Addresses, ways: Ways) -> Result<Arena, Failure> {
        if ways.has_low_memory {
            for start in addresses.low_starts(length) {
                if os::map_at(start, length)? {
                    return Ok(Arena { start, length });
                }
            }
        }
        if addresses.need_low_memory {
            return Err(Failure::NoRoom);
        }
        let mut memory = MmapMut::map_anon(length)?;
        let start = memory.as_mut_ptr() as usize;
        if !addresses.is_clear(start as u64..(start + length) as u64) {
            return Err(Failure::NoRoom);
        }
        std::mem::forget(memory);
        Ok(Arena { start, length })
    }

    /// The address of a byte.
    pub fn address(&self, offset: usize) -> usize {
        self.start + offset
    }

    /// Makes any access to those whole pages fault.
    pub fn forbid(&self, pages: Range<usize>) -> io::Result<()> {
        assert!(pages.end <= self.length);
        // SAFETY: the pages are the arena's, and it hands out no references into them.
        unsafe { os::forbid_access(self.address(pages.start), pages.len()) }
    }

    /// The address of a cell, whose size is a power of two. It is inside the arena, and aligned.
    #[inline(always)]
    fn cell(&self, offset: usize, size: u8) -> usize {
        let size = usize::from(size);
        let is_inside = offset + size <= self.length;
        let is_aligned = offset & (size - 1) == 0;
        assert!(is_inside && is_aligned);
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

    /// Reads an aligned cell of 8 bytes, as every value in a frame is.
    #[inline(always)]
    pub fn read_word(&self, offset: usize) -> u64 {
        self.read(offset, 8)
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
