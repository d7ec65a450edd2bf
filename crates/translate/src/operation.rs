//! An access or a fence of a source, in the words that mappings and findings have for it.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::ir::{Tags, Width};
use litmuskit_format::Name;

/// What a read-modify-write does with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum Combination {
    Add,
    Sub,
    And,
    Or,
    Xor,
}

impl Combination {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::Add, Self::Sub, Self::And, Self::Or, Self::Xor];

    /// Its name.
    pub fn word(self) -> &'static str {
        ["add", "sub", "and", "or", "xor"][self as usize]
    }
}

/// What an operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum OperationKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads, and writes its operand.
    Exchange,
    /// It reads, and writes what it makes of that and its operand.
    Fetch(Combination),
    /// It reads, and writes if it finds what it expects.
    CompareExchange,
    /// It is any other read-modify-write, such as one that takes a maximum.
    OtherUpdate,
    /// It reads, and takes a reservation.
    LoadReserved,
    /// It may write, under a reservation.
    StoreConditional,
    /// It is a fence.
    Fence,
}

impl OperationKind {
    /// The name of its row in a mapping.
    pub fn row(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Exchange => "exchange",
            Self::Fetch(_) => "fetch",
            Self::CompareExchange => "compare-exchange",
            Self::OtherUpdate => "read-modify-write",
            Self::LoadReserved => "load-reserved",
            Self::StoreConditional => "store-conditional",
            Self::Fence => "fence",
        }
    }

    /// Whether it reads and writes as one.
    pub fn is_update(self) -> bool {
        matches!(
            self,
            Self::Exchange | Self::Fetch(_) | Self::CompareExchange | Self::OtherUpdate
        )
    }
}

impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetch(combination) => write!(f, "fetch-{}", combination.word()),
            _ => f.write_str(self.row()),
        }
    }
}

/// The ordering that an operation has by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Order {
    /// None. In C, the access is not atomic.
    Plain,
    /// C's `relaxed`.
    Relaxed,
    /// C's `consume`.
    Consume,
    /// An acquire that an earlier release may pass, as Arm's `LDAPR` is.
    AcquirePc,
    /// An acquire.
    Acquire,
    /// A release.
    Release,
    /// Both.
    AcquireRelease,
    /// C's `seq_cst`.
    SeqCst,
}

impl Order {
    /// Every order.
    pub const ALL: [Self; 8] = [
        Self::Plain,
        Self::Relaxed,
        Self::Consume,
        Self::AcquirePc,
        Self::Acquire,
        Self::Release,
        Self::AcquireRelease,
        Self::SeqCst,
    ];

    /// Its name.
    pub fn word(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Relaxed => "relaxed",
            Self::Consume => "consume",
            Self::AcquirePc => "acquire_pc",
            Self::Acquire => "acquire",
            Self::Release => "release",
            Self::AcquireRelease => "acq_rel",
            Self::SeqCst => "seq_cst",
        }
    }

    /// Whether later accesses wait for the operation.
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Plain | Self::Relaxed | Self::Release)
    }

    /// Whether the operation waits for earlier accesses.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::SeqCst)
    }

    /// The weakest order that is as strong as both.
    pub fn with(self, other: Self) -> Self {
        let stronger = self.max(other);
        if stronger == Self::Release && self.min(other).acquires() {
            return Self::AcquireRelease;
        }
        stronger
    }

    /// The order of an event that has these tags.
    pub(crate) fn of(program: &Program, tags: Tags) -> Self {
        let is_c = program.machine_registers == 0;
        let mut order = Self::Plain;
        for tag in program.tag_names(tags) {
            let own = if is_c {
                Self::of_c_tag(tag)
            } else {
                Self::of_machine_tag(tag)
            };
            order = order.with(own);
        }
        order
    }

    fn of_c_tag(tag: &str) -> Self {
        match MemoryOrder::ALL
            .into_iter()
            .find(|order| order.tag() == tag)
        {
            Some(MemoryOrder::Relaxed) => Self::Relaxed,
            Some(MemoryOrder::Consume) => Self::Consume,
            Some(MemoryOrder::Acquire) => Self::Acquire,
            Some(MemoryOrder::Release) => Self::Release,
            Some(MemoryOrder::AcquireRelease) => Self::AcquireRelease,
            Some(MemoryOrder::SeqCst) => Self::SeqCst,
            None => Self::Plain,
        }
    }

    fn of_machine_tag(tag: &str) -> Self {
        match tag {
            "A" | "Acq" => Self::Acquire,
            "Q" => Self::AcquirePc,
            "L" | "Rel" => Self::Release,
            "AcqRel" => Self::AcquireRelease,
            _ => Self::Plain,
        }
    }
}

/// An access or a fence of a source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Operation {
    /// What it does.
    pub kind: OperationKind,
    /// Its order. That of a compare-exchange is the one that it has when it writes.
    pub order: Order,
    /// The order of a compare-exchange that does not write.
    pub failure: Option<Order>,
    /// The size of an access.
    pub width: Option<Width>,
    /// Whether the value that a read-modify-write reads is used.
    pub is_used: Option<bool>,
    /// The name of a machine's fence, in lower case.
    pub fence: Option<Name>,
}

impl Operation {
    /// One that has only a kind and an order so far.
    pub(crate) fn new(kind: OperationKind, order: Order) -> Self {
        Self {
            kind,
            order,
            failure: None,
            width: None,
            is_used: None,
            fence: None,
        }
    }

    /// The one order that does for it whether or not it writes.
    pub fn whole_order(&self) -> Order {
        self.order.with(self.failure.unwrap_or(Order::Plain))
    }

    /// The name of its fence, or else of its whole order.
    pub fn strength(&self) -> &str {
        self.fence.as_deref().unwrap_or(self.whole_order().word())
    }
}

impl Operation {
    /// The orders and the sizes that some operations have, in brackets: `(relaxed, release; 8, 16 bits)`.
    pub fn range_of(operations: &[&Operation]) -> String {
        let by_order = operations
            .iter()
            .sorted_by_key(|own| (own.order, &own.fence));
        let strengths = by_order.map(|own| own.fence.as_deref().unwrap_or(own.order.word()));
        let mut text = strengths.dedup().join(", ");
        let widths: BTreeSet<Width> = operations.iter().filter_map(|own| own.width).collect();
        if !widths.is_empty() {
            text += &format!("; {} bits", widths.iter().map(|own| own.bits()).join(", "));
        }
        format!("({text})")
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.strength(), self.kind)?;
        if let Some(width) = self.width {
            write!(f, " of {} bits", width.bits())?;
        }
        Ok(())
    }
}
