//! Evaluates operators, on sets of events, on relations and on explicit sets.

use super::value::{Kind, Value};
use super::{Evaluator, Result, mistyped};
use crate::NodeId;
use crate::graph::{EMPTY, IDENTITY};
use crate::syntax::{At, Comparison, Expr, Operator, Unary};

/// The kind that is both, if there is one.
pub(super) fn unify(a: Kind, b: Kind) -> Option<Kind> {
    match (a, b) {
        (Kind::Either, other) | (other, Kind::Either) => Some(other),
        _ => (a == b).then_some(a),
    }
}

/// Whether a value is an element of a set of events, or of a relation.
fn is_elementary(value: &Value) -> bool {
    matches!(value, Value::Event(_))
        || matches!(value, Value::Tuple(parts) if matches!(parts[..], [Value::Event(_), Value::Event(_)]))
}

impl<'m> Evaluator<'m> {
    /// A value as a node of the `wanted` kind. An event, or a pair of them, stands for the set of
    /// itself.
    pub(super) fn node(&mut self, value: &Value, wanted: Kind, at: At) -> Result<(Kind, NodeId)> {
        let found = match value {
            &Value::Node(kind, node) => Some((kind, node)),
            &Value::Event(event) => Some((Kind::Set, self.graph.literal(vec![(event, event)]))),
            Value::Tuple(parts) if let [Value::Event(a), Value::Event(b)] = parts[..] => {
                Some((Kind::Relation, self.graph.literal(vec![(a, b)])))
            }
            _ => None,
        };
        let expected = match wanted {
            Kind::Set => "a set of events",
            Kind::Relation => "a relation",
            Kind::Either => "a set of events or a relation",
        };
        found
            .and_then(|(kind, node)| Some((unify(kind, wanted)?, node)))
            .map_or_else(|| mistyped(at, expected, value), Ok)
    }

    pub(super) fn relation(&mut self, value: &Value, at: At) -> Result<NodeId> {
        Ok(self.node(value, Kind::Relation, at)?.1)
    }

    pub(super) fn set(&mut self, value: &Value, at: At) -> Result<NodeId> {
        Ok(self.node(value, Kind::Set, at)?.1)
    }

    /// The elements of any kind of set. Those of a set of events or a relation depend on the
    /// execution.
    pub(super) fn elements(&mut self, set: &Value<'m>, at: At) -> Result<Vec<Value<'m>>> {
        match set {
            &Value::Node(kind, node) => {
                let pair = |a, b| Value::Tuple([Value::Event(a), Value::Event(b)].into());
                let element = |(a, b)| {
                    if kind == Kind::Set {
                        Value::Event(a)
                    } else {
                        pair(a, b)
                    }
                };
                Ok(self.contents(node, at)?.into_iter().map(element).collect())
            }
            Value::Values(values) => Ok(values.to_vec()),
            Value::Lazy(choices) => self.list(choices, at),
            other => mistyped(at, "a set", other),
        }
    }

    /// The set of some values.
    pub(super) fn set_of(&mut self, elements: Vec<Value<'m>>, at: At) -> Result<Value<'m>> {
        if elements.iter().all(is_elementary) {
            let (mut kind, mut pairs) = (Kind::Either, Vec::new());
            for element in &elements {
                let node;
                (kind, node) = self.node(element, kind, at)?;
                pairs.extend_from_slice(self.graph.known(node).unwrap_or_default());
            }
            pairs.sort_unstable();
            pairs.dedup();
            return Ok(Value::Node(kind, self.graph.literal(pairs)));
        }
        self.steps += elements.len() * elements.len() / 256;
        let mut distinct: Vec<Value> = Vec::with_capacity(elements.len());
        for element in elements {
            if !distinct.iter().any(|known| known.is(&element)) {
                distinct.push(element);
            }
        }
        Ok(Value::Values(distinct.into()))
    }

    pub(super) fn unary(&mut self, operator: Unary, value: &Value, at: At) -> Result<Value<'m>> {
        let wanted = match operator {
            Unary::Complement => Kind::Either,
            Unary::Identity => Kind::Set,
            _ => Kind::Relation,
        };
        let (kind, node) = self.node(value, wanted, at)?;
        let graph = &mut self.graph;
        let result = match operator {
            Unary::Complement if kind == Kind::Set || node == EMPTY && kind == Kind::Either => {
                return Ok(Value::Node(Kind::Set, graph.difference(IDENTITY, node)));
            }
            Unary::Complement => {
                let everything = graph.product(IDENTITY, IDENTITY);
                return Ok(Value::Node(kind, graph.difference(everything, node)));
            }
            Unary::Identity => node,
            Unary::Inverse => graph.inverse(node),
            Unary::Closure => graph.closure(node),
            Unary::Optional => graph.union(IDENTITY, node),
            Unary::ReflexiveClosure => {
                let closure = graph.closure(node);
                graph.union(IDENTITY, closure)
            }
        };
        Ok(Value::Node(Kind::Relation, result))
    }

    pub(super) fn chain(
        &mut self,
        operator: Operator,
        values: Vec<Value<'m>>,
        operands: &[Expr],
    ) -> Result<Value<'m>> {
        let mut operands = Vec::from_iter(
            values
                .into_iter()
                .zip(operands.iter().map(|operand| operand.at)),
        );
        // `++` groups to the right. The others group to the left, or it makes no difference.
        if operator == Operator::Add {
            operands.reverse();
        }
        let mut operands = operands.into_iter();
        let first = operands
            .next()
            .unwrap_or_else(|| unreachable!("a chain has operands"));
        let result = operands.try_fold(first, |so_far, next| {
            self.binary(operator, &so_far, &next)
                .map(|value| (value, next.1))
        });
        Ok(result?.0)
    }

    fn binary(
        &mut self,
        operator: Operator,
        (a, a_at): &(Value<'m>, At),
        (b, b_at): &(Value<'m>, At),
    ) -> Result<Value<'m>> {
        let explicit = |value: &Value| matches!(value, Value::Values(_) | Value::Lazy(_));
        let (kind, node) = match operator {
            Operator::Sequence => {
                let (a, b) = (self.relation(a, *a_at)?, self.relation(b, *b_at)?);
                (Kind::Relation, self.graph.sequence(a, b))
            }
            Operator::Product => {
                let (a, b) = (self.set(a, *a_at)?, self.set(b, *b_at)?);
                (Kind::Relation, self.graph.product(a, b))
            }
            Operator::Add if !is_elementary(b) => {
                if !explicit(a) && !matches!(a, Value::Node(_, EMPTY)) {
                    return mistyped(*a_at, "a set of values", a);
                }
                let mut elements = self.elements(a, *a_at)?;
                self.steps += elements.len() / 16;
                if !elements.iter().any(|known| known.is(b)) {
                    elements.insert(0, b.clone());
                }
                return Ok(Value::Values(elements.into()));
            }
            _ if explicit(a) || explicit(b) => {
                let (mut elements, others) = (self.elements(a, *a_at)?, self.elements(b, *b_at)?);
                if operator == Operator::Union {
                    elements.extend(others);
                } else {
                    let (all, keep) = (
                        std::mem::take(&mut elements),
                        operator == Operator::Intersection,
                    );
                    for element in all {
                        if self.is_member(&element, &others, *a_at)? == keep {
                            elements.push(element);
                        }
                    }
                }
                return self.set_of(elements, *a_at);
            }
            _ => {
                let (kind, a) = self.node(a, Kind::Either, *a_at)?;
                let (kind, b) = self.node(b, kind, *b_at)?;
                match operator {
                    Operator::Intersection => (kind, self.graph.intersection(a, b)),
                    Operator::Difference => (kind, self.graph.difference(a, b)),
                    _ => (kind, self.graph.union(a, b)),
                }
            }
        };
        Ok(Value::Node(kind, node))
    }

    fn is_member(&mut self, element: &Value<'m>, elements: &[Value<'m>], at: At) -> Result<bool> {
        for other in elements {
            if self.compare(Comparison::Equal, element, other, at)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Decides a comparison for the execution at hand.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        a: &Value<'m>,
        b: &Value<'m>,
        at: At,
    ) -> Result<bool> {
        let is_set =
            |value: &Value| matches!(value, Value::Node(..) | Value::Values(_) | Value::Lazy(_));
        self.deeper(at, |this| match (comparison, a, b) {
            (Comparison::Member, ..) => this
                .elements(b, at)
                .and_then(|elements| this.is_member(a, &elements, at)),
            (Comparison::Subset, ..) => {
                let rest = this.binary(Operator::Difference, &(a.clone(), at), &(b.clone(), at))?;
                Ok(this.elements(&rest, at)?.is_empty())
            }
            (Comparison::Equal, ..) if is_set(a) && is_set(b) => {
                Ok(this.compare(Comparison::Subset, a, b, at)?
                    && this.compare(Comparison::Subset, b, a, at)?)
            }
            (Comparison::Equal, Value::Tuple(a), Value::Tuple(b)) if a.len() == b.len() => {
                a.iter().zip(b.iter()).try_fold(true, |same, (a, b)| {
                    Ok(same && this.compare(Comparison::Equal, a, b, at)?)
                })
            }
            (Comparison::Equal, ..) => Ok(a.is(b)),
        })
    }
}
