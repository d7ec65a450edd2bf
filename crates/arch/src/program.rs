//! A test with its names resolved and its code in the common IR: what the simulator and the runner
//! start from.

use crate::ir::{BinOp, Loc, Reg, Step, Tags, Width, Word};
use crate::{ByteOrder, Field, Object};
use itertools::Itertools;
use litmuskit_format::{Name, Place, Prop, Syntax, SyntaxError, ThreadId, Value};
use std::collections::BTreeSet;
use std::ops::Range;
use std::ops::RangeInclusive;

/// How the bits of a place are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// How many bits count.
    pub width: Width,
    /// Whether the highest is a sign.
    pub signed: bool,
    /// Whether the test says so. An undeclared place is an `int`, unless the test gives it a wider
    /// constant.
    pub declared: bool,
}

impl Type {
    /// The type of a place that has no declaration.
    pub const UNDECLARED: Type = Type {
        width: Width::Word,
        signed: true,
        declared: false,
    };
    /// The type of a place that is declared as an `int`.
    pub(crate) const INT: Type = Type {
        declared: true,
        ..Self::UNDECLARED
    };
    /// The type of an undeclared place when the test sets it to, or compares it with, a number that
    /// needs 64 bits.
    pub const WIDE: Type = Type {
        width: Width::Double,
        ..Self::UNDECLARED
    };
    /// The type of a pointer.
    pub const POINTER: Type = Type {
        width: Width::Double,
        signed: true,
        declared: true,
    };

    /// The C integer type of that name.
    pub fn named(name: &str) -> Option<Type> {
        const IGNORED: [&str; 6] = ["volatile", "const", "_Atomic", "signed", "unsigned", "int"];
        // One word gives the size, and only `long` may be repeated. With none, it is an `int`.
        let mut size_words = name.split(' ').filter(|word| !IGNORED.contains(word));
        let size_word = size_words.next().unwrap_or("int");
        if size_words.any(|word| word != "long" || size_word != "long") {
            return None;
        }
        // C11's `atomic_int` is as wide as `int`. The kernel's `atomic_t` is a name of its own.
        let base = match size_word.strip_prefix("atomic_") {
            Some("t") | None => size_word,
            Some(rest) => rest,
        };
        let (width, signed) = match base {
            "char" | "int8_t" | "s8" | "schar" => (Width::Byte, true),
            "uint8_t" | "u8" | "uchar" | "bool" | "_Bool" => (Width::Byte, false),
            "short" | "int16_t" | "s16" => (Width::Half, true),
            "uint16_t" | "u16" | "ushort" => (Width::Half, false),
            "int" | "int32_t" | "s32" | "atomic_t" | "spinlock_t" | "flag" => (Width::Word, true),
            "uint32_t" | "u32" | "uint" => (Width::Word, false),
            "long" | "int64_t" | "s64" | "intptr_t" | "llong" | "long_t" | "atomic64_t" => {
                (Width::Double, true)
            }
            "uint64_t" | "u64" | "uintptr_t" | "size_t" | "ulong" | "ullong" => {
                (Width::Double, false)
            }
            _ => return None,
        };
        let says_unsigned = name.split(' ').any(|word| word == "unsigned");
        Some(Type {
            width,
            signed: signed && !says_unsigned,
            declared: true,
        })
    }

    /// The same, or an error that names the type.
    pub(crate) fn parse(name: &str) -> Result<Type, Syntax> {
        if name.split(' ').any(Self::is_unsupported) {
            return Err(Self::refusal(name));
        }
        Self::named(name).ok_or_else(|| Syntax::unknown("type", name))
    }

    /// Whether a word belongs to a type that C has and tests cannot.
    pub(crate) fn is_unsupported(word: &str) -> bool {
        word.contains("int128") || ["float", "double", "_Complex", "union", "enum"].contains(&word)
    }

    /// The error for such a type.
    pub(crate) fn refusal(name: &str) -> Syntax {
        let reason = if name.contains("int128") {
            "128-bit types"
        } else {
            "types other than integers and pointers"
        };
        Syntax::unsupported(format!("{reason} (`{name}`)"))
    }

    /// The one word that stands for `word`'s value at this type, so that equal values are equal
    /// words.
    #[inline]
    pub fn normal(self, word: Word) -> Word {
        if !matches!(word, Word::Int(_)) {
            return word;
        }
        let extend = if self.signed {
            BinOp::SignExtend
        } else {
            BinOp::ZeroExtend
        };
        let bits = Word::Int(self.width.bits().into());
        extend.apply(word, bits).unwrap_or(word)
    }
}

/// A variable or an array in shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its name.
    pub name: Name,
    /// The type of each element.
    pub ty: Type,
    /// The size of each element. For an undeclared location, that is 4 bytes, or 8 if an access
    /// needs them.
    pub width: Width,
    /// What each element holds at first, zero-extended from `width`.
    pub initial: Vec<Word>,
    /// Whether it was declared as an array.
    pub is_array: bool,
    /// What more is known of it, if it is an object of C. Its elements then only hold its bytes, with
    /// the least significant first.
    pub object: Option<Object>,
}

impl Location {
    /// How wide the variable at an offset is: an element, or a field of an object.
    pub fn width_at(&self, offset: u32) -> Width {
        let field = self
            .object
            .as_ref()
            .and_then(|object| object.fields_at(offset).next());
        field.map_or(self.width, |field| field.ty.width)
    }

    /// The field that so many bytes from an offset are, if it is an object and they are one.
    pub fn field(&self, offset: u32, bytes: u32) -> Option<&Field> {
        let mut fields = self.object.as_ref()?.fields_at(offset);
        fields.find(|field| field.ty.width.bytes() == bytes)
    }

    /// Whether an access of some width at an offset is aligned, and inside it.
    pub fn has_room(&self, offset: u32, width: Width) -> bool {
        let end = offset.checked_add(width.bytes());
        offset.is_multiple_of(width.bytes()) && end.is_some_and(|end| end <= self.size())
    }

    /// The offsets that an access of some width can have, if they are computed. In an object that has
    /// fields of that width they are those, as C demands.
    pub fn offsets_for(&self, width: Width) -> Vec<u32> {
        match &self.object {
            Some(object) if object.has_width(width) => {
                let fields = object.fields.iter().filter(|field| field.ty.width == width);
                fields.map(|field| field.offset).dedup().collect()
            }
            _ => {
                let offsets = (0..self.size()).step_by(width.bytes() as usize);
                offsets
                    .filter(|&offset| self.has_room(offset, width))
                    .collect()
            }
        }
    }

    /// What an aligned part of an object holds at first. Nothing, if that is a part of an address.
    pub fn initial_at(&self, offset: u32, width: Width) -> Option<Word> {
        if width == self.width {
            return Some(self.initial[(offset / width.bytes()) as usize]);
        }
        self.initial_bytes(offset, width.bytes())
    }

    /// The number that up to eight bytes of an object hold at first. Nothing, if any is of an address.
    pub fn initial_bytes(&self, offset: u32, count: u32) -> Option<Word> {
        let mut bytes = [0; 8];
        for (byte, position) in bytes.iter_mut().zip(offset..offset + count) {
            let Word::Int(element) = self.initial[(position / self.width.bytes()) as usize] else {
                return None;
            };
            *byte = element.to_le_bytes()[(position % self.width.bytes()) as usize];
        }
        Some(Word::Int(i64::from_le_bytes(bytes)))
    }

    /// Sets that, and says whether it could. An address can only be a whole element.
    pub(crate) fn set_initial(&mut self, offset: u32, width: Width, word: Word) -> bool {
        let stride = self.width.bytes();
        let Word::Int(number) = word else {
            if width == self.width {
                self.initial[(offset / stride) as usize] = word;
            }
            return width == self.width;
        };
        if width == self.width {
            self.initial[(offset / stride) as usize] = Word::Int(0);
        }
        let positions = offset..offset + width.bytes();
        if self.initial_at(offset, width).is_none() {
            return false;
        }
        for (position, byte) in positions.zip(number.to_le_bytes()) {
            if let Word::Int(element) = &mut self.initial[(position / stride) as usize] {
                let mut bytes = element.to_le_bytes();
                bytes[(position % stride) as usize] = byte;
                *element = i64::from_le_bytes(bytes);
            }
        }
        true
    }

    /// Its size in bytes.
    pub fn size(&self) -> u32 {
        self.width.bytes() * self.initial.len() as u32
    }
}

/// One thread's code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// The name of its function, if it is in C.
    pub name: Name,
    /// Its operations.
    pub steps: Vec<Step>,
    /// How many registers they use.
    pub registers: usize,
    /// The registers that the initial state sets. The others start at 0.
    pub initial: Vec<InitialRegister>,
    /// The registers that the test names itself: C variables, and symbolic registers with their
    /// `%`.
    pub variables: Vec<NamedRegister>,
    /// The steps that program order does not relate.
    pub unordered: Vec<UnorderedSteps>,
}

/// A register that the initial state sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InitialRegister {
    /// The register.
    pub reg: Reg,
    /// What it holds when its thread starts.
    pub word: Word,
}

/// A register whose name the test chose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedRegister {
    /// The name.
    pub name: Name,
    /// The register that stands for it.
    pub reg: Reg,
}

/// Two runs of steps that program order does not relate, like the operands of C's `+`. They are
/// `start..middle` and `middle..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnorderedSteps {
    /// The first step of the first run.
    pub start: usize,
    /// The first step of the second.
    pub middle: usize,
    /// The step after the second.
    pub end: usize,
}

impl Thread {
    /// The register of the variable of that name, if it has one.
    pub fn variable(&self, name: &str) -> Option<Reg> {
        let variable = self.variables.iter().find(|known| known.name == name)?;
        Some(variable.reg)
    }

    /// Whether program order leaves a step unordered with some other.
    pub fn is_unordered(&self, step: usize) -> bool {
        let mut stretches = self.unordered.iter();
        stretches.any(|both| (both.start..both.end).contains(&step))
    }

    /// The steps that some jump or branch leads to.
    pub(crate) fn targets(&self) -> BTreeSet<usize> {
        let steps = self.steps.iter();
        steps.filter_map(|step| step.op.target()).collect()
    }

    /// For each jump back, in order, the steps from its target to itself.
    pub fn loops(&self) -> impl Iterator<Item = RangeInclusive<usize>> {
        self.steps.iter().enumerate().filter_map(|(index, step)| {
            let target = step.op.target()?;
            (target <= index).then_some(target..=index)
        })
    }
}

/// Where a final value is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// In a thread's register.
    Register(ThreadId, Reg),
    /// In the element of a location at this index.
    Memory(Loc, u32),
}

/// One word of a final state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Where it is found.
    pub storage: Storage,
    /// The lowest bit of it, in a register.
    pub shift: u8,
    /// How it is read.
    pub ty: Type,
}

impl Slot {
    /// Whether it is wide enough to show an address, which has no bits to take a part of.
    #[inline]
    pub fn fits_address(&self) -> bool {
        self.ty.width >= Width::Word
    }

    /// The slot's value, given what its whole register or element holds. States are made of these.
    #[inline]
    pub fn view(&self, raw: Word) -> Word {
        let shifted = match raw {
            Word::Int(bits) => Word::Int(bits >> self.shift),
            _ => raw,
        };
        self.ty.normal(shifted)
    }
}

/// A place that states show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its name in logs.
    pub place: Place,
    /// Its slot; for a whole array, the slots of its elements.
    pub slots: Range<usize>,
    /// Whether it is a whole array.
    pub is_array: bool,
}

/// An atom of a condition, over slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    /// The slot holds this value.
    Is(usize, Word),
    /// The two slots hold the same.
    Same(usize, usize),
}

impl Compare {
    /// Whether it holds, if `value` knows the slots that it needs.
    #[inline]
    pub fn decide(&self, mut value: impl FnMut(usize) -> Option<Word>) -> Option<bool> {
        match *self {
            Self::Is(slot, word) => Some(value(slot)? == word),
            Self::Same(a, b) => Some(value(a)? == value(b)?),
        }
    }
}

/// A test, ready to be simulated or run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Shared memory.
    pub locations: Vec<Location>,
    /// The threads.
    pub threads: Vec<Thread>,
    /// The names of the tags that its events carry.
    pub tags: Vec<Name>,
    /// The words of a final state: first those that states show, then those that only the filter
    /// reads.
    pub slots: Vec<Slot>,
    /// The places that states show, in the order of logs.
    pub columns: Vec<Column>,
    /// The final states that count.
    pub filter: Option<Prop<Compare>>,
    /// The condition's proposition.
    pub condition: Prop<Compare>,
    /// How accesses of mixed sizes see memory.
    pub byte_order: ByteOrder,
    /// How many of each thread's registers are the machine's own.
    pub machine_registers: u16,
    /// What the test says that is probably a slip, but has a meaning.
    pub warnings: Vec<SyntaxError>,
}

impl Program {
    /// Its threads, in order.
    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + Clone + use<> {
        (0..).map(ThreadId).take(self.threads.len())
    }

    /// How many of the slots states show.
    #[inline]
    pub fn shown(&self) -> usize {
        self.columns.last().map_or(0, |column| column.slots.end)
    }

    /// Whether some object begins or ends, or has no value at first.
    pub fn has_lifetimes(&self) -> bool {
        let mut objects = self
            .locations
            .iter()
            .filter_map(|location| location.object.as_ref());
        objects.any(|object| object.duration != crate::Duration::Static)
    }

    /// Whether any thread has a jump back.
    pub fn has_loops(&self) -> bool {
        self.threads
            .iter()
            .any(|code| code.loops().next().is_some())
    }

    /// The places that states show.
    pub fn places(&self) -> Vec<Place> {
        self.columns
            .iter()
            .map(|column| column.place.clone())
            .collect()
    }

    /// The slots that are in a thread's registers, each with its register.
    pub(crate) fn register_slots(&self, thread: ThreadId) -> impl Iterator<Item = (Reg, &Slot)> {
        self.slots
            .iter()
            .filter_map(move |slot| match slot.storage {
                Storage::Register(owner, reg) if owner == thread => Some((reg, slot)),
                _ => None,
            })
    }

    /// Whether the filter keeps a state, which has the [`view`](Slot::view) of every slot.
    pub fn keeps(&self, state: &[Word]) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| holds(filter, state))
    }

    /// Whether the condition's proposition holds in a state, which has at least the shown slots.
    pub fn satisfies(&self, state: &[Word]) -> bool {
        holds(&self.condition, state)
    }

    /// A state as logs show it: a value for each of the [`places`](Self::places).
    pub fn values(&self, state: &[Word]) -> Vec<Value> {
        let slot_value = |slot: usize| match state[slot] {
            Word::Int(bits) if !self.slots[slot].ty.signed => Value::Int((bits as u64).into()),
            word => self.value(word),
        };
        let column_value = |column: &Column| {
            if column.is_array {
                Value::Array(column.slots.clone().map(slot_value).collect())
            } else {
                slot_value(column.slots.start)
            }
        };
        self.columns.iter().map(column_value).collect()
    }

    /// The proposition that a final state has these `values` in these `places`, which must be among
    /// those shown.
    pub fn state_prop(&self, places: &[Place], values: &[Value]) -> Option<Prop<Compare>> {
        let mut atoms = Vec::new();
        for (place, value) in places.iter().zip(values) {
            let column = self.columns.iter().find(|column| column.place == *place)?;
            for (slot, element) in column.slots.clone().zip(value.elements()) {
                let word = self.word(element)?;
                let expected = self.slots[slot].ty.normal(word);
                atoms.push(Prop::Atom(Compare::Is(slot, expected)));
            }
        }
        Some(Prop::And(atoms))
    }

    /// The word for a number, or for the address of one of this program's locations.
    fn word(&self, value: &Value) -> Option<Word> {
        match value {
            Value::Int(number) => Some(Word::Int(*number as i64)),
            Value::Address(name, offset) => {
                let index = self.locations.iter().position(|own| own.name == *name)?;
                Some(Word::Address(Loc(index as u16), *offset))
            }
            Value::Unresolved(_) | Value::Array(_) => None,
        }
    }

    /// A word as logs show it, taken as signed.
    pub fn value(&self, word: Word) -> Value {
        match word {
            Word::Int(bits) => Value::Int(bits.into()),
            Word::Address(loc, offset) => {
                Value::Address(self.locations[loc.index()].name.clone(), offset)
            }
            Word::Unresolved(number) => Value::Unresolved(number),
        }
    }

    /// The names in a set of tags.
    pub fn tag_names(&self, tags: Tags) -> impl Iterator<Item = &Name> {
        self.tags
            .iter()
            .enumerate()
            .filter(move |&(index, _)| tags.has(index))
            .map(|(_, name)| name)
    }
}

/// Whether a proposition holds in a state that has every slot which it reads.
fn holds(prop: &Prop<Compare>, state: &[Word]) -> bool {
    let mut decide_atom = |atom: &Compare| atom.decide(|slot| Some(state[slot]));
    prop.decide(&mut decide_atom) == Some(true)
}
