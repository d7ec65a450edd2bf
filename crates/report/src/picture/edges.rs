//! Chooses which pairs of an execution's relations a picture shows, besides its cycle.
//!
//! A pair that follows from the others is left out, to keep the picture readable.

use itertools::Itertools;
use litmuskit_cat::Pair;
use litmuskit_sim::{EventId, Execution, LabelledPair};

/// The relations that every picture has.
const STANDARD: [&str; 8] = ["po", "rf", "co", "fr", "addr", "data", "ctrl", "rmw"];

/// The pairs to draw: those of the standard relations, of what the model shows, and of the model's
/// relations named in `also`. `is_drawn` says which events the picture has.
pub(super) fn background<'a>(
    execution: &'a Execution,
    also: &'a [String],
    is_drawn: impl Fn(EventId) -> bool,
) -> Vec<LabelledPair<'a>> {
    let mut edges = program_order(execution);
    edges.extend(communication(execution));
    for name in ["addr", "data", "rmw"] {
        let pairs = execution.relation(name).unwrap_or_default();
        edges.extend(pairs.iter().map(|&pair| LabelledPair::new(pair, name)));
    }
    edges.extend(control(execution, is_drawn));
    for shown in &execution.plan.shown {
        if !shown.is_set {
            add_other(&mut edges, &shown.name, execution.node(shown.node));
        }
    }
    for name in also {
        if let Some(pairs) = execution.relation(name) {
            add_other(&mut edges, name, pairs);
        }
    }
    edges
}

/// From each visible event to the next of its thread, unless the two are unordered.
fn program_order<'a>(execution: &Execution) -> Vec<LabelledPair<'a>> {
    let po = execution.relation("po");
    let mut edges = Vec::new();
    for (event, next) in execution.visible().tuple_windows() {
        let pair = event.pair_to(next);
        let is_ordered = po.is_none_or(|po| po.binary_search(&pair).is_ok());
        if execution.same_thread(event, next) && is_ordered {
            edges.push(LabelledPair::new(pair, "po"));
        }
    }
    edges
}

/// All of `rf`. Of `co` and `fr`, only the pair to the first write after each event, since `co`
/// leads from there to the rest.
fn communication<'a>(execution: &Execution) -> Vec<LabelledPair<'a>> {
    let all = execution.communication();
    let co = execution.relation("co").unwrap_or_default();
    let has_earlier_write = |edge: &LabelledPair| {
        all.iter().any(|other| {
            let is_sibling = other.relation == edge.relation && other.from == edge.from;
            is_sibling && co.binary_search(&other.to.pair_to(edge.to)).is_ok()
        })
    };
    all.iter()
        .copied()
        .filter(|edge| edge.relation == "rf" || !has_earlier_write(edge))
        .collect()
}

/// From each event to the first drawn event that depends on it by control.
fn control<'a>(execution: &Execution, is_drawn: impl Fn(EventId) -> bool) -> Vec<LabelledPair<'a>> {
    let ctrl = execution.relation("ctrl").unwrap_or_default();
    ctrl.iter()
        .map(|&pair| LabelledPair::new(pair, "ctrl"))
        .filter(|edge| is_drawn(edge.to))
        .dedup_by(|a, b| a.from == b.from)
        .collect()
}

/// Adds the pairs of different events that no two others imply, unless the relation is standard.
fn add_other<'a>(edges: &mut Vec<LabelledPair<'a>>, name: &'a str, pairs: &[Pair]) {
    if STANDARD.contains(&name) {
        return;
    }
    for &(from, to) in pairs {
        let is_implied = pairs.iter().any(|&(start, middle)| {
            let is_detour = start == from && middle != from && middle != to;
            is_detour && pairs.binary_search(&(middle, to)).is_ok()
        });
        if from != to && !is_implied {
            edges.push(LabelledPair::new((from, to), name));
        }
    }
}
