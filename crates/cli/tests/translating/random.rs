//! A translation of a random program loses no state and gains none.
//!
//! The commands look only for states that are gained, so a translation that lost some would pass. Under
//! sequential consistency orders do not matter, and the two tests must agree exactly.

use super::{built_in, changed};
use crate::counts::programs::{Recipe, Shape};
use crate::loops;
use crate::random::{Language, programs_to_try};
use crate::tools::{command, folder_of, read, run, write};
use rand::SeedableRng;
use rand_pcg::Pcg32;
use std::collections::BTreeMap;
use tempfile::TempDir;

/// What `memevents` says of a test.
#[derive(Debug, Default, PartialEq)]
struct Summary {
    states: usize,
    observation: String,
    is_cut: bool,
}

/// The summary of each test in a subfolder, under SC.
fn summaries(folder: &TempDir, subfolder: &str) -> BTreeMap<String, Summary> {
    let output = command(folder, &format!("memevents -model sc {subfolder}"));
    output.assert_status(0);
    let mut all = BTreeMap::new();
    let mut summary = Summary::default();
    for line in output.stdout.lines() {
        let words: Vec<&str> = line.split(' ').collect();
        match words[..] {
            ["States", count] => summary.states = count.parse().unwrap(),
            ["Loop", _] => summary.is_cut = true,
            ["Observation", name, observation, ..] => {
                summary.observation = observation.into();
                all.insert(name.to_owned(), std::mem::take(&mut summary));
            }
            _ => {}
        }
    }
    all
}

/// A folder whose `tests` are random programs, with and without loops. Each has a final state.
pub(super) fn random_tests(language: Language) -> TempDir {
    let folder = folder_of(&[]);
    let recipe = Recipe {
        language,
        has_copies: true,
    };
    for seed in 0..programs_to_try(60) {
        let rng = &mut Pcg32::seed_from_u64(seed);
        let mut program = match seed % 3 {
            0 => recipe.sample(rng, Shape::Free).program,
            1 => recipe.sample(rng, Shape::Ring).program,
            _ => loops::programs::random(rng),
        };
        // A translation also shows what a filter reads, and so has more states.
        program.unwanted = None;
        let name = format!("R{seed}");
        let text = changed(
            &language.write(&program),
            " random\n",
            &format!(" {name}\n"),
        );
        // A translation need not keep the failures that a weak compare-exchange has for no reason.
        let text = text.replace("exchange_weak", "exchange_strong");
        // A compiler may drop a plain store that races, and SC knows nothing of races.
        let is_plain_store = |line: &str| line.trim_start().starts_with('*');
        if !text.lines().any(is_plain_store) {
            write(&folder, &format!("tests/{name}.litmus"), &text);
        }
    }
    for (name, summary) in summaries(&folder, "tests") {
        if summary.is_cut || summary.states == 0 {
            std::fs::remove_file(folder.path().join(format!("tests/{name}.litmus"))).unwrap();
        }
    }
    folder
}

/// Checks a translator, which some arguments choose, on the tests of a folder.
#[track_caller]
pub(super) fn assert_same_states(folder: &TempDir, translator: &[&str]) {
    let under_sc = ["-model", "sc", "-target-model", "sc", "-o", "out", "tests"];
    let output = run(
        folder.path(),
        "litmuskit",
        &[translator, &under_sc].concat(),
    );
    assert_ne!(output.status, 1, "{output}");
    let sources = summaries(folder, "tests");
    let mut compared = 0;
    for (name, summary) in summaries(folder, "out") {
        // A translation's loop may be one that the simulator cannot follow to its end.
        if !summary.is_cut {
            let source = read(folder, &format!("tests/{name}.litmus"));
            let translation = read(folder, &format!("out/{name}.litmus"));
            assert_eq!(summary, sources[&name], "{source}{translation}");
            compared += 1;
        }
    }
    println!("{translator:?}: compared {compared} of {}", sources.len());
    assert!(10 * compared >= 9 * sources.len(), "{output}");
}

fn assert_mapping_keeps_states(folder: &TempDir, mapping: &str) {
    write(folder, "mapping.toml", mapping);
    assert_same_states(folder, &["mapping", "mapping.toml"]);
}

#[test]
fn mappings_from_c_keep_the_states_of_random_programs() {
    let folder = random_tests(Language::C11);
    for name in ["c-to-x86", "c-to-aarch64", "c-to-power", "c-to-riscv"] {
        assert_mapping_keeps_states(&folder, &built_in(name));
    }
}

#[test]
fn mappings_from_x86_keep_the_states_of_random_programs() {
    let folder = random_tests(Language::X86);
    for name in ["x86-to-aarch64", "x86-to-riscv"] {
        assert_mapping_keeps_states(&folder, &built_in(name));
    }
    let to_c = r#"
        from = "X86_64"
        to = "C"
        load = "{result} = atomic_load((atomic_int *) {address})"
        store = "atomic_store((atomic_int *) {address}, {value})"
        exchange = "{result} = atomic_exchange((atomic_int *) {address}, {value})"
        fetch = { add = "{result} = atomic_fetch_add((atomic_int *) {address}, {value})" }
        compare-exchange = "{result} = __sync_val_compare_and_swap((int *) {address}, {expected}, {value})"
        fence = "atomic_thread_fence(memory_order_seq_cst)"
    "#;
    assert_mapping_keeps_states(&folder, to_c);
}

#[test]
fn mappings_between_other_machines_keep_the_states_of_random_programs() {
    let to_aarch64 = r#"to = "AArch64"
        load-reserved = "LDXR {result},[{address}]"
        store-conditional = "STXR {result},{value},[{address}]""#;
    let to_riscv = r#"to = "RISCV"
        load-reserved = "lr.w {result},({address})"
        store-conditional = "sc.w {result},{value},({address})""#;
    let to_aarch64 = changed(&built_in("c-to-aarch64"), r#"to = "AArch64""#, to_aarch64);
    let to_aarch64 = changed(&to_aarch64, "{ relaxed =", r#"{ "plain relaxed" ="#);
    let to_riscv = changed(&built_in("c-to-riscv"), r#"to = "RISCV""#, to_riscv);
    let to_riscv = changed(&to_riscv, "seq_cst = \"fence rw,rw\"\n", "any = \"\"\n");
    for (language, name) in [
        (Language::AArch64, "AArch64"),
        (Language::Power, "PPC"),
        (Language::RiscV, "RISCV"),
    ] {
        let folder = random_tests(language);
        for mapping in [&to_aarch64, &to_riscv] {
            let from = format!("from = \"{name}\"");
            assert_mapping_keeps_states(&folder, &changed(mapping, r#"from = "C""#, &from));
        }
    }
}
