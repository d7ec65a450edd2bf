//! The assembly of AArch64.

use itertools::Itertools;

use super::{Dialect, Rewriter, Rewritten, StackPointer, Words, is_function, unknown_callee};
use crate::compiled::library::outline_atomic;
use crate::machine;

const STACK_POINTER: &str = "%sp";

pub static AARCH64: Dialect = Dialect {
    machine: &machine::AARCH64,
    options: &[],
    comment: "//",
    return_instruction: "ret",
    arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    stack_arguments: 0,
    stack_pointer: StackPointer::Symbolic(STACK_POINTER),
    rewrite,
    replace_memory: None,
};

/// An address is made in two steps: its page, and then the low 12 bits. Here the first step gives the
/// location's own address, and the second adds the offset in it.
fn rewrite(words: Words, rewriter: &mut Rewriter) -> Rewritten {
    let Words { mnemonic, operands } = words;
    let symbols = rewriter.symbols;
    if mnemonic == "bl" || (mnemonic == "b" && is_function(operands)) {
        let body = outline_atomic(operands, rewriter.body);
        let body = body.ok_or_else(|| unknown_callee(operands))?;
        return Ok(Some(if mnemonic == "b" {
            body + "; ret"
        } else {
            body
        }));
    }

    let to = words.operand(0);
    let after = |marker: &str| {
        let (_, expression) = operands.split_once(marker)?;
        Some(expression.trim_end_matches(']'))
    };
    if after(":got:").is_some() {
        return Ok(Some(String::new()));
    }
    if let Some(expression) = after(":got_lo12:") {
        return Ok(Some(format!(
            "mov {to},{}",
            symbols.resolve(expression)?.holder()
        )));
    }
    if let Some(expression) = after(":lo12:") {
        let offset = symbols.resolve(expression)?.offset.to_string();
        return Ok(Some(
            words.replacing(&format!(":lo12:{expression}"), &offset),
        ));
    }
    if mnemonic == "adrp" || mnemonic == "adr" {
        let reference = symbols.resolve(words.operand(1))?;
        let offset = if mnemonic == "adr" {
            reference.offset
        } else {
            0
        };
        return Ok(Some(format!("add {to},{},{offset}", reference.holder())));
    }
    Ok(with_symbolic_stack_pointer(words))
}

fn with_symbolic_stack_pointer(Words { mnemonic, operands }: Words) -> Option<String> {
    if !operands.contains("sp") {
        return None;
    }
    let renamed = |operand: &str| {
        if operand.trim_matches([' ', '\t', '[', ']', '!']) == "sp" {
            operand.replace("sp", STACK_POINTER)
        } else {
            operand.into()
        }
    };
    Some(format!(
        "{mnemonic} {}",
        operands.split(',').map(renamed).join(",")
    ))
}
