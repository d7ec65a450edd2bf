//! Reads the operands of x86 instructions, which is where the two syntaxes differ.

use super::{Parser, Result};
use crate::ir::Width;
use crate::x86::{Address, Flavour, Gpr, Operand, ScaledRegister};
use litmuskit_format::Syntax;

/// The words with which Intel syntax states the width of an operand, as in `BYTE PTR [x]`.
const WIDTH_KEYWORDS: [(&str, Width); 4] = [
    ("byte", Width::Byte),
    ("word", Width::Half),
    ("dword", Width::Word),
    ("qword", Width::Double),
];

/// The two operands of an instruction, whichever way round they were written.
pub(super) struct OperandPair {
    pub to: Operand,
    pub from: Operand,
}

impl Parser<'_, '_> {
    pub(super) fn operand_pair(&mut self) -> Result<OperandPair> {
        let first = self.operand()?;
        self.rest_of_pair(first)
    }

    /// The same, where the operand that is written `first` has been read.
    pub(super) fn rest_of_pair(&mut self, first: Operand) -> Result<OperandPair> {
        self.text.expect(",")?;
        let second = self.operand()?;
        Ok(match self.flavour {
            Flavour::Intel => OperandPair {
                to: first,
                from: second,
            },
            Flavour::Att => OperandPair {
                to: second,
                from: first,
            },
        })
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        if self.text.eat("$") {
            return self.immediate();
        }
        match self.flavour {
            Flavour::Intel => self.intel_operand(),
            Flavour::Att => self.att_operand(),
        }
    }

    fn immediate(&mut self) -> Result<Operand> {
        let value = self.text.integer()?;
        Ok(Operand::Immediate(value as i64))
    }

    fn register(&mut self) -> Result<Gpr> {
        self.text.eat("%");
        let span = self.text.here();
        let name = self.text.expect_word("a register")?;
        Gpr::named(name, self.flavour).ok_or_else(|| span.error(Syntax::unknown("register", name)))
    }

    /// Reads a number, and adds it to an address.
    fn add_displacement(&mut self, address: &mut Address) -> Result<()> {
        let number = self.text.integer_in(i32::MIN.into()..=i32::MAX.into())?;
        address.displacement = address.displacement.wrapping_add(number as i32);
        Ok(())
    }

    fn scale(&mut self) -> Result<u8> {
        let span = self.text.here();
        match self.text.integer()? {
            scale @ (1 | 2 | 4 | 8) => Ok(scale as u8),
            _ => Err(span.error(Syntax::invalid("a scale must be 1, 2, 4 or 8"))),
        }
    }

    /// Reads `1`, `EAX` or `[x+EAX*4+8]`, the last two perhaps after a width.
    fn intel_operand(&mut self) -> Result<Operand> {
        if self.text.sees_integer() {
            return self.immediate();
        }
        for (keyword, width) in WIDTH_KEYWORDS {
            if self.text.keyword(keyword) {
                self.text.keyword("ptr");
                self.operand_width = Some(width);
                break;
            }
        }
        if !self.text.eat("[") {
            return self.register().map(Operand::Register);
        }
        let mut address = Address::default();
        loop {
            if self.text.sees_integer() {
                self.add_displacement(&mut address)?;
            } else {
                self.add_named_term(&mut address)?;
            }
            // A `-` is left for the next number to read as its sign.
            let has_more = self.text.eat("+") || self.text.sees("-");
            if !has_more {
                self.text.expect("]")?;
                return Ok(Operand::Memory(address));
            }
        }
    }

    /// Reads a location, a register or a scaled register in Intel syntax, and adds it to an
    /// address.
    fn add_named_term(&mut self, address: &mut Address) -> Result<()> {
        let span = self.text.here();
        let name = self.text.expect_word("a location or a register")?;
        // A narrower register cannot be in an address, so a location may be called `ax` or `al`.
        let register = Gpr::named(name, self.flavour).filter(|gpr| gpr.width >= Width::Word);
        let scale = if register.is_some() && self.text.eat("*") {
            Some(self.scale()?)
        } else {
            None
        };
        match register {
            None if address.symbol.is_none() => address.symbol = Some(name.into()),
            Some(gpr) if scale.is_none() && address.base.is_none() => address.base = Some(gpr),
            Some(gpr) if address.index.is_none() => {
                let scale = scale.unwrap_or(1);
                address.index = Some(ScaledRegister { gpr, scale });
            }
            _ => {
                let rule = "an address has at most one location, base and index";
                return Err(span.error(Syntax::invalid(rule)));
            }
        }
        Ok(())
    }

    /// Reads `%eax`, `x+8`, `(x)` or `x+8(%rax,%rbx,4)`, of which any part may be missing.
    fn att_operand(&mut self) -> Result<Operand> {
        if self.text.sees("%") {
            return self.register().map(Operand::Register);
        }
        let mut address = Address {
            symbol: self.text.word().map(Into::into),
            ..Address::default()
        };
        let has_number = self.text.sees_integer();
        if has_number {
            self.add_displacement(&mut address)?;
        }
        if self.text.eat("(") {
            self.add_bracketed_terms(&mut address)?;
            self.text.expect(")")?;
            Ok(Operand::Memory(address))
        } else if address.symbol.is_some() {
            Ok(Operand::Memory(address))
        } else if has_number {
            // Published tests leave the `$` out; an absolute address would mean nothing here.
            Ok(Operand::Immediate(address.displacement.into()))
        } else {
            Err(self.text.expected("an operand"))
        }
    }

    /// Reads what is in the brackets of an address in AT&T syntax, and adds it to `address`.
    fn add_bracketed_terms(&mut self, address: &mut Address) -> Result<()> {
        // `x(%rip)` is only a way of naming `x`.
        let mut ahead = self.text.clone();
        if address.symbol.is_some() && ahead.eat("%") && ahead.keyword("rip") {
            *self.text = ahead;
        }
        if self.text.sees("%") {
            address.base = Some(self.register()?);
        } else if address.symbol.is_none() && !self.text.sees(",") {
            let name = self.text.expect_word("a location or a register")?;
            address.symbol = Some(name.into());
            if self.text.sees_integer() {
                self.add_displacement(address)?;
            }
        }
        if self.text.eat(",") {
            let gpr = self.register()?;
            let scale = if self.text.eat(",") { self.scale()? } else { 1 };
            address.index = Some(ScaledRegister { gpr, scale });
        }
        Ok(())
    }
}
