//! The locations and values of the execution that a cycle describes.

use crate::cycle::Cycle;
use crate::edge::Kind;
use litmuskit_arch::vocabulary::{Combine, Dir, RmwKind, Vocabulary};
use smallvec::SmallVec;

/// Values stay below this, so that they fit every type and every architecture's constants.
const VALUE_LIMIT: i64 = 128;

/// What a location starts with if an atomic operation has to clear bits in it.
const BITS_TO_CLEAR: i64 = 0x70;

/// When a test gets extra reads, whose values show the order of writes to a location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Observers {
    /// Never: a cycle with three writes to a location has no test.
    #[default]
    Avoid,
    /// A thread for each location with three writes or more. A final value tells the order of two.
    Accept,
    /// A thread for each location with two writes or more.
    Force,
    /// No threads: a thread that writes reads, at its end, the write that comes next.
    Local,
}

/// Why no condition can witness a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unobservable {
    /// Observers were not allowed.
    #[error(
        "a location has three writes or more, whose order only an observer can show (-obs accept adds one)"
    )]
    NeedsObserver,
    /// The operations commute, and neither returns a value.
    #[error(
        "a location has two atomic operations that return nothing, so no state shows their order"
    )]
    BlindOperations,
    /// The values have run out.
    #[error("the writes to a location cannot all be given different values")]
    NoValue,
}

/// One access of a cycle.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Event {
    pub location: usize,
    /// What it reads or writes.
    pub value: i64,
    /// For a write, the operand that makes its instruction write `value`.
    pub operand: i64,
}

/// One location of a cycle.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub initial: i64,
    /// Its writes in coherence order, as indices into the events.
    pub writes: SmallVec<[usize; 4]>,
}

/// The execution that a cycle describes. Event `i` is the source of edge `i`.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub events: SmallVec<[Event; 16]>,
    pub locations: SmallVec<[Location; 8]>,
}

impl Observers {
    /// Whether a cycle has a test with these observers.
    pub fn suffice_for(self, cycle: &Cycle, words: &Vocabulary) -> bool {
        Witness::of(cycle, words, self).is_ok()
    }
}

impl Witness {
    pub fn of(
        cycle: &Cycle,
        words: &Vocabulary,
        observers: Observers,
    ) -> Result<Self, Unobservable> {
        let edges = cycle.edges();
        let operation =
            |write: usize| match edges[write.checked_sub(1).unwrap_or(edges.len() - 1)].kind {
                Kind::Rmw(id) => Some(words.rmws[usize::from(id.0)].kind),
                _ => None,
            };
        let combine = |write: usize| match operation(write)? {
            RmwKind::Fetch(combine) | RmwKind::Blind(combine) => Some(combine),
            _ => None,
        };
        let mut witness = Self {
            events: smallvec::smallvec![Event::default(); edges.len()],
            locations: SmallVec::new(),
        };
        for (location, accesses) in cycle.accesses_by_location().enumerate() {
            let writes: SmallVec<[usize; 4]> = accesses
                .clone()
                .filter(|i| edges[*i].source.dir == Dir::W)
                .collect();
            if writes.len() > 2 && observers == Observers::Avoid {
                return Err(Unobservable::NeedsObserver);
            }
            if writes
                .iter()
                .filter(|write| matches!(operation(**write), Some(RmwKind::Blind(_))))
                .count()
                > 1
            {
                return Err(Unobservable::BlindOperations);
            }
            let initial = if writes
                .iter()
                .any(|write| combine(*write) == Some(Combine::Clear))
            {
                BITS_TO_CLEAR
            } else {
                0
            };
            let (mut value, mut used) = (initial, 1u128 << initial);
            for access in accesses {
                let mut operand = 0;
                if edges[access].source.dir == Dir::W {
                    let unused = (initial..VALUE_LIMIT)
                        .chain((1..initial).rev())
                        .filter(|new| used >> new & 1 == 0);
                    let mut reachable = unused
                        .filter_map(|new| Some((new, operand_for(combine(access), value, new)?)));
                    (value, operand) = reachable.next().ok_or(Unobservable::NoValue)?;
                    used |= 1 << value;
                }
                witness.events[access] = Event {
                    location,
                    value,
                    operand,
                };
            }
            witness.locations.push(Location { initial, writes });
        }
        Ok(witness)
    }
}

/// The operand with which an operation turns `old` into `new`, if there is one.
fn operand_for(combine: Option<Combine>, old: i64, new: i64) -> Option<i64> {
    match combine {
        None => Some(new),
        Some(Combine::Add) => (new > old).then_some(new - old),
        Some(Combine::Xor) => Some(old ^ new),
        Some(Combine::Set) => (old & new == old).then_some(old ^ new),
        Some(Combine::Clear) => (old & new == new).then_some(old ^ new),
    }
}
