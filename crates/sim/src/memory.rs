//! Divides memory into cells, each of which every access of the test covers wholly or not at all.
//!
//! A cell is what the model sees as a location. Unless accesses of different sizes really overlap,
//! each is a whole variable or element, and each access is one event.

use crate::Error;
use crate::ids::{CellId, CellRange};
use crate::study::Study;
use crate::threads::{Census, Extent, Tree};
use litmuskit_arch::c::MEMORY_ORDERS;
use litmuskit_arch::ir::{BinOp, MemoryAccess, Op, Word};
use litmuskit_arch::{ByteOrder, Program, Storage};
use litmuskit_format::Syntax;

/// An address is taken to lie wholly in this many low bits of a word.
const ADDRESS_BITS: u32 = 32;
/// How many cells there are numbers for.
const MOST_CELLS: usize = u16::MAX as usize;

/// The cells of the memory that a test accesses or observes.
pub(crate) struct Memory {
    /// In order of location and offset.
    pub cells: Vec<Extent>,
    /// The cells of each slot of the final state. A register has none.
    pub slots: Vec<CellRange>,
    byte_order: ByteOrder,
}

/// The bytes of a variable or of an array's element. A register has none.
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

/// The memory that final states hold.
pub(crate) fn observed_elements(program: &Program) -> impl Iterator<Item = Extent> {
    let slots = program.slots.iter();
    slots.filter_map(|slot| element(program, slot.storage))
}

/// The size of one element of the location that an extent is in.
fn element_bytes(program: &Program, extent: Extent) -> u32 {
    program.locations[extent.loc.index()].width.bytes()
}

/// Cuts the extents of one location at both ends of each, and into lengths of one element. Adds the
/// pieces to `cells`.
fn cut_into_cells(program: &Program, extents: &[Extent], cells: &mut Vec<Extent>) {
    let loc = extents[0].loc;
    // The elements of an object only hold its bytes, so it is cut by its accesses alone.
    let stride = match program.locations[loc.index()].object {
        Some(_) => usize::MAX,
        None => element_bytes(program, extents[0]) as usize,
    };
    let offsets = |extent: &Extent| extent.offset..extent.offset + extent.bytes;

    let mut cuts = Vec::new();
    for extent in extents {
        cuts.extend(offsets(extent).step_by(stride));
        cuts.push(offsets(extent).end);
    }
    cuts.sort_unstable();
    cuts.dedup();

    for &[offset, end] in cuts.array_windows() {
        // What lies between two extents is no cell.
        let is_used = extents
            .iter()
            .any(|extent| offsets(extent).contains(&offset));
        if is_used {
            let bytes = end - offset;
            cells.push(Extent { loc, offset, bytes });
        }
    }
}

/// The cells of some extents, in order.
fn cells_of(program: &Program, mut extents: Vec<Extent>) -> Vec<Extent> {
    extents.sort_unstable();
    extents.dedup();
    let is_whole = |&extent: &Extent| extent.bytes == element_bytes(program, extent);
    if extents.iter().all(is_whole) {
        return extents;
    }
    let mut cells = Vec::new();
    for of_one_location in extents.chunk_by(|a, b| a.loc == b.loc) {
        cut_into_cells(program, of_one_location, &mut cells);
    }
    cells
}

impl Memory {
    /// The cells of all that the threads do, or if that is not known, of all that they might.
    pub fn of(study: &Study, tree: &Tree, census: &Census) -> Result<Self, Error> {
        let program = study.program;
        let mut extents: Vec<Extent> = observed_elements(program).collect();
        extents.extend(tree.actions.iter().filter_map(|action| action.extent));
        if !census.is_complete {
            extents.extend(study.places(|op| !matches!(op, Op::Lifetime { .. })));
        }
        let mut memory = Self {
            cells: cells_of(program, extents),
            slots: Vec::with_capacity(program.slots.len()),
            byte_order: program.byte_order,
        };
        Error::check_limit(memory.cells.len(), MOST_CELLS, "places in memory")?;
        if program
            .locations
            .iter()
            .any(|location| location.object.is_some())
        {
            memory.refuse_split_atomics(study)?;
        }
        for slot in &program.slots {
            let extent = element(program, slot.storage);
            let cells = extent.map(|extent| memory.cells_within(extent));
            memory.slots.push(cells.unwrap_or_default());
        }
        Ok(memory)
    }

    /// Refuses an atomic access to an object that others access in smaller parts. No model of C says
    /// what that means, and its parts would not be read at once.
    fn refuse_split_atomics(&self, study: &Study) -> Result<(), Error> {
        let program = study.program;
        for (thread, code) in program.thread_ids().zip(&program.threads) {
            for (index, step) in code.steps.iter().enumerate() {
                let is_atomic = |access: &MemoryAccess| {
                    program
                        .tag_names(access.tags)
                        .any(|tag| MEMORY_ORDERS.contains(&tag.as_str()))
                };
                if !step.op.access().is_some_and(is_atomic) {
                    continue;
                }
                let mut extents = study
                    .destinations(thread, index)
                    .into_iter()
                    .flat_map(|places| places.extents);
                if extents.any(|extent| self.is_split(extent)) {
                    let feature =
                        "an atomic access to memory that is also accessed in smaller parts";
                    return Err(step.span.error(Syntax::unsupported(feature)).into());
                }
            }
        }
        Ok(())
    }

    /// Whether an extent is made of several cells.
    fn is_split(&self, extent: Extent) -> bool {
        self.cells_within(extent).iter().count() > 1
    }

    /// The cells of the memory that final states hold.
    #[inline]
    pub fn observed(&self) -> impl Iterator<Item = CellId> {
        self.slots.iter().flat_map(|cells| cells.iter())
    }

    /// The cells that begin within an extent. They make it up, if the test accesses or observes it.
    #[inline]
    pub fn cells_within(&self, extent: Extent) -> CellRange {
        let count_before = |offset: u32| {
            self.cells
                .partition_point(|cell| (cell.loc, cell.offset) < (extent.loc, offset))
        };
        let start = count_before(extent.offset);
        // Nearly every extent is one cell, which saves the second search.
        let end = if self.cells.get(start) == Some(&extent) {
            start + 1
        } else {
            count_before(extent.offset + extent.bytes)
        };
        CellRange::new(start..end)
    }

    /// How many bits up a cell is in the value of the `whole` that it is part of.
    pub fn shift(&self, cell: CellId, whole: Extent) -> u32 {
        let cell = self.cells[cell];
        let bytes = match self.byte_order {
            ByteOrder::Little => cell.offset - whole.offset,
            ByteOrder::Big => whole.offset + whole.bytes - cell.offset - cell.bytes,
        };
        8 * bytes
    }

    /// A cell's share of a value of `whole`. There is none if it would take some bits of an address
    /// and leave others.
    pub fn part(&self, cell: CellId, whole: Extent, value: Word) -> Option<Word> {
        if self.cells[cell] == whole {
            return Some(value);
        }
        let shift = self.shift(cell, whole);
        if matches!(value, Word::Address(..)) && shift >= ADDRESS_BITS {
            return Some(Word::Int(0));
        }
        let shifted = BinOp::ShiftRight.apply(value, Word::Int(shift.into()))?;
        let bits = 8 * self.cells[cell].bytes;
        BinOp::ZeroExtend.apply(shifted, Word::Int(bits.into()))
    }

    /// What a cell holds at first.
    pub fn initial(&self, program: &Program, cell: CellId) -> Option<Word> {
        let Extent { loc, offset, bytes } = self.cells[cell];
        let location = &program.locations[loc.index()];
        if location.object.is_some() && bytes != location.width.bytes() {
            return location.initial_bytes(offset, bytes);
        }
        let index = offset / location.width.bytes();
        let whole = element(program, Storage::Memory(loc, index))?;
        self.part(cell, whole, location.initial[index as usize])
    }
}
