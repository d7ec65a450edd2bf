//! Mixed sizes: the part of its location that an access touches, and which parts a cycle may have.

use crate::cycle::ShapeError;
use crate::edge::{Edge, EdgeKind};
use litmuskit_arch::ir::Width;
use litmuskit_arch::vocabulary::Vocabulary;
use std::fmt;
use std::ops::Range;

/// Some bytes of a location, which are aligned to their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    /// How many there are.
    pub width: Width,
    /// How far the first is from the location's address.
    pub offset: u8,
}

impl Part {
    /// All of a location.
    pub fn whole(width: Width) -> Self {
        Self { width, offset: 0 }
    }

    /// Every part of a location, the widest first.
    pub fn all_of(location: Width) -> impl Iterator<Item = Self> {
        let widths = Width::ALL.into_iter().rev();
        let fitting = widths.filter(move |&width| width <= location);
        fitting.flat_map(move |width| {
            let offsets = (0..location.bytes() as u8).step_by(width.bytes() as usize);
            offsets.map(move |offset| Self { width, offset })
        })
    }

    /// Whether a location of this width has it.
    pub fn is_within(self, location: Width) -> bool {
        self.bytes().end <= location.bytes() as usize
    }

    /// The offsets of its bytes.
    pub(crate) fn bytes(self) -> Range<usize> {
        let start = usize::from(self.offset);
        start..start + self.width.bytes() as usize
    }

    fn overlaps(self, other: Self) -> bool {
        self.bytes().start < other.bytes().end && other.bytes().start < self.bytes().end
    }
}

/// Its name in edges, such as `h2`.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letter = match self.width {
            Width::Byte => 'b',
            Width::Half => 'h',
            Width::Word => 'w',
            Width::Double => 'q',
        };
        write!(f, "{letter}{}", self.offset)
    }
}

/// How the parts of one location that an edge joins must relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// Whether they may share no byte. SC may then allow the cycle's test.
    pub allows_disjoint: bool,
    /// Whether they may be the same, outside a read-modify-write.
    pub allows_same: bool,
}

/// The sizes that the accesses of cycles have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizing {
    /// The size of every location.
    pub width: Width,
    /// Whether an access that names no part is given the whole location as its part.
    pub names_every_part: bool,
    /// What neighbours may be.
    pub overlap: Overlap,
}

impl Default for Sizing {
    fn default() -> Self {
        Self {
            width: Width::Word,
            names_every_part: false,
            overlap: Overlap {
                allows_disjoint: false,
                allows_same: true,
            },
        }
    }
}

impl Sizing {
    /// Completes and checks the parts of a cycle, in which neighbours already agree on each access.
    /// Says whether it has any.
    pub(crate) fn apply(self, edges: &mut [Edge], words: &Vocabulary) -> Result<bool, ShapeError> {
        let Some(mixed) = words.mixed_sizes else {
            return Ok(false);
        };
        let mut has_part = false;
        for edge in edges {
            for end in [&mut edge.source, &mut edge.target] {
                let may_have_part = end.annotation.is_none() || mixed.joiner.is_some();
                if self.names_every_part && may_have_part {
                    end.part.get_or_insert(Part::whole(self.width));
                }
                let Some(part) = end.part else {
                    continue;
                };
                has_part = true;
                if !may_have_part {
                    return Err(ShapeError::Annotation);
                }
                if !part.is_within(self.width) {
                    return Err(ShapeError::Outside(part));
                }
            }
            if let EdgeKind::Rmw(rmw) = edge.kind {
                let suits =
                    edge.source.part.is_none() || (mixed.suits_rmw)(rmw.look_up(words).kind);
                if !suits || edge.source.part != edge.target.part {
                    return Err(ShapeError::UpdatePart);
                }
            } else if !edge.changes_location() {
                self.overlap.check(*edge)?;
            }
        }
        Ok(has_part)
    }
}

impl Overlap {
    /// Refuses an edge within one location whose parts do not relate as they should.
    fn check(self, edge: Edge) -> Result<(), ShapeError> {
        let Some(source) = edge.source.part else {
            return Ok(());
        };
        let Some(target) = edge.target.part else {
            return Ok(());
        };
        if !self.allows_disjoint && !source.overlaps(target) {
            return Err(ShapeError::Disjoint(source, target));
        }
        if !self.allows_same && source == target {
            return Err(ShapeError::SamePart(source));
        }
        Ok(())
    }
}
