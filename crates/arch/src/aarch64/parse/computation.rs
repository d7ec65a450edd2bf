//! Reads the AArch64 instructions that do not access memory.

use super::{Parser, Result};
use crate::aarch64::{
    Barrier, BarrierOption, BinaryOp, BitfieldOp, Cond, Extend, Instruction, MoveWideOp, Operand,
    Register, ReverseOp, SelectOp, Shift,
};
use crate::ir::Width;
use crate::risc;

/// What the two numbers of a bitfield move are.
#[derive(Clone, Copy)]
enum BitfieldForm {
    /// The machine's own: a rotation, and the top bit of the source that is taken.
    Move,
    /// The lowest bit and the size of a field in the source, which goes to the bottom.
    Extract,
    /// The lowest bit and the size of a field in the result, which comes from the bottom.
    Insert,
}

/// The condition of `b.eq`, which may also be written `beq`.
fn branch_condition(mnemonic: &str) -> Option<Cond> {
    let rest = mnemonic.strip_prefix('b')?;
    Cond::named(rest.strip_prefix('.').unwrap_or(rest))
}

/// Whether the machine has `op` with this last operand, for a result in `to`.
fn takes_operand(op: BinaryOp, to: &Register, operand: &Operand) -> bool {
    use BinaryOp::*;
    let is_plain_register = matches!(operand, Operand::Shifted(_, _, 0));
    match op {
        Add | Sub => !matches!(operand, Operand::Shifted(_, Shift::Ror, _)),
        And | Bic | Orr | Orn | Eor | Eon => {
            matches!(operand, Operand::Shifted(..) | Operand::Immediate(_, 0))
        }
        Mul | Udiv | Sdiv => is_plain_register,
        Lsl | Lsr | Asr | Ror => match operand {
            Operand::Immediate(count, 0) => (0..=to.highest_bit()).contains(count),
            _ => is_plain_register,
        },
    }
}

impl Parser<'_, '_> {
    pub(super) fn computation(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let instruction = match mnemonic {
            "nop" => Instruction::Nop,
            "yield" => Instruction::Yield,
            "ret" => Instruction::Return,
            "isb" => {
                self.text.keyword("sy");
                Instruction::Barrier(Barrier::Instruction)
            }
            "dmb" => Instruction::Barrier(Barrier::Memory(self.barrier_option()?)),
            "dsb" => Instruction::Barrier(Barrier::Synchronization(self.barrier_option()?)),
            "b" => self.branch(None)?,
            "cbz" | "cbnz" | "tbz" | "tbnz" => self.branch_on_zero(mnemonic)?,
            "mov" => self.mov()?,

            "adds" => self.setting_flags(BinaryOp::Add)?,
            "subs" => self.setting_flags(BinaryOp::Sub)?,
            "ands" => self.setting_flags(BinaryOp::And)?,
            "bics" => self.setting_flags(BinaryOp::Bic)?,
            "cmn" => self.only_setting_flags(BinaryOp::Add)?,
            "cmp" => self.only_setting_flags(BinaryOp::Sub)?,
            "tst" => self.only_setting_flags(BinaryOp::And)?,
            "mvn" => self.with_zero_left(BinaryOp::Orn)?,
            "neg" => self.with_zero_left(BinaryOp::Sub)?,
            "negs" => with_flags(self.with_zero_left(BinaryOp::Sub)?),

            "madd" | "msub" | "mneg" => self.multiply_add(mnemonic, None)?,
            "smaddl" | "smsubl" | "smnegl" | "smull" => {
                self.multiply_add(mnemonic, Some(Extend::Sxtw))?
            }
            "umaddl" | "umsubl" | "umnegl" | "umull" => {
                self.multiply_add(mnemonic, Some(Extend::Uxtw))?
            }

            "sbfx" => self.bitfield(BitfieldOp::Signed, BitfieldForm::Extract)?,
            "ubfx" => self.bitfield(BitfieldOp::Unsigned, BitfieldForm::Extract)?,
            "bfxil" => self.bitfield(BitfieldOp::Insert, BitfieldForm::Extract)?,
            "sbfiz" => self.bitfield(BitfieldOp::Signed, BitfieldForm::Insert)?,
            "ubfiz" => self.bitfield(BitfieldOp::Unsigned, BitfieldForm::Insert)?,
            "bfi" => self.bitfield(BitfieldOp::Insert, BitfieldForm::Insert)?,

            "cset" | "cinc" => self.select_alias(SelectOp::Increment, mnemonic)?,
            "csetm" | "cinv" => self.select_alias(SelectOp::Invert, mnemonic)?,
            "cneg" => self.select_alias(SelectOp::Negate, mnemonic)?,

            _ if let Some(op) = BinaryOp::named(mnemonic) => self.binary(op)?,
            _ if let Some(op) = BitfieldOp::named(mnemonic) => {
                self.bitfield(op, BitfieldForm::Move)?
            }
            _ if let Some(op) = ReverseOp::named(mnemonic) => self.reverse(op, mnemonic)?,
            _ if let Some(op) = MoveWideOp::named(mnemonic) => self.move_wide(op)?,
            _ if let Some(op) = SelectOp::named(mnemonic) => self.select(op)?,
            _ if let Some(cond) = branch_condition(mnemonic) => self.branch(Some(cond))?,
            // Only an operand can be extended from 64 bits.
            "uxtx" | "sxtx" => return Ok(None),
            _ if let Some(extend) = Extend::named(mnemonic) => self.extension(extend)?,
            _ => return Ok(None),
        };
        Ok(Some(instruction))
    }

    fn barrier_option(&mut self) -> Result<BarrierOption> {
        self.word("a barrier option", BarrierOption::named)
    }

    fn branch(&mut self, cond: Option<Cond>) -> Result<Instruction> {
        let label = risc::label(self.text)?;
        Ok(Instruction::Branch { cond, label })
    }

    /// `CBZ` and `CBNZ`, and `TBZ` and `TBNZ`, which test one bit.
    fn branch_on_zero(&mut self, mnemonic: &str) -> Result<Instruction> {
        let register = self.register()?;
        let bit = if mnemonic.starts_with("tb") {
            Some(self.next_number(0..=register.highest_bit())? as u8)
        } else {
            None
        };
        self.text.expect(",")?;
        Ok(Instruction::BranchOnZero {
            negated: mnemonic.ends_with("nz"),
            register,
            bit,
            label: risc::label(self.text)?,
        })
    }

    fn mov(&mut self) -> Result<Instruction> {
        let to = self.register()?;
        let start = self.text.start();
        let from = self.next_operand(&to)?;
        if !matches!(from, Operand::Immediate(_, 0) | Operand::Shifted(_, _, 0)) {
            return Err(self.invalid(start, "MOV takes no shift or extension"));
        }
        Ok(Instruction::Move { to, from })
    }

    fn move_wide(&mut self, op: MoveWideOp) -> Result<Instruction> {
        let to = self.register()?;
        let value = self.next_number(0..=u16::MAX.into())? as u16;
        let highest_shift = i64::from(to.width.bits() - u16::BITS);
        let shift = self.optional_left_shift(u16::BITS.into(), highest_shift)?;
        Ok(Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        })
    }

    /// `op to,left,right`.
    fn binary(&mut self, op: BinaryOp) -> Result<Instruction> {
        let to = self.register()?;
        let left = self.next_register(to.width)?;
        self.rest_of_binary(op, to, left)
    }

    /// The same, in its form that ends in `S`.
    fn setting_flags(&mut self, op: BinaryOp) -> Result<Instruction> {
        self.binary(op).map(with_flags)
    }

    /// An alias such as `CMP left,right`, whose result goes in the zero register.
    fn only_setting_flags(&mut self, op: BinaryOp) -> Result<Instruction> {
        let left = self.register()?;
        let to = left.zero_alike();
        self.rest_of_binary(op, to, left).map(with_flags)
    }

    /// An alias such as `NEG to,right`, whose left operand is the zero register.
    fn with_zero_left(&mut self, op: BinaryOp) -> Result<Instruction> {
        let to = self.register()?;
        let left = to.zero_alike();
        self.rest_of_binary(op, to, left)
    }

    /// Reads the last operand of `op to,left,right`.
    fn rest_of_binary(
        &mut self,
        op: BinaryOp,
        to: Register,
        left: Register,
    ) -> Result<Instruction> {
        let start = self.text.start();
        let right = self.next_operand(&to)?;
        if !takes_operand(op, &to, &right) {
            return Err(self.invalid(start, "the instruction cannot take this operand"));
        }
        Ok(Instruction::binary(op, to, left, right))
    }

    fn extension(&mut self, extend: Extend) -> Result<Instruction> {
        // The result must be wider than what is kept.
        let to = self.register_x_if(extend.width() == Width::Word)?;
        let from = self.next_register(Width::Word)?;
        Ok(Instruction::Extend { extend, to, from })
    }

    fn reverse(&mut self, op: ReverseOp, mnemonic: &str) -> Result<Instruction> {
        let to = self.register_x_if(matches!(mnemonic, "rev32" | "rev64"))?;
        let from = self.next_register(to.width)?;
        Ok(Instruction::Reverse { op, to, from })
    }

    /// `MADD` and its kin. With an `extend`, it is a form such as `SMADDL`, whose factors are
    /// words.
    fn multiply_add(&mut self, mnemonic: &str, extend: Option<Extend>) -> Result<Instruction> {
        let to = self.register_x_if(extend.is_some())?;
        let factor_width = extend.map_or(to.width, Extend::width);
        let left = self.next_register(factor_width)?;
        let right = self.next_register(factor_width)?;
        let has_addend = mnemonic.contains("add") || mnemonic.contains("sub");
        let addend = if has_addend {
            self.next_register(to.width)?
        } else {
            to.zero_alike()
        };
        Ok(Instruction::MultiplyAdd {
            subtract: mnemonic.contains("sub") || mnemonic.contains("neg"),
            extend,
            to,
            factors: [left, right],
            addend,
        })
    }

    fn bitfield(&mut self, op: BitfieldOp, form: BitfieldForm) -> Result<Instruction> {
        let to = self.register()?;
        let from = self.next_register(to.width)?;
        let bits = i64::from(to.width.bits());
        let first = self.next_number(0..=to.highest_bit())?;
        let second = match form {
            BitfieldForm::Move => self.next_number(0..=to.highest_bit())?,
            BitfieldForm::Extract | BitfieldForm::Insert => self.next_number(1..=bits - first)?,
        };
        let (rotate, top) = match form {
            BitfieldForm::Move => (first, second),
            BitfieldForm::Extract => (first, first + second - 1),
            // The machine rotates to the right, so going left is going round the other way.
            BitfieldForm::Insert => ((bits - first) % bits, second - 1),
        };
        Ok(Instruction::Bitfield {
            op,
            to,
            from,
            rotate: rotate as u8,
            top: top as u8,
        })
    }

    fn select(&mut self, op: SelectOp) -> Result<Instruction> {
        let to = self.register()?;
        let then = self.next_register(to.width)?;
        let otherwise = self.next_register(to.width)?;
        let cond = self.next_cond()?;
        Ok(Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            is_alias: false,
        })
    }

    /// `CSET`, `CINC` and their kin. These apply their operation when the condition holds, so they
    /// select on its opposite.
    fn select_alias(&mut self, op: SelectOp, mnemonic: &str) -> Result<Instruction> {
        let to = self.register()?;
        let from = if mnemonic.starts_with("cset") {
            to.zero_alike()
        } else {
            self.next_register(to.width)?
        };
        let start = self.text.start();
        let Some(cond) = self.next_cond()?.inverse() else {
            return Err(self.invalid(start, "the condition cannot be AL"));
        };
        Ok(Instruction::Select {
            op,
            to,
            then: from.clone(),
            otherwise: from,
            cond,
            is_alias: true,
        })
    }
}

/// The form of an arithmetic instruction that sets the flags.
fn with_flags(mut instruction: Instruction) -> Instruction {
    if let Instruction::Binary { flags, .. } = &mut instruction {
        *flags = true;
    }
    instruction
}
