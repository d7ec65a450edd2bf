//! Power machine code. Registers print as bare numbers, which every assembler takes.

mod access;
mod condition;
mod word;

use super::instruction::{loaded_constant, record_suffix};
use super::{
    BinaryOp, BranchCondition, COUNT, Cond, ConditionField, DoubleRotation, FLAGS_END, Gpr,
    ImmediateOp, Instruction, Operand, Rotation, UnaryOp,
};
use crate::encoder::{
    Assembly, BranchWhen, CodeLabel, Conventions, Directives, Encoder, MachineRegister, Operands,
    Primitive, unencodable,
};
use crate::ir::Width;
use crate::risc::{text_if, width_letter};
use access::{LD, PlainAccess, STD};
use litmuskit_format::Syntax;
use word::{RC, d_form, primary};

/// The encoder.
pub struct Power;

const SCRATCH: MachineRegister = 10;

static CONVENTIONS: Conventions = Conventions {
    host: "powerpc64",
    c_condition: "defined(__powerpc64__) || defined(_ARCH_PPC64)",
    call: 3,
    memory: 12,
    frame: 11,
    scratch: SCRATCH,
    pool: &[
        9, 8, 7, 6, 5, 4, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    ],
    fixed: &[0],
    preserved: &[
        14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    ],
    flags: ConditionField::REGISTERS.start..FLAGS_END,
    flag_clobbers: &["cr0", "cr1", "cr5", "cr6", "cr7", "xer", "ctr"],
    directives: Directives {
        opening: &[".machine \"push\"", ".machine \"any\""],
        closing: &[".machine \"pop\""],
    },
    cache_line: 128,
    flushes: true,
};

impl Encoder for Power {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: MachineRegister) -> String {
        format!("r{register}")
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::Ppc(instruction) = test else {
            return Err(unencodable(test));
        };
        if !condition::uses_only_free_fields(instruction) {
            return Err(Syntax::unsupported(
                "the condition fields cr2 to cr4 on hardware",
            ));
        }
        emit(instruction, names, out).ok_or_else(|| unencodable(test))
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        match primitive {
            Primitive::Constant { to, value } => constant(to, value, out),
            Primitive::Address { to, base, offset } => add_offset(to, base, offset, out),
            Primitive::Add { to, from } => accumulate(BinaryOp::Add, to, from, out),
            Primitive::Load { to, base, offset } => LD.emit_own(to, base, offset, out),
            Primitive::Store { from, base, offset } => STD.emit_own(from, base, offset, out),
            Primitive::Jump(to) => jump(to, out),
            Primitive::Branch { test, when, to } => {
                let field = ConditionField::CR0;
                let fields = word::comparison_fields(Width::Double, field);
                let word = d_form(primary::CMPI, 0, test, 0) | fields;
                out.word(word, format_args!("cmpdi 0,{test},0"));
                let cond = match when {
                    BranchWhen::Zero => Cond::Eq,
                    BranchWhen::NotZero => Cond::Ne,
                };
                branch(BranchCondition { cond, field }, to, out);
            }
            Primitive::ReadFlags(to) => condition::read_flags(to, out),
            Primitive::WriteFlags(from) => condition::write_flags(from, out),
            Primitive::Flush(base) => out.word(word::dcbf(base), format_args!("dcbf 0,{base}")),
            // A conditional store ends the reservation whether or not it succeeds.
            Primitive::DropReservation(base) => {
                let word = word::store_conditional(Width::Double, base, 0, base);
                out.word(word, format_args!("stdcx. {base},0,{base}"));
            }
            Primitive::DrainStreamingStores => {}
            Primitive::Return => out.word(word::blr(), "blr"),
        }
    }
}

/// Emits one of a test's instructions, if the machine has it.
#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
fn emit(instruction: &Instruction, names: &mut dyn Operands, out: &mut Assembly) -> Option<()> {
    match instruction {
        Instruction::Nop => out.word(word::nop(), "nop"),
        Instruction::Return => jump(names.exit(), out),
        Instruction::Fence(fence) => out.word(word::fence(*fence), fence.name()),
        Instruction::Branch { condition, label } => {
            let target = names.label(label);
            match condition {
                Some(condition) => branch(*condition, target, out),
                None => jump(target, out),
            }
        }
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            if *update && to == address.base() {
                return None;
            }
            let to = names.gpr(to);
            PlainAccess::load(*width, *signed).emit(to, address, *update, names, out)?;
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            let from = names.gpr(from);
            PlainAccess::store(*width).emit(from, address, *update, names, out)?;
        }
        Instruction::LoadReserve {
            width,
            to,
            base,
            index,
        } => {
            let [to, base, index] = renamed(names, [to, base, index]);
            let word = word::load_reserve(*width, to, base, index);
            let size = width_letter(*width);
            out.word(word, format_args!("l{size}arx {to},{base},{index}"));
        }
        Instruction::StoreConditional {
            width,
            from,
            base,
            index,
        } => {
            let [from, base, index] = renamed(names, [from, base, index]);
            let word = word::store_conditional(*width, from, base, index);
            let size = width_letter(*width);
            out.word(word, format_args!("st{size}cx. {from},{base},{index}"));
        }
        Instruction::LoadImmediate { shifted, to, value } => {
            constant(names.gpr(to), loaded_constant(*shifted, *value), out);
        }
        Instruction::LoadPrefixed { to, value } => constant(names.gpr(to), *value, out),
        Instruction::Unary {
            op,
            record,
            to,
            from,
        } => {
            let [to, from] = renamed(names, [to, from]);
            let word = word::unary(*op, to, from) | RC.with(*record);
            let dot = record_suffix(*record);
            out.word(word, format_args!("{}{dot} {to},{from}", op.name()));
        }
        Instruction::Binary {
            op,
            record,
            to,
            left,
            right,
        } => {
            let [to, left, right] = renamed(names, [to, left, right]);
            let word = word::binary(*op, to, left, right) | RC.with(*record);
            let dot = record_suffix(*record);
            out.word(word, format_args!("{}{dot} {to},{left},{right}", op.name()));
        }
        Instruction::Immediate {
            op,
            record,
            to,
            from,
            value,
        } => {
            if !op.has_form(*record) {
                return None;
            }
            let [to, from] = renamed(names, [to, from]);
            let word = word::immediate(*op, *record, to, from, *value);
            let dot = record_suffix(*record);
            out.word(word, format_args!("{}{dot} {to},{from},{value}", op.name()));
        }
        Instruction::Rotate {
            insert,
            record,
            to,
            from,
            rotation,
        } => {
            let [to, from] = renamed(names, [to, from]);
            let (opcode, name) = if *insert {
                (primary::RLWIMI, "rlwimi")
            } else {
                (primary::RLWINM, "rlwinm")
            };
            let word = word::rotate_word(opcode, to, from, *rotation) | RC.with(*record);
            let dot = record_suffix(*record);
            let Rotation { shift, begin, end } = rotation;
            let text = format_args!("{name}{dot} {to},{from},{shift},{begin},{end}");
            out.word(word, text);
        }
        Instruction::Compare {
            signed,
            width,
            field,
            left,
            right,
        } => {
            let fields = word::comparison_fields(*width, *field);
            let stem = format_args!("cmp{}{}", text_if(!signed, "l"), width_letter(*width));
            let left = names.gpr(left);
            match right {
                Operand::Register(right) => {
                    let right = names.gpr(right);
                    let word = word::compare(*signed, left, right) | fields;
                    out.word(word, format_args!("{stem} {},{left},{right}", field.0));
                }
                Operand::Immediate(value) => {
                    let word = word::compare_immediate(*signed, left, *value) | fields;
                    out.word(word, format_args!("{stem}i {},{left},{value}", field.0));
                }
            }
        }
        Instruction::MoveField { to, from } => {
            let word = word::mcrf(*to, *from);
            out.word(word, format_args!("mcrf {},{}", to.0, from.0));
        }
        Instruction::ReturnIf(condition) => branch(*condition, names.exit(), out),
        // The runner keeps only general registers while a thread is suspended. So one of those
        // holds the count, which goes to the count register just before each use.
        Instruction::MoveToCount(from) => {
            let [count, from] = renamed(names, [&COUNT, from]);
            let word = word::unary(UnaryOp::Mr, count, from);
            out.word(word, format_args!("mr {count},{from}"));
        }
        Instruction::BranchOnCount { when_zero, label } => {
            let count = names.gpr(&COUNT);
            out.word(word::mtctr(count), format_args!("mtctr {count}"));
            with_constant(ImmediateOp::Addi, count, count, -1, out);
            let word = word::branch_on_count(*when_zero);
            let text = format_args!("bd{}z ", text_if(!when_zero, "n"));
            out.word_jump(names.label(label), word, word::BD, text);
        }
        Instruction::RotateDouble {
            record,
            to,
            from,
            rotation,
        } => {
            let [to, from] = renamed(names, [to, from]);
            rotate_double(*record, to, from, *rotation, out);
        }
        Instruction::MultiplyAdd {
            to,
            factors: [left, right],
            addend,
        } => {
            let [to, left, right, addend] = renamed(names, [to, left, right, addend]);
            let word = word::maddld([to, left, right, addend]);
            out.word(word, format_args!("maddld {to},{left},{right},{addend}"));
        }
        Instruction::Select {
            to,
            then,
            otherwise,
            bit,
        } => {
            let [to, then, otherwise] = renamed(names, [to, then, otherwise]);
            let word = word::isel([to, then, otherwise], *bit);
            out.word(word, format_args!("isel {to},{then},{otherwise},{}", bit.0));
        }
        Instruction::SetFromBit { op, to, bit } => {
            let to = names.gpr(to);
            let word = word::set_from_bit(*op, to, *bit);
            out.word(word, format_args!("{} {to},{}", op.name(), bit.0));
        }
        Instruction::ConditionLogic {
            op,
            to,
            left,
            right,
        } => {
            let word = word::condition_logic(*op, [*to, *left, *right]);
            out.word(
                word,
                format_args!("{} {},{},{}", op.name(), to.0, left.0, right.0),
            );
        }
        Instruction::MoveFromConditions { to, field } => {
            condition::move_from(names.gpr(to), *field, out);
        }
        Instruction::MoveToConditions { fields, from } => {
            condition::move_to(*fields, names.gpr(from), out);
        }
        Instruction::Macro(_) => return None,
    }
    Some(())
}

/// The machine registers that play these registers of a test.
fn renamed<const N: usize>(names: &mut dyn Operands, registers: [&Gpr; N]) -> [MachineRegister; N] {
    registers.map(|gpr| names.gpr(gpr))
}

fn jump(to: CodeLabel, out: &mut Assembly) {
    out.word_jump(to, word::jump(), word::LI, "b ");
}

fn branch(condition: BranchCondition, to: CodeLabel, out: &mut Assembly) {
    let text = format_args!("b{} {},", condition.cond.name(), condition.field.0);
    out.word_jump(to, word::branch(condition), word::BD, text);
}

/// Emits `op to,from,value`, in its form that does not set `cr0`.
fn with_constant(
    op: ImmediateOp,
    to: MachineRegister,
    from: MachineRegister,
    value: i32,
    out: &mut Assembly,
) {
    let record = false;
    let word = word::immediate(op, record, to, from, value);
    out.word(word, format_args!("{} {to},{from},{value}", op.name()));
}

/// Emits `op to,to,from`.
fn accumulate(op: BinaryOp, to: MachineRegister, from: MachineRegister, out: &mut Assembly) {
    let word = word::binary(op, to, to, from);
    out.word(word, format_args!("{} {to},{to},{from}", op.name()));
}

fn rotate_double(
    record: bool,
    to: MachineRegister,
    from: MachineRegister,
    rotation: DoubleRotation,
    out: &mut Assembly,
) {
    let word = word::double_rotation(to, from, rotation) | RC.with(record);
    let DoubleRotation { op, shift, edge } = rotation;
    let dot = record_suffix(record);
    out.word(
        word,
        format_args!("{}{dot} {to},{from},{shift},{edge}", op.name()),
    );
}

/// `to = base + offset`.
fn add_offset(to: MachineRegister, mut base: MachineRegister, offset: i32, out: &mut Assembly) {
    // `addi` takes the low half as a signed number, which the high half must make up for.
    let low = i32::from(offset as i16);
    let high = (offset - low) >> 16;
    if high != 0 {
        // The first sum cannot go in `to`, which may be r0: as a base, that means 0.
        with_constant(ImmediateOp::Addis, SCRATCH, base, high, out);
        base = SCRATCH;
    }
    with_constant(ImmediateOp::Addi, to, base, low, out);
}

/// Sets a register to any number, sixteen bits at a time from the top.
fn constant(to: MachineRegister, value: i64, out: &mut Assembly) {
    // `li` and `lis` are `addi` and `addis` on the base r0.
    if let Ok(value) = i16::try_from(value) {
        let word = d_form(primary::ADDI, to, 0, value.into());
        out.word(word, format_args!("li {to},{value}"));
        return;
    }
    if let Ok(value) = i32::try_from(value) {
        let high = value >> 16;
        let word = d_form(primary::ADDIS, to, 0, high);
        out.word(word, format_args!("lis {to},{high}"));
    } else {
        constant(to, value >> 32, out);
        with_constant(ImmediateOp::Sldi, to, to, 32, out);
        let high = (value >> 16) as u16;
        if high != 0 {
            with_constant(ImmediateOp::Oris, to, to, high.into(), out);
        }
    }
    let low = value as u16;
    if low != 0 {
        with_constant(ImmediateOp::Ori, to, to, low.into(), out);
    }
}
