//! C's means of ordering, and their names in cycles.

use super::MemoryOrder::{self, Acquire, AcquireRelease, Consume, Relaxed, Release, SeqCst};
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dependency, DependencyKind, FenceId, Rmw, RmwKind, Vocabulary,
};

/// The memory orders of the vocabulary's fences, and of its annotations.
pub const ORDERS: [MemoryOrder; 6] = [Acquire, Release, AcquireRelease, SeqCst, Relaxed, Consume];

/// The names that cycles may use for tests in C.
pub static VOCABULARY: Vocabulary = Vocabulary {
    fences: &[
        "FenceAcq", "FenceRel", "FenceAR", "FenceSc", "FenceRlx", "FenceCon",
    ],
    full_fence: FenceId(3),
    default_fence: FenceId(3),
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
    ],
    plain: "Na",
    annotations: &[
        annotation("Acq", Acquire),
        annotation("Rel", Release),
        annotation("AR", AcquireRelease),
        annotation("Sc", SeqCst),
        annotation("Rlx", Relaxed),
        annotation("Con", Consume),
    ],
    rmws: &[
        Rmw::new("Exch", "rmw", RmwKind::Swap),
        Rmw::new("Fetch.Add", "fetch.add", RmwKind::Fetch(Combine::Add)),
    ],
    mixed_sizes: None,
};

const fn annotation(name: &'static str, order: MemoryOrder) -> Annotation {
    Annotation {
        name,
        form: AccessForm::Ordered(order),
        only: None,
        usual: None,
    }
}

/// The memory order of one of the vocabulary's fences.
pub fn fence_order(fence: FenceId) -> MemoryOrder {
    ORDERS[usize::from(fence.0)]
}

/// The order of the read-modify-write whose read and write are annotated with these, if there is
/// one.
pub fn update_order(read: MemoryOrder, write: MemoryOrder) -> Option<MemoryOrder> {
    match (read, write) {
        (Relaxed, Relaxed) => Some(Relaxed),
        (Acquire, Relaxed) => Some(Acquire),
        (Relaxed, Release) => Some(Release),
        (Acquire, Release) => Some(AcquireRelease),
        (SeqCst, SeqCst) => Some(SeqCst),
        _ => None,
    }
}
