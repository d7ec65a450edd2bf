//! Carries out the lines that start with `#`.

use super::macros::Macro;
use super::{Inclusion, OpenFile, Preprocessor};
use crate::lex::{Lexer, Token, TokenKind, joined};
use crate::{Result, limits};
use litmuskit_format::limits::INCLUDE_DEPTH;
use litmuskit_format::{Span, Syntax};
use std::rc::Rc;

const STANDARD_MACROS: &str = include_str!("../../include/standard.h");
const ASSERT_MACROS: &str = include_str!("../../include/assert.h");

/// The headers that are built in. They all have the same macros, but for `assert`.
const STANDARD_HEADERS: [&str; 24] = [
    "assert.h",
    "ctype.h",
    "errno.h",
    "inttypes.h",
    "limits.h",
    "malloc.h",
    "math.h",
    "pthread.h",
    "sched.h",
    "stdalign.h",
    "stdarg.h",
    "stdatomic.h",
    "stdbool.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "stdnoreturn.h",
    "string.h",
    "strings.h",
    "sys/types.h",
    "threads.h",
    "time.h",
    "unistd.h",
];

/// The pragmas that change what a program does, and so cannot be passed over.
const REFUSED_PRAGMAS: [&str; 4] = ["omp", "pack", "pop_macro", "push_macro"];

/// How far an `#if` has got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// No arm has been taken yet.
    Seeking,
    /// The arm in hand is taken.
    Taking,
    /// No further arm is taken.
    Done,
}

/// An `#if` that has had no `#endif` yet.
pub(super) struct Conditional {
    pub span: Span,
    progress: Progress,
    has_else: bool,
}

impl Conditional {
    pub fn is_taken(&self) -> bool {
        self.progress == Progress::Taking
    }
}

impl Preprocessor<'_> {
    fn file(&mut self) -> &mut OpenFile {
        let file = self.files.last_mut();
        file.unwrap_or_else(|| unreachable!("a directive is in a file"))
    }

    /// Carries out the `line` after a `#`.
    pub(super) fn directive(&mut self, line: Vec<Token>) -> Result<()> {
        let Some((name, operands)) = line.split_first() else {
            return Ok(());
        };
        match name.text.as_str() {
            "if" | "ifdef" | "ifndef" => self.open_conditional(name, operands),
            "elif" | "elifdef" | "elifndef" | "else" => self.next_arm(name, operands),
            "endif" => self.close_conditional(name).map(drop),
            _ if !self.file().is_taken() => Ok(()),
            "define" => {
                let defined = macro_name(name, operands)?;
                let definition = Macro::parse(defined, &operands[1..])?;
                self.macros
                    .insert(defined.text.clone(), Rc::new(definition));
                Ok(())
            }
            "undef" => {
                self.macros.remove(&macro_name(name, operands)?.text);
                Ok(())
            }
            "include" => self.include(name, operands),
            "pragma" => self.pragma(operands),
            "error" => Err(name
                .span
                .error(Syntax::invalid(format!("#{}", joined(&line))))),
            // Messages always name the line that a token is really on.
            "warning" | "line" => Ok(()),
            _ if name.kind == TokenKind::Number => Ok(()),
            _ => Err(name
                .span
                .error(Syntax::unknown("directive", name.text.clone()))),
        }
    }

    fn open_conditional(&mut self, directive: &Token, operands: &[Token]) -> Result<()> {
        let progress = if self.file().is_taken() {
            self.try_arm(directive, operands)?
        } else {
            Progress::Done
        };
        self.file().conditionals.push(Conditional {
            span: directive.span,
            progress,
            has_else: false,
        });
        Ok(())
    }

    fn next_arm(&mut self, directive: &Token, operands: &[Token]) -> Result<()> {
        let mut conditional = self.close_conditional(directive)?;
        if conditional.has_else {
            let rule = "nothing but `#endif` can follow `#else`";
            return Err(directive.span.error(Syntax::invalid(rule)));
        }
        conditional.has_else = directive.is("else");
        conditional.progress = match conditional.progress {
            Progress::Seeking => self.try_arm(directive, operands)?,
            Progress::Taking | Progress::Done => Progress::Done,
        };
        self.file().conditionals.push(conditional);
        Ok(())
    }

    fn close_conditional(&mut self, directive: &Token) -> Result<Conditional> {
        let open = self.file().conditionals.pop();
        open.ok_or_else(|| directive.span.error(Syntax::invalid("this has no `#if`")))
    }

    /// Whether the arm that a directive starts is taken, when no earlier one was.
    fn try_arm(&mut self, directive: &Token, operands: &[Token]) -> Result<Progress> {
        let holds = match directive.text.as_str() {
            "else" => true,
            "ifdef" | "elifdef" => self.is_defined(macro_name(directive, operands)?),
            "ifndef" | "elifndef" => !self.is_defined(macro_name(directive, operands)?),
            _ => self.condition(directive, operands)?,
        };
        Ok(if holds {
            Progress::Taking
        } else {
            Progress::Seeking
        })
    }

    pub(super) fn is_defined(&self, name: &Token) -> bool {
        // The standard headers have these as macros. Here they need no header.
        let is_standard = ["NULL", "assert", "bool", "true", "false"].contains(&name.text.as_str());
        self.macros.contains_key(&name.text) || (is_standard && self.has_standard_macros)
    }

    fn pragma(&mut self, operands: &[Token]) -> Result<()> {
        match operands.first() {
            Some(word) if word.is("once") => {
                let file = self.source.file_at(word.span).name;
                self.included_once.insert(file.to_owned());
                Ok(())
            }
            Some(word) if REFUSED_PRAGMAS.contains(&word.text.as_str()) => {
                let feature = format!("`#pragma {}`", word.text);
                Err(word.span.error(Syntax::unsupported(feature)))
            }
            _ => Ok(()),
        }
    }

    fn include(&mut self, directive: &Token, operands: &[Token]) -> Result<()> {
        let span = directive.span.to(operands.last().unwrap_or(directive).span);
        let written = match operands.first() {
            Some(first) if first.is_word() => joined(&self.expand_alone(operands.to_vec(), span)?),
            _ => joined(operands),
        };
        let between = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let inclusion = if let Some(name) = between('"', '"') {
            let beside = Some(self.source.file_at(span).name);
            Inclusion { name, beside }
        } else if let Some(name) = between('<', '>') {
            Inclusion { name, beside: None }
        } else {
            let rule = "`#include` needs a name in quotes, or in `< >`";
            return Err(span.error(Syntax::invalid(rule)));
        };

        let is_standard = STANDARD_HEADERS.contains(&inclusion.name);
        // A folder of `-I` may well be the system's, whose own standard headers are of no use here.
        let mut found = None;
        if !is_standard || inclusion.beside.is_some() {
            found = self
                .headers
                .find(inclusion)
                .map_err(|why| span.error(why))?;
        }
        match found {
            Some(header) => self.include_header(header, span),
            None if is_standard => self.include_standard(inclusion.name == "assert.h"),
            None => {
                let name = inclusion.name;
                let rule = format!("cannot find the header `{name}`: -I adds a folder to look in");
                Err(span.error(Syntax::invalid(rule)))
            }
        }
    }

    fn include_standard(&mut self, is_assert: bool) -> Result<()> {
        if is_assert {
            self.open_own(ASSERT_MACROS)?;
        }
        if self.has_standard_macros {
            return Ok(());
        }
        self.has_standard_macros = true;
        self.open_own(STANDARD_MACROS)
    }

    fn include_header(&mut self, header: litmuskit_format::Source, span: Span) -> Result<()> {
        let too_many = |what, limit| Err(span.error(Syntax::Limit { what, limit }));
        self.inclusions += 1;
        if self.inclusions > limits::INCLUSIONS {
            return too_many("uses of `#include`", limits::INCLUSIONS);
        }
        if self.files.len() > INCLUDE_DEPTH {
            return too_many("includes within includes", INCLUDE_DEPTH);
        }
        if self.included_once.contains(header.name()) {
            return Ok(());
        }
        let file = self
            .source
            .include(&header)
            .map_err(|why| span.error(why))?;
        let tokens = Lexer::new(file.text, file.start).take(limits::TOKENS + 1);
        let tokens = tokens.collect::<Result<_>>()?;
        self.open(tokens)
    }
}

/// The name that a directive is about.
fn macro_name<'t>(directive: &Token, operands: &'t [Token]) -> Result<&'t Token> {
    let name = operands.first().filter(|name| name.is_word());
    name.ok_or_else(|| {
        let rule = format!("`#{}` needs the name of a macro", directive.text);
        directive.span.error(Syntax::invalid(rule))
    })
}
