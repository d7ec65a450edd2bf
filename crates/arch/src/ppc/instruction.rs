//! The Power instructions that tests may use.

use crate::ir::Width;
use crate::risc::{Gpr, named};
use litmuskit_format::Name;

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
    /// Goes to `label`, if the `condition` holds in that field of the condition register or there
    /// is none.
    Branch {
        condition: Option<(Cond, u8)>,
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
        shift: u8,
        begin: u8,
        end: u8,
    },
    /// Compares `left` with `right` at `width` (a word or a double word) into a condition `field`.
    Compare {
        signed: bool,
        width: Width,
        field: u8,
        left: Gpr,
        right: Operand,
    },
    /// `mcrf to,from`: copies a condition field.
    MoveField { to: u8, from: u8 },
    /// A macro. [`expand_macros`](crate::idioms::expand_macros) writes it out.
    Macro(Macro),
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
    Fence { Sync = "sync" | "hwsync", LwSync = "lwsync", ISync = "isync", Eieio = "eieio", }
}

named! {
    /// A condition on a field of the condition register.
    Cond { Eq = "eq", Ne = "ne", Lt = "lt", Ge = "ge" | "nl", Gt = "gt", Le = "le" | "ng", }
}

named! {
    /// An operation on one register.
    UnaryOp { Mr = "mr", Not = "not", Neg = "neg", Extsb = "extsb", Extsh = "extsh", Extsw = "extsw", }
}

named! {
    /// An operation on two registers.
    BinaryOp {
        Add = "add", Sub = "sub", Subf = "subf", Mullw = "mullw", Mulld = "mulld",
        Divw = "divw", Divwu = "divwu", Divd = "divd", Divdu = "divdu",
        And = "and", Andc = "andc", Nand = "nand", Or = "or", Orc = "orc", Nor = "nor", Xor = "xor", Eqv = "eqv",
        Slw = "slw", Srw = "srw", Sraw = "sraw", Sld = "sld", Srd = "srd", Srad = "srad",
    }
}

named! {
    /// An operation on a register and a constant.
    ImmediateOp {
        Addi = "addi", Addis = "addis", Mulli = "mulli",
        Andi = "andi", Andis = "andis", Ori = "ori", Oris = "oris", Xori = "xori", Xoris = "xoris",
        Slwi = "slwi", Srwi = "srwi", Srawi = "srawi", Clrlwi = "clrlwi",
        Sldi = "sldi", Srdi = "srdi", Sradi = "sradi", Clrldi = "clrldi",
    }
}

/// The letter of a width in mnemonics.
pub(super) fn width_letter(width: Width) -> &'static str {
    ["b", "h", "w", "d"][width.bytes().ilog2() as usize]
}
