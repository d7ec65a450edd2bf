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

use super::ArmSpace;
use super::draw::{Random, weighted};
use super::timing::Timing;

/// Enough for a lead-in, two races and a tail.
const PHASES: usize = 4;

/// Each set of cuts is code to emit, so a long thread's cuts are made and unmade in this many
/// groups.
const CUT_GROUPS: usize = 4;
/// The shares of those groups at which a random plan cuts its threads, each after its weight.
const CUT_DENSITIES: [(u32, f64); 3] = [(1, 0.0), (1, 0.5), (2, 1.0)];

/// How often a random folded phase gives one thread a core to itself.
const LONE_THREAD_CHANCE: f64 = 0.85;
/// How often that core is then timed to open a window for the others.
const WINDOW_CHANCE: f64 = 0.4;
/// How often a change of timing draws a new one instead of nudging the old.
const FRESH_TIMING_CHANCE: f64 = 0.2;

/// One group of a thread's `count` cuts, as a set.
fn cut_group(group: usize, count: usize) -> u32 {
    (group..count).step_by(CUT_GROUPS).map(|cut| 1 << cut).sum()
}

/// A set of a thread's `count` cuts, which has each group with the probability `density`.
fn random_cuts(count: usize, density: f64, random: &mut Random) -> u32 {
    let mut cuts = 0;
    for group in 0..CUT_GROUPS {
        if random.random_bool(density) {
            cuts |= cut_group(group, count);
        }
    }
    cuts
}

/// One stretch of a thread between two cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    thread: usize,
    phase: usize,
}

/// What happens between two barriers.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Phase {
    /// The core of each thread.
    cores: Vec<usize>,
    /// The timing of each core.
    timings: Vec<Timing>,
}

impl Phase {
    fn random(space: &ArmSpace, random: &mut Random) -> Phase {
        let threads = 0..space.threads.len();
        let mut cores: Vec<usize> = threads.map(|thread| thread % space.cores).collect();
        // The core that holds its stores back while the others run, if one does.
        let mut holder = None;
        if space.levers.placement.is_none() {
            // Cores are numbered from a random one, so that none is special.
            let first_core = random.random_range(0..space.cores);
            if space.folded && space.cores > 1 && random.random_bool(LONE_THREAD_CHANCE) {
                // One thread has the first core to itself: its stores can wait there while all the
                // others run.
                cores.fill_with(|| random.random_range(1..space.cores));
                cores[0] = 0;
                if random.random_bool(WINDOW_CHANCE) {
                    holder = Some(first_core);
                }
            }
            cores.shuffle(random);
            for core in &mut cores {
                *core = (*core + first_core) % space.cores;
            }
        }

        let mut timings = Vec::with_capacity(space.cores);
        for core in 0..space.cores {
            timings.push(match holder {
                Some(holder) if holder == core => Timing::holding_window(space, random),
                Some(_) => Timing::inside_window(space, random),
                None => Timing::random(space, random),
            });
        }
        Phase { cores, timings }
    }

    /// The lane of each core, given the pieces that run in this phase.
    fn lanes(&self, pieces: &[Piece]) -> Vec<Lane> {
        let mut lanes = Vec::with_capacity(self.timings.len());
        for &timing in &self.timings {
            let threads = Vec::new();
            lanes.push(Lane { threads, timing });
        }
        for piece in pieces {
            lanes[self.cores[piece.thread]].threads.push(piece.thread);
        }
        lanes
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

/// A small change to a plan, at one of its pieces.
#[derive(Clone, Copy)]
enum Rearrangement {
    /// The threads of its phase get other cores.
    Place,
    /// Its phase gets other cores and other timings.
    RedrawPhase,
    /// It goes to another phase.
    Move,
    /// A group of its thread's cuts is made or unmade.
    Recut,
    /// It changes places with another piece.
    Swap,
}

/// Each after its weight.
const FOLDED_REARRANGEMENTS: [(u32, Rearrangement); 5] = [
    (1, Rearrangement::Place),
    (1, Rearrangement::RedrawPhase),
    (2, Rearrangement::Move),
    (2, Rearrangement::Recut),
    (2, Rearrangement::Swap),
];

/// A placement of threads, or of their pieces, on cores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoldPlan {
    /// Whether threads may be cut or share a core.
    pub folded: bool,
    /// For each thread, the set of its possible cuts at which it is cut.
    pub cuts: Vec<u32>,
    /// In the order of their phases. A thread has one more than it has cuts.
    pieces: Vec<Piece>,
    phases: Vec<Phase>,
}

impl FoldPlan {
    /// Any plan that the space allows.
    pub fn random(space: &ArmSpace, random: &mut Random) -> FoldPlan {
        let mut density = 0.0;
        if space.cuts_threads() {
            density = weighted(random, &CUT_DENSITIES);
        }
        let mut cuts = Vec::with_capacity(space.threads.len());
        for thread in &space.threads {
            cuts.push(random_cuts(thread.cuts, density, random));
        }

        // A folded plan has all its phases, though it may use fewer, so that a piece can move to
        // any.
        let phase_count = if space.folded { PHASES } else { 1 };
        let phases_used = random.random_range(1..=phase_count);
        let mut pieces = Vec::new();
        for (thread, own_cuts) in cuts.iter().enumerate() {
            for _ in 0..=own_cuts.count_ones() {
                let phase = random.random_range(0..phases_used);
                pieces.push(Piece { thread, phase });
            }
        }
        pieces.shuffle(random);
        pieces.sort_by_key(|piece| piece.phase);

        let phases = (0..phase_count).map(|_| Phase::random(space, random));
        FoldPlan {
            folded: space.folded,
            cuts,
            pieces,
            phases: phases.collect(),
        }
    }

    /// Changes the timing of one lane.
    pub fn retime(&mut self, space: &ArmSpace, random: &mut Random) {
        let piece = self.pieces[random.random_range(0..self.pieces.len())];
        let phase = &mut self.phases[piece.phase];
        let timing = &mut phase.timings[phase.cores[piece.thread]];
        *timing = if random.random_bool(FRESH_TIMING_CHANCE) {
            Timing::random(space, random)
        } else {
            timing.nudged(space, random)
        };
    }

    /// Changes the order, the cuts or the placement a little.
    pub fn rearrange(&mut self, space: &ArmSpace, random: &mut Random) {
        let index = random.random_range(0..self.pieces.len());
        let piece = self.pieces[index];
        let can_be_cut = space.cuts_threads() && space.threads[piece.thread].cuts > 0;
        let rearrangement = if space.folded {
            weighted(random, &FOLDED_REARRANGEMENTS)
        } else {
            Rearrangement::Place
        };
        match rearrangement {
            Rearrangement::Place => {
                self.phases[piece.phase].cores = Phase::random(space, random).cores;
            }
            Rearrangement::RedrawPhase => self.phases[piece.phase] = Phase::random(space, random),
            Rearrangement::Move => self.pieces[index].phase = random.random_range(0..PHASES),
            Rearrangement::Recut if can_be_cut => self.recut(piece, space, random),
            Rearrangement::Recut | Rearrangement::Swap => {
                let other = random.random_range(0..self.pieces.len());
                self.pieces[index].thread = self.pieces[other].thread;
                self.pieces[other].thread = piece.thread;
            }
        }
        self.pieces.sort_by_key(|piece| piece.phase);
    }

    /// Makes or unmakes one group of the cuts of a piece's thread, and adds or removes a piece for
    /// each cut.
    fn recut(&mut self, piece: Piece, space: &ArmSpace, random: &mut Random) {
        let thread = piece.thread;
        let count = space.threads[thread].cuts;
        let group = cut_group(random.random_range(0..count.min(CUT_GROUPS)), count);
        let was_cut = self.cuts[thread] & group != 0;
        self.cuts[thread] ^= group;
        for _ in 0..group.count_ones() {
            if was_cut {
                let own = self.pieces.iter().positions(|other| other.thread == thread);
                let index = own.choose(random).expect("each cut has added a piece");
                self.pieces.remove(index);
            } else {
                let index = random.random_range(0..=self.pieces.len());
                let stays_in_phase: bool = random.random();
                let phase = if stays_in_phase {
                    piece.phase
                } else {
                    random.random_range(0..PHASES)
                };
                self.pieces.insert(index, Piece { thread, phase });
            }
        }
    }

    /// For each phase that runs anything, the lane of each core.
    pub fn lanes(&self) -> impl Iterator<Item = Vec<Lane>> {
        let by_phase = self.pieces.chunk_by(|one, next| one.phase == next.phase);
        by_phase.map(|pieces| self.phases[pieces[0].phase].lanes(pieces))
    }

    /// The core that runs the last piece of a thread.
    pub fn last_core(&self, thread: usize) -> usize {
        let last = self.pieces.iter().rfind(|piece| piece.thread == thread);
        let last = last.expect("every thread has a piece");
        self.phases[last.phase].cores[thread]
    }
}

/// Prints its threads, and then what is not 0 of its timing: `P0 P2 (skew 80, stall 2)`.
impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.threads.is_empty() {
            return f.write_str("idle");
        }
        let mut names = self.threads.iter().map(|thread| format!("P{thread}"));
        f.write_str(&names.join(" "))?;

        let mut levers = Vec::new();
        if self.timing.skew > 0 {
            levers.push(format!("skew {}", self.timing.skew));
        }
        if self.timing.stall > 0 {
            levers.push(format!("stall {}", self.timing.stall));
        }
        if self.timing.pause > 0 && self.threads.len() > 1 {
            levers.push(format!("pause {}", self.timing.pause));
        }
        if !levers.is_empty() {
            write!(f, " ({})", levers.join(", "))?;
        }
        Ok(())
    }
}

/// Prints lanes between bars and phases between slashes: `P1 (stall 2) | P0 P2 / P1 | idle`.
impl fmt::Display for FoldPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut phases = self.lanes().map(|lanes| lanes.iter().join(" | "));
        f.write_str(&phases.join(" / "))
    }
}
