//! The stacks on which the instances of a folded test in C are suspended.

use std::io;

use litmuskit_emit::{Code, Prepared};
use memmap2::{MmapMut, MmapOptions};

use crate::settings::LARGEST_BATCH;

/// For each thread, a stack for each instance of a batch. Only the pages that are used take memory.
pub struct Stacks {
    /// Compiled code alone reads and writes it.
    memory: MmapMut,
    bytes_for_thread: usize,
}

impl Stacks {
    /// Maps those of a test, if it is in C.
    pub fn map(prepared: &Prepared) -> io::Result<Option<Self>> {
        let Code::Compiled(code) = &prepared.code else {
            return Ok(None);
        };
        let bytes_for_thread = LARGEST_BATCH as usize * code.stack_size;
        let length = prepared.threads.len() * bytes_for_thread;
        let memory = MmapOptions::new()
            .len(length)
            .no_reserve_swap()
            .map_anon()?;
        Ok(Some(Self {
            memory,
            bytes_for_thread,
        }))
    }

    /// The address at which a thread's stacks start.
    #[inline]
    pub fn of_thread(&self, thread: usize) -> usize {
        self.memory.as_ptr() as usize + thread * self.bytes_for_thread
    }
}
