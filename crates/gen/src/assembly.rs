//! Writes a plan in assembly, with an architecture's idioms.

use crate::draft::Draft;
use crate::plan::{Action, Link, Plan, PlannedStep, location_name};
use litmuskit_arch::idioms::{
    AfterBranch, Code, Constants, Idioms, Labels, Refusal, Retry, RmwRequest, Written, Zeroing,
};
use litmuskit_arch::ir::{Reg, Width};
use litmuskit_arch::vocabulary::{AccessForm, DependencyKind};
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
    /// What exclusive pairs do when they fail.
    pub retry: Retry,
    /// Where the values that threads store come from.
    pub constants: Constants,
    /// Whether annotated accesses take the form that [`Idioms::as_amo`] gives them.
    pub as_amo: bool,
}

/// The registers through which an access is to depend on an earlier read. Each holds 0.
#[derive(Clone, Copy, Default)]
struct Carriers {
    address: Option<Reg>,
    data: Option<Reg>,
}

/// The registers of a step that a later one may depend on.
#[derive(Clone, Copy)]
struct Sources {
    result: Option<Reg>,
    status: Option<Reg>,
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
            retry: Retry::default(),
            constants: Constants::default(),
            as_amo: false,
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
        code.retry = self.retry;
        code.constants = self.constants;
        let mut sources: Vec<Sources> = Vec::new();
        for step in steps {
            let source = |link: Link| {
                let Sources { result, status } = sources[sources.len() - link.distance];
                let register = if link.from_status { status } else { result };
                register.expect("a dependency starts at a result or a status")
            };
            if let Some(fence) = step.leading_fence() {
                code.push(self.idioms.fence(fence));
            }
            if let Some(link) = step.links.control {
                self.branch(&mut code, link, source(link))?;
            }
            if let Some(fence) = step.trailing_fence() {
                code.push(self.idioms.fence(fence));
            }
            let mut carriers = Carriers::default();
            if let Some(link) = step.links.address {
                carriers.address = Some(self.carrier(&mut code, link, source(link))?);
            }
            if let Some(link) = step.links.data {
                carriers.data = Some(self.carrier(&mut code, link, source(link))?);
            }
            let result = self.operation(&mut code, step, carriers)?;
            let statuses = code.take_statuses();
            let status = statuses.last().copied();
            sources.push(Sources { result, status });
            code.release();

            let place_of = |reg| Place::Register(thread, self.idioms.register_name(reg));
            if let Some(result) = result
                && step.operation.is_shown
            {
                draft.declare(&place_of(result), self.declared.clone(), 0);
                draft.expect(place_of(result), step.read);
            }
            for status in statuses {
                draft.expect(place_of(status), 0);
            }
        }
        code.finish(self.idioms, &mut draft.test);
        Ok(())
    }

    /// Writes code that makes a 0 from the register `loaded`, and gives the register that has it.
    fn carrier(&self, code: &mut Code, link: Link, loaded: Reg) -> Written<Reg> {
        let carrier = code.scratch()?;
        let by = if link.dependency.select {
            Zeroing::Select
        } else {
            Zeroing::Arithmetic
        };
        self.idioms.zero(code, carrier, loaded, by)?;
        Ok(carrier)
    }

    /// Writes a branch that depends on the register `loaded`.
    fn branch(&self, code: &mut Code, link: Link, loaded: Reg) -> Written {
        // It can test the loaded value itself, unless that must pass through a selection.
        let mut tested = loaded;
        if link.dependency.select {
            tested = self.carrier(code, link, loaded)?;
        }
        let then = match link.dependency.kind {
            DependencyKind::CtrlFence => AfterBranch::InstructionFence,
            _ => AfterBranch::Nothing,
        };
        self.idioms.branch_on(code, tested, then)
    }

    /// Writes a step's operation. Gives the register that it loads, if any.
    fn operation(
        &self,
        code: &mut Code,
        step: &PlannedStep,
        carriers: Carriers,
    ) -> Written<Option<Reg>> {
        let action = step.operation.action;
        let mut form = step.operation.form;
        if self.as_amo {
            form = self.idioms.as_amo(form);
        }
        if action == Action::Store {
            let store = self.store(code, step, carriers)?;
            self.idioms.perform(code, &store, form)?;
            return Ok(None);
        }
        // On x86, a narrow load leaves the rest of its register as it was.
        let result = if self.width_of(step) < self.width {
            code.zeroed()?
        } else {
            code.keep()?
        };
        let Some(kind) = action.rmw_kind() else {
            let location = location_name(step.location);
            let load = self
                .idioms
                .load(code, result, &location, self.width_of(step))?;
            let load = self.with_address(code, load, step, carriers)?;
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
        let width = self.width_of(step);
        let location = location_name(step.location);
        let store = self
            .idioms
            .store(code, step.operand, carriers.data, &location, width)?;
        self.with_address(code, store, step, carriers)
    }

    fn width_of(&self, step: &PlannedStep) -> Width {
        step.part.map_or(self.width, |part| part.width)
    }

    /// An access that is not yet written, with any offset and dependency that its address is to have.
    fn with_address(
        &self,
        code: &mut Code,
        mut access: Instruction,
        step: &PlannedStep,
        carriers: Carriers,
    ) -> Written<Instruction> {
        if let Some(part) = step.part {
            access = self.idioms.displace(code, &access, part.offset)?;
        }
        match carriers.address {
            Some(zero) => self.idioms.offset(code, &access, zero),
            None => Ok(access),
        }
    }
}
