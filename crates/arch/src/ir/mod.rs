//! The common IR: what every instruction means, as loads, stores, fences, arithmetic and branches.
//!
//! Registers hold 64 bits. Dependencies follow from it: a result depends on whatever its operands
//! do.

mod builder;
mod word;

pub use builder::{Builder, Label};
pub(crate) use builder::{DeclaredType, SharedNames, Undefined};
pub use word::{BinOp, Loc, Width, Word};

use litmuskit_format::{Name, Span, ThreadId};
use smallvec::{SmallVec, smallvec};

/// A register: the architecture's own below its `register_count`, then variables and temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u16);

impl Reg {
    /// Its position among a thread's registers.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// An input of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// What a register holds when the operation runs.
    Reg(Reg),
    /// A constant.
    Const(Word),
}

impl Operand {
    /// The register, unless it is a constant.
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            Self::Const(_) => None,
        }
    }

    /// The constant, unless it is a register.
    pub fn constant(self) -> Option<Word> {
        match self {
            Self::Reg(_) => None,
            Self::Const(word) => Some(word),
        }
    }
}

impl From<Word> for Operand {
    fn from(word: Word) -> Self {
        Self::Const(word)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Self {
        Self::Const(Word::Int(value))
    }
}

/// A set of tags, as bits that index [`Program::tags`](crate::Program::tags).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tags(pub u64);

impl Tags {
    /// How many different tags a program can have.
    const CAPACITY: usize = u64::BITS as usize;

    /// Whether the set holds the tag at `index`.
    pub fn has(self, index: usize) -> bool {
        (self.0 >> index) & 1 == 1
    }
}

/// Where an access goes, and how it is marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// The address.
    pub address: Operand,
    /// How many bytes; `None` is the whole of whatever variable is there, as in C.
    pub width: Option<Width>,
    /// The sets that its event belongs to.
    pub tags: Tags,
}

/// What a load sets up for a later store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadKind {
    /// Nothing.
    Plain,
    /// It is the read of an atomic read-modify-write, whose store, if any, is in the same
    /// instruction.
    Atomic,
    /// It takes the thread's reservation, for a [`Op::StoreConditional`].
    Reserve,
}

/// How a store is tied to a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreKind {
    /// It is not.
    Plain,
    /// It writes back what the thread's last load read, changed, but not atomically: x86's `inc`
    /// on memory. No `rmw` relates the two, and `data` does not either: a dependency of the value
    /// on that load is in `data-pick` alone.
    Unlocked,
    /// It is an event of its own, which `rmw` (and `amo`) relate to the last atomic load.
    Atomic {
        /// Whether the value's dependency on that load, if it has one, counts as any other does.
        /// The kernel's model relies on that. If not, as on AArch64, where `data` passes only
        /// through registers, the pair is in `data-pick` alone. Dependencies on other loads are
        /// unchanged.
        own_read_in_data: bool,
    },
    /// It and the last atomic load are one event, both a read and a write, with the store's tags.
    /// No dependency relates that event to itself.
    Fused,
}

/// What the result of an [`Op::StoreConditional`] depends on when it succeeds. After a failure it
/// depends on nothing, since a processor may give up before it knows any operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Success {
    /// Nothing, as on AArch64.
    Independent,
    /// The store's own event, and nothing else, as on RISC-V.
    FromStore,
    /// The load that took the reservation, and all that the store's address and value depend on,
    /// but not the store's own event, as on Power.
    FromInputs,
}

/// What an [`Op::Mark`] does to what is at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// It only looks at a lock, and finds it held or free.
    Looks {
        /// Which.
        finds_held: bool,
    },
    /// It finds a lock free, and is about to take it. Until then it waits, perhaps for ever.
    Waits,
    /// The same, in an attempt that would have failed rather than wait.
    Tries,
    /// It takes the lock.
    Takes,
    /// It releases the lock.
    Releases,
    /// It changes something that is no lock.
    Changes,
}

impl MarkKind {
    /// Whether it leaves everything as it was.
    pub fn only_looks(self) -> bool {
        matches!(self, Self::Looks { .. })
    }
}

/// Which later events depend on a branch's condition, in `ctrl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// None: the branch is inside an instruction.
    None,
    /// All of them, as after a machine's branch.
    Rest,
    /// Those before the operation at this index, as in the arms of a C `if`.
    Until(usize),
}

/// What an [`Op::Lifetime`] does to an object of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LifeChange {
    /// It is allocated, or its declaration is reached.
    Begins,
    /// Its block is left.
    Ends,
    /// It is given to `free`, which is a fault unless it was allocated.
    IsFreed,
}

/// Why a thread of C goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// An assertion is false.
    Assertion,
    /// It calls `abort`.
    Abort,
    /// It reads a local that has no value.
    UnsetVariable,
    /// It divides by zero.
    DivisionByZero,
    /// It calls through a null pointer.
    NullCall,
    /// It calls through a pointer to no function that could be inlined there.
    UnknownCallee,
    /// A loop needs more objects or threads than were provided for.
    OutOfInstances,
    /// It allocates a size that was not provided for, which is the step's value.
    UnknownSize,
    /// An assumption is false, or the program exits. That is no fault.
    Discarded,
}

impl StopReason {
    /// What a thread does that stops so.
    pub fn words(self) -> &'static str {
        match self {
            Self::Assertion => "makes an assertion that is false",
            Self::Abort => "calls `abort`",
            Self::UnsetVariable => "reads a variable that has no value",
            Self::DivisionByZero => "divides by zero",
            Self::NullCall => "calls through a null pointer",
            Self::UnknownCallee => "calls through a pointer to no known function of that type",
            Self::OutOfInstances => {
                "makes more objects or threads in a loop than were provided for"
            }
            Self::UnknownSize => "allocates a size that is not a constant",
            Self::Discarded => "stops",
        }
    }
}

/// What a step is, in the words of a C program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Caption {
    /// Its location says enough.
    #[default]
    None,
    /// It is about what this expression stands for.
    Place(Name),
    /// It sets this `pthread_t`.
    Handle(Name),
    /// It tries to take this mutex.
    Locks(Name),
    /// It releases this mutex.
    Unlocks(Name),
    /// It starts a thread.
    Starts(ThreadId),
    /// Its thread waits to be started.
    AwaitsStart,
    /// It waits for a thread to end.
    Joins,
    /// It leaves its thread's result for whoever joins it.
    Returns,
    /// It ends its thread, for whoever joins it.
    Ends,
    /// It is some other part of starting or joining a thread.
    Hidden,
}

impl Caption {
    /// What the text calls the thing that its step is about, if that has a name.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Place(name) | Self::Handle(name) | Self::Locks(name) | Self::Unlocks(name) => {
                Some(name)
            }
            _ => None,
        }
    }
}

/// One operation. Jumps name an index into the thread's steps; the index one past the last ends the
/// thread.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Op {
    /// `to = value`.
    Move { to: Reg, value: Operand },
    /// `to = left op right`.
    Binary {
        to: Reg,
        op: BinOp,
        left: Operand,
        right: Operand,
    },
    /// `to = value`, where `by` chose that value without flowing into it: Arm's pick dependency.
    Pick {
        to: Reg,
        value: Operand,
        by: Operand,
    },
    /// `to` gets what is in memory, zero-extended.
    Load {
        to: Reg,
        access: MemoryAccess,
        kind: LoadKind,
    },
    /// Memory gets the low bytes of `value`.
    Store {
        access: MemoryAccess,
        value: Operand,
        kind: StoreKind,
    },
    /// A store that may always fail, and must unless the reservation is on its address. `stored`
    /// gets 1 or 0. `success` says what the 1 depends on.
    StoreConditional {
        stored: Reg,
        access: MemoryAccess,
        value: Operand,
        success: Success,
    },
    /// Gives up the thread's reservation, if it has one. This is no event.
    DropReservation,
    /// An event of the set `F`.
    Fence { tags: Tags },
    /// An event at an address that is neither read nor write, such as taking a lock. `to` gets
    /// `value`, and depends on the event.
    Mark {
        to: Reg,
        address: Operand,
        tags: Tags,
        value: Operand,
        kind: MarkKind,
    },
    /// An event of the set `F`, which starts or ends the life of the object at `address`.
    Lifetime {
        address: Operand,
        tags: Tags,
        change: LifeChange,
    },
    /// The thread goes no further, and does not finish. `value` says more, for some reasons.
    Stop { reason: StopReason, value: Operand },
    /// `to` gets 0 or 1: both happen.
    Choose { to: Reg },
    /// There is no execution in which `condition` is 0 here.
    Assume { condition: Operand },
    /// Goes to `target` unless `condition` is 0.
    Branch {
        condition: Operand,
        target: usize,
        control: Control,
    },
    /// Goes to `target`.
    Jump { target: usize },
}

impl Op {
    /// The register that it sets.
    pub fn written(&self) -> Option<Reg> {
        match *self {
            Op::Move { to, .. }
            | Op::Binary { to, .. }
            | Op::Pick { to, .. }
            | Op::Load { to, .. }
            | Op::StoreConditional { stored: to, .. }
            | Op::Mark { to, .. }
            | Op::Choose { to } => Some(to),
            Op::Store { .. }
            | Op::DropReservation
            | Op::Fence { .. }
            | Op::Lifetime { .. }
            | Op::Stop { .. }
            | Op::Assume { .. }
            | Op::Branch { .. }
            | Op::Jump { .. } => None,
        }
    }

    /// Its inputs, with the constant 0 for each that it lacks.
    pub fn operands(&self) -> [Operand; 2] {
        let none = Operand::from(0);
        match *self {
            Op::Move { value, .. } | Op::Stop { value, .. } => [value, none],
            Op::Lifetime { address, .. } => [address, none],
            Op::Assume { condition } | Op::Branch { condition, .. } => [condition, none],
            Op::Binary { left, right, .. } => [left, right],
            Op::Pick { value, by, .. } => [value, by],
            Op::Load { access, .. } => [access.address, none],
            Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
                [access.address, value]
            }
            Op::Mark { address, value, .. } => [address, value],
            Op::DropReservation | Op::Fence { .. } | Op::Choose { .. } | Op::Jump { .. } => {
                [none, none]
            }
        }
    }

    /// The registers that it uses.
    pub fn read(&self) -> impl Iterator<Item = Reg> {
        self.operands().into_iter().filter_map(Operand::reg)
    }

    /// Gives each register that it reads or writes a new name.
    pub fn rename_registers(&mut self, new_name: impl Fn(Reg) -> Reg) {
        let (written, operands): (Option<&mut Reg>, SmallVec<[&mut Operand; 2]>) = match self {
            Op::Move { to, value } => (Some(to), smallvec![value]),
            Op::Binary {
                to, left, right, ..
            } => (Some(to), smallvec![left, right]),
            Op::Pick { to, value, by } => (Some(to), smallvec![value, by]),
            Op::Load { to, access, .. } => (Some(to), smallvec![&mut access.address]),
            Op::Store { access, value, .. } => (None, smallvec![&mut access.address, value]),
            Op::StoreConditional {
                stored,
                access,
                value,
                ..
            } => (Some(stored), smallvec![&mut access.address, value]),
            Op::Mark {
                to, address, value, ..
            } => (Some(to), smallvec![address, value]),
            Op::Lifetime { address, .. } => (None, smallvec![address]),
            Op::Stop { value, .. } => (None, smallvec![value]),
            Op::Choose { to } => (Some(to), smallvec![]),
            Op::Assume { condition } | Op::Branch { condition, .. } => (None, smallvec![condition]),
            Op::DropReservation | Op::Fence { .. } | Op::Jump { .. } => (None, smallvec![]),
        };
        if let Some(reg) = written {
            *reg = new_name(*reg);
        }
        for operand in operands {
            if let Operand::Reg(reg) = operand {
                *reg = new_name(*reg);
            }
        }
    }

    /// The access that it makes.
    pub fn access(&self) -> Option<&MemoryAccess> {
        match self {
            Op::Load { access, .. }
            | Op::Store { access, .. }
            | Op::StoreConditional { access, .. } => Some(access),
            _ => None,
        }
    }

    /// Whether it may write to memory.
    pub fn is_store(&self) -> bool {
        matches!(self, Op::Store { .. } | Op::StoreConditional { .. })
    }

    /// Where it may jump.
    pub fn target(&self) -> Option<usize> {
        match *self {
            Op::Branch { target, .. } | Op::Jump { target } => Some(target),
            _ => None,
        }
    }

    /// The steps that may follow it, when it is the step at `index`.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let next = match self {
            Op::Jump { .. } | Op::Stop { .. } => None,
            _ => Some(index + 1),
        };
        next.into_iter().chain(self.target())
    }
}

/// An operation, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The operation.
    pub op: Op,
    /// The index of its instruction among the thread's lines, labels included.
    pub line: usize,
    /// The text that it came from.
    pub span: Span,
    /// What it is, if it is an event of C.
    pub caption: Caption,
}

impl Step {
    /// One that comes from no text.
    pub fn unwritten(op: Op) -> Self {
        Self {
            op,
            line: 0,
            span: Span::default(),
            caption: Caption::None,
        }
    }

    /// Whether it came from the same instruction or expression as another step.
    pub fn is_of_one_text(&self, other: &Self) -> bool {
        self.line == other.line && self.span == other.span
    }
}
