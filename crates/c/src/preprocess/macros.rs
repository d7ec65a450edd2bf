//! The definition of a macro, and what one use of it is replaced by.

use super::Preprocessor;
use crate::lex::{Lexer, Token, joined};
use crate::{Result, limits};
use litmuskit_format::{Name, Span, Syntax};

/// What a `#define` says.
pub(super) struct Macro {
    /// One that is used without brackets has none.
    pub parameters: Option<Vec<Name>>,
    /// Whether its last parameter takes all the arguments that are left.
    pub is_variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    /// Reads what follows the macro's `name`.
    pub fn parse(name: &Token, rest: &[Token]) -> Result<Self> {
        let mut definition = Self {
            parameters: None,
            is_variadic: false,
            body: rest.to_vec(),
        };
        let has_parameters = rest
            .first()
            .is_some_and(|next| next.is("(") && !next.follows_blank);
        if has_parameters {
            let Some(close) = rest.iter().position(|token| token.is(")")) else {
                let rule = "the parameters of this macro have no `)`";
                return Err(name.span.error(Syntax::invalid(rule)));
            };
            definition.read_parameters(name, &rest[1..close])?;
            definition.body.drain(..=close);
        }
        let mut ends = definition
            .body
            .first()
            .into_iter()
            .chain(definition.body.last());
        if let Some(paste) = ends.find(|token| token.is("##")) {
            let rule = "`##` needs a token on each side";
            return Err(paste.span.error(Syntax::invalid(rule)));
        }
        Ok(definition)
    }

    fn read_parameters(&mut self, name: &Token, list: &[Token]) -> Result<()> {
        let mut parameters = Vec::new();
        for parameter in list
            .split(|token| token.is(","))
            .filter(|_| !list.is_empty())
        {
            let is_after_last = self.is_variadic;
            self.is_variadic = parameter.last().is_some_and(|last| last.is("..."));
            parameters.push(match parameter {
                _ if is_after_last => return Err(bad_parameters(name)),
                [_] if self.is_variadic => "__VA_ARGS__".into(),
                [word] if word.is_word() => word.text.clone(),
                [word, _] if word.is_word() && self.is_variadic => word.text.clone(),
                _ => return Err(bad_parameters(name)),
            });
        }
        self.parameters = Some(parameters);
        Ok(())
    }

    /// The argument that a token of its body stands for.
    fn argument<'a>(&self, token: &Token, arguments: &'a [Vec<Token>]) -> Option<&'a [Token]> {
        let mut parameters = self.parameters.iter().flatten();
        let index = parameters.position(|own| token.is_word() && *own == token.text)?;
        Some(&arguments[index])
    }
}

fn bad_parameters(name: &Token) -> litmuskit_format::SyntaxError {
    let rule = "the parameters of a macro are names between commas, and perhaps `...` at the end";
    name.span.error(Syntax::invalid(rule))
}

impl Preprocessor<'_> {
    /// The body of a macro that is used at `span`, with its arguments put in.
    pub(super) fn replacement(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        span: Span,
    ) -> Result<Vec<Token>> {
        let mut output: Vec<Token> = Vec::new();
        let mut body = definition.body.iter().peekable();
        let mut is_pasted_on = false;
        // Whether all that was to be pasted so far was empty, so that there is nothing to paste to.
        let mut is_left_empty = false;
        while let Some(token) = body.next() {
            if token.is("##") {
                is_pasted_on = true;
                continue;
            }
            let is_before_paste = body.peek().is_some_and(|next| next.is("##"));
            let quoted = body.peek().filter(|_| token.is("#"));
            let mut piece = if let Some(argument) =
                quoted.and_then(|next| definition.argument(next, arguments))
            {
                body.next();
                vec![made_token(&quotation(argument), token, span)?]
            } else if let Some(argument) = definition.argument(token, arguments) {
                if is_pasted_on || is_before_paste {
                    argument.to_vec()
                } else {
                    self.expand_alone(argument.to_vec(), span)?
                }
            } else {
                vec![Token {
                    span,
                    ..token.clone()
                }]
            };
            self.count_work(piece.len() + 1, span)?;
            if let Some(first) = piece.first_mut() {
                first.follows_blank = token.follows_blank;
            }

            let is_piece_empty = piece.is_empty();
            if is_pasted_on && !is_left_empty {
                paste(&mut output, &mut piece, span)?;
            }
            is_left_empty = is_piece_empty && (is_left_empty || !is_pasted_on);
            is_pasted_on = false;
            output.extend(piece);
        }
        Ok(output)
    }
}

/// Joins the last token of the `output` with the first of the next `piece`.
fn paste(output: &mut Vec<Token>, piece: &mut [Token], span: Span) -> Result<()> {
    // In `, ## __VA_ARGS__` nothing is joined, but the comma goes if no argument follows.
    if output.last().is_some_and(|last| last.is(",")) {
        if piece.is_empty() {
            output.pop();
        }
        return Ok(());
    }
    if let Some(right) = piece.first_mut()
        && let Some(left) = output.pop()
    {
        *right = made_token(&format!("{}{}", left.text, right.text), &left, span)?;
    }
    Ok(())
}

/// The string that `#` makes of an argument.
fn quotation(argument: &[Token]) -> String {
    let escaped = joined(argument).replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}

/// The token with this text, which a macro makes at `span` in place of another.
pub(super) fn made_token(text: &str, replaced: &Token, span: Span) -> Result<Token> {
    let first = Lexer::new(text, 0).next().and_then(Result::ok);
    let Some(token) = first.filter(|token| token.is(text)) else {
        let rule = format!("`##` makes `{text}`, which is not one token");
        return Err(span.error(Syntax::invalid(rule)));
    };
    if text.len() > limits::MADE_TOKEN_BYTES {
        return Err(span.error(Syntax::Limit {
            what: "bytes in a token that a macro makes",
            limit: limits::MADE_TOKEN_BYTES,
        }));
    }
    Ok(Token {
        span,
        spelling: Span::default(),
        starts_line: false,
        follows_blank: replaced.follows_blank,
        ..token
    })
}
