//! Reads RISC-V instructions.

use super::instruction::width_letter;
use super::{AmoOp, BinaryOp, Cond, FenceSet, Gpr, Instruction, Operand, ZERO};
use crate::ir::Width;
use crate::risc::{self, numbered};
use crate::vocabulary::Ordering;
use litmuskit_format::{Scanner, SyntaxError};
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

const TWELVE_BITS: RangeInclusive<i64> = -2048..=2047;

#[rustfmt::skip]
const ABI_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

const REFUSED: &[(&str, &[&str])] = &[
    ("page tables", &["sfence", "hfence", "sinval"]),
    (
        "control registers and traps",
        &["csr", "ecall", "ebreak", "mret", "sret", "wfi"],
    ),
    ("cache management", &["cbo", "prefetch"]),
    (
        "calls and code addresses",
        &["jal", "jr", "call", "tail", "auipc", "la", "lla"],
    ),
    ("division and high multiplication", &["div", "rem", "mulh"]),
    ("atomics beyond the A extension", &["amo"]),
    (
        "vectors and floating point",
        &["v", "fl", "fs", "fm", "fadd", "fcvt"],
    ),
];

pub(super) fn register_number(name: &str) -> Option<u8> {
    let abi = || {
        ABI_NAMES
            .iter()
            .position(|known| known.eq_ignore_ascii_case(name))
            .map(|number| number as u8)
    };
    numbered(name, "x", 32)
        .or_else(abi)
        .or(name.eq_ignore_ascii_case("fp").then_some(8))
}

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let (mnemonic, span) = risc::mnemonic(text)?;
    let written = text.slice(span);
    let found = Parser(text).instruction(&mnemonic)?;
    found.ok_or_else(|| span.error(risc::unknown_instruction(&mnemonic, written, REFUSED)))
}

fn width(letter: &str) -> Option<Width> {
    Width::ALL
        .into_iter()
        .find(|width| width_letter(*width) == letter)
}

/// Splits the ordering from the end of a mnemonic.
fn ordering(mnemonic: &str) -> (&str, Ordering) {
    let both = Ordering::AcquireRelease;
    let suffixes = [
        (".aqrl", both),
        (".aq.rl", both),
        (".rl.aq", both),
        (".aq", Ordering::Acquire),
        (".rl", Ordering::Release),
    ];
    let split = suffixes
        .into_iter()
        .find_map(|(suffix, ordering)| Some((mnemonic.strip_suffix(suffix)?, ordering)));
    split.unwrap_or((mnemonic, Ordering::Plain))
}

/// An arithmetic mnemonic that the machine has: the operation, whether it takes a constant, and
/// whether words.
fn arithmetic(mnemonic: &str) -> Option<(BinaryOp, bool, bool)> {
    use BinaryOp::*;
    let (stem, word) = mnemonic
        .strip_suffix('w')
        .map_or((mnemonic, false), |stem| (stem, true));
    let (op, immediate) = match stem.strip_suffix('i') {
        Some(stem) => (
            BinaryOp::named(stem).filter(|op| !matches!(op, Sub | Mul | Sltu))?,
            true,
        ),
        None if stem == "sltiu" => (Sltu, true),
        None => (BinaryOp::named(stem)?, false),
    };
    (!word || matches!(op, Add | Sub | Mul | Sll | Srl | Sra)).then_some((op, immediate, word))
}

/// A branch's comparison, and whether the mnemonic has its operands the other way round.
fn comparison(name: &str) -> Option<(Cond, bool)> {
    let swapped = [
        ("gt", Cond::Lt),
        ("le", Cond::Ge),
        ("gtu", Cond::Ltu),
        ("leu", Cond::Geu),
    ];
    let swapped = swapped
        .into_iter()
        .find(|(known, _)| *known == name)
        .map(|(_, cond)| (cond, true));
    Cond::named(name).map(|cond| (cond, false)).or(swapped)
}

struct Parser<'a, 'b>(&'a mut Scanner<'b>);

impl Parser<'_, '_> {
    fn register(&mut self) -> Result<Gpr> {
        Gpr::parse(self.0, register_number)
    }

    fn next_register(&mut self) -> Result<Gpr> {
        self.0.expect(",")?;
        self.register()
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.0.expect(",")?;
        self.0.integer_in(range)
    }

    fn address(&mut self, offsets: RangeInclusive<i64>) -> Result<(i16, Gpr)> {
        self.0.expect(",")?;
        let offset = if self.0.sees_integer() {
            self.0.integer_in(offsets)?
        } else {
            0
        };
        self.0.expect("(")?;
        let base = self.register()?;
        self.0.expect(")")?;
        Ok((offset as i16, base))
    }

    fn fence_set(&mut self) -> Result<FenceSet> {
        let set = |text: &mut Scanner| {
            let bit = |letter: char| {
                FenceSet::LETTERS
                    .iter()
                    .find(|known| known.0 == letter.to_ascii_lowercase())
            };
            text.word()?
                .chars()
                .try_fold(0, |bits, letter| Some(bits | bit(letter)?.1))
        };
        self.0
            .attempt(set)
            .map(FenceSet)
            .ok_or_else(|| self.0.expected("some of the letters `iorw`"))
    }

    fn instruction(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        Ok(Some(match mnemonic {
            "nop" => Instruction::Nop,
            "ret" => Instruction::Return,
            "fence.i" => Instruction::FenceI,
            "fence.tso" => Instruction::FenceTso,
            "fence" if self.0.at_end() => Instruction::FullFence,
            "fence" => {
                let before = self.fence_set()?;
                self.0.expect(",")?;
                Instruction::Fence {
                    before,
                    after: self.fence_set()?,
                }
            }
            "j" => Instruction::Jump(risc::label(self.0)?),
            "li" => {
                let to = self.register()?;
                self.0.expect(",")?;
                Instruction::LoadImmediate {
                    to,
                    value: self.0.integer()? as i64,
                }
            }
            "lui" => Instruction::LoadUpper {
                to: self.register()?,
                value: self.next_number(0..=0xfffff)? as u32,
            },
            "sext.w" => Instruction::SignExtendWord {
                to: self.register()?,
                from: self.next_register()?,
            },
            "mv" | "not" | "neg" | "negw" | "zext.b" | "seqz" | "snez" | "sltz" | "sgtz" => {
                self.unary(mnemonic)?
            }
            _ if let Some((op, immediate, word)) = arithmetic(mnemonic) => {
                let (to, left) = (self.register()?, self.next_register()?);
                let shifts = matches!(op, BinaryOp::Sll | BinaryOp::Srl | BinaryOp::Sra);
                let range = if shifts {
                    0..=if word { 31 } else { 63 }
                } else {
                    TWELVE_BITS
                };
                let right = match immediate {
                    true => Operand::Immediate(self.next_number(range)? as i16),
                    false => Operand::Register(self.next_register()?),
                };
                Instruction::Binary {
                    op,
                    word,
                    to,
                    left,
                    right,
                }
            }
            _ if let Some(rest) = mnemonic.strip_prefix('b') => {
                let Some((cond, swapped)) = comparison(rest.strip_suffix('z').unwrap_or(rest))
                else {
                    return Ok(None);
                };
                let (first, second) = (
                    self.register()?,
                    if rest.ends_with('z') {
                        ZERO
                    } else {
                        self.next_register()?
                    },
                );
                let (left, right) = if swapped {
                    (second, first)
                } else {
                    (first, second)
                };
                self.0.expect(",")?;
                Instruction::Branch {
                    cond,
                    left,
                    right,
                    label: risc::label(self.0)?,
                }
            }
            _ => return self.access(mnemonic),
        }))
    }

    fn unary(&mut self, mnemonic: &str) -> Result<Instruction> {
        let (to, from) = (self.register()?, self.next_register()?);
        let (op, left, right) = match mnemonic {
            "mv" => (BinaryOp::Add, from, Operand::Immediate(0)),
            "not" => (BinaryOp::Xor, from, Operand::Immediate(-1)),
            "zext.b" => (BinaryOp::And, from, Operand::Immediate(255)),
            "seqz" => (BinaryOp::Sltu, from, Operand::Immediate(1)),
            "sltz" => (BinaryOp::Slt, from, Operand::Register(ZERO)),
            "snez" => (BinaryOp::Sltu, ZERO, Operand::Register(from)),
            "sgtz" => (BinaryOp::Slt, ZERO, Operand::Register(from)),
            _ => (BinaryOp::Sub, ZERO, Operand::Register(from)),
        };
        Ok(Instruction::Binary {
            op,
            word: mnemonic.ends_with('w'),
            to,
            left,
            right,
        })
    }

    fn access(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let (stem, ordering) = ordering(mnemonic);
        if let Some((name, letter)) = stem.split_once('.') {
            let Some(width @ (Width::Word | Width::Double)) = width(letter) else {
                return Ok(None);
            };
            return Ok(Some(match (name, AmoOp::named(name)) {
                ("lr", _) => Instruction::LoadReserve {
                    width,
                    ordering,
                    to: self.register()?,
                    base: self.address(0..=0)?.1,
                },
                ("sc", _) => {
                    let (status, from) = (self.register()?, self.next_register()?);
                    Instruction::StoreConditional {
                        width,
                        ordering,
                        status,
                        from,
                        base: self.address(0..=0)?.1,
                    }
                }
                (_, Some(op)) => {
                    let (to, from) = (self.register()?, self.next_register()?);
                    Instruction::Amo {
                        op,
                        width,
                        ordering,
                        to,
                        from,
                        base: self.address(0..=0)?.1,
                    }
                }
                _ => return Ok(None),
            }));
        }
        let (stem, signed) = stem
            .strip_suffix('u')
            .map_or((stem, true), |stem| (stem, false));
        let Some((kind @ ("l" | "s"), Some(width))) = stem
            .split_at_checked(1)
            .map(|(kind, rest)| (kind, width(rest)))
        else {
            return Ok(None);
        };
        if !signed && (kind == "s" || width == Width::Double) {
            return Ok(None);
        }
        let (data, (offset, base)) = (self.register()?, self.address(TWELVE_BITS)?);
        Ok(Some(match kind {
            "l" => Instruction::Load {
                width,
                signed,
                ordering,
                to: data,
                offset,
                base,
            },
            _ => Instruction::Store {
                width,
                ordering,
                from: data,
                offset,
                base,
            },
        }))
    }
}
