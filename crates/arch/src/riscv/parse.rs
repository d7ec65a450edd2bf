//! Reads RISC-V instructions.

use super::refused::REFUSED;
use super::{AmoOp, BinaryOp, Cond, FenceSet, GPR_COUNT, Gpr, Instruction, Operand, ZERO};
use crate::ir::Width;
use crate::risc::{self, Mnemonic, numbered, width_of_letter};
use crate::vocabulary::Ordering;
use litmuskit_format::{Scanner, SyntaxError};
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

/// The constants of arithmetic, and the offsets of plain accesses.
const TWELVE_BITS: RangeInclusive<i64> = -2048..=2047;
/// The constants of `lui`.
const TWENTY_BITS: RangeInclusive<i64> = 0..=0xf_ffff;

/// The names that the calling convention gives the registers, by number.
const ABI_NAMES: [&str; GPR_COUNT as usize] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];

/// `ra`, which holds the address that a return goes to.
const RETURN_ADDRESS: Gpr = Gpr::Number(1);
/// `s0`, which is also called `fp`.
const FRAME_POINTER: u8 = 8;

/// The number of a register such as `x5` or `t0`, in either letter case.
pub(super) fn register_number(name: &str) -> Option<u8> {
    if let Some(number) = numbered(name, "x", GPR_COUNT) {
        return Some(number);
    }
    if name.eq_ignore_ascii_case("fp") {
        return Some(FRAME_POINTER);
    }
    let is_name = |known: &&str| known.eq_ignore_ascii_case(name);
    let number = ABI_NAMES.iter().position(is_name)?;
    Some(number as u8)
}

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let mnemonic = Mnemonic::parse(text)?;
    let found = Parser { text }.instruction(&mnemonic.name)?;
    found.ok_or_else(|| mnemonic.unknown(REFUSED))
}

/// What the mnemonic of an arithmetic instruction says, such as `addiw`.
struct ArithmeticMnemonic {
    op: BinaryOp,
    /// Whether its last operand is a constant.
    is_immediate: bool,
    /// Whether it works on words.
    word: bool,
}

impl ArithmeticMnemonic {
    /// Takes a mnemonic apart, if the machine has such an instruction.
    fn named(mnemonic: &str) -> Option<Self> {
        use BinaryOp::{Add, Mul, Sltu, Sub};
        let word = mnemonic.ends_with('w');
        let stem = mnemonic.strip_suffix('w').unwrap_or(mnemonic);
        let is_immediate = stem.ends_with('i') || stem == "sltiu";
        let op = match stem.strip_suffix('i') {
            Some(stem) => BinaryOp::named(stem).filter(|op| op.takes_constant() && *op != Sltu)?,
            // This one has its `i` before its last letter.
            None if stem == "sltiu" => Sltu,
            None => BinaryOp::named(stem)?,
        };
        let has_word_form = matches!(op, Add | Sub | Mul) || op.is_shift() || op.is_division();
        if word && !has_word_form {
            return None;
        }
        Some(Self {
            op,
            is_immediate,
            word,
        })
    }

    /// The constants that it takes.
    fn constants(&self) -> RangeInclusive<i64> {
        if !self.op.is_shift() {
            TWELVE_BITS
        } else if self.word {
            0..=31
        } else {
            0..=63
        }
    }
}

/// What the mnemonic of a branch says, such as `bgtz`.
struct BranchMnemonic {
    cond: Cond,
    /// Whether its operands are the other way round from those of `cond`.
    is_swapped: bool,
    /// Whether it compares one register with zero.
    is_against_zero: bool,
}

impl BranchMnemonic {
    fn named(mnemonic: &str) -> Option<Self> {
        let rest = mnemonic.strip_prefix('b')?;
        let comparison = rest.strip_suffix('z').unwrap_or(rest);
        let swapped = match comparison {
            "gt" => Some(Cond::Lt),
            "le" => Some(Cond::Ge),
            "gtu" => Some(Cond::Ltu),
            "leu" => Some(Cond::Geu),
            _ => None,
        };
        Some(Self {
            cond: swapped.or(Cond::named(comparison))?,
            is_swapped: swapped.is_some(),
            is_against_zero: rest.ends_with('z'),
        })
    }
}

/// The ways of writing an ordering at the end of a mnemonic, each before any that it ends with.
const ORDERING_SUFFIXES: [(&str, Ordering); 5] = [
    (".aqrl", Ordering::AcquireRelease),
    (".aq.rl", Ordering::AcquireRelease),
    (".rl.aq", Ordering::AcquireRelease),
    (".aq", Ordering::Acquire),
    (".rl", Ordering::Release),
];

/// Takes any ordering off the end of a mnemonic.
fn take_ordering(mnemonic: &mut &str) -> Ordering {
    for (suffix, ordering) in ORDERING_SUFFIXES {
        if let Some(stem) = mnemonic.strip_suffix(suffix) {
            *mnemonic = stem;
            return ordering;
        }
    }
    Ordering::Plain
}

/// Reads the letters of one side of a fence.
fn fence_letters(text: &mut Scanner) -> Option<FenceSet> {
    let mut bits = 0;
    for letter in text.word()?.chars() {
        bits |= FenceSet::of_letter(letter.to_ascii_lowercase())?.0;
    }
    Some(FenceSet(bits))
}

/// `offset(base)`.
struct OffsetAddress {
    offset: i16,
    base: Gpr,
}

/// Reads the operands of one instruction. A method that starts with `next_` reads a comma first,
/// and one that returns `None` has not recognised its mnemonic.
struct Parser<'a, 'b> {
    text: &'a mut Scanner<'b>,
}

impl Parser<'_, '_> {
    fn register(&mut self) -> Result<Gpr> {
        Gpr::parse(self.text, register_number)
    }

    fn next_register(&mut self) -> Result<Gpr> {
        self.text.expect(",")?;
        self.register()
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        self.text.expect(",")?;
        self.text.integer_in(range)
    }

    /// An address whose offset, if it has one, is among `offsets`.
    fn next_address(&mut self, offsets: RangeInclusive<i64>) -> Result<OffsetAddress> {
        self.text.expect(",")?;
        let offset = if self.text.sees_integer() {
            self.text.integer_in(offsets)? as i16
        } else {
            0
        };
        self.text.expect("(")?;
        let base = self.register()?;
        self.text.expect(")")?;
        Ok(OffsetAddress { offset, base })
    }

    /// The address of an atomic instruction: `(base)` or `0(base)`.
    fn next_base(&mut self) -> Result<Gpr> {
        Ok(self.next_address(0..=0)?.base)
    }

    fn fence_set(&mut self) -> Result<FenceSet> {
        let set = self.text.attempt(fence_letters);
        set.ok_or_else(|| self.text.expected("some of the letters `iorw`"))
    }

    fn instruction(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let instruction = match mnemonic {
            "nop" => Instruction::Nop,
            "ret" => Instruction::Return,
            "jr" if self.register()? == RETURN_ADDRESS => Instruction::Return,
            "pause" => Instruction::Pause,
            "sext.b" => self.extension(true, Width::Byte)?,
            "sext.h" => self.extension(true, Width::Half)?,
            "zext.h" => self.extension(false, Width::Half)?,
            "zext.w" => self.extension(false, Width::Word)?,
            "sgt" => self.with_swapped_sources(BinaryOp::Slt)?,
            "sgtu" => self.with_swapped_sources(BinaryOp::Sltu)?,
            "fence.i" => Instruction::FenceI,
            "fence.tso" => Instruction::FenceTso,
            "fence" if self.text.at_end() => Instruction::FullFence,
            "fence" => {
                let before = self.fence_set()?;
                self.text.expect(",")?;
                let after = self.fence_set()?;
                Instruction::Fence { before, after }
            }
            "j" => Instruction::Jump(risc::label(self.text)?),
            "li" => {
                let to = self.register()?;
                self.text.expect(",")?;
                let value = self.text.integer()? as i64;
                Instruction::LoadImmediate { to, value }
            }
            "lui" => {
                let to = self.register()?;
                let value = self.next_number(TWENTY_BITS)? as u32;
                Instruction::LoadUpper { to, value }
            }
            "sext.w" => {
                let to = self.register()?;
                let from = self.next_register()?;
                Instruction::SignExtendWord { to, from }
            }
            "mv" | "not" | "neg" | "negw" | "zext.b" | "seqz" | "snez" | "sltz" | "sgtz" => {
                self.unary(mnemonic)?
            }
            _ if let Some(parts) = ArithmeticMnemonic::named(mnemonic) => self.arithmetic(parts)?,
            _ if let Some(parts) = BranchMnemonic::named(mnemonic) => self.branch(parts)?,
            _ => return self.access(mnemonic),
        };
        Ok(Some(instruction))
    }

    fn extension(&mut self, signed: bool, width: Width) -> Result<Instruction> {
        Ok(Instruction::Extend {
            signed,
            width,
            to: self.register()?,
            from: self.next_register()?,
        })
    }

    /// A pseudo-instruction that is `op` with its two sources the other way round.
    fn with_swapped_sources(&mut self, op: BinaryOp) -> Result<Instruction> {
        let to = self.register()?;
        let right = self.next_register()?;
        let left = self.next_register()?;
        Ok(Instruction::binary(
            op,
            &to,
            &left,
            Operand::Register(right),
        ))
    }

    /// A pseudo-instruction with one source, as the arithmetic that it stands for.
    fn unary(&mut self, mnemonic: &str) -> Result<Instruction> {
        let to = self.register()?;
        let from = self.next_register()?;
        let word = mnemonic == "negw";
        let binary = |op, left, right| Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        };
        Ok(match mnemonic {
            "mv" => binary(BinaryOp::Add, from, Operand::Immediate(0)),
            "not" => binary(BinaryOp::Xor, from, Operand::Immediate(-1)),
            "zext.b" => binary(BinaryOp::And, from, Operand::Immediate(0xff)),
            "seqz" => binary(BinaryOp::Sltu, from, Operand::Immediate(1)),
            "sltz" => binary(BinaryOp::Slt, from, Operand::Register(ZERO)),
            "snez" => binary(BinaryOp::Sltu, ZERO, Operand::Register(from)),
            "sgtz" => binary(BinaryOp::Slt, ZERO, Operand::Register(from)),
            // `neg` and `negw`.
            _ => binary(BinaryOp::Sub, ZERO, Operand::Register(from)),
        })
    }

    fn arithmetic(&mut self, mnemonic: ArithmeticMnemonic) -> Result<Instruction> {
        let to = self.register()?;
        let left = self.next_register()?;
        self.text.expect(",")?;
        // Assemblers let the `i` be left out.
        let has_constant = mnemonic.op.takes_constant() && self.text.sees_integer();
        let right = if mnemonic.is_immediate || has_constant {
            Operand::Immediate(self.text.integer_in(mnemonic.constants())? as i16)
        } else {
            Operand::Register(self.register()?)
        };
        Ok(Instruction::Binary {
            op: mnemonic.op,
            word: mnemonic.word,
            to,
            left,
            right,
        })
    }

    fn branch(&mut self, mnemonic: BranchMnemonic) -> Result<Instruction> {
        let mut left = self.register()?;
        let mut right = if mnemonic.is_against_zero {
            ZERO
        } else {
            self.next_register()?
        };
        if mnemonic.is_swapped {
            std::mem::swap(&mut left, &mut right);
        }
        self.text.expect(",")?;
        let label = risc::label(self.text)?;
        Ok(Instruction::Branch {
            cond: mnemonic.cond,
            left,
            right,
            label,
        })
    }

    fn access(&mut self, mut mnemonic: &str) -> Result<Option<Instruction>> {
        let ordering = take_ordering(&mut mnemonic);
        if let Some((name, letter)) = mnemonic.split_once('.') {
            self.atomic(name, letter, ordering)
        } else if let Some(size) = mnemonic.strip_prefix('l') {
            self.load(size, ordering)
        } else if let Some(letter) = mnemonic.strip_prefix('s') {
            self.store(letter, ordering)
        } else {
            Ok(None)
        }
    }

    /// A plain load. `size` is the letter of its width, with `u` after it for an unsigned one.
    fn load(&mut self, size: &str, ordering: Ordering) -> Result<Option<Instruction>> {
        let signed = !size.ends_with('u');
        let letter = size.strip_suffix('u').unwrap_or(size);
        let width = match width_of_letter(letter) {
            Some(width) if signed || width != Width::Double => width,
            _ => return Ok(None),
        };
        let to = self.register()?;
        let OffsetAddress { offset, base } = self.next_address(TWELVE_BITS)?;
        Ok(Some(Instruction::Load {
            width,
            signed,
            ordering,
            to,
            offset,
            base,
        }))
    }

    /// A plain store, whose width has that letter.
    fn store(&mut self, letter: &str, ordering: Ordering) -> Result<Option<Instruction>> {
        let Some(width) = width_of_letter(letter) else {
            return Ok(None);
        };
        let from = self.register()?;
        let OffsetAddress { offset, base } = self.next_address(TWELVE_BITS)?;
        Ok(Some(Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        }))
    }

    /// `lr`, `sc` or an atomic memory operation, whose width has that letter.
    fn atomic(
        &mut self,
        name: &str,
        letter: &str,
        ordering: Ordering,
    ) -> Result<Option<Instruction>> {
        let Some(width @ (Width::Word | Width::Double)) = width_of_letter(letter) else {
            return Ok(None);
        };
        let instruction = match name {
            "lr" => Instruction::LoadReserve {
                width,
                ordering,
                to: self.register()?,
                base: self.next_base()?,
            },
            "sc" => Instruction::StoreConditional {
                width,
                ordering,
                status: self.register()?,
                from: self.next_register()?,
                base: self.next_base()?,
            },
            _ if let Some(op) = AmoOp::named(name) => Instruction::Amo {
                op,
                width,
                ordering,
                to: self.register()?,
                from: self.next_register()?,
                base: self.next_base()?,
            },
            _ => return Ok(None),
        };
        Ok(Some(instruction))
    }
}
