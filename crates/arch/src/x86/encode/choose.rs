//! Chooses the machine's form of a test's instruction. An operation has many forms, for different
//! operands, and several may fit: this takes the one that GNU as would.

use super::{CONVENTIONS, ConditionalForms, encode, memory_operand, register};
use crate::bit_field::sign_extended;
use crate::encoder::Operands;
use crate::ir::Width;
use crate::x86::{
    Action, Address, BinaryOp, Conversion, Fence, Gpr, Operand, ScaledRegister, UnaryOp, WideOp,
};
use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, OpKind, Register};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::LazyLock;

/// The forms of each operation.
static CODES: LazyLock<HashMap<Mnemonic, Vec<Code>>> =
    LazyLock::new(|| Code::values().into_group_map_by(|code| code.mnemonic()));

/// An operand, with the names in it replaced.
#[derive(Clone, Copy, PartialEq)]
enum MachineOperand {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i64),
}

impl MachineOperand {
    /// A test's operand of that width, if the machine can have it.
    fn of(operand: &Operand, width: Width, names: &mut dyn Operands) -> Option<Self> {
        Some(match operand {
            Operand::Register(gpr) => Self::Register(register(renamed(*gpr, names))),
            Operand::Memory(address) => Self::Memory(machine_address(address, names)?),
            Operand::Immediate(value) => Self::Immediate(sign_extended(*value, width.bits())),
        })
    }

    fn is_memory(&self) -> bool {
        matches!(self, Self::Memory(_))
    }
}

/// The same part of the register that plays a test's.
fn renamed(gpr: Gpr, names: &mut dyn Operands) -> Gpr {
    let number = names.register(gpr.reg());
    Gpr { number, ..gpr }
}

/// A test's address, unless its registers are too many or differ in width, or its offset is too
/// large.
fn machine_address(address: &Address, names: &mut dyn Operands) -> Option<MemoryOperand> {
    let mut registers = Vec::new();
    let mut offset = address.displacement;
    if let Some(name) = &address.symbol {
        // A location is addressed from the instance's register, which must be as wide as any other
        // in the address. Its low 32 bits will do, since the runner maps such a test's memory low.
        let first = address.registers().next();
        let width = first.map_or(Width::Double, |first| first.gpr.width);
        if width < Width::Double {
            names.need_low_memory();
        }
        let instance = Gpr::new(CONVENTIONS.memory, width);
        registers.push(ScaledRegister::unscaled(instance));
        offset = offset.checked_add(names.location(name))?;
    }
    for ScaledRegister { gpr, scale } in address.registers() {
        let gpr = renamed(gpr, names);
        registers.push(ScaledRegister { gpr, scale });
    }
    let with_index = |base, index: ScaledRegister| {
        memory_operand(base, register(index.gpr), index.scale, offset)
    };
    match registers[..] {
        [] => Some(MemoryOperand::with_displ(i64::from(offset) as u64, 8)),
        [base] if base.scale == 1 => Some(memory_operand(
            register(base.gpr),
            Register::None,
            1,
            offset,
        )),
        [index] => Some(with_index(Register::None, index)),
        [base, index] if base.gpr.width == index.gpr.width => {
            Some(with_index(register(base.gpr), index))
        }
        _ => None,
    }
}

/// The machine's instruction for a test's that is no jump, if it has one.
pub fn instruction(action: &Action, names: &mut dyn Operands) -> Option<Instruction> {
    match action {
        Action::Nop => Some(Instruction::with(Code::Nopd)),
        Action::Pause => Some(Instruction::with(Code::Pause)),
        Action::Fence(Fence::Full) => Some(Instruction::with(Code::Mfence)),
        Action::Fence(Fence::Store) => Some(Instruction::with(Code::Sfence)),
        Action::Fence(Fence::Load) => Some(Instruction::with(Code::Lfence)),
        Action::Ret | Action::Jump(..) => None,
        Action::Binary {
            op,
            lock,
            size,
            to,
            from,
        } => {
            let mut instruction = binary(*op, size.width, to, from, names)?;
            instruction.set_has_lock_prefix(*lock);
            Some(instruction)
        }
        Action::Unary {
            op,
            lock,
            size,
            operand,
        } => {
            let operand = MachineOperand::of(operand, size.width, names)?;
            let mut instruction = shortest(unary_mnemonic(*op), size.width, &[operand])?;
            instruction.set_has_lock_prefix(*lock);
            Some(instruction)
        }
        Action::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let mnemonic = match width {
                _ if !signed => Mnemonic::Movzx,
                Width::Word => Mnemonic::Movsxd,
                _ => Mnemonic::Movsx,
            };
            let to = MachineOperand::Register(register(renamed(*to, names)));
            let from = MachineOperand::of(from, *width, names)?;
            shortest(mnemonic, *width, &[to, from])
        }
        Action::MultiplyByConstant {
            size,
            to,
            from,
            factor,
        } => {
            let to = MachineOperand::Register(register(renamed(*to, names)));
            let from = MachineOperand::of(from, size.width, names)?;
            let factor = sign_extended((*factor).into(), size.width.bits());
            shortest(
                Mnemonic::Imul,
                size.width,
                &[to, from, MachineOperand::Immediate(factor)],
            )
        }
        Action::StreamingStore { size, to, from } => {
            let to = MachineOperand::of(to, size.width, names)?;
            let from = MachineOperand::Register(register(renamed(*from, names)));
            shortest(Mnemonic::Movnti, size.width, &[to, from])
        }
        // These use registers without naming them, and the runner must know that.
        Action::Wide { op, size, operand } => {
            names.register(Gpr::accumulator(size.width).reg());
            names.register(Gpr::high_half(size.width).reg());
            let operand = MachineOperand::of(operand, size.width, names)?;
            shortest(wide_mnemonic(*op), size.width, &[operand])
        }
        Action::CompareExchangePair { lock, operand } => {
            for gpr in Gpr::EXPECTED_PAIR.into_iter().chain(Gpr::NEW_PAIR) {
                names.register(gpr.reg());
            }
            let operand = MachineOperand::of(operand, Width::Double, names)?;
            let mut instruction = shortest(Mnemonic::Cmpxchg8b, Width::Double, &[operand])?;
            instruction.set_has_lock_prefix(*lock);
            Some(instruction)
        }
        Action::Convert(conversion) => {
            names.register(conversion.source().reg());
            names.register(conversion.destination().reg());
            Some(Instruction::with(conversion_code(*conversion)))
        }
    }
}

fn binary(
    op: BinaryOp,
    width: Width,
    to: &Operand,
    from: &Operand,
    names: &mut dyn Operands,
) -> Option<Instruction> {
    let accumulator = Gpr::accumulator(width);
    if op == BinaryOp::Cmpxchg {
        // It uses the accumulator without naming it, and the runner must know that.
        names.register(accumulator.reg());
    }
    let mut to = MachineOperand::of(to, width, names)?;
    let mut from = MachineOperand::of(from, width, names)?;
    // `xchg` and `test` mean the same with their operands in either order. The machine has memory
    // only first, and its short form of `xchg` has the accumulator only second.
    let needs_memory_first = matches!(op, BinaryOp::Xchg | BinaryOp::Test) && from.is_memory();
    let is_to_accumulator = to == MachineOperand::Register(register(accumulator));
    let has_short_form = op == BinaryOp::Xchg && width > Width::Byte && is_to_accumulator;
    if needs_memory_first || has_short_form {
        std::mem::swap(&mut to, &mut from);
    }
    shortest(binary_mnemonic(op), width, &[to, from])
}

/// Of the machine's forms of an operation, the shortest that fits the operands. `width` is that of
/// the one in memory, if there is one.
fn shortest(mnemonic: Mnemonic, width: Width, operands: &[MachineOperand]) -> Option<Instruction> {
    let accesses_memory =
        mnemonic != Mnemonic::Lea && operands.iter().any(MachineOperand::is_memory);
    let mut best = None;
    let mut best_length = usize::MAX;
    for &code in CODES.get(&mnemonic)? {
        // The short form of `xchg eax,eax` is `nop`, which would not clear the upper half.
        if code == Code::Xchg_r32_EAX && operands[0] == operands[1] {
            continue;
        }
        let Some(form) = with_operands(code, operands) else {
            continue;
        };
        if accesses_memory && form.memory_size().size() != width.bytes() as usize {
            continue;
        }
        let Ok(bytes) = encode(&form) else {
            continue;
        };
        // On 16 bits, the form for the accumulator is as short as that with a constant of one byte.
        // GNU as takes the second.
        let wins_tie = bytes.len() == best_length && form.op1_kind() == OpKind::Immediate8to16;
        if bytes.len() < best_length || wins_tie {
            best = Some(form);
            best_length = bytes.len();
        }
    }
    best
}

/// One form of an operation with these operands, if they are of kinds that it may take.
fn with_operands(code: Code, operands: &[MachineOperand]) -> Option<Instruction> {
    use MachineOperand::{Immediate, Memory, Register};
    // `imul` has forms with one, two and three operands.
    let mut blank = Instruction::new();
    blank.set_code(code);
    if blank.op_count() as usize != operands.len() {
        return None;
    }
    let instruction = match *operands {
        [Register(only)] => Instruction::with1(code, only),
        [Memory(only)] => Instruction::with1(code, only),
        [Register(to), Register(from)] => Instruction::with2(code, to, from),
        [Register(to), Memory(from)] => Instruction::with2(code, to, from),
        [Register(to), Immediate(value)] => Instruction::with2(code, to, value),
        [Memory(to), Register(from)] => Instruction::with2(code, to, from),
        [Memory(to), Immediate(value)] => Instruction::with2(code, to, i32::try_from(value).ok()?),
        [Register(to), Register(from), Immediate(value)] => {
            Instruction::with3(code, to, from, value as i32)
        }
        [Register(to), Memory(from), Immediate(value)] => {
            Instruction::with3(code, to, from, value as i32)
        }
        _ => return None,
    };
    instruction.ok()
}

fn binary_mnemonic(op: BinaryOp) -> Mnemonic {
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
        BinaryOp::Adc => Mnemonic::Adc,
        BinaryOp::Sbb => Mnemonic::Sbb,
        BinaryOp::Imul => Mnemonic::Imul,
        BinaryOp::Rol => Mnemonic::Rol,
        BinaryOp::Ror => Mnemonic::Ror,
        BinaryOp::Bt => Mnemonic::Bt,
        BinaryOp::Bts => Mnemonic::Bts,
        BinaryOp::Btr => Mnemonic::Btr,
        BinaryOp::Btc => Mnemonic::Btc,
        BinaryOp::Cmov(cond) => ConditionalForms::of(cond).cmov,
    }
}

fn unary_mnemonic(op: UnaryOp) -> Mnemonic {
    match op {
        UnaryOp::Inc => Mnemonic::Inc,
        UnaryOp::Dec => Mnemonic::Dec,
        UnaryOp::Neg => Mnemonic::Neg,
        UnaryOp::Not => Mnemonic::Not,
        UnaryOp::Set(cond) => ConditionalForms::of(cond).set,
    }
}

fn wide_mnemonic(op: WideOp) -> Mnemonic {
    match op {
        WideOp::Mul => Mnemonic::Mul,
        WideOp::Imul => Mnemonic::Imul,
        WideOp::Div => Mnemonic::Div,
        WideOp::Idiv => Mnemonic::Idiv,
    }
}

fn conversion_code(conversion: Conversion) -> Code {
    match conversion {
        Conversion::Cbtw => Code::Cbw,
        Conversion::Cwtl => Code::Cwde,
        Conversion::Cltq => Code::Cdqe,
        Conversion::Cwtd => Code::Cwd,
        Conversion::Cltd => Code::Cdq,
        Conversion::Cqto => Code::Cqo,
    }
}
