//! x86-64 machine code, for tests in either syntax: the runner's steps, and jumps. `choose` finds
//! the machine's form of any other instruction, and the crate `iced_x86` has the bytes.

mod choose;

use super::instruction::jump_suffix;
use super::{Action, Cond, Gpr, OVERFLOW_FLAG, ZERO_FLAG};
use crate::encoder::{
    Assembly, BranchWhen, Bytes, CodeLabel, Conventions, Directives, Encoder, MachineRegister,
    Operands, PRIMITIVES_ENCODE, Primitive, unencodable,
};
use crate::ir::Width;
use iced_x86::{
    Code, Formatter, GasFormatter, IcedError, Instruction, MemoryOperand, Mnemonic, Register,
};
use litmuskit_format::Syntax;
use std::fmt;

/// The encoder.
pub struct Amd64;

/// `rsp`.
const STACK: MachineRegister = 4;
/// Compiled code may keep data this far below the stack pointer.
const RED_ZONE: i32 = 128;

static CONVENTIONS: Conventions = Conventions {
    host: "x86_64",
    c_condition: "defined(__x86_64__)",
    call: 7,
    // `ah` and its kin cannot be used in one instruction with `r8` and up, so this is one of the
    // old registers.
    memory: 6,
    frame: 8,
    scratch: 9,
    pool: &[10, 11, 2, 1, 0, 3, 12, 13, 14, 15, 5],
    fixed: &[],
    preserved: &[3, 5, 12, 13, 14, 15],
    flags: ZERO_FLAG.0..OVERFLOW_FLAG.0 + 1,
    flag_clobbers: &["cc"],
    directives: Directives {
        opening: &[],
        closing: &[],
    },
    cache_line: 64,
    flushes: true,
};

/// The prefixes for 32-bit addresses, 16-bit operands and `lock`, in the order that GNU as gives
/// them. They mean the same in any order.
const PREFIX_ORDER: [u8; 3] = [0x67, 0x66, 0xf0];

impl Encoder for Amd64 {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: MachineRegister) -> String {
        Gpr::new(register, Width::Double).name().into()
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::X86(instruction) = test else {
            return Err(unencodable(test));
        };
        match &instruction.action {
            Action::Ret => jump(None, names.exit(), out),
            Action::Jump(cond, label) => jump(*cond, names.label(label), out),
            action => {
                let chosen = choose::instruction(action, names).ok_or_else(|| unencodable(test))?;
                emit(&chosen, out);
            }
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        match primitive {
            Primitive::Constant { to, value } => emit_own(constant(to, value), out),
            Primitive::Address { to, base, offset } => add_offset(to, base, offset, out),
            Primitive::Add { to, from } => {
                let add = Instruction::with2(Code::Add_rm64_r64, whole(to), whole(from));
                emit_own(add, out);
            }
            Primitive::Load { to, base, offset } => {
                let load = Instruction::with2(Code::Mov_r64_rm64, whole(to), at(base, offset));
                emit_own(load, out);
            }
            Primitive::Store { from, base, offset } => {
                let store = Instruction::with2(Code::Mov_rm64_r64, at(base, offset), whole(from));
                emit_own(store, out);
            }
            Primitive::Jump(to) => jump(None, to, out),
            Primitive::Branch { test, when, to } => {
                let set_flags = Instruction::with2(Code::Test_rm64_r64, whole(test), whole(test));
                emit_own(set_flags, out);
                let cond = match when {
                    BranchWhen::Zero => Cond::Equal,
                    BranchWhen::NotZero => Cond::NotEqual,
                };
                jump(Some(cond), to, out);
            }
            Primitive::ReadFlags(to) => past_red_zone(out, |out| {
                emit(&Instruction::with(Code::Pushfq), out);
                emit_own(Instruction::with1(Code::Pop_r64, whole(to)), out);
            }),
            Primitive::WriteFlags(from) => past_red_zone(out, |out| {
                emit_own(Instruction::with1(Code::Push_r64, whole(from)), out);
                emit(&Instruction::with(Code::Popfq), out);
            }),
            Primitive::Flush(base) => {
                emit_own(Instruction::with1(Code::Clflush_m8, at(base, 0)), out);
            }
            Primitive::DrainStreamingStores => emit(&Instruction::with(Code::Sfence), out),
            Primitive::Return => emit(&Instruction::with(Code::Retnq), out),
            Primitive::DropReservation(_) => {}
        }
    }
}

/// The shortest move of a constant to a register.
fn constant(to: MachineRegister, value: i64) -> Result<Instruction, IcedError> {
    if let Ok(value) = u32::try_from(value) {
        // Writing the low half clears the high one.
        let low_half = register(Gpr::new(to, Width::Word));
        Instruction::with2(Code::Mov_r32_imm32, low_half, value)
    } else if let Ok(value) = i32::try_from(value) {
        Instruction::with2(Code::Mov_rm64_imm32, whole(to), value)
    } else {
        Instruction::with2(Code::Mov_r64_imm64, whole(to), value)
    }
}

/// `to = base + offset`, by `lea`, which keeps the flags.
fn add_offset(to: MachineRegister, base: MachineRegister, offset: i32, out: &mut Assembly) {
    let lea = Instruction::with2(Code::Lea_r64_m, whole(to), at(base, offset));
    emit_own(lea, out);
}

/// Emits code that uses the stack, with the stack pointer moved below the red zone meanwhile.
fn past_red_zone(out: &mut Assembly, emit_code: impl FnOnce(&mut Assembly)) {
    add_offset(STACK, STACK, -RED_ZONE, out);
    emit_code(out);
    add_offset(STACK, STACK, RED_ZONE, out);
}

/// All 64 bits of a register.
fn whole(number: MachineRegister) -> Register {
    register(Gpr::new(number, Width::Double))
}

/// `offset(base)`.
fn at(base: MachineRegister, offset: i32) -> MemoryOperand {
    memory_operand(whole(base), Register::None, 1, offset)
}

/// A register as `iced_x86` has it. It numbers those of each width in the machine's order.
fn register(gpr: Gpr) -> Register {
    let first = match gpr.width {
        Width::Byte if gpr.high => Register::AH,
        // `ah` to `bh` come between `bl` and `spl`.
        Width::Byte if gpr.number >= 4 => Register::AH,
        Width::Byte => Register::AL,
        Width::Half => Register::AX,
        Width::Word => Register::EAX,
        Width::Double => Register::RAX,
    };
    first + u32::from(gpr.number)
}

/// `offset(base,index,scale)`, where either register may be `Register::None`.
fn memory_operand(base: Register, index: Register, scale: u8, offset: i32) -> MemoryOperand {
    // Without a base, the machine has only offsets of four bytes. With one, a size of 1 lets the
    // encoder take the shortest that fits.
    let offset_size = if base == Register::None {
        4
    } else if offset == 0 {
        0
    } else {
        1
    };
    MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale.into(),
        offset.into(),
        offset_size,
    )
}

/// The bytes of an instruction that is at address 0.
fn encode(instruction: &Instruction) -> Result<Bytes, IcedError> {
    let mut encoder = iced_x86::Encoder::new(64);
    encoder.encode(instruction, 0)?;
    let mut bytes = Bytes::from(&encoder.take_buffer()[..]);
    let rank = |byte: &u8| PREFIX_ORDER.iter().position(|prefix| prefix == byte);
    let prefix_count = bytes.iter().map_while(rank).count();
    bytes[..prefix_count].sort_by_key(rank);
    Ok(bytes)
}

fn emit(instruction: &Instruction, out: &mut Assembly) {
    let text = fmt::from_fn(|f| {
        let mut formatter = GasFormatter::new();
        formatter
            .options_mut()
            .set_gas_show_mnemonic_size_suffix(true);
        let mut text = String::new();
        formatter.format(instruction, &mut text);
        f.write_str(&text)
    });
    let bytes = encode(instruction).expect("a form is chosen by encoding it");
    out.emit(&bytes, text);
}

/// Emits an instruction that the encoder has made itself.
fn emit_own(instruction: Result<Instruction, IcedError>, out: &mut Assembly) {
    emit(&instruction.expect(PRIMITIVES_ENCODE), out);
}

/// Emits a jump, whose distance has one byte if that is enough, and otherwise four.
fn jump(cond: Option<Cond>, to: CodeLabel, out: &mut Assembly) {
    let near = match cond {
        Some(cond) => ConditionalForms::of(cond).jump,
        None => Code::Jmp_rel32_64,
    };
    let text = format_args!("j{} ", jump_suffix(cond));
    out.jump(to, text, move |distance| {
        // The jump is encoded at address 0, so its target is its distance.
        let encode_as = |code| encode(&Instruction::with_branch(code, distance as u64)?);
        match encode_as(near.as_short_branch()) {
            Ok(bytes) => Some(bytes),
            Err(_) => encode_as(near).ok(),
        }
    });
}

/// The machine's three instructions on one condition.
struct ConditionalForms {
    /// The jump whose distance has four bytes.
    jump: Code,
    cmov: Mnemonic,
    set: Mnemonic,
}

impl ConditionalForms {
    fn of(cond: Cond) -> Self {
        let forms = |jump, cmov, set| Self { jump, cmov, set };
        match cond {
            Cond::Equal => forms(Code::Je_rel32_64, Mnemonic::Cmove, Mnemonic::Sete),
            Cond::NotEqual => forms(Code::Jne_rel32_64, Mnemonic::Cmovne, Mnemonic::Setne),
            Cond::Less => forms(Code::Jl_rel32_64, Mnemonic::Cmovl, Mnemonic::Setl),
            Cond::LessOrEqual => forms(Code::Jle_rel32_64, Mnemonic::Cmovle, Mnemonic::Setle),
            Cond::Greater => forms(Code::Jg_rel32_64, Mnemonic::Cmovg, Mnemonic::Setg),
            Cond::GreaterOrEqual => forms(Code::Jge_rel32_64, Mnemonic::Cmovge, Mnemonic::Setge),
            Cond::Below => forms(Code::Jb_rel32_64, Mnemonic::Cmovb, Mnemonic::Setb),
            Cond::BelowOrEqual => forms(Code::Jbe_rel32_64, Mnemonic::Cmovbe, Mnemonic::Setbe),
            Cond::Above => forms(Code::Ja_rel32_64, Mnemonic::Cmova, Mnemonic::Seta),
            Cond::AboveOrEqual => forms(Code::Jae_rel32_64, Mnemonic::Cmovae, Mnemonic::Setae),
            Cond::Sign => forms(Code::Js_rel32_64, Mnemonic::Cmovs, Mnemonic::Sets),
            Cond::NotSign => forms(Code::Jns_rel32_64, Mnemonic::Cmovns, Mnemonic::Setns),
            Cond::Overflow => forms(Code::Jo_rel32_64, Mnemonic::Cmovo, Mnemonic::Seto),
            Cond::NotOverflow => forms(Code::Jno_rel32_64, Mnemonic::Cmovno, Mnemonic::Setno),
        }
    }
}
