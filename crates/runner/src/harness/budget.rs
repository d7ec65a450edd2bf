//! Decides, for all the teams together, when a run is over.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::Job;

/// `until_seen` stops at this count: one sighting could be a fluke of the machine.
const ENOUGH_SIGHTINGS: u64 = 3;

/// What a run may spend, and what it has.
pub struct Budget {
    /// How long it lasts, if it is timed.
    time: Option<Duration>,
    /// How many instances it runs, if it is not.
    outcomes: Option<u64>,
    /// Whether it ends once its target has shown.
    until_seen: bool,
    start: Instant,
    is_stopped: AtomicBool,
    /// The instances that teams have asked for.
    claimed: AtomicU64,
    /// How often the target has shown.
    sightings: AtomicU64,
}

impl Budget {
    /// The budget of a job that starts now.
    pub fn new(job: &Job) -> Self {
        Self {
            time: job.settings.time,
            outcomes: job.outcomes(),
            until_seen: job.settings.until_seen,
            start: Instant::now(),
            is_stopped: AtomicBool::new(false),
            claimed: AtomicU64::new(0),
            sightings: AtomicU64::new(0),
        }
    }

    /// Takes on up to `wanted` instances for a team's trial of this number, counted from 0. Gives
    /// how many, which is 0 once the run is over.
    pub fn claim(&self, wanted: u64, trial: u64) -> u64 {
        // However short a run is, it has a first trial.
        let is_late = trial > 0 && self.time.is_some_and(|time| self.start.elapsed() >= time);
        let has_seen =
            self.until_seen && self.sightings.load(Ordering::Relaxed) >= ENOUGH_SIGHTINGS;
        if is_late || has_seen || self.is_stopped.load(Ordering::Relaxed) {
            return 0;
        }
        let Some(total) = self.outcomes else {
            return wanted;
        };
        let claimed_before = self.claimed.fetch_add(wanted, Ordering::Relaxed);
        wanted.min(total.saturating_sub(claimed_before))
    }

    /// Notes that the target has shown so many more times.
    pub fn note_sightings(&self, count: u64) {
        self.sightings.fetch_add(count, Ordering::Relaxed);
    }

    /// Ends the run after the trials that are under way.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}
