//! The AArch64 instructions that tests may use. The parser turns aliases such as `CMP` and `CSET`
//! into these.
//!
//! Constants and offsets are kept as written. Published tests use some that have no encoding.

use super::ZERO;
use crate::ir::Width;
use crate::risc::{Gpr, named};
use crate::vocabulary::Ordering;
use litmuskit_format::Name;

/// A general register, at one of its two widths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// Which one.
    pub gpr: Gpr,
    /// A word for `W`, a double word for `X`.
    pub width: Width,
}

impl Register {
    /// The `W` register of that number or name.
    pub(super) fn w(gpr: impl Into<Gpr>) -> Self {
        Self::holding(gpr, Width::Word)
    }

    /// The `X` register of that number or name.
    pub(super) fn x(gpr: impl Into<Gpr>) -> Self {
        Self::holding(gpr, Width::Double)
    }

    /// The narrower of the two that can hold a value of this width.
    pub(super) fn holding(gpr: impl Into<Gpr>, width: Width) -> Self {
        Self {
            gpr: gpr.into(),
            width: width.max(Width::Word),
        }
    }

    /// The zero register that is as wide as this one.
    pub(super) fn zero_alike(&self) -> Self {
        Self::holding(ZERO, self.width)
    }

    pub(super) fn is_zero(&self) -> bool {
        self.gpr == ZERO
    }

    /// The number of its highest bit.
    pub(super) fn highest_bit(&self) -> i64 {
        i64::from(self.width.bits() - 1)
    }
}

/// An instruction. A `width` is that of the access, which may be less than the register's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Instruction {
    /// Nothing.
    Nop,
    /// The hint for a spin loop.
    Yield,
    /// `RET`, which ends the thread.
    Return,
    /// A barrier.
    Barrier(Barrier),
    /// Goes to `label`, if `cond` holds or there is none.
    Branch { cond: Option<Cond>, label: Name },
    /// `CBZ register,label`, or `TBZ` if there is a `bit`; `CBNZ` or `TBNZ` if `negated`.
    BranchOnZero {
        negated: bool,
        register: Register,
        bit: Option<u8>,
        label: Name,
    },
    /// `MOV to,from`, where `from` is a constant or a register, with no shift.
    Move { to: Register, from: Operand },
    /// `MOVZ to,#value,LSL #shift`, or `MOVN`, or `MOVK`. Hashes tell a shift of 0 from none.
    MoveWide {
        op: MoveWideOp,
        to: Register,
        value: u16,
        shift: Option<u8>,
    },
    /// `op to,left,right`; with `flags`, its form that ends in `S`.
    Binary {
        op: BinaryOp,
        flags: bool,
        to: Register,
        left: Register,
        right: Operand,
    },
    /// `SXTW to,from` and its kin, where `from` is a `W` register.
    Extend {
        extend: Extend,
        to: Register,
        from: Register,
    },
    /// `MADD to,left,right,addend`, or `MSUB` if `subtract`. With an `extend`, the factors are `W`
    /// registers and the others `X` registers, as in `SMADDL`.
    MultiplyAdd {
        subtract: bool,
        extend: Option<Extend>,
        to: Register,
        factors: [Register; 2],
        addend: Register,
    },
    /// `REV to,from` and its kin.
    Reverse {
        op: ReverseOp,
        to: Register,
        from: Register,
    },
    /// `UBFM to,from,#rotate,#top` and its kin.
    Bitfield {
        op: BitfieldOp,
        to: Register,
        from: Register,
        rotate: u8,
        top: u8,
    },
    /// `CSEL to,then,otherwise,cond` and its kin, whose `op` changes `otherwise`. If `is_alias`, it
    /// was written as `CSET` or the like, with the opposite condition. Hashes cover that.
    Select {
        op: SelectOp,
        to: Register,
        then: Register,
        otherwise: Register,
        cond: Cond,
        is_alias: bool,
    },
    /// `CCMP left,right,#otherwise,cond`, or `CCMN` if `negated`. Unless `cond` holds, the flags
    /// get the four bits of `otherwise`, with N at the top. `right` is a constant or a register,
    /// with no shift.
    ConditionalCompare {
        negated: bool,
        left: Register,
        right: Operand,
        otherwise: u8,
        cond: Cond,
    },
    /// `CLZ to,from`.
    CountLeadingZeros { to: Register, from: Register },
    /// `EXTR to,high,low,#lowest`: of two registers side by side, the bits from `lowest` up.
    Extract {
        to: Register,
        high: Register,
        low: Register,
        lowest: u8,
    },
    /// `CLREX`, which gives up the reservation.
    ClearExclusive,
    /// `LDR` and its kin. With an `ordering` it is `LDAR` or `LDAPR`, or `LDAPUR` if it has an
    /// offset or is `signed`. If `is_ldur`, it was written as `LDUR`, which means the same. Hashes
    /// cover that.
    Load {
        ordering: Ordering,
        width: Width,
        signed: bool,
        to: Register,
        address: Address,
        is_ldur: bool,
    },
    /// `STR` and its kin. With an `ordering` it is `STLR`, or `STLUR` if it has an offset.
    Store {
        ordering: Ordering,
        width: Width,
        from: Register,
        address: Address,
    },
    /// `LDLAR to,[base]`, which acquires only within its LORegion.
    LoadLimited {
        width: Width,
        to: Register,
        base: Gpr,
    },
    /// `STLLR from,[base]`, which releases only within its LORegion.
    StoreLimited {
        width: Width,
        from: Register,
        base: Gpr,
    },
    /// `LDP to,address`; `LDPSW` if `signed`, `LDNP` if `non_temporal`. The offset is never a
    /// register.
    LoadPair {
        signed: bool,
        non_temporal: bool,
        to: [Register; 2],
        address: Address,
    },
    /// `STP from,address`; `STNP` if `non_temporal`. The offset is never a register.
    StorePair {
        non_temporal: bool,
        from: [Register; 2],
        address: Address,
    },
    /// `LDXR to,[base]`, or `LDAXR` if `acquire`.
    LoadExclusive {
        acquire: bool,
        width: Width,
        to: Register,
        base: Gpr,
    },
    /// `STXR status,from,[base]`, or `STLXR` if `release`.
    StoreExclusive {
        release: bool,
        width: Width,
        status: Register,
        from: Register,
        base: Gpr,
    },
    /// `CAS expected,new,[base]`, after which `expected` has the old value.
    CompareSwap {
        ordering: Ordering,
        width: Width,
        expected: Register,
        new: Register,
        base: Gpr,
    },
    /// `LDXP to,[base]`, or `LDAXP` if `acquire`. Two `W` registers are the halves of one
    /// access.
    LoadExclusivePair {
        acquire: bool,
        to: [Register; 2],
        base: Gpr,
    },
    /// `STXP status,from,[base]`, or `STLXP` if `release`.
    StoreExclusivePair {
        release: bool,
        status: Register,
        from: [Register; 2],
        base: Gpr,
    },
    /// `CASP expected,new,[base]`.
    CompareSwapPair {
        ordering: Ordering,
        expected: [Register; 2],
        new: [Register; 2],
        base: Gpr,
    },
    /// `SWP from,to,[base]`, `LDADD` and their kin. With no `to` it is written `STADD`, and is
    /// `LDADD` to `ZR`.
    Atomic {
        op: AtomicOp,
        ordering: Ordering,
        width: Width,
        from: Register,
        to: Option<Register>,
        base: Gpr,
    },
}

impl Instruction {
    /// `op to,left,right`, in its form that sets no flags.
    pub(super) fn binary(op: BinaryOp, to: Register, left: Register, right: Operand) -> Self {
        Self::Binary {
            op,
            flags: false,
            to,
            left,
            right,
        }
    }

    /// A load that extends with zeros.
    pub(super) fn load(ordering: Ordering, width: Width, to: Register, address: Address) -> Self {
        Self::Load {
            ordering,
            width,
            signed: false,
            to,
            address,
            is_ldur: false,
        }
    }

    /// A load that extends the sign.
    pub(super) fn signed_load(
        ordering: Ordering,
        width: Width,
        to: Register,
        address: Address,
    ) -> Self {
        Self::Load {
            ordering,
            width,
            signed: true,
            to,
            address,
            is_ldur: false,
        }
    }

    pub(super) fn store(
        ordering: Ordering,
        width: Width,
        from: Register,
        address: Address,
    ) -> Self {
        Self::Store {
            ordering,
            width,
            from,
            address,
        }
    }

    /// Whether it is `LDAPUR` or `STLUR`, which came with Armv8.4.
    pub(super) fn is_unscaled_ordered(&self) -> bool {
        match self {
            Self::Load {
                ordering,
                signed,
                address,
                ..
            } => *ordering != Ordering::Plain && (*signed || address.has_offset()),
            Self::Store {
                ordering, address, ..
            } => *ordering != Ordering::Plain && address.has_offset(),
            _ => false,
        }
    }
}

/// The last operand of arithmetic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A constant, shifted left by 0 or 12.
    Immediate(i64, u8),
    /// A register, shifted by a count that may be 0.
    Shifted(Register, Shift, u8),
    /// A register, extended and then shifted left.
    Extended(Register, Extend, Option<u8>),
}

impl Operand {
    /// A constant with no shift.
    pub(super) fn constant(value: i64) -> Self {
        Self::Immediate(value, 0)
    }

    /// A register with no shift or extension.
    pub(super) fn plain(register: Register) -> Self {
        Self::Shifted(register, Shift::Lsl, 0)
    }
}

/// Where an access goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// An `X` register.
    pub base: Gpr,
    /// What is added to it.
    pub offset: Offset,
}

impl Address {
    /// `[base,#offset]`.
    pub(super) fn new(base: impl Into<Gpr>, offset: i32) -> Self {
        Self {
            base: base.into(),
            offset: Offset::Immediate(offset),
        }
    }

    /// Whether it is anything but `[base]`.
    pub(super) fn has_offset(&self) -> bool {
        self.offset != Offset::Immediate(0)
    }
}

/// What is added to a base register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Offset {
    /// `[base,#offset]`. As in assemblers, one that `LDR` cannot scale makes the instruction
    /// `LDUR`.
    Immediate(i32),
    /// `[base,#offset]!`: the base changes first.
    PreIndex(i32),
    /// `[base],#offset`: the base changes afterwards.
    PostIndex(i32),
    /// `[base,index,extend #shift]`. With no extension the index is an `X` register and the shift
    /// is `LSL`.
    Register(Register, Option<Extend>, u8),
}

/// A barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// `DMB`.
    Memory(BarrierOption),
    /// `DSB`.
    Synchronization(BarrierOption),
    /// `ISB`.
    Instruction,
}

named! {
    /// The domain and the accesses that a barrier covers.
    BarrierOption {
        Sy = "sy",
        Ld = "ld",
        St = "st",
        Ish = "ish",
        IshLd = "ishld",
        IshSt = "ishst",
        Osh = "osh",
        OshLd = "oshld",
        OshSt = "oshst",
        Nsh = "nsh",
        NshLd = "nshld",
        NshSt = "nshst",
    }
}

named! {
    /// A condition on the flags, in the order of their encodings.
    Cond {
        Eq = "eq",
        Ne = "ne",
        Cs = "cs" | "hs",
        Cc = "cc" | "lo",
        Mi = "mi",
        Pl = "pl",
        Vs = "vs",
        Vc = "vc",
        Hi = "hi",
        Ls = "ls",
        Ge = "ge",
        Lt = "lt",
        Gt = "gt",
        Le = "le",
        Al = "al",
    }
}

impl Cond {
    /// The opposite condition. "Always" has none.
    pub fn inverse(self) -> Option<Self> {
        use Cond::*;
        Some(match self {
            Eq => Ne,
            Ne => Eq,
            Cs => Cc,
            Cc => Cs,
            Mi => Pl,
            Pl => Mi,
            Vs => Vc,
            Vc => Vs,
            Hi => Ls,
            Ls => Hi,
            Ge => Lt,
            Lt => Ge,
            Gt => Le,
            Le => Gt,
            Al => return None,
        })
    }
}

named! {
    /// Arithmetic.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        And = "and",
        Bic = "bic",
        Orr = "orr",
        Orn = "orn",
        Eor = "eor",
        Eon = "eon",
        Lsl = "lsl" | "lslv",
        Lsr = "lsr" | "lsrv",
        Asr = "asr" | "asrv",
        Ror = "ror" | "rorv",
        Udiv = "udiv",
        Sdiv = "sdiv",
        Smulh = "smulh",
        Umulh = "umulh",
    }
}

named! {
    /// A shift of an operand, in the order of their encodings.
    Shift {
        Lsl = "lsl",
        Lsr = "lsr",
        Asr = "asr",
        Ror = "ror",
    }
}

named! {
    /// A reversal of bits, or of the bytes in each 16 bits, each 32, or the whole register, in the
    /// order of their encodings.
    ReverseOp {
        Bits = "rbit",
        Halves = "rev16",
        Words = "rev32",
        Whole = "rev" | "rev64",
    }
}

named! {
    /// What a bitfield move puts around the field, in the order of their encodings: its sign, the
    /// old bits, or zeros.
    BitfieldOp {
        Signed = "sbfm",
        Insert = "bfm",
        Unsigned = "ubfm",
    }
}

named! {
    /// An extension of an operand, in the order of their encodings.
    Extend {
        Uxtb = "uxtb",
        Uxth = "uxth",
        Uxtw = "uxtw",
        Uxtx = "uxtx",
        Sxtb = "sxtb",
        Sxth = "sxth",
        Sxtw = "sxtw",
        Sxtx = "sxtx",
    }
}

impl Extend {
    /// Whether it copies the sign.
    pub fn signed(self) -> bool {
        matches!(self, Self::Sxtb | Self::Sxth | Self::Sxtw | Self::Sxtx)
    }

    /// How much it keeps.
    pub fn width(self) -> Width {
        match self {
            Self::Uxtb | Self::Sxtb => Width::Byte,
            Self::Uxth | Self::Sxth => Width::Half,
            Self::Uxtw | Self::Sxtw => Width::Word,
            Self::Uxtx | Self::Sxtx => Width::Double,
        }
    }
}

named! {
    /// A move of 16 bits.
    MoveWideOp {
        Zero = "movz",
        Not = "movn",
        Keep = "movk",
    }
}

named! {
    /// What a conditional select does to its second choice.
    SelectOp {
        Keep = "csel",
        Increment = "csinc",
        Invert = "csinv",
        Negate = "csneg",
    }
}

named! {
    /// An atomic operation. All but the swap have `ld` or `st` before their names.
    AtomicOp {
        Swap = "swp",
        Add = "add",
        Clear = "clr",
        Eor = "eor",
        Set = "set",
        Smax = "smax",
        Smin = "smin",
        Umax = "umax",
        Umin = "umin",
    }
}

impl BinaryOp {
    /// The shift that it is, if it is one.
    pub(super) fn as_shift(self) -> Option<Shift> {
        match self {
            Self::Lsl => Some(Shift::Lsl),
            Self::Lsr => Some(Shift::Lsr),
            Self::Asr => Some(Shift::Asr),
            Self::Ror => Some(Shift::Ror),
            _ => None,
        }
    }
}
