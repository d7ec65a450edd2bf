//! Runs a test in a child process, on teams of pinned threads, and reports what they saw.
//!
//! This file has what goes into the child and what comes back. In the child, [`crew`] starts the
//! [teams](team) and watches over them. Each team's leader turns an arm of the tuner into an
//! [`order`], which each [`worker`] carries out.
#![allow(unsafe_code)]

mod arena;
mod barrier;
mod budget;
mod code;
mod crew;
mod geometry;
mod library;
mod order;
mod stacks;
mod tally;
mod team;
mod worker;

use std::collections::HashSet;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::ir::{Loc, Word};
use litmuskit_emit::Prepared;
use litmuskit_format::Value;
use serde::{Deserialize, Serialize};

use crate::compiled::Binary;
use crate::settings::Settings;
use crate::tune::ArmSpace;
use crate::{Fault, Ways, os, spawned};
use crew::Crew;

pub use code::BatchFunction;
pub use library::Library;

/// The most words of state that a team may keep.
const MOST_STATE_WORDS: usize = 1 << 19;
/// About how many words each state costs besides its values.
const STATE_OVERHEAD_WORDS: usize = 12;

/// One run of one test.
pub struct Job<'a> {
    pub prepared: &'a Prepared,
    /// Its machine code, if it is in C.
    pub binary: Option<&'a Binary>,
    /// The encoder of this processor.
    pub encoder: &'static dyn Encoder,
    pub settings: &'a Settings,
    /// The states that some interleaving explains, if they are known.
    pub sc_states: Option<&'a HashSet<Vec<Value>>>,
    pub space: ArmSpace,
    /// The CPUs of each team.
    pub teams: Vec<Vec<usize>>,
    pub seed: u64,
    pub switch: ThreadSwitch,
    pub ways: Ways,
}

/// What a core does when it turns from one of a test's threads to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadSwitch {
    /// It fences, as a context switch does.
    Fenced,
    /// It does not, which gives outcomes that the processor never would. Only the test of that
    /// fence asks for this.
    #[cfg(test)]
    Unfenced,
}

impl Job<'_> {
    /// The number of outcomes wanted, unless the run is timed.
    fn outcomes(&self) -> Option<u64> {
        if self.settings.time.is_some() {
            return None;
        }
        Some(self.settings.size.saturating_mul(self.settings.runs))
    }

    /// How many different states a team may see.
    fn most_states(&self) -> usize {
        MOST_STATE_WORDS / (self.prepared.sources.len() + STATE_OVERHEAD_WORDS)
    }
}

/// What a finished run saw.
#[derive(Serialize, Deserialize)]
pub struct Observations {
    /// A state that several teams saw comes several times.
    pub states: Vec<CountedState>,
    /// The arm that did best, in words.
    pub best_arm: Option<String>,
    /// How many instances ran folded.
    pub folded_instances: u64,
    /// How many of the job's teams there was room for.
    pub teams: usize,
    /// Whether the run was asked to stop before its end.
    pub was_interrupted: bool,
}

/// A final state, and how often one team saw it.
#[derive(Serialize, Deserialize)]
pub struct CountedState {
    values: Vec<SentWord>,
    pub count: u64,
}

/// A [`Word`] on its way to the parent.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
enum SentWord {
    Number(i64),
    Address { location: u16, offset: i64 },
}

impl CountedState {
    fn new(state: &[Word], count: u64) -> Self {
        let values = state.iter().map(|word| match *word {
            Word::Int(number) => SentWord::Number(number),
            Word::Unresolved(number) => SentWord::Number(number.into()),
            Word::Address(Loc(location), offset) => SentWord::Address { location, offset },
        });
        Self {
            values: values.collect(),
            count,
        }
    }

    /// The value of each slot.
    pub fn words(&self) -> Vec<Word> {
        let words = self.values.iter().map(|value| match *value {
            SentWord::Number(number) => Word::Int(number),
            SentWord::Address { location, offset } => Word::Address(Loc(location), offset),
        });
        words.collect()
    }
}

/// What an instruction is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CodePlace {
    pub thread: usize,
    /// The thread's line, unless the instruction is of the loop around the test. For a test in C it
    /// is a line of what was compiled.
    pub line: Option<usize>,
}

/// Why a run did not finish.
#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The test's code did something wrong.
    Fault { place: CodePlace, fault: Fault },
    /// There are more states than this.
    States(usize),
    /// There is no place for the test's memory.
    NoRoom,
    /// The system does not let a program run code that it has written.
    NoExecutableMemory,
    /// The system refused something else.
    System(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::System(error.to_string())
    }
}

/// Runs a job. Once `stop` says yes it ends early, with what it has seen so far.
pub fn run(job: &Job, stop: &dyn Fn() -> bool) -> Result<Observations, Failure> {
    if !job.ways.forks {
        return spawned::run(job, stop);
    }
    let in_child = |wants_more: os::WantsMore| {
        // SAFETY: the child ends as soon as this returns, so the frames that own the job outlive
        // every thread.
        let job = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(job) };
        run_here(job, wants_more)
    };
    os::forked(stop, in_child)?
}

/// Runs a job in this process, which must end afterwards, as its threads may not.
pub fn run_here(
    job: &'static Job<'static>,
    wants_more: os::WantsMore,
) -> Result<Observations, Failure> {
    Crew::start(job)?.watch(wants_more)
}

/// A panic ends the whole child, so no lock is ever seen poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
