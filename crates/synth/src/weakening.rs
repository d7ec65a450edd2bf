//! The ways to take one means of ordering out of a test, and leave its outcome the same.

use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::vocabulary::{AccessForm, DependencyKind, Dir, Ordering, RmwKind};
use litmuskit_gen::plan::{Action, Link, Links, Operation, Plan, PlannedStep};

/// The kinds of dependency that a step has a place for.
const KINDS: [DependencyKind; 3] = [
    DependencyKind::Ctrl,
    DependencyKind::Addr,
    DependencyKind::Data,
];

/// Each plan that lacks one fence, dependency or annotation of this one, or has one atomic operation in two.
pub fn weakenings(plan: &Plan) -> Vec<Plan> {
    let mut all = Vec::new();
    for (thread, steps) in plan.threads.iter().enumerate() {
        for (position, step) in steps.iter().enumerate() {
            for weaker in weaker_steps(step) {
                let mut changed = plan.clone();
                changed.threads[thread][position] = weaker;
                all.push(changed);
            }
            if step.operation.action.rmw_kind().is_some() {
                let mut changed = plan.clone();
                split(&mut changed.threads[thread], position);
                all.push(changed);
            }
        }
    }
    all
}

fn weaker_steps(step: &PlannedStep) -> Vec<PlannedStep> {
    let mut all = Vec::new();
    let mut unfenced = *step;
    if unfenced.fence.take().is_some() {
        all.push(unfenced);
    }
    for kind in KINDS {
        let mut unlinked = *step;
        if unlinked.links.of_kind(kind).take().is_some() {
            all.push(unlinked);
        }
    }
    let mut unordered = *step;
    unordered.operation.form = without_ordering(step.operation.form, step.operation.action);
    if unordered.operation != step.operation {
        all.push(unordered);
    }
    all
}

fn without_ordering(form: AccessForm, action: Action) -> AccessForm {
    match form {
        AccessForm::Ordered(_) => AccessForm::Ordered(MemoryOrder::Relaxed),
        _ if action.rmw_kind().is_some() => AccessForm::ATOMIC,
        _ => AccessForm::Single(Ordering::Plain),
    }
}

/// A link of a step that has moved one further from its source.
fn stretched(link: Link) -> Link {
    Link {
        distance: link.distance + 1,
        ..link
    }
}

/// Writes the read-modify-write at a position as a load and a store, with the same values.
fn split(steps: &mut Vec<PlannedStep>, position: usize) {
    let whole = steps[position];
    let single = |dir| Operation::single(dir, without_ordering(whole.operation.form, Action::Load));
    let mut load = whole;
    load.operation = single(Dir::R);
    load.links.data = None;

    let mut store = PlannedStep::new(single(Dir::W), whole.location);
    store.operand = match whole
        .operation
        .action
        .rmw_kind()
        .and_then(RmwKind::combination)
    {
        Some(combine) => combine.apply(whole.read, whole.operand),
        None => whole.operand,
    };
    store.links = Links {
        control: None,
        address: whole.links.address.map(stretched),
        data: whole.links.data.map(stretched),
    };

    for (gap, later) in (1..).zip(&mut steps[position + 1..]) {
        for kind in KINDS {
            if let Some(link) = later.links.of_kind(kind)
                && link.distance >= gap
            {
                // What depended on the operation now depends on its load.
                link.from_status &= link.distance > gap;
                *link = stretched(*link);
            }
        }
    }
    steps.splice(position..=position, [load, store]);
}
