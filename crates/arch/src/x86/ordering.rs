//! x86's means of ordering: their names in cycles, and the pairs that each keeps in order.

use super::Fence;
use crate::idioms::{Hardening, Mapping, Marks, Protection, Technique};
use crate::vocabulary::Ordering::Plain;
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dir, FenceId, MixedSizes, Rmw, RmwKind, Vocabulary,
};

/// The fences, in the order of the vocabulary.
pub(super) const FENCES: [Fence; 3] = [Fence::Full, Fence::Store, Fence::Load];

const MFENCE: FenceId = FenceId(0);

pub(super) static VOCABULARY: Vocabulary = Vocabulary {
    fences: &["MFence", "SFence", "LFence"],
    full_fence: MFENCE,
    default_fence: MFENCE,
    dependencies: &[],
    plain: "Na",
    annotations: &[Annotation::atomic("A", Plain, Plain).only_for(Dir::W)],
    rmws: &[
        Rmw::new("Exch", "rmw", RmwKind::Swap),
        Rmw::new("Cmpxchg", "cmpxchg", RmwKind::CompareSwap),
        Rmw::new("Xadd", "xadd", RmwKind::Fetch(Combine::Add)),
        Rmw::new("Lock.Add", "lock.add", RmwKind::Blind(Combine::Add)),
        Rmw::new("Lock.And", "lock.and", RmwKind::Blind(Combine::Clear)),
        Rmw::new("Lock.Or", "lock.or", RmwKind::Blind(Combine::Set)),
        Rmw::new("Lock.Xor", "lock.xor", RmwKind::Blind(Combine::Xor)),
    ],
    mixed_sizes: Some(MixedSizes {
        joiner: Some(""),
        suits_rmw: |kind| kind == RmwKind::Swap,
    }),
};

/// That of the 32-bit flavour, which has few registers with a name for their low byte.
pub(super) static INTEL_VOCABULARY: Vocabulary = Vocabulary {
    mixed_sizes: None,
    ..VOCABULARY
};

/// Only a write and a later read can be reordered, or two writes of which one is non-temporal. A
/// locked instruction, whose events have the tag `X`, is a full fence.
pub(super) static HARDENING: Hardening = Hardening {
    keeps_order,
    separates,
    dependencies_suffice: true,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: |_, _| Protection::fence(MFENCE),
        },
        Mapping {
            technique: Technique::Atom,
            protect: |_, _| Protection::first(AccessForm::ATOMIC),
        },
    ],
    repair_fences: &[MFENCE],
    can_upgrade: |_| false,
};

fn keeps_order(first: Marks, second: Marks) -> bool {
    let is_streaming = first.has(&["NT"]) || second.has(&["NT"]);
    let may_be_passed = first.dir == Dir::W && (second.dir == Dir::R || is_streaming);
    !may_be_passed || first.has(&["X"]) || second.has(&["X"])
}

fn separates(tags: &[&str], _: Dir, second: Dir) -> bool {
    let is_full_fence = tags.contains(&"MFENCE") || tags.contains(&"X");
    is_full_fence || (second == Dir::W && tags.contains(&"SFENCE"))
}
