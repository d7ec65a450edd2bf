//! Replaces the uses of macros, and reads what they are replaced by again.

use super::Preprocessor;
use super::macros::{Macro, made_token};
use crate::Result;
use crate::lex::Token;
use litmuskit_format::limits::NESTING;
use litmuskit_format::{Span, Syntax};

/// Something that is to be read before the rest of the file.
pub(super) enum Pending {
    Token(Token),
    /// The end of what the innermost active macro was replaced by.
    EndOfMacro,
    /// The end of some tokens that are expanded by themselves.
    Barrier,
}

/// The arguments of one use of a macro.
struct Arguments {
    list: Vec<Vec<Token>>,
    /// Where its closing bracket is.
    closing: Span,
}

impl Preprocessor<'_> {
    /// The next token, as it stands.
    fn next_unexpanded(&mut self) -> Result<Option<Token>> {
        loop {
            match self.pending.pop() {
                None => return self.next_in_files(),
                Some(Pending::Token(mut token)) => {
                    token.is_final |= token.is_word() && self.active.contains(&token.text);
                    return Ok(Some(token));
                }
                Some(Pending::EndOfMacro) => {
                    self.active.pop();
                }
                Some(Pending::Barrier) => {
                    self.pending.push(Pending::Barrier);
                    return Ok(None);
                }
            }
        }
    }

    /// The next token that is no use of a macro.
    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>> {
        while let Some(token) = self.next_unexpanded()? {
            if !token.is_word() || token.is_final {
                return Ok(Some(token));
            }
            let Some(definition) = self.macros.get(&token.text).cloned() else {
                return self.with_place_filled_in(token).map(Some);
            };
            let mut span = token.span;
            let mut arguments = Vec::new();
            if definition.parameters.is_some() {
                let Some(found) = self.arguments(&token, &definition)? else {
                    return Ok(Some(token));
                };
                span = span.to(found.closing);
                arguments = found.list;
            }
            let mut replacement = self.replacement(&definition, &arguments, span)?;
            if let Some(first) = replacement.first_mut() {
                first.follows_blank = token.follows_blank;
            }
            self.check_depth(self.active.len(), span)?;
            self.active.push(token.text);
            self.pending.push(Pending::EndOfMacro);
            self.put_back(replacement);
        }
        Ok(None)
    }

    /// What `__LINE__` or `__FILE__` stands for. Any other word stands for itself.
    fn with_place_filled_in(&self, word: Token) -> Result<Token> {
        let text = match word.text.as_str() {
            "__LINE__" => self.source.line(word.span).to_string(),
            "__FILE__" => format!("{:?}", self.source.file_at(word.span).name),
            _ => return Ok(word),
        };
        made_token(&text, &word, word.span)
    }

    fn put_back(&mut self, tokens: Vec<Token>) {
        let last_first = tokens.into_iter().rev();
        self.pending.extend(last_first.map(Pending::Token));
    }

    fn check_depth(&self, depth: usize, span: Span) -> Result<()> {
        if depth >= NESTING {
            return Err(span.error(Syntax::Limit {
                what: "macros within macros",
                limit: NESTING,
            }));
        }
        Ok(())
    }

    /// Expands some tokens without looking past them. They are for something at `span`.
    pub(super) fn expand_alone(&mut self, tokens: Vec<Token>, span: Span) -> Result<Vec<Token>> {
        self.check_depth(self.depth, span)?;
        self.count_work(tokens.len(), span)?;
        self.depth += 1;
        self.pending.push(Pending::Barrier);
        self.put_back(tokens);
        let mut expanded = Vec::new();
        while let Some(token) = self.next_expanded()? {
            expanded.push(token);
        }
        self.pending.pop();
        self.depth -= 1;
        Ok(expanded)
    }

    /// Reads the arguments after the `name` of a macro. Without a bracket there, it is not used.
    fn arguments(&mut self, name: &Token, definition: &Macro) -> Result<Option<Arguments>> {
        match self.next_unexpanded()? {
            Some(open) if open.is("(") => {}
            other => {
                self.put_back(Vec::from_iter(other));
                return Ok(None);
            }
        }
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let mut list = Vec::new();
        let mut argument = Vec::new();
        let mut depth = 0;
        let closing = loop {
            let Some(token) = self.next_unexpanded()? else {
                let rule = format!("the arguments of `{}` have no `)`", name.text);
                return Err(name.span.error(Syntax::invalid(rule)));
            };
            let takes_commas = definition.is_variadic && list.len() + 1 == wanted;
            match token.text.as_str() {
                ")" if depth == 0 => break token.span,
                "," if depth == 0 && !takes_commas => {
                    list.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(token);
        };
        if wanted > 0 || !list.is_empty() || !argument.is_empty() {
            list.push(argument);
        }
        if definition.is_variadic && list.len() + 1 == wanted {
            list.push(Vec::new());
        }
        if list.len() != wanted {
            let fault = Syntax::wrong_count(&name.text, wanted, list.len());
            return Err(name.span.error(fault));
        }
        Ok(Some(Arguments { list, closing }))
    }
}
