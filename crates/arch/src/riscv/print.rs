//! Prints RISC-V instructions.

use super::instruction::{load_reserve_ordering, store_conditional_ordering};
use super::{BinaryOp, FenceSet, Gpr, Instruction, Operand};
use crate::risc::{register_list, text_if, width_letter};
use crate::vocabulary::Ordering;
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

fn register(gpr: &Gpr) -> impl Display {
    gpr.with_prefix("x")
}

fn registers<const N: usize>(gprs: [&Gpr; N]) -> impl Display {
    register_list("x", gprs)
}

fn ordering_suffix(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Plain => "",
        Ordering::Acquire | Ordering::AcquirePc => ".aq",
        Ordering::Release => ".rl",
        Ordering::AcquireRelease => ".aqrl",
    }
}

impl Display for FenceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for letter in "iorw".chars() {
            if let Some(kind) = Self::of_letter(letter)
                && self.intersection(kind) == kind
            {
                f.write_char(letter)?;
            }
        }
        Ok(())
    }
}

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    let is_hash = style == Style::Hash;
    match instruction {
        Instruction::Nop => out.write_str("nop"),
        Instruction::Pause => out.write_str("pause"),
        Instruction::Return => out.write_str("ret"),
        Instruction::Fence { before, after } => write!(out, "fence {before},{after}"),
        Instruction::FullFence if is_hash => out.write_str("fence rw,rw"),
        Instruction::FullFence => out.write_str("fence"),
        Instruction::FenceTso => out.write_str("fence.tso"),
        Instruction::FenceI => out.write_str("fence.i"),
        Instruction::Jump(label) => write!(out, "j {label}"),
        Instruction::Branch {
            cond,
            left,
            right,
            label,
        } => write!(out, "b{} {},{label}", cond.name(), registers([left, right])),
        Instruction::LoadImmediate { to, value } => write!(out, "li {},{value}", register(to)),
        Instruction::LoadUpper { to, value } => write!(out, "lui {},{value}", register(to)),
        Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        } => {
            let name = op.name();
            let size = text_if(*word, "w");
            let first_two = registers([to, left]);
            match right {
                Operand::Register(right) => {
                    write!(out, "{name}{size} {first_two},{}", register(right))
                }
                Operand::Immediate(value) => match op {
                    BinaryOp::Add if *value == 0 && !word => write!(out, "mv {first_two}"),
                    BinaryOp::Sltu => write!(out, "sltiu {first_two},{value}"),
                    // Hashes have a space before this one mnemonic.
                    BinaryOp::Xor if is_hash => write!(out, " xori {first_two},{value}"),
                    _ => write!(out, "{name}i{size} {first_two},{value}"),
                },
            }
        }
        Instruction::SignExtendWord { to, from } => write!(out, "sext.w {}", registers([to, from])),
        Instruction::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let stem = if *signed { "sext" } else { "zext" };
            write!(
                out,
                "{stem}.{} {}",
                width_letter(*width),
                registers([to, from])
            )
        }
        Instruction::Load {
            width,
            signed,
            ordering,
            to,
            offset,
            base,
        } => {
            let unsigned = text_if(!signed, "u");
            out.extend([
                "l",
                width_letter(*width),
                unsigned,
                ordering_suffix(*ordering),
            ]);
            write!(out, " {},{offset}({})", register(to), register(base))
        }
        Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        } => {
            out.extend(["s", width_letter(*width), ordering_suffix(*ordering)]);
            write!(out, " {},{offset}({})", register(from), register(base))
        }
        // On these two, hashes leave out an ordering that promises nothing.
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => {
            let shown = if is_hash {
                load_reserve_ordering(*ordering)
            } else {
                *ordering
            };
            out.extend(["lr.", width_letter(*width), ordering_suffix(shown)]);
            write!(out, " {},0({})", register(to), register(base))
        }
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => {
            let shown = if is_hash {
                store_conditional_ordering(*ordering)
            } else {
                *ordering
            };
            out.extend(["sc.", width_letter(*width), ordering_suffix(shown)]);
            write!(out, " {},0({})", registers([status, from]), register(base))
        }
        Instruction::Amo {
            op,
            width,
            ordering,
            to,
            from,
            base,
        } => {
            let suffix = ordering_suffix(*ordering);
            out.extend([op.name(), ".", width_letter(*width), suffix]);
            write!(out, " {},({})", registers([to, from]), register(base))
        }
    }
}
