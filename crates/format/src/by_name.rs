//! Files that say something of each of some tests: lists of names, of kinds and of conditions.
//!
//! An entry is a test's name and then its value, which is the rest of the line, or else is in double
//! quotes and may have several lines. `#` starts a comment.

use crate::litmus::read::{QUANTIFIERS, quantifier};
use crate::{Comments, Condition, Prop, Quantifier, Scanner, Source, Span, Syntax, SyntaxError};

/// What a file says of one test.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The test's name.
    pub name: &'a str,
    /// Where its value is, without any quotes. It may be empty.
    pub value: Span,
}

/// The entries of a file, in order.
pub fn entries(file: &Source) -> Result<Vec<Entry<'_>>, SyntaxError> {
    let text = file.text();
    let offset_of = |rest: &str| text.len() - rest.len();
    let mut entries = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            let name_length = rest.find(char::is_whitespace).unwrap_or(rest.len());
            let name = &rest[..name_length];
            rest = rest[name_length..].trim_start_matches([' ', '\t']);
            let value = value_at(text, offset_of(rest))?;
            entries.push(Entry { name, value });
            rest = &text[value.range().end..];
        }
        let line_length = rest.find('\n').unwrap_or(rest.len());
        rest = rest[line_length..].trim_start();
    }
    Ok(entries)
}

/// The value that starts at an offset of a text.
fn value_at(text: &str, start: usize) -> Result<Span, SyntaxError> {
    let rest = &text[start..];
    let Some(quoted) = rest.strip_prefix('"') else {
        let length = rest.find(['\n', '#']).unwrap_or(rest.len());
        return Ok(Span::new(start..start + rest[..length].trim_end().len()));
    };
    let inside = start + 1;
    let Some(length) = quoted.find('"') else {
        let rule = "this quotation is never closed";
        return Err(Span::new(start..inside).error(Syntax::invalid(rule)));
    };
    let end = inside + length;
    let mut after = text[end + 1..].split(['\n', '#']);
    if after.next().is_some_and(|more| !more.trim().is_empty()) {
        let rule = "only a comment can follow a quotation on its line";
        return Err(Span::new(end..end + 1).error(Syntax::invalid(rule)));
    }
    Ok(Span::new(inside..end))
}

impl Entry<'_> {
    /// Its value as a kind, such as `Forbid`. One that is left open changes no quantifier.
    pub fn kind(&self, file: &Source) -> Result<Option<Quantifier>, SyntaxError> {
        let word = file.slice(self.value).trim();
        match word.to_ascii_lowercase().as_str() {
            "allow" | "allowed" => Ok(Some(Quantifier::Exists)),
            "forbid" | "forbidden" => Ok(Some(Quantifier::NotExists)),
            "require" | "required" => Ok(Some(Quantifier::Forall)),
            "" | "unknown" | "---" => Ok(None),
            _ => Err(self.value.error(Syntax::Expected {
                what: "`Allow`, `Forbid` or `Require`".into(),
                found: format!("`{word}`").into(),
            })),
        }
    }

    /// Its value as a final condition.
    pub fn condition(&self, file: &Source) -> Result<Condition, SyntaxError> {
        let mut text = Scanner::new(file.text(), Comments::Litmus).within(self.value);
        let Some(quantifier) = quantifier(&mut text) else {
            return Err(text.expected(QUANTIFIERS));
        };
        let prop = Prop::parse(&mut text)?;
        text.eat(";");
        if !text.at_end() {
            return Err(text.expected("the end of the condition"));
        }
        Ok(Condition { quantifier, prop })
    }
}
