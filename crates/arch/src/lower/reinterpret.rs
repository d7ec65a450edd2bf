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
    pub purpose: Purpose,
    pub span: Span,
}

/// What a pointer is used for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// The read at this step.
    Read(usize),
    /// The write at this step.
    Write(usize),
    /// Arithmetic. This register keeps the pointer until the thread ends.
    Arithmetic(Reg),
}

fn is_same(one: Type, other: Type) -> bool {
    one.width == other.width && one.signed == other.signed
}

/// Checks the uses of each thread, and says whether reads must convert their values.
/// `integers` are the locations that the test gives an integer type.
pub(super) fn needs_conversion(
    program: &Program,
    integers: &[Loc],
    uses: &[(ThreadId, PointerUse)],
) -> Result<bool, SyntaxError> {
    let Some((_, first)) = uses.first() else {
        return Ok(false);
    };
    let is_uniform = first.target.width >= Width::Word
        && uses
            .iter()
            .all(|(_, pointer)| is_same(pointer.target, first.target))
        && integers
            .iter()
            .all(|loc| is_same(program.locations[loc.index()].ty, first.target));
    if is_uniform {
        return Ok(false);
    }
    let values = Values::of(program);
    let mut converts = false;
    for (thread, pointer) in uses {
        let addresses = match pointer.purpose {
            Purpose::Read(step) | Purpose::Write(step) => values.address(*thread, step),
            Purpose::Arithmetic(reg) => values.at_end(Storage::Register(*thread, reg)),
        };
        for loc in addresses.locations() {
            let holds_addresses = values
                .at_end(Storage::Memory(loc, 0))
                .locations()
                .next()
                .is_some();
            let is_pointer = holds_addresses || !integers.contains(&loc);
            converts |= check(&program.locations[loc.index()], is_pointer, pointer)?;
        }
    }
    Ok(converts)
}

/// Checks one use of a location, and says whether reads must convert.
fn check(location: &Location, is_pointer: bool, pointer: &PointerUse) -> Result<bool, SyntaxError> {
    if is_same(location.ty, pointer.target) {
        return Ok(false);
    }
    let own = location.ty.width;
    let used = pointer.target.width;
    // Published tests keep a pointer in an `int` in one place, and in an `intptr_t` in another.
    let is_whole = used == own || is_pointer && used.min(own) >= Width::Word;
    let what = match pointer.purpose {
        Purpose::Arithmetic(_) if is_whole || !location.is_array => return Ok(false),
        Purpose::Arithmetic(_) => "pointer arithmetic in steps",
        _ if is_whole => return Ok(true),
        Purpose::Read(_) if used < own => return Ok(true),
        Purpose::Read(_) => "a read",
        Purpose::Write(_) => "a write",
    };
    let feature = format!(
        "{what} of {} bits on `{}`, whose type has {}",
        used.bits(),
        location.name,
        own.bits()
    );
    Err(pointer.span.error(Syntax::unsupported(feature)))
}
