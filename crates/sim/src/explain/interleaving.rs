//! Lays an execution out as one step after another, as far as that can be done.

use super::{Edge, unfold};
use crate::Execution;
use litmuskit_cat::Pair;

/// One step of an execution that is laid out in a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The event.
    pub event: usize,
    /// Whether it reads something other than the last write before it in the line. That happens
    /// only in an execution that no interleaving explains.
    pub is_unexplained: bool,
}

impl Execution {
    /// The events that are shown, in order: not the initial writes, nor those inside instructions.
    pub fn visible(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.events.len()).filter(|&index| {
            self.events[index].thread.is_some() && !self.events[index].kind.is_internal()
        })
    }

    /// The pairs of `rf`, `co` and `fr`, each with that name.
    pub fn communication(&self) -> Vec<(Pair, &'static str)> {
        let own = Vec::from_iter(
            (0..)
                .zip(&self.events)
                .filter_map(|(read, event)| Some((event.source? as u16, read))),
        );
        let (rf, co) = (
            self.relation("rf").unwrap_or(&own),
            self.relation("co").unwrap_or_default(),
        );
        let replaced = |&(write, read): &Pair| {
            co.iter()
                .filter(move |pair| pair.0 == write && pair.1 != read)
                .map(move |pair| ((read, pair.1), "fr"))
        };
        rf.iter()
            .map(|&pair| (pair, "rf"))
            .chain(co.iter().map(|&pair| (pair, "co")))
            .chain(rf.iter().flat_map(replaced))
            .collect()
    }

    /// Everything that an interleaving must respect.
    fn constraints(&self) -> Vec<(Pair, &'static str)> {
        let in_order = |&(a, b): &(usize, usize)| self.events[a].thread == self.events[b].thread;
        let own = Vec::from_iter(
            itertools::Itertools::tuple_combinations(self.visible())
                .filter(in_order)
                .map(|(a, b)| (a as u16, b as u16)),
        );
        let po = self
            .relation("po")
            .unwrap_or(&own)
            .iter()
            .filter(|pair| own.binary_search(pair).is_ok());
        self.communication()
            .into_iter()
            .chain(po.map(|&pair| (pair, "po")))
            .collect()
    }

    /// A shortest cycle of program order and communication, which shows that the execution is not
    /// sequentially consistent; empty if it is.
    pub fn sc_cycle(&self) -> Vec<Edge> {
        unfold::tidy(
            self,
            unfold::shortest_cycle(self.constraints().into_iter(), self.events.len()),
        )
    }

    /// The visible events in a line that keeps each thread's order, and is an interleaving if there
    /// is one.
    pub fn interleaving(&self) -> Vec<Turn> {
        let (mut left, mut constraints, mut turns) = (
            Vec::from_iter(self.visible()),
            self.constraints(),
            Vec::<Turn>::new(),
        );
        constraints.retain(|(pair, _)| left.contains(&pair.0.into()));
        while !left.is_empty() {
            let waits = |event: usize, only: Option<&str>| {
                constraints.iter().any(|&(pair, name)| {
                    usize::from(pair.1) == event && only.is_none_or(|only| only == name)
                })
            };
            let ready = left.iter().copied().find(|&event| !waits(event, None));
            // When every event waits, one that is on a cycle goes early, so that only that cycle's
            // reads are marked.
            let event = ready.unwrap_or_else(|| {
                let cycle = unfold::shortest_cycle(constraints.iter().copied(), self.events.len());
                let thread = cycle.first().map(|edge| self.events[edge.from].thread);
                let heads = || {
                    left.iter()
                        .copied()
                        .filter(|&event| !waits(event, Some("po")))
                };
                let on_cycle = heads().find(|&event| cycle.iter().any(|edge| edge.from == event));
                on_cycle
                    .or_else(|| heads().find(|&event| Some(self.events[event].thread) == thread))
                    .unwrap_or(left[0])
            });
            let is_rival = |other: &usize| {
                self.events[*other].kind.writes()
                    && self.events[*other].extent == self.events[event].extent
            };
            let last = turns.iter().rev().map(|turn| turn.event).find(is_rival);
            let source = self.events[event]
                .source
                .map(|write| self.events[write].thread.map(|_| write));
            turns.push(Turn {
                event,
                is_unexplained: source.is_some_and(|source| source != last),
            });
            left.retain(|&other| other != event);
            constraints
                .retain(|&(pair, _)| usize::from(pair.0) != event && usize::from(pair.1) != event);
        }
        turns
    }
}
