//! Runs each thread symbolically, as far as the search asks. What a thread does becomes a [`Tree`]
//! of stretches, whose values are terms over what loads return.

mod access;
mod census;
mod explore;
mod joins;
mod locks;
mod reach;
mod registers;
mod term;
mod tree;
mod walk;

pub(crate) use access::{Destinations, extent_at};
pub(crate) use census::Census;
pub(crate) use explore::{Explorer, Parting, Way};
pub(crate) use joins::Joiner;
pub(crate) use reach::{CellSet, Content, Reach, reachable};
pub(crate) use term::{Expr, LoadId, Term, Terms};
pub(crate) use tree::{ActionId, Ending, Next, Stretch, StretchId, Tree};
pub(crate) use walk::{ControlScope, PathLengths, PathWalk, TiedRead};

use crate::EventKind;
use crate::loops::{IdleRound, Standing};
use crate::model::EventClass;
use litmuskit_arch::ir::{Loc, Reg, StopReason, Tags, Word};
use litmuskit_format::Span;
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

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
    /// The address of its first byte.
    pub(crate) fn address(self) -> Word {
        Word::Address(self.loc, self.offset.into())
    }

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
    /// The object whose life it starts or ends, if it does.
    pub life_of: Option<Loc>,
    pub tags: Tags,
    pub register: Option<Reg>,
    /// What it reads, if it does.
    pub load: Option<LoadId>,
    /// Whether it is a read that a write may be atomic with.
    pub is_tied_read: bool,
    /// Whether it is the next of its path's [sources](Path::sources).
    pub is_source: bool,
    /// What it writes, if it does.
    pub value: Term,
    pub pairing: Option<Pairing>,
    /// The one value that it can read on its path, if it is an update and that is known.
    pub replaces: Option<Word>,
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
    /// The location that it is about, if any.
    pub fn location(&self) -> Option<Loc> {
        self.extent.map(|extent| extent.loc).or(self.life_of)
    }

    pub fn class(&self) -> EventClass {
        EventClass {
            kind: self.kind,
            tags: self.tags,
            loc: self.location(),
            is_initial: false,
        }
    }

    /// One with no address, value or dependency yet.
    pub fn new(kind: EventKind, tags: Tags, step: usize, instance: u32) -> Self {
        Self {
            kind,
            extent: None,
            life_of: None,
            tags,
            register: None,
            load: None,
            is_tied_read: false,
            is_source: false,
            value: 0.into(),
            pairing: None,
            replaces: None,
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
    /// What it returns.
    pub term: Term,
    pub step: usize,
    /// The values that the path's branches leave it, if some branch has narrowed them.
    pub words: Option<SmallVec<[Word; 4]>>,
}

/// A term that must not be 0 for a thread to go some way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    pub term: Term,
    /// The text that it is from.
    pub span: Span,
}

/// What a register holds at some point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterTerm {
    pub reg: Reg,
    pub term: Term,
}

/// Where a thread stands after a round that changed nothing.
#[derive(Clone, Debug)]
pub(crate) struct Wait {
    /// The jump that closed the round.
    pub jump: usize,
    /// The step at which the next round would begin.
    pub head: usize,
    /// The steps of the loop.
    pub body: RangeInclusive<usize>,
    /// The registers that are live there.
    pub registers: Vec<RegisterTerm>,
    /// The position, on the path, of the round's first action.
    pub first_action: usize,
    /// Whether the round needs some place to change while it runs, as a compare-exchange does that
    /// fails on the value just loaded. No thread can stay in such rounds by itself.
    pub needs_change: bool,
}

/// How a path ends. A thread that stops early may keep others waiting, so those need paths that
/// stop early too.
#[derive(Clone, Debug)]
pub(crate) enum End {
    /// At the end of the thread.
    Finished,
    /// After a round of a wait loop that changed nothing.
    Waiting(Wait),
    /// Before the step that would take a lock.
    Blocked { step: usize, lock: Extent },
    /// At the bound of the loop that the jump at this step closes.
    Cut { jump: usize },
    /// At this access, whose address is no good.
    Wild { step: usize, address: Term },
    /// At a step of C that goes no further. `value` says more, for some reasons.
    Stopped {
        step: usize,
        reason: StopReason,
        value: Term,
    },
}

impl End {
    /// Whether the thread has done something wrong, or has needed what was not provided for.
    pub fn is_fault(&self) -> bool {
        match self {
            Self::Wild { .. } => true,
            Self::Stopped { reason, .. } => *reason != StopReason::Discarded,
            _ => false,
        }
    }
}

/// One way through a thread, as far as it has been run.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    /// Each fork copies its path, and an action is large. So the ways share those that they have in common.
    pub actions: Vec<Arc<Action>>,
    /// The actions that others may depend on.
    pub sources: Vec<usize>,
    /// What must hold for the thread to go this way.
    pub conditions: Vec<Condition>,
    pub loads: Vec<Load>,
    pub idle_rounds: Vec<IdleRound>,
    pub standing: Standing,
    /// The step of its first conditional store to other bytes than those that were reserved.
    pub stray_store: Option<usize>,
}

impl Path {
    /// The actions at some positions.
    pub fn actions_in(&self, positions: Range<usize>) -> impl Iterator<Item = &Action> + Clone {
        self.actions[positions].iter().map(Arc::as_ref)
    }

    /// The actions from a position on.
    pub fn actions_from(&self, first: usize) -> impl Iterator<Item = &Action> + Clone {
        self.actions_in(first..self.actions.len())
    }

    /// The action at a position, to be changed on this path alone.
    pub fn action_mut(&mut self, position: usize) -> &mut Action {
        Arc::make_mut(&mut self.actions[position])
    }

    /// Adds an action.
    pub fn push(&mut self, action: Action) -> &mut Action {
        self.actions.push(Arc::new(action));
        self.action_mut(self.actions.len() - 1)
    }

    /// Whether the action at `index` is in an idle round.
    pub fn is_idle(&self, index: usize) -> bool {
        self.idle_rounds
            .iter()
            .any(|round| round.actions.contains(&index))
    }

    /// The values that one of its reads can return on this path, unless they may be any.
    pub fn loaded_by(&self, read: &Action) -> Option<&[Word]> {
        let load = self.loads.iter().find(|load| Some(load.id) == read.load)?;
        load.words.as_deref()
    }
}
