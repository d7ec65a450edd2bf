//! Counts final states. Nearly always every value is small, and a whole state packs into one word.

use litmuskit_arch::ir::Word;
use litmuskit_format::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Job;
use crate::subject::{Source, Subject};
use crate::tune::Interest;

/// How a state's values share the bits of a key.
#[derive(Clone, Copy)]
pub struct Packing {
    bits: usize,
}

impl Packing {
    /// Equal shares for the slots of a test.
    pub fn new(subject: &Subject) -> Packing {
        // Addresses must never fit, since they differ from one instance to the next.
        Packing {
            bits: (64 / subject.sources.len().max(1)).min(16),
        }
    }

    /// Where a slot is in a key.
    pub fn shift(self, slot: usize) -> usize {
        slot * self.bits
    }

    /// Whether values whose union is `all` fit their shares.
    pub fn fits(self, all: u64) -> bool {
        all >> self.bits == 0
    }

    fn unpack(self, key: u64, subject: &Subject) -> Vec<Word> {
        let value = |(slot, source): (usize, &Source)| match source {
            Source::Constant(word) => *word,
            _ => Word::Int((key >> self.shift(slot) & ((1 << self.bits) - 1)) as i64),
        };
        subject.sources.iter().enumerate().map(value).collect()
    }
}

/// What one core has counted in one trial.
#[derive(Default)]
pub struct Tally {
    keys: FxHashMap<u64, u64>,
    states: FxHashMap<Vec<Word>, u64>,
}

impl Tally {
    /// Counts packed states. Neighbours mostly end alike, so they are counted in runs.
    pub fn count_keys(&mut self, keys: &[u64]) {
        for run in keys.chunk_by(|a, b| a == b) {
            *self.keys.entry(run[0]).or_default() += run.len() as u64;
        }
    }

    /// Counts a state that does not pack.
    pub fn count_state(&mut self, state: &[Word]) {
        match self.states.get_mut(state) {
            Some(count) => *count += 1,
            None => _ = self.states.insert(state.to_vec(), 1),
        }
    }
}

/// A state that a team has seen.
pub struct Seen {
    /// The view of every slot.
    pub state: Vec<Word>,
    pub count: u64,
    /// Whether the condition asks about it.
    pub target: bool,
    interest: Interest,
}

/// All that a team has seen, numbered in the order of first sight.
#[derive(Default)]
pub struct Histogram {
    pub seen: Vec<Seen>,
    /// The SC states among them, as logs show them.
    pub sc_seen: FxHashSet<Vec<Value>>,
    by_key: FxHashMap<u64, usize>,
    by_state: FxHashMap<Vec<Word>, usize>,
}

impl Histogram {
    /// Empties a core's tally into this, and lists what it held.
    pub fn absorb(
        &mut self,
        tally: &mut Tally,
        packing: Packing,
        job: &Job,
        news: &mut Vec<(usize, u64, Interest)>,
    ) {
        for (key, count) in tally.keys.drain() {
            let number = self.by_key.get(&key).copied().unwrap_or_else(|| {
                let number = self.number(packing.unpack(key, job.subject), job);
                *self.by_key.entry(key).or_insert(number)
            });
            news.push(self.add(number, count));
        }
        for (state, count) in tally.states.drain() {
            let number = self.number(state, job);
            news.push(self.add(number, count));
        }
    }

    fn add(&mut self, number: usize, count: u64) -> (usize, u64, Interest) {
        self.seen[number].count += count;
        (number, count, self.seen[number].interest)
    }

    fn number(&mut self, mut state: Vec<Word>, job: &Job) -> usize {
        let program = &job.subject.program;
        state
            .iter_mut()
            .zip(&program.slots)
            .for_each(|(word, slot)| *word = slot.view(*word));
        *self.by_state.entry(state).or_insert_with_key(|state| {
            let kept = program.keeps(state);
            let target = kept && job.subject.is_target(state);
            let weak = job
                .sc_states
                .map(|states| kept && !states.contains(&program.values(state)));
            self.sc_seen
                .extend((kept && weak == Some(false)).then(|| program.values(state)));
            let interest = match (target, weak) {
                (true, None | Some(true)) => Interest::Target,
                (true, Some(false)) if job.settings.until_seen => Interest::Target,
                (false, Some(true)) => Interest::Weak,
                _ => Interest::Ordinary,
            };
            self.seen.push(Seen {
                state: state.clone(),
                count: 0,
                target,
                interest,
            });
            self.seen.len() - 1
        })
    }
}
