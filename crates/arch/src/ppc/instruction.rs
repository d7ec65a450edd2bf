//! The Power instructions that tests may use.

use super::GPR_COUNT;
use crate::ir::{Reg, Width};
use crate::risc::{Gpr, named};
use litmuskit_format::Name;
use std::ops::Range;

/// An instruction. Operands are in the order of the assembly; `record` is the final `.`, which sets
/// `cr0`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Instruction {
    /// Nothing.
    Nop,
    /// `blr`, which ends the thread.
    Return,
    /// A fence.
    Fence(Fence),
    /// Goes to `label`, if the `condition` holds or there is none.
    Branch {
        condition: Option<BranchCondition>,
        label: Name,
    },
    /// `to` gets the `width` at `address`, sign-extended if `signed`. With `update`, the base gets
    /// the address.
    Load {
        width: Width,
        signed: bool,
        update: bool,
        to: Gpr,
        address: Address,
    },
    /// The `width` at `address` gets `from`. With `update`, the base gets the address.
    Store {
        width: Width,
        update: bool,
        from: Gpr,
        address: Address,
    },
    /// `lwarx to,base,index`, at any `width`. A `base` of `r0` is 0.
    LoadReserve {
        width: Width,
        to: Gpr,
        base: Gpr,
        index: Gpr,
    },
    /// `stwcx. from,base,index`, at any `width`. A `base` of `r0` is 0.
    StoreConditional {
        width: Width,
        from: Gpr,
        base: Gpr,
        index: Gpr,
    },
    /// `li to,value`, or `lis` if `shifted`. Simulation takes a `value` that is too large for the
    /// instruction.
    LoadImmediate { shifted: bool, to: Gpr, value: i32 },
    /// `pli to,value`.
    LoadPrefixed { to: Gpr, value: i64 },
    /// `op to,from`.
    Unary {
        op: UnaryOp,
        record: bool,
        to: Gpr,
        from: Gpr,
    },
    /// `op to,left,right`.
    Binary {
        op: BinaryOp,
        record: bool,
        to: Gpr,
        left: Gpr,
        right: Gpr,
    },
    /// `op to,from,value`. The parser admits only values that the instruction can hold.
    Immediate {
        op: ImmediateOp,
        record: bool,
        to: Gpr,
        from: Gpr,
        value: i32,
    },
    /// `rlwinm to,from,shift,begin,end`, or `rlwimi` if `insert`.
    Rotate {
        insert: bool,
        record: bool,
        to: Gpr,
        from: Gpr,
        rotation: Rotation,
    },
    /// Compares `left` with `right` at `width` (a word or a double word) into a condition `field`.
    Compare {
        signed: bool,
        width: Width,
        field: ConditionField,
        left: Gpr,
        right: Operand,
    },
    /// `mcrf to,from`: copies a condition field.
    MoveField {
        to: ConditionField,
        from: ConditionField,
    },
    /// `beqlr` and its kin, which end the thread if the condition holds.
    ReturnIf(BranchCondition),
    /// `mtctr from`.
    MoveToCount(Gpr),
    /// `bdnz label`, or `bdz` if `when_zero`: takes 1 from the count register, and tests it.
    BranchOnCount { when_zero: bool, label: Name },
    /// `rldicl to,from,shift,edge` and its kin.
    RotateDouble {
        record: bool,
        to: Gpr,
        from: Gpr,
        rotation: DoubleRotation,
    },
    /// `maddld to,left,right,addend`.
    MultiplyAdd {
        to: Gpr,
        factors: [Gpr; 2],
        addend: Gpr,
    },
    /// `isel to,then,otherwise,bit`. A `then` of `r0` is 0.
    Select {
        to: Gpr,
        then: Gpr,
        otherwise: Gpr,
        bit: ConditionBit,
    },
    /// `setbc to,bit` and its kin.
    SetFromBit {
        op: SetOp,
        to: Gpr,
        bit: ConditionBit,
    },
    /// `crand to,left,right` and its kin.
    ConditionLogic {
        op: ConditionOp,
        to: ConditionBit,
        left: ConditionBit,
        right: ConditionBit,
    },
    /// `mfocrf`, which copies one `field` to its place in `to`, or else `mfcr`, which copies all.
    MoveFromConditions {
        to: Gpr,
        field: Option<ConditionField>,
    },
    /// `mtcrf fields,from`, where `fields` is a mask with `cr0` at the top.
    MoveToConditions { fields: u8, from: Gpr },
    /// A macro. [`expand_macros`](crate::idioms::expand_macros) writes it out.
    Macro(Macro),
}

/// One of the eight fields of the condition register, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConditionField(pub u8);

impl ConditionField {
    pub(super) const COUNT: u8 = 8;
    /// The field that is meant where none is named.
    pub(super) const CR0: Self = Self(0);

    /// How many bits of a field the IR has. It leaves out the fourth, which records overflow.
    const BITS: u16 = 3;
    /// The registers of the IR that stand for the bits of all the fields.
    pub(super) const REGISTERS: Range<u16> = {
        let first = GPR_COUNT as u16;
        first..first + Self::COUNT as u16 * Self::BITS
    };

    /// Its less, greater and equal bits, as registers of the IR.
    pub fn bits(self) -> [Reg; 3] {
        let less = Self::REGISTERS.start + Self::BITS * u16::from(self.0);
        [Reg(less), Reg(less + 1), Reg(less + 2)]
    }

    /// Its bit in a mask of fields, which has `cr0` at the top.
    pub(super) fn mask(self) -> u8 {
        0b1000_0000 >> self.0
    }

    /// The fields that are in such a mask.
    pub(super) fn all_in(mask: u8) -> impl Iterator<Item = Self> {
        let all = (0..Self::COUNT).map(Self);
        all.filter(move |field| field.mask() & mask != 0)
    }
}

/// A bit of the condition register, by its number from the top. Each field has four: less, greater,
/// equal and overflow. The parser admits only the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConditionBit(pub u8);

impl ConditionBit {
    pub(super) const PER_FIELD: u8 = 4;

    /// The bit that is at `position` within a field.
    pub(super) fn of(field: ConditionField, position: u8) -> Self {
        Self(Self::PER_FIELD * field.0 + position)
    }

    pub(super) fn field(self) -> ConditionField {
        ConditionField(self.0 / Self::PER_FIELD)
    }

    /// Where it is within its field.
    pub(super) fn position(self) -> usize {
        (self.0 % Self::PER_FIELD).into()
    }

    /// It as a register of the IR.
    pub(super) fn reg(self) -> Reg {
        self.field().bits()[self.position()]
    }
}

/// What a conditional branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchCondition {
    /// What must hold.
    pub cond: Cond,
    /// Of which field.
    pub field: ConditionField,
}

impl BranchCondition {
    /// `bne`, which after a conditional store is taken if that failed.
    pub(super) const NOT_EQUAL: Self = Self {
        cond: Cond::Ne,
        field: ConditionField::CR0,
    };
}

/// A rotation of a word, and the bits that are kept of it. Power numbers the bits of a word from 0,
/// the highest, to 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation {
    /// How many bits the word goes to the left.
    pub shift: u8,
    /// The first bit kept.
    pub begin: u8,
    /// The last bit kept. If it comes before the first, the run wraps round.
    pub end: u8,
}

/// A rotation of a double word, and the bits that are kept of it, which are numbered from 0, the
/// highest, to 63.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DoubleRotation {
    /// Which bits are kept, and what is put around them.
    pub op: DoubleRotationOp,
    /// How many bits the double word goes to the left.
    pub shift: u8,
    /// The last bit kept by `rldicr`, or the first kept by any other.
    pub edge: u8,
}

/// Where an access goes. A base of `r0` is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `displacement(base)`.
    Displaced(i16, Gpr),
    /// `base,index`.
    Indexed(Gpr, Gpr),
}

impl Address {
    /// The base register.
    pub fn base(&self) -> &Gpr {
        let (Self::Displaced(_, base) | Self::Indexed(base, _)) = self;
        base
    }
}

/// What a register is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register.
    Register(Gpr),
    /// A constant of 16 bits.
    Immediate(i32),
}

/// A sequence that hardened tests write as one instruction. All work on words, and all but `Unlock`
/// change `cr0`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Macro {
    /// `FNO(to,address)` or `FNOX(to,index,address)`: loads, and stores the same value back
    /// atomically.
    FetchNoOp {
        to: Gpr,
        index: Option<Gpr>,
        address: Gpr,
    },
    /// `STA(from,address)` or `STAX(from,index,address)`: stores atomically.
    StoreAtomic {
        from: Gpr,
        index: Option<Gpr>,
        address: Gpr,
    },
    /// `LOCK(address)`: spins until it has changed 0 to 1, then `isync`.
    Lock(Gpr),
    /// `UNLOCK(address)`: `lwsync`, then stores 0.
    Unlock(Gpr),
}

named! {
    /// A fence.
    Fence {
        Sync = "sync" | "hwsync",
        LwSync = "lwsync",
        ISync = "isync",
        Eieio = "eieio",
    }
}

named! {
    /// A condition on a field of the condition register.
    Cond {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Ge = "ge" | "nl",
        Gt = "gt",
        Le = "le" | "ng",
    }
}

named! {
    /// An operation on one register.
    UnaryOp {
        Mr = "mr",
        Not = "not",
        Neg = "neg",
        Extsb = "extsb",
        Extsh = "extsh",
        Extsw = "extsw",
        Cntlzw = "cntlzw",
        Cntlzd = "cntlzd",
        Addze = "addze",
        Addme = "addme",
        Subfze = "subfze",
        Subfme = "subfme",
    }
}

named! {
    /// An operation on two registers.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Subf = "subf",
        Mullw = "mullw",
        Mulld = "mulld",
        Divw = "divw",
        Divwu = "divwu",
        Divd = "divd",
        Divdu = "divdu",
        And = "and",
        Andc = "andc",
        Nand = "nand",
        Or = "or",
        Orc = "orc",
        Nor = "nor",
        Xor = "xor",
        Eqv = "eqv",
        Slw = "slw",
        Srw = "srw",
        Sraw = "sraw",
        Sld = "sld",
        Srd = "srd",
        Srad = "srad",
        Rotlw = "rotlw",
        Rotld = "rotld",
        Addc = "addc",
        Adde = "adde",
        Subc = "subc",
        Subfc = "subfc",
        Subfe = "subfe",
        Mulhw = "mulhw",
        Mulhwu = "mulhwu",
        Mulhd = "mulhd",
        Mulhdu = "mulhdu",
        Modsw = "modsw",
        Moduw = "moduw",
        Modsd = "modsd",
        Modud = "modud",
    }
}

named! {
    /// An operation on a register and a constant.
    ImmediateOp {
        Addi = "addi",
        Addis = "addis",
        Mulli = "mulli",
        Andi = "andi",
        Andis = "andis",
        Ori = "ori",
        Oris = "oris",
        Xori = "xori",
        Xoris = "xoris",
        Slwi = "slwi",
        Srwi = "srwi",
        Srawi = "srawi",
        Clrlwi = "clrlwi",
        Sldi = "sldi",
        Srdi = "srdi",
        Sradi = "sradi",
        Clrldi = "clrldi",
        Addic = "addic",
        Subfic = "subfic",
        Extswsli = "extswsli",
    }
}

named! {
    /// A rotation of a double word by a constant, in the order of their encodings. It clears the
    /// left, the right, or both, or else inserts.
    DoubleRotationOp {
        Rldicl = "rldicl",
        Rldicr = "rldicr",
        Rldic = "rldic",
        Rldimi = "rldimi",
    }
}

named! {
    /// An operation on two bits of the condition register.
    ConditionOp {
        And = "crand",
        Andc = "crandc",
        Nand = "crnand",
        Or = "cror",
        Orc = "crorc",
        Nor = "crnor",
        Xor = "crxor",
        Eqv = "creqv",
    }
}

named! {
    /// How a condition bit becomes a number. With `n` that is -1 rather than 1, and with `r` it is
    /// given when the bit is clear.
    SetOp {
        Setbc = "setbc",
        Setbcr = "setbcr",
        Setnbc = "setnbc",
        Setnbcr = "setnbcr",
    }
}

impl BinaryOp {
    /// Whether the machine has a form of it that sets `cr0`.
    pub(super) fn can_record(self) -> bool {
        !matches!(self, Self::Modsw | Self::Moduw | Self::Modsd | Self::Modud)
    }
}

/// The number that `li` loads, or that `lis` does if `shifted`.
pub(super) fn loaded_constant(shifted: bool, value: i32) -> i64 {
    if shifted {
        i64::from(value << 16)
    } else {
        i64::from(value)
    }
}

impl ImmediateOp {
    /// Whether the machine has its form that sets `cr0`, if `record`, or else its form that does
    /// not.
    pub(super) fn has_form(self, record: bool) -> bool {
        use ImmediateOp::*;
        match self {
            Andi | Andis => record,
            Addi | Addis | Mulli | Ori | Oris | Xori | Xoris | Subfic => !record,
            Slwi | Srwi | Srawi | Clrlwi | Sldi | Srdi | Sradi | Clrldi => true,
            Addic | Extswsli => true,
        }
    }
}

/// The letter of a load's mnemonic that says how it extends its value, if it has to.
pub(super) fn extension_letter(width: Width, signed: bool) -> &'static str {
    if signed {
        "a"
    } else if width == Width::Double {
        ""
    } else {
        "z"
    }
}

/// The end of the mnemonic of an instruction that sets `cr0`, if it does.
pub(super) fn record_suffix(record: bool) -> &'static str {
    if record { "." } else { "" }
}
