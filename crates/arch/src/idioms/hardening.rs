//! What an architecture keeps in order by itself, and its mappings for the pairs that it does not.

use crate::vocabulary::{AccessForm, Dir, FenceId};

/// A way of making a test sequentially consistent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Technique {
    /// Fences between the accesses of each fragile pair.
    Fence,
    /// Atomic accesses in place of those of each fragile pair.
    Atom,
    /// Atomic loads, with fences.
    AtomAlt,
    /// A lock around each conflicting access.
    Lock,
    /// A cheapest set of fences, dependencies and stronger accesses.
    Minimal,
}

impl Technique {
    /// The letter that ends the names of its tests.
    pub fn letter(self) -> char {
        match self {
            Self::Fence => 'F',
            Self::Atom => 'A',
            Self::AtomAlt => 'B',
            Self::Lock => 'L',
            Self::Minimal => 'M',
        }
    }
}

/// What is done to one fragile pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Protection {
    /// The form that its first access is given.
    pub first: Option<AccessForm>,
    /// The fence that goes between the two.
    pub fence: Option<FenceId>,
    /// The form that its second access is given.
    pub second: Option<AccessForm>,
}

impl Protection {
    /// A fence alone.
    pub const fn fence(fence: FenceId) -> Self {
        Self {
            first: None,
            fence: Some(fence),
            second: None,
        }
    }

    /// A stronger first access alone.
    pub const fn first(form: AccessForm) -> Self {
        Self {
            first: Some(form),
            fence: None,
            second: None,
        }
    }

    /// A stronger second access alone.
    pub const fn second(form: AccessForm) -> Self {
        Self {
            first: None,
            fence: None,
            second: Some(form),
        }
    }
}

/// How one technique protects each kind of fragile pair.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    /// The technique.
    pub technique: Technique,
    /// The protection of a pair with these directions.
    pub protect: fn(Dir, Dir) -> Protection,
}

/// An access, as far as its ordering goes.
#[derive(Clone, Copy, Debug)]
pub struct Marks<'a> {
    /// Its direction.
    pub dir: Dir,
    /// The tags of its event.
    pub tags: &'a [&'a str],
}

impl Marks<'_> {
    /// Whether it has any of these tags.
    pub fn has(self, tags: &[&str]) -> bool {
        self.tags.iter().any(|tag| tags.contains(tag))
    }
}

/// All that offence needs to know of an architecture's memory model.
#[derive(Debug)]
pub struct Hardening {
    /// Whether a pair is safe by the kinds of its two accesses.
    pub keeps_order: fn(Marks, Marks) -> bool,
    /// Whether an event with these tags, between the accesses of a pair with these directions,
    /// makes it safe.
    pub separates: fn(&[&str], Dir, Dir) -> bool,
    /// Whether a dependency makes a pair safe. It does where a store reaches all other threads at
    /// once.
    pub dependencies_suffice: bool,
    /// The tag of the fence that, after a branch, makes reads wait for it as writes do, where
    /// dependencies suffice.
    pub branch_fence: Option<&'static str>,
    /// The techniques that work from a table.
    pub mappings: &'static [Mapping],
    /// The fences that a cheapest repair may use. The full fence is among them.
    pub repair_fences: &'static [FenceId],
    /// Whether the machine has an acquire or a release form of an access with these tags.
    pub can_upgrade: fn(&[&str]) -> bool,
}

impl Hardening {
    /// Every technique that the architecture has, in the order of the experiment's tables.
    pub fn techniques(&self) -> impl Iterator<Item = Technique> {
        self.mappings
            .iter()
            .map(|mapping| mapping.technique)
            .chain([Technique::Lock, Technique::Minimal])
    }
}
