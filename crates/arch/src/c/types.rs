//! C's types, with the sizes and offsets that they have on every 64-bit Linux.

use crate::ir::Width;
use crate::{Field, Type};
use litmuskit_c::syntax::Qualifiers;
use litmuskit_format::{Name, Syntax};
use smol_str::format_smolstr;
use std::ops::Range;
use std::rc::Rc;

/// How many bytes one object may have.
pub(super) const MOST_OBJECT_BYTES: u32 = 1 << 16;

/// A structure or a union, by its position among the [`Records`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RecordId(usize);

/// What a type is, without its qualifiers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Void,
    /// That of a variable which a test never declares. Converting to it changes no value.
    Unknown,
    /// Every number but 0 converts to it as 1.
    Bool,
    Integer(Type),
    Pointer(Rc<CType>),
    /// Its element, and its length if that is known.
    Array(Rc<CType>, Option<u32>),
    Record(RecordId),
    /// What it returns.
    Function(Rc<CType>),
}

/// The type of a variable or an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct CType {
    pub shape: Shape,
    pub qualifiers: Qualifiers,
    /// The alignment that a declaration asks for, if that is more than its shape's.
    pub least_alignment: u32,
}

impl CType {
    pub const VOID: Self = Self::of(Shape::Void);
    pub const UNKNOWN: Self = Self::of(Shape::Unknown);
    pub const BOOL: Self = Self::of(Shape::Bool);
    pub const BYTE: Self = Self::integer(Width::Byte, false);
    pub const INT: Self = Self::integer(Width::Word, true);
    pub const LONG: Self = Self::integer(Width::Double, true);
    /// `size_t`.
    pub const SIZE: Self = Self::integer(Width::Double, false);

    pub const fn of(shape: Shape) -> Self {
        Self {
            shape,
            qualifiers: Qualifiers {
                is_const: false,
                is_atomic: false,
            },
            least_alignment: 1,
        }
    }

    pub const fn integer(width: Width, signed: bool) -> Self {
        Self::of(Shape::Integer(Type {
            width,
            signed,
            declared: true,
        }))
    }

    /// A pointer to it.
    pub fn pointer(&self) -> Self {
        Self::of(Shape::Pointer(Rc::new(self.clone())))
    }

    pub fn array(&self, length: Option<u32>) -> Self {
        Self::of(Shape::Array(Rc::new(self.clone()), length))
    }

    pub fn unqualified(&self) -> Self {
        Self::of(self.shape.clone())
    }

    /// It with some more qualifiers. Those of an array are its elements'.
    pub fn qualified(mut self, more: Qualifiers) -> Self {
        if let Shape::Array(element, _) = &mut self.shape {
            *element = Rc::new(Self::clone(element).qualified(more));
        }
        self.qualifiers.is_const |= more.is_const;
        self.qualifiers.is_atomic |= more.is_atomic;
        self
    }

    /// What it points to.
    pub fn target(&self) -> Self {
        match &self.shape {
            Shape::Pointer(target) => Self::clone(target),
            _ => Self::UNKNOWN,
        }
    }

    /// The type that a value of it has: an array or a function stands for its address.
    pub fn decayed(&self) -> Self {
        match &self.shape {
            Shape::Array(element, _) => element.pointer(),
            Shape::Function(_) => self.pointer(),
            _ => self.unqualified(),
        }
    }

    /// The integer type that it is, if it is one.
    pub fn number(&self) -> Option<Type> {
        match self.shape {
            Shape::Bool => Self::BYTE.number(),
            Shape::Integer(number) => Some(number),
            _ => None,
        }
    }

    /// How its bits are read, if it is a number or a pointer.
    pub fn scalar(&self) -> Option<Type> {
        if self.is_pointer() {
            Some(Type::POINTER)
        } else {
            self.number()
        }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.shape, Shape::Pointer(_))
    }

    pub fn is_record(&self) -> bool {
        matches!(self.shape, Shape::Record(_))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Record(_) | Shape::Array(..))
    }

    pub fn is_unsigned(&self) -> bool {
        self.number().is_some_and(|number| !number.signed)
    }

    /// The type that arithmetic on the two is done in.
    pub fn common(&self, other: &Self) -> Self {
        let Some((left, right)) = self.number().zip(other.number()) else {
            return Self::UNKNOWN;
        };
        let promoted = |ty: Type| {
            if ty.width < Width::Word {
                Type::INT
            } else {
                ty
            }
        };
        // The wider type wins, and of two that are as wide, the unsigned one.
        let rank = |ty: &Type| (ty.width, !ty.signed);
        let winner = std::cmp::max_by_key(promoted(left), promoted(right), rank);
        Self::integer(winner.width, winner.signed)
    }
}

/// How much room a type takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    pub size: u32,
    pub alignment: u32,
}

/// A member of a structure or a union.
#[derive(Clone, Debug)]
pub(super) struct Member {
    /// An anonymous structure or union has none.
    pub name: Option<Name>,
    pub ty: CType,
    pub offset: u32,
}

impl Member {
    /// One without a name, whose offset is still to be worked out.
    pub fn anonymous(ty: CType) -> Self {
        Self {
            name: None,
            ty,
            offset: 0,
        }
    }
}

#[derive(Debug)]
struct Record {
    /// As `struct node`.
    name: Name,
    is_union: bool,
    members: Vec<Member>,
    /// It has none until it is defined.
    room: Option<Room>,
    /// The greatest [depth](Records::depth) of a member.
    depth: usize,
}

/// A number or a pointer that an object is made of.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub offset: u32,
    pub ty: CType,
}

/// The structures and unions of a unit.
#[derive(Debug, Default)]
pub(super) struct Records(Vec<Record>);

fn too_large() -> Syntax {
    Syntax::Limit {
        what: "bytes in one object",
        limit: MOST_OBJECT_BYTES as usize,
    }
}

/// The size of an object, if it is within the limit.
pub(super) fn object_size(bytes: u64) -> Result<u32, Syntax> {
    let size = u32::try_from(bytes).ok();
    size.filter(|&size| size <= MOST_OBJECT_BYTES)
        .ok_or_else(too_large)
}

impl Records {
    /// Adds one that has no members yet.
    pub fn declare(&mut self, name: Name, is_union: bool) -> RecordId {
        self.0.push(Record {
            name,
            is_union,
            members: Vec::new(),
            room: None,
            depth: 0,
        });
        RecordId(self.0.len() - 1)
    }

    pub fn is_defined(&self, id: RecordId) -> bool {
        self.0[id.0].room.is_some()
    }

    pub fn is_union(&self, id: RecordId) -> bool {
        self.0[id.0].is_union
    }

    pub fn members(&self, id: RecordId) -> &[Member] {
        &self.0[id.0].members
    }

    /// Gives one its members, and works out their offsets. It takes at least the `least` room.
    pub fn define(
        &mut self,
        id: RecordId,
        mut members: Vec<Member>,
        least: Room,
    ) -> Result<(), Syntax> {
        let mut room = least;
        let mut end: u32 = 0;
        for member in &mut members {
            // An array without a length may end a structure, and adds nothing to its size.
            let own = match &member.ty.shape {
                Shape::Array(element, None) => self.room(&element.array(Some(0)))?,
                _ => self.room(&member.ty)?,
            };
            if !self.is_union(id) {
                member.offset = end.next_multiple_of(own.alignment);
            }
            end = object_size(u64::from(member.offset) + u64::from(own.size))?;
            room.size = room.size.max(end);
            room.alignment = room.alignment.max(own.alignment);
        }
        room.size = room.size.next_multiple_of(room.alignment);
        let depths = members.iter().map(|member| self.depth(&member.ty));
        self.0[id.0].depth = depths.max().unwrap_or(0);
        self.0[id.0].members = members;
        self.0[id.0].room = Some(room);
        Ok(())
    }

    /// The tag of a structure, or the name that `typedef` gave one without.
    pub fn short_name(&self, ty: &CType) -> Option<Name> {
        let Shape::Record(id) = ty.shape else {
            return None;
        };
        let (_, tag) = self.0[id.0].name.split_once(' ')?;
        (!tag.is_empty()).then(|| tag.into())
    }

    /// Gives a structure without a tag the name of its `typedef`.
    pub fn christen(&mut self, ty: &CType, name: &str) {
        if let Shape::Record(id) = ty.shape
            && self.0[id.0].name.ends_with(' ')
        {
            self.0[id.0].name = format_smolstr!("{}{name}", self.0[id.0].name);
        }
    }

    /// The type of `size` bytes that hold one of some type, or else as many as fit.
    pub fn filling(&self, element: &CType, size: u32) -> CType {
        let last_member = match element.shape {
            Shape::Record(id) => self.members(id).last(),
            _ => None,
        };
        let is_flexible =
            last_member.is_some_and(|last| matches!(last.ty.shape, Shape::Array(_, None)));
        let is_single = self.room(element).is_ok_and(|room| room.size > size / 2);
        if is_flexible || is_single {
            element.clone()
        } else {
            element.array(None)
        }
    }

    /// How many types lie one within another in a type.
    pub fn depth(&self, ty: &CType) -> usize {
        match &ty.shape {
            Shape::Pointer(inner) if inner.is_record() => 2,
            Shape::Pointer(inner) | Shape::Array(inner, _) | Shape::Function(inner) => {
                1 + self.depth(inner)
            }
            Shape::Record(id) => 1 + self.0[id.0].depth,
            _ => 1,
        }
    }

    /// It fails for a type that is not complete.
    pub fn room(&self, ty: &CType) -> Result<Room, Syntax> {
        let of_bytes = |size| Room {
            size,
            alignment: size,
        };
        let mut room = match &ty.shape {
            // gcc gives these a size, so that pointers to them can be stepped by bytes.
            Shape::Void | Shape::Function(_) | Shape::Bool => of_bytes(1),
            Shape::Integer(number) => of_bytes(number.width.bytes()),
            Shape::Pointer(_) | Shape::Unknown => of_bytes(8),
            Shape::Array(_, None) => return Err(Syntax::invalid("this array has no known length")),
            Shape::Array(element, Some(length)) => {
                let each = self.room(element)?;
                let size = object_size(u64::from(each.size) * u64::from(*length))?;
                Room { size, ..each }
            }
            Shape::Record(id) => {
                let Record { name, room, .. } = &self.0[id.0];
                room.ok_or_else(|| Syntax::invalid(format!("`{name}` has no definition")))?
            }
        };
        room.alignment = room.alignment.max(ty.least_alignment);
        Ok(room)
    }

    /// The positions of the members that lead to one of some name, through anonymous ones.
    pub fn route_to(&self, id: RecordId, name: &str) -> Option<Vec<usize>> {
        for (position, member) in self.members(id).iter().enumerate() {
            let rest = match (&member.name, &member.ty.shape) {
                (Some(own), _) if own == name => Some(Vec::new()),
                (None, Shape::Record(inner)) => self.route_to(*inner, name),
                _ => None,
            };
            if let Some(mut route) = rest {
                route.insert(0, position);
                return Some(route);
            }
        }
        None
    }

    /// The member of a type that has some name, with its offset in the whole.
    pub fn member(&self, ty: &CType, name: &Name) -> Result<Piece, Syntax> {
        let Shape::Record(id) = ty.shape else {
            let rule = format!("only a structure or a union has members, such as `{name}`");
            return Err(Syntax::invalid(rule));
        };
        self.room(ty)?;
        let route = self.route_to(id, name);
        let mut found = Piece {
            offset: 0,
            ty: ty.clone(),
        };
        for position in route.ok_or_else(|| Syntax::unknown("member", name.clone()))? {
            if let Some(part) = self.part(&found, position) {
                found = part;
            }
        }
        Ok(found)
    }

    /// The element or the member of an aggregate at a position, if there is one.
    pub fn part(&self, whole: &Piece, position: usize) -> Option<Piece> {
        let (offset, ty) = match &whole.ty.shape {
            Shape::Array(element, length) => {
                let index = u32::try_from(position).ok()?;
                let is_inside = length.is_none_or(|length| index < length);
                let offset = self.room(element).ok()?.size.checked_mul(index)?;
                (is_inside && offset <= MOST_OBJECT_BYTES).then_some((offset, &**element))?
            }
            Shape::Record(id) => {
                let member = self.members(*id).get(position)?;
                (member.offset, &member.ty)
            }
            _ => return None,
        };
        Some(Piece {
            offset: whole.offset + offset,
            ty: ty.clone(),
        })
    }

    /// Visits each number and pointer of an object of `size` bytes, with the text that names it. It
    /// goes into a union only if `enters_unions`, or if that has one member.
    fn each_leaf(&self, whole: &Piece, walk: &mut LeafWalk, visit: &mut dyn FnMut(&Piece, &str)) {
        let is_overlaid = matches!(whole.ty.shape, Shape::Record(id) if self.is_union(id) && self.members(id).len() > 1);
        if !whole.ty.is_aggregate() || (is_overlaid && !walk.enters_unions) {
            if self
                .room(&whole.ty)
                .is_ok_and(|room| whole.offset + room.size <= walk.size)
            {
                visit(whole, &walk.path);
            }
            return;
        }
        // Elements of no size would never come to the end.
        if matches!(&whole.ty.shape, Shape::Array(element, _) if !self.room(element).is_ok_and(|room| room.size > 0))
        {
            return;
        }
        let outer_length = walk.path.len();
        for position in 0.. {
            let Some(part) = self
                .part(whole, position)
                .filter(|part| part.offset < walk.size)
            else {
                break;
            };
            match whole.ty.shape {
                Shape::Record(id) if let Some(name) = &self.members(id)[position].name => {
                    walk.path.extend([".", name]);
                }
                Shape::Record(_) => {}
                _ => walk.path += &format_smolstr!("[{position}]"),
            }
            self.each_leaf(&part, walk, visit);
            walk.path.truncate(outer_length);
        }
    }

    /// The fields of an object of `size` bytes. An array without a length fills what is left of it.
    pub fn fields(&self, ty: &CType, size: u32) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut walk = LeafWalk::new(size, true);
        self.each_leaf(&Piece::whole(ty), &mut walk, &mut |leaf, path| {
            if let Some(ty) = leaf.ty.scalar() {
                let offset = leaf.offset;
                let path = path.into();
                fields.push(Field { offset, ty, path });
            }
        });
        fields.sort_by_key(|field| field.offset);
        fields
    }

    /// The pieces in which to copy `size` bytes of a type. They do not overlap, so a union is cut
    /// into numbers as wide as its alignment.
    pub fn pieces(&self, ty: &CType, size: u32) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut walk = LeafWalk::new(size, false);
        self.each_leaf(&Piece::whole(ty), &mut walk, &mut |leaf, _| {
            let Some(room) = self.room(&leaf.ty).ok().filter(|_| leaf.ty.is_record()) else {
                pieces.push(leaf.clone());
                return;
            };
            let width = widest_dividing(room.alignment);
            for offset in (0..room.size).step_by(width.bytes() as usize) {
                pieces.push(Piece {
                    offset: leaf.offset + offset,
                    ty: CType::integer(width, false),
                });
            }
        });
        pieces
    }
}

impl Piece {
    pub fn whole(ty: &CType) -> Self {
        Self {
            offset: 0,
            ty: ty.clone(),
        }
    }
}

/// Some pieces, which are in order, with others for what they leave out of `size` bytes. The first
/// byte has some `alignment`.
pub(super) fn with_padding(pieces: Vec<Piece>, size: u32, alignment: u32) -> Vec<Piece> {
    let padding = |gap: Range<u32>| {
        let width = widest_dividing(gap.start)
            .min(widest_dividing(gap.end))
            .min(widest_dividing(alignment));
        let ty = CType::integer(width, false);
        let offsets = gap.step_by(width.bytes() as usize);
        offsets.map(move |offset| Piece {
            offset,
            ty: ty.clone(),
        })
    };
    let mut all = Vec::new();
    let mut end = 0;
    for piece in pieces {
        all.extend(padding(end..piece.offset));
        let scalar = piece.ty.scalar().unwrap_or(Type::POINTER);
        end = piece.offset + scalar.width.bytes();
        all.push(piece);
    }
    all.extend(padding(end..size));
    all
}

/// How far a visit to the leaves of a type has got.
struct LeafWalk {
    /// The size of the whole object.
    size: u32,
    enters_unions: bool,
    path: String,
}

impl LeafWalk {
    fn new(size: u32, enters_unions: bool) -> Self {
        Self {
            size,
            enters_unions,
            path: String::new(),
        }
    }
}

/// The greatest width of which some number of bytes is a multiple.
pub(super) fn widest_dividing(bytes: u32) -> Width {
    let mut widths = Width::ALL.into_iter();
    let widest = widths.rfind(|width| bytes.is_multiple_of(width.bytes()));
    widest.unwrap_or(Width::Byte)
}
