//! The values of the cat language at compile time, and the scopes that name them.

use super::builtin::Builtin;
use crate::graph::EMPTY;
use crate::syntax::{At, Definitions, Expr, Pattern, Statement, Symbol};
use crate::{Choice, NodeId, Pair};
use litmuskit_format::Name;
use std::rc::Rc;

/// How many entries of a scope are summarised together.
const MOST_IN_GROUP: u32 = 16;

/// What a node of the graph stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeKind {
    Set,
    Relation,
    /// Either will do: `0`, `{}`, or a variable of `let rec` whose kind is being worked out.
    Either,
}

impl NodeKind {
    /// The kind that is both this and another, if there is one.
    pub fn unify(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Either, kind) | (kind, Self::Either) => Some(kind),
            _ if self == other => Some(self),
            _ => None,
        }
    }
}

/// A set of events or a relation: a node of the graph, and which of the two it stands for.
#[derive(Clone, Copy)]
pub(super) struct TypedNode {
    pub kind: NodeKind,
    pub node: NodeId,
}

/// A value of the model `'m`.
#[derive(Clone)]
pub(super) enum Value<'m> {
    /// A set of events or a relation, whose contents depend on the execution.
    Node(NodeKind, NodeId),
    /// An event of the execution at hand, by its number.
    Event(u16),
    Tag(Name),
    Tuple(Rc<[Value<'m>]>),
    /// A set, not empty, of anything but events and pairs of them.
    Values(Rc<[Value<'m>]>),
    /// The set of all unions of one pick from each choice, which `with` explores without listing
    /// it.
    Lazy(Rc<[Choice]>),
    Function(Rc<Function<'m>>),
    Builtin(Builtin),
    /// `map`, given its function.
    Mapping(Rc<Value<'m>>),
    Procedure(Procedure<'m>),
    /// What a definition with this unbound name in it stands for. Using it is the fault.
    Unbound(At, Name),
}

#[derive(Clone)]
pub(super) struct Procedure<'m> {
    pub parameter: &'m Pattern,
    pub body: &'m [Statement],
    /// The names that were in sight where it was defined.
    pub scope: NameScope<'m>,
}

pub(super) struct Function<'m> {
    pub parameter: &'m Pattern,
    pub body: &'m Expr,
    /// The names that were in sight where it was defined.
    pub scope: NameScope<'m>,
    /// The `let rec` that defines it, whose names its body sees.
    pub siblings: Option<&'m Definitions>,
}

impl Value<'_> {
    /// `0` or `{}`.
    pub const EMPTY: Self = Self::Node(NodeKind::Either, EMPTY);

    pub fn set(node: NodeId) -> Self {
        Self::Node(NodeKind::Set, node)
    }

    pub fn relation(node: NodeId) -> Self {
        Self::Node(NodeKind::Relation, node)
    }

    /// The two events of a pair of them.
    pub fn as_pair(&self) -> Option<Pair> {
        let Self::Tuple(parts) = self else {
            return None;
        };
        match parts[..] {
            [Self::Event(a), Self::Event(b)] => Some((a, b)),
            _ => None,
        }
    }

    /// Whether it is an element of a set of events, or of a relation.
    pub fn is_elementary(&self) -> bool {
        matches!(self, Self::Event(_)) || self.as_pair().is_some()
    }

    /// Whether it is a set of anything but events and pairs of them.
    pub fn is_set_of_values(&self) -> bool {
        matches!(self, Self::Values(_) | Self::Lazy(_))
    }

    /// Whether it is a set of any sort.
    pub fn has_elements(&self) -> bool {
        matches!(self, Self::Node(..)) || self.is_set_of_values()
    }

    /// Its type, as messages name it.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Node(NodeKind::Set, _) => "a set of events",
            Self::Node(NodeKind::Relation, _) => "a relation",
            Self::Node(NodeKind::Either, _) => "empty",
            Self::Event(_) => "an event",
            Self::Tag(_) => "a tag",
            Self::Tuple(_) => "a tuple",
            Self::Values(_) | Self::Lazy(_) => "a set of values",
            Self::Function(_) | Self::Builtin(_) | Self::Mapping(_) => "a function",
            Self::Procedure(_) => "a procedure",
            Self::Unbound(..) => "undefined",
        }
    }

    /// Whether the two are the same whatever the execution.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Node(_, a), Self::Node(_, b)) => a == b,
            (Self::Event(a), Self::Event(b)) => a == b,
            (Self::Tag(a), Self::Tag(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is(b))
            }
            (Self::Values(a), Self::Values(b)) => {
                a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.is(b)))
            }
            (Self::Lazy(a), Self::Lazy(b)) => a == b,
            _ => false,
        }
    }
}

/// Names and their values, as a list with the newest first. Scopes share their older entries, so
/// they are cheap to clone.
#[derive(Clone, Default)]
pub(super) struct NameScope<'m>(Option<Rc<NameScopeEntry<'m>>>);

struct NameScopeEntry<'m> {
    name: Symbol,
    value: Value<'m>,
    older: NameScope<'m>,
    group: Group<'m>,
}

/// An entry and a few that come just before it. A large model has a thousand names in sight, so a
/// look-up passes over each group that cannot have the one it wants.
#[derive(Clone, Default)]
struct Group<'m> {
    entries: u32,
    /// The [bits](Symbol::summary_bit) of their names.
    summary: u128,
    /// The scope without them.
    before: NameScope<'m>,
}

impl<'m> NameScope<'m> {
    pub fn bind(&mut self, name: Symbol, value: Value<'m>) {
        let older = NameScope(self.0.take());
        let mut group = match &older.0 {
            Some(entry) if entry.group.entries < MOST_IN_GROUP => entry.group.clone(),
            _ => Group {
                before: older.clone(),
                ..Group::default()
            },
        };
        group.entries += 1;
        group.summary |= name.summary_bit();
        self.0 = Some(Rc::new(NameScopeEntry {
            name,
            value,
            older,
            group,
        }));
    }

    pub fn get(&self, name: Symbol) -> Option<&Value<'m>> {
        let mut entry = self.0.as_deref()?;
        let bit = name.summary_bit();
        while entry.name != name {
            let may_be_in_group = entry.group.summary & bit != 0;
            let rest = if may_be_in_group {
                &entry.older
            } else {
                &entry.group.before
            };
            entry = rest.0.as_deref()?;
        }
        Some(&entry.value)
    }
}

impl Drop for NameScope<'_> {
    /// Frees the list in a loop, since recursion over a long one would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut entry) = next.and_then(Rc::into_inner) {
            next = entry.older.0.take();
        }
    }
}
