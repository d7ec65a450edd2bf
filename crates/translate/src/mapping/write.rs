//! Translates a test by a mapping.

use litmuskit_arch::ir::{Reg, Width, Word};
use litmuskit_arch::{Program, Storage, Test};
use litmuskit_format::ThreadId;

use super::{FenceUse, Mapping, Operand};
use crate::error::{Result, TranslateError};
use crate::layout::Layout;
use crate::machine::label_of_step;
use crate::operation::Operation;
use crate::plan::{Habits, Plan, PlannedOperation};
use crate::registers::{Allocation, Role, allocate, copied_by};
use crate::statement::{Statement, add_statements, with_own_labels};
use crate::translation::{
    ResultRegister, StartingRegister, TranslatedThread, Translation, shown_type,
};

/// A test that is ready to be translated by a mapping.
pub struct MappedTest<'a> {
    mapping: &'a Mapping,
    test: &'a Test,
    layout: Layout<'a>,
    plans: Vec<Plan>,
}

impl<'a> MappedTest<'a> {
    /// Finds the operations of a test, which has been lowered.
    pub fn new(mapping: &'a Mapping, test: &'a Test, program: &'a Program) -> Result<Self> {
        if !mapping.takes(test.arch) {
            let from = mapping.from.name();
            let feature = format!(
                "a test for {}, with a mapping from {from}",
                test.arch.name()
            );
            return Err(TranslateError::unsupported(feature));
        }
        if program.threads.len() > test.threads.len() {
            return Err(TranslateError::unsupported("mapping `pthread_create`"));
        }
        let habits = Habits {
            expects_signed: mapping.to.expects_signed,
            scratch: mapping.scratch_count,
        };
        let layout = Layout::of(program);
        let mut plans = Vec::new();
        for thread in program.thread_ids() {
            let mut plan = Plan::of(&layout, thread, habits)?;
            if let Some(refusal) = plan.refusal.take() {
                return Err(refusal);
            }
            plans.push(plan);
        }
        Ok(Self {
            mapping,
            test,
            layout,
            plans,
        })
    }

    /// Its accesses and fences.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        let planned = self.plans.iter().flat_map(|plan| &plan.operations);
        planned.map(|own| &own.operation)
    }

    /// Its translation, perhaps without one of the mapping's fences.
    pub fn translation(&self, left_out: Option<&FenceUse>) -> Result<Translation<'a>> {
        let program = self.layout.source;
        let mut threads = Vec::new();
        for (id, plan) in program.thread_ids().zip(&self.plans) {
            threads.push(self.thread(id, plan, left_out)?);
        }
        let mut layout = self.layout.clone();
        for operation in self.operations() {
            let widest = self.mapping.sequence(operation).and_then(|own| own.widest);
            // Which location the operation is on may be known only when the test runs.
            if let Some(width) = widest.filter(|&width| Some(width) > operation.width) {
                layout.admit_everywhere(width);
            }
        }
        // A translator keeps the byte order that its source has.
        Ok(Translation::new(
            self.mapping.to,
            self.test,
            layout,
            threads,
            program.byte_order,
        ))
    }

    fn thread(
        &self,
        id: ThreadId,
        plan: &Plan,
        left_out: Option<&FenceUse>,
    ) -> Result<TranslatedThread> {
        let machine = self.mapping.to;
        let program = self.layout.source;
        let demand = plan.demand();
        let roles = vec![Role::Variable; demand.at_start.len()];
        let reserved = machine.implied.union(self.mapping.named_registers);
        let allocation = allocate(machine, &plan.steps, &demand, &roles, reserved)?;

        let mut statements = Vec::new();
        let mut operations = plan.operations.iter().peekable();
        let is_target = |index| {
            plan.steps
                .iter()
                .any(|step| step.op.target() == Some(index))
        };
        for (index, step) in plan.steps.iter().enumerate() {
            if is_target(index) {
                statements.push(Statement::Label(label_of_step(index)));
            }
            if let Some(planned) = operations.next_if(|own| own.step == index) {
                self.write_operation(planned, &allocation, left_out, &mut statements)?;
            } else if step.line == index && demand.needs(index) {
                let is_copy = copied_by(&plan.steps, &demand, index).is_some();
                machine.write(&step.op, is_copy, &allocation, &mut statements)?;
            }
        }
        statements.push(Statement::Label(label_of_step(plan.steps.len())));

        let mut thread = TranslatedThread {
            statements: with_own_labels(statements, id),
            ..TranslatedThread::default()
        };
        for (index, &bits) in demand.at_start.iter().enumerate() {
            let reg = Reg(index as u16);
            let given = plan.initial.iter().find(|own| own.reg == reg);
            let word = given.map_or(Word::Int(0), |own| own.word);
            // A machine's register starts at 0, but a variable of C must be named to exist.
            if bits != 0 && (word != Word::Int(0) || !machine.arch.is_assembly()) {
                let register = allocation.register_of(reg);
                thread.initial.push(StartingRegister { register, word });
            }
        }
        for slot in &program.slots {
            if let Storage::Register(owner, source) = slot.storage
                && owner == id
            {
                thread.results.push(ResultRegister {
                    source,
                    register: allocation.register_of(source),
                    ty: shown_type(program, id, source),
                });
            }
        }
        Ok(thread)
    }

    fn write_operation(
        &self,
        planned: &PlannedOperation,
        allocation: &Allocation,
        left_out: Option<&FenceUse>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let operation = &planned.operation;
        let Some(sequence) = self.mapping.sequence(operation) else {
            return Err(TranslateError::NoEntry(format!("a {operation}")));
        };
        let register_of = |operand| {
            let reg = match operand {
                Operand::Address => planned.address,
                Operand::Value => planned.value,
                Operand::Expected => planned.expected,
                Operand::Result => planned.result,
                Operand::Scratch => planned.scratch.first().copied(),
                Operand::OtherScratch => planned.scratch.get(1).copied(),
            };
            allocation.register_of(reg.expect("an entry names only the operands that it has"))
        };
        // A register may have held an address, and a part of an address cannot be replaced.
        let is_narrow = operation.width.is_some_and(|width| width < Width::Word);
        if is_narrow && self.mapping.to.has_partial_writes {
            let named = sequence.named_operands();
            let outputs = [Operand::Result, Operand::Scratch, Operand::OtherScratch];
            for operand in outputs.into_iter().filter(|own| named.contains(own)) {
                self.mapping.to.write_zero(register_of(operand), out);
            }
        }
        for (index, template) in sequence.templates.iter().enumerate() {
            if left_out.is_some() && sequence.fence_at(index, operation).as_ref() == left_out {
                continue;
            }
            add_statements(&template.filled(self.mapping.to, register_of), out);
        }
        Ok(())
    }
}
