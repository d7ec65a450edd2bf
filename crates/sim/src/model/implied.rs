//! Finds the axioms that say no more than coherence and atomicity do.
//!
//! Where those hold, `po-loc | rf | co | fr` has no cycle, and `rmw & (fre; coe)` is empty. Each
//! node gets a list of well-known relations that it lies within, from those of its operands.

use super::Laws;
use litmuskit_cat::{Choice, Node, NodeId, Plan, Primitive, Test};

/// Some relations that a node lies within, a bit each.
type Within = u32;

const ID: Within = 1;
/// The set of the writes.
const WRITES: Within = 1 << 1;
const PO: Within = 1 << 2;
const LOC: Within = 1 << 3;
const EXT: Within = 1 << 4;
/// `amo | lxsx`
const RMW: Within = 1 << 5;
const RF: Within = 1 << 6;
const RF_INVERSE: Within = 1 << 7;
const CO: Within = 1 << 8;
/// `rf^-1; co`, which may relate an update to itself.
const FR_OR_ID: Within = 1 << 9;
/// `fre; coe`
const FRE_COE: Within = 1 << 10;
/// `(po-loc | rf | co | fr)+`
const ORDER: Within = 1 << 11;
const ORDER_OR_ID: Within = 1 << 12;
/// The empty relation, and so every other.
const NOTHING: Within = !0;

/// What is known of the executions in question.
pub(crate) struct Premises<'a> {
    /// Whether an essential node is empty in them all.
    pub is_empty: &'a dyn Fn(NodeId) -> bool,
    /// Whether no event both reads and writes.
    pub lacks_updates: bool,
}

/// The axioms that hold wherever the laws of coherence and atomicity do, as indices of checks.
pub(super) fn implied(plan: &Plan, laws: &Laws, premises: &Premises) -> Vec<usize> {
    let mut inference = Inference {
        plan,
        laws,
        premises,
        within: Vec::with_capacity(plan.essential_nodes().len()),
    };
    for (id, node) in (0..).map(NodeId).zip(plan.essential_nodes()) {
        let within = if (premises.is_empty)(id) {
            NOTHING
        } else {
            inference.completed(inference.of_node(node))
        };
        inference.within.push(within);
    }

    let is_ordered = laws.is_coherent && laws.atomic_updates;
    let is_implied = |&index: &usize| {
        let check = &plan.checks[index];
        let within = inference.of(check.node);
        let has_no_cycle = is_ordered && has(within, ORDER);
        let has_property = within == NOTHING || (check.test != Test::Empty && has_no_cycle);
        check.flag.is_none() && !check.negated && has_property
    };
    (0..plan.checks.len()).filter(is_implied).collect()
}

fn has(within: Within, wanted: Within) -> bool {
    within & wanted == wanted
}

/// `bits` if a condition holds.
fn given(condition: bool, bits: Within) -> Within {
    if condition { bits } else { 0 }
}

struct Inference<'a> {
    plan: &'a Plan,
    laws: &'a Laws,
    premises: &'a Premises<'a>,
    /// What each node so far lies within.
    within: Vec<Within>,
}

impl Inference<'_> {
    fn of(&self, node: NodeId) -> Within {
        self.within[node.index()]
    }

    fn of_node(&self, node: &Node) -> Within {
        match *node {
            Node::Empty => NOTHING,
            Node::Primitive(Primitive::Identity) => ID,
            Node::Primitive(Primitive::Writes) => ID | WRITES,
            Node::Primitive(Primitive::ProgramOrder) => PO,
            Node::Primitive(Primitive::SameLocation) => LOC,
            Node::Primitive(Primitive::External) => EXT,
            Node::Primitive(Primitive::Atomic | Primitive::Reserved) => RMW,
            Node::Primitive(Primitive::ReadsFrom) => RF,
            Node::Chosen(index) if self.laws.co == Some(index) => {
                // The laws say nothing of the places that other events take in the order.
                let orders_only_writes = matches!(self.plan.choices[index].choice,
                    Choice::Order { set, .. } if has(self.of(set), WRITES));
                given(orders_only_writes, CO)
            }
            Node::Union(a, b) => self.of(a) & self.of(b),
            Node::Intersection(a, b) => self.of(a) | self.of(b),
            Node::Difference(a, b) => {
                let drops_loops =
                    self.plan.nodes[b.index()] == Node::Primitive(Primitive::Identity);
                self.of(a) | given(drops_loops && has(self.of(a), ORDER_OR_ID), ORDER)
            }
            Node::Inverse(a) => given(has(self.of(a), RF), RF_INVERSE),
            Node::Closure(a) => self.of(a) & (CO | ORDER | ORDER_OR_ID),
            Node::Sequence(a, b) => Self::of_sequence(self.of(a), self.of(b)),
            _ => 0,
        }
    }

    fn of_sequence(first: Within, second: Within) -> Within {
        let is_fr = has(first, RF_INVERSE) && has(second, CO);
        let is_fre_coe = has(first, FR_OR_ID | EXT) && has(second, CO | EXT);
        let follows_order = has(first & second, ORDER_OR_ID);
        given(is_fr, FR_OR_ID)
            | given(is_fre_coe, FRE_COE)
            | given(follows_order, ORDER_OR_ID | ((first | second) & ORDER))
    }

    /// Adds what follows from lying within some relations.
    fn completed(&self, mut within: Within) -> Within {
        if self.laws.atomic_pairs && has(within, RMW | FRE_COE) {
            return NOTHING;
        }
        let is_fr = has(within, FR_OR_ID) && (self.premises.lacks_updates || has(within, EXT));
        within |= given(
            is_fr || has(within, PO | LOC) || within & (RF | CO) != 0,
            ORDER,
        );
        within | given(within & (ID | FR_OR_ID | ORDER) != 0, ORDER_OR_ID)
    }
}
