//! From types as they are written to types as they are.

use super::lessons::Lesson;
use super::scope::Meaning;
use super::{Result, ThreadLowering};
use crate::c::predefined::{self, PredefinedType};
use crate::c::types::{CType, MOST_OBJECT_BYTES, Member, RecordId, Room, Shape, widest_dividing};
use crate::ir::{Operand, Width, Word};
use litmuskit_c::syntax::{
    BaseType, Declarator, Derivation, Enumeration, Expr, Measured, Qualifiers, Record, Specifiers,
    TypeName,
};
use litmuskit_format::limits::NESTING;
use litmuskit_format::{Name, Syntax};
use std::rc::Rc;

/// The room of a `pthread_mutex_t`.
pub(super) const MUTEX_ROOM: Room = Room {
    size: 40,
    alignment: 8,
};

impl<'u> ThreadLowering<'_, 'u> {
    /// The value of an expression that must be a constant number. `what` says what it is for.
    pub fn constant(&mut self, expr: &'u Expr, what: &str) -> Result<i64> {
        match self.value(expr, None)?.operand {
            Operand::Const(Word::Int(number)) => Ok(number),
            _ => Err(Syntax::unsupported(format!(
                "{what} that is not a constant"
            ))),
        }
    }

    pub fn type_name(&mut self, name: &'u TypeName) -> Result<CType> {
        let base = self.base_type(&name.specifiers)?;
        self.derived_type(base, &name.declarator)
    }

    /// The type of an operand that is not evaluated. An array stays one.
    pub fn type_of(&mut self, measured: &'u Measured) -> Result<CType> {
        match measured {
            Measured::Type(name) => self.type_name(name),
            Measured::Expr(expr) => self.type_of_expr(expr),
        }
    }

    pub fn type_of_expr(&mut self, expr: &'u Expr) -> Result<CType> {
        self.unevaluated(|this| match this.lvalue_if_any(expr, None)? {
            Some(lvalue) => Ok(lvalue.ty),
            None => Ok(this.value(expr, None)?.ty),
        })
    }

    /// The type that some specifiers name. Any structure or constant in them is defined.
    pub fn base_type(&mut self, specifiers: &'u Specifiers) -> Result<CType> {
        let mut ty = match &specifiers.base {
            BaseType::Void => CType::VOID,
            BaseType::Bool => CType::BOOL,
            BaseType::Inferred => CType::UNKNOWN,
            BaseType::Integer(integer) => {
                CType::integer(widest_dividing(integer.bytes.into()), integer.is_signed)
            }
            BaseType::Named(name) => self.named_type(name)?,
            BaseType::Record(record) => CType::of(Shape::Record(self.record(record)?)),
            BaseType::Enumeration(enumeration) => self.enumeration(enumeration)?,
            BaseType::TypeOf(measured) => self.type_of(measured)?,
            BaseType::Atomic(name) => self.type_name(name)?.qualified(Qualifiers {
                is_atomic: true,
                is_const: false,
            }),
        };
        ty.least_alignment = ty
            .least_alignment
            .max(self.alignment(&specifiers.alignments)?);
        Ok(ty.qualified(specifiers.qualifiers))
    }

    /// The greatest of some alignments that are asked for.
    fn alignment(&mut self, wanted: &'u [Expr]) -> Result<u32> {
        let mut greatest = 1;
        for expr in wanted {
            let bytes = u32::try_from(self.constant(expr, "an alignment")?).ok();
            let is_valid = |bytes: &u32| bytes.is_power_of_two() && *bytes <= MOST_OBJECT_BYTES;
            let rule = || Syntax::invalid("an alignment is a power of two, up to 65536");
            greatest = greatest.max(bytes.filter(is_valid).ok_or_else(rule)?);
        }
        Ok(greatest)
    }

    /// The type that a declarator makes of its base.
    pub fn derived_type(&mut self, mut ty: CType, declarator: &'u Declarator) -> Result<CType> {
        // An alignment among the specifiers is that of what is declared, not of what it points to.
        let base_alignment = ty.least_alignment;
        for derivation in &declarator.derivations {
            ty = match derivation {
                Derivation::Pointer(qualifiers) => ty.pointer().qualified(*qualifiers),
                Derivation::Function(_) => CType::of(Shape::Function(Rc::new(ty))),
                Derivation::Array(None) => ty.array(None),
                Derivation::Array(Some(length)) => {
                    let length = u32::try_from(self.constant(length, "the length of an array")?);
                    let rule = |_| Syntax::invalid("this is no length of an array");
                    ty.array(Some(length.map_err(rule)?))
                }
            };
        }
        ty.least_alignment = base_alignment.max(self.alignment(&declarator.alignments)?);
        self.check_type_depth(&ty)?;
        Ok(ty)
    }

    /// Names of types let a type be deeper than any one declaration of it.
    fn check_type_depth(&self, ty: &CType) -> Result<()> {
        if self.unit.records.depth(ty) > NESTING {
            return Err(Syntax::Limit {
                what: "types within types",
                limit: NESTING,
            });
        }
        Ok(())
    }

    pub fn named_type(&mut self, name: &Name) -> Result<CType> {
        if let Some(Meaning::Type(ty)) = self.meaning(name) {
            return Ok(ty.clone());
        }
        let (room, members) = match predefined::type_named(name) {
            None => return Err(Syntax::unknown("type", name.clone())),
            // In the standard headers a flag is one byte.
            Some(PredefinedType::Scalar(ty)) if name == "atomic_flag" && self.has_objects() => {
                return Ok(CType::BOOL.qualified(ty.qualifiers));
            }
            Some(PredefinedType::Scalar(ty)) => return Ok(ty),
            Some(PredefinedType::Mutex) => (MUTEX_ROOM, vec![Member::anonymous(CType::INT)]),
            Some(PredefinedType::Opaque(size)) => {
                let alignment = widest_dividing(size).bytes();
                (
                    Room { size, alignment },
                    vec![Member::anonymous(CType::INT)],
                )
            }
        };
        self.unit.lessons.learn(Lesson::HasObjects);
        let id = self.unit.records.declare(name.clone(), false);
        self.unit.records.define(id, members, room)?;
        let ty = CType::of(Shape::Record(id));
        let meaning = Meaning::Type(ty.clone());
        self.unit.names.ordinary.insert(name.clone(), meaning);
        Ok(ty)
    }

    /// The structure or union of some tag that is in sight. If there is none, it is declared.
    pub fn tagged_record(&mut self, tag: &Name, is_union: bool) -> RecordId {
        let known = self
            .names_in_sight()
            .find_map(|names| names.tags.get(tag))
            .copied();
        known.unwrap_or_else(|| self.declare_record(Some(tag), is_union))
    }

    fn declare_record(&mut self, tag: Option<&Name>, is_union: bool) -> RecordId {
        let keyword = if is_union { "union" } else { "struct" };
        let name = format!("{keyword} {}", tag.map_or("", Name::as_str));
        let id = self.unit.records.declare(name.into(), is_union);
        if let Some(tag) = tag {
            self.innermost_names().tags.insert(tag.clone(), id);
        }
        id
    }

    fn record(&mut self, record: &'u Record) -> Result<RecordId> {
        let tag = record.tag.as_ref();
        let Some(declarations) = &record.members else {
            return Ok(self.tagged_record(tag.unwrap_or(&Name::default()), record.is_union));
        };
        self.unit.lessons.learn(Lesson::HasObjects);
        let declared = tag.and_then(|tag| self.innermost_names().tags.get(tag).copied());
        let id = match declared.filter(|&id| !self.unit.records.is_defined(id)) {
            Some(id) => id,
            None => self.declare_record(tag, record.is_union),
        };
        let mut members = Vec::new();
        for declaration in declarations {
            self.ir.span = declaration.specifiers.span;
            let base = self.base_type(&declaration.specifiers)?;
            if declaration.declared.is_empty() && base.is_record() {
                members.push(Member::anonymous(base.clone()));
            }
            for declared in &declaration.declared {
                let ty = self.derived_type(base.clone(), &declared.declarator)?;
                members.push(Member {
                    name: declared.declarator.name.clone(),
                    ..Member::anonymous(ty)
                });
            }
        }
        let least = Room {
            size: 0,
            alignment: self.alignment(&record.alignments)?,
        };
        self.unit.records.define(id, members, least)?;
        Ok(id)
    }

    /// As gcc has it, the type is unsigned unless some constant is negative.
    fn enumeration(&mut self, enumeration: &'u Enumeration) -> Result<CType> {
        // A tag of an enumeration is kept as a name that no identifier can have.
        let key = enumeration
            .tag
            .as_ref()
            .map(|tag| Name::from(format!("enum {tag}")));
        if let Some(key) = key.as_ref().filter(|_| enumeration.enumerators.is_empty()) {
            return self.named_type(key);
        }
        let mut next: i64 = 0;
        let mut is_signed = false;
        for enumerator in &enumeration.enumerators {
            if let Some(value) = &enumerator.value {
                next = self.constant(value, "an enumerator")?;
            }
            if i32::try_from(next).is_err() {
                return Err(Syntax::unsupported(
                    "an enumerator that does not fit an `int`",
                ));
            }
            self.define(&enumerator.name, Meaning::Constant(next));
            is_signed |= next < 0;
            next += 1;
        }
        let ty = CType::integer(Width::Word, is_signed);
        if let Some(key) = key {
            self.define(&key, Meaning::Type(ty.clone()));
        }
        Ok(ty)
    }
}
