//! Reads C functions and statements.

mod declarator;
mod expression;

pub(super) use expression::expression;

use super::syntax::{Expr, Function, If, Jump, Loop, Parameter, Statement};
use declarator::Declarator;
use expression::{bracketed, expression_before};
use litmuskit_format::{Comments, Scanner, Span, Syntax, SyntaxError, ThreadId};

type Result<T> = std::result::Result<T, SyntaxError>;

/// Reads the function of a thread, such as `P0(int *x) { ... }`.
pub(super) fn function(text: &mut Scanner, thread: ThreadId) -> Result<Function> {
    text.keyword("void");
    if !text.keyword(&thread.to_string()) {
        return Err(text.expected(format!("the function `{thread}`")));
    }
    // `(*` starts a comment in the rest of a test, but not in the parameters or the body.
    let outer_comments = text.comments;
    text.comments = Comments::C;
    text.expect("(")?;
    skip_void_parameter(text);
    let mut parameters = Vec::new();
    let mut spellings = Vec::new();
    while !text.eat(")") {
        if !parameters.is_empty() {
            text.expect(",")?;
        }
        let spelt = parameter(text)?;
        parameters.push(spelt.parameter);
        spellings.push(spelt.spelling);
    }

    // Between the parameters and the body it does start one.
    text.comments = outer_comments;
    let start = text.start();
    text.comments = Comments::C;
    let body = block(text)?;
    text.comments = outer_comments;
    let braced = text.slice(text.since(start));
    Ok(Function {
        thread,
        parameters,
        body,
        signature: spellings.join(", "),
        text: braced[1..braced.len() - 1].into(),
    })
}

/// Skips the `void` of `P0(void)`.
fn skip_void_parameter(text: &mut Scanner) {
    let mut ahead = text.clone();
    if ahead.keyword("void") && ahead.sees(")") {
        *text = ahead;
    }
}

/// A parameter, and how hashes spell it.
struct SpeltParameter {
    parameter: Parameter,
    spelling: String,
}

fn parameter(text: &mut Scanner) -> Result<SpeltParameter> {
    let mut declarator = Declarator::expect(text)?.with_stars(text);
    let span = text.here();
    let name = text.expect_word("the name of a location")?;
    // A parameter that is written as an array is a pointer, whatever its length.
    if text.eat("[") {
        text.until(b"]");
        text.expect("]")?;
        declarator = declarator.pointer();
    }
    // What qualifies the parameter itself, after its last star, is not hashed.
    let Some((target, _)) = declarator.spelling.rsplit_once('*') else {
        let rule = "a parameter must be a pointer, to the location of its name";
        return Err(span.error(Syntax::invalid(rule)));
    };
    Ok(SpeltParameter {
        parameter: Parameter {
            ty: declarator.ty,
            name: name.into(),
        },
        spelling: format!("{target}* {name}"),
    })
}

/// Reads statements and declarations in braces.
pub(super) fn block(text: &mut Scanner) -> Result<Vec<Statement>> {
    text.expect("{")?;
    let mut body = Vec::new();
    while !text.eat("}") {
        match Declarator::parse(text)? {
            Some(base) => declarations(text, &base, &mut body)?,
            None => body.push(statement(text)?),
        }
    }
    Ok(body)
}

/// Reads the variables that follow the type `base`, as in `*p, n = 1;`, and adds each to `out`.
fn declarations(text: &mut Scanner, base: &Declarator, out: &mut Vec<Statement>) -> Result<()> {
    loop {
        let ty = base.clone().with_stars(text).ty;
        let name = text.expect_word("the name of a variable")?.into();
        if text.sees("[") {
            return Err(text.unsupported("local arrays: declare it in the initial state"));
        }
        let initial = if text.eat("=") {
            Some(expression(text)?)
        } else {
            None
        };
        out.push(Statement::Declare { ty, name, initial });
        if !text.eat(",") {
            return text.expect(";");
        }
    }
}

/// Reads an expression if there is one, and then `close`.
fn optional_before(text: &mut Scanner, close: &str) -> Result<Option<Expr>> {
    if text.eat(close) {
        return Ok(None);
    }
    expression_before(text, close).map(Some)
}

fn statement(text: &mut Scanner) -> Result<Statement> {
    text.nested(|text| {
        let span = text.here();
        let before_word = text.clone();
        let word = text.word().unwrap_or_default();
        if !word.is_empty() && text.eat(":") {
            return Ok(Statement::Label(word.into(), span));
        }
        match word {
            "if" => if_statement(text),
            "while" => while_loop(text, span),
            "do" => do_loop(text, span),
            "for" => for_loop(text, span),
            "break" => end_jump(text, Jump::Break, span),
            "continue" => end_jump(text, Jump::Continue, span),
            "return" => end_jump(text, Jump::Return, span),
            "goto" => {
                let label = text.expect_word("a label")?;
                end_jump(text, Jump::Goto(label.into()), span)
            }
            "switch" | "asm" => Err(span.error(Syntax::unsupported(format!("`{word}`")))),
            _ => {
                *text = before_word;
                statement_without_keyword(text)
            }
        }
    })
}

/// Reads a block, an expression and its `;`, or a `;` alone.
fn statement_without_keyword(text: &mut Scanner) -> Result<Statement> {
    if text.sees("{") {
        return block(text).map(Statement::Block);
    }
    match optional_before(text, ";")? {
        Some(expr) => Ok(Statement::Expr(expr)),
        None => Ok(Statement::Block(Vec::new())),
    }
}

/// Reads the `;` that ends a jump.
fn end_jump(text: &mut Scanner, jump: Jump, span: Span) -> Result<Statement> {
    text.expect(";")?;
    Ok(Statement::Jump(jump, span))
}

/// Reads what follows `if`.
fn if_statement(text: &mut Scanner) -> Result<Statement> {
    let test = bracketed(text)?;
    let then = Box::new(statement(text)?);
    let otherwise = if text.keyword("else") {
        Some(Box::new(statement(text)?))
    } else {
        None
    };
    Ok(Statement::If(If {
        test,
        then,
        otherwise,
    }))
}

/// Reads what follows `while`, which is at `span`.
fn while_loop(text: &mut Scanner, span: Span) -> Result<Statement> {
    let test = bracketed(text)?;
    let body = Box::new(statement(text)?);
    let repeated = Loop {
        test_before: Some(test),
        body,
        step: None,
        test_after: None,
        span,
    };
    Ok(loop_block(Vec::new(), repeated))
}

/// Reads what follows `do`, which is at `span`.
fn do_loop(text: &mut Scanner, span: Span) -> Result<Statement> {
    let body = Box::new(statement(text)?);
    text.expect("while")?;
    let test = bracketed(text)?;
    text.expect(";")?;
    let repeated = Loop {
        test_before: None,
        body,
        step: None,
        test_after: Some(test),
        span,
    };
    Ok(loop_block(Vec::new(), repeated))
}

/// Reads what follows `for`, which is at `span`.
fn for_loop(text: &mut Scanner, span: Span) -> Result<Statement> {
    text.expect("(")?;
    let mut setup = Vec::new();
    if let Some(base) = Declarator::parse(text)? {
        declarations(text, &base, &mut setup)?;
    } else if let Some(expr) = optional_before(text, ";")? {
        setup.push(Statement::Expr(expr));
    }
    let test_before = optional_before(text, ";")?;
    let step = optional_before(text, ")")?;
    let body = Box::new(statement(text)?);
    let repeated = Loop {
        test_before,
        body,
        step,
        test_after: None,
        span,
    };
    Ok(loop_block(setup, repeated))
}

/// A block of a loop's `setup` and then the loop, so that what the setup declares ends with it.
fn loop_block(mut setup: Vec<Statement>, repeated: Loop) -> Statement {
    setup.push(Statement::Loop(repeated));
    Statement::Block(setup)
}
