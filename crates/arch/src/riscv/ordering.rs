//! RISC-V's means of ordering: their names in cycles, and the pairs that each keeps in order.

use super::{FenceSet, Instruction};
use crate::idioms::{Hardening, Mapping, Marks, Protection, Technique};
use crate::vocabulary::Ordering::{Acquire, AcquireRelease, Plain, Release};
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dependency, DependencyKind, Dir, FenceId, MixedSizes, Rmw,
    RmwKind, Vocabulary,
};

// The positions of the fences in the vocabulary.
const FENCE_I: FenceId = FenceId(0);
const TSO: FenceId = FenceId(1);
const R_R: FenceId = FenceId(2);
const R_W: FenceId = FenceId(3);
const R_RW: FenceId = FenceId(4);
const W_R: FenceId = FenceId(5);
const W_W: FenceId = FenceId(6);
const W_RW: FenceId = FenceId(7);
const RW_R: FenceId = FenceId(8);
const RW_W: FenceId = FenceId(9);
const RW_RW: FenceId = FenceId(10);
const IORW_IORW: FenceId = FenceId(11);

pub(super) static VOCABULARY: Vocabulary = Vocabulary {
    fences: &[
        "Fence.i",
        "Fence.tso",
        "Fence.r.r",
        "Fence.r.w",
        "Fence.r.rw",
        "Fence.w.r",
        "Fence.w.w",
        "Fence.w.rw",
        "Fence.rw.r",
        "Fence.rw.w",
        "Fence.rw.rw",
        "Fence.iorw.iorw",
    ],
    full_fence: RW_RW,
    default_fence: IORW_IORW,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlFenceI", DependencyKind::CtrlFence),
    ],
    plain: "P",
    annotations: &[
        Annotation::single("Aq", Acquire).usually_for(Dir::R),
        Annotation::single("Rl", Release).usually_for(Dir::W),
        Annotation::single("AR", AcquireRelease),
        Annotation::atomic("X", Plain, Plain),
        Annotation::atomic("XPAq", Plain, Acquire),
        Annotation::atomic("XPRl", Plain, Release),
        Annotation::atomic("XPAR", Plain, AcquireRelease),
        Annotation::atomic("XAqP", Acquire, Plain),
        Annotation::atomic("XAqAq", Acquire, Acquire),
        Annotation::atomic("XAqRl", Acquire, Release),
        Annotation::atomic("XAqAR", Acquire, AcquireRelease),
        Annotation::atomic("XRlP", Release, Plain),
        Annotation::atomic("XRlAq", Release, Acquire),
        Annotation::atomic("XRlRl", Release, Release),
        Annotation::atomic("XRlAR", Release, AcquireRelease),
        Annotation::atomic("XARP", AcquireRelease, Plain),
        Annotation::atomic("XARAq", AcquireRelease, Acquire),
        Annotation::atomic("XARRl", AcquireRelease, Release),
        Annotation::atomic("XARAR", AcquireRelease, AcquireRelease),
    ],
    rmws: &[
        Rmw::new("Exch", "rmw", RmwKind::Swap),
        Rmw::new("LxSx", "lxsx", RmwKind::Exclusive),
        Rmw::new("Amo.Add", "amo.add", RmwKind::Fetch(Combine::Add)),
        Rmw::new("Amo.Xor", "amo.xor", RmwKind::Fetch(Combine::Xor)),
        Rmw::new("Amo.Or", "amo.or", RmwKind::Fetch(Combine::Set)),
    ],
    mixed_sizes: Some(MixedSizes {
        joiner: None,
        suits_rmw: |_| false,
    }),
};

/// The instruction for one of the vocabulary's fences.
pub(super) fn fence(fence: FenceId) -> Instruction {
    let between = |before, after| Instruction::Fence { before, after };
    match fence {
        FENCE_I => Instruction::FenceI,
        TSO => Instruction::FenceTso,
        R_R => between(FenceSet::READS, FenceSet::READS),
        R_W => between(FenceSet::READS, FenceSet::WRITES),
        R_RW => between(FenceSet::READS, FenceSet::MEMORY),
        W_R => between(FenceSet::WRITES, FenceSet::READS),
        W_W => between(FenceSet::WRITES, FenceSet::WRITES),
        W_RW => between(FenceSet::WRITES, FenceSet::MEMORY),
        RW_R => between(FenceSet::MEMORY, FenceSet::READS),
        RW_W => between(FenceSet::MEMORY, FenceSet::WRITES),
        RW_RW => between(FenceSet::MEMORY, FenceSet::MEMORY),
        _ => between(FenceSet::ALL, FenceSet::ALL),
    }
}

pub(super) static HARDENING: Hardening = Hardening {
    keeps_order,
    separates,
    dependencies_suffice: true,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: protect_by_fence,
        },
        Mapping {
            technique: Technique::Atom,
            protect: protect_by_amo,
        },
    ],
    repair_fences: &[R_RW, RW_W, W_RW, RW_R, TSO, RW_RW],
    // RV64I's plain loads and stores have no `.aq` or `.rl`.
    can_upgrade: |tags| tags.contains(&"X") || tags.contains(&"EX"),
};

fn keeps_order(first: Marks, second: Marks) -> bool {
    // The orderings of atomic instructions are RCsc: even a release stays before an acquire.
    let is_rcsc = |access: Marks| access.has(&["X", "EX"]) && access.has(&["Acq", "Rel", "AcqRel"]);
    let first_acquires = first.has(&["Acq", "AcqRel"]);
    let second_releases = second.has(&["Rel", "AcqRel"]);
    first_acquires || second_releases || (is_rcsc(first) && is_rcsc(second))
}

fn separates(tags: &[&str], first: Dir, second: Dir) -> bool {
    let covers = |side: &str, dir: Dir| side.contains(dir.letter().to_ascii_lowercase());
    let mut fences = tags.iter().filter_map(|tag| tag.strip_prefix("Fence."));
    fences.any(|sides| match sides.split_once('.') {
        Some((before, after)) => covers(before, first) && covers(after, second),
        None => sides == "tso" && (first, second) != (Dir::W, Dir::R),
    })
}

fn protect_by_fence(first: Dir, second: Dir) -> Protection {
    match (first, second) {
        (Dir::R, _) => Protection::fence(R_RW),
        (Dir::W, Dir::W) => Protection::fence(W_W),
        (Dir::W, Dir::R) => Protection::fence(RW_RW),
    }
}

fn protect_by_amo(first: Dir, second: Dir) -> Protection {
    match (first, second) {
        (Dir::W, Dir::W) => Protection::second(AccessForm::Amo(Release)),
        _ => Protection::first(AccessForm::Amo(Acquire)),
    }
}
