//! What a test does with addresses, so that the place of its memory cannot show in a state.
//!
//! To the simulator an address equals no number, and no address in another location. A processor
//! has only numbers. So memory is put where the test's numbers are not, and locations are kept
//! apart if an address of one could be taken for an address of the next.

use std::collections::BTreeSet;
use std::ops::Range;

use litmuskit_arch::analysis::{Possible, Values};
use litmuskit_arch::ir::{BinOp, Op, Word};
use litmuskit_arch::{Compare, Program};
use litmuskit_format::Syntax;

/// Tests keep pointers in 32-bit registers and locations, so their memory lies below 2 GiB.
const LOW_MEMORY: Range<usize> = 0x3A70_0000..0x7FF0_0000;
/// How far from a location an address is still named after it.
pub const REACH: usize = 1 << 20;
/// How far outside its location an address is still nearer to it than to any other, in any layout
/// that keeps them apart.
const NEAR: i64 = 16 << 10;

/// The uses that a test makes of addresses.
#[derive(Default)]
pub struct Addresses {
    /// Whether it may compare two addresses, or end with one.
    pub are_seen: bool,
    /// Whether one of those may be so far from its location that it could be in another.
    are_far: bool,
    /// The numbers that it names or is known to compute, and that could be addresses.
    numbers: BTreeSet<usize>,
}

impl Addresses {
    /// Analyses a program, and gives its values too.
    pub fn survey(program: &Program) -> Result<(Addresses, Values), Syntax> {
        let mut addresses = Addresses::default();
        let values = Values::watched(program, &mut |op, registers| {
            addresses.note_operation(program, op, registers)
        });
        for slot in &program.slots {
            let last = values.at_end(slot.storage);
            addresses.note_numbers(last.words().unwrap_or_default());
            if !may_point(last) {
                continue;
            }
            if !slot.fits_address() {
                return Err(Syntax::unsupported(
                    "showing only some bits of a place that may hold an address",
                ));
            }
            addresses.note_seen(program, last);
        }
        for location in &program.locations {
            addresses.note_numbers(&location.initial);
        }
        for prop in program.filter.iter().chain([&program.condition]) {
            prop.for_each_atom(&mut |atom| {
                if let Compare::Is(_, word) = atom {
                    addresses.note_numbers(&[*word]);
                }
            });
        }
        if addresses.are_far {
            let what = format!(
                "comparing or showing an address over {NEAR} bytes outside its location, on hardware"
            );
            return Err(Syntax::unsupported(what));
        }
        Ok((addresses, values))
    }

    fn note_operation(&mut self, program: &Program, op: &Op, registers: &[Possible]) {
        for operand in op.operands() {
            self.note_numbers(Possible::of(operand, registers).words().unwrap_or_default());
        }
        if let Op::Binary {
            op: BinOp::Eq | BinOp::Ne,
            left,
            right,
            ..
        } = *op
        {
            let sides = [left, right].map(|operand| Possible::of(operand, registers));
            if sides.iter().all(may_point) {
                for side in &sides {
                    self.note_seen(program, side);
                }
            }
        }
    }

    fn note_numbers(&mut self, words: &[Word]) {
        for word in words {
            if let Word::Int(number) = *word
                && let Ok(number) = usize::try_from(number)
                && (LOW_MEMORY.start - REACH..LOW_MEMORY.end + REACH).contains(&number)
            {
                self.numbers.insert(number);
            }
        }
    }

    fn note_seen(&mut self, program: &Program, possible: &Possible) {
        self.are_seen = true;
        for word in possible.words().unwrap_or_default() {
            if let Word::Address(loc, offset) = *word {
                let size = i64::from(program.locations[loc.index()].size());
                self.are_far |= !(-NEAR..size + NEAR).contains(&offset);
            }
        }
    }

    /// The places where `length` bytes of memory can start, out of reach of the test's numbers.
    pub fn starts(&self, length: usize) -> impl Iterator<Item = usize> {
        let step = (length + REACH).next_multiple_of(REACH);
        let starts = (LOW_MEMORY.start..LOW_MEMORY.end.saturating_sub(length)).step_by(step);
        starts.filter(move |start| {
            self.numbers
                .range(start - REACH..start + length + REACH)
                .next()
                .is_none()
        })
    }
}

/// Whether one of the values is an address.
pub fn may_point(possible: &Possible) -> bool {
    possible.locations().next().is_some()
}
