//! What can be wrong with an execution.

use crate::{Error, EventId, ThreadStep};
use litmuskit_arch::Program;
use litmuskit_arch::ir::{Op, StopReason, Word};
use litmuskit_format::Name;

/// What is wrong with an execution. Events are those of its [`Execution`](crate::Execution).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A thread stops, as at an assertion that is false.
    Stop {
        /// Where.
        place: ThreadStep,
        /// Why.
        reason: StopReason,
        /// What more there is to say, for some reasons.
        value: Word,
    },
    /// A thread accesses, or frees, what is no object.
    BadPointer {
        /// Where.
        place: ThreadStep,
        /// The pointer.
        address: Word,
        /// Whether it points into an object, but is no multiple of the access's size.
        is_misaligned: bool,
    },
    /// These two accesses race.
    Race([EventId; 2]),
    /// An object is accessed, and its allocation does not happen before that.
    BeforeAllocation {
        /// The start of its life.
        allocation: EventId,
        /// The access.
        access: EventId,
    },
    /// An object is accessed, and that does not happen before its life ends.
    AfterEnd {
        /// The access.
        access: EventId,
        /// The end of its life.
        end: EventId,
    },
    /// These two events free one object.
    FreedTwice([EventId; 2]),
    /// This read takes a value that nothing has written, and does more than to copy it.
    UnsetRead(EventId),
    /// The model raises some other flag.
    Flag {
        /// The name of its check.
        name: Name,
        /// Events that it is about.
        events: Vec<EventId>,
    },
    /// Threads wait for ever at these steps, and all the others have finished.
    Hang(Vec<ThreadStep>),
    /// It is of the kind that is not wanted, as by its final state.
    Outcome,
}

/// A fault at which a thread has ended.
pub(crate) struct EndFault {
    pub place: ThreadStep,
    /// Why it has stopped, unless that is at a bad pointer.
    pub reason: Option<StopReason>,
    /// The pointer, or the value of the step that stops it.
    pub value: Word,
}

impl EndFault {
    /// Whether its pointer is inside a location, but is no multiple of the size of the access.
    pub fn is_misaligned(&self, program: &Program) -> bool {
        let Word::Address(loc, offset) = self.value else {
            return false;
        };
        let access = self.place.of(program).op.access();
        let Some(width) = access.and_then(|access| access.width) else {
            return false;
        };
        let size = i64::from(program.locations[loc.index()].size());
        (0..size).contains(&offset) && offset % i64::from(width.bytes()) != 0
    }

    /// As the finding of a check.
    pub fn as_fault(&self, program: &Program) -> Fault {
        match self.reason {
            Some(reason) => Fault::Stop {
                place: self.place,
                reason,
                value: self.value,
            },
            None => Fault::BadPointer {
                place: self.place,
                address: self.value,
                is_misaligned: self.is_misaligned(program),
            },
        }
    }

    /// As the reason why a simulation has no answer.
    pub fn as_error(&self, program: &Program) -> Error {
        let thread = self.place.thread;
        let step = self.place.of(program);
        let what = match self.reason {
            Some(reason) => reason.words(),
            None if matches!(step.op, Op::Lifetime { .. }) => "frees what was not allocated",
            None => {
                return Error::WildPointer {
                    thread,
                    span: step.span,
                    address: program.value(self.value).to_string(),
                    misaligned: self.is_misaligned(program),
                };
            }
        };
        Error::Stopped {
            thread,
            span: step.span,
            what,
        }
    }
}
