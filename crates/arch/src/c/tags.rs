//! The tags that C's events carry, which are the names of sets in models.

use std::sync::LazyLock;

/// The tag of an access that is not atomic.
pub const NON_ATOMIC: &str = "NA";
/// The tag of a C11 atomic access.
pub(super) const ATOMIC: &str = "A";
/// The tag of the events of a read-modify-write.
pub(super) const RMW: &str = "RMW";

/// The tag of a plain access that only copies, so that what it reads need not have a value.
pub const COPY: &str = "COPY";
/// The tag of the start of an object's life.
pub const ALLOCATION: &str = "ALLOC";
/// The tag of the end of an object's life.
pub const END_OF_LIFE: &str = "FREE";
/// The tag of a store that stands for those of all the rounds of a retry loop.
pub const DEFERRED: &str = "DEFERRED";

/// The tags of the memory orders of C11.
pub const MEMORY_ORDERS: [&str; 6] = ["RLX", "CON", "ACQ", "REL", "ACQ_REL", "SC"];

/// The tag of the read with which a lock is taken.
pub(super) const LOCK_READ: &str = "LKR";
/// The tag of the write with which a lock is taken.
pub(super) const LOCK_WRITE: &str = "LKW";
/// The tag of the release of a lock.
pub(super) const UNLOCK: &str = "UL";
/// The tag of a failed attempt to take a lock.
pub(super) const LOCK_FAILED: &str = "LF";
/// The tag of a look at a lock that finds it held.
pub(super) const READ_LOCKED: &str = "RL";
/// The tag of a look at a lock that finds it free.
pub(super) const READ_UNLOCKED: &str = "RU";

/// Every tag that C has without a macro file.
pub(super) static ALL: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut tags = vec![NON_ATOMIC, ATOMIC];
    tags.extend(MEMORY_ORDERS);
    tags.extend([RMW, COPY, ALLOCATION, END_OF_LIFE, DEFERRED]);
    tags.extend([
        LOCK_READ,
        LOCK_WRITE,
        UNLOCK,
        LOCK_FAILED,
        READ_LOCKED,
        READ_UNLOCKED,
    ]);
    tags
});

/// A memory order of C11. The variants are in the order of [`MEMORY_ORDERS`], and have C's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum MemoryOrder {
    Relaxed,
    Consume,
    Acquire,
    Release,
    AcquireRelease,
    SeqCst,
}

impl MemoryOrder {
    /// Every order.
    pub const ALL: [Self; 6] = [
        Self::Relaxed,
        Self::Consume,
        Self::Acquire,
        Self::Release,
        Self::AcquireRelease,
        Self::SeqCst,
    ];

    /// What follows `memory_order_` in its name. In capitals, that follows `__ATOMIC_` in gcc's.
    pub fn word(self) -> &'static str {
        [
            "relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst",
        ][self as usize]
    }

    /// The order that C or gcc calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        match name.strip_prefix("memory_order_") {
            Some(word) => all.find(|order| order.word() == word),
            None => {
                let word = name.strip_prefix("__ATOMIC_")?;
                all.find(|order| order.word().to_ascii_uppercase() == word)
            }
        }
    }

    pub(super) fn numbered(number: i64) -> Option<Self> {
        Self::ALL.get(usize::try_from(number).ok()?).copied()
    }

    /// The tag of the events that have this order.
    pub const fn tag(self) -> &'static str {
        MEMORY_ORDERS[self as usize]
    }

    /// Whether a load, or a compare-exchange that fails, may have it.
    pub fn suits_load(self) -> bool {
        !matches!(self, Self::Release | Self::AcquireRelease)
    }

    /// Whether a store may have it.
    pub fn suits_store(self) -> bool {
        matches!(self, Self::Relaxed | Self::Release | Self::SeqCst)
    }
}
