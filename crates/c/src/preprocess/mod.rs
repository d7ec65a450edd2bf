//! The preprocessor: from the text of a file to the tokens that the parser reads.

mod condition;
mod directives;
mod expand;
mod macros;

use crate::lex::{Lexer, Token};
use crate::{Result, limits};
use directives::Conditional;
use expand::Pending;
use litmuskit_format::{Name, Source, Span, Syntax};
use macros::Macro;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const PREDEFINED: &str = include_str!("../../include/predefined.h");

/// An `#include`.
#[derive(Clone, Copy, Debug)]
pub struct Inclusion<'a> {
    /// The name that it gives.
    pub name: &'a str,
    /// The name of the file that has it, beside which to look first. One in `< >` has none.
    pub beside: Option<&'a str>,
}

/// Where the user's headers come from.
pub trait Headers {
    /// The file that an `#include` means, if there is one. Each file must always have the same name.
    /// An error says why it cannot be read.
    fn find(&self, inclusion: Inclusion) -> std::result::Result<Option<Source>, Syntax>;
}

/// That there are no headers but the standard ones.
#[derive(Clone, Copy, Debug)]
pub struct NoHeaders;

impl Headers for NoHeaders {
    fn find(&self, _: Inclusion) -> std::result::Result<Option<Source>, Syntax> {
        Ok(None)
    }
}

/// What the preprocessor takes from outside the text.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The macros of `-D`, each as `NAME` or `NAME=VALUE`.
    pub definitions: &'a [String],
    /// The headers.
    pub headers: &'a dyn Headers,
}

impl Default for Setting<'_> {
    fn default() -> Self {
        Self {
            definitions: &[],
            headers: &NoHeaders,
        }
    }
}

/// A file that is being read.
struct OpenFile {
    /// The tokens that are left, the next one last.
    tokens: Vec<Token>,
    /// The `#if`s that it has open, the innermost last.
    conditionals: Vec<Conditional>,
}

struct Preprocessor<'a> {
    /// Each header is added to it when it is first included.
    source: &'a mut Source,
    headers: &'a dyn Headers,
    macros: FxHashMap<Name, Rc<Macro>>,
    /// The one that is being read is last.
    files: Vec<OpenFile>,
    /// What macros have put before the rest of the file, the next last.
    pending: Vec<Pending>,
    /// The macros that are being replaced.
    active: Vec<Name>,
    /// The names of the files that say `#pragma once`.
    included_once: FxHashSet<String>,
    has_standard_macros: bool,
    inclusions: usize,
    /// How many tokens have been read or made.
    work: usize,
    /// How deeply arguments of macros are nested.
    depth: usize,
}

/// Preprocesses some `tokens` of a source, to which it adds the headers that they include.
pub fn preprocess(source: &mut Source, tokens: Vec<Token>, setting: Setting) -> Result<Vec<Token>> {
    let mut output = Vec::with_capacity(tokens.len());
    let mut preprocessor = Preprocessor {
        source,
        headers: setting.headers,
        macros: FxHashMap::default(),
        files: Vec::new(),
        pending: Vec::new(),
        active: Vec::new(),
        included_once: FxHashSet::default(),
        has_standard_macros: false,
        inclusions: 0,
        work: 0,
        depth: 0,
    };
    preprocessor.open(tokens)?;
    for definition in setting.definitions.iter().rev() {
        preprocessor.open_own(&directive_for(definition)?)?;
    }
    preprocessor.open_own(PREDEFINED)?;
    while let Some(token) = preprocessor.next_expanded()? {
        output.push(token);
    }
    Ok(output)
}

/// The `#define` that a `-D` stands for.
fn directive_for(definition: &str) -> Result<String> {
    let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
    let starts_with_name =
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if !starts_with_name || definition.contains('\n') {
        let rule = format!("-D needs NAME or NAME=VALUE on one line, not {definition:?}");
        return Err(Span::default().error(Syntax::invalid(rule)));
    }
    Ok(format!("#define {name} {value}"))
}

impl Preprocessor<'_> {
    /// Has some tokens read before the rest of the file in hand.
    fn open(&mut self, mut tokens: Vec<Token>) -> Result<()> {
        let span = tokens.first().map(|first| first.span).unwrap_or_default();
        self.count_work(tokens.len(), span)?;
        tokens.reverse();
        self.files.push(OpenFile {
            tokens,
            conditionals: Vec::new(),
        });
        Ok(())
    }

    /// The same for a text that is in no file of the user's.
    fn open_own(&mut self, text: &str) -> Result<()> {
        let mut tokens = Vec::new();
        for token in Lexer::new(text, 0) {
            let token = token.map_err(|fault| Span::default().error(fault.error))?;
            tokens.push(Token {
                span: Span::default(),
                spelling: Span::default(),
                ..token
            });
        }
        self.open(tokens)
    }

    /// Counts some more tokens, and fails at `span` if there have been too many.
    fn count_work(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.work += tokens;
        if self.work > limits::TOKENS {
            return Err(span.error(Syntax::Limit {
                what: "tokens, with macros expanded",
                limit: limits::TOKENS,
            }));
        }
        Ok(())
    }

    /// The next token of the files that is not in a directive, and not skipped by one.
    fn next_in_files(&mut self) -> Result<Option<Token>> {
        while let Some(file) = self.files.last_mut() {
            let Some(token) = file.tokens.pop() else {
                self.close_file()?;
                continue;
            };
            if token.starts_line && token.is("#") {
                let mut line = Vec::new();
                while let Some(next) = file.tokens.pop_if(|next| !next.starts_line) {
                    line.push(next);
                }
                self.directive(line)?;
            } else if file.is_taken() {
                return Ok(Some(token));
            }
        }
        Ok(None)
    }

    fn close_file(&mut self) -> Result<()> {
        let file = self.files.pop();
        match file.and_then(|mut file| file.conditionals.pop()) {
            Some(open) => Err(open.span.error(Syntax::invalid("this has no `#endif`"))),
            None => Ok(()),
        }
    }
}

impl OpenFile {
    /// Whether the text in hand counts, and is not skipped.
    fn is_taken(&self) -> bool {
        self.conditionals.last().is_none_or(Conditional::is_taken)
    }
}
