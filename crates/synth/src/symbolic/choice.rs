//! The choices that a model makes with `with`, such as the order of each location's writes.
//!
//! A model allows a state if some choices pass its axioms. So for the model that is to allow it, they are
//! unknowns. For the one that is to forbid it, no choices may pass, and the search rules out one set of
//! decisions after another. A decision is written so as to make sense in every candidate, and so to rule out much.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use litmuskit_cat::{Choice, NodeId, Plan, Primitive};

use super::Encoding;
use super::events::Role;
use super::relation::Relation;
use crate::circuit::{Bit, Circuit};
use crate::error::{Error, Result};

/// The most events that one choice may put in order.
const MOST_ORDERED: usize = 64;

/// What is decided at one choice point.
#[derive(Clone, Default)]
pub struct Decision {
    /// For two events of an order, the lower first, whether that one comes first unless the base says
    /// otherwise. With no entry, it does.
    precedes: BTreeMap<[usize; 2], Bit>,
    /// For each of some options, whether it is taken. With no entry, the first is.
    picks: Vec<Bit>,
}

impl Decision {
    fn precedes(&self, one: usize, other: usize) -> Bit {
        let known = self.precedes.get(&[one.min(other), one.max(other)]);
        known.copied().unwrap_or(Bit::TRUE).being(one < other)
    }

    /// The same, with the values of the last solution in the place of its unknowns.
    pub fn as_solved(&self, circuit: &Circuit) -> Self {
        let mut solved = self.clone();
        for bit in solved.precedes.values_mut().chain(&mut solved.picks) {
            *bit = Bit::constant(circuit.value(*bit));
        }
        solved
    }

    /// Unknowns that put some events in any total order.
    fn any_order(circuit: &mut Circuit, events: &[usize]) -> Self {
        let mut decision = Self::default();
        for (&one, &other) in events.iter().tuple_combinations() {
            decision.precedes.insert([one, other], circuit.unknown());
        }
        for (&first, &second, &third) in events.iter().tuple_combinations() {
            let steps = [[first, second], [second, third], [third, first]];
            let steps = steps.map(|[one, other]| decision.precedes(one, other));
            circuit.require_any(steps);
            circuit.require_any(steps.map(|step| !step));
        }
        decision
    }
}

/// Who decides at the choice points of a plan.
pub enum Chooser {
    /// The solver.
    Solver,
    /// These do, one for each.
    Given(Vec<Decision>),
}

impl Chooser {
    /// Has a plan order the writes to each location as the `decisions` of a `leader` do.
    pub fn following(plan: &Plan, leader: &Plan, decisions: &[Decision]) -> Self {
        let coherence_of = |plan: &Plan| {
            let mut choices = plan.choices.iter().map(|point| &point.choice);
            choices.position(|own| {
                matches!(
                    own,
                    Choice::Order {
                        by_location: true,
                        ..
                    }
                )
            })
        };
        let mut own = vec![Decision::default(); plan.choices.len()];
        if let Some(follower) = coherence_of(plan)
            && let Some(followed) = coherence_of(leader)
        {
            own[follower] = decisions[followed].clone();
        }
        Self::Given(own)
    }
}

impl Encoding<'_> {
    /// What is chosen at the choice point with this index.
    pub(super) fn choose(&mut self, index: usize) -> Result<Relation> {
        let plan = self.plan;
        match plan.choices[index].choice {
            Choice::OneOf(ref options) => Ok(self.pick(index, options)),
            Choice::Order {
                set,
                base,
                by_location,
            } => self.order(index, set, base, by_location),
        }
    }

    fn pick(&mut self, index: usize, options: &[NodeId]) -> Relation {
        if self.chooses_freely {
            let picks = options.iter().map(|_| self.circuit.unknown()).collect_vec();
            self.circuit.require_at_most_one(picks.iter().copied());
            self.decisions[index].picks = picks;
        }
        let mut picks = self.decisions[index].picks.clone();
        if picks.is_empty() {
            picks.extend(options.first().map(|_| Bit::TRUE));
        }
        let has_pick = self.circuit.any(picks.iter().copied());
        self.conditions.push(has_pick);
        let mut chosen = Relation::default();
        for (&option, is_taken) in options.iter().zip(picks) {
            for cell in self.relation(option).cells() {
                let bit = self.circuit.and(is_taken, cell.bit);
                chosen.add(self.circuit, cell.from, cell.to, bit);
            }
        }
        chosen
    }

    /// The pairs of a set that an order has one way round or the other.
    fn scope(&mut self, members: &Relation, by_location: bool) -> Relation {
        let same_location = self.events.primitive(self.circuit, Primitive::SameLocation);
        let mut scope = Relation::default();
        for (one, other) in iproduct!(members.cells(), members.cells()) {
            let mut is_pair = self.circuit.and(one.bit, other.bit);
            if by_location {
                is_pair = self
                    .circuit
                    .and(is_pair, same_location.get(one.from, other.from));
            }
            scope.add(self.circuit, one.from, other.from, is_pair);
        }
        scope
    }

    /// Whether a base puts the initial writes first in every candidate. Nothing then leads to one, which
    /// halves the events that a cycle may pass through.
    fn starts_with_initial_writes(&mut self, scope: &Relation, base: NodeId) -> Result<bool> {
        let mut exceptions = Vec::new();
        for pair in scope.cells() {
            if self.events.all[pair.from].role == Role::Initial && pair.from != pair.to {
                let is_in_base = self.cell(base, pair.from, pair.to);
                exceptions.push(self.circuit.and(pair.bit, !is_in_base));
            }
        }
        let has_exception = self.circuit.any(exceptions);
        Ok(!self.circuit.can_hold(&[has_exception])?)
    }

    fn order(
        &mut self,
        index: usize,
        set: NodeId,
        base: NodeId,
        by_location: bool,
    ) -> Result<Relation> {
        let members = self.relation(set);
        let scope = self.scope(&members, by_location);
        let initial_writes_lead = self.starts_with_initial_writes(&scope, base)?;
        let events = self.events;
        let leads = |event: usize| initial_writes_lead && events.all[event].role == Role::Initial;
        if self.chooses_freely {
            let open = members.cells().map(|cell| cell.from);
            let open = open.filter(|&event| !leads(event)).collect_vec();
            if open.len() > MOST_ORDERED {
                return Err(Error::Unsupported(
                    "chooses an order of the events inside instructions",
                ));
            }
            self.decisions[index] = Decision::any_order(self.circuit, &open);
        }

        let mut order = Relation::default();
        for pair in scope.cells() {
            let is_forced = self.cell(base, pair.from, pair.to);
            if pair.from == pair.to || leads(pair.to) {
                let contradicts = self.circuit.and(pair.bit, is_forced);
                self.conditions.push(!contradicts);
                continue;
            }
            let mut is_ordered = Bit::TRUE;
            if !leads(pair.from) {
                let is_open = !self.cell(base, pair.to, pair.from);
                let is_decided = self.decisions[index].precedes(pair.from, pair.to);
                let by_decision = self.circuit.and(is_open, is_decided);
                is_ordered = self.circuit.or(is_forced, by_decision);
            }
            let bit = self.circuit.and(pair.bit, is_ordered);
            order.add(self.circuit, pair.from, pair.to, bit);
        }
        // Each pair goes at least one way round, so without a cycle this is a total order.
        let has_cycle = order.clone().has_cycle(self.circuit);
        self.conditions.push(!has_cycle);
        Ok(order)
    }
}
