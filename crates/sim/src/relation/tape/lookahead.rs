//! Runs axioms backwards, to find the pairs that an input cannot take.
//!
//! Each node gets its *returns*: the pairs `(b, a)` such that an axiom would fail if the node
//! gained `(a, b)`. For `irreflexive r` they are `id`, for `acyclic r` they are `r*`, and for
//! `empty r` they are all pairs. A node with the returns `D` passes them on to its operands:
//!
//! | node | returns of `a` | returns of `b` |
//! |---|---|---|
//! | `a \| b` | `D` | `D` |
//! | `a & b` | `D & b^-1` | `D & a^-1` |
//! | `a \ b`, once `b` is settled | `D \ b^-1` | |
//! | `a ; b` | `b ; D` | `D ; a` |
//! | `a+` | `a* ; D ; a*` | |
//! | `a^-1` | `D^-1` | |
//!
//! Each rule holds of lower bounds, so no pair is wrongly forbidden. A pair is missed if it does
//! harm only by being used twice, or only through a set or a fixpoint. The rules become
//! instructions like any others, so they too are run only on the rows that change.

use super::{NodeState, Opcode, TapeMachine};
use crate::relation::formula::{Formula, Operation};
use crate::relation::{EVENTS, Matrix, Open, Row};
use litmuskit_cat::{Check, Node, NodeId, Plan, Primitive, Task, Test};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The instructions that find what some inputs cannot take.
pub(crate) struct Lookahead {
    segment: Range<usize>,
    /// For each of those inputs, the node that holds the result.
    forbidden: Vec<NodeId>,
}

impl<R: Row> TapeMachine<R> {
    /// Adds instructions that find the pairs on one location which each of the inputs `targets`
    /// cannot take without breaking one of `axioms`. The first segment must have been added. Like a
    /// segment, this may add to the [inputs](Self::inputs).
    pub fn lookahead(&mut self, plan: &Plan, axioms: &[&Check], targets: &[NodeId]) -> Lookahead {
        let reaches = self.reaching(plan, targets);
        let is_useful = |axiom: &&Check| !axiom.negated && reaches[self.holder(axiom.node).index()];
        let axioms = Vec::from_iter(axioms.iter().copied().filter(is_useful));

        let loc = plan.node_of(Primitive::SameLocation);
        let loc = loc.filter(|node| node.index() < plan.essential_nodes().len());
        let mut needed = Vec::from_iter(loc);
        for axiom in &axioms {
            match self.irreflexive_sequence(plan, axiom) {
                Some(sequence) => needed.extend(sequence.operands()),
                None => needed.push(axiom.node),
            }
        }
        let forwards = self.segment(plan, &needed, &[]);

        let mut derivation = Derivation::new(self, plan, reaches, forwards.start);
        for axiom in axioms {
            derivation.start(axiom);
        }
        for &task in plan.essential_tasks().iter().rev() {
            if let Task::Compute(node) = task {
                derivation.pass_on(node, targets);
            }
        }
        let finish = |&target: &NodeId| derivation.forbidden(target, loc);
        let forbidden = targets.iter().map(finish).collect();
        Lookahead {
            segment: forwards.start..self.tape.len(),
            forbidden,
        }
    }

    /// Runs a lookahead. The first segment must have passed since the inputs last changed.
    #[inline]
    pub fn look(&mut self, lookahead: &Lookahead) {
        self.run(lookahead.segment.clone());
    }

    /// Pairs of which any one, added to the target at `index`, breaks an axiom. That is promised
    /// only of pairs that the target could hold at all, such as those from a write to a read for
    /// `rf`.
    #[inline]
    pub fn forbidden(&self, lookahead: &Lookahead, index: usize) -> &Matrix<R> {
        self.store.matrix(lookahead.forbidden[index])
    }

    /// For each node, whether returns are passed from it to a target.
    fn reaching(&self, plan: &Plan, targets: &[NodeId]) -> Vec<bool> {
        use Operation::*;
        let mut reaches = vec![false; plan.essential_nodes().len()];
        for &task in plan.essential_tasks() {
            let Task::Compute(node) = task else {
                continue;
            };
            if self.waits(node) == 0 || self.holder(node) != node {
                continue;
            }
            reaches[node.index()] = match self.formula(plan, node) {
                None => targets.contains(&node),
                Some(Formula {
                    operation, a, b, ..
                }) => match operation {
                    Union | Intersection | Sequence => reaches[a.index()] || reaches[b.index()],
                    Copy | Product | Domain | Range => false,
                    _ => reaches[a.index()],
                },
            };
        }
        reaches
    }

    /// Adds a node that is not the plan's.
    fn add_node(&mut self, value: &Matrix<R>, waits: Open) -> NodeId {
        let node = NodeId(self.nodes.len() as u32);
        self.nodes.push(NodeState::new(node, waits));
        self.store.push(value);
        node
    }
}

/// Adds the instructions of one lookahead.
struct Derivation<'a, R: Row> {
    machine: &'a mut TapeMachine<R>,
    plan: &'a Plan,
    reaches: Vec<bool>,
    /// The returns of each of the plan's nodes, as far as they are known.
    returns: Vec<Option<NodeId>>,
    /// For a target, more of them, turned round. That saves turning them twice.
    turned_returns: Vec<Option<NodeId>>,
    /// The node of each formula that is computed by now, under its gate.
    known: FxHashMap<(Formula, Open), NodeId>,
    /// These two have all the events that there is room for, so they never change.
    identity: NodeId,
    everything: NodeId,
}

impl<'a, R: Row> Derivation<'a, R> {
    /// The lookahead's instructions begin at `start`.
    fn new(
        machine: &'a mut TapeMachine<R>,
        plan: &'a Plan,
        reaches: Vec<bool>,
        start: usize,
    ) -> Self {
        let mut known = FxHashMap::default();
        let first_segment = &machine.tape[..machine.first_length];
        for instruction in first_segment.iter().chain(&machine.tape[start..]) {
            if matches!(instruction.opcode, Opcode::Compute) {
                known.insert((instruction.formula, instruction.gate), instruction.out);
            }
        }
        let all = !R::NONE;
        let identity = machine.add_node(&Matrix::diagonal(all), 0);
        machine.nodes[identity.index()].is_set = true;
        let everything = machine.add_node(&Matrix::product(all, all), 0);
        Self {
            machine,
            plan,
            returns: vec![None; reaches.len()],
            turned_returns: vec![None; reaches.len()],
            reaches,
            known,
            identity,
            everything,
        }
    }

    fn is_set(&self, node: NodeId) -> bool {
        self.machine.nodes[node.index()].is_set
    }

    fn derive(&mut self, formula: Formula) -> NodeId {
        self.derive_under(formula, 0)
    }

    fn derive_under(&mut self, formula: Formula, gate: Open) -> NodeId {
        *self.known.entry((formula, gate)).or_insert_with(|| {
            let node = self.machine.add_node(&Matrix::EMPTY, EVENTS);
            self.machine.emit_formula(node, formula, gate);
            node
        })
    }

    fn union(&mut self, a: Option<NodeId>, b: NodeId) -> NodeId {
        match a {
            Some(a) if a == self.everything => a,
            Some(a) if a != b && b != self.everything => self.derive(Operation::Union.of_two(a, b)),
            _ => b,
        }
    }

    fn sequence(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == self.identity {
            b
        } else if b == self.identity {
            a
        } else {
            self.derive(Operation::Sequence.of_two(a, b))
        }
    }

    fn inverse(&mut self, a: NodeId) -> NodeId {
        use Primitive::{External, Identity, Internal, SameAccess, SameLocation};
        let written = self.plan.essential_nodes().get(a.index());
        match written {
            _ if self.is_set(a) || a == self.everything => a,
            Some(Node::Primitive(Identity | SameLocation | Internal | External | SameAccess)) => a,
            Some(&Node::Inverse(original)) => self.machine.holder(original),
            _ => self.derive(Operation::Inverse.of_one(a)),
        }
    }

    /// `a & mask`, where there is a mask.
    fn masked(&mut self, a: NodeId, mask: Option<NodeId>) -> NodeId {
        match mask {
            Some(mask) if a == self.everything => mask,
            Some(mask) => self.derive(Operation::Intersection.of_two(a, mask)),
            None => a,
        }
    }

    /// Gives a node more returns, unless they would get to no target.
    fn add(&mut self, node: NodeId, returns: impl FnOnce(&mut Self) -> NodeId) {
        if self.reaches[node.index()] {
            let more = returns(self);
            self.returns[node.index()] = Some(self.union(self.returns[node.index()], more));
        }
    }

    fn start(&mut self, axiom: &Check) {
        let node = self.machine.holder(axiom.node);
        self.add(node, |this| match axiom.test {
            Test::Irreflexive => this.identity,
            Test::Empty => this.everything,
            Test::Acyclic => {
                let closure = this.derive(Operation::Closure.of_one(node));
                this.union(Some(this.identity), closure)
            }
        });
    }

    /// Passes a node's returns, which are all known by now, to its operands.
    fn pass_on(&mut self, node: NodeId, targets: &[NodeId]) {
        use Operation::*;
        let Some(returns) = self.returns[node.index()] else {
            return;
        };
        let Some(formula) = self.machine.formula(self.plan, node) else {
            return;
        };
        let Formula { a, b, c, .. } = formula;
        let gate = self.machine.gate(formula);
        match formula.operation {
            Union => {
                self.add(a, |_| returns);
                self.add(b, |_| returns);
            }
            Intersection => {
                for [own, other] in [[a, b], [b, a]] {
                    self.add(own, |this| {
                        let turned = this.inverse(other);
                        this.masked(returns, Some(turned))
                    });
                }
            }
            Difference => self.add(a, |this| {
                let turned = this.inverse(b);
                this.derive_under(Difference.of_two(returns, turned), gate)
            }),
            Reject => self.add(a, |this| {
                this.derive_under(Reject.of_three(returns, c, b), gate)
            }),
            Select => self.add(a, |this| this.derive(Select.of_three(returns, c, b))),
            SelectFrom => self.add(a, |this| this.derive(SelectTo.of_two(returns, b))),
            SelectTo => self.add(a, |this| this.derive(SelectFrom.of_two(returns, b))),
            Sequence => {
                self.add(a, |this| this.sequence(b, returns));
                self.add(b, |this| this.sequence(returns, a));
            }
            Closure => self.add(a, |this| {
                let around = this.union(Some(this.identity), node);
                if returns == this.identity {
                    return around;
                }
                let before = this.sequence(around, returns);
                this.sequence(before, around)
            }),
            Inverse if targets.contains(&a) => {
                let known = self.turned_returns[a.index()];
                self.turned_returns[a.index()] = Some(self.union(known, returns));
            }
            Inverse => self.add(a, |this| this.inverse(returns)),
            Copy | Product | Domain | Range => {}
        }
    }

    /// The node of the pairs that a target cannot take, among those of `loc`.
    fn forbidden(&mut self, target: NodeId, loc: Option<NodeId>) -> NodeId {
        let mut forbidden = None;
        if let Some(&Some(returns)) = self.returns.get(target.index()) {
            let local = self.masked(returns, loc);
            forbidden = Some(self.inverse(local));
        }
        if let Some(&Some(turned)) = self.turned_returns.get(target.index()) {
            let local = self.masked(turned, loc);
            forbidden = Some(self.union(forbidden, local));
        }
        forbidden.unwrap_or_else(|| self.machine.add_node(&Matrix::EMPTY, 0))
    }
}
