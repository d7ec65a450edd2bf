//! What a simulation gives, and how that becomes the entry of a log.

use crate::CodePoint;
use litmuskit_arch::ir::Word;
use litmuskit_arch::{Program, Test};
use litmuskit_format::Name;
use litmuskit_format::log::{Origin, Record, Row};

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
        let mut rows: Vec<Row> = self.states.iter().map(row).collect();
        // A search leaves its states nearly always in this order, so that this is one pass.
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
