//! The syntax tree of the C that tests and macro files are written in.

use super::types::CType;
use crate::ir::BinOp;
use litmuskit_format::{Name, Span, ThreadId};

/// The code of one thread.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Function {
    pub thread: ThreadId,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
    /// The parameters, as hashes spell them.
    pub signature: String,
    /// The body as it was written, without its braces.
    pub text: String,
}

/// A function's parameter, which points to the location of the same name.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Parameter {
    pub ty: CType,
    pub name: Name,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Statement {
    Expr(Expr),
    /// The declaration of one variable.
    Declare {
        ty: CType,
        name: Name,
        initial: Option<Expr>,
    },
    Block(Vec<Statement>),
    If(If),
    Loop(Loop),
    Jump(Jump, Span),
    Label(Name, Span),
}

/// `if (test) then else otherwise`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct If {
    pub test: Expr,
    pub then: Box<Statement>,
    pub otherwise: Option<Box<Statement>>,
}

/// `while`, `do` or `for`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Loop {
    /// The condition of a `while` or a `for`, which is tested before each round.
    pub test_before: Option<Expr>,
    pub body: Box<Statement>,
    /// The third clause of a `for`.
    pub step: Option<Expr>,
    /// The condition of a `do`, which is tested after each round.
    pub test_after: Option<Expr>,
    /// The span of its keyword.
    pub span: Span,
}

/// A statement that goes on somewhere else.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
    Goto(Name),
}

/// An expression, and where it is written.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Expr {
    pub span: Span,
    pub form: Form,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Infix {
    /// An operation as it is done on signed operands.
    Arithmetic(BinOp),
    /// `a & ~b`, which only macro files name.
    AndNot,
    Compare(Comparison),
    /// `&&`.
    And,
    /// `||`.
    Or,
}

impl Infix {
    pub const ADD: Self = Self::Arithmetic(BinOp::Add);
    pub const SUB: Self = Self::Arithmetic(BinOp::Sub);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// What an expression is. `-a`, `~a`, `!a` and `a[i]` are written with the other forms.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Form {
    Int(i64),
    Name(Name),
    /// `*a`.
    Deref(Box<Expr>),
    /// `&a`.
    AddressOf(Box<Expr>),
    Cast(CType, Box<Expr>),
    /// An operator, with its left and right operands.
    Infix(Infix, Box<[Expr; 2]>),
    /// `test ? then : otherwise`, with its parts in that order.
    Conditional(Box<[Expr; 3]>),
    Assign(Box<Assignment>),
    /// A macro or a primitive, with any `{tags}`.
    Call {
        name: Name,
        tags: Vec<Name>,
        arguments: Vec<Expr>,
    },
    /// An operator given as an argument, as in `__atomic_op(X,+,V)`.
    Operator(Infix),
}

/// `target = source`, or `target op= source`. `++a` is `a += 1`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Assignment {
    pub target: Expr,
    pub op: Option<Infix>,
    pub source: Expr,
    /// Whether its own value is what the target held before, as that of `a++` is.
    pub gives_old_value: bool,
}

impl Form {
    /// `left op right`.
    pub fn infix(op: Infix, left: Expr, right: Expr) -> Self {
        Self::Infix(op, Box::new([left, right]))
    }

    /// This as an expression that is written at `span`.
    pub fn at(self, span: Span) -> Expr {
        Expr { span, form: self }
    }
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
            Form::Deref(_) | Form::Assign(_) | Form::Call { .. } => true,
        }
    }
}

impl Statement {
    /// The jumps in it, but for those that only leave or continue a loop that is in it too.
    fn jumps(&self) -> Vec<&Jump> {
        match self {
            Self::Jump(jump, _) => vec![jump],
            Self::Block(body) => body.iter().flat_map(Self::jumps).collect(),
            Self::If(choice) => choice.jumps(),
            Self::Loop(inner) => {
                let mut jumps = inner.body.jumps();
                jumps.retain(|jump| !matches!(jump, Jump::Break | Jump::Continue));
                jumps
            }
            Self::Expr(_) | Self::Declare { .. } | Self::Label(..) => Vec::new(),
        }
    }
}

impl If {
    /// The [jumps](Statement::jumps) of both its arms, in order.
    pub fn jumps(&self) -> Vec<&Jump> {
        let mut jumps = self.then.jumps();
        if let Some(otherwise) = &self.otherwise {
            jumps.extend(otherwise.jumps());
        }
        jumps
    }
}
