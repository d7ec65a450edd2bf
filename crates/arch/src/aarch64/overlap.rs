//! The choices of registers for which Arm's manual gives an instruction no one meaning.

use super::{Address, Gpr, Instruction, Offset, Register};
use litmuskit_format::Syntax;
use std::slice;

/// Refuses what the manual calls CONSTRAINED UNPREDICTABLE or UNDEFINED. A processor may trap, skip
/// such an instruction, or give it any value, so no verdict would be true of all of them.
pub(super) fn check(instruction: &Instruction) -> Result<(), Syntax> {
    match instruction {
        Instruction::Load { to, address, .. } => check_write_back(slice::from_ref(to), address),
        Instruction::Store { from, address, .. } => {
            check_write_back(slice::from_ref(from), address)
        }
        Instruction::LoadPair { to, address, .. } => {
            check_loaded_pair(to)?;
            check_write_back(to, address)
        }
        Instruction::StorePair { from, address, .. } => check_write_back(from, address),
        Instruction::LoadExclusivePair { to, .. } => check_loaded_pair(to),
        Instruction::StoreExclusive {
            status, from, base, ..
        } => check_status(status, slice::from_ref(from), base),
        Instruction::StoreExclusivePair {
            status, from, base, ..
        } => check_status(status, from, base),
        Instruction::CompareSwapPair { expected, new, .. } => {
            check_consecutive(expected)?;
            check_consecutive(new)
        }
        _ => Ok(()),
    }
}

/// Refuses `what` an instruction does.
fn unpredictable(what: &str) -> Result<(), Syntax> {
    let feature = format!("{what}, which the architecture leaves unpredictable");
    Err(Syntax::unsupported(feature))
}

fn is_among(gpr: &Gpr, registers: &[Register]) -> bool {
    registers.iter().any(|register| register.gpr == *gpr)
}

fn check_write_back(data: &[Register], address: &Address) -> Result<(), Syntax> {
    let writes_back = matches!(address.offset, Offset::PreIndex(_) | Offset::PostIndex(_));
    if writes_back && is_among(&address.base, data) {
        return unpredictable("writing back to a base register that is also loaded or stored");
    }
    Ok(())
}

fn check_loaded_pair([first, second]: &[Register; 2]) -> Result<(), Syntax> {
    if first.gpr == second.gpr {
        return unpredictable("loading both halves of a pair into one register");
    }
    Ok(())
}

fn check_status(status: &Register, data: &[Register], base: &Gpr) -> Result<(), Syntax> {
    if status.gpr == *base || is_among(&status.gpr, data) {
        return unpredictable(
            "a store-exclusive whose status register is also its base or its data",
        );
    }
    Ok(())
}

/// Checks one of the pairs of `CASP`. Symbolic registers have no numbers yet, but must at least
/// differ.
fn check_consecutive([first, second]: &[Register; 2]) -> Result<(), Syntax> {
    let is_pair = match (&first.gpr, &second.gpr) {
        (Gpr::Number(low), Gpr::Number(high)) => low % 2 == 0 && *high == low + 1,
        (low, high) => low != high,
    };
    if !is_pair {
        return Err(Syntax::invalid(
            "each pair of `CASP` must be an even register and the one after it",
        ));
    }
    Ok(())
}
