//! RISC-V machine code, without compressed instructions.

use super::{AmoOp, BinaryOp, Cond, Gpr, Instruction, Operand, ZERO};
use crate::encoder::{
    Assembly, Conventions, Encoder, Label, Machine, Operands, Primitive, signed_field, unencodable,
};
use crate::ir::Width;
use crate::vocabulary::Ordering;
use litmuskit_format::Syntax;

/// The encoder.
pub struct Rv64;

const SCRATCH: Machine = 31;

static CONVENTIONS: Conventions = Conventions {
    host: "riscv64",
    c_condition: "defined(__riscv) && __riscv_xlen == 64",
    call: 10,
    memory: 29,
    frame: 30,
    scratch: SCRATCH,
    pool: &[
        28, 17, 16, 15, 14, 13, 12, 11, 7, 6, 5, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 8,
    ],
    fixed: &[],
    preserved: &[8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27],
    flags: 0..0,
    flag_clobbers: &[],
    directives: [
        &[".option push", ".option norvc", ".option norelax"],
        &[".option pop"],
    ],
    cache_line: 64,
    // `cbo.flush` is optional, and most systems forbid it to user code.
    flushes: false,
};

impl Encoder for Rv64 {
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
        let crate::Instruction::RiscV(instruction) = test else {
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
            Instruction::Jump(label) => self.primitive(Primitive::Jump(names.label(label)), out),
            Instruction::Branch {
                cond,
                left,
                right,
                label,
            } => branch(*cond, left, right, names.label(label), out),
            Instruction::LoadImmediate { to, value } => constant(to, *value, out),
            Instruction::Load { ordering, .. } | Instruction::Store { ordering, .. }
                if *ordering != Ordering::Plain =>
            {
                return Err(Syntax::unsupported(
                    "plain loads and stores with `.aq` or `.rl` on hardware, as RV64GC has none",
                ));
            }
            _ => emit(instruction, out).ok_or_else(|| unencodable(test))?,
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        let (x, width, ordering) = (Gpr::Number, Width::Double, Ordering::Plain);
        let add = |to, left, right| Instruction::Binary {
            op: BinaryOp::Add,
            word: false,
            to: x(to),
            left: x(left),
            right,
        };
        let instruction = match primitive {
            Primitive::Constant { to, value } => return constant(&x(to), value, out),
            Primitive::Address { to, base, offset }
                if signed_field(offset.into(), 12).is_some() =>
            {
                add(to, base, Operand::Immediate(offset as i16))
            }
            Primitive::Address { to, base, offset } => {
                constant(&x(SCRATCH), offset.into(), out);
                add(to, base, Operand::Register(x(SCRATCH)))
            }
            Primitive::Add { to, from } => add(to, to, Operand::Register(x(from))),
            Primitive::Load { to, base, offset } => Instruction::Load {
                width,
                signed: true,
                ordering,
                to: x(to),
                offset: offset as i16,
                base: x(base),
            },
            Primitive::Store { from, base, offset } => Instruction::Store {
                width,
                ordering,
                from: x(from),
                offset: offset as i16,
                base: x(base),
            },
            Primitive::Jump(to) => {
                return out.jump(to, "j ", |distance| {
                    Some(jump(distance)?.to_le_bytes()[..].into())
                });
            }
            Primitive::Branch { test, if_zero, to } => {
                return branch(
                    if if_zero { Cond::Eq } else { Cond::Ne },
                    &x(test),
                    &ZERO,
                    to,
                    out,
                );
            }
            Primitive::DropReservation(base) => Instruction::StoreConditional {
                width,
                ordering,
                status: ZERO,
                from: ZERO,
                base: x(base),
            },
            Primitive::Return => Instruction::Return,
            Primitive::ReadFlags(_) | Primitive::WriteFlags(_) | Primitive::Flush(_) => return,
        };
        emit(instruction, out).expect("the runner's own operands suit its instructions");
    }
}

fn registers(instruction: &mut Instruction) -> Vec<&mut Gpr> {
    use Instruction::*;
    match instruction {
        Nop | Return | Fence { .. } | FullFence | FenceTso | FenceI | Jump(_) => vec![],
        LoadImmediate { to, .. } | LoadUpper { to, .. } => vec![to],
        SignExtendWord { to, from } => vec![to, from],
        Branch { left, right, .. } => vec![left, right],
        Binary {
            to,
            left,
            right: Operand::Register(right),
            ..
        } => vec![to, left, right],
        Binary { to, left, .. } => vec![to, left],
        Load { to: data, base, .. }
        | Store {
            from: data, base, ..
        }
        | LoadReserve { to: data, base, .. } => {
            vec![data, base]
        }
        StoreConditional {
            status: to,
            from,
            base,
            ..
        }
        | Amo { to, from, base, .. } => vec![to, from, base],
    }
}

/// The fields that every format has in the same places. `top` is the twelve bits above the first
/// source.
fn format(opcode: u32, funct3: u32, to: u32, first: &Gpr, top: u32) -> u32 {
    opcode | to << 7 | funct3 << 12 | first.bits() << 15 | top << 20
}

/// Emits an instruction that has no label and is one word long.
fn emit(instruction: Instruction, out: &mut Assembly) -> Option<()> {
    let size = |width: &Width| width.bytes().ilog2();
    let atomic = |funct5: u32, width: &Width, ordering: &Ordering, [to, from, base]: [&Gpr; 3]| {
        let order = u32::from(ordering.acquires()) << 1 | u32::from(ordering.releases());
        (*width >= Width::Word).then(|| {
            format(
                0x2f,
                size(width),
                to.bits(),
                base,
                funct5 << 7 | order << 5 | from.bits(),
            )
        })
    };
    let word = match &instruction {
        Instruction::Nop => 0x13,
        Instruction::Return => format(0x67, 0, 0, &Gpr::Number(1), 0),
        Instruction::Fence { before, after } => {
            format(0x0f, 0, 0, &ZERO, u32::from(before.0 << 4 | after.0))
        }
        Instruction::FullFence => format(0x0f, 0, 0, &ZERO, 0xff),
        Instruction::FenceTso => format(0x0f, 0, 0, &ZERO, 0x833),
        Instruction::FenceI => format(0x0f, 1, 0, &ZERO, 0),
        Instruction::LoadUpper { to, value } => 0x37 | to.bits() << 7 | value << 12,
        Instruction::SignExtendWord { to, from } => format(0x1b, 0, to.bits(), from, 0),
        Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        } => {
            let (funct3, funct7) = arithmetic(*op);
            let (opcode, last) = match right {
                Operand::Register(right) => (0x33, right.bits()),
                Operand::Immediate(value) => (0x13, signed_field((*value).into(), 12)?),
            };
            format(
                opcode | u32::from(*word) << 3,
                funct3,
                to.bits(),
                left,
                funct7 << 5 | last,
            )
        }
        Instruction::Load {
            width,
            signed,
            to,
            offset,
            base,
            ..
        } => format(
            0x03,
            size(width) | u32::from(!signed) << 2,
            to.bits(),
            base,
            signed_field((*offset).into(), 12)?,
        ),
        Instruction::Store {
            width,
            from,
            offset,
            base,
            ..
        } => {
            let offset = signed_field((*offset).into(), 12)?;
            format(
                0x23,
                size(width),
                offset & 31,
                base,
                offset & !31 | from.bits(),
            )
        }
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => atomic(2, width, ordering, [to, &ZERO, base])?,
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => atomic(3, width, ordering, [status, from, base])?,
        Instruction::Amo {
            op,
            width,
            ordering,
            to,
            from,
            base,
        } => atomic(amo(*op), width, ordering, [to, from, base])?,
        Instruction::Jump(_) | Instruction::Branch { .. } | Instruction::LoadImmediate { .. } => {
            return None;
        }
    };
    out.word(word, crate::Instruction::from(instruction));
    Some(())
}

fn arithmetic(op: BinaryOp) -> (u32, u32) {
    match op {
        BinaryOp::Add => (0, 0),
        BinaryOp::Sub => (0, 0x20),
        BinaryOp::Mul => (0, 1),
        BinaryOp::Sll => (1, 0),
        BinaryOp::Slt => (2, 0),
        BinaryOp::Sltu => (3, 0),
        BinaryOp::Xor => (4, 0),
        BinaryOp::Srl => (5, 0),
        BinaryOp::Sra => (5, 0x20),
        BinaryOp::Or => (6, 0),
        BinaryOp::And => (7, 0),
    }
}

fn amo(op: AmoOp) -> u32 {
    match op {
        AmoOp::Add => 0,
        AmoOp::Swap => 1,
        AmoOp::Xor => 4,
        AmoOp::Or => 8,
        AmoOp::And => 12,
        AmoOp::Min => 16,
        AmoOp::Max => 20,
        AmoOp::Minu => 24,
        AmoOp::Maxu => 28,
    }
}

fn jump(distance: i64) -> Option<u32> {
    let d = signed_field(distance, 21)?;
    Some(0x6f | (d >> 20) << 31 | (d >> 1 & 0x3ff) << 21 | (d >> 11 & 1) << 20 | d & 0xff000)
}

/// As in assemblers, a branch that cannot reach becomes the opposite branch over a jump.
fn branch(cond: Cond, left: &Gpr, right: &Gpr, to: Label, out: &mut Assembly) {
    let funct3 = match cond {
        Cond::Eq | Cond::Ne => cond as u32,
        _ => cond as u32 + 2,
    };
    let word = format(0x63, funct3, 0, left, right.bits());
    let over =
        |d: u32| (d >> 12) << 31 | (d >> 5 & 0x3f) << 25 | (d >> 1 & 15) << 8 | (d >> 11 & 1) << 7;
    out.jump(
        to,
        format_args!("b{} x{},x{},", cond.name(), left.bits(), right.bits()),
        move |distance| {
            Some(match signed_field(distance, 13) {
                Some(distance) => (word | over(distance)).to_le_bytes()[..].into(),
                None => [(word ^ 1 << 12) | over(8), jump(distance - 4)?]
                    .into_iter()
                    .flat_map(u32::to_le_bytes)
                    .collect(),
            })
        },
    );
}

fn constant(to: &Gpr, value: i64, out: &mut Assembly) {
    let step = |op, word, left: &Gpr, value: i64, out: &mut Assembly| {
        let right = Operand::Immediate(value as i16);
        emit(
            Instruction::Binary {
                op,
                word,
                to: to.clone(),
                left: left.clone(),
                right,
            },
            out,
        );
    };
    let low = value << 52 >> 52;
    let (high, narrow) = (value.wrapping_sub(low) >> 12, i32::try_from(value).is_ok());
    if high == 0 {
        return step(BinaryOp::Add, false, &ZERO, low, out);
    }
    if narrow {
        emit(
            Instruction::LoadUpper {
                to: to.clone(),
                value: high as u32 & 0xfffff,
            },
            out,
        );
    } else {
        constant(to, high, out);
        step(BinaryOp::Sll, false, to, 12, out);
    }
    if low != 0 {
        step(BinaryOp::Add, narrow, to, low, out);
    }
}
