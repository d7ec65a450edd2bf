//! The engine against the plain reference, and against itself with rounds peeled, on random
//! programs.

use super::programs;
use crate::random::{Language, Program, every_way, programs_to_try};
use crate::reference::{self, ReferenceModel};
use crate::simulating::{case_path, load};
use itertools::Itertools;
use litmuskit::arch::ir::Word;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::sim::{Mode, Options};
use rand::SeedableRng;
use rand_pcg::Pcg32;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
struct Simulation {
    states: BTreeSet<Vec<Word>>,
    /// Whether the engine claims that no number of rounds gives another state.
    is_complete: bool,
}

fn simulate(models: &Models, text: &str, unroll: u32) -> Simulation {
    let loaded = load(text).unwrap_or_else(|problem| panic!("{problem} in\n{text}"));
    let program = models
        .lower(&loaded)
        .unwrap_or_else(|problem| panic!("{problem} in\n{text}"));
    let simulator = models.simulator(loaded.test.arch).unwrap();
    let options = Options {
        mode: Mode::States,
        unroll,
        ..Options::default()
    };
    let mut simulations = Vec::new();
    for options in every_way(&options) {
        let outcome = simulator
            .simulate(&program, &options)
            .unwrap_or_else(|error| panic!("{error} in\n{text}"));
        let states = outcome.states.into_iter();
        simulations.push(Simulation {
            states: states.map(|state| state.words.into_vec()).collect(),
            is_complete: outcome.cut.is_none(),
        });
    }
    assert!(
        simulations.iter().all_equal(),
        "With -unroll {unroll} the ways to search disagree, {simulations:?}, in\n{text}"
    );
    simulations.swap_remove(0)
}

/// One language, and its model as the engine and the reference have it.
struct Trial<'a> {
    language: Language,
    models: &'a Models,
    reference: &'a ReferenceModel,
}

impl Trial<'_> {
    /// What is wrong with the engine's complete answers about a program, if anything is.
    fn fault(&self, program: &Program) -> Option<String> {
        let default = Options::default().unroll;
        let text = self.language.write(program);
        let lowered = self.models.lower(&load(&text).unwrap()).unwrap();
        // Each round that writes multiplies the orders that the reference tries.
        // On x86 even a compare-exchange that fails writes.
        let rounds = match self.language {
            _ if !program.has_atomics() => default + 2,
            Language::X86 => default - 1,
            _ => default,
        };
        let expected = reference::states(&lowered, self.reference, rounds);
        let peeled = self.language.write(&program.peeled().peeled());
        let after_peeling = simulate(self.models, &peeled, default).states;
        // A low bound is passed more often, so it is the harder test of whether the engine notices.
        for unroll in 0..=default {
            let found = simulate(self.models, &text, unroll);
            let describe = |what, state| {
                format!("With -unroll {unroll} the engine {what}, {state:?}, in\n{text}")
            };
            if let Some(state) = found.states.difference(&expected).next() {
                // The reference may only have stopped a round too soon.
                let with_more_rounds = reference::states(&lowered, self.reference, rounds + 1);
                if !found.states.is_subset(&with_more_rounds) {
                    return Some(describe("has a state that the reference lacks", state));
                }
            }
            if !found.is_complete {
                continue;
            }
            if let Some(state) = expected.difference(&found.states).next() {
                return Some(describe("lacks a state of the reference", state));
            }
            if let Some(state) = after_peeling.difference(&found.states).next() {
                return Some(describe(
                    "lacks a state that it finds with rounds peeled",
                    state,
                ));
            }
        }
        None
    }

    /// Checks each random program that gets a complete answer, and that most do.
    fn run(&self) {
        let language = self.language;
        let count = programs_to_try(150);
        let mut complete = 0;
        let mut faults = Vec::new();
        for seed in 0..count {
            let mut rng = Pcg32::seed_from_u64(seed);
            let program = match language {
                Language::Kernel => programs::random_for_kernel(&mut rng),
                _ => programs::random(&mut rng),
            };
            let text = language.write(&program);
            let simulation = simulate(self.models, &text, Options::default().unroll);
            if !simulation.is_complete {
                continue;
            }
            complete += 1;
            if let Some(fault) = self.fault(&program) {
                faults.push(fault);
            }
        }
        println!(
            "{language:?}: {complete} of {count} verdicts are complete, and {} are wrong",
            faults.len()
        );
        assert!(faults.is_empty(), "{}", faults[0]);
        assert!(
            10 * complete >= 8 * count,
            "saying `Loop` everywhere is no answer"
        );
    }
}

fn check_built_in(language: Language, name: &str) {
    let reference = ReferenceModel::load(&case_path(""), &[&format!("{name}.cat")]);
    Trial {
        language,
        models: &Models::named(name).unwrap(),
        reference: &reference,
    }
    .run();
}

/// `stem` names the .cfg, .bell and .cat files in `folder`.
fn check_kernel(folder: &Path, stem: &str) {
    let options = ModelOptions {
        conf: vec![folder.join(format!("{stem}.cfg"))],
        ..ModelOptions::default()
    };
    let reference =
        ReferenceModel::load(folder, &[&format!("{stem}.bell"), &format!("{stem}.cat")]);
    Trial {
        language: Language::Kernel,
        models: &Models::new(&options).unwrap(),
        reference: &reference,
    }
    .run();
}

#[test]
fn aarch64_loops_lose_no_state() {
    check_built_in(Language::AArch64, "aarch64");
}

#[test]
fn power_loops_lose_no_state() {
    check_built_in(Language::Power, "power");
}

#[test]
fn riscv_loops_lose_no_state() {
    check_built_in(Language::RiscV, "riscv");
}

#[test]
fn ztso_loops_lose_no_state() {
    check_built_in(Language::RiscV, "ztso");
}

#[test]
fn tso_loops_lose_no_state() {
    check_built_in(Language::X86, "tso");
}

#[test]
fn sc_loops_lose_no_state() {
    check_built_in(Language::Power, "sc");
}

#[test]
fn rc11_loops_lose_no_state() {
    check_built_in(Language::C11, "rc11");
}

#[test]
fn cpp20_loops_lose_no_state() {
    check_built_in(Language::C11, "cpp20");
}

#[test]
fn loops_under_a_small_kernel_model_lose_no_state() {
    check_kernel(&case_path(""), "small-kernel");
}

#[test]
#[ignore = "needs KERNEL_MODEL, the tools/memory-model folder of Linux; .ci/checks/loops runs it"]
fn loops_under_the_kernels_own_model_lose_no_state() {
    let folder = PathBuf::from(std::env::var("KERNEL_MODEL").unwrap());
    check_kernel(&folder, "linux-kernel");
}
