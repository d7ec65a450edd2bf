//! The engine against operational machines: one that interleaves, and one with store buffers.

use super::{OWN, load};
use crate::machine::{Behaviour, Dialect, Listing, Location, Machine, Register, Step};
use litmuskit::models::Models;
use litmuskit::sim::Mode;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::collections::BTreeSet;

fn random_thread(rng: &mut Pcg32, idioms: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    for _ in 0..idioms {
        let idiom = random_idiom(rng, steps.len());
        steps.extend(idiom);
    }
    steps
}

/// A few steps that belong together, the first of which will have the index `start`.
fn random_idiom(rng: &mut Pcg32, start: usize) -> Vec<Step> {
    let register = Register(rng.random_range(0..3));
    // This makes x and y each twice as likely as z.
    let location = Location(rng.random_range(0..5) / 2);
    let value = rng.random_range(1..3);
    let load = Step::Load(register, location);
    let set = Step::Set(register, value);
    match rng.random_range(0..20) {
        0..6 => vec![Step::Store(location, value)],
        6..12 => vec![load],
        12 => vec![Step::Fence, Step::StoreRegister(location, register)],
        13 => vec![set, Step::Exchange(location, register)],
        14 => vec![set, Step::FetchAdd(location, register)],
        15 => vec![
            Step::Set(Register::EBX, value),
            Step::CompareExchange(location, Register::EBX),
        ],
        16 => vec![
            Step::IncrementLoad(location),
            Step::IncrementStore(location),
        ],
        // A store that depends on a branch.
        17 => vec![
            load,
            Step::JumpIf(register, value, start + 3),
            Step::Store(location.next(), value),
        ],
        // A wait loop, and one that stores in each round.
        18 if value == 1 => vec![load, Step::JumpIf(register, 0, start)],
        18 => vec![
            load,
            Step::Store(location, 1),
            Step::JumpIf(register, 0, start),
        ],
        // A spin lock, taken and released.
        _ => vec![
            Step::Set(register, 1),
            Step::Exchange(location, register),
            Step::JumpIf(register, 1, start),
            Step::Store(location, 0),
        ],
    }
}

#[test]
fn the_engine_has_the_states_of_the_sc_and_tso_machines() {
    let mut rng = Pcg32::seed_from_u64(1);
    let sc = Models::named("sc").unwrap();
    let mut weak = 0;
    let mut complete = 0;
    for round in 0..500 {
        let thread_count = if round % 4 == 0 { 3 } else { 2 };
        let idioms = 6 / thread_count;
        let threads = Vec::from_iter((0..thread_count).map(|_| random_thread(&mut rng, idioms)));
        let text = Listing::of(&threads, Dialect::X86).text;
        let loaded = load(&text).unwrap();
        let sc_states = Behaviour::of(&threads, Machine::Sc).final_states();
        let tso_states = Behaviour::of(&threads, Machine::Tso).final_states();
        if sc_states != tso_states {
            weak += 1;
        }
        for (models, wanted) in [(&sc, sc_states), (&*OWN, tso_states)] {
            for mode in [Mode::Executions, Mode::States] {
                let record = models.record(&loaded, mode).unwrap();
                let found = BTreeSet::from_iter(record.rows.into_iter().map(|row| row.values));
                if record.cut {
                    assert!(found.is_subset(&wanted), "{text}");
                } else {
                    assert_eq!(found, wanted, "{text}");
                    complete += 1;
                }
            }
        }
    }
    assert!(weak >= 10, "only {weak} programs were weak");
    assert!(complete >= 1900, "only {complete} answers were complete");
}
