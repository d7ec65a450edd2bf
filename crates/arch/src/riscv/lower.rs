//! The meaning of RISC-V instructions.

use super::instruction::{load_reserve_ordering, store_conditional_ordering};
use super::{AmoOp, BinaryOp, Cond, FenceSet, Gpr, Instruction, ZERO};
use crate::ir::{BinOp, Builder, LoadKind, MemoryAccess, Operand, StoreKind, Success, Width};
use crate::vocabulary::Ordering;
use smallvec::SmallVec;

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(instruction: &Instruction, ir: &mut Builder) {
    match instruction {
        Instruction::Nop | Instruction::Pause => {}
        Instruction::Return => ir.exit(),
        Instruction::Fence { before, after } => match fence_tag(*before, *after) {
            Some(tag) => ir.fence(&[tag]),
            None => ir.fence(&[]),
        },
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
        } => branch(ir, *cond, left, right, label),
        Instruction::LoadImmediate { to, value } => set(ir, to, (*value).into()),
        Instruction::LoadUpper { to, value } => {
            // The constant is the top 20 bits of a word, whose sign is extended.
            let word = (value << 12) as i32;
            set(ir, to, i64::from(word).into());
        }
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
            let result = if *word {
                on_words(ir, *op, left, right)
            } else {
                arithmetic(ir, *op, left, right)
            };
            set(ir, to, result);
        }
        Instruction::SignExtendWord { to, from } => {
            let value = get(ir, from);
            let result = ir.sign_extend(value, Width::Word);
            set(ir, to, result);
        }
        Instruction::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let value = get(ir, from);
            let result = if *signed {
                ir.sign_extend(value, *width)
            } else {
                ir.zero_extend(value, *width)
            };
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
            let access = plain_access(ir, base, *offset, *width, *ordering);
            let mut value = ir.load(access, LoadKind::Plain);
            if *signed {
                value = ir.sign_extend(value, *width);
            }
            set(ir, to, value);
        }
        Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        } => {
            let access = plain_access(ir, base, *offset, *width, *ordering);
            let value = get(ir, from);
            ir.store(access, value, StoreKind::Plain);
        }
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => {
            let access = atomic_access(ir, base, *width, load_reserve_ordering(*ordering), "EX");
            let loaded = ir.load(access, LoadKind::Reserve);
            let value = ir.sign_extend(loaded, *width);
            set(ir, to, value);
        }
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => {
            let ordering = store_conditional_ordering(*ordering);
            let access = atomic_access(ir, base, *width, ordering, "EX");
            let value = get(ir, from);
            let stored = ir.store_conditional(access, value, Success::FromStore);
            let failed = ir.is_zero(stored);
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
            let access = atomic_access(ir, base, *width, *ordering, "X");
            let operand = get(ir, from);
            let loaded = ir.load(access, LoadKind::Atomic);
            let old = ir.sign_extend(loaded, *width);
            let new = amo_result(ir, *op, *width, old, operand);
            ir.store(access, new, StoreKind::Fused);
            set(ir, to, old);
        }
    }
}

/// What a register holds.
fn get(ir: &mut Builder, gpr: &Gpr) -> Operand {
    if *gpr == ZERO {
        0.into()
    } else {
        gpr.reg(ir).into()
    }
}

/// Gives a register a value.
fn set(ir: &mut Builder, gpr: &Gpr, value: Operand) {
    if *gpr != ZERO {
        let reg = gpr.reg(ir);
        ir.assign(reg, value);
    }
}

/// The tag of a fence. Tests touch no devices, so a side that names only input or output orders
/// nothing, and the fence then has no tag.
fn fence_tag(before: FenceSet, after: FenceSet) -> Option<&'static str> {
    let before = before.intersection(FenceSet::MEMORY);
    let after = after.intersection(FenceSet::MEMORY);
    match (before, after) {
        (FenceSet::READS, FenceSet::READS) => Some("Fence.r.r"),
        (FenceSet::READS, FenceSet::WRITES) => Some("Fence.r.w"),
        (FenceSet::READS, FenceSet::MEMORY) => Some("Fence.r.rw"),
        (FenceSet::WRITES, FenceSet::READS) => Some("Fence.w.r"),
        (FenceSet::WRITES, FenceSet::WRITES) => Some("Fence.w.w"),
        (FenceSet::WRITES, FenceSet::MEMORY) => Some("Fence.w.rw"),
        (FenceSet::MEMORY, FenceSet::READS) => Some("Fence.rw.r"),
        (FenceSet::MEMORY, FenceSet::WRITES) => Some("Fence.rw.w"),
        (FenceSet::MEMORY, FenceSet::MEMORY) => Some("Fence.rw.rw"),
        _ => None,
    }
}

fn branch(ir: &mut Builder, cond: Cond, left: &Gpr, right: &Gpr, label: &str) {
    let left = get(ir, left);
    let right = get(ir, right);
    let op = match cond {
        Cond::Eq => BinOp::Eq,
        Cond::Ne => BinOp::Ne,
        Cond::Lt | Cond::Ge => BinOp::Less,
        Cond::Ltu | Cond::Geu => BinOp::LessUnsigned,
    };
    let mut holds = ir.binary(op, left, right);
    if matches!(cond, Cond::Ge | Cond::Geu) {
        holds = ir.is_zero(holds);
    }
    let target = ir.label(label);
    ir.branch(holds, target);
}

fn ordering_tags(ordering: Ordering) -> &'static [&'static str] {
    match ordering {
        Ordering::Plain => &[],
        Ordering::Acquire | Ordering::AcquirePc => &["Acq"],
        Ordering::Release => &["Rel"],
        Ordering::AcquireRelease => &["AcqRel"],
    }
}

fn plain_access(
    ir: &mut Builder,
    base: &Gpr,
    offset: i16,
    width: Width,
    ordering: Ordering,
) -> MemoryAccess {
    let base = get(ir, base);
    let address = ir.binary(BinOp::Add, base, i64::from(offset));
    ir.access(address, width, ordering_tags(ordering))
}

/// An access that has the tag `kind` besides that of its ordering.
fn atomic_access(
    ir: &mut Builder,
    base: &Gpr,
    width: Width,
    ordering: Ordering,
    kind: &str,
) -> MemoryAccess {
    let address = get(ir, base);
    let mut tags = SmallVec::<[&str; 2]>::from_slice(ordering_tags(ordering));
    tags.push(kind);
    ir.access(address, width, &tags)
}

/// `left op right`, on whole registers.
fn arithmetic(ir: &mut Builder, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    let op = match op {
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
        BinaryOp::Mulh => BinOp::MulHigh,
        BinaryOp::Mulhu => BinOp::MulHighUnsigned,
        BinaryOp::Mulhsu => return high_product_of_mixed_signs(ir, left, right),
        BinaryOp::Div => return division(ir, BinOp::Div, left, right),
        BinaryOp::Divu => return division(ir, BinOp::DivUnsigned, left, right),
        BinaryOp::Rem => return division(ir, BinOp::Rem, left, right),
        BinaryOp::Remu => return division(ir, BinOp::RemUnsigned, left, right),
    };
    ir.binary(op, left, right)
}

/// `mulhsu`. Taken as unsigned, a negative factor is 2^64 too large, which adds the other factor to
/// the high half.
fn high_product_of_mixed_signs(ir: &mut Builder, signed: Operand, unsigned: Operand) -> Operand {
    let high_half = ir.binary(BinOp::MulHighUnsigned, signed, unsigned);
    let is_negative = ir.top_bit(signed, Width::Double);
    let excess = ir.binary(BinOp::Mul, unsigned, is_negative);
    ir.binary(BinOp::Sub, high_half, excess)
}

/// Division by 0 has no result in the IR, so 1 takes its place. Here the quotient is then all ones,
/// and the remainder is the dividend.
fn division(ir: &mut Builder, op: BinOp, left: Operand, right: Operand) -> Operand {
    let is_zero = ir.is_zero(right);
    let divisor = ir.binary(BinOp::Or, right, is_zero);
    let result = ir.binary(op, left, divisor);
    let is_quotient = matches!(op, BinOp::Div | BinOp::DivUnsigned);
    let if_zero = if is_quotient { (-1).into() } else { left };
    let correction = ir.binary(BinOp::Mul, if_zero, is_zero);
    ir.binary(BinOp::Or, result, correction)
}

/// The form of an operation that ends in `w`: it works on the low words, and extends the sign of
/// the result.
fn on_words(ir: &mut Builder, op: BinaryOp, mut left: Operand, mut right: Operand) -> Operand {
    if op.is_shift() {
        // The high word must not be shifted into the result, and the count has only five bits.
        left = if op == BinaryOp::Sra {
            ir.sign_extend(left, Width::Word)
        } else {
            ir.zero_extend(left, Width::Word)
        };
        right = ir.binary(BinOp::And, right, 0b1_1111);
    } else if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
        left = ir.sign_extend(left, Width::Word);
        right = ir.sign_extend(right, Width::Word);
    } else if op.is_division() {
        left = ir.zero_extend(left, Width::Word);
        right = ir.zero_extend(right, Width::Word);
    }
    let result = arithmetic(ir, op, left, right);
    ir.sign_extend(result, Width::Word)
}

/// What an atomic memory operation writes, when it has read `old`, with its sign extended.
fn amo_result(
    ir: &mut Builder,
    op: AmoOp,
    width: Width,
    old: Operand,
    operand: Operand,
) -> Operand {
    let op = match op {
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
    // Sign extension keeps the order of unsigned words too, so it serves every comparison.
    let operand = ir.sign_extend(operand, width);
    ir.binary(op, old, operand)
}
