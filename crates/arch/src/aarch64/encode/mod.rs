//! AArch64 machine code: the runner's steps, branches and constants. `word` has the other
//! instructions.

mod word;

use super::{
    Address, BinaryOp, Gpr, Instruction, MoveWideOp, Offset, Operand, Register, Shift, ZERO,
};
use crate::encoder::{
    Assembly, Conventions, Encoder, Label, Machine, Operands, Primitive, unencodable,
};
use crate::ir::Width;
use crate::vocabulary::Ordering;
use litmuskit_format::Syntax;

/// The encoder.
pub struct A64;

const SCRATCH: Machine = 17;

static CONVENTIONS: Conventions = Conventions {
    host: "aarch64",
    c_condition: "defined(__aarch64__)",
    call: 0,
    memory: 15,
    frame: 16,
    scratch: SCRATCH,
    // Some systems keep `x18` for themselves.
    pool: &[
        14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
    ],
    fixed: &[],
    preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28],
    flags: super::FLAGS[0].0..super::FLAGS[3].0 + 1,
    flag_clobbers: &["cc"],
    directives: [&[".arch_extension lse", ".arch_extension rcpc"], &[]],
    cache_line: 64,
    flushes: true,
};

impl Encoder for A64 {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: Machine) -> String {
        format!("x{register}")
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::AArch64(instruction) = test else {
            return Err(unencodable(test));
        };
        let mut instruction = instruction.clone();
        for gpr in registers(&mut instruction)
            .into_iter()
            .filter(|gpr| **gpr != ZERO)
        {
            *gpr = Gpr::Number(names.gpr(gpr));
        }
        match &instruction {
            Instruction::Return => self.primitive(Primitive::Jump(names.exit()), out),
            Instruction::Branch { cond: None, label } => {
                self.primitive(Primitive::Jump(names.label(label)), out)
            }
            Instruction::Branch {
                cond: Some(cond),
                label,
            } => {
                out.word_jump(
                    names.label(label),
                    0x5400_0000 | *cond as u32,
                    5..24,
                    format_args!("B.{} ", cond.name()),
                );
            }
            Instruction::BranchOnZero {
                negated,
                register,
                bit,
                label,
            } => {
                branch_on_zero(*negated, register, *bit, names.label(label), out);
            }
            Instruction::Move {
                to,
                from: Operand::Immediate(value, shift),
            } => constant(to, value << shift, out),
            _ => emit(instruction, out).ok_or_else(|| unencodable(test))?,
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        let (width, ordering) = (Width::Double, Ordering::Plain);
        let x = |number| Register {
            gpr: Gpr::Number(number),
            width,
        };
        let at = |base, offset| Address {
            base: Gpr::Number(base),
            offset: Offset::Immediate(offset),
        };
        let add = |to, left, right| Instruction::Binary {
            op: BinaryOp::Add,
            flags: false,
            to: x(to),
            left: x(left),
            right,
        };
        let instruction = match primitive {
            Primitive::Constant { to, value } => return constant(&x(to), value, out),
            Primitive::Address { to, base, offset } if offset.abs() < 1 << 12 => {
                add(to, base, Operand::Immediate(offset.into(), 0))
            }
            Primitive::Address { to, base, offset } => {
                constant(&x(SCRATCH), offset.into(), out);
                add(to, base, Operand::Shifted(x(SCRATCH), Shift::Lsl, 0))
            }
            Primitive::Add { to, from } => add(to, to, Operand::Shifted(x(from), Shift::Lsl, 0)),
            Primitive::Load { to, base, offset } => Instruction::Load {
                ordering,
                width,
                signed: false,
                to: x(to),
                address: at(base, offset),
                is_ldur: false,
            },
            Primitive::Store { from, base, offset } => Instruction::Store {
                ordering,
                width,
                from: x(from),
                address: at(base, offset),
            },
            Primitive::Jump(to) => return out.word_jump(to, 0x1400_0000, 0..26, "B "),
            Primitive::Branch { test, if_zero, to } => {
                return branch_on_zero(!if_zero, &x(test), None, to, out);
            }
            Primitive::ReadFlags(to) => {
                return out.word(0xd53b_4200 | u32::from(to), format_args!("MRS X{to},NZCV"));
            }
            Primitive::WriteFlags(from) => {
                return out.word(
                    0xd51b_4200 | u32::from(from),
                    format_args!("MSR NZCV,X{from}"),
                );
            }
            Primitive::Flush(base) => {
                return out.word(
                    0xd50b_7e20 | u32::from(base),
                    format_args!("DC CIVAC,X{base}"),
                );
            }
            Primitive::DropReservation(_) => return out.word(0xd503_3f5f, "CLREX"),
            Primitive::Return => Instruction::Return,
        };
        emit(instruction, out).expect("the runner's own operands suit its instructions");
    }
}

fn registers(instruction: &mut Instruction) -> Vec<&mut Gpr> {
    use Instruction::*;
    fn last(operand: &mut Operand) -> Option<&mut Register> {
        if let Operand::Shifted(register, ..) | Operand::Extended(register, ..) = operand {
            Some(register)
        } else {
            None
        }
    }
    fn through<'a>(
        data: &'a mut [Register],
        address: &'a mut Address,
    ) -> (Vec<&'a mut Register>, Option<&'a mut Gpr>) {
        let index = if let Offset::Register(index, ..) = &mut address.offset {
            Some(index)
        } else {
            None
        };
        (
            data.iter_mut().chain(index).collect(),
            Some(&mut address.base),
        )
    }
    let (sized, base) = match instruction {
        Nop | Yield | Return | Barrier(_) | Branch { .. } => (vec![], None),
        BranchOnZero { register, .. } | MoveWide { to: register, .. } => (vec![register], None),
        Move { to, from } => ([to].into_iter().chain(last(from)).collect(), None),
        Binary {
            to, left, right, ..
        } => ([to, left].into_iter().chain(last(right)).collect(), None),
        Extend { to, from, .. } | Reverse { to, from, .. } | Bitfield { to, from, .. } => {
            (vec![to, from], None)
        }
        MultiplyAdd {
            to,
            factors: [left, right],
            addend,
            ..
        } => (vec![to, left, right, addend], None),
        Select {
            to,
            then,
            otherwise,
            ..
        } => (vec![to, then, otherwise], None),
        Load {
            to: data, address, ..
        }
        | Store {
            from: data,
            address,
            ..
        } => through(std::slice::from_mut(data), address),
        LoadPair {
            to: data, address, ..
        }
        | StorePair {
            from: data,
            address,
            ..
        } => through(data, address),
        LoadExclusive { to, base, .. } => (vec![to], Some(base)),
        StoreExclusive {
            status: first,
            from: second,
            base,
            ..
        }
        | CompareSwap {
            expected: first,
            new: second,
            base,
            ..
        } => (vec![first, second], Some(base)),
        LoadExclusivePair { to, base, .. } => (to.iter_mut().collect(), Some(base)),
        StoreExclusivePair {
            status,
            from: [low, high],
            base,
            ..
        } => (vec![status, low, high], Some(base)),
        CompareSwapPair {
            expected,
            new,
            base,
            ..
        } => (expected.iter_mut().chain(new).collect(), Some(base)),
        Atomic { from, to, base, .. } => ([from].into_iter().chain(to).collect(), Some(base)),
    };
    sized
        .into_iter()
        .map(|register| &mut register.gpr)
        .chain(base)
        .collect()
}

/// Emits an instruction that has no label and is one word long.
fn emit(mut instruction: Instruction, out: &mut Assembly) -> Option<()> {
    // The machine has only the opposite operation, on the opposite constant.
    if let Instruction::Binary {
        op,
        right: Operand::Immediate(value, shift),
        ..
    } = &mut instruction
    {
        (*op, *value, *shift) = match *op {
            BinaryOp::Add if *value < 0 => (BinaryOp::Sub, value.checked_neg()?, *shift),
            BinaryOp::Sub if *value < 0 => (BinaryOp::Add, value.checked_neg()?, *shift),
            BinaryOp::Add | BinaryOp::Sub => (*op, *value, *shift),
            BinaryOp::Bic => (BinaryOp::And, !(*value << *shift), 0),
            BinaryOp::Orn => (BinaryOp::Orr, !(*value << *shift), 0),
            BinaryOp::Eon => (BinaryOp::Eor, !(*value << *shift), 0),
            op => (op, *value << *shift, 0),
        };
    }
    if let Instruction::Load { address, .. } | Instruction::Store { address, .. } = &mut instruction
        && let Offset::Register(index, Some(extend), _) = &mut address.offset
    {
        index.width = extend.width();
    }
    // The offset decides between `LDR` and `LDUR`, here as in assemblers.
    if let Instruction::Load { is_ldur, .. } = &mut instruction {
        *is_ldur = false;
    }
    let level = if instruction.is_unscaled_ordered() {
        ".arch armv8.4-a; "
    } else {
        ""
    };
    out.word(
        word::of(&instruction)?,
        format_args!("{level}{}", crate::Instruction::from(instruction)),
    );
    Some(())
}

fn branch_on_zero(
    negated: bool,
    register: &Register,
    bit: Option<u8>,
    to: Label,
    out: &mut Assembly,
) {
    let (word, n) = (
        u32::from(negated) << 24 | register.gpr.bits(),
        if negated { "N" } else { "" },
    );
    match bit.map(u32::from) {
        None => out.word_jump(
            to,
            word::wide(register) | 0x3400_0000 | word,
            5..24,
            format_args!("CB{n}Z {register},"),
        ),
        Some(bit) => {
            let word = (bit / 32) << 31 | 0x3600_0000 | (bit % 32) << 19 | word;
            out.word_jump(to, word, 5..19, format_args!("TB{n}Z {register},#{bit},"));
        }
    }
}

/// Sets every sixteen bits that are not all zeroes, or all ones if the value is negative.
fn constant(to: &Register, value: i64, out: &mut Assembly) {
    let negative = value << (64 - to.width.bits()) < 0;
    let parts = (0..to.width.bits() as u8)
        .step_by(16)
        .map(|shift| ((value >> shift) as u16, shift));
    let background = if negative { u16::MAX } else { 0 };
    let mut parts = parts.filter(|(part, _)| *part != background);
    let (first, shift) = parts.next().unwrap_or((background, 0));
    let first = if negative {
        (MoveWideOp::Not, !first, shift)
    } else {
        (MoveWideOp::Zero, first, shift)
    };
    for (op, value, shift) in [first]
        .into_iter()
        .chain(parts.map(|(part, shift)| (MoveWideOp::Keep, part, shift)))
    {
        let shift = (shift != 0).then_some(shift);
        emit(
            Instruction::MoveWide {
                op,
                to: to.clone(),
                value,
                shift,
            },
            out,
        );
    }
}
