//! Who runs what, where and when: the placement of threads on cores, folded or not.
//!
//! A thread is cut into pieces. A batch runs in up to [`PHASES`] phases with a barrier before each,
//! and in a phase each core runs its *lane*: pieces, one after another. Pieces carry no number,
//! since running a thread always resumes it, so any list with the right number of pieces for each
//! thread is a valid plan.

use std::fmt;

use itertools::Itertools;
use rand::Rng;
use rand::seq::{IteratorRandom, SliceRandom};

use super::{Random, Space};

/// Enough for a lead-in, two races and a tail.
const PHASES: usize = 4;
/// The longest delay that the tuner tries: a few microseconds, which is as long as a store buffer
/// is held.
const LONGEST_DELAY: u32 = 1 << 14;
/// The longest hold that the tuner tries.
const LONGEST_STALL: u32 = 16;

/// Each set of cuts is code to emit, so a long thread's cuts are made and unmade in this many
/// groups.
const CUT_GROUPS: usize = 4;

/// One group of a thread's `count` cuts, as a set.
fn cut_group(group: usize, count: usize) -> u32 {
    (group..count).step_by(CUT_GROUPS).map(|cut| 1 << cut).sum()
}

/// How one core starts one phase.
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
    fn random(space: &Space, random: &mut Random) -> Timing {
        let mut timing = Timing {
            skew: sometimes(random, 0.5, LONGEST_DELAY / 4),
            stall: sometimes(random, 0.6, LONGEST_STALL / 2),
            pause: if space.folded {
                sometimes(random, 0.4, LONGEST_DELAY / 2)
            } else {
                0
            },
            restall: space.folded && random.random(),
        };
        timing.pin(space);
        timing
    }

    /// The timing of a window: one core starts at once and holds its stores back, and the others
    /// run meanwhile.
    fn in_window(holds: bool, space: &Space, random: &mut Random) -> Timing {
        let mut timing = Timing::random(space, random);
        if holds {
            (timing.skew, timing.stall) = (0, random.random_range(2..=LONGEST_STALL / 2));
        } else {
            (timing.skew, timing.stall) = (random.random_range(256..2048), timing.stall / 2);
        }
        timing.pin(space);
        timing
    }

    fn nudge(&mut self, space: &Space, random: &mut Random) {
        match random.random_range(0..if space.folded { 4 } else { 2 }) {
            0 => self.skew = nudge(random, self.skew, 64, LONGEST_DELAY),
            1 => self.stall = nudge(random, self.stall, 1, LONGEST_STALL),
            2 => self.pause = nudge(random, self.pause, 256, LONGEST_DELAY),
            _ => self.restall ^= true,
        }
        self.pin(space);
    }

    fn pin(&mut self, space: &Space) {
        self.stall = space.levers.stall.unwrap_or(self.stall);
        if let Some(longest) = space.levers.skew {
            // The same delay on every core would be no skew at all.
            (self.skew, self.pause) = (self.skew.min(longest), self.pause.min(longest));
        }
    }
}

/// With the given probability a number up to `most`, each order of magnitude as likely as the next;
/// else 0.
pub fn sometimes(random: &mut Random, probability: f64, most: u32) -> u32 {
    if !random.random_bool(probability) {
        return 0;
    }
    let most = f64::from(most);
    let least = (most / 128.0).max(1.0);
    (least * (most / least).powf(random.random())).round() as u32
}

/// A number near `value`: within half of it, or within `step` when it is small.
pub fn nudge(random: &mut Random, value: u32, step: u32, most: u32) -> u32 {
    let distance = random.random_range(1..=(value / 2).max(step));
    let moved = if random.random() {
        value + distance
    } else {
        value.saturating_sub(distance)
    };
    moved.min(most)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    thread: usize,
    phase: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Phase {
    /// The core of each thread.
    cores: Vec<usize>,
    /// The timing of each core.
    timings: Vec<Timing>,
}

impl Phase {
    fn random(space: &Space, random: &mut Random) -> Phase {
        let mut cores: Vec<_> = (0..space.threads.len())
            .map(|thread| thread % space.cores)
            .collect();
        let mut holder = None;
        if space.levers.placement.is_none() {
            let turn = random.random_range(0..space.cores);
            if space.folded && space.cores > 1 && random.random_bool(0.85) {
                // One thread has a core to itself: its stores can wait there while all the others
                // run.
                cores.fill_with(|| random.random_range(1..space.cores));
                cores[0] = 0;
                holder = random.random_bool(0.4).then_some(turn);
            }
            cores.shuffle(random);
            cores
                .iter_mut()
                .for_each(|core| *core = (*core + turn) % space.cores);
        }
        let timing = |core| match holder {
            Some(holder) => Timing::in_window(core == holder, space, random),
            None => Timing::random(space, random),
        };
        Phase {
            cores,
            timings: (0..space.cores).map(timing).collect(),
        }
    }
}

/// The pieces that one core runs in one phase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    /// The thread of each piece.
    pub threads: Vec<usize>,
    /// How the lane starts.
    pub timing: Timing,
}

/// A placement of threads, or of their pieces, on cores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Whether threads may be cut or share a core.
    pub folded: bool,
    /// For each thread, the set of its possible cuts at which it is cut.
    pub cuts: Vec<u32>,
    /// In the order of their phases.
    pieces: Vec<Piece>,
    phases: Vec<Phase>,
}

impl Plan {
    /// Any plan that the space allows.
    pub fn random(space: &Space, random: &mut Random) -> Plan {
        let density = if space.cuts_threads() {
            [0.0, 0.5, 1.0, 1.0][random.random_range(0..4)]
        } else {
            0.0
        };
        let mut cuts_of = |count| {
            (0..CUT_GROUPS)
                .filter(|_| random.random_bool(density))
                .map(|group| cut_group(group, count))
                .sum()
        };
        let cuts: Vec<u32> = space
            .threads
            .iter()
            .map(|thread| cuts_of(thread.cuts))
            .collect();
        let used = if space.folded {
            random.random_range(1..=PHASES)
        } else {
            1
        };
        let pieces = cuts
            .iter()
            .enumerate()
            .flat_map(|(t, cuts)| (0..=cuts.count_ones()).map(move |_| t));
        let mut pieces: Vec<_> = pieces
            .map(|thread| Piece {
                thread,
                phase: random.random_range(0..used),
            })
            .collect();
        pieces.shuffle(random);
        pieces.sort_by_key(|piece| piece.phase);
        let phases = (0..if space.folded { PHASES } else { 1 })
            .map(|_| Phase::random(space, random))
            .collect();
        Plan {
            folded: space.folded,
            cuts,
            pieces,
            phases,
        }
    }

    /// Changes the timing of one lane a little.
    pub fn retime(&mut self, space: &Space, random: &mut Random) {
        let piece = self.pieces[random.random_range(0..self.pieces.len())];
        let phase = &mut self.phases[piece.phase];
        let timing = &mut phase.timings[phase.cores[piece.thread]];
        if random.random_bool(0.2) {
            *timing = Timing::random(space, random)
        } else {
            timing.nudge(space, random)
        }
    }

    /// Changes the order, the cuts or the placement a little.
    pub fn rearrange(&mut self, space: &Space, random: &mut Random) {
        let at = random.random_range(0..self.pieces.len());
        let Piece { thread, phase } = self.pieces[at];
        match if space.folded {
            random.random_range(0..8)
        } else {
            0
        } {
            0 => self.phases[phase].cores = Phase::random(space, random).cores,
            1 => self.phases[phase] = Phase::random(space, random),
            2 | 3 => self.pieces[at].phase = random.random_range(0..PHASES),
            4 | 5 if space.cuts_threads() && space.threads[thread].cuts > 0 => {
                let count = space.threads[thread].cuts;
                let group = cut_group(random.random_range(0..count.min(CUT_GROUPS)), count);
                self.cuts[thread] ^= group;
                for _ in 0..group.count_ones() {
                    if self.cuts[thread] & group == 0 {
                        let own = self
                            .pieces
                            .iter()
                            .positions(|piece| piece.thread == thread)
                            .choose(random);
                        self.pieces.remove(own.unwrap_or(0));
                    } else {
                        let to = random.random_range(0..=self.pieces.len());
                        let phase = if random.random() {
                            phase
                        } else {
                            random.random_range(0..PHASES)
                        };
                        self.pieces.insert(to, Piece { thread, phase });
                    }
                }
            }
            _ => {
                let other = random.random_range(0..self.pieces.len());
                self.pieces[at].thread = std::mem::replace(&mut self.pieces[other].thread, thread);
            }
        }
        self.pieces.sort_by_key(|piece| piece.phase);
    }

    /// For each phase that runs anything, the lane of each core.
    pub fn lanes(&self) -> impl Iterator<Item = Vec<Lane>> {
        self.pieces
            .chunk_by(|a, b| a.phase == b.phase)
            .map(|pieces| {
                let phase = &self.phases[pieces[0].phase];
                let on = |core| {
                    pieces
                        .iter()
                        .map(|piece| piece.thread)
                        .filter(|t| phase.cores[*t] == core)
                        .collect()
                };
                phase
                    .timings
                    .iter()
                    .enumerate()
                    .map(|(core, &timing)| Lane {
                        threads: on(core),
                        timing,
                    })
                    .collect()
            })
    }

    /// The core that runs the last piece of a thread.
    pub fn last_core(&self, thread: usize) -> usize {
        let last = self.pieces.iter().rfind(|piece| piece.thread == thread);
        last.map_or(0, |piece| self.phases[piece.phase].cores[thread])
    }
}

/// Prints lanes between bars and phases between slashes: `P1(stall 2) | P0 P2(skew 80) / P1 |`.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lane = |lane: &Lane| {
            let Timing {
                skew, stall, pause, ..
            } = lane.timing;
            let pause = if lane.threads.len() > 1 { pause } else { 0 };
            let timing = [("skew", skew), ("stall", stall), ("pause", pause)]
                .into_iter()
                .filter(|(_, n)| *n > 0);
            let timing = timing.map(|(name, n)| format!("{name} {n}")).join(", ");
            match lane
                .threads
                .iter()
                .map(|thread| format!("P{thread}"))
                .join(" ")
            {
                threads if threads.is_empty() => "idle".into(),
                threads if timing.is_empty() => threads,
                threads => format!("{threads} ({timing})"),
            }
        };
        f.write_str(
            &self
                .lanes()
                .map(|lanes| lanes.iter().map(lane).join(" | "))
                .join(" / "),
        )
    }
}
