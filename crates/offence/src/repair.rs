//! The changes that can be made to a test, and what they cost.

use crate::accesses::StaticAccess;
use litmuskit_arch::Test;
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::vocabulary::{AccessForm, FenceId};
use litmuskit_format::{LineItem, Name, Span, ThreadId};

pub(crate) const FULL_FENCE_COST: u32 = 3;
const LIGHT_FENCE_COST: u32 = 2;
/// That of a dependency, an acquire or a release.
const LEAST_COST: u32 = 1;

/// A line of a thread. They sort in the order of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ThreadLine {
    pub thread: ThreadId,
    /// Its index among the thread's lines, labels included.
    pub line: usize,
}

impl ThreadLine {
    pub fn of(access: &StaticAccess) -> Self {
        Self {
            thread: access.thread,
            line: access.line,
        }
    }
}

/// A side of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// The place just before or just after a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gap {
    at: ThreadLine,
    side: Side,
}

impl Gap {
    pub fn before(thread: ThreadId, line: usize) -> Self {
        Self {
            at: ThreadLine { thread, line },
            side: Side::Before,
        }
    }

    pub fn after(thread: ThreadId, line: usize) -> Self {
        Self {
            at: ThreadLine { thread, line },
            side: Side::After,
        }
    }
}

/// A fence in a gap.
#[derive(Clone, Copy)]
pub(crate) struct PlacedFence {
    pub gap: Gap,
    pub fence: FenceId,
}

/// What is done to one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A fence goes on one side of it.
    Fence(Side, FenceId),
    /// Its access takes a stronger form.
    Form(AccessForm),
    /// Its address is made to depend on the value that the line at this index loads.
    AddressFrom(usize),
    /// A branch on the value that it loads goes after it.
    BranchAfter,
    /// It runs with the lock at this location held.
    Lock(Name),
}

/// One change to one line of a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repair {
    pub at: ThreadLine,
    pub change: Change,
}

/// A repair, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    /// The thread.
    pub thread: ThreadId,
    /// The text of the instruction or label that it is made at.
    pub span: Span,
    /// What is done, such as "lwsync after `stw r1,0(r2)`".
    pub what: String,
    /// 3 for a full fence, 2 for a lighter one, 1 for a dependency or an acquire or release. Atomic
    /// accesses and locks are outside this scale.
    pub cost: Option<u32>,
}

impl From<PlacedFence> for Repair {
    fn from(PlacedFence { gap, fence }: PlacedFence) -> Self {
        Self {
            at: gap.at,
            change: Change::Fence(gap.side, fence),
        }
    }
}

impl Repair {
    /// A change to the line of an access.
    pub fn of_access(access: &StaticAccess, change: Change) -> Self {
        Self {
            at: ThreadLine::of(access),
            change,
        }
    }

    /// The gap in which it puts a fence, if it does.
    pub fn gap(&self) -> Option<Gap> {
        match self.change {
            Change::Fence(side, _) => Some(Gap { at: self.at, side }),
            _ => None,
        }
    }

    /// As for [`Described::cost`].
    pub fn cost(&self, idioms: &dyn Idioms) -> Option<u32> {
        match self.change {
            Change::Fence(_, fence) if fence == idioms.vocabulary().full_fence => {
                Some(FULL_FENCE_COST)
            }
            Change::Fence(..) => Some(LIGHT_FENCE_COST),
            Change::Form(AccessForm::Single(_)) | Change::AddressFrom(_) | Change::BranchAfter => {
                Some(LEAST_COST)
            }
            Change::Form(_) | Change::Lock(_) => None,
        }
    }

    pub fn describe(&self, test: &Test, idioms: &dyn Idioms) -> Described {
        let lines = &test.threads[self.at.thread.index()];
        let text = |line: usize| match &lines[line].item {
            LineItem::Label(name) => format!("`{name}:`"),
            LineItem::Instruction(instruction) => format!("`{instruction}`"),
        };
        let here = text(self.at.line);
        let what = match &self.change {
            Change::Fence(Side::Before, fence) => format!("{} before {here}", idioms.fence(*fence)),
            Change::Fence(Side::After, fence) => format!("{} after {here}", idioms.fence(*fence)),
            Change::Form(AccessForm::Single(ordering)) if ordering.acquires() => {
                format!("acquire on {here}")
            }
            Change::Form(AccessForm::Single(_)) => format!("release on {here}"),
            Change::Form(_) => format!("atomic form of {here}"),
            Change::AddressFrom(source) => {
                format!("address dependency from {} to {here}", text(*source))
            }
            Change::BranchAfter => format!("control dependency from {here}"),
            Change::Lock(lock) => format!("lock {lock} around {here}"),
        };
        Described {
            thread: self.at.thread,
            span: lines[self.at.line].span,
            what,
            cost: self.cost(idioms),
        }
    }
}

/// Puts repairs in the order of the code, each once, with one full fence where a gap has different
/// ones.
pub(crate) fn tidy(mut repairs: Vec<Repair>, full_fence: FenceId) -> Vec<Repair> {
    repairs.sort_by_key(|repair| repair.at);
    let mut tidied: Vec<Repair> = Vec::with_capacity(repairs.len());
    for repair in repairs {
        let line_start = tidied.partition_point(|other| other.at < repair.at);
        let of_same_line = &mut tidied[line_start..];
        if of_same_line.contains(&repair) {
            continue;
        }
        if let Some(gap) = repair.gap()
            && let Some(other) = of_same_line
                .iter_mut()
                .find(|other| other.gap() == Some(gap))
        {
            other.change = Change::Fence(gap.side, full_fence);
        } else {
            tidied.push(repair);
        }
    }
    tidied
}
