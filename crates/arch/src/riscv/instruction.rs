//! The RISC-V instructions that tests may use. The parser turns other pseudo-instructions into
//! these.

use crate::ir::Width;
use crate::risc::{Gpr, named};
use crate::vocabulary::Ordering;
use litmuskit_format::Name;

/// An instruction. An `ordering` is the `.aq` and `.rl` bits, and is never `AcquirePc`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Instruction {
    /// Nothing.
    Nop,
    /// The hint for a spin loop.
    Pause,
    /// `ret`, which ends the thread.
    Return,
    /// `fence before,after`.
    Fence { before: FenceSet, after: FenceSet },
    /// `fence` alone, which is `fence iorw,iorw` to all but hashes.
    FullFence,
    /// `fence.tso`.
    FenceTso,
    /// `fence.i`.
    FenceI,
    /// `j label`.
    Jump(Name),
    /// Goes to `label` if `left` and `right` satisfy `cond`.
    Branch {
        cond: Cond,
        left: Gpr,
        right: Gpr,
        label: Name,
    },
    /// `li to,value`, which is as many instructions as the value takes.
    LoadImmediate { to: Gpr, value: i64 },
    /// `lui to,value`, with a value of 20 bits.
    LoadUpper { to: Gpr, value: u32 },
    /// `op to,left,right`; if `word`, its form that ends in `w`. The parser admits only forms that
    /// the machine has.
    Binary {
        op: BinaryOp,
        word: bool,
        to: Gpr,
        left: Gpr,
        right: Operand,
    },
    /// `sext.w to,from`, which is `addiw to,from,0` to all but hashes.
    SignExtendWord { to: Gpr, from: Gpr },
    /// `sext.b`, `sext.h`, `zext.h` or `zext.w`: `to` gets the low `width` of `from`, extended.
    Extend {
        signed: bool,
        width: Width,
        to: Gpr,
        from: Gpr,
    },
    /// `to` gets the `width` at `offset(base)`. Published tests give plain accesses an `ordering`,
    /// which RV64I lacks.
    Load {
        width: Width,
        signed: bool,
        ordering: Ordering,
        to: Gpr,
        offset: i16,
        base: Gpr,
    },
    /// The `width` at `offset(base)` gets `from`.
    Store {
        width: Width,
        ordering: Ordering,
        from: Gpr,
        offset: i16,
        base: Gpr,
    },
    /// `lr.w to,(base)`, or `lr.d`.
    LoadReserve {
        width: Width,
        ordering: Ordering,
        to: Gpr,
        base: Gpr,
    },
    /// `sc.w status,from,(base)`, or `sc.d`.
    StoreConditional {
        width: Width,
        ordering: Ordering,
        status: Gpr,
        from: Gpr,
        base: Gpr,
    },
    /// `amoadd.w to,from,(base)` and its kin.
    Amo {
        op: AmoOp,
        width: Width,
        ordering: Ordering,
        to: Gpr,
        from: Gpr,
        base: Gpr,
    },
}

/// The last operand of arithmetic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register.
    Register(Gpr),
    /// A constant of 12 bits, or the count of a shift.
    Immediate(i16),
}

/// One side of a fence: the kinds of access that it covers, as the instruction encodes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FenceSet(pub u8);

impl FenceSet {
    const INPUT: Self = Self(0b1000);
    const OUTPUT: Self = Self(0b0100);
    pub(super) const READS: Self = Self(0b0010);
    pub(super) const WRITES: Self = Self(0b0001);
    /// `rw`.
    pub(super) const MEMORY: Self = Self(Self::READS.0 | Self::WRITES.0);
    /// `iorw`.
    pub(super) const ALL: Self = Self(Self::INPUT.0 | Self::OUTPUT.0 | Self::MEMORY.0);

    /// The set of the one kind of access that has this letter, in lower case.
    pub(super) fn of_letter(letter: char) -> Option<Self> {
        match letter {
            'i' => Some(Self::INPUT),
            'o' => Some(Self::OUTPUT),
            'r' => Some(Self::READS),
            'w' => Some(Self::WRITES),
            _ => None,
        }
    }

    /// The kinds of access that are in both sets.
    pub(super) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

named! {
    /// A comparison of two registers.
    Cond {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Ge = "ge",
        Ltu = "ltu",
        Geu = "geu",
    }
}

named! {
    /// Arithmetic.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        And = "and",
        Or = "or",
        Xor = "xor",
        Slt = "slt",
        Sltu = "sltu",
        Sll = "sll",
        Srl = "srl",
        Sra = "sra",
        Mulh = "mulh",
        Mulhu = "mulhu",
        Mulhsu = "mulhsu",
        Div = "div",
        Divu = "divu",
        Rem = "rem",
        Remu = "remu",
    }
}

named! {
    /// An atomic memory operation.
    AmoOp {
        Swap = "amoswap",
        Add = "amoadd",
        And = "amoand",
        Or = "amoor",
        Xor = "amoxor",
        Min = "amomin",
        Max = "amomax",
        Minu = "amominu",
        Maxu = "amomaxu",
    }
}

impl BinaryOp {
    pub(super) fn is_shift(self) -> bool {
        matches!(self, Self::Sll | Self::Srl | Self::Sra)
    }

    pub(super) fn is_division(self) -> bool {
        matches!(self, Self::Div | Self::Divu | Self::Rem | Self::Remu)
    }

    /// Whether the machine has a form of it with a constant.
    pub(super) fn takes_constant(self) -> bool {
        use BinaryOp::{Add, And, Or, Slt, Sltu, Xor};
        matches!(self, Add | And | Or | Xor | Slt | Sltu) || self.is_shift()
    }
}

impl Instruction {
    /// `op to,left,right` on whole registers.
    pub(super) fn binary(op: BinaryOp, to: &Gpr, left: &Gpr, right: Operand) -> Self {
        Self::Binary {
            op,
            word: false,
            to: to.clone(),
            left: left.clone(),
            right,
        }
    }
}

/// The ordering that counts on `lr`. The manual promises nothing of `.rl` there without `.aq`.
pub(super) fn load_reserve_ordering(written: Ordering) -> Ordering {
    match written {
        Ordering::Release => Ordering::Plain,
        _ => written,
    }
}

/// The ordering that counts on `sc`. The manual promises nothing of `.aq` there without `.rl`.
pub(super) fn store_conditional_ordering(written: Ordering) -> Ordering {
    match written {
        Ordering::Acquire => Ordering::Plain,
        _ => written,
    }
}
