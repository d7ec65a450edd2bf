//! The meaning of Power instructions.

use super::instruction::loaded_constant;
use super::{
    Address, BinaryOp, BranchCondition, Cond, ConditionField, Fence, Gpr, ImmediateOp, Instruction,
    Macro, R0, Rotation, UnaryOp,
};
use crate::ir::{
    BinOp, Builder, Label, LoadKind, MemoryAccess, Operand, StoreKind, Success, Width,
};

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop => {}
        Instruction::Return => ir.exit(),
        Instruction::Fence(kind) => fence(ir, *kind),
        Instruction::Branch { condition, label } => {
            let target = ir.label(label);
            match condition {
                Some(condition) => branch(ir, *condition, target),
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
            let mut value = ir.load(access, LoadKind::Plain);
            if *signed {
                value = ir.sign_extend(value, *width);
            }
            if *update {
                set(ir, address.base(), access.address);
            }
            set(ir, to, value);
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            let access = plain_access(ir, address, *width);
            let value = get(ir, from);
            ir.store(access, value, StoreKind::Plain);
            if *update {
                set(ir, address.base(), access.address);
            }
        }
        Instruction::LoadReserve {
            width,
            to,
            base,
            index,
        } => {
            let access = reserved_access(ir, base, index, *width);
            let value = ir.load(access, LoadKind::Reserve);
            set(ir, to, value);
        }
        Instruction::StoreConditional {
            width,
            from,
            base,
            index,
        } => {
            let access = reserved_access(ir, base, index, *width);
            let value = get(ir, from);
            store_conditional(ir, access, value);
        }
        Instruction::LoadImmediate { shifted, to, value } => {
            set(ir, to, loaded_constant(*shifted, *value).into());
        }
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let value = get(ir, from);
            let result = unary(ir, *op, value);
            set_result(ir, to, result, *record);
        }
        Instruction::Binary {
            op,
            record,
            to,
            left,
            right,
        } => {
            let left = get(ir, left);
            let right = get(ir, right);
            let result = binary(ir, *op, left, right);
            set_result(ir, to, result, *record);
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            let result = immediate(ir, *op, from, *value);
            set_result(ir, to, result, *record);
        }
        Instruction::Rotate {
            insert,
            record,
            to,
            from,
            rotation,
        } => {
            let old = get(ir, to);
            let value = get(ir, from);
            let rotated = rotate_word(ir, value, rotation.shift);
            let mask = kept_bits(*rotation);
            let mut result = ir.binary(BinOp::And, rotated, mask);
            if *insert {
                let around = ir.binary(BinOp::And, old, !mask);
                result = ir.binary(BinOp::Or, result, around);
            }
            set_result(ir, to, result, *record);
        }
        Instruction::Compare {
            signed,
            width,
            field,
            left,
            right,
        } => compare(ir, *signed, *width, *field, left, right),
        Instruction::MoveField { to, from } => set_field(ir, *to, from.bits().map(Operand::from)),
        Instruction::Macro(call) => macro_call(ir, call),
    }
}

/// What a register holds.
fn get(ir: &mut Builder, gpr: &Gpr) -> Operand {
    gpr.reg(ir).into()
}

/// What a register counts for as a base, where `r0` is the number 0.
fn get_base(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == R0 { 0.into() } else { get(ir, gpr) }
}

/// Gives a register a value.
fn set(ir: &mut Builder, gpr: &Gpr, value: Operand) {
    let reg = gpr.reg(ir);
    ir.assign(reg, value);
}

/// Gives a register the result of arithmetic. With `record`, `cr0` gets how that compares with 0.
fn set_result(ir: &mut Builder, gpr: &Gpr, result: Operand, record: bool) {
    if record {
        set_comparison(ir, ConditionField::CR0, BinOp::Less, result, 0.into());
    }
    set(ir, gpr, result);
}

/// Gives the less, greater and equal bits of a field these values.
fn set_field(ir: &mut Builder, field: ConditionField, values: [Operand; 3]) {
    for (bit, value) in field.bits().into_iter().zip(values) {
        ir.assign(bit, value);
    }
}

/// Sets a field to how `left` compares with `right`, in the order that `less_than` stands for.
fn set_comparison(
    ir: &mut Builder,
    field: ConditionField,
    less_than: BinOp,
    left: Operand,
    right: Operand,
) {
    let [less, greater, equal] = field.bits();
    let is_less = ir.binary(less_than, left, right);
    ir.assign(less, is_less);
    let is_greater = ir.binary(less_than, right, left);
    ir.assign(greater, is_greater);
    let is_equal = ir.binary(BinOp::Eq, left, right);
    ir.assign(equal, is_equal);
}

fn fence(ir: &mut Builder, fence: Fence) {
    let tag = match fence {
        Fence::Sync => "SYNC",
        Fence::LwSync => "LWSYNC",
        Fence::ISync => "ISYNC",
        Fence::Eieio => "EIEIO",
    };
    ir.fence(&[tag]);
}

fn compare(
    ir: &mut Builder,
    signed: bool,
    width: Width,
    field: ConditionField,
    left: &Gpr,
    right: &super::Operand,
) {
    let extended = |ir: &mut Builder, gpr: &Gpr| {
        let value = get(ir, gpr);
        if signed {
            ir.sign_extend(value, width)
        } else {
            ir.zero_extend(value, width)
        }
    };
    let first = extended(ir, left);
    let second = match right {
        // One operand for both sides lets the result of `cmpw r1,r1` be known without the value.
        super::Operand::Register(right) if right == left => first,
        super::Operand::Register(right) => extended(ir, right),
        super::Operand::Immediate(value) => i64::from(*value).into(),
    };
    let less_than = if signed {
        BinOp::Less
    } else {
        BinOp::LessUnsigned
    };
    set_comparison(ir, field, less_than, first, second);
}

fn branch(ir: &mut Builder, condition: BranchCondition, target: Label) {
    let [less, greater, equal] = condition.field.bits();
    let holds = match condition.cond {
        Cond::Lt => less.into(),
        Cond::Gt => greater.into(),
        Cond::Eq => equal.into(),
        Cond::Ge => ir.is_zero(less),
        Cond::Le => ir.is_zero(greater),
        Cond::Ne => ir.is_zero(equal),
    };
    ir.branch(holds, target);
}

fn plain_access(ir: &mut Builder, address: &Address, width: Width) -> MemoryAccess {
    let base = get_base(ir, address.base());
    let offset = match address {
        Address::Displaced(displacement, _) => i64::from(*displacement).into(),
        Address::Indexed(_, index) => get(ir, index),
    };
    let address = ir.binary(BinOp::Add, base, offset);
    ir.access(address, width, &[])
}

/// The access of a reserved load or a conditional store.
fn reserved_access(ir: &mut Builder, base: &Gpr, index: &Gpr, width: Width) -> MemoryAccess {
    let base = get_base(ir, base);
    let index = get(ir, index);
    let address = ir.binary(BinOp::Add, index, base);
    ir.access(address, width, &["X"])
}

/// A conditional store, after which the equal bit of `cr0` says whether it stored.
///
/// The store cannot be known to succeed before its reserved load and its own registers are. That is
/// why `lwarx; stwcx.; bne; isync` acquires, with no comparison of the value loaded.
fn store_conditional(ir: &mut Builder, access: MemoryAccess, value: Operand) {
    let stored = ir.store_conditional(access, value, Success::FromInputs);
    set_field(ir, ConditionField::CR0, [0.into(), 0.into(), stored]);
}

fn unary(ir: &mut Builder, op: UnaryOp, value: Operand) -> Operand {
    match op {
        UnaryOp::Mr => value,
        UnaryOp::Not => ir.invert(value),
        UnaryOp::Neg => ir.binary(BinOp::Sub, 0, value),
        UnaryOp::Extsb => ir.sign_extend(value, Width::Byte),
        UnaryOp::Extsh => ir.sign_extend(value, Width::Half),
        UnaryOp::Extsw => ir.sign_extend(value, Width::Word),
    }
}

fn binary(ir: &mut Builder, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    match op {
        BinaryOp::Add => ir.binary(BinOp::Add, left, right),
        BinaryOp::Sub => ir.binary(BinOp::Sub, left, right),
        BinaryOp::Subf => ir.binary(BinOp::Sub, right, left),
        BinaryOp::Mulld => ir.binary(BinOp::Mul, left, right),
        BinaryOp::Mullw => {
            let left = ir.sign_extend(left, Width::Word);
            let right = ir.sign_extend(right, Width::Word);
            ir.binary(BinOp::Mul, left, right)
        }
        BinaryOp::Divd => signed_quotient(ir, left, right, i64::MIN),
        BinaryOp::Divdu => ir.binary(BinOp::DivUnsigned, left, right),
        BinaryOp::Divw => {
            let left = ir.sign_extend(left, Width::Word);
            let right = ir.sign_extend(right, Width::Word);
            let quotient = signed_quotient(ir, left, right, i32::MIN.into());
            without_high_word(ir, quotient)
        }
        BinaryOp::Divwu => {
            let left = ir.zero_extend(left, Width::Word);
            let right = ir.zero_extend(right, Width::Word);
            let quotient = ir.binary(BinOp::DivUnsigned, left, right);
            without_high_word(ir, quotient)
        }
        BinaryOp::And => ir.binary(BinOp::And, left, right),
        BinaryOp::Or => ir.binary(BinOp::Or, left, right),
        BinaryOp::Xor => ir.binary(BinOp::Xor, left, right),
        BinaryOp::Andc => with_inverted_operand(ir, BinOp::And, left, right),
        BinaryOp::Orc => with_inverted_operand(ir, BinOp::Or, left, right),
        BinaryOp::Nand => with_inverted_result(ir, BinOp::And, left, right),
        BinaryOp::Nor => with_inverted_result(ir, BinOp::Or, left, right),
        BinaryOp::Eqv => with_inverted_result(ir, BinOp::Xor, left, right),
        // The count for a word has six bits, as in the IR.
        BinaryOp::Slw => {
            let word = ir.zero_extend(left, Width::Word);
            let shifted = ir.binary(BinOp::ShiftLeft, word, right);
            ir.zero_extend(shifted, Width::Word)
        }
        BinaryOp::Srw => {
            let word = ir.zero_extend(left, Width::Word);
            ir.binary(BinOp::ShiftRight, word, right)
        }
        BinaryOp::Sraw => {
            let word = ir.sign_extend(left, Width::Word);
            ir.binary(BinOp::ShiftRightSigned, word, right)
        }
        BinaryOp::Sld => shift_double(ir, BinOp::ShiftLeft, left, right),
        BinaryOp::Srd => shift_double(ir, BinOp::ShiftRight, left, right),
        BinaryOp::Srad => shift_double(ir, BinOp::ShiftRightSigned, left, right),
    }
}

/// `left op !right`.
fn with_inverted_operand(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let inverted = ir.invert(right);
    ir.binary(op, left, inverted)
}

/// `!(left op right)`.
fn with_inverted_result(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let result = ir.binary(op, left, right);
    ir.invert(result)
}

/// A shift whose count has seven bits, where the IR's has six. The seventh shifts everything out,
/// which is done here as two more shifts by 32.
fn shift_double(ir: &mut Builder, op: BinOp, value: Operand, count: Operand) -> Operand {
    let shifted = ir.binary(op, value, count);
    let seventh_bit = ir.binary(BinOp::And, count, 64);
    let half = ir.binary(BinOp::ShiftRight, seventh_bit, 1);
    let once_more = ir.binary(op, shifted, half);
    ir.binary(op, once_more, half)
}

/// Dividing the `least` number by -1 has no defined result, just as dividing by 0 has none. So the
/// divisor is made 0 in that case.
fn signed_quotient(ir: &mut Builder, dividend: Operand, divisor: Operand, least: i64) -> Operand {
    let is_not_least = ir.binary(BinOp::Ne, dividend, least);
    let is_not_minus_one = ir.binary(BinOp::Ne, divisor, -1);
    let fits = ir.binary(BinOp::Or, is_not_least, is_not_minus_one);
    let divisor = ir.binary(BinOp::Mul, divisor, fits);
    ir.binary(BinOp::Div, dividend, divisor)
}

/// A quotient of words, whose high word is undefined.
fn without_high_word(ir: &mut Builder, quotient: Operand) -> Operand {
    let high_word = !Width::Word.mask();
    ir.undefined(quotient, high_word, "the high word of a quotient of words")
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
        // Unlike the logical operations, this one extends the sign of its shifted constant.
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
    let in_both_halves = ir.binary(BinOp::Mul, word, 0x1_0000_0001);
    let shifted = ir.binary(BinOp::ShiftLeft, in_both_halves, i64::from(shift));
    let wrapped = ir.binary(BinOp::ShiftRight, word, i64::from(32 - shift));
    ir.binary(BinOp::Or, shifted, wrapped)
}

/// The mask of the bits that a rotation keeps. A run that wraps round takes in the high word too.
fn kept_bits(Rotation { begin, end, .. }: Rotation) -> i64 {
    let from_begin = u64::MAX >> (32 + begin);
    let to_end = u64::MAX << (31 - end);
    let mask = if begin <= end {
        from_begin & to_end
    } else {
        from_begin | to_end
    };
    mask as i64
}

fn macro_call(ir: &mut Builder, call: &Macro) {
    match call {
        Macro::FetchNoOp { to, index, address } => {
            let old = exchange_loop(ir, index.as_ref(), address, |_, old, _| old);
            set(ir, to, old);
        }
        Macro::StoreAtomic {
            from,
            index,
            address,
        } => {
            exchange_loop(ir, index.as_ref(), address, |ir, _, _| get(ir, from));
        }
        Macro::Lock(address) => {
            exchange_loop(ir, None, address, |ir, old, retry| {
                // Go round again while the lock is held.
                ir.branch(old, retry);
                1.into()
            });
            fence(ir, Fence::ISync);
        }
        Macro::Unlock(address) => {
            fence(ir, Fence::LwSync);
            let address = get(ir, address);
            let access = ir.access(address, Width::Word, &[]);
            ir.store(access, 0, StoreKind::Plain);
        }
    }
}

/// Loads a word with a reservation and stores another there, until the store succeeds, and gives
/// the word loaded. `new_value` is told that word, and the label at which the loop starts.
fn exchange_loop(
    ir: &mut Builder,
    index: Option<&Gpr>,
    address: &Gpr,
    new_value: impl FnOnce(&mut Builder, Operand, Label) -> Operand,
) -> Operand {
    let access = reserved_access(ir, index.unwrap_or(&R0), address, Width::Word);
    let retry = ir.fresh_label();
    ir.bind(retry);
    let old = ir.load(access, LoadKind::Reserve);
    let new = new_value(ir, old, retry);
    store_conditional(ir, access, new);
    branch(ir, BranchCondition::NOT_EQUAL, retry);
    old
}
