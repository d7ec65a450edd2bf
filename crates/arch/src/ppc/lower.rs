//! The meaning of Power instructions.

use super::{
    Address, BinaryOp, Cond, Fence, Gpr, ImmediateOp, Instruction, Macro, UnaryOp, condition_field,
};
use crate::ir::{Access, BinOp, Builder, Label, LoadKind, Operand, StoreKind, Success, Width};

pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop => {}
        Instruction::Return => ir.exit(),
        Instruction::Fence(kind) => fence(ir, *kind),
        Instruction::Branch { condition, label } => {
            let target = ir.label(label);
            match condition {
                Some((cond, field)) => branch(ir, *cond, *field, target),
                None => ir.jump(target),
            }
        }
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            let access = plain_access(ir, address, *width);
            let value = ir.load(access, LoadKind::Plain);
            let value = if *signed {
                ir.sign_extend(value, *width)
            } else {
                value
            };
            if *update {
                set(ir, address.base(), access.address, false);
            }
            set(ir, to, value, false);
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            let (access, value) = (plain_access(ir, address, *width), get(ir, from));
            ir.store(access, value, StoreKind::Plain);
            if *update {
                set(ir, address.base(), access.address, false);
            }
        }
        Instruction::LoadReserve {
            width,
            to,
            base,
            index,
        } => {
            let access = reserved_access(ir, Some(base), index, *width);
            let value = ir.load(access, LoadKind::Reserve);
            set(ir, to, value, false);
        }
        Instruction::StoreConditional {
            width,
            from,
            base,
            index,
        } => {
            let (access, value) = (
                reserved_access(ir, Some(base), index, *width),
                get(ir, from),
            );
            store_conditional(ir, access, value);
        }
        Instruction::LoadImmediate { shifted, to, value } => {
            set(
                ir,
                to,
                i64::from(if *shifted { value << 16 } else { *value }).into(),
                false,
            );
        }
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let value = get(ir, from);
            let result = match op {
                UnaryOp::Mr => value,
                UnaryOp::Not => not(ir, value),
                UnaryOp::Neg => ir.binary(BinOp::Sub, 0, value),
                UnaryOp::Extsb => ir.sign_extend(value, Width::Byte),
                UnaryOp::Extsh => ir.sign_extend(value, Width::Half),
                UnaryOp::Extsw => ir.sign_extend(value, Width::Word),
            };
            set(ir, to, result, *record);
        }
        Instruction::Binary {
            op,
            record,
            to,
            left,
            right,
        } => {
            let (left, right) = (get(ir, left), get(ir, right));
            let result = binary(ir, *op, left, right);
            set(ir, to, result, *record);
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            let result = immediate(ir, *op, from, *value);
            set(ir, to, result, *record);
        }
        Instruction::Rotate {
            insert,
            record,
            to,
            from,
            shift,
            begin,
            end,
        } => {
            let (old, value) = (get(ir, to), get(ir, from));
            let (from_begin, to_end) = (u64::MAX >> (32 + begin), u64::MAX << (31 - end));
            let mask = (if begin <= end {
                from_begin & to_end
            } else {
                from_begin | to_end
            }) as i64;
            let mut result = rotate_word(ir, value, *shift);
            result = ir.binary(BinOp::And, result, mask);
            if *insert {
                let kept = ir.binary(BinOp::And, old, !mask);
                result = ir.binary(BinOp::Or, result, kept);
            }
            set(ir, to, result, *record);
        }
        Instruction::Compare {
            signed,
            width,
            field,
            left,
            right,
        } => {
            let extend = if *signed {
                BinOp::SignExtend
            } else {
                BinOp::ZeroExtend
            };
            let extended = |ir: &mut Builder, gpr: &Gpr| {
                let value = get(ir, gpr);
                ir.binary(extend, value, i64::from(width.bits()))
            };
            let first = extended(ir, left);
            let second = match right {
                super::Operand::Register(right) if right == left => first,
                super::Operand::Register(right) => extended(ir, right),
                super::Operand::Immediate(value) => i64::from(*value).into(),
            };
            compare(
                ir,
                *field,
                if *signed {
                    BinOp::Less
                } else {
                    BinOp::LessUnsigned
                },
                first,
                second,
            );
        }
        Instruction::MoveField { to, from } => {
            condition_field(*to)
                .into_iter()
                .zip(condition_field(*from))
                .for_each(|(to, from)| ir.assign(to, from));
        }
        Instruction::Macro(call) => macro_call(ir, call),
    }
}

fn get(ir: &mut Builder, gpr: &Gpr) -> Operand {
    gpr.reg(ir).into()
}

/// As a base, `r0` is the number 0.
fn get_base(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == Gpr::Number(0) {
        0.into()
    } else {
        get(ir, gpr)
    }
}

fn set(ir: &mut Builder, gpr: &Gpr, value: Operand, record: bool) {
    if record {
        compare(ir, 0, BinOp::Less, value, 0.into());
    }
    let reg = gpr.reg(ir);
    ir.assign(reg, value);
}

fn not(ir: &mut Builder, value: Operand) -> Operand {
    ir.binary(BinOp::Xor, value, -1)
}

fn fence(ir: &mut Builder, fence: Fence) {
    ir.fence(&[match fence {
        Fence::Sync => "SYNC",
        Fence::LwSync => "LWSYNC",
        Fence::ISync => "ISYNC",
        Fence::Eieio => "EIEIO",
    }]);
}

fn compare(ir: &mut Builder, field: u8, less: BinOp, left: Operand, right: Operand) {
    let bits = [
        (less, left, right),
        (less, right, left),
        (BinOp::Eq, left, right),
    ];
    for (reg, (op, a, b)) in condition_field(field).into_iter().zip(bits) {
        let bit = ir.binary(op, a, b);
        ir.assign(reg, bit);
    }
}

fn branch(ir: &mut Builder, cond: Cond, field: u8, target: Label) {
    let [less, greater, equal] = condition_field(field);
    let holds = match cond {
        Cond::Lt => less.into(),
        Cond::Gt => greater.into(),
        Cond::Eq => equal.into(),
        Cond::Ge => ir.binary(BinOp::Eq, less, 0),
        Cond::Le => ir.binary(BinOp::Eq, greater, 0),
        Cond::Ne => ir.binary(BinOp::Eq, equal, 0),
    };
    ir.branch(holds, target);
}

fn plain_access(ir: &mut Builder, address: &Address, width: Width) -> Access {
    let base = get_base(ir, address.base());
    let offset = match address {
        Address::Displaced(displacement, _) => i64::from(*displacement).into(),
        Address::Indexed(_, index) => get(ir, index),
    };
    let address = ir.binary(BinOp::Add, base, offset);
    ir.access(address, width, &[])
}

fn reserved_access(ir: &mut Builder, base: Option<&Gpr>, index: &Gpr, width: Width) -> Access {
    let (base, index) = (
        base.map_or(0.into(), |base| get_base(ir, base)),
        get(ir, index),
    );
    let address = ir.binary(BinOp::Add, index, base);
    ir.access(address, width, &["X"])
}

/// The store cannot be known to succeed before its reserved load and its own registers are. That is
/// why `lwarx; stwcx.; bne; isync` acquires, with no comparison of the value loaded.
fn store_conditional(ir: &mut Builder, access: Access, value: Operand) {
    let stored = ir.store_conditional(access, value, Success::FromInputs);
    for (reg, bit) in condition_field(0)
        .into_iter()
        .zip([0.into(), 0.into(), stored])
    {
        ir.assign(reg, bit);
    }
}

fn binary(ir: &mut Builder, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    use BinaryOp::*;
    let core = match op {
        Add => BinOp::Add,
        Sub | Subf => BinOp::Sub,
        Mullw | Mulld => BinOp::Mul,
        Divw | Divd => BinOp::Div,
        Divwu | Divdu => BinOp::DivUnsigned,
        And | Andc | Nand => BinOp::And,
        Or | Orc | Nor => BinOp::Or,
        Xor | Eqv => BinOp::Xor,
        Slw | Sld => BinOp::ShiftLeft,
        Srw | Srd => BinOp::ShiftRight,
        Sraw | Srad => BinOp::ShiftRightSigned,
    };
    let (left, right) = match op {
        Subf => (right, left),
        Andc | Orc => (left, not(ir, right)),
        Mullw | Divw => (
            ir.sign_extend(left, Width::Word),
            ir.sign_extend(right, Width::Word),
        ),
        Divwu => (
            ir.zero_extend(left, Width::Word),
            ir.zero_extend(right, Width::Word),
        ),
        Slw | Srw => (ir.zero_extend(left, Width::Word), right),
        Sraw => (ir.sign_extend(left, Width::Word), right),
        _ => (left, right),
    };
    let right = match op {
        Divw => signed_divisor(ir, left, right, i32::MIN.into()),
        Divd => signed_divisor(ir, left, right, i64::MIN),
        _ => right,
    };
    let result = ir.binary(core, left, right);
    match op {
        Divw | Divwu => ir.undefined(
            result,
            u64::MAX << 32,
            "the high word of a quotient of words",
        ),
        Nand | Nor | Eqv => not(ir, result),
        Slw => ir.zero_extend(result, Width::Word),
        // The count has seven bits, and the highest shifts everything out: by 32, twice.
        Sld | Srd | Srad => {
            let highest = ir.binary(BinOp::And, right, 64);
            let half = ir.binary(BinOp::ShiftRight, highest, 1);
            let once = ir.binary(core, result, half);
            ir.binary(core, once, half)
        }
        _ => result,
    }
}

/// Dividing the `least` number by -1 has no defined result, just as dividing by 0 has none. So the
/// divisor is 0 in that case.
fn signed_divisor(ir: &mut Builder, dividend: Operand, divisor: Operand, least: i64) -> Operand {
    let is_not_least = ir.binary(BinOp::Ne, dividend, least);
    let is_not_minus_one = ir.binary(BinOp::Ne, divisor, -1);
    let fits = ir.binary(BinOp::Or, is_not_least, is_not_minus_one);
    ir.binary(BinOp::Mul, divisor, fits)
}

fn immediate(ir: &mut Builder, op: ImmediateOp, from: &Gpr, value: i32) -> Operand {
    use ImmediateOp::*;
    let from = if matches!(op, Addi | Addis) {
        get_base(ir, from)
    } else {
        get(ir, from)
    };
    let number = i64::from(value);
    match op {
        Addi => ir.binary(BinOp::Add, from, number),
        Addis => ir.binary(BinOp::Add, from, i64::from(value << 16)),
        Mulli => ir.binary(BinOp::Mul, from, number),
        Andi => ir.binary(BinOp::And, from, number),
        Andis => ir.binary(BinOp::And, from, number << 16),
        Ori => ir.binary(BinOp::Or, from, number),
        Oris => ir.binary(BinOp::Or, from, number << 16),
        Xori => ir.binary(BinOp::Xor, from, number),
        Xoris => ir.binary(BinOp::Xor, from, number << 16),
        Slwi => binary(ir, BinaryOp::Slw, from, number.into()),
        Srwi => binary(ir, BinaryOp::Srw, from, number.into()),
        Srawi => binary(ir, BinaryOp::Sraw, from, number.into()),
        Sldi => ir.binary(BinOp::ShiftLeft, from, number),
        Srdi => ir.binary(BinOp::ShiftRight, from, number),
        Sradi => ir.binary(BinOp::ShiftRightSigned, from, number),
        Clrlwi => ir.binary(BinOp::ZeroExtend, from, 32 - number),
        Clrldi => ir.binary(BinOp::ZeroExtend, from, 64 - number),
    }
}

/// The low word rotated left, in both halves of the result.
fn rotate_word(ir: &mut Builder, value: Operand, shift: u8) -> Operand {
    let word = ir.zero_extend(value, Width::Word);
    let doubled = ir.binary(BinOp::Mul, word, (1 << 32) + 1);
    let high = ir.binary(BinOp::ShiftLeft, doubled, i64::from(shift));
    let low = ir.binary(BinOp::ShiftRight, word, i64::from(32 - shift));
    ir.binary(BinOp::Or, high, low)
}

fn macro_call(ir: &mut Builder, call: &Macro) {
    let (index, address) = match call {
        Macro::FetchNoOp { index, address, .. } | Macro::StoreAtomic { index, address, .. } => {
            (index.as_ref(), address)
        }
        Macro::Lock(address) => (None, address),
        Macro::Unlock(address) => {
            fence(ir, Fence::LwSync);
            let address = get(ir, address);
            let access = ir.access(address, Width::Word, &[]);
            return ir.store(access, 0, StoreKind::Plain);
        }
    };
    let access = reserved_access(ir, index, address, Width::Word);
    let retry = ir.fresh_label();
    ir.bind(retry);
    let old = ir.load(access, LoadKind::Reserve);
    let new = match call {
        Macro::FetchNoOp { .. } => old,
        Macro::StoreAtomic { from, .. } => get(ir, from),
        _ => {
            ir.branch(old, retry);
            1.into()
        }
    };
    store_conditional(ir, access, new);
    branch(ir, Cond::Ne, 0, retry);
    match call {
        Macro::FetchNoOp { to, .. } => set(ir, to, old, false),
        Macro::Lock(_) => fence(ir, Fence::ISync),
        _ => {}
    }
}
