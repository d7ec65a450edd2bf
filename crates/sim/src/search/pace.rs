//! Keeps a search to its limits, and to its share of the work when several threads search.
//!
//! Each of those threads goes through the top of the same tree of choices. Where that has become
//! broad enough, the first to come to a subtree claims it, and the others pass it by.

use super::{Halt, SearchFlow};
use crate::budget::StepBudget;
use crate::study::Study;
use crate::{Advance, Deadline, Error, Progress};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// The search is divided where it would have this many subtrees for each thread, if no option
/// failed.
const SUBTREES: u64 = 8000;
/// The limits are looked at once in this many ticks.
const BATCH: u64 = 64;
/// Progress is reported once in this many batches.
const BATCHES_IN_REPORT: u64 = 256;

/// The subtrees that the threads of one search have claimed.
pub(crate) struct Claims {
    /// Each as the options that lead to it.
    routes: Mutex<FxHashSet<Vec<u16>>>,
    /// The breadth at which the search is divided.
    breadth: u64,
    /// Whether some thread has ended the search for all.
    is_called_off: AtomicBool,
}

impl Claims {
    pub fn among(threads: usize) -> Arc<Self> {
        Arc::new(Self {
            routes: Mutex::default(),
            breadth: SUBTREES * threads as u64,
            is_called_off: AtomicBool::new(false),
        })
    }

    /// Has the other threads give up soon, with [`Halt::Large`].
    pub fn call_off(&self) {
        self.is_called_off.store(true, Ordering::Relaxed);
    }

    /// Says whether this is the first claim to a subtree.
    fn claim(&self, route: &[u16]) -> bool {
        let mut routes = self.routes.lock().unwrap_or_else(PoisonError::into_inner);
        routes.insert(route.to_vec())
    }
}

/// How far down the top of the tree a search is.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    /// How many options lead here.
    length: usize,
    /// About how many subtrees there are at this depth.
    breadth: u64,
    /// Whether all that is below is this thread's alone.
    is_own: bool,
    /// The tick at which the rest of that is given up, if the search is a sample.
    last_tick: u64,
}

/// The count of one thread's steps, and its place in the work.
pub(crate) struct Pace {
    deadline: Deadline,
    progress: Progress,
    budget: StepBudget,
    /// After how many ticks to give up with [`Halt::Large`].
    patience: u64,
    pub ticks: u64,
    /// How many steps of the budget a tick counts as.
    pub(super) tick_cost: u64,
    /// The executions that have not been reported yet.
    pub(super) executions: u64,
    claims: Option<Arc<Claims>>,
    /// The options that lead here, as far down as the search is shared.
    route: Vec<u16>,
    descent: Descent,
}

impl Pace {
    pub fn new(study: &Study, patience: u64, claims: Option<Arc<Claims>>) -> Self {
        Self {
            deadline: study.options.deadline.clone(),
            progress: study.options.progress.clone(),
            budget: study.budget.clone(),
            patience,
            ticks: 0,
            tick_cost: 1,
            executions: 0,
            descent: Descent {
                length: 0,
                breadth: 1,
                is_own: claims.is_none(),
                last_tick: u64::MAX,
            },
            claims,
            route: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn tick(&mut self) -> SearchFlow {
        self.ticks += 1;
        if self.ticks.is_multiple_of(BATCH) {
            self.check_limits()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn check_limits(&mut self) -> SearchFlow {
        if self.deadline.has_passed() {
            return Err(Error::Timeout.into());
        }
        self.budget.spend(BATCH * self.tick_cost)?;
        if self.ticks.is_multiple_of(BATCH * BATCHES_IN_REPORT) {
            self.progress.report(Advance {
                steps: BATCH * BATCHES_IN_REPORT,
                executions: std::mem::take(&mut self.executions),
            });
        }
        let is_called_off = |claims: &Arc<Claims>| claims.is_called_off.load(Ordering::Relaxed);
        if self.ticks > self.patience || self.claims.as_ref().is_some_and(is_called_off) {
            return Err(Halt::Large);
        }
        Ok(())
    }

    /// Charges the budget for the ticks since the last full batch, once the search is over.
    pub fn finish(&self) -> Result<(), Error> {
        let ticks = self.ticks % BATCH;
        self.budget.spend(ticks * self.tick_cost)
    }

    /// Has no further branch be started after so many more steps.
    pub(super) fn allow(&mut self, steps: u64) {
        self.descent.last_tick = self.ticks + steps;
    }

    /// Whether no other thread comes this way. If one does, both must make the same choice here.
    #[inline]
    pub(super) fn is_alone(&self) -> bool {
        self.descent.is_own
    }

    #[inline]
    pub(super) fn descent(&self) -> Descent {
        self.descent
    }

    /// Goes back up to where the search was.
    #[inline]
    pub(super) fn return_to(&mut self, descent: Descent) {
        self.descent = descent;
    }

    /// Goes down the branch `option`, of a choice that has so many `options`. Says
    /// whether anything below is for this thread.
    #[inline]
    pub(super) fn enter(&mut self, option: usize, options: usize) -> bool {
        if self.descent.is_own {
            self.ticks < self.descent.last_tick
        } else {
            self.enter_shared(option, options)
        }
    }

    fn enter_shared(&mut self, option: usize, options: usize) -> bool {
        self.route.truncate(self.descent.length);
        self.route.push(option as u16);
        self.descent.length += 1;
        self.descent.breadth = self.descent.breadth.saturating_mul(options as u64);
        let wanted = self.claims.as_ref().map_or(0, |claims| claims.breadth);
        self.descent.breadth < wanted || self.claim()
    }

    /// Takes all that is below for this thread, and says whether it could.
    #[inline]
    pub(super) fn claim(&mut self) -> bool {
        if self.descent.is_own {
            return true;
        }
        self.descent.is_own = true;
        let Some(claims) = &self.claims else {
            return true;
        };
        claims.claim(&self.route[..self.descent.length])
    }
}
