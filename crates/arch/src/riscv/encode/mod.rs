//! RISC-V machine code, without compressed instructions: the runner's steps, branches and
//! constants. `word` has the bits of each instruction.

mod word;

use super::{BinaryOp, Cond, Gpr, Instruction, Operand, ZERO};
use crate::bit_field::{fits_signed, sign_extended};
use crate::encoder::{
    Assembly, BranchWhen, CodeLabel, Conventions, Directives, Encoder, MachineRegister, Operands,
    PRIMITIVES_ENCODE, Primitive, WORD_BYTES, bytes_of, rename_registers, unencodable,
};
use crate::ir::Width;
use crate::vocabulary::Ordering;
use litmuskit_format::Syntax;

/// An encoder for registers of some size.
pub struct RiscV {
    width: Width,
    conventions: Conventions,
}

/// The encoder for RV64, which is what the simulator has.
pub static RV64: RiscV = RiscV {
    width: Width::Double,
    conventions: CONVENTIONS,
};

/// The one for RV32. It refuses an instruction unless its result is the lower half of that on RV64.
pub static RV32: RiscV = RiscV {
    width: Width::Word,
    conventions: Conventions {
        host: "riscv32",
        c_condition: "defined(__riscv) && __riscv_xlen == 32",
        ..CONVENTIONS
    },
};

const SCRATCH: MachineRegister = 31;

/// How many bits the constant of `addi` has, with its sign.
const IMMEDIATE_BITS: u32 = 12;
/// The bits that the constant of `lui` has.
const UPPER_IMMEDIATE_MASK: u32 = 0xf_ffff;

const CONVENTIONS: Conventions = Conventions {
    host: "riscv64",
    c_condition: "defined(__riscv) && __riscv_xlen == 64",
    call: 10,
    memory: 29,
    frame: 30,
    scratch: SCRATCH,
    pool: &[
        28, 17, 16, 15, 14, 13, 12, 11, 7, 6, 5, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 8,
    ],
    fixed: &[],
    preserved: &[8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27],
    flags: 0..0,
    flag_clobbers: &[],
    directives: Directives {
        opening: &[".option push", ".option norvc", ".option norelax"],
        closing: &[".option pop"],
    },
    cache_line: 64,
    // `cbo.flush` is optional, and most systems forbid it to user code.
    flushes: false,
};

impl Encoder for RiscV {
    fn conventions(&self) -> &Conventions {
        &self.conventions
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
        let crate::Instruction::RiscV(instruction) = test else {
            return Err(unencodable(test));
        };
        if self.width == Width::Word && !suits_rv32(instruction) {
            return Err(Syntax::unsupported(format!("`{test}` on RV32")));
        }
        let mut instruction = instruction.clone();
        rename_registers(registers(&mut instruction), &ZERO, names);
        match &instruction {
            Instruction::Return => jump(names.exit(), out),
            Instruction::Jump(label) => jump(names.label(label), out),
            Instruction::Branch {
                cond,
                left,
                right,
                label,
            } => branch(*cond, left, right, names.label(label), out),
            Instruction::LoadImmediate { to, value } => constant(to, *value, self.width, out),
            Instruction::Extend {
                signed,
                width,
                to,
                from,
            } => extension(*signed, self.width.bits() - width.bits(), to, from, out),
            // Every processor has its word, but assemblers know its name only with an extension.
            Instruction::Pause => {
                let word = word::of(&instruction).ok_or_else(|| unencodable(test))?;
                out.word(word, format_args!(".insn {word:#010x}"));
            }
            Instruction::Load { ordering, .. } | Instruction::Store { ordering, .. }
                if *ordering != Ordering::Plain =>
            {
                return Err(Syntax::unsupported(
                    "plain loads and stores with `.aq` or `.rl` on hardware, as RV64GC has none and Zalasr is not emitted",
                ));
            }
            _ => emit(instruction, out).ok_or_else(|| unencodable(test))?,
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        let gpr = Gpr::Number;
        let width = self.width;
        let ordering = Ordering::Plain;
        let add = |to, left, right| Instruction::binary(BinaryOp::Add, &gpr(to), &gpr(left), right);
        match primitive {
            Primitive::Constant { to, value } => constant(&gpr(to), value, width, out),
            Primitive::Address { to, base, offset } => {
                let addend = if fits_signed(offset.into(), IMMEDIATE_BITS) {
                    Operand::Immediate(offset as i16)
                } else {
                    constant(&gpr(SCRATCH), offset.into(), width, out);
                    Operand::Register(gpr(SCRATCH))
                };
                emit_own(add(to, base, addend), out);
            }
            Primitive::Add { to, from } => emit_own(add(to, to, Operand::Register(gpr(from))), out),
            Primitive::Load { to, base, offset } => {
                let load = Instruction::Load {
                    width,
                    signed: true,
                    ordering,
                    to: gpr(to),
                    offset: offset as i16,
                    base: gpr(base),
                };
                emit_own(load, out);
            }
            Primitive::Store { from, base, offset } => {
                let store = Instruction::Store {
                    width,
                    ordering,
                    from: gpr(from),
                    offset: offset as i16,
                    base: gpr(base),
                };
                emit_own(store, out);
            }
            Primitive::Jump(to) => jump(to, out),
            Primitive::Branch { test, when, to } => {
                let cond = match when {
                    BranchWhen::Zero => Cond::Eq,
                    BranchWhen::NotZero => Cond::Ne,
                };
                branch(cond, &gpr(test), &ZERO, to, out);
            }
            // A conditional store ends the reservation whether or not it succeeds.
            Primitive::DropReservation(base) => {
                let store = Instruction::StoreConditional {
                    width,
                    ordering,
                    status: ZERO,
                    from: ZERO,
                    base: gpr(base),
                };
                emit_own(store, out);
            }
            Primitive::DrainStreamingStores => {}
            Primitive::Return => emit_own(Instruction::Return, out),
            Primitive::ReadFlags(_) | Primitive::WriteFlags(_) | Primitive::Flush(_) => {}
        }
    }
}

/// Whether RV32 has an instruction, and it gives there the lower half of what it gives on RV64, whenever
/// its operands are 32-bit numbers with their signs extended.
fn suits_rv32(instruction: &Instruction) -> bool {
    use BinaryOp::{Divu, Mulh, Mulhsu, Mulhu, Remu};
    use Instruction::*;
    match instruction {
        Nop | Pause | Return | Fence { .. } | FullFence | FenceTso | FenceI => true,
        Jump(_) | Branch { .. } | LoadUpper { .. } => true,
        LoadImmediate { value, .. } => i32::try_from(*value).is_ok(),
        SignExtendWord { .. } | Binary { word: true, .. } => false,
        Binary { op, right, .. } if op.is_shift() => matches!(right, Operand::Immediate(0..32)),
        Binary { op, .. } => !matches!(op, Mulh | Mulhu | Mulhsu | Divu | Remu),
        Extend { width, .. }
        | Load {
            width,
            signed: false,
            ..
        } => *width < Width::Word,
        Load { width, .. }
        | Store { width, .. }
        | LoadReserve { width, .. }
        | StoreConditional { width, .. }
        | Amo { width, .. } => *width <= Width::Word,
    }
}

/// Every register that an instruction names.
fn registers(instruction: &mut Instruction) -> Vec<&mut Gpr> {
    use Instruction::*;
    match instruction {
        Nop | Pause | Return | Fence { .. } | FullFence | FenceTso | FenceI | Jump(_) => vec![],
        LoadImmediate { to, .. } | LoadUpper { to, .. } => vec![to],
        SignExtendWord { to, from } | Extend { to, from, .. } => vec![to, from],
        Branch { left, right, .. } => vec![left, right],
        Binary {
            to, left, right, ..
        } => match right {
            Operand::Register(right) => vec![to, left, right],
            Operand::Immediate(_) => vec![to, left],
        },
        Load { to, base, .. } | LoadReserve { to, base, .. } => vec![to, base],
        Store { from, base, .. } => vec![from, base],
        StoreConditional {
            status, from, base, ..
        } => vec![status, from, base],
        Amo { to, from, base, .. } => vec![to, from, base],
    }
}

/// Emits an instruction that has no label and is one word long, if the machine has it.
fn emit(instruction: Instruction, out: &mut Assembly) -> Option<()> {
    let word = word::of(&instruction)?;
    out.word(word, crate::Instruction::from(instruction));
    Some(())
}

/// The same for an instruction that the encoder has made itself.
fn emit_own(instruction: Instruction, out: &mut Assembly) {
    emit(instruction, out).expect(PRIMITIVES_ENCODE);
}

fn jump(to: CodeLabel, out: &mut Assembly) {
    out.jump(to, "j ", |distance| {
        let jump = word::jump(distance)?;
        Some(bytes_of(&[jump]))
    });
}

/// As in assemblers, a branch that cannot reach becomes the opposite branch over a jump.
fn branch(cond: Cond, left: &Gpr, right: &Gpr, to: CodeLabel, out: &mut Assembly) {
    let branch = word::branch(cond, left, right);
    let text = format_args!("b{} x{},x{},", cond.name(), left.bits(), right.bits());
    out.jump(to, text, move |distance| {
        if let Some(distance) = word::branch_distance(distance) {
            return Some(bytes_of(&[branch | distance]));
        }
        let skip_jump = word::opposite_branch(branch) | word::branch_distance(2 * WORD_BYTES)?;
        let jump = word::jump(distance - WORD_BYTES)?;
        Some(bytes_of(&[skip_jump, jump]))
    });
}

/// Sets a register of some width to any number that it can hold: first to its high bits, and then adds the low twelve.
fn constant(to: &Gpr, value: i64, width: Width, out: &mut Assembly) {
    // `addi` takes the low bits as a signed number, which the high ones must make up for.
    let low = sign_extended(value, IMMEDIATE_BITS);
    let high = value.wrapping_sub(low) >> IMMEDIATE_BITS;
    let addend = Operand::Immediate(low as i16);
    if high == 0 {
        emit_own(Instruction::binary(BinaryOp::Add, to, &ZERO, addend), out);
        return;
    }
    let fits_word = i32::try_from(value).is_ok();
    if fits_word {
        let load_upper = Instruction::LoadUpper {
            to: to.clone(),
            value: high as u32 & UPPER_IMMEDIATE_MASK,
        };
        emit_own(load_upper, out);
    } else {
        constant(to, high, width, out);
        let count = Operand::Immediate(IMMEDIATE_BITS as i16);
        emit_own(Instruction::binary(BinaryOp::Sll, to, to, count), out);
    }
    if low != 0 {
        // Just below 2^31, `lui` gives a negative number, and only a sum of words comes out right.
        let add_low = Instruction::Binary {
            op: BinaryOp::Add,
            word: fits_word && width == Width::Double,
            to: to.clone(),
            left: to.clone(),
            right: addend,
        };
        emit_own(add_low, out);
    }
}

/// An extension into so many upper bits, as the two shifts that assemblers make of it for RV64GC.
fn extension(signed: bool, upper_bits: u32, to: &Gpr, from: &Gpr, out: &mut Assembly) {
    let count = Operand::Immediate(upper_bits as i16);
    let back = if signed { BinaryOp::Sra } else { BinaryOp::Srl };
    emit_own(
        Instruction::binary(BinaryOp::Sll, to, from, count.clone()),
        out,
    );
    emit_own(Instruction::binary(back, to, to, count), out);
}
