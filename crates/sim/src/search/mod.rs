//! The search over the executions of a test.
//!
//! It makes one choice at a time, depth first, and gives up on a branch as soon as a value, a law
//! of the model or one of its axioms rules that out. The choices are of two sorts. While some thread
//! stands at a fork, they are those that the forks need ([`grow`]). Once every thread has ended, they
//! are all the rest ([`settle`]). Each choice divides the executions below it, so each execution is
//! reached once, whichever choice is made first. The order matters only to the time.
//!
//! The search recurses once for each choice, and a wide matrix takes 32 KiB. So whatever holds one
//! on the stack is kept out of line.

mod assurance;
mod causes;
mod coherence;
mod confirm;
mod constraints;
mod consult;
mod feedback;
mod grow;
mod judge;
mod leaf;
mod moves;
mod offer;
mod order;
mod pace;
mod sample;
mod selection;
mod settle;
mod sleep;
mod specialise;
mod state;

pub(crate) use confirm::Twins;
pub(crate) use leaf::{number_unresolved, renumbering};
pub(crate) use pace::{Claims, Pace};
pub(crate) use selection::Selection;

use crate::graph::Skeleton;
use crate::memory::Memory;
use crate::relation::Wide;
use crate::study::Study;
use crate::symmetry::Symmetry;
use crate::threads::{CellSet, Census, Extent, Reach, Term, Tree};
use crate::{Error, EventId, Execution, MOST_EVENTS};
use litmuskit_arch::Compare;
use litmuskit_arch::ir::Word;
use litmuskit_cat::{Pair, Plan};
use litmuskit_format::Prop;
use state::Search;

/// Why a search ended before it had seen everything.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The visitor has what it wanted.
    Satisfied,
    /// The visitor wants nothing more from this skeleton.
    NextSkeleton,
    /// It has used up its patience.
    Large,
    /// An execution has more events than its rows have room for.
    NoRoom,
    /// It has presumed a cell to have no [twins](confirm), and that has some.
    Mistaken,
    Failed(Box<Error>),
}

impl Halt {
    /// Ends a search if its visitor has what it wanted.
    pub fn once_satisfied(is_satisfied: bool) -> SearchFlow {
        if is_satisfied {
            Err(Self::Satisfied)
        } else {
            Ok(())
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

/// Whether a search goes on.
pub(crate) type SearchFlow = Result<(), Halt>;

/// A whole execution, as the search stands on it.
pub(crate) trait Leaf {
    /// The shown slots of its final state.
    fn state(&mut self) -> Result<&[Word], Error>;

    /// The value of a term of its paths.
    fn value(&mut self, term: Term) -> Result<Word, Error>;

    /// What some memory holds after the last write to it, if that is known.
    fn final_value(&mut self, extent: Extent) -> Result<Option<Word>, Error>;

    /// Whether the test's filter keeps it, if that is known.
    fn passes_filter(&mut self) -> Option<bool>;

    /// Whether the filter is known to reject it.
    fn is_filtered_out(&mut self) -> bool {
        self.passes_filter() == Some(false)
    }

    /// Whether the last round of each waiting thread reads only the last writes.
    fn waits_on_last_writes(&mut self) -> Result<bool, Error>;

    /// How many executions it stands for, up to the greatest number that fits.
    fn weight(&self) -> u64;

    fn plan(&self) -> &Plan;

    fn skeleton(&self) -> &Skeleton<'_>;

    /// The write that an event reads from, if it reads.
    fn source(&self, event: EventId) -> Option<EventId>;

    /// The checks that raise flags and that may hold on this skeleton, by index.
    fn flags(&self) -> &[usize];

    /// Whether the check at this position of [`flags`](Self::flags) holds.
    fn raises(&mut self, flag: usize) -> bool;

    /// The pairs of that check's relation.
    fn flagged(&mut self, flag: usize) -> Vec<Pair>;

    /// Whether some interleaving of the threads explains it.
    fn is_sc(&mut self) -> Result<bool, Error>;

    /// A copy of it, with every relation that the model names. Its events are renumbered, in
    /// [reading order](Skeleton::in_reading_order).
    fn execution(&mut self) -> Result<Execution, Error>;
}

/// What is done with the executions that a search finds.
pub(crate) trait Visitor: Send {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow;

    /// Whether a skeleton is worth searching, given the flags that it may raise.
    fn wants(&self, _skeleton: &Skeleton, _plan: &Plan, _flags: &[usize]) -> bool {
        true
    }

    /// Whether executions with this state, raising at most these flags, would add nothing.
    fn knows(&self, _state: &[Word], _plan: &Plan, _flags: &[usize]) -> bool {
        false
    }

    /// Whether no execution at all would add anything, if it raised at most these flags.
    fn is_done(&self, _plan: &Plan, _flags: &[usize]) -> bool {
        false
    }
}

/// How the executions that are sought stand to the model's axioms.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Axioms {
    #[default]
    Kept,
    Ignored,
    /// They keep all but these, a bit each, which demand only that something is empty.
    Sparing(u64),
    /// They break the check at this index, and keep the axioms before it.
    FirstBroken(usize),
    /// They break the check at one index, and keep all that are not `spared`, a bit each.
    Broken {
        index: usize,
        spared: u64,
    },
}

impl Axioms {
    /// Whether the axiom at `index` must hold, or must fail.
    fn demand(self, index: usize) -> Option<bool> {
        match self {
            Self::Kept => Some(true),
            Self::Ignored => None,
            Self::FirstBroken(broken) => (index <= broken).then_some(index < broken),
            Self::Broken { index: broken, .. } if index == broken => Some(false),
            Self::Broken { spared, .. } | Self::Sparing(spared) => {
                let is_spared = index < u64::BITS as usize && (spared >> index) & 1 == 1;
                (!is_spared).then_some(true)
            }
        }
    }

    /// Whether only executions that keep the model's [laws](crate::model::Laws) are sought.
    fn keep_laws(self) -> bool {
        matches!(self, Self::Kept | Self::Sparing(_) | Self::Broken { .. })
    }

    /// The same, with some more axioms left out.
    pub fn sparing(self, more: u64) -> Self {
        match self {
            Self::Kept if more != 0 => Self::Sparing(more),
            Self::Broken { index, spared } => Self::Broken {
                index,
                spared: spared | more,
            },
            _ => self,
        }
    }
}

/// Which executions are sought, among those of a selection.
#[derive(Clone, Copy, Default)]
pub(crate) struct SearchGoal<'a> {
    /// What the final state must satisfy, besides the test's filter.
    pub outcome: Option<&'a Prop<Compare>>,
    pub axioms: Axioms,
    /// Whether to ask the visitor if it [`knows`](Visitor::knows) a state, as soon as that is
    /// settled.
    pub skips_known: bool,
    pub ignores_filter: bool,
    /// Whether an execution with a cut thread is sought as a part of a longer one. Then no axiom is
    /// held against it that the missing events could satisfy.
    pub seeks_cuts: bool,
}

/// The order in which a search makes its choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// Each fork is taken every way, and its condition is left for later. That needs nothing set
    /// up, so it is best for a test with a few paths.
    Guessing,
    /// Reads get their writes in the order in which threads need them. That is best where locks
    /// and waits decide everything else.
    Causal,
    /// What the final state needs comes first, and wait loops come last. That is best where many
    /// orders of taking locks lead to each state.
    StateFirst,
}

/// One search: what stays the same through it, and who hears of its results.
pub(crate) struct Job<'a> {
    pub study: &'a Study<'a>,
    pub memory: &'a Memory,
    pub census: &'a Census,
    /// Only a search that guesses can do without it.
    pub reach: Option<&'a Reach>,
    pub symmetry: Option<&'a Symmetry>,
    pub selection: Selection,
    pub goal: SearchGoal<'a>,
    pub strategy: Strategy,
    /// Whether it leaves most executions out, and so can only find something.
    pub is_sample: bool,
    /// It is taken out while it looks at a leaf.
    pub visitor: Option<&'a mut dyn Visitor>,
    pub pace: &'a mut Pace,
    /// The cells that may have [twins](confirm), if it can presume that the others have none.
    pub distrusted: Option<CellSet>,
    pub twins: &'a mut Twins,
}

/// How many events there is room for in the narrowest rows that hold so many.
pub(crate) fn room_for(events: usize) -> usize {
    events.next_power_of_two().clamp(16, MOST_EVENTS)
}

impl<'a> Job<'a> {
    /// Searches with rows that have the `room` which [`room_for`] gave.
    pub fn run(self, tree: &'a mut Tree, room: usize) -> SearchFlow {
        // Every operation on a relation takes longer as its rows take more words.
        self.pace.tick_cost = room.div_ceil(64) as u64;
        match room {
            16 => Search::<u16>::new(self, tree).run(),
            32 => Search::<u32>::new(self, tree).run(),
            64 => Search::<u64>::new(self, tree).run(),
            128 => Search::<u128>::new(self, tree).run(),
            256 => Search::<Wide<4>>::new(self, tree).run(),
            _ => Search::<Wide<8>>::new(self, tree).run(),
        }
    }
}
