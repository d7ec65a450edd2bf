//! Puts a hang into words: who waits where, and on what.

use super::{Link, Narrator, Step, Witness};
use itertools::Itertools;
use litmuskit_format::ThreadId;
use litmuskit_sim::{CodePoint, EventId, Execution, Hang};
use serde::Serialize;
use std::ops::RangeInclusive;

/// An execution in which some threads wait for ever, and the others have finished.
#[derive(Clone, Debug, Serialize)]
pub struct HangReport {
    /// The threads that wait.
    pub waiting: Vec<Waiter>,
    /// What all the threads did. Each that waits in a loop ends with a round of it.
    pub witness: Witness,
    /// The cycle that makes that not sequentially consistent, if it is not.
    pub weak_cycle: Vec<Link>,
}

/// A thread that waits for ever.
#[derive(Clone, Debug, Serialize)]
pub struct Waiter {
    /// The thread.
    pub thread: ThreadId,
    /// The line of the jump that closes its loop, or of its call to take a lock.
    pub line: usize,
    /// The text there.
    pub code: String,
    /// Whether it is in a loop. If not, it waits for a lock.
    pub loops: bool,
    /// What it reads in each round.
    pub reads: Vec<RepeatedRead>,
}

/// A read that is made for ever.
#[derive(Clone, Debug, Serialize)]
pub struct RepeatedRead {
    /// The read.
    pub read: Step,
    /// The write that it reads from.
    pub source: Option<Step>,
}

impl Narrator<'_> {
    /// A hang, in words.
    pub fn hang(self, hang: &Hang) -> HangReport {
        let execution = &hang.execution;
        let waiting = hang.waiting.iter().sorted();
        HangReport {
            waiting: waiting
                .map(|&place| self.waiter(execution, place))
                .collect(),
            witness: self.witness(execution, &[]),
            weak_cycle: self.links(execution, &execution.sc_cycle()),
        }
    }

    fn waiter(self, execution: &Execution, place: CodePoint) -> Waiter {
        let body = self.loop_closed_at(place);
        let mut reads = Vec::new();
        if let Some(body) = &body {
            for read in reads_of_last_round(execution, place.thread, body) {
                let source = execution.events[read].source;
                reads.push(RepeatedRead {
                    read: self.step(execution, read),
                    source: source.map(|write| self.step(execution, write)),
                });
            }
        }
        let mut span = place.span;
        // The jump of a loop in C has only the loop's keyword.
        if body.is_some() && self.program.machine_registers == 0 {
            let file = self.source.file_at(span);
            let after = file.text[file.range_of(span).end..].lines().next();
            span.end += after.unwrap_or_default().len() as u32;
        }
        Waiter {
            thread: place.thread,
            line: self.source.line(place.span),
            code: self.code(span),
            loops: body.is_some(),
            reads,
        }
    }

    /// The steps of the outermost loop that a jump at this place closes.
    fn loop_closed_at(self, place: CodePoint) -> Option<RangeInclusive<usize>> {
        let code = &self.program.threads[place.thread.index()];
        let closed_here = code
            .loops()
            .filter(|body| code.steps[*body.end()].span == place.span);
        closed_here.last()
    }
}

/// The reads among a thread's last events that make one pass through the `body` of a loop.
fn reads_of_last_round(
    execution: &Execution,
    thread: ThreadId,
    body: &RangeInclusive<usize>,
) -> Vec<EventId> {
    let own = execution
        .event_ids()
        .filter(|&id| execution.events[id].thread == Some(thread));
    let mut reads: Vec<EventId> = Vec::new();
    let mut later_step = *body.end();
    for id in own.collect_vec().into_iter().rev() {
        let event = &execution.events[id];
        let is_repeat = |&read: &EventId| {
            let later = &execution.events[read];
            later.step == event.step && later.extent == event.extent
        };
        let is_of_round = (*body.start()..=later_step).contains(&event.step);
        if !is_of_round || reads.iter().any(is_repeat) {
            break;
        }
        later_step = event.step;
        if event.kind.reads() {
            reads.push(id);
        }
    }
    reads.reverse();
    reads
}
