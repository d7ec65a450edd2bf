//! Local variables. Each is kept in registers, unless its address is needed when the thread runs.
//!
//! Even one in registers has an address while it is being lowered, in a location that does not
//! exist. That is a constant, so it can be passed about and offset, and an access through it comes
//! back to the register. If such an address is left in the finished code, or an access does not fit
//! the registers, the local is put in memory and the unit is lowered again.

use super::flow::Tracked;
use super::lessons::{Lesson, Owner, Site};
use super::objects::Blueprint;
use super::scope::{Meaning, Resident};
use super::{Lvalue, Result, ThreadLowering};
use crate::Duration;
use crate::c::types::{CType, Piece};
use crate::ir::{DeclaredType, Loc, Operand, Reg, Word};
use litmuskit_format::{Name, Syntax};
use smallvec::SmallVec;

/// The first of the locations that do not exist.
const FIRST_PRETENDED: u16 = 1 << 15;
/// A local of more numbers and pointers than this is in memory.
const MOST_SLOTS: usize = 64;

/// A number or a pointer of a local, in a register.
#[derive(Clone)]
pub(super) struct Slot {
    pub offset: u32,
    pub ty: CType,
    pub value: Tracked,
    /// It holds 1 once the slot has a value, if that may ever be in doubt.
    pub is_set: Option<Tracked>,
}

/// A local in registers.
pub(super) struct Local {
    pub site: Site,
    slots: SmallVec<[Slot; 1]>,
    pub has_ended: bool,
}

/// How long the registers of a local are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// As long as the temporaries in hand.
    Block,
    /// As long as the thread, for a local that is made in the middle of a statement.
    Thread,
}

/// A local that is about to be made.
pub(super) struct NewLocal<'a> {
    pub site: Site,
    pub name: &'a Name,
    pub ty: &'a CType,
    /// Whether it gets a value before anything can read it.
    pub is_initialised: bool,
    pub tenure: Tenure,
}

/// The position of the local whose pretended address a word is, and the offset in it.
pub(super) fn pretended(word: Word) -> Option<(usize, i64)> {
    match word {
        Word::Address(loc, offset) => Some((loc.0.checked_sub(FIRST_PRETENDED)?.into(), offset)),
        _ => None,
    }
}

/// Whether an address is in a local that is in registers.
pub(super) fn is_in_registers(address: Operand) -> bool {
    address.constant().and_then(pretended).is_some()
}

impl ThreadLowering<'_, '_> {
    /// Makes a local that lasts until the block in hand is left.
    pub fn make_local(&mut self, local: &NewLocal) -> Result<Lvalue> {
        let pieces = if local.ty.is_aggregate() {
            self.unit.lessons.learn(Lesson::HasObjects);
            self.pieces_of(local.ty)?
        } else {
            vec![Piece::whole(local.ty)]
        };
        if pieces.len() > MOST_SLOTS || self.unit.lessons.has(Lesson::InMemory(local.site)) {
            return self.make_resident(local);
        }
        let mut slots = SmallVec::new();
        for piece in pieces {
            let value = self.register_for(local, 2 * piece.offset + 1);
            let mut is_set = None;
            if !local.is_initialised {
                // What the register held must not seem to be of use, or a loop would not be idle.
                self.set(value, 0);
                let flag = is_set.insert(self.register_for(local, 2 * piece.offset + 2));
                self.set(*flag, 0);
            }
            slots.push(Slot {
                offset: piece.offset,
                ty: piece.ty,
                value,
                is_set,
            });
        }
        self.add_local(local.site, local.ty, slots)
    }

    fn register_for(&mut self, local: &NewLocal, part: u32) -> Tracked {
        let owner = Owner {
            site: local.site,
            part,
        };
        match local.tenure {
            Tenure::Block => self.tracked_temporary(owner),
            Tenure::Thread => Tracked {
                reg: self.ir.fresh_register(),
                owner,
            },
        }
    }

    fn add_local(&mut self, site: Site, ty: &CType, slots: SmallVec<[Slot; 1]>) -> Result<Lvalue> {
        let position = self.locals.len();
        let number = u16::try_from(position)
            .ok()
            .and_then(|own| own.checked_add(FIRST_PRETENDED));
        let loc = Loc(number.ok_or(Syntax::Limit {
            what: "local variables, with functions inlined",
            limit: FIRST_PRETENDED.into(),
        })?);
        self.locals.push(Local {
            site,
            slots,
            has_ended: false,
        });
        if let Some(scope) = self.scopes.last_mut() {
            scope.locals.push(position);
        }
        Ok(Lvalue::at(loc, ty))
    }

    fn make_resident(&mut self, local: &NewLocal) -> Result<Lvalue> {
        let blueprint = Blueprint {
            name: local.name.clone(),
            ty: Some(local.ty.clone()),
            size: self.unit.records.room(local.ty)?.size,
            duration: Duration::Automatic,
            is_zeroed: local.is_initialised,
        };
        let address = self.begin_object(local.site, &blueprint)?;
        let kept = Tracked {
            reg: self.ir.fresh_register(),
            owner: Owner {
                site: local.site,
                part: u32::MAX,
            },
        };
        self.set(kept, address);
        if let Some(scope) = self.scopes.last_mut() {
            scope.residents.push(Resident { address: kept });
        }
        Ok(Lvalue {
            address: address.reg().map_or(address, |_| kept.reg.into()),
            ty: local.ty.clone(),
        })
    }

    /// Makes a variable of a test's thread, which conditions can name. It starts as 0, or as the
    /// initial state has it.
    pub fn make_observable(&mut self, local: &NewLocal) -> Result<Lvalue> {
        // A condition's name means the outermost variable of that name. So one that hides others
        // goes by a name that no condition can have, with a prime for each that it hides.
        let outer_scopes = &self.scopes[..self.scopes.len().saturating_sub(1)];
        let hides = |name| {
            outer_scopes
                .iter()
                .filter(move |scope| scope.names.ordinary.contains_key(name))
        };
        let primes = "'".repeat(hides(local.name).count());
        let name = Name::from(format!("{}{primes}", local.name));
        if local.ty.is_aggregate() || self.unit.lessons.has(Lesson::InMemory(local.site)) {
            if (self.unit.is_observed)(self.thread, &name) {
                let feature =
                    format!("a condition on `{name}`, which is in memory: copy it to a number");
                return Err(Syntax::unsupported(feature));
            }
            return self.make_local(local);
        }
        let reg = self.ir.variable(&name);
        // Variables of one name in blocks side by side share a register, which has the last's type.
        let holder = Operand::Reg(reg);
        self.ir.types.retain(|declared| declared.holder != holder);
        self.note_type(holder, local.ty);
        self.add_named_register(local.site, local.ty, reg)
    }

    fn add_named_register(&mut self, site: Site, ty: &CType, reg: Reg) -> Result<Lvalue> {
        // The register may be shared, so it is its own owner.
        let owner = Owner {
            site: self.thread_site,
            part: reg.0.into(),
        };
        let slot = Slot {
            offset: 0,
            ty: ty.clone(),
            value: Tracked { reg, owner },
            is_set: None,
        };
        self.add_local(site, ty, SmallVec::from_elem(slot, 1))
    }

    /// The variable of that name in a test's thread, which is not in scope: published tests assign to
    /// variables that they never declare.
    pub fn undeclared_variable(&mut self, name: &Name) -> Result<Lvalue> {
        self.unit.findings.undeclared.insert(name.clone());
        let reg = self.ir.variable(name);
        let scopes = std::mem::take(&mut self.scopes);
        let variable = self.add_named_register(self.thread_site, &CType::UNKNOWN, reg);
        self.scopes = scopes;
        variable
    }

    /// Notes the type of a variable or a location for final states, if it is an integer type.
    pub fn note_type(&mut self, holder: Operand, ty: &CType) {
        if let Some(ty) = ty.number() {
            self.ir.types.push(DeclaredType { holder, ty });
        }
    }

    /// Makes a named local, and brings it into scope.
    pub fn declare_local(&mut self, local: &NewLocal) -> Result<Lvalue> {
        let is_observable = self.frames.last().is_some_and(|frame| frame.is_observable);
        let variable = if is_observable {
            self.make_observable(local)?
        } else {
            self.make_local(local)?
        };
        self.define(local.name, Meaning::Variable(variable.clone()));
        Ok(variable)
    }

    /// The register that an access is to, if it is to a local that has one there.
    pub fn slot(&mut self, lvalue: &Lvalue) -> Option<Slot> {
        let (position, offset) = pretended(lvalue.address.constant()?)?;
        let local = &self.locals[position];
        let width = |ty: &CType| ty.scalar().map(|scalar| scalar.width);
        let fits = |slot: &&Slot| {
            let is_untyped = width(&slot.ty).is_none() || width(&lvalue.ty).is_none();
            i64::from(slot.offset) == offset && (is_untyped || width(&slot.ty) == width(&lvalue.ty))
        };
        let slot = local.slots.iter().find(fits).filter(|_| !local.has_ended);
        slot.cloned()
    }

    /// Puts the local that an operand points to in memory, from the next pass on, if it is not there.
    pub fn require_memory(&mut self, address: Operand) {
        if self.is_reached()
            && let Some((position, _)) = address.constant().and_then(pretended)
        {
            let site = self.locals[position].site;
            self.unit.lessons.learn(Lesson::InMemory(site));
        }
    }
}
