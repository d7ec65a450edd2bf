//! Spells the parameters of a thread, for hashes and for printing.

use super::predefined::type_named;
use litmuskit_c::lex::{Token, joined};

/// A type, as far as it has been spelt.
struct Spelling {
    text: String,
    /// Whether it has no qualifier and no star yet, which changes how the next is spelt.
    is_bare: bool,
}

fn is_qualifier(token: &Token) -> bool {
    token.is("volatile") || token.is("const") || token.is("_Atomic")
}

/// What follows `atomic_` in a name that hashes spell with `_Atomic`.
fn after_atomic(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("atomic_")?;
    (!name.ends_with("_t")).then_some(rest)
}

impl Spelling {
    /// That of a whole type.
    fn of(tokens: &[Token]) -> Self {
        // The qualifiers before and after the base type. The base is either some words, as in
        // `unsigned long`, or the type in the brackets of `_Atomic(int)`.
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut words = Vec::new();
        let mut bracketed = None;
        let mut rest = tokens;
        while let Some(token) = rest.first().filter(|token| !token.is("*")) {
            rest = &rest[1..];
            let has_base = !words.is_empty() || bracketed.is_some();
            if token.is("(") && !has_base {
                let close = rest.iter().position(|token| token.is(")"));
                let (inside, outside) = rest.split_at(close.unwrap_or(0));
                bracketed = Some(Self::of(inside));
                rest = outside.get(1..).unwrap_or_default();
            } else if !is_qualifier(token) {
                words.push(token.text.as_str());
            } else if has_base {
                after.push(token);
            } else {
                before.push(token);
            }
        }
        let mut spelling = bracketed.unwrap_or_else(|| Self::named(&words));
        // Qualifiers apply from the base outwards.
        for token in before.into_iter().rev().chain(after).chain(rest) {
            spelling.add(&token.text);
        }
        spelling
    }

    /// That of the base type that these words name. With no words, as in `volatile x`, it is `int`.
    fn named(words: &[&str]) -> Self {
        let name = if words.is_empty() {
            "int".into()
        } else {
            words.join(" ")
        };
        let atomic_of = after_atomic(&name);
        let mut spelling = Self {
            text: atomic_of.unwrap_or(&name).into(),
            is_bare: true,
        };
        if atomic_of.is_some() {
            spelling.add("_Atomic");
        }
        spelling
    }

    /// Adds a qualifier or a star.
    fn add(&mut self, token: &str) {
        let inner = &self.text;
        self.text = match token {
            "*" => format!("{inner}*"),
            "volatile" | "_Atomic" if self.is_bare => format!("{token} {inner}"),
            "_Atomic" => format!("_Atomic ({inner})"),
            _ => format!("{inner} {token}"),
        };
        self.is_bare = false;
    }
}

/// Nothing, if the parameter is not plainly a pointer with a name.
fn parameter(tokens: &[Token]) -> Option<String> {
    // A parameter that is written as an array is a pointer, whatever its length.
    let bracket = tokens.iter().position(|token| token.is("["));
    let (name, ty) = tokens[..bracket.unwrap_or(tokens.len())].split_last()?;
    let mut spelling = Spelling::of(ty);
    if bracket.is_some() {
        spelling.add("*");
    }
    // What qualifies the parameter itself, after its last star, is not hashed.
    let (target, _) = spelling.text.rsplit_once('*')?;
    name.is_word().then(|| format!("{target}* {}", name.text))
}

/// The spelling of all that is between the brackets after a thread's name.
pub(super) fn signature(tokens: &[Token]) -> String {
    if matches!(tokens, [only] if only.is("void")) {
        return String::new();
    }
    let parameters = tokens.split(|token| token.is(",")).map(parameter);
    match parameters.collect::<Option<Vec<_>>>() {
        Some(spellings) => spellings.join(", "),
        None => joined(tokens),
    }
}

/// The same for a printed test, which must read back. Hashes spell `atomic_flag` as `_Atomic flag`,
/// which is no type, so parameters with such a name are left as they were written.
pub(super) fn printed_signature(tokens: &[Token]) -> String {
    let mut bases = tokens.iter().filter_map(|token| after_atomic(&token.text));
    if bases.any(|base| type_named(base).is_none()) {
        return joined(tokens);
    }
    signature(tokens)
}
