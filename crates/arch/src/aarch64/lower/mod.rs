//! The meaning of AArch64 instructions.

mod arithmetic;
mod memory;

use super::{Extend, Gpr, Instruction, MoveWideOp, Register, ZERO};
use crate::ir::{BinOp, Builder, LoadKind, Operand, StoreKind, Width};
use arithmetic::{binary, bitfield, condition, operand, reversed, select, set_flags};
use memory::{
    compare_swap, effective, load_exclusive, ordering_tag, pair, read_modify_write,
    store_exclusive, write_back,
};
use std::slice::from_ref as one;

pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop | Instruction::Yield => {}
        Instruction::Return => ir.exit(),
        Instruction::Barrier(barrier) => ir.fence(&[&smol_str::format_smolstr!("{barrier:#}")]),
        Instruction::Branch { cond, label } => {
            let target = ir.label(label);
            match cond.map(|cond| condition(ir, cond)) {
                Some(holds) => ir.branch(holds, target),
                None => ir.jump(target),
            }
        }
        Instruction::BranchOnZero {
            negated,
            register,
            bit,
            label,
        } => {
            let (value, target) = (get(ir, register), ir.label(label));
            let value = ir.binary(BinOp::And, value, bit.map_or(-1, |bit| 1i64 << bit));
            let holds = ir.binary(if *negated { BinOp::Ne } else { BinOp::Eq }, value, 0);
            ir.branch(holds, target);
        }
        Instruction::Move { to, from } => {
            let value = operand(ir, from, to.width);
            set(ir, to, value);
        }
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => {
            let shift = shift.unwrap_or(0);
            let placed = i64::from(*value) << shift;
            let value = match op {
                MoveWideOp::Zero => placed.into(),
                MoveWideOp::Not => (!placed).into(),
                MoveWideOp::Keep => {
                    let old = get(ir, to);
                    let kept = ir.binary(BinOp::And, old, !(0xffff_i64 << shift));
                    ir.binary(BinOp::Or, kept, placed)
                }
            };
            set(ir, to, value);
        }
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => {
            let first = get(ir, left);
            // One operand for both sides lets `EOR W1,W0,W0` be seen to give 0.
            let same = matches!(right, super::Operand::Shifted(right, _, 0) if right == left);
            let second = if same {
                first
            } else {
                operand(ir, right, to.width)
            };
            let result = binary(ir, *op, to.width, first, second);
            if *flags {
                set_flags(ir, *op, to.width, [first, second, result]);
            }
            set(ir, to, result);
        }
        Instruction::Extend { extend, to, from } => {
            let value = extended(ir, from, *extend);
            set(ir, to, value);
        }
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors,
            addend,
        } => {
            let [left, right] = factors
                .each_ref()
                .map(|factor| extended(ir, factor, extend.unwrap_or(Extend::Uxtx)));
            let (product, addend) = (ir.binary(BinOp::Mul, left, right), get(ir, addend));
            let result = ir.binary(
                if *subtract { BinOp::Sub } else { BinOp::Add },
                addend,
                product,
            );
            set(ir, to, result);
        }
        Instruction::Reverse { op, to, from } => {
            let value = get(ir, from);
            let result = reversed(ir, *op, to.width, value);
            set(ir, to, result);
        }
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => {
            let result = bitfield(ir, *op, to, from, (*rotate).into(), (*top).into());
            set(ir, to, result);
        }
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            ..
        } => select(ir, *op, to, [then, otherwise], *cond),
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            ..
        } => {
            let (at, new_base) = effective(ir, address);
            let access = ir.access(at, *width, ordering_tag(*ordering));
            let value = ir.load(access, LoadKind::Plain);
            let value = if *signed {
                ir.sign_extend(value, *width)
            } else {
                value
            };
            write_back(ir, address, new_base);
            set(ir, to, value);
        }
        Instruction::Store {
            ordering,
            width,
            from,
            address,
        } => {
            let ((at, new_base), value) = (effective(ir, address), whole(ir, &from.gpr));
            let access = ir.access(at, *width, ordering_tag(*ordering));
            ir.store(access, value, StoreKind::Plain);
            write_back(ir, address, new_base);
        }
        Instruction::LoadPair {
            signed,
            non_temporal,
            to,
            address,
        } => {
            let width = if *signed { Width::Word } else { to[0].width };
            let (at, new_base) = effective(ir, address);
            let values =
                pair(ir, at, width, *non_temporal).map(|access| ir.load(access, LoadKind::Plain));
            write_back(ir, address, new_base);
            for (to, value) in to.iter().zip(values) {
                let value = ir.sign_extend(value, width);
                set(ir, to, value);
            }
        }
        Instruction::StorePair {
            non_temporal,
            from,
            address,
        } => {
            let (at, new_base) = effective(ir, address);
            for (from, access) in from.iter().zip(pair(ir, at, from[0].width, *non_temporal)) {
                let value = whole(ir, &from.gpr);
                ir.store(access, value, StoreKind::Plain);
            }
            write_back(ir, address, new_base);
        }
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => load_exclusive(ir, *acquire, *width, one(to), base),
        Instruction::LoadExclusivePair { acquire, to, base } => {
            load_exclusive(ir, *acquire, Width::Double, to, base)
        }
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => store_exclusive(ir, *release, *width, status, one(from), base),
        Instruction::StoreExclusivePair {
            release,
            status,
            from,
            base,
        } => store_exclusive(ir, *release, Width::Double, status, from, base),
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => compare_swap(ir, *ordering, *width, one(expected), one(new), base),
        Instruction::CompareSwapPair {
            ordering,
            expected,
            new,
            base,
        } => compare_swap(ir, *ordering, Width::Double, expected, new, base),
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => read_modify_write(ir, *op, *ordering, *width, from, to.as_ref(), base),
    }
}

fn whole(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == ZERO {
        0.into()
    } else {
        gpr.reg(ir).into()
    }
}

fn get(ir: &mut Builder, register: &Register) -> Operand {
    let value = whole(ir, &register.gpr);
    ir.zero_extend(value, register.width)
}

/// Writing a `W` register clears the rest of it.
fn set(ir: &mut Builder, register: &Register, value: Operand) {
    if register.gpr != ZERO {
        let (value, reg) = (ir.zero_extend(value, register.width), register.gpr.reg(ir));
        ir.assign(reg, value);
    }
}

fn extended(ir: &mut Builder, register: &Register, extend: Extend) -> Operand {
    let value = whole(ir, &register.gpr);
    if extend.signed() {
        ir.sign_extend(value, extend.width())
    } else {
        ir.zero_extend(value, extend.width())
    }
}
