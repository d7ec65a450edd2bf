//! Evaluates operators, on sets of events, on relations and on explicit sets.

use super::value::{NodeKind, TypedNode, Value};
use super::{ELEMENTS_PER_STEP, Evaluator, Result, mistyped};
use crate::NodeId;
use crate::graph::{EMPTY, IDENTITY};
use crate::syntax::{At, Comparison, Expr, Operator, Unary};

/// A value, with the place to blame if it is of the wrong type.
struct Operand<'m> {
    value: Value<'m>,
    at: At,
}

impl<'m> Evaluator<'m> {
    /// A value as a node of the `wanted` kind. An event, or a pair of them, stands for the set of
    /// itself.
    pub(super) fn node(&mut self, value: &Value, wanted: NodeKind, at: At) -> Result<TypedNode> {
        if let Some(found) = self.node_of(value)
            && let Some(kind) = found.kind.unify(wanted)
        {
            return Ok(TypedNode { kind, ..found });
        }
        let expected = match wanted {
            NodeKind::Set => "a set of events",
            NodeKind::Relation => "a relation",
            NodeKind::Either => "a set of events or a relation",
        };
        mistyped(at, expected, value)
    }

    fn node_of(&mut self, value: &Value) -> Option<TypedNode> {
        match *value {
            Value::Node(kind, node) => Some(TypedNode { kind, node }),
            Value::Event(event) => Some(TypedNode {
                kind: NodeKind::Set,
                node: self.graph.literal(vec![(event, event)]),
            }),
            _ => {
                let pair = value.as_pair()?;
                Some(TypedNode {
                    kind: NodeKind::Relation,
                    node: self.graph.literal(vec![pair]),
                })
            }
        }
    }

    /// The node of a value that must be a relation.
    pub(super) fn relation(&mut self, value: &Value, at: At) -> Result<NodeId> {
        Ok(self.node(value, NodeKind::Relation, at)?.node)
    }

    /// The node of a value that must be a set of events.
    pub(super) fn set(&mut self, value: &Value, at: At) -> Result<NodeId> {
        Ok(self.node(value, NodeKind::Set, at)?.node)
    }

    /// The elements of any kind of set. Those of a set of events or a relation depend on the
    /// execution.
    pub(super) fn elements(&mut self, set: &Value<'m>, at: At) -> Result<Vec<Value<'m>>> {
        match set {
            &Value::Node(kind, node) => {
                let element = |(a, b)| match kind {
                    NodeKind::Set => Value::Event(a),
                    _ => Value::Tuple([Value::Event(a), Value::Event(b)].into()),
                };
                let pairs = self.contents(node, at)?;
                Ok(pairs.into_iter().map(element).collect())
            }
            Value::Values(values) => Ok(values.to_vec()),
            Value::Lazy(choices) => self.list(choices, at),
            other => mistyped(at, "a set", other),
        }
    }

    /// The set of some values.
    pub(super) fn set_of(&mut self, elements: Vec<Value<'m>>, at: At) -> Result<Value<'m>> {
        if elements.iter().all(Value::is_elementary) {
            return self.literal_of(&elements, at);
        }
        // Each element is compared with all before it.
        self.steps += elements.len().pow(2) / ELEMENTS_PER_STEP.pow(2);
        let mut distinct: Vec<Value> = Vec::with_capacity(elements.len());
        for element in elements {
            if !distinct.iter().any(|known| known.is(&element)) {
                distinct.push(element);
            }
        }
        Ok(Value::Values(distinct.into()))
    }

    /// The set of some events, or the relation of some pairs of them.
    fn literal_of(&mut self, elements: &[Value<'m>], at: At) -> Result<Value<'m>> {
        let mut kind = NodeKind::Either;
        let mut pairs = Vec::new();
        for element in elements {
            let single = self.node(element, kind, at)?;
            kind = single.kind;
            pairs.extend_from_slice(self.graph.known(single.node).unwrap_or_default());
        }
        pairs.sort_unstable();
        pairs.dedup();
        Ok(Value::Node(kind, self.graph.literal(pairs)))
    }

    pub(super) fn unary(&mut self, operator: Unary, value: &Value, at: At) -> Result<Value<'m>> {
        let wanted = match operator {
            Unary::Complement => NodeKind::Either,
            Unary::Identity => NodeKind::Set,
            _ => NodeKind::Relation,
        };
        let operand = self.node(value, wanted, at)?;
        let node = operand.node;
        let result = match operator {
            Unary::Complement => return Ok(self.complement(operand)),
            // A set is already kept as the identity on its members.
            Unary::Identity => node,
            Unary::Inverse => self.graph.inverse(node),
            Unary::Closure => self.graph.closure(node),
            Unary::Optional => self.graph.union(IDENTITY, node),
            Unary::ReflexiveClosure => self.graph.reflexive_closure(node),
        };
        Ok(Value::relation(result))
    }

    /// `~a`. That of `0` is taken to be the set of all events.
    fn complement(&mut self, TypedNode { kind, node }: TypedNode) -> Value<'m> {
        let is_plain_empty = kind == NodeKind::Either && node == EMPTY;
        if kind == NodeKind::Set || is_plain_empty {
            return Value::set(self.graph.difference(IDENTITY, node));
        }
        let every_pair = self.graph.product(IDENTITY, IDENTITY);
        Value::Node(kind, self.graph.difference(every_pair, node))
    }

    /// Joins by one operator the `values` of some expressions.
    pub(super) fn chain(
        &mut self,
        operator: Operator,
        values: Vec<Value<'m>>,
        exprs: &[Expr],
    ) -> Result<Value<'m>> {
        let mut operands: Vec<Operand> = std::iter::zip(values, exprs)
            .map(|(value, expr)| Operand { value, at: expr.at })
            .collect();
        // `++` groups to the right. The others group to the left, or it makes no difference.
        if operator == Operator::Add {
            operands.reverse();
        }
        let mut operands = operands.into_iter();
        let Some(mut so_far) = operands.next() else {
            unreachable!("a chain has operands");
        };
        for next in operands {
            let value = self.binary(operator, &so_far, &next)?;
            so_far = Operand { value, at: next.at };
        }
        Ok(so_far.value)
    }

    /// `a operator b`, except that for `++` it is `b ++ a`.
    fn binary(
        &mut self,
        operator: Operator,
        a: &Operand<'m>,
        b: &Operand<'m>,
    ) -> Result<Value<'m>> {
        let has_set_of_values = a.value.is_set_of_values() || b.value.is_set_of_values();
        match operator {
            Operator::Sequence => {
                let a = self.relation(&a.value, a.at)?;
                let b = self.relation(&b.value, b.at)?;
                Ok(Value::relation(self.graph.sequence(a, b)))
            }
            Operator::Product => {
                let a = self.set(&a.value, a.at)?;
                let b = self.set(&b.value, b.at)?;
                Ok(Value::relation(self.graph.product(a, b)))
            }
            Operator::Add if !b.value.is_elementary() => self.add_value(a, &b.value),
            _ if has_set_of_values => self.combine_elements(operator, a, b),
            _ => {
                let a = self.node(&a.value, NodeKind::Either, a.at)?;
                let b = self.node(&b.value, a.kind, b.at)?;
                let node = match operator {
                    Operator::Intersection => self.graph.intersection(a.node, b.node),
                    Operator::Difference => self.graph.difference(a.node, b.node),
                    // Adding an event, or a pair, is a union with the set of itself.
                    _ => self.graph.union(a.node, b.node),
                };
                Ok(Value::Node(b.kind, node))
            }
        }
    }

    /// `element ++ set`, for an element that is neither an event nor a pair of them.
    fn add_value(&mut self, set: &Operand<'m>, element: &Value<'m>) -> Result<Value<'m>> {
        let is_empty = matches!(set.value, Value::Node(_, EMPTY));
        if !is_empty && !set.value.is_set_of_values() {
            return mistyped(set.at, "a set of values", &set.value);
        }
        let mut elements = self.elements(&set.value, set.at)?;
        self.steps += elements.len() / ELEMENTS_PER_STEP;
        if !elements.iter().any(|known| known.is(element)) {
            elements.insert(0, element.clone());
        }
        Ok(Value::Values(elements.into()))
    }

    /// A union, an intersection or a difference, worked out element by element.
    fn combine_elements(
        &mut self,
        operator: Operator,
        a: &Operand<'m>,
        b: &Operand<'m>,
    ) -> Result<Value<'m>> {
        let mut left = self.elements(&a.value, a.at)?;
        let right = self.elements(&b.value, b.at)?;
        if operator == Operator::Union {
            left.extend(right);
            return self.set_of(left, a.at);
        }
        let keeps_shared = operator == Operator::Intersection;
        let mut kept = Vec::new();
        for element in left {
            let is_shared = self.is_member(&element, &right, a.at)?;
            if is_shared == keeps_shared {
                kept.push(element);
            }
        }
        self.set_of(kept, a.at)
    }

    /// Decides a comparison for the execution at hand.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        a: &Value<'m>,
        b: &Value<'m>,
        at: At,
    ) -> Result<bool> {
        self.deeper(at, |this| match comparison {
            Comparison::Equal => this.is_equal(a, b, at),
            Comparison::Subset => this.is_subset(a, b, at),
            Comparison::Member => {
                let elements = this.elements(b, at)?;
                this.is_member(a, &elements, at)
            }
        })
    }

    fn is_equal(&mut self, a: &Value<'m>, b: &Value<'m>, at: At) -> Result<bool> {
        if a.has_elements() && b.has_elements() {
            if !self.compare(Comparison::Subset, a, b, at)? {
                return Ok(false);
            }
            return self.compare(Comparison::Subset, b, a, at);
        }
        if let Value::Tuple(a) = a
            && let Value::Tuple(b) = b
            && a.len() == b.len()
        {
            for (a, b) in a.iter().zip(b.iter()) {
                if !self.compare(Comparison::Equal, a, b, at)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        Ok(a.is(b))
    }

    fn is_subset(&mut self, a: &Value<'m>, b: &Value<'m>, at: At) -> Result<bool> {
        let operand = |value: &Value<'m>| Operand {
            value: value.clone(),
            at,
        };
        let rest = self.binary(Operator::Difference, &operand(a), &operand(b))?;
        Ok(self.elements(&rest, at)?.is_empty())
    }

    fn is_member(&mut self, element: &Value<'m>, elements: &[Value<'m>], at: At) -> Result<bool> {
        for other in elements {
            if self.compare(Comparison::Equal, element, other, at)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
