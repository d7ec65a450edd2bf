//! Power's means of ordering: their names in cycles, and the pairs that each keeps in order.

use super::Fence;
use crate::idioms::{Hardening, Mapping, Protection, Technique};
use crate::vocabulary::Ordering::Plain;
use crate::vocabulary::{
    AccessForm, Annotation, Dependency, DependencyKind, Dir, FenceId, MixedSizes, Rmw, RmwKind,
    Vocabulary,
};

/// The fences, in the order of the vocabulary.
pub(super) const FENCES: [Fence; 4] = [Fence::Sync, Fence::LwSync, Fence::ISync, Fence::Eieio];

const SYNC: FenceId = FenceId(0);
const LWSYNC: FenceId = FenceId(1);
const EIEIO: FenceId = FenceId(3);

pub(super) static VOCABULARY: Vocabulary = Vocabulary {
    fences: &["Sync", "LwSync", "ISync", "Eieio"],
    full_fence: SYNC,
    default_fence: SYNC,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlIsync", DependencyKind::CtrlFence),
    ],
    plain: "Na",
    annotations: &[
        Annotation::atomic("A", Plain, Plain),
        Annotation {
            name: "R",
            form: AccessForm::Reserved,
            only: Some(Dir::R),
            usual: None,
        },
    ],
    rmws: &[Rmw::new("LxSx", "rmw", RmwKind::Exclusive)],
    mixed_sizes: Some(MixedSizes {
        joiner: None,
        suits_rmw: |_| true,
    }),
};

pub(super) static HARDENING: Hardening = Hardening {
    keeps_order: |first, second| first.has(&["X"]) && second.has(&["X"]),
    separates,
    dependencies_suffice: false,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: protect_by_fence,
        },
        Mapping {
            technique: Technique::Atom,
            protect: protect_by_atomics,
        },
        Mapping {
            technique: Technique::AtomAlt,
            protect: protect_by_atomic_load_and_fence,
        },
    ],
    repair_fences: &[LWSYNC, EIEIO, SYNC],
    can_upgrade: |_| false,
};

/// A pair that ends in a read needs `sync`: `lwsync` lets a read pass a write, and between two
/// reads it allows IRIW.
fn separates(tags: &[&str], _first: Dir, second: Dir) -> bool {
    tags.contains(&"SYNC") || (tags.contains(&"LWSYNC") && second == Dir::W)
}

/// The weakest fence that [`separates`] the pair.
fn protect_by_fence(_first: Dir, second: Dir) -> Protection {
    match second {
        Dir::R => Protection::fence(SYNC),
        Dir::W => Protection::fence(LWSYNC),
    }
}

fn protect_by_atomics(_first: Dir, _second: Dir) -> Protection {
    Protection {
        first: Some(AccessForm::ATOMIC),
        fence: None,
        second: Some(AccessForm::ATOMIC),
    }
}

fn protect_by_atomic_load_and_fence(first: Dir, second: Dir) -> Protection {
    let mut protection = protect_by_fence(first, second);
    if first == Dir::R {
        protection.first = Some(AccessForm::ATOMIC);
    }
    protection
}
