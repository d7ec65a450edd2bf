//! The variations of skeletons in C: every operation, at every memory order and width.

use super::minimal::Strength;
use super::skeleton::{ACQUIRES, RELEASES, Skeleton, fences, strength_of};
use super::variation::{Variation, VariedThread, dir_of, replay, use_suffix, uses, varied_threads};
use super::{TYPES, name_with_type};
use crate::c::{CWriter, function_stem};
use crate::family;
use crate::plan::{Action, Comparison, LocationKind, Operation, PlannedStep, StepId};
use itertools::{Itertools, iproduct};
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::c::ordering::{VOCABULARY, fence_order};
use litmuskit_arch::vocabulary::{
    AccessForm, Combine, Dependency, DependencyKind, Dir, FenceId, RmwKind,
};
use rustc_hash::FxHashMap;

/// The read-modify-writes that always write.
pub(super) const UPDATES: [RmwKind; 6] = [
    RmwKind::Swap,
    RmwKind::Fetch(Combine::Add),
    RmwKind::Fetch(Combine::Subtract),
    RmwKind::Fetch(Combine::Clear),
    RmwKind::Fetch(Combine::Set),
    RmwKind::Fetch(Combine::Xor),
];

/// A variation, and the types that it is to be written with.
pub(super) struct TypedVariation {
    pub variation: Variation,
    pub writer: CWriter,
}

impl TypedVariation {
    /// The name says the type, unless that is `int`.
    pub fn new(mut variation: Variation, type_name: &str) -> Self {
        variation.name = name_with_type(&variation.name, type_name);
        let writer = CWriter::new(type_name);
        Self { variation, writer }
    }
}

/// The skeletons and their variations.
pub(super) fn variations(skeletons: &[Skeleton]) -> Vec<TypedVariation> {
    let mut suite = CSuite {
        turns: FxHashMap::default(),
        variations: Vec::new(),
    };
    for skeleton in skeletons {
        suite.add(Variation::of(skeleton), "int");
        if let Some(guarded) = guarded(skeleton) {
            suite.add_at_every_width(&guarded);
        }
    }
    let threads = varied_threads(skeletons);
    for varied in &threads {
        let base = Variation::of(varied.skeleton);
        for id in varied.steps() {
            suite.vary_access(&base, id, operations(dir_of(&base.plan[id])));
        }
        suite.vary_fence(&base, varied.second());
    }
    for fence in fences(&VOCABULARY) {
        suite.put_operations_beside(fence, &threads);
    }
    suite.variations
}

/// The variations so far.
struct CSuite {
    /// For the name of each operation, the position in the round of types that it has come to.
    turns: FxHashMap<String, usize>,
    variations: Vec<TypedVariation>,
}

impl CSuite {
    fn add(&mut self, variation: Variation, type_name: &str) {
        self.variations
            .push(TypedVariation::new(variation, type_name));
    }

    fn add_at_every_width(&mut self, variation: &Variation) {
        for type_name in TYPES {
            self.add(variation.clone(), type_name);
        }
    }

    /// Adds a variation at the width that is next for its operation. Operations start at different
    /// widths, so that each shape has them all.
    fn add_at_next_width(&mut self, variation: Variation, operation: String) {
        let first_turn = self.turns.len();
        let turn = self.turns.entry(operation).or_insert(first_turn);
        let type_name = TYPES[*turn % TYPES.len()];
        *turn += 1;
        self.add(variation, type_name);
    }

    /// Puts in an access's place each of some operations that is at least as strongly ordered.
    fn vary_access(&mut self, base: &Variation, id: StepId, operations: Vec<Operation>) {
        let original = base.plan[id].operation;
        let needed = strength(original);
        let has_fence = base.plan.threads[id.thread]
            .iter()
            .any(|step| step.fence.is_some());
        let without_fence = strength_of(match dir_of(&base.plan[id]) {
            Dir::R => MemoryOrder::Acquire,
            Dir::W => MemoryOrder::Release,
        });
        for operation in operations {
            if !strength(operation).includes(needed) || !base.has_room_for(id, operation) {
                continue;
            }
            if let Some(with_flag) = with_flag(base, id, operation) {
                self.add(with_flag, "int");
            }
            let name = operation_name(operation, LocationKind::Atomic);
            let varied = base.with_operation(id, operation, &name);
            let leans_on_fence = has_fence && !strength(operation).includes(without_fence);
            if needed == Strength::NONE && !leans_on_fence {
                self.add_at_next_width(varied, name);
                continue;
            }
            // Here the operation's own order does the work, or a fence does it through the operation.
            // The skeleton itself is there as `int`.
            for type_name in TYPES {
                if operation != original || type_name != "int" {
                    self.add(varied.clone(), type_name);
                }
            }
        }
    }

    /// Puts before a step each other fence that is at least as strong as what is there.
    fn vary_fence(&mut self, base: &Variation, id: StepId) {
        for fence in fences(&VOCABULARY) {
            if base.plan[id].fence != Some(fence) && can_replace(fence, &base.plan[id]) {
                self.add(with_fence(base, id, fence), "int");
            }
        }
    }

    /// Puts every operation beside a fence that no varied thread has. That takes a thread with a
    /// relaxed read and a relaxed write, whose own fence, if any, this one can replace.
    fn put_operations_beside(&mut self, fence: FenceId, threads: &[VariedThread]) {
        let mut host = None;
        for varied in threads {
            let [first, second] = varied.steps().map(|id| &varied.skeleton.plan[id]);
            if second.fence == Some(fence) {
                return;
            }
            let is_relaxed = |step: &PlannedStep, dir| {
                dir_of(step) == dir && strength(step.operation) == Strength::NONE
            };
            let suits = is_relaxed(first, Dir::R) && is_relaxed(second, Dir::W);
            // One in which the fence has work to do is better than one that needs none.
            if suits && can_replace(fence, second) && (host.is_none() || second.fence.is_some()) {
                host = Some(varied);
            }
        }
        let Some(host) = host else {
            return;
        };
        let [read, write] = host.steps();
        let base = with_fence(&Variation::of(host.skeleton), write, fence);
        self.vary_access(&base, read, operations(Dir::R));
        self.vary_access(&base, write, singles(Dir::W));
    }
}

/// How strongly an operation is ordered, when it does what it is meant to.
fn strength(operation: Operation) -> Strength {
    let order = match operation.action {
        Action::Compare(comparison) if comparison.fails => comparison.failure_order,
        _ => operation.order(),
    };
    order.map_or(Strength::NONE, strength_of)
}

/// That of any fence before a step.
fn fence_strength(step: &PlannedStep) -> Strength {
    strength_of(step.fence.map_or(MemoryOrder::Relaxed, fence_order))
}

/// Whether a fence is at least as strong as any before a step.
fn can_replace(fence: FenceId, step: &PlannedStep) -> bool {
    strength_of(fence_order(fence)).includes(fence_strength(step))
}

fn with_fence(base: &Variation, id: StepId, fence: FenceId) -> Variation {
    let mut varied = base.noting(id, &format!("after.fence.{}", fence_order(fence).word()));
    varied.plan[id].fence = Some(fence);
    varied
}

/// A load or a store at every order that it can have.
fn singles(dir: Dir) -> Vec<Operation> {
    let suits = |order: &MemoryOrder| match dir {
        Dir::R => order.suits_load(),
        Dir::W => order.suits_store(),
    };
    let orders = MemoryOrder::ALL.into_iter().filter(suits);
    let single = |order| Operation::single(dir, AccessForm::Ordered(order));
    orders.map(single).collect()
}

/// Every operation that can stand for a read or a write.
fn operations(dir: Dir) -> Vec<Operation> {
    let mut actions = Vec::from(UPDATES.map(Action::Update));
    for (is_weak, failure) in iproduct!([false, true], MemoryOrder::ALL) {
        if failure.suits_load() {
            actions.push(Action::Compare(Comparison {
                fails: false,
                is_weak,
                failure_order: Some(failure),
            }));
        }
    }
    let mut operations = singles(dir);
    for (action, order) in iproduct!(actions, MemoryOrder::ALL) {
        operations.extend(uses(
            Operation::new(action, AccessForm::Ordered(order)),
            dir,
        ));
    }
    operations
}

/// Such as `exchange.release.unused` or `cas_weak.acq_rel.acquire`.
pub(super) fn operation_name(operation: Operation, location: LocationKind) -> String {
    let mut name = function_stem(operation.action, location).replace("compare_exchange", "cas");
    if let Some(order) = operation.order() {
        name.extend([".", order.word()]);
    }
    if let Action::Compare(comparison) = operation.action
        && let Some(failure) = comparison.failure_order
    {
        name.extend([".", failure.word()]);
    }
    name + use_suffix(operation)
}

/// The variation in which an access is to an `atomic_flag`, if the operation is a store or an
/// exchange. A flag has no other operations and two values, so its location must have just one
/// other access, which changes too.
fn with_flag(base: &Variation, id: StepId, operation: Operation) -> Option<Variation> {
    const SET: Action = Action::Update(RmwKind::Swap);
    let location = base.plan[id].location;
    let history = base.plan.locations[location].history.iter();
    let other = *history.filter(|&&step| step != id).exactly_one().ok()?;
    let other_operation = base.plan[other].operation;
    // Two clears would leave no trace of their order.
    let other_action = match (operation.action, other_operation.action) {
        (SET, Action::Store) => Action::Store,
        (SET | Action::Store, _) => SET,
        _ => return None,
    };

    let mut varied = base.noting(id, &operation_name(operation, LocationKind::Flag));
    let plan = &mut varied.plan;
    plan[id].operation = operation;
    plan[other].operation = Operation::new(other_action, other_operation.form);
    for step in [id, other] {
        plan[step].operand = i64::from(plan[step].operation.action == SET);
    }
    let is_cleared = [operation.action, other_action].contains(&Action::Store);
    plan.locations[location].kind = LocationKind::Flag;
    plan.locations[location].initial = i64::from(is_cleared);
    replay(plan, location);
    Some(varied)
}

/// The form of an MP or S skeleton whose data is not atomic, and is touched by the second thread
/// only if that has seen the flag.
fn guarded(skeleton: &Skeleton) -> Option<Variation> {
    if !["MP", "S"].contains(&family(&skeleton.cycle).as_str()) {
        return None;
    }
    let mut guarded = Variation::of(skeleton);
    guarded.name += "+guarded";
    let plan = &mut guarded.plan;
    let [writer, reader] = &mut plan.threads[..] else {
        return None;
    };
    // A model stronger than C's forbids skeletons that do not synchronise, and those would race.
    let releases = strength(writer[1].operation).with(fence_strength(&writer[1]));
    let acquires = strength(reader[0].operation).with(fence_strength(&reader[1]));
    if !releases.includes(RELEASES) || !acquires.includes(ACQUIRES) {
        return None;
    }
    writer[0].operation.form = AccessForm::PLAIN;
    reader[1].operation.form = AccessForm::PLAIN;
    reader[1]
        .links
        .add(Dependency::direct("Ctrl", DependencyKind::Ctrl), 1);
    plan.locations[writer[0].location].kind = LocationKind::Plain;
    Some(guarded)
}
