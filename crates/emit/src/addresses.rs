//! What a test does with addresses, so that the place of its memory cannot show in a state.
//!
//! To the simulator an address equals no number, and no address in another location. A processor
//! has only numbers. So memory is put where the test's numbers are not, and locations are kept
//! apart if an address of one could be taken for an address of the next.

use std::collections::BTreeSet;
use std::ops::Range;

use litmuskit_arch::analysis::{Possible, Values};
use litmuskit_arch::ir::{BinOp, MemoryAccess, Op, Operand, Width, Word};
use litmuskit_arch::{Compare, Program};
use litmuskit_format::Syntax;

/// Some tests keep pointers in 32-bit registers and locations, so memory lies below 2 GiB if it can.
const LOW_MEMORY: Range<usize> = 0x3A70_0000..0x7FF0_0000;
/// How far from a location an address is still named after it.
pub const REACH: usize = 1 << 20;
/// How far outside its location an address is still nearer to it than to any other, in any layout
/// that keeps them apart.
const NEAR: u64 = 16 << 10;

/// The uses that a test makes of addresses.
#[derive(Debug, Default)]
pub struct Addresses {
    /// Whether it may compare two addresses, or end with one.
    pub are_seen: bool,
    /// Whether it may keep an address in 32 bits, so that its memory must lie below 2 GiB.
    pub need_low_memory: bool,
    /// Whether it may compare an address with anything.
    pub(crate) are_compared: bool,
    /// How many bytes outside its location an address that is seen may be.
    pub(crate) farthest_seen: u64,
    /// The numbers that it names or is known to compute, and that could be addresses.
    numbers: BTreeSet<u64>,
}

/// What one analysis of a program finds.
pub struct Survey {
    pub addresses: Addresses,
    /// The values that its registers and locations may hold.
    pub values: Values,
}

/// Analyses a program, and refuses one whose states would depend on where its memory is.
pub fn survey(program: &Program) -> Result<Survey, Syntax> {
    let mut addresses = Addresses::default();
    let values = Values::watched(program, &mut |op, registers| {
        addresses.note_operation(program, op, registers);
    });
    addresses.note_final_values(program, &values)?;
    addresses.note_written_numbers(program);
    addresses.need_low_memory |= has_narrow_pointer_in_memory(program, &values);
    if addresses.farthest_seen > NEAR {
        return Err(Syntax::unsupported(format!(
            "comparing or showing an address over {NEAR} bytes outside its location, on hardware"
        )));
    }
    Ok(Survey { addresses, values })
}

/// Whether one of the values is an address.
pub fn may_point(possible: &Possible) -> bool {
    possible.locations().next().is_some()
}

/// Whether an address may be in fewer than 64 bits of memory, or be read from there in part.
fn has_narrow_pointer_in_memory(program: &Program, values: &Values) -> bool {
    for location in &program.locations {
        let is_address = |word: &Word| matches!(word, Word::Address(..));
        if location.width < Width::Double && location.initial.iter().any(is_address) {
            return true;
        }
    }
    for (id, thread) in program.thread_ids().zip(&program.threads) {
        for (index, step) in thread.steps.iter().enumerate() {
            if let Op::Load { access, .. } = &step.op
                && is_narrow(access)
                && may_point(values.loaded(id, index))
            {
                return true;
            }
        }
    }
    false
}

fn is_narrow(access: &MemoryAccess) -> bool {
    access.width.is_some_and(|width| width < Width::Double)
}

/// The operand of which an operation keeps only some of the lower bits, if it has one.
fn shortened_operand(op: &Op) -> Option<Operand> {
    match op {
        Op::Binary {
            op: BinOp::ZeroExtend | BinOp::SignExtend,
            left,
            right,
            ..
        } if *right != Operand::from(i64::from(u64::BITS)) => Some(*left),
        Op::Store { access, value, .. } | Op::StoreConditional { access, value, .. } => {
            is_narrow(access).then_some(*value)
        }
        _ => None,
    }
}

impl Addresses {
    /// The places below 2 GiB where `length` bytes of memory can start, out of reach of the test's numbers.
    pub fn low_starts(&self, length: usize) -> impl Iterator<Item = usize> {
        let step = (length + REACH).next_multiple_of(REACH);
        let candidates = LOW_MEMORY.start..LOW_MEMORY.end.saturating_sub(length);
        let is_clear = move |&start: &usize| self.is_clear(start as u64..(start + length) as u64);
        candidates.step_by(step).filter(is_clear)
    }

    /// Whether some addresses are out of reach of the test's numbers.
    pub fn is_clear(&self, memory: Range<u64>) -> bool {
        let reach = REACH as u64;
        let within_reach = memory.start.saturating_sub(reach)..memory.end + reach;
        !self.has_number_in(within_reach)
    }

    pub(crate) fn has_number_in(&self, range: Range<u64>) -> bool {
        self.numbers.range(range).next().is_some()
    }

    /// Notes an operation, given what the registers may hold before it.
    fn note_operation(&mut self, program: &Program, op: &Op, registers: &[Possible]) {
        for operand in op.operands() {
            let possible = Possible::of(operand, registers);
            self.note_numbers(possible.words().unwrap_or_default());
        }
        if let Some(operand) = shortened_operand(op) {
            self.need_low_memory |= may_point(&Possible::of(operand, registers));
        }
        if let Op::Binary {
            op: BinOp::Eq | BinOp::Ne,
            left,
            right,
            ..
        } = *op
        {
            let left = Possible::of(left, registers);
            let right = Possible::of(right, registers);
            self.are_compared |= may_point(&left) || may_point(&right);
            if may_point(&left) && may_point(&right) {
                self.note_seen(program, &left);
                self.note_seen(program, &right);
            }
        }
    }

    /// Notes what the observed places may end with.
    fn note_final_values(&mut self, program: &Program, values: &Values) -> Result<(), Syntax> {
        for slot in &program.slots {
            let last = values.at_end(slot.storage);
            self.note_numbers(last.words().unwrap_or_default());
            if !may_point(last) {
                continue;
            }
            if !slot.fits_address() {
                return Err(Syntax::unsupported(
                    "showing only some bits of a place that may hold an address",
                ));
            }
            self.note_seen(program, last);
        }
        Ok(())
    }

    /// Notes the numbers in the initial memory, the filter and the condition.
    fn note_written_numbers(&mut self, program: &Program) {
        for location in &program.locations {
            self.note_numbers(&location.initial);
        }
        for prop in program.filter.iter().chain([&program.condition]) {
            prop.for_each_atom(&mut |atom| {
                if let Compare::Is(_, word) = atom {
                    self.note_numbers(&[*word]);
                }
            });
        }
    }

    fn note_numbers(&mut self, words: &[Word]) {
        for word in words {
            let Word::Int(number) = *word else {
                continue;
            };
            self.numbers.insert(number as u64);
            // With registers of 32 bits, a negative number is a high address.
            if let Ok(narrow) = i32::try_from(number) {
                self.numbers.insert(u64::from(narrow as u32));
            }
        }
    }

    /// Notes that the addresses among these values may be compared or shown.
    fn note_seen(&mut self, program: &Program, possible: &Possible) {
        self.are_seen = true;
        for word in possible.words().unwrap_or_default() {
            let Word::Address(loc, offset) = *word else {
                continue;
            };
            let size = i64::from(program.locations[loc.index()].size());
            let nearest_byte = offset.clamp(0, (size - 1).max(0));
            self.farthest_seen = self.farthest_seen.max(offset.abs_diff(nearest_byte));
        }
    }
}
