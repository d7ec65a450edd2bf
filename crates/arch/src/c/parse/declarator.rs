//! Reads the names of C's types, and spells them as hashes do.

use super::Result;
use crate::Type;
use crate::c::types::CType;
use litmuskit_format::{Scanner, Syntax};

/// A type, and how hashes spell it.
#[derive(Clone)]
pub(super) struct Declarator {
    pub ty: CType,
    pub spelling: String,
    /// Whether it has no qualifier and no star yet, which changes how the next is spelt.
    is_bare: bool,
}

impl Declarator {
    /// Reads the words of a type, without its stars, if one comes next.
    pub fn parse(text: &mut Scanner) -> Result<Option<Self>> {
        let start = text.start();
        // The qualifiers before and after the base type. The base is either some words, as in
        // `unsigned long`, or the type in the brackets of `_Atomic(int)`.
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut words = Vec::new();
        let mut bracketed = None;
        while let Some(word) = type_word(text) {
            let has_base = !words.is_empty() || bracketed.is_some();
            match word {
                "volatile" | "const" | "_Atomic" if has_base => after.push(word),
                "volatile" | "const" | "_Atomic" => before.push(word),
                _ => words.push(word),
            }
            if word == "_Atomic" && text.eat("(") {
                let inner = text.nested(Self::expect)?;
                bracketed = Some(inner.with_stars(text));
                text.expect(")")?;
            } else if word == "struct"
                && let Some(name) = text.word()
            {
                words.push(name);
            }
        }
        refuse_other_type(text, start)?;
        let mut declarator = match bracketed {
            Some(inner) => inner,
            None if words.is_empty() && before.is_empty() => return Ok(None),
            None => Self::named(&words).map_err(|error| text.since(start).error(error))?,
        };
        // Qualifiers apply from the base outwards.
        for qualifier in before.iter().rev().chain(&after) {
            declarator.qualify(qualifier);
        }
        Ok(Some(declarator))
    }

    /// The same, where only a type can come next.
    pub fn expect(text: &mut Scanner) -> Result<Self> {
        if let Some(declarator) = Self::parse(text)? {
            return Ok(declarator);
        }
        let span = text.here();
        let name = text.expect_word("a type")?;
        Err(span.error(Syntax::unknown("type", name)))
    }

    /// The base type that these words name. With no words, as in `volatile x`, it is `int`.
    fn named(words: &[&str]) -> std::result::Result<Self, Syntax> {
        let name = if words.is_empty() {
            "int".into()
        } else {
            words.join(" ")
        };
        let is_opaque = matches!(words, ["void"] | ["struct", ..]);
        let base = if is_opaque {
            None
        } else {
            Some(Type::parse(&name)?)
        };
        let ty = CType {
            base,
            is_bool: name.to_ascii_lowercase().ends_with("bool"),
            pointers: 0,
        };
        // The kernel's `atomic_t` and `atomic_long_t` are no C11 atomics.
        let atomic_of = name
            .strip_prefix("atomic_")
            .filter(|rest| *rest != "t" && !rest.ends_with("_t"));
        let mut declarator = Self {
            ty,
            spelling: atomic_of.unwrap_or(&name).into(),
            is_bare: true,
        };
        if atomic_of.is_some() {
            declarator.qualify("_Atomic");
        }
        Ok(declarator)
    }

    /// Adds a qualifier to the spelling. None changes the values that the type holds.
    fn qualify(&mut self, qualifier: &str) {
        let inner = &self.spelling;
        self.spelling = match qualifier {
            "volatile" | "_Atomic" if self.is_bare => format!("{qualifier} {inner}"),
            "_Atomic" => format!("_Atomic ({inner})"),
            _ => format!("{inner} {qualifier}"),
        };
        self.is_bare = false;
    }

    /// This type, with the stars that come next.
    pub fn with_stars(mut self, text: &mut Scanner) -> Self {
        while text.eat("*") {
            self = self.pointer();
            while let Some(qualifier) = pointer_qualifier(text) {
                self.qualify(qualifier);
            }
        }
        self
    }

    /// A pointer to this type.
    pub fn pointer(self) -> Self {
        Self {
            ty: self.ty.pointer(),
            spelling: self.spelling + "*",
            is_bare: false,
        }
    }
}

/// Reads a word of a type, if one comes next.
fn type_word<'a>(text: &mut Scanner<'a>) -> Option<&'a str> {
    text.attempt(|text| text.word().filter(|word| is_type_word(word)))
}

/// Reads a qualifier that may follow a star, if one comes next.
fn pointer_qualifier(text: &mut Scanner) -> Option<&'static str> {
    if text.keyword("volatile") {
        Some("volatile")
    } else if text.keyword("const") {
        Some("const")
    } else {
        None
    }
}

fn is_type_word(word: &str) -> bool {
    match word {
        "void" | "struct" => true,
        // These also name functions and variables, or mean a type only after `atomic_`.
        "flag" | "uint" | "ulong" | "llong" | "ullong" | "uchar" | "schar" | "ushort"
        | "long_t" => false,
        _ => Type::named(word).is_some(),
    }
}

/// Fails if the next word names a type that tests cannot have. The type's words began at `start`.
fn refuse_other_type(text: &mut Scanner, start: usize) -> Result<()> {
    let has_words = text.start() > start;
    let mut ahead = text.clone();
    let Some(word) = ahead.word() else {
        return Ok(());
    };
    let span = ahead.since(start);
    if Type::is_unsupported(word) {
        return Err(span.error(Type::refusal(ahead.slice(span))));
    }
    if matches!(word, "goto" | "return" | "do" | "else" | "asm") {
        return Ok(());
    }
    // The word is unknown, so only what follows it can show that it is meant as a type.
    let stars = ahead.take_while(|byte| byte == b'*');
    let is_type = if stars.is_empty() {
        // No expression starts with two names.
        ahead.word().is_some()
    } else if has_words || ahead.sees(")") {
        // In `const name *`, it cannot be the declared variable. `name *)` ends a cast.
        true
    } else {
        // A product cannot be assigned to, so `name *other =` is a declaration.
        let has_name = ahead.word().is_some();
        has_name && ahead.sees("=") && !ahead.sees("==")
    };
    if is_type {
        return Err(text.here().error(Syntax::unknown("type", word)));
    }
    Ok(())
}
