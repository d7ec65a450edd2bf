//! The locations of a source, as a translation declares them.

use itertools::Itertools;
use litmuskit_arch::ir::{Loc, Width, Word};
use litmuskit_arch::{Duration, Location, Program, Type};
use litmuskit_format::{Init, Name, Place, Value};

/// The size of the widest access, which is also the alignment of every location.
const WIDEST_BYTES: u32 = Width::Double as u32;

/// What each byte that is only there to make room starts as. It has bits of both kinds, so that a
/// translation is noticed whether it sets them or clears them.
const FILLER: u8 = 0x5a;

/// One location.
#[derive(Clone, Debug)]
pub struct LaidOut {
    /// The source's name, if a test in assembly can have that.
    pub name: Name,
    /// The type of an element.
    pub ty: Type,
    /// How many of the translation's elements one of the source's takes. In a test in C that has no
    /// objects, an element takes 8 bytes whatever its type.
    stride: u32,
    /// The size of the widest access to it. That may be more than an element has, as when a
    /// translation updates a byte within its word.
    widest: Width,
}

/// An element that the source does not have, and that an access of a translation reaches. It stands for
/// whatever object is there in a real program, and so must end as it starts.
#[derive(Clone, Debug)]
pub struct Bystander {
    pub place: Place,
    pub word: Word,
}

/// The locations of a source, by their numbers there.
#[derive(Clone, Debug)]
pub struct Layout<'a> {
    pub source: &'a Program,
    pub locations: Vec<LaidOut>,
}

/// An integer type, as an initial state declares it.
pub fn type_name(ty: Type) -> String {
    match (ty.width, ty.signed) {
        (Width::Word, true) => "int".into(),
        (width, true) => format!("int{}_t", width.bits()),
        (width, false) => format!("uint{}_t", width.bits()),
    }
}

impl LaidOut {
    fn new(program: &Program, index: usize) -> Self {
        let location = &program.locations[index];
        let is_c = program.machine_registers == 0;
        let mut ty = location.ty;
        if location.object.is_some() || !is_c {
            ty.width = location.width;
        }
        Self {
            name: name_of(program, index),
            ty,
            stride: location.width.bytes() / ty.width.bytes(),
            widest: ty.width,
        }
    }

    /// Whether it gets room for accesses that are wider than its elements.
    fn is_padded(&self) -> bool {
        self.widest > self.ty.width
    }

    /// The value of an element that only makes room.
    fn filler(&self) -> i64 {
        if !self.is_padded() {
            return 0;
        }
        i64::from_ne_bytes([FILLER; 8]) >> (i64::BITS - self.ty.width.bits())
    }

    /// The indices of the elements that share a widest access with one of the source's.
    fn bystanders(&self, location: &Location) -> Vec<u32> {
        let block_length = self.widest.bytes() / self.ty.width.bytes();
        let own_end = location.initial.len() as u32 * self.stride;
        let is_own = |index: u32| index < own_end && index.is_multiple_of(self.stride);
        let mut indices = Vec::new();
        for start in (0..own_end).step_by(block_length as usize) {
            let block = start..start + block_length;
            if block.clone().any(is_own) {
                indices.extend(block.filter(|&index| !is_own(index)));
            }
        }
        indices
    }

    /// An array of some length, which has the source's values at every `stride`th element.
    fn spread(&self, values: Vec<Value>, length: u32) -> Value {
        let mut elements = vec![Value::Int(self.filler().into()); length as usize];
        let own = elements.iter_mut().step_by(self.stride as usize);
        for (element, value) in own.zip(values) {
            *element = value;
        }
        Value::Array(elements)
    }

    /// How many elements it has, if it is an array.
    fn length(&self, location: &Location) -> Option<u32> {
        let is_array = location.is_array || location.initial.len() > 1;
        let bytes = location.size().next_multiple_of(WIDEST_BYTES);
        if self.is_padded() {
            Some(bytes / self.ty.width.bytes())
        } else {
            is_array.then_some(location.initial.len() as u32 * self.stride)
        }
    }
}

/// The names of C's static locals and strings have other characters than those of a word.
fn name_of(program: &Program, index: usize) -> Name {
    let own = &program.locations[index].name;
    if own
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '_')
    {
        return own.clone();
    }
    let mut name = format!("location{index}");
    while program.locations.iter().any(|other| other.name == name) {
        name.push('_');
    }
    name.into()
}

impl<'a> Layout<'a> {
    pub fn of(source: &'a Program) -> Self {
        let indices = 0..source.locations.len();
        let locations = indices.map(|index| LaidOut::new(source, index)).collect();
        Self { source, locations }
    }

    pub fn name(&self, loc: Loc) -> &Name {
        &self.locations[loc.index()].name
    }

    /// Makes room in a location for an access of some width.
    pub fn admit(&mut self, loc: Loc, width: Width) {
        let laid_out = &mut self.locations[loc.index()];
        laid_out.widest = laid_out.widest.max(width);
    }

    /// The same in every location.
    pub fn admit_everywhere(&mut self, width: Width) {
        for index in 0..self.locations.len() {
            self.admit(Loc(index as u16), width);
        }
    }

    /// The place of one of the source's elements.
    pub fn place(&self, loc: Loc, element: u32) -> Place {
        let laid_out = &self.locations[loc.index()];
        let name = laid_out.name.clone();
        match laid_out.length(&self.source.locations[loc.index()]) {
            Some(_) => Place::Element(name, element * laid_out.stride),
            None => Place::Memory(name),
        }
    }

    /// A word of the source at some type, as the translation writes it.
    pub fn value(&self, word: Word, ty: Type) -> Value {
        match ty.normal(word) {
            Word::Int(bits) if !ty.signed => Value::Int((bits as u64).into()),
            Word::Address(loc, offset) => Value::Address(self.name(loc).clone(), offset),
            other => self.source.value(other),
        }
    }

    /// The locations that a translation declares. A local of C is left out, since it is on its thread's stack.
    fn declared(&self) -> impl Iterator<Item = (&Location, &LaidOut)> {
        let all = self.source.locations.iter().zip(&self.locations);
        all.filter(|(location, _)| {
            let duration = location.object.as_ref().map(|object| object.duration);
            duration != Some(Duration::Automatic)
        })
    }

    /// The elements that a translation must leave alone.
    pub fn bystanders(&self) -> Vec<Bystander> {
        let mut bystanders = Vec::new();
        for (location, laid_out) in self.declared() {
            if !laid_out.is_padded() {
                continue;
            }
            for index in laid_out.bystanders(location) {
                bystanders.push(Bystander {
                    place: Place::Element(laid_out.name.clone(), index),
                    word: Word::Int(laid_out.filler()),
                });
            }
        }
        bystanders
    }

    /// The entries of the initial state.
    pub fn declarations(&self) -> Vec<Init> {
        let mut entries = Vec::new();
        for (location, laid_out) in self.declared() {
            let place = Place::Memory(laid_out.name.clone());
            let mut entry = Init::typed(place, type_name(laid_out.ty));
            entry.declared.length = laid_out.length(location);
            let value_of = |word: &Word| self.value(*word, laid_out.ty);
            let mut values = location.initial.iter().map(value_of).collect_vec();
            if laid_out.is_padded() || values.iter().any(|value| *value != Value::Int(0)) {
                entry.value = Some(match entry.declared.length {
                    Some(length) => laid_out.spread(values, length),
                    None => values.remove(0),
                });
            }
            entries.push(entry);
        }
        entries
    }
}
