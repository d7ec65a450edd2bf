//! What one pass over a unit learns, for the next.
//!
//! A pass hopes for the best: that each local can stay in registers, that a constant stays one
//! through a loop, that an allocation happens only once. Where it finds otherwise it notes that and
//! goes on, and the unit is lowered again. Lessons are only ever added, so that comes to an end.

use litmuskit_c::syntax::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

/// A chain of calls, from the start of the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Context(u32);

/// A node of the tree, as one chain of calls reaches it. It is the same in every pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub context: Context,
    pub node: NodeId,
}

/// What a register is for, which unlike its number is the same in every pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub site: Site,
    /// Tells the registers of one site apart.
    pub part: u32,
}

/// Something that a pass has found to be so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lesson {
    /// The test needs true sizes and offsets.
    HasObjects,
    /// The local that is declared here must be in memory.
    InMemory(Site),
    /// A register does not keep its constant from one round of a loop to the next.
    Varies { head: Site, owner: Owner },
    /// The head of a loop is reached only by jumping back to it.
    EnteredLate(Site),
    /// Each round of this loop should be written out.
    Unroll(Site),
    /// That cannot be done.
    StaysRolled(Site),
    /// This makes an object or a thread in a loop, and so needs several to choose from.
    Repeats(Site),
    /// A copy may leave a part of a static without a value.
    StaticMayBeUnset,
    /// The address of the function at this position is taken.
    AddressTaken(usize),
}

/// All that has been learnt of a unit.
#[derive(Default)]
pub(super) struct Lessons {
    learnt: FxHashSet<Lesson>,
    /// The context inside each call.
    contexts: FxHashMap<Site, Context>,
}

impl Lessons {
    pub fn has(&self, lesson: Lesson) -> bool {
        self.learnt.contains(&lesson)
    }

    pub fn learn(&mut self, lesson: Lesson) {
        self.learnt.insert(lesson);
    }

    /// How many there are. A pass that adds one is of no use.
    pub fn count(&self) -> usize {
        self.learnt.len()
    }

    /// The context inside a call.
    pub fn context_in(&mut self, call: Site) -> Context {
        let fresh = Context(self.contexts.len() as u32 + 1);
        *self.contexts.entry(call).or_insert(fresh)
    }
}
