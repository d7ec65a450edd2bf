//! Prints x86 instructions, in the syntax that they were read in.

use super::instruction::{jump_suffix, size_suffix};
use super::{Action, Address, BinaryOp, Cond, Flavour, Gpr, Instruction, Operand, Size, UnaryOp};
use litmuskit_format::Style;
use std::fmt::{Result, Write};

pub(super) fn instruction(instruction: &Instruction, style: Style, out: &mut String) -> Result {
    let mut printer = Printer {
        out,
        is_intel: instruction.flavour == Flavour::Intel,
        is_hash: style == Style::Hash,
    };
    printer.action(&instruction.action)
}

/// Appends one instruction to a text.
struct Printer<'a> {
    out: &'a mut String,
    is_intel: bool,
    /// Whether it is for a hash, whose odd spellings are fixed by the logs that users have.
    is_hash: bool,
}

impl Printer<'_> {
    /// Prints parts of mnemonics or of registers' names, which Intel syntax has in upper case.
    fn words(&mut self, words: &[&str]) {
        let start = self.out.len();
        self.out.extend(words.iter().copied());
        if self.is_intel {
            self.out[start..].make_ascii_uppercase();
        }
    }

    fn action(&mut self, action: &Action) -> Result {
        match action {
            Action::Nop if self.is_hash => self.out.push_str("NOP"),
            Action::Nop => self.words(&["nop"]),
            Action::Pause => self.words(&["pause"]),
            Action::Ret => self.words(&["ret"]),
            Action::Fence(fence) => self.words(&[fence.name()]),
            Action::Jump(cond, label) => {
                self.words(&["j", jump_suffix(*cond), " "]);
                self.out.push_str(label);
            }
            Action::Binary {
                op,
                lock,
                size,
                to,
                from,
            } => {
                if *lock {
                    self.lock_prefix();
                }
                self.binary(*op, *size, to, from)?;
            }
            Action::Unary {
                op,
                lock,
                size,
                operand,
            } => {
                if *lock {
                    self.lock_prefix();
                }
                self.mnemonic(op.mnemonic(), *size);
                if matches!(op, UnaryOp::Inc | UnaryOp::Dec) {
                    self.pad_intel_hash();
                }
                self.operand(operand)?;
            }
            Action::Extend {
                signed,
                width,
                to,
                from,
            } => {
                let stem = if *signed { "movs" } else { "movz" };
                self.words(&[stem, size_suffix(*width), size_suffix(to.width), " "]);
                self.operand_pair(&Operand::Register(*to), from)?;
            }
            Action::MultiplyByConstant {
                size,
                to,
                from,
                factor,
            } => {
                self.mnemonic(BinaryOp::Imul.mnemonic(), *size);
                if !self.is_intel {
                    write!(self.out, "${factor},")?;
                }
                self.operand_pair(&Operand::Register(*to), from)?;
                if self.is_intel {
                    write!(self.out, ",${factor}")?;
                }
            }
            Action::Wide { op, size, operand } => {
                self.mnemonic([op.name(), ""], *size);
                self.operand(operand)?;
            }
            Action::StreamingStore { size, to, from } => {
                self.mnemonic(["movnti", ""], *size);
                self.operand_pair(to, &Operand::Register(*from))?;
            }
            Action::CompareExchangePair { lock, operand } => {
                if *lock {
                    self.lock_prefix();
                }
                self.words(&["cmpxchg8b "]);
                self.operand(operand)?;
            }
            Action::Convert(conversion) => self.words(&[conversion.name()]),
        }
        Ok(())
    }

    fn lock_prefix(&mut self) {
        let has_semicolon = self.is_hash || self.is_intel;
        let prefix = if has_semicolon { "lock; " } else { "lock " };
        self.words(&[prefix]);
    }

    /// Prints a mnemonic, its size if that was stated, and a space.
    fn mnemonic(&mut self, [stem, condition]: [&str; 2], size: Size) {
        self.words(&[stem, condition]);
        let is_size_hidden = self.is_intel && self.is_hash && stem == "mov";
        if size.suffix && !is_size_hidden {
            self.words(&[size_suffix(size.width)]);
        }
        self.out.push(' ');
    }

    /// Prints the second space that hashes have after some mnemonics in Intel syntax.
    fn pad_intel_hash(&mut self) {
        if self.is_intel && self.is_hash {
            self.out.push(' ');
        }
    }

    fn binary(&mut self, op: BinaryOp, size: Size, to: &Operand, from: &Operand) -> Result {
        let mnemonic = match op {
            BinaryOp::Cmov(Cond::Below) if self.is_hash => ["cmov", "c"],
            _ => op.mnemonic(),
        };
        self.mnemonic(mnemonic, size);
        if op == BinaryOp::Cmp {
            self.pad_intel_hash();
        }
        // Hashes have the memory of `cmpxchg` first in AT&T syntax too.
        let is_reversed =
            self.is_hash && !self.is_intel && op == BinaryOp::Cmpxchg && to.is_memory();
        if is_reversed {
            self.operand_pair(from, to)
        } else {
            self.operand_pair(to, from)
        }
    }

    fn operand_pair(&mut self, to: &Operand, from: &Operand) -> Result {
        let (first, second) = if self.is_intel {
            (to, from)
        } else {
            (from, to)
        };
        self.operand(first)?;
        self.out.push(',');
        self.operand(second)
    }

    fn register(&mut self, gpr: Gpr) {
        if !self.is_intel {
            self.out.push('%');
        }
        self.words(&[gpr.name()]);
    }

    fn operand(&mut self, operand: &Operand) -> Result {
        match operand {
            Operand::Register(gpr) => {
                self.register(*gpr);
                Ok(())
            }
            Operand::Immediate(value) => write!(self.out, "${value}"),
            Operand::Memory(address) if self.is_intel => self.intel_address(address),
            Operand::Memory(address) => self.att_address(address),
        }
    }

    /// Prints `[x+EAX+EBX*4+8]`, or those parts of it that the address has.
    fn intel_address(&mut self, address: &Address) -> Result {
        self.out.push('[');
        let mut has_terms = false;
        if let Some(symbol) = &address.symbol {
            self.out.push_str(symbol);
            has_terms = true;
        }
        for register in address.registers() {
            if has_terms {
                self.out.push('+');
            }
            self.register(register.gpr);
            has_terms = true;
        }
        // The index is the last of the registers.
        if let Some(index) = address.index {
            write!(self.out, "*{}", index.scale)?;
        }
        if address.displacement != 0 || !has_terms {
            write!(self.out, "{:+}", address.displacement)?;
        }
        self.out.write_char(']')
    }

    /// Prints `x+8(%rax,%rbx,4)`, or `(x+8)` if the address has no register.
    fn att_address(&mut self, address: &Address) -> Result {
        if address.registers().next().is_none() {
            self.out.push('(');
            self.att_constant_part(address)?;
            return self.out.write_char(')');
        }
        self.att_constant_part(address)?;
        self.out.push('(');
        if let Some(base) = address.base {
            self.register(base);
        }
        if let Some(index) = address.index {
            let comma = if self.is_hash { ", " } else { "," };
            self.out.push_str(comma);
            self.register(index.gpr);
            write!(self.out, ",{}", index.scale)?;
        }
        self.out.write_char(')')
    }

    fn att_constant_part(&mut self, address: &Address) -> Result {
        match (&address.symbol, address.displacement) {
            (Some(symbol), 0) => self.out.write_str(symbol),
            (Some(symbol), displacement) => write!(self.out, "{symbol}{displacement:+}"),
            (None, 0) => Ok(()),
            (None, displacement) => write!(self.out, "{displacement}"),
        }
    }
}
