//! Why each pair is in a relation, in terms of basic edges, and the shortest such reasons.

use super::{Edge, LabelledPair};
use crate::EventId;
use itertools::{Itertools, iproduct};
use litmuskit_cat::Pair;
use litmuskit_format::Name;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The last step in showing that a pair is in a relation.
enum Rule {
    /// The pair relates an event to itself, and needs no edge.
    Stay,
    /// It is an edge of the relation with this name.
    Edge(Pair, Name),
    /// It is one pair followed by another.
    Then(Proof, Proof),
    /// It is another pair, turned round.
    Backwards(Proof),
    /// It is in two relations, of which the first says more.
    Both(Proof, Proof),
    /// It is in a relation to which the model gives this name.
    Named(Name, Proof),
}

/// Why a pair is in a relation. Proofs share their parts, so they are cheap to clone.
#[derive(Clone)]
pub(super) struct Proof {
    /// How many edges it goes along.
    pub length: u32,
    rule: Rc<Rule>,
}

impl Proof {
    fn new(length: u32, rule: Rule) -> Self {
        Self {
            length,
            rule: Rc::new(rule),
        }
    }

    pub fn stay() -> Self {
        Self::new(0, Rule::Stay)
    }

    pub fn edge(pair: Pair, relation: &str) -> Self {
        Self::new(1, Rule::Edge(pair, relation.into()))
    }

    pub fn backwards(&self) -> Self {
        Self::new(self.length, Rule::Backwards(self.clone()))
    }

    /// This proof, for a pair that is also in a relation that says less.
    pub fn and(&self, other: &Self) -> Self {
        Self::new(self.length, Rule::Both(self.clone(), other.clone()))
    }

    pub fn named(&self, name: &Name) -> Self {
        Self::new(self.length, Rule::Named(name.clone(), self.clone()))
    }
}

/// A relation, with the shortest proof so far of each of its pairs.
#[derive(Clone, Default)]
pub(super) struct Table(pub BTreeMap<Pair, Proof>);

impl Table {
    fn would_improve(&self, pair: Pair, length: u32) -> bool {
        self.0.get(&pair).is_none_or(|known| length < known.length)
    }

    /// Takes each proof of another table that is shorter than its own. Says whether there was any.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut has_improved = false;
        for (&pair, proof) in &other.0 {
            if self.would_improve(pair, proof.length) {
                self.0.insert(pair, proof.clone());
                has_improved = true;
            }
        }
        has_improved
    }

    /// Proves a pair by one proof after another, if that is shorter than its proof so far.
    fn offer_sequence(&mut self, pair: Pair, first: &Proof, second: &Proof) {
        let length = first.length.saturating_add(second.length);
        if self.would_improve(pair, length) {
            let rule = Rule::Then(first.clone(), second.clone());
            self.0.insert(pair, Proof::new(length, rule));
        }
    }

    /// Each event that `from` leads to, with the proof of that pair.
    fn row(&self, from: u16) -> impl Iterator<Item = (u16, &Proof)> {
        let row = self.0.range((from, 0)..=(from, u16::MAX));
        row.map(|(&(_, to), proof)| (to, proof))
    }

    /// `self ; other`
    pub fn sequence(&self, other: &Self) -> Self {
        let mut result = Self::default();
        for (&(from, middle), first) in &self.0 {
            for (to, second) in other.row(middle) {
                result.offer_sequence((from, to), first, second);
            }
        }
        result
    }

    /// The transitive closure among so many events, by the Floyd-Warshall algorithm.
    pub fn closure(mut self, events: usize) -> Self {
        let events = 0..events as u16;
        for middle in events.clone() {
            let mut inward = Vec::new();
            for from in events.clone() {
                if let Some(proof) = self.0.get(&(from, middle)) {
                    inward.push((from, proof.clone()));
                }
            }
            let onward = self.row(middle).map(|(to, proof)| (to, proof.clone()));
            let onward = onward.collect_vec();
            for ((from, first), (to, second)) in iproduct!(&inward, &onward) {
                self.offer_sequence((*from, *to), first, second);
            }
        }
        self
    }

    /// The edges of the shortest proof that some event is related to itself; none if none is.
    pub fn shortest_reflexive(&self) -> Vec<Edge> {
        let reflexive = self.0.iter().filter(|((from, to), _)| from == to);
        let proofs = reflexive.map(|(_, proof)| proof);
        edges_of_shortest(proofs, Route::OneWay)
    }

    /// The edges of the shortest proof of any pair. If that pair is in two relations, they go out
    /// by one and come back by the other, which makes a cycle.
    pub fn shortest_of_all(&self) -> Vec<Edge> {
        edges_of_shortest(self.0.values(), Route::RoundTrip)
    }
}

/// A shortest cycle of some pairs among so many events; empty if there is none. A pair that comes
/// twice has its later label.
pub(super) fn shortest_cycle(pairs: &[LabelledPair], events: usize) -> Vec<Edge> {
    let mut table = Table::default();
    for &LabelledPair { from, to, relation } in pairs {
        let pair = from.pair_to(to);
        table.0.insert(pair, Proof::edge(pair, relation));
    }
    table.closure(events).shortest_reflexive()
}

fn edges_of_shortest<'a>(proofs: impl Iterator<Item = &'a Proof>, route: Route) -> Vec<Edge> {
    let mut writer = EdgeWriter::default();
    if let Some(proof) = proofs.min_by_key(|proof| proof.length) {
        writer.write(proof, Direction::Forwards, route);
    }
    writer.edges
}

/// Which way a proof's pair is gone along.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    fn reversed(self) -> Self {
        match self {
            Self::Forwards => Self::Backwards,
            Self::Backwards => Self::Forwards,
        }
    }
}

/// What is shown of a pair that is in two relations.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// Only the first.
    OneWay,
    /// The first, and then the way back by the second.
    RoundTrip,
}

/// Lists the edges that a proof goes along.
#[derive(Default)]
struct EdgeWriter {
    /// The names of the relations around the proof in hand, from the outermost.
    within: Vec<Name>,
    edges: Vec<Edge>,
}

impl EdgeWriter {
    fn write(&mut self, proof: &Proof, direction: Direction, route: Route) {
        match &*proof.rule {
            Rule::Stay => {}
            Rule::Edge(pair, relation) => self.write_edge(*pair, relation, direction),
            Rule::Then(first, second) => {
                let parts = match direction {
                    Direction::Forwards => [first, second],
                    Direction::Backwards => [second, first],
                };
                for part in parts {
                    self.write(part, direction, Route::OneWay);
                }
            }
            Rule::Backwards(inner) => self.write(inner, direction.reversed(), route),
            Rule::Both(main, other) => {
                self.write(main, direction, Route::OneWay);
                if route == Route::RoundTrip {
                    self.write(other, direction.reversed(), Route::OneWay);
                }
            }
            Rule::Named(name, inner) => {
                self.within.push(name.clone());
                self.write(inner, direction, route);
                self.within.pop();
            }
        }
    }

    fn write_edge(&mut self, (mut from, mut to): Pair, relation: &Name, direction: Direction) {
        let inverse = direction == Direction::Backwards;
        if inverse {
            std::mem::swap(&mut from, &mut to);
        }
        self.edges.push(Edge {
            from: EventId(from),
            to: EventId(to),
            relation: relation.clone(),
            inverse,
            fence: None,
            within: self.within.iter().rev().unique().cloned().collect(),
        });
    }
}
