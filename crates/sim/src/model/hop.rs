//! A way from one thread's read to another's: along program order to a write, and then by `rf`.
//!
//! Its events are single classes, and one more class has all the others. Only what a hop states is
//! taken as known, so anything may lie between its events, and they may have any further
//! dependencies.

use super::Laws;
use super::bracket::{Bracket, Brackets, ClassPairs, Universe};
use crate::EventKind;
use crate::relation::{Matrix, Row};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Tags;
use litmuskit_cat::{Choice, Node, NodeId, Plan, Primitive, Test};
use smallvec::SmallVec;

/// Some of a plan's [orders](Laws::orders), a bit each. Those that have no bit are left out.
pub(crate) type Orders = u64;

/// Some of a hop's classes, a bit each.
type Classes = u16;

const READ: usize = 0;
const WRITE: usize = 1;
const READER: usize = 2;
const OTHERS: usize = 3;
/// The fences follow, as far as there are classes for them.
const FIRST_FENCE: usize = 4;

/// One of the three accesses of a hop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HopAccess {
    pub kind: EventKind,
    pub tags: Tags,
}

/// A read, a later write of its thread, and a read of another thread that takes that write.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Hop {
    pub read: HopAccess,
    /// The tags of some fences between the read and the write, in no known order.
    pub fences: SmallVec<[Tags; 2]>,
    /// Whether the write is known to depend on the read through a branch.
    pub has_control: bool,
    /// The same, where the dependency may pass through a selection.
    pub has_pick_control: bool,
    /// There is none if the read is an update, and so is the write itself.
    pub write: Option<HopAccess>,
    /// Whether the first read is on the cell of the other two.
    pub is_at_one_cell: bool,
    pub reader: HopAccess,
}

/// The orders that a hop, or each of several, can help to make a cycle of.
#[derive(Clone, Copy)]
pub(crate) struct HopOrders {
    /// Those that lead from its first read to its second.
    pub within: Orders,
    /// Those with which it makes a forbidden cycle if they lead back from the second to the first.
    /// They include the others.
    pub closing: Orders,
}

impl HopOrders {
    pub const NONE: Self = Self::of(0);
    pub const ALL: Self = Self::of(Orders::MAX);

    pub const fn of(within: Orders) -> Self {
        Self {
            within,
            closing: within,
        }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            within: self.within & other.within,
            closing: self.closing & other.closing,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            within: self.within | other.within,
            closing: self.closing | other.closing,
        }
    }
}

impl Hop {
    /// What holds in every execution that has the hop. The last bit is left to the caller.
    pub fn orders(&self, plan: &Plan, laws: &Laws, program: &Program) -> HopOrders {
        let occurrence = HopOccurrence { hop: self, program };
        let brackets = Brackets::of(plan, &occurrence);
        let singles = occurrence.singles();
        let write = self.write_class();
        // Only a single class is sure to have an event for a path to go through.
        let sure = |node: NodeId| brackets[node].must.distinct.select(singles, singles);
        // Whether an axiom says that nothing reads a write which it precedes in a transitive order.
        let is_against_reading = |order: NodeId| {
            plan.axioms().any(|axiom| {
                let Node::Sequence(first, second) = plan.nodes[axiom.node.index()] else {
                    return false;
                };
                let is_transitive = matches!(plan.nodes[order.index()], Node::Closure(_));
                let forbids_loops = !axiom.negated && axiom.test != Test::Empty;
                forbids_loops && first == order && is_transitive && sure(second)[READER].has(write)
            })
        };

        let mut orders = HopOrders::NONE;
        let bits = Orders::BITS as usize - 1;
        for (position, &node) in laws.orders.iter().enumerate().take(bits) {
            let paths = sure(node).closure();
            if paths[READER].has(READ) {
                orders = orders.union(HopOrders::of(Orders::only(position)));
            } else if (write == READ || paths[write].has(READ)) && is_against_reading(node) {
                orders.closing = orders.closing.with(position);
            }
        }
        orders
    }

    /// Whether a node is sure to have its `rf` edge.
    pub(super) fn is_edge_of(&self, node: NodeId, plan: &Plan, program: &Program) -> bool {
        let brackets = Brackets::of(plan, &HopOccurrence { hop: self, program });
        brackets[node].must.distinct[READER].has(self.write_class())
    }

    fn write_class(&self) -> usize {
        if self.write.is_some() { WRITE } else { READ }
    }
}

/// Any execution of a program that has a hop.
struct HopOccurrence<'a> {
    hop: &'a Hop,
    program: &'a Program,
}

impl HopOccurrence<'_> {
    /// What each single class is.
    fn members(&self) -> impl Iterator<Item = (usize, HopAccess)> {
        let hop = self.hop;
        let write = hop.write.map(|write| (WRITE, write));
        let accesses = [(READ, hop.read), (READER, hop.reader)];
        let fence = |&tags| HopAccess {
            kind: EventKind::Fence,
            tags,
        };
        let fences = (FIRST_FENCE..Classes::BITS as usize).zip(hop.fences.iter().map(fence));
        accesses.into_iter().chain(write).chain(fences)
    }

    /// A set that is known to have the members which pass a test, and no other members.
    fn set(&self, test: impl Fn(HopAccess) -> bool) -> Bracket<Classes> {
        let passing = self.members().filter(|&(_, member)| test(member));
        let known = Classes::of(passing.map(|(class, _)| class));
        Bracket::set(known, known.with(OTHERS))
    }

    /// A relation that holds `must`, and nothing of `never`.
    fn between(&self, must: ClassPairs<Classes>, never: ClassPairs<Classes>) -> Bracket<Classes> {
        let may = ClassPairs::product(self.all(), self.all()).difference(&never);
        Bracket { must, may }
    }

    fn at_least(&self, must: ClassPairs<Classes>) -> Bracket<Classes> {
        self.between(must, ClassPairs::NONE)
    }

    /// The pair of two members, if `is_known`.
    fn edge(&self, from: usize, to: usize, is_known: bool) -> Bracket<Classes> {
        let mut pairs = Matrix::EMPTY;
        if is_known && from != to {
            pairs.insert(from, to);
        }
        self.at_least(ClassPairs::irreflexive(pairs))
    }
}

impl Universe<Classes> for HopOccurrence<'_> {
    fn all(&self) -> Classes {
        self.singles().with(OTHERS)
    }

    fn singles(&self) -> Classes {
        Classes::of(self.members().map(|(class, _)| class))
    }

    fn primitive(&self, primitive: Primitive) -> Bracket<Classes> {
        let hop = self.hop;
        let write = hop.write_class();
        let reader = Classes::only(READER);
        let writer = self.singles() & !reader;
        let internal = ClassPairs::product(writer, writer).union(&ClassPairs::set(reader));
        let external =
            ClassPairs::product(writer, reader).union(&ClassPairs::product(reader, writer));
        match primitive {
            Primitive::Identity => Bracket::set(self.all(), self.all()),
            Primitive::Reads => self.set(|member| member.kind.reads()),
            Primitive::Writes => self.set(|member| member.kind.writes()),
            Primitive::Fences => self.set(|member| member.kind == EventKind::Fence),
            Primitive::FinalWrites => Bracket::set(Classes::NONE, self.all()),
            _ if primitive.is_set() => self.set(|_| false),
            Primitive::Internal => self.between(internal, external),
            Primitive::External => self.between(external, internal),
            Primitive::ProgramOrder => {
                let mut po = Matrix::product(Classes::only(READ), writer.without(READ));
                po.insert_product(writer.without(write), Classes::only(write));
                self.between(ClassPairs::irreflexive(po), external)
            }
            Primitive::SameLocation => {
                let mut on_cell = reader.with(write);
                if hop.is_at_one_cell {
                    on_cell = on_cell.with(READ);
                }
                self.at_least(ClassPairs::product(on_cell, on_cell))
            }
            Primitive::SameAccess => self.at_least(ClassPairs::set(reader.with(READ).with(write))),
            Primitive::ReadsFrom => self.edge(write, READER, true),
            Primitive::Control => self.edge(READ, write, hop.has_control),
            Primitive::PickControl => self.edge(READ, write, hop.has_pick_control),
            _ => self.at_least(ClassPairs::NONE),
        }
    }

    fn tag(&self, name: &str) -> Bracket<Classes> {
        match self.program.tags.iter().position(|tag| tag == name) {
            Some(index) => self.set(|member| member.tags.has(index)),
            None => Bracket::set(Classes::NONE, Classes::NONE),
        }
    }

    fn choice(&self, _: usize, _: &Choice, _: &Brackets<Classes>) -> Bracket<Classes> {
        self.at_least(ClassPairs::NONE)
    }
}
