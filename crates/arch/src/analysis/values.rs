//! Which values each load may return, and which addresses each access may reach, under any model.
//!
//! It follows registers through each thread, but lets any load see any store to its location, and
//! takes both sides of every branch.

use super::Possible;
use crate::ir::{Loc, MemoryAccess, Op, Width, Word};
use crate::{Program, Storage, Thread};
use itertools::{Itertools, izip};
use litmuskit_format::ThreadId;
use std::collections::BTreeMap;

/// What one step may do with memory. A set is empty where the step does no such thing.
#[derive(Clone, Debug, Default)]
struct StepValues {
    /// Where it may go.
    address: Possible,
    /// What it may read.
    loaded: Possible,
    /// What it may leave in an element.
    stored: Possible,
    /// Whether it is a branch that is always taken, or never.
    is_taken: Option<bool>,
}

/// What a thread's registers may hold when a jump brings it to some step; `None` if no jump does.
type Arrivals = Option<Vec<Possible>>;

/// Is shown each operation, with what the thread's registers may hold just before it.
pub type Watcher<'a> = &'a mut dyn FnMut(&Op, &[Possible]);

/// The possible addresses and loaded values of every step of a program, and its possible final
/// values.
#[derive(Clone, Debug)]
pub struct Values {
    /// For each thread, what each of its steps may do.
    steps: Vec<Vec<StepValues>>,
    /// What each thread's registers may hold at its end.
    registers: Vec<Vec<Possible>>,
    /// What each location may hold at any time.
    contents: Vec<Possible>,
    /// What may be stored to each part of an object.
    parts: BTreeMap<Part, Possible>,
}

/// Some bytes of an object of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    loc: Loc,
    offset: u32,
    width: Width,
}

/// What is stored to each part that overlaps one.
fn overlapping(
    parts: &BTreeMap<Part, Possible>,
    part: Part,
) -> impl Iterator<Item = (&Part, &Possible)> {
    let at = |offset| Part {
        offset,
        width: Width::Byte,
        ..part
    };
    let widest = Width::Double.bytes();
    let nearby =
        parts.range(at(part.offset.saturating_sub(widest))..at(part.offset + part.width.bytes()));
    nearby.filter(move |(other, _)| other.offset + other.width.bytes() > part.offset)
}

/// An analysis in progress, which sweeps down every thread until it learns nothing new.
struct Propagation<'a> {
    program: &'a Program,
    /// What each location is known so far to be able to hold.
    contents: Vec<Possible>,
    /// The same for each part of an object that is stored to, without what it holds at first.
    parts: BTreeMap<Part, Possible>,
    /// Whether something was learnt that an earlier step may need, so that another sweep is due.
    grew: bool,
    watcher: Option<Watcher<'a>>,
}

impl Values {
    /// Analyses a program.
    pub fn of(program: &Program) -> Self {
        Self::analyse(program, None)
    }

    /// The same, for a caller that needs more than is kept. `watcher` sees an operation once or
    /// more, and in the end with every value that can reach it.
    pub fn watched<'a>(program: &'a Program, watcher: Watcher<'a>) -> Self {
        Self::analyse(program, Some(watcher))
    }

    fn analyse<'a>(program: &'a Program, watcher: Option<Watcher<'a>>) -> Self {
        let mut contents = vec![Possible::default(); program.locations.len()];
        for (possible, location) in contents.iter_mut().zip(&program.locations) {
            for &word in &location.initial {
                possible.insert(word);
            }
        }
        let mut steps = Vec::with_capacity(program.threads.len());
        let mut arrivals = Vec::with_capacity(program.threads.len());
        for code in &program.threads {
            steps.push(vec![StepValues::default(); code.steps.len()]);
            arrivals.push(vec![None; code.steps.len() + 1]);
        }
        let mut propagation = Propagation {
            program,
            contents,
            parts: BTreeMap::new(),
            grew: true,
            watcher,
        };
        let mut registers = Vec::with_capacity(program.threads.len());
        while propagation.grew {
            propagation.grew = false;
            registers.clear();
            for (code, steps, arrivals) in izip!(&program.threads, &mut steps, &mut arrivals) {
                let at_end = propagation.sweep(code, steps, arrivals);
                registers.push(at_end);
            }
        }
        Self {
            steps,
            registers,
            contents: propagation.contents,
            parts: propagation.parts,
        }
    }

    /// Whether any store may touch some bytes of an object.
    pub fn is_stored_to(&self, loc: Loc, offset: u32, width: Width) -> bool {
        let part = Part { loc, offset, width };
        overlapping(&self.parts, part).next().is_some()
    }

    /// What a register or a location may end with.
    pub fn at_end(&self, storage: Storage) -> &Possible {
        match storage {
            Storage::Register(thread, reg) => &self.registers[thread.index()][reg.index()],
            Storage::Memory(loc, _) => &self.contents[loc.index()],
        }
    }

    /// Where a step's access may go.
    pub fn address(&self, thread: ThreadId, step: usize) -> &Possible {
        &self.steps[thread.index()][step].address
    }

    /// What a step's store may leave in an element of memory.
    pub fn stored(&self, thread: ThreadId, step: usize) -> &Possible {
        &self.steps[thread.index()][step].stored
    }

    /// Whether a step's branch is always taken or never, if it is one of those.
    pub fn is_taken(&self, thread: ThreadId, step: usize) -> Option<bool> {
        self.steps[thread.index()][step].is_taken
    }

    /// What a step's load may return.
    pub fn loaded(&self, thread: ThreadId, step: usize) -> &Possible {
        &self.steps[thread.index()][step].loaded
    }
}

/// Adds `registers` to those that reach a jump's target, and says whether anything was new.
fn join(arrivals: &mut Arrivals, registers: &[Possible]) -> bool {
    let Some(known) = arrivals else {
        *arrivals = Some(registers.to_vec());
        return true;
    };
    let mut grew = false;
    for (known, new) in known.iter_mut().zip(registers) {
        grew |= known.absorb(new);
    }
    grew
}

impl Propagation<'_> {
    /// Goes once down a thread, and gives its registers at the end. `steps` and `arrivals` have an
    /// entry for each step, and `arrivals` one more for the end.
    fn sweep(
        &mut self,
        code: &Thread,
        steps: &mut [StepValues],
        arrivals: &mut [Arrivals],
    ) -> Vec<Possible> {
        let mut registers = vec![Possible::just(Word::Int(0)); code.registers];
        for initial in &code.initial {
            registers[initial.reg.index()] = Possible::just(initial.word);
        }
        for (index, step) in code.steps.iter().enumerate() {
            if let Some(arrived) = &arrivals[index] {
                for (register, brought) in registers.iter_mut().zip(arrived) {
                    register.absorb(brought);
                }
            }
            if let Some(watcher) = &mut self.watcher {
                watcher(&step.op, &registers);
            }
            let result = self.evaluate(&step.op, &registers, &mut steps[index]);
            if let Some(reg) = step.op.written() {
                registers[reg.index()] = result;
            }
            if let Some(target) = step.op.target() {
                let brings_more = join(&mut arrivals[target], &registers);
                // This same sweep has yet to reach the target of a jump forwards.
                if brings_more && target <= index {
                    self.grew = true;
                    for register in arrivals[target].iter_mut().flatten() {
                        register.limit_circulation();
                    }
                }
            }
            if matches!(step.op, Op::Jump { .. } | Op::Stop { .. }) {
                // Only another jump can reach the next step.
                registers.fill(Possible::default());
            }
        }
        let mut at_end = arrivals[code.steps.len()].clone();
        join(&mut at_end, &registers);
        at_end.unwrap_or(registers)
    }

    /// Notes in `step` what an operation may do with memory, and gives its possible results.
    fn evaluate(&mut self, op: &Op, registers: &[Possible], step: &mut StepValues) -> Possible {
        let values_of = |operand| Possible::of(operand, registers);
        match *op {
            Op::Move { value, .. } | Op::Pick { value, .. } => values_of(value),
            Op::Binary {
                op, left, right, ..
            } => match op.on_equals() {
                Some(result) if left == right => Possible::just(Word::Int(result)),
                _ => Possible::seen(left, registers).combine(op, &Possible::seen(right, registers)),
            },
            Op::Load { access, .. } => {
                step.address = values_of(access.address);
                step.loaded = self.load(&access, &step.address);
                step.loaded.clone()
            }
            Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
                step.address = values_of(access.address);
                step.stored = self.store(&access, &step.address, &values_of(value));
                // Only a conditional store has a result: whether it stored.
                Possible::zero_or_one()
            }
            Op::Mark { address, value, .. } => {
                step.address = values_of(address);
                values_of(value)
            }
            Op::Lifetime { address, .. } => {
                step.address = values_of(address);
                Possible::default()
            }
            Op::Branch { condition, .. } => {
                let possible = values_of(condition);
                let truths = possible.words().unwrap_or_default().iter();
                step.is_taken = truths
                    .map(|&word| word != Word::Int(0))
                    .all_equal_value()
                    .ok();
                Possible::default()
            }
            Op::Choose { .. } => Possible::zero_or_one(),
            Op::DropReservation
            | Op::Fence { .. }
            | Op::Stop { .. }
            | Op::Assume { .. }
            | Op::Jump { .. } => Possible::default(),
        }
    }

    /// Whether the access is sure to cover exactly one element of `loc`.
    fn is_whole(&self, access: &MemoryAccess, address: &Possible, loc: Loc) -> bool {
        let Some(access_width) = access.width else {
            return true;
        };
        let width = self.program.locations[loc.index()].width;
        let is_aligned = |word: &Word| match word {
            Word::Address(_, offset) => offset % i64::from(width.bytes()) == 0,
            _ => true,
        };
        access_width == width
            && address
                .words()
                .is_some_and(|words| words.iter().all(is_aligned))
    }

    /// What a load from `address` may return.
    fn load(&self, access: &MemoryAccess, address: &Possible) -> Possible {
        let mut loaded = Possible::default();
        for loc in address.locations() {
            if let Some(parts) = self.parts_of(access, address, loc) {
                for part in parts {
                    self.load_part(part, &mut loaded);
                }
                continue;
            }
            loaded.absorb(&self.contents[loc.index()]);
            if !self.is_whole(access, address, loc) {
                loaded.widen();
            }
        }
        loaded
    }

    /// The parts of a location that an access may be to, if that is an object.
    fn parts_of(&self, access: &MemoryAccess, address: &Possible, loc: Loc) -> Option<Vec<Part>> {
        let location = &self.program.locations[loc.index()];
        location.object.as_ref()?;
        let mut parts = Vec::new();
        // An access without a width is to whatever field is there.
        for width in Width::ALL
            .into_iter()
            .filter(|&own| access.width.is_none_or(|width| width == own))
        {
            let offsets = address.offsets_in(loc, location, width).into_iter();
            let fitting = offsets
                .filter(|&offset| access.width.is_some() || location.width_at(offset) == width);
            parts.extend(fitting.map(|offset| Part { loc, offset, width }));
        }
        Some(parts)
    }

    /// Adds what a part of an object may hold to `loaded`.
    fn load_part(&self, part: Part, loaded: &mut Possible) {
        let location = &self.program.locations[part.loc.index()];
        match location.initial_at(part.offset, part.width) {
            Some(word) => {
                loaded.insert(word);
            }
            None => {
                loaded.widen();
                loaded.absorb(&self.contents[part.loc.index()]);
            }
        }
        for (other, stored) in overlapping(&self.parts, part) {
            loaded.absorb(stored);
            if *other != part {
                loaded.widen();
            }
        }
    }

    /// Adds `value` to each location that `address` may reach, and gives all that it may leave
    /// there.
    fn store(&mut self, access: &MemoryAccess, address: &Possible, value: &Possible) -> Possible {
        let mut all = Possible::default();
        for loc in address.locations() {
            for part in self.parts_of(access, address, loc).unwrap_or_default() {
                let known = self.parts.entry(part).or_default();
                self.grew |= known.absorb(&value.truncated(part.width.bits()));
                known.limit_circulation();
            }
            let width = self.program.locations[loc.index()].width;
            let mut stored = value.truncated(width.bits());
            if !self.is_whole(access, address, loc) {
                stored.widen();
            }
            self.grew |= self.contents[loc.index()].absorb(&stored);
            self.contents[loc.index()].limit_circulation();
            all.absorb(&stored);
        }
        all
    }
}
