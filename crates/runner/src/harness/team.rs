//! The cores that run one copy of a test together. The first also leads: it asks the tuner for each
//! trial.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use litmuskit_arch::ir::{Loc, Word};
use litmuskit_emit::{MOST_FRAME_BYTES, REACH, SlotSource, emit_flush};

use super::arena::Arena;
use super::barrier::{Padded, SpinBarrier};
use super::budget::Budget;
use super::code::{CodeCache, Executable};
use super::geometry::{LayoutBasis, SWEEP};
use super::order::Order;
use super::stacks::Stacks;
use super::tally::{CoreTally, Histogram, Packing};
use super::worker::Worker;
use super::{Failure, Job, lock};
use crate::os;
use crate::tune::{Sighting, Trial, Tuner};

/// How long a test that has a core for each thread gets to show all its SC states without being
/// folded.
const UNFOLDED_TRIALS: u64 = 1500;

/// The room for one thread's frames in a sweep.
const FRAMES_BYTES: usize = SWEEP * MOST_FRAME_BYTES;
/// How far into a page the frames start. The first location starts a page, and a load from it
/// would seem to depend on a store to a frame at the same place in another page.
const FRAMES_INSET: usize = 1792;

/// What one core shows the others.
pub struct Post {
    /// Its part of each instance's key.
    pub keys: Vec<AtomicU64>,
    /// Whether some value did not fit its part.
    pub has_overflowed: AtomicBool,
    pub tally: Mutex<CoreTally>,
}

impl Post {
    fn new() -> Post {
        Post {
            keys: (0..SWEEP).map(|_| AtomicU64::new(0)).collect(),
            has_overflowed: AtomicBool::new(false),
            tally: Mutex::default(),
        }
    }
}

/// What a team has found so far.
#[derive(Default)]
pub struct Findings {
    pub histogram: Histogram,
    /// The arm that did best, in words.
    pub best_arm: Option<String>,
    /// How many instances ran folded.
    pub folded_instances: u64,
}

/// The memory and the meeting places of a team.
pub struct Team<'a> {
    pub job: &'a Job<'a>,
    code: &'a CodeCache,
    budget: &'a Budget,
    /// The seed of its tuner.
    seed: u64,
    basis: LayoutBasis<'a>,
    /// The locations, then a page for each core to miss on and one more, then each thread's frames
    /// and a page.
    pub arena: Arena,
    /// Where the pages to miss on start in the arena.
    stall_pages: usize,
    /// Where the room for frames starts in the arena.
    frame_pages: usize,
    /// The size of a page.
    page: usize,
    /// Only a test in C has them.
    pub stacks: Option<Stacks>,
    pub barrier: SpinBarrier,
    /// For each core.
    pub posts: Vec<Padded<Post>>,
    pub packing: Packing,
    /// The function that evicts a cache line.
    pub flush: Executable,
    /// The present trial's, or none to end the followers. It is written only before a meeting, and
    /// read only after it.
    order: Mutex<Option<Arc<Order>>>,
    pub findings: Mutex<Findings>,
    pub is_done: AtomicBool,
}

/// The team's memory.
impl<'a> Team<'a> {
    /// Maps a team's memory.
    pub fn new(
        job: &'a Job<'a>,
        code: &'a CodeCache,
        budget: &'a Budget,
        seed: u64,
    ) -> Result<Team<'a>, Failure> {
        let prepared = job.prepared;
        let cores = job.space.cores;
        let page = os::page_size().max(job.ways.least_page);
        let basis = LayoutBasis::new(prepared, page);

        let stall_pages = basis.extent();
        let frame_pages = stall_pages + (cores + 1) * page;
        let length = frame_pages + prepared.threads.len() * (FRAMES_BYTES + page);
        let arena = Arena::new(length, &prepared.addresses, job.ways)?;
        for guard in basis.guards() {
            arena.forbid(guard)?;
        }
        Ok(Team {
            job,
            code,
            budget,
            seed,
            basis,
            arena,
            stall_pages,
            frame_pages,
            page,
            stacks: Stacks::map(prepared)?,
            barrier: SpinBarrier::new(cores),
            posts: (0..cores).map(|_| Padded(Post::new())).collect(),
            packing: Packing::new(prepared),
            flush: Executable::new(&emit_flush(job.encoder), job.ways)?,
            order: Mutex::default(),
            findings: Mutex::default(),
            is_done: AtomicBool::new(false),
        })
    }

    /// The address on which a core's stores miss. Where lines cannot be flushed, the cores fight
    /// over one.
    pub fn stall_line(&self, core: usize) -> usize {
        let can_flush = self.job.encoder.conventions().flushes;
        let page_number = if can_flush { core } else { 0 };
        let page_start = self.stall_pages + page_number * self.page;
        self.arena.address(page_start + self.page / 2)
    }

    /// The offset of a thread's frames in the arena.
    #[inline]
    pub fn frames(&self, thread: usize) -> usize {
        self.frame_pages + thread * (FRAMES_BYTES + self.page) + FRAMES_INSET
    }

    /// Reads the final state of the instance with this index into `state`.
    pub fn read_state(&self, order: &Order, index: usize, state: &mut Vec<Word>) {
        let prepared = self.job.prepared;
        let instance = order.geometry.instance(index);
        state.clear();
        for (source, &may_be_address) in prepared.sources.iter().zip(&prepared.may_be_address) {
            let bits = match *source {
                SlotSource::Constant(word) => {
                    state.push(word);
                    continue;
                }
                SlotSource::Frame { thread, offset } => {
                    let frame = self.frames(thread) + index * order.code[thread].frame_size;
                    self.arena.read_word(frame + offset)
                }
                SlotSource::Memory {
                    location,
                    offset,
                    size,
                } => {
                    let start = order.geometry.locations[location] + instance;
                    self.arena.read(start + offset, size)
                }
            };
            if may_be_address {
                state.push(self.name_address(order, instance, bits as i64));
            } else {
                state.push(Word::Int(bits as i64));
            }
        }
    }

    /// Names a value after the nearest location of the instance at this offset, if one is in reach.
    fn name_address(&self, order: &Order, instance: usize, value: i64) -> Word {
        let mut word = Word::Int(value);
        let mut nearest = REACH as u64;
        for (index, start) in order.geometry.locations.iter().enumerate() {
            let offset = value.wrapping_sub(self.arena.address(start + instance) as i64);
            if offset.unsigned_abs() < nearest {
                nearest = offset.unsigned_abs();
                word = Word::Address(Loc(index as u16), offset);
            }
        }
        word
    }
}

/// The lives of the team's cores.
impl Team<'_> {
    /// The life of every core but the first.
    pub fn follow(&self, core: usize) {
        let mut worker = Worker::new(self, core);
        loop {
            worker.meet();
            let Some(order) = lock(&self.order).clone() else {
                return;
            };
            worker.obey(&order);
        }
    }

    /// The life of the first core.
    pub fn lead(&self) -> Result<(), Failure> {
        let mut worker = Worker::new(self, 0);
        let mut tuner = Tuner::new(self.job.space.clone(), self.seed, self.job.outcomes());
        let mut sightings = Vec::new();
        for number in 0.. {
            let mut trial = tuner.next_trial();
            trial.instances = self.budget.claim(trial.instances, number);
            if trial.instances == 0 {
                break;
            }
            let elapsed = self.run_trial(&mut worker, &trial, number)?;
            self.collect(&trial, &mut sightings)?;
            tuner.record(&trial, elapsed, &sightings);
            if number == UNFOLDED_TRIALS && self.needs_folding() {
                tuner.allow_folds();
            }
        }
        lock(&self.findings).best_arm = tuner.best().map(ToString::to_string);
        *lock(&self.order) = None;
        worker.meet();
        self.is_done.store(true, Ordering::Release);
        Ok(())
    }

    /// Has the whole team run the trial of this number, and gives the time that it took.
    fn run_trial(
        &self,
        worker: &mut Worker,
        trial: &Trial,
        number: u64,
    ) -> Result<Duration, Failure> {
        let arm = &trial.arm;
        let geometry = self.basis.lay_out(arm.layout, arm.batch as usize, number);
        let order = Arc::new(Order::new(self.job, self.code, trial, geometry)?);
        *lock(&self.order) = Some(order.clone());
        worker.meet();
        let start = Instant::now();
        worker.obey(&order);
        Ok(start.elapsed())
    }

    /// Adds the cores' tallies of a trial to the findings. Leaves in `sightings` one entry for each
    /// state that showed, by rising number.
    fn collect(&self, trial: &Trial, sightings: &mut Vec<Sighting>) -> Result<(), Failure> {
        let mut findings = lock(&self.findings);
        if trial.arm.plan.folded {
            findings.folded_instances += trial.instances;
        }
        let histogram = &mut findings.histogram;
        sightings.clear();
        for post in &self.posts {
            histogram.absorb(&mut lock(&post.tally), self.packing, self.job, sightings);
        }
        if histogram.seen.len() > self.job.most_states() {
            return Err(Failure::States(self.job.most_states()));
        }
        merge_equal_states(sightings);

        let targets = sightings
            .iter()
            .filter(|sighting| histogram.seen[sighting.state].is_target);
        let count = targets.map(|sighting| sighting.count).sum();
        self.budget.note_sightings(count);
        Ok(())
    }

    /// Whether some SC state has not shown, and folding is left to the tuner. Two stores to one
    /// line leave a core together, so some interleavings never happen unless a thread is cut.
    fn needs_folding(&self) -> bool {
        let Some(sc_states) = self.job.sc_states else {
            return false;
        };
        let sc_states_seen = lock(&self.findings).histogram.sc_seen.len();
        self.job.settings.levers.fold.is_none() && sc_states_seen < sc_states.len()
    }
}

/// Sorts sightings by their states, and adds up those of one state.
fn merge_equal_states(sightings: &mut Vec<Sighting>) {
    sightings.sort_unstable_by_key(|sighting| sighting.state);
    sightings.dedup_by(|later, kept| {
        if later.state != kept.state {
            return false;
        }
        kept.count += later.count;
        true
    });
}
