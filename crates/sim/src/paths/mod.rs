//! The control paths of each thread, with their events and their values as terms over what loads return.

mod access;
mod explore;
mod loops;
mod polling;
mod prune;
mod registers;
mod term;

pub(crate) use explore::{Bound, explore};
pub(crate) use term::{Expr, LoadId, Term, Terms};

use crate::Kind;
use litmuskit_arch::ir::{Loc, Reg, Tags};
use litmuskit_format::Span;

/// Some bytes of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent {
    /// The location.
    pub loc: Loc,
    /// The first byte.
    pub offset: u32,
    /// How many.
    pub bytes: u32,
}

/// The earlier actions that something depends on, as bits that index [`Path::sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dependencies {
    /// Those whose values flow into it.
    pub flow: u128,
    /// Those that reach it only by choosing between values.
    pub pick: u128,
    /// The same within its own instruction, for a model that looks there.
    pub inside: registers::Intrinsic,
}

impl std::ops::BitOr for Dependencies {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self { flow: self.flow | other.flow, pick: self.pick | other.pick, inside: self.inside | other.inside }
    }
}

/// What ties a write to an earlier read, given by its index in the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pairing {
    Atomic(usize),
    Reserved(usize),
}

/// Something that a thread does. It becomes one event, or several if accesses of mixed sizes split it.
#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub kind: Kind,
    pub extent: Option<Extent>,
    pub tags: Tags,
    pub register: Option<Reg>,
    /// What it reads, if it does.
    pub load: Option<LoadId>,
    /// What it writes, if it does.
    pub value: Term,
    pub pairing: Option<Pairing>,
    pub address: Dependencies,
    pub data: Dependencies,
    pub control: Dependencies,
    /// Its step in the thread's code.
    pub step: usize,
    /// Which run of an instruction it belongs to.
    pub instance: u32,
}

/// How a path ends. A thread that stops early may keep others waiting, so those need paths that stop early too.
#[derive(Clone, Debug)]
pub(crate) enum End {
    /// At the end of the thread.
    Finished,
    /// After a round of this wait loop that changed nothing.
    Waiting(Span),
    /// Before something that may never go through, such as taking a lock.
    Blocked,
    /// At the bound of this loop.
    Cut(Span),
    /// At this access, whose address is no good.
    Wild { span: Span, address: Term, bytes: u32 },
}

/// One way through a thread.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub actions: Vec<Action>,
    /// The actions that others may depend on.
    pub sources: Vec<usize>,
    /// The terms that must not be 0 for the thread to go this way, each with the text that it is from.
    pub constraints: Vec<(Term, Span)>,
    /// The final value of each of the thread's observed registers that is known, by slot.
    pub finals: Vec<(usize, Term)>,
    pub end: End,
    /// Whether it holds a round that changed nothing, so that another path has the same outcomes.
    pub is_redundant: bool,
}

/// The paths of every thread.
pub(crate) struct Paths {
    pub threads: Vec<Vec<Path>>,
    pub terms: Terms,
    /// Whether any thread has a wait loop.
    pub waits: bool,
}
