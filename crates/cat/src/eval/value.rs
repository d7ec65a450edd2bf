//! The values of the cat language at compile time, and the scopes that name them.

use super::builtin::Builtin;
use crate::syntax::{At, Definitions, Expr, Pattern, Statement, Symbol};
use crate::{Choice, NodeId};
use litmuskit_format::Name;
use std::rc::Rc;

/// What a node of the graph stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Set,
    Relation,
    /// Either will do: `0`, `{}`, or a variable of `let rec` whose kind is being worked out.
    Either,
}

#[derive(Clone)]
pub(super) enum Value<'m> {
    Node(Kind, NodeId),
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
    Procedure(&'m Pattern, &'m [Statement], Scope<'m>),
    /// What a definition with this unbound name in it stands for. Using it is the fault.
    Unbound(At, Name),
}

pub(super) struct Function<'m> {
    pub parameter: &'m Pattern,
    pub body: &'m Expr,
    pub scope: Scope<'m>,
    /// The `let rec` that defines it, whose names its body sees.
    pub siblings: Option<&'m Definitions>,
}

impl Value<'_> {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Node(Kind::Set, _) => "a set of events",
            Self::Node(Kind::Relation, _) => "a relation",
            Self::Node(Kind::Either, _) => "empty",
            Self::Event(_) => "an event",
            Self::Tag(_) => "a tag",
            Self::Tuple(_) => "a tuple",
            Self::Values(_) | Self::Lazy(_) => "a set of values",
            Self::Function(_) | Self::Builtin(_) | Self::Mapping(_) => "a function",
            Self::Procedure(..) => "a procedure",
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

/// Names and their values, the newest first.
#[derive(Clone, Default)]
pub(super) struct Scope<'m>(Option<Rc<(Symbol, Value<'m>, Scope<'m>)>>);

impl<'m> Scope<'m> {
    pub fn bind(&mut self, name: Symbol, value: Value<'m>) {
        self.0 = Some(Rc::new((name, value, Scope(self.0.take()))));
    }

    pub fn get(&self, name: Symbol) -> Option<&Value<'m>> {
        let mut entries = std::iter::successors(self.0.as_deref(), |entry| entry.2.0.as_deref());
        entries.find(|entry| entry.0 == name).map(|entry| &entry.1)
    }
}

impl Drop for Scope<'_> {
    /// Frees the list in a loop, since recursion over a long one would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some((_, _, mut rest)) = next.and_then(Rc::into_inner) {
            next = rest.0.take();
        }
    }
}
