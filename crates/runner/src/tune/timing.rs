//! The delays and stalls with which a core runs its part of a phase.

use std::ops::Range;

use rand::Rng;

use super::ArmSpace;
use super::draw::{Random, nudge, sometimes};

/// The longest delay that the tuner tries: a few microseconds, which is as long as a store buffer
/// is held.
const LONGEST_DELAY: u32 = 1 << 14;
/// The longest hold that the tuner tries.
const LONGEST_STALL: u32 = 16;
/// How late a core starts if it is to run while another holds its stores back.
const WINDOW_SKEW: Range<u32> = 256..2048;

/// How far a nudge may move a small skew, stall or pause.
const SKEW_STEP: u32 = 64;
const STALL_STEP: u32 = 1;
const PAUSE_STEP: u32 = 256;

/// How one core runs one phase. Delays are in turns of an empty loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// The delay after the barrier.
    pub skew: u32,
    /// The number of cache misses queued ahead of the lane's stores.
    pub stall: u32,
    /// The delay between two pieces.
    pub pause: u32,
    /// Whether the misses are queued again for each piece, so that the pieces' stores come out one
    /// by one.
    pub restall: bool,
}

impl Timing {
    /// Any timing, from the shorter part of each range. Nudges reach the rest.
    pub fn random(space: &ArmSpace, random: &mut Random) -> Timing {
        let mut timing = Timing {
            skew: sometimes(random, 0.5, LONGEST_DELAY / 4),
            stall: sometimes(random, 0.6, LONGEST_STALL / 2),
            ..Timing::default()
        };
        // Only a folded lane has more than one piece.
        if space.folded {
            timing.pause = sometimes(random, 0.4, LONGEST_DELAY / 2);
            timing.restall = random.random();
        }
        timing.pinned(space)
    }

    /// The timing of a core that opens a window: it starts at once, and holds its stores back.
    pub fn holding_window(space: &ArmSpace, random: &mut Random) -> Timing {
        let mut timing = Timing::random(space, random);
        timing.skew = 0;
        timing.stall = random.random_range(2..=LONGEST_STALL / 2);
        timing.pinned(space)
    }

    /// The timing of a core that runs inside another's window.
    pub fn inside_window(space: &ArmSpace, random: &mut Random) -> Timing {
        let mut timing = Timing::random(space, random);
        timing.skew = random.random_range(WINDOW_SKEW);
        timing.stall /= 2;
        timing.pinned(space)
    }

    /// A timing that differs a little from this one, in one field.
    pub fn nudged(mut self, space: &ArmSpace, random: &mut Random) -> Timing {
        let fields_that_matter = if space.folded { 4 } else { 2 };
        match random.random_range(0..fields_that_matter) {
            0 => self.skew = nudge(random, self.skew, SKEW_STEP, LONGEST_DELAY),
            1 => self.stall = nudge(random, self.stall, STALL_STEP, LONGEST_STALL),
            2 => self.pause = nudge(random, self.pause, PAUSE_STEP, LONGEST_DELAY),
            _ => self.restall = !self.restall,
        }
        self.pinned(space)
    }

    /// This timing, kept to what the user has pinned.
    fn pinned(mut self, space: &ArmSpace) -> Timing {
        if let Some(stall) = space.levers.stall {
            self.stall = stall;
        }
        // It is only a limit, since the same delay on every core would be no skew at all.
        if let Some(longest) = space.levers.skew {
            self.skew = self.skew.min(longest);
            self.pause = self.pause.min(longest);
        }
        self
    }
}
