//! Tests whether a relation that had a property still has it, after some of its rows have changed.

use super::store::Source;
use super::update::Changes;
use crate::relation::{Matrix, Row};
use litmuskit_cat::Test;

impl<R: Row> Source<'_, R> {
    #[inline(always)]
    pub fn still_passes(self, test: Test, changed: R) -> bool {
        match test {
            Test::Acyclic => self.has_no_cycle_through(changed),
            Test::Irreflexive if Matrix::<R>::DENSE => self.matrix.is_irreflexive(),
            Test::Irreflexive => {
                let mut suspects = (changed & self.reversed()).members();
                !suspects.any(|event| self.matrix[event].has(event))
            }
            Test::Empty if Matrix::<R>::DENSE => self.matrix.is_empty(),
            Test::Empty => self.filled().is_none(),
        }
    }

    /// Whether `self ; second` is still irreflexive.
    #[inline(always)]
    pub fn still_never_returns(self, second: Self, changes: &Changes<R>) -> bool {
        if Matrix::<R>::TINY {
            return self.matrix.sequence(second.matrix).is_irreflexive();
        }
        !self.returns_to_any(second, changes.b()) && !second.returns_to_any(self, changes.a())
    }

    /// Whether `self ; second` leads from one of `events` to itself.
    #[inline(always)]
    fn returns_to_any(self, second: Self, events: R) -> bool {
        // One of the two steps must go to a number that is no higher.
        let reversed = self.reversed();
        for event in events.members() {
            let middles = second.matrix[event] & (reversed | !R::below(event));
            if self.preimage(middles, false).has(event) {
                return true;
            }
        }
        false
    }

    /// Whether it is acyclic, given that any cycle has one of `events`.
    #[inline(always)]
    fn has_no_cycle_through(self, events: R) -> bool {
        if Matrix::<R>::TINY {
            return self.matrix.has_no_cycle_among(!R::NONE, events);
        }
        // The lowest event of a cycle is reached from itself or from a higher one.
        let reversed = self.reversed();
        let Some(lowest) = reversed.members().next() else {
            return true;
        };
        let mut alive = !R::below(lowest);
        if Matrix::<R>::DENSE {
            return self.matrix.has_no_cycle_among(alive, events);
        }
        // Each pass drops the events that no living one leads to. Going upwards, it drops a whole
        // chain at once. Then it drops those that lead to none.
        alive = alive & self.filled();
        while !(alive & events).is_none() && !(alive & reversed).is_none() {
            let before = alive;
            let mut leading = R::NONE;
            for event in before.members() {
                let row = self.matrix[event] & alive;
                leading = leading | row;
                if row.is_none() {
                    alive = alive.without(event);
                }
            }
            alive = alive & leading;
            if alive == before {
                return false;
            }
        }
        true
    }
}
