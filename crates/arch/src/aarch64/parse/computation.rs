//! Reads the AArch64 instructions that do not access memory.

use super::{Parser, Result};
use crate::aarch64::{
    Barrier, BarrierOption, BinaryOp, BitfieldOp, Cond, Extend, Instruction, MoveWideOp, Operand,
    Register, ReverseOp, SelectOp, Shift, ZERO,
};
use crate::ir::Width;
use crate::risc;

impl Parser<'_, '_> {
    pub(super) fn computation(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let flags = matches!(mnemonic, "adds" | "subs" | "ands" | "bics");
        Ok(Some(match mnemonic {
            "nop" => Instruction::Nop,
            "yield" => Instruction::Yield,
            "ret" => Instruction::Return,
            "isb" => {
                self.0.keyword("sy");
                Instruction::Barrier(Barrier::Instruction)
            }
            "dmb" => Instruction::Barrier(Barrier::Memory(
                self.word("a barrier option", BarrierOption::named)?,
            )),
            "dsb" => Instruction::Barrier(Barrier::Synchronization(
                self.word("a barrier option", BarrierOption::named)?,
            )),
            "b" => Instruction::Branch {
                cond: None,
                label: risc::label(self.0)?,
            },
            "cbz" | "cbnz" | "tbz" | "tbnz" => {
                let (register, mut bit) = (self.register()?, None);
                if mnemonic.starts_with('t') {
                    self.0.expect(",")?;
                    bit = Some(self.number(0..=i64::from(register.width.bits() - 1))? as u8);
                }
                self.0.expect(",")?;
                Instruction::BranchOnZero {
                    negated: mnemonic.len() == 4,
                    register,
                    bit,
                    label: risc::label(self.0)?,
                }
            }
            "mov" => {
                let (to, start) = (self.register()?, self.0.start());
                match self.next_operand(to.width)? {
                    from @ (Operand::Immediate(_, 0) | Operand::Shifted(_, _, 0)) => {
                        Instruction::Move { to, from }
                    }
                    _ => return self.invalid(start, "MOV takes no shift or extension"),
                }
            }
            "cmp" | "cmn" | "tst" | "neg" | "negs" | "mvn" => {
                let first = self.register()?;
                let zero = Register {
                    gpr: ZERO,
                    width: first.width,
                };
                match mnemonic {
                    "cmp" => self.binary(BinaryOp::Sub, true, zero, first)?,
                    "cmn" => self.binary(BinaryOp::Add, true, zero, first)?,
                    "tst" => self.binary(BinaryOp::And, true, zero, first)?,
                    "mvn" => self.binary(BinaryOp::Orn, false, first, zero)?,
                    _ => self.binary(BinaryOp::Sub, mnemonic == "negs", first, zero)?,
                }
            }
            "madd" | "msub" | "mneg" => self.multiply_add(mnemonic, None)?,
            "smaddl" | "smsubl" | "smnegl" | "smull" => {
                self.multiply_add(&mnemonic[1..], Some(Extend::Sxtw))?
            }
            "umaddl" | "umsubl" | "umnegl" | "umull" => {
                self.multiply_add(&mnemonic[1..], Some(Extend::Uxtw))?
            }
            "sbfm" | "bfm" | "ubfm" | "sbfx" | "bfxil" | "ubfx" | "sbfiz" | "bfi" | "ubfiz" => {
                self.bitfield(mnemonic)?
            }
            _ if let Some(op) = ReverseOp::named(mnemonic) => {
                let to =
                    self.sized(matches!(mnemonic, "rev32" | "rev64").then_some(Width::Double))?;
                Instruction::Reverse {
                    op,
                    from: self.next(to.width)?,
                    to,
                }
            }
            "cset" | "csetm" | "cinc" | "cinv" | "cneg" => self.select_alias(mnemonic)?,
            _ if let Some(op) =
                BinaryOp::named(&mnemonic[..mnemonic.len() - usize::from(flags)]) =>
            {
                let to = self.register()?;
                let left = self.next(to.width)?;
                self.binary(op, flags, to, left)?
            }
            _ if let Some(op) = MoveWideOp::named(mnemonic) => {
                let to = self.register()?;
                self.0.expect(",")?;
                let value = self.number(0..=0xffff)? as u16;
                let shift = self.left_shift(16, i64::from(to.width.bits() - 16))?;
                Instruction::MoveWide {
                    op,
                    to,
                    value,
                    shift,
                }
            }
            _ if let Some(op) = SelectOp::named(mnemonic) => {
                let to = self.register()?;
                Instruction::Select {
                    op,
                    then: self.next(to.width)?,
                    otherwise: self.next(to.width)?,
                    cond: self.next_cond()?,
                    is_alias: false,
                    to,
                }
            }
            _ if let Some(extend) =
                Extend::named(mnemonic).filter(|extend| extend.width() != Width::Double) =>
            {
                let to = self.sized((extend.width() == Width::Word).then_some(Width::Double))?;
                Instruction::Extend {
                    extend,
                    to,
                    from: self.next(Width::Word)?,
                }
            }
            _ if let Some(cond) = mnemonic
                .strip_prefix("b.")
                .or(mnemonic.strip_prefix('b'))
                .and_then(Cond::named) =>
            {
                Instruction::Branch {
                    cond: Some(cond),
                    label: risc::label(self.0)?,
                }
            }
            _ => return Ok(None),
        }))
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        flags: bool,
        to: Register,
        left: Register,
    ) -> Result<Instruction> {
        use BinaryOp::*;
        let (start, right) = (self.0.start(), self.next_operand(to.width)?);
        let exists = match (op, &right) {
            (Add | Sub, Operand::Shifted(_, Shift::Ror, _)) => false,
            (Add | Sub, _) | (_, Operand::Shifted(_, _, 0)) => true,
            (Lsl | Lsr | Asr | Ror, Operand::Immediate(count, 0)) => {
                (0..to.width.bits().into()).contains(count)
            }
            (Mul | Udiv | Sdiv | Lsl | Lsr | Asr | Ror, _) => false,
            (_, right) => matches!(right, Operand::Shifted(..) | Operand::Immediate(_, 0)),
        };
        match exists {
            true => Ok(Instruction::Binary {
                op,
                flags,
                to,
                left,
                right,
            }),
            false => self.invalid(start, "the instruction cannot take this operand"),
        }
    }

    fn multiply_add(&mut self, name: &str, extend: Option<Extend>) -> Result<Instruction> {
        let to = self.sized(extend.map(|_| Width::Double))?;
        let width = extend.map_or(to.width, Extend::width);
        let factors = [self.next(width)?, self.next(width)?];
        let addend = match &name[..4] {
            "madd" | "msub" => self.next(to.width)?,
            _ => Register {
                gpr: ZERO,
                width: to.width,
            },
        };
        Ok(Instruction::MultiplyAdd {
            subtract: matches!(&name[..4], "msub" | "mneg"),
            extend,
            to,
            factors,
            addend,
        })
    }

    /// The aliases give a field's lowest bit and its size: in the source if they extract, else in
    /// the result.
    fn bitfield(&mut self, mnemonic: &str) -> Result<Instruction> {
        let (op, form) = match mnemonic.split_once("bf") {
            Some(("s", form)) => (BitfieldOp::Signed, form),
            Some(("u", form)) => (BitfieldOp::Unsigned, form),
            _ => (BitfieldOp::Insert, &mnemonic[2..]),
        };
        let to = self.register()?;
        let (from, bits) = (self.next(to.width)?, i64::from(to.width.bits()));
        self.0.expect(",")?;
        let first = self.number(0..=bits - 1)?;
        self.0.expect(",")?;
        let (rotate, top) = match form {
            "m" => (first, self.number(0..=bits - 1)?),
            "x" | "xil" => (first, first + self.number(1..=bits - first)? - 1),
            _ => ((bits - first) % bits, self.number(1..=bits - first)? - 1),
        };
        Ok(Instruction::Bitfield {
            op,
            to,
            from,
            rotate: rotate as u8,
            top: top as u8,
        })
    }

    /// These apply their operation when the condition holds, so they select on its opposite.
    fn select_alias(&mut self, mnemonic: &str) -> Result<Instruction> {
        let to = self.register()?;
        let from = if mnemonic.starts_with("cset") {
            Register {
                gpr: ZERO,
                width: to.width,
            }
        } else {
            self.next(to.width)?
        };
        let op = match mnemonic {
            "cset" | "cinc" => SelectOp::Increment,
            "csetm" | "cinv" => SelectOp::Invert,
            _ => SelectOp::Negate,
        };
        let start = self.0.start();
        let Some(cond) = self.next_cond()?.inverse() else {
            return self.invalid(start, "the condition cannot be AL");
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
