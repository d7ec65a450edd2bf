//! What each core of a team does: reset, run and tally sweeps of instances.

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

use litmuskit_arch::Location;
use litmuskit_arch::ir::Word;
use litmuskit_emit::{Call, SlotSource};

use super::barrier::delay;
use super::geometry::{Geometry, SWEEP};
use super::lock;
use super::order::{LaneOrder, Order, PieceCall};
use super::team::Team;
use crate::settings::Prime;

/// The fewest instances that are worth sharing out to be counted.
const SMALL_SWEEP: usize = 256;

/// Varies delays, so that two cores do not meet at the very same offset in every batch. It is a
/// linear congruential generator, since it runs between batches and must cost next to nothing.
struct Jitter {
    state: u32,
}

impl Jitter {
    const MULTIPLIER: u32 = 1_664_525;
    const INCREMENT: u32 = 1_013_904_223;

    /// Two random bytes. They are the high ones, since the low bits of such a generator repeat.
    #[inline]
    fn next_bytes(&mut self) -> [u8; 2] {
        self.state = self.state.wrapping_mul(Self::MULTIPLIER);
        self.state = self.state.wrapping_add(Self::INCREMENT);
        let [first, second, ..] = self.state.to_be_bytes();
        [first, second]
    }

    /// From three quarters of a delay to all of it, as a random byte says.
    #[inline]
    fn shorten(turns: u32, random: u8) -> u32 {
        turns - turns / 4 * u32::from(random) / 256
    }
}

/// One core of a team.
pub struct Worker<'a> {
    team: &'a Team<'a>,
    core: usize,
    /// How often it has met the others.
    meetings: u64,
    /// The argument of the emitted functions.
    call: Call,
    /// This core's part of each instance's key.
    keys: Vec<u64>,
    jitter: Jitter,
}

impl<'a> Worker<'a> {
    /// The worker for one of a team's cores.
    pub fn new(team: &'a Team<'a>, core: usize) -> Self {
        Worker {
            team,
            core,
            meetings: 0,
            call: Call::default(),
            keys: vec![0; SWEEP],
            jitter: Jitter { state: core as u32 },
        }
    }

    /// Waits for the rest of the team. Every core must come here equally often.
    #[inline]
    pub fn meet(&mut self) {
        self.meetings += 1;
        self.team.barrier.wait(self.core, self.meetings);
    }

    /// Does this core's part of a trial, in sweeps of `count` instances each.
    pub fn obey(&mut self, order: &Order) {
        let mut left = order.instances;
        while left > 0 {
            let count = left.min(order.geometry.sweep as u64) as usize;
            self.reset(order, count);
            self.run(order, count);
            self.meet();
            self.pack(order, count);
            self.meet();
            self.tally(order, count);
            left -= count as u64;
        }
        // After this the leader may read every core's tally.
        self.meet();
    }

    /// Gives this core's locations their initial values, which also leaves them in its cache, and
    /// then moves locations to the caches that the order wants them in.
    fn reset(&mut self, order: &Order, count: usize) {
        let geometry = &order.geometry;
        let locations = &self.team.job.prepared.program.locations;
        for (index, reset) in order.resets.iter().enumerate() {
            if reset.core != self.core {
                continue;
            }
            let start = geometry.locations[index];
            self.write_initial_values(&locations[index], start, geometry, count);
            if reset.prime == Prime::Flushed {
                self.flush(start, geometry, count);
            }
        }

        let mut resets = order.resets.iter();
        if !resets.any(|reset| reset.prime == Prime::Shared) {
            return;
        }
        // Once a location has been written, every core reads it, and so gets a copy.
        self.meet();
        for (&start, reset) in geometry.locations.iter().zip(&order.resets) {
            if reset.prime == Prime::Shared {
                geometry.each(count, |_, instance| {
                    self.team.arena.read(start + instance, 1);
                });
            }
        }
    }

    /// Fills every instance of a location, the first of which is at `start`.
    fn write_initial_values(
        &self,
        location: &Location,
        start: usize,
        geometry: &Geometry,
        count: usize,
    ) {
        let arena = &self.team.arena;
        let size = location.width.bytes() as u8;
        for (element, word) in location.initial.iter().enumerate() {
            let cell = start + element * usize::from(size);
            match *word {
                Word::Int(value) => geometry.each(count, |_, instance| {
                    arena.write(cell + instance, size, value as u64);
                }),
                // Each instance points into its own memory.
                Word::Address(loc, offset) => {
                    let target = arena.address(geometry.locations[loc.index()]) as u64;
                    let first = target.wrapping_add_signed(offset);
                    geometry.each(count, |_, instance| {
                        arena.write(cell + instance, size, first.wrapping_add(instance as u64));
                    });
                }
                Word::Unresolved(_) => {}
            }
        }
    }

    /// Evicts the instances of the location at `start` from every cache.
    fn flush(&mut self, start: usize, geometry: &Geometry, count: usize) {
        let line = self.team.job.prepared.cache_line;
        geometry.each(count, |_, instance| {
            // Instances that share a line need only one flush.
            if instance % line == 0 {
                self.call.line = self.team.arena.address(start + instance) as u64;
                self.team.flush.call(&mut self.call);
            }
        });
    }

    /// Runs this core's part of the test on each batch.
    fn run(&mut self, order: &Order, count: usize) {
        self.call.stride = order.geometry.stride as u64;
        self.call.offsets = order.geometry.locations.as_ptr() as u64;
        self.call.line = self.team.stall_line(self.core) as u64;
        for batch in order.geometry.batches(count) {
            self.call.memory = self.team.arena.address(batch.offset) as u64;
            for lanes in &order.phases {
                self.run_lane(order, &lanes[self.core], &batch.instances);
            }
            self.finish_loops(order, &batch.instances);
        }
    }

    #[inline]
    fn run_lane(&mut self, order: &Order, lane: &LaneOrder, instances: &Range<usize>) {
        // The delays are worked out first, so that as little as can be follows the barrier.
        let [for_skew, for_pause] = self.jitter.next_bytes();
        let skew = Jitter::shorten(lane.timing.skew, for_skew);
        let pause = Jitter::shorten(lane.timing.pause, for_pause);
        self.meet();
        for (index, &piece) in lane.calls.iter().enumerate() {
            delay(if index == 0 { skew } else { pause });
            self.run_piece(order, piece, instances);
        }
    }

    /// Runs this core's threads that have loops in turn, until none has an instance left.
    #[inline]
    fn finish_loops(&mut self, order: &Order, instances: &Range<usize>) {
        let waiting = &order.waiting[self.core];
        if waiting.is_empty() {
            return;
        }
        loop {
            self.call.pending = 0;
            for &thread in waiting {
                let piece = PieceCall {
                    thread,
                    resume: true,
                    stall: 0,
                    fence: true,
                };
                self.run_piece(order, piece, instances);
            }
            if self.call.pending == 0 {
                return;
            }
        }
    }

    #[inline]
    fn run_piece(&mut self, order: &Order, piece: PieceCall, instances: &Range<usize>) {
        let code = &order.code[piece.thread];
        let frames = self.team.arena.address(self.team.frames(piece.thread));
        let first_frame = frames + instances.start * code.frame_size;
        let end_of_frames = frames + instances.end * code.frame_size;
        self.call.frame = first_frame as u64;
        self.call.minus_end = (end_of_frames as u64).wrapping_neg();
        self.call.resume = piece.resume.into();
        self.call.stall = piece.stall.into();
        if let Some(stacks) = &self.team.stacks {
            self.call.stacks = stacks.of_thread(piece.thread) as u64;
            self.call.cuts = code.form.cuts.into();
            self.call.yields = code.form.yields.into();
        }
        code.executable.call(&mut self.call);
        // Without this the next thread could read this one's stores from the buffer before other
        // cores can.
        if piece.fence {
            fence(Ordering::SeqCst);
        }
    }

    /// Packs the values that are in this core's cache into its part of each instance's key, and
    /// posts that.
    fn pack(&mut self, order: &Order, count: usize) {
        let arena = &self.team.arena;
        let packing = self.team.packing;
        let keys = &mut self.keys[..count];
        keys.fill(0);
        let mut union = 0;
        for (slot, source) in self.team.job.prepared.sources.iter().enumerate() {
            let shift = packing.shift(slot);
            let mut put = |index: usize, value: u64| {
                union |= value;
                keys[index] |= value << shift;
            };
            match *source {
                SlotSource::Frame { thread, offset } if order.last_cores[thread] == self.core => {
                    let first = self.team.frames(thread) + offset;
                    let frame_size = order.code[thread].frame_size;
                    for index in 0..count {
                        put(index, arena.read_word(first + index * frame_size));
                    }
                }
                SlotSource::Memory {
                    location,
                    offset,
                    size,
                } if order.resets[location].core == self.core => {
                    let first = order.geometry.locations[location] + offset;
                    order.geometry.each(count, |index, instance| {
                        put(index, arena.read(first + instance, size));
                    });
                }
                _ => {}
            }
        }

        let post = &self.team.posts[self.core];
        for (posted, key) in post.keys.iter().zip(&*keys) {
            posted.store(*key, Ordering::Relaxed);
        }
        let has_overflowed = !packing.fits(union);
        post.has_overflowed.store(has_overflowed, Ordering::Relaxed);
    }

    /// Counts this core's share of the instances.
    fn tally(&mut self, order: &Order, count: usize) {
        let share = self.share_to_count(count);
        let mut posts = self.team.posts.iter();
        if posts.any(|post| post.has_overflowed.load(Ordering::Relaxed)) {
            self.count_states(order, share);
            // Nobody may reset memory that another is still reading.
            self.meet();
        } else if !share.is_empty() {
            self.count_keys(share);
        }
    }

    /// Which of `count` instances this core counts. A few instances are counted sooner by the
    /// leader alone than it could collect the others' counts.
    fn share_to_count(&self, count: usize) -> Range<usize> {
        let counting_cores = self.team.posts.len().min(count.div_ceil(SMALL_SWEEP));
        let start_for = |core: usize| count * core.min(counting_cores) / counting_cores;
        start_for(self.core)..start_for(self.core + 1)
    }

    /// The slow way, which reads whole states from the test's memory.
    fn count_states(&self, order: &Order, share: Range<usize>) {
        let mut tally = lock(&self.team.posts[self.core].tally);
        let mut state = Vec::new();
        for index in share {
            self.team.read_state(order, index, &mut state);
            tally.count_state(&state);
        }
    }

    /// The quick way, which joins the parts of keys that the cores have posted.
    fn count_keys(&mut self, share: Range<usize>) {
        let keys = &mut self.keys[share.clone()];
        for (core, post) in self.team.posts.iter().enumerate() {
            if core == self.core {
                continue;
            }
            for (key, part) in keys.iter_mut().zip(&post.keys[share.clone()]) {
                *key |= part.load(Ordering::Relaxed);
            }
        }
        lock(&self.team.posts[self.core].tally).count_keys(keys);
    }
}
