//! Reads AArch64 instructions.

use super::{
    Address, AtomicOp, Barrier, BarrierOption, BinaryOp, Cond, Extend, Gpr, Instruction, MoveWideOp, Offset, Operand,
    Register, SelectOp, Shift, ZERO,
};
use crate::ir::Width;
use crate::risc::{self, numbered};
use crate::vocabulary::Ordering;
use litmuskit_format::{Scanner, Syntax, SyntaxError};
use smol_str::StrExt;
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

const REFUSED: &[(&str, &[&str])] = &[
    ("page tables", &["tlbi", "at"]),
    ("memory tags", &["stg", "stzg", "st2g", "stz2g", "ldg", "irg", "addg"]),
    ("instruction fetch and cache management", &["ic", "dc", "prfm"]),
    ("system registers and exceptions", &["msr", "mrs", "svc", "hvc", "eret", "udf", "brk", "wf", "sev", "clrex"]),
    ("calls and code addresses", &["bl", "br", "adr", "gcs", "pac", "aut", "xpac"]),
    ("atomic accesses to pairs", &["ldxp", "ldaxp", "stxp", "stlxp", "casp", "ldiapp", "stilp"]),
    (
        "vectors",
        &["ld1", "ld2", "ld3", "ld4", "st1", "st2", "st3", "st4", "movi", "dup", "ptrue", "while", "index", "fmov"],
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
    found.ok_or_else(|| span.error(risc::unknown_instruction(&mnemonic, written, REFUSED)))
}

/// Splits an atomic operation's `a`, `l` or `al` from what follows it.
fn ordering(rest: &str) -> (Ordering, &str) {
    let after_a = rest.strip_prefix('a');
    let after_l = after_a.unwrap_or(rest).strip_prefix('l');
    (Ordering::from_bits(after_a.is_some(), after_l.is_some()), after_l.or(after_a).unwrap_or(rest))
}

/// The width that the end of a mnemonic states, if it can be read as one. Without a letter the register decides.
fn narrow(letter: &str) -> Option<Option<Width>> {
    match letter {
        "" => Some(None),
        "b" => Some(Some(Width::Byte)),
        "h" => Some(Some(Width::Half)),
        _ => None,
    }
}

struct Parser<'a, 'b>(&'a mut Scanner<'b>);

impl Parser<'_, '_> {
    fn invalid<T>(&self, start: usize, rule: &'static str) -> Result<T> {
        Err(self.0.since(start).error(Syntax::invalid(rule)))
    }

    /// Reads `X3`, `WZR`, or a symbolic register: `%r`, `X%r` or `W%r`.
    fn register(&mut self) -> Result<Register> {
        let (start, narrow) = (self.0.start(), matches!(self.0.peek(), Some(b'W' | b'w')));
        let _ = self.0.attempt(|text| text.word().filter(|word| word.len() == 1 && text.sees("%")));
        let number = |name: &str| match name.split_at_checked(1)? {
            ("X" | "x" | "W" | "w", rest) if rest.eq_ignore_ascii_case("zr") => Some(31),
            ("X" | "x" | "W" | "w", rest) => numbered(rest, "", 31),
            _ => None,
        };
        let gpr = Gpr::parse(self.0, number).map_err(|error| {
            let name = self.0.slice(self.0.since(start));
            let is_vector =
                ["B", "H", "S", "D", "Q", "V", "Z", "P"].iter().any(|kind| numbered(name, kind, 32).is_some());
            match name.eq_ignore_ascii_case("SP") {
                true => error.span.error(Syntax::unsupported("the stack pointer")),
                false if is_vector => error.span.error(Syntax::unsupported(format!("vectors (`{name}`)"))),
                false => error,
            }
        })?;
        Ok(Register { gpr, width: if narrow { Width::Word } else { Width::Double } })
    }

    /// A register that must have the given width, if one is given.
    fn sized(&mut self, width: Option<Width>) -> Result<Register> {
        let start = self.0.start();
        match (self.register()?, width) {
            (Register { width: Width::Double, .. }, Some(Width::Byte | Width::Half | Width::Word)) => {
                self.invalid(start, "this must be a W register")
            }
            (Register { width: Width::Word, .. }, Some(Width::Double)) => {
                self.invalid(start, "this must be an X register")
            }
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
        self.0.attempt(|text| named(&text.word()?.to_ascii_lowercase_smolstr())).ok_or_else(|| self.0.expected(what))
    }

    fn next_cond(&mut self) -> Result<Cond> {
        self.0.expect(",")?;
        self.word("a condition", Cond::named)
    }

    /// `,LSL #count` with a count that is a multiple of `step`, or nothing.
    fn left_shift(&mut self, step: i64, most: i64) -> Result<u8> {
        if !self.0.eat(",") {
            return Ok(0);
        }
        let start = self.0.start();
        self.word("`LSL`", |name| (name == "lsl").then_some(()))?;
        let count = self.number(0..=most)?;
        if count % step == 0 {
            Ok(count as u8)
        } else {
            self.invalid(start, "the instruction cannot shift by this much")
        }
    }

    fn next_operand(&mut self, width: Width) -> Result<Operand> {
        self.0.expect(",")?;
        if self.sees_number() {
            self.0.eat("#");
            return Ok(Operand::Immediate(self.0.integer()? as i64, self.left_shift(12, 12)?));
        }
        let (start, register) = (self.0.start(), self.register()?);
        let (mut shift, mut count) = (Shift::Lsl, 0);
        if self.0.eat(",") {
            if let Ok(extend) = self.word("an extension", Extend::named) {
                let count = self.sees_number().then(|| self.number(0..=4)).transpose()?;
                return Ok(Operand::Extended(register, extend, count.map(|count| count as u8)));
            }
            shift = self.word("a shift or an extension", Shift::named)?;
            count = self.number(0..=i64::from(width.bits() - 1))? as u8;
        }
        if register.width != width {
            return self.invalid(start, "this register must be as wide as the others, or be extended");
        }
        Ok(Operand::Shifted(register, shift, count))
    }

    fn next_address(&mut self, width: Width) -> Result<Address> {
        self.0.expect(",")?;
        self.0.expect("[")?;
        let (start, base) = (self.0.start(), self.sized(Some(Width::Double))?.gpr);
        if base == ZERO {
            return self.invalid(start, "the zero register cannot be a base");
        }
        let mut offset = Offset::Immediate(0);
        if self.0.eat(",") {
            offset = if self.sees_number() {
                Offset::Immediate(self.number(-512..=32760)? as i32)
            } else {
                self.index(width)?
            };
        }
        self.0.expect("]")?;
        let offset = match offset {
            Offset::Immediate(by) if self.0.eat("!") => Offset::PreIndex(by),
            Offset::Immediate(0) if self.0.eat(",") => Offset::PostIndex(self.number(-512..=504)? as i32),
            offset => offset,
        };
        Ok(Address { base, offset })
    }

    fn index(&mut self, width: Width) -> Result<Offset> {
        let (start, index) = (self.0.start(), self.register()?);
        let (mut extend, mut count) = (None, 0);
        if self.0.eat(",") {
            let named = |name: &str| if name == "lsl" { Some(None) } else { Extend::named(name).map(Some) };
            extend = self.word("a shift or an extension", named)?;
            count = if self.sees_number() { self.number(0..=3)? as u32 } else { 0 };
        }
        if extend.map_or(Width::Double, Extend::width) != index.width || extend == Some(Extend::Uxtx) {
            return self.invalid(start, "an index is an X register, or a W register with SXTW or UXTW");
        }
        if count != 0 && count != width.bytes().ilog2() {
            return self.invalid(start, "an index can be scaled only by the size of the access");
        }
        Ok(Offset::Register(index, extend, count as u8))
    }

    /// An address that may have no offset.
    fn next_base(&mut self) -> Result<Gpr> {
        let start = self.0.start();
        match self.next_address(Width::Byte)? {
            Address { base, offset: Offset::Immediate(0) } => Ok(base),
            _ => self.invalid(start, "this instruction's address takes no offset"),
        }
    }

    /// The register that an access reads or writes, and the width of the access.
    fn data(&mut self, stated: Option<Width>) -> Result<(Register, Width)> {
        let register = self.sized(stated)?;
        let width = stated.unwrap_or(register.width);
        Ok((register, width))
    }

    fn access(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let stem = |stems: &[&str]| stems.iter().find_map(|stem| narrow(mnemonic.strip_prefix(stem)?));
        let bare = |base| Address { base, offset: Offset::Immediate(0) };
        Ok(Some(match mnemonic.as_bytes() {
            [b'l', b'd', ..] | [b's', b't' | b'w', ..] | [b'c', b'a', ..] => {
                if let Some(stated) = stem(&["ldr", "ldur"]) {
                    let (to, width) = self.data(stated)?;
                    Instruction::Load {
                        ordering: Ordering::Plain,
                        width,
                        signed: false,
                        to,
                        address: self.next_address(width)?,
                    }
                } else if let Some(stated) = stem(&["str", "stur"]) {
                    let (from, width) = self.data(stated)?;
                    Instruction::Store { ordering: Ordering::Plain, width, from, address: self.next_address(width)? }
                } else if let Some(stated) = stem(&["ldar", "ldapr"]) {
                    let ordering = if mnemonic.starts_with("ldar") { Ordering::Acquire } else { Ordering::AcquirePc };
                    let (to, width) = self.data(stated)?;
                    Instruction::Load { ordering, width, signed: false, to, address: bare(self.next_base()?) }
                } else if let Some(stated) = stem(&["stlr"]) {
                    let (from, width) = self.data(stated)?;
                    Instruction::Store { ordering: Ordering::Release, width, from, address: bare(self.next_base()?) }
                } else if let Some(stated) = stem(&["ldxr", "ldaxr"]) {
                    let (to, width) = self.data(stated)?;
                    Instruction::LoadExclusive {
                        acquire: mnemonic.starts_with("lda"),
                        width,
                        to,
                        base: self.next_base()?,
                    }
                } else if let Some(stated) = stem(&["stxr", "stlxr"]) {
                    let status = self.sized(Some(Width::Word))?;
                    self.0.expect(",")?;
                    let ((from, width), base) = (self.data(stated)?, self.next_base()?);
                    Instruction::StoreExclusive { release: mnemonic.starts_with("stl"), width, status, from, base }
                } else if let Some(width) = stem(&["ldrs", "ldurs"]).flatten() {
                    let to = self.register()?;
                    Instruction::Load {
                        ordering: Ordering::Plain,
                        width,
                        signed: true,
                        to,
                        address: self.next_address(width)?,
                    }
                } else if mnemonic == "ldrsw" || mnemonic == "ldursw" {
                    let (to, width) = (self.sized(Some(Width::Double))?, Width::Word);
                    Instruction::Load {
                        ordering: Ordering::Plain,
                        width,
                        signed: true,
                        to,
                        address: self.next_address(width)?,
                    }
                } else if matches!(mnemonic, "ldp" | "ldpsw" | "stp") {
                    self.pair(mnemonic)?
                } else {
                    return self.atomic(mnemonic);
                }
            }
            _ => return Ok(None),
        }))
    }

    fn pair(&mut self, mnemonic: &str) -> Result<Instruction> {
        let signed = mnemonic == "ldpsw";
        let first = self.sized(signed.then_some(Width::Double))?;
        let second = self.next(first.width)?;
        let (start, address) = (self.0.start(), self.next_address(first.width)?);
        match address.offset {
            Offset::Register(..) => self.invalid(start, "a pair's offset must be a constant"),
            _ if mnemonic == "stp" => Ok(Instruction::StorePair { from: [first, second], address }),
            _ => Ok(Instruction::LoadPair { signed, to: [first, second], address }),
        }
    }

    fn atomic(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let operation = |length: usize| {
            let (name, rest) = mnemonic[2..].split_at_checked(length)?;
            Some((Some(AtomicOp::named(name).filter(|op| *op != AtomicOp::Swap)?), rest))
        };
        let (op, rest) = match mnemonic.split_at_checked(3) {
            Some(("cas", rest)) => (None, rest),
            Some(("swp", rest)) => (Some(AtomicOp::Swap), rest),
            _ if let Some(found) = operation(3).or(operation(4)).filter(|_| matches!(&mnemonic[..2], "ld" | "st")) => {
                found
            }
            _ => return Ok(None),
        };
        let ((ordering, letter), returns) = (ordering(rest), !mnemonic.starts_with("st"));
        let Some(stated) = narrow(letter).filter(|_| returns || !ordering.acquires()) else { return Ok(None) };
        let (from, width) = self.data(stated)?;
        Ok(Some(match op {
            Some(op) => {
                let to = returns.then(|| self.next(from.width)).transpose()?;
                Instruction::Atomic { op, ordering, width, from, to, base: self.next_base()? }
            }
            None => {
                let new = self.next(from.width)?;
                Instruction::CompareSwap { ordering, width, expected: from, new, base: self.next_base()? }
            }
        }))
    }

    fn computation(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let flags = matches!(mnemonic, "adds" | "subs" | "ands" | "bics");
        Ok(Some(match mnemonic {
            "nop" => Instruction::Nop,
            "yield" => Instruction::Yield,
            "ret" => Instruction::Return,
            "isb" => {
                self.0.keyword("sy");
                Instruction::Barrier(Barrier::Instruction)
            }
            "dmb" => Instruction::Barrier(Barrier::Memory(self.word("a barrier option", BarrierOption::named)?)),
            "dsb" => {
                Instruction::Barrier(Barrier::Synchronization(self.word("a barrier option", BarrierOption::named)?))
            }
            "b" => Instruction::Branch { cond: None, label: risc::label(self.0)? },
            "cbz" | "cbnz" | "tbz" | "tbnz" => {
                let (register, mut bit) = (self.register()?, None);
                if mnemonic.starts_with('t') {
                    self.0.expect(",")?;
                    bit = Some(self.number(0..=i64::from(register.width.bits() - 1))? as u8);
                }
                self.0.expect(",")?;
                Instruction::BranchOnZero { negated: mnemonic.len() == 4, register, bit, label: risc::label(self.0)? }
            }
            "mov" => {
                let (to, start) = (self.register()?, self.0.start());
                match self.next_operand(to.width)? {
                    from @ (Operand::Immediate(_, 0) | Operand::Shifted(_, _, 0)) => Instruction::Move { to, from },
                    _ => return self.invalid(start, "MOV takes no shift or extension"),
                }
            }
            "cmp" | "cmn" | "tst" | "neg" | "negs" | "mvn" => {
                let first = self.register()?;
                let zero = Register { gpr: ZERO, width: first.width };
                match mnemonic {
                    "cmp" => self.binary(BinaryOp::Sub, true, zero, first)?,
                    "cmn" => self.binary(BinaryOp::Add, true, zero, first)?,
                    "tst" => self.binary(BinaryOp::And, true, zero, first)?,
                    "mvn" => self.binary(BinaryOp::Orn, false, first, zero)?,
                    _ => self.binary(BinaryOp::Sub, mnemonic == "negs", first, zero)?,
                }
            }
            "cset" | "csetm" | "cinc" | "cinv" | "cneg" => self.select_alias(mnemonic)?,
            _ if let Some(op) = BinaryOp::named(&mnemonic[..mnemonic.len() - usize::from(flags)]) => {
                let to = self.register()?;
                let left = self.next(to.width)?;
                self.binary(op, flags, to, left)?
            }
            _ if let Some(op) = MoveWideOp::named(mnemonic) => {
                let to = self.register()?;
                self.0.expect(",")?;
                let (value, shift) =
                    (self.number(0..=0xffff)? as u16, self.left_shift(16, i64::from(to.width.bits() - 16))?);
                Instruction::MoveWide { op, to, value, shift }
            }
            _ if let Some(op) = SelectOp::named(mnemonic) => {
                let to = self.register()?;
                Instruction::Select {
                    op,
                    then: self.next(to.width)?,
                    otherwise: self.next(to.width)?,
                    cond: self.next_cond()?,
                    to,
                }
            }
            _ if let Some(extend) = Extend::named(mnemonic).filter(|extend| extend.width() != Width::Double) => {
                let to = self.sized((extend.width() == Width::Word).then_some(Width::Double))?;
                Instruction::Extend { extend, to, from: self.next(Width::Word)? }
            }
            _ if let Some(cond) = mnemonic.strip_prefix("b.").or(mnemonic.strip_prefix('b')).and_then(Cond::named) => {
                Instruction::Branch { cond: Some(cond), label: risc::label(self.0)? }
            }
            _ => return Ok(None),
        }))
    }

    fn binary(&mut self, op: BinaryOp, flags: bool, to: Register, left: Register) -> Result<Instruction> {
        use BinaryOp::*;
        let (start, right) = (self.0.start(), self.next_operand(to.width)?);
        let exists = match (op, &right) {
            (Add | Sub, _) | (_, Operand::Shifted(_, _, 0)) => true,
            (Lsl | Lsr | Asr, Operand::Immediate(count, 0)) => (0..to.width.bits().into()).contains(count),
            (Mul | Lsl | Lsr | Asr, _) => false,
            (_, right) => matches!(right, Operand::Shifted(..) | Operand::Immediate(_, 0)),
        };
        match exists {
            true => Ok(Instruction::Binary { op, flags, to, left, right }),
            false => self.invalid(start, "the instruction cannot take this operand"),
        }
    }

    /// These apply their operation when the condition holds, so they select on its opposite.
    fn select_alias(&mut self, mnemonic: &str) -> Result<Instruction> {
        let to = self.register()?;
        let from =
            if mnemonic.starts_with("cset") { Register { gpr: ZERO, width: to.width } } else { self.next(to.width)? };
        let op = match mnemonic {
            "cset" | "cinc" => SelectOp::Increment,
            "csetm" | "cinv" => SelectOp::Invert,
            _ => SelectOp::Negate,
        };
        let start = self.0.start();
        let Some(cond) = self.next_cond()?.inverse() else { return self.invalid(start, "the condition cannot be AL") };
        Ok(Instruction::Select { op, to, then: from.clone(), otherwise: from, cond })
    }
}
