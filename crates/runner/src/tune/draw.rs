//! The ways in which the tuner draws numbers.

use rand::Rng;

/// The tuner's generator, which a seed fixes.
pub type Random = rand_pcg::Pcg64Mcg;

/// The smallest number that [`any_magnitude`] gives is this fraction of the largest.
const MAGNITUDE_SPAN: f64 = 128.0;

/// A number from 1 to `most`, each order of magnitude as likely as the next.
pub fn any_magnitude(random: &mut Random, most: u32) -> u32 {
    let most = f64::from(most);
    let least = (most / MAGNITUDE_SPAN).max(1.0);
    let exponent: f64 = random.random();
    let number = least * (most / least).powf(exponent);
    number.round() as u32
}

/// The same with the given probability, and otherwise 0.
pub fn sometimes(random: &mut Random, probability: f64, most: u32) -> u32 {
    if random.random_bool(probability) {
        any_magnitude(random, most)
    } else {
        0
    }
}

/// A number up to `most` that is near `value`: within half of it, or within `step` if that is more.
pub fn nudge(random: &mut Random, value: u32, step: u32, most: u32) -> u32 {
    let farthest = (value / 2).max(step);
    let distance = random.random_range(1..=farthest);
    let goes_up: bool = random.random();
    let moved = if goes_up {
        value + distance
    } else {
        value.saturating_sub(distance)
    };
    moved.min(most)
}

/// One of some choices, each of which is given after its weight. Not all weights may be 0.
///
/// rand's own function allocates a table for each draw, and trials last only microseconds.
pub fn weighted<T: Copy>(random: &mut Random, choices: &[(u32, T)]) -> T {
    let total: u32 = choices.iter().map(|(weight, _)| weight).sum();
    let mut drawn = random.random_range(0..total);
    for &(weight, choice) in choices {
        if drawn < weight {
            return choice;
        }
        drawn -= weight;
    }
    unreachable!("the number drawn is below the sum of the weights")
}
