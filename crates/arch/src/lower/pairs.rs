//! Exclusive and atomic accesses to 128 bits, each of which is lowered to two halves.

use crate::analysis::Values;
use crate::ir::Word;
use crate::{Program, Test};
use litmuskit_format::{LineItem, Span, Syntax, SyntaxError};

/// The tags of the half at the lower address, and of the other.
pub const PAIR_TAGS: [&str; 2] = ["Pair.low", "Pair.high"];

/// The size of such an access, to which it must be aligned.
const PAIR_BYTES: u32 = 16;

/// Where a test first has such an access, if it has one.
pub fn first_wide_pair(test: &Test) -> Option<Span> {
    for line in test.threads.iter().flatten() {
        if let LineItem::Instruction(instruction) = &line.item
            && instruction.operation().is_wide_pair()
        {
            return Some(line.span);
        }
    }
    None
}

/// Refuses such an access unless it is aligned wherever it is inside a location. The simulator
/// would see only that each half is.
pub(super) fn check_alignment(program: &Program) -> Result<(), SyntaxError> {
    let Some(low_tag) = program.tags.iter().position(|tag| tag == PAIR_TAGS[0]) else {
        return Ok(());
    };
    let is_misaligned = |word: &Word| match *word {
        Word::Address(_, offset) => offset % i64::from(PAIR_BYTES) != 0,
        _ => false,
    };
    let values = Values::of(program);
    for (thread, code) in program.thread_ids().zip(&program.threads) {
        for (index, step) in code.steps.iter().enumerate() {
            if !step.op.access().is_some_and(|own| own.tags.has(low_tag)) {
                continue;
            }
            let address = values.address(thread, index);
            let may_be_misaligned = match address.words() {
                Some(words) => words.iter().any(is_misaligned),
                None => address
                    .locations()
                    .any(|loc| program.locations[loc.index()].size() > PAIR_BYTES),
            };
            if may_be_misaligned {
                let feature = "an access to 128 bits that may not be aligned to 16 bytes";
                return Err(step.span.error(Syntax::unsupported(feature)));
            }
        }
    }
    Ok(())
}
