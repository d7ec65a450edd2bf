//! Reads the AArch64 instructions that do not access memory.

use super::{LINK_REGISTER, Parser, Result};
use crate::aarch64::{
    Barrier, BarrierOption, BinaryOp, BitfieldOp, Cond, Extend, Gpr, Instruction, MoveWideOp,
    Operand, Register, ReverseOp, SelectOp, Shift,
};
use crate::ir::Width;
use crate::risc;
use litmuskit_format::Syntax;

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
        Smulh | Umulh => is_plain_register && to.width == Width::Double,
        Lsl | Lsr | Asr | Ror => match operand {
            Operand::Immediate(count, 0) => (0..=to.highest_bit()).contains(count),
            _ => is_plain_register,
        },
    }
}

impl Parser<'_, '_> {
    pub(super) fn computation(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let instruction = match mnemonic {
            "nop" | "csdb" | "dgh" | "sev" | "sevl" => Instruction::Nop,
            "yield" => Instruction::Yield,
            "ret" => self.ret()?,
            "hint" => self.hint()?,
            // These guard calls and returns, of which a thread has none.
            "paciasp" | "pacibsp" | "autiasp" | "autibsp" => Instruction::Nop,
            "bti" => {
                self.optional_word(|targets| matches!(targets, "c" | "j" | "jc").then_some(()));
                Instruction::Nop
            }
            "clrex" => {
                // The machine ignores its operand.
                if self.sees_number() {
                    self.number(0..=15)?;
                }
                Instruction::ClearExclusive
            }
            "ccmp" | "ccmn" => self.conditional_compare(mnemonic)?,
            "clz" => {
                let to = self.register()?;
                let from = self.next_register(to.width)?;
                Instruction::CountLeadingZeros { to, from }
            }
            "extr" => self.extract()?,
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

    /// `RET`, which may name the register that it uses anyway.
    fn ret(&mut self) -> Result<Instruction> {
        let start = self.text.start();
        if !self.text.at_end() && self.register()? != Register::x(Gpr::Number(LINK_REGISTER)) {
            let feature = "a return through a register other than X30";
            return Err(self.text.since(start).error(Syntax::unsupported(feature)));
        }
        Ok(Instruction::Return)
    }

    /// `HINT`. A number that the architecture has not allocated does nothing, and neither do most
    /// of the others. Hashes have them all as `NOP`.
    fn hint(&mut self) -> Result<Instruction> {
        /// `WFE` and `WFI`, which wait; and those that change `X16`, `X17` or `X30` for a purpose
        /// other than guarding a return.
        const WITH_EFFECTS: [i64; 8] = [2, 3, 7, 8, 10, 12, 14, 40];
        let start = self.text.start();
        match self.number(0..=127)? {
            number if !WITH_EFFECTS.contains(&number) => Ok(Instruction::Nop),
            number => {
                let feature = format!("`HINT #{number}`");
                Err(self.text.since(start).error(Syntax::unsupported(feature)))
            }
        }
    }

    fn conditional_compare(&mut self, mnemonic: &str) -> Result<Instruction> {
        let left = self.register()?;
        self.text.expect(",")?;
        let right = if self.sees_number() {
            Operand::constant(self.number(0..=31)?)
        } else {
            Operand::plain(self.register_for(left.width)?)
        };
        Ok(Instruction::ConditionalCompare {
            negated: mnemonic == "ccmn",
            left,
            right,
            otherwise: self.next_number(0..=15)? as u8,
            cond: self.next_cond()?,
        })
    }

    fn extract(&mut self) -> Result<Instruction> {
        let to = self.register()?;
        let high = self.next_register(to.width)?;
        let low = self.next_register(to.width)?;
        let lowest = self.next_number(0..=to.highest_bit())? as u8;
        Ok(Instruction::Extract {
            to,
            high,
            low,
            lowest,
        })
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
