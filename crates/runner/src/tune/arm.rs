//! One setting of every lever, drawn at random or near another.

use std::fmt;

use itertools::Itertools;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::plan::{Plan, nudge, sometimes};
use super::{Random, Space};
use crate::settings::{Layout, MAX_BATCH, Prime};

/// Which caches hold a location when a batch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    /// The thread whose core resets the location.
    pub thread: usize,
    /// What else is done to it.
    pub prime: Prime,
}

impl Home {
    fn random(location: usize, prime: Prime, space: &Space, random: &mut Random) -> Home {
        let prime = space.levers.prime.unwrap_or(prime);
        let suits = |thread: &usize| {
            let facts = &space.threads[*thread];
            let (reads, writes) = (
                facts.reads.contains(&location),
                facts.writes.contains(&location),
            );
            if prime == Prime::Writer {
                (writes, !reads)
            } else {
                (reads, writes != reads)
            }
        };
        let threads = 0..space.threads.len();
        let best = threads.clone().map(|thread| suits(&thread)).max();
        Home {
            thread: threads
                .filter(|thread| Some(suits(thread)) == best)
                .choose(random)
                .unwrap_or(0),
            prime,
        }
    }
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
    pub plan: Plan,
}

impl Arm {
    /// Any arm, with a leaning to those that tend to work.
    pub fn random(space: &Space, random: &mut Random) -> Arm {
        let usual = random.random_bool(0.4);
        let home = |location| {
            let prime = if usual {
                Prime::Reader
            } else {
                any_prime(random)
            };
            Home::random(location, prime, space, random)
        };
        let homes = (0..space.locations).map(home).collect();
        let batch = space
            .levers
            .batch
            .unwrap_or_else(|| sometimes(random, 1.0, 96));
        Arm {
            batch,
            layout: any_layout(space, random),
            homes,
            plan: Plan::random(space, random),
        }
    }

    /// An arm that differs from this one in a lever or a few.
    pub fn mutated(&self, space: &Space, random: &mut Random) -> Arm {
        let mut arm = self.clone();
        loop {
            match random.random_range(0..if space.folded { 22 } else { 10 }) {
                0 | 1 => {
                    arm.batch = space
                        .levers
                        .batch
                        .unwrap_or(nudge(random, arm.batch, 2, MAX_BATCH).max(1))
                }
                2 => arm.layout = any_layout(space, random),
                3 | 4 if space.locations > 0 => {
                    let location = random.random_range(0..space.locations);
                    arm.homes[location] = Home::random(location, any_prime(random), space, random);
                }
                3..=8 => arm.plan.retime(space, random),
                _ => arm.plan.rearrange(space, random),
            }
            if random.random_bool(if space.folded { 0.35 } else { 0.5 }) {
                return arm;
            }
        }
    }
}

fn any_layout(space: &Space, random: &mut Random) -> Layout {
    use Layout::{Line, Packed, Sparse, Together};
    let layouts = [Packed, Packed, Packed, Sparse, Line, Line, Together];
    // A fold plan orders accesses by itself, and needs only the layout that moves the fewest lines.
    let plain = space.folded && random.random_bool(0.6);
    space
        .levers
        .layout
        .unwrap_or_else(|| *layouts.choose(random).filter(|_| !plain).unwrap_or(&Packed))
}

fn any_prime(random: &mut Random) -> Prime {
    use Prime::{Flushed, Reader, Shared, Writer};
    *[Reader, Reader, Writer, Writer, Shared, Flushed]
        .choose(random)
        .unwrap_or(&Reader)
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
    use crate::tune::ThreadFacts;

    fn arms(threads: usize, cores: usize, levers: Levers) -> Vec<Arm> {
        let facts = ThreadFacts {
            cuts: 9,
            reads: vec![0],
            writes: vec![1],
        };
        let space = Space {
            threads: vec![facts; threads],
            locations: 2,
            cores,
            folded: threads > cores,
            levers,
        };
        let mut random = Random::seed_from_u64(1);
        let mut arms = Vec::new();
        for _ in 0..50 {
            let first = Arm::random(&space, &mut random);
            arms.extend(
                std::iter::successors(Some(first), |arm| Some(arm.mutated(&space, &mut random)))
                    .take(40),
            );
        }
        arms
    }

    #[test]
    fn every_piece_runs_and_no_thread_is_on_two_cores_at_once() {
        for arm in arms(4, 2, Levers::default()) {
            let mut pieces = [0; 4];
            for lanes in arm.plan.lanes() {
                assert!(
                    lanes
                        .iter()
                        .flat_map(|lane| lane.threads.iter().unique())
                        .all_unique()
                );
                lanes
                    .iter()
                    .flat_map(|lane| &lane.threads)
                    .for_each(|thread| pieces[*thread] += 1);
            }
            assert!(
                arm.plan
                    .cuts
                    .iter()
                    .map(|cuts| cuts.count_ones() + 1)
                    .eq(pieces)
            );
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
            assert_eq!(
                (arm.batch, arm.layout, &arm.plan.cuts[..]),
                (7, Layout::Line, &[0; 3][..])
            );
            assert!(arm.homes.iter().all(|home| home.prime == Prime::Flushed));
            for (core, lane) in arm
                .plan
                .lanes()
                .flat_map(|lanes| lanes.into_iter().enumerate())
            {
                assert_eq!((lane.timing.stall, lane.timing.skew), (3, 0));
                assert!(lane.threads.iter().all(|thread| thread % 2 == core));
            }
        }
    }
}
