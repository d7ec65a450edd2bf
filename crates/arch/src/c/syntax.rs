//! The syntax tree of the C that tests and macro files are written in.

use super::types::CType;
use crate::ir::BinOp;
use litmuskit_format::{Name, Span, ThreadId};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Function {
    pub thread: ThreadId,
    /// Each points to the location of the same name.
    pub parameters: Vec<(CType, Name)>,
    pub body: Vec<Statement>,
    /// The parameters as hashes spell them, and the body as it was written.
    pub signature: String,
    pub text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Statement {
    Expr(Expr),
    Declare(CType, Name, Option<Expr>),
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    /// `while`, `do` and `for`.
    Loop {
        test: Option<Expr>,
        tests_first: bool,
        step: Option<Expr>,
        body: Box<Statement>,
        span: Span,
    },
    Leave(Leave, Span),
    Label(Name, Span),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Leave {
    Break,
    Continue,
    Return,
    Goto(Name),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Expr {
    pub span: Span,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Infix {
    Arithmetic(BinOp),
    /// `a & ~b`, which only macro files name.
    AndNot,
    /// A comparison by `op`, perhaps with its operands swapped, perhaps negated.
    Compare {
        op: BinOp,
        swapped: bool,
        negated: bool,
    },
    And,
    Or,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Form {
    Int(i64),
    Name(Name),
    Deref(Box<Expr>),
    AddressOf(Box<Expr>),
    Cast(CType, Box<Expr>),
    Infix(Infix, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    /// `a = b` or `a op= b`. If `postfix`, as in `a++`, the result is the old value.
    Assign {
        op: Option<Infix>,
        postfix: bool,
        sides: Box<[Expr; 2]>,
    },
    /// A macro or a primitive, with any `{tags}`.
    Call {
        name: Name,
        tags: Vec<Name>,
        arguments: Vec<Expr>,
    },
    /// An operator given as an argument, as in `__atomic_op(X,+,V)`.
    Operator(Infix),
}

impl Expr {
    /// Whether evaluating it may make an event, set a variable or fail.
    pub fn has_effects(&self) -> bool {
        match &self.form {
            Form::Int(_) | Form::Name(_) | Form::Operator(_) => false,
            Form::AddressOf(inner) | Form::Cast(_, inner) => inner.has_effects(),
            Form::Infix(Infix::Arithmetic(BinOp::Div | BinOp::Rem), _) => true,
            Form::Infix(_, sides) => sides.iter().any(Self::has_effects),
            Form::Conditional(parts) => parts.iter().any(Self::has_effects),
            Form::Deref(_) | Form::Assign { .. } | Form::Call { .. } => true,
        }
    }
}

impl Statement {
    /// The jumps in it, but for those that only leave or continue a loop that is in it too.
    pub fn leaves(&self) -> Vec<&Leave> {
        match self {
            Self::Leave(leave, _) => vec![leave],
            Self::Block(body) => body.iter().flat_map(Self::leaves).collect(),
            Self::If(_, then, otherwise) => std::iter::once(then)
                .chain(otherwise)
                .flat_map(|arm| arm.leaves())
                .collect(),
            Self::Loop { body, .. } => body
                .leaves()
                .into_iter()
                .filter(|leave| !matches!(leave, Leave::Break | Leave::Continue))
                .collect(),
            Self::Expr(_) | Self::Declare(..) | Self::Label(..) => Vec::new(),
        }
    }
}
