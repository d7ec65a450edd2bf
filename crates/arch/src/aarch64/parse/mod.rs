//! Reads AArch64 instructions. This file has their registers, numbers and other operands.

mod access;
mod computation;
mod refused;

use super::{Cond, Extend, Gpr, Instruction, Operand, Register, Shift, ZERO_NUMBER, overlap};
use crate::ir::Width;
use crate::risc::{Mnemonic, numbered};
use litmuskit_format::{Scanner, Syntax, SyntaxError};
use refused::REFUSED;
use smol_str::StrExt;
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

/// The one shift, other than 0, that a constant of arithmetic can have.
const CONSTANT_SHIFT: i64 = 12;

/// `X29`, which is also called `FP`.
const FRAME_POINTER: u8 = 29;
/// `X30`, which is also called `LR`.
const LINK_REGISTER: u8 = 30;

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let start = text.start();
    let mnemonic = Mnemonic::parse(text)?;
    let mut parser = Parser { text };
    let instruction = if let Some(access) = parser.access(&mnemonic.name)? {
        access
    } else if let Some(computation) = parser.computation(&mnemonic.name)? {
        computation
    } else if sees_vector(text) {
        let feature = format!(
            "floating point and vectors (`{}`)",
            text.slice(mnemonic.span)
        );
        return Err(mnemonic.span.error(Syntax::unsupported(feature)));
    } else {
        return Err(mnemonic.unknown(REFUSED));
    };
    overlap::check(&instruction).map_err(|error| text.since(start).error(error))?;
    Ok(instruction)
}

/// Whether the next operand is a vector, a predicate, a matrix or a list of those. Their
/// instructions are too many to list.
fn sees_vector(text: &mut Scanner) -> bool {
    let operand = text.clone().word().unwrap_or_default().to_ascii_uppercase();
    text.sees("{") || operand.starts_with("ZA") || is_vector_register(&operand)
}

fn is_vector_register(name: &str) -> bool {
    let prefixes = ["B", "H", "S", "D", "Q", "V", "Z", "P"];
    prefixes
        .iter()
        .any(|prefix| numbered(name, prefix, 32).is_some())
}

/// The register of a name such as `X3` or `WZR`, in either letter case.
pub(super) fn named_register(name: &str) -> Option<Register> {
    let gpr = Gpr::Number(register_number(name)?);
    if name.starts_with(['W', 'w']) {
        Some(Register::w(gpr))
    } else {
        Some(Register::x(gpr))
    }
}

fn register_number(name: &str) -> Option<u8> {
    if name.eq_ignore_ascii_case("fp") {
        return Some(FRAME_POINTER);
    }
    if name.eq_ignore_ascii_case("lr") {
        return Some(LINK_REGISTER);
    }
    let rest = name.strip_prefix(['X', 'x', 'W', 'w'])?;
    if rest.eq_ignore_ascii_case("zr") {
        Some(ZERO_NUMBER)
    } else {
        numbered(rest, "", ZERO_NUMBER)
    }
}

/// The error for the name of a register that the machine has and tests cannot use, if it is one.
fn refused_register(name: &str) -> Option<Syntax> {
    if name.eq_ignore_ascii_case("SP") {
        Some(Syntax::unsupported("the stack pointer"))
    } else if is_vector_register(name) {
        Some(Syntax::unsupported(format!("vectors (`{name}`)")))
    } else {
        None
    }
}

/// Reads the letter of a width that comes before the `%` of a symbolic register.
fn symbolic_width_letter<'a>(text: &mut Scanner<'a>) -> Option<&'a str> {
    let letter = text.word()?;
    (letter.len() == 1 && text.sees("%")).then_some(letter)
}

/// Reads the operands of one instruction. A method that starts with `next_` reads a comma first,
/// and one that returns `None` has not recognised its mnemonic.
struct Parser<'a, 'b> {
    text: &'a mut Scanner<'b>,
}

impl Parser<'_, '_> {
    /// The error for what has been read since `start`, which breaks a rule.
    fn invalid(&self, start: usize, rule: &'static str) -> SyntaxError {
        self.text.since(start).error(Syntax::invalid(rule))
    }

    /// Reads `X3`, `WZR`, or a symbolic register: `%r`, `X%r` or `W%r`.
    fn register(&mut self) -> Result<Register> {
        let start = self.text.start();
        let width = match self.text.peek() {
            Some(b'W' | b'w') => Width::Word,
            _ => Width::Double,
        };
        self.text.attempt(symbolic_width_letter);
        match Gpr::parse(self.text, register_number) {
            Ok(gpr) => Ok(Register { gpr, width }),
            Err(error) => {
                let name = self.text.slice(self.text.since(start));
                match refused_register(name) {
                    Some(refusal) => Err(error.span.error(refusal)),
                    None => Err(error),
                }
            }
        }
    }

    /// A register that holds a value of `width`: an `X` for a double word, and otherwise a `W`.
    fn register_for(&mut self, width: Width) -> Result<Register> {
        let start = self.text.start();
        let register = self.register()?;
        if register.width == width.max(Width::Word) {
            Ok(register)
        } else if width == Width::Double {
            Err(self.invalid(start, "this must be an X register"))
        } else {
            Err(self.invalid(start, "this must be a W register"))
        }
    }

    /// An `X` register if `must_be_x`, and otherwise either.
    fn register_x_if(&mut self, must_be_x: bool) -> Result<Register> {
        if must_be_x {
            self.register_for(Width::Double)
        } else {
            self.register()
        }
    }

    fn next_register(&mut self, width: Width) -> Result<Register> {
        self.text.expect(",")?;
        self.register_for(width)
    }

    fn sees_number(&mut self) -> bool {
        self.text.sees("#") || self.text.sees_integer()
    }

    /// A number in `range`, with or without `#`.
    fn number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.text.eat("#");
        self.text.integer_in(range)
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.text.expect(",")?;
        self.number(range)
    }

    /// The next word, if `named` knows it in lower case.
    fn optional_word<T>(&mut self, named: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.text.attempt(|text| {
            let word = text.word()?;
            named(&word.to_ascii_lowercase_smolstr())
        })
    }

    /// The same for a word that must come next. `what` says what it stands for.
    fn word<T>(&mut self, what: &'static str, named: impl Fn(&str) -> Option<T>) -> Result<T> {
        let found = self.optional_word(named);
        found.ok_or_else(|| self.text.expected(what))
    }

    fn next_cond(&mut self) -> Result<Cond> {
        self.text.expect(",")?;
        self.word("a condition", Cond::named)
    }

    /// `,LSL #count` with a count that is a multiple of `step` up to `most`, or nothing.
    fn optional_left_shift(&mut self, step: i64, most: i64) -> Result<Option<u8>> {
        if !self.text.eat(",") {
            return Ok(None);
        }
        let start = self.text.start();
        if !self.text.keyword("lsl") {
            return Err(self.text.expected("`LSL`"));
        }
        let count = self.number(0..=most)?;
        if count % step != 0 {
            return Err(self.invalid(start, "the instruction cannot shift by this much"));
        }
        Ok(Some(count as u8))
    }

    /// The last operand of arithmetic whose result goes in `to`.
    fn next_operand(&mut self, to: &Register) -> Result<Operand> {
        self.text.expect(",")?;
        if self.sees_number() {
            self.text.eat("#");
            let value = self.text.integer()? as i64;
            let shift = self.optional_left_shift(CONSTANT_SHIFT, CONSTANT_SHIFT)?;
            return Ok(Operand::Immediate(value, shift.unwrap_or(0)));
        }
        let start = self.text.start();
        let register = self.register()?;
        let mut shift = Shift::Lsl;
        let mut count = 0;
        if self.text.eat(",") {
            if let Some(extend) = self.optional_word(Extend::named) {
                let count = if self.sees_number() {
                    Some(self.number(0..=4)? as u8)
                } else {
                    None
                };
                return Ok(Operand::Extended(register, extend, count));
            }
            shift = self.word("a shift or an extension", Shift::named)?;
            count = self.number(0..=to.highest_bit())? as u8;
        }
        if register.width != to.width {
            let rule = "this register must be as wide as the others, or be extended";
            return Err(self.invalid(start, rule));
        }
        Ok(Operand::Shifted(register, shift, count))
    }
}
