//! Tells an execution as a story, in source lines and the program's own names.

use super::Narrator;
use itertools::Itertools;
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::ir::{Caption, LifeChange, Op, Step, Word};
use litmuskit_arch::{Duration, Program};
use litmuskit_format::{Span, ThreadId};
use litmuskit_sim::{Event, EventId, EventKind, Execution};
use serde::Serialize;
use std::fmt;

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceLine {
    /// The file's name.
    pub file: String,
    /// The line's number, from 1.
    pub line: usize,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.file, self.line))
    }
}

/// One thing that a thread does.
#[derive(Clone, Debug, Serialize)]
pub struct Beat {
    /// The thread: `main`, `worker#1`, `P0`.
    pub thread: String,
    /// Where it does it.
    #[serde(flatten)]
    pub place: SourceLine,
    /// What it does: `reads node->next = 0 (acquire)`.
    pub action: String,
    /// The number, from 1, of the beat of another thread whose write it reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<usize>,
    /// Whether it reads something other than the last write before it in the story.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_out_of_order: bool,
    /// Whether it is one of those that are at fault.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_at_fault: bool,
}

/// An execution as one beat after another.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Story(pub Vec<Beat>);

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest = |width: fn(&Beat) -> usize| self.0.iter().map(width).max().unwrap_or(0);
        let thread_width = widest(|beat| beat.thread.chars().count());
        let place_width = widest(|beat| beat.place.to_string().chars().count());
        for (number, beat) in (1..).zip(&self.0) {
            let mark = if beat.is_at_fault { '>' } else { ' ' };
            let Beat {
                thread,
                place,
                action,
                ..
            } = beat;
            write!(
                f,
                "  {mark} {number:3}  {thread:thread_width$}  {place:place_width$}  {action}"
            )?;
            if let Some(source) = beat.source {
                write!(f, ", from step {source}")?;
            }
            if beat.is_out_of_order {
                write!(f, ", which is not the latest write here")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// What a story calls a thread: by its function if it is one of a program, and else by its number.
pub fn thread_label(program: &Program, thread: ThreadId) -> String {
    let function = &program.threads[thread.index()].name;
    if program.threads[0].name != "main" {
        thread.to_string()
    } else if thread.index() == 0 {
        function.to_string()
    } else {
        format!("{function}#{}", thread.0)
    }
}

/// A value as C would write it: `3`, `&node#1`, `&nodes[2].next`.
pub(super) fn value_in_c(program: &Program, word: Word) -> String {
    let Word::Address(loc, offset) = word else {
        return program.value(word).to_string();
    };
    let location = &program.locations[loc.index()];
    let name = &location.name;
    if offset == 0 {
        return format!("&{name}");
    }
    let object = location.object.as_ref().zip(u32::try_from(offset).ok());
    match object.and_then(|(object, offset)| object.fields_at(offset).next()) {
        Some(field) => format!("&{name}{}", field.path),
        None => format!("&{name}{offset:+} bytes"),
    }
}

impl<'a> Narrator<'a> {
    /// The line on which some text starts.
    pub fn source_line(self, span: Span) -> SourceLine {
        SourceLine {
            file: self.source.file_at(span).name.to_owned(),
            line: self.source.line(span),
        }
    }

    fn step_of(self, event: &Event) -> Option<&'a Step> {
        Some(&self.program.threads[event.thread?.index()].steps[event.step])
    }

    /// What the text calls an event's memory, with the object's own name if that is another.
    pub(super) fn memory_of(self, event: &Event) -> String {
        let own = event.place(self.program).unwrap_or_default();
        match self.step_of(event).and_then(|step| step.caption.name()) {
            Some(name) if *name != own => format!("{name} [{own}]"),
            _ => own,
        }
    }

    /// An event's memory order in brackets, or else its tags if they are not those of C.
    fn manner_of(self, event: &Event) -> String {
        let tags = self.program.tag_names(event.tags).collect_vec();
        let mut orders = MemoryOrder::ALL.into_iter();
        if let Some(order) = orders.find(|order| tags.iter().any(|&tag| tag == order.tag())) {
            return format!(" ({})", order.word());
        }
        let is_plain = tags.iter().any(|&tag| tag == litmuskit_arch::c::NON_ATOMIC);
        if is_plain || tags.is_empty() {
            return String::new();
        }
        format!(" ({})", tags.iter().join(", "))
    }

    /// What an event does to the life of an object.
    fn life_action(self, event: &Event, change: LifeChange) -> String {
        let name = event.place(self.program).unwrap_or_default();
        let object = event
            .life_of
            .and_then(|loc| self.program.locations[loc.index()].object.as_ref());
        let is_allocated = object.is_some_and(|object| object.duration == Duration::Allocated);
        match change {
            LifeChange::Begins if is_allocated => format!("allocates {name}"),
            LifeChange::Begins => format!("declares {name}"),
            LifeChange::Ends => format!("leaves the block of {name}, which ends"),
            LifeChange::IsFreed => format!("frees {name}"),
        }
    }

    /// What an event does, if it is part of starting or joining a thread and is worth telling.
    fn thread_action(
        self,
        execution: &Execution,
        event: &Event,
        caption: &Caption,
    ) -> Option<String> {
        match caption {
            Caption::Starts(child) => {
                Some(format!("starts {}", thread_label(self.program, *child)))
            }
            Caption::Ends => Some("ends".into()),
            Caption::Joins => {
                let child = execution.events[event.source?].thread?;
                Some(format!("joins {}", thread_label(self.program, child)))
            }
            _ => None,
        }
    }

    /// What an event does, in words. Nothing, if it only serves to start or to join a thread.
    pub(super) fn action(
        self,
        execution: &Execution,
        event: &Event,
        is_at_fault: bool,
    ) -> Option<String> {
        let step = self.step_of(event)?;
        if let Op::Lifetime { change, .. } = step.op {
            return Some(self.life_action(event, change));
        }
        let memory = self.memory_of(event);
        match &step.caption {
            Caption::None | Caption::Place(_) => {}
            Caption::Handle(_) if is_at_fault => {}
            Caption::Locks(_) if event.kind.writes() => return Some(format!("locks {memory}")),
            Caption::Locks(_) => return Some(format!("finds {memory} locked")),
            Caption::Unlocks(_) => return Some(format!("unlocks {memory}")),
            caption => return self.thread_action(execution, event, caption),
        }
        let in_c = |word: Option<Word>| match word {
            Some(word) => value_in_c(self.program, event.as_declared(self.program, word)),
            None => "?".into(),
        };
        let read = in_c(event.read);
        let written = in_c(event.written);
        let manner = self.manner_of(event);
        Some(match event.kind {
            EventKind::Read => format!("reads {memory} = {read}{manner}"),
            EventKind::Write => format!("writes {memory} = {written}{manner}"),
            EventKind::Update => format!("changes {memory} from {read} to {written}{manner}"),
            EventKind::Fence => format!("passes a fence{manner}"),
            _ => format!("does {}", event.describe(self.program)),
        })
    }

    /// An execution as a story, with the events `at_fault` marked.
    pub fn story(self, execution: &Execution, at_fault: &[EventId]) -> Story {
        let mut beats = Vec::new();
        let mut told = Vec::new();
        for turn in execution.interleaving() {
            let event = &execution.events[turn.event];
            let is_at_fault = at_fault.contains(&turn.event);
            let action = self.action(execution, event, is_at_fault);
            let Some((thread, action)) = event.thread.zip(action) else {
                continue;
            };
            told.push(turn.event);
            beats.push(Beat {
                thread: thread_label(self.program, thread),
                place: self.source_line(event.span),
                action,
                source: None,
                is_out_of_order: turn.is_unexplained,
                is_at_fault,
            });
        }
        // A read may come before its write in the story, so sources are numbered afterwards.
        for (beat, &read) in beats.iter_mut().zip(&told) {
            let source = execution.events[read].source;
            let foreign = source.filter(|&write| !execution.same_thread(write, read));
            let position = told.iter().position(|&event| Some(event) == foreign);
            beat.source = position.map(|position| position + 1);
        }
        Story(beats)
    }
}
