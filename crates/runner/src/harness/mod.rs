//! Runs a test in a child process: starts teams of pinned threads, watches over them, and reports
//! what they saw.
#![allow(unsafe_code)]

mod arena;
mod barrier;
mod child;
mod code;
mod geometry;
mod order;
mod signals;
mod tally;
mod team;
mod worker;

use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use litmuskit_arch::ir::{Loc, Word};
use litmuskit_format::Value;
use serde::{Deserialize, Serialize};

pub use geometry::Geometry;

use crate::settings::{Affinity, Settings};
use crate::subject::Subject;
use crate::tune::Space;
use crate::{Fault, host};
use child::{Parent, Thread};
use code::Library;
use team::Team;

/// How often the watchdog wakes. It takes a core from the test each time.
const TICK: Duration = Duration::from_millis(20);
/// How many ticks the teams get to stop when asked, before what they have seen is reported anyway.
const GRACE: u32 = 15;
/// `until_seen` stops at this count: one sighting could be a fluke of the machine.
const ENOUGH_SIGHTINGS: u64 = 3;
/// The most words of state that a team may keep.
const MAX_STATE_WORDS: usize = 1 << 19;

/// One run of one test.
pub struct Job<'a> {
    pub subject: &'a Subject,
    pub settings: &'a Settings,
    /// The states that some interleaving explains, if they are known.
    pub sc_states: Option<&'a HashSet<Vec<Value>>>,
    pub space: Space,
    /// The CPUs of each team.
    pub teams: Vec<Vec<usize>>,
    pub seed: u64,
    /// Whether a core fences when it turns from one thread to another. Only the test of that fence
    /// clears it.
    pub fenced: bool,
}

impl Job<'_> {
    /// The number of outcomes wanted, unless the run is timed.
    fn outcomes(&self) -> Option<u64> {
        self.settings
            .time
            .is_none()
            .then(|| self.settings.size.saturating_mul(self.settings.runs))
    }

    fn max_states(&self) -> usize {
        MAX_STATE_WORDS / (self.subject.sources.len() + 12)
    }
}

/// A number, or the index of a location and an offset from it.
type SentWord = (Option<u16>, i64);

/// What a finished run saw.
#[derive(Serialize, Deserialize)]
pub struct Report {
    states: Vec<(Vec<SentWord>, u64)>,
    /// The arm that did best.
    pub tuned: Option<String>,
    /// How many instances ran folded.
    pub folded: u64,
    /// Whether the run was asked to stop before its end.
    pub interrupted: bool,
}

impl Report {
    /// Each state with its count. A state that several teams saw comes several times.
    pub fn states(&self) -> impl Iterator<Item = (Vec<Word>, u64)> {
        let word = |&(loc, bits): &SentWord| {
            loc.map_or(Word::Int(bits), |loc| Word::Address(Loc(loc), bits))
        };
        self.states
            .iter()
            .map(move |(state, count)| (state.iter().map(word).collect(), *count))
    }
}

/// Why a run did not finish.
#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The thread, its line if that is known, and what it did.
    Fault(usize, Option<usize>, Fault),
    /// There are more states than this.
    States(usize),
    /// The system refused something.
    System(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::System(error.to_string())
    }
}

/// A panic ends the whole child, so no lock is ever seen poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the teams have in common.
struct Shared {
    library: Library,
    start: Instant,
    stop: AtomicBool,
    /// The instances that teams have taken on.
    claimed: AtomicU64,
    sightings: AtomicU64,
}

impl Shared {
    /// Takes on up to `wanted` instances; none once the run is over. However short it is, it has a
    /// `first` trial.
    fn claim(&self, job: &Job, wanted: u64, first: bool) -> u64 {
        let late = job
            .settings
            .time
            .is_some_and(|time| !first && self.start.elapsed() >= time);
        let seen =
            job.settings.until_seen && self.sightings.load(Ordering::Relaxed) >= ENOUGH_SIGHTINGS;
        if late || seen || self.stop.load(Ordering::Relaxed) {
            return 0;
        }
        let left =
            |total: u64| total.saturating_sub(self.claimed.fetch_add(wanted, Ordering::Relaxed));
        job.outcomes()
            .map_or(wanted, |total| wanted.min(left(total)))
    }

    fn saw_target(&self, count: u64) {
        self.sightings.fetch_add(count, Ordering::Relaxed);
    }
}

/// Runs a job. It ends early once `stop`, with what it has seen so far.
pub fn run(job: &Job, stop: &dyn Fn() -> bool) -> Result<Report, Failure> {
    child::isolated::<Result<Report, Failure>>(stop, |parent| {
        // SAFETY: the child ends inside `reply`, so the frames that own the job outlive every
        // thread.
        let job = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(job) };
        let result = Crew::start(job).and_then(|crew| crew.watch(parent));
        parent.reply(&result)
    })?
}

/// The running teams, as the child's first thread sees them.
struct Crew {
    job: &'static Job<'static>,
    shared: &'static Shared,
    teams: Vec<(&'static Team<'static>, Vec<Thread>)>,
    /// Each leader says when it has finished, and any thread when it has failed.
    news: Receiver<Result<(), Failure>>,
}

impl Crew {
    fn start(job: &'static Job<'static>) -> Result<Crew, Failure> {
        signals::install()?;
        let shared: &Shared = Box::leak(Box::new(Shared {
            library: Library::default(),
            start: Instant::now(),
            stop: AtomicBool::new(false),
            claimed: AtomicU64::new(0),
            sightings: AtomicU64::new(0),
        }));
        let (sender, news) = mpsc::channel();
        let mut teams = Vec::new();
        for (cpus, number) in job.teams.iter().zip(0..) {
            let team: &Team = Box::leak(Box::new(Team::new(job)?));
            let spawn = |(core, &cpu): (usize, &usize)| {
                let sender = sender.clone();
                Thread::spawn(move || {
                    let pinned = if job.settings.affinity == Affinity::Unpinned {
                        Ok(())
                    } else {
                        host::pin(cpu)
                    };
                    let _ = match pinned {
                        Err(error) => {
                            sender.send(Err(Failure::System(format!("CPU {cpu}: {error}"))))
                        }
                        Ok(()) if core == 0 => {
                            sender.send(team.lead(shared, job.seed.wrapping_add(number)))
                        }
                        Ok(()) => return team.follow(core),
                    };
                })
            };
            teams.push((
                team,
                cpus.iter()
                    .enumerate()
                    .map(spawn)
                    .collect::<io::Result<_>>()?,
            ));
        }
        Ok(Crew {
            job,
            shared,
            teams,
            news,
        })
    }

    /// The watchdog. It counts processor time, so that a loaded or suspended machine is not taken
    /// for a hung test.
    fn watch(&self, parent: &mut Parent) -> Result<Report, Failure> {
        let mut progress = vec![(0, Duration::ZERO); self.teams.len()];
        let (mut running, mut ticks_stopped) = (self.teams.len(), 0);
        while running > 0 && ticks_stopped < GRACE {
            if let Ok(result) = self.news.recv_timeout(TICK) {
                result?;
                running -= 1;
                continue;
            }
            if let Some((fault, address)) = signals::fault() {
                let lost = || {
                    Failure::System(format!(
                        "the harness was hit by a fault: some thread {fault}"
                    ))
                };
                let place = self.shared.library.locate(address);
                return Err(
                    place.map_or_else(lost, |(thread, line)| Failure::Fault(thread, line, fault))
                );
            }
            if !parent.wants_more() {
                self.shared.stop.store(true, Ordering::Relaxed);
                ticks_stopped += 1;
            }
            let (now, limit) = (host::processor_time(), self.job.settings.watchdog);
            for ((team, threads), (rounds, since)) in self.teams.iter().zip(&mut progress) {
                if team.barrier.progress() != *rounds || team.done.load(Ordering::Acquire) {
                    (*rounds, *since) = (team.barrier.progress(), now);
                } else if now - *since > limit * (running * threads.len()) as u32 {
                    return Err(self.hang(threads));
                }
            }
        }
        Ok(self.report(ticks_stopped > 0))
    }

    /// Finds the loop that a team is stuck in, by looking at its threads until one is seen in it
    /// often.
    fn hang(&self, threads: &[Thread]) -> Failure {
        let samples = threads.iter().cycle().take(200).map(signals::sample);
        let places = samples
            .filter_map(|address| self.shared.library.locate(address))
            .counts();
        let in_loop = places
            .into_iter()
            .filter(|((thread, _), _)| self.job.subject.flows[*thread].loops);
        match in_loop.max_by_key(|&((_, line), count)| (line.is_some(), count)) {
            Some(((thread, line), _)) => Failure::Fault(
                thread,
                line,
                Fault::Hang(self.job.settings.watchdog.as_secs_f64()),
            ),
            None => Failure::System("its threads have stopped making progress".into()),
        }
    }

    fn report(&self, interrupted: bool) -> Report {
        let mut report = Report {
            states: Vec::new(),
            tuned: None,
            folded: 0,
            interrupted,
        };
        let word = |word: &Word| match *word {
            Word::Address(loc, offset) => (Some(loc.0), offset),
            Word::Int(bits) => (None, bits),
            Word::Unresolved(number) => (None, number.into()),
        };
        for (team, _) in &self.teams {
            let findings = lock(&team.findings);
            let states = findings
                .histogram
                .seen
                .iter()
                .map(|seen| (seen.state.iter().map(word).collect(), seen.count));
            report.states.extend(states);
            report.folded += findings.folded;
            report.tuned = report.tuned.take().or_else(|| findings.tuned.clone());
        }
        report
    }
}
