//! Whether a test of RISC-V means the same with registers of 32 bits.
//!
//! The simulator has registers of 64. The encoder for RV32 refuses each instruction that RV32 lacks, or whose
//! result there is not the lower half of its result on RV64. So the two agree for as long as every register
//! holds a 32-bit number with its sign extended. Only an initial value or arithmetic can give it another.
//!
//! The analysis of values loses track of a counter. One that starts small and takes small steps still fits, since
//! the driver calls a test hung long before it could overflow.

use itertools::iproduct;
use litmuskit_arch::Program;
use litmuskit_arch::analysis::{Possible, Values};
use litmuskit_arch::ir::{BinOp, Op, Word};

use crate::EmitError;
use crate::error::unsupported;

/// The largest step of such a counter, and the largest number in a test that has one.
const SMALL_STEP: u64 = 16;
const SMALL_NUMBER: u64 = 1 << 24;

/// Refuses a program in which some register may need more than 32 bits. One that `mixes_sizes` can put a large
/// number together from small ones.
pub fn check(program: &Program, mixes_sizes: bool) -> Result<(), EmitError> {
    let mut range = NumberRange::default();
    for register in program.threads.iter().flat_map(|thread| &thread.initial) {
        range.note_result(register.word);
    }
    for location in &program.locations {
        range.note_numbers(&location.initial);
    }
    Values::watched(program, &mut |op, registers| {
        range.note_operation(op, registers);
    });
    if range.may_overflow || (range.has_counter && (range.has_large_number || mixes_sizes)) {
        return Err(unsupported(
            "on RV32, a test in which a register may need more than 32 bits",
        ));
    }
    Ok(())
}

/// What has been seen of a program's numbers.
#[derive(Default)]
struct NumberRange {
    may_overflow: bool,
    has_counter: bool,
    has_large_number: bool,
}

impl NumberRange {
    fn note_numbers(&mut self, words: &[Word]) {
        self.has_large_number |= !are_within(words, SMALL_NUMBER);
    }

    /// Notes a value that a register may get.
    fn note_result(&mut self, word: Word) {
        self.may_overflow |= matches!(word, Word::Int(number) if i32::try_from(number).is_err());
        self.note_numbers(&[word]);
    }

    fn note_operation(&mut self, op: &Op, registers: &[Possible]) {
        use BinOp::{Add, Div, Mul, ShiftLeft, ShiftRight, Sub};
        let [left, right] = op
            .operands()
            .map(|operand| Possible::of(operand, registers));
        self.note_numbers(left.words().unwrap_or_default());
        self.note_numbers(right.words().unwrap_or_default());
        let Op::Binary {
            op: op @ (Add | Sub | Mul | Div | ShiftLeft | ShiftRight),
            ..
        } = *op
        else {
            return;
        };
        match (left.words(), right.words()) {
            (Some(left), Some(right)) => {
                for result in
                    iproduct!(left, right).filter_map(|(&one, &other)| op.apply(one, other))
                {
                    self.note_result(result);
                }
            }
            (Some(steps), None) | (None, Some(steps))
                if matches!(op, Add | Sub) && are_within(steps, SMALL_STEP) =>
            {
                self.has_counter = true;
            }
            _ => self.may_overflow = true,
        }
    }
}

/// Whether each number among some words is at most so far from 0.
fn are_within(words: &[Word], distance: u64) -> bool {
    let is_far =
        |word: &Word| matches!(word, Word::Int(number) if number.unsigned_abs() > distance);
    !words.iter().any(is_far)
}
