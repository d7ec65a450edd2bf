//! Reads C functions, statements and expressions.

use super::declarator::Declarator;
use super::syntax::{Expr, Form, Function, Infix, Leave, Statement};
use super::types::CType;
use crate::ir::{BinOp, Width};
use litmuskit_format::{Comments, Name, Scanner, Span, Syntax, SyntaxError, ThreadId};

type Result<T> = std::result::Result<T, SyntaxError>;

const fn compare(op: BinOp, swapped: bool, negated: bool) -> Infix {
    Infix::Compare {
        op,
        swapped,
        negated,
    }
}

/// The infix operators with how tightly they bind, each before any that it starts with.
const OPERATORS: [(&str, u8, Infix); 18] = [
    ("||", 1, Infix::Or),
    ("&&", 2, Infix::And),
    ("|", 3, Infix::Arithmetic(BinOp::Or)),
    ("^", 4, Infix::Arithmetic(BinOp::Xor)),
    ("&", 5, Infix::Arithmetic(BinOp::And)),
    ("==", 6, compare(BinOp::Eq, false, false)),
    ("!=", 6, compare(BinOp::Ne, false, false)),
    ("<<", 8, Infix::Arithmetic(BinOp::ShiftLeft)),
    (">>", 8, Infix::Arithmetic(BinOp::ShiftRightSigned)),
    ("<=", 7, compare(BinOp::Less, true, true)),
    (">=", 7, compare(BinOp::Less, false, true)),
    ("<", 7, compare(BinOp::Less, false, false)),
    (">", 7, compare(BinOp::Less, true, false)),
    ("+", 9, Infix::Arithmetic(BinOp::Add)),
    ("-", 9, Infix::Arithmetic(BinOp::Sub)),
    ("*", 10, Infix::Arithmetic(BinOp::Mul)),
    ("/", 10, Infix::Arithmetic(BinOp::Div)),
    ("%", 10, Infix::Arithmetic(BinOp::Rem)),
];

pub(super) fn function(text: &mut Scanner, thread: ThreadId) -> Result<Function> {
    text.keyword("void");
    if !text.keyword(&thread.to_string()) {
        return Err(text.expected(format!("the function `{thread}`")));
    }
    let outside = std::mem::replace(&mut text.comments, Comments::C);
    text.expect("(")?;
    let (mut parameters, mut signature) = (Vec::new(), Vec::new());
    text.attempt(|text| (text.keyword("void") && text.sees(")")).then_some(()));
    while !text.eat(")") {
        if !parameters.is_empty() {
            text.expect(",")?;
        }
        let mut declarator = Declarator::expect(text)?.with_stars(text);
        let span = text.here();
        let name = text.expect_word("the name of a location")?;
        if text.eat("[") {
            text.until(b"]");
            text.expect("]")?;
            declarator = declarator.pointer();
        }
        // What qualifies the parameter itself, after its last star, is not hashed.
        let Some((target, _)) = declarator.spelling.rsplit_once('*') else {
            return Err(span.error(Syntax::invalid(
                "a parameter must be a pointer, to the location of its name",
            )));
        };
        parameters.push((declarator.ty, name.into()));
        signature.push(format!("{target}* {name}"));
    }
    text.comments = outside;
    let start = text.start();
    text.comments = Comments::C;
    let body = block(text)?;
    text.comments = outside;
    let braced = text.slice(text.since(start));
    Ok(Function {
        thread,
        parameters,
        body,
        signature: signature.join(", "),
        text: braced[1..braced.len() - 1].into(),
    })
}

pub(super) fn block(text: &mut Scanner) -> Result<Vec<Statement>> {
    text.expect("{")?;
    let mut body = Vec::new();
    while !text.eat("}") {
        if !declarations(text, &mut body)? {
            body.push(statement(text)?);
        }
    }
    Ok(body)
}

/// Reads a declaration of variables if one comes next, and says whether it did.
fn declarations(text: &mut Scanner, out: &mut Vec<Statement>) -> Result<bool> {
    let Some(base) = Declarator::parse(text)? else {
        return Ok(false);
    };
    loop {
        let ty = base.clone().with_stars(text).ty;
        let name = text.expect_word("the name of a variable")?;
        if text.sees("[") {
            return Err(text.here().error(Syntax::unsupported(
                "local arrays: declare it in the initial state",
            )));
        }
        out.push(Statement::Declare(
            ty,
            name.into(),
            text.eat("=").then(|| expression(text)).transpose()?,
        ));
        if !text.eat(",") {
            return text.expect(";").map(|()| true);
        }
    }
}

fn bracketed(text: &mut Scanner) -> Result<Expr> {
    text.expect("(")?;
    expression_before(text, ")")
}

fn expression_before(text: &mut Scanner, close: &str) -> Result<Expr> {
    let inner = expression(text)?;
    text.expect(close).map(|()| inner)
}

fn optional_before(text: &mut Scanner, close: &str) -> Result<Option<Expr>> {
    (!text.eat(close))
        .then(|| expression_before(text, close))
        .transpose()
}

fn statement(text: &mut Scanner) -> Result<Statement> {
    text.nested(|text| {
        let span = text.here();
        let mut ahead = text.clone();
        let word = ahead.word().unwrap_or_default();
        let is_label = !word.is_empty() && ahead.eat(":");
        if is_label
            || matches!(
                word,
                "if" | "while" | "do" | "for" | "break" | "continue" | "return" | "goto"
            )
        {
            *text = ahead;
        }
        let leave = match word {
            _ if is_label => return Ok(Statement::Label(word.into(), span)),
            "if" => {
                let (test, then) = (bracketed(text)?, statement(text)?);
                let otherwise = text.keyword("else").then(|| statement(text)).transpose()?;
                return Ok(Statement::If(test, Box::new(then), otherwise.map(Box::new)));
            }
            "while" | "do" | "for" => return repetition(text, word, span),
            "switch" | "asm" => return Err(span.error(Syntax::unsupported(format!("`{word}`")))),
            "break" => Leave::Break,
            "continue" => Leave::Continue,
            "return" => Leave::Return,
            "goto" => Leave::Goto(text.expect_word("a label")?.into()),
            _ if text.sees("{") => return block(text).map(Statement::Block),
            _ => {
                return Ok(optional_before(text, ";")?
                    .map_or(Statement::Block(Vec::new()), Statement::Expr));
            }
        };
        text.expect(";").map(|()| Statement::Leave(leave, span))
    })
}

fn repetition(text: &mut Scanner, keyword: &str, span: Span) -> Result<Statement> {
    let mut block = Vec::new();
    let (test, step, body) = match keyword {
        "while" => (Some(bracketed(text)?), None, statement(text)?),
        "do" => {
            let body = statement(text)?;
            text.expect("while")?;
            let test = bracketed(text)?;
            text.expect(";")?;
            (Some(test), None, body)
        }
        _ => {
            text.expect("(")?;
            if !declarations(text, &mut block)? {
                block.extend(optional_before(text, ";")?.map(Statement::Expr));
            }
            (
                optional_before(text, ";")?,
                optional_before(text, ")")?,
                statement(text)?,
            )
        }
    };
    block.push(Statement::Loop {
        test,
        tests_first: keyword != "do",
        step,
        body: Box::new(body),
        span,
    });
    Ok(Statement::Block(block))
}

/// The operator that comes next, and whether `=` follows it to make an assignment.
fn operator(text: &mut Scanner) -> Option<(&'static str, u8, Infix, bool)> {
    text.peek();
    let rest = text.rest();
    let &(token, binding, op) = OPERATORS.iter().find(|entry| rest.starts_with(entry.0))?;
    Some((
        token,
        binding,
        op,
        matches!(op, Infix::Arithmetic(_)) && rest[token.len()..].starts_with('='),
    ))
}

pub(super) fn expression(text: &mut Scanner) -> Result<Expr> {
    text.nested(|text| {
        let start = text.start();
        let left = infix(text, 1)?;
        let form = if text.eat("?") {
            Form::Conditional(Box::new([
                left,
                expression_before(text, ":")?,
                expression(text)?,
            ]))
        } else {
            let compound = operator(text).filter(|found| found.3 && text.eat(found.0));
            if !text.eat("=") {
                return Ok(left);
            }
            Form::Assign {
                op: compound.map(|found| found.2),
                postfix: false,
                sides: Box::new([left, expression(text)?]),
            }
        };
        Ok(Expr {
            span: text.since(start),
            form,
        })
    })
}

fn infix(text: &mut Scanner, loosest: u8) -> Result<Expr> {
    let start = text.start();
    let mut left = prefix(text)?;
    while let Some((token, binding, op, false)) = operator(text).filter(|found| found.1 >= loosest)
    {
        text.eat(token);
        text.deepen()?;
        let sides = Box::new([left, infix(text, binding + 1)?]);
        left = Expr {
            span: text.since(start),
            form: Form::Infix(op, sides),
        };
    }
    Ok(left)
}

fn step(text: &mut Scanner) -> Option<Infix> {
    [("++", BinOp::Add), ("--", BinOp::Sub)]
        .into_iter()
        .find(|(token, _)| text.eat(token))
        .map(|(_, op)| Infix::Arithmetic(op))
}

fn prefix(text: &mut Scanner) -> Result<Expr> {
    text.nested(|text| {
        let (start, span) = (text.start(), text.here());
        let int = |value| Expr {
            span,
            form: Form::Int(value),
        };
        let form = if let Some(op) = step(text) {
            Form::Assign {
                op: Some(op),
                postfix: false,
                sides: Box::new([prefix(text)?, int(1)]),
            }
        } else if text.eat("*") {
            Form::Deref(Box::new(prefix(text)?))
        } else if text.eat("&") {
            Form::AddressOf(Box::new(prefix(text)?))
        } else if text.eat("-") {
            Form::Infix(
                Infix::Arithmetic(BinOp::Sub),
                Box::new([int(0), prefix(text)?]),
            )
        } else if text.eat("~") {
            Form::Infix(
                Infix::Arithmetic(BinOp::Xor),
                Box::new([prefix(text)?, int(-1)]),
            )
        } else if text.eat("!") {
            Form::Infix(
                compare(BinOp::Eq, false, false),
                Box::new([prefix(text)?, int(0)]),
            )
        } else if text.eat("+") {
            return prefix(text);
        } else if let Some(ty) = cast(text)? {
            Form::Cast(ty, Box::new(prefix(text)?))
        } else {
            return postfix(text);
        };
        Ok(Expr {
            span: text.since(start),
            form,
        })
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

fn postfix(text: &mut Scanner) -> Result<Expr> {
    let start = text.start();
    let mut value = primary(text)?;
    loop {
        let form = if text.eat("[") {
            let sides = Box::new([value, expression_before(text, "]")?]);
            Form::Deref(Box::new(Expr {
                span: text.since(start),
                form: Form::Infix(Infix::Arithmetic(BinOp::Add), sides),
            }))
        } else if let Some(op) = step(text) {
            let one = Expr {
                span: value.span,
                form: Form::Int(1),
            };
            Form::Assign {
                op: Some(op),
                postfix: true,
                sides: Box::new([value, one]),
            }
        } else if text.sees("->") || text.sees(".") {
            return Err(text
                .here()
                .error(Syntax::unsupported("the members of structures")));
        } else {
            return Ok(value);
        };
        text.deepen()?;
        value = Expr {
            span: text.since(start),
            form,
        };
    }
}

fn primary(text: &mut Scanner) -> Result<Expr> {
    let start = text.start();
    let form = if text.sees("(") {
        return bracketed(text);
    } else if text.sees_integer() {
        number(text)?
    } else {
        let name = Name::from(text.expect_word("an expression")?);
        let mut tags = Vec::new();
        if name.starts_with("__") && text.eat("{") {
            while !text.eat("}") {
                match text.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
                {
                    "" => return Err(text.expected("a tag")),
                    tag => tags.push(tag.into()),
                }
                text.eat(",");
            }
        }
        if text.sees("(") || !tags.is_empty() {
            Form::Call {
                name,
                tags,
                arguments: arguments(text)?,
            }
        } else {
            Form::Name(name)
        }
    };
    Ok(Expr {
        span: text.since(start),
        form,
    })
}

fn number(text: &mut Scanner) -> Result<Form> {
    let (start, value) = (text.start(), text.integer()?);
    let span = text.since(start);
    let written = text.slice(span).to_ascii_lowercase();
    let digits = written.trim_end_matches(['u', 'l']);
    let is_octal = digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    let value = if is_octal {
        i128::from_str_radix(digits, 8).ok()
    } else {
        Some(value)
    };
    let value =
        value.ok_or_else(|| span.error(Syntax::invalid("a number that starts with 0 is octal")))?;
    let suffix = &written[digits.len()..];
    // It has the first type that holds it. Only a suffix makes a decimal number unsigned.
    let holds = |&(width, signed): &(Width, bool)| {
        let is_allowed = if signed {
            !suffix.contains('u')
        } else {
            suffix.contains('u') || digits.starts_with('0')
        };
        is_allowed
            && (width == Width::Double || !suffix.contains('l'))
            && value >> (width.bits() - u32::from(signed)) == 0
    };
    let types = [
        (Width::Word, true),
        (Width::Word, false),
        (Width::Double, true),
    ];
    let (width, signed) = types
        .into_iter()
        .find(holds)
        .unwrap_or((Width::Double, false));
    let ty = CType::integer(width, signed);
    if ty == CType::INT {
        return Ok(Form::Int(value as i64));
    }
    Ok(Form::Cast(
        ty,
        Box::new(Expr {
            span,
            form: Form::Int(value as i64),
        }),
    ))
}

fn arguments(text: &mut Scanner) -> Result<Vec<Expr>> {
    let mut arguments = Vec::new();
    let is_listed = text.eat("(");
    while is_listed && !text.eat(")") {
        if !arguments.is_empty() && !text.eat(",") {
            return Err(text.expected("`,` or `)`"));
        }
        let span = text.here();
        let bare = text.attempt(|text| {
            let op = if text.eat("&~") {
                Infix::AndNot
            } else {
                operator(text).filter(|found| text.eat(found.0))?.2
            };
            text.sees(",").then_some(Expr {
                span,
                form: Form::Operator(op),
            })
        });
        arguments.push(bare.map_or_else(|| expression(text), Ok)?);
    }
    Ok(arguments)
}
