//! The locations that a thread's calls of `malloc` are served from.
//!
//! The simulator gives each allocation a location of its own, and so the harness lays those out and
//! resets them with the others. When a thread runs, each call takes the first of its locations that
//! has the right size and is still free.

use litmuskit_arch::ir::{Loc, Word};
use litmuskit_arch::{Duration, Program, Thread};

use super::duration_of;

/// A location that a thread may allocate.
pub struct Allocation {
    pub location: Loc,
    pub size: u32,
    /// Whether it comes before the thread's first branch, and so is always taken in its turn.
    is_certain: bool,
}

/// Those of one thread, in the order of its code.
pub struct Allocations(pub Vec<Allocation>);

impl Allocations {
    pub fn of(program: &Program, code: &Thread) -> Self {
        let mut allocations: Vec<Allocation> = Vec::new();
        let mut has_branched = false;
        for step in &code.steps {
            has_branched |= step.op.target().is_some();
            // Only the thread that allocates an object has its address as a constant.
            for operand in step.op.operands() {
                let Some(Word::Address(location, _)) = operand.constant() else {
                    continue;
                };
                let is_new = allocations.iter().all(|known| known.location != location);
                if is_new && duration_of(program, location) == Duration::Allocated {
                    allocations.push(Allocation {
                        location,
                        size: program.locations[location.index()].size(),
                        is_certain: !has_branched,
                    });
                }
            }
        }
        Self(allocations)
    }

    /// Whether a run may give this location to another call than the simulator does.
    pub fn may_mistake(&self, location: Loc) -> bool {
        let uncertain = || self.0.iter().filter(|own| !own.is_certain);
        let Some(wanted) = uncertain().find(|own| own.location == location) else {
            return false;
        };
        uncertain().filter(|own| own.size == wanted.size).count() > 1
    }
}
