//! Changes to the tokens of a unit, which leave the tokens themselves as they are.

use std::collections::HashMap;
use std::ops::Range;

use litmuskit_c::lex::Token;
use litmuskit_format::Span;

/// What is done to one token.
#[derive(Clone, Default)]
struct Edit {
    before: String,
    /// What stands in its place, if anything else does.
    replacement: Option<String>,
    after: String,
}

/// Some C, and the place in the test that it stands for.
pub struct Fragment {
    pub text: String,
    pub span: Span,
    /// Whether it is a token that was written with no blank before it.
    pub is_attached: bool,
    /// Whether it starts what was written on a new line.
    pub starts_line: bool,
}

/// The changes so far. Each is by the position of a token.
#[derive(Clone)]
pub struct Edits<'a> {
    pub tokens: &'a [Token],
    changed: HashMap<usize, Edit>,
}

impl<'a> Edits<'a> {
    pub fn new(tokens: &'a [Token]) -> Self {
        let changed = HashMap::new();
        Self { tokens, changed }
    }

    fn at(&mut self, position: usize) -> &mut Edit {
        self.changed.entry(position).or_default()
    }

    pub fn replace(&mut self, position: usize, text: impl Into<String>) {
        self.at(position).replacement = Some(text.into());
    }

    /// Takes some tokens out, with all that has been put around them.
    pub fn remove(&mut self, tokens: Range<usize>) {
        for position in tokens {
            *self.at(position) = Edit::default();
            self.replace(position, "");
        }
    }

    /// Takes away all that has been put before a token.
    pub fn clear_before(&mut self, position: usize) {
        self.at(position).before.clear();
    }

    /// Puts text before a token, and before all that has been put there.
    pub fn prepend(&mut self, position: usize, text: &str) {
        self.at(position).before.insert_str(0, &format!("{text} "));
    }

    /// Puts text after a token, and after all that has been put there.
    pub fn append(&mut self, position: usize, text: &str) {
        self.at(position).after += &format!(" {text}");
    }

    /// Puts text around some tokens. So the parts of a node must be edited before the node is.
    pub fn wrap(&mut self, tokens: Range<usize>, before: &str, after: &str) {
        self.prepend(tokens.start, before);
        self.append(tokens.end - 1, after);
    }

    /// What some tokens have become.
    pub fn apply(&self, tokens: Range<usize>) -> Vec<Fragment> {
        let unchanged = Edit::default();
        let mut fragments = Vec::new();
        for position in tokens {
            let token = &self.tokens[position];
            let edit = self.changed.get(&position).unwrap_or(&unchanged);
            let own_text = edit.replacement.as_deref().unwrap_or(&token.text);
            let first = fragments.len();
            let mut add = |text: &str, is_attached| {
                fragments.push(Fragment {
                    text: text.to_owned(),
                    span: token.span,
                    is_attached,
                    starts_line: false,
                });
            };
            add(&edit.before, false);
            add(own_text, !token.follows_blank && edit.before.is_empty());
            add(&edit.after, false);
            fragments[first].starts_line = token.starts_line;
        }
        fragments
    }
}
