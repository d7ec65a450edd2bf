//! An order of events that is known in part, and that can be taken back.

use crate::EventId;
use crate::relation::{Matrix, Row};

/// Where one event stands.
#[derive(Clone, Copy)]
struct Place<R> {
    before: R,
    after: R,
    /// The others of its *run*: events between which nothing else may ever come.
    glued: R,
}

impl<R: Row> Place<R> {
    const NOWHERE: Self = Self {
        before: R::NONE,
        after: R::NONE,
        glued: R::NONE,
    };
}

/// A strict partial order, kept transitive. Whatever is before or after one event of a run, and is
/// outside that run, is before or after all of it.
pub(super) struct PartialOrder<R: Row> {
    /// One for each event. It is empty until the order is first used.
    places: Vec<Place<R>>,
    /// What each change has replaced, oldest first.
    trail: Vec<(EventId, Place<R>)>,
    /// The events whose predecessors may have changed since this was last emptied.
    pub stale: R,
}

impl<R: Row> PartialOrder<R> {
    pub fn new() -> Self {
        Self {
            places: Vec::new(),
            trail: Vec::new(),
            stale: R::NONE,
        }
    }

    /// Makes it ready for use.
    pub fn prepare(&mut self) {
        if self.places.is_empty() {
            self.places = vec![Place::NOWHERE; R::BITS];
            self.trail.reserve(2 * R::BITS);
        }
    }

    #[inline]
    pub fn before(&self, event: EventId) -> R {
        self.places[event].before
    }

    #[inline]
    pub fn after(&self, event: EventId) -> R {
        self.places[event].after
    }

    /// An event, and all that are glued to it.
    #[inline]
    pub fn run(&self, event: EventId) -> R {
        self.places[event].glued.with(event)
    }

    pub fn matrix(&self) -> Matrix<R> {
        Matrix::from_fn(|event| self.places[event].before)
    }

    /// How many changes there have been.
    #[inline]
    pub fn changes(&self) -> usize {
        self.trail.len()
    }

    /// Undoes all but so many changes.
    #[inline]
    pub fn undo_to(&mut self, changes: usize) {
        while self.trail.len() > changes
            && let Some((event, place)) = self.trail.pop()
        {
            self.places[event] = place;
            self.stale = self.stale.with(event);
        }
    }

    #[inline]
    fn change(&mut self, event: EventId) -> &mut Place<R> {
        self.trail.push((event, self.places[event]));
        self.stale = self.stale.with(event);
        &mut self.places[event]
    }

    /// Forgets every pair, in a way that can be undone.
    pub fn clear(&mut self) {
        for event in (0..self.places.len()).map(EventId::new) {
            if !(self.before(event) | self.after(event)).is_none() {
                *self.change(event) = Place::NOWHERE;
            }
        }
    }

    /// Puts one event before another, and says whether it could.
    #[inline]
    pub fn order(&mut self, first: EventId, second: EventId) -> bool {
        let place = &self.places[first];
        if place.after.has(second) {
            return true;
        }
        if first == second || place.before.has(second) {
            return false;
        }
        let lower = (place.before | place.glued).with(first);
        let place = &self.places[second];
        let upper = (place.after | place.glued).with(second);
        self.join(lower, upper);
        true
    }

    /// The same, unless the two are one.
    #[inline]
    pub fn order_or_same(&mut self, first: EventId, second: EventId) -> bool {
        first == second || self.order(first, second)
    }

    /// Puts all of one set before all of another. The order must stay transitive.
    fn join(&mut self, lower: R, upper: R) {
        for event in upper.events() {
            if !(lower & !self.before(event)).is_none() {
                let place = self.change(event);
                place.before = place.before | lower;
            }
        }
        for event in lower.events() {
            if !(upper & !self.after(event)).is_none() {
                let place = self.change(event);
                place.after = place.after | upper;
            }
        }
    }

    /// Whether `second` can still come directly after `first`.
    #[inline]
    pub fn can_glue(&self, first: EventId, second: EventId) -> bool {
        let lower = &self.places[first];
        let upper = &self.places[second];
        let is_reversed = first == second || lower.before.has(second);
        let in_between = lower.after & upper.before;
        let taken = (lower.after & lower.glued) | (upper.before & upper.glued);
        !is_reversed && in_between.is_none() && (taken.is_none() || lower.glued.has(second))
    }

    /// Puts `second` directly after `first` for good, and says whether it could.
    pub fn glue(&mut self, first: EventId, second: EventId) -> bool {
        if !self.can_glue(first, second) {
            return false;
        }
        let lower = self.places[first];
        let upper = self.places[second];
        if lower.glued.has(second) {
            return true;
        }
        let front = lower.glued.with(first);
        let back = upper.glued.with(second);
        let run = front | back;
        let earlier = (lower.before | upper.before) & !run;
        let later = (lower.after | upper.after) & !run;
        for event in run.events() {
            let is_in_front = front.has(event);
            let place = self.change(event);
            place.glued = run.without(event);
            place.before = place.before | earlier | if is_in_front { R::NONE } else { front };
            place.after = place.after | later | if is_in_front { back } else { R::NONE };
        }
        self.join(earlier, run | later);
        self.join(run, later);
        true
    }

    /// Those of a set that nothing of it follows.
    #[inline]
    pub fn lasts(&self, set: R) -> R {
        let mut lasts = set;
        for event in set.events() {
            lasts = lasts & !self.before(event);
        }
        lasts
    }

    /// The earliest events of a class that are not yet ordered with all of it. There are none if
    /// the class is in one order, and otherwise at least two, of which one must come first.
    #[inline]
    pub fn rivals(&self, class: R) -> R {
        let mut undecided = R::NONE;
        let mut preceded = R::NONE;
        for event in class.events() {
            let place = &self.places[event];
            if !(class.without(event) & !place.before & !place.after).is_none() {
                undecided = undecided.with(event);
                preceded = preceded | place.after;
            }
        }
        undecided & !preceded
    }

    /// Puts an event before each other of a set, and says whether it could.
    #[inline]
    pub fn put_first(&mut self, event: EventId, set: R) -> bool {
        let mut others = set.without(event).events();
        others.all(|other| self.order(event, other))
    }

    /// Puts an event after each other of a set, and says whether it could.
    #[inline]
    pub fn put_last(&mut self, event: EventId, set: R) -> bool {
        let mut others = (set.without(event) & !self.before(event)).events();
        others.all(|other| self.order(other, event))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg32;

    const EVENTS: usize = 6;

    /// The order holds a pair exactly when every permutation that meets the demands so far does.
    #[test]
    fn an_order_knows_all_that_follows_from_its_demands() {
        let mut rng = Pcg32::seed_from_u64(1);
        for _ in 0..300 {
            let mut order = PartialOrder::<u16>::new();
            order.prepare();
            // Each gives the position of every event.
            let mut possible = (0..EVENTS).permutations(EVENTS).collect_vec();
            for _ in 0..10 {
                let first = rng.random_range(0..EVENTS);
                let second = rng.random_range(0..EVENTS);
                let is_glued = rng.random_bool(0.4);
                let meets = |at: &Vec<usize>| {
                    at[first] < at[second] && (!is_glued || at[first] + 1 == at[second])
                };
                let changes = order.changes();
                let is_accepted = if is_glued {
                    order.glue(EventId::new(first), EventId::new(second))
                } else {
                    order.order(EventId::new(first), EventId::new(second))
                };
                assert_eq!(is_accepted, possible.iter().any(meets));
                if is_accepted && rng.random_bool(0.8) {
                    possible.retain(meets);
                } else {
                    order.undo_to(changes);
                }
                for (a, b) in (0..EVENTS).cartesian_product(0..EVENTS) {
                    let is_certain = possible.iter().all(|at| at[a] < at[b]);
                    assert_eq!(order.before(EventId::new(b)).has(a), is_certain);
                    assert_eq!(order.after(EventId::new(a)).has(b), is_certain);
                }
            }
        }
    }
}
