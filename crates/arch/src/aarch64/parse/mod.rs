//! Reads AArch64 instructions.

mod access;
mod computation;
mod overlap;

use super::{Cond, Extend, Gpr, Instruction, Operand, Register, Shift};
use crate::ir::Width;
use crate::risc::{self, numbered};
use litmuskit_format::{Scanner, Syntax, SyntaxError};
use smol_str::StrExt;
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

const REFUSED: &[(&str, &[&str])] = &[
    ("page tables", &["tlbi", "at"]),
    (
        "memory tags",
        &["stg", "stzg", "st2g", "stz2g", "ldg", "irg", "addg"],
    ),
    (
        "instruction fetch and cache management",
        &["ic", "dc", "prfm"],
    ),
    (
        "system registers and exceptions",
        &[
            "msr", "mrs", "svc", "hvc", "eret", "udf", "brk", "wf", "sev",
        ],
    ),
    ("clearing a reservation", &["clrex"]),
    (
        "conditional compares and arithmetic with carry",
        &["ccmp", "ccmn", "adc", "sbc", "ngc"],
    ),
    (
        "bit counts, extractions and high products",
        &["clz", "cls", "ctz", "cnt", "extr", "smulh", "umulh"],
    ),
    (
        "absolute values, minima and maxima of registers",
        &["abs", "smin", "smax", "umin", "umax"],
    ),
    (
        "calls and code addresses",
        &["bl", "br", "adr", "gcs", "pac", "aut", "xpac"],
    ),
    (
        "ordered accesses to pairs",
        &["ldiapp", "stilp", "ldap", "stlp"],
    ),
    (
        "vectors",
        &[
            "ld1", "ld2", "ld3", "ld4", "st1", "st2", "st3", "st4", "movi", "dup", "ptrue",
            "while", "index", "fmov",
        ],
    ),
];

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let (mnemonic, span) = risc::mnemonic(text)?;
    let written = text.slice(span);
    let mut parser = Parser(text);
    let found = match parser.access(&mnemonic)? {
        None => parser.computation(&mnemonic)?,
        access => access,
    };
    let found =
        found.ok_or_else(|| span.error(risc::unknown_instruction(&mnemonic, written, REFUSED)))?;
    overlap::check(&found).map_err(|error| text.since(span.range().start).error(error))?;
    Ok(found)
}

/// The number and width of a register such as `X3` or `WZR`.
pub(super) fn register_name(name: &str) -> Option<(u8, Width)> {
    let (width, rest) = match name.split_at_checked(1)? {
        ("X" | "x", rest) => (Width::Double, rest),
        ("W" | "w", rest) => (Width::Word, rest),
        _ => return None,
    };
    Some((
        if rest.eq_ignore_ascii_case("zr") {
            31
        } else {
            numbered(rest, "", 31)?
        },
        width,
    ))
}

struct Parser<'a, 'b>(&'a mut Scanner<'b>);

impl Parser<'_, '_> {
    fn invalid<T>(&self, start: usize, rule: &'static str) -> Result<T> {
        Err(self.0.since(start).error(Syntax::invalid(rule)))
    }

    /// Reads `X3`, `WZR`, or a symbolic register: `%r`, `X%r` or `W%r`.
    fn register(&mut self) -> Result<Register> {
        let (start, narrow) = (self.0.start(), matches!(self.0.peek(), Some(b'W' | b'w')));
        let _ = self
            .0
            .attempt(|text| text.word().filter(|word| word.len() == 1 && text.sees("%")));
        let gpr = Gpr::parse(self.0, |name| Some(register_name(name)?.0)).map_err(|error| {
            let name = self.0.slice(self.0.since(start));
            let is_vector = ["B", "H", "S", "D", "Q", "V", "Z", "P"]
                .iter()
                .any(|kind| numbered(name, kind, 32).is_some());
            match name.eq_ignore_ascii_case("SP") {
                true => error.span.error(Syntax::unsupported("the stack pointer")),
                false if is_vector => error
                    .span
                    .error(Syntax::unsupported(format!("vectors (`{name}`)"))),
                false => error,
            }
        })?;
        Ok(Register {
            gpr,
            width: if narrow { Width::Word } else { Width::Double },
        })
    }

    /// A register that must have the given width, if one is given.
    fn sized(&mut self, width: Option<Width>) -> Result<Register> {
        let start = self.0.start();
        match (self.register()?, width) {
            (
                Register {
                    width: Width::Double,
                    ..
                },
                Some(Width::Byte | Width::Half | Width::Word),
            ) => self.invalid(start, "this must be a W register"),
            (
                Register {
                    width: Width::Word, ..
                },
                Some(Width::Double),
            ) => self.invalid(start, "this must be an X register"),
            (register, _) => Ok(register),
        }
    }

    fn next(&mut self, width: Width) -> Result<Register> {
        self.0.expect(",")?;
        self.sized(Some(width))
    }

    fn sees_number(&mut self) -> bool {
        self.0.sees("#") || self.0.sees_integer()
    }

    fn number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.0.eat("#");
        self.0.integer_in(range)
    }

    fn word<T>(&mut self, what: &'static str, named: impl Fn(&str) -> Option<T>) -> Result<T> {
        self.0
            .attempt(|text| named(&text.word()?.to_ascii_lowercase_smolstr()))
            .ok_or_else(|| self.0.expected(what))
    }

    fn next_cond(&mut self) -> Result<Cond> {
        self.0.expect(",")?;
        self.word("a condition", Cond::named)
    }

    /// `,LSL #count` with a count that is a multiple of `step`, or nothing.
    fn left_shift(&mut self, step: i64, most: i64) -> Result<Option<u8>> {
        if !self.0.eat(",") {
            return Ok(None);
        }
        let start = self.0.start();
        self.word("`LSL`", |name| (name == "lsl").then_some(()))?;
        let count = self.number(0..=most)?;
        if count % step == 0 {
            Ok(Some(count as u8))
        } else {
            self.invalid(start, "the instruction cannot shift by this much")
        }
    }

    fn next_operand(&mut self, width: Width) -> Result<Operand> {
        self.0.expect(",")?;
        if self.sees_number() {
            self.0.eat("#");
            return Ok(Operand::Immediate(
                self.0.integer()? as i64,
                self.left_shift(12, 12)?.unwrap_or(0),
            ));
        }
        let (start, register) = (self.0.start(), self.register()?);
        let (mut shift, mut count) = (Shift::Lsl, 0);
        if self.0.eat(",") {
            if let Ok(extend) = self.word("an extension", Extend::named) {
                let count = self.sees_number().then(|| self.number(0..=4)).transpose()?;
                return Ok(Operand::Extended(
                    register,
                    extend,
                    count.map(|count| count as u8),
                ));
            }
            shift = self.word("a shift or an extension", Shift::named)?;
            count = self.number(0..=i64::from(width.bits() - 1))? as u8;
        }
        if register.width != width {
            return self.invalid(
                start,
                "this register must be as wide as the others, or be extended",
            );
        }
        Ok(Operand::Shifted(register, shift, count))
    }
}
