//! The limits on input, all well above real use. Input past one is refused.

/// The size of a test, a model, an index or a configuration file, in bytes.
pub const FILE_BYTES: u64 = 16 << 20;
/// How deeply conditions, expressions and statements may nest.
pub const NESTING: usize = 200;
/// The threads of one test.
pub const THREADS: usize = 64;
/// The labels and instructions of one thread.
pub const LINES_PER_THREAD: usize = 4096;
/// The memory locations of one test.
pub const LOCATIONS: usize = 512;
/// The entries of an initial state, and the words of a final one.
pub const PLACES: usize = 4096;
/// The elements of one array.
pub const ARRAY_LENGTH: u32 = 1024;
/// How deeply indexes may name indexes, and models include models.
pub const INCLUDE_DEPTH: usize = 32;
