//! Reads C expressions, by precedence climbing.

use super::Result;
use super::declarator::Declarator;
use crate::c::syntax::{Assignment, Comparison, Expr, Form, Infix};
use crate::c::types::CType;
use crate::ir::{BinOp, Width};
use litmuskit_format::{Name, Scanner, Syntax};

/// An infix operator as it is written.
#[derive(Clone, Copy)]
struct Operator {
    token: &'static str,
    /// How tightly it binds: the higher, the tighter.
    binding: u8,
    op: Infix,
}

/// The binding of the operator that binds least.
const LOOSEST: u8 = 1;

/// The infix operators. Each comes before any that it starts with, since the first match is taken.
const OPERATORS: [Operator; 18] = [
    Operator::new("||", LOOSEST, Infix::Or),
    Operator::new("&&", 2, Infix::And),
    Operator::new("|", 3, Infix::Arithmetic(BinOp::Or)),
    Operator::new("^", 4, Infix::Arithmetic(BinOp::Xor)),
    Operator::new("&", 5, Infix::Arithmetic(BinOp::And)),
    Operator::new("==", 6, Infix::Compare(Comparison::Equal)),
    Operator::new("!=", 6, Infix::Compare(Comparison::NotEqual)),
    Operator::new("<<", 8, Infix::Arithmetic(BinOp::ShiftLeft)),
    Operator::new(">>", 8, Infix::Arithmetic(BinOp::ShiftRightSigned)),
    Operator::new("<=", 7, Infix::Compare(Comparison::LessOrEqual)),
    Operator::new(">=", 7, Infix::Compare(Comparison::GreaterOrEqual)),
    Operator::new("<", 7, Infix::Compare(Comparison::Less)),
    Operator::new(">", 7, Infix::Compare(Comparison::Greater)),
    Operator::new("+", 9, Infix::ADD),
    Operator::new("-", 9, Infix::SUB),
    Operator::new("*", 10, Infix::Arithmetic(BinOp::Mul)),
    Operator::new("/", 10, Infix::Arithmetic(BinOp::Div)),
    Operator::new("%", 10, Infix::Arithmetic(BinOp::Rem)),
];

impl Operator {
    const fn new(token: &'static str, binding: u8, op: Infix) -> Self {
        Self { token, binding, op }
    }

    /// The operator that comes next, which is not consumed.
    fn peek(text: &mut Scanner) -> Option<Self> {
        text.peek();
        let rest = text.rest();
        OPERATORS
            .iter()
            .find(|operator| rest.starts_with(operator.token))
            .copied()
    }

    /// Whether this operator, which comes next, is the start of an assignment such as `+=`.
    fn starts_assignment(self, text: &Scanner) -> bool {
        let after = &text.rest()[self.token.len()..];
        matches!(self.op, Infix::Arithmetic(_)) && after.starts_with('=')
    }
}

/// Reads an expression in round brackets.
pub(super) fn bracketed(text: &mut Scanner) -> Result<Expr> {
    text.expect("(")?;
    expression_before(text, ")")
}

/// Reads an expression, and then `close`.
pub(super) fn expression_before(text: &mut Scanner, close: &str) -> Result<Expr> {
    let expr = expression(text)?;
    text.expect(close)?;
    Ok(expr)
}

/// Reads a whole expression, which may be a conditional or an assignment.
pub(in crate::c) fn expression(text: &mut Scanner) -> Result<Expr> {
    text.nested(|text| {
        let start = text.start();
        let left = infix(text, LOOSEST)?;
        if text.eat("?") {
            let then = expression_before(text, ":")?;
            let otherwise = expression(text)?;
            let form = Form::Conditional(Box::new([left, then, otherwise]));
            return Ok(form.at(text.since(start)));
        }
        let op = assignment_operator(text);
        if !text.eat("=") {
            return Ok(left);
        }
        let source = expression(text)?;
        let assignment = Assignment {
            target: left,
            op,
            source,
            gives_old_value: false,
        };
        Ok(Form::Assign(Box::new(assignment)).at(text.since(start)))
    })
}

/// Reads the `+` of `+=` or its like, if that comes next.
fn assignment_operator(text: &mut Scanner) -> Option<Infix> {
    let operator = Operator::peek(text)?;
    if !operator.starts_assignment(text) {
        return None;
    }
    text.eat(operator.token);
    Some(operator.op)
}

/// Reads operands joined by operators that bind at least as tightly as `loosest`.
fn infix(text: &mut Scanner, loosest: u8) -> Result<Expr> {
    let start = text.start();
    let mut left = prefix(text)?;
    while let Some(operator) = Operator::peek(text)
        && operator.binding >= loosest
        && !operator.starts_assignment(text)
    {
        text.eat(operator.token);
        text.deepen()?;
        // Only tighter operators join the right side, so equal ones group from the left.
        let right = infix(text, operator.binding + 1)?;
        left = Form::infix(operator.op, left, right).at(text.since(start));
    }
    Ok(left)
}

/// Reads `++` or `--`, if one comes next, and gives the operator that it applies.
fn increment(text: &mut Scanner) -> Option<Infix> {
    if text.eat("++") {
        Some(Infix::ADD)
    } else if text.eat("--") {
        Some(Infix::SUB)
    } else {
        None
    }
}

/// Reads an operand with any prefix operators and casts.
fn prefix(text: &mut Scanner) -> Result<Expr> {
    text.nested(|text| {
        let start = text.start();
        let operator_span = text.here();
        let int = |value| Form::Int(value).at(operator_span);
        let form = if let Some(op) = increment(text) {
            let target = prefix(text)?;
            Form::Assign(Box::new(Assignment {
                target,
                op: Some(op),
                source: int(1),
                gives_old_value: false,
            }))
        } else if text.eat("*") {
            Form::Deref(Box::new(prefix(text)?))
        } else if text.eat("&") {
            Form::AddressOf(Box::new(prefix(text)?))
        } else if text.eat("-") {
            Form::infix(Infix::SUB, int(0), prefix(text)?)
        } else if text.eat("~") {
            Form::infix(Infix::Arithmetic(BinOp::Xor), prefix(text)?, int(-1))
        } else if text.eat("!") {
            Form::infix(Infix::Compare(Comparison::Equal), prefix(text)?, int(0))
        } else if text.eat("+") {
            return prefix(text);
        } else if let Some(ty) = cast(text)? {
            Form::Cast(ty, Box::new(prefix(text)?))
        } else {
            return postfix(text);
        };
        Ok(form.at(text.since(start)))
    })
}

/// Reads a type in brackets, if one comes next.
fn cast(text: &mut Scanner) -> Result<Option<CType>> {
    let mut ahead = text.clone();
    if !ahead.eat("(") {
        return Ok(None);
    }
    let Some(base) = Declarator::parse(&mut ahead)? else {
        return Ok(None);
    };
    let ty = base.with_stars(&mut ahead).ty;
    ahead.expect(")")?;
    *text = ahead;
    Ok(Some(ty))
}

/// Reads an operand with any indices and postfix operators.
fn postfix(text: &mut Scanner) -> Result<Expr> {
    let start = text.start();
    let mut operand = primary(text)?;
    loop {
        let form = if text.eat("[") {
            let index = expression_before(text, "]")?;
            let address = Form::infix(Infix::ADD, operand, index).at(text.since(start));
            Form::Deref(Box::new(address))
        } else if let Some(op) = increment(text) {
            let one = Form::Int(1).at(operand.span);
            Form::Assign(Box::new(Assignment {
                target: operand,
                op: Some(op),
                source: one,
                gives_old_value: true,
            }))
        } else if text.sees("->") || text.sees(".") {
            return Err(text.unsupported("the members of structures"));
        } else {
            return Ok(operand);
        };
        text.deepen()?;
        operand = form.at(text.since(start));
    }
}

/// Reads an expression in brackets, a number, a name or a call.
fn primary(text: &mut Scanner) -> Result<Expr> {
    let start = text.start();
    if text.sees("(") {
        return bracketed(text);
    }
    let form = if text.sees_integer() {
        number(text)?
    } else {
        name_or_call(text)?
    };
    Ok(form.at(text.since(start)))
}

fn name_or_call(text: &mut Scanner) -> Result<Form> {
    let name = Name::from(text.expect_word("an expression")?);
    let tags = if name.starts_with("__") {
        tags(text)?
    } else {
        Vec::new()
    };
    // A primitive with tags needs no brackets, as in `__fence{mb}`.
    if !text.sees("(") && tags.is_empty() {
        return Ok(Form::Name(name));
    }
    let arguments = arguments(text)?;
    Ok(Form::Call {
        name,
        tags,
        arguments,
    })
}

/// Reads a primitive's tags in braces, if they come next.
fn tags(text: &mut Scanner) -> Result<Vec<Name>> {
    let mut tags = Vec::new();
    if !text.eat("{") {
        return Ok(tags);
    }
    while !text.eat("}") {
        let tag = text.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if tag.is_empty() {
            return Err(text.expected("a tag"));
        }
        tags.push(tag.into());
        text.eat(",");
    }
    Ok(tags)
}

/// Reads a call's arguments in brackets, if they come next.
fn arguments(text: &mut Scanner) -> Result<Vec<Expr>> {
    let mut arguments = Vec::new();
    if !text.eat("(") {
        return Ok(arguments);
    }
    while !text.eat(")") {
        if !arguments.is_empty() && !text.eat(",") {
            return Err(text.expected("`,` or `)`"));
        }
        let span = text.here();
        let argument = match text.attempt(operator_argument) {
            Some(op) => Form::Operator(op).at(span),
            None => expression(text)?,
        };
        arguments.push(argument);
    }
    Ok(arguments)
}

/// Reads an operator that is a whole argument, as in `__atomic_op(X,+,V)`.
fn operator_argument(text: &mut Scanner) -> Option<Infix> {
    let op = if text.eat("&~") {
        Infix::AndNot
    } else {
        let operator = Operator::peek(text)?;
        text.eat(operator.token);
        operator.op
    };
    text.sees(",").then_some(op)
}

/// Reads a number. One whose type is not `int` becomes a cast to its type.
fn number(text: &mut Scanner) -> Result<Form> {
    let start = text.start();
    let mut value = text.integer()?;
    let span = text.since(start);
    let written = text.slice(span).to_ascii_lowercase();
    let digits = written.trim_end_matches(['u', 'l']);
    let suffix = &written[digits.len()..];
    // The scanner has taken an octal number for a decimal one.
    let is_octal = digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_octal {
        let rule = "a number that starts with 0 is octal";
        value = i128::from_str_radix(digits, 8).map_err(|_| span.error(Syntax::invalid(rule)))?;
    }
    let number = Form::Int(value as i64);
    match type_of_number(value, digits, suffix) {
        CType::INT => Ok(number),
        ty => Ok(Form::Cast(ty, Box::new(number.at(span)))),
    }
}

/// The type of a number that is written as `digits` and `suffix`: the first that can hold it, of
/// those that its spelling allows.
fn type_of_number(value: i128, digits: &str, suffix: &str) -> CType {
    let is_decimal = !digits.starts_with('0');
    let may_be_narrow = !suffix.contains('l');
    let may_be_signed = !suffix.contains('u');
    // Only a suffix makes a decimal number unsigned.
    let may_be_unsigned = suffix.contains('u') || !is_decimal;
    if may_be_narrow && may_be_signed && i32::try_from(value).is_ok() {
        CType::INT
    } else if may_be_narrow && may_be_unsigned && u32::try_from(value).is_ok() {
        CType::integer(Width::Word, false)
    } else {
        let signed = may_be_signed && i64::try_from(value).is_ok();
        CType::integer(Width::Double, signed)
    }
}
