//! Finds the values in a compiled function that are the same in every execution, and so which of its
//! accesses are to slots of its own.
//!
//! Nothing that comes from a shared load is ever taken to be constant, not even `r xor r`. So no
//! dependency is lost where a constant takes the place of a computation.

use litmuskit_arch::ByteOrder;
use litmuskit_arch::ir::{BinOp, LoadKind, Loc, Op, Operand, Reg, Step, StoreKind, Width, Word};

use crate::error::{Result, TranslateError};

/// The function's stack, whose pointer starts at the offset 0.
pub const STACK: Loc = Loc(u16::MAX);

/// Where it stores its results.
pub const RESULTS: Loc = Loc(u16::MAX - 1);

/// How far apart locations are taken to be, where code looks at the bits of an address.
const LOCATION_SPACING: i64 = 1 << 20;

/// What is known of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fact {
    /// No execution comes to it.
    #[default]
    Unreached,
    /// Nothing.
    Reached,
    /// It accesses the slot that has this register.
    Slot(Reg),
    /// It accesses a location at this offset.
    Shared(Loc, i64),
    /// It gives a number that comes from the bits of a location's address, as the shift of a byte in
    /// its word does. The simulator's addresses have no bits, so the number must take its place.
    AddressBits(i64),
}

/// Some bytes of the stack or of the results, which are always accessed from their low end.
struct Slot {
    region: Loc,
    /// The offset of its least significant byte.
    low_byte: i64,
    widest_load: u32,
    narrowest_store: u32,
    /// The size of its widest access.
    bytes: u32,
}

/// The slots of a function, each of which stands for one more register of its IR.
pub struct Slots {
    slots: Vec<Slot>,
    first_register: usize,
    byte_order: ByteOrder,
}

impl Slots {
    /// No slots yet, for code that has so many registers.
    pub fn new(registers: usize, byte_order: ByteOrder) -> Self {
        Self {
            slots: Vec::new(),
            first_register: registers,
            byte_order,
        }
    }

    /// How many registers there are, with those of the slots.
    pub fn register_count(&self) -> usize {
        self.first_register + self.slots.len()
    }

    /// The register of the slot that is stored at some width and offset.
    pub fn stored(&mut self, region: Loc, offset: i64, width: Width) -> Reg {
        let index = self.index_of(region, offset, width);
        let slot = &mut self.slots[index];
        slot.narrowest_store = slot.narrowest_store.min(width.bytes());
        Reg((self.first_register + index) as u16)
    }

    fn loaded(&mut self, region: Loc, offset: i64, width: Width) -> Reg {
        let index = self.index_of(region, offset, width);
        let slot = &mut self.slots[index];
        slot.widest_load = slot.widest_load.max(width.bytes());
        Reg((self.first_register + index) as u16)
    }

    fn index_of(&mut self, region: Loc, offset: i64, width: Width) -> usize {
        let low_byte = match self.byte_order {
            ByteOrder::Little => offset,
            ByteOrder::Big => offset.saturating_add(i64::from(width.bytes()) - 1),
        };
        let is_it = |slot: &Slot| slot.region == region && slot.low_byte == low_byte;
        let index = self.slots.iter().position(is_it).unwrap_or_else(|| {
            self.slots.push(Slot {
                region,
                low_byte,
                widest_load: 0,
                narrowest_store: u32::MAX,
                bytes: 0,
            });
            self.slots.len() - 1
        });
        self.slots[index].bytes = self.slots[index].bytes.max(width.bytes());
        index
    }

    /// Fails unless each load takes all its bytes from the last store to its own slot. Only then does
    /// a register behave as the slot does.
    fn check(&self) -> Result<()> {
        let holds = |slot: &Slot, byte: i64| {
            let distance = match self.byte_order {
                ByteOrder::Little => byte.saturating_sub(slot.low_byte),
                ByteOrder::Big => slot.low_byte.saturating_sub(byte),
            };
            (1..i64::from(slot.bytes)).contains(&distance)
        };
        for slot in &self.slots {
            let mut neighbours = self
                .slots
                .iter()
                .filter(|other| other.region == slot.region);
            let overlaps = neighbours.any(|other| holds(slot, other.low_byte));
            if overlaps || slot.widest_load > slot.narrowest_store {
                let feature = "bytes of the stack that are accessed at several sizes";
                return Err(TranslateError::unsupported(feature));
            }
        }
        Ok(())
    }
}

/// What a register holds in every execution.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Constant {
    word: Word,
    /// The line that looked at the bits of an address, if it comes from one.
    bits_from: Option<usize>,
}

/// The constant that each register holds, if any. Slots that are met later are missing from the end.
#[derive(Clone, PartialEq, Eq)]
pub struct Constants(Vec<Option<Constant>>);

impl Constants {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Says what a register holds when the function starts.
    pub fn start_with(&mut self, reg: Reg, word: Word) {
        let constant = self.get(word.into());
        self.set(reg, constant);
    }

    fn set(&mut self, reg: Reg, constant: Option<Constant>) {
        if self.0.len() <= reg.index() {
            self.0.resize(reg.index() + 1, None);
        }
        self.0[reg.index()] = constant;
    }

    fn get(&self, operand: Operand) -> Option<Constant> {
        match operand {
            Operand::Reg(reg) => *self.0.get(reg.index())?,
            Operand::Const(word) => Some(Constant {
                word,
                bits_from: None,
            }),
        }
    }

    /// Forgets what is not also true in `other`, and says whether there was any.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (index, own) in self.0.iter_mut().enumerate() {
            if own.is_some() && other.0.get(index) != Some(own) {
                *own = None;
                changed = true;
            }
        }
        changed
    }

    /// Takes one step.
    fn apply(&mut self, step: &Step, slots: &mut Slots) -> Result<Fact> {
        let op = &step.op;
        let [left, right] = op.operands().map(|operand| self.get(operand));
        let mut result = None;
        let mut fact = Fact::Reached;
        match *op {
            Op::Move { .. } => result = left,
            Op::Binary { op, .. } => result = combine(op, left, right, step.line),
            _ => {}
        }
        if let Some(Constant {
            word: Word::Int(number),
            bits_from,
        }) = result
            && bits_from == Some(step.line)
        {
            fact = Fact::AddressBits(number);
        }

        if let Some(access) = op.access()
            && let Some(Constant {
                word: Word::Address(loc, offset),
                ..
            }) = left
        {
            let width = access.width.unwrap_or(Width::Double);
            fact = match *op {
                _ if loc != STACK && loc != RESULTS => Fact::Shared(loc, offset),
                Op::Load {
                    kind: LoadKind::Plain,
                    ..
                } => {
                    let slot = slots.loaded(loc, offset, width);
                    let bits = self.get(i64::from(width.bits()).into());
                    result = combine(BinOp::ZeroExtend, self.get(slot.into()), bits, step.line);
                    Fact::Slot(slot)
                }
                Op::Store {
                    kind: StoreKind::Plain | StoreKind::Unlocked,
                    ..
                } => {
                    let slot = slots.stored(loc, offset, width);
                    self.set(slot, right);
                    Fact::Slot(slot)
                }
                _ => {
                    return Err(TranslateError::unsupported(
                        "an atomic operation on the stack",
                    ));
                }
            };
        }
        if let Some(written) = op.written() {
            self.set(written, result);
        }
        Ok(fact)
    }
}

fn combine(
    op: BinOp,
    left: Option<Constant>,
    right: Option<Constant>,
    line: usize,
) -> Option<Constant> {
    let left = left?;
    let right = right?;
    if let Some(word) = op.apply(left.word, right.word) {
        let bits_from = [left, right]
            .iter()
            .find_map(|own| own.bits_from.filter(|&at| at == line));
        return Some(Constant { word, bits_from });
    }
    let word = op.apply(as_number(left.word)?, as_number(right.word)?)?;
    Some(Constant {
        word,
        bits_from: Some(line),
    })
}

/// A word, if locations are at some aligned addresses. Nothing is assumed of where the stack is.
fn as_number(word: Word) -> Option<Word> {
    match word {
        Word::Address(STACK | RESULTS, _) => None,
        Word::Address(loc, offset) => {
            let start = (i64::from(loc.0) + 1) * LOCATION_SPACING;
            Some(Word::Int(start.wrapping_add(offset)))
        }
        _ => Some(word),
    }
}

/// Finds a fact for each step of a function, which starts with these constants.
pub fn find_facts(steps: &[Step], at_start: &Constants, slots: &mut Slots) -> Result<Vec<Fact>> {
    let mut facts = vec![Fact::Unreached; steps.len()];
    // What holds on every jump to a step, of those that have been seen.
    let mut at_targets: Vec<Option<Constants>> = vec![None; steps.len() + 1];
    // Go down the function, again and again until no jump back makes anything less known.
    let mut changed = true;
    while changed {
        changed = false;
        let mut current = Some(at_start.clone());
        for (index, step) in steps.iter().enumerate() {
            if let Some(jumped) = &at_targets[index] {
                current.get_or_insert_with(|| jumped.clone()).meet(jumped);
            }
            let Some(constants) = &mut current else {
                continue;
            };
            facts[index] = constants.apply(step, slots)?;
            if let Some(target) = step.op.target() {
                let is_new = at_targets[target].is_none();
                let known = at_targets[target].get_or_insert_with(|| constants.clone());
                let has_forgotten = known.meet(constants);
                changed |= target <= index && (is_new || has_forgotten);
            }
            if matches!(step.op, Op::Jump { .. }) {
                current = None;
            }
        }
    }
    slots.check()?;
    Ok(facts)
}
