//! The engine against the plain reference on programs without loops: the same states, the same
//! number of executions for each, and the same flags.

pub mod programs;
mod symmetry;
mod visibility;

use crate::random::{Language, every_way, programs_to_try};
use crate::reference::{self, Census, ReferenceModel};
use crate::simulating::{case_path, load};
use litmuskit::arch::Program;
use litmuskit::models::Models;
use litmuskit::sim::{Mode, Options, Outcome};
use programs::{Recipe, Shape};
use rand::SeedableRng;
use rand_pcg::Pcg32;
use std::collections::BTreeSet;

fn census_of(outcome: Outcome) -> Census {
    let states = outcome.states.into_iter();
    Census {
        counts: states
            .map(|state| (state.words.into_vec(), state.count))
            .collect(),
        flags: outcome.flags.into_iter().collect(),
    }
}

/// Whether the test's proposition can hold, and whether it can fail.
fn truths(census: &Census, program: &Program) -> BTreeSet<bool> {
    let states = census.counts.keys();
    states.map(|state| program.satisfies(state)).collect()
}

/// Whether the engine has found all that a mode asks for, and nothing else.
fn agrees(found: &Census, expected: &Census, mode: Mode, program: &Program) -> bool {
    let has_states = match mode {
        Mode::Executions => found.counts == expected.counts,
        Mode::States => found.counts.keys().eq(expected.counts.keys()),
        Mode::Verdict => {
            let mut states = found.counts.keys();
            let are_allowed = states.all(|state| expected.counts.contains_key(state));
            are_allowed && truths(found, program) == truths(expected, program)
        }
    };
    has_states && found.flags == expected.flags
}

/// One model, as the engine and the reference have it.
struct Trial {
    models: Models,
    reference: ReferenceModel,
    has_copies: bool,
}

impl Trial {
    fn built_in(name: &str) -> Self {
        Self {
            models: Models::named(name).unwrap(),
            reference: ReferenceModel::load(&case_path(""), &[&format!("{name}.cat")]),
            has_copies: true,
        }
    }

    /// A model among the cases, which lets values justify themselves.
    fn lax(file: &str) -> Self {
        Self {
            models: Models::named(case_path(file)).unwrap(),
            reference: ReferenceModel::load(&case_path(""), &[file]),
            has_copies: false,
        }
    }

    /// How many executions a test has, or what is wrong with the engine's answers.
    fn compare(&self, text: &str, largest: i64) -> Result<u64, String> {
        let loaded = load(text).expect(text);
        let program = self.models.lower(&loaded).expect(text);
        let simulator = self.models.simulator_for(&loaded).unwrap();
        let expected = reference::census(&program, &self.reference, largest);
        for mode in [Mode::Executions, Mode::States, Mode::Verdict] {
            let options = Options {
                mode,
                ..Options::default()
            };
            for options in every_way(&options) {
                let outcome = simulator.simulate(&program, &options);
                let outcome = outcome.map_err(|error| format!("{options:?}\n{error}"))?;
                assert!(outcome.cut.is_none() && outcome.hangs.is_empty(), "{text}");
                let found = census_of(outcome);
                if !agrees(&found, &expected, mode, &program) {
                    return Err(format!(
                        "{options:?}\nfound {found:?}\nexpected {expected:?}"
                    ));
                }
            }
        }
        Ok(expected.counts.values().sum())
    }

    fn run(&self, language: Language) {
        let recipe = Recipe {
            language,
            has_copies: self.has_copies,
        };
        let count = programs_to_try(60);
        for shape in [Shape::Free, Shape::Ring, Shape::Reread, Shape::Alike] {
            // A thread has little choice in what it reads of its own.
            let fewest_executions = if matches!(shape, Shape::Reread) { 2 } else { 5 };
            let mut executions = 0;
            let mut faults = Vec::new();
            for seed in 0..count {
                let sample = recipe.sample(&mut Pcg32::seed_from_u64(seed), shape);
                let text = language.write(&sample.program);
                match self.compare(&text, sample.largest) {
                    Ok(counted) => executions += counted,
                    Err(fault) => faults.push(format!("{text}{fault}")),
                }
            }
            if let Some(shortest) = faults.iter().min_by_key(|fault| fault.len()) {
                panic!("{} of {count} are wrong, such as\n{shortest}", faults.len());
            }
            println!("{language:?}, {shape:?}: {count} programs have {executions} executions");
            assert!(
                executions >= fewest_executions * count,
                "the programs are too simple"
            );
        }
    }
}

#[test]
fn sc_has_the_references_counts() {
    let trial = Trial::built_in("sc");
    trial.run(Language::X86);
    trial.run(Language::C11);
}

#[test]
fn tso_has_the_references_counts() {
    Trial::built_in("tso").run(Language::X86);
}

#[test]
fn power_has_the_references_counts() {
    Trial::built_in("power").run(Language::Power);
}

#[test]
fn aarch64_has_the_references_counts() {
    Trial::built_in("aarch64").run(Language::AArch64);
}

#[test]
fn riscv_has_the_references_counts() {
    Trial::built_in("riscv").run(Language::RiscV);
}

#[test]
fn ztso_has_the_references_counts() {
    Trial::built_in("ztso").run(Language::RiscV);
}

#[test]
fn rc11_has_the_references_counts() {
    Trial::built_in("rc11").run(Language::C11);
}

#[test]
fn cpp20_has_the_references_counts() {
    Trial::built_in("cpp20").run(Language::C11);
}

#[test]
fn coherence_alone_has_the_references_counts() {
    let trial = Trial::lax("coherence.cat");
    trial.run(Language::RiscV);
    trial.run(Language::C11);
}

#[test]
fn a_model_with_no_axiom_has_the_references_counts() {
    let trial = Trial::lax("anything.cat");
    trial.run(Language::RiscV);
    trial.run(Language::C11);
}
