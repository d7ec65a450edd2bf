//! The assembly of 64-bit Power.

use litmuskit_format::Syntax;

use super::{Dialect, Rewriter, Rewritten, StackPointer, Words, is_function, unknown_callee};
use crate::compiled::symbols::Reference;
use crate::machine;

pub static POWER: Dialect = Dialect {
    machine: &machine::POWER,
    options: &[],
    comment: "#",
    return_instruction: "blr",
    arguments: &[3, 4, 5, 6, 7, 8, 9, 10],
    // The arguments in registers have room there too, after four words for linkage.
    stack_arguments: 96,
    stack_pointer: StackPointer::General(1),
    rewrite,
    replace_memory: None,
};

fn rewrite(words: Words, rewriter: &mut Rewriter) -> Rewritten {
    let Words { mnemonic, operands } = words;
    if mnemonic == "bl" || (mnemonic == "b" && is_function(operands)) {
        return Err(unknown_callee(operands));
    }
    // These set up the table of contents, describe a function, or save and restore the return
    // address. No symbol is looked up through the table here, and no call is followed.
    if operands.contains(".TOC.") || matches!(mnemonic, ".quad" | "mflr" | "mtlr") {
        return Ok(Some(String::new()));
    }
    // Power10's prefixed instructions are the usual ones with a longer constant.
    let is_prefixed = matches!(mnemonic, "pli" | "paddi" | "pla")
        || (mnemonic.starts_with('p') && operands.contains('@'));
    let words = Words {
        mnemonic: if is_prefixed {
            &mnemonic[1..]
        } else {
            mnemonic
        },
        operands,
    };
    match operands.split(',').find(|operand| operand.contains('@')) {
        Some(operand) => with_holder(words, operand.trim(), rewriter).map(Some),
        None => Ok(is_prefixed.then(|| words.replacing("", ""))),
    }
}

/// Rewrites an instruction that has a relocation in some operand. The high half of an address in the
/// table of contents becomes the location's own address, and the low half the offset in it.
fn with_holder(words: Words, operand: &str, rewriter: &Rewriter) -> Result<String, Syntax> {
    let (expression, suffix) = operand.split_once('@').unwrap_or_default();
    let relocation = suffix.split('(').next().unwrap_or_default();
    let to = words.operand(0);
    let address = |own: Reference| format!("addi {to},{},{}", own.holder(), own.offset);
    if let Some(held) = rewriter.symbols.entry(expression) {
        return Ok(if relocation == "toc@ha" {
            String::new()
        } else {
            address(held?)
        });
    }

    let reference = rewriter.symbols.resolve(expression)?;
    let holder = reference.holder();
    let offset = reference.offset;
    Ok(match relocation.to_ascii_lowercase().as_str() {
        "toc@ha" => format!("mr {to},{holder}"),
        "toc@l" => words.replacing(&format!("{expression}@{relocation}"), &offset.to_string()),
        "got@pcrel" => address(reference),
        "pcrel" if matches!(words.mnemonic, "la" | "addi") => address(reference),
        "pcrel" => format!("{} {to},{offset}({holder})", words.mnemonic),
        _ => {
            return Err(Syntax::unsupported(format!(
                "the relocation `@{relocation}`"
            )));
        }
    })
}
