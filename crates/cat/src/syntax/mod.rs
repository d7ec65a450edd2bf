//! The syntax tree of the cat language.

mod expression;
mod lexer;
mod reach;
mod statement;

pub(crate) use reach::Reach;
pub(crate) use statement::parse;

use crate::Test;
use indexmap::IndexSet;
use litmuskit_format::{Name, Span};
use rustc_hash::FxBuildHasher;

/// An identifier, as an index into [`Symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(u32);

impl Symbol {
    /// The bit that stands for it in a summary of some symbols. Others share that bit.
    pub fn summary_bit(self) -> u128 {
        1 << (self.0 % u128::BITS)
    }
}

/// The identifiers of a model, each once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Symbols(IndexSet<Name, FxBuildHasher>);

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        // Looking it up first saves copying a name that is already known.
        if let Some(index) = self.0.get_index_of(name) {
            return Symbol(index as u32);
        }
        let (index, _) = self.0.insert_full(name.into());
        Symbol(index as u32)
    }

    pub fn name(&self, symbol: Symbol) -> &Name {
        &self.0[symbol.0 as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = Symbol> {
        (0..self.0.len() as u32).map(Symbol)
    }
}

/// One file of a model, parsed.
pub(crate) struct File {
    /// The first word of its header, inside or outside the quotes of a title.
    pub first_word: Option<Name>,
    pub statements: Vec<Statement>,
    /// The variants that it asks about.
    pub variants: Vec<Name>,
}

/// A place in one of a model's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct At {
    /// The number of the file in its model.
    pub file: usize,
    pub span: Span,
}

impl At {
    pub fn contains(self, inner: Self) -> bool {
        let own = self.span.range();
        let other = inner.span.range();
        self.file == inner.file && own.start <= other.start && other.end <= own.end
    }
}

/// An expression, with its place.
#[derive(Debug)]
pub(crate) struct Expr {
    pub at: At,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    /// `a+`
    Closure,
    /// `a*`
    ReflexiveClosure,
    /// `a?`
    Optional,
    /// `a^-1`
    Inverse,
    /// `~a`
    Complement,
    /// `[A]`
    Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// `a | b`
    Union,
    /// `element ++ set`
    Add,
    /// `a ; b`
    Sequence,
    /// `a \ b`
    Difference,
    /// `a & b`
    Intersection,
    /// `A * B`
    Product,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Comparison {
    /// `a = b`
    Equal,
    /// `a subset b`
    Subset,
    /// `a in b`
    Member,
}

/// What sort of expression one is, with its parts.
#[derive(Debug)]
pub(crate) enum Form {
    /// `0`
    Empty,
    /// `_`
    Universe,
    Name(Symbol),
    /// `'name`
    Tag(Name),
    /// `(a, b)`
    Tuple(Vec<Expr>),
    /// `{a, b}`
    Explicit(Vec<Expr>),
    Unary(Unary, Box<Expr>),
    /// Two or more operands of the same operator.
    Chain(Operator, Vec<Expr>),
    /// `function argument`
    Apply {
        function: Box<Expr>,
        argument: Box<Expr>,
    },
    /// `fun parameter -> body`
    Function {
        parameter: Pattern,
        body: Box<Expr>,
    },
    /// `let definitions in body`
    Let {
        definitions: Definitions,
        body: Box<Expr>,
    },
    /// `match subject with || 'tag -> result ... end`
    MatchTag {
        subject: Box<Expr>,
        clauses: Vec<TagClause>,
    },
    MatchSet(Box<SetMatch>),
    /// `try attempt with fallback`
    Try {
        attempt: Box<Expr>,
        fallback: Box<Expr>,
    },
    If(Box<Conditional>),
}

/// `'tag -> result`
#[derive(Debug)]
pub(crate) struct TagClause {
    /// None for `_`, which matches any tag.
    pub tag: Option<Name>,
    pub result: Expr,
}

/// `match set with || {} -> if_empty || element ++ rest -> otherwise end`
#[derive(Debug)]
pub(crate) struct SetMatch {
    pub set: Expr,
    pub if_empty: Expr,
    pub element: Symbol,
    pub rest: Symbol,
    pub otherwise: Expr,
}

/// `if left comparison right then if_true else if_false`
#[derive(Debug)]
pub(crate) struct Conditional {
    pub left: Expr,
    pub comparison: Comparison,
    pub right: Expr,
    pub if_true: Expr,
    pub if_false: Expr,
}

/// The names that a value is bound to.
#[derive(Debug)]
pub(crate) enum Pattern {
    Name(Symbol),
    Tuple(Vec<Symbol>),
}

impl Pattern {
    pub fn names(&self) -> &[Symbol] {
        match self {
            Self::Name(name) => std::slice::from_ref(name),
            Self::Tuple(names) => names,
        }
    }
}

/// `pattern = value`
#[derive(Debug)]
pub(crate) struct Definition {
    pub pattern: Pattern,
    pub value: Expr,
}

/// What one `let` or `let rec` defines: one definition, or several that are joined by `and`.
#[derive(Debug)]
pub(crate) struct Definitions {
    pub recursive: bool,
    pub each: Vec<Definition>,
}

/// One tag of an `enum`.
#[derive(Debug)]
pub(crate) struct DeclaredTag {
    pub tag: Name,
    /// The name of the set of the events that carry it: the tag's, with a capital letter.
    pub set: Symbol,
}

/// An axiom or a flag, with the fields of a [`Check`](crate::Check).
#[derive(Debug)]
pub(crate) struct CheckStatement {
    pub test: Test,
    pub negated: bool,
    pub subject: Expr,
    pub name: Name,
    pub flag: Option<Name>,
}

#[derive(Debug)]
pub(crate) enum Statement {
    Let(Definitions),
    Check(CheckStatement),
    /// `enum name = 'a || 'b`
    Enum {
        name: Symbol,
        tags: Vec<DeclaredTag>,
    },
    /// `procedure name parameter = body end`
    Procedure {
        name: Symbol,
        parameter: Pattern,
        body: Vec<Statement>,
    },
    /// `call procedure argument`
    Call {
        procedure: Expr,
        argument: Expr,
        name: Option<Name>,
    },
    /// `show subject as name`
    Show {
        subject: Expr,
        name: Name,
    },
    Unshow(Name),
    /// `forall name in set do body end`
    Forall {
        name: Symbol,
        set: Expr,
        body: Vec<Statement>,
    },
    /// `with name from set`
    With {
        name: Symbol,
        set: Expr,
    },
    /// Statements in the enclosing scope: the chosen side of an `if`, or what an `include` stood
    /// for.
    Block(Vec<Statement>),
    /// `include "name"`, until its file has been read.
    Include {
        name: Name,
        at: At,
    },
}
