//! The programs that the machines run.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Register(pub usize);

impl Register {
    pub const NAMES: [&str; 3] = ["EAX", "EBX", "ECX"];
    /// The register that `CMPXCHG` compares with.
    pub const EAX: Self = Self(0);
    pub const EBX: Self = Self(1);
    /// The register that says whether a weak compare-exchange stored.
    pub const ECX: Self = Self(2);
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES[self.0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(pub usize);

impl Location {
    pub const NAMES: [&str; 3] = ["x", "y", "z"];

    pub fn next(self) -> Self {
        Self((self.0 + 1) % Self::NAMES.len())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES[self.0])
    }
}

/// What a core does in one go. The destination comes first, as in Intel's syntax.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Set(Register, i32),
    Store(Location, i32),
    StoreRegister(Location, Register),
    Load(Register, Location),
    Fence,
    Exchange(Location, Register),
    FetchAdd(Location, Register),
    CompareExchange(Location, Register),
    /// The same, but it may fail for no reason. x86 has none.
    WeakCompareExchange(Location, Register),
    /// An increment that is not locked: these two make one instruction.
    IncrementLoad(Location),
    IncrementStore(Location),
    /// Jumps to the step with this index if the register holds the value.
    JumpIf(Register, i32, usize),
    JumpUnless(Register, i32, usize),
}

impl Step {
    /// Whether the step waits until its core's store buffer is empty.
    pub(super) fn needs_empty_buffer(self) -> bool {
        matches!(
            self,
            Self::Fence
                | Self::Exchange(..)
                | Self::FetchAdd(..)
                | Self::CompareExchange(..)
                | Self::WeakCompareExchange(..)
        )
    }
}
