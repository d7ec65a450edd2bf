//! The combinations of operations, operands and prefixes that the machine has.

use crate::ir::Width;
use crate::x86::{Action, BinaryOp, Gpr, Operand, UnaryOp};

/// The error is the rule that an instruction breaks.
type Checked = Result<(), &'static str>;

const NO_CONSTANT: &str = "this instruction takes no constant";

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
        Action::Nop | Action::Pause | Action::Ret | Action::Fence(_) | Action::Jump(..) => {}
    }
    if lock && !is_lockable(action) {
        return Err("`lock` goes only before an instruction that reads, changes and writes memory");
    }
    Ok(())
}

fn check_binary(op: BinaryOp, width: Width, to: &Operand, from: &Operand) -> Checked {
    use BinaryOp::{Cmov, Cmpxchg, Lea, Mov, Xadd, Xchg};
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
    let fits = if width == Width::Double {
        // Only a move to a register has 64 bits of constant. The others extend the sign of 32.
        (op == Mov && !to.is_memory()) || i32::try_from(value).is_ok()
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
    use BinaryOp::{Add, And, Cmpxchg, Or, Sub, Xadd, Xchg, Xor};
    match action {
        Action::Binary { op, to, from, .. } => match op {
            Xchg => to.is_memory() || from.is_memory(),
            Add | Sub | And | Or | Xor | Xadd | Cmpxchg => to.is_memory(),
            _ => false,
        },
        Action::Unary { op, operand, .. } => operand.is_memory() && !matches!(op, UnaryOp::Set(_)),
        _ => false,
    }
}
