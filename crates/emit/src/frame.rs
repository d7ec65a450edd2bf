//! The layout of a *frame*, which holds one thread's registers for one instance.
//!
//! A frame starts with the final values of the registers that the test observes. That is all,
//! unless the thread can be suspended. It then goes on with the number of the place where the
//! instance is suspended (0 once it has finished), the flags, and a word for every register.

/// The size of each value in a frame.
pub const WORD_BYTES: usize = 8;

/// The most general registers that any of the processors has.
const MOST_REGISTERS: usize = 32;
/// The number of the place, and the flags.
const CONTROL_WORDS: usize = 2;

/// No frame is larger, since one holds each register at most twice.
pub const MOST_FRAME_BYTES: usize = WORD_BYTES * (2 * MOST_REGISTERS + CONTROL_WORDS);

/// Where one thread's frames hold each value. Places are offsets in bytes.
#[derive(Clone, Copy, Debug)]
pub struct FrameLayout {
    /// How many registers the test observes.
    pub results: usize,
    /// How many registers the thread's code mentions.
    pub registers: usize,
}

impl FrameLayout {
    /// The place of the result with this index.
    pub fn result(self, index: usize) -> usize {
        WORD_BYTES * index
    }

    /// The place of the number that says where an instance is suspended.
    pub fn suspended_at(self) -> usize {
        WORD_BYTES * self.results
    }

    /// The place of a suspended instance's flags.
    pub fn flags(self) -> usize {
        self.suspended_at() + WORD_BYTES
    }

    /// The place of a suspended instance's register with this index.
    pub fn register(self, index: usize) -> usize {
        WORD_BYTES * (self.results + CONTROL_WORDS + index)
    }

    /// The size of a frame for a thread that is never suspended. It is never 0, since the loop over
    /// instances counts by frames.
    pub fn plain_size(self) -> usize {
        WORD_BYTES * self.results.max(1)
    }

    /// The size of a frame for a thread that can be suspended.
    pub fn resumable_size(self) -> usize {
        self.register(self.registers)
    }
}
