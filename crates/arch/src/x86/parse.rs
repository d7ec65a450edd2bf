//! Reads x86 instructions, in Intel or AT&T syntax.

use super::{BinaryOp, Cc, Fence, Flavour, Gpr, Kind, Memory, Operand, Size, UnaryOp};
use crate::ir::Width;
use litmuskit_format::{Scanner, Span, Syntax, SyntaxError};
use smol_str::StrExt;

type Result<T> = std::result::Result<T, SyntaxError>;

pub(super) fn instruction(text: &mut Scanner, flavour: Flavour) -> Result<Kind> {
    let start = text.start();
    let lock = text.keyword("lock");
    if lock {
        text.eat(";");
    }
    let span = text.here();
    let mnemonic = text
        .expect_word("an instruction")?
        .to_ascii_lowercase_smolstr();
    let kind = Parser {
        text,
        flavour,
        stated: None,
    }
    .kind(&mnemonic, span, lock)?;
    check(&kind, lock).map_err(|rule| text.since(start).error(Syntax::invalid(rule)))?;
    Ok(kind)
}

fn suffix_width(letter: &str) -> Option<Width> {
    ["b", "w", "l", "q"]
        .iter()
        .position(|&known| known == letter)
        .map(|index| Width::ALL[index])
}

/// Finds an operation by its mnemonic, which may end in a letter for the size.
fn sized<T>(mnemonic: &str, named: fn(&str) -> Option<T>) -> Option<(T, Option<Width>)> {
    let (stem, letter) = mnemonic.split_at(mnemonic.len() - 1);
    named(mnemonic)
        .map(|op| (op, None))
        .or_else(|| Some((named(stem)?, Some(suffix_width(letter)?))))
}

/// Recognises `movzx`, `movsxd`, `movzbl` and the like: whether it is signed, and the source's
/// width if stated.
fn extension(mnemonic: &str) -> Option<(bool, Option<Width>)> {
    let rest = mnemonic
        .strip_prefix("movz")
        .or_else(|| mnemonic.strip_prefix("movs"))?;
    let width = match rest {
        "x" => None,
        "xd" => Some(Width::Word),
        _ if rest.len() == 2 && suffix_width(&rest[1..]).is_some() => {
            Some(suffix_width(&rest[..1])?)
        }
        _ => return None,
    };
    Some((mnemonic.starts_with("movs"), width))
}

fn register_width(operand: &Operand) -> Option<Width> {
    if let Operand::Register(gpr) = operand {
        Some(gpr.width)
    } else {
        None
    }
}

struct Parser<'a, 'b> {
    text: &'a mut Scanner<'b>,
    flavour: Flavour,
    /// The size that `BYTE PTR` or its like gave an operand.
    stated: Option<Width>,
}

impl Parser<'_, '_> {
    fn kind(&mut self, mnemonic: &str, span: Span, lock: bool) -> Result<Kind> {
        if let Some((op, suffix)) = sized(mnemonic, BinaryOp::named) {
            return self.binary(op, suffix, lock, span);
        }
        if let Some((op, suffix)) = sized(mnemonic, UnaryOp::named) {
            let operand = self.operand()?;
            let default = if matches!(op, UnaryOp::Set(_)) {
                Width::Byte
            } else {
                Width::Word
            };
            return Ok(Kind::Unary {
                op,
                lock,
                size: self.size(suffix, register_width(&operand), default, span)?,
                operand,
            });
        }
        if let Some(fence) = Fence::named(mnemonic) {
            return Ok(Kind::Fence(fence));
        }
        if let Some(rest) = mnemonic.strip_prefix('j')
            && (rest == "mp" || Cc::named(rest).is_some())
        {
            let label = self
                .text
                .dotted_word()
                .ok_or_else(|| self.text.expected("a label"))?;
            return Ok(Kind::Jump(Cc::named(rest), label.into()));
        }
        if let Some((signed, width)) = extension(mnemonic) {
            let (to, from) = self.operands()?;
            return match (to, width.or(self.stated).or(register_width(&from))) {
                (Operand::Register(to), Some(width)) => Ok(Kind::Extend {
                    signed,
                    width,
                    to,
                    from,
                }),
                _ => Err(span.error(Syntax::invalid(
                    "an extension needs a source of stated size, and a register",
                ))),
            };
        }
        match mnemonic {
            "nop" | "nopl" | "nopw" | "endbr64" => {
                // The operand of a long nop only pads it.
                self.text.until(b"");
                Ok(Kind::Nop)
            }
            "pause" => Ok(Kind::Pause),
            "ret" | "retq" => Ok(Kind::Ret),
            _ if mnemonic.starts_with("movnt") => {
                Err(span.error(Syntax::unsupported("non-temporal accesses")))
            }
            _ if mnemonic.starts_with("clflush") => {
                Err(span.error(Syntax::unsupported("cache flushes")))
            }
            _ => Err(span.error(Syntax::unknown("instruction", self.text.slice(span)))),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        suffix: Option<Width>,
        lock: bool,
        span: Span,
    ) -> Result<Kind> {
        let (mut to, mut from) = self.operands()?;
        // Older files have these operands in the order that no assembler takes.
        if matches!(op, BinaryOp::Cmpxchg | BinaryOp::Xadd) && from.is_memory() {
            std::mem::swap(&mut to, &mut from);
        }
        let shifts = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Sar);
        let source = register_width(&from).filter(|_| !shifts);
        let size = self.size(suffix, register_width(&to).or(source), Width::Word, span)?;
        if source.is_some_and(|width| width != size.width) {
            return Err(span.error(Syntax::invalid("the operands differ in size")));
        }
        Ok(Kind::Binary {
            op,
            lock,
            size,
            to,
            from,
        })
    }

    fn size(
        &self,
        suffix: Option<Width>,
        register: Option<Width>,
        default: Width,
        span: Span,
    ) -> Result<Size> {
        let stated = suffix.or(self.stated);
        if stated
            .zip(register)
            .is_some_and(|(stated, register)| stated != register)
        {
            return Err(span.error(Syntax::invalid(
                "the register is not of the instruction's size",
            )));
        }
        if self.flavour == Flavour::Intel && stated == Some(Width::Double) {
            return Err(span.error(Syntax::invalid(
                "X86 has no 64-bit operands: write an X86_64 test",
            )));
        }
        Ok(Size {
            width: stated.or(register).unwrap_or(default),
            suffix: stated.is_some(),
        })
    }

    /// The destination and the source.
    fn operands(&mut self) -> Result<(Operand, Operand)> {
        let first = self.operand()?;
        self.text.expect(",")?;
        let second = self.operand()?;
        Ok(if self.flavour == Flavour::Intel {
            (first, second)
        } else {
            (second, first)
        })
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.text.eat("$") {
            return Ok(Operand::Immediate(self.text.integer()? as i64));
        }
        match self.flavour {
            Flavour::Intel => self.intel_operand(),
            Flavour::Att => self.att_operand(),
        }
    }

    fn register(&mut self) -> Result<Gpr> {
        self.text.eat("%");
        let span = self.text.here();
        let name = self.text.expect_word("a register")?;
        Gpr::named(name, self.flavour).ok_or_else(|| span.error(Syntax::unknown("register", name)))
    }

    fn displacement(&mut self) -> Result<i32> {
        Ok(self.text.integer_in(i32::MIN.into()..=i32::MAX.into())? as i32)
    }

    fn scale(&mut self) -> Result<u8> {
        let span = self.text.here();
        match self.text.integer()? {
            scale @ (1 | 2 | 4 | 8) => Ok(scale as u8),
            _ => Err(span.error(Syntax::invalid("a scale must be 1, 2, 4 or 8"))),
        }
    }

    fn intel_operand(&mut self) -> Result<Operand> {
        if self.text.sees_integer() {
            return Ok(Operand::Immediate(self.text.integer()? as i64));
        }
        if let Some(index) = ["byte", "word", "dword", "qword"]
            .iter()
            .position(|size| self.text.keyword(size))
        {
            self.text.keyword("ptr");
            self.stated = Some(Width::ALL[index]);
        }
        if !self.text.eat("[") {
            return self.register().map(Operand::Register);
        }
        let mut memory = Memory::default();
        loop {
            let span = self.text.here();
            if self.text.sees_integer() {
                memory.displacement = memory.displacement.wrapping_add(self.displacement()?);
            } else {
                let name = self.text.expect_word("a location or a register")?;
                let repeated = match Gpr::named(name, self.flavour)
                    .filter(|gpr| gpr.width >= Width::Word)
                {
                    Some(gpr) if self.text.eat("*") => {
                        memory.index.replace((gpr, self.scale()?)).is_some()
                    }
                    Some(gpr) if memory.base.is_some() => memory.index.replace((gpr, 1)).is_some(),
                    Some(gpr) => memory.base.replace(gpr).is_some(),
                    None => memory.symbol.replace(name.into()).is_some(),
                };
                if repeated {
                    return Err(span.error(Syntax::invalid(
                        "an address has at most one location, base and index",
                    )));
                }
            }
            if !self.text.eat("+") && !self.text.sees("-") {
                self.text.expect("]")?;
                return Ok(Operand::Memory(memory));
            }
        }
    }

    fn att_operand(&mut self) -> Result<Operand> {
        if self.text.sees("%") {
            return self.register().map(Operand::Register);
        }
        let mut memory = Memory {
            symbol: self.text.word().map(Into::into),
            ..Memory::default()
        };
        if self.text.sees_integer() {
            memory.displacement = self.displacement()?;
            if memory.symbol.is_none() && !self.text.sees("(") {
                // Published tests leave the `$` out; an absolute address would mean nothing here.
                return Ok(Operand::Immediate(memory.displacement.into()));
            }
        }
        if memory.symbol.is_some() && !self.text.sees("(") {
            return Ok(Operand::Memory(memory));
        }
        if !self.text.eat("(") {
            return Err(self.text.expected("an operand"));
        }
        let relative = memory.symbol.is_some()
            && self
                .text
                .attempt(|text| (text.eat("%") && text.keyword("rip")).then_some(()))
                .is_some();
        if self.text.sees("%") {
            memory.base = Some(self.register()?);
        } else if !relative && memory.symbol.is_none() && !self.text.sees(",") {
            memory.symbol = Some(self.text.expect_word("a location or a register")?.into());
            if self.text.sees_integer() {
                memory.displacement = memory.displacement.wrapping_add(self.displacement()?);
            }
        }
        if self.text.eat(",") {
            let index = self.register()?;
            memory.index = Some((index, if self.text.eat(",") { self.scale()? } else { 1 }));
        }
        self.text.expect(")")?;
        Ok(Operand::Memory(memory))
    }
}

/// Refuses the forms that the machine does not have.
fn check(kind: &Kind, lock: bool) -> std::result::Result<(), &'static str> {
    use BinaryOp::*;
    let lockable = match kind {
        Kind::Binary {
            op, to, from, size, ..
        } => {
            let is_register = |operand: &Operand| matches!(operand, Operand::Register(_));
            let fits = |value: i64| match size.width {
                Width::Double => *op == Mov && is_register(to) || i32::try_from(value).is_ok(),
                width => (-1 << (width.bits() - 1)..1 << width.bits()).contains(&value),
            };
            match (op, to, from) {
                (_, Operand::Immediate(_), _) => {
                    return Err("the destination cannot be a constant");
                }
                (_, Operand::Memory(_), Operand::Memory(_)) => {
                    return Err("only one operand can be in memory");
                }
                (Lea, ..) if !from.is_memory() || size.width < Width::Word => {
                    return Err("`lea` takes an address and a register");
                }
                (Cmov(_), ..) if !is_register(to) || size.width == Width::Byte => {
                    return Err("`cmov` moves to a register of 16 bits or more");
                }
                (Xchg | Xadd | Cmpxchg | Cmov(_), _, Operand::Immediate(_)) => {
                    return Err("this instruction takes no constant");
                }
                (Shl | Shr | Sar, _, Operand::Immediate(0..=255)) => {}
                (Shl | Shr | Sar, ..) if *from != Operand::Register(Gpr::new(1, Width::Byte)) => {
                    return Err("a shift's count is `cl`, or a constant from 0 to 255");
                }
                (_, _, Operand::Immediate(value)) if !fits(*value) => {
                    return Err("the constant does not fit the instruction");
                }
                _ => {}
            }
            matches!(op, Add | Sub | And | Or | Xor | Xadd | Cmpxchg | Xchg) && to.is_memory()
                || *op == Xchg && from.is_memory()
        }
        Kind::Unary {
            operand: Operand::Immediate(_),
            ..
        }
        | Kind::Extend {
            from: Operand::Immediate(_),
            ..
        } => {
            return Err("this instruction takes no constant");
        }
        Kind::Unary {
            op: UnaryOp::Set(_),
            size,
            ..
        } if size.width != Width::Byte => {
            return Err("`set` writes one byte");
        }
        Kind::Unary { op, operand, .. } => operand.is_memory() && !matches!(op, UnaryOp::Set(_)),
        Kind::Extend {
            width,
            to,
            from,
            signed,
        } => {
            if *width >= to.width
                || register_width(from).is_some_and(|own| own != *width)
                || *width == Width::Word && !signed
            {
                return Err("the machine has no extension between these sizes");
            }
            false
        }
        _ => false,
    };
    if lock && !lockable {
        Err("`lock` goes only before an instruction that reads, changes and writes memory")
    } else {
        Ok(())
    }
}
