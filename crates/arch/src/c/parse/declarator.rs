//! Reads the names of C's types, and spells them as hashes do.

use super::types::CType;
use crate::Type;
use litmuskit_format::{Scanner, Syntax, SyntaxError};

type Result<T> = std::result::Result<T, SyntaxError>;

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
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut words = Vec::new();
        let mut bracketed = None;
        while let Some(word) = text.attempt(|text| text.word().filter(|word| is_type_word(word))) {
            let has_base = !words.is_empty() || bracketed.is_some();
            match word {
                "volatile" | "const" | "_Atomic" if has_base => after.push(word),
                "volatile" | "const" | "_Atomic" => before.push(word),
                _ => words.push(word),
            }
            if word == "_Atomic" && text.eat("(") {
                bracketed = Some(text.nested(Self::expect)?.with_stars(text));
                text.expect(")")?;
            } else if word == "struct" {
                words.extend(text.word());
            }
        }
        refuse_other_type(text, start)?;
        let mut declarator = match bracketed {
            Some(inner) => inner,
            None if words.is_empty() && before.is_empty() => return Ok(None),
            None => Self::named(&words).map_err(|error| text.since(start).error(error))?,
        };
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
        Err(span.error(Syntax::unknown("type", text.expect_word("a type")?)))
    }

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
        let atomic = name
            .strip_prefix("atomic_")
            .filter(|rest| *rest != "t" && !rest.ends_with("_t"));
        let mut declarator = Self {
            ty,
            spelling: atomic.unwrap_or(&name).into(),
            is_bare: true,
        };
        if atomic.is_some() {
            declarator.qualify("_Atomic");
        }
        Ok(declarator)
    }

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
            while let Some(qualifier) = ["volatile", "const"]
                .into_iter()
                .find(|word| text.keyword(word))
            {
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

fn is_type_word(word: &str) -> bool {
    // These also name functions and variables, or mean a type only after `atomic_`.
    let is_fragment = [
        "flag", "uint", "ulong", "llong", "ullong", "uchar", "schar", "ushort", "long_t",
    ]
    .contains(&word);
    matches!(word, "void" | "struct") || !is_fragment && Type::named(word).is_some()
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
    // No expression goes on like `name other`, `name *)` or `name *other =`, and no variable with a
    // star.
    let stars = ahead.take_while(|byte| byte == b'*');
    let is_type = match stars {
        "" => ahead.word().is_some(),
        _ => {
            has_words
                || ahead.sees(")")
                || ahead.word().is_some() && ahead.sees("=") && !ahead.sees("==")
        }
    };
    if is_type {
        return Err(text.here().error(Syntax::unknown("type", word)));
    }
    Ok(())
}
