//! Prints x86 instructions, in the syntax that they were read in.

use super::{BinaryOp, Cc, Flavour, Gpr, Instruction, Kind, Memory, Operand, Size, UnaryOp};
use crate::ir::Width;
use litmuskit_format::Style;
use std::fmt::{Result, Write};

pub(super) fn instruction(instruction: &Instruction, style: Style, out: &mut String) -> Result {
    Printer {
        out,
        intel: instruction.flavour == Flavour::Intel,
        hash: style == Style::Hash,
    }
    .kind(&instruction.kind)
}

fn letter(width: Width) -> &'static str {
    ["b", "w", "l", "q"][width.bytes().ilog2() as usize]
}

struct Printer<'a> {
    out: &'a mut String,
    intel: bool,
    /// Hashes fix some odd spellings: doubled spaces, and an order of operands.
    hash: bool,
}

impl Printer<'_> {
    /// Words that Intel syntax has in upper case.
    fn words(&mut self, words: &[&str]) -> Result {
        let start = self.out.len();
        self.out.extend(words.iter().copied());
        if self.intel {
            self.out[start..].make_ascii_uppercase();
        }
        Ok(())
    }

    fn mnemonic(
        &mut self,
        lock: bool,
        [stem, condition]: [&str; 2],
        size: Size,
        padded: bool,
    ) -> Result {
        let prefix = match (lock, self.hash || self.intel) {
            (false, _) => "",
            (true, true) => "lock; ",
            (true, false) => "lock ",
        };
        let hidden = self.intel && self.hash && stem == "mov";
        let suffix = if size.suffix && !hidden {
            letter(size.width)
        } else {
            ""
        };
        self.words(&[
            prefix,
            stem,
            condition,
            suffix,
            if padded && self.intel && self.hash {
                "  "
            } else {
                " "
            },
        ])
    }

    fn kind(&mut self, kind: &Kind) -> Result {
        match kind {
            Kind::Nop => self.words(&[if self.hash { "NOP" } else { "nop" }]),
            Kind::Pause => self.words(&["pause"]),
            Kind::Ret => self.words(&["ret"]),
            Kind::Fence(fence) => self.words(&fence.mnemonic()),
            Kind::Jump(cc, label) => {
                self.words(&["j", cc.map_or("mp", |cc| cc.mnemonic()[0]), " "])?;
                self.out.write_str(label)
            }
            Kind::Binary {
                op,
                lock,
                size,
                to,
                from,
            } => {
                let is_cmovc = self.hash && *op == BinaryOp::Cmov(Cc::Below);
                let mnemonic = if is_cmovc {
                    ["cmov", "c"]
                } else {
                    op.mnemonic()
                };
                self.mnemonic(*lock, mnemonic, *size, *op == BinaryOp::Cmp)?;
                if self.hash && !self.intel && *op == BinaryOp::Cmpxchg && to.is_memory() {
                    self.pair(from, to)
                } else {
                    self.pair(to, from)
                }
            }
            Kind::Unary {
                op,
                lock,
                size,
                operand,
            } => {
                self.mnemonic(
                    *lock,
                    op.mnemonic(),
                    *size,
                    matches!(op, UnaryOp::Inc | UnaryOp::Dec),
                )?;
                self.operand(operand)
            }
            Kind::Extend {
                signed,
                width,
                to,
                from,
            } => {
                self.words(&[
                    if *signed { "movs" } else { "movz" },
                    letter(*width),
                    letter(to.width),
                    " ",
                ])?;
                self.pair(&Operand::Register(*to), from)
            }
        }
    }

    fn pair(&mut self, to: &Operand, from: &Operand) -> Result {
        let (first, second) = if self.intel { (to, from) } else { (from, to) };
        self.operand(first)?;
        self.out.push(',');
        self.operand(second)
    }

    fn register(&mut self, gpr: Gpr) -> Result {
        self.words(&[if self.intel { "" } else { "%" }, gpr.name()])
    }

    fn operand(&mut self, operand: &Operand) -> Result {
        match operand {
            Operand::Register(gpr) => self.register(*gpr),
            Operand::Immediate(value) => write!(self.out, "${value}"),
            Operand::Memory(memory) if self.intel => self.intel_memory(memory),
            Operand::Memory(memory) => self.att_memory(memory),
        }
    }

    fn intel_memory(&mut self, memory: &Memory) -> Result {
        self.out.push('[');
        let start = self.out.len();
        self.out.extend(memory.symbol.as_deref());
        for (gpr, scale) in memory
            .base
            .map(|base| (base, None))
            .into_iter()
            .chain(memory.index.map(|(gpr, scale)| (gpr, Some(scale))))
        {
            if self.out.len() > start {
                self.out.push('+');
            }
            self.register(gpr)?;
            scale.map_or(Ok(()), |scale| write!(self.out, "*{scale}"))?;
        }
        if memory.displacement != 0 || self.out.len() == start {
            write!(self.out, "{:+}", memory.displacement)?;
        }
        self.out.write_char(']')
    }

    fn att_memory(&mut self, memory: &Memory) -> Result {
        let direct = memory.base.is_none() && memory.index.is_none();
        if direct {
            self.out.push('(');
        }
        self.out.extend(memory.symbol.as_deref());
        match (memory.displacement, &memory.symbol) {
            (0, _) => {}
            (displacement, Some(_)) => write!(self.out, "{displacement:+}")?,
            (displacement, None) => write!(self.out, "{displacement}")?,
        }
        if !direct {
            self.out.push('(');
        }
        memory.base.map_or(Ok(()), |base| self.register(base))?;
        if let Some((index, scale)) = memory.index {
            self.out.push_str(if self.hash { ", " } else { "," });
            self.register(index)?;
            write!(self.out, ",{scale}")?;
        }
        self.out.write_char(')')
    }
}
