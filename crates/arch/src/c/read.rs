//! Reads C: a whole program, or the threads of a test and what comes between them.
//!
//! A test is read twice. First each thread's text is only marked out, since that is what hashes
//! cover and what is printed. Then all of the code is preprocessed and parsed as one unit.

use super::signature::{printed_signature, signature};
use super::{Function, predefined};
use crate::{Instruction, Test};
use litmuskit_c::lex::{Lexer, Token};
use litmuskit_c::parse::Parser;
use litmuskit_c::preprocess::{Setting, preprocess};
use litmuskit_c::syntax::Unit;
use litmuskit_format::{LineItem, Scanner, Source, Span, Syntax, SyntaxError, ThreadId};
use std::sync::Arc;

type Result<T> = std::result::Result<T, SyntaxError>;

/// One thread of a test, as it is written.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ThreadText {
    pub thread: ThreadId,
    /// The directives and definitions before it, with a line break after them if there are any.
    pub preamble: String,
    /// The parameters, as hashes spell them.
    pub signature: String,
    /// The parameters, as a printed test has them.
    pub printed_signature: String,
    /// The body, without its braces.
    pub body: String,
    /// All its tokens, and those of its preamble.
    tokens: Vec<Token>,
}

/// Whether a word can only be a thread's name, or the start of what follows the threads.
fn is_past_preamble(word: &str) -> bool {
    let is_thread = word
        .strip_prefix(['P', 'p'])
        .is_some_and(|rest| rest.parse::<u16>().is_ok());
    is_thread || ["exists", "forall", "locations", "filter"].contains(&word)
}

/// Collects the tokens of one thread.
struct ThreadReader<'a> {
    lexer: Lexer<'a>,
    tokens: Vec<Token>,
    /// The end of the text.
    end: Span,
}

impl ThreadReader<'_> {
    /// Reads up to the first token outside all brackets and directives that passes a test, and gives
    /// its position. `what` is what that token is.
    fn read_to(&mut self, what: &str, is_last: impl Fn(&Token) -> bool) -> Result<usize> {
        while let Some(token) = self.lexer.next().transpose()? {
            let is_outside = self.lexer.depth() == 0 && !self.lexer.is_in_directive();
            let is_done = is_outside && is_last(&token);
            self.tokens.push(token);
            if is_done {
                return Ok(self.tokens.len() - 1);
            }
        }
        // The parser can say better what is wrong, unless macros hide that.
        if !self.tokens.iter().any(|token| token.is("#")) {
            Parser::new(&self.tokens, self.end, predefined::is_type).unit()?;
        }
        Err(self.end.error(Syntax::Expected {
            what: what.into(),
            found: "the end".into(),
        }))
    }
}

/// Reads the function of a thread, such as `P0(int *x) { ... }`, and all that comes before it.
pub(super) fn thread_text(text: &mut Scanner, thread: ThreadId) -> Result<ThreadText> {
    let start = text.start();
    let end = start + text.rest().trim_end().len();
    let mut reader = ThreadReader {
        lexer: Lexer::in_test(text.rest(), start),
        tokens: Vec::new(),
        end: Span::new(end..end),
    };
    let wanted = format!("the function `{thread}`");
    let name = reader.read_to(&wanted, |token| is_past_preamble(&token.text))?;
    let found = &mut reader.tokens[name];
    if !found.text.eq_ignore_ascii_case(&thread.to_string()) {
        return Err(found.span.error(Syntax::Expected {
            what: wanted.into(),
            found: format!("`{}`", found.text).into(),
        }));
    }
    found.text = thread.to_string().into();
    let close = reader.read_to("`)`", |token| token.is(")"))?;
    let last = reader.read_to("`}`", |token| token.is("}"))?;

    let tokens = reader.tokens;
    let is_void = name > 0 && tokens[name - 1].is("void");
    let first = name - usize::from(is_void);
    let between = |from: usize, to: usize| text.slice(Span::new(from..to));
    let mut preamble = between(start, tokens[first].span.range().start)
        .trim_end()
        .to_owned();
    if !preamble.is_empty() {
        preamble.push('\n');
    }
    let body_start = tokens[close + 1]
        .span
        .range()
        .end
        .min(tokens[last].span.range().start);
    let body = between(body_start, tokens[last].span.range().start).to_owned();
    text.advance(tokens[last].span.range().end - start);
    let parameters = tokens.get(name + 2..close).unwrap_or_default();
    Ok(ThreadText {
        thread,
        preamble,
        signature: signature(parameters),
        printed_signature: printed_signature(parameters),
        body,
        tokens,
    })
}

fn parse(source: &mut Source, tokens: Vec<Token>, setting: Setting) -> Result<Unit> {
    let end = tokens.last().map_or(0, |last| last.span.range().end);
    let tokens = preprocess(source, tokens, setting)?;
    let mut unit = Parser::new(&tokens, Span::new(end..end), predefined::is_type).unit()?;
    unit.extents.tokens = tokens;
    Ok(unit)
}

/// Parses the code of a C test whose threads have been marked out, and gives it to each of them.
pub(crate) fn parse_code(test: &mut Test, source: &mut Source, setting: Setting) -> Result<()> {
    let mut tokens = Vec::new();
    for directive in &test.directives {
        for token in Lexer::new(&directive.text, directive.span.range().start) {
            tokens.push(token?);
        }
    }
    let mut functions: Vec<&mut Function> = Vec::new();
    for line in test.threads.iter_mut().flatten() {
        if let LineItem::Instruction(Instruction::C(function)) = &mut line.item {
            tokens.extend_from_slice(&function.text.tokens);
            functions.push(function);
        }
    }
    let unit = Arc::new(parse(source, tokens, setting)?);
    for function in functions {
        function.unit = unit.clone();
    }
    Ok(())
}

/// A C program, with a `main`.
#[derive(Clone, Debug)]
pub struct CProgram {
    pub(super) unit: Arc<Unit>,
}

impl CProgram {
    /// Reads a .c file. The headers that it includes are added to its `source`.
    pub fn parse(source: &mut Source, setting: Setting) -> Result<Self> {
        let tokens = Lexer::new(source.text(), 0).take(litmuskit_c::limits::TOKENS + 1);
        let tokens = tokens.collect::<Result<_>>()?;
        let unit = Arc::new(parse(source, tokens, setting)?);
        Ok(Self { unit })
    }
}
