//! Prints Power instructions.

use super::instruction::{extension_letter, record_suffix};
use super::{
    Address, BranchCondition, ConditionField, DoubleRotation, Gpr, Instruction, Macro, Operand,
    Rotation, UnaryOp,
};
use crate::ir::Width;
use crate::risc::{register_list, text_if, width_letter};
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

fn register(gpr: &Gpr) -> impl Display {
    gpr.with_prefix("r")
}

fn registers<const N: usize>(gprs: [&Gpr; N]) -> impl Display {
    register_list("r", gprs)
}

/// A condition field and its comma, or nothing for `cr0`.
fn optional_field(field: ConditionField) -> impl Display {
    fmt::from_fn(move |f| match field {
        ConditionField::CR0 => Ok(()),
        ConditionField(number) => write!(f, "cr{number},"),
    })
}

/// The width that a plain load or store is printed with. Hashes do not tell a double word from a
/// word.
fn printed_width(width: Width, style: Style) -> Width {
    match (style, width) {
        (Style::Hash, Width::Double) => Width::Word,
        _ => width,
    }
}

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    // Hashes have more spaces in some places.
    let hash_space = text_if(style == Style::Hash, " ");
    match instruction {
        Instruction::Nop => out.write_str("nop"),
        Instruction::Return => out.write_str("blr"),
        Instruction::Fence(fence) => out.write_str(fence.name()),
        Instruction::Branch { condition, label } => match *condition {
            None => write!(out, "b {hash_space}{hash_space}{label}"),
            Some(BranchCondition { cond, field }) => {
                let field = optional_field(field);
                write!(out, "b{} {hash_space}{field}{label}", cond.name())
            }
        },
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            let width = printed_width(*width, style);
            let extension = extension_letter(width, *signed);
            out.extend(["l", width_letter(width), extension, text_if(*update, "u")]);
            end_of_access(to, address, out)
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            let width = printed_width(*width, style);
            out.extend(["st", width_letter(width), text_if(*update, "u")]);
            end_of_access(from, address, out)
        }
        Instruction::LoadReserve {
            width,
            to,
            base,
            index,
        } => {
            let operands = registers([to, base, index]);
            write!(out, "l{}arx {operands}", width_letter(*width))
        }
        Instruction::StoreConditional {
            width,
            from,
            base,
            index,
        } => {
            let operands = registers([from, base, index]);
            write!(out, "st{}cx. {operands}", width_letter(*width))
        }
        Instruction::LoadImmediate { shifted, to, value } => {
            write!(out, "li{} {},{value}", text_if(*shifted, "s"), register(to))
        }
        Instruction::LoadPrefixed { to, value } => write!(out, "pli {},{value}", register(to)),
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let space = text_if(*op == UnaryOp::Extsw, hash_space);
            out.extend([op.name(), record_suffix(*record)]);
            write!(out, " {},{space}{}", register(to), register(from))
        }
        Instruction::Binary {
            op,
            record,
            to,
            left,
            right,
        } => {
            out.extend([op.name(), record_suffix(*record)]);
            write!(out, " {}", registers([to, left, right]))
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            out.extend([op.name(), record_suffix(*record)]);
            write!(out, " {},{value}", registers([to, from]))
        }
        Instruction::Rotate {
            insert,
            record,
            to,
            from,
            rotation: Rotation { shift, begin, end },
        } => {
            let name = if *insert { "rlwimi" } else { "rlwinm" };
            out.extend([name, record_suffix(*record)]);
            let operands = registers([to, from]);
            write!(out, " {operands},{shift},{hash_space}{begin},{end}")
        }
        Instruction::Compare {
            signed,
            width,
            field,
            left,
            right,
        } => {
            out.extend(["cmp", text_if(!signed, "l"), width_letter(*width)]);
            let field = optional_field(*field);
            match right {
                Operand::Register(right) => write!(out, " {field}{}", registers([left, right])),
                Operand::Immediate(value) => write!(out, "i {field}{},{value}", register(left)),
            }
        }
        Instruction::MoveField { to, from } => write!(out, "mcrf cr{},cr{}", to.0, from.0),
        Instruction::ReturnIf(BranchCondition { cond, field }) => match *field {
            ConditionField::CR0 => write!(out, "b{}lr", cond.name()),
            ConditionField(number) => write!(out, "b{}lr cr{number}", cond.name()),
        },
        Instruction::MoveToCount(from) => write!(out, "mtctr {}", register(from)),
        Instruction::BranchOnCount { when_zero, label } => {
            write!(out, "bd{}z {label}", text_if(!when_zero, "n"))
        }
        Instruction::RotateDouble {
            record,
            to,
            from,
            rotation: DoubleRotation { op, shift, edge },
        } => {
            out.extend([op.name(), record_suffix(*record)]);
            write!(out, " {},{shift},{edge}", registers([to, from]))
        }
        Instruction::MultiplyAdd {
            to,
            factors: [left, right],
            addend,
        } => write!(out, "maddld {}", registers([to, left, right, addend])),
        Instruction::Select {
            to,
            then,
            otherwise,
            bit,
        } => write!(out, "isel {},{}", registers([to, then, otherwise]), bit.0),
        Instruction::SetFromBit { op, to, bit } => {
            write!(out, "{} {},{}", op.name(), register(to), bit.0)
        }
        Instruction::ConditionLogic {
            op,
            to,
            left,
            right,
        } => write!(out, "{} {},{},{}", op.name(), to.0, left.0, right.0),
        Instruction::MoveFromConditions { to, field } => match field {
            Some(field) => write!(out, "mfocrf {},{}", register(to), field.mask()),
            None => write!(out, "mfcr {}", register(to)),
        },
        Instruction::MoveToConditions { fields, from } => {
            write!(out, "mtcrf {fields},{}", register(from))
        }
        Instruction::Macro(call) => macro_call(call, out),
    }
}

/// Prints the `x` that ends the mnemonic of an indexed load or store, and the operands of any.
fn end_of_access(data: &Gpr, address: &Address, out: &mut String) -> fmt::Result {
    match address {
        Address::Displaced(offset, base) => {
            write!(out, " {},{offset}({})", register(data), register(base))
        }
        Address::Indexed(base, index) => write!(out, "x {}", registers([data, base, index])),
    }
}

fn macro_call(call: &Macro, out: &mut String) -> fmt::Result {
    match call {
        Macro::Lock(address) => write!(out, "LOCK({})", register(address)),
        Macro::Unlock(address) => write!(out, "UNLOCK({})", register(address)),
        Macro::FetchNoOp { to, index, address } => match index {
            Some(index) => write!(out, "FNOX({})", registers([to, index, address])),
            None => write!(out, "FNO({})", registers([to, address])),
        },
        Macro::StoreAtomic {
            from,
            index,
            address,
        } => match index {
            Some(index) => write!(out, "STAX({})", registers([from, index, address])),
            None => write!(out, "STA({})", registers([from, address])),
        },
    }
}
