//! Prints Power instructions.

use super::instruction::width_letter;
use super::{Address, Gpr, Instruction, Macro, Operand, UnaryOp};
use crate::ir::Width;
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

fn r(gpr: &Gpr) -> impl Display {
    gpr.with_prefix("r")
}

fn when(condition: bool, text: &'static str) -> &'static str {
    if condition { text } else { "" }
}

/// The end of a load's or a store's mnemonic, and its operands.
fn operands(update: bool, data: &Gpr, address: &Address, out: &mut String) -> fmt::Result {
    out.push_str(when(update, "u"));
    match address {
        Address::Displaced(displacement, base) => {
            write!(out, " {},{displacement}({})", r(data), r(base))
        }
        Address::Indexed(base, index) => write!(out, "x {},{},{}", r(data), r(base), r(index)),
    }
}

fn field(field: u8) -> impl Display {
    fmt::from_fn(move |f| {
        if field == 0 {
            Ok(())
        } else {
            write!(f, "cr{field},")
        }
    })
}

pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    // Hashes have odd spacing in places, and do not tell a double word from a word.
    let hash = style == Style::Hash;
    let hashed = |width: Width| {
        if hash && width == Width::Double {
            Width::Word
        } else {
            width
        }
    };
    match instruction {
        Instruction::Nop => out.write_str("nop"),
        Instruction::Return => out.write_str("blr"),
        Instruction::Fence(fence) => out.write_str(fence.name()),
        Instruction::Branch {
            condition: None,
            label,
        } => write!(out, "b {}{label}", when(hash, "  ")),
        Instruction::Branch {
            condition: Some((cond, number)),
            label,
        } => {
            write!(
                out,
                "b{} {}{}{label}",
                cond.name(),
                when(hash, " "),
                field(*number)
            )
        }
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            let width = hashed(*width);
            out.extend([
                "l",
                width_letter(width),
                if *signed {
                    "a"
                } else {
                    when(width != Width::Double, "z")
                },
            ]);
            operands(*update, to, address, out)
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            out.extend(["st", width_letter(hashed(*width))]);
            operands(*update, from, address, out)
        }
        Instruction::LoadReserve {
            width,
            to,
            base,
            index,
        } => {
            write!(
                out,
                "l{}arx {},{},{}",
                width_letter(*width),
                r(to),
                r(base),
                r(index)
            )
        }
        Instruction::StoreConditional {
            width,
            from,
            base,
            index,
        } => {
            write!(
                out,
                "st{}cx. {},{},{}",
                width_letter(*width),
                r(from),
                r(base),
                r(index)
            )
        }
        Instruction::LoadImmediate { shifted, to, value } => {
            write!(out, "li{} {},{value}", when(*shifted, "s"), r(to))
        }
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let space = when(hash && *op == UnaryOp::Extsw, " ");
            write!(
                out,
                "{}{} {},{space}{}",
                op.name(),
                when(*record, "."),
                r(to),
                r(from)
            )
        }
        Instruction::Binary {
            op,
            record,
            to,
            left,
            right,
        } => {
            write!(
                out,
                "{}{} {},{},{}",
                op.name(),
                when(*record, "."),
                r(to),
                r(left),
                r(right)
            )
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            write!(
                out,
                "{}{} {},{},{value}",
                op.name(),
                when(*record, "."),
                r(to),
                r(from)
            )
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
            out.extend([
                if *insert { "rlwimi" } else { "rlwinm" },
                when(*record, "."),
            ]);
            write!(
                out,
                " {},{},{shift},{}{begin},{end}",
                r(to),
                r(from),
                when(hash, " ")
            )
        }
        Instruction::Compare {
            signed,
            width,
            field: number,
            left,
            right,
        } => {
            out.extend(["cmp", when(!signed, "l"), width_letter(*width)]);
            match right {
                Operand::Register(right) => {
                    write!(out, " {}{},{}", field(*number), r(left), r(right))
                }
                Operand::Immediate(value) => write!(out, "i {}{},{value}", field(*number), r(left)),
            }
        }
        Instruction::MoveField { to, from } => write!(out, "mcrf cr{to},cr{from}"),
        Instruction::Macro(Macro::Lock(address)) => write!(out, "LOCK({})", r(address)),
        Instruction::Macro(Macro::Unlock(address)) => write!(out, "UNLOCK({})", r(address)),
        Instruction::Macro(
            call @ (Macro::FetchNoOp {
                to: data,
                index,
                address,
            }
            | Macro::StoreAtomic {
                from: data,
                index,
                address,
            }),
        ) => {
            out.push_str(if matches!(call, Macro::FetchNoOp { .. }) {
                "FNO"
            } else {
                "STA"
            });
            match index {
                Some(index) => write!(out, "X({},{},{})", r(data), r(index), r(address)),
                None => write!(out, "({},{})", r(data), r(address)),
            }
        }
    }
}
