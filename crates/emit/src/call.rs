//! What the caller of an emitted function hands to it.

/// The argument of an emitted function. `export/driver.h` and `compiled/batch.h` declare the same,
/// but for `saved`, which no code in C uses.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Call {
    /// The first instance's memory.
    pub memory: u64,
    /// The distance to the next instance's.
    pub stride: u64,
    /// The first instance's frame.
    pub frame: u64,
    /// The end of the last instance's frame, negated, so that an addition tests for the end.
    pub minus_end: u64,
    /// Not 0 if the instances have already started.
    pub resume: u64,
    /// Made other than 0 if a thread with a loop has instances left to finish.
    pub pending: u64,
    /// How many cache misses to queue in the store buffer first.
    pub stall: u64,
    /// The line to miss on.
    pub line: u64,
    /// For compiled code, the address of a table of each location's offset in an instance's memory.
    pub offsets: u64,
    /// For compiled code that is folded, the start of a stack for each instance of the batch.
    pub stacks: u64,
    /// For the same, the [cuts](crate::ThreadForm::cuts) at which an instance is suspended.
    pub cuts: u64,
    /// For the same, not 0 if an instance is suspended in each round of a loop.
    pub yields: u64,
    /// Room for the caller's registers.
    pub saved: [u64; 32],
}
