//! The word of each RISC-V instruction. Opcodes and fields have the names that the manual gives
//! them.

use crate::bit_field::{BitField, fits_signed};
use crate::ir::Width;
use crate::riscv::{AmoOp, BinaryOp, Cond, FenceSet, Gpr, Instruction, Operand, ZERO};
use crate::vocabulary::Ordering;

/// The major opcodes, which are the low seven bits of a word.
mod opcode {
    pub const LOAD: u32 = 0x03;
    pub const MISC_MEM: u32 = 0x0f;
    pub const OP_IMM: u32 = 0x13;
    pub const OP_IMM_32: u32 = 0x1b;
    pub const STORE: u32 = 0x23;
    pub const AMO: u32 = 0x2f;
    pub const OP: u32 = 0x33;
    pub const LUI: u32 = 0x37;
    pub const OP_32: u32 = 0x3b;
    pub const BRANCH: u32 = 0x63;
    pub const JALR: u32 = 0x67;
    pub const JAL: u32 = 0x6f;
}

/// The register that gets the result.
const RD: BitField = BitField::new(11, 7);
/// The first source, which for an access is the base.
const RS1: BitField = BitField::new(19, 15);
/// The second source, which for a store is the value.
const RS2: BitField = BitField::new(24, 20);

// These choose among the instructions of one opcode. For an access, `FUNCT3` is the size.
const FUNCT3: BitField = BitField::new(14, 12);
const FUNCT5: BitField = BitField::new(31, 27);
const FUNCT7: BitField = BitField::new(31, 25);

/// The constant of arithmetic, or the offset of a load.
const I_IMMEDIATE: BitField = BitField::new(31, 20);
/// The constant of `lui`.
const U_IMMEDIATE: BitField = BitField::new(31, 12);
/// The top bit of a load's `FUNCT3`, which is set if the load extends with zeros.
const LOAD_UNSIGNED: BitField = BitField::bit(14);

// The ordering of an atomic instruction.
const AQ: BitField = BitField::bit(26);
const RL: BitField = BitField::bit(25);

// A fence's mode, and the accesses before and after it that it orders.
const FM: BitField = BitField::new(31, 28);
const PRED: BitField = BitField::new(27, 24);
const SUCC: BitField = BitField::new(23, 20);

const FM_TSO: u32 = 0b1000;
const FUNCT3_FENCE_I: u32 = 0b001;
const FUNCT5_LR: u32 = 0b00010;
const FUNCT5_SC: u32 = 0b00011;

/// `ra`, which holds the address that `ret` goes to.
const RETURN_ADDRESS: u32 = 1;

/// The word of an instruction whose registers are all the machine's. There is none for one that has
/// a label, may take several words, or has operands that do not fit.
pub fn of(instruction: &Instruction) -> Option<u32> {
    match instruction {
        // It is `addi x0,x0,0`.
        Instruction::Nop => Some(opcode::OP_IMM),
        // It is `jalr x0,0(ra)`.
        Instruction::Return => Some(opcode::JALR | RS1.with(RETURN_ADDRESS)),
        Instruction::Fence { before, after } => Some(fence(*before, *after)),
        Instruction::Pause => Some(fence(FenceSet::WRITES, FenceSet(0))),
        Instruction::FullFence => Some(fence(FenceSet::ALL, FenceSet::ALL)),
        Instruction::FenceTso => Some(fence(FenceSet::MEMORY, FenceSet::MEMORY) | FM.with(FM_TSO)),
        Instruction::FenceI => Some(opcode::MISC_MEM | FUNCT3.with(FUNCT3_FENCE_I)),
        Instruction::LoadUpper { to, value } => {
            Some(opcode::LUI | RD.with(to.bits()) | U_IMMEDIATE.with(*value))
        }
        // It is `addiw to,from,0`.
        Instruction::SignExtendWord { to, from } => {
            Some(opcode::OP_IMM_32 | registers(to, from, &ZERO))
        }
        Instruction::Binary {
            op,
            word,
            to,
            left,
            right,
        } => {
            let functions = arithmetic_functions(*op);
            match right {
                Operand::Register(right) => {
                    let opcode = if *word { opcode::OP_32 } else { opcode::OP };
                    Some(opcode | functions | registers(to, left, right))
                }
                Operand::Immediate(value) => {
                    let opcode = if *word {
                        opcode::OP_IMM_32
                    } else {
                        opcode::OP_IMM
                    };
                    let constant = I_IMMEDIATE.with_signed((*value).into())?;
                    Some(opcode | functions | registers(to, left, &ZERO) | constant)
                }
            }
        }
        Instruction::Load {
            width,
            signed,
            to,
            offset,
            base,
            ..
        } => {
            let size = FUNCT3.with(width.log2_bytes()) | LOAD_UNSIGNED.with(!signed);
            let offset = I_IMMEDIATE.with_signed((*offset).into())?;
            Some(opcode::LOAD | size | registers(to, base, &ZERO) | offset)
        }
        Instruction::Store {
            width,
            from,
            offset,
            base,
            ..
        } => {
            let size = FUNCT3.with(width.log2_bytes());
            let offset = store_offset(*offset)?;
            Some(opcode::STORE | size | registers(&ZERO, base, from) | offset)
        }
        Instruction::LoadReserve {
            width,
            ordering,
            to,
            base,
        } => Some(atomic(FUNCT5_LR, *width, *ordering)? | registers(to, base, &ZERO)),
        Instruction::StoreConditional {
            width,
            ordering,
            status,
            from,
            base,
        } => Some(atomic(FUNCT5_SC, *width, *ordering)? | registers(status, base, from)),
        Instruction::Amo {
            op,
            width,
            ordering,
            to,
            from,
            base,
        } => Some(atomic(amo_funct5(*op), *width, *ordering)? | registers(to, base, from)),
        Instruction::Jump(_)
        | Instruction::Branch { .. }
        | Instruction::LoadImmediate { .. }
        | Instruction::Extend { .. } => None,
    }
}

/// The three fields of registers. `ZERO` leaves a field free for something else.
fn registers(rd: &Gpr, rs1: &Gpr, rs2: &Gpr) -> u32 {
    RD.with(rd.bits()) | RS1.with(rs1.bits()) | RS2.with(rs2.bits())
}

fn fence(before: FenceSet, after: FenceSet) -> u32 {
    opcode::MISC_MEM | PRED.with(before.0) | SUCC.with(after.0)
}

/// The fields that choose an operation. With a constant, only `srai` has a `FUNCT7` other than 0,
/// and its count is too short to reach that bit.
fn arithmetic_functions(op: BinaryOp) -> u32 {
    let (funct3, funct7): (u32, u32) = match op {
        BinaryOp::Add => (0b000, 0),
        BinaryOp::Sub => (0b000, 0b010_0000),
        BinaryOp::Mul => (0b000, 0b000_0001),
        BinaryOp::Mulh => (0b001, 0b000_0001),
        BinaryOp::Mulhsu => (0b010, 0b000_0001),
        BinaryOp::Mulhu => (0b011, 0b000_0001),
        BinaryOp::Div => (0b100, 0b000_0001),
        BinaryOp::Divu => (0b101, 0b000_0001),
        BinaryOp::Rem => (0b110, 0b000_0001),
        BinaryOp::Remu => (0b111, 0b000_0001),
        BinaryOp::Sll => (0b001, 0),
        BinaryOp::Slt => (0b010, 0),
        BinaryOp::Sltu => (0b011, 0),
        BinaryOp::Xor => (0b100, 0),
        BinaryOp::Srl => (0b101, 0),
        BinaryOp::Sra => (0b101, 0b010_0000),
        BinaryOp::Or => (0b110, 0),
        BinaryOp::And => (0b111, 0),
    };
    FUNCT3.with(funct3) | FUNCT7.with(funct7)
}

/// An atomic instruction without its registers. There are none for bytes or half words.
fn atomic(funct5: u32, width: Width, ordering: Ordering) -> Option<u32> {
    if width < Width::Word {
        return None;
    }
    let order = AQ.with(ordering.acquires()) | RL.with(ordering.releases());
    Some(opcode::AMO | FUNCT5.with(funct5) | FUNCT3.with(width.log2_bytes()) | order)
}

fn amo_funct5(op: AmoOp) -> u32 {
    match op {
        AmoOp::Add => 0b00000,
        AmoOp::Swap => 0b00001,
        AmoOp::Xor => 0b00100,
        AmoOp::Or => 0b01000,
        AmoOp::And => 0b01100,
        AmoOp::Min => 0b10000,
        AmoOp::Max => 0b10100,
        AmoOp::Minu => 0b11000,
        AmoOp::Maxu => 0b11100,
    }
}

/// The 12 bits of a store's offset, which are in two parts.
fn store_offset(offset: i16) -> Option<u32> {
    const BITS_11_TO_5: BitField = BitField::new(31, 25);
    const BITS_4_TO_0: BitField = BitField::new(11, 7);
    let high = BITS_11_TO_5.with_signed(i64::from(offset) >> 5)?;
    Some(high | BITS_4_TO_0.with(offset as u32))
}

/// `jal x0` over a distance in bytes, if it can reach. The distance has 21 bits, in four parts,
/// without bit 0.
pub fn jump(distance: i64) -> Option<u32> {
    const BIT_20: BitField = BitField::bit(31);
    const BITS_19_TO_12: BitField = BitField::new(19, 12);
    const BIT_11: BitField = BitField::bit(20);
    const BITS_10_TO_1: BitField = BitField::new(30, 21);
    if !fits_signed(distance, 21) {
        return None;
    }
    let distance = distance as u32;
    let high = BIT_20.with(distance >> 20) | BITS_19_TO_12.with(distance >> 12);
    let low = BIT_11.with(distance >> 11) | BITS_10_TO_1.with(distance >> 1);
    Some(opcode::JAL | high | low)
}

/// A branch without its distance.
pub fn branch(cond: Cond, left: &Gpr, right: &Gpr) -> u32 {
    let funct3: u32 = match cond {
        Cond::Eq => 0b000,
        Cond::Ne => 0b001,
        Cond::Lt => 0b100,
        Cond::Ge => 0b101,
        Cond::Ltu => 0b110,
        Cond::Geu => 0b111,
    };
    opcode::BRANCH | FUNCT3.with(funct3) | registers(&ZERO, left, right)
}

/// The same branch on the opposite condition, whose `FUNCT3` differs in its lowest bit.
pub fn opposite_branch(branch: u32) -> u32 {
    branch ^ FUNCT3.with(1_u32)
}

/// A branch's distance in bytes, if it can reach. That has 13 bits, in four parts, without bit 0.
pub fn branch_distance(distance: i64) -> Option<u32> {
    const BIT_12: BitField = BitField::bit(31);
    const BIT_11: BitField = BitField::bit(7);
    const BITS_10_TO_5: BitField = BitField::new(30, 25);
    const BITS_4_TO_1: BitField = BitField::new(11, 8);
    if !fits_signed(distance, 13) {
        return None;
    }
    let distance = distance as u32;
    let high = BIT_12.with(distance >> 12) | BIT_11.with(distance >> 11);
    let low = BITS_10_TO_5.with(distance >> 5) | BITS_4_TO_1.with(distance >> 1);
    Some(high | low)
}
