//! Builds the graph of operations, sharing equal nodes and folding trivial ones.

use crate::{Choice, Node, NodeId, Pair, Primitive};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(crate) const EMPTY: NodeId = NodeId(0);
/// The identity relation, which is also the set of all events.
pub(crate) const IDENTITY: NodeId = NodeId(1);

#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// A bit for each level of `let rec` whose variables the node depends on.
    pub open: u64,
    /// Those of the levels whose variables it depends on from the right of a `\`.
    pub opposed: u64,
    /// The longest chain of operations below it.
    pub depth: u32,
    /// Whether it is within the identity relation.
    pub diagonal: bool,
}

/// The equations of one `let rec`.
pub(crate) struct Equations {
    pub level: usize,
    pub variables: Vec<NodeId>,
    pub definitions: Vec<NodeId>,
}

pub(crate) struct Graph {
    nodes: IndexMap<Node, Facts, FxBuildHasher>,
    pub fixpoints: Vec<Equations>,
    pub choices: Vec<(Choice, NodeId)>,
    pub deepest: u32,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self {
            nodes: IndexMap::default(),
            fixpoints: Vec::new(),
            choices: Vec::new(),
            deepest: 0,
        };
        graph.add(Node::Empty, true);
        graph.primitive(Primitive::Identity);
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        self.nodes
            .get_index(id.index())
            .map_or(&Node::Empty, |(node, _)| node)
    }

    pub fn facts(&self, id: NodeId) -> Facts {
        self.nodes[id.index()]
    }

    fn joined(&self, operands: impl IntoIterator<Item = NodeId>, diagonal: bool) -> Facts {
        operands.into_iter().map(|id| self.facts(id)).fold(
            Facts {
                diagonal,
                ..Facts::default()
            },
            |all, one| Facts {
                open: all.open | one.open,
                opposed: all.opposed | one.opposed,
                depth: all.depth.max(one.depth + 1),
                diagonal,
            },
        )
    }

    fn insert(&mut self, node: Node, facts: Facts) -> NodeId {
        self.deepest = self.deepest.max(facts.depth);
        NodeId(self.nodes.insert_full(node, facts).0 as u32)
    }

    fn add(&mut self, node: Node, diagonal: bool) -> NodeId {
        let mut facts = self.joined(node.operands(), diagonal);
        if let Node::Difference(_, right) = node {
            facts.opposed |= self.facts(right).open;
        }
        self.insert(node, facts)
    }

    fn is_diagonal(&self, id: NodeId) -> bool {
        self.facts(id).diagonal
    }

    pub fn primitive(&mut self, primitive: Primitive) -> NodeId {
        self.add(
            Node::Primitive(primitive),
            primitive.is_set() || primitive == Primitive::Identity,
        )
    }

    pub fn tag(&mut self, name: &str) -> NodeId {
        self.add(Node::Tag(name.into()), true)
    }

    /// `pairs` must be sorted.
    pub fn literal(&mut self, pairs: Vec<Pair>) -> NodeId {
        let diagonal = pairs.iter().all(|(a, b)| a == b);
        if pairs.is_empty() {
            EMPTY
        } else {
            self.add(Node::Literal(pairs), diagonal)
        }
    }

    /// What a node holds, if that is the same in every execution.
    pub fn known(&self, id: NodeId) -> Option<&[Pair]> {
        match self.node(id) {
            Node::Empty => Some(&[]),
            Node::Literal(pairs) => Some(pairs),
            _ => None,
        }
    }

    pub fn union(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (EMPTY, other) | (other, EMPTY) => other,
            _ if a == b => a,
            _ if let Some((left, right)) = self.known(a).zip(self.known(b)) => {
                use itertools::Itertools;
                self.literal(left.iter().merge(right).dedup().copied().collect())
            }
            _ => self.add(
                Node::Union(a, b),
                self.is_diagonal(a) && self.is_diagonal(b),
            ),
        }
    }

    pub fn intersection(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (EMPTY, _) | (_, EMPTY) => EMPTY,
            (IDENTITY, other) | (other, IDENTITY) if self.is_diagonal(other) => other,
            _ if a == b => a,
            _ => self.add(
                Node::Intersection(a, b),
                self.is_diagonal(a) || self.is_diagonal(b),
            ),
        }
    }

    pub fn difference(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (EMPTY, _) | (_, EMPTY) => a,
            _ if a == b => EMPTY,
            _ => self.add(Node::Difference(a, b), self.is_diagonal(a)),
        }
    }

    pub fn product(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if a == EMPTY || b == EMPTY {
            EMPTY
        } else {
            self.add(Node::Product(a, b), false)
        }
    }

    /// A set on either side only selects rows or columns, which is an intersection and far cheaper.
    pub fn sequence(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let (relation, mask) = match (a, b) {
            (EMPTY, _) | (_, EMPTY) => return EMPTY,
            (IDENTITY, other) | (other, IDENTITY) => return other,
            _ if self.is_diagonal(a) && self.is_diagonal(b) => (a, b),
            _ if self.is_diagonal(a) => (b, self.product(a, IDENTITY)),
            _ if self.is_diagonal(b) => (a, self.product(IDENTITY, b)),
            _ => return self.add(Node::Sequence(a, b), false),
        };
        self.intersection(relation, mask)
    }

    pub fn inverse(&mut self, a: NodeId) -> NodeId {
        match *self.node(a) {
            _ if self.is_diagonal(a) => a,
            Node::Inverse(original) => original,
            _ => self.add(Node::Inverse(a), false),
        }
    }

    pub fn closure(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) || matches!(self.node(a), Node::Closure(_)) {
            a
        } else {
            self.add(Node::Closure(a), false)
        }
    }

    pub fn domain(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) {
            a
        } else {
            self.add(Node::Domain(a), true)
        }
    }

    pub fn range(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) {
            a
        } else {
            self.add(Node::Range(a), true)
        }
    }

    pub fn choose(&mut self, choice: Choice) -> NodeId {
        let facts = self.joined(choice.inputs(), false);
        let node = self.insert(Node::Chosen(self.choices.len()), facts);
        self.choices.push((choice, node));
        node
    }

    /// Starts a `let rec` inside `level` others, with a variable for each flag, which says whether
    /// it is a set.
    pub fn open_fixpoint(&mut self, level: usize, are_sets: impl Iterator<Item = bool>) -> usize {
        let index = self.fixpoints.len();
        let variable = |(position, diagonal)| {
            self.insert(
                Node::Variable(index, position),
                Facts {
                    open: 1 << level,
                    diagonal,
                    ..Facts::default()
                },
            )
        };
        let variables = are_sets.enumerate().map(variable).collect();
        self.fixpoints.push(Equations {
            level,
            variables,
            definitions: Vec::new(),
        });
        index
    }

    /// Ends a `let rec`, and gives the value of each variable.
    pub fn close_fixpoint(&mut self, index: usize, definitions: Vec<NodeId>) -> Vec<NodeId> {
        let own = 1 << self.fixpoints[index].level;
        let all = self.joined(definitions.iter().copied(), false);
        if all.open & own == 0 {
            return definitions;
        }
        self.fixpoints[index].definitions = definitions;
        let open = all.open & !own;
        let opposed = if all.opposed & own == 0 {
            all.opposed
        } else {
            open
        };
        let variables = self.fixpoints[index].variables.clone();
        let solved = |variable| {
            let facts = Facts {
                open,
                opposed,
                depth: all.depth,
                diagonal: self.is_diagonal(variable),
            };
            self.insert(Node::Solved(variable), facts)
        };
        variables.into_iter().map(solved).collect()
    }
}
