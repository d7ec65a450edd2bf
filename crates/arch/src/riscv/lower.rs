//! The meaning of RISC-V instructions.

use super::{AmoOp, BinaryOp, Cond, FenceSet, Gpr, Instruction, ZERO};
use crate::ir::{Access, BinOp, Builder, LoadKind, Operand, StoreKind, Success, Width};
use crate::vocabulary::Ordering;
use smallvec::SmallVec;

/// By the write and read bits of each side, less one.
const FENCE_TAGS: [[&str; 3]; 3] = [
    ["Fence.w.w", "Fence.w.r", "Fence.w.rw"],
    ["Fence.r.w", "Fence.r.r", "Fence.r.rw"],
    ["Fence.rw.w", "Fence.rw.r", "Fence.rw.rw"],
];

pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop => {}
        Instruction::Return => ir.exit(),
        Instruction::Fence { before, after } => {
            // Tests touch no devices, so a side that names only input or output orders nothing.
            let side = |set: &FenceSet| usize::from(set.0 & 3).checked_sub(1);
            ir.fence(
                side(before)
                    .zip(side(after))
                    .map(|(before, after)| FENCE_TAGS[before][after])
                    .as_slice(),
            );
        }
        Instruction::FullFence => ir.fence(&["Fence.rw.rw"]),
        Instruction::FenceTso => ir.fence(&["Fence.tso"]),
        Instruction::FenceI => ir.fence(&["Fence.i"]),
        Instruction::Jump(label) => {
            let target = ir.label(label);
            ir.jump(target);
        }
        Instruction::Branch {
            cond,
            left,
            right,
            label,
        } => {
            let (left, right, target) = (get(ir, left), get(ir, right), ir.label(label));
            let op = match cond {
                Cond::Eq => BinOp::Eq,
                Cond::Ne => BinOp::Ne,
                Cond::Lt | Cond::Ge => BinOp::Less,
                Cond::Ltu | Cond::Geu => BinOp::LessUnsigned,
            };
            let holds = ir.binary(op, left, right);
            let holds = if matches!(cond, Cond::Ge | Cond::Geu) {
                ir.binary(BinOp::Eq, holds, 0)
            } else {
                holds
            };
            ir.branch(holds, target);
        }
        Instruction::LoadImmediate { to, value } => set(ir, to, (*value).into()),
        Instruction::LoadUpper { to, value } => set(ir, to, i64::from((value << 12) as i32).into()),
        Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        } => {
            let right = match right {
                super::Operand::Register(right) => get(ir, right),
                super::Operand::Immediate(value) => i64::from(*value).into(),
            };
            let left = get(ir, left);
            let result = binary(ir, *op, *word, left, right);
            set(ir, to, result);
        }
        Instruction::SignExtendWord { to, from } => {
            let value = get(ir, from);
            let result = ir.sign_extend(value, Width::Word);
            set(ir, to, result);
        }
        Instruction::Load {
            width,
            signed,
            ordering,
            to,
            offset,
            base,
        } => {
            let access = access(ir, base, *offset, *width, *ordering, None);
            let value = ir.load(access, LoadKind::Plain);
            let value = if *signed {
                ir.sign_extend(value, *width)
            } else {
                value
            };
            set(ir, to, value);
        }
        Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        } => {
            let (access, value) = (
                access(ir, base, *offset, *width, *ordering, None),
                get(ir, from),
            );
            ir.store(access, value, StoreKind::Plain);
        }
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => {
            // The manual promises nothing of `lr.rl` without `aq`, nor of `sc.aq` without `rl`.
            let ordering = if *ordering == Ordering::Release {
                Ordering::Plain
            } else {
                *ordering
            };
            let access = access(ir, base, 0, *width, ordering, Some("EX"));
            let value = ir.load(access, LoadKind::Reserve);
            let value = ir.sign_extend(value, *width);
            set(ir, to, value);
        }
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => {
            let ordering = if *ordering == Ordering::Acquire {
                Ordering::Plain
            } else {
                *ordering
            };
            let (access, value) = (
                access(ir, base, 0, *width, ordering, Some("EX")),
                get(ir, from),
            );
            let stored = ir.store_conditional(access, value, Success::FromStore);
            let failed = ir.binary(BinOp::Eq, stored, 0);
            set(ir, status, failed);
        }
        Instruction::Amo {
            op,
            width,
            ordering,
            to,
            from,
            base,
        } => {
            let (access, operand) = (
                access(ir, base, 0, *width, *ordering, Some("X")),
                get(ir, from),
            );
            let old = ir.load(access, LoadKind::Atomic);
            let old = ir.sign_extend(old, *width);
            let new = amo(ir, *op, *width, old, operand);
            ir.store(access, new, StoreKind::Fused);
            set(ir, to, old);
        }
    }
}

fn get(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == ZERO {
        0.into()
    } else {
        gpr.reg(ir).into()
    }
}

fn set(ir: &mut Builder, gpr: &Gpr, value: Operand) {
    if *gpr != ZERO {
        let reg = gpr.reg(ir);
        ir.assign(reg, value);
    }
}

fn access(
    ir: &mut Builder,
    base: &Gpr,
    offset: i16,
    width: Width,
    ordering: Ordering,
    kind: Option<&str>,
) -> Access {
    let ordering = match ordering {
        Ordering::Plain => None,
        Ordering::Acquire | Ordering::AcquirePc => Some("Acq"),
        Ordering::Release => Some("Rel"),
        Ordering::AcquireRelease => Some("AcqRel"),
    };
    let base = get(ir, base);
    let address = ir.binary(BinOp::Add, base, i64::from(offset));
    ir.access(
        address,
        width,
        &SmallVec::<[&str; 2]>::from_iter(ordering.into_iter().chain(kind)),
    )
}

fn binary(ir: &mut Builder, op: BinaryOp, word: bool, left: Operand, right: Operand) -> Operand {
    let core = match op {
        BinaryOp::Add => BinOp::Add,
        BinaryOp::Sub => BinOp::Sub,
        BinaryOp::Mul => BinOp::Mul,
        BinaryOp::And => BinOp::And,
        BinaryOp::Or => BinOp::Or,
        BinaryOp::Xor => BinOp::Xor,
        BinaryOp::Slt => BinOp::Less,
        BinaryOp::Sltu => BinOp::LessUnsigned,
        BinaryOp::Sll => BinOp::ShiftLeft,
        BinaryOp::Srl => BinOp::ShiftRight,
        BinaryOp::Sra => BinOp::ShiftRightSigned,
    };
    if !word {
        return ir.binary(core, left, right);
    }
    let (left, right) = match op {
        BinaryOp::Sll | BinaryOp::Srl => (
            ir.zero_extend(left, Width::Word),
            ir.binary(BinOp::And, right, 31),
        ),
        BinaryOp::Sra => (
            ir.sign_extend(left, Width::Word),
            ir.binary(BinOp::And, right, 31),
        ),
        _ => (left, right),
    };
    let result = ir.binary(core, left, right);
    ir.sign_extend(result, Width::Word)
}

/// Sign extension keeps the order of unsigned words too, so `old` serves every comparison.
fn amo(ir: &mut Builder, op: AmoOp, width: Width, old: Operand, operand: Operand) -> Operand {
    let core = match op {
        AmoOp::Swap => return operand,
        AmoOp::Add => BinOp::Add,
        AmoOp::And => BinOp::And,
        AmoOp::Or => BinOp::Or,
        AmoOp::Xor => BinOp::Xor,
        AmoOp::Min => BinOp::Min,
        AmoOp::Max => BinOp::Max,
        AmoOp::Minu => BinOp::MinUnsigned,
        AmoOp::Maxu => BinOp::MaxUnsigned,
    };
    let operand = ir.sign_extend(operand, width);
    ir.binary(core, old, operand)
}
