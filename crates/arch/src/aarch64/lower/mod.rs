//! The meaning of AArch64 instructions.

mod arithmetic;
mod atomic;
mod memory;
mod wide;

use super::{Extend, Gpr, Instruction, Register, ZERO};
use crate::Operation;
use crate::ir::{BinOp, Builder, LoadKind, Operand, StoreKind, Width};
use atomic::AtomicAccess;
use std::slice;

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop | Instruction::Yield => {}
        Instruction::Return => ir.exit(),
        Instruction::Barrier(barrier) => {
            let tag = smol_str::format_smolstr!("{barrier:#}");
            ir.fence(&[&tag]);
        }
        Instruction::Branch { cond, label } => {
            let target = ir.label(label);
            if let Some(cond) = cond {
                let holds = arithmetic::condition(ir, *cond);
                ir.branch(holds, target);
            } else {
                ir.jump(target);
            }
        }
        Instruction::BranchOnZero {
            negated,
            register,
            bit,
            label,
        } => {
            let mut tested = get(ir, register);
            if let Some(bit) = bit {
                tested = ir.binary(BinOp::And, tested, 1_i64 << bit);
            }
            let comparison = if *negated { BinOp::Ne } else { BinOp::Eq };
            let holds = ir.binary(comparison, tested, 0);
            let target = ir.label(label);
            ir.branch(holds, target);
        }
        Instruction::Move { to, from } => {
            let value = arithmetic::operand(ir, from, to.width);
            set(ir, to, value);
        }
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => arithmetic::move_wide(ir, *op, to, *value, shift.unwrap_or(0)),
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => arithmetic::binary(ir, *op, *flags, to, left, right),
        Instruction::Extend { extend, to, from } => {
            let value = extended(ir, from, *extend);
            set(ir, to, value);
        }
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors: [left, right],
            addend,
        } => {
            let extend = extend.unwrap_or(Extend::Uxtx);
            let left = extended(ir, left, extend);
            let right = extended(ir, right, extend);
            let product = ir.binary(BinOp::Mul, left, right);
            let addend = get(ir, addend);
            let op = if *subtract { BinOp::Sub } else { BinOp::Add };
            let result = ir.binary(op, addend, product);
            set(ir, to, result);
        }
        Instruction::Reverse { op, to, from } => arithmetic::reverse(ir, *op, to, from),
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => arithmetic::bitfield(ir, *op, to, from, (*rotate).into(), (*top).into()),
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            ..
        } => arithmetic::select(ir, *op, to, then, otherwise, *cond),
        Instruction::ConditionalCompare {
            negated,
            left,
            right,
            otherwise,
            cond,
        } => arithmetic::conditional_compare(ir, *negated, left, right, *otherwise, *cond),
        Instruction::CountLeadingZeros { to, from } => {
            let value = whole(ir, &from.gpr);
            let count = ir.leading_zeros(value, from.width);
            set(ir, to, count);
        }
        Instruction::Extract {
            to,
            high,
            low,
            lowest,
        } => arithmetic::extract(ir, to, high, low, (*lowest).into()),
        Instruction::ClearExclusive => ir.drop_reservation(),
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            ..
        } => memory::load(ir, *ordering, *width, *signed, to, address),
        Instruction::Store {
            ordering,
            width,
            from,
            address,
        } => memory::store(ir, *ordering, *width, from, address),
        Instruction::LoadLimited { width, to, base } => {
            let address = whole(ir, base);
            let access = ir.access(address, *width, &["LOA"]);
            let value = ir.load(access, LoadKind::Plain);
            set(ir, to, value);
        }
        Instruction::StoreLimited { width, from, base } => {
            let address = whole(ir, base);
            let value = whole(ir, &from.gpr);
            let access = ir.access(address, *width, &["LOL"]);
            ir.store(access, value, StoreKind::Plain);
        }
        Instruction::LoadPair {
            signed,
            non_temporal,
            to,
            address,
        } => {
            let width = if *signed { Width::Word } else { to[0].width };
            memory::load_pair(ir, width, *non_temporal, to, address);
        }
        Instruction::StorePair {
            non_temporal,
            from,
            address,
        } => memory::store_pair(ir, *non_temporal, from, address),
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => atomic::load_exclusive(ir, *acquire, *width, slice::from_ref(to), base),
        Instruction::LoadExclusivePair { acquire, to, base } if instruction.is_wide_pair() => {
            wide::load_exclusive(ir, *acquire, to, base);
        }
        Instruction::LoadExclusivePair { acquire, to, base } => {
            atomic::load_exclusive(ir, *acquire, Width::Double, to, base);
        }
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => atomic::store_exclusive(ir, *release, *width, status, slice::from_ref(from), base),
        Instruction::StoreExclusivePair {
            release,
            status,
            from,
            base,
        } if instruction.is_wide_pair() => wide::store_exclusive(ir, *release, status, from, base),
        Instruction::StoreExclusivePair {
            release,
            status,
            from,
            base,
        } => atomic::store_exclusive(ir, *release, Width::Double, status, from, base),
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => {
            let access = AtomicAccess::new(ir, *ordering, *width, base);
            access.compare_swap(ir, slice::from_ref(expected), slice::from_ref(new));
        }
        Instruction::CompareSwapPair {
            ordering,
            expected,
            new,
            base,
        } if instruction.is_wide_pair() => wide::compare_swap(ir, *ordering, expected, new, base),
        Instruction::CompareSwapPair {
            ordering,
            expected,
            new,
            base,
        } => {
            let access = AtomicAccess::new(ir, *ordering, Width::Double, base);
            access.compare_swap(ir, expected, new);
        }
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => {
            let access = AtomicAccess::new(ir, *ordering, *width, base);
            access.read_modify_write(ir, *op, from, to.as_ref());
        }
    }
}

/// All 64 bits of a register.
fn whole(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == ZERO {
        0.into()
    } else {
        gpr.reg(ir).into()
    }
}

/// What a register holds, zero-extended from its width.
fn get(ir: &mut Builder, register: &Register) -> Operand {
    let value = whole(ir, &register.gpr);
    ir.zero_extend(value, register.width)
}

/// Gives a register a value. Writing a `W` register clears the rest of it.
fn set(ir: &mut Builder, register: &Register, value: Operand) {
    if !register.is_zero() {
        let value = ir.zero_extend(value, register.width);
        let reg = register.gpr.reg(ir);
        ir.assign(reg, value);
    }
}

/// What a register holds, with an extension applied.
fn extended(ir: &mut Builder, register: &Register, extend: Extend) -> Operand {
    let value = whole(ir, &register.gpr);
    if extend.signed() {
        ir.sign_extend(value, extend.width())
    } else {
        ir.zero_extend(value, extend.width())
    }
}
