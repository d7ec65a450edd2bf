//! x86-64 machine code, for tests in either syntax.

use super::{BinaryOp, Cc, Fence, Gpr, Kind, Memory, OVERFLOW, Operand, UnaryOp, ZERO};
use crate::encoder::{
    Assembly, Bytes, Conventions, Encoder, Label, Machine, Operands, Primitive, unencodable,
};
use crate::ir::Width;
use iced_x86::{
    Code, Formatter, GasFormatter, IcedError, Instruction, MemoryOperand, Mnemonic, OpKind,
    Register,
};
use itertools::Itertools;
use litmuskit_format::Syntax;
use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

/// The encoder.
pub struct Amd64;

const STACK: Machine = 4;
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
    flags: ZERO.0..OVERFLOW.0 + 1,
    flag_clobbers: &["cc"],
    directives: [&[], &[]],
    cache_line: 64,
    flushes: true,
};

/// The forms of each operation.
static CODES: LazyLock<HashMap<Mnemonic, Vec<Code>>> =
    LazyLock::new(|| Code::values().into_group_map_by(|code| code.mnemonic()));

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i64),
}

impl Encoder for Amd64 {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: Machine) -> String {
        Gpr::new(register, Width::Double).name().into()
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::X86(super::Instruction { kind, .. }) = test else {
            return Err(unencodable(test));
        };
        match kind {
            Kind::Ret => jump(None, names.exit(), out),
            Kind::Jump(cc, label) => jump(*cc, names.label(label), out),
            _ => emit(&choose(kind, names).ok_or_else(|| unencodable(test))?, out),
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        let wide = |number| register(Gpr::new(number, Width::Double));
        let at = |base, offset: i32| address(wide(base), Register::None, 1, offset);
        let lea =
            |to, base, offset| Instruction::with2(Code::Lea_r64_m, wide(to), at(base, offset));
        let past_red_zone = |first, second| {
            vec![
                lea(STACK, STACK, -RED_ZONE),
                first,
                second,
                lea(STACK, STACK, RED_ZONE),
            ]
        };
        let instructions = match primitive {
            Primitive::Constant { to, value } => {
                vec![match (u32::try_from(value), i32::try_from(value)) {
                    (Ok(value), _) => Instruction::with2(
                        Code::Mov_r32_imm32,
                        register(Gpr::new(to, Width::Word)),
                        value,
                    ),
                    (_, Ok(value)) => Instruction::with2(Code::Mov_rm64_imm32, wide(to), value),
                    _ => Instruction::with2(Code::Mov_r64_imm64, wide(to), value),
                }]
            }
            Primitive::Address { to, base, offset } => vec![lea(to, base, offset)],
            Primitive::Add { to, from } => {
                vec![Instruction::with2(Code::Add_rm64_r64, wide(to), wide(from))]
            }
            Primitive::Load { to, base, offset } => {
                vec![Instruction::with2(
                    Code::Mov_r64_rm64,
                    wide(to),
                    at(base, offset),
                )]
            }
            Primitive::Store { from, base, offset } => {
                vec![Instruction::with2(
                    Code::Mov_rm64_r64,
                    at(base, offset),
                    wide(from),
                )]
            }
            Primitive::Branch { test, .. } => vec![Instruction::with2(
                Code::Test_rm64_r64,
                wide(test),
                wide(test),
            )],
            Primitive::ReadFlags(to) => past_red_zone(
                Ok(Instruction::with(Code::Pushfq)),
                Instruction::with1(Code::Pop_r64, wide(to)),
            ),
            Primitive::WriteFlags(from) => past_red_zone(
                Instruction::with1(Code::Push_r64, wide(from)),
                Ok(Instruction::with(Code::Popfq)),
            ),
            Primitive::Flush(base) => vec![Instruction::with1(Code::Clflush_m8, at(base, 0))],
            Primitive::Return => vec![Ok(Instruction::with(Code::Retnq))],
            Primitive::Jump(_) | Primitive::DropReservation(_) => Vec::new(),
        };
        for instruction in instructions {
            emit(
                &instruction.expect("the runner's own operands suit its instructions"),
                out,
            );
        }
        match primitive {
            Primitive::Jump(to) => jump(None, to, out),
            Primitive::Branch { if_zero, to, .. } => jump(
                Some(if if_zero { Cc::Equal } else { Cc::NotEqual }),
                to,
                out,
            ),
            _ => {}
        }
    }
}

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

fn renamed(gpr: Gpr, names: &mut dyn Operands) -> Register {
    register(Gpr {
        number: names.register(gpr.reg()),
        ..gpr
    })
}

fn address(base: Register, index: Register, scale: u8, offset: i32) -> MemoryOperand {
    let size = if base == Register::None {
        4
    } else {
        (offset != 0).into()
    };
    MemoryOperand::with_base_index_scale_displ_size(base, index, scale.into(), offset.into(), size)
}

/// A location is addressed from the instance's register. With 32-bit registers that works as its
/// memory is low.
fn memory(memory: &Memory, names: &mut dyn Operands) -> Option<MemoryOperand> {
    let parts = || {
        memory
            .base
            .map(|base| (base, 1))
            .into_iter()
            .chain(memory.index)
    };
    let width = parts().next().map_or(Width::Double, |(gpr, _)| gpr.width);
    let own = memory
        .symbol
        .as_ref()
        .map(|_| (register(Gpr::new(CONVENTIONS.memory, width)), 1));
    let registers = Vec::from_iter(
        own.into_iter()
            .chain(parts().map(|(gpr, scale)| (renamed(gpr, names), scale))),
    );
    let offset = memory.displacement.checked_add(
        memory
            .symbol
            .as_ref()
            .map_or(0, |name| names.location(name)),
    )?;
    Some(match registers[..] {
        [] => MemoryOperand::with_displ(i64::from(offset) as u64, 8),
        [(base, 1)] => address(base, Register::None, 1, offset),
        [(index, scale)] => address(Register::None, index, scale, offset),
        [(base, _), (index, scale)] => address(base, index, scale, offset),
        _ => return None,
    })
}

fn argument(operand: &Operand, width: Width, names: &mut dyn Operands) -> Option<Argument> {
    let spare = 64 - width.bits();
    Some(match operand {
        Operand::Register(gpr) => Argument::Register(renamed(*gpr, names)),
        Operand::Memory(place) => Argument::Memory(memory(place, names)?),
        Operand::Immediate(value) => Argument::Immediate(value << spare >> spare),
    })
}

/// The machine's instruction for a test's.
fn choose(kind: &Kind, names: &mut dyn Operands) -> Option<Instruction> {
    let (mnemonic, lock, width, mut arguments) = match kind {
        Kind::Nop => return Some(Instruction::with(Code::Nopd)),
        Kind::Pause => return Some(Instruction::with(Code::Pause)),
        Kind::Fence(Fence::Full) => return Some(Instruction::with(Code::Mfence)),
        Kind::Fence(Fence::Store) => return Some(Instruction::with(Code::Sfence)),
        Kind::Fence(Fence::Load) => return Some(Instruction::with(Code::Lfence)),
        Kind::Ret | Kind::Jump(..) => return None,
        Kind::Binary {
            op,
            lock,
            size,
            to,
            from,
        } => {
            if *op == BinaryOp::Cmpxchg {
                // It uses the accumulator without naming it.
                names.register(Gpr::new(0, size.width).reg());
            }
            let arguments = vec![
                argument(to, size.width, names)?,
                argument(from, size.width, names)?,
            ];
            (binary(*op), *lock, size.width, arguments)
        }
        Kind::Unary {
            op,
            lock,
            size,
            operand,
        } => (
            unary(*op),
            *lock,
            size.width,
            vec![argument(operand, size.width, names)?],
        ),
        Kind::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let signed_mnemonic = if *width == Width::Word {
                Mnemonic::Movsxd
            } else {
                Mnemonic::Movsx
            };
            let arguments = vec![
                Argument::Register(renamed(*to, names)),
                argument(from, *width, names)?,
            ];
            (
                if *signed {
                    signed_mnemonic
                } else {
                    Mnemonic::Movzx
                },
                false,
                *width,
                arguments,
            )
        }
    };
    // These take their operands in either order, and the machine has only one.
    let accumulator = Argument::Register(register(Gpr::new(0, width)));
    if matches!(mnemonic, Mnemonic::Xchg | Mnemonic::Test)
        && matches!(arguments[1], Argument::Memory(_))
        || mnemonic == Mnemonic::Xchg && width > Width::Byte && arguments[0] == accumulator
    {
        arguments.reverse();
    }
    let mut instruction = shortest(mnemonic, width, &arguments)?;
    instruction.set_has_lock_prefix(lock);
    Some(instruction)
}

/// Of the machine's forms of an operation, the one that an assembler takes: the shortest that fits
/// the operands.
fn shortest(mnemonic: Mnemonic, width: Width, arguments: &[Argument]) -> Option<Instruction> {
    let has_memory =
        mnemonic != Mnemonic::Lea && arguments.iter().any(|it| matches!(it, Argument::Memory(_)));
    // The short form of `xchg eax,eax` is `nop`, which would not clear the upper half.
    let is_nop = |code| code == Code::Xchg_r32_EAX && arguments[0] == arguments[1];
    let codes = CODES
        .get(&mnemonic)?
        .iter()
        .copied()
        .filter(|code| !is_nop(*code));
    let forms = codes.filter_map(|code| form(code, arguments));
    let forms =
        forms.filter(|form| !has_memory || form.memory_size().size() == width.bytes() as usize);
    let sized = forms.filter_map(|form| Some((encode(&form).ok()?.len(), form)));
    sized
        .min_by_key(|(length, form)| (*length, form.op1_kind() != OpKind::Immediate8to16))
        .map(|(_, form)| form)
}

fn form(code: Code, arguments: &[Argument]) -> Option<Instruction> {
    use Argument::{Immediate, Memory, Register};
    let instruction = match *arguments {
        [Register(a)] => Instruction::with1(code, a),
        [Memory(a)] => Instruction::with1(code, a),
        [Register(a), Register(b)] => Instruction::with2(code, a, b),
        [Register(a), Memory(b)] => Instruction::with2(code, a, b),
        [Register(a), Immediate(b)] => Instruction::with2(code, a, b),
        [Memory(a), Register(b)] => Instruction::with2(code, a, b),
        [Memory(a), Immediate(b)] => Instruction::with2(code, a, i32::try_from(b).ok()?),
        _ => return None,
    };
    instruction.ok()
}

fn encode(instruction: &Instruction) -> Result<Bytes, IcedError> {
    let mut encoder = iced_x86::Encoder::new(64);
    encoder.encode(instruction, 0)?;
    let mut bytes = Bytes::from(&encoder.take_buffer()[..]);
    // Prefixes mean the same in any order; this is GNU as's.
    let rank = |byte: &u8| [0x67, 0x66, 0xF0].iter().position(|prefix| prefix == byte);
    let prefixes = bytes.iter().map_while(rank).count();
    bytes[..prefixes].sort_by_key(rank);
    Ok(bytes)
}

fn emit(instruction: &Instruction, out: &mut Assembly) {
    let text = fmt::from_fn(|f| {
        let (mut formatter, mut text) = (GasFormatter::new(), String::new());
        formatter
            .options_mut()
            .set_gas_show_mnemonic_size_suffix(true);
        formatter.format(instruction, &mut text);
        f.write_str(&text)
    });
    out.emit(
        &encode(instruction).expect("a form is chosen by encoding it"),
        text,
    );
}

fn jump(cc: Option<Cc>, to: Label, out: &mut Assembly) {
    let (near, name) = cc.map_or((Code::Jmp_rel32_64, "mp"), |cc| {
        (conditional(cc).0, cc.mnemonic()[0])
    });
    out.jump(to, format_args!("j{name} "), move |distance| {
        let reach = |code| encode(&Instruction::with_branch(code, distance as u64)?);
        reach(near.as_short_branch()).or_else(|_| reach(near)).ok()
    });
}

fn binary(op: BinaryOp) -> Mnemonic {
    match op {
        BinaryOp::Mov => Mnemonic::Mov,
        BinaryOp::Lea => Mnemonic::Lea,
        BinaryOp::Add => Mnemonic::Add,
        BinaryOp::Sub => Mnemonic::Sub,
        BinaryOp::And => Mnemonic::And,
        BinaryOp::Or => Mnemonic::Or,
        BinaryOp::Xor => Mnemonic::Xor,
        BinaryOp::Cmp => Mnemonic::Cmp,
        BinaryOp::Test => Mnemonic::Test,
        BinaryOp::Shl => Mnemonic::Shl,
        BinaryOp::Shr => Mnemonic::Shr,
        BinaryOp::Sar => Mnemonic::Sar,
        BinaryOp::Xchg => Mnemonic::Xchg,
        BinaryOp::Xadd => Mnemonic::Xadd,
        BinaryOp::Cmpxchg => Mnemonic::Cmpxchg,
        BinaryOp::Cmov(cc) => conditional(cc).1,
    }
}

fn unary(op: UnaryOp) -> Mnemonic {
    match op {
        UnaryOp::Inc => Mnemonic::Inc,
        UnaryOp::Dec => Mnemonic::Dec,
        UnaryOp::Neg => Mnemonic::Neg,
        UnaryOp::Not => Mnemonic::Not,
        UnaryOp::Set(cc) => conditional(cc).2,
    }
}

/// The jump, the move and the `set` on a condition.
fn conditional(cc: Cc) -> (Code, Mnemonic, Mnemonic) {
    match cc {
        Cc::Equal => (Code::Je_rel32_64, Mnemonic::Cmove, Mnemonic::Sete),
        Cc::NotEqual => (Code::Jne_rel32_64, Mnemonic::Cmovne, Mnemonic::Setne),
        Cc::Less => (Code::Jl_rel32_64, Mnemonic::Cmovl, Mnemonic::Setl),
        Cc::LessOrEqual => (Code::Jle_rel32_64, Mnemonic::Cmovle, Mnemonic::Setle),
        Cc::Greater => (Code::Jg_rel32_64, Mnemonic::Cmovg, Mnemonic::Setg),
        Cc::GreaterOrEqual => (Code::Jge_rel32_64, Mnemonic::Cmovge, Mnemonic::Setge),
        Cc::Below => (Code::Jb_rel32_64, Mnemonic::Cmovb, Mnemonic::Setb),
        Cc::BelowOrEqual => (Code::Jbe_rel32_64, Mnemonic::Cmovbe, Mnemonic::Setbe),
        Cc::Above => (Code::Ja_rel32_64, Mnemonic::Cmova, Mnemonic::Seta),
        Cc::AboveOrEqual => (Code::Jae_rel32_64, Mnemonic::Cmovae, Mnemonic::Setae),
        Cc::Sign => (Code::Js_rel32_64, Mnemonic::Cmovs, Mnemonic::Sets),
        Cc::NotSign => (Code::Jns_rel32_64, Mnemonic::Cmovns, Mnemonic::Setns),
        Cc::Overflow => (Code::Jo_rel32_64, Mnemonic::Cmovo, Mnemonic::Seto),
        Cc::NotOverflow => (Code::Jno_rel32_64, Mnemonic::Cmovno, Mnemonic::Setno),
    }
}
