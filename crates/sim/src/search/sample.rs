//! Takes a sample of a search, by going down at random many times.
//!
//! A whole search may take very long to come back to its first choices, on which a fault may depend.
//! The descents also say about how large that search would be (Knuth, "Estimating the efficiency of
//! backtrack programs", 1975), and the sample is kept small beside it.

use super::moves::Move;
use super::state::Search;
use super::{Halt, SearchFlow};
use crate::relation::Row;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// How many steps a descent may take before it starts no further branch. Those after its first dead
/// end often get round that.
const STEPS_IN_DESCENT: u64 = 100;
/// A read first declines its writes once in so many times. That most often leads to a dead end.
const ODDS_OF_DECLINING: u32 = 4;
/// How many steps a sample takes for each end of a branch that the whole search is thought to have.
/// Most estimates are far too low, since a few long branches hold most of the ends.
const STEPS_FOR_EACH_END: u64 = 4;
/// The estimate counts only after so many descents.
const FEWEST_DESCENTS: u64 = 16;

/// The chance and the counts of one sample. It is the same sample each time.
pub(super) struct Sampler {
    random: Pcg32,
    /// About the odds against the way down so far.
    breadth: u64,
    /// Whether the descent has yet to back out of any choice.
    is_going_down: bool,
}

impl Sampler {
    pub fn new() -> Self {
        Self {
            random: Pcg32::seed_from_u64(0),
            breadth: 1,
            is_going_down: true,
        }
    }

    /// Puts some moves in the order in which to try them. One that declines is the last of them.
    pub fn shuffle<R>(&mut self, moves: &mut [Move<R>]) {
        let may_decline = matches!(moves.last(), Some(Move::Decline { .. }));
        let others = moves.len() - usize::from(may_decline);
        let mut odds = others as u64;
        if may_decline && self.random.random_ratio(1, ODDS_OF_DECLINING) {
            odds = ODDS_OF_DECLINING.into();
            moves.rotate_right(1);
        } else if others > 0 {
            moves[..others].rotate_left(self.random.random_range(0..others));
        }
        if self.is_going_down {
            self.breadth = self.breadth.saturating_mul(odds);
        }
    }

    /// Notes that the descent has come to the end of a branch.
    pub fn turn_back(&mut self) {
        self.is_going_down = false;
    }
}

impl<R: Row> Search<'_, R> {
    /// Samples all that lies below.
    pub(super) fn sample(&mut self) -> SearchFlow {
        let checkpoint = self.checkpoint();
        let mut all_breadths: u64 = 0;
        for descents in 1.. {
            self.job.pace.allow(STEPS_IN_DESCENT);
            self.job.pace.tick()?;
            self.grow()?;
            self.restore(&checkpoint);
            self.is_judged = false;
            if let Some(sampler) = &mut self.sampler {
                all_breadths = all_breadths.saturating_add(sampler.breadth);
                sampler.breadth = 1;
                sampler.is_going_down = true;
            }
            if descents >= FEWEST_DESCENTS
                && self.job.pace.ticks / STEPS_FOR_EACH_END > all_breadths / descents
            {
                break;
            }
        }
        Err(Halt::Large)
    }
}
