//! Which values each load may return, and which addresses each access may reach, under any model.
//!
//! It follows registers through each thread, but lets any load see any store to its location, and
//! takes both sides of every branch.

use crate::ir::{Access, BinOp, Loc, Op, Operand, Word};
use crate::{Program, Storage, Thread};
use itertools::Itertools;
use litmuskit_format::ThreadId;
use smallvec::SmallVec;

/// Past this many values, a set becomes "anything".
const MOST_VALUES: usize = 24;

/// A set of values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Possible {
    /// Sorted. When `any` is set, only the addresses of locations, with no offset.
    words: SmallVec<[Word; 2]>,
    /// Whether it also holds every number, and every offset from those locations.
    any: bool,
}

impl Possible {
    fn just(word: Word) -> Self {
        Self {
            words: smallvec::smallvec![word],
            any: false,
        }
    }

    /// The values of an operand, given those of the registers.
    pub fn of(operand: Operand, registers: &[Possible]) -> Self {
        match operand {
            Operand::Reg(reg) => registers[reg.index()].clone(),
            Operand::Const(word) => Self::just(word),
        }
    }

    /// All of its values, if they are few enough to be known.
    pub fn words(&self) -> Option<&[Word]> {
        (!self.any).then_some(&self.words)
    }

    /// The locations that it may point into.
    pub fn locations(&self) -> impl Iterator<Item = Loc> {
        self.words
            .iter()
            .filter_map(|word| {
                if let Word::Address(loc, _) = word {
                    Some(*loc)
                } else {
                    None
                }
            })
            .dedup()
    }

    fn blur(&mut self) {
        self.words = self.locations().map(|loc| Word::Address(loc, 0)).collect();
        self.any = true;
    }

    fn insert(&mut self, word: Word) -> bool {
        let word = match word {
            Word::Address(loc, _) if self.any => Word::Address(loc, 0),
            _ if self.any => return false,
            _ => word,
        };
        let Err(at) = self.words.binary_search(&word) else {
            return false;
        };
        self.words.insert(at, word);
        if !self.any && self.words.len() > MOST_VALUES {
            self.blur();
        }
        true
    }

    /// Adds the values of `other`, and says whether any was new.
    fn absorb(&mut self, other: &Self) -> bool {
        let blurs = other.any && !self.any;
        if blurs {
            self.blur();
        }
        other
            .words
            .iter()
            .fold(blurs, |grew, &word| self.insert(word) | grew)
    }

    fn combine(&self, op: BinOp, right: &Self) -> Self {
        let mut result = Self::default();
        if matches!(
            op,
            BinOp::Eq | BinOp::Ne | BinOp::Less | BinOp::LessUnsigned
        ) && (self.any || right.any)
        {
            result.words.extend([Word::Int(0), Word::Int(1)]);
        } else if op == BinOp::And && right.words() == Some(&[Word::Int(0)]) {
            return right.clone();
        } else if self.any || right.any {
            result.absorb(self);
            result.absorb(right);
        } else {
            for (&a, &b) in self.words.iter().cartesian_product(&right.words) {
                match op.apply(a, b) {
                    Some(word) => drop(result.insert(word)),
                    // The simulator reports this if it happens, so the path must not be thought
                    // impossible.
                    None => result.blur(),
                }
            }
        }
        result
    }

    fn truncated(&self, bits: u32) -> Self {
        self.combine(BinOp::ZeroExtend, &Self::just(Word::Int(bits.into())))
    }
}

#[derive(Clone, Debug, Default)]
struct Facts {
    address: Possible,
    loaded: Possible,
    stored: Possible,
}

/// Is shown each operation, with what the thread's registers may hold just before it.
pub type Watcher<'a> = &'a mut dyn FnMut(&Op, &[Possible]);

/// The possible addresses and loaded values of every step of a program, and its possible final
/// values.
#[derive(Clone, Debug)]
pub struct Values {
    facts: Vec<Vec<Facts>>,
    /// What each thread's registers may hold at its end, and each location at any time.
    registers: Vec<Vec<Possible>>,
    contents: Vec<Possible>,
}

struct Memory<'a> {
    program: &'a Program,
    contents: Vec<Possible>,
    grew: bool,
    watcher: Option<Watcher<'a>>,
}

impl Values {
    /// Analyses a program.
    pub fn of(program: &Program) -> Self {
        Self::analyse(program, None)
    }

    /// The same, for one who needs more than is kept. `watcher` sees an operation once or more, and
    /// in the end with every value that can reach it.
    pub fn watched<'a>(program: &'a Program, watcher: Watcher<'a>) -> Self {
        Self::analyse(program, Some(watcher))
    }

    fn analyse<'a>(program: &'a Program, watcher: Option<Watcher<'a>>) -> Self {
        let contents = vec![Possible::default(); program.locations.len()];
        let mut memory = Memory {
            program,
            contents,
            grew: true,
            watcher,
        };
        for (contents, location) in memory.contents.iter_mut().zip(&program.locations) {
            location
                .initial
                .iter()
                .for_each(|&word| _ = contents.insert(word));
        }
        let mut facts = Vec::from_iter(
            program
                .threads
                .iter()
                .map(|code| vec![Facts::default(); code.steps.len()]),
        );
        let mut joins = Vec::from_iter(
            program
                .threads
                .iter()
                .map(|code| vec![None; code.steps.len() + 1]),
        );
        let mut registers = Vec::new();
        while std::mem::take(&mut memory.grew) {
            let threads = itertools::izip!(&program.threads, &mut facts, &mut joins);
            registers = threads
                .map(|(code, facts, joins)| memory.sweep(code, facts, joins))
                .collect();
        }
        Self {
            facts,
            registers,
            contents: memory.contents,
        }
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
        &self.facts[thread.index()][step].address
    }

    /// What a step's store may leave in an element of memory.
    pub fn stored(&self, thread: ThreadId, step: usize) -> &Possible {
        &self.facts[thread.index()][step].stored
    }

    /// What a step's load may return.
    pub fn loaded(&self, thread: ThreadId, step: usize) -> &Possible {
        &self.facts[thread.index()][step].loaded
    }
}

/// Adds `registers` to those that reach a jump's target, and says whether anything was new.
fn join(target: &mut Option<Vec<Possible>>, registers: &[Possible]) -> bool {
    match target {
        Some(known) => known
            .iter_mut()
            .zip(registers)
            .fold(false, |grew, (known, new)| known.absorb(new) | grew),
        None => target.replace(registers.to_vec()).is_none(),
    }
}

impl Memory<'_> {
    /// Goes once down a thread, and gives its registers at the end. `joins` has the registers that
    /// jumps bring to each step.
    fn sweep(
        &mut self,
        code: &Thread,
        facts: &mut [Facts],
        joins: &mut [Option<Vec<Possible>>],
    ) -> Vec<Possible> {
        let mut registers = vec![Possible::just(Word::Int(0)); code.registers];
        for &(reg, word) in &code.initial {
            registers[reg.index()] = Possible::just(word);
        }
        for (index, (step, facts)) in code.steps.iter().zip(facts).enumerate() {
            for (register, brought) in registers.iter_mut().zip(joins[index].iter().flatten()) {
                register.absorb(brought);
            }
            if let Some(watcher) = &mut self.watcher {
                watcher(&step.op, &registers);
            }
            let get = |operand| Possible::of(operand, &registers);
            if let Op::Mark { address, .. } = step.op {
                facts.address = get(address);
            } else if let Some(access) = step.op.access() {
                facts.address = get(access.address);
            }
            let either = || Possible {
                words: [Word::Int(0), Word::Int(1)].into(),
                any: false,
            };
            let result = match step.op {
                Op::Move { value, .. } | Op::Pick { value, .. } | Op::Mark { value, .. } => {
                    get(value)
                }
                Op::Binary {
                    op, left, right, ..
                } => match op.on_equals() {
                    Some(result) if left == right => Possible::just(Word::Int(result)),
                    _ => get(left).combine(op, &get(right)),
                },
                Op::Load { access, .. } => {
                    facts.loaded = self.load(&access, &facts.address);
                    facts.loaded.clone()
                }
                Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
                    facts.stored = self.store(&access, &facts.address, &get(value));
                    either()
                }
                Op::Choose { .. } | Op::Fence { .. } | Op::Assume { .. } => either(),
                Op::Branch { target, .. } | Op::Jump { target } => {
                    self.grew |= join(&mut joins[target], &registers) && target <= index;
                    if matches!(step.op, Op::Jump { .. }) {
                        registers.fill(Possible::default());
                    }
                    continue;
                }
            };
            if let Some(reg) = step.op.written() {
                registers[reg.index()] = result;
            }
        }
        let mut at_end = joins[code.steps.len()].clone();
        join(&mut at_end, &registers);
        at_end.unwrap_or(registers)
    }

    /// Whether the access is sure to cover exactly one element of `loc`.
    fn is_whole(&self, access: &Access, address: &Possible, loc: Loc) -> bool {
        let width = self.program.locations[loc.index()].width;
        let aligned = |word: &Word| !matches!(word, Word::Address(_, offset) if offset % i64::from(width.bytes()) != 0);
        access.width.is_none_or(|own| {
            own == width
                && address
                    .words()
                    .is_some_and(|words| words.iter().all(aligned))
        })
    }

    fn load(&self, access: &Access, address: &Possible) -> Possible {
        let mut loaded = Possible::default();
        for loc in address.locations() {
            loaded.absorb(&self.contents[loc.index()]);
            if !self.is_whole(access, address, loc) {
                loaded.blur();
            }
        }
        loaded
    }

    fn store(&mut self, access: &Access, address: &Possible, value: &Possible) -> Possible {
        let mut all = Possible::default();
        for loc in address.locations() {
            let mut stored = value.truncated(self.program.locations[loc.index()].width.bits());
            if !self.is_whole(access, address, loc) {
                stored.blur();
            }
            self.grew |= self.contents[loc.index()].absorb(&stored);
            all.absorb(&stored);
        }
        all
    }
}
