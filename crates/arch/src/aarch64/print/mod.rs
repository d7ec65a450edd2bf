//! Prints AArch64 instructions. Hashes spell a few as no test could, and each is marked here.

mod operand;

use super::{
    AtomicOp, BinaryOp, BitfieldOp, Cond, Extend, Instruction, Operand, Register, SelectOp,
};
use crate::ir::Width;
use crate::risc::text_if;
use crate::vocabulary::Ordering;
use litmuskit_format::Style;
use operand::{upper, x};
use std::fmt::{self, Display, Write};

/// The letter that ends the mnemonic of an access to less than a whole register.
fn size_letter(width: Width) -> &'static str {
    match width {
        Width::Byte => "B",
        Width::Half => "H",
        Width::Word | Width::Double => "",
    }
}

/// The letters of an atomic instruction's ordering.
fn ordering_letters(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Plain => "",
        Ordering::Acquire | Ordering::AcquirePc => "A",
        Ordering::Release => "L",
        Ordering::AcquireRelease => "AL",
    }
}

/// Two registers, with a comma between them.
fn both([first, second]: &[Register; 2]) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{first},{second}"))
}

#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub(super) fn instruction(
    instruction: &Instruction,
    style: Style,
    out: &mut String,
) -> fmt::Result {
    let is_hash = style == Style::Hash;
    match instruction {
        Instruction::Nop => out.write_str("NOP"),
        Instruction::Yield => out.write_str("YIELD"),
        Instruction::Return => out.write_str("RET"),
        Instruction::Barrier(barrier) => write!(out, "{barrier}"),
        Instruction::Branch { cond, label } => match cond {
            Some(cond) => write!(out, "B.{} {label}", upper(cond.name())),
            None => write!(out, "B {label}"),
        },
        Instruction::BranchOnZero {
            negated,
            register,
            bit,
            label,
        } => match bit {
            Some(bit) => write!(
                out,
                "TB{}Z {register},#{bit},{label}",
                text_if(*negated, "N")
            ),
            None => write!(out, "CB{}Z {register},{label}", text_if(*negated, "N")),
        },
        Instruction::Move { to, from } => write!(out, "MOV {to},{from}"),
        Instruction::MoveWide {
            op,
            to,
            value,
            shift,
        } => {
            write!(out, "{} {to},#{value}", upper(op.name()))?;
            match shift {
                // Hashes have two commas here.
                Some(shift) if is_hash => write!(out, ",,LSL #{shift}"),
                Some(shift) => write!(out, ",LSL #{shift}"),
                None => Ok(()),
            }
        }
        Instruction::Binary {
            op,
            flags,
            to,
            left,
            right,
        } => binary(*op, *flags, to, left, right, out),
        Instruction::Extend { extend, to, from } => {
            write!(out, "{} {to},{from}", upper(extend.name()))
        }
        Instruction::MultiplyAdd {
            subtract,
            extend,
            to,
            factors,
            addend,
        } => multiply_add(*subtract, *extend, to, factors, addend, out),
        Instruction::Reverse { op, to, from } => write!(out, "{} {to},{from}", upper(op.name())),
        Instruction::Bitfield {
            op,
            to,
            from,
            rotate,
            top,
        } => {
            let name = upper(op.name());
            // For `SBFM` and `UBFM`, hashes name every register as `X`.
            if is_hash && *op != BitfieldOp::Insert {
                write!(out, "{name} {},{}", x(&to.gpr), x(&from.gpr))?;
            } else {
                write!(out, "{name} {to},{from}")?;
            }
            write!(out, ",#{rotate},#{top}")
        }
        Instruction::Select {
            op,
            to,
            then,
            otherwise,
            cond,
            is_alias,
        } => {
            let has_alias = then == otherwise;
            if has_alias && let Some(shown) = alias_condition(*cond, *is_alias, style) {
                let shown = upper(shown.name());
                match op {
                    SelectOp::Increment if then.is_zero() => {
                        return write!(out, "CSET {to},{shown}");
                    }
                    SelectOp::Increment => return write!(out, "CINC {to},{then},{shown}"),
                    SelectOp::Invert if then.is_zero() => return write!(out, "CSETM {to},{shown}"),
                    _ => {}
                }
            }
            let name = upper(op.name());
            write!(out, "{name} {to},{then},{otherwise},{}", upper(cond.name()))
        }
        Instruction::ConditionalCompare {
            negated,
            left,
            right,
            otherwise,
            cond,
        } => {
            let name = if *negated { "CCMN" } else { "CCMP" };
            write!(
                out,
                "{name} {left},{right},#{otherwise},{}",
                upper(cond.name())
            )
        }
        Instruction::CountLeadingZeros { to, from } => write!(out, "CLZ {to},{from}"),
        Instruction::Extract {
            to,
            high,
            low,
            lowest,
        } => write!(out, "EXTR {to},{high},{low},#{lowest}"),
        Instruction::ClearExclusive => out.write_str("CLREX"),
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            is_ldur,
        } => {
            let address = address.text(style);
            // For `LDUR`, hashes name the register as `X`, and have a space after it.
            if is_hash && *is_ldur {
                return write!(out, "LDUR {}, {address}", x(&to.gpr));
            }
            let stem = match ordering {
                Ordering::Plain if *is_ldur => "LDUR",
                Ordering::Plain => "LDR",
                Ordering::AcquirePc if instruction.is_unscaled_ordered() => "LDAPUR",
                Ordering::AcquirePc => "LDAPR",
                _ => "LDAR",
            };
            let size = match width {
                Width::Word if *signed => "W",
                _ => size_letter(*width),
            };
            out.extend([stem, text_if(*signed, "S"), size]);
            write!(out, " {to},{address}")
        }
        Instruction::Store {
            ordering,
            width,
            from,
            address,
        } => {
            let release = text_if(ordering.releases(), "L");
            let unscaled = text_if(instruction.is_unscaled_ordered(), "U");
            out.extend(["ST", release, unscaled, "R", size_letter(*width)]);
            write!(out, " {from},{}", address.text(style))
        }
        Instruction::LoadLimited { width, to, base } => {
            write!(out, "LDLAR{} {to},[{}]", size_letter(*width), x(base))
        }
        Instruction::StoreLimited { width, from, base } => {
            write!(out, "STLLR{} {from},[{}]", size_letter(*width), x(base))
        }
        Instruction::LoadPair {
            signed,
            non_temporal,
            to,
            address,
        } => {
            let stem = if *non_temporal { "LDNP" } else { "LDP" };
            out.extend([stem, text_if(*signed, "SW")]);
            write!(out, " {},{}", both(to), address.text_for_pair(style))
        }
        Instruction::StorePair {
            non_temporal,
            from,
            address,
        } => {
            let name = if *non_temporal { "STNP" } else { "STP" };
            write!(
                out,
                "{name} {},{}",
                both(from),
                address.text_for_pair(style)
            )
        }
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => {
            let stem = if *acquire { "LDAXR" } else { "LDXR" };
            write!(out, "{stem}{} {to},[{}]", size_letter(*width), x(base))
        }
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => {
            let stem = if *release { "STLXR" } else { "STXR" };
            out.extend([stem, size_letter(*width)]);
            write!(out, " {status},{from},[{}]", x(base))
        }
        Instruction::LoadExclusivePair { acquire, to, base } => {
            let name = if *acquire { "LDAXP" } else { "LDXP" };
            let [mut first, second] = to.clone();
            // Hashes name the first register as `W`.
            if is_hash {
                first.width = Width::Word;
            }
            write!(out, "{name} {first},{second},[{}]", x(base))
        }
        Instruction::StoreExclusivePair {
            release,
            status,
            from,
            base,
        } => {
            let name = if *release { "STLXP" } else { "STXP" };
            write!(out, "{name} {status},{},[{}]", both(from), x(base))
        }
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => {
            out.extend(["CAS", ordering_letters(*ordering), size_letter(*width)]);
            write!(out, " {expected},{new},[{}]", x(base))
        }
        Instruction::CompareSwapPair {
            ordering,
            expected,
            new,
            base,
        } => {
            out.extend(["CASP", ordering_letters(*ordering)]);
            write!(out, " {},{},[{}]", both(expected), both(new), x(base))
        }
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => {
            let prefix = match (op, to) {
                (_, None) => "ST",
                (AtomicOp::Swap, Some(_)) => "",
                (_, Some(_)) => "LD",
            };
            write!(out, "{prefix}{}", upper(op.name()))?;
            out.extend([ordering_letters(*ordering), size_letter(*width)]);
            match to {
                Some(to) => write!(out, " {from},{to},[{}]", x(base)),
                None => write!(out, " {from},[{}]", x(base)),
            }
        }
    }
}

/// Prints arithmetic, under its alias if it is `CMP`, `TST` or `MVN`.
fn binary(
    op: BinaryOp,
    flags: bool,
    to: &Register,
    left: &Register,
    right: &Operand,
    out: &mut String,
) -> fmt::Result {
    let only_sets_flags = flags && to.is_zero();
    let is_extended = matches!(right, Operand::Extended(..));
    match op {
        BinaryOp::Sub if only_sets_flags && !is_extended => write!(out, "CMP {left},{right}"),
        BinaryOp::And if only_sets_flags => write!(out, "TST {left},{right}"),
        BinaryOp::Orn if left.is_zero() => write!(out, "MVN {to},{right}"),
        _ => {
            let suffix = text_if(flags, "S");
            write!(out, "{}{suffix} {to},{left},{right}", upper(op.name()))
        }
    }
}

/// Prints `MADD` or one of its kin, under its alias if it adds nothing.
fn multiply_add(
    subtract: bool,
    extend: Option<Extend>,
    to: &Register,
    factors: &[Register; 2],
    addend: &Register,
    out: &mut String,
) -> fmt::Result {
    let stem = if addend.is_zero() {
        if subtract { "MNEG" } else { "MUL" }
    } else if subtract {
        "MSUB"
    } else {
        "MADD"
    };
    match extend {
        Some(extend) if extend.signed() => out.extend(["S", stem, "L"]),
        Some(_) => out.extend(["U", stem, "L"]),
        None => out.push_str(stem),
    }
    write!(out, " {to},{}", both(factors))?;
    if !addend.is_zero() {
        write!(out, ",{addend}")?;
    }
    Ok(())
}

/// The condition that `CSET` and its kin show for a selection on `cond`, if it is to be printed as
/// one of those. A test has the alias where it was written so, and a hash has it always.
///
/// Hashes were fixed by a table in which the opposite of `GE` is `GT`. An alias goes through that
/// table twice: once when it is read, and once when it is printed.
fn alias_condition(cond: Cond, is_alias: bool, style: Style) -> Option<Cond> {
    match (style, cond) {
        (Style::Source, _) if is_alias => cond.inverse(),
        (Style::Source, _) => None,
        (Style::Hash, Cond::Ge) => Some(Cond::Gt),
        (Style::Hash, Cond::Lt) if is_alias => Some(Cond::Le),
        (Style::Hash, _) => Some(cond.inverse().unwrap_or(cond)),
    }
}
