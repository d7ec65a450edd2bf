//! Lists the relations of a lazy set, for a model that takes one apart and does not just choose
//! from it.

use super::value::Value;
use super::{Evaluator, Result, within_limit};
use crate::graph::EMPTY;
use crate::syntax::At;
use crate::{Choice, NodeId, Pair};
use itertools::{Itertools, iproduct};

/// How many relations a lazy set may have, if it must be listed.
const MOST_LISTED: usize = 50_000;

fn within_most_listed(at: At, count: usize) -> Result<()> {
    let what = "relations in a set that is taken apart";
    within_limit(at, count, MOST_LISTED, what)
}

/// The total orders of some events, as they are being listed.
struct OrderListing<'a> {
    /// The pairs, in order, that each must agree with.
    base: &'a [Pair],
    /// The start of the order in hand.
    placed: Vec<u16>,
    /// Those that are complete.
    orders: Vec<NodeId>,
    at: At,
}

impl<'m> Evaluator<'m> {
    /// Every union of one pick from each choice.
    pub(super) fn list(&mut self, choices: &[Choice], at: At) -> Result<Vec<Value<'m>>> {
        let mut factors = Vec::new();
        for choice in choices {
            factors.extend(self.factors(choice, at)?);
        }
        let mut unions = vec![EMPTY];
        for factor in factors {
            within_most_listed(at, unions.len() * factor.len())?;
            unions = iproduct!(unions, factor)
                .map(|(so_far, pick)| self.graph.union(so_far, pick))
                .collect();
        }
        Ok(unions.into_iter().unique().map(Value::relation).collect())
    }

    /// The lists of relations that a choice picks one from each of. An order by location has a list
    /// for each location.
    fn factors(&mut self, choice: &Choice, at: At) -> Result<Vec<Vec<NodeId>>> {
        match *choice {
            Choice::OneOf(ref options) => Ok(vec![options.clone()]),
            Choice::Order {
                set,
                base,
                by_location,
            } => {
                let classes = if by_location {
                    let equivalence = self.same_location(set);
                    self.classes(equivalence, at)?
                } else {
                    let members = self.contents(set, at)?;
                    vec![members.into_iter().map(|(event, _)| event).collect()]
                };
                let base = self.contents(base, at)?;
                let orders_of = |class: &Vec<u16>| self.orders(class, &base, at);
                classes.iter().map(orders_of).collect()
            }
        }
    }

    /// The total orders of some events that agree with `base`.
    fn orders(&mut self, events: &[u16], base: &[Pair], at: At) -> Result<Vec<NodeId>> {
        let mut listing = OrderListing {
            base,
            placed: Vec::new(),
            orders: Vec::new(),
            at,
        };
        self.extend_order(&mut listing, events)?;
        Ok(listing.orders)
    }

    /// Lists every way of putting `rest` after the events that are placed.
    fn extend_order(&mut self, listing: &mut OrderListing, rest: &[u16]) -> Result<()> {
        if rest.is_empty() {
            let pairs = listing.placed.iter().copied().tuple_combinations();
            let order = self.graph.literal(pairs.sorted().collect());
            listing.orders.push(order);
            return within_most_listed(listing.at, listing.orders.len());
        }
        for &next in rest {
            let must_come_first = |&other: &u16| listing.base.binary_search(&(other, next)).is_ok();
            if rest.iter().any(must_come_first) {
                continue;
            }
            let mut others = rest.to_vec();
            others.retain(|&other| other != next);
            listing.placed.push(next);
            self.deeper(listing.at, |this| this.extend_order(listing, &others))?;
            listing.placed.pop();
        }
        Ok(())
    }
}
