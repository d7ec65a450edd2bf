//! The locations and values of the execution that a cycle describes.

use crate::cycle::Cycle;
use crate::edge::{Edge, EdgeKind};
use crate::part::Part;
use litmuskit_arch::ByteOrder;
use litmuskit_arch::vocabulary::{Combine, Dir, RmwKind, Vocabulary};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Values stay below this, so that they fit every type and every architecture's constants.
pub(crate) const VALUE_LIMIT: i64 = 128;

/// A final value tells the order of this many writes to a location. More need an observer.
const MOST_UNOBSERVED_WRITES: usize = 2;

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
        "a location has three writes or more, whose order only an observer can show (-obs accept \
         adds one)"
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
pub(crate) struct CycleAccess {
    /// The index of its location.
    pub location: usize,
    /// What it reads or writes.
    pub value: i64,
    /// What its whole location then holds. That is the same, unless it touches only a part.
    pub contents: i64,
    /// For a write, the operand that makes its instruction write `value`.
    pub operand: i64,
}

/// One location of a cycle.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub initial: i64,
    /// Its accesses, in the order in which they take effect.
    pub accesses: SmallVec<[usize; 4]>,
    /// Its writes in coherence order, as indices into the accesses.
    pub writes: SmallVec<[usize; 4]>,
}

/// The execution that a cycle describes. Access `i` is the source of edge `i`.
#[derive(Clone, Debug)]
pub(crate) struct CycleExecution {
    pub accesses: SmallVec<[CycleAccess; 16]>,
    pub locations: SmallVec<[Location; 8]>,
}

impl Observers {
    /// From how many writes on a location's order is shown by extra reads, and not by its final
    /// value.
    pub(crate) fn least_observed_writes(self) -> usize {
        match self {
            Self::Force | Self::Local => 2,
            Self::Avoid | Self::Accept => MOST_UNOBSERVED_WRITES + 1,
        }
    }

    /// Whether a cycle has a test with these observers.
    pub fn suffice_for(self, cycle: &Cycle, words: &Vocabulary) -> bool {
        // The order of bytes changes values, but not whether there are any.
        CycleExecution::of(cycle, words, self, ByteOrder::Little).is_ok()
    }
}

impl CycleExecution {
    pub fn of(
        cycle: &Cycle,
        words: &Vocabulary,
        observers: Observers,
        byte_order: ByteOrder,
    ) -> Result<Self, Unobservable> {
        let edges = cycle.edges();
        let mut execution = Self {
            accesses: smallvec![CycleAccess::default(); edges.len()],
            locations: SmallVec::new(),
        };
        for accesses in cycle.accesses_by_location() {
            let is_write = |&access: &usize| edges[access].source.dir == Dir::W;
            let writes: SmallVec<_> = accesses.clone().filter(is_write).collect();
            if writes.len() > MOST_UNOBSERVED_WRITES && observers == Observers::Avoid {
                return Err(Unobservable::NeedsObserver);
            }
            let operation_of = |write: usize| atomic_operation(edges, write, words);
            let initial = initial_value(writes.iter().filter_map(|&write| operation_of(write)))?;

            // Each write gives the location a new value, and each read returns the latest.
            let lanes = cycle
                .mixed_width()
                .map_or(1, |width| width.bytes() as usize);
            let mut history = ValueHistory::new(initial, lanes, byte_order);
            let initial = history.value(0..lanes);
            for access in accesses.clone() {
                let touched = edges[access].source.part.map_or(0..lanes, Part::bytes);
                let mut operand = 0;
                if is_write(&access) {
                    let combine = operation_of(access).and_then(RmwKind::combination);
                    operand = history.write(touched.clone(), combine)?;
                }
                execution.accesses[access] = CycleAccess {
                    location: execution.locations.len(),
                    value: history.value(touched),
                    contents: history.value(0..lanes),
                    operand,
                };
            }
            execution.locations.push(Location {
                initial,
                accesses: accesses.collect(),
                writes,
            });
        }
        Ok(execution)
    }
}

/// The atomic operation that a write of a cycle is the second half of, if any.
fn atomic_operation(edges: &[Edge], write: usize, words: &Vocabulary) -> Option<RmwKind> {
    let arriving = write.checked_sub(1).unwrap_or(edges.len() - 1);
    match edges[arriving].kind {
        EdgeKind::Rmw(rmw) => Some(rmw.look_up(words).kind),
        _ => None,
    }
}

/// What a location with these atomic operations starts with. It fails if their order cannot show.
fn initial_value(operations: impl Iterator<Item = RmwKind>) -> Result<i64, Unobservable> {
    let mut initial = 0;
    let mut has_blind = false;
    for operation in operations {
        let is_blind = matches!(operation, RmwKind::Blind(_));
        if is_blind && has_blind {
            return Err(Unobservable::BlindOperations);
        }
        has_blind |= is_blind;
        if operation.combination() == Some(Combine::Clear) {
            initial = BITS_TO_CLEAR;
        }
    }
    Ok(initial)
}

/// The values that one location has had. With mixed sizes each byte is a *lane*, and a write gives
/// all those that it touches the same new value. Otherwise the location is one lane.
struct ValueHistory {
    initial: i64,
    lanes: SmallVec<[i64; 8]>,
    byte_order: ByteOrder,
    /// A bit for each value that some lane has had.
    used: u128,
}

impl ValueHistory {
    fn new(initial: i64, lanes: usize, byte_order: ByteOrder) -> Self {
        Self {
            initial,
            lanes: smallvec![initial; lanes],
            byte_order,
            used: 1 << initial,
        }
    }

    /// What a read of some lanes gives.
    fn value(&self, touched: Range<usize>) -> i64 {
        self.number(&self.lanes[touched])
    }

    /// The number that has these bytes, from the lowest address on.
    fn number(&self, bytes: &[i64]) -> i64 {
        let append = |number: i64, byte: &i64| (number << 8) | byte;
        match self.byte_order {
            ByteOrder::Little => bytes.iter().rev().fold(0, append),
            ByteOrder::Big => bytes.iter().fold(0, append),
        }
    }

    /// Moves some lanes on to the first unused value that a write can give, and gives the operand
    /// for that. Values are tried upwards from the initial one, and then downwards.
    fn write(
        &mut self,
        touched: Range<usize>,
        combine: Option<Combine>,
    ) -> Result<i64, Unobservable> {
        let upwards = self.initial..VALUE_LIMIT;
        let downwards = (1..self.initial).rev();
        for value in upwards.chain(downwards) {
            let bit = 1 << value;
            if self.used & bit != 0 {
                continue;
            }
            // No operand makes a lane overflow, so each lane can be worked out by itself.
            let olds = self.lanes[touched.clone()].iter();
            let operands = olds.map(|&old| operand_for(combine, old, value));
            if let Some(operands) = operands.collect::<Option<SmallVec<[i64; 8]>>>() {
                self.lanes[touched].fill(value);
                self.used |= bit;
                return Ok(self.number(&operands));
            }
        }
        Err(Unobservable::NoValue)
    }
}

/// The operand with which an operation turns `old` into `new`, if there is one.
fn operand_for(combine: Option<Combine>, old: i64, new: i64) -> Option<i64> {
    match combine {
        None => Some(new),
        Some(Combine::Add) => (new > old).then_some(new - old),
        Some(Combine::Subtract) => (new < old).then_some(old - new),
        Some(Combine::Xor) => Some(old ^ new),
        Some(Combine::Set) => (old & new == old).then_some(old ^ new),
        Some(Combine::Clear) => (old & new == new).then_some(old ^ new),
    }
}
