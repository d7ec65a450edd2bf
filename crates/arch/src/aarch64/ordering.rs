//! AArch64's means of ordering: their names in cycles, and the pairs that each keeps in order.

use super::{Barrier, BarrierOption};
use crate::idioms::{Hardening, Mapping, Marks, Protection, Technique};
use crate::vocabulary::Ordering::{Acquire, AcquirePc, Plain, Release};
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dependency, DependencyKind, Dir, FenceId, MixedSizes, Rmw,
    RmwKind, Vocabulary,
};

// The positions of some fences in the vocabulary.
const DMB_LD: FenceId = FenceId(10);
const DMB_ST: FenceId = FenceId(11);
const DMB_SY: FenceId = FenceId(12);

pub(super) static VOCABULARY: Vocabulary = Vocabulary {
    fences: &FENCE_NAMES,
    full_fence: DMB_SY,
    default_fence: DMB_SY,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlIsb", DependencyKind::CtrlFence),
        Dependency::selected("AddrCsel", DependencyKind::Addr),
        Dependency::selected("DataCsel", DependencyKind::Data),
        Dependency::selected("CtrlCsel", DependencyKind::Ctrl),
        Dependency::selected("CtrlIsbCsel", DependencyKind::CtrlFence),
    ],
    plain: "P",
    annotations: &[
        Annotation::single("A", Acquire).only_for(Dir::R),
        Annotation::single("Q", AcquirePc).only_for(Dir::R),
        Annotation::single("L", Release).only_for(Dir::W),
        Annotation::atomic("X", Plain, Plain),
        Annotation::atomic("XA", Acquire, Plain),
        Annotation::atomic("XL", Plain, Release),
        Annotation::atomic("XAL", Acquire, Release),
    ],
    rmws: &[
        Rmw::new("LxSx", "rmw", RmwKind::Exclusive),
        Rmw::new("Amo.Swp", "amo.swp", RmwKind::Swap),
        Rmw::new("Amo.Cas", "amo.cas", RmwKind::CompareSwap),
        Rmw::new("Amo.LdAdd", "amo.ldadd", RmwKind::Fetch(Combine::Add)),
        Rmw::new("Amo.LdEor", "amo.ldeor", RmwKind::Fetch(Combine::Xor)),
        Rmw::new("Amo.LdSet", "amo.ldset", RmwKind::Fetch(Combine::Set)),
        Rmw::new("Amo.LdClr", "amo.ldclr", RmwKind::Fetch(Combine::Clear)),
        Rmw::new("Amo.StAdd", "amo.stadd", RmwKind::Blind(Combine::Add)),
        Rmw::new("Amo.StEor", "amo.steor", RmwKind::Blind(Combine::Xor)),
        Rmw::new("Amo.StSet", "amo.stset", RmwKind::Blind(Combine::Set)),
        Rmw::new("Amo.StClr", "amo.stclr", RmwKind::Blind(Combine::Clear)),
    ],
    mixed_sizes: Some(MixedSizes {
        joiner: Some("."),
        suits_rmw: |_| true,
    }),
};

#[rustfmt::skip]
const FENCE_NAMES: [&str; 25] = [
    "ISB",
    "DMB.NSHLD", "DMB.NSHST", "DMB.NSH", "DMB.ISHLD", "DMB.ISHST", "DMB.ISH",
    "DMB.OSHLD", "DMB.OSHST", "DMB.OSH", "DMB.LD", "DMB.ST", "DMB.SY",
    "DSB.NSHLD", "DSB.NSHST", "DSB.NSH", "DSB.ISHLD", "DSB.ISHST", "DSB.ISH",
    "DSB.OSHLD", "DSB.OSHST", "DSB.OSH", "DSB.LD", "DSB.ST", "DSB.SY",
];

/// The barrier for one of the vocabulary's fences, which its name spells out.
pub(super) fn barrier(fence: FenceId) -> Barrier {
    let name = FENCE_NAMES[usize::from(fence.0)].to_ascii_lowercase();
    let option_after = |prefix| name.strip_prefix(prefix).and_then(BarrierOption::named);
    if let Some(option) = option_after("dmb.") {
        Barrier::Memory(option)
    } else if let Some(option) = option_after("dsb.") {
        Barrier::Synchronization(option)
    } else {
        Barrier::Instruction
    }
}

pub(super) static HARDENING: Hardening = Hardening {
    keeps_order,
    separates,
    dependencies_suffice: true,
    branch_fence: Some("ISB"),
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: protect_by_fence,
        },
        Mapping {
            technique: Technique::Atom,
            protect: protect_by_acquire_and_release,
        },
    ],
    repair_fences: &[DMB_LD, DMB_ST, DMB_SY],
    // A read whose value is not returned cannot acquire.
    can_upgrade: |tags| !tags.contains(&"NoRet"),
};

fn keeps_order(first: Marks, second: Marks) -> bool {
    let first_acquires = first.has(&["A", "Q"]);
    let second_releases = second.has(&["L"]);
    // An acquire-PC may pass an earlier release, but a full acquire may not.
    let is_release_then_acquire = first.has(&["L"]) && second.has(&["A"]);
    first_acquires || second_releases || is_release_then_acquire
}

fn separates(tags: &[&str], first: Dir, second: Dir) -> bool {
    let is_data_barrier = |tag: &&&str| tag.starts_with("DMB") || tag.starts_with("DSB");
    tags.iter().filter(is_data_barrier).any(|barrier| {
        if barrier.ends_with("LD") {
            first == Dir::R
        } else if barrier.ends_with("ST") {
            first == Dir::W && second == Dir::W
        } else {
            true
        }
    })
}

fn protect_by_fence(first: Dir, second: Dir) -> Protection {
    match (first, second) {
        (Dir::R, _) => Protection::fence(DMB_LD),
        (Dir::W, Dir::W) => Protection::fence(DMB_ST),
        (Dir::W, Dir::R) => Protection::fence(DMB_SY),
    }
}

/// Uses `LDAR` and `STLR`, which are what compilers make of sequentially consistent atomics.
fn protect_by_acquire_and_release(first: Dir, second: Dir) -> Protection {
    let acquire = AccessForm::Single(Acquire);
    let release = AccessForm::Single(Release);
    match (first, second) {
        (Dir::R, _) => Protection::first(acquire),
        (Dir::W, Dir::W) => Protection::second(release),
        (Dir::W, Dir::R) => Protection {
            first: Some(release),
            fence: None,
            second: Some(acquire),
        },
    }
}
