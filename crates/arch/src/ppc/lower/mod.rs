//! The meaning of Power instructions.

mod arithmetic;
mod condition;
mod rotation;

use super::instruction::loaded_constant;
use super::{
    Address, BranchCondition, COUNT, Cond, ConditionField, Fence, Gpr, Instruction, Macro, R0,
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
        Instruction::LoadPrefixed { to, value } => set(ir, to, (*value).into()),
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let value = get(ir, from);
            let result = arithmetic::unary(ir, *op, value);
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
            let result = arithmetic::binary(ir, *op, left, right);
            set_result(ir, to, result, *record);
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            let result = arithmetic::immediate(ir, *op, from, *value);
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
            let result = rotation::of_word(ir, value, *rotation, insert.then_some(old));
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
        Instruction::ReturnIf(condition) => {
            let end = ir.fresh_label();
            branch(ir, *condition, end);
        }
        Instruction::MoveToCount(from) => {
            let value = get(ir, from);
            set(ir, &COUNT, value);
        }
        Instruction::BranchOnCount { when_zero, label } => {
            let count = get(ir, &COUNT);
            let remaining = ir.binary(BinOp::Sub, count, 1);
            set(ir, &COUNT, remaining);
            let comparison = if *when_zero { BinOp::Eq } else { BinOp::Ne };
            let holds = ir.binary(comparison, remaining, 0);
            let target = ir.label(label);
            ir.branch(holds, target);
        }
        Instruction::RotateDouble {
            record,
            to,
            from,
            rotation,
        } => {
            let old = get(ir, to);
            let value = get(ir, from);
            let result = rotation::of_double(ir, value, *rotation, old);
            set_result(ir, to, result, *record);
        }
        Instruction::MultiplyAdd {
            to,
            factors: [left, right],
            addend,
        } => {
            let [left, right, addend] = [left, right, addend].map(|gpr| get(ir, gpr));
            let product = ir.binary(BinOp::Mul, left, right);
            let sum = ir.binary(BinOp::Add, product, addend);
            set(ir, to, sum);
        }
        Instruction::Select {
            to,
            then,
            otherwise,
            bit,
        } => {
            let then = get_base(ir, then);
            let otherwise = get(ir, otherwise);
            let chosen = condition::select(ir, *bit, then, otherwise);
            set(ir, to, chosen);
        }
        Instruction::SetFromBit { op, to, bit } => {
            let number = condition::as_number(ir, *op, *bit);
            set(ir, to, number);
        }
        Instruction::ConditionLogic {
            op,
            to,
            left,
            right,
        } => {
            let result = condition::logic(ir, *op, *left, *right);
            ir.assign(to.reg(), result);
        }
        Instruction::MoveFromConditions { to, field } => {
            let word = condition::gather(ir, *field);
            set(ir, to, word);
        }
        Instruction::MoveToConditions { fields, from } => {
            let word = get(ir, from);
            condition::scatter(ir, *fields, word);
        }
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
