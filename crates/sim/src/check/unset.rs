//! Follows memory that has no value through the copies that are made of it, byte by byte.

use crate::EventId;
use crate::graph::Skeleton;
use crate::search::Leaf;
use litmuskit_arch::Program;
use litmuskit_arch::c::COPY;
use litmuskit_arch::ir::Tags;

/// A read that has taken some bytes without a value.
#[derive(Clone, Copy, PartialEq, Eq)]
struct UnsetRead {
    read: EventId,
    /// A bit for each of those bytes, counted from the start of the read's cell.
    bytes: u32,
}

/// Whether an access with these tags is a part of a copy.
pub(super) fn is_copy(program: &Program, tags: Tags) -> bool {
    program.tag_names(tags).any(|tag| tag == COPY)
}

/// How far into its access the cell of an event starts.
fn offset_in_access(skeleton: &Skeleton, event: EventId) -> Option<u32> {
    let cell = skeleton.memory.cells[skeleton.events[event].cell?];
    Some(cell.offset - skeleton.action(event)?.extent?.offset)
}

/// What a read of an initial write lacks.
fn of_initial(skeleton: &Skeleton, read: EventId) -> Option<UnsetRead> {
    let cell = skeleton.memory.cells[skeleton.events[read].cell?];
    let object = skeleton.program.locations[cell.loc.index()]
        .object
        .as_ref()?;
    let unset = (0..cell.bytes).filter(|byte| object.is_unset(cell.offset + byte, 1));
    let bytes = unset.map(|byte| 1 << byte).sum();
    Some(UnsetRead { read, bytes })
}

/// What a `later` read lacks, if it takes a copy of what an `earlier` one has read.
fn passed_on(leaf: &dyn Leaf, earlier: UnsetRead, later: EventId) -> Option<UnsetRead> {
    let skeleton = leaf.skeleton();
    let write = leaf.source(later)?;
    let is_own = skeleton.thread(write) == skeleton.thread(earlier.read);
    if !is_own || skeleton.action(write)?.data.flow & skeleton.source_bit(earlier.read) == 0 {
        return None;
    }
    let in_value = earlier.bytes << offset_in_access(skeleton, earlier.read)?;
    let cell = skeleton.memory.cells[skeleton.events[write].cell?];
    let bytes = (in_value >> offset_in_access(skeleton, write)?) & ((1 << cell.bytes) - 1);
    (bytes != 0).then_some(UnsetRead { read: later, bytes })
}

/// The first read that does more than to copy, of what some `reads` have taken from initial writes that
/// have no value.
pub(super) fn first_use(leaf: &dyn Leaf, reads: impl Iterator<Item = EventId>) -> Option<EventId> {
    let skeleton = leaf.skeleton();
    let mut found: Vec<UnsetRead> = reads
        .filter_map(|read| of_initial(skeleton, read))
        .collect();
    let mut position = 0;
    while let Some(&unset) = found.get(position) {
        position += 1;
        if !is_copy(skeleton.program, skeleton.action(unset.read)?.tags) {
            return Some(unset.read);
        }
        for later in skeleton.event_ids() {
            if let Some(next) = passed_on(leaf, unset, later)
                && !found.contains(&next)
            {
                found.push(next);
            }
        }
    }
    None
}
