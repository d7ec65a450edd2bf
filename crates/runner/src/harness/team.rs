//! The cores that run one copy of a test together. The first also leads: it asks the tuner for each
//! trial.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use litmuskit_arch::ir::{Loc, Word};

use super::arena::{Arena, page_size};
use super::barrier::{Barrier, Padded};
use super::code::Executable;
use super::geometry::{Geometry, SWEEP};
use super::order::Order;
use super::tally::{Histogram, Packing, Tally};
use super::worker::Worker;
use super::{Failure, Job, Shared, lock};
use crate::addresses::REACH;
use crate::emit;
use crate::subject::Source;
use crate::tune::Tuner;

/// No frame is larger: it holds each register at most twice.
const MAX_FRAME: usize = 8 * (2 * 32 + 2);

/// How long a test that has a core for each thread gets to show all its SC states without being
/// folded.
const UNFOLDED_TRIALS: u64 = 1500;

/// What one core shows the others.
pub struct Post {
    /// Its part of each instance's key.
    pub keys: Vec<AtomicU64>,
    /// Whether some value did not fit.
    pub overflow: AtomicBool,
    pub tally: Mutex<Tally>,
}

/// What a team has found so far.
#[derive(Default)]
pub struct Findings {
    pub histogram: Histogram,
    /// The arm that did best.
    pub tuned: Option<String>,
    /// How many instances ran folded.
    pub folded: u64,
}

/// The memory and the meeting places of a team.
pub struct Team<'a> {
    pub job: &'a Job<'a>,
    /// The locations, then a page for each core to miss on, then each thread's frames.
    pub arena: Arena,
    extent: usize,
    page: usize,
    pub barrier: Barrier,
    pub posts: Vec<Padded<Post>>,
    pub packing: Packing,
    pub flush: Executable,
    order: Mutex<Option<Arc<Order>>>,
    pub findings: Mutex<Findings>,
    pub done: AtomicBool,
}

impl<'a> Team<'a> {
    /// Maps a team's memory.
    pub fn new(job: &'a Job<'a>) -> io::Result<Team<'a>> {
        let (subject, cores, page) = (job.subject, job.space.cores, page_size());
        let extent = Geometry::extent(subject);
        let length = extent + (cores + 1) * page + subject.flows.len() * (SWEEP * MAX_FRAME + page);
        let arena = Arena::new(length, subject.addresses.starts(length))?;
        Geometry::guards(subject).try_for_each(|pages| arena.forbid(pages))?;
        let post = |_| {
            let keys = (0..SWEEP).map(|_| AtomicU64::new(0)).collect();
            Padded(Post {
                keys,
                overflow: AtomicBool::new(false),
                tally: Mutex::default(),
            })
        };
        Ok(Team {
            job,
            arena,
            extent,
            page,
            barrier: Barrier::new(cores),
            posts: (0..cores).map(post).collect(),
            packing: Packing::new(subject),
            flush: Executable::new(&emit::flush(subject.encoder))?,
            order: Mutex::default(),
            findings: Mutex::default(),
            done: AtomicBool::new(false),
        })
    }

    /// The address on which a core's stores miss. Where lines cannot be flushed, the cores fight
    /// over one.
    pub fn stall_line(&self, core: usize) -> usize {
        let core = if self.job.subject.encoder.conventions().flushes {
            core
        } else {
            0
        };
        self.arena
            .address(self.extent + core * self.page + self.page / 2)
    }

    /// The offset of a thread's frames.
    #[inline]
    pub fn frames(&self, thread: usize) -> usize {
        self.extent
            + (self.posts.len() + 1) * self.page
            + thread * (SWEEP * MAX_FRAME + self.page)
            + 1792
    }

    /// Reads the final state of one instance, naming addresses after the nearest of its locations.
    pub fn read_state(&self, order: &Order, index: usize, state: &mut Vec<Word>) {
        let (subject, at) = (self.job.subject, order.geometry.instance(index));
        state.clear();
        state.extend(
            subject
                .sources
                .iter()
                .zip(&subject.pointers)
                .map(|(source, &pointer)| {
                    let bits = match *source {
                        Source::Constant(word) => return word,
                        Source::Frame(thread, offset) => self.arena.read(
                            self.frames(thread) + index * order.code[thread].frame + offset,
                            8,
                        ),
                        Source::Memory(loc, offset, size) => self
                            .arena
                            .read(order.geometry.locations[loc] + at + offset, size),
                    } as i64;
                    let starts = order.geometry.locations.iter().filter(|_| pointer).zip(0..);
                    let offsets = starts.map(|(start, loc)| {
                        (
                            bits.wrapping_sub(self.arena.address(start + at) as i64),
                            loc,
                        )
                    });
                    match offsets.min_by_key(|(offset, _)| offset.unsigned_abs()) {
                        Some((offset, loc)) if offset.unsigned_abs() < REACH as u64 => {
                            Word::Address(Loc(loc), offset)
                        }
                        _ => Word::Int(bits),
                    }
                }),
        );
    }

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
    pub fn lead(&self, shared: &Shared, seed: u64) -> Result<(), Failure> {
        let job = self.job;
        let mut worker = Worker::new(self, 0);
        let mut tuner = Tuner::new(job.space.clone(), seed, job.outcomes());
        let mut news = Vec::new();
        for number in 0.. {
            let mut trial = tuner.next();
            trial.instances = shared.claim(job, trial.instances, number == 0);
            if trial.instances == 0 {
                break;
            }
            let order = Arc::new(Order::new(
                job,
                &shared.library,
                &trial.arm,
                trial.instances,
                number,
            )?);
            *lock(&self.order) = Some(order.clone());
            worker.meet();
            let start = Instant::now();
            worker.obey(&order);
            let elapsed = start.elapsed();

            let Findings {
                histogram, folded, ..
            } = &mut *lock(&self.findings);
            *folded += if trial.arm.plan.folded {
                trial.instances
            } else {
                0
            };
            news.clear();
            self.posts.iter().for_each(|post| {
                histogram.absorb(&mut lock(&post.0.tally), self.packing, job, &mut news)
            });
            if histogram.seen.len() > job.max_states() {
                return Err(Failure::States(job.max_states()));
            }
            news.sort_unstable();
            news.dedup_by(|next, first| {
                first.1 += if next.0 == first.0 { next.1 } else { 0 };
                next.0 == first.0
            });
            shared.saw_target(
                news.iter()
                    .filter(|new| histogram.seen[new.0].target)
                    .map(|new| new.1)
                    .sum(),
            );
            tuner.record(&trial, elapsed, &news);
            // Two stores to one line leave a core together, so some interleavings never happen
            // unless a thread is cut.
            let lacking = || {
                job.sc_states
                    .is_some_and(|states| histogram.sc_seen.len() < states.len())
            };
            if number == UNFOLDED_TRIALS && job.settings.levers.fold.is_none() && lacking() {
                tuner.allow_folds();
            }
        }
        lock(&self.findings).tuned = tuner.best().map(ToString::to_string);
        *lock(&self.order) = None;
        worker.meet();
        self.done.store(true, Ordering::Release);
        Ok(())
    }
}
