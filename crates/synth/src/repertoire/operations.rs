//! The operations that an architecture's vocabulary gives a search, and what each costs.
//!
//! Costs only choose among the tests of one size. They make a test with few and ordinary means of ordering the
//! one that is shown.

use itertools::{Itertools, iproduct};
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::vocabulary::{
    AccessForm, Combine, Dependency, Dir, FenceId, Ordering, RmwKind, Vocabulary,
};
use litmuskit_gen::plan::{Action, Operation};

/// What the most usual fence, dependency or memory order costs.
const USUAL: usize = 2;
/// What any other costs.
const UNUSUAL: usize = 3;
/// What an exchange costs, before its ordering.
const EXCHANGE: usize = 5;
/// What any other read-modify-write does.
const OTHER_UPDATE: usize = 6;

/// An operation, with the names that cycles have for its parts.
pub struct NamedOperation {
    pub operation: Operation,
    /// That of its annotation, or of its read-modify-write.
    pub name: &'static str,
    pub cost: usize,
}

/// Every load, store and read-modify-write, with the cheapest first. Of those that compute, only
/// additions are taken: no model can tell the others from them.
pub fn all(words: &Vocabulary) -> Vec<NamedOperation> {
    let mut operations = Vec::new();
    let mut add = |operation: Operation, name| {
        operations.push(NamedOperation {
            operation,
            name,
            cost: cost(operation, words),
        });
    };
    for dir in [Dir::R, Dir::W] {
        add(Operation::single(dir, AccessForm::PLAIN), words.plain);
        for annotation in words.annotations {
            if annotation.only.is_none_or(|only| only == dir) && is_single(annotation.form, dir) {
                add(Operation::single(dir, annotation.form), annotation.name);
            }
        }
    }
    for (rmw, form) in iproduct!(words.rmws, update_forms(words)) {
        if matches!(rmw.kind.combination(), None | Some(Combine::Add)) {
            add(Operation::new(Action::of(rmw.kind), form), rmw.name);
        }
    }
    operations.sort_by_key(|own| own.cost);
    operations
}

/// Whether a form makes one access in some direction, and no more.
fn is_single(form: AccessForm, dir: Dir) -> bool {
    match form {
        AccessForm::Single(_) | AccessForm::Reserved => true,
        AccessForm::Ordered(order) if dir == Dir::R => order.suits_load(),
        AccessForm::Ordered(order) => order.suits_store(),
        _ => false,
    }
}

fn update_forms(words: &Vocabulary) -> Vec<AccessForm> {
    if words.has_memory_orders() {
        return words.annotations.iter().map(|own| own.form).collect();
    }
    let orderings = |dir: Dir| {
        let mut orderings = vec![Ordering::Plain];
        for annotation in words.annotations {
            if let AccessForm::Single(ordering) = annotation.form
                && ordering != Ordering::AcquirePc
                && annotation.only.is_none_or(|only| only == dir)
            {
                orderings.push(ordering);
            }
        }
        orderings
    };
    // Of two forms that come to the same, the first is kept, so an acquire had better be the read's.
    let pairs = iproduct!(orderings(Dir::R), orderings(Dir::W));
    let pairs = pairs.sorted_by_key(|(read, write)| read.releases() || write.acquires());
    let forms = pairs.map(|(read, write)| AccessForm::Atomic { read, write });
    forms.collect()
}

fn cost(operation: Operation, words: &Vocabulary) -> usize {
    let of_action = match operation.action.rmw_kind() {
        None => 0,
        Some(RmwKind::Swap) => EXCHANGE,
        Some(_) => OTHER_UPDATE,
    };
    let of_ordering = |ordering: Ordering| match ordering {
        Ordering::Plain => 0,
        Ordering::AcquireRelease => 2 * UNUSUAL,
        _ => UNUSUAL,
    };
    let of_form = match operation.form {
        // In C this is an access that is not atomic.
        AccessForm::PLAIN if words.has_memory_orders() => EXCHANGE,
        AccessForm::Single(ordering) => of_ordering(ordering),
        AccessForm::Atomic { read, write } => of_ordering(read) + of_ordering(write),
        AccessForm::Ordered(MemoryOrder::Relaxed) => 0,
        AccessForm::Ordered(MemoryOrder::Acquire | MemoryOrder::Release) => USUAL,
        _ => UNUSUAL,
    };
    of_action + of_form
}

pub fn cost_of_fence(fence: FenceId, words: &Vocabulary) -> usize {
    if words.has_memory_orders() {
        // In C an order on an access is more usual than a fence, and a weak fence than a full one.
        return UNUSUAL + usize::from(fence == words.full_fence);
    }
    if fence == words.full_fence {
        USUAL
    } else {
        UNUSUAL
    }
}

pub fn cost_of_dependency(dependency: Dependency) -> usize {
    if dependency.select { UNUSUAL } else { USUAL }
}
