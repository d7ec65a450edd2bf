//! Tests in C whose values have their highest bit set. They check what is computed, not what is
//! ordered: a translation must extend and compare narrow values in the right way.

use super::c::{TypedVariation, UPDATES, operation_name};
use super::variation::{Variation, replay};
use crate::plan::{
    Action, Comparison, LocationKind, Operation, Plan, PlannedLocation, PlannedStep, StepId,
};
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::vocabulary::AccessForm;

/// A type, and a value of it whose highest bit is set.
struct Extreme {
    type_name: &'static str,
    value: i64,
}

/// A `uint64_t` is left out: nothing is wider, so its code is that of an `int64_t`.
const EXTREMES: [Extreme; 7] = [
    Extreme::new("int8_t", -100),
    Extreme::new("uint8_t", 0xf0),
    Extreme::new("int16_t", -30_000),
    Extreme::new("uint16_t", 0xfff0),
    Extreme::new("int", -2_000_000_000),
    Extreme::new("uint32_t", 0xffff_fff0),
    Extreme::new("int64_t", -0x1_0000_0010),
];

/// Small enough that no operation on an extreme value wraps round.
const OPERAND: i64 = 5;

/// It shares a bit with the operand and is above it, so every operation changes it and none wraps.
const INITIAL: i64 = 9;

impl Extreme {
    const fn new(type_name: &'static str, value: i64) -> Self {
        Self { type_name, value }
    }
}

/// The tests for every type.
pub(super) fn variations() -> Vec<TypedVariation> {
    let mut variations = Vec::new();
    for Extreme { type_name, value } in EXTREMES {
        for operation in operations() {
            let name = operation_name(operation, LocationKind::Atomic);
            let name = format!("Extreme+{name}");
            let plan = plan(value, operation);
            let mut typed = TypedVariation::new(Variation { name, plan }, type_name);
            // A wider local shows how the result was extended.
            typed.writer.result_type = "int64_t".into();
            variations.push(typed);
        }
    }
    variations
}

fn relaxed(action: Action) -> Operation {
    Operation::new(action, AccessForm::Ordered(MemoryOrder::Relaxed))
}

/// Every operation that has a result.
fn operations() -> Vec<Operation> {
    let mut actions = vec![Action::Load];
    actions.extend(UPDATES.map(Action::Update));
    for (is_weak, fails) in itertools::iproduct!([false, true], [false, true]) {
        actions.push(Action::Compare(Comparison {
            fails,
            is_weak,
            failure_order: Some(MemoryOrder::Relaxed),
        }));
    }
    actions.into_iter().map(relaxed).collect()
}

/// One thread stores `value`, and another finds it with an operation.
fn plan(value: i64, operation: Operation) -> Plan {
    let store = PlannedStep {
        operand: value,
        ..PlannedStep::new(relaxed(Action::Store), 0)
    };
    let finder = PlannedStep {
        operand: OPERAND,
        ..PlannedStep::new(operation, 0)
    };
    let only_step = |thread| StepId {
        thread,
        position: 0,
    };
    let location = PlannedLocation {
        kind: LocationKind::Atomic,
        initial: INITIAL,
        last: None,
        history: vec![only_step(0), only_step(1)],
    };
    let mut plan = Plan {
        locations: vec![location],
        threads: vec![vec![store], vec![finder]],
    };
    replay(&mut plan, 0);
    plan
}
