//! The functions that the compiler supplies, among them those that make lazy sets of orders.

use super::value::{Kind, Value};
use super::{Evaluator, Result, mistyped, within_limit};
use crate::graph::EMPTY;
use crate::syntax::At;
use crate::{Choice, NodeId, Pair, Primitive};
use itertools::Itertools;
use std::rc::Rc;

/// How many relations a lazy set may have when a model takes it apart, so that it must be listed.
const MOST_LISTED: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Builtin {
    Domain,
    Range,
    DifferentValues,
    TagToEvents,
    Map,
    Partition,
    Classes,
    Linearisations,
    OrdersByLocation,
    Cross,
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "domain" => Self::Domain,
            "range" => Self::Range,
            "different-values" => Self::DifferentValues,
            "tag2events" | "tag2instrs" => Self::TagToEvents,
            "map" => Self::Map,
            "partition" | "classes-loc" => Self::Partition,
            "classes" => Self::Classes,
            "linearisations" => Self::Linearisations,
            "generate_orders" => Self::OrdersByLocation,
            "cross" => Self::Cross,
            _ => return None,
        })
    }
}

impl<'m> Evaluator<'m> {
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        argument: Value<'m>,
        at: At,
    ) -> Result<Value<'m>> {
        Ok(match (builtin, &argument) {
            (Builtin::Domain, _) => Value::Node(
                Kind::Set,
                self.relation(&argument, at)
                    .map(|node| self.graph.domain(node))?,
            ),
            (Builtin::Range, _) => Value::Node(
                Kind::Set,
                self.relation(&argument, at)
                    .map(|node| self.graph.range(node))?,
            ),
            (Builtin::DifferentValues, _) => {
                let (relation, differ) = (
                    self.relation(&argument, at)?,
                    self.graph.primitive(Primitive::DifferentValues),
                );
                Value::Node(Kind::Relation, self.graph.intersection(relation, differ))
            }
            (Builtin::TagToEvents, Value::Tag(tag)) => Value::Node(Kind::Set, self.graph.tag(tag)),
            (Builtin::TagToEvents, _) => return mistyped(at, "a tag", &argument),
            (Builtin::Map, _) => Value::Mapping(Rc::new(argument)),
            (Builtin::Partition | Builtin::Classes, _) => {
                let equivalence = match builtin {
                    Builtin::Partition => {
                        self.set(&argument, at).map(|set| self.same_location(set))?
                    }
                    _ => self.relation(&argument, at)?,
                };
                let classes = self.classes(equivalence, at)?.into_iter();
                let sets = classes.map(|class| {
                    self.graph
                        .literal(class.into_iter().map(|event| (event, event)).collect())
                });
                let sets = sets.map(|node| Value::Node(Kind::Set, node)).collect();
                self.set_of(sets, at)?
            }
            (Builtin::Linearisations | Builtin::OrdersByLocation, Value::Tuple(parts))
                if parts.len() == 2 =>
            {
                let (set, base) = (self.set(&parts[0], at)?, self.relation(&parts[1], at)?);
                let by_location = matches!(builtin, Builtin::OrdersByLocation);
                Value::Lazy(
                    [Choice::Order {
                        set,
                        base,
                        by_location,
                    }]
                    .into(),
                )
            }
            (Builtin::Linearisations | Builtin::OrdersByLocation, _) => {
                return mistyped(at, "a set and an order", &argument);
            }
            (Builtin::Cross, _) => {
                let mut choices = Vec::new();
                for factor in self.elements(&argument, at)? {
                    if let Value::Lazy(inner) = &factor {
                        choices.extend_from_slice(inner);
                    } else {
                        let options = self.elements(&factor, at)?;
                        choices.push(Choice::OneOf(
                            options
                                .iter()
                                .map(|option| self.relation(option, at))
                                .try_collect()?,
                        ));
                    }
                }
                Value::Lazy(choices.into())
            }
        })
    }

    fn same_location(&mut self, set: NodeId) -> NodeId {
        let (square, loc) = (
            self.graph.product(set, set),
            self.graph.primitive(Primitive::SameLocation),
        );
        self.graph.intersection(loc, square)
    }

    fn classes(&mut self, equivalence: NodeId, at: At) -> Result<Vec<Vec<u16>>> {
        let pairs = self.contents(equivalence, at)?;
        Ok(pairs
            .chunk_by(|a, b| a.0 == b.0)
            .map(|row| row.iter().map(|pair| pair.1).collect_vec())
            .unique()
            .collect())
    }

    /// Lists a lazy set of relations, for a model that takes it apart.
    pub(super) fn list(&mut self, choices: &[Choice], at: At) -> Result<Vec<Value<'m>>> {
        let mut factors = Vec::new();
        for choice in choices {
            match *choice {
                Choice::OneOf(ref options) => factors.push(options.clone()),
                Choice::Order {
                    set,
                    base,
                    by_location,
                } => {
                    let classes = if by_location {
                        let equivalence = self.same_location(set);
                        self.classes(equivalence, at)?
                    } else {
                        vec![
                            self.contents(set, at)?
                                .into_iter()
                                .map(|pair| pair.0)
                                .collect(),
                        ]
                    };
                    let base = self.contents(base, at)?;
                    for class in classes {
                        let mut orders = Vec::new();
                        self.extend_order(&mut Vec::new(), &class, &base, &mut orders, at)?;
                        factors.push(orders);
                    }
                }
            }
        }
        let mut unions = vec![EMPTY];
        for factor in factors {
            within_limit(
                at,
                unions.len() * factor.len(),
                MOST_LISTED,
                "relations in a set that is taken apart",
            )?;
            unions = unions
                .into_iter()
                .cartesian_product(factor)
                .map(|(a, b)| self.graph.union(a, b))
                .collect();
        }
        Ok(unions
            .into_iter()
            .unique()
            .map(|node| Value::Node(Kind::Relation, node))
            .collect())
    }

    /// Adds to `orders` every way of putting `rest` after `placed` that agrees with `base`.
    fn extend_order(
        &mut self,
        placed: &mut Vec<u16>,
        rest: &[u16],
        base: &[Pair],
        orders: &mut Vec<NodeId>,
        at: At,
    ) -> Result<()> {
        if rest.is_empty() {
            orders.push(
                self.graph.literal(
                    placed
                        .iter()
                        .copied()
                        .tuple_combinations()
                        .sorted()
                        .collect(),
                ),
            );
            return within_limit(
                at,
                orders.len(),
                MOST_LISTED,
                "relations in a set that is taken apart",
            );
        }
        for &next in rest.iter().filter(|&&next| {
            rest.iter()
                .all(|&other| base.binary_search(&(other, next)).is_err())
        }) {
            placed.push(next);
            let others = rest
                .iter()
                .copied()
                .filter(|&other| other != next)
                .collect_vec();
            self.deeper(at, |this| {
                this.extend_order(placed, &others, base, orders, at)
            })?;
            placed.pop();
        }
        Ok(())
    }
}
