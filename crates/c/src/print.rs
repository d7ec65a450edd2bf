//! Writes an expression again, with its macros expanded, to name what an access is to.

use crate::syntax::{Expr, Form, Infix, Prefix};
use std::fmt::{self, Display, Formatter};

impl Prefix {
    /// How it is written.
    pub fn token(self) -> &'static str {
        match self {
            Self::Deref => "*",
            Self::AddressOf => "&",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Invert => "~",
            Self::Not => "!",
        }
    }
}

impl Infix {
    /// How it is written.
    pub fn token(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::AndNot => "&~",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::And => "&&",
            Self::Or => "||",
        }
    }
}

/// An operand, in brackets if it has an operator of its own between two others.
struct Operand<'a>(&'a Expr);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.form {
            Form::Infix(..) | Form::Conditional(_) | Form::Assign(_) => write!(f, "({})", self.0),
            _ => self.0.fmt(f),
        }
    }
}

/// What an index or a member is taken of, in brackets if it has any operator before it.
struct Whole<'a>(&'a Expr);

impl Display for Whole<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.form {
            Form::Prefix(..) => write!(f, "({})", self.0),
            _ => Operand(self.0).fmt(f),
        }
    }
}

/// Casts are left out, and `...` stands for what would not help to name a place.
impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Number(number) => number.bits.fmt(f),
            Form::Name(identifier) => f.write_str(&identifier.name),
            Form::Prefix(op, operand) => write!(f, "{}{}", op.token(), Operand(operand)),
            Form::Infix(op, sides) => {
                let [left, right] = sides.each_ref().map(Operand);
                write!(f, "{left} {} {right}", op.token())
            }
            Form::Index(parts) => write!(f, "{}[{}]", Whole(&parts[0]), parts[1]),
            Form::Member(member) => {
                let arrow = if member.is_through_pointer { "->" } else { "." };
                write!(f, "{}{arrow}{}", Whole(&member.of), member.name)
            }
            Form::Cast(_, operand) => Operand(operand).fmt(f),
            Form::Call(call) => write!(f, "{}(...)", Whole(&call.callee)),
            _ => f.write_str("..."),
        }
    }
}
