//! One execution, copied out of the search.

use crate::Extent;
use litmuskit_arch::Program;
use litmuskit_arch::ir::{Tags, Word};
use litmuskit_cat::{NodeId, Pair, Plan};
use litmuskit_format::{Span, ThreadId};
use std::fmt::Write;
use std::sync::Arc;

/// What an event does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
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

impl Kind {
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
    pub kind: Kind,
    /// Its thread; none for an initial write.
    pub thread: Option<ThreadId>,
    /// The memory that it is about.
    pub extent: Option<Extent>,
    /// The value that it reads.
    pub read: Option<Word>,
    /// The value that it writes.
    pub written: Option<Word>,
    /// The event that it reads from.
    pub source: Option<usize>,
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
        let Extent { loc, offset, bytes } = self.extent?;
        let location = &program.locations[loc.index()];
        Some(match (bytes == location.width.bytes(), location.is_array) {
            (true, true) => format!("{}[{}]", location.name, offset / bytes),
            (true, false) => location.name.to_string(),
            (false, _) => format!("{}+{offset}", location.name),
        })
    }

    /// A few words for it: `W x=1`, `R[acquire] y=0`, `RW z=0>1`, `MFENCE`.
    pub fn describe(&self, program: &Program) -> String {
        let tags = itertools::Itertools::join(&mut program.tag_names(self.tags), ",");
        let mut text = match self.kind {
            Kind::Fence | Kind::Mark => tags,
            Kind::RegisterRead | Kind::RegisterWrite | Kind::Branch | Kind::Decision => {
                format!("{:?}", self.kind)
            }
            kind => {
                let letters = [("R", kind.reads()), ("W", kind.writes())]
                    .map(|(letter, is)| if is { letter } else { "" })
                    .concat();
                if tags.is_empty() {
                    letters
                } else {
                    format!("{letters}[{tags}]")
                }
            }
        };
        text.extend(self.place(program).map(|place| format!(" {place}")));
        let whole = self
            .extent
            .map(|extent| (extent.bytes, &program.locations[extent.loc.index()]));
        let whole = whole.filter(|(bytes, location)| *bytes == location.width.bytes());
        for (index, word) in self.read.into_iter().chain(self.written).enumerate() {
            let word = whole.map_or(word, |(_, location)| location.ty.normal(word));
            // Writing to a string cannot fail.
            let _ = write!(
                text,
                "{}{}",
                if index == 0 { '=' } else { '>' },
                program.value(word)
            );
        }
        text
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
    pub(crate) relations: Vec<Vec<Pair>>,
}

impl Execution {
    /// The pairs, in order, that a node of the plan holds.
    pub fn node(&self, node: NodeId) -> &[Pair] {
        &self.relations[node.index()]
    }

    /// The pairs of what the model calls `name`, such as `co`, `fr` or `po`.
    pub fn relation(&self, name: &str) -> Option<&[Pair]> {
        let primitive = || {
            let primitive = litmuskit_cat::Node::Primitive(litmuskit_cat::Primitive::named(name)?);
            Some(NodeId(
                self.plan.nodes.iter().position(|node| *node == primitive)? as u32,
            ))
        };
        Some(
            self.node(
                self.plan
                    .binding(name)
                    .map(|binding| binding.node)
                    .or_else(primitive)?,
            ),
        )
    }
}
