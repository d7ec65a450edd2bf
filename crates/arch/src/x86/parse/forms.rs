//! The combinations of operations, operands and prefixes that the machine has.

use crate::ir::Width;
use crate::x86::{Action, BinaryOp, Gpr, Operand, UnaryOp};

/// The error is the rule that an instruction breaks.
type Checked = Result<(), &'static str>;

const NO_CONSTANT: &str = "this instruction takes no constant";
const NO_BYTES: &str = "this instruction works on 16 bits or more";

/// Refuses the forms that the machine does not have. `lock` says whether there is that prefix.
pub(super) fn check(action: &Action, lock: bool) -> Checked {
    match action {
        Action::Binary {
            op, to, from, size, ..
        } => check_binary(*op, size.width, to, from)?,
        Action::Unary {
            op, size, operand, ..
        } => check_unary(*op, size.width, operand)?,
        Action::Extend {
            signed,
            width,
            to,
            from,
        } => check_extension(*signed, *width, *to, from)?,
        Action::MultiplyByConstant {
            from: Operand::Immediate(_),
            ..
        }
        | Action::Wide {
            operand: Operand::Immediate(_),
            ..
        } => return Err(NO_CONSTANT),
        Action::MultiplyByConstant { size, .. } if size.width == Width::Byte => {
            return Err(NO_BYTES);
        }
        Action::MultiplyByConstant { .. }
        | Action::StreamingStore { .. }
        | Action::CompareExchangePair { .. }
        | Action::Wide { .. }
        | Action::Convert(_)
        | Action::Nop
        | Action::Pause
        | Action::Ret
        | Action::Fence(_)
        | Action::Jump(..) => {}
    }
    if lock && !is_lockable(action) {
        return Err("`lock` goes only before an instruction that reads, changes and writes memory");
    }
    Ok(())
}

fn check_binary(op: BinaryOp, width: Width, to: &Operand, from: &Operand) -> Checked {
    use BinaryOp::{Cmov, Cmpxchg, Imul, Lea, Mov, Xadd, Xchg};
    if matches!(to, Operand::Immediate(_)) {
        return Err("the destination cannot be a constant");
    }
    if to.is_memory() && from.is_memory() {
        return Err("only one operand can be in memory");
    }
    if op == Lea && (!from.is_memory() || width < Width::Word) {
        return Err("`lea` takes an address and a register");
    }
    if matches!(op, Cmov(_)) && (to.is_memory() || width == Width::Byte) {
        return Err("`cmov` moves to a register of 16 bits or more");
    }
    if (op == Imul || op.is_bit_test()) && width == Width::Byte {
        return Err(NO_BYTES);
    }
    if op.is_bit_test() {
        return match from {
            Operand::Immediate(0..=255) | Operand::Register(_) => Ok(()),
            _ => Err("a bit's number is a register, or a constant from 0 to 255"),
        };
    }
    if op.is_shift() {
        return match from {
            Operand::Immediate(0..=255) | Operand::Register(Gpr::CL) => Ok(()),
            _ => Err("a shift's count is `cl`, or a constant from 0 to 255"),
        };
    }
    let Operand::Immediate(value) = *from else {
        return Ok(());
    };
    if matches!(op, Xchg | Xadd | Cmpxchg | Cmov(_)) {
        return Err(NO_CONSTANT);
    }
    // Only a move to a register has 64 bits of constant.
    if width == Width::Double && op == Mov && !to.is_memory() {
        return Ok(());
    }
    check_constant(value, width)
}

/// Checks the constant of arithmetic on `width`. For 64 bits, the machine extends the sign of 32.
pub(super) fn check_constant(value: i64, width: Width) -> Checked {
    let fits = if width == Width::Double {
        i32::try_from(value).is_ok()
    } else {
        let least_signed = -1 << (width.bits() - 1);
        let greatest_unsigned = width.mask() as i64;
        (least_signed..=greatest_unsigned).contains(&value)
    };
    if !fits {
        return Err("the constant does not fit the instruction");
    }
    Ok(())
}

fn check_unary(op: UnaryOp, width: Width, operand: &Operand) -> Checked {
    if matches!(operand, Operand::Immediate(_)) {
        return Err(NO_CONSTANT);
    }
    if matches!(op, UnaryOp::Set(_)) && width != Width::Byte {
        return Err("`set` writes one byte");
    }
    Ok(())
}

/// `width` is that of the source.
fn check_extension(signed: bool, width: Width, to: Gpr, from: &Operand) -> Checked {
    if matches!(from, Operand::Immediate(_)) {
        return Err(NO_CONSTANT);
    }
    let widens = width < to.width;
    let source_agrees = from.register().is_none_or(|gpr| gpr.width == width);
    // There is no need for one, since a plain move of 32 bits clears the rest.
    let zero_extends_word = width == Width::Word && !signed;
    if !widens || !source_agrees || zero_extends_word {
        return Err("the machine has no extension between these sizes");
    }
    Ok(())
}

/// Whether an instruction may have the prefix `lock`.
fn is_lockable(action: &Action) -> bool {
    use BinaryOp::{Adc, Add, And, Btc, Btr, Bts, Cmpxchg, Or, Sbb, Sub, Xadd, Xchg, Xor};
    match action {
        Action::Binary { op, to, from, .. } => match op {
            Xchg => to.is_memory() || from.is_memory(),
            Add | Sub | And | Or | Xor | Xadd | Cmpxchg | Adc | Sbb | Bts | Btr | Btc => {
                to.is_memory()
            }
            _ => false,
        },
        Action::Unary { op, operand, .. } => operand.is_memory() && !matches!(op, UnaryOp::Set(_)),
        Action::CompareExchangePair { .. } => true,
        _ => false,
    }
}
