//! The numbers by which events and cells of memory are known.

use litmuskit_cat::Pair;
use std::ops::{Index, IndexMut, Range};

/// Defines a number that indexes slices, and a type for a run of such numbers.
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $id:ident, $(#[$range_doc:meta])* $range:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        $visibility struct $id(pub u16);

        impl $id {
            /// Its position in the list of them all.
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0.into()
            }
        }

        impl From<$id> for usize {
            #[inline(always)]
            fn from(id: $id) -> Self {
                id.index()
            }
        }

        id!(@indexes $id, [T]);
        id!(@indexes $id, Vec<T>);

        $(#[$range_doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct $range {
            start: u16,
            end: u16,
        }

        impl $range {
            /// Those at these positions.
            #[inline(always)]
            pub fn new(indices: Range<usize>) -> Self {
                Self {
                    start: indices.start as u16,
                    end: indices.end as u16,
                }
            }

            #[inline(always)]
            pub fn iter(self) -> impl ExactSizeIterator<Item = $id> + Clone {
                (self.start..self.end).map($id)
            }
        }
    };
    (@indexes $id:ident, $list:ty) => {
        impl<T> Index<$id> for $list {
            type Output = T;

            #[inline(always)]
            fn index(&self, id: $id) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$id> for $list {
            #[inline(always)]
            fn index_mut(&mut self, id: $id) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

id! {
    /// An event, by its position in its execution. It indexes
    /// [`Execution::events`](crate::Execution).
    pub EventId,
    /// Consecutive events.
    EventRange
}

id! {
    /// A cell, by its position in [`Memory::cells`](crate::memory::Memory::cells).
    pub(crate) CellId,
    /// Consecutive cells.
    CellRange
}

impl EventId {
    /// The one at a position in the list of them all.
    #[inline(always)]
    pub fn new(index: usize) -> Self {
        Self(index as u16)
    }

    /// The pair that leads from this event to another, in the form in which relations hold it.
    pub fn pair_to(self, to: Self) -> Pair {
        (self.0, to.0)
    }
}

impl EventRange {
    /// The first of them. There must be one.
    #[inline(always)]
    pub fn first(self) -> EventId {
        EventId(self.start)
    }
}
