//! Builds the graph of operations, sharing equal nodes and folding trivial ones.

use crate::{Choice, ChoicePoint, Node, NodeId, Pair, Primitive};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The empty relation, which is also the empty set.
pub(crate) const EMPTY: NodeId = NodeId(0);
/// The identity relation, which is also the set of all events.
pub(crate) const IDENTITY: NodeId = NodeId(1);

/// What is known of a node from the way that it was built.
#[derive(Clone, Copy, Default)]
pub(crate) struct NodeFacts {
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
    /// How many other `let rec` it is inside.
    pub level: usize,
    pub variables: Vec<NodeId>,
    /// What each variable equals.
    pub definitions: Vec<NodeId>,
}

/// The operations that a model has asked for so far.
pub(crate) struct Graph {
    /// A node's position here is its [`NodeId`].
    nodes: IndexMap<Node, NodeFacts, FxBuildHasher>,
    pub fixpoints: Vec<Equations>,
    pub choices: Vec<ChoicePoint>,
    /// The greatest depth of any node.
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
        // These become `EMPTY` and `IDENTITY`.
        graph.add_set(Node::Empty);
        graph.primitive(Primitive::Identity);
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        match self.nodes.get_index(id.index()) {
            Some((node, _)) => node,
            None => &Node::Empty,
        }
    }

    pub fn facts(&self, id: NodeId) -> NodeFacts {
        self.nodes[id.index()]
    }

    /// The facts of a relation that is computed from these operands.
    fn joined(&self, operands: impl IntoIterator<Item = NodeId>) -> NodeFacts {
        let mut joined = NodeFacts::default();
        for operand in operands {
            let facts = self.facts(operand);
            joined.open |= facts.open;
            joined.opposed |= facts.opposed;
            joined.depth = joined.depth.max(facts.depth + 1);
        }
        joined
    }

    /// Adds a node, unless the graph has an equal one.
    fn insert(&mut self, node: Node, facts: NodeFacts) -> NodeId {
        self.deepest = self.deepest.max(facts.depth);
        let (index, _) = self.nodes.insert_full(node, facts);
        NodeId(index as u32)
    }

    fn add_set(&mut self, node: Node) -> NodeId {
        self.add(node, true)
    }

    fn add_relation(&mut self, node: Node) -> NodeId {
        self.add(node, false)
    }

    /// Adds an operation, which is known to be within the identity relation if `diagonal`.
    fn add(&mut self, node: Node, diagonal: bool) -> NodeId {
        let mut facts = self.joined(node.operands());
        facts.diagonal = diagonal;
        if let Node::Difference(_, right) = node {
            facts.opposed |= self.facts(right).open;
        }
        self.insert(node, facts)
    }

    fn is_diagonal(&self, id: NodeId) -> bool {
        self.facts(id).diagonal
    }

    pub fn primitive(&mut self, primitive: Primitive) -> NodeId {
        let diagonal = primitive.is_set() || primitive == Primitive::Identity;
        self.add(Node::Primitive(primitive), diagonal)
    }

    pub fn tag(&mut self, name: &str) -> NodeId {
        self.add_set(Node::Tag(name.into()))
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
                let pairs = left.iter().merge(right).dedup().copied().collect();
                self.literal(pairs)
            }
            _ => {
                let diagonal = self.is_diagonal(a) && self.is_diagonal(b);
                self.add(Node::Union(a, b), diagonal)
            }
        }
    }

    pub fn intersection(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (EMPTY, _) | (_, EMPTY) => EMPTY,
            (IDENTITY, other) | (other, IDENTITY) if self.is_diagonal(other) => other,
            _ if a == b => a,
            _ => {
                let diagonal = self.is_diagonal(a) || self.is_diagonal(b);
                self.add(Node::Intersection(a, b), diagonal)
            }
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
            self.add_relation(Node::Product(a, b))
        }
    }

    /// A set on either side only selects rows or columns, which is an intersection and far cheaper.
    pub fn sequence(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (EMPTY, _) | (_, EMPTY) => EMPTY,
            (IDENTITY, other) | (other, IDENTITY) => other,
            _ if self.is_diagonal(a) && self.is_diagonal(b) => self.intersection(a, b),
            _ if self.is_diagonal(a) => {
                let rows = self.product(a, IDENTITY);
                self.intersection(b, rows)
            }
            _ if self.is_diagonal(b) => {
                let columns = self.product(IDENTITY, b);
                self.intersection(a, columns)
            }
            _ => self.add_relation(Node::Sequence(a, b)),
        }
    }

    pub fn inverse(&mut self, a: NodeId) -> NodeId {
        match *self.node(a) {
            _ if self.is_diagonal(a) => a,
            Node::Inverse(original) => original,
            _ => self.add_relation(Node::Inverse(a)),
        }
    }

    pub fn closure(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) || matches!(self.node(a), Node::Closure(_)) {
            a
        } else {
            self.add_relation(Node::Closure(a))
        }
    }

    pub fn reflexive_closure(&mut self, a: NodeId) -> NodeId {
        let closure = self.closure(a);
        self.union(IDENTITY, closure)
    }

    pub fn domain(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) {
            a
        } else {
            self.add_set(Node::Domain(a))
        }
    }

    pub fn range(&mut self, a: NodeId) -> NodeId {
        if self.is_diagonal(a) {
            a
        } else {
            self.add_set(Node::Range(a))
        }
    }

    /// Adds a choice point, and gives the node that holds its result.
    pub fn choose(&mut self, choice: Choice) -> NodeId {
        let facts = self.joined(choice.inputs());
        let node = self.insert(Node::Chosen(self.choices.len()), facts);
        self.choices.push(ChoicePoint { choice, node });
        node
    }

    /// Starts a `let rec` inside `level` others, with a variable for each flag, which says whether
    /// it is a set. Gives its index among the fixpoints.
    pub fn open_fixpoint(&mut self, level: usize, are_sets: impl Iterator<Item = bool>) -> usize {
        let index = self.fixpoints.len();
        let mut variables = Vec::new();
        for (position, is_set) in are_sets.enumerate() {
            let facts = NodeFacts {
                open: 1 << level,
                diagonal: is_set,
                ..NodeFacts::default()
            };
            variables.push(self.insert(Node::Variable(index, position), facts));
        }
        self.fixpoints.push(Equations {
            level,
            variables,
            definitions: Vec::new(),
        });
        index
    }

    /// The least `x` with `x = base | left; x | x; right` is `left*; base; right*`. With `x; x` as
    /// a further term, it is the closure of that. The engine can do far more with a closure than
    /// with a fixpoint: keep it up to date, and see that it is an order.
    fn solved_by_closures(&mut self, variable: NodeId, definition: NodeId) -> Option<NodeId> {
        let own_level = self.facts(variable).open;
        let mut base = EMPTY;
        let mut left = EMPTY;
        let mut right = EMPTY;
        let mut is_transitive = false;
        let mut terms = vec![definition];
        let mut seen = FxHashSet::default();
        while let Some(term) = terms.pop() {
            let is_free = |node| self.facts(node).open & own_level == 0;
            match *self.node(term) {
                _ if !seen.insert(term) => {}
                _ if is_free(term) => base = self.union(base, term),
                Node::Union(a, b) => terms.extend([b, a]),
                Node::Sequence(a, b) if a == variable && b == variable => is_transitive = true,
                Node::Sequence(a, b) if b == variable && is_free(a) => left = self.union(left, a),
                Node::Sequence(a, b) if a == variable && is_free(b) => right = self.union(right, b),
                _ => return None,
            }
        }
        let before = self.reflexive_closure(left);
        let after = self.reflexive_closure(right);
        let begun = self.sequence(before, base);
        let path = self.sequence(begun, after);
        Some(if is_transitive {
            self.closure(path)
        } else {
            path
        })
    }

    /// Ends a `let rec`, and gives the value of each variable.
    pub fn close_fixpoint(&mut self, index: usize, definitions: Vec<NodeId>) -> Vec<NodeId> {
        let own_level = 1 << self.fixpoints[index].level;
        let all = self.joined(definitions.iter().copied());
        let is_recursive = all.open & own_level != 0;
        if !is_recursive {
            return definitions;
        }
        if let [variable] = self.fixpoints[index].variables[..]
            && let [definition] = definitions[..]
            && let Some(solution) = self.solved_by_closures(variable, definition)
        {
            return vec![solution];
        }
        self.fixpoints[index].definitions = definitions;

        // The solution depends only on the variables of outer levels. If its own equations are not
        // monotone, it may go either way with any of those.
        let open = all.open & !own_level;
        let is_monotone = all.opposed & own_level == 0;
        let opposed = if is_monotone { all.opposed } else { open };
        let mut solutions = Vec::new();
        for variable in self.fixpoints[index].variables.clone() {
            let facts = NodeFacts {
                open,
                opposed,
                depth: all.depth,
                diagonal: self.is_diagonal(variable),
            };
            solutions.push(self.insert(Node::Solved(variable), facts));
        }
        solutions
    }
}
