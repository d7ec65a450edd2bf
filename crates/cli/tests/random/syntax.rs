//! Programs in a form that can be written in any language.

/// A register, by its number in each thread.
pub type Register = usize;

/// How many registers a thread has.
pub const REGISTERS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Where a chain of dependencies starts.
    Start,
    /// Where it ends.
    End,
    /// Where it may pass through memory.
    Middle,
    /// What loops wait for.
    Flag,
}

impl Location {
    pub const ALL: [Self; 4] = [Self::Start, Self::End, Self::Middle, Self::Flag];

    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "x",
            Self::End => "y",
            Self::Middle => "z",
            Self::Flag => "f",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Number(u8),
    In(Register),
    /// 1, with a false dependency on the register.
    OneAfter(Register),
    /// What the register holds, with its lowest bit flipped.
    Flipped(Register),
}

/// A comparison of a register with a number.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub register: Register,
    pub number: u8,
    pub is_equal: bool,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Set {
        to: Register,
        value: Value,
    },
    /// `after` is a register that the address depends on.
    Load {
        to: Register,
        from: Location,
        after: Option<Register>,
    },
    Acquire {
        to: Register,
        from: Location,
    },
    Store {
        to: Location,
        value: Value,
        after: Option<Register>,
    },
    Release {
        to: Location,
        value: Value,
    },
    /// In C this store is not atomic, and so can race.
    PlainStore {
        to: Location,
        value: Value,
    },
    /// The lowest bit of `index` chooses one of the two elements of an array.
    LoadElement {
        to: Register,
        index: Value,
    },
    StoreElement {
        index: Value,
        value: Value,
    },
    /// On Power this and `FetchAdd` are loops.
    Swap {
        to: Register,
        at: Location,
        number: u8,
    },
    /// Adds 1.
    FetchAdd {
        to: Register,
        at: Location,
    },
    /// Stores `number` if the location holds `expected`. A conditional store is tried only once.
    CompareSwap {
        to: Register,
        at: Location,
        expected: u8,
        number: u8,
    },
    /// Tries once to add to the location atomically, and sets `failed` to 0 if that worked.
    TryAdd {
        to: Register,
        failed: Register,
        at: Location,
        amount: u8,
    },
    Fence,
    /// Starts a read-side critical section, or ends one; waits for a grace period.
    EnterSection,
    LeaveSection,
    Synchronize,
    If {
        condition: Condition,
        body: Vec<Statement>,
    },
    /// Runs `test`, and then `body` and the loop again for as long as the condition holds.
    While {
        test: Vec<Statement>,
        condition: Condition,
        body: Vec<Statement>,
    },
}

/// Something that has a value at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register { thread: usize, register: Register },
    Memory(Location),
    Element(u8),
}

/// Says that a place ends with a number.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub place: Place,
    pub number: u8,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub threads: Vec<Vec<Statement>>,
    /// What final states show.
    pub observed: Vec<Place>,
    /// Executions that end like this are left out.
    pub unwanted: Option<Ending>,
    /// The test asks whether all of these can hold.
    pub sought: Vec<Ending>,
}
