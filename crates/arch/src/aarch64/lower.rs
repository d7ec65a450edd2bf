//! The meaning of AArch64 instructions.

use super::{
    Address, AtomicOp, BinaryOp, Cond, Extend, FLAGS, Gpr, Instruction, MoveWideOp, Offset, Register, SelectOp, Shift,
    ZERO,
};
use crate::ir::{Access, BinOp, Builder, LoadKind, Operand, StoreKind, Width};
use crate::vocabulary::Ordering;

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
        Instruction::BranchOnZero { negated, register, bit, label } => {
            let (value, target) = (get(ir, register), ir.label(label));
            let value = ir.binary(BinOp::And, value, bit.map_or(-1, |bit| 1i64 << bit));
            let holds = ir.binary(if *negated { BinOp::Ne } else { BinOp::Eq }, value, 0);
            ir.branch(holds, target);
        }
        Instruction::Move { to, from } => {
            let value = operand(ir, from, to.width);
            set(ir, to, value);
        }
        Instruction::MoveWide { op, to, value, shift } => {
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
        Instruction::Binary { op, flags, to, left, right } => {
            let first = get(ir, left);
            // One operand for both sides lets `EOR W1,W0,W0` be seen to give 0.
            let same = matches!(right, super::Operand::Shifted(right, _, 0) if right == left);
            let second = if same { first } else { operand(ir, right, to.width) };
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
        Instruction::Select { op, to, then, otherwise, cond } => select(ir, *op, to, [then, otherwise], *cond),
        Instruction::Load { ordering, width, signed, to, address } => {
            let (at, new_base) = effective(ir, address);
            let access = ir.access(at, *width, ordering_tag(*ordering));
            let value = ir.load(access, LoadKind::Plain);
            let value = if *signed { ir.sign_extend(value, *width) } else { value };
            write_back(ir, address, new_base);
            set(ir, to, value);
        }
        Instruction::Store { ordering, width, from, address } => {
            let ((at, new_base), value) = (effective(ir, address), whole(ir, &from.gpr));
            let access = ir.access(at, *width, ordering_tag(*ordering));
            ir.store(access, value, StoreKind::Plain);
            write_back(ir, address, new_base);
        }
        Instruction::LoadPair { signed, to, address } => {
            let width = if *signed { Width::Word } else { to[0].width };
            let (at, new_base) = effective(ir, address);
            let values = pair(ir, at, width).map(|access| ir.load(access, LoadKind::Plain));
            write_back(ir, address, new_base);
            for (to, value) in to.iter().zip(values) {
                let value = ir.sign_extend(value, width);
                set(ir, to, value);
            }
        }
        Instruction::StorePair { from, address } => {
            let (at, new_base) = effective(ir, address);
            for (from, access) in from.iter().zip(pair(ir, at, from[0].width)) {
                let value = whole(ir, &from.gpr);
                ir.store(access, value, StoreKind::Plain);
            }
            write_back(ir, address, new_base);
        }
        Instruction::LoadExclusive { acquire, width, to, base } => {
            let base = whole(ir, base);
            let access = ir.access(base, *width, &["X", "EX", "A"][..2 + usize::from(*acquire)]);
            let value = ir.load(access, LoadKind::Reserve);
            set(ir, to, value);
        }
        Instruction::StoreExclusive { release, width, status, from, base } => {
            let (base, value) = (whole(ir, base), whole(ir, &from.gpr));
            let access = ir.access(base, *width, &["X", "EX", "L"][..2 + usize::from(*release)]);
            let stored = ir.store_conditional(access, value, false);
            let failed = ir.binary(BinOp::Eq, stored, 0);
            set(ir, status, failed);
        }
        Instruction::CompareSwap { ordering, width, expected, new, base } => {
            let accesses = atomic_accesses(ir, base, *width, *ordering, expected.gpr != ZERO);
            compare_swap(ir, accesses, *width, expected, new);
        }
        Instruction::Atomic { op, ordering, width, from, to, base } => {
            let to = to.as_ref().filter(|to| to.gpr != ZERO);
            let [read, write] = atomic_accesses(ir, base, *width, *ordering, to.is_some());
            let (old, operand) = (ir.load(read, LoadKind::Atomic), whole(ir, &from.gpr));
            let new = atomic(ir, *op, *width, old, operand);
            ir.store(write, new, StoreKind::Atomic);
            to.into_iter().for_each(|to| set(ir, to, old));
        }
    }
}

fn whole(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == ZERO { 0.into() } else { gpr.reg(ir).into() }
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
    if extend.signed() { ir.sign_extend(value, extend.width()) } else { ir.zero_extend(value, extend.width()) }
}

fn shifted(ir: &mut Builder, shift: Shift, width: Width, value: Operand, count: Operand) -> Operand {
    match shift {
        Shift::Lsl => ir.binary(BinOp::ShiftLeft, value, count),
        Shift::Lsr => ir.binary(BinOp::ShiftRight, value, count),
        Shift::Asr => {
            let value = ir.sign_extend(value, width);
            ir.binary(BinOp::ShiftRightSigned, value, count)
        }
    }
}

/// The operand's value, zero-extended from `width`.
fn operand(ir: &mut Builder, operand: &super::Operand, width: Width) -> Operand {
    let value = match operand {
        super::Operand::Immediate(value, shift) => (value << shift).into(),
        super::Operand::Shifted(register, _, 0) => return get(ir, register),
        super::Operand::Shifted(register, shift, count) => {
            let value = get(ir, register);
            shifted(ir, *shift, width, value, i64::from(*count).into())
        }
        super::Operand::Extended(register, extend, count) => {
            let value = extended(ir, register, *extend);
            ir.binary(BinOp::ShiftLeft, value, i64::from(count.unwrap_or(0)))
        }
    };
    ir.zero_extend(value, width)
}

fn binary(ir: &mut Builder, op: BinaryOp, width: Width, left: Operand, right: Operand) -> Operand {
    use BinaryOp::*;
    let right = match op {
        Bic | Orn | Eon => ir.binary(BinOp::Xor, right, -1),
        Lsl | Lsr | Asr => ir.binary(BinOp::And, right, i64::from(width.bits() - 1)),
        _ => right,
    };
    match op {
        Add => ir.binary(BinOp::Add, left, right),
        Sub => ir.binary(BinOp::Sub, left, right),
        Mul => ir.binary(BinOp::Mul, left, right),
        And | Bic => ir.binary(BinOp::And, left, right),
        Orr | Orn => ir.binary(BinOp::Or, left, right),
        Eor | Eon => ir.binary(BinOp::Xor, left, right),
        Lsl => shifted(ir, Shift::Lsl, width, left, right),
        Lsr => shifted(ir, Shift::Lsr, width, left, right),
        Asr => shifted(ir, Shift::Asr, width, left, right),
    }
}

fn set_flags(ir: &mut Builder, op: BinaryOp, width: Width, [left, right, result]: [Operand; 3]) {
    let top_bit = |ir: &mut Builder, value| ir.binary(BinOp::ShiftRight, value, i64::from(width.bits() - 1));
    let (result, subtracts) = (ir.zero_extend(result, width), op == BinaryOp::Sub);
    // Two addresses have no difference, but they can be compared.
    let zero = if subtracts { ir.binary(BinOp::Eq, left, right) } else { ir.binary(BinOp::Eq, result, 0) };
    let mut flags = [top_bit(ir, result), zero, 0.into(), 0.into()];
    if subtracts || op == BinaryOp::Add {
        let wrapped =
            ir.binary(BinOp::LessUnsigned, if subtracts { left } else { result }, if subtracts { right } else { left });
        flags[2] = ir.binary(BinOp::Xor, wrapped, i64::from(subtracts));
        let changed = ir.binary(BinOp::Xor, left, result);
        let other = ir.binary(BinOp::Xor, if subtracts { left } else { result }, right);
        let both = ir.binary(BinOp::And, changed, other);
        flags[3] = top_bit(ir, both);
    }
    FLAGS.into_iter().zip(flags).for_each(|(flag, value)| ir.assign(flag, value));
}

fn condition(ir: &mut Builder, cond: Cond) -> Operand {
    let [negative, zero, carry, overflow] = FLAGS;
    match cond {
        Cond::Al => 1.into(),
        Cond::Eq => zero.into(),
        Cond::Cs => carry.into(),
        Cond::Mi => negative.into(),
        Cond::Vs => overflow.into(),
        Cond::Hi => ir.binary(BinOp::Less, zero, carry),
        Cond::Ge => ir.binary(BinOp::Eq, negative, overflow),
        Cond::Gt => {
            let at_least = condition(ir, Cond::Ge);
            ir.binary(BinOp::Less, zero, at_least)
        }
        _ => {
            let opposite = condition(ir, cond.inverse().expect("only AL has no inverse"));
            ir.binary(BinOp::Eq, opposite, 0)
        }
    }
}

/// The result depends on the register chosen, and on the flags only by a pick dependency.
fn select(ir: &mut Builder, op: SelectOp, to: &Register, [then, otherwise]: [&Register; 2], cond: Cond) {
    let holds = condition(ir, cond);
    let choose = |ir: &mut Builder, from: &Register, op: SelectOp| {
        let value = get(ir, from);
        let value = match op {
            SelectOp::Keep => value,
            SelectOp::Increment => ir.binary(BinOp::Add, value, 1),
            SelectOp::Invert => ir.binary(BinOp::Xor, value, -1),
            SelectOp::Negate => ir.binary(BinOp::Sub, 0, value),
        };
        let picked = ir.pick(value, holds);
        set(ir, to, picked);
    };
    ir.when(holds, |ir| choose(ir, then, SelectOp::Keep), |ir| choose(ir, otherwise, op));
}

fn ordering_tag(ordering: Ordering) -> &'static [&'static str] {
    match ordering {
        Ordering::Plain => &[],
        Ordering::Acquire | Ordering::AcquireRelease => &["A"],
        Ordering::AcquirePc => &["Q"],
        Ordering::Release => &["L"],
    }
}

/// The address accessed, and what the base becomes if it changes.
fn effective(ir: &mut Builder, address: &Address) -> (Operand, Option<Operand>) {
    let base = whole(ir, &address.base);
    let offset = match &address.offset {
        Offset::Immediate(by) | Offset::PreIndex(by) | Offset::PostIndex(by) => i64::from(*by).into(),
        Offset::Register(index, extend, count) => {
            let index = extended(ir, index, extend.unwrap_or(Extend::Uxtx));
            ir.binary(BinOp::ShiftLeft, index, i64::from(*count))
        }
    };
    let sum = ir.binary(BinOp::Add, base, offset);
    match address.offset {
        Offset::PreIndex(_) => (sum, Some(sum)),
        Offset::PostIndex(_) => (base, Some(sum)),
        _ => (sum, None),
    }
}

fn write_back(ir: &mut Builder, address: &Address, new_base: Option<Operand>) {
    if let Some(value) = new_base {
        let base = address.base.reg(ir);
        ir.assign(base, value);
    }
}

fn pair(ir: &mut Builder, at: Operand, width: Width) -> [Access; 2] {
    [0, width.bytes()].map(|offset| {
        let address = ir.binary(BinOp::Add, at, i64::from(offset));
        ir.access(address, width, &[])
    })
}

/// The read and the write of an atomic operation. A read whose value is not returned does not acquire.
fn atomic_accesses(ir: &mut Builder, base: &Gpr, width: Width, ordering: Ordering, returns: bool) -> [Access; 2] {
    let read: &[&str] = if returns { &["X", "A"][..1 + usize::from(ordering.acquires())] } else { &["X", "NoRet"] };
    let base = whole(ir, base);
    [ir.access(base, width, read), ir.access(base, width, &["X", "L"][..1 + usize::from(ordering.releases())])]
}

/// When the comparison succeeds both values are equal, and the processor may return either. So the result depends on
/// the read in some executions, and in others on the register, with only a pick dependency on the read.
fn compare_swap(ir: &mut Builder, [read, write]: [Access; 2], width: Width, expected: &Register, new: &Register) {
    let (wanted, new) = (whole(ir, &expected.gpr), whole(ir, &new.gpr));
    let (wanted, old) = (ir.zero_extend(wanted, width), ir.load(read, LoadKind::Atomic));
    let equal = ir.binary(BinOp::Eq, old, wanted);
    let succeed = |ir: &mut Builder| {
        let picked = ir.pick(new, equal);
        ir.store(write, picked, StoreKind::Atomic);
        if expected.gpr != ZERO {
            let (from_memory, kept) = (ir.choose(), ir.pick(wanted, old));
            ir.when(from_memory, |ir| set(ir, expected, old), |ir| set(ir, expected, kept));
        }
    };
    ir.when(equal, succeed, |ir| set(ir, expected, old));
}

fn atomic(ir: &mut Builder, op: AtomicOp, width: Width, old: Operand, operand: Operand) -> Operand {
    let (core, old, operand) = match op {
        AtomicOp::Swap => return operand,
        AtomicOp::Add => (BinOp::Add, old, operand),
        AtomicOp::Eor => (BinOp::Xor, old, operand),
        AtomicOp::Set => (BinOp::Or, old, operand),
        AtomicOp::Clear => (BinOp::And, old, ir.binary(BinOp::Xor, operand, -1)),
        AtomicOp::Smax => (BinOp::Max, ir.sign_extend(old, width), ir.sign_extend(operand, width)),
        AtomicOp::Smin => (BinOp::Min, ir.sign_extend(old, width), ir.sign_extend(operand, width)),
        AtomicOp::Umax => (BinOp::MaxUnsigned, old, ir.zero_extend(operand, width)),
        AtomicOp::Umin => (BinOp::MinUnsigned, old, ir.zero_extend(operand, width)),
    };
    ir.binary(core, old, operand)
}
