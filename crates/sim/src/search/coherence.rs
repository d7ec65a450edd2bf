//! Keeps to the laws of coherence and atomicity without asking the model, where it has them.
//!
//! Coherence says that the accesses of one thread to one cell go through that cell's writes in
//! order. So each choice of `rf` fixes some of `co`, and what is fixed of `co` leaves each read only
//! some writes. Atomicity glues an update's write to the one that it has read.

use super::state::Search;
use crate::EventId;
use crate::model::Laws;
use crate::relation::Row;
use crate::study::Study;

/// The laws that a search keeps to by itself.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Enforced {
    /// The choice point whose order is [`Search::co`].
    pub co: Option<usize>,
    pub is_coherent: bool,
    pub atomic_pairs: bool,
    pub atomic_updates: bool,
    pub final_is_last: bool,
    /// Whether the axioms that the laws [imply](Laws::implied) are sure to hold.
    pub implies_axioms: bool,
}

impl Enforced {
    /// As much of some laws as can be kept to in one test.
    pub fn of(laws: &Laws, study: &Study, has_futures: bool) -> Self {
        // A pair is atomic only against other threads. Its own thread's writes can be accounted
        // for as long as program order says which of them come between its halves.
        let knows_own_writes = !study.has_unordered_stores;
        let is_coherent = laws.co.is_some() && laws.is_coherent;
        Self {
            co: laws.co,
            is_coherent,
            atomic_pairs: is_coherent && laws.atomic_pairs && knows_own_writes,
            atomic_updates: is_coherent && laws.atomic_updates,
            final_is_last: laws.co.is_some() && laws.final_is_last,
            implies_axioms: is_coherent && knows_own_writes && !study.has_marks && !has_futures,
        }
    }
}

impl<R: Row> Search<'_, R> {
    /// Keeps to some laws from now on, and says whether the choices so far do.
    pub(super) fn enforce(&mut self, laws: Enforced) -> bool {
        self.enforced = laws;
        if laws.co.is_none() {
            return true;
        }
        self.co.prepare();
        let mut writes = self.ordered_writes().events();
        let mut reads = self.assigned.events();
        writes.all(|write| self.place_write(write)) && reads.all(|read| self.place_read(read))
    }

    /// The writes that have a place in coherence order.
    #[inline]
    pub(super) fn ordered_writes(&self) -> R {
        self.graph.writes & !self.graph.unordered
    }

    /// The write that a read has been given, if that has a place in coherence order.
    #[inline]
    fn ordered_source(&self, read: EventId) -> Option<EventId> {
        let source = self.valuation.source(read)?;
        (!self.graph.unordered.has(source)).then_some(source)
    }

    /// The latest write in coherence order that an access is known to have come to.
    #[inline]
    fn position(&self, access: EventId) -> Option<EventId> {
        if self.graph.writes.has(access) {
            Some(access)
        } else {
            self.ordered_source(access)
        }
    }

    /// Puts a write after all that its thread has seen, and says whether it could.
    #[inline]
    pub(super) fn place_write(&mut self, write: EventId) -> bool {
        let beside = self.graph.beside(write);
        // A cell's first event is its initial write.
        let Some(initial) = beside.events().next() else {
            return true;
        };
        if self.enforced.is_coherent {
            for access in (self.graph.earlier[write] & beside).events() {
                if let Some(seen) = self.position(access)
                    && !self.co.order(seen, write)
                {
                    return false;
                }
            }
        }
        if !self.co.order_or_same(initial, write) {
            return false;
        }
        match self.graph.skeleton.events[write].tied_to {
            Some(read) if self.is_atomic(read, write) => self.glue(read, write),
            _ => true,
        }
    }

    /// Orders the write that a read has been given with all that its thread sees before and after,
    /// and says whether it could.
    #[inline]
    pub(super) fn place_read(&mut self, read: EventId) -> bool {
        if !self.enforced.is_coherent {
            return true;
        }
        let Some(source) = self.ordered_source(read) else {
            return true;
        };
        let beside = self.graph.beside(read) & !self.graph.unordered;
        for access in (self.graph.earlier[read] & beside).events() {
            if let Some(seen) = self.position(access)
                && !self.co.order_or_same(seen, source)
            {
                return false;
            }
        }
        let later = self.graph.later_among(read, beside);
        for access in (later & self.assigned).events() {
            if let Some(next) = self.ordered_source(access)
                && !self.co.order_or_same(source, next)
            {
                return false;
            }
        }
        // An update is itself the first write after its read.
        let later_writes = later.with(read) & self.graph.writes;
        if let Some(write) = self.atomic_write(read, later_writes)
            && !self.glue(read, write)
        {
            return false;
        }
        let mut later_writes = later_writes.events();
        later_writes.all(|write| self.co.order(source, write))
    }

    /// Whether nothing may come between a write and the one that its tied read has taken.
    #[inline]
    fn is_atomic(&self, read: EventId, write: EventId) -> bool {
        if read == write {
            self.enforced.atomic_updates
        } else {
            self.enforced.atomic_pairs
        }
    }

    /// The one of its thread's `later_writes` that a read is atomic with.
    #[inline]
    fn atomic_write(&self, read: EventId, later_writes: R) -> Option<EventId> {
        if !self.graph.updating.has(read) {
            return None;
        }
        let events = &self.graph.skeleton.events;
        let mut writes = later_writes.events();
        let write = writes.find(|&write| events[write].tied_to == Some(read))?;
        self.is_atomic(read, write).then_some(write)
    }

    /// Leaves no room between a write and the source of its tied read, if that has one. What the
    /// thread itself writes there meanwhile joins the run.
    fn glue(&mut self, read: EventId, write: EventId) -> bool {
        let Some(mut previous) = self.ordered_source(read) else {
            return true;
        };
        let own_writes = self.graph.earlier[write] & self.graph.beside(write) & self.graph.writes;
        let in_between = own_writes & !R::below(read.index() + 1);
        for next in in_between.with(write).events() {
            if !self.co.glue(previous, next) {
                return false;
            }
            previous = next;
        }
        true
    }

    /// Whether a read must take one of the writes that are glued to its cell's initial one, since a
    /// later access of its thread has. Nothing new can come among those, so it has no other write to
    /// expect, unless one of them is `held_back`.
    #[inline]
    pub(super) fn is_bounded_by_start(&self, read: EventId, held_back: R) -> bool {
        let beside = self.graph.beside(read) & !self.graph.unordered;
        let later = self.graph.later_among(read, beside);
        if later.is_none() || !self.enforced.is_coherent {
            return false;
        }
        let Some(initial) = beside.events().next() else {
            return false;
        };
        let start = self.co.run(initial);
        let is_at_start = |access| self.position(access).is_some_and(|seen| start.has(seen));
        (start & held_back).is_none() && later.events().any(is_at_start)
    }

    /// The writes so far that a read may still take, whatever their values.
    #[inline]
    pub(super) fn domain(&self, read: EventId) -> R {
        let beside = self.graph.beside(read);
        let mut writes = (beside & self.graph.writes & !self.excluded[read]).without(read);
        if writes.is_none() || !self.enforced.is_coherent {
            return writes;
        }
        let beside = beside & !self.graph.unordered;
        for access in (self.graph.earlier[read] & beside).events() {
            if let Some(seen) = self.position(access) {
                writes = writes & !self.co.before(seen);
            }
        }
        let later = self.graph.later_among(read, beside);
        for access in (later & self.assigned).events() {
            if let Some(next) = self.ordered_source(access) {
                writes = writes & !self.co.after(next);
            }
        }
        let later_writes = later.with(read) & self.graph.writes;
        for write in later_writes.events() {
            writes = writes.without(write) & !self.co.after(write);
        }
        if self.atomic_write(read, later_writes).is_some()
            && let Some(first) = later_writes.events().next()
        {
            for write in (writes & !self.graph.unordered).events() {
                if !self.co.can_glue(write, first) {
                    writes = writes.without(write);
                }
            }
        }
        writes
    }
}
