//! What is known of a location that is an object of C: its parts, and how long it lasts.

use crate::Type;
use crate::ir::Width;
use fixedbitset::FixedBitSet;
use litmuskit_format::Name;

/// How long an object lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duration {
    /// As long as the program.
    Static,
    /// Until its block is left.
    Automatic,
    /// Until it is freed.
    Allocated,
}

/// A number or a pointer in an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its first byte.
    pub offset: u32,
    /// How it is read.
    pub ty: Type,
    /// What follows the object's name in its own: `.next`, `[2].key`, or nothing.
    pub path: Name,
}

/// A location whose sizes and offsets are those that a compiler gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// How long it lasts.
    pub duration: Duration,
    /// Its fields, in order of offset. Those of a union overlap. Memory of no known type has none.
    pub fields: Vec<Field>,
    /// The bytes that have no value at first.
    pub unset: FixedBitSet,
}

impl Object {
    /// Its fields that start at an offset.
    pub fn fields_at(&self, offset: u32) -> impl Iterator<Item = &Field> {
        let start = self.fields.partition_point(|field| field.offset < offset);
        let from_there = self.fields[start..].iter();
        from_there.take_while(move |field| field.offset == offset)
    }

    /// Whether it has a field of some width.
    pub fn has_width(&self, width: Width) -> bool {
        self.fields.iter().any(|field| field.ty.width == width)
    }

    /// Whether any of so many bytes from an offset has no value at first.
    pub fn is_unset(&self, offset: u32, bytes: u32) -> bool {
        (offset..offset + bytes).any(|byte| self.unset.contains(byte as usize))
    }
}
