//! What each core of a team does: reset, run and tally sweeps of instances.

use std::sync::atomic::{Ordering, fence};

use litmuskit_arch::ir::Word;

use super::barrier::delay;
use super::geometry::SWEEP;
use super::order::{Order, Piece};
use super::team::Team;
use crate::emit::Call;
use crate::settings::Prime;
use crate::subject::Source;

/// The fewest instances that are worth sharing out to be counted.
const SMALL_SWEEP: usize = 256;

/// One core of a team.
pub struct Worker<'a> {
    team: &'a Team<'a>,
    core: usize,
    round: u64,
    call: Call,
    /// This core's part of each instance's key.
    keys: Vec<u64>,
    /// The state of a generator that varies delays.
    noise: u32,
}

impl<'a> Worker<'a> {
    /// The worker for one of a team's cores.
    pub fn new(team: &'a Team<'a>, core: usize) -> Self {
        Worker {
            team,
            core,
            round: 0,
            call: Call::default(),
            keys: vec![0; SWEEP],
            noise: core as u32,
        }
    }

    /// Waits for the rest of the team.
    #[inline]
    pub fn meet(&mut self) {
        self.round += 1;
        self.team.barrier.wait(self.core, self.round);
    }

    /// Does this core's part of a trial.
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
        self.meet();
    }

    /// Gives locations their initial values, which also leaves them in this core's cache.
    fn reset(&mut self, order: &Order, count: usize) {
        let (arena, geometry) = (&self.team.arena, &order.geometry);
        let locations = || {
            self.team
                .job
                .subject
                .program
                .locations
                .iter()
                .zip(&geometry.locations)
                .zip(&order.homes)
        };
        let line = self.team.job.subject.encoder.conventions().cache_line;
        for ((location, &start), &(_, prime)) in
            locations().filter(|(_, (home, _))| *home == self.core)
        {
            let size = location.width.bytes() as u8;
            for (word, start) in location.initial.iter().zip((start..).step_by(size.into())) {
                match *word {
                    Word::Address(loc, offset) => {
                        let first = (arena.address(geometry.locations[loc.index()]) as u64)
                            .wrapping_add_signed(offset);
                        geometry.each(count, |_, at| {
                            arena.write(start + at, size, first.wrapping_add(at as u64))
                        });
                    }
                    Word::Int(value) => {
                        geometry.each(count, |_, at| arena.write(start + at, size, value as u64))
                    }
                    Word::Unresolved(_) => {}
                }
            }
            if prime == Prime::Flushed {
                geometry.each(count, |_, at| {
                    if at % line == 0 {
                        self.call.line = arena.address(start + at) as u64;
                        self.team.flush.call(&mut self.call);
                    }
                });
            }
        }
        if order.homes.iter().any(|(_, prime)| *prime == Prime::Shared) {
            self.meet();
            for (&start, _) in geometry
                .locations
                .iter()
                .zip(&order.homes)
                .filter(|(_, home)| home.1 == Prime::Shared)
            {
                geometry.each(count, |_, at| _ = self.team.arena.read(start + at, 1));
            }
        }
    }

    fn run(&mut self, order: &Order, count: usize) {
        self.call.stride = order.geometry.stride as u64;
        self.call.line = self.team.stall_line(self.core) as u64;
        for (memory, instances) in order.geometry.batches(count) {
            self.call.memory = self.team.arena.address(memory) as u64;
            for lanes in &order.phases {
                let lane = &lanes[self.core];
                self.noise = self
                    .noise
                    .wrapping_mul(1_664_525)
                    .wrapping_add(1_013_904_223);
                // From three quarters of the delay to all of it.
                let vary = |turns: u32, noise: u32| turns - ((turns / 4 * (noise >> 24)) >> 8);
                let (skew, pause) = (
                    vary(lane.timing.skew, self.noise),
                    vary(lane.timing.pause, self.noise << 8),
                );
                self.meet();
                for (at, piece) in lane.pieces.iter().enumerate() {
                    delay(if at == 0 { skew } else { pause });
                    self.piece(order, *piece, &instances);
                }
            }
            self.call.pending = order.waiting[self.core].len() as u64;
            while std::mem::take(&mut self.call.pending) != 0 {
                for &thread in &order.waiting[self.core] {
                    self.piece(
                        order,
                        Piece {
                            thread,
                            resume: true,
                            stall: 0,
                            fence: true,
                        },
                        &instances,
                    );
                }
            }
        }
    }

    #[inline]
    fn piece(&mut self, order: &Order, piece: Piece, instances: &std::ops::Range<usize>) {
        let code = &order.code[piece.thread];
        let frames = self.team.arena.address(self.team.frames(piece.thread));
        self.call.frame = (frames + instances.start * code.frame) as u64;
        self.call.minus_end = ((frames + instances.end * code.frame) as u64).wrapping_neg();
        (self.call.resume, self.call.stall) = (piece.resume.into(), piece.stall.into());
        code.executable.call(&mut self.call);
        // Without this the next thread could read this one's stores from the buffer before other
        // cores can.
        if piece.fence {
            fence(Ordering::SeqCst);
        }
    }

    /// Packs the values that are in this core's cache into its part of each instance's key.
    fn pack(&mut self, order: &Order, count: usize) {
        let (arena, packing) = (&self.team.arena, self.team.packing);
        let keys = &mut self.keys[..count];
        keys.fill(0);
        let mut all = 0;
        for (slot, source) in self.team.job.subject.sources.iter().enumerate() {
            let shift = packing.shift(slot);
            let mut put = |index: usize, value: u64| {
                all |= value;
                keys[index] |= value << shift;
            };
            match *source {
                Source::Frame(thread, offset) if order.cores[thread] == self.core => {
                    let (start, size) =
                        (self.team.frames(thread) + offset, order.code[thread].frame);
                    (0..count).for_each(|index| put(index, arena.read(start + index * size, 8)));
                }
                Source::Memory(loc, offset, size) if order.homes[loc].0 == self.core => {
                    let start = order.geometry.locations[loc] + offset;
                    order
                        .geometry
                        .each(count, |index, at| put(index, arena.read(start + at, size)));
                }
                _ => {}
            }
        }
        let post = &self.team.posts[self.core].0;
        post.keys
            .iter()
            .zip(&*keys)
            .for_each(|(posted, key)| posted.store(*key, Ordering::Relaxed));
        post.overflow.store(!packing.fits(all), Ordering::Relaxed);
    }

    /// Counts this core's share of the instances.
    fn tally(&mut self, order: &Order, count: usize) {
        let posts = &self.team.posts;
        // A few instances are counted sooner by the leader alone than it could collect the others'
        // counts.
        let counters = posts.len().min(count.div_ceil(SMALL_SWEEP));
        let edge = |core: usize| count * core.min(counters) / counters;
        let share = edge(self.core)..edge(self.core + 1);
        let tally = || super::lock(&posts[self.core].0.tally);
        if posts
            .iter()
            .any(|post| post.0.overflow.load(Ordering::Relaxed))
        {
            let (mut state, mut tally) = (Vec::new(), tally());
            for index in share {
                self.team.read_state(order, index, &mut state);
                tally.count_state(&state);
            }
            // Nobody may reset memory that another is still reading.
            return self.meet();
        }
        if share.is_empty() {
            return;
        }
        let keys = &mut self.keys[share.clone()];
        for (_, post) in posts
            .iter()
            .enumerate()
            .filter(|(core, _)| *core != self.core)
        {
            keys.iter_mut()
                .zip(&post.0.keys[share.clone()])
                .for_each(|(key, part)| *key |= part.load(Ordering::Relaxed));
        }
        tally().count_keys(keys);
    }
}
