//! AArch64 machine code: the runner's steps, branches and constants. `word` and `access` have the
//! other instructions.

mod access;
mod fields;
mod word;

use super::{
    Address, BinaryOp, Cond, FLAGS, FLAGS_END, Gpr, Instruction, MoveWideOp, Offset, Operand,
    Register, ZERO,
};
use crate::bit_field::{BitField, sign_extended};
use crate::encoder::{
    Assembly, BranchWhen, CodeLabel, Conventions, Directives, Encoder, MachineRegister, Operands,
    PRIMITIVES_ENCODE, Primitive, rename_registers, unencodable,
};
use crate::ir::Width;
use crate::risc::text_if;
use crate::vocabulary::Ordering;
use fields::{RD, operand_size, rd};
use litmuskit_format::Syntax;

/// The encoder.
pub struct A64;

const SCRATCH: MachineRegister = 17;

/// The constants that `ADD` and `SUB` take without a shift are below this.
const CONSTANT_LIMIT: i32 = 1 << 12;

// The words of instructions, with 0 in every field that varies.
const B: u32 = 0x1400_0000;
const B_COND: u32 = 0x5400_0000;
const CBZ: u32 = 0x3400_0000;
const TBZ: u32 = 0x3600_0000;
const MRS_NZCV: u32 = 0xd53b_4200;
const MSR_NZCV: u32 = 0xd51b_4200;
const DC_CIVAC: u32 = 0xd50b_7e20;

/// The distance of `B`, in words.
const IMM26: BitField = BitField::new(25, 0);
/// The distance of `B.cond` and of `CBZ`, in words.
const IMM19: BitField = BitField::new(23, 5);
/// The distance of `TBZ`, in words.
const IMM14: BitField = BitField::new(18, 5);

static CONVENTIONS: Conventions = Conventions {
    host: "aarch64",
    c_condition: "defined(__aarch64__)",
    call: 0,
    memory: 15,
    frame: 16,
    scratch: SCRATCH,
    // Some systems keep `x18` for themselves.
    pool: &[
        14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
    ],
    fixed: &[],
    preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28],
    flags: FLAGS[0].0..FLAGS_END,
    flag_clobbers: &["cc"],
    directives: Directives {
        opening: &[
            ".arch_extension lse",
            ".arch_extension rcpc",
            ".arch_extension lor",
        ],
        closing: &[],
    },
    cache_line: 64,
    flushes: true,
};

impl Encoder for A64 {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: MachineRegister) -> String {
        format!("x{register}")
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::AArch64(instruction) = test else {
            return Err(unencodable(test));
        };
        if let Instruction::CompareSwapPair { expected, new, .. } = instruction {
            for [low, high] in [expected, new] {
                // The one pair with the zero register starts at `X30`, which tests cannot keep.
                if high.is_zero() {
                    return Err(Syntax::unsupported(
                        "`CASP` on the zero register, on hardware",
                    ));
                }
                names.keep_paired(&low.gpr, &high.gpr);
            }
        }
        let mut instruction = instruction.clone();
        rename_registers(registers(&mut instruction), &ZERO, names);
        match &instruction {
            Instruction::Return => jump(names.exit(), out),
            Instruction::Branch { cond, label } => {
                let target = names.label(label);
                match cond {
                    Some(cond) => branch(*cond, target, out),
                    None => jump(target, out),
                }
            }
            Instruction::BranchOnZero {
                negated,
                register,
                bit,
                label,
            } => {
                branch_on_zero(*negated, register, *bit, names.label(label), out);
            }
            Instruction::Move {
                to,
                from: Operand::Immediate(value, shift),
            } => constant(to, value << shift, out),
            _ => emit(instruction, out).ok_or_else(|| unencodable(test))?,
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        let x = |number| Register::x(Gpr::Number(number));
        let at = |base, offset| Address::new(Gpr::Number(base), offset);
        let add = |to, left, right| Instruction::binary(BinaryOp::Add, x(to), x(left), right);
        match primitive {
            Primitive::Constant { to, value } => constant(&x(to), value, out),
            Primitive::Address { to, base, offset } => {
                let addend = if offset.abs() < CONSTANT_LIMIT {
                    Operand::constant(offset.into())
                } else {
                    constant(&x(SCRATCH), offset.into(), out);
                    Operand::plain(x(SCRATCH))
                };
                emit_own(add(to, base, addend), out);
            }
            Primitive::Add { to, from } => emit_own(add(to, to, Operand::plain(x(from))), out),
            Primitive::Load { to, base, offset } => {
                let address = at(base, offset);
                let load = Instruction::load(Ordering::Plain, Width::Double, x(to), address);
                emit_own(load, out);
            }
            Primitive::Store { from, base, offset } => {
                let address = at(base, offset);
                let store = Instruction::store(Ordering::Plain, Width::Double, x(from), address);
                emit_own(store, out);
            }
            Primitive::Jump(to) => jump(to, out),
            Primitive::Branch { test, when, to } => {
                let negated = when == BranchWhen::NotZero;
                branch_on_zero(negated, &x(test), None, to, out);
            }
            Primitive::ReadFlags(to) => {
                out.word(MRS_NZCV | RD.with(to), format_args!("MRS X{to},NZCV"));
            }
            Primitive::WriteFlags(from) => {
                out.word(MSR_NZCV | RD.with(from), format_args!("MSR NZCV,X{from}"));
            }
            Primitive::Flush(base) => {
                out.word(DC_CIVAC | RD.with(base), format_args!("DC CIVAC,X{base}"));
            }
            Primitive::DropReservation(_) => emit_own(Instruction::ClearExclusive, out),
            Primitive::DrainStreamingStores => {}
            Primitive::Return => emit_own(Instruction::Return, out),
        }
    }
}

/// Every register that an instruction names, with any base last.
fn registers(instruction: &mut Instruction) -> Vec<&mut Gpr> {
    use Instruction::*;
    match instruction {
        Nop | Yield | Return | ClearExclusive | Barrier(_) | Branch { .. } => Vec::new(),
        BranchOnZero { register, .. } => gprs([register]),
        MoveWide { to, .. } => gprs([to]),
        Move { to, from } => with_operand([to], from),
        Binary {
            to, left, right, ..
        } => with_operand([to, left], right),
        Extend { to, from, .. } | Reverse { to, from, .. } | Bitfield { to, from, .. } => {
            gprs([to, from])
        }
        MultiplyAdd {
            to,
            factors: [left, right],
            addend,
            ..
        } => gprs([to, left, right, addend]),
        Select {
            to,
            then,
            otherwise,
            ..
        } => gprs([to, then, otherwise]),
        ConditionalCompare { left, right, .. } => with_operand([left], right),
        CountLeadingZeros { to, from } => gprs([to, from]),
        Extract { to, high, low, .. } => gprs([to, high, low]),
        Load { to, address, .. } => with_address([to], address),
        Store { from, address, .. } => with_address([from], address),
        LoadPair { to, address, .. } => with_address(to, address),
        StorePair { from, address, .. } => with_address(from, address),
        LoadExclusive { to, base, .. } | LoadLimited { to, base, .. } => with_base([to], base),
        StoreLimited { from, base, .. } => with_base([from], base),
        StoreExclusive {
            status, from, base, ..
        } => with_base([status, from], base),
        CompareSwap {
            expected,
            new,
            base,
            ..
        } => with_base([expected, new], base),
        LoadExclusivePair { to, base, .. } => with_base(to, base),
        StoreExclusivePair {
            status,
            from: [low, high],
            base,
            ..
        } => with_base([status, low, high], base),
        CompareSwapPair {
            expected,
            new,
            base,
            ..
        } => with_base(expected.iter_mut().chain(new), base),
        Atomic { from, to, base, .. } => match to {
            Some(to) => with_base([from, to], base),
            None => with_base([from], base),
        },
    }
}

fn gprs<'a>(registers: impl IntoIterator<Item = &'a mut Register>) -> Vec<&'a mut Gpr> {
    registers
        .into_iter()
        .map(|register| &mut register.gpr)
        .collect()
}

/// Some registers, and then that of an operand, if it has one.
fn with_operand<'a>(
    registers: impl IntoIterator<Item = &'a mut Register>,
    operand: &'a mut Operand,
) -> Vec<&'a mut Gpr> {
    let mut all = gprs(registers);
    if let Operand::Shifted(register, ..) | Operand::Extended(register, ..) = operand {
        all.push(&mut register.gpr);
    }
    all
}

/// Some registers, and then a base.
fn with_base<'a>(
    registers: impl IntoIterator<Item = &'a mut Register>,
    base: &'a mut Gpr,
) -> Vec<&'a mut Gpr> {
    let mut all = gprs(registers);
    all.push(base);
    all
}

/// Some registers, and then those of an address.
fn with_address<'a>(
    registers: impl IntoIterator<Item = &'a mut Register>,
    address: &'a mut Address,
) -> Vec<&'a mut Gpr> {
    let mut all = gprs(registers);
    if let Offset::Register(index, ..) = &mut address.offset {
        all.push(&mut index.gpr);
    }
    all.push(&mut address.base);
    all
}

/// Emits an instruction that has no label and is one word long, if the machine has it.
fn emit(mut instruction: Instruction, out: &mut Assembly) -> Option<()> {
    respell(&mut instruction)?;
    let word = word::of(&instruction)?;
    let directive = text_if(instruction.is_unscaled_ordered(), ".arch armv8.4-a; ");
    let instruction = crate::Instruction::from(instruction);
    out.word(word, format_args!("{directive}{instruction}"));
    Some(())
}

/// The same for an instruction that the encoder has made itself.
fn emit_own(instruction: Instruction, out: &mut Assembly) {
    emit(instruction, out).expect(PRIMITIVES_ENCODE);
}

/// Changes what a test may write into the same thing as the machine and its assemblers have it.
fn respell(instruction: &mut Instruction) -> Option<()> {
    match instruction {
        Instruction::Binary {
            op,
            right: Operand::Immediate(value, shift),
            ..
        } => {
            if !matches!(op, BinaryOp::Add | BinaryOp::Sub) {
                // Only those two can shift their constant.
                *value <<= *shift;
                *shift = 0;
            }
            // For these the machine has only the opposite operation, on the opposite constant.
            (*op, *value) = match *op {
                BinaryOp::Add if *value < 0 => (BinaryOp::Sub, value.checked_neg()?),
                BinaryOp::Sub if *value < 0 => (BinaryOp::Add, value.checked_neg()?),
                BinaryOp::Bic => (BinaryOp::And, !*value),
                BinaryOp::Orn => (BinaryOp::Orr, !*value),
                BinaryOp::Eon => (BinaryOp::Eor, !*value),
                _ => return Some(()),
            };
        }
        Instruction::Load {
            address, is_ldur, ..
        } => {
            // The offset decides between `LDR` and `LDUR`, here as in assemblers.
            *is_ldur = false;
            narrow_index(address);
        }
        Instruction::Store { address, .. } => narrow_index(address),
        _ => {}
    }
    Some(())
}

/// Names an extended index by the part of it that is used.
fn narrow_index(address: &mut Address) {
    if let Offset::Register(index, Some(extend), _) = &mut address.offset {
        index.width = extend.width();
    }
}

fn jump(to: CodeLabel, out: &mut Assembly) {
    out.word_jump(to, B, IMM26, "B ");
}

fn branch(cond: Cond, to: CodeLabel, out: &mut Assembly) {
    const COND: BitField = BitField::new(3, 0);
    let word = B_COND | COND.with(cond as u32);
    out.word_jump(to, word, IMM19, format_args!("B.{} ", cond.name()));
}

/// Emits `CBZ`, or `TBZ` if there is a `bit`; `CBNZ` or `TBNZ` if `negated`.
fn branch_on_zero(
    negated: bool,
    register: &Register,
    bit: Option<u8>,
    to: CodeLabel,
    out: &mut Assembly,
) {
    const NEGATED: BitField = BitField::bit(24);
    // The number of the bit is in two parts: its own bit 5, and its bits 4 to 0.
    const B5: BitField = BitField::bit(31);
    const B40: BitField = BitField::new(23, 19);
    let test = NEGATED.with(negated) | rd(register);
    let not = text_if(negated, "N");
    if let Some(bit) = bit {
        let word = TBZ | test | B5.with(bit / 32) | B40.with(bit % 32);
        out.word_jump(to, word, IMM14, format_args!("TB{not}Z {register},#{bit},"));
    } else {
        let word = CBZ | test | operand_size(register);
        out.word_jump(to, word, IMM19, format_args!("CB{not}Z {register},"));
    }
}

/// Sets a register to any number, sixteen bits at a time. The first move fills the rest with zeros,
/// or with ones if the number is negative, so only the parts that differ from that need a move.
fn constant(to: &Register, value: i64, out: &mut Assembly) {
    let is_negative = sign_extended(value, to.width.bits()) < 0;
    let filling = if is_negative { u16::MAX } else { 0 };
    let part_at = |shift: u8| (value >> shift) as u16;
    let all_shifts = (0..to.width.bits() as u8).step_by(16);
    let mut shifts = all_shifts.filter(|&shift| part_at(shift) != filling);
    let mut emit_move = |op, value, shift: u8| {
        let instruction = Instruction::MoveWide {
            op,
            to: to.clone(),
            value,
            shift: (shift != 0).then_some(shift),
        };
        emit_own(instruction, out);
    };
    let first = shifts.next().unwrap_or(0);
    if is_negative {
        emit_move(MoveWideOp::Not, !part_at(first), first);
    } else {
        emit_move(MoveWideOp::Zero, part_at(first), first);
    }
    for shift in shifts {
        emit_move(MoveWideOp::Keep, part_at(shift), shift);
    }
}
