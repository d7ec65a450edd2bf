//! What a simulation gives, and how that becomes the entry of a log.

use crate::CodePoint;
use itertools::Itertools;
use litmuskit_arch::ir::Word;
use litmuskit_arch::{Program, Test};
use litmuskit_format::Name;
use litmuskit_format::log::{Origin, Record, Row};

/// With fewer states than this, their rows are simply sorted.
const MANY_STATES: usize = 256;

/// What a model allows a test to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Its final states, in no particular order.
    pub states: Vec<AllowedState>,
    /// The flags that some execution raises, in order.
    pub flags: Vec<Name>,
    /// A loop whose bound was reached. If there is one, there may be more states.
    pub cut: Option<CodePoint>,
    /// The places where a thread can wait for ever, in order: the jump that closes a loop, or a
    /// call to take a lock.
    pub hangs: Vec<CodePoint>,
    /// Whether the deadline passed first. Then all that is listed is allowed, but there may be more
    /// of everything, and there is no verdict.
    pub is_partial: bool,
    /// A conditional store to other bytes than were reserved. Here it always fails, but a processor
    /// whose reservations cover more may let it succeed, and so show more states.
    pub stray_store: Option<CodePoint>,
}

/// A final state that a model allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedState {
    /// The words of the program's shown slots.
    pub words: Box<[Word]>,
    /// How many executions were counted for it.
    pub count: u64,
}

impl Outcome {
    /// The entry of a log for it. `program` is `test`, lowered.
    pub fn record(&self, test: &Test, program: &Program) -> Record {
        let row = |state: &AllowedState| Row {
            values: program.values(&state.words),
            count: state.count,
            satisfies: program.satisfies(&state.words),
        };
        let mut rows: Vec<Row> = nearly_in_order(&self.states).map(row).collect();
        rows.sort_unstable_by(|a, b| a.values.cmp(&b.values));

        let mut record = Record::new(test, Origin::Model, program.places(), rows);
        record.flags = self.flags.clone();
        record.cut = self.cut.is_some();
        record.is_partial = self.is_partial;
        if let Some(store) = self.stray_store {
            let thread = store.thread.to_string();
            record.info.push((Record::STRAY_STORE.into(), thread));
        }
        record
    }
}

/// The numbers that one slot holds in all the states of a test.
struct SlotRange {
    least: i64,
    /// How many bits the distance from that takes.
    bits: u32,
}

impl SlotRange {
    /// Nothing, if the slot holds anything but numbers.
    fn of(states: &[AllowedState], slot: usize) -> Option<Self> {
        let mut least = i64::MAX;
        let mut greatest = i64::MIN;
        for state in states {
            let Word::Int(number) = state.words[slot] else {
                return None;
            };
            least = least.min(number);
            greatest = greatest.max(number);
        }
        let bits = u64::BITS - greatest.abs_diff(least).leading_zeros();
        Some(Self { least, bits })
    }
}

/// Some states, in the order of as many of their first numbers as fit in one word.
///
/// To compare two rows is slow, since their values lie all over memory. But rows that are in order
/// already take only one comparison each to sort.
fn nearly_in_order(states: &[AllowedState]) -> impl Iterator<Item = &AllowedState> {
    let mut ordered = states.iter().collect_vec();
    if states.len() < MANY_STATES {
        return ordered.into_iter();
    }
    let mut ranges = Vec::new();
    let mut room = u128::BITS;
    for slot in 0..states[0].words.len() {
        let Some(range) = SlotRange::of(states, slot).filter(|range| range.bits <= room) else {
            break;
        };
        room -= range.bits;
        ranges.push(range);
    }
    ordered.sort_by_cached_key(|state| {
        let mut key: u128 = 0;
        for (range, word) in ranges.iter().zip(&state.words) {
            if let Word::Int(number) = word {
                key = (key << range.bits) | u128::from(number.abs_diff(range.least));
            }
        }
        key
    });
    ordered.into_iter()
}
