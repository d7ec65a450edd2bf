//! Finds where a C test uses a location through a pointer to another integer type.
//!
//! Each element is one cell, which holds a number in the range of the type that it was written at.
//! That is exact for a read of the same or a narrower type, once the read converts what it gets.
//! Anything else would need the bytes of the cell, and is refused.

use crate::analysis::Values;
use crate::ir::{Loc, Reg, Width};
use crate::{Location, Program, Storage, Type};
use litmuskit_format::{Span, Syntax, SyntaxError, ThreadId};

/// A use of a pointer to an integer type.
pub(crate) struct PointerUse {
    /// The type that it points to.
    pub target: Type,
    /// What is done with it.
    pub action: PointerAction,
    /// The text that does it.
    pub span: Span,
}

impl PointerUse {
    /// The register that must be kept for it.
    pub fn register(&self) -> Option<Reg> {
        match self.action {
            PointerAction::Arithmetic(reg) => Some(reg),
            PointerAction::Read(_) | PointerAction::Write(_) => None,
        }
    }
}

/// What a pointer is used for.
#[derive(Clone, Copy)]
pub(crate) enum PointerAction {
    /// The read at this step.
    Read(usize),
    /// The write at this step.
    Write(usize),
    /// Arithmetic. This register keeps the pointer until the thread ends.
    Arithmetic(Reg),
}

/// Whether two types hold the same numbers, whether or not they are declared.
fn is_same_integer(one: Type, other: Type) -> bool {
    one.width == other.width && one.signed == other.signed
}

/// Checks the `uses` of each thread, and says whether reads must convert their values.
/// `integers` are the locations that the test gives an integer type.
pub(super) fn needs_conversion(
    program: &Program,
    integers: &[Loc],
    uses: &[Vec<PointerUse>],
) -> Result<bool, SyntaxError> {
    if has_one_type(program, integers, uses) {
        return Ok(false);
    }
    let values = Values::of(program);
    let mut converts = false;
    for (thread, thread_uses) in (0..).map(ThreadId).zip(uses) {
        for pointer in thread_uses {
            let addresses = match pointer.action {
                PointerAction::Read(step) | PointerAction::Write(step) => {
                    values.address(thread, step)
                }
                PointerAction::Arithmetic(reg) => values.at_end(Storage::Register(thread, reg)),
            };
            for loc in addresses.locations() {
                let contents = values.at_end(Storage::Memory(loc, 0));
                let holds_addresses = contents.locations().next().is_some();
                let is_pointer = holds_addresses || !integers.contains(&loc);
                converts |= check(&program.locations[loc.index()], is_pointer, pointer)?;
            }
        }
    }
    Ok(converts)
}

/// Whether the test uses no pointer, or else all its pointers and integer locations agree on one
/// type of 32 bits or more. It then does not matter where each pointer points.
fn has_one_type(program: &Program, integers: &[Loc], uses: &[Vec<PointerUse>]) -> bool {
    let mut targets = uses.iter().flatten().map(|pointer| pointer.target);
    let Some(first) = targets.next() else {
        return true;
    };
    let mut location_types = integers.iter().map(|loc| program.locations[loc.index()].ty);
    first.width >= Width::Word
        && targets.all(|ty| is_same_integer(ty, first))
        && location_types.all(|ty| is_same_integer(ty, first))
}

/// Checks one use of a location, and says whether reads must convert. `is_pointer` says whether the
/// location may itself hold a pointer.
fn check(location: &Location, is_pointer: bool, pointer: &PointerUse) -> Result<bool, SyntaxError> {
    if is_same_integer(location.ty, pointer.target) {
        return Ok(false);
    }
    let own = location.ty.width;
    let used = pointer.target.width;
    // Published tests keep a pointer in an `int` in one place, and in an `intptr_t` in another.
    let is_whole = used == own || (is_pointer && used.min(own) >= Width::Word);
    let what = match pointer.action {
        PointerAction::Arithmetic(_) if is_whole || !location.is_array => return Ok(false),
        PointerAction::Arithmetic(_) => "pointer arithmetic in steps",
        _ if is_whole => return Ok(true),
        PointerAction::Read(_) if used < own => return Ok(true),
        PointerAction::Read(_) => "a read",
        PointerAction::Write(_) => "a write",
    };
    let feature = format!(
        "{what} of {} bits on `{}`, whose type has {}",
        used.bits(),
        location.name,
        own.bits()
    );
    Err(pointer.span.error(Syntax::unsupported(feature)))
}
