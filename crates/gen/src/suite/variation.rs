//! What the variations of every language share: which threads are varied, how an operation takes
//! an access's place, and the values that go with it.

use super::skeleton::Skeleton;
use crate::plan::{
    Action, Comparison, LocationKind, Operation, Plan, PlannedLocation, PlannedStep, StepId,
};
use itertools::Itertools;
use litmuskit_arch::vocabulary::{Dir, RmwKind};

/// The operand of every read-modify-write.
const OPERAND: i64 = 0b1100;

/// What a location starts with if an operation combines [`OPERAND`] with its value. Stores write
/// this plus 1 or 2. The operand has one bit that all those values have and one that none has, so
/// each way of combining gives new values of its own, and subtraction gives negative ones. The two
/// low bits always pass through, and show which value the operation found.
const BASE_FOR_COMBINING: i64 = 0b1000;

/// A plan on its way to be a test.
#[derive(Clone)]
pub(super) struct Variation {
    pub name: String,
    pub plan: Plan,
}

/// A thread of two accesses that is to be varied, in the first skeleton that has it.
pub(super) struct VariedThread<'a> {
    pub skeleton: &'a Skeleton,
    pub thread: usize,
}

impl VariedThread<'_> {
    pub fn steps(&self) -> [StepId; 2] {
        let thread = self.thread;
        [0, 1].map(|position| StepId { thread, position })
    }

    /// The step that has the thread's fence or dependency, if there is one.
    pub fn second(&self) -> StepId {
        self.steps()[1]
    }
}

/// Each distinct thread of two accesses in the skeletons of two threads.
pub(super) fn varied_threads(skeletons: &[Skeleton]) -> Vec<VariedThread<'_>> {
    let mut seen = Vec::new();
    let mut threads = Vec::new();
    for skeleton in skeletons {
        if skeleton.plan.threads.len() != 2 {
            continue;
        }
        for (thread, edges) in skeleton.cycle.threads().enumerate() {
            // The edge between the two accesses has their annotations, and says all about them.
            if let [internal, _] = *edges
                && !seen.contains(&internal)
            {
                seen.push(internal);
                threads.push(VariedThread { skeleton, thread });
            }
        }
    }
    threads
}

/// The direction of a skeleton's access.
pub(super) fn dir_of(step: &PlannedStep) -> Dir {
    match step.operation.action {
        Action::Store => Dir::W,
        _ => Dir::R,
    }
}

/// The ways to use an operation in place of a read or a write: with its result shown, with it
/// unused, and for a read, as a compare-and-swap that fails.
pub(super) fn uses(operation: Operation, dir: Dir) -> Vec<Operation> {
    let mut uses = vec![operation];
    if operation.action.has_result() {
        uses.push(operation.unused());
    }
    if let Action::Compare(mut comparison) = operation.action
        && dir == Dir::R
    {
        comparison.fails = true;
        uses.push(Operation::new(Action::Compare(comparison), operation.form));
    }
    uses
}

/// What ends the name of an operation that fails, or whose result is not used.
pub(super) fn use_suffix(operation: Operation) -> &'static str {
    if operation.action.fails() {
        ".failing"
    } else if operation.action.has_result() && !operation.is_shown {
        ".unused"
    } else {
        ""
    }
}

impl Variation {
    /// The skeleton itself.
    pub fn of(skeleton: &Skeleton) -> Self {
        Self {
            name: skeleton.name.clone(),
            plan: skeleton.plan.clone(),
        }
    }

    /// A copy whose name says that `what` is at a step: `P1a` is the first of thread 1.
    pub fn noting(&self, id: StepId, what: &str) -> Self {
        let letter = char::from(b'a' + id.position as u8);
        Self {
            name: format!("{}+P{}{letter}-{what}", self.name, id.thread),
            plan: self.plan.clone(),
        }
    }

    /// Whether an operation can do its part in a step's place.
    pub fn has_room_for(&self, id: StepId, operation: Operation) -> bool {
        let step = &self.plan[id];
        let steps = &self.plan.threads[id.thread];
        let next = steps.get(id.position + 1);
        let starts_dependency = next.is_some_and(|next| !next.links.is_empty());
        if starts_dependency && !operation.action.has_result() {
            return false;
        }
        let Action::Compare(comparison) = operation.action else {
            return true;
        };
        if comparison.fails {
            return true;
        }
        // After its own thread's store, it could never find the older value that it would expect.
        let is_own_store = |earlier: &PlannedStep| {
            earlier.location == step.location && earlier.operation.action == Action::Store
        };
        if steps[..id.position].iter().any(is_own_store) {
            return false;
        }
        operation.is_shown || self.memory_shows_success(id, comparison)
    }

    /// Whether a state shows that a compare-and-swap succeeded in a step's place, with no help from
    /// its result.
    fn memory_shows_success(&self, id: StepId, comparison: Comparison) -> bool {
        let history = &self.plan.locations[self.plan[id].location].history;
        let next = history.iter().skip_while(|&&step| step != id).nth(1);
        let is_overwritten = next.is_some_and(|&next| dir_of(&self.plan[next]) == Dir::W);
        // `choose_values` then has the store write the initial value, so that a strong one cannot
        // fail. A third access could not tell that store from the initial state.
        !is_overwritten || (!comparison.is_weak && history.len() == 2)
    }

    /// A copy with an operation, called `name`, in a step's place.
    pub fn with_operation(&self, id: StepId, operation: Operation, name: &str) -> Self {
        let mut varied = self.noting(id, name);
        varied.plan[id].operation = operation;
        choose_values(&mut varied.plan, self.plan[id].location);
        varied
    }

    /// A copy with an operation on a further location in place of the fence before a step.
    pub fn with_operation_for_fence(&self, id: StepId, operation: Operation, name: &str) -> Self {
        let mut varied = self.noting(id, &format!("after.{name}"));
        let plan = &mut varied.plan;
        plan[id].fence = None;
        for location in &mut plan.locations {
            for step in &mut location.history {
                if step.thread == id.thread && step.position >= id.position {
                    step.position += 1;
                }
            }
        }
        let further = plan.locations.len();
        plan.threads[id.thread].insert(id.position, PlannedStep::new(operation, further));
        plan.locations.push(PlannedLocation {
            kind: LocationKind::Atomic,
            initial: 0,
            last: None,
            history: vec![id],
        });
        choose_values(plan, further);
        varied
    }
}

/// Gives a location with at most one read-modify-write its initial value and its operands, so that
/// its final value shows on which side of a store that operation came, and whether it was atomic.
pub(super) fn choose_values(plan: &mut Plan, location: usize) {
    let history = plan.locations[location].history.clone();
    let actions = history.iter().map(|&id| plan[id].operation.action);
    let actions = actions.collect_vec();
    let combines = |action: &Action| action.rmw_kind().and_then(RmwKind::combination).is_some();
    let initial = if actions.iter().any(combines) {
        BASE_FOR_COMBINING
    } else {
        0
    };
    let mut last_stored = initial;
    for (&id, &action) in history.iter().zip(&actions) {
        plan[id].operand = OPERAND;
        if action == Action::Store {
            last_stored += 1;
            plan[id].operand = last_stored;
        }
    }
    // A compare-and-swap that expects the initial value would fail after the store, and leave the
    // same final value as before it. If the store writes that value again, it succeeds there too.
    if let [Action::Compare(_), Action::Store] = actions[..]
        && !plan[history[0]].operation.is_shown
    {
        plan[history[1]].operand = initial;
    }
    plan.locations[location].initial = initial;
    replay(plan, location);
}

/// Works out what each step reads from a location, and its final value, from the operands.
pub(super) fn replay(plan: &mut Plan, location: usize) {
    let mut current = plan.locations[location].initial;
    let mut stores = 0;
    let mut is_updated = false;
    for id in plan.locations[location].history.clone() {
        let step = &mut plan[id];
        let action = step.operation.action;
        step.read = current;
        current = match action.rmw_kind().and_then(RmwKind::combination) {
            Some(combine) => combine.apply(current, step.operand),
            None if action == Action::Load || action.fails() => current,
            None => step.operand,
        };
        if action == Action::Store {
            stores += 1;
        }
        is_updated |= action.rmw_kind().is_some();
    }
    // One store alone leaves nothing to learn.
    let is_shown = stores > 1 || is_updated;
    plan.locations[location].last = is_shown.then_some(current);
}
