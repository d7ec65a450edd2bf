//! Prints the operands of AArch64 instructions.

use crate::aarch64::{Address, Barrier, Gpr, Offset, Operand, Register};
use crate::ir::Width;
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

/// A name in upper case.
pub(super) fn upper(name: &'static str) -> impl Display {
    fmt::from_fn(move |f| {
        for letter in name.chars() {
            f.write_char(letter.to_ascii_uppercase())?;
        }
        Ok(())
    })
}

/// The `X` register of that number or name.
pub(super) fn x(gpr: &Gpr) -> Register {
    Register::x(gpr.clone())
}

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.width == Width::Double {
            'X'
        } else {
            'W'
        };
        f.write_char(prefix)?;
        if self.is_zero() {
            f.write_str("ZR")
        } else {
            self.gpr.with_prefix("").fmt(f)
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Immediate(value, 0) => write!(f, "#{value}"),
            Self::Immediate(value, shift) => write!(f, "#{value},LSL #{shift}"),
            Self::Shifted(register, _, 0) => register.fmt(f),
            Self::Shifted(register, shift, count) => {
                write!(f, "{register},{} #{count}", upper(shift.name()))
            }
            Self::Extended(register, extend, None) => {
                write!(f, "{register},{}", upper(extend.name()))
            }
            Self::Extended(register, extend, Some(count)) => {
                write!(f, "{register},{} #{count}", upper(extend.name()))
            }
        }
    }
}

impl Address {
    /// It as the address of one register. Hashes have no comma before a post-index.
    pub(super) fn text(&self, style: Style) -> impl Display {
        fmt::from_fn(move |f| {
            let base = x(&self.base);
            match &self.offset {
                Offset::Immediate(0) => write!(f, "[{base}]"),
                Offset::Immediate(offset) => write!(f, "[{base},#{offset}]"),
                Offset::PreIndex(offset) => write!(f, "[{base},#{offset}]!"),
                Offset::PostIndex(offset) if style == Style::Hash => write!(f, "[{base}]#{offset}"),
                Offset::PostIndex(offset) => write!(f, "[{base}],#{offset}"),
                Offset::Register(index, None, 0) => write!(f, "[{base},{index}]"),
                Offset::Register(index, None, count) => write!(f, "[{base},{index},LSL #{count}]"),
                Offset::Register(index, Some(extend), 0) => {
                    write!(f, "[{base},{index},{}]", upper(extend.name()))
                }
                Offset::Register(index, Some(extend), count) => {
                    write!(f, "[{base},{index},{} #{count}]", upper(extend.name()))
                }
            }
        })
    }

    /// It as the address of a pair, where hashes have a space before one with a post-index.
    pub(super) fn text_for_pair(&self, style: Style) -> impl Display {
        fmt::from_fn(move |f| {
            if style == Style::Hash && matches!(self.offset, Offset::PostIndex(_)) {
                f.write_char(' ')?;
            }
            self.text(style).fmt(f)
        })
    }
}

impl Display for Barrier {
    /// With `{:#}`, as the name of its tag.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if f.alternate() { '.' } else { ' ' };
        match self {
            Self::Memory(option) => write!(f, "DMB{separator}{}", upper(option.name())),
            Self::Synchronization(option) => write!(f, "DSB{separator}{}", upper(option.name())),
            Self::Instruction => f.write_str("ISB"),
        }
    }
}
