//! Prints AArch64 instructions.

use super::{
    Address, AtomicOp, Barrier, BinaryOp, BitfieldOp, Cond, Gpr, Instruction, Offset, Operand,
    Register, SelectOp, ZERO,
};
use crate::ir::Width;
use crate::vocabulary::Ordering;
use litmuskit_format::Style;
use std::fmt::{self, Display, Write};

fn upper(name: &'static str) -> impl Display {
    fmt::from_fn(move |f| {
        name.chars()
            .try_for_each(|letter| f.write_char(letter.to_ascii_uppercase()))
    })
}

fn when(condition: bool, text: &'static str) -> &'static str {
    if condition { text } else { "" }
}

fn x(gpr: &Gpr) -> impl Display {
    Register {
        gpr: gpr.clone(),
        width: Width::Double,
    }
}

fn letter(width: Width) -> &'static str {
    ["B", "H", "", ""][width.bytes().ilog2() as usize]
}

fn suffix(ordering: Ordering, width: Width) -> impl Display {
    fmt::from_fn(move |f| {
        write!(
            f,
            "{}{}{}",
            when(ordering.acquires(), "A"),
            when(ordering.releases(), "L"),
            letter(width)
        )
    })
}

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char(if self.width == Width::Double {
            'X'
        } else {
            'W'
        })?;
        if self.gpr == ZERO {
            f.write_str("ZR")
        } else {
            self.gpr.with_prefix("").fmt(f)
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Immediate(value, 0) => write!(f, "#{value}"),
            Self::Immediate(value, shift) => write!(f, "#{value},LSL #{shift}"),
            Self::Shifted(register, _, 0) => register.fmt(f),
            Self::Shifted(register, shift, count) => {
                write!(f, "{register},{} #{count}", upper(shift.name()))
            }
            Self::Extended(register, extend, None) => {
                write!(f, "{register},{}", upper(extend.name()))
            }
            Self::Extended(register, extend, Some(count)) => {
                write!(f, "{register},{} #{count}", upper(extend.name()))
            }
        }
    }
}

/// Hashes have no comma before a post-index, and for a pair a space before its bracket.
fn address(address: &Address, style: Style, pair: bool) -> impl Display {
    fmt::from_fn(move |f| {
        let base = x(&address.base);
        match &address.offset {
            Offset::Immediate(0) => write!(f, "[{base}]"),
            Offset::Immediate(offset) => write!(f, "[{base},#{offset}]"),
            Offset::PreIndex(offset) => write!(f, "[{base},#{offset}]!"),
            Offset::PostIndex(offset) if style == Style::Hash => {
                write!(f, "{}[{base}]#{offset}", when(pair, " "))
            }
            Offset::PostIndex(offset) => write!(f, "[{base}],#{offset}"),
            Offset::Register(index, None, 0) => write!(f, "[{base},{index}]"),
            Offset::Register(index, Some(extend), 0) => {
                write!(f, "[{base},{index},{}]", upper(extend.name()))
            }
            Offset::Register(index, extend, count) => {
                write!(
                    f,
                    "[{base},{index},{} #{count}]",
                    upper(extend.map_or("lsl", |extend| extend.name()))
                )
            }
        }
    })
}

impl Display for Barrier {
    /// With `{:#}`, as the name of its tag.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if f.alternate() { '.' } else { ' ' };
        match self {
            Self::Memory(option) => write!(f, "DMB{separator}{}", upper(option.name())),
            Self::Synchronization(option) => write!(f, "DSB{separator}{}", upper(option.name())),
            Self::Instruction => f.write_str("ISB"),
        }
    }
}

/// The condition that `CSET` and its kin show, for a selection on `cond`.
///
/// Hashes were fixed by a table in which the opposite of `GE` is `GT`. An alias goes through that
/// table twice: once when it is read, and once when it is printed.
fn alias_condition(cond: Cond, is_alias: bool, style: Style) -> Option<Cond> {
    match (style, cond) {
        (Style::Source, _) => cond.inverse().filter(|_| is_alias),
        (Style::Hash, Cond::Ge) => Some(Cond::Gt),
        (Style::Hash, Cond::Lt) if is_alias => Some(Cond::Le),
        (Style::Hash, _) => Some(cond.inverse().unwrap_or(cond)),
    }
}

/// Writes an instruction that hashes spell as no test could, and says whether it is one.
fn odd_spelling(instruction: &Instruction, out: &mut String) -> Result<bool, fmt::Error> {
    match instruction {
        Instruction::MoveWide {
            op,
            to,
            value,
            shift: Some(shift),
        } => {
            write!(out, "{} {to},#{value},,LSL #{shift}", upper(op.name()))?;
        }
        // These two name every register as `X`.
        Instruction::Bitfield {
            op: op @ (BitfieldOp::Signed | BitfieldOp::Unsigned),
            to,
            from,
            rotate,
            top,
        } => {
            write!(
                out,
                "{} {},{},#{rotate},#{top}",
                upper(op.name()),
                x(&to.gpr),
                x(&from.gpr)
            )?;
        }
        Instruction::Load {
            is_ldur: true,
            to,
            address: at,
            ..
        } => {
            write!(
                out,
                "LDUR {}, {}",
                x(&to.gpr),
                address(at, Style::Hash, false)
            )?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    if style == Style::Hash && odd_spelling(instruction, out)? {
        return Ok(());
    }
    match instruction {
        Instruction::Nop => out.write_str("NOP"),
        Instruction::Yield => out.write_str("YIELD"),
        Instruction::Return => out.write_str("RET"),
        Instruction::Barrier(barrier) => write!(out, "{barrier}"),
        Instruction::Branch { cond: None, label } => write!(out, "B {label}"),
        Instruction::Branch {
            cond: Some(cond),
            label,
        } => write!(out, "B.{} {label}", upper(cond.name())),
        Instruction::BranchOnZero {
            negated,
            register,
            bit,
            label,
        } => match bit {
            Some(bit) => write!(out, "TB{}Z {register},#{bit},{label}", when(*negated, "N")),
            None => write!(out, "CB{}Z {register},{label}", when(*negated, "N")),
        },
        Instruction::Move { to, from } => write!(out, "MOV {to},{from}"),
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => match shift {
            Some(shift) => write!(out, "{} {to},#{value},LSL #{shift}", upper(op.name())),
            None => write!(out, "{} {to},#{value}", upper(op.name())),
        },
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => match (op, *flags && to.gpr == ZERO) {
            (BinaryOp::Sub, true) if !matches!(right, Operand::Extended(..)) => {
                write!(out, "CMP {left},{right}")
            }
            (BinaryOp::And, true) => write!(out, "TST {left},{right}"),
            (BinaryOp::Orn, _) if left.gpr == ZERO => write!(out, "MVN {to},{right}"),
            _ => write!(
                out,
                "{}{} {to},{left},{right}",
                upper(op.name()),
                when(*flags, "S")
            ),
        },
        Instruction::Extend { extend, to, from } => {
            write!(out, "{} {to},{from}", upper(extend.name()))
        }
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors: [left, right],
            addend,
        } => {
            let (sign, long) = extend.map_or(("", ""), |extend| {
                (if extend.signed() { "S" } else { "U" }, "L")
            });
            if addend.gpr == ZERO {
                return write!(
                    out,
                    "{sign}M{}{long} {to},{left},{right}",
                    if *subtract { "NEG" } else { "UL" }
                );
            }
            write!(
                out,
                "{sign}M{}{long} {to},{left},{right},{addend}",
                if *subtract { "SUB" } else { "ADD" }
            )
        }
        Instruction::Reverse { op, to, from } => write!(out, "{} {to},{from}", upper(op.name())),
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => {
            write!(out, "{} {to},{from},#{rotate},#{top}", upper(op.name()))
        }
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            is_alias,
        } => {
            let shown = alias_condition(*cond, *is_alias, style).filter(|_| then == otherwise);
            match (op, shown.map(|cond| upper(cond.name()))) {
                (SelectOp::Increment, Some(cond)) if then.gpr == ZERO => {
                    write!(out, "CSET {to},{cond}")
                }
                (SelectOp::Invert, Some(cond)) if then.gpr == ZERO => {
                    write!(out, "CSETM {to},{cond}")
                }
                (SelectOp::Increment, Some(cond)) => write!(out, "CINC {to},{then},{cond}"),
                _ => write!(
                    out,
                    "{} {to},{then},{otherwise},{}",
                    upper(op.name()),
                    upper(cond.name())
                ),
            }
        }
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address: at,
            is_ldur,
        } => {
            let stem = match ordering {
                Ordering::Plain if *is_ldur => "LDUR",
                Ordering::Plain => "LDR",
                Ordering::AcquirePc if instruction.is_unscaled_ordered() => "LDAPUR",
                Ordering::AcquirePc => "LDAPR",
                _ => "LDAR",
            };
            out.extend([
                stem,
                when(*signed, "S"),
                when(*signed && *width == Width::Word, "W"),
            ]);
            write!(out, "{} {to},{}", letter(*width), address(at, style, false))
        }
        Instruction::Store {
            ordering,
            width,
            from,
            address: at,
        } => {
            out.extend([
                "ST",
                when(ordering.releases(), "L"),
                when(instruction.is_unscaled_ordered(), "U"),
            ]);
            write!(
                out,
                "R{} {from},{}",
                letter(*width),
                address(at, style, false)
            )
        }
        Instruction::LoadPair {
            signed,
            non_temporal,
            to: [first, second],
            address: at,
        } => {
            let at = address(at, style, true);
            write!(
                out,
                "LD{}P{} {first},{second},{at}",
                when(*non_temporal, "N"),
                when(*signed, "SW")
            )
        }
        Instruction::StorePair {
            non_temporal,
            from: [first, second],
            address: at,
        } => {
            write!(
                out,
                "ST{}P {first},{second},{}",
                when(*non_temporal, "N"),
                address(at, style, true)
            )
        }
        Instruction::LoadExclusivePair {
            acquire,
            to: [first, second],
            base,
        } => {
            write!(
                out,
                "LD{}XP {first},{second},[{}]",
                when(*acquire, "A"),
                x(base)
            )
        }
        Instruction::StoreExclusivePair {
            release,
            status,
            from: [first, second],
            base,
        } => {
            write!(
                out,
                "ST{}XP {status},{first},{second},[{}]",
                when(*release, "L"),
                x(base)
            )
        }
        Instruction::CompareSwapPair {
            ordering,
            expected: [a, b],
            new: [c, d],
            base,
        } => {
            write!(
                out,
                "CASP{} {a},{b},{c},{d},[{}]",
                suffix(*ordering, Width::Double),
                x(base)
            )
        }
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => {
            write!(
                out,
                "LD{}XR{} {to},[{}]",
                when(*acquire, "A"),
                letter(*width),
                x(base)
            )
        }
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => {
            write!(
                out,
                "ST{}XR{} {status},{from},[{}]",
                when(*release, "L"),
                letter(*width),
                x(base)
            )
        }
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => {
            write!(
                out,
                "CAS{} {expected},{new},[{}]",
                suffix(*ordering, *width),
                x(base)
            )
        }
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => {
            let (name, suffix, base) = (upper(op.name()), suffix(*ordering, *width), x(base));
            match to {
                Some(to) => write!(
                    out,
                    "{}{name}{suffix} {from},{to},[{base}]",
                    when(*op != AtomicOp::Swap, "LD")
                ),
                None => write!(out, "ST{name}{suffix} {from},[{base}]"),
            }
        }
    }
}
