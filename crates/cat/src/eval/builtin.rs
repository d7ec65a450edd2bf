//! The functions that the compiler supplies, among them those that make lazy sets of orders.

use super::value::Value;
use super::{Evaluator, Result, mistyped};
use crate::syntax::At;
use crate::{Choice, NodeId, Primitive};
use itertools::Itertools;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    Domain,
    Range,
    /// The pairs of a relation whose events have different values.
    DifferentValues,
    /// The events that carry a tag.
    TagToEvents,
    /// Given a function, the function that applies it to each element of a set.
    Map,
    /// A set of events, divided by location.
    Partition,
    /// The classes of an equivalence.
    Classes,
    /// The total orders of a set that agree with an order.
    Linearisations,
    /// The same, where each location's events are ordered apart from the others'.
    OrdersByLocation,
    /// Given some sets of relations, every union of one relation from each.
    Cross,
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        let builtin = match name {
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
        };
        Some(builtin)
    }
}

impl<'m> Evaluator<'m> {
    /// Applies a built-in function to an argument that is written at `at`.
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        argument: Value<'m>,
        at: At,
    ) -> Result<Value<'m>> {
        match builtin {
            Builtin::Domain => {
                let relation = self.relation(&argument, at)?;
                Ok(Value::set(self.graph.domain(relation)))
            }
            Builtin::Range => {
                let relation = self.relation(&argument, at)?;
                Ok(Value::set(self.graph.range(relation)))
            }
            Builtin::DifferentValues => {
                let relation = self.relation(&argument, at)?;
                let differ = self.graph.primitive(Primitive::DifferentValues);
                Ok(Value::relation(self.graph.intersection(relation, differ)))
            }
            Builtin::TagToEvents => match &argument {
                Value::Tag(tag) => Ok(Value::set(self.graph.tag(tag))),
                other => mistyped(at, "a tag", other),
            },
            Builtin::Map => Ok(Value::Mapping(Rc::new(argument))),
            Builtin::Partition => {
                let set = self.set(&argument, at)?;
                let equivalence = self.same_location(set);
                self.set_of_classes(equivalence, at)
            }
            Builtin::Classes => {
                let equivalence = self.relation(&argument, at)?;
                self.set_of_classes(equivalence, at)
            }
            Builtin::Linearisations | Builtin::OrdersByLocation => {
                let [set, base] = match &argument {
                    Value::Tuple(parts) if let Some(both) = parts.as_array() => both,
                    other => return mistyped(at, "a set and an order", other),
                };
                let order = Choice::Order {
                    set: self.set(set, at)?,
                    base: self.relation(base, at)?,
                    by_location: builtin == Builtin::OrdersByLocation,
                };
                Ok(Value::Lazy([order].into()))
            }
            Builtin::Cross => self.cross(&argument, at),
        }
    }

    /// The lazy set with a choice for each factor. A factor that is lazy itself is not listed.
    fn cross(&mut self, factors: &Value<'m>, at: At) -> Result<Value<'m>> {
        let mut choices = Vec::new();
        for factor in self.elements(factors, at)? {
            if let Value::Lazy(own_choices) = &factor {
                choices.extend_from_slice(own_choices);
                continue;
            }
            let mut options = Vec::new();
            for option in self.elements(&factor, at)? {
                options.push(self.relation(&option, at)?);
            }
            choices.push(Choice::OneOf(options));
        }
        Ok(Value::Lazy(choices.into()))
    }

    /// The pairs of a set's events that are on the same location.
    pub(super) fn same_location(&mut self, set: NodeId) -> NodeId {
        let square = self.graph.product(set, set);
        let loc = self.graph.primitive(Primitive::SameLocation);
        self.graph.intersection(loc, square)
    }

    /// The events of each class of an equivalence, in the execution at hand.
    pub(super) fn classes(&mut self, equivalence: NodeId, at: At) -> Result<Vec<Vec<u16>>> {
        let pairs = self.contents(equivalence, at)?;
        // All that one event is related to is its class.
        let rows = pairs.chunk_by(|(from, _), (next_from, _)| from == next_from);
        let classes = rows.map(|row| row.iter().map(|&(_, to)| to).collect_vec());
        Ok(classes.unique().collect())
    }

    /// The same, as a set of sets of events.
    fn set_of_classes(&mut self, equivalence: NodeId, at: At) -> Result<Value<'m>> {
        let mut sets = Vec::new();
        for class in self.classes(equivalence, at)? {
            let pairs = class.into_iter().map(|event| (event, event)).collect();
            sets.push(Value::set(self.graph.literal(pairs)));
        }
        self.set_of(sets, at)
    }
}
