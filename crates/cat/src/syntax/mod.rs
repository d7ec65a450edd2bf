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

#[derive(Debug, Default)]
pub(crate) struct Symbols(IndexSet<Name, FxBuildHasher>);

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        Symbol(
            self.0
                .get_index_of(name)
                .unwrap_or_else(|| self.0.insert_full(name.into()).0) as u32,
        )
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
#[derive(Clone, Copy, Debug)]
pub(crate) struct At {
    pub file: usize,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub at: At,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Closure,
    ReflexiveClosure,
    Optional,
    Inverse,
    Complement,
    Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Union,
    Add,
    Sequence,
    Difference,
    Intersection,
    Product,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Comparison {
    Equal,
    Subset,
    Member,
}

#[derive(Debug)]
pub(crate) enum Form {
    Empty,
    Universe,
    Name(Symbol),
    Tag(Name),
    Tuple(Vec<Expr>),
    Explicit(Vec<Expr>),
    Unary(Unary, Box<Expr>),
    /// Two or more operands of the same operator.
    Chain(Operator, Vec<Expr>),
    Apply(Box<[Expr; 2]>),
    Function(Pattern, Box<Expr>),
    Let(Definitions, Box<Expr>),
    MatchTag(Box<Expr>, Vec<(Option<Name>, Expr)>),
    /// The set, the result if it is empty, and the result in terms of an element and the rest.
    MatchSet(Box<[Expr; 3]>, [Symbol; 2]),
    Try(Box<[Expr; 2]>),
    /// The two sides of the comparison, then the two results.
    If(Comparison, Box<[Expr; 4]>),
}

#[derive(Debug)]
pub(crate) enum Pattern {
    Name(Symbol),
    Tuple(Vec<Symbol>),
}

#[derive(Debug)]
pub(crate) struct Definitions {
    pub recursive: bool,
    pub each: Vec<(Pattern, Expr)>,
}

#[derive(Debug)]
pub(crate) enum Statement {
    Let(Definitions),
    Check {
        test: Test,
        negated: bool,
        subject: Expr,
        name: Name,
        flag: Option<Name>,
    },
    /// The enum's name, and each tag with the name of its set of events.
    Enum(Symbol, Vec<(Name, Symbol)>),
    Procedure(Symbol, Pattern, Vec<Statement>),
    Call(Expr, Expr),
    Show(Expr, Name),
    Unshow(Name),
    Forall(Symbol, Expr, Vec<Statement>),
    With(Symbol, Expr),
    /// Statements in the enclosing scope: the chosen side of an `if`, or what an `include` stood
    /// for.
    Block(Vec<Statement>),
    Include(Name, At),
}
