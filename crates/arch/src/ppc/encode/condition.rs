//! Moves to and from the condition register, three of whose fields belong to the runner's caller.

use super::word::{self, primary};
use super::{accumulate, rotate_double, with_constant};
use crate::encoder::{Assembly, MachineRegister};
use crate::ppc::{
    BinaryOp, ConditionField, DoubleRotation, DoubleRotationOp, ImmediateOp, Instruction, Rotation,
};

/// The condition fields that a function may overwrite, as a mask with `cr0` at the top.
const FREE_FIELDS: u8 = 0b1100_0111;

/// Whether an instruction keeps off the condition fields that a function must restore.
pub fn uses_only_free_fields(instruction: &Instruction) -> bool {
    let used = match *instruction {
        Instruction::Branch {
            condition: Some(condition),
            ..
        }
        | Instruction::ReturnIf(condition) => condition.field.mask(),
        Instruction::Compare { field, .. }
        | Instruction::MoveFromConditions {
            field: Some(field), ..
        } => field.mask(),
        Instruction::MoveField { to, from } => to.mask() | from.mask(),
        Instruction::Select { bit, .. } | Instruction::SetFromBit { bit, .. } => bit.field().mask(),
        Instruction::ConditionLogic {
            to, left, right, ..
        } => to.field().mask() | left.field().mask() | right.field().mask(),
        Instruction::MoveToConditions { fields, .. } => fields,
        _ => 0,
    };
    used & !FREE_FIELDS == 0
}

/// A test's `mfocrf`, or its `mfcr`.
pub fn move_from(to: MachineRegister, field: Option<ConditionField>, out: &mut Assembly) {
    if let Some(field) = field {
        out.word(
            word::mfocrf(to, field),
            format_args!("mfocrf {to},{}", field.mask()),
        );
        return;
    }
    out.word(word::mfcr(to), format_args!("mfcr {to}"));
    // To a test, which cannot have set them, the caller's fields are 0. The mask that clears them
    // wraps round, and so fills the high word.
    let from_cr5_to_cr1 = Rotation {
        shift: 0,
        begin: 20,
        end: 7,
    };
    let word = word::rotate_word(primary::RLWINM, to, to, from_cr5_to_cr1);
    out.word(word, format_args!("rlwinm {to},{to},0,20,7"));
    with_constant(ImmediateOp::Clrldi, to, to, 32, out);
}

/// `mtcrf`, or for one field `mtocrf`, which assemblers make of it.
pub fn move_to(fields: u8, from: MachineRegister, out: &mut Assembly) {
    if fields.is_power_of_two() {
        out.word(
            word::mtocrf(fields, from),
            format_args!("mtocrf {fields},{from}"),
        );
    } else {
        out.word(
            word::mtcrf(fields, from),
            format_args!("mtcrf {fields},{from}"),
        );
    }
}

/// Gives a register the condition register, with the carry bit below it.
pub fn read_flags(to: MachineRegister, out: &mut Assembly) {
    out.word(word::mfcr(to), format_args!("mfcr {to}"));
    accumulate(BinaryOp::Adde, to, to, out);
}

/// The reverse. The carry bit is rotated to the top, from where a doubling carries it out.
pub fn write_flags(from: MachineRegister, out: &mut Assembly) {
    let one_to_the_right = DoubleRotation {
        op: DoubleRotationOp::Rldicl,
        shift: 63,
        edge: 0,
    };
    let record = false;
    rotate_double(record, from, from, one_to_the_right, out);
    move_to(FREE_FIELDS, from, out);
    accumulate(BinaryOp::Addc, from, from, out);
}
