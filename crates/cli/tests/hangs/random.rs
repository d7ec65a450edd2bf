//! The engine's hangs against the loops that a fair operational machine can stay in for ever.

use super::programs;
use crate::machine::{Behaviour, Dialect, Listing, Machine};
use crate::random::{every_way, programs_to_try};
use crate::simulating::load;
use litmuskit::models::Models;
use litmuskit::sim::{CodePoint, Mode, Options};
use litmuskit::toolkit::simulation::Simulation;
use rand::SeedableRng;
use rand_pcg::Pcg32;
use std::collections::BTreeSet;

/// A thread and a line, as in `P1:26`.
fn place(simulation: &Simulation, point: CodePoint) -> String {
    let line = simulation.loaded.source.line(point.span);
    format!("{}:{line}", point.thread)
}

/// The places of the hangs that the engine lists in each way of asking, unless it says `Loop`.
fn answers(simulation: &Simulation) -> Option<Vec<BTreeSet<String>>> {
    let Simulation {
        simulator, program, ..
    } = simulation;
    let text = simulation.loaded.source.text();
    let mut answers = Vec::new();
    for options in every_way(&simulation.options) {
        for mode in [Mode::States, Mode::Executions, Mode::Verdict] {
            let options = Options {
                mode,
                ..options.clone()
            };
            let outcome = simulator.simulate(program, &options).expect(text);
            if outcome.cut.is_some() {
                return None;
            }
            let places = outcome.hangs.iter();
            answers.push(places.map(|&point| place(simulation, point)).collect());
        }
        let mut witnessed = BTreeSet::new();
        for hang in simulator.hangs(program, &options).expect(text).hangs {
            assert!(hang.waiting.contains(&hang.place), "{text}");
            witnessed.insert(place(simulation, hang.place));
        }
        answers.push(witnessed);
    }
    Some(answers)
}

fn check(dialect: Dialect, model: &str, machine: Machine) {
    let models = Models::named(model).unwrap();
    let count = programs_to_try(200);
    let mut hanging = 0;
    let mut ending = 0;
    let mut faults = Vec::new();
    for seed in 0..count {
        let threads = programs::random(&mut Pcg32::seed_from_u64(seed), dialect);
        let Listing { text, lines } = Listing::of(&threads, dialect);
        let loaded = load(&text).expect(&text);
        let simulation = models.simulation(&loaded, Mode::States).expect(&text);
        let Some(answers) = answers(&simulation) else {
            continue;
        };
        let mut expected = BTreeSet::new();
        for jump in Behaviour::of(&threads, machine).endless_jumps() {
            expected.insert(format!("P{}:{}", jump.thread, lines[&jump]));
        }
        if expected.is_empty() {
            ending += 1;
        } else {
            hanging += 1;
        }
        if answers.iter().any(|found| *found != expected) {
            faults.push(format!(
                "{text}hangs at {expected:?}, but the engine says {answers:?}"
            ));
        }
    }
    println!(
        "{dialect:?} under {model}: of {count}, {hanging} can hang, {ending} cannot, {} are wrong",
        faults.len()
    );
    if let Some(shortest) = faults.iter().min_by_key(|fault| fault.len()) {
        panic!("{shortest}");
    }
    assert!(4 * hanging >= count, "too few programs can hang");
    assert!(4 * ending >= count, "too few programs always end");
}

#[test]
fn x86_hangs_as_the_sc_machine_does() {
    check(Dialect::X86, "sc", Machine::Sc);
}

#[test]
fn x86_hangs_as_the_tso_machine_does() {
    check(Dialect::X86, "tso", Machine::Tso);
}

#[test]
fn conditional_stores_hang_as_the_sc_machine_does() {
    check(Dialect::RiscV, "sc", Machine::Sc);
}

#[test]
fn c_hangs_as_the_sc_machine_does() {
    check(Dialect::C, "sc", Machine::Sc);
}
