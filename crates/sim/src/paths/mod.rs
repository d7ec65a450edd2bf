//! The control paths of each thread, with their events and their values as terms over what loads
//! return.

mod access;
mod explore;
mod prune;
mod registers;
mod term;

pub(crate) use explore::{ControlScope, Explorer, PathWalk, TiedRead, explore};
pub(crate) use term::{Expr, LoadId, Term, Terms};

use crate::EventKind;
use crate::loops::{Continuation, IdleRound, Standing};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{Loc, Op, Reg, Tags, Word};
use litmuskit_format::Span;
use smallvec::SmallVec;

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

impl Extent {
    pub(crate) fn overlaps(self, other: Self) -> bool {
        let end = |extent: Self| extent.offset.saturating_add(extent.bytes);
        self.loc == other.loc && self.offset < end(other) && other.offset < end(self)
    }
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

impl Dependencies {
    /// Those that reach it in either way.
    pub fn flow_or_pick(self) -> u128 {
        self.flow | self.pick
    }

    /// Whether it has every dependency of `other`, in at least the same strength.
    pub fn includes(self, other: Self) -> bool {
        other.flow & !self.flow == 0 && other.pick & !(self.flow | self.pick) == 0
    }
}

impl std::ops::BitOr for Dependencies {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self {
            flow: self.flow | other.flow,
            pick: self.pick | other.pick,
            inside: self.inside | other.inside,
        }
    }
}

/// What ties a write to an earlier read, given by its index in the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pairing {
    Atomic(usize),
    Reserved(usize),
}

impl Pairing {
    pub fn read(self) -> usize {
        let (Self::Atomic(read) | Self::Reserved(read)) = self;
        read
    }
}

/// Something that a thread does. It becomes one event, or several if accesses of mixed sizes split
/// it.
#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub kind: EventKind,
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
    /// What it stands for, if it is something that a cut thread may still do.
    pub future: Option<Future>,
}

/// Something that a cut thread may still do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Future {
    /// One write, or none.
    Write,
    /// Any number of writes by one store.
    Writes,
    /// The next of its events on locks.
    Mark,
}

impl Action {
    /// One with no address, value or dependency yet.
    pub fn new(kind: EventKind, tags: Tags, step: usize, instance: u32) -> Self {
        Self {
            kind,
            extent: None,
            tags,
            register: None,
            load: None,
            value: 0.into(),
            pairing: None,
            address: Dependencies::default(),
            data: Dependencies::default(),
            control: Dependencies::default(),
            step,
            instance,
            future: None,
        }
    }
}

/// A load on a path.
#[derive(Clone, Debug)]
pub(crate) struct Load {
    pub id: LoadId,
    pub step: usize,
    /// The values that the path's branches leave it, if some branch has narrowed them.
    pub words: Option<SmallVec<[Word; 4]>>,
}

/// How a path ends. A thread that stops early may keep others waiting, so those need paths that
/// stop early too.
#[derive(Clone, Debug)]
pub(crate) enum End {
    /// At the end of the thread.
    Finished,
    /// After a round of this wait loop that changed nothing.
    Waiting(Span),
    /// Before something that may never go through, such as taking a lock.
    Blocked,
    /// At the bound of a loop.
    Cut(Continuation),
    /// At the bound of this loop too, but with the writes that the thread may still make.
    Continuing(Span),
    /// At this access, whose address is no good.
    Wild {
        span: Span,
        address: Term,
        bytes: u32,
    },
}

/// One way through a thread.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub actions: Vec<Action>,
    /// The actions that others may depend on.
    pub sources: Vec<usize>,
    /// The terms that must not be 0 for the thread to go this way, each with the text that it is
    /// from.
    pub constraints: Vec<(Term, Span)>,
    /// The final value of each of the thread's observed registers that is known, by slot.
    pub finals: Vec<(usize, Term)>,
    pub end: End,
    pub loads: Vec<Load>,
    pub idle_rounds: Vec<IdleRound>,
    pub standing: Standing,
    /// Whether it needs a value that only a future write can give.
    pub needs_future: bool,
    /// Its first conditional store to other bytes than those that were reserved.
    pub stray_store: Option<Span>,
}

impl Path {
    /// Whether the action at `index` is in an idle round.
    pub fn is_idle(&self, index: usize) -> bool {
        self.idle_rounds
            .iter()
            .any(|round| round.actions.contains(&index))
    }

    /// Whether it belongs only to the search in which cut threads have their futures.
    pub fn is_only_with_futures(&self) -> bool {
        self.needs_future || matches!(self.end, End::Continuing(_))
    }

    pub fn has_future(&self) -> bool {
        self.actions
            .last()
            .is_some_and(|action| action.future.is_some())
    }

    /// The values that one of its reads can return on this path, unless they may be any.
    pub fn loaded_by(&self, read: &Action) -> Option<&[Word]> {
        self.loads
            .iter()
            .find(|load| Some(load.id) == read.load)?
            .words
            .as_deref()
    }
}

/// The paths of every thread.
pub(crate) struct Paths {
    pub threads: Vec<Vec<Path>>,
    pub terms: Terms,
    /// Whether any thread has a wait loop.
    pub waits: bool,
}

impl Paths {
    /// The actions of every path.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.threads.iter().flatten().flat_map(|path| &path.actions)
    }
}

/// The steps that can run from `start` on, going past only the operations that `passes` accepts.
pub(crate) fn reachable(
    code: &Thread,
    start: usize,
    passes: impl Fn(&Op) -> bool,
) -> impl Iterator<Item = usize> {
    let mut is_reached = vec![false; code.steps.len()];
    let mut pending = vec![start];
    while let Some(index) = pending.pop() {
        // The index past the last step is the end of the thread.
        if index == code.steps.len() || is_reached[index] {
            continue;
        }
        is_reached[index] = true;
        if passes(&code.steps[index].op) {
            pending.extend(code.steps[index].op.successors(index));
        }
    }
    (0..code.steps.len()).filter(move |&index| is_reached[index])
}
