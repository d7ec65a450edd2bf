//! The words that an architecture lends to cycles: its fences, dependencies, annotations and atomic
//! operations.

use crate::c::MemoryOrder;

/// The direction of a memory access. Writes sort first, as in family names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dir {
    /// A write.
    W,
    /// A read.
    R,
}

impl Dir {
    /// The letter that edge names use.
    pub fn letter(self) -> char {
        match self {
            Dir::W => 'W',
            Dir::R => 'R',
        }
    }
}

/// A fence, as an index into [`Vocabulary::fences`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FenceId(pub u8);

/// How a later access is made to depend on a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DependencyKind {
    /// Through its address.
    Addr,
    /// Through the value that it stores.
    Data,
    /// Through a branch.
    Ctrl,
    /// Through a branch that an instruction fence follows.
    CtrlFence,
}

/// A dependency and its name in edges (`Addr` in `DpAddrdR`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// The name.
    pub name: &'static str,
    /// What it passes through.
    pub kind: DependencyKind,
    /// Whether the value read passes through a conditional select first.
    pub select: bool,
}

impl Dependency {
    /// A dependency straight from the register read.
    pub const fn direct(name: &'static str, kind: DependencyKind) -> Self {
        Dependency {
            name,
            kind,
            select: false,
        }
    }

    /// A dependency through a conditional select.
    pub(crate) const fn selected(name: &'static str, kind: DependencyKind) -> Self {
        Dependency {
            name,
            kind,
            select: true,
        }
    }
}

/// The ordering that an access carries by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordering {
    /// None.
    #[default]
    Plain,
    /// Acquire.
    Acquire,
    /// Acquire that an earlier release may pass (RCpc).
    AcquirePc,
    /// Release.
    Release,
    /// Acquire and release.
    AcquireRelease,
}

impl Ordering {
    /// Whether later accesses wait for this one.
    pub fn acquires(self) -> bool {
        matches!(
            self,
            Ordering::Acquire | Ordering::AcquirePc | Ordering::AcquireRelease
        )
    }

    /// Whether this access waits for earlier ones.
    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcquireRelease)
    }

    /// An ordering at least as strong as both.
    pub fn with(self, other: Self) -> Self {
        let acquire = self.acquires() || other.acquires();
        let release = self.releases() || other.releases();
        Self::from_bits(acquire, release)
    }

    /// The ordering of an instruction that has these acquire and release bits.
    pub fn from_bits(acquire: bool, release: bool) -> Self {
        match (acquire, release) {
            (false, false) => Ordering::Plain,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (true, true) => Ordering::AcquireRelease,
        }
    }
}

/// The instructions that perform one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessForm {
    /// One load or store.
    Single(Ordering),
    /// A load that takes a reservation, with no conditional store after it.
    Reserved,
    /// One atomic memory operation, which for a load leaves the value as it is.
    Amo(Ordering),
    /// An atomic read and write: a load stores its value back, and a store discards the value that
    /// it replaces.
    Atomic {
        /// The ordering of the read.
        read: Ordering,
        /// The ordering of the write.
        write: Ordering,
    },
    /// An atomic operation of C.
    Ordered(MemoryOrder),
}

impl AccessForm {
    /// An ordinary load or store.
    pub const PLAIN: Self = AccessForm::Single(Ordering::Plain);
    /// An atomic access with no ordering of its own.
    pub const ATOMIC: Self = AccessForm::Atomic {
        read: Ordering::Plain,
        write: Ordering::Plain,
    };
}

/// An annotation of an access (`L` in `PodWWPL`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The name.
    pub name: &'static str,
    /// What it asks for.
    pub form: AccessForm,
    /// The one direction that it applies to, if it does not apply to both.
    pub only: Option<Dir>,
    /// The one direction that a search gives it, if it applies to both but is of use for one.
    pub usual: Option<Dir>,
}

impl Annotation {
    /// An annotation for one load or store with an ordering.
    pub(crate) const fn single(name: &'static str, ordering: Ordering) -> Self {
        Self {
            name,
            form: AccessForm::Single(ordering),
            only: None,
            usual: None,
        }
    }

    /// An annotation for an atomic read and write with these orderings.
    pub(crate) const fn atomic(name: &'static str, read: Ordering, write: Ordering) -> Self {
        Self {
            name,
            form: AccessForm::Atomic { read, write },
            only: None,
            usual: None,
        }
    }

    /// The same, for accesses of one direction only.
    pub(crate) const fn only_for(self, dir: Dir) -> Self {
        Self {
            only: Some(dir),
            ..self
        }
    }

    /// The same, which a search gives to accesses of one direction only.
    pub(crate) const fn usually_for(self, dir: Dir) -> Self {
        Self {
            usual: Some(dir),
            ..self
        }
    }
}

/// What an atomic operation does to the old value and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// Adds them.
    Add,
    /// Takes the operand away.
    Subtract,
    /// Exclusive or.
    Xor,
    /// Sets the operand's bits.
    Set,
    /// Clears the operand's bits.
    Clear,
}

impl Combine {
    /// The value that the operation leaves in memory.
    pub fn apply(self, old: i64, operand: i64) -> i64 {
        match self {
            Combine::Add => old.wrapping_add(operand),
            Combine::Subtract => old.wrapping_sub(operand),
            Combine::Xor => old ^ operand,
            Combine::Set => old | operand,
            Combine::Clear => old & !operand,
        }
    }
}

/// The instructions that perform a read and a write as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmwKind {
    /// A reserved load and a conditional store, repeated until the store succeeds.
    Exclusive,
    /// An exchange.
    Swap,
    /// A compare-and-swap that expects the value which the cycle gives the read.
    CompareSwap,
    /// An operation that returns the old value.
    Fetch(Combine),
    /// An operation that returns nothing.
    Blind(Combine),
}

impl RmwKind {
    /// How it combines its operand with the old value, unless it just replaces that.
    pub fn combination(self) -> Option<Combine> {
        match self {
            RmwKind::Fetch(combine) | RmwKind::Blind(combine) => Some(combine),
            _ => None,
        }
    }
}

/// A read-modify-write edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rmw {
    /// Its name in cycles.
    pub name: &'static str,
    /// Its name in the names of tests.
    pub tag: &'static str,
    /// What performs it.
    pub kind: RmwKind,
}

impl Rmw {
    pub(crate) const fn new(name: &'static str, tag: &'static str, kind: RmwKind) -> Self {
        Self { name, tag, kind }
    }
}

/// Which accesses may be to a part of their location, such as `h2`.
#[derive(Clone, Copy, Debug)]
pub struct MixedSizes {
    /// What stands between an annotation and a part (`.` in `A.h2`), if an access can have both.
    pub joiner: Option<&'static str>,
    /// Whether a read-modify-write of some kind can have a part.
    pub suits_rmw: fn(RmwKind) -> bool,
}

/// All the names that one architecture adds to cycles. The order of each list decides which
/// rotation of a cycle is the normal one, and so the names of tests.
#[derive(Debug)]
pub struct Vocabulary {
    /// The fences.
    pub fences: &'static [&'static str],
    /// The fence that orders everything.
    pub full_fence: FenceId,
    /// The one that `Fence` stands for. It is the same, or orders devices as well.
    pub default_fence: FenceId,
    /// The dependencies.
    pub dependencies: &'static [Dependency],
    /// What is printed for an access that has no annotation, beside one that has.
    pub plain: &'static str,
    /// The annotations.
    pub annotations: &'static [Annotation],
    /// The read-modify-write edges; `Rmw` stands for the first.
    pub rmws: &'static [Rmw],
    /// Its accesses of mixed sizes, if it has any.
    pub mixed_sizes: Option<MixedSizes>,
}

impl Vocabulary {
    /// Whether annotations are C's memory orders. Then an access with none is not atomic.
    pub fn has_memory_orders(&self) -> bool {
        let mut forms = self.annotations.iter().map(|annotation| annotation.form);
        forms.any(|form| matches!(form, AccessForm::Ordered(_)))
    }
}
