//! What a search has still to decide.

/// A set of things that are still to be decided, a bit each.
pub(crate) type Open = u64;

/// More events may still be added.
pub(crate) const EVENTS: Open = 1;
/// Some read has no write yet.
pub(crate) const READS: Open = 2;
/// Some observed cell has no last write yet.
pub(crate) const LASTS: Open = 4;

/// The bit of the choice point at `index`. If there are very many, the later ones share a bit.
pub(crate) fn choice_bit(index: usize) -> Open {
    8 << index.min(60)
}
