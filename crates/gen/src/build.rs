//! Writes the test of a cycle, in assembly or in C.

use crate::assembly::AssemblyWriter;
use crate::c::{CWriter, is_standard_type};
use crate::cycle::Cycle;
use crate::draft::Draft;
use crate::plan::Plan;
use crate::values::{Observers, Unobservable};
use litmuskit_arch::idioms::{Constants, Refusal, Retry};
use litmuskit_arch::ir::Width;
use litmuskit_arch::vocabulary::Vocabulary;
use litmuskit_arch::{Arch, Test, Type, c, parse_test};
use litmuskit_format::Source;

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
    /// `exists`, with those places listed too, so that they stay if the condition is changed.
    ExistsAndObserve,
}

/// The writer for one language.
#[derive(Clone)]
pub(crate) enum Writer {
    Assembly(AssemblyWriter),
    C(CWriter),
}

/// How cycles become tests.
#[derive(Clone)]
pub struct Generator {
    arch: Arch,
    /// The size of locations.
    width: Width,
    pub(crate) writer: Writer,
    /// When tests get observers.
    pub observers: Observers,
    /// Whether, in assembly, a full fence comes before each read of an observer but a thread's
    /// first.
    pub fenced_observers: bool,
    /// What tests ask.
    pub question: Question,
}

/// Why a test cannot be generated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// The architecture is an assembly language with no idioms.
    #[error("not supported: generating {0} tests")]
    NoIdioms(&'static str),
    /// The type of locations is not an integer type.
    #[error("unknown type `{0}`: try int, uint8_t, uint16_t, uint32_t or uint64_t")]
    UnknownType(String),
    /// The parts of a cycle or a plan are not those of the generator's locations.
    #[error("the accesses of mixed sizes are for locations of another type")]
    OtherSizes,
    /// No condition witnesses the cycle.
    #[error(transparent)]
    Unobservable(#[from] Unobservable),
    /// The code cannot be written.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The C that was written does not read back, as when its blocks nest too deeply.
    #[error("the generated C cannot be read: {0}")]
    Unreadable(String),
}

impl Generator {
    /// A generator whose locations have the C integer type `type_name`, or are left as `int`.
    pub fn new(arch: Arch, type_name: Option<&str>) -> Result<Self, BuildError> {
        let type_name = type_name.unwrap_or("int");
        let unknown_type = || BuildError::UnknownType(type_name.into());
        let width = Type::named(type_name).ok_or_else(unknown_type)?.width;
        let writer = match arch.idioms() {
            Some(idioms) => Writer::Assembly(AssemblyWriter::new(idioms, type_name, width)?),
            None if arch.is_assembly() => return Err(BuildError::NoIdioms(arch.name())),
            None if is_standard_type(type_name) => Writer::C(CWriter::new(type_name)),
            None => return Err(unknown_type()),
        };
        Ok(Self {
            arch,
            width,
            writer,
            observers: Observers::Avoid,
            fenced_observers: true,
            question: Question::Exists,
        })
    }

    /// Chooses what exclusive pairs do when they fail. If they go on, the condition asks that none did.
    pub fn set_retry(&mut self, retry: Retry) {
        if let Writer::Assembly(writer) = &mut self.writer {
            writer.retry = retry;
        }
    }

    /// Chooses where the values that threads store come from, in assembly.
    pub fn set_constants(&mut self, constants: Constants) {
        if let Writer::Assembly(writer) = &mut self.writer {
            writer.constants = constants;
        }
    }

    /// Has each annotated load and store written as an atomic memory operation, on RISC-V.
    pub fn write_annotations_as_amos(&mut self) {
        if let Writer::Assembly(writer) = &mut self.writer {
            writer.as_amo = true;
        }
    }

    /// The size of its locations.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The names that its cycles may use.
    pub fn vocabulary(&self) -> &'static Vocabulary {
        match &self.writer {
            Writer::Assembly(writer) => writer.idioms.vocabulary(),
            Writer::C(_) => &c::ordering::VOCABULARY,
        }
    }

    /// The test whose condition holds only in executions that have `cycle`.
    pub fn test(&self, cycle: &Cycle, name: &str) -> Result<Test, BuildError> {
        if cycle.mixed_width().is_some_and(|width| width != self.width) {
            return Err(BuildError::OtherSizes);
        }
        let mut test = self.test_of_plan(&self.plan(cycle)?, name)?;
        if cycle.mixed_width().is_some() {
            // herd7 takes accesses of mixed sizes only when it is told to.
            test.info.push(("Variant".into(), "mixed".into()));
        }
        let edges = cycle.spell(self.vocabulary());
        test.info.push(("Orig".into(), edges.clone()));
        test.doc = Some(edges);
        Ok(test)
    }

    pub(crate) fn plan(&self, cycle: &Cycle) -> Result<Plan, Unobservable> {
        let words = self.vocabulary();
        // In C, coherence keeps an observer's reads in order, and a fence would order more.
        let is_fenced = self.fenced_observers && self.arch.is_assembly();
        let observer_fence = is_fenced.then_some(words.full_fence);
        Plan::of(
            cycle,
            words,
            self.observers,
            observer_fence,
            self.arch.byte_order(),
        )
    }

    pub(crate) fn draft(&self, name: &str) -> Draft {
        Draft::new(self.arch, name, self.question)
    }

    /// The test whose condition is that every value is as a plan has it.
    pub fn test_of_plan(&self, plan: &Plan, name: &str) -> Result<Test, BuildError> {
        let has_sizes = self.vocabulary().mixed_sizes.is_some();
        let mut parts = plan.threads.iter().flatten().filter_map(|step| step.part);
        if !parts.all(|part| has_sizes && part.is_within(self.width)) {
            return Err(BuildError::OtherSizes);
        }
        match &self.writer {
            Writer::Assembly(writer) => Ok(writer.write(plan, self.draft(name))?),
            Writer::C(writer) => {
                let source = Source::new(name, writer.write(plan, self.draft(name)));
                parse_test(&source).map_err(|error| BuildError::Unreadable(error.to_string()))
            }
        }
    }
}
