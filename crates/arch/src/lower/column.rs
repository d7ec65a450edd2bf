//! Lowers one column of assembly.

use crate::ir::{Builder, SharedNames};
use crate::{Arch, Line, Thread};
use litmuskit_format::{LineItem, Name, SyntaxError};

/// Some assembly that belongs to no test yet, in the IR.
pub struct LoneColumn {
    /// Its code.
    pub code: Thread,
    /// The name of each location: those that were given, and then any others that it names.
    pub locations: Vec<Name>,
}

/// Lowers some assembly by itself. The `locations` get the first numbers, in their order.
pub fn lower_column(
    arch: Arch,
    lines: &[Line],
    locations: Vec<Name>,
) -> Result<LoneColumn, SyntaxError> {
    let tags = Vec::new();
    let mut names = SharedNames { locations, tags };
    let code = build(arch, lines, &mut names)?.finish()?;
    let locations = names.locations;
    Ok(LoneColumn { code, locations })
}

/// A builder that has been given every line.
pub(super) fn build<'a>(
    arch: Arch,
    lines: &[Line],
    names: &'a mut SharedNames,
) -> Result<Builder<'a>, SyntaxError> {
    let mut ir = Builder::new(names, arch.register_count(), lines.len());
    for (index, line) in lines.iter().enumerate() {
        ir.start_line(index, line.span);
        let lowered = match &line.item {
            LineItem::Label(name) => ir.define(name),
            LineItem::Instruction(instruction) => instruction.operation().lower(&mut ir),
        };
        lowered.map_err(|error| ir.span.error(error))?;
    }
    Ok(ir)
}
