//! The events of a few instructions, and how they stand to those around them.

use litmuskit_arch::vocabulary::DependencyKind;
use litmuskit_cat::Primitive;
use litmuskit_sim::EventKind;

/// Where the result of an earlier read enters a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// A branch before it.
    Control,
    Address,
    Data,
}

impl Port {
    pub const ALL: [Self; 3] = [Self::Control, Self::Address, Self::Data];

    pub fn of(kind: DependencyKind) -> Self {
        match kind {
            DependencyKind::Addr => Self::Address,
            DependencyKind::Data => Self::Data,
            DependencyKind::Ctrl | DependencyKind::CtrlFence => Self::Control,
        }
    }
}

/// The register that an event reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// The one that comes in at a port.
    Input(Port),
    /// The one that a later dependency starts from.
    Output,
    /// Any other, known by the fragment's first event on it.
    Own(usize),
}

/// How an event reaches something that is computed later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It does not.
    #[default]
    None,
    /// Only through a selection or a comparison.
    Pick,
    /// Its value flows there.
    Flow,
}

impl Reach {
    /// The least with which a primitive counts a dependency.
    pub fn needed_by(primitive: Primitive) -> Self {
        match primitive {
            Primitive::PickAddress | Primitive::PickData | Primitive::PickControl => Self::Pick,
            _ => Self::Flow,
        }
    }
}

/// That a primitive relates whatever flows into a port to an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inflow {
    pub port: Port,
    pub primitive: Primitive,
}

/// One event of a fragment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FragmentEvent {
    pub kind: EventKind,
    pub register: Option<Register>,
    pub inflows: Vec<Inflow>,
    /// How it reaches the fragment's result.
    pub to_result: Reach,
    /// How it reaches the status of the fragment's conditional store.
    pub to_status: Reach,
    /// How it reaches a branch that all later events come after.
    pub to_branch: Reach,
}

impl FragmentEvent {
    pub fn is_access(&self) -> bool {
        self.kind.reads() || self.kind.writes()
    }
}

/// That a primitive relates two events of a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerPair {
    pub primitive: Primitive,
    pub from: usize,
    pub to: usize,
}

/// The events of an operation, of a branch or of a selection, without their tags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    pub events: Vec<FragmentEvent>,
    pub pairs: Vec<InnerPair>,
}

impl Fragment {
    /// Its events on memory, in order.
    pub fn accesses(&self) -> impl Iterator<Item = &FragmentEvent> {
        self.events.iter().filter(|event| event.is_access())
    }

    /// Whether a dependency on its status would be one on any of its events.
    pub fn has_telling_status(&self) -> bool {
        let mut events = self.events.iter();
        events.any(|event| event.to_status != Reach::None)
    }

    pub fn relates(&self, primitive: Primitive, from: usize, to: usize) -> bool {
        self.pairs.contains(&InnerPair {
            primitive,
            from,
            to,
        })
    }
}
