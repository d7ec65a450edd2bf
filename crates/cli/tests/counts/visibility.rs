//! Programs that branch on plain reads, whose writes `cpp20` demands to happen before them. Whether
//! they do turns on atomic loads that nothing else needs, and on stores that are behind branches.

use super::Trial;
use crate::random::programs_to_try;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

const THREADS: usize = 3;

/// A thread looks at the flag of the one before it and then at that one's data. It writes its own
/// data and then its own flag, perhaps only for some of what it has seen.
fn random_thread(rng: &mut Pcg32, thread: usize) -> String {
    let before = (thread + THREADS - 1) % THREADS;
    let source = if rng.random_bool(0.7) {
        before
    } else {
        (thread + 1) % THREADS
    };
    let load = ["acquire", "acquire", "relaxed"].choose(rng).unwrap();
    let store = ["release", "release", "relaxed"].choose(rng).unwrap();
    let guards = ["", "if (seen)", "if (!seen)", "if (!flag)"];
    let guard = guards.choose(rng).unwrap();
    format!(
        "P{thread}(atomic_int *f{before}, atomic_int *f{thread}, int *d{source}, int *d{thread}) {{
            int flag = atomic_load_explicit(f{before}, memory_order_{load});
            int seen = 0;
            if (*d{source}) seen = 1;
            {guard} {{ *d{thread} = 1; atomic_store_explicit(f{thread}, 1, memory_order_{store}); }}
        }}\n"
    )
}

#[test]
fn plain_reads_take_every_write_that_happens_before_them() {
    let trial = Trial::built_in("cpp20");
    for seed in 0..programs_to_try(60) {
        let mut rng = Pcg32::seed_from_u64(seed);
        let mut text = String::from("C visible {}\n");
        for thread in 0..THREADS {
            text += &random_thread(&mut rng, thread);
        }
        text += "locations [1:seen; 2:seen;] exists (0:seen=1)";
        if let Err(fault) = trial.compare(&text, 1) {
            panic!("{fault} in\n{text}");
        }
    }
}
