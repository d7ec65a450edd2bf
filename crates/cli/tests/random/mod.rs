//! What the tests on random programs share.

mod languages;
mod syntax;
mod writer;

pub use languages::Language;
pub use syntax::*;

use litmuskit::sim::Options;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;

/// How many programs a test tries. `RANDOM_PROGRAMS` asks for another number than the `usual`.
pub fn programs_to_try(usual: u64) -> u64 {
    match std::env::var("RANDOM_PROGRAMS") {
        Ok(count) => count.parse().unwrap(),
        Err(_) => usual,
    }
}

/// One of some options, at random.
pub fn pick<T: Copy>(rng: &mut Pcg32, options: &[T]) -> T {
    *options.choose(rng).unwrap()
}

/// The options, in each way that must make no difference to an answer. With no patience, even a
/// tiny test is searched as a large one is, and shared among threads if there are several.
pub fn every_way(options: &Options) -> Vec<Options> {
    let as_if_large = Options {
        patience: 0,
        ..options.clone()
    };
    let on_two_threads = Options {
        threads: 2,
        ..as_if_large.clone()
    };
    vec![options.clone(), as_if_large, on_two_threads]
}
