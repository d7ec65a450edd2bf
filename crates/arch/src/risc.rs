//! What the load-store architectures share: numbered and symbolic registers, and tables of
//! mnemonics.

use crate::ir::{Builder, Reg};
use litmuskit_format::{Name, Scanner, Span, Syntax, SyntaxError};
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
    /// Reads a register. `number` knows the architecture's names, in either letter case.
    pub(crate) fn parse(
        text: &mut Scanner,
        number: impl Fn(&str) -> Option<u8>,
    ) -> Result<Self, SyntaxError> {
        if text.eat("%") {
            return Ok(Self::Symbolic(format_smolstr!(
                "%{}",
                text.expect_word("a symbolic register")?
            )));
        }
        let start = text.start();
        match text.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            "" => Err(text.expected("a register")),
            name => number(name)
                .map(Self::Number)
                .ok_or_else(|| text.since(start).error(Syntax::unknown("register", name))),
        }
    }

    /// The register in the IR, unless it is symbolic.
    pub(crate) fn fixed(&self) -> Option<Reg> {
        if let Self::Number(number) = self {
            Some(Reg((*number).into()))
        } else {
            None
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
    let is_plain =
        digits.bytes().all(|byte| byte.is_ascii_digit()) && start.eq_ignore_ascii_case(prefix);
    digits
        .parse()
        .ok()
        .filter(|&number| is_plain && number < count)
}

/// Reads a mnemonic, in lower case.
pub(crate) fn mnemonic(text: &mut Scanner) -> Result<(Name, Span), SyntaxError> {
    let start = text.start();
    let word = text
        .dotted_word()
        .ok_or_else(|| text.expected("an instruction"))?;
    Ok((word.to_ascii_lowercase_smolstr(), text.since(start)))
}

/// Reads the label that a branch goes to.
pub(crate) fn label(text: &mut Scanner) -> Result<Name, SyntaxError> {
    let start = text.start();
    if text
        .attempt(|text| (text.eat(".") && (text.eat("+") || text.eat("-"))).then_some(()))
        .is_some()
    {
        return Err(text.since(start).error(Syntax::unsupported(
            "a branch to an offset; give its target a label",
        )));
    }
    text.dotted_word()
        .map(Name::from)
        .ok_or_else(|| text.expected("a label"))
}

/// The error for a mnemonic that is not read. `refused` lists real features by the prefixes of
/// their mnemonics.
pub(crate) fn unknown_instruction(
    mnemonic: &str,
    written: &str,
    refused: &[(&str, &[&str])],
) -> Syntax {
    match refused
        .iter()
        .find(|(_, prefixes)| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix)))
    {
        Some((feature, _)) => Syntax::unsupported(format_smolstr!("{feature} (`{written}`)")),
        None => Syntax::unknown("instruction", written),
    }
}

/// Declares an enum whose variants have names in assembly. The first of a variant's names is the
/// one printed.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* }) => {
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
