//! The assembly of 64-bit RISC-V.

use litmuskit_emit::LoneThreads;
use litmuskit_format::Syntax;

use super::{Dialect, Rewriter, Rewritten, StackPointer, TableEntry, Words, unknown_callee};
use crate::compiled::library::narrow_atomic;
use crate::compiled::symbols::Reference;
use crate::machine;

pub static RISCV: Dialect = Dialect {
    machine: &machine::RISCV,
    options: &[],
    comment: "#",
    return_instruction: "ret",
    arguments: &[10, 11, 12, 13, 14, 15, 16, 17],
    stack_arguments: 0,
    stack_pointer: StackPointer::General(2),
    rewrite,
    replace_memory: None,
};

fn rewrite(words: Words, rewriter: &mut Rewriter) -> Rewritten {
    let Words { mnemonic, operands } = words;
    if mnemonic == "call" || mnemonic == "tail" {
        let symbol = operands.trim_end_matches("@plt");
        let body = narrow_atomic(symbol).ok_or_else(|| unknown_callee(symbol))?;
        return Ok(Some(if mnemonic == "tail" {
            body + "; ret"
        } else {
            body
        }));
    }
    if let Some((_, from_name)) = operands.split_once('%') {
        return with_relocation(words, from_name, rewriter).map(Some);
    }
    let takes_address = matches!(mnemonic, "la" | "lla");
    if !takes_address && !operands.contains(LoneThreads::LOCATION_PREFIX) {
        return Ok(None);
    }

    // The assembler makes two instructions of each of these.
    let reference = rewriter.symbols.resolve(words.operand(1))?;
    if takes_address {
        return Ok(Some(address_into(words, reference)));
    }
    let data = words.operand(0);
    Ok(Some(format!(
        "{mnemonic} {data},{}({})",
        reference.offset,
        reference.holder()
    )))
}

/// An instruction that gives an address to the register that `words` sets.
fn address_into(words: Words, reference: Reference) -> String {
    format!(
        "addi {},{},{}",
        words.operand(0),
        reference.holder(),
        reference.offset
    )
}

/// Rewrites an instruction that has an operand such as `%hi(x)`. `from_name` is what follows the `%`.
fn with_relocation(
    words: Words,
    from_name: &str,
    rewriter: &mut Rewriter,
) -> Result<String, Syntax> {
    let (relocation, rest) = from_name.split_once('(').unwrap_or_default();
    let (expression, _) = rest.split_once(')').unwrap_or_default();
    let written = format!("%{relocation}({expression})");
    if relocation == "pcrel_lo" {
        // Its operand is the label of the first half, which has given the whole address unless that
        // is in the global offset table.
        let mut entries = rewriter.table_entries.iter();
        return Ok(match entries.find(|entry| entry.label == expression) {
            Some(entry) => address_into(words, entry.reference),
            None => words.replacing(&written, "0"),
        });
    }

    let reference = rewriter.symbols.resolve(expression)?;
    Ok(match relocation {
        "hi" => address_into(
            words,
            Reference {
                offset: 0,
                ..reference
            },
        ),
        "lo" => words.replacing(&written, &reference.offset.to_string()),
        "pcrel_hi" => address_into(words, reference),
        "got_pcrel_hi" => {
            for label in rewriter.labels.drain(..) {
                rewriter.table_entries.push(TableEntry { label, reference });
            }
            String::new()
        }
        _ => {
            return Err(Syntax::unsupported(format!(
                "the relocation `%{relocation}`"
            )));
        }
    })
}
