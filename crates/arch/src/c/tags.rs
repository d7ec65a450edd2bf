//! The tags that C's events carry, which are the names of sets in models.

use std::sync::LazyLock;

/// The tag of an access that is not atomic.
pub(super) const NON_ATOMIC: &str = "NA";
/// The tag of a C11 atomic access.
pub(super) const ATOMIC: &str = "A";
/// The tag of the events of a read-modify-write.
pub(super) const RMW: &str = "RMW";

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
    tags.push(RMW);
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

/// A memory order of C11. The variants are in the order of [`MEMORY_ORDERS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemoryOrder {
    Relaxed,
    Consume,
    Acquire,
    Release,
    AcquireRelease,
    SeqCst,
}

impl MemoryOrder {
    /// The order that C calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "memory_order_relaxed" => Some(Self::Relaxed),
            "memory_order_consume" => Some(Self::Consume),
            "memory_order_acquire" => Some(Self::Acquire),
            "memory_order_release" => Some(Self::Release),
            "memory_order_acq_rel" => Some(Self::AcquireRelease),
            "memory_order_seq_cst" => Some(Self::SeqCst),
            _ => None,
        }
    }

    /// The tag of the events that have this order.
    pub fn tag(self) -> &'static str {
        MEMORY_ORDERS[self as usize]
    }
}
