//! The objects in memory that a unit makes: its statics, its allocations, and the locals that need
//! an address.

use super::lessons::{Lesson, Owner, Site};
use super::{Result, ThreadLowering};
use crate::c::tags::{ALLOCATION, END_OF_LIFE};
use crate::c::types::{CType, Piece, Records, Shape, widest_dividing};
use crate::ir::{BinOp, LifeChange, Loc, Operand, Reg, StopReason, Width, Word};
use crate::{Duration, Location, Object, Type};
use fixedbitset::FixedBitSet;
use litmuskit_format::{Name, Syntax, limits};
use smol_str::format_smolstr;
use std::collections::BTreeMap;

/// What an object is to be.
#[derive(Clone)]
pub(super) struct Blueprint {
    /// What to call it, if no other has that name.
    pub name: Name,
    /// Memory that is allocated may have none.
    pub ty: Option<CType>,
    pub size: u32,
    pub duration: Duration,
    /// Whether it starts as 0. If not, it has no value.
    pub is_zeroed: bool,
}

/// A value that a part of an object starts with.
struct InitialValue {
    offset: u32,
    width: Width,
    word: Word,
}

struct MadeObject {
    blueprint: Blueprint,
    initial: Vec<InitialValue>,
}

/// The objects of a unit so far.
#[derive(Default)]
pub(super) struct Objects(BTreeMap<Loc, MadeObject>);

/// The objects that one place in a loop takes in turn.
#[derive(Clone, Debug)]
pub(in crate::c) struct Pool {
    pub objects: Vec<Loc>,
    /// It counts those that have been taken.
    pub counter: Reg,
    /// The first of the steps that choose one.
    pub start: usize,
    /// The step that stops the thread when none is left.
    pub exhausted: usize,
}

impl Objects {
    /// Sets what a part of an object starts with.
    pub fn initialise(&mut self, loc: Loc, offset: u32, width: Width, word: Word) {
        if let Some(object) = self.0.get_mut(&loc) {
            let value = InitialValue {
                offset,
                width,
                word,
            };
            object.initial.push(value);
        }
    }

    /// The value of an object that is defined as a `const` of some shape. A `const` on the way to an
    /// object says nothing, since the object may be changed by another way.
    pub fn constant_value(&self, loc: Loc, shape: &Shape) -> Option<Word> {
        let object = self.0.get(&loc)?;
        let ty = object.blueprint.ty.as_ref()?;
        if !ty.qualifiers.is_const || ty.shape != *shape {
            return None;
        }
        Some(object.initial.last()?.word)
    }

    /// How long the object lasts that an address is in, if the address is a constant.
    pub fn duration_at(&self, address: Operand) -> Option<Duration> {
        let Operand::Const(Word::Address(loc, _)) = address else {
            return None;
        };
        Some(self.0.get(&loc)?.blueprint.duration)
    }

    /// Each as a location, given the names of all locations.
    pub fn into_locations(
        self,
        records: &Records,
        names: &[Name],
    ) -> Result<BTreeMap<Loc, Location>> {
        let mut locations = BTreeMap::new();
        for (loc, object) in self.0 {
            let mut location = object
                .blueprint
                .location(records, names[loc.index()].clone());
            for value in object.initial {
                if !location.set_initial(value.offset, value.width, value.word) {
                    return Err(Syntax::unsupported(
                        "an address that does not fill its place",
                    ));
                }
            }
            locations.insert(loc, location);
        }
        Ok(locations)
    }
}

impl Blueprint {
    fn location(&self, records: &Records, name: Name) -> Location {
        let fields = self.ty.as_ref().map(|ty| records.fields(ty, self.size));
        let fields = fields.unwrap_or_default();
        // Its elements are as wide as any field, so that none is cut in two.
        let widest = fields.iter().map(|field| field.ty.width).max();
        let width = widest_dividing(self.size).min(widest.unwrap_or(Width::Double));
        let element = match self.ty.as_ref().map(|ty| &ty.shape) {
            Some(Shape::Array(element, _)) => Some(&**element),
            _ => self.ty.as_ref(),
        };
        let mut unset = FixedBitSet::with_capacity(self.size as usize);
        unset.set_range(.., !self.is_zeroed);
        Location {
            name,
            ty: element.and_then(CType::scalar).unwrap_or(Type::POINTER),
            width,
            initial: vec![Word::Int(0); (self.size / width.bytes()) as usize],
            is_array: self.size > width.bytes(),
            object: Some(Object {
                duration: self.duration,
                fields,
                unset,
            }),
        }
    }
}

impl ThreadLowering<'_, '_> {
    /// Whether sizes and offsets are true. If not, as in a test that needs none, every variable and
    /// element in memory takes 8 bytes.
    pub fn has_objects(&self) -> bool {
        self.unit.has_objects
    }

    /// Adds an object, with a number after its name if another has that.
    pub fn add_object(&mut self, blueprint: Blueprint) -> Result<Loc> {
        self.unit.lessons.learn(Lesson::HasObjects);
        let names = self.ir.shared_names();
        if names.locations.len() >= limits::LOCATIONS {
            return Err(Syntax::Limit {
                what: "objects in memory",
                limit: limits::LOCATIONS,
            });
        }
        let is_numbered = blueprint.duration == Duration::Allocated;
        let numbered = (1 + usize::from(!is_numbered)..)
            .map(|count| format_smolstr!("{}#{count}", blueprint.name));
        let plain = std::iter::once(blueprint.name.clone()).filter(|_| !is_numbered);
        let mut candidates = plain.chain(numbered);
        let name = candidates.find(|name| !names.locations.contains(name));
        let loc = names.location(&name.unwrap_or_default());
        let object = MadeObject {
            blueprint,
            initial: Vec::new(),
        };
        self.unit.objects.0.insert(loc, object);
        Ok(loc)
    }

    /// Adds an object that lasts as long as the program.
    pub fn add_static(&mut self, name: &str, ty: &CType) -> Result<Loc> {
        self.add_object(Blueprint {
            name: name.into(),
            ty: Some(ty.clone()),
            size: self.unit.records.room(ty)?.size,
            duration: Duration::Static,
            is_zeroed: true,
        })
    }

    /// The address of an object that is new each time that the thread comes here.
    pub fn begin_object(&mut self, site: Site, blueprint: &Blueprint) -> Result<Operand> {
        if !self.is_reached() {
            return Ok(self.ir.temporary().into());
        }
        let mut objects = Vec::new();
        let mut made = self.fresh_instance(site, |this| {
            let loc = this.add_object(blueprint.clone())?;
            objects.push(loc);
            Ok(Word::Address(loc, 0).into())
        })?;
        if let Some(mut pool) = made.pool.take() {
            pool.objects = objects;
            self.pools.push(pool);
        }
        self.change_life(made.value, LifeChange::Begins);
        Ok(made.value)
    }

    /// What `make` gives, which makes something that can be used only once. In a loop there are
    /// several, of which each round takes the next.
    pub fn fresh_instance(
        &mut self,
        site: Site,
        mut make: impl FnMut(&mut Self) -> Result<Operand>,
    ) -> Result<Instance> {
        if !self.unit.lessons.has(Lesson::Repeats(site)) {
            self.note_making(site);
            let value = make(self)?;
            return Ok(Instance { value, pool: None });
        }
        let counter = self.ir.fresh_register();
        let chosen = self.tracked_temporary(Owner { site, part: 0 });
        let done = self.ir.fresh_label();
        let start = self.ir.position();
        for index in 0..self.unit.provisions.instances {
            let next = self.ir.fresh_label();
            let is_taken = self.ir.binary(BinOp::Ne, counter, i64::from(index));
            self.branch(is_taken, next, None);
            self.ir.assign(counter, i64::from(index) + 1);
            let value = make(self)?;
            self.set(chosen, value);
            self.jump(done);
            self.bind(next);
        }
        let pool = Pool {
            objects: Vec::new(),
            counter,
            start,
            exhausted: self.ir.position(),
        };
        self.stop_unprovided(StopReason::OutOfInstances, 0.into());
        self.bind(done);
        Ok(Instance {
            value: self.get(chosen),
            pool: Some(pool),
        })
    }

    /// Stops a thread that needs more than was provided for.
    pub fn stop_unprovided(&mut self, reason: StopReason, value: Operand) {
        if self.unit.provisions.are_final {
            self.stop(StopReason::Discarded, 0);
        } else {
            self.stop(reason, value);
        }
    }

    pub fn change_life(&mut self, address: Operand, change: LifeChange) {
        let tag = match change {
            LifeChange::Begins => ALLOCATION,
            LifeChange::Ends | LifeChange::IsFreed => END_OF_LIFE,
        };
        self.ir.change_life(address, &[tag], change);
    }

    /// The pieces in which to copy a whole object of some type.
    pub fn pieces_of(&self, ty: &CType) -> Result<Vec<Piece>> {
        let size = self.unit.records.room(ty)?.size;
        Ok(self.unit.records.pieces(ty, size))
    }
}

/// Something that has been made afresh.
pub(super) struct Instance {
    pub value: Operand,
    /// How it was chosen, if there are several.
    pub pool: Option<Pool>,
}
