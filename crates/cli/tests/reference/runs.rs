//! Runs one thread on concrete values, in every way that its loads and its choices allow.

use litmuskit::arch::ir::{
    BinOp, Control, LoadKind, Loc, MemoryAccess, Op, Operand, Reg, StoreKind, Success, Tags, Word,
};
use litmuskit::arch::{Program, Thread};
use std::collections::{BTreeMap, BTreeSet};

/// A variable, or one element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub loc: Loc,
    pub element: usize,
}

impl Cell {
    pub fn all(program: &Program) -> Vec<Self> {
        let mut cells = Vec::new();
        for (number, location) in (0..).zip(&program.locations) {
            for element in 0..location.initial.len() {
                cells.push(Self {
                    loc: Loc(number),
                    element,
                });
            }
        }
        cells
    }

    pub fn initial(self, program: &Program) -> Word {
        program.locations[self.loc.index()].initial[self.element]
    }
}

/// The values that a load of each cell tries.
pub type Contents = BTreeMap<Cell, BTreeSet<Word>>;

/// Earlier events of the same run, as bits.
pub type Earlier = u64;

/// What a register, an address or a branch depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origins {
    /// The events whose values reach it through operations.
    pub flow: Earlier,
    /// Those, and the ones that only choose between values.
    pub flow_or_pick: Earlier,
    /// The events whose values really matter to it, which those of `r xor r` do not.
    pub inputs: Earlier,
}

impl Origins {
    fn event(index: usize) -> Self {
        Self {
            flow: 1 << index,
            flow_or_pick: 1 << index,
            inputs: 1 << index,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            flow: self.flow | other.flow,
            flow_or_pick: self.flow_or_pick | other.flow_or_pick,
            inputs: self.inputs | other.inputs,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub word: Word,
    origins: Origins,
}

impl Value {
    fn is_true(self) -> bool {
        self.word != Word::Int(0)
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Self {
        Self {
            word,
            origins: Origins::default(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Event {
    /// The step of its thread that made it.
    pub step: usize,
    /// How many times its thread had jumped back.
    pub round: u32,
    pub is_fence: bool,
    pub cell: Option<Cell>,
    pub read: Option<Word>,
    pub written: Option<Word>,
    pub tags: Tags,
    /// What its address, its written value and the branches around it depend on.
    pub address: Origins,
    pub data: Origins,
    pub control: Origins,
    /// The read of its atomic instruction, and the read that took its reservation.
    pub atomic_with: Earlier,
    pub reserved_by: Earlier,
}

/// A branch that has been passed, and the step at which it stops mattering.
#[derive(Clone, Copy)]
struct Decision {
    origins: Origins,
    until: usize,
}

/// One way through a thread, or the start of one.
#[derive(Clone)]
pub struct Run {
    pub events: Vec<Event>,
    pub registers: Vec<Value>,
    /// Whether it got to the end of the thread within the bound.
    pub is_finished: bool,
    /// The step to run next.
    step: usize,
    /// How many times it has jumped back.
    round: u32,
    /// The branches that still matter, the oldest first.
    decisions: Vec<Decision>,
    /// The latest of `events` that is a read.
    last_read: usize,
    /// The read whose reservation is still held.
    reservation: Option<usize>,
}

/// Every run of a thread, with those that stop at the bound or at a false assumption.
pub fn of(program: &Program, code: &Thread, contents: &Contents, rounds: u32) -> Vec<Run> {
    let mut registers = vec![Value::from(Word::Int(0)); code.registers];
    for initial in &code.initial {
        registers[initial.reg.index()] = initial.word.into();
    }
    let start = Run {
        events: Vec::new(),
        registers,
        is_finished: false,
        step: 0,
        round: 0,
        decisions: Vec::new(),
        last_read: 0,
        reservation: None,
    };
    let mut pending = vec![start];
    let mut runs = Vec::new();
    while let Some(mut run) = pending.pop() {
        if run.round > rounds {
            runs.push(run);
        } else if let Some(step) = code.steps.get(run.step) {
            pending.extend(run.successors(&step.op, program, contents));
        } else {
            run.is_finished = true;
            runs.push(run);
        }
    }
    runs
}

impl Run {
    /// What the run may be after one more operation.
    fn successors(mut self, op: &Op, program: &Program, contents: &Contents) -> Vec<Self> {
        match *op {
            Op::Move { to, value } => self.set(to, self.get(value)),
            Op::Binary {
                to,
                op,
                left,
                right,
            } => self.set(to, self.binary(op, left, right)),
            Op::Pick { to, value, by } => {
                let mut value = self.get(value);
                value.origins.flow_or_pick |= self.get(by).origins.flow_or_pick;
                self.set(to, value);
            }
            Op::Store {
                access,
                value,
                kind,
            } => self.store(access, value, kind, program),
            Op::Lifetime { .. } | Op::Stop { .. } => unreachable!("no random test has objects"),
            Op::Fence { tags } => self.push(Event {
                is_fence: true,
                tags,
                ..Event::default()
            }),
            Op::Mark {
                to,
                address,
                tags,
                value,
                ..
            } => self.mark(to, address, tags, value, program),
            Op::Assume { condition } => {
                if !self.get(condition).is_true() {
                    return Vec::new();
                }
            }
            Op::Branch {
                condition,
                target,
                control,
            } => {
                let condition = self.get(condition);
                self.decide(condition.origins, control);
                if condition.is_true() {
                    return vec![self.go(target)];
                }
            }
            Op::Jump { target } => return vec![self.go(target)],
            Op::Load { to, access, kind } => {
                let cell = self.cell(access.address, program);
                let load = |&word| self.clone().load(to, access, kind, cell, word).next();
                return contents[&cell].iter().map(load).collect();
            }
            Op::StoreConditional {
                stored,
                access,
                value,
                success,
            } => {
                return self.store_conditional(stored, access, value, success, program);
            }
            Op::DropReservation => self.reservation = None,
            Op::Choose { to } => {
                let mut other = self.clone();
                other.set(to, Word::Int(1).into());
                self.set(to, Word::Int(0).into());
                return vec![other.next(), self.next()];
            }
        }
        vec![self.next()]
    }

    /// A conditional store can always fail, and can succeed if its cell is the reserved one.
    fn store_conditional(
        mut self,
        stored: Reg,
        access: MemoryAccess,
        value: Operand,
        success: Success,
        program: &Program,
    ) -> Vec<Self> {
        let cell = self.cell(access.address, program);
        let reservation = self.reservation.take();
        let mut successors = Vec::new();
        if let Some(read) = reservation
            && self.events[read].cell == Some(cell)
        {
            let mut succeeded = self.clone();
            succeeded.store(access, value, StoreKind::Plain, program);
            succeeded.succeed(stored, read, success);
            successors.push(succeeded.next());
        }
        self.set(stored, Word::Int(0).into());
        successors.push(self.next());
        successors
    }

    /// Adds an event that has a cell, but neither reads nor writes it.
    fn mark(&mut self, to: Reg, address: Operand, tags: Tags, value: Operand, program: &Program) {
        let result = Value {
            word: self.get(value).word,
            origins: Origins::event(self.events.len()),
        };
        self.push(Event {
            cell: Some(self.cell(address, program)),
            tags,
            address: self.get(address).origins,
            ..Event::default()
        });
        self.set(to, result);
    }

    /// Makes the events that a branch controls depend on the origins of its condition.
    fn decide(&mut self, origins: Origins, control: Control) {
        let until = match control {
            Control::None => return,
            Control::Rest => usize::MAX,
            Control::Until(until) => until,
        };
        self.decisions.push(Decision { origins, until });
    }

    fn next(self) -> Self {
        let step = self.step + 1;
        self.go(step)
    }

    /// A decision lasts for as long as any that was made under it.
    fn go(mut self, step: usize) -> Self {
        if step <= self.step {
            self.round += 1;
        }
        self.step = step;
        while self
            .decisions
            .last()
            .is_some_and(|decision| decision.until <= step)
        {
            self.decisions.pop();
        }
        self
    }

    fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Const(word) => word.into(),
        }
    }

    fn set(&mut self, reg: Reg, value: Value) {
        self.registers[reg.index()] = value;
    }

    fn binary(&self, op: BinOp, left: Operand, right: Operand) -> Value {
        let a = self.get(left);
        let b = self.get(right);
        let mut origins = a.origins.and(b.origins);
        // The programs under test make false dependencies in these two ways only.
        let cancels = op == BinOp::Xor && a.origins.inputs == b.origins.inputs && a.word == b.word;
        let masks = op == BinOp::And && right == Operand::from(0);
        if cancels || masks {
            origins.inputs = 0;
        }
        Value {
            word: compute(op, a.word, b.word),
            origins,
        }
    }

    fn cell(&self, address: Operand, program: &Program) -> Cell {
        let Word::Address(loc, offset) = self.get(address).word else {
            panic!("an access through a number")
        };
        let element = offset as usize / program.locations[loc.index()].width.bytes() as usize;
        Cell { loc, element }
    }

    fn push(&mut self, event: Event) {
        let mut control = Origins::default();
        for decision in &self.decisions {
            control = control.and(decision.origins);
        }
        self.events.push(Event {
            step: self.step,
            round: self.round,
            control,
            ..event
        });
    }

    fn load(
        mut self,
        to: Reg,
        access: MemoryAccess,
        kind: LoadKind,
        cell: Cell,
        word: Word,
    ) -> Self {
        self.last_read = self.events.len();
        if kind == LoadKind::Reserve {
            self.reservation = Some(self.last_read);
        }
        let address = self.get(access.address).origins;
        self.push(Event {
            cell: Some(cell),
            read: Some(word),
            tags: access.tags,
            address,
            ..Event::default()
        });
        let origins = Origins::event(self.last_read);
        self.set(to, Value { word, origins });
        self
    }

    fn store(&mut self, access: MemoryAccess, value: Operand, kind: StoreKind, program: &Program) {
        let cell = self.cell(access.address, program);
        let bits = program.locations[cell.loc.index()].width.bits();
        let value = self.get(value);
        let written = compute(BinOp::ZeroExtend, value.word, Word::Int(bits.into()));
        let mut event = Event {
            cell: Some(cell),
            written: Some(written),
            tags: access.tags,
            address: self.get(access.address).origins,
            data: value.origins,
            ..Event::default()
        };
        let own_read: Earlier = 1 << self.last_read;
        let data_has_own_read = match kind {
            StoreKind::Plain => true,
            StoreKind::Atomic { own_read_in_data } => own_read_in_data,
            _ => false,
        };
        if !data_has_own_read {
            event.data.flow &= !own_read;
        }
        if matches!(kind, StoreKind::Atomic { .. }) {
            event.atomic_with = own_read;
        }
        if kind == StoreKind::Fused {
            // The read and the write are one event.
            event.data.flow_or_pick &= !own_read;
            let read = &mut self.events[self.last_read];
            read.written = event.written;
            read.tags = event.tags;
            read.data = event.data;
        } else {
            self.push(event);
        }
    }

    /// Ties the last event, a conditional store, to the `read` that took its reservation.
    fn succeed(&mut self, stored: Reg, read: usize, success: Success) {
        let write = self.events.len() - 1;
        let store = &mut self.events[write];
        store.reserved_by = 1 << read;
        let mut origins = match success {
            Success::Independent => Origins::default(),
            Success::FromStore => Origins::event(write),
            Success::FromInputs => Origins::event(read).and(store.address).and(store.data),
        };
        origins.inputs = 0;
        let word = Word::Int(1);
        self.set(stored, Value { word, origins });
    }
}

/// The operations that the programs under test use.
fn compute(op: BinOp, left: Word, right: Word) -> Word {
    match (op, left, right) {
        (BinOp::Eq, ..) => Word::Int((left == right).into()),
        (BinOp::Ne, ..) => Word::Int((left != right).into()),
        (BinOp::Add, Word::Address(loc, offset), Word::Int(more))
        | (BinOp::Add, Word::Int(more), Word::Address(loc, offset)) => {
            Word::Address(loc, offset + more)
        }
        (BinOp::ZeroExtend | BinOp::SignExtend, Word::Address(..), _) => left,
        (_, Word::Int(a), Word::Int(b)) => Word::Int(match op {
            BinOp::Add => a.wrapping_add(b),
            BinOp::Sub => a.wrapping_sub(b),
            BinOp::Mul => a.wrapping_mul(b),
            BinOp::And => a & b,
            BinOp::Or => a | b,
            BinOp::Xor => a ^ b,
            BinOp::ShiftLeft => a << b,
            BinOp::ShiftRight => (a as u64 >> b) as i64,
            BinOp::Less => (a < b).into(),
            BinOp::LessUnsigned => ((a as u64) < b as u64).into(),
            // These two keep the low `b` bits.
            BinOp::ZeroExtend => (((a as u64) << (64 - b)) >> (64 - b)) as i64,
            BinOp::SignExtend => (a << (64 - b)) >> (64 - b),
            _ => panic!("the reference lacks {op:?}"),
        }),
        _ => panic!("the reference lacks {op:?} on addresses"),
    }
}
