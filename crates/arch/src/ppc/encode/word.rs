//! The word of each Power instruction. Forms and fields have the names that the manual gives them,
//! but their bits are numbered from the lowest here, and from the highest there.

use crate::bit_field::BitField;
use crate::encoder::MachineRegister;
use crate::ir::Width;
use crate::ppc::{
    BinaryOp, BranchCondition, Cond, ConditionBit, ConditionField, ConditionOp, DoubleRotation,
    Fence, ImmediateOp, Rotation, SetOp, UnaryOp,
};

/// The primary opcode.
const OPCD: BitField = BitField::new(31, 26);
/// The register that a load or arithmetic sets. For a store, a shift or a logical operation it is
/// the source instead, which the manual calls `RS`.
const RT: BitField = BitField::new(25, 21);
/// A base, the first source of arithmetic, or the register that a shift or a logical operation
/// sets.
const RA: BitField = BitField::new(20, 16);
/// An index, or a second source.
const RB: BitField = BitField::new(15, 11);
/// The addend of `maddld`, or the condition bit of `isel`.
const FOURTH: BitField = BitField::new(10, 6);
/// A constant or a displacement.
const D: BitField = BitField::new(15, 0);
/// The extended opcode, which chooses among the instructions of one primary opcode.
const XO: BitField = BitField::new(10, 1);
/// Whether the instruction sets `cr0`.
pub const RC: BitField = BitField::bit(0);

/// The condition field that is set.
const BF: BitField = BitField::new(25, 23);
/// The condition field that is copied.
const BFA: BitField = BitField::new(20, 18);
/// Whether a comparison is of double words.
const COMPARE_L: BitField = BitField::bit(21);
/// Whether a `sync` is the lightweight one.
const SYNC_L: BitField = BitField::bit(21);
/// The condition fields that `mtcrf` sets, with `cr0` at the top.
const FXM: BitField = BitField::new(19, 12);
/// Whether a move to or from the condition register is the form for one field.
const ONE_FIELD: BitField = BitField::bit(20);

/// The count of a shift or a rotation. For a double word, this has only its low five bits.
const SH: BitField = BitField::new(15, 11);
/// The sixth bit of that count.
const SH_HIGH: BitField = BitField::bit(1);
/// The first bit that a rotation keeps. For a double word, this has only its low five bits.
const MB: BitField = BitField::new(10, 6);
/// The sixth bit of that number.
const MB_HIGH: BitField = BitField::bit(5);
/// The last bit that a rotation of a word keeps.
const ME: BitField = BitField::new(5, 1);
/// The extended opcode of a rotation of a double word.
const MD_XO: BitField = BitField::new(4, 2);

/// When a branch is taken.
const BO: BitField = BitField::new(25, 21);
const BO_IF_CLEAR: u32 = 0b00100;
const BO_IF_SET: u32 = 0b01100;
const BO_IF_COUNT_LEFT: u32 = 0b10000;
const BO_IF_COUNT_ZERO: u32 = 0b10010;
const BO_ALWAYS: u32 = 0b10100;
/// The bit of the condition register that a branch tests, counted from the top.
const BI: BitField = BitField::new(20, 16);
/// The distance of a conditional branch, in words.
pub const BD: BitField = BitField::new(15, 2);
/// The distance of `b`, in words.
pub const LI: BitField = BitField::new(25, 2);

/// Primary opcodes, by mnemonic. Those of plain accesses are in `access`.
pub mod primary {
    /// All instructions of the VA form.
    pub const VA_FORM: u32 = 4;
    pub const MULLI: u32 = 7;
    pub const SUBFIC: u32 = 8;
    pub const CMPLI: u32 = 10;
    pub const CMPI: u32 = 11;
    pub const ADDIC: u32 = 12;
    pub const ADDIC_RECORD: u32 = 13;
    pub const ADDI: u32 = 14;
    pub const ADDIS: u32 = 15;
    pub const BC: u32 = 16;
    pub const B: u32 = 18;
    /// All instructions of the XL form.
    pub const XL_FORM: u32 = 19;
    pub const RLWIMI: u32 = 20;
    pub const RLWINM: u32 = 21;
    pub const RLWNM: u32 = 23;
    pub const ORI: u32 = 24;
    pub const ORIS: u32 = 25;
    pub const XORI: u32 = 26;
    pub const XORIS: u32 = 27;
    pub const ANDI: u32 = 28;
    pub const ANDIS: u32 = 29;
    /// All rotations of double words.
    pub const MD_FORM: u32 = 30;
    /// All instructions of the X form, and of its variants.
    pub const X_FORM: u32 = 31;
}

/// Extended opcodes, by mnemonic, where no `match` below names the instruction.
mod extended {
    // Of the XL form.
    pub const MCRF: u32 = 0;
    pub const BCLR: u32 = 16;
    pub const ISYNC: u32 = 150;

    // Of the MD form.
    pub const RLDICL: u32 = 0;
    pub const RLDICR: u32 = 1;
    pub const RLDCL: u32 = 4;

    // Of the VA form.
    pub const MADDLD: u32 = 51;

    // Of the X form.
    pub const CMP: u32 = 0;
    pub const SUBFC: u32 = 8;
    pub const ISEL: u32 = 15;
    pub const MFCR: u32 = 19;
    pub const CMPL: u32 = 32;
    pub const SUBF: u32 = 40;
    pub const DCBF: u32 = 86;
    pub const NOR: u32 = 124;
    pub const MTCRF: u32 = 144;
    pub const OR: u32 = 444;
    pub const MTSPR: u32 = 467;
    pub const SYNC: u32 = 598;
    pub const SRAWI: u32 = 824;
    /// Its lowest bit is left for `SH_HIGH`.
    pub const SRADI: u32 = 826;
    pub const EIEIO: u32 = 854;
    /// So is this one's.
    pub const EXTSWSLI: u32 = 890;
}

/// An instruction with two registers and sixteen bits.
pub fn d_form(opcode: u32, rt: MachineRegister, ra: MachineRegister, constant: i32) -> u32 {
    OPCD.with(opcode) | RT.with(rt) | RA.with(ra) | D.with(constant as u32)
}

/// An instruction with three registers. A field that it does not use is given 0.
pub fn x_form(extended: u32, rt: MachineRegister, ra: MachineRegister, rb: MachineRegister) -> u32 {
    OPCD.with(primary::X_FORM) | XO.with(extended) | RT.with(rt) | RA.with(ra) | RB.with(rb)
}

fn xl_form(extended: u32) -> u32 {
    OPCD.with(primary::XL_FORM) | XO.with(extended)
}

/// `nop`, which is `ori 0,0,0`.
pub fn nop() -> u32 {
    d_form(primary::ORI, 0, 0, 0)
}

pub fn fence(fence: Fence) -> u32 {
    match fence {
        Fence::Sync => x_form(extended::SYNC, 0, 0, 0),
        Fence::LwSync => x_form(extended::SYNC, 0, 0, 0) | SYNC_L.with(true),
        Fence::Eieio => x_form(extended::EIEIO, 0, 0, 0),
        Fence::ISync => xl_form(extended::ISYNC),
    }
}

/// `b`, without its distance.
pub fn jump() -> u32 {
    OPCD.with(primary::B)
}

/// A conditional branch, without its distance.
pub fn branch(condition: BranchCondition) -> u32 {
    OPCD.with(primary::BC) | branch_test(condition)
}

/// `bdnz` or `bdz`, without its distance.
pub fn branch_on_count(when_zero: bool) -> u32 {
    let when = if when_zero {
        BO_IF_COUNT_ZERO
    } else {
        BO_IF_COUNT_LEFT
    };
    OPCD.with(primary::BC) | BO.with(when)
}

pub fn mtctr(from: MachineRegister) -> u32 {
    /// The number of the count register among the special ones.
    const CTR: u8 = 9;
    x_form(extended::MTSPR, from, CTR, 0)
}

/// The fields of a branch that say when it is taken.
fn branch_test(BranchCondition { cond, field }: BranchCondition) -> u32 {
    // A field has four bits, which start with less, greater and equal.
    let bit_in_field = match cond {
        Cond::Lt | Cond::Ge => 0,
        Cond::Gt | Cond::Le => 1,
        Cond::Eq | Cond::Ne => 2,
    };
    let when = match cond {
        Cond::Lt | Cond::Gt | Cond::Eq => BO_IF_SET,
        Cond::Ge | Cond::Le | Cond::Ne => BO_IF_CLEAR,
    };
    BO.with(when) | BI.with(ConditionBit::of(field, bit_in_field).0)
}

pub fn blr() -> u32 {
    xl_form(extended::BCLR) | BO.with(BO_ALWAYS)
}

/// `lbarx`, `lharx`, `lwarx` or `ldarx`.
pub fn load_reserve(
    width: Width,
    to: MachineRegister,
    base: MachineRegister,
    index: MachineRegister,
) -> u32 {
    let extended = match width {
        Width::Byte => 52,
        Width::Half => 116,
        Width::Word => 20,
        Width::Double => 84,
    };
    x_form(extended, to, base, index)
}

/// `stbcx.`, `sthcx.`, `stwcx.` or `stdcx.`.
pub fn store_conditional(
    width: Width,
    from: MachineRegister,
    base: MachineRegister,
    index: MachineRegister,
) -> u32 {
    let extended = match width {
        Width::Byte => 694,
        Width::Half => 726,
        Width::Word => 150,
        Width::Double => 214,
    };
    x_form(extended, from, base, index) | RC.with(true)
}

/// `dcbf 0,address`.
pub fn dcbf(address: MachineRegister) -> u32 {
    x_form(extended::DCBF, 0, 0, address)
}

pub fn mfcr(to: MachineRegister) -> u32 {
    x_form(extended::MFCR, to, 0, 0)
}

pub fn mfocrf(to: MachineRegister, field: ConditionField) -> u32 {
    mfcr(to) | ONE_FIELD.with(true) | FXM.with(field.mask())
}

pub fn mtocrf(field: u8, from: MachineRegister) -> u32 {
    mtcrf(field, from) | ONE_FIELD.with(true)
}

pub fn isel([to, then, otherwise]: [MachineRegister; 3], bit: ConditionBit) -> u32 {
    x_form(extended::ISEL, to, then, otherwise) | FOURTH.with(bit.0)
}

pub fn set_from_bit(op: SetOp, to: MachineRegister, bit: ConditionBit) -> u32 {
    let extended = match op {
        SetOp::Setbc => 384,
        SetOp::Setbcr => 416,
        SetOp::Setnbc => 448,
        SetOp::Setnbcr => 480,
    };
    x_form(extended, to, bit.0, 0)
}

pub fn condition_logic(op: ConditionOp, [to, left, right]: [ConditionBit; 3]) -> u32 {
    let extended = match op {
        ConditionOp::And => 257,
        ConditionOp::Andc => 129,
        ConditionOp::Nand => 225,
        ConditionOp::Or => 449,
        ConditionOp::Orc => 417,
        ConditionOp::Nor => 33,
        ConditionOp::Xor => 193,
        ConditionOp::Eqv => 289,
    };
    xl_form(extended) | RT.with(to.0) | RA.with(left.0) | RB.with(right.0)
}

pub fn maddld([to, left, right, addend]: [MachineRegister; 4]) -> u32 {
    d_form(primary::VA_FORM, to, left, 0) | RB.with(right) | FOURTH.with(addend) | extended::MADDLD
}

pub fn mtcrf(fields: u8, from: MachineRegister) -> u32 {
    x_form(extended::MTCRF, from, 0, 0) | FXM.with(fields)
}

pub fn mcrf(to: ConditionField, from: ConditionField) -> u32 {
    xl_form(extended::MCRF) | BF.with(to.0) | BFA.with(from.0)
}

/// What a comparison has in the place of `RT`: its width, and the field that it sets.
pub fn comparison_fields(width: Width, field: ConditionField) -> u32 {
    BF.with(field.0) | COMPARE_L.with(width == Width::Double)
}

/// A comparison of two registers, without its [`comparison_fields`].
pub fn compare(signed: bool, left: MachineRegister, right: MachineRegister) -> u32 {
    let extended = if signed {
        extended::CMP
    } else {
        extended::CMPL
    };
    x_form(extended, 0, left, right)
}

/// A comparison with a constant, without its [`comparison_fields`].
pub fn compare_immediate(signed: bool, left: MachineRegister, value: i32) -> u32 {
    let opcode = if signed {
        primary::CMPI
    } else {
        primary::CMPLI
    };
    d_form(opcode, 0, left, value)
}

/// An operation on one register, without its `RC`.
pub fn unary(op: UnaryOp, to: MachineRegister, from: MachineRegister) -> u32 {
    let extension = |extended| x_form(extended, from, to, 0);
    match op {
        UnaryOp::Mr => x_form(extended::OR, from, to, from),
        UnaryOp::Not => x_form(extended::NOR, from, to, from),
        UnaryOp::Neg => x_form(104, to, from, 0),
        UnaryOp::Extsb => extension(954),
        UnaryOp::Extsh => extension(922),
        UnaryOp::Extsw => extension(986),
        UnaryOp::Cntlzw => x_form(26, from, to, 0),
        UnaryOp::Cntlzd => x_form(58, from, to, 0),
        UnaryOp::Addze => x_form(202, to, from, 0),
        UnaryOp::Addme => x_form(234, to, from, 0),
        UnaryOp::Subfze => x_form(200, to, from, 0),
        UnaryOp::Subfme => x_form(232, to, from, 0),
    }
}

/// An operation on two registers, without its `RC`. The numbers are extended opcodes.
pub fn binary(
    op: BinaryOp,
    to: MachineRegister,
    left: MachineRegister,
    right: MachineRegister,
) -> u32 {
    let arithmetic = |extended| x_form(extended, to, left, right);
    let logical = |extended| x_form(extended, left, to, right);
    let rotation = |opcode| d_form(opcode, left, to, 0) | RB.with(right);
    match op {
        BinaryOp::Add => arithmetic(266),
        BinaryOp::Sub => x_form(extended::SUBF, to, right, left),
        BinaryOp::Subf => arithmetic(extended::SUBF),
        BinaryOp::Mullw => arithmetic(235),
        BinaryOp::Mulld => arithmetic(233),
        BinaryOp::Divw => arithmetic(491),
        BinaryOp::Divwu => arithmetic(459),
        BinaryOp::Divd => arithmetic(489),
        BinaryOp::Divdu => arithmetic(457),
        BinaryOp::And => logical(28),
        BinaryOp::Andc => logical(60),
        BinaryOp::Nand => logical(476),
        BinaryOp::Or => logical(extended::OR),
        BinaryOp::Orc => logical(412),
        BinaryOp::Nor => logical(extended::NOR),
        BinaryOp::Xor => logical(316),
        BinaryOp::Eqv => logical(284),
        BinaryOp::Slw => logical(24),
        BinaryOp::Srw => logical(536),
        BinaryOp::Sraw => logical(792),
        BinaryOp::Sld => logical(27),
        BinaryOp::Srd => logical(539),
        BinaryOp::Srad => logical(794),
        BinaryOp::Rotlw => rotation(primary::RLWNM) | ME.with(31_u8),
        BinaryOp::Rotld => rotation(primary::MD_FORM) | MD_XO.with(extended::RLDCL),
        BinaryOp::Subc => x_form(extended::SUBFC, to, right, left),
        BinaryOp::Subfc => arithmetic(extended::SUBFC),
        BinaryOp::Subfe => arithmetic(136),
        BinaryOp::Addc => arithmetic(10),
        BinaryOp::Adde => arithmetic(138),
        BinaryOp::Mulhw => arithmetic(75),
        BinaryOp::Mulhwu => arithmetic(11),
        BinaryOp::Mulhd => arithmetic(73),
        BinaryOp::Mulhdu => arithmetic(9),
        BinaryOp::Modsw => arithmetic(779),
        BinaryOp::Moduw => arithmetic(267),
        BinaryOp::Modsd => arithmetic(777),
        BinaryOp::Modud => arithmetic(265),
    }
}

/// An operation on a register and a constant, in a form that the machine
/// [has](ImmediateOp::has_form).
pub fn immediate(
    op: ImmediateOp,
    record: bool,
    to: MachineRegister,
    from: MachineRegister,
    value: i32,
) -> u32 {
    // These have no `RC`: their opcodes say whether they set `cr0`.
    let arithmetic = |opcode| d_form(opcode, to, from, value);
    let logical = |opcode| d_form(opcode, from, to, value);
    // Most shifts are rotations that keep only some bits.
    let count = value as u8;
    let rc = RC.with(record);
    let rlwinm = |shift, begin, end| {
        rotate_word(primary::RLWINM, to, from, Rotation { shift, begin, end }) | rc
    };
    let rldicl = |shift, begin| rotate_double(extended::RLDICL, to, from, shift, begin) | rc;
    let rldicr = |shift, end| rotate_double(extended::RLDICR, to, from, shift, end) | rc;
    match op {
        ImmediateOp::Addi => arithmetic(primary::ADDI),
        ImmediateOp::Addis => arithmetic(primary::ADDIS),
        ImmediateOp::Mulli => arithmetic(primary::MULLI),
        ImmediateOp::Ori => logical(primary::ORI),
        ImmediateOp::Oris => logical(primary::ORIS),
        ImmediateOp::Xori => logical(primary::XORI),
        ImmediateOp::Xoris => logical(primary::XORIS),
        ImmediateOp::Andi => logical(primary::ANDI),
        ImmediateOp::Andis => logical(primary::ANDIS),
        ImmediateOp::Slwi => rlwinm(count, 0, 31 - count),
        ImmediateOp::Srwi => rlwinm((32 - count) % 32, count, 31),
        ImmediateOp::Clrlwi => rlwinm(0, count, 31),
        ImmediateOp::Srawi => x_form(extended::SRAWI, from, to, 0) | SH.with(count) | rc,
        ImmediateOp::Sldi => rldicr(count, 63 - count),
        ImmediateOp::Srdi => rldicl((64 - count) % 64, count),
        ImmediateOp::Clrldi => rldicl(0, count),
        ImmediateOp::Sradi => x_form(extended::SRADI, from, to, 0) | six_bit_count(count) | rc,
        ImmediateOp::Extswsli => {
            x_form(extended::EXTSWSLI, from, to, 0) | six_bit_count(count) | rc
        }
        ImmediateOp::Addic if record => arithmetic(primary::ADDIC_RECORD),
        ImmediateOp::Addic => arithmetic(primary::ADDIC),
        ImmediateOp::Subfic => arithmetic(primary::SUBFIC),
    }
}

/// `rlwinm` or `rlwimi`, without its `RC`.
pub fn rotate_word(
    opcode: u32,
    to: MachineRegister,
    from: MachineRegister,
    rotation: Rotation,
) -> u32 {
    let mask = MB.with(rotation.begin) | ME.with(rotation.end);
    d_form(opcode, from, to, 0) | SH.with(rotation.shift) | mask
}

/// `rldicl` or one of its kin, without its `RC`.
pub fn double_rotation(
    to: MachineRegister,
    from: MachineRegister,
    rotation: DoubleRotation,
) -> u32 {
    rotate_double(rotation.op as u32, to, from, rotation.shift, rotation.edge)
}

/// The same, by its extended opcode. `rldicr` keeps the bits up to `edge`, and others those from it.
fn rotate_double(
    extended: u32,
    to: MachineRegister,
    from: MachineRegister,
    shift: u8,
    edge: u8,
) -> u32 {
    let mask = MB.with(edge % 32) | MB_HIGH.with(edge / 32);
    d_form(primary::MD_FORM, from, to, 0) | MD_XO.with(extended) | six_bit_count(shift) | mask
}

fn six_bit_count(count: u8) -> u32 {
    SH.with(count % 32) | SH_HIGH.with(count / 32)
}
