//! Works out which part of an object each value of an initialiser is for.

use super::locals::is_in_registers;
use super::{InMacro, Lvalue, Result, ThreadLowering, Typed};
use crate::c::types::{CType, Piece, Shape};
use crate::ir::{Caption, Width};
use litmuskit_c::syntax::{Designator, Entry, Expr, Form, Initialiser};
use litmuskit_format::{Name, Syntax};

/// Where a value of an initialiser comes from.
#[derive(Clone, Copy)]
enum Origin<'u> {
    Expr(&'u Expr),
    /// A character of a string.
    Byte(u8),
}

/// A value for a part of an object: a number, a pointer, or a whole structure.
pub(super) struct Part<'u> {
    pub piece: Piece,
    origin: Origin<'u>,
}

/// An aggregate whose parts are being filled in turn.
struct Level {
    whole: Piece,
    /// The position of the next.
    position: usize,
}

fn is_characters(ty: &CType) -> bool {
    let Shape::Array(element, _) = &ty.shape else {
        return false;
    };
    element
        .number()
        .is_some_and(|number| number.width == Width::Byte)
}

impl<'u> ThreadLowering<'_, 'u> {
    /// A type, with the length that an initialiser gives it if it is an array without one.
    pub fn completed(&mut self, ty: CType, initialiser: &'u Initialiser) -> Result<CType> {
        let Shape::Array(element, None) = &ty.shape else {
            return Ok(ty);
        };
        let parts = self.parts_of(&ty, initialiser)?;
        let stride = self.unit.records.room(element)?.size.max(1);
        let length = parts
            .iter()
            .map(|part| part.piece.offset / stride + 1)
            .max();
        Ok(element.array(Some(length.unwrap_or(0))))
    }

    /// The values of an initialiser for an object of some type, in order.
    pub fn parts_of(&mut self, ty: &CType, initialiser: &'u Initialiser) -> Result<Vec<Part<'u>>> {
        let mut parts = Vec::new();
        self.add_parts(Piece::whole(ty), initialiser, &mut parts)?;
        Ok(parts)
    }

    fn add_parts(
        &mut self,
        whole: Piece,
        initialiser: &'u Initialiser,
        parts: &mut Vec<Part<'u>>,
    ) -> Result<()> {
        self.count_work()?;
        match initialiser {
            Initialiser::Value(Expr {
                form: Form::String(bytes),
                ..
            }) if is_characters(&whole.ty) => {
                for (position, &byte) in bytes.iter().chain([&0]).enumerate() {
                    if let Some(piece) = self.unit.records.part(&whole, position) {
                        let origin = Origin::Byte(byte);
                        parts.push(Part { piece, origin });
                    }
                }
            }
            Initialiser::Value(expr) => parts.push(Part {
                piece: whole,
                origin: Origin::Expr(expr),
            }),
            Initialiser::List(entries) if whole.ty.is_aggregate() => {
                self.add_entries(whole, entries, parts)?;
            }
            Initialiser::List(entries) => match &entries[..] {
                [] => {}
                [only] => self.add_parts(whole, &only.initialiser, parts)?,
                _ => return Err(too_many()),
            },
        }
        Ok(())
    }

    /// The same for the entries in the braces of an aggregate. Those of its parts may be left out.
    fn add_entries(
        &mut self,
        whole: Piece,
        entries: &'u [Entry],
        parts: &mut Vec<Part<'u>>,
    ) -> Result<()> {
        let mut levels = vec![Level { whole, position: 0 }];
        let mut has_designators = false;
        for entry in entries {
            self.ir.span = entry.span;
            if !entry.designators.is_empty() {
                has_designators = true;
                levels.truncate(1);
                self.designate(&mut levels, &entry.designators)?;
            }
            let mut part = self.take_next(&mut levels)?;
            while part.ty.is_aggregate() && !self.fills(&entry.initialiser, &part.ty)? {
                levels.push(Level {
                    whole: part,
                    position: 0,
                });
                part = self.take_next(&mut levels)?;
            }
            // A designator can lead back to an aggregate, all of which then starts afresh.
            if has_designators
                && part.ty.is_aggregate()
                && let Ok(room) = self.unit.records.room(&part.ty)
            {
                let bytes = part.offset..part.offset + room.size;
                parts.retain(|earlier| !bytes.contains(&earlier.piece.offset));
            }
            self.add_parts(part, &entry.initialiser, parts)?;
        }
        Ok(())
    }

    /// Whether an initialiser is for the whole of an aggregate, and not only for its first part.
    fn fills(&mut self, initialiser: &'u Initialiser, ty: &CType) -> Result<bool> {
        Ok(match initialiser {
            Initialiser::List(_) => true,
            Initialiser::Value(expr) if matches!(expr.form, Form::String(_)) => is_characters(ty),
            Initialiser::Value(expr) => {
                ty.is_record() && self.type_of_expr(expr)?.shape == ty.shape
            }
        })
    }

    /// The next part that is to be filled.
    fn take_next(&self, levels: &mut Vec<Level>) -> Result<Piece> {
        let records = &self.unit.records;
        while let Some(level) = levels.last_mut() {
            if let Some(part) = records.part(&level.whole, level.position) {
                let is_union =
                    matches!(level.whole.ty.shape, Shape::Record(id) if records.is_union(id));
                level.position = if is_union {
                    usize::MAX
                } else {
                    level.position + 1
                };
                return Ok(part);
            }
            levels.pop();
        }
        Err(too_many())
    }

    /// Makes the part that some designators lead to the next one.
    fn designate(&mut self, levels: &mut Vec<Level>, designators: &'u [Designator]) -> Result<()> {
        let mut whole = levels.pop().ok_or_else(too_many)?.whole;
        for designator in designators {
            for position in self.positions_of(&whole.ty, designator)? {
                let part = self.unit.records.part(&whole, position);
                let part = part.ok_or_else(|| Syntax::invalid("there is no such element"))?;
                // Each part on the way is taken, but for the last.
                if !levels.is_empty() {
                    self.take_next(levels)?;
                }
                levels.push(Level { whole, position });
                whole = part;
            }
        }
        Ok(())
    }

    /// The positions of the parts, each within the last, that a designator leads through.
    pub fn positions_of(&mut self, ty: &CType, designator: &'u Designator) -> Result<Vec<usize>> {
        match (designator, &ty.shape) {
            (Designator::Member(name), Shape::Record(id)) => {
                let route = self.unit.records.route_to(*id, name);
                route.ok_or_else(|| Syntax::unknown("member", name.clone()))
            }
            (Designator::Index(index), Shape::Array(..)) => {
                let index = self.constant(index, "an index")?;
                Ok(vec![usize::try_from(index).unwrap_or(usize::MAX)])
            }
            _ => Err(Syntax::invalid("this names no part of its object")),
        }
    }

    pub fn value_of_part(&mut self, part: &Part<'u>, in_macro: InMacro<'_, 'u>) -> Result<Typed> {
        match part.origin {
            Origin::Expr(expr) => self.value_for(&part.piece.ty, expr, in_macro),
            Origin::Byte(byte) => Ok(Typed::int(i64::from(byte))),
        }
    }

    /// Gives a new local, which has this name, its first value. What an initialiser leaves out is 0.
    pub fn fill(
        &mut self,
        variable: &Lvalue,
        initialiser: Option<&'u Initialiser>,
        name: &Name,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let is_array = matches!(variable.ty.shape, Shape::Array(..));
        if is_array || !matches!(initialiser, Some(Initialiser::Value(_))) {
            self.clear(variable)?;
        }
        let Some(initialiser) = initialiser else {
            return Ok(());
        };
        for part in self.parts_of(&variable.ty, initialiser)? {
            let temporaries = self.ir.temporaries_in_use;
            let value = self.value_of_part(&part, in_macro)?;
            let target = self.part_at(variable.address, &part.piece);
            self.caption(|| Caption::Place(name.clone()));
            self.initialise(&target, value)?;
            self.ir.temporaries_in_use = temporaries;
        }
        Ok(())
    }

    /// Sets the registers of a local to 0. One in memory starts so.
    fn clear(&mut self, variable: &Lvalue) -> Result<()> {
        if !is_in_registers(variable.address) {
            return Ok(());
        }
        for piece in self.pieces_of(&variable.ty)? {
            let part = self.part_at(variable.address, &piece);
            self.initialise(&part, Typed::int(0))?;
        }
        Ok(())
    }
}

fn too_many() -> Syntax {
    Syntax::invalid("there are more values here than places for them")
}
