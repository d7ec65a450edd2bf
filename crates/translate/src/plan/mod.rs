//! A thread of a source as a *plan*: its operations, and between them steps that any target can write.
//!
//! An operation is one line of steps, which say only what it reads and sets. Every other step is a line
//! by itself, whose operands are registers. What computes a value that nothing uses, such as a flag,
//! is still there, but [`Demand`] does not need it.

mod draft;
mod update;

use litmuskit_arch::analysis::{Demand, DemandFor};
use litmuskit_arch::ir::{Control, Op, Reg, Step, Word};
use litmuskit_arch::{InitialRegister, Program, Storage};
use litmuskit_format::ThreadId;

use crate::error::{Result, TranslateError};
use crate::layout::Layout;
use crate::operation::Operation;

/// An operation, with the registers that it works on.
#[derive(Clone, Debug)]
pub struct PlannedOperation {
    pub operation: Operation,
    /// Its first step.
    pub step: usize,
    pub address: Option<Reg>,
    pub value: Option<Reg>,
    pub expected: Option<Reg>,
    pub result: Option<Reg>,
    /// Registers that it may overwrite.
    pub scratch: Vec<Reg>,
}

/// What a target asks of the operands of operations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// Whether what a compare-exchange expects has its sign extended, and not zeros.
    pub expects_signed: bool,
    /// How many scratch registers an operation gets.
    pub scratch: usize,
}

/// One thread.
pub struct Plan {
    pub steps: Vec<Step>,
    /// In the order of their steps.
    pub operations: Vec<PlannedOperation>,
    /// The source's own, and one for each location that its code names.
    pub initial: Vec<InitialRegister>,
    /// The bits of each register that final states need.
    at_end: Vec<u64>,
    /// The first thing that the thread does and no mapping can translate.
    pub refusal: Option<TranslateError>,
}

impl Plan {
    pub fn of(layout: &Layout, thread: ThreadId, habits: Habits) -> Result<Self> {
        let mut plan = draft::draft(layout, thread, habits)?;
        for slot in &layout.source.slots {
            if let Storage::Register(owner, reg) = slot.storage
                && owner == thread
            {
                plan.at_end[reg.index()] |= slot.ty.width.mask() << slot.shift;
            }
        }
        while plan.drop_idle_branches() {}

        let results = plan.demand().results;
        for planned in &mut plan.operations {
            if planned.operation.kind.is_update() {
                let sets_result = |&index: &usize| plan.steps[index].op.written() == planned.result;
                let read = (planned.step..plan.steps.len()).find(sets_result);
                planned.operation.is_used = read.map(|index| results[index] != 0);
            }
        }
        Ok(plan)
    }

    pub fn demand(&self) -> Demand<'_> {
        Demand::of(
            &self.steps,
            self.at_end.clone(),
            DemandFor::ValuesAndDependencies,
        )
    }

    /// Drops each jump over nothing that is needed, and says whether there was one. A machine's own
    /// branch stays even so, since it makes a control dependency.
    fn drop_idle_branches(&mut self) -> bool {
        let demand = self.demand();
        let mut idle = Vec::new();
        // The first step from the one in hand that does anything.
        let mut next_needed = self.steps.len();
        for (index, step) in self.steps.iter().enumerate().rev() {
            let makes_dependency = matches!(
                step.op,
                Op::Branch {
                    control: Control::Rest,
                    ..
                }
            );
            let is_idle = |target: usize| index < target && target <= next_needed;
            if !makes_dependency && step.op.target().is_some_and(is_idle) {
                idle.push(index);
            } else if demand.needs(index) {
                next_needed = index;
            }
        }
        for &index in &idle {
            self.steps[index].op = Op::Move {
                to: self.nowhere(),
                value: Word::Int(0).into(),
            };
        }
        !idle.is_empty()
    }

    /// A register that nothing reads.
    fn nowhere(&self) -> Reg {
        Reg(self.at_end.len() as u16 - 1)
    }
}

/// Every access and fence in the code of a program.
pub fn operations_of(program: &Program) -> Vec<Operation> {
    let layout = Layout::of(program);
    let mut operations = Vec::new();
    for thread in program.thread_ids() {
        // Only a thread that has tens of thousands of values has no plan.
        if let Ok(plan) = Plan::of(&layout, thread, Habits::default()) {
            operations.extend(plan.operations.into_iter().map(|own| own.operation));
        }
    }
    operations
}
