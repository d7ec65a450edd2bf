//! Marks or leaves out [rules](crate::rules), when a model is not read as it is written.

use super::Evaluator;
use super::value::{NodeKind, Value};
use crate::graph::EMPTY;
use crate::rules::{LEFT_OUT, Reading, RuleKind, RuleSite, mark};
use crate::syntax::{At, Expr};
use crate::{Binding, NodeId};

impl<'m> Evaluator<'m> {
    /// Changes the values of the operands of a union, as the reading asks.
    pub(super) fn read_arms(&mut self, values: &mut [Value<'m>], operands: &[Expr]) {
        for (value, operand) in values.iter_mut().zip(operands) {
            let Value::Node(kind, node) = value else {
                continue;
            };
            let site = RuleSite {
                at: operand.at,
                kind: RuleKind::Arm,
            };
            match self.model.reading {
                Reading::Marked { even_empty } if even_empty || *node != EMPTY => {
                    let index = self.note_site(site);
                    let marker = self.graph.tag(&mark(index));
                    *node = self.graph.union(*node, marker);
                }
                Reading::Without(left_out) if left_out == site => {
                    self.name_left_out(*node, *kind == NodeKind::Set);
                    *node = EMPTY;
                }
                _ => {}
            }
        }
    }

    /// Whether the axiom on `node`, whose subject is written at `at`, is to be in the plan.
    pub(super) fn read_axiom(&mut self, node: NodeId, at: At) -> bool {
        let site = RuleSite {
            at: self.outermost_call.unwrap_or(at),
            kind: RuleKind::Axiom,
        };
        match self.model.reading {
            Reading::Marked { even_empty } if even_empty || node != EMPTY => {
                self.note_site(site);
                true
            }
            Reading::Without(left_out) if left_out == site => {
                self.name_left_out(node, false);
                false
            }
            _ => true,
        }
    }

    /// The index of a site, which one in a function has however often it is evaluated.
    fn note_site(&mut self, site: RuleSite) -> usize {
        if let Some(index) = self.sites.iter().position(|known| *known == site) {
            return index;
        }
        self.sites.push(site);
        self.sites.len() - 1
    }

    /// Adds a node to what the plan calls [`LEFT_OUT`], unless it has no value outside a `let rec`.
    fn name_left_out(&mut self, node: NodeId, is_set: bool) {
        if self.graph.facts(node).open != 0 {
            return;
        }
        let so_far = self.plan.binding(LEFT_OUT).map_or(EMPTY, |own| own.node);
        let node = self.graph.union(so_far, node);
        self.plan.bindings.push(Binding {
            name: LEFT_OUT.into(),
            node,
            is_set,
        });
    }
}
