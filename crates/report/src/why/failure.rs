//! Puts the finding of a check into words: what is wrong, and the story of how that comes about.

use super::Narrator;
use super::story::{Beat, SourceLine, Story, thread_label, value_in_c};
use crate::picture::final_state;
use itertools::Itertools;
use litmuskit_arch::Duration;
use litmuskit_arch::ir::{Caption, Op, StopReason, Word};
use litmuskit_sim::{EventId, Execution, Fault, Finding, ThreadStep};
use serde::Serialize;
use std::fmt;

/// The kinds of fault, as JSON names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each is the name of a fault")]
pub enum FailureKind {
    Assertion,
    Abort,
    DivisionByZero,
    BadPointer,
    Race,
    AccessBeforeAllocation,
    UseAfterFree,
    UseAfterEnd,
    DoubleFree,
    UninitialisedRead,
    Flag,
    Hang,
    Outcome,
}

/// What is wrong with a program.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// Its kind.
    pub kind: FailureKind,
    /// A few words for it: `a data race on shared`.
    pub summary: String,
    /// The lines that are at fault.
    pub places: Vec<SourceLine>,
    /// An execution that has it, with those marked.
    pub story: Story,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        if !self.places.is_empty() {
            write!(f, ", at {}", self.places.iter().join(" and "))?;
        }
        write!(f, "\n{}", self.story)
    }
}

/// A fault in words, before the story is told.
struct Account {
    kind: FailureKind,
    summary: String,
    /// The events that are at fault.
    events: Vec<EventId>,
    /// What threads do at fault after their last events.
    endings: Vec<(ThreadStep, String)>,
}

impl Account {
    fn of_events(kind: FailureKind, summary: String, events: &[EventId]) -> Self {
        Self {
            kind,
            summary,
            events: events.to_vec(),
            endings: Vec::new(),
        }
    }

    fn of_ending(kind: FailureKind, summary: String, place: ThreadStep, action: String) -> Self {
        Self {
            endings: vec![(place, action)],
            ..Self::of_events(kind, summary, &[])
        }
    }
}

impl Narrator<'_> {
    /// A finding, in words.
    pub fn failure(self, finding: &Finding) -> Failure {
        let execution = &finding.execution;
        let account = self.account(&finding.fault, execution);
        let mut story = self.story(execution, &account.events);
        for (place, action) in account.endings {
            story.0.push(Beat {
                thread: thread_label(self.program, place.thread),
                place: self.source_line(place.of(self.program).span),
                action,
                source: None,
                is_out_of_order: false,
                is_at_fault: true,
            });
        }
        let mut places = Vec::new();
        for beat in story.0.iter().filter(|beat| beat.is_at_fault) {
            if !places.contains(&beat.place) {
                places.push(beat.place.clone());
            }
        }
        Failure {
            kind: account.kind,
            summary: account.summary,
            places,
            story,
        }
    }

    fn account(self, fault: &Fault, execution: &Execution) -> Account {
        let memory = |event: EventId| {
            execution.events[event]
                .place(self.program)
                .unwrap_or_default()
        };
        match *fault {
            Fault::Stop { place, reason, .. } => self.stop(place, reason),
            Fault::BadPointer {
                place,
                address,
                is_misaligned,
            } => self.bad_pointer(place, address, is_misaligned),
            Fault::Race(accesses) => {
                let summary = format!("a data race on {}", memory(accesses[0]));
                Account::of_events(FailureKind::Race, summary, &accesses)
            }
            Fault::BeforeAllocation { allocation, access } => {
                let summary = format!(
                    "an access to {} that its allocation does not happen before",
                    memory(access)
                );
                Account::of_events(
                    FailureKind::AccessBeforeAllocation,
                    summary,
                    &[allocation, access],
                )
            }
            Fault::AfterEnd { access, end } => {
                let object = execution.events[end]
                    .life_of
                    .and_then(|loc| self.program.locations[loc.index()].object.as_ref());
                let (kind, end_of_life) = match object.map(|object| object.duration) {
                    Some(Duration::Allocated) => (FailureKind::UseAfterFree, "it is freed"),
                    _ => (FailureKind::UseAfterEnd, "its block is left"),
                };
                let summary = format!(
                    "a use of {} that does not happen before {end_of_life}",
                    memory(access)
                );
                Account::of_events(kind, summary, &[access, end])
            }
            Fault::FreedTwice(ends) => {
                let summary = format!("{} is freed twice", memory(ends[0]));
                Account::of_events(FailureKind::DoubleFree, summary, &ends)
            }
            Fault::UnsetRead(read) => {
                let summary = format!("a read of {}, which is uninitialised", memory(read));
                Account::of_events(FailureKind::UninitialisedRead, summary, &[read])
            }
            Fault::Flag {
                ref name,
                ref events,
            } => Account::of_events(
                FailureKind::Flag,
                format!("the model raises the flag {name}"),
                events,
            ),
            Fault::Hang(ref places) => self.endless_wait(places),
            Fault::Outcome => {
                let state = final_state(self.program, execution);
                let summary = format!("the outcome {state} can happen");
                Account::of_events(FailureKind::Outcome, summary, &[])
            }
        }
    }

    /// What the text calls the thing that a step is about, if it has a name.
    fn subject_of(self, place: ThreadStep) -> Option<String> {
        place
            .of(self.program)
            .caption
            .name()
            .map(ToString::to_string)
    }

    fn stop(self, place: ThreadStep, reason: StopReason) -> Account {
        let subject = self.subject_of(place);
        let (kind, summary) = match (reason, subject) {
            (StopReason::Assertion, _) => (FailureKind::Assertion, "a false assertion".into()),
            (StopReason::UnsetVariable, name) => {
                let name = name.unwrap_or_else(|| "a variable".into());
                (
                    FailureKind::UninitialisedRead,
                    format!("a read of {name}, which is uninitialised"),
                )
            }
            (StopReason::DivisionByZero, _) => {
                (FailureKind::DivisionByZero, "a division by zero".into())
            }
            (StopReason::NullCall, _) => (
                FailureKind::BadPointer,
                "a call through a null pointer".into(),
            ),
            _ => (FailureKind::Abort, format!("a thread {}", reason.words())),
        };
        let span = place.of(self.program).span;
        let file = self.source.file_at(span);
        let rest_of_line = file.text[file.range_of(span).start..].lines().next();
        let action = format!(
            "{}: {}",
            reason.words(),
            rest_of_line.unwrap_or_default().trim()
        );
        Account::of_ending(kind, summary, place, action)
    }

    fn bad_pointer(self, place: ThreadStep, address: Word, is_misaligned: bool) -> Account {
        let step = place.of(self.program);
        let pointer = value_in_c(self.program, address);
        let subject = self.subject_of(place).unwrap_or_else(|| "memory".into());
        let is_free = matches!(step.op, Op::Lifetime { .. });
        let summary = if is_free {
            "a pointer is freed that no allocation has returned"
        } else if address == Word::Int(0) {
            "an access through a null pointer"
        } else if is_misaligned {
            "an access that is not aligned"
        } else {
            "an access outside every object"
        };
        let action = if is_free {
            format!("frees {subject}, which is {pointer}")
        } else {
            format!("accesses {subject} at the address {pointer}")
        };
        Account::of_ending(FailureKind::BadPointer, summary.into(), place, action)
    }

    fn endless_wait(self, places: &[ThreadStep]) -> Account {
        let waits = places
            .iter()
            .map(|&place| (place, self.waiting_in(place)))
            .collect_vec();
        // A thread that waits for another to start it, or to end, is held up only by that one.
        let is_held_up =
            |caption: &Caption| matches!(caption, Caption::AwaitsStart | Caption::Joins);
        let has_cause = waits.iter().any(|(_, caption)| !is_held_up(caption));
        let mut endings = Vec::new();
        for (place, caption) in waits {
            let action = match caption {
                _ if has_cause && is_held_up(&caption) => continue,
                Caption::AwaitsStart => continue,
                Caption::Joins => "waits for ever to join a thread".into(),
                Caption::Locks(mutex) => format!("waits for ever to lock {mutex}"),
                _ => "waits for ever".into(),
            };
            endings.push((place, action));
        }
        Account {
            endings,
            ..Account::of_events(FailureKind::Hang, "a hang".into(), &[])
        }
    }

    /// The caption of the last access before the jump at which a thread waits.
    fn waiting_in(self, place: ThreadStep) -> Caption {
        let steps = &self.program.threads[place.thread.index()].steps[..=place.step];
        let access = steps.iter().rfind(|step| step.op.access().is_some());
        let own = access.filter(|access| access.span == place.of(self.program).span);
        own.map(|access| access.caption.clone()).unwrap_or_default()
    }
}
