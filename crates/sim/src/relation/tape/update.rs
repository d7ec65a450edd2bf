//! Brings the result of an operation up to date, given the rows of its operands that have changed.
//!
//! The result must be right for operands that differ from the present ones in those rows at most.

use super::store::{Source, Store, Target};
use crate::relation::formula::{Formula, Operation};
use crate::relation::{Matrix, Row};
use litmuskit_cat::NodeId;

/// With more rows than this of a sequence or a closure to compute, a dense matrix may be faster
/// with them all at once.
const MOST_SINGLE_ROWS: usize = 12;

/// For each operand, the rows that have changed.
#[derive(Clone, Copy)]
pub(super) struct Changes<R: Row>([R; 3]);

impl<R: Row> Changes<R> {
    pub const NONE: Self = Self([R::NONE; 3]);

    pub fn all() -> Self {
        Self([!R::NONE; 3])
    }

    #[inline(always)]
    pub fn add(&mut self, operand: u8, rows: R) {
        let own = &mut self.0[usize::from(operand)];
        *own = *own | rows;
    }

    #[inline(always)]
    pub fn a(&self) -> R {
        self.0[0]
    }

    #[inline(always)]
    pub fn b(&self) -> R {
        self.0[1]
    }

    #[inline(always)]
    fn c(&self) -> R {
        self.0[2]
    }
}

/// One side of a product: its members, and those that have joined or left.
#[derive(Clone, Copy)]
struct Side<R: Row> {
    members: R,
    changed: R,
}

impl<R: Row> Side<R> {
    #[inline(always)]
    fn of(set: Source<R>, changed: R) -> Self {
        let members = set.members();
        Self { members, changed }
    }

    #[inline(always)]
    fn everything() -> Self {
        Self {
            members: !R::NONE,
            changed: R::NONE,
        }
    }
}

/// The product of two sets, which is never formed.
struct Frame<R: Row> {
    from: Side<R>,
    to: Side<R>,
}

impl<R: Row> Frame<R> {
    /// The row of an event, given as the set of itself.
    #[inline(always)]
    fn row(&self, event: R) -> R {
        let is_inside = !(self.to.members & event).is_none();
        if is_inside {
            self.from.members
        } else {
            R::NONE
        }
    }

    /// The rows in which a relation's part inside the frame, or outside it, may have changed.
    #[inline(always)]
    fn affected(&self, relation: Source<R>, changed: R) -> R {
        relation.with_image(changed | self.to.changed, self.from.changed)
    }

    #[inline(always)]
    fn select(&self, out: &mut Target<R>, relation: Source<R>, changed: R) -> R {
        let rows = self.affected(relation, changed);
        out.set_cheap_rows(rows, |i, own| relation.matrix[i] & self.row(own))
    }
}

impl<R: Row> Store<R> {
    /// Updates `out`, and gives its rows that have changed. `is_transitive` is about operand `a`.
    #[inline(always)]
    pub fn update(
        &mut self,
        out: NodeId,
        formula: Formula,
        changes: &Changes<R>,
        is_transitive: bool,
    ) -> R {
        let (earlier, mut out) = self.split_at(out);
        let a = earlier.source(formula.a);
        let b = earlier.source(formula.b);
        let c = earlier.source(formula.c);
        if formula.operation == Operation::Closure {
            return close(&mut out, a, changes.a());
        }
        if Matrix::<R>::TINY {
            return out.set(&formula.operation.apply(a.matrix, b.matrix, c.matrix));
        }

        let either = changes.a() | changes.b();
        let side_b = || Side::of(b, changes.b());
        let frame = || Frame {
            from: side_b(),
            to: Side::of(c, changes.c()),
        };
        match formula.operation {
            Operation::Copy => out.set_cheap_rows(changes.a(), |i, _| a.matrix[i]),
            Operation::Union => out.set_cheap_rows(either, |i, _| a.matrix[i] | b.matrix[i]),
            Operation::Intersection => out.set_cheap_rows(either, |i, _| a.matrix[i] & b.matrix[i]),
            Operation::Difference => out.set_cheap_rows(either, |i, _| a.matrix[i] & !b.matrix[i]),
            Operation::SelectFrom => {
                let from = side_b();
                let to = Side::everything();
                Frame { from, to }.select(&mut out, a, changes.a())
            }
            Operation::SelectTo => {
                let from = Side::everything();
                let to = side_b();
                Frame { from, to }.select(&mut out, a, changes.a())
            }
            Operation::Select => frame().select(&mut out, a, changes.a()),
            Operation::Reject => {
                let frame = frame();
                let rows = frame.affected(a, changes.a());
                out.set_cheap_rows(rows, |i, own| a.matrix[i] & !frame.row(own))
            }
            Operation::Product => {
                let from = Side::of(a, changes.a());
                let to = side_b();
                let widened = if from.changed.is_none() {
                    R::NONE
                } else {
                    to.members
                };
                let frame = Frame { from, to };
                out.set_cheap_rows(to.changed | widened, |_, own| frame.row(own))
            }
            Operation::Sequence => {
                let rows = b.with_image(changes.b(), changes.a());
                // All at once, it takes a step for each event in the middle.
                if Matrix::<R>::DENSE
                    && rows.count() > MOST_SINGLE_ROWS
                    && rows.count() > (a.filled() & b.matrix.domain()).count()
                {
                    return out.set(&a.matrix.sequence(b.matrix));
                }
                out.set_rows(rows, |i| a.preimage(b.matrix[i], is_transitive))
            }
            Operation::Inverse => invert(&mut out, a, changes.a()),
            Operation::Domain => set_members(&mut out, a.preimage(!R::NONE, false)),
            Operation::Range => set_members(&mut out, a.filled()),
            Operation::Closure => unreachable!("it is done above"),
        }
    }
}

/// Makes `out` a set. It may hold an upper bound at first, but that is a set too.
#[inline(always)]
fn set_members<R: Row>(out: &mut Target<R>, members: R) -> R {
    let old = out.current().members();
    let differing = (old & !members) | (members & !old);
    out.set_cheap_rows(differing, |_, own| members & own)
}

/// The rows of `a` that have changed become columns.
#[inline(always)]
fn invert<R: Row>(out: &mut Target<R>, a: Source<R>, columns: R) -> R {
    if Matrix::<R>::DENSE {
        let kept = out.current().matrix.select(!columns, !R::NONE);
        let turned = a.matrix.inverse_of_rows(columns);
        return out.set(&kept.union(&turned));
    }
    let mut changed = R::NONE;
    for event in out.current().with_image(R::NONE, columns).members() {
        let mut row = out.current().matrix[event];
        for column in (row & columns).members() {
            if !a.matrix[column].has(event) {
                row = row.without(column);
            }
        }
        if out.set_row(event, row) {
            changed = changed.with(event);
        }
    }
    for column in columns.members() {
        for event in a.matrix[column].members() {
            let row = out.current().matrix[event].with(column);
            if out.set_row(event, row) {
                changed = changed.with(event);
            }
        }
    }
    changed
}

/// The closure of `steps`. Only the rows that a changed row led to can differ: for any other, all
/// the paths that end there are as they were.
#[inline(always)]
fn close<R: Row>(out: &mut Target<R>, steps: Source<R>, changed_steps: R) -> R {
    let mut stale = out.current().with_image(changed_steps, changed_steps);
    let is_faster_at_once = Matrix::<R>::TINY
        || (Matrix::<R>::DENSE
            && stale.count() > MOST_SINGLE_ROWS
            && !(stale & steps.reversed()).is_none());
    if is_faster_at_once {
        let closure = steps.matrix.closure_reusing(out.current().matrix, stale);
        return out.set(&closure);
    }

    let mut changed = R::NONE;
    for event in stale.members() {
        let mut reached = steps.matrix[event];
        let mut pending = reached;
        // The highest event is likely to have the most behind it.
        while let Some(next) = pending.last() {
            pending = pending.without(next);
            if stale.has(next) {
                let row = steps.matrix[next];
                pending = pending | (row & !reached);
                reached = reached | row;
            } else {
                let row = out.current().matrix[next];
                pending = pending & !row;
                reached = reached | row;
            }
        }
        if out.set_row(event, reached) {
            changed = changed.with(event);
        }
        stale = stale.without(event);
    }
    changed
}
