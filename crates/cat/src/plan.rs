//! A compiled model.
//!
//! Every value is a relation between events. A set is kept as the identity relation on its members,
//! so that sets and relations share their operations.

use crate::{ModelError, Primitive};
use litmuskit_format::Name;

/// An index into [`Plan::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Its position among the nodes.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Two events, by their numbers in an execution.
pub type Pair = (u16, u16);

/// One operation. Its operands come before it, except through a [`Node::Variable`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Nothing.
    Empty,
    /// Something that the engine supplies.
    Primitive(Primitive),
    /// The events that carry a tag.
    Tag(Name),
    /// Exactly these pairs.
    Literal(Vec<Pair>),
    /// `a | b`
    Union(NodeId, NodeId),
    /// `a & b`
    Intersection(NodeId, NodeId),
    /// `a \ b`
    Difference(NodeId, NodeId),
    /// `a ; b`
    Sequence(NodeId, NodeId),
    /// `A * B`
    Product(NodeId, NodeId),
    /// `a^-1`
    Inverse(NodeId),
    /// `a+`
    Closure(NodeId),
    /// `domain(a)`
    Domain(NodeId),
    /// `range(a)`
    Range(NodeId),
    /// An unknown of the fixpoint at this index, as its equations see it. The second number tells
    /// them apart.
    Variable(usize, usize),
    /// The value that a variable ends with.
    Solved(NodeId),
    /// What was chosen at the choice point at this index.
    Chosen(usize),
}

impl Node {
    /// The nodes that it is computed from. Those of a choice are the choice's.
    pub fn operands(&self) -> impl Iterator<Item = NodeId> + use<> {
        // Going through a copy saves listing the operations twice. A tag or a literal has no
        // operands, and may be dear to copy.
        let mut copy = match self {
            Self::Tag(_) | Self::Literal(_) => Self::Empty,
            _ => self.clone(),
        };
        let mut operands = copy.operands_mut().map(|operand| *operand);
        let first = operands.next();
        let second = operands.next();
        [first, second].into_iter().flatten()
    }

    /// The same, to be changed.
    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        use Node::*;
        let operands = match self {
            Union(a, b)
            | Intersection(a, b)
            | Difference(a, b)
            | Sequence(a, b)
            | Product(a, b) => [Some(a), Some(b)],
            Inverse(a) | Closure(a) | Domain(a) | Range(a) | Solved(a) => [Some(a), None],
            Empty | Primitive(_) | Tag(_) | Literal(_) | Variable(..) | Chosen(_) => [None, None],
        };
        operands.into_iter().flatten()
    }
}

/// A piece of work, in an order in which everything that it needs is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Computes a node from its operands.
    Compute(NodeId),
    /// Solves the fixpoint at this index.
    Solve(usize),
    /// Inside a fixpoint: gives a variable the value of a node.
    Assign(NodeId, NodeId),
}

/// The equations of a `let rec`. The variables start empty, and the body is repeated until none
/// changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fixpoint {
    /// The unknowns.
    pub variables: Vec<NodeId>,
    /// One round.
    pub body: Vec<Task>,
    /// The nodes from outside that it uses.
    pub inputs: Vec<NodeId>,
    /// Whether it can only grow when its variables do.
    pub is_monotone: bool,
}

/// A point at which executions multiply: `with x from ...`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Any strict total order of a set that agrees with a base order.
    Order {
        /// The set.
        set: NodeId,
        /// The base order.
        base: NodeId,
        /// Whether each location's events are ordered apart from the others', as for `co`.
        by_location: bool,
    },
    /// Any one of these.
    OneOf(Vec<NodeId>),
}

impl Choice {
    /// The nodes that say what there is to choose from.
    pub fn inputs(&self) -> Vec<NodeId> {
        match self {
            Self::Order { set, base, .. } => vec![*set, *base],
            Self::OneOf(options) => options.clone(),
        }
    }
}

/// A property of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// It has no cycle.
    Acyclic,
    /// It relates no event to itself.
    Irreflexive,
    /// It relates nothing.
    Empty,
}

/// An axiom, or a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// The property.
    pub test: Test,
    /// Whether the check is that the property fails.
    pub negated: bool,
    /// The relation.
    pub node: NodeId,
    /// What the model calls it, or else its text.
    pub name: Name,
    /// The flag that it raises when it holds. Without one it is an axiom, which every execution
    /// must satisfy.
    pub flag: Option<Name>,
}

/// A name that the model gives a set or a relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The name.
    pub name: Name,
    /// The value.
    pub node: NodeId,
    /// Whether the value is a set.
    pub is_set: bool,
}

/// What the compiler must know of an execution before it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// What a node holds.
    Contents(NodeId),
    /// Which of this many values `with` takes. Each answer is another execution.
    Pick(usize),
}

impl Question {
    /// The answer that takes the first of several values, or says that a set is empty. There is none
    /// if there is no value to take.
    pub fn simplest_answer(self) -> Option<Answer> {
        match self {
            Self::Pick(0) => None,
            Self::Pick(_) => Some(Answer::Pick(0)),
            Self::Contents(_) => Some(Answer::Contents(Vec::new())),
        }
    }
}

/// The answer to a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// The pairs, in order.
    Contents(Vec<Pair>),
    /// The position of the value.
    Pick(usize),
}

/// A place where a model has a choice to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChoicePoint {
    /// What it chooses among.
    pub choice: Choice,
    /// The node that holds what was chosen.
    pub node: NodeId,
}

/// A model with its functions evaluated away.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The operations.
    pub nodes: Vec<Node>,
    /// The order in which to compute them.
    pub tasks: Vec<Task>,
    /// How many of the first nodes the checks, choices and question need. The rest only have names.
    pub(crate) essential_node_count: usize,
    /// How many of the first tasks compute those.
    pub(crate) essential_task_count: usize,
    /// The fixpoints.
    pub fixpoints: Vec<Fixpoint>,
    /// The choice points. A longer plan of the same model starts with the same ones.
    pub choices: Vec<ChoicePoint>,
    /// The axioms and flags, in the model's order.
    pub checks: Vec<Check>,
    /// The top-level names, in the model's order. A later one of the same name replaces an earlier
    /// one.
    pub bindings: Vec<Binding>,
    /// What the model asks pictures to show.
    pub shown: Vec<Binding>,
    /// The tags that the model's enums declare.
    pub declared_tags: Vec<Name>,
    /// The unbound names in definitions that nothing has used.
    pub unused_faults: Vec<ModelError>,
    /// What must be answered to get the rest of the model. A plan without one is complete.
    pub question: Option<Question>,
}

impl Plan {
    /// The nodes that the checks, choices and question need.
    pub fn essential_nodes(&self) -> &[Node] {
        &self.nodes[..self.essential_node_count]
    }

    /// The tasks that compute the [essential nodes](Self::essential_nodes).
    pub fn essential_tasks(&self) -> &[Task] {
        &self.tasks[..self.essential_task_count]
    }

    /// The checks that every execution must satisfy: all but the flags.
    pub fn axioms(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.flag.is_none())
    }

    /// The node of a primitive, if the model uses it.
    pub fn node_of(&self, primitive: Primitive) -> Option<NodeId> {
        let wanted = Node::Primitive(primitive);
        let index = self.nodes.iter().position(|node| *node == wanted)?;
        Some(NodeId(index as u32))
    }

    /// What a name means at the end of the model.
    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings
            .iter()
            .rev()
            .find(|binding| binding.name == name)
    }
}
