//! Compares `litmuskit distinguish` with simulating every small program under both models.

use super::programs::{AARCH64, C, Language, POWER, RISCV, X86};
use super::{json, model_text, size_of_test};
use crate::tools::{command, folder_of, parse};
use itertools::Itertools;
use litmuskit::arch::{Lower, architecture};
use litmuskit::models::Models;
use litmuskit::sim::{Options, Simulator};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use std::collections::HashSet;

/// A language, and what random models for it are made of.
struct Trial {
    language: Language,
    model: &'static str,
    size: usize,
    sets: &'static [&'static str],
    relations: &'static [&'static str],
}

const TRIALS: [Trial; 5] = [
    Trial {
        language: X86,
        model: "tso",
        size: 4,
        sets: &["X", "M \\ X"],
        relations: &["fencerel(MFENCE)", "fencerel(SFENCE)", "rmw"],
    },
    Trial {
        language: RISCV,
        model: "riscv",
        size: 3,
        sets: &["Acq & R", "Rel & W", "X", "EX"],
        relations: &["fencerel(Fence.w.r)", "addr", "data", "ctrl", "rmw"],
    },
    Trial {
        language: POWER,
        model: "power",
        size: 3,
        sets: &["X"],
        relations: &["fencerel(LWSYNC)", "addr", "data", "ctrl", "rmw"],
    },
    Trial {
        language: AARCH64,
        model: "aarch64",
        size: 3,
        sets: &["A & ~X", "L & ~X", "NoRet", "EX"],
        relations: &[
            "fencerel(DMB.LD)",
            "addr",
            "addr-pick \\ addr",
            "data",
            "ctrl",
            "amo",
            "lxsx",
        ],
    },
    Trial {
        language: C,
        model: "rc11",
        size: 3,
        sets: &["SC", "RLX", "RMW"],
        relations: &["fencerel(F & ACQ)", "fencerel(F & SC)"],
    },
];

const SETS: [&str; 4] = ["R", "W \\ IW", "domain(rfe)", "range(fre)"];
const RELATIONS: [&str; 13] = [
    "po",
    "po-loc",
    "po \\ loc",
    "rf",
    "rfe",
    "rfi",
    "rf^-1",
    "co",
    "coi",
    "coe",
    "fr",
    "fre",
    "different-values(po-loc)",
];

/// A model, and one that allows at least as much.
struct Pair {
    strict: String,
    lenient: String,
}

impl Trial {
    /// The built-in model, and the same with a few of its rules overwritten by the empty relation.
    fn weakened(&self, random: &mut Pcg64) -> Pair {
        let strict = model_text(self.model);
        let models = Models::named(self.model).unwrap();
        let whole = models.simulator(architecture(self.language.arch).unwrap());
        let mut rules = whole.unwrap().model().rules().unwrap();
        rules.retain(|rule| rule.file_name() == format!("{}.cat", self.model));
        let count = random.random_range(1..=4);
        let chosen = rules
            .choose_multiple(random, count)
            .map(|rule| rule.span().range());
        let mut lenient = strict.clone();
        // Spaces keep the other rules in their places, and one within another is overwritten first.
        for bytes in chosen.sorted_by_key(|bytes| bytes.len()) {
            let empty = format!("{:<1$}", "0", bytes.len());
            lenient.replace_range(bytes, &empty);
        }
        Pair { strict, lenient }
    }

    fn step(&self, random: &mut Pcg64) -> String {
        let relations = if random.random() {
            self.relations
        } else {
            &RELATIONS
        };
        let relation = relations.choose(random).unwrap();
        let sets = if random.random() { self.sets } else { &SETS };
        match random.random_range(0..4) {
            0 => format!("[{}]; ({relation})", sets.choose(random).unwrap()),
            1 => format!("({relation}); [{}]", sets.choose(random).unwrap()),
            _ => format!("({relation})"),
        }
    }

    /// Coherence or nothing, and the same with an axiom that no sensible model has.
    fn invented(&self, random: &mut Pcg64) -> Pair {
        let mut lenient = String::from("\"Invented\"\ninclude \"cos.cat\"\n");
        if random.random() {
            lenient += "acyclic po-loc | rf | co | fr\n";
        }
        let one = self.step(random);
        let two = self.step(random);
        let three = self.step(random);
        let axiom = match random.random_range(0..6) {
            0 => format!("empty {one}; {two}"),
            1 => format!("acyclic {one} | {two} | rf | fr"),
            2 => format!("irreflexive {one}; ({two} | {three} | rf | co)+"),
            3 => format!("empty ({one}; {two}) \\ ({three})"),
            4 => format!("empty ({one}) & ({two}; {three})^-1"),
            _ => {
                format!("let rec a = {one} | b; rf and b = {two} | a; (co | fr)\nirreflexive a; b?")
            }
        };
        let strict = format!("{lenient}{axiom}\n");
        Pair { strict, lenient }
    }
}

/// Whether the second of two models allows a test a state that the first does not.
fn differ(text: &str, simulators: &[[&Simulator; 2]]) -> Vec<bool> {
    let program = parse(text)
        .lower()
        .unwrap_or_else(|error| panic!("{error} in\n{text}"));
    let differs = |both: &[&Simulator; 2]| {
        let [strict, lenient] = both.map(|own| own.simulate(&program, &Options::states()).unwrap());
        let known: HashSet<_> = strict.states.iter().map(|state| &state.words).collect();
        let has_more = lenient
            .states
            .iter()
            .any(|state| !known.contains(&state.words));
        // The only flag of these models is for a race, with which a test may do anything.
        strict.flags.is_empty() && (has_more || !lenient.flags.is_empty())
    };
    simulators.iter().map(differs).collect()
}

/// For each pair, the size of the smallest program on which its models differ.
fn smallest_sizes(
    trial: &Trial,
    simulators: &[[&Simulator; 2]],
    most_extras: usize,
) -> Vec<Option<usize>> {
    let mut sizes = vec![None; simulators.len()];
    for size in 1..=trial.size {
        trial.language.each_program(size, most_extras, &mut |text| {
            let open = sizes.iter().positions(Option::is_none).collect_vec();
            let own = open.iter().map(|&index| simulators[index]).collect_vec();
            for (index, differs) in open.into_iter().zip(differ(text, &own)) {
                if differs {
                    sizes[index] = Some(size);
                }
            }
        });
    }
    sizes
}

fn compare(trial: &Trial, seed: u64, pairs: usize, most_extras: usize) {
    let mut random = Pcg64::seed_from_u64(seed);
    let arch = architecture(trial.language.arch).unwrap();
    let mut cases = Vec::new();
    for index in 0..pairs {
        let pair = match index % 3 {
            0 => trial.weakened(&mut random),
            _ => trial.invented(&mut random),
        };
        let folder = folder_of(&[("strict.cat", &pair.strict), ("lenient.cat", &pair.lenient)]);
        let line = format!(
            "litmuskit distinguish strict.cat lenient.cat -json -arch {arch:?} -size {}",
            trial.size
        );
        let output = command(&folder, &line);
        assert!(
            output.status < 2 && output.stderr.is_empty(),
            "{output}\n{}",
            pair.strict
        );
        let models = ["strict.cat", "lenient.cat"]
            .map(|name| Models::named(folder.path().join(name)).unwrap());
        cases.push((pair, models, json(&output)));
    }
    let simulators = cases
        .iter()
        .map(|(_, models, _)| models.each_ref().map(|own| own.simulator(arch).unwrap()));
    let simulators = simulators.collect_vec();
    let sizes = smallest_sizes(trial, &simulators, most_extras);

    let mut equal = 0;
    for ((pair, _, found), both, size) in itertools::izip!(&cases, simulators, &sizes) {
        let story = format!("{found}\n{}\n{}", pair.strict, pair.lenient);
        assert!(found["directions"][0]["test"].is_null(), "{story}");
        if let Some(text) = found["directions"][1]["test"]["text"].as_str() {
            assert_eq!(differ(text, &[both]), [true], "{story}");
        }
        // The search has more instructions than the list has, so a test of its own may be smaller.
        let own_size = size_of_test(found);
        assert!(
            own_size.unwrap_or(usize::MAX) <= size.unwrap_or(usize::MAX),
            "{size:?} by brute force: {story}"
        );
        equal += usize::from(own_size == *size);
    }
    let counts = sizes.iter().counts();
    println!("{arch:?}: {equal} of {pairs} are equal; sizes {counts:?}");
    assert!(
        4 * equal >= 3 * pairs && counts.len() > 1,
        "the list is too poor to show much"
    );
}

#[test]
fn no_program_with_one_fence_or_dependency_is_smaller_than_the_test_that_is_found() {
    for trial in &TRIALS {
        compare(trial, 1, 9, 1);
    }
}

#[test]
#[ignore = "it takes minutes"]
fn no_program_is_smaller_than_the_test_that_is_found() {
    for trial in &TRIALS {
        compare(trial, 2, 36, 3);
    }
}
