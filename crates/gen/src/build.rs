//! Writes the test of a cycle, with an architecture's idioms.

use crate::cycle::Cycle;
use crate::edge::{DependencyId, Edge, EdgeKind, End, RmwId};
use crate::values::{CycleExecution, Location, Observers, Unobservable};
use litmuskit_arch::idioms::{
    AfterBranch, Code, Idioms, Labels, Refusal, RmwRequest, Written, Zeroing,
};
use litmuskit_arch::ir::{Reg, Width};
use litmuskit_arch::vocabulary::{AccessForm, DependencyKind, Dir, Ordering, RmwKind, Vocabulary};
use litmuskit_arch::{Arch, Instruction, Test, Type};
use litmuskit_format::{Condition, Init, Name, Place, Prop, Quantifier, Span, ThreadId, Value};
use std::ops::Range;

/// What a generated test asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Question {
    /// `exists`: can the cycle happen?
    #[default]
    Exists,
    /// `~exists`: the cycle never happens.
    Never,
    /// Nothing: the test only shows the places that would witness the cycle.
    Observe,
}

/// How cycles become tests.
#[derive(Clone)]
pub struct Generator {
    arch: Arch,
    idioms: &'static dyn Idioms,
    /// The type that tests declare their locations and observed registers with, unless it is `int`.
    declared: Option<Name>,
    /// The size of that type.
    width: Width,
    /// When tests get observers.
    pub observers: Observers,
    /// Whether a full fence comes before each read of an observer but a thread's first.
    pub fenced_observers: bool,
    /// What tests ask.
    pub question: Question,
}

/// Why a test cannot be generated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// The architecture is not an assembly language.
    #[error("not supported: generating {0} tests")]
    NoIdioms(&'static str),
    /// The type of locations is not an integer type.
    #[error("unknown type `{0}`: try int, uint8_t, uint16_t, uint32_t or uint64_t")]
    UnknownType(String),
    /// No condition witnesses the cycle.
    #[error(transparent)]
    Unobservable(#[from] Unobservable),
    /// The code cannot be written.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

fn location_name(index: usize) -> Name {
    let letters = "xyzabcdefghijklmnopqrstuvw";
    match letters.get(index..=index) {
        Some(letter) => letter.into(),
        None => format!("x{index}").into(),
    }
}

impl Generator {
    /// A generator whose locations have the C integer type `type_name`, or are left as `int`.
    pub fn new(arch: Arch, type_name: Option<&str>) -> Result<Self, BuildError> {
        let idioms = arch.idioms().ok_or(BuildError::NoIdioms(arch.name()))?;
        let width = match type_name {
            None => Type::UNDECLARED.width,
            Some(name) if let Some(named) = Type::named(name) => named.width,
            Some(name) => return Err(BuildError::UnknownType(name.into())),
        };
        let declared = type_name.filter(|name| *name != "int").map(Name::from);
        // A trial load makes a width that the architecture lacks one error, not one for each test.
        let mut labels = Labels::default();
        let mut trial = Code::new(idioms, &mut labels);
        idioms.load(&mut trial, idioms.registers()[0], "x", width)?;
        Ok(Self {
            arch,
            idioms,
            declared,
            width,
            observers: Observers::Avoid,
            fenced_observers: true,
            question: Question::Exists,
        })
    }

    /// The names that its cycles may use.
    pub fn vocabulary(&self) -> &'static Vocabulary {
        self.idioms.vocabulary()
    }

    /// The test whose condition holds only in executions that have `cycle`.
    pub fn test(&self, cycle: &Cycle, name: &str) -> Result<Test, BuildError> {
        let execution = CycleExecution::of(cycle, self.vocabulary(), self.observers)?;
        let mut draft = Draft {
            generator: self,
            edges: cycle.edges(),
            execution: &execution,
            test: Test::new(self.arch, name),
            expected: Vec::new(),
        };
        let is_observed =
            |location: &Location| location.writes.len() >= self.observers.least_observed_writes();
        for (index, location) in execution.locations.iter().enumerate() {
            let place = Place::Memory(location_name(index));
            draft.declare(&place, location.initial);
            // Without an observer, the final value shows which of two writes came last.
            if !is_observed(location)
                && let [_, .., last] = location.writes[..]
            {
                let value = execution.accesses[last].value;
                draft.expected.push(Expectation { place, value });
            }
        }

        let mut labels = Labels::default();
        let mut start = 0;
        for thread in cycle.threads() {
            let end = start + thread.len();
            draft.thread(Code::new(self.idioms, &mut labels), start..end)?;
            start = end;
        }
        if self.observers != Observers::Local {
            for location in &execution.locations {
                if is_observed(location) {
                    draft.observer(Code::new(self.idioms, &mut labels), location)?;
                }
            }
        }
        Ok(draft.finish(cycle.spell(self.vocabulary())))
    }
}

/// That a place holds a value at the end, if the cycle happened.
struct Expectation {
    place: Place,
    value: i64,
}

/// The registers through which an access is to depend on an earlier read. Each holds 0.
#[derive(Clone, Copy, Default)]
struct Carriers {
    address: Option<Reg>,
    data: Option<Reg>,
}

/// A test as it is being written. Accesses are known by their indices in the cycle.
struct Draft<'a> {
    generator: &'a Generator,
    edges: &'a [Edge],
    execution: &'a CycleExecution,
    test: Test,
    expected: Vec<Expectation>,
}

impl Draft<'_> {
    /// Gives a place its type and its initial value, as far as they are not the default.
    fn declare(&mut self, place: &Place, initial: i64) {
        let value = (initial != 0).then_some(Value::Int(initial.into()));
        if let Some(type_name) = &self.generator.declared {
            let typed = Init::typed(place.clone(), type_name.clone());
            self.test.init.push(Init { value, ..typed });
        } else if let Some(value) = value {
            self.test.init.push(Init::new(place.clone(), value));
        }
    }

    /// Notes that a register of the current thread holds the value of an access, unless nothing
    /// writes that location.
    fn expect(&mut self, reg: Reg, access: usize) {
        let access = self.execution.accesses[access];
        if self.execution.locations[access.location].writes.is_empty() {
            return;
        }
        let thread = ThreadId(self.test.threads.len() as u16);
        let place = Place::Register(thread, self.generator.idioms.register_name(reg));
        self.declare(&place, 0);
        let value = access.value;
        self.expected.push(Expectation { place, value });
    }

    fn location_of(&self, access: usize) -> Name {
        location_name(self.execution.accesses[access].location)
    }

    /// The form that an end's annotation gives its access.
    fn form(&self, end: End) -> AccessForm {
        match end.annotation {
            Some(annotation) => annotation.look_up(self.generator.vocabulary()).form,
            None => AccessForm::PLAIN,
        }
    }

    /// The ordering that an end's annotation gives its half of a read-modify-write.
    fn ordering(&self, end: End) -> Ordering {
        match self.form(end) {
            AccessForm::Single(ordering) => ordering,
            _ => Ordering::Plain,
        }
    }

    /// Writes the thread that makes these accesses, and adds it to the test.
    fn thread(&mut self, mut code: Code, accesses: Range<usize>) -> Written {
        let idioms = self.generator.idioms;
        let mut last_read = None;
        for index in accesses.clone() {
            let mut carriers = Carriers::default();
            if index > accesses.start {
                match self.edges[index - 1].kind {
                    // The write of a read-modify-write was written with its read.
                    EdgeKind::Rmw(_) => continue,
                    EdgeKind::Fenced(fence, _) => code.push(idioms.fence(fence)),
                    EdgeKind::Dp(dependency, _) => {
                        let loaded = last_read.expect("a dependency starts at a read");
                        carriers = self.dependency(&mut code, dependency, loaded)?;
                    }
                    _ => {}
                }
            }
            last_read = self.access(&mut code, index, carriers)?;
            code.release();
        }
        if self.generator.observers == Observers::Local {
            self.observe_locally(&mut code, accesses)?;
        }
        code.finish(idioms, &mut self.test);
        Ok(())
    }

    /// Writes the start of a dependency on the register `loaded`, and says how the next access is
    /// to complete it. One by control is complete already.
    fn dependency(&self, code: &mut Code, id: DependencyId, loaded: Reg) -> Written<Carriers> {
        let idioms = self.generator.idioms;
        let dependency = id.look_up(idioms.vocabulary());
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

    /// Writes one access, or the read-modify-write that it starts. Gives the register that it
    /// loads, if any.
    fn access(
        &mut self,
        code: &mut Code,
        index: usize,
        carriers: Carriers,
    ) -> Written<Option<Reg>> {
        let Generator { idioms, width, .. } = *self.generator;
        let edge = self.edges[index];
        if let EdgeKind::Rmw(rmw) = edge.kind {
            return self.update(code, index, rmw, carriers);
        }
        let location = self.location_of(index);
        let mut loaded = None;
        let plain = match edge.source.dir {
            Dir::R => {
                let result = code.keep()?;
                loaded = Some(result);
                idioms.load(code, result, &location, width)?
            }
            Dir::W => {
                let value = self.execution.accesses[index].operand;
                idioms.store(code, value, carriers.data, &location, width)?
            }
        };
        let instruction = self.with_address(code, plain, carriers)?;
        idioms.perform(code, &instruction, self.form(edge.source))?;
        if let Some(result) = loaded {
            self.expect(result, index);
        }
        Ok(loaded)
    }

    /// The same for the read-modify-write whose read is the access `read`.
    fn update(
        &mut self,
        code: &mut Code,
        read: usize,
        rmw: RmwId,
        carriers: Carriers,
    ) -> Written<Option<Reg>> {
        let Generator { idioms, width, .. } = *self.generator;
        let old = code.keep()?;
        // The operation is made from the plain store of its operand.
        let operand = self.execution.accesses[read + 1].operand;
        let store = idioms.store(code, operand, None, &self.location_of(read), width)?;
        let store = self.with_address(code, store, carriers)?;
        let kind = rmw.look_up(idioms.vocabulary()).kind;
        let update = RmwRequest {
            kind,
            read: self.ordering(self.edges[read].source),
            write: self.ordering(self.edges[read].target),
            old,
            expected: self.execution.accesses[read].value,
        };
        idioms.update(code, &store, update)?;
        if matches!(kind, RmwKind::Blind(_)) {
            return Ok(None);
        }
        self.expect(old, read);
        Ok(Some(old))
    }

    /// An access that is not yet written, with any dependency that its address is to have.
    fn with_address(
        &self,
        code: &mut Code,
        access: Instruction,
        carriers: Carriers,
    ) -> Written<Instruction> {
        match carriers.address {
            Some(zero) => self.generator.idioms.offset(code, &access, zero),
            None => Ok(access),
        }
    }

    /// Writes a thread that reads each write to a location in turn, and adds it to the test.
    fn observer(&mut self, mut code: Code, location: &Location) -> Written {
        for (position, &write) in location.writes.iter().enumerate() {
            if position > 0 {
                self.observer_fence(&mut code);
            }
            self.observe(&mut code, write)?;
        }
        code.finish(self.generator.idioms, &mut self.test);
        Ok(())
    }

    /// Ends the thread that makes these accesses with a read of the write after each of its own,
    /// unless the thread goes on to make that one itself.
    fn observe_locally(&mut self, code: &mut Code, accesses: Range<usize>) -> Written {
        for location in &self.execution.locations {
            for &[write, next] in location.writes.array_windows() {
                let is_own_later = (write..accesses.end).contains(&next);
                if accesses.contains(&write) && !is_own_later {
                    self.observer_fence(code);
                    self.observe(code, next)?;
                }
            }
        }
        Ok(())
    }

    /// Writes the fence before an observer's read, if observers have those.
    fn observer_fence(&self, code: &mut Code) {
        let idioms = self.generator.idioms;
        if self.generator.fenced_observers {
            code.push(idioms.fence(idioms.vocabulary().full_fence));
        }
    }

    /// Writes a read that must see `write`.
    fn observe(&mut self, code: &mut Code, write: usize) -> Written {
        let Generator { idioms, width, .. } = *self.generator;
        let result = code.keep()?;
        let load = idioms.load(code, result, &self.location_of(write), width)?;
        code.push(load);
        self.expect(result, write);
        Ok(())
    }

    /// The test, with its condition, and with the names of its cycle's `edges` in its header.
    fn finish(self, edges: String) -> Test {
        let mut test = self.test;
        test.info.push(("Orig".into(), edges.clone()));
        test.doc = Some(edges);
        let quantifier = match self.generator.question {
            Question::Exists => Quantifier::Exists,
            Question::Never => Quantifier::NotExists,
            Question::Observe => {
                for Expectation { place, .. } in self.expected {
                    test.locations.push((place, Span::default()));
                }
                return test;
            }
        };
        let equality = |Expectation { place, value }| Prop::equals(place, Value::Int(value.into()));
        let prop = Prop::all(self.expected.into_iter().map(equality));
        test.condition = Condition { quantifier, prop };
        test
    }
}
