//! Writes a plan in assembly, with an architecture's idioms.

use crate::draft::Draft;
use crate::plan::{Action, Plan, PlannedStep, location_name};
use litmuskit_arch::idioms::{
    AfterBranch, Code, Idioms, Labels, Refusal, RmwRequest, Written, Zeroing,
};
use litmuskit_arch::ir::{Reg, Width};
use litmuskit_arch::vocabulary::{AccessForm, Dependency, DependencyKind};
use litmuskit_arch::{Instruction, Test};
use litmuskit_format::{Name, Place, ThreadId};

/// How plans become assembly.
#[derive(Clone)]
pub(crate) struct AssemblyWriter {
    pub idioms: &'static dyn Idioms,
    /// The type that tests declare their locations and observed registers with, unless it is `int`.
    declared: Option<Name>,
    /// The size of that type.
    width: Width,
}

/// The registers through which an access is to depend on an earlier read. Each holds 0.
#[derive(Clone, Copy, Default)]
struct Carriers {
    address: Option<Reg>,
    data: Option<Reg>,
}

impl AssemblyWriter {
    /// A writer whose locations have the type `type_name`, of this width.
    pub fn new(idioms: &'static dyn Idioms, type_name: &str, width: Width) -> Written<Self> {
        // A trial load makes a width that the architecture lacks one error, not one for each test.
        let mut labels = Labels::default();
        let mut trial = Code::new(idioms, &mut labels);
        idioms.load(&mut trial, idioms.registers()[0], "x", width)?;
        Ok(Self {
            idioms,
            declared: (type_name != "int").then(|| type_name.into()),
            width,
        })
    }

    /// Completes a draft with the locations and threads of a plan.
    pub fn write(&self, plan: &Plan, mut draft: Draft) -> Written<Test> {
        draft.add_locations(plan, |_| self.declared.clone());
        let mut labels = Labels::default();
        for steps in &plan.threads {
            self.thread(Code::new(self.idioms, &mut labels), steps, &mut draft)?;
        }
        Ok(draft.finish())
    }

    /// Writes a thread, and adds it to the draft.
    fn thread(&self, mut code: Code, steps: &[PlannedStep], draft: &mut Draft) -> Written {
        let thread = ThreadId(draft.test.threads.len() as u16);
        let mut last_result = None;
        for step in steps {
            if let Some(fence) = step.fence {
                code.push(self.idioms.fence(fence));
            }
            let mut carriers = Carriers::default();
            if let Some(dependency) = step.dependency {
                let loaded = last_result.expect("a dependency starts at a result");
                carriers = self.dependency(&mut code, dependency, loaded)?;
            }
            last_result = self.operation(&mut code, step, carriers)?;
            code.release();
            if let Some(result) = last_result
                && step.operation.is_shown
            {
                let place = Place::Register(thread, self.idioms.register_name(result));
                draft.declare(&place, self.declared.clone(), 0);
                draft.expect(place, step.read);
            }
        }
        code.finish(self.idioms, &mut draft.test);
        Ok(())
    }

    /// Writes the start of a dependency on the register `loaded`, and says how the next access is
    /// to complete it. One by control is complete already.
    fn dependency(
        &self,
        code: &mut Code,
        dependency: Dependency,
        loaded: Reg,
    ) -> Written<Carriers> {
        let idioms = self.idioms;
        let is_control = matches!(
            dependency.kind,
            DependencyKind::Ctrl | DependencyKind::CtrlFence
        );
        // A branch can test the loaded value itself, unless that must pass through a selection.
        let mut carrier = loaded;
        if dependency.select || !is_control {
            carrier = code.scratch()?;
            let by = if dependency.select {
                Zeroing::Select
            } else {
                Zeroing::Arithmetic
            };
            idioms.zero(code, carrier, loaded, by)?;
        }
        let mut carriers = Carriers::default();
        match dependency.kind {
            DependencyKind::Addr => carriers.address = Some(carrier),
            DependencyKind::Data => carriers.data = Some(carrier),
            DependencyKind::Ctrl => idioms.branch_on(code, carrier, AfterBranch::Nothing)?,
            DependencyKind::CtrlFence => {
                idioms.branch_on(code, carrier, AfterBranch::InstructionFence)?;
            }
        }
        Ok(carriers)
    }

    /// Writes a step's operation. Gives the register that it loads, if any.
    fn operation(
        &self,
        code: &mut Code,
        step: &PlannedStep,
        carriers: Carriers,
    ) -> Written<Option<Reg>> {
        let action = step.operation.action;
        let form = step.operation.form;
        if action == Action::Store {
            let store = self.store(code, step, carriers)?;
            self.idioms.perform(code, &store, form)?;
            return Ok(None);
        }
        let result = code.keep()?;
        let Some(kind) = action.rmw_kind() else {
            let location = location_name(step.location);
            let load = self.idioms.load(code, result, &location, self.width)?;
            let load = self.with_address(code, load, carriers)?;
            self.idioms.perform(code, &load, form)?;
            return Ok(Some(result));
        };
        let AccessForm::Atomic { read, write } = form else {
            return Err(Refusal::Missing("such form of a read-modify-write"));
        };
        // The operation is made from the plain store of its operand.
        let store = self.store(code, step, carriers)?;
        let update = RmwRequest {
            kind,
            read,
            write,
            old: result,
            expected: step.expected(),
        };
        self.idioms.update(code, &store, update)?;
        Ok(action.has_result().then_some(result))
    }

    /// The plain store of a step's operand, not yet written.
    fn store(
        &self,
        code: &mut Code,
        step: &PlannedStep,
        carriers: Carriers,
    ) -> Written<Instruction> {
        let Self { idioms, width, .. } = *self;
        let location = location_name(step.location);
        let store = idioms.store(code, step.operand, carriers.data, &location, width)?;
        self.with_address(code, store, carriers)
    }

    /// An access that is not yet written, with any dependency that its address is to have.
    fn with_address(
        &self,
        code: &mut Code,
        access: Instruction,
        carriers: Carriers,
    ) -> Written<Instruction> {
        match carriers.address {
            Some(zero) => self.idioms.offset(code, &access, zero),
            None => Ok(access),
        }
    }
}
