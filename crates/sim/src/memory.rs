//! Divides memory into cells, each of which every access of the test covers wholly or not at all.
//!
//! A cell is what the model sees as a location. Unless accesses of different sizes really overlap,
//! each is a whole variable or element, and each access is one event.

use crate::paths::{Extent, Paths};
use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_arch::{ByteOrder, Program, Storage};
use std::ops::Range;

pub(crate) struct Memory {
    /// In order of location and offset.
    pub cells: Vec<Extent>,
    byte_order: ByteOrder,
}

/// The bytes of an observed element.
pub(crate) fn element(program: &Program, storage: Storage) -> Option<Extent> {
    let Storage::Memory(loc, index) = storage else {
        return None;
    };
    let bytes = program.locations[loc.index()].width.bytes();
    Some(Extent {
        loc,
        offset: index * bytes,
        bytes,
    })
}

impl Memory {
    pub fn of(program: &Program, paths: &Paths) -> Self {
        let accessed = paths
            .threads
            .iter()
            .flatten()
            .flat_map(|path| &path.actions)
            .filter_map(|action| action.extent);
        let mut extents = Vec::from_iter(
            accessed.chain(
                program
                    .slots
                    .iter()
                    .filter_map(|slot| element(program, slot.storage)),
            ),
        );
        extents.sort_unstable();
        extents.dedup();
        let is_whole =
            |extent: &Extent| extent.bytes == program.locations[extent.loc.index()].width.bytes();
        if extents.iter().all(is_whole) {
            return Self {
                cells: extents,
                byte_order: program.byte_order,
            };
        }
        let mut cells = Vec::new();
        for group in extents.chunk_by(|a, b| a.loc == b.loc) {
            let (loc, step) = (
                group[0].loc,
                program.locations[group[0].loc.index()].width.bytes() as usize,
            );
            let bounds = |extent: &Extent| {
                (extent.offset..extent.offset + extent.bytes)
                    .step_by(step)
                    .chain([extent.offset + extent.bytes])
            };
            let mut cuts = Vec::from_iter(group.iter().flat_map(bounds));
            cuts.sort_unstable();
            cuts.dedup();
            let pieces = cuts.windows(2).map(|pair| Extent {
                loc,
                offset: pair[0],
                bytes: pair[1] - pair[0],
            });
            cells.extend(pieces.filter(|piece| {
                group.iter().any(|extent| {
                    (extent.offset..extent.offset + extent.bytes).contains(&piece.offset)
                })
            }));
        }
        Self {
            cells,
            byte_order: program.byte_order,
        }
    }

    /// The cells that make up an extent.
    pub fn cells_of(&self, extent: Extent) -> Range<usize> {
        let before = |offset: u32| {
            self.cells
                .partition_point(|cell| (cell.loc, cell.offset) < (extent.loc, offset))
        };
        let start = before(extent.offset);
        start..if self.cells[start] == extent {
            start + 1
        } else {
            before(extent.offset + extent.bytes)
        }
    }

    /// How many bits up a cell is in the value of the `whole` that it is part of.
    pub fn shift(&self, cell: usize, whole: Extent) -> u32 {
        let cell = self.cells[cell];
        8 * match self.byte_order {
            ByteOrder::Little => cell.offset - whole.offset,
            ByteOrder::Big => whole.offset + whole.bytes - cell.offset - cell.bytes,
        }
    }

    /// A cell's share of a value of `whole`. An address lies wholly in its low 32 bits.
    pub fn part(&self, cell: usize, whole: Extent, value: Word) -> Option<Word> {
        let (shift, bits) = (self.shift(cell, whole), 8 * self.cells[cell].bytes);
        match value {
            _ if self.cells[cell] == whole => Some(value),
            Word::Address(..) if shift >= 32 => Some(Word::Int(0)),
            _ => BinOp::ZeroExtend.apply(
                BinOp::ShiftRight.apply(value, Word::Int(shift.into()))?,
                Word::Int(bits.into()),
            ),
        }
    }

    /// What a cell holds at first.
    pub fn initial(&self, program: &Program, cell: usize) -> Option<Word> {
        let Extent { loc, offset, .. } = self.cells[cell];
        let location = &program.locations[loc.index()];
        let index = offset / location.width.bytes();
        self.part(
            cell,
            element(program, Storage::Memory(loc, index))?,
            location.initial[index as usize],
        )
    }
}
