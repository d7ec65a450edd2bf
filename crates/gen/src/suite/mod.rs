//! Suites of tests for checking a translation, such as a compiler or a mapping between
//! architectures.
//!
//! A translation is wrong if it gives a test a final state that the source lacks. That is likeliest
//! where the source only just forbids one. So a suite starts from skeletons, which are the weakest
//! ways to make the source's model forbid each critical cycle. Variations then put every operation
//! of the source language into the small ones.

mod assembly;
mod c;
mod extremes;
mod minimal;
mod skeleton;
mod variation;

use crate::build::Writer;
use crate::plan::Plan;
use crate::{BuildError, Generator, Question, TooLarge};
use litmuskit_arch::{Arch, Test};
use skeleton::Skeleton;
use std::ops::RangeInclusive;
use variation::Variation;

/// The sizes that a suite for a mapping may have.
pub const SUITE_SIZES: RangeInclusive<usize> = 2..=7;

/// The most accesses in a cycle of the suite for compilers.
const COMPILER_SIZE: usize = 6;

/// A type of each width, for that suite.
const COMPILER_TYPES: [&str; 4] = ["int", "int8_t", "int16_t", "int64_t"];

/// What a suite is to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuitePurpose {
    /// A compiler, which may treat each width differently. In C, tests have all four.
    Compiler,
    /// A table of translations. Every location is an `int`.
    Mapping {
        /// The most accesses in a cycle.
        size: usize,
    },
}

/// One test of a suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SuiteTest {
    /// Its name, which no other test of the suite has.
    pub name: String,
    /// The whole of its .litmus file.
    pub text: String,
}

/// Why there is no suite.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SuiteError {
    /// The size is not one of [`SUITE_SIZES`].
    #[error(
        "the cycles of a suite may have from {least} to {most} accesses, not {0}",
        least = SUITE_SIZES.start(),
        most = SUITE_SIZES.end()
    )]
    Size(usize),
    /// There are too many cycles.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    /// A test cannot be written.
    #[error(transparent)]
    Build(#[from] BuildError),
}

/// The source's model, as something to ask about plans.
struct Model<'a> {
    generator: &'a Generator,
    is_forbidden: &'a mut dyn FnMut(&Test) -> bool,
}

impl Model<'_> {
    fn forbids(&mut self, plan: &Plan) -> Result<bool, BuildError> {
        let test = self.generator.test_of_plan(plan, "candidate")?;
        Ok((self.is_forbidden)(&test))
    }
}

/// A test, and what decides its place in the suite.
struct SizedTest {
    threads: usize,
    /// How many operations and fences it has.
    statements: usize,
    test: SuiteTest,
}

impl SizedTest {
    fn new(name: String, plan: &Plan, text: String) -> Self {
        let steps = plan.threads.iter().flatten();
        let fences = steps.clone().filter(|step| step.fence.is_some());
        Self {
            threads: plan.threads.len(),
            statements: steps.count() + fences.count(),
            test: SuiteTest { name, text },
        }
    }
}

/// The suite for translations from `arch`, with the smallest tests first.
///
/// `is_forbidden` says whether the source's model forbids the outcome that a test's `exists`
/// condition asks for. What it forbids must stay forbidden when an access or a fence is made
/// stronger.
pub fn translation_suite(
    arch: Arch,
    purpose: SuitePurpose,
    is_forbidden: &mut dyn FnMut(&Test) -> bool,
) -> Result<Vec<SuiteTest>, SuiteError> {
    let size = match purpose {
        SuitePurpose::Compiler => COMPILER_SIZE,
        SuitePurpose::Mapping { size } if SUITE_SIZES.contains(&size) => size,
        SuitePurpose::Mapping { size } => return Err(SuiteError::Size(size)),
    };
    let mut generator = Generator::new(arch, None)?;
    generator.question = Question::ExistsAndObserve;
    let mut model = Model {
        generator: &generator,
        is_forbidden,
    };
    let skeletons = skeleton::skeletons(&mut model, size)?;
    let mut tests = match generator.writer {
        Writer::Assembly(_) => assembly_tests(&mut model, &skeletons)?,
        Writer::C(_) => c_tests(&generator, &skeletons, purpose),
    };
    tests.sort_by_key(|sized| (sized.threads, sized.statements));
    Ok(tests.into_iter().map(|sized| sized.test).collect())
}

fn assembly_tests(model: &mut Model, skeletons: &[Skeleton]) -> Result<Vec<SizedTest>, BuildError> {
    let mut tests = Vec::new();
    for Variation { name, plan } in assembly::variations(model, skeletons)? {
        let text = model.generator.test_of_plan(&plan, &name)?.to_string();
        tests.push(SizedTest::new(name, &plan, text));
    }
    Ok(tests)
}

fn c_tests(generator: &Generator, skeletons: &[Skeleton], purpose: SuitePurpose) -> Vec<SizedTest> {
    let at_every_width = purpose == SuitePurpose::Compiler;
    let types: &[&str] = if at_every_width {
        &COMPILER_TYPES
    } else {
        &["int"]
    };
    let mut variations = c::variations(skeletons, types);
    variations.extend(extremes::variations(at_every_width));
    let mut tests = Vec::new();
    for typed in variations {
        let Variation { name, plan } = typed.variation;
        let text = typed.writer.write(&plan, generator.draft(&name));
        tests.push(SizedTest::new(name, &plan, text));
    }
    tests
}
