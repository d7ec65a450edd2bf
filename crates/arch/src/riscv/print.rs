//! Prints RISC-V instructions.

use super::instruction::width_letter;
use super::{BinaryOp, FenceSet, Gpr, Instruction, Operand};
use crate::vocabulary::Ordering;
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

fn x(gpr: &Gpr) -> impl Display {
    gpr.with_prefix("x")
}

fn suffix(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Plain => "",
        Ordering::Acquire | Ordering::AcquirePc => ".aq",
        Ordering::Release => ".rl",
        Ordering::AcquireRelease => ".aqrl",
    }
}

/// Hashes leave out the one ordering that promises nothing on an instruction.
fn suffix_unless(ordering: Ordering, idle: Ordering, style: Style) -> &'static str {
    if style == Style::Hash && ordering == idle {
        ""
    } else {
        suffix(ordering)
    }
}

impl Display for FenceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::LETTERS
            .iter()
            .filter(|(_, bit)| self.0 & bit != 0)
            .try_for_each(|(letter, _)| f.write_char(*letter))
    }
}

pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    match instruction {
        Instruction::Nop => out.write_str("nop"),
        Instruction::Return => out.write_str("ret"),
        Instruction::Fence { before, after } => write!(out, "fence {before},{after}"),
        Instruction::FullFence => out.write_str(if style == Style::Hash {
            "fence rw,rw"
        } else {
            "fence"
        }),
        Instruction::FenceTso => out.write_str("fence.tso"),
        Instruction::FenceI => out.write_str("fence.i"),
        Instruction::Jump(label) => write!(out, "j {label}"),
        Instruction::Branch {
            cond,
            left,
            right,
            label,
        } => {
            write!(out, "b{} {},{},{label}", cond.name(), x(left), x(right))
        }
        Instruction::LoadImmediate { to, value } => write!(out, "li {},{value}", x(to)),
        Instruction::LoadUpper { to, value } => write!(out, "lui {},{value}", x(to)),
        Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        } => {
            let (name, w, to, left) = (op.name(), if *word { "w" } else { "" }, x(to), x(left));
            match (op, right) {
                (_, Operand::Register(right)) => write!(out, "{name}{w} {to},{left},{}", x(right)),
                (BinaryOp::Add, Operand::Immediate(0)) if !word => write!(out, "mv {to},{left}"),
                (BinaryOp::Sltu, Operand::Immediate(value)) => {
                    write!(out, "sltiu {to},{left},{value}")
                }
                // Hashes have a space before this one mnemonic.
                (BinaryOp::Xor, Operand::Immediate(value)) if style == Style::Hash => {
                    write!(out, " xori {to},{left},{value}")
                }
                (_, Operand::Immediate(value)) => write!(out, "{name}i{w} {to},{left},{value}"),
            }
        }
        Instruction::SignExtendWord { to, from } => write!(out, "sext.w {},{}", x(to), x(from)),
        Instruction::Load {
            width,
            signed,
            ordering,
            to,
            offset,
            base,
        } => {
            out.extend([
                "l",
                width_letter(*width),
                if *signed { "" } else { "u" },
                suffix(*ordering),
            ]);
            write!(out, " {},{offset}({})", x(to), x(base))
        }
        Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        } => {
            write!(
                out,
                "s{}{} {},{offset}({})",
                width_letter(*width),
                suffix(*ordering),
                x(from),
                x(base)
            )
        }
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => {
            let suffix = suffix_unless(*ordering, Ordering::Release, style);
            write!(
                out,
                "lr.{}{suffix} {},0({})",
                width_letter(*width),
                x(to),
                x(base)
            )
        }
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => {
            let suffix = suffix_unless(*ordering, Ordering::Acquire, style);
            write!(
                out,
                "sc.{}{suffix} {},{},0({})",
                width_letter(*width),
                x(status),
                x(from),
                x(base)
            )
        }
        Instruction::Amo {
            op,
            width,
            ordering,
            to,
            from,
            base,
        } => {
            write!(
                out,
                "{}.{}{} {},{},({})",
                op.name(),
                width_letter(*width),
                suffix(*ordering),
                x(to),
                x(from),
                x(base)
            )
        }
    }
}
