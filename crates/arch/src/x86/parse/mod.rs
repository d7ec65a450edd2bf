//! Reads x86 instructions, in Intel or AT&T syntax.

mod forms;
mod operand;
mod refused;

use super::instruction::size_suffix;
use super::{Action, BinaryOp, Cond, Conversion, Fence, Flavour, Operand, Size, UnaryOp, WideOp};
use crate::ir::Width;
use crate::risc;
use litmuskit_format::{Scanner, Span, Syntax, SyntaxError};
use operand::OperandPair;
use smol_str::StrExt;

type Result<T> = std::result::Result<T, SyntaxError>;

const NO_64_BITS: &str = "X86 has no 64-bit operands: write an X86_64 test";

pub(super) fn instruction(text: &mut Scanner, flavour: Flavour) -> Result<Action> {
    let start = text.start();
    let lock = text.keyword("lock");
    if lock {
        text.eat(";");
    }
    let mnemonic_span = text.here();
    let mnemonic = text.expect_word("an instruction")?;
    let mut parser = Parser {
        text,
        flavour,
        lock,
        mnemonic_span,
        operand_width: None,
    };
    let action = parser.action(&mnemonic.to_ascii_lowercase_smolstr())?;
    forms::check(&action, lock).map_err(|rule| text.since(start).error(Syntax::invalid(rule)))?;
    Ok(action)
}

fn width_of_suffix(letter: &str) -> Option<Width> {
    Width::ALL
        .into_iter()
        .find(|&width| size_suffix(width) == letter)
}

/// An operation, and the width that the end of its mnemonic states, if it does.
struct SuffixedOp<T> {
    op: T,
    width: Option<Width>,
}

impl<T> SuffixedOp<T> {
    /// Looks a mnemonic up with `named`: first as a whole, so that the `l` of `shl` or `setl` is
    /// not taken for a size.
    fn named(mnemonic: &str, named: fn(&str) -> Option<T>) -> Option<Self> {
        if let Some(op) = named(mnemonic) {
            return Some(Self { op, width: None });
        }
        let (stem, letter) = mnemonic.split_at(mnemonic.len() - 1);
        let op = named(stem)?;
        let width = Some(width_of_suffix(letter)?);
        Some(Self { op, width })
    }
}

/// What the mnemonic of an extension says: `movzx`, `movsxd`, `movzbl` and the like.
struct ExtensionMnemonic {
    signed: bool,
    /// The width of the source, if it is stated.
    width: Option<Width>,
}

impl ExtensionMnemonic {
    fn named(mnemonic: &str) -> Option<Self> {
        let (stem, sizes) = mnemonic.split_at_checked("movs".len())?;
        let signed = match stem {
            "movs" => true,
            "movz" => false,
            _ => return None,
        };
        let width = match sizes {
            "x" => None,
            "xd" => Some(Width::Word),
            _ => {
                // The second letter must be a size too, but it is the register that counts.
                let (source, destination) = sizes.split_at_checked(1)?;
                width_of_suffix(destination)?;
                Some(width_of_suffix(source)?)
            }
        };
        Some(Self { signed, width })
    }
}

fn register_width(operand: &Operand) -> Option<Width> {
    operand.register().map(|gpr| gpr.width)
}

/// Reads what follows the mnemonic of one instruction.
struct Parser<'a, 'b> {
    text: &'a mut Scanner<'b>,
    flavour: Flavour,
    /// Whether the instruction has the prefix `lock`.
    lock: bool,
    mnemonic_span: Span,
    /// The width that `BYTE PTR` or its like gave an operand.
    operand_width: Option<Width>,
}

impl Parser<'_, '_> {
    /// The error for an instruction that breaks a rule.
    fn invalid(&self, rule: &'static str) -> SyntaxError {
        self.mnemonic_span.error(Syntax::invalid(rule))
    }

    fn action(&mut self, mnemonic: &str) -> Result<Action> {
        if let Some(op) = SuffixedOp::named(mnemonic, WideOp::named) {
            return self.product_or_division(op);
        }
        if let Some(op) = SuffixedOp::named(mnemonic, BinaryOp::named) {
            return self.binary(op);
        }
        if let Some(op) = SuffixedOp::named(mnemonic, UnaryOp::named) {
            return self.unary(op);
        }
        match mnemonic {
            "nop" | "nopl" | "nopw" | "endbr64" => {
                // The operand of a long nop only pads it, so the rest of the cell is skipped.
                self.text.until(b"");
                Ok(Action::Nop)
            }
            "pause" => Ok(Action::Pause),
            "movnti" => self.streaming_store(None),
            "movntil" => self.streaming_store(Some(Width::Word)),
            "movntiq" => self.streaming_store(Some(Width::Double)),
            "cmpxchg8b" => self.compare_exchange_pair(),
            "ret" | "retq" => Ok(Action::Ret),
            // The prefix only helps some processors to predict the return.
            "rep" | "repz" if self.text.keyword("ret") || self.text.keyword("retq") => {
                Ok(Action::Ret)
            }
            _ if let Some(conversion) = Conversion::named(mnemonic) => {
                if !conversion.destination().exists_in(self.flavour) {
                    return Err(self.invalid(NO_64_BITS));
                }
                Ok(Action::Convert(conversion))
            }
            "jmp" => self.jump(None),
            _ if let Some(cond) = mnemonic.strip_prefix('j').and_then(Cond::named) => {
                self.jump(Some(cond))
            }
            _ if let Some(fence) = Fence::named(mnemonic) => Ok(Action::Fence(fence)),
            _ if let Some(parts) = ExtensionMnemonic::named(mnemonic) => self.extension(parts),
            _ => Err(self.unknown(mnemonic)),
        }
    }

    /// The error for a mnemonic that is not read.
    fn unknown(&self, mnemonic: &str) -> SyntaxError {
        let written = self.text.slice(self.mnemonic_span);
        self.mnemonic_span
            .error(refused::refusal(mnemonic, written))
    }

    fn jump(&mut self, cond: Option<Cond>) -> Result<Action> {
        Ok(Action::Jump(cond, risc::label(self.text)?))
    }

    /// `movnti`, whose mnemonic may have a `suffix`.
    fn streaming_store(&mut self, suffix: Option<Width>) -> Result<Action> {
        let OperandPair { to, from } = self.operand_pair()?;
        let Some(from) = from.register().filter(|gpr| gpr.width >= Width::Word) else {
            return Err(self.invalid("`movnti` stores a register of 32 or 64 bits"));
        };
        if !to.is_memory() {
            return Err(self.invalid("`movnti` stores to memory"));
        }
        let size = self.size(suffix, Some(from.width), Width::Word)?;
        Ok(Action::StreamingStore { size, to, from })
    }

    fn compare_exchange_pair(&mut self) -> Result<Action> {
        let operand = self.operand()?;
        let has_other_size = self.operand_width.is_some_and(|own| own != Width::Double);
        if !operand.is_memory() || has_other_size {
            return Err(self.invalid("`cmpxchg8b` works on 64 bits of memory"));
        }
        let lock = self.lock;
        Ok(Action::CompareExchangePair { lock, operand })
    }

    fn unary(&mut self, SuffixedOp { op, width }: SuffixedOp<UnaryOp>) -> Result<Action> {
        let operand = self.operand()?;
        let default = match op {
            UnaryOp::Set(_) => Width::Byte,
            _ => Width::Word,
        };
        let size = self.size(width, register_width(&operand), default)?;
        Ok(Action::Unary {
            op,
            lock: self.lock,
            size,
            operand,
        })
    }

    /// `mul` and its kin, of which `imul` may also have two operands or three.
    fn product_or_division(
        &mut self,
        SuffixedOp { op, width }: SuffixedOp<WideOp>,
    ) -> Result<Action> {
        let mut operands = vec![self.operand()?];
        while op == WideOp::Imul && operands.len() < 3 && self.text.eat(",") {
            operands.push(self.operand()?);
        }
        if self.flavour == Flavour::Att {
            operands.reverse();
        }
        let size = self.size(width, register_width(&operands[0]), Width::Word)?;
        let mut widths = operands.iter().filter_map(register_width);
        if widths.any(|width| width != size.width) {
            return Err(self.invalid("the operands differ in size"));
        }
        match &operands[..] {
            [operand] => Ok(Action::Wide {
                op,
                size,
                operand: operand.clone(),
            }),
            [from @ Operand::Register(to), Operand::Immediate(factor)]
            | [Operand::Register(to), from, Operand::Immediate(factor)] => {
                forms::check_constant(*factor, size.width).map_err(|rule| self.invalid(rule))?;
                Ok(Action::MultiplyByConstant {
                    size,
                    to: *to,
                    from: from.clone(),
                    factor: *factor as i32,
                })
            }
            [to @ Operand::Register(_), from] => Ok(Action::Binary {
                op: BinaryOp::Imul,
                lock: self.lock,
                size,
                to: to.clone(),
                from: from.clone(),
            }),
            _ => Err(self.invalid("`imul` writes a register, and its third operand is a constant")),
        }
    }

    fn binary(&mut self, SuffixedOp { op, width }: SuffixedOp<BinaryOp>) -> Result<Action> {
        let first = self.operand()?;
        let OperandPair { mut to, mut from } = if op.is_shift() && !self.text.sees(",") {
            // A count of 1 may be left out.
            OperandPair {
                to: first,
                from: Operand::Immediate(1),
            }
        } else {
            self.rest_of_pair(first)?
        };
        // Older files have these operands in the order that no assembler takes.
        if matches!(op, BinaryOp::Cmpxchg | BinaryOp::Xadd) && from.is_memory() {
            std::mem::swap(&mut to, &mut from);
        }
        // The count of a shift is a byte, whatever is shifted.
        let source_width = if op.is_shift() {
            None
        } else {
            register_width(&from)
        };
        let either_width = register_width(&to).or(source_width);
        let size = self.size(width, either_width, Width::Word)?;
        if source_width.is_some_and(|width| width != size.width) {
            return Err(self.invalid("the operands differ in size"));
        }
        if op.is_bit_test() && to.is_memory() && from.register().is_some() && !self.lock {
            let feature = "a bit in memory that a register chooses, other than under `lock`";
            return Err(self.mnemonic_span.error(Syntax::unsupported(feature)));
        }
        Ok(Action::Binary {
            op,
            lock: self.lock,
            size,
            to,
            from,
        })
    }

    fn extension(&mut self, mnemonic: ExtensionMnemonic) -> Result<Action> {
        let OperandPair { to, from } = self.operand_pair()?;
        let stated = mnemonic.width.or(self.operand_width);
        match (to, stated.or(register_width(&from))) {
            (Operand::Register(to), Some(width)) => Ok(Action::Extend {
                signed: mnemonic.signed,
                width,
                to,
                from,
            }),
            _ => Err(self.invalid("an extension needs a source of stated size, and a register")),
        }
    }

    /// The size of the operands: the one that the mnemonic's `suffix` or an operand states, or else
    /// that of a `register` among them, or else the `default`.
    fn size(&self, suffix: Option<Width>, register: Option<Width>, default: Width) -> Result<Size> {
        let stated = suffix.or(self.operand_width);
        if stated.is_some() && register.is_some() && stated != register {
            return Err(self.invalid("the register is not of the instruction's size"));
        }
        if self.flavour == Flavour::Intel && stated == Some(Width::Double) {
            return Err(self.invalid(NO_64_BITS));
        }
        Ok(Size {
            width: stated.or(register).unwrap_or(default),
            suffix: stated.is_some(),
        })
    }
}
