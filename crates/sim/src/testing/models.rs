//! The built-in models, and random ones.

use crate::Simulator;
use litmuskit_cat::{IncludeError, Library};
use litmuskit_format::Source;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;
use std::path::Path;

pub(crate) const BUILT_IN: [&str; 8] = [
    "sc", "tso", "power", "riscv", "ztso", "aarch64", "rc11", "cpp20",
];

/// The files in configs/models.
struct Configs;

fn file(name: &str) -> Option<Source> {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../configs/models");
    let read = |path| std::fs::read_to_string(path).ok();
    let text = read(models.join(name)).or_else(|| read(models.join("lib").join(name)))?;
    Some(Source::new(name, text))
}

impl Library for Configs {
    fn include(&self, name: &str, _including: &Source) -> Result<Source, IncludeError> {
        file(name).ok_or(IncludeError::NotFound {
            searched: "in configs",
        })
    }
}

/// The model of a text, which may include built-in files.
pub(crate) fn simulator(text: &str) -> Simulator {
    let standard = file("stdlib.cat").expect("the standard library exists");
    let files = vec![standard, Source::new("test.cat", text)];
    Simulator::new(files, &Configs, Vec::new()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn built_in(name: &str) -> Simulator {
    simulator(&format!("include \"{name}.cat\""))
}

fn pick(rng: &mut Pcg32, options: &[&str]) -> String {
    options.choose(rng).expect("there are options").to_string()
}

fn random_set(rng: &mut Pcg32, depth: u32, names: &[&str]) -> String {
    let Some(below) = depth.checked_sub(1) else {
        let sets = [
            "R", "W", "W", "M", "F", "IW", "FW", "ACQ", "REL", "NA", "X", "_",
        ];
        return pick(rng, &sets);
    };
    match rng.random_range(0..6) {
        0 => format!("domain({})", random_relation(rng, below, names)),
        1 => format!("range({})", random_relation(rng, below, names)),
        2 | 3 => {
            let left = random_set(rng, below, names);
            let right = random_set(rng, below, names);
            format!("({left} {} {right})", pick(rng, &["|", "&", "\\"]))
        }
        _ => random_set(rng, 0, names),
    }
}

fn random_relation(rng: &mut Pcg32, depth: u32, names: &[&str]) -> String {
    let Some(below) = depth.checked_sub(1) else {
        return pick(rng, names);
    };
    let left = random_relation(rng, below, names);
    match rng.random_range(0..12) {
        0 => left,
        1 | 2 => format!("({left}{})", pick(rng, &["+", "*", "?", "^-1"])),
        3 => format!("([{}]; {left})", random_set(rng, below, names)),
        4 => format!("({left}; [{}])", random_set(rng, below, names)),
        5 => {
            let from = random_set(rng, below, names);
            let to = random_set(rng, below, names);
            format!("({left} {} ({from} * {to}))", pick(rng, &["|", "&", "\\"]))
        }
        _ => {
            let right = random_relation(rng, below, names);
            let operator = pick(rng, &["|", "|", ";", ";", ";", "&", "\\"]);
            format!("({left} {operator} {right})")
        }
    }
}

/// The text of a model with a fixpoint, which always settles, some axioms and a flag.
pub(crate) fn random_model(rng: &mut Pcg32) -> String {
    let mut names = vec![
        "po", "po", "po-loc", "rf", "rf", "co", "co", "fr", "rfe", "loc", "ext", "int", "id",
        "rmw", "addr", "sm",
    ];
    let mut text = String::from("include \"cos.cat\"\n");
    let base = random_relation(rng, 2, &names);
    let step = random_relation(rng, 1, &names);
    let rounds = [
        format!("{base} | ((fix; {step}) & loc)"),
        format!("{base} | ((fix; fix) \\ {step})"),
        format!("fix | ({base} \\ (fix; {step}))"),
    ];
    let definition = rounds.choose(rng).expect("there are options");
    text += &format!("let rec fix = {definition}\n");
    names.push("fix");
    text += &format!("let shared = {}\n", random_relation(rng, 2, &names));
    names.extend(["shared", "shared"]);
    for index in 0..rng.random_range(1..4) {
        let test = pick(rng, &["acyclic", "irreflexive", "irreflexive", "empty"]);
        let relation = random_relation(rng, 3, &names);
        text += &format!("{test} {relation} as axiom{index}\n");
    }
    let flagged = random_relation(rng, 3, &names);
    text + &format!("flag ~empty {flagged} as flagged\n")
}
