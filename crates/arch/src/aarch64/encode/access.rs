//! The word of each AArch64 instruction that accesses memory.
//!
//! A constant that is named after an instruction is its word with 0 in every field that varies.
//! `None` means that the machine has no such form, or leaves its effect unpredictable.

use super::fields::{OPTION, operand_size, rd, rm, rn};
use crate::aarch64::{
    Address, AtomicOp, Extend, Gpr, Instruction, Offset, Register, ZERO, overlap,
};
use crate::bit_field::BitField;
use crate::ir::Width;
use crate::vocabulary::Ordering;

const LDAR: u32 = 0x08df_fc00;
const LDAPR: u32 = 0x38bf_c000;
const STLR: u32 = 0x089f_fc00;
const LDLAR: u32 = 0x08df_7c00;
const STLLR: u32 = 0x089f_7c00;
/// With another `OPC`, it is `LDAPUR` or one of its kin.
const STLUR: u32 = 0x1900_0000;
const LDXR: u32 = 0x085f_7c00;
const STXR: u32 = 0x0800_7c00;
const LDXP: u32 = 0x087f_0000;
const STXP: u32 = 0x0820_0000;
const CAS: u32 = 0x08a0_7c00;
const CASP: u32 = 0x0820_7c00;

/// The base-2 logarithm of the size of the access.
const SIZE: BitField = BitField::new(31, 30);
/// The second register of a pair.
const RT2: BitField = BitField::new(14, 10);
/// An offset in bytes, with its sign.
const IMM9: BitField = BitField::new(20, 12);
/// Whether an exclusive load acquires, or an exclusive store or a `CAS` releases.
const O0: BitField = BitField::bit(15);
/// Whether a `CAS` acquires.
const CAS_ACQUIRES: BitField = BitField::bit(22);

/// What an access to one register does.
const OPC: BitField = BitField::new(23, 22);
const OPC_STORE: u32 = 0b00;
const OPC_LOAD: u32 = 0b01;
const OPC_LOAD_SIGNED_TO_X: u32 = 0b10;
const OPC_LOAD_SIGNED_TO_W: u32 = 0b11;

/// The word of an access whose registers are all the machine's.
#[expect(clippy::too_many_lines, reason = "a table of the instructions")]
pub fn word_of(instruction: &Instruction) -> Option<u32> {
    overlap::check(instruction).ok()?;
    let is_unscaled_ordered = instruction.is_unscaled_ordered();
    match instruction {
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            ..
        } => {
            let opc = OPC.with(load_opc(*signed, to));
            let form = match ordering {
                Ordering::Plain => plain_form(*width, &address.offset)? | opc,
                _ if is_unscaled_ordered => unscaled_ordered_form(&address.offset)? | opc,
                Ordering::AcquirePc => LDAPR,
                _ => LDAR,
            };
            Some(form | common_fields(*width, to, &address.base)?)
        }
        Instruction::Store {
            ordering,
            width,
            from,
            address,
        } => {
            let opc = OPC.with(OPC_STORE);
            let form = match ordering {
                Ordering::Plain => plain_form(*width, &address.offset)? | opc,
                _ if is_unscaled_ordered => unscaled_ordered_form(&address.offset)? | opc,
                _ => STLR,
            };
            Some(form | common_fields(*width, from, &address.base)?)
        }
        Instruction::LoadLimited { width, to, base } => {
            Some(LDLAR | common_fields(*width, to, base)?)
        }
        Instruction::StoreLimited { width, from, base } => {
            Some(STLLR | common_fields(*width, from, base)?)
        }
        Instruction::LoadPair {
            signed,
            non_temporal,
            to,
            address,
        } => load_pair(*signed, *non_temporal, to, address),
        Instruction::StorePair {
            non_temporal,
            from,
            address,
        } => {
            let store = store_pair(*non_temporal, from, from[0].width, address)?;
            Some(store | operand_size(&from[0]))
        }
        Instruction::LoadExclusive {
            acquire,
            width,
            to,
            base,
        } => Some(LDXR | O0.with(*acquire) | common_fields(*width, to, base)?),
        Instruction::StoreExclusive {
            release,
            width,
            status,
            from,
            base,
        } => Some(STXR | O0.with(*release) | rm(&status.gpr) | common_fields(*width, from, base)?),
        Instruction::LoadExclusivePair { acquire, to, base } => {
            Some(LDXP | O0.with(*acquire) | exclusive_pair_fields(to, base)?)
        }
        Instruction::StoreExclusivePair {
            release,
            status,
            from,
            base,
        } => Some(STXP | O0.with(*release) | rm(&status.gpr) | exclusive_pair_fields(from, base)?),
        Instruction::CompareSwap {
            ordering,
            width,
            expected,
            new,
            base,
        } => {
            Some(CAS | cas_order(*ordering) | rm(&expected.gpr) | common_fields(*width, new, base)?)
        }
        Instruction::CompareSwapPair {
            ordering,
            expected: [expected, _],
            new: [new, _],
            base,
        } => {
            let size = SIZE.with(new.width == Width::Double);
            let registers = rm(&expected.gpr) | rd(new) | base_field(base)?;
            Some(CASP | cas_order(*ordering) | size | registers)
        }
        Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        } => {
            let discarded = from.zero_alike();
            let to = to.as_ref().unwrap_or(&discarded);
            Some(atomic(*op, *ordering) | rm(&from.gpr) | common_fields(*width, to, base)?)
        }
        _ => None,
    }
}

fn cas_order(ordering: Ordering) -> u32 {
    CAS_ACQUIRES.with(ordering.acquires()) | O0.with(ordering.releases())
}

/// The field of a base. That cannot be the zero register, whose number there is the stack
/// pointer's.
fn base_field(base: &Gpr) -> Option<u32> {
    (*base != ZERO).then(|| rn(base))
}

/// The size of an access, the register that it loads or stores, and its base.
fn common_fields(width: Width, data: &Register, base: &Gpr) -> Option<u32> {
    Some(SIZE.with(width.log2_bytes()) | rd(data) | base_field(base)?)
}

/// The same for an exclusive access to two registers.
fn exclusive_pair_fields([low, high]: &[Register; 2], base: &Gpr) -> Option<u32> {
    Some(common_fields(low.width, low, base)? | RT2.with(high.gpr.bits()))
}

fn load_opc(signed: bool, to: &Register) -> u32 {
    match to.width {
        _ if !signed => OPC_LOAD,
        Width::Double => OPC_LOAD_SIGNED_TO_X,
        _ => OPC_LOAD_SIGNED_TO_W,
    }
}

/// `STLUR` with its offset.
fn unscaled_ordered_form(offset: &Offset) -> Option<u32> {
    let Offset::Immediate(bytes) = *offset else {
        return None;
    };
    Some(STLUR | IMM9.with_signed(bytes.into())?)
}

/// The form of `STR` that has such an offset, with that offset. With another `OPC` it is a load.
fn plain_form(width: Width, offset: &Offset) -> Option<u32> {
    const STR_SCALED: u32 = 0x3900_0000;
    const STUR: u32 = 0x3800_0000;
    const STR_POST_INDEX: u32 = 0x3800_0400;
    const STR_PRE_INDEX: u32 = 0x3800_0c00;
    const STR_REGISTER: u32 = 0x3820_0800;
    /// An offset in units of the size of the access, with no sign.
    const IMM12: BitField = BitField::new(21, 10);
    /// Whether an index is multiplied by the size of the access.
    const IS_SCALED: BitField = BitField::bit(12);
    let unscaled = |form: u32, bytes: i32| Some(form | IMM9.with_signed(bytes.into())?);
    match *offset {
        Offset::Immediate(bytes) => {
            let scaled = in_units(bytes, width).and_then(|units| IMM12.with_unsigned(units));
            match scaled {
                Some(units) => Some(STR_SCALED | units),
                None => unscaled(STUR, bytes),
            }
        }
        Offset::PostIndex(bytes) => unscaled(STR_POST_INDEX, bytes),
        Offset::PreIndex(bytes) => unscaled(STR_PRE_INDEX, bytes),
        Offset::Register(ref index, extend, count) => {
            let is_scaled = count != 0;
            if is_scaled && u32::from(count) != width.log2_bytes() {
                return None;
            }
            // `LSL` is encoded as the extension that changes nothing.
            let extension = OPTION.with(extend.unwrap_or(Extend::Uxtx) as u32);
            Some(STR_REGISTER | rm(&index.gpr) | extension | IS_SCALED.with(is_scaled))
        }
    }
}

/// An offset as a number of accesses of `width`, if it is a whole number of them.
fn in_units(bytes: i32, width: Width) -> Option<i64> {
    let unit = width.bytes() as i32;
    (bytes % unit == 0).then(|| i64::from(bytes / unit))
}

fn load_pair(
    signed: bool,
    non_temporal: bool,
    to: &[Register; 2],
    address: &Address,
) -> Option<u32> {
    const LOADS: BitField = BitField::bit(22);
    /// Whether it is `LDPSW`.
    const EXTENDS_WORDS: BitField = BitField::bit(30);
    let sized_store = if signed {
        store_pair(non_temporal, to, Width::Word, address)? | EXTENDS_WORDS.with(true)
    } else {
        store_pair(non_temporal, to, to[0].width, address)? | operand_size(&to[0])
    };
    Some(sized_store | LOADS.with(true))
}

/// `STP` or `STNP` without its size, but with an offset that is scaled by `width`.
fn store_pair(
    non_temporal: bool,
    [first, second]: &[Register; 2],
    width: Width,
    address: &Address,
) -> Option<u32> {
    const STNP: u32 = 0x2800_0000;
    const STP_POST_INDEX: u32 = 0x2880_0000;
    const STP_OFFSET: u32 = 0x2900_0000;
    const STP_PRE_INDEX: u32 = 0x2980_0000;
    /// The offset in units of one access, with its sign.
    const IMM7: BitField = BitField::new(21, 15);
    let (form, bytes) = match address.offset {
        Offset::Immediate(bytes) if non_temporal => (STNP, bytes),
        Offset::Immediate(bytes) => (STP_OFFSET, bytes),
        Offset::PostIndex(bytes) => (STP_POST_INDEX, bytes),
        Offset::PreIndex(bytes) => (STP_PRE_INDEX, bytes),
        Offset::Register(..) => return None,
    };
    let offset = IMM7.with_signed(in_units(bytes, width)?)?;
    let registers = rd(first) | RT2.with(second.gpr.bits()) | base_field(&address.base)?;
    Some(form | offset | registers)
}

/// `SWP`, `LDADD` or one of their kin, without its size and its registers.
fn atomic(op: AtomicOp, ordering: Ordering) -> u32 {
    const LDADD: u32 = 0x3820_0000;
    const ACQUIRES: BitField = BitField::bit(23);
    const RELEASES: BitField = BitField::bit(22);
    const OPERATION: BitField = BitField::new(15, 12);
    let operation: u32 = match op {
        AtomicOp::Add => 0,
        AtomicOp::Clear => 1,
        AtomicOp::Eor => 2,
        AtomicOp::Set => 3,
        AtomicOp::Smax => 4,
        AtomicOp::Smin => 5,
        AtomicOp::Umax => 6,
        AtomicOp::Umin => 7,
        AtomicOp::Swap => 8,
    };
    let order = ACQUIRES.with(ordering.acquires()) | RELEASES.with(ordering.releases());
    LDADD | OPERATION.with(operation) | order
}
