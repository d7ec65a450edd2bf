//! One setting of every lever, drawn at random or near another.

use std::fmt;

use itertools::Itertools;
use rand::Rng;
use rand::seq::IteratorRandom;

use super::draw::{Random, any_magnitude, nudge, weighted};
use super::plan::FoldPlan;
use super::{ArmSpace, ThreadTraits};
use crate::settings::{LARGEST_BATCH, Layout, Prime};

/// The largest batch of a random arm. Nudges reach the larger ones.
const LARGEST_FIRST_BATCH: u32 = 96;
/// How far a nudge may move a small batch.
const BATCH_STEP: u32 = 2;

/// How often a random arm leaves every location in its reader's cache, which tends to work.
const ALL_READERS_CHANCE: f64 = 0.4;
/// How often a folded arm simply takes the packed layout. Its plan orders accesses by itself, so it
/// needs only the layout that moves the fewest lines.
const FOLDED_PACKED_CHANCE: f64 = 0.6;

/// Each after its weight.
const LAYOUTS: [(u32, Layout); 4] = [
    (3, Layout::Packed),
    (1, Layout::Sparse),
    (2, Layout::Line),
    (1, Layout::Together),
];

/// Each after its weight.
const PRIMES: [(u32, Prime); 4] = [
    (2, Prime::Reader),
    (2, Prime::Writer),
    (1, Prime::Shared),
    (1, Prime::Flushed),
];

/// Which caches hold a location when a batch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    /// The thread whose core resets the location.
    pub thread: usize,
    /// What else is done to it.
    pub prime: Prime,
}

impl Home {
    /// A home with one of the threads that suit `prime` best, unless another priming is pinned.
    fn random(location: usize, prime: Prime, space: &ArmSpace, random: &mut Random) -> Home {
        let prime = space.levers.prime.unwrap_or(prime);
        let rank = |traits: &ThreadTraits| suitability(traits, location, prime);
        let best = space.threads.iter().map(rank).max();
        let suited = space
            .threads
            .iter()
            .positions(|traits| Some(rank(traits)) == best);
        let thread = suited.choose(random).expect("a test has a thread");
        Home { thread, prime }
    }
}

/// How well a thread suits as the home of a location. The higher is the better.
fn suitability(traits: &ThreadTraits, location: usize, prime: Prime) -> u8 {
    let reads = traits.reads.contains(&location);
    let writes = traits.writes.contains(&location);
    match (prime, reads, writes) {
        (Prime::Writer, false, true) => 3,
        (Prime::Writer, true, true) => 2,
        (Prime::Writer, false, false) => 1,
        (Prime::Writer, true, false) => 0,
        (_, true, false) => 3,
        (_, true, true) => 2,
        (_, false, true) => 1,
        (_, false, false) => 0,
    }
}

/// What one step of a mutation changes.
#[derive(Clone, Copy)]
enum Mutation {
    Batch,
    Layout,
    Home,
    Timing,
    Arrangement,
}

/// An arm of the bandit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arm {
    /// Instances between two barriers.
    pub batch: u32,
    /// Where they lie.
    pub layout: Layout,
    /// The priming of each location.
    pub homes: Vec<Home>,
    /// Placement and timing.
    pub plan: FoldPlan,
}

impl Arm {
    /// Any arm, with a leaning to those that tend to work.
    pub fn random(space: &ArmSpace, random: &mut Random) -> Arm {
        let all_readers = random.random_bool(ALL_READERS_CHANCE);
        let mut homes = Vec::with_capacity(space.locations);
        for location in 0..space.locations {
            let prime = if all_readers {
                Prime::Reader
            } else {
                weighted(random, &PRIMES)
            };
            homes.push(Home::random(location, prime, space, random));
        }
        let batch = any_magnitude(random, LARGEST_FIRST_BATCH);
        Arm {
            batch: space.levers.batch.unwrap_or(batch),
            layout: any_layout(space, random),
            homes,
            plan: FoldPlan::random(space, random),
        }
    }

    /// An arm that differs from this one in a lever or a few.
    pub fn mutated(&self, space: &ArmSpace, random: &mut Random) -> Arm {
        // A folded arm has more to change, so it takes more steps.
        let chance_to_stop = if space.folded { 0.35 } else { 0.5 };
        let mut arm = self.clone();
        loop {
            arm.mutate_once(space, random);
            if random.random_bool(chance_to_stop) {
                return arm;
            }
        }
    }

    fn mutate_once(&mut self, space: &ArmSpace, random: &mut Random) {
        // Which states a folded arm gives is mostly a matter of its arrangement.
        let arrangement_weight = if space.folded { 13 } else { 1 };
        let mutations = [
            (2, Mutation::Batch),
            (1, Mutation::Layout),
            (2, Mutation::Home),
            (4, Mutation::Timing),
            (arrangement_weight, Mutation::Arrangement),
        ];
        match weighted(random, &mutations) {
            Mutation::Batch => {
                let batch = nudge(random, self.batch, BATCH_STEP, LARGEST_BATCH).max(1);
                self.batch = space.levers.batch.unwrap_or(batch);
            }
            Mutation::Layout => self.layout = any_layout(space, random),
            Mutation::Home if space.locations > 0 => {
                let location = random.random_range(0..space.locations);
                let prime = weighted(random, &PRIMES);
                self.homes[location] = Home::random(location, prime, space, random);
            }
            Mutation::Home | Mutation::Timing => self.plan.retime(space, random),
            Mutation::Arrangement => self.plan.rearrange(space, random),
        }
    }
}

fn any_layout(space: &ArmSpace, random: &mut Random) -> Layout {
    if let Some(pinned) = space.levers.layout {
        return pinned;
    }
    if space.folded && random.random_bool(FOLDED_PACKED_CHANCE) {
        return Layout::Packed;
    }
    weighted(random, &LAYOUTS)
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let primes = self.homes.iter().map(|home| home.prime).join(",");
        write!(
            f,
            "batch {}; layout {}; prime {primes}; plan {}",
            self.batch, self.layout, self.plan
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::settings::{Fold, Levers, Placement};

    fn arms(threads: usize, cores: usize, levers: Levers) -> Vec<Arm> {
        let traits = ThreadTraits {
            cuts: 9,
            reads: vec![0],
            writes: vec![1],
        };
        let space = ArmSpace {
            threads: vec![traits; threads],
            locations: 2,
            cores,
            folded: threads > cores,
            levers,
        };
        let mut random = Random::seed_from_u64(1);
        let mut arms = Vec::new();
        for _ in 0..50 {
            let mut arm = Arm::random(&space, &mut random);
            for _ in 0..40 {
                let next = arm.mutated(&space, &mut random);
                arms.push(arm);
                arm = next;
            }
        }
        arms
    }

    #[test]
    fn every_piece_runs_and_no_thread_is_on_two_cores_at_once() {
        for arm in arms(4, 2, Levers::default()) {
            let mut pieces = [0; 4];
            for lanes in arm.plan.lanes() {
                let mut placed = lanes.iter().flat_map(|lane| lane.threads.iter().unique());
                assert!(placed.all_unique());
                for &thread in lanes.iter().flat_map(|lane| &lane.threads) {
                    pieces[thread] += 1;
                }
            }
            for (cuts, pieces) in arm.plan.cuts.iter().zip(pieces) {
                assert_eq!(cuts.count_ones() + 1, pieces);
            }
        }
    }

    #[test]
    fn an_unfolded_plan_gives_each_whole_thread_a_core() {
        for arm in arms(3, 3, Levers::default()) {
            let lanes = arm.plan.lanes().exactly_one().ok().unwrap();
            assert!(lanes.iter().all(|lane| lane.threads.len() == 1));
        }
    }

    #[test]
    fn pinned_levers_never_move() {
        let levers = Levers {
            batch: Some(7),
            layout: Some(Layout::Line),
            prime: Some(Prime::Flushed),
            stall: Some(3),
            skew: Some(0),
            placement: Some(Placement::Fixed),
            fold: Some(Fold::Threads),
        };
        for arm in arms(3, 2, levers) {
            assert_eq!(arm.batch, 7);
            assert_eq!(arm.layout, Layout::Line);
            assert_eq!(arm.plan.cuts, [0; 3]);
            assert!(arm.homes.iter().all(|home| home.prime == Prime::Flushed));
            for lanes in arm.plan.lanes() {
                for (core, lane) in lanes.iter().enumerate() {
                    assert_eq!(lane.timing.stall, 3);
                    assert_eq!(lane.timing.skew, 0);
                    assert!(lane.threads.iter().all(|thread| thread % 2 == core));
                }
            }
        }
    }
}
