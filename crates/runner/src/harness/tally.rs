//! Counts final states. Nearly always every value is small, and a whole state packs into one word,
//! its *key*.

use litmuskit_arch::ir::Word;
use litmuskit_emit::{Prepared, SlotSource};
use litmuskit_format::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Job;
use crate::tune::{Interest, Sighting};

/// The most bits that a slot gets in a key. An address must never fit, since it differs from one
/// instance to the next.
const MOST_SLOT_BITS: usize = 16;

/// How a state's values share the bits of a key.
#[derive(Clone, Copy)]
pub struct Packing {
    /// The share of each.
    bits: usize,
}

impl Packing {
    /// Equal shares for the slots of a test.
    pub fn new(prepared: &Prepared) -> Packing {
        let slots = prepared.sources.len().max(1);
        Packing {
            bits: MOST_SLOT_BITS.min(u64::BITS as usize / slots),
        }
    }

    /// Where a slot is in a key.
    pub fn shift(self, slot: usize) -> usize {
        slot * self.bits
    }

    /// Whether values fit their shares, given the union of their bits.
    pub fn fits(self, union: u64) -> bool {
        union >> self.bits == 0
    }

    fn unpack(self, key: u64, prepared: &Prepared) -> Vec<Word> {
        let mask = (1 << self.bits) - 1;
        let mut state = Vec::with_capacity(prepared.sources.len());
        for (slot, source) in prepared.sources.iter().enumerate() {
            state.push(match source {
                SlotSource::Constant(word) => *word,
                _ => Word::Int(((key >> self.shift(slot)) & mask) as i64),
            });
        }
        state
    }
}

/// What one core has counted in one trial.
#[derive(Default)]
pub struct CoreTally {
    keys: FxHashMap<u64, u64>,
    /// The states that do not pack.
    states: FxHashMap<Vec<Word>, u64>,
}

impl CoreTally {
    /// Counts packed states. Neighbours mostly end alike, so they are counted in runs.
    pub fn count_keys(&mut self, keys: &[u64]) {
        for run in keys.chunk_by(|key, next| key == next) {
            *self.keys.entry(run[0]).or_default() += run.len() as u64;
        }
    }

    /// Counts a state that does not pack.
    pub fn count_state(&mut self, state: &[Word]) {
        if let Some(count) = self.states.get_mut(state) {
            *count += 1;
        } else {
            self.states.insert(state.to_vec(), 1);
        }
    }
}

/// A state that a team has seen.
pub struct SeenState {
    /// The view of every slot.
    pub state: Vec<Word>,
    pub count: u64,
    /// Whether the condition asks about it.
    pub is_target: bool,
    interest: Interest,
}

/// All that a team has seen.
#[derive(Default)]
pub struct Histogram {
    /// In the order of first sight. A state's index here is its *number*.
    pub seen: Vec<SeenState>,
    /// The SC states among them, as logs show them.
    pub sc_seen: FxHashSet<Vec<Value>>,
    numbers_by_key: FxHashMap<u64, usize>,
    numbers_by_state: FxHashMap<Vec<Word>, usize>,
}

impl Histogram {
    /// Empties a core's tally into this, and adds what it held to `sightings`.
    pub fn absorb(
        &mut self,
        tally: &mut CoreTally,
        packing: Packing,
        job: &Job,
        sightings: &mut Vec<Sighting>,
    ) {
        for (key, count) in tally.keys.drain() {
            let number = self.number_of_key(key, packing, job);
            sightings.push(self.add(number, count));
        }
        for (state, count) in tally.states.drain() {
            let number = self.number_of_state(state, job);
            sightings.push(self.add(number, count));
        }
    }

    fn add(&mut self, number: usize, count: u64) -> Sighting {
        let seen = &mut self.seen[number];
        seen.count += count;
        Sighting {
            state: number,
            count,
            interest: seen.interest,
        }
    }

    fn number_of_key(&mut self, key: u64, packing: Packing, job: &Job) -> usize {
        if let Some(&number) = self.numbers_by_key.get(&key) {
            return number;
        }
        let number = self.number_of_state(packing.unpack(key, job.prepared), job);
        self.numbers_by_key.insert(key, number);
        number
    }

    /// The number of a state whose words are as they were read. A new one is added, with no count.
    fn number_of_state(&mut self, mut state: Vec<Word>, job: &Job) -> usize {
        let program = &job.prepared.program;
        for (word, slot) in state.iter_mut().zip(&program.slots) {
            *word = slot.view(*word);
        }
        if let Some(&number) = self.numbers_by_state.get(&state) {
            return number;
        }

        let mut is_target = false;
        let mut interest = Interest::Ordinary;
        if program.keeps(&state) {
            let values = program.values(&state);
            let is_sc = job.sc_states.map(|states| states.contains(&values));
            is_target = job.prepared.is_target(&state);
            interest = match (is_target, is_sc) {
                // A target that an interleaving explains is worth seeking only to end the run.
                (true, Some(true)) if !job.settings.until_seen => Interest::Ordinary,
                (true, _) => Interest::Target,
                (false, Some(false)) => Interest::Weak,
                (false, _) => Interest::Ordinary,
            };
            if is_sc == Some(true) {
                self.sc_seen.insert(values);
            }
        }

        let number = self.seen.len();
        self.numbers_by_state.insert(state.clone(), number);
        self.seen.push(SeenState {
            state,
            count: 0,
            is_target,
            interest,
        });
        number
    }
}
