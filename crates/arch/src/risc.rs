//! What the load-store architectures share: numbered and symbolic registers, and the reading and
//! printing of mnemonics.

use crate::ir::{Builder, Reg, Width};
use litmuskit_format::{BranchOffset, Name, Scanner, Span, Syntax, SyntaxError};
use smol_str::{StrExt, format_smolstr};
use std::fmt;

/// A general register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gpr {
    /// The register of that machine number.
    Number(u8),
    /// A register that the test leaves to the tool to choose, such as `%x0`. The name has its `%`.
    Symbolic(Name),
}

impl From<Reg> for Gpr {
    fn from(reg: Reg) -> Self {
        Self::Number(reg.0 as u8)
    }
}

impl Gpr {
    /// Reads a register. `number_of` knows the architecture's names, in either letter case.
    pub(crate) fn parse(
        text: &mut Scanner,
        number_of: impl Fn(&str) -> Option<u8>,
    ) -> Result<Self, SyntaxError> {
        if text.eat("%") {
            let name = text.expect_word("a symbolic register")?;
            return Ok(Self::Symbolic(format_smolstr!("%{name}")));
        }
        let start = text.start();
        let name = text.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if name.is_empty() {
            return Err(text.expected("a register"));
        }
        match number_of(name) {
            Some(number) => Ok(Self::Number(number)),
            None => Err(text.since(start).error(Syntax::unknown("register", name))),
        }
    }

    /// The register in the IR, unless it is symbolic.
    pub(crate) fn fixed(&self) -> Option<Reg> {
        match self {
            Self::Number(number) => Some(Reg((*number).into())),
            Self::Symbolic(_) => None,
        }
    }

    /// The register in the IR.
    pub(crate) fn reg(&self, ir: &mut Builder) -> Reg {
        match self {
            Self::Number(number) => Reg((*number).into()),
            Self::Symbolic(name) => ir.variable(name),
        }
    }

    /// Prints as `prefix` and the number, or as the symbolic name.
    pub(crate) fn with_prefix(&self, prefix: &'static str) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Number(number) => write!(f, "{prefix}{number}"),
            Self::Symbolic(name) => f.write_str(name),
        })
    }
}

/// The number in a name such as `r12`, if the name starts with `prefix` in either case and the
/// number is below `count`.
pub(crate) fn numbered(name: &str, prefix: &str, count: u8) -> Option<u8> {
    let (start, digits) = name.split_at_checked(prefix.len())?;
    // `parse` alone would also take a sign.
    let is_all_digits = digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_all_digits || !start.eq_ignore_ascii_case(prefix) {
        return None;
    }
    let number = digits.parse().ok()?;
    (number < count).then_some(number)
}

/// Prints registers with commas between them, each as [`Gpr::with_prefix`] does.
pub(crate) fn register_list<const N: usize>(
    prefix: &'static str,
    registers: [&Gpr; N],
) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        for (index, gpr) in registers.into_iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            fmt::Display::fmt(&gpr.with_prefix(prefix), f)?;
        }
        Ok(())
    })
}

/// `text` if the condition holds, and otherwise nothing: an optional part of a mnemonic.
pub(crate) fn text_if(condition: bool, text: &'static str) -> &'static str {
    if condition { text } else { "" }
}

/// The letter of a width in the mnemonics of Power and RISC-V.
pub(crate) fn width_letter(width: Width) -> &'static str {
    match width {
        Width::Byte => "b",
        Width::Half => "h",
        Width::Word => "w",
        Width::Double => "d",
    }
}

/// The width that has this [letter](width_letter).
pub(crate) fn width_of_letter(letter: &str) -> Option<Width> {
    Width::ALL
        .into_iter()
        .find(|&width| width_letter(width) == letter)
}

/// A feature that an architecture has, and that tests cannot use.
pub(crate) struct RefusedFeature {
    /// What errors call it.
    pub name: &'static str,
    /// What the mnemonics of its instructions start with.
    pub prefixes: &'static [&'static str],
}

/// The first word of an instruction.
pub(crate) struct Mnemonic<'a> {
    /// The word in lower case.
    pub name: Name,
    /// The word as the test has it.
    written: &'a str,
    pub span: Span,
}

impl<'a> Mnemonic<'a> {
    pub fn parse(text: &mut Scanner<'a>) -> Result<Self, SyntaxError> {
        let start = text.start();
        let Some(written) = text.dotted_word() else {
            return Err(text.expected("an instruction"));
        };
        Ok(Self {
            name: written.to_ascii_lowercase_smolstr(),
            written,
            span: text.since(start),
        })
    }

    /// The error for when the parser does not know it. That names its feature, if it is among
    /// those `refused`.
    pub fn unknown(&self, refused: &[RefusedFeature]) -> SyntaxError {
        let refusal = refusal_among(refused, &self.name, self.written);
        let error = refusal.unwrap_or_else(|| Syntax::unknown("instruction", self.written));
        self.span.error(error)
    }
}

/// The error that names the feature of a `mnemonic`, if that is among those `refused`. The test has
/// the mnemonic as `written`.
pub(crate) fn refusal_among(
    refused: &[RefusedFeature],
    mnemonic: &str,
    written: &str,
) -> Option<Syntax> {
    let starts_name = |prefix: &&str| mnemonic.starts_with(prefix);
    let has_it = |feature: &&RefusedFeature| feature.prefixes.iter().any(starts_name);
    let feature = refused.iter().find(has_it)?.name;
    Some(Syntax::unsupported(format!("{feature} (`{written}`)")))
}

/// Reads where a branch goes: a label, or an offset such as `.+8`.
pub(crate) fn label(text: &mut Scanner) -> Result<Name, SyntaxError> {
    if let Some(offset) = BranchOffset::parse(text)? {
        return Ok(offset.target());
    }
    match text.dotted_word() {
        Some(name) => Ok(name.into()),
        None => Err(text.expected("a label")),
    }
}

/// Declares an enum whose variants have names in assembly. The first of a variant's names is the
/// one printed.
macro_rules! named {
    (
        $(#[$doc:meta])*
        $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $first, "`")] $variant,)*
        }

        impl $name {
            /// The variant of that name, in lower case.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($first $(| $other)* => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name, in lower case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $first,)* }
            }
        }
    };
}
pub(crate) use named;
