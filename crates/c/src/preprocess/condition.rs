//! Works out the condition of an `#if`.

use super::Preprocessor;
use super::macros::made_token;
use crate::Result;
use crate::lex::{Token, TokenKind};
use crate::parse::Parser;
use crate::syntax::{Expr, Form, Infix, Prefix};
use litmuskit_format::{Span, Syntax};

/// The operators that ask about the compiler. Nothing that they can name is here.
const QUESTIONS: [&str; 5] = [
    "__has_attribute",
    "__has_builtin",
    "__has_extension",
    "__has_feature",
    "__has_include",
];

/// A value in a condition, where every integer has 64 bits.
#[derive(Clone, Copy)]
struct Integer {
    bits: i64,
    is_unsigned: bool,
}

impl Integer {
    fn truth(holds: bool) -> Self {
        Self {
            bits: holds.into(),
            is_unsigned: false,
        }
    }

    /// Its value, taken as unsigned or not.
    fn value(self, is_unsigned: bool) -> i128 {
        if is_unsigned {
            (self.bits as u64).into()
        } else {
            self.bits.into()
        }
    }
}

impl Preprocessor<'_> {
    /// Whether the `operands` of an `#if` or an `#elif` are not 0.
    pub(super) fn condition(&mut self, directive: &Token, operands: &[Token]) -> Result<bool> {
        let mut tokens = Vec::new();
        let mut rest = operands;
        while let Some(first) = rest.split_off_first() {
            if first.is("defined") {
                let is_defined = self.is_defined(take_operand(first, &mut rest)?);
                tokens.push(made_token(
                    if is_defined { "1" } else { "0" },
                    first,
                    first.span,
                )?);
            } else if QUESTIONS.contains(&first.text.as_str()) {
                take_operand(first, &mut rest)?;
                tokens.push(made_token("0", first, first.span)?);
            } else {
                tokens.push(first.clone());
            }
        }
        let mut tokens = self.expand_alone(tokens, directive.span)?;
        // A name that is no macro stands for 0.
        for word in tokens.iter_mut().filter(|token| token.is_word()) {
            let digit = if word.is("true") { "1" } else { "0" };
            *word = made_token(digit, word, word.span)?;
        }
        // Every number is long here, so that `0x80000000` is signed.
        for token in &mut tokens {
            if token.kind == TokenKind::Number && !token.text.contains(['l', 'L']) {
                token.text = format!("{}L", token.text).into();
            }
        }
        let end = operands.last().unwrap_or(directive).span;
        let expr = Parser::new(&tokens, end, |_| false).whole_expression()?;
        Ok(evaluate(&expr)?.bits != 0)
    }
}

/// Reads the name after an `operator`, or else the brackets there, and gives the first token in them.
fn take_operand<'t>(operator: &Token, rest: &mut &'t [Token]) -> Result<&'t Token> {
    let tokens = *rest;
    let close = tokens.iter().position(|token| token.is(")"));
    match (tokens, close) {
        ([name, after @ ..], _) if name.is_word() => {
            *rest = after;
            Ok(name)
        }
        ([open, name, ..], Some(close @ 2..)) if open.is("(") => {
            *rest = &tokens[close + 1..];
            Ok(name)
        }
        _ => {
            let rule = format!("`{}` needs a name", operator.text);
            Err(operator.span.error(Syntax::invalid(rule)))
        }
    }
}

fn evaluate(expr: &Expr) -> Result<Integer> {
    let holds = |operand| Ok(evaluate(operand)?.bits != 0);
    match &expr.form {
        Form::Number(number) => Ok(Integer {
            bits: number.bits,
            is_unsigned: !number.ty.is_signed,
        }),
        Form::Prefix(Prefix::Not, operand) => Ok(Integer::truth(!holds(operand)?)),
        Form::Prefix(op @ (Prefix::Plus | Prefix::Minus | Prefix::Invert), operand) => {
            let operand = evaluate(operand)?;
            let bits = match op {
                Prefix::Minus => operand.bits.wrapping_neg(),
                Prefix::Invert => !operand.bits,
                _ => operand.bits,
            };
            Ok(Integer { bits, ..operand })
        }
        Form::Infix(Infix::And, sides) => {
            Ok(Integer::truth(holds(&sides[0])? && holds(&sides[1])?))
        }
        Form::Infix(Infix::Or, sides) => Ok(Integer::truth(holds(&sides[0])? || holds(&sides[1])?)),
        Form::Infix(op, sides) => apply(*op, evaluate(&sides[0])?, evaluate(&sides[1])?, expr.span),
        Form::Conditional(parts) => {
            let [test, then, otherwise] = &**parts;
            let chosen = if holds(test)? { then } else { otherwise };
            Ok(Integer {
                bits: evaluate(chosen)?.bits,
                is_unsigned: is_unsigned(expr),
            })
        }
        _ => Err(expr
            .span
            .error(Syntax::invalid("`#if` cannot work this out"))),
    }
}

/// Whether an expression is unsigned. That counts even where it is not evaluated.
fn is_unsigned(expr: &Expr) -> bool {
    match &expr.form {
        Form::Number(number) => !number.ty.is_signed,
        Form::Prefix(Prefix::Plus | Prefix::Minus | Prefix::Invert, operand) => {
            is_unsigned(operand)
        }
        Form::Infix(Infix::ShiftLeft | Infix::ShiftRight, sides) => is_unsigned(&sides[0]),
        Form::Infix(
            Infix::Add
            | Infix::Sub
            | Infix::Mul
            | Infix::Div
            | Infix::Rem
            | Infix::BitAnd
            | Infix::BitOr
            | Infix::BitXor,
            sides,
        ) => sides.iter().any(is_unsigned),
        Form::Conditional(parts) => parts[1..].iter().any(is_unsigned),
        _ => false,
    }
}

fn apply(op: Infix, left: Integer, right: Integer, span: Span) -> Result<Integer> {
    let is_shift = matches!(op, Infix::ShiftLeft | Infix::ShiftRight);
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !is_shift);
    let left = left.value(is_unsigned);
    let right = right.value(is_unsigned);
    let exact = match op {
        Infix::Div | Infix::Rem if right == 0 => {
            return Err(span.error(Syntax::invalid("this divides by zero")));
        }
        Infix::Add => left + right,
        Infix::Sub => left - right,
        Infix::Mul => left.wrapping_mul(right),
        Infix::Div => left / right,
        Infix::Rem => left % right,
        Infix::ShiftLeft => left.wrapping_shl(right as u32),
        Infix::ShiftRight => left.wrapping_shr(right as u32),
        Infix::BitAnd => left & right,
        Infix::BitOr => left | right,
        Infix::BitXor => left ^ right,
        Infix::Equal => return Ok(Integer::truth(left == right)),
        Infix::NotEqual => return Ok(Integer::truth(left != right)),
        Infix::Less => return Ok(Integer::truth(left < right)),
        Infix::LessOrEqual => return Ok(Integer::truth(left <= right)),
        Infix::Greater => return Ok(Integer::truth(left > right)),
        Infix::GreaterOrEqual => return Ok(Integer::truth(left >= right)),
        Infix::AndNot | Infix::And | Infix::Or => unreachable!("these are no arithmetic of `#if`"),
    };
    Ok(Integer {
        bits: exact as i64,
        is_unsigned,
    })
}
