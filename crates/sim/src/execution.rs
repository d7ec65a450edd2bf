//! One execution, copied out of the search.

use crate::{EventId, Extent};
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::ir::{Loc, Tags, Word};
use litmuskit_cat::{NodeId, Pair, Plan, Primitive};
use litmuskit_format::{Span, ThreadId};
use std::sync::Arc;

/// What an event does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// It reads memory.
    Read,
    /// It writes memory.
    Write,
    /// It does both at once.
    Update,
    /// It is a fence.
    Fence,
    /// It is something else with an address, such as taking a lock.
    Mark,
    /// It reads a register. This and the following kinds exist only under a model that uses them.
    RegisterRead,
    /// It writes a register.
    RegisterWrite,
    /// It is a conditional branch.
    Branch,
    /// It is a decision inside an instruction.
    Decision,
}

impl EventKind {
    /// Whether it is in `R`.
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Update)
    }

    /// Whether it is one of the steps inside an instruction, which pictures and witnesses leave
    /// out.
    pub fn is_internal(self) -> bool {
        matches!(
            self,
            Self::RegisterRead | Self::RegisterWrite | Self::Branch | Self::Decision
        )
    }

    /// Whether it is in `W`.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }
}

/// One event of an execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// What it does.
    pub kind: EventKind,
    /// Its thread; none for an initial write.
    pub thread: Option<ThreadId>,
    /// The memory that it is about.
    pub extent: Option<Extent>,
    /// The object whose life it starts or ends, if it does.
    pub life_of: Option<Loc>,
    /// The value that it reads.
    pub read: Option<Word>,
    /// The value that it writes.
    pub written: Option<Word>,
    /// The event that it reads from.
    pub source: Option<EventId>,
    /// Its tags.
    pub tags: Tags,
    /// The index of its step in its thread's IR.
    pub step: usize,
    /// The index of its instruction among its thread's lines.
    pub line: usize,
    /// The text that it comes from.
    pub span: Span,
}

impl Event {
    /// The name of its memory: `x`, `t[1]`, or `x+2` for part of a variable.
    pub fn place(&self, program: &Program) -> Option<String> {
        if let Some(object) = self.life_of {
            return Some(program.locations[object.index()].name.to_string());
        }
        let Extent { loc, offset, bytes } = self.extent?;
        let location = &program.locations[loc.index()];
        let name = if let Some(field) = location.field(offset, bytes) {
            format!("{}{}", location.name, field.path)
        } else if bytes != location.width.bytes() || location.object.is_some() {
            format!("{}+{offset}", location.name)
        } else if location.is_array {
            format!("{}[{}]", location.name, offset / bytes)
        } else {
            location.name.to_string()
        };
        Some(name)
    }

    /// A few words for it: `W x=1`, `R[acquire] y=0`, `RW z=0>1`, `MFENCE`.
    pub fn describe(&self, program: &Program) -> String {
        let mut text = self.describe_kind(program);
        if let Some(place) = self.place(program) {
            text.push(' ');
            text.push_str(&place);
        }
        let mut separator = '=';
        for word in [self.read, self.written].into_iter().flatten() {
            let value = program.value(self.as_declared(program, word));
            text.push(separator);
            text.push_str(&value.to_string());
            separator = '>';
        }
        text
    }

    /// Its kind and its tags: `W`, `R[acquire]`, `MFENCE`.
    fn describe_kind(&self, program: &Program) -> String {
        let tags = program.tag_names(self.tags).join(",");
        let letters = match self.kind {
            EventKind::Read => "R",
            EventKind::Write => "W",
            EventKind::Update => "RW",
            EventKind::Fence | EventKind::Mark => return tags,
            EventKind::RegisterRead
            | EventKind::RegisterWrite
            | EventKind::Branch
            | EventKind::Decision => {
                return format!("{:?}", self.kind);
            }
        };
        if tags.is_empty() {
            letters.into()
        } else {
            format!("{letters}[{tags}]")
        }
    }

    /// One of its words, in the type of its memory if that is a whole field or element.
    pub fn as_declared(&self, program: &Program, word: Word) -> Word {
        let Some(extent) = self.extent else {
            return word;
        };
        let location = &program.locations[extent.loc.index()];
        if let Some(field) = location.field(extent.offset, extent.bytes) {
            field.ty.normal(word)
        } else if extent.bytes == location.width.bytes() {
            location.ty.normal(word)
        } else {
            word
        }
    }
}

/// An execution, with every relation that the model computes on it.
#[derive(Clone, Debug)]
pub struct Execution {
    /// The initial writes, then each thread's events in program order.
    pub events: Vec<Event>,
    /// The shown slots of its final state.
    pub state: Vec<Word>,
    /// The model, as compiled for it.
    pub plan: Arc<Plan>,
    /// For each node of the plan, its pairs in order.
    pub(crate) relations: Vec<Vec<Pair>>,
}

impl Execution {
    /// The pairs, in order, that a node of the plan holds.
    pub fn node(&self, node: NodeId) -> &[Pair] {
        &self.relations[node.index()]
    }

    /// The pairs of what the model calls `name`, such as `co`, `fr` or `po`.
    pub fn relation(&self, name: &str) -> Option<&[Pair]> {
        let node = match self.plan.binding(name) {
            Some(binding) => binding.node,
            None => self.plan.node_of(Primitive::named(name)?)?,
        };
        Some(self.node(node))
    }

    /// Every event, in order.
    pub fn event_ids(&self) -> impl Iterator<Item = EventId> + Clone + use<> {
        (0..self.events.len()).map(EventId::new)
    }

    /// Whether two events are of one thread, or are both initial writes.
    pub fn same_thread(&self, a: EventId, b: EventId) -> bool {
        self.events[a].thread == self.events[b].thread
    }
}
