//! Gives each access of a cycle its one annotation, and refuses those that it cannot have.

use crate::cycle::ShapeError;
use crate::edge::{Edge, EdgeKind, End};
use itertools::Itertools;
use litmuskit_arch::c::ordering::update_order;
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering, RmwKind, Vocabulary};

/// The one access that two ends describe.
fn merged(one: End, other: End) -> Result<End, ShapeError> {
    one.merge(other).ok_or(ShapeError::Annotation)
}

/// Removes each annotation that is written by itself, and gives it to the start of the next edge.
pub(crate) fn absorb_notes(edges: &mut Vec<Edge>) -> Result<(), ShapeError> {
    while let Some(index) = edges.iter().position(|edge| edge.kind == EdgeKind::Note) {
        let note = edges.remove(index);
        let next = index % edges.len();
        let next = &mut edges[next];
        next.source = merged(next.source, note.target)?;
        // Both ends of a note are the same access.
        if next.kind == EdgeKind::Note {
            next.target = next.source;
        }
    }
    Ok(())
}

/// Gives both edges at each access that access's annotation.
pub(crate) fn spread_annotations(edges: &mut [Edge]) -> Result<(), ShapeError> {
    for (this, next) in (0..edges.len()).circular_tuple_windows() {
        let access = merged(edges[this].target, edges[next].source)?;
        edges[this].target = access;
        edges[next].source = access;
    }
    Ok(())
}

/// Whether an edge's accesses can have their annotations. Only a read-modify-write is limited: it
/// takes just an acquire or a release, and on its read nothing at all if it returns no value.
pub(crate) fn can_carry_annotations(edge: Edge, words: &Vocabulary) -> bool {
    let EdgeKind::Rmw(rmw) = edge.kind else {
        return true;
    };
    let is_blind = matches!(rmw.look_up(words).kind, RmwKind::Blind(_));
    if is_blind && edge.source.annotation.is_some() {
        return false;
    }
    let forms = [edge.source, edge.target].map(|end| form_in_update(end, words));
    forms.into_iter().all(|form| match form {
        AccessForm::Single(ordering) => ordering != Ordering::AcquirePc,
        _ => false,
    })
}

/// The form of one end of a read-modify-write. Where no annotation orders an access, as on x86 and
/// Power, one that makes it atomic adds nothing there.
fn form_in_update(end: End, words: &Vocabulary) -> AccessForm {
    let mut forms = words.annotations.iter().map(|annotation| annotation.form);
    let has_orderings = forms.any(|form| matches!(form, AccessForm::Single(_)));
    match end.form(words) {
        AccessForm::ATOMIC if !has_orderings => AccessForm::PLAIN,
        form => form,
    }
}

/// Refuses annotations that C cannot express.
pub(crate) fn check_memory_orders(edges: &[Edge], words: &Vocabulary) -> Result<(), ShapeError> {
    for edge in edges {
        if matches!(edge.kind, EdgeKind::Rmw(_)) && update_form(*edge, words).is_none() {
            return Err(ShapeError::UpdateOrder);
        }
        if let AccessForm::Ordered(order) = edge.source.form(words) {
            let suits = match edge.source.dir {
                Dir::R => order.suits_load(),
                Dir::W => order.suits_store(),
            };
            if !suits {
                return Err(ShapeError::AccessOrder);
            }
        }
        let ends_differ = edge.source.annotation.is_some() != edge.target.annotation.is_some();
        if ends_differ && !edge.changes_location() {
            return Err(ShapeError::PartlyAtomic);
        }
    }
    Ok(())
}

/// The form of the read-modify-write that an edge stands for, if its annotations add up to one.
pub(crate) fn update_form(edge: Edge, words: &Vocabulary) -> Option<AccessForm> {
    match (
        form_in_update(edge.source, words),
        form_in_update(edge.target, words),
    ) {
        (AccessForm::Ordered(read), AccessForm::Ordered(write)) => {
            update_order(read, write).map(AccessForm::Ordered)
        }
        (AccessForm::Single(read), AccessForm::Single(write)) if !words.has_memory_orders() => {
            Some(AccessForm::Atomic { read, write })
        }
        _ => None,
    }
}
