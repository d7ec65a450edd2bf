//! Small random programs for any architecture, and the repairs that can be made to them.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arch {
    X86_64,
    Power,
    AArch64,
    RiscV,
}

impl Arch {
    pub const ALL: [Self; 4] = [Self::X86_64, Self::Power, Self::AArch64, Self::RiscV];

    /// The full fence comes first.
    fn fences(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["mfence"],
            Self::Power => &["sync", "lwsync", "eieio"],
            Self::AArch64 => &["DMB SY", "DMB LD", "DMB ST"],
            Self::RiscV => &[
                "fence rw,rw",
                "fence.tso",
                "fence w,rw",
                "fence rw,r",
                "fence r,r",
                "fence w,w",
            ],
        }
    }
}

pub const LOCATIONS: [&str; 3] = ["x", "y", "z"];

/// An index into [`LOCATIONS`].
pub type Location = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Read(Location),
    Write(Location),
    /// Adds 1, not atomically.
    Increment(Location),
    Swap(Location),
    Fence(&'static str),
    /// Compares the last value read with 0. The next step runs in any case, and the one after that
    /// is skipped if the two were equal.
    Skip,
}

impl Step {
    /// Whether the step leaves what it read in a register of its own.
    pub fn keeps_a_value(self) -> bool {
        matches!(self, Self::Read(_) | Self::Swap(_))
    }
}

/// A repair of a step that is an access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fix {
    FenceBefore(&'static str),
    /// An address dependency on the read that has this index in the thread.
    AddressFrom(usize),
    /// A branch on the value that the step reads.
    BranchAfter,
    /// Makes a load acquire, or a store release.
    Upgrade,
}

/// A repair, and the step that it is made to.
#[derive(Clone, Copy, Debug)]
pub struct PlacedFix {
    pub thread: usize,
    pub index: usize,
    pub fix: Fix,
}

/// Which steps a random program may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Repertoire {
    LoadsAndStores,
    Everything,
}

pub struct Program {
    pub arch: Arch,
    pub threads: Vec<Vec<Step>>,
}

impl Program {
    pub fn random(seed: u64, arch: Arch, repertoire: Repertoire) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        let is_plain = repertoire == Repertoire::LoadsAndStores;
        let thread_count = if is_plain { 2 } else { rng.random_range(2..=3) };
        let most_steps = if is_plain { 3 } else { 4 };
        let choices = if is_plain { 8 } else { 12 };
        let mut threads = Vec::new();
        for thread in 0..thread_count {
            let length = rng.random_range(2..=most_steps);
            let mut steps = Vec::new();
            for index in 0..length {
                // Mostly in turn through the locations, so that most programs have a critical
                // cycle.
                let location = if rng.random_ratio(1, 5) {
                    rng.random_range(0..LOCATIONS.len())
                } else {
                    (thread + index) % thread_count
                };
                let step = match rng.random_range(0..choices) {
                    0..4 => Step::Read(location),
                    4..8 => Step::Write(location),
                    8 if index == 0 => Step::Increment(location),
                    9 => Step::Swap(location),
                    10 => {
                        let fence = rng.random_range(0..arch.fences().len());
                        Step::Fence(arch.fences()[fence])
                    }
                    11 if index > 0 => Step::Skip,
                    _ => Step::Write(location),
                };
                steps.push(step);
            }
            threads.push(steps);
        }
        Self { arch, threads }
    }

    /// Every repair that can be made to a program of loads and stores.
    pub fn possible_fixes(&self) -> Vec<PlacedFix> {
        let mut placed = Vec::new();
        for (thread, steps) in self.threads.iter().enumerate() {
            for index in 0..steps.len() {
                for fix in self.fixes_of_step(steps, index) {
                    placed.push(PlacedFix { thread, index, fix });
                }
            }
        }
        placed
    }

    fn fixes_of_step(&self, steps: &[Step], index: usize) -> Vec<Fix> {
        let is_read = |index: usize| matches!(steps[index], Step::Read(_));
        let mut fixes = Vec::new();
        if index > 0 {
            fixes.extend(self.arch.fences().iter().copied().map(Fix::FenceBefore));
        }
        // x86 keeps a load before all that follows it, so a dependency would add nothing.
        if self.arch != Arch::X86_64 {
            let earlier_reads = (0..index).filter(|&earlier| is_read(earlier));
            fixes.extend(earlier_reads.map(Fix::AddressFrom));
            if is_read(index) {
                fixes.push(Fix::BranchAfter);
            }
        }
        if self.arch == Arch::AArch64 {
            fixes.push(Fix::Upgrade);
        }
        fixes
    }

    pub fn cost(&self, fix: Fix) -> u32 {
        let full_fence = self.arch.fences()[0];
        match fix {
            Fix::FenceBefore(fence) if fence == full_fence => 3,
            Fix::FenceBefore(_) => 2,
            Fix::AddressFrom(_) | Fix::BranchAfter | Fix::Upgrade => 1,
        }
    }
}
