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

/// The most accesses that the cycles of a suite may be asked to have.
pub const SUITE_SIZES: RangeInclusive<usize> = 2..=7;

/// A type of each width, since a translation may treat each differently. Skeletons have the first.
const TYPES: [&str; 4] = ["int", "int8_t", "int16_t", "int64_t"];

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

/// The suite for translations from `arch`, with the smallest tests first. Its cycles have at most
/// `size` accesses.
///
/// `is_forbidden` says whether the source's model forbids the outcome that a test's `exists`
/// condition asks for. What it forbids must stay forbidden when an access or a fence is made
/// stronger.
pub fn translation_suite(
    arch: Arch,
    size: usize,
    is_forbidden: &mut dyn FnMut(&Test) -> bool,
) -> Result<Vec<SuiteTest>, SuiteError> {
    if !SUITE_SIZES.contains(&size) {
        return Err(SuiteError::Size(size));
    }
    let generator = generator_for(arch, TYPES[0])?;
    let mut model = Model {
        generator: &generator,
        is_forbidden,
    };
    let skeletons = skeleton::skeletons(&mut model, size)?;
    let mut tests = match generator.writer {
        Writer::Assembly(_) => assembly_tests(arch, &mut model, &skeletons)?,
        Writer::C(_) => c_tests(&generator, &skeletons),
    };
    tests.sort_by_key(|sized| (sized.threads, sized.statements));
    Ok(tests.into_iter().map(|sized| sized.test).collect())
}

fn generator_for(arch: Arch, type_name: &str) -> Result<Generator, BuildError> {
    let mut generator = Generator::new(arch, Some(type_name))?;
    generator.question = Question::ExistsAndObserve;
    Ok(generator)
}

/// The name of a test whose locations have some type.
fn name_with_type(name: &str, type_name: &str) -> String {
    if type_name == TYPES[0] {
        return name.into();
    }
    format!("{name}+{}", type_name.trim_end_matches("_t"))
}

fn assembly_tests(
    arch: Arch,
    model: &mut Model,
    skeletons: &[Skeleton],
) -> Result<Vec<SizedTest>, BuildError> {
    let variations = assembly::variations(model, skeletons)?;
    let mut tests = Vec::new();
    for Variation { name, plan } in &variations {
        let text = model.generator.test_of_plan(plan, name)?.to_string();
        tests.push(SizedTest::new(name.clone(), plan, text));
    }
    // An architecture may lack a width altogether, or have no atomic operations of it.
    for type_name in &TYPES[1..] {
        let Ok(generator) = generator_for(arch, type_name) else {
            continue;
        };
        for Variation { name, plan } in &variations {
            let name = name_with_type(name, type_name);
            if plan.threads.len() <= 2
                && let Ok(test) = generator.test_of_plan(plan, &name)
            {
                tests.push(SizedTest::new(name, plan, test.to_string()));
            }
        }
    }
    Ok(tests)
}

fn c_tests(generator: &Generator, skeletons: &[Skeleton]) -> Vec<SizedTest> {
    let mut variations = c::variations(skeletons);
    variations.extend(extremes::variations());
    let mut tests = Vec::new();
    for typed in variations {
        let Variation { name, plan } = typed.variation;
        let text = typed.writer.write(&plan, generator.draft(&name));
        tests.push(SizedTest::new(name, &plan, text));
    }
    tests
}
