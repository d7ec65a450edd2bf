//! The x86 instructions that tests may use.

use super::{Flavour, Gpr};
use crate::ir::Width;
use crate::risc::named;
use litmuskit_format::Name;

/// An instruction, and the syntax that it is written in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The syntax.
    pub flavour: Flavour,
    /// What it does.
    pub action: Action,
}

/// What an instruction does. Operands are in Intel order, and the parser admits only forms that the
/// machine has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Action {
    /// Nothing.
    Nop,
    /// The hint for a spin loop.
    Pause,
    /// Ends the thread.
    Ret,
    /// A fence.
    Fence(Fence),
    /// Jumps to a label, if the condition holds or there is none.
    Jump(Option<Cond>, Name),
    /// `op to, from`, perhaps with a `lock` prefix. If one operand of `xchg` is in memory, it may
    /// be either.
    Binary {
        op: BinaryOp,
        lock: bool,
        size: Size,
        to: Operand,
        from: Operand,
    },
    /// `op operand`, perhaps with a `lock` prefix.
    Unary {
        op: UnaryOp,
        lock: bool,
        size: Size,
        operand: Operand,
    },
    /// `movsx` or `movzx`: `to` gets the `width` at `from`, extended.
    Extend {
        signed: bool,
        width: Width,
        to: Gpr,
        from: Operand,
    },
    /// `imul to, from, factor`.
    MultiplyByConstant {
        size: Size,
        to: Gpr,
        from: Operand,
        factor: i32,
    },
    /// `mul operand` and its kin, whose other operand and results are in the accumulator and in
    /// the register that holds its high half.
    Wide {
        op: WideOp,
        size: Size,
        operand: Operand,
    },
    /// Extends the sign of the accumulator.
    Convert(Conversion),
    /// `movnti to, from`: a store that other stores may pass.
    StreamingStore { size: Size, to: Operand, from: Gpr },
    /// `cmpxchg8b operand`, perhaps with a `lock` prefix. It compares 64 bits of memory with
    /// `edx:eax`, and exchanges them for `ecx:ebx`.
    CompareExchangePair { lock: bool, operand: Operand },
}

/// The size of an instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// The size.
    pub width: Width,
    /// Whether the mnemonic states it, as `movl` does. Hashes cover that.
    pub suffix: bool,
}

/// A register, a place in memory, or a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register.
    Register(Gpr),
    /// A place in memory.
    Memory(Address),
    /// A constant.
    Immediate(i64),
}

/// An address: the sum of all its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// A location, by name.
    pub symbol: Option<Name>,
    /// A register.
    pub base: Option<Gpr>,
    /// A multiple of a register.
    pub index: Option<ScaledRegister>,
    /// A constant.
    pub displacement: i32,
}

/// A register in an address, times a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScaledRegister {
    /// The register.
    pub gpr: Gpr,
    /// 1, 2, 4 or 8.
    pub scale: u8,
}

impl ScaledRegister {
    /// A register that counts once.
    pub(super) fn unscaled(gpr: Gpr) -> Self {
        Self { gpr, scale: 1 }
    }
}

impl Address {
    /// Its base and then its index, of those that it has.
    pub(super) fn registers(&self) -> impl Iterator<Item = ScaledRegister> {
        let base = self.base.map(ScaledRegister::unscaled);
        base.into_iter().chain(self.index)
    }
}

impl Operand {
    /// The location of that name.
    pub fn location(name: impl Into<Name>) -> Self {
        Self::Memory(Address {
            symbol: Some(name.into()),
            ..Address::default()
        })
    }

    /// Whether it is in memory.
    pub fn is_memory(&self) -> bool {
        matches!(self, Self::Memory(_))
    }

    /// The register that it is, if it is one.
    pub(super) fn register(&self) -> Option<Gpr> {
        match self {
            Self::Register(gpr) => Some(*gpr),
            _ => None,
        }
    }
}

/// The letter at the end of a mnemonic that states a width, as in `movl`.
pub(super) fn size_suffix(width: Width) -> &'static str {
    match width {
        Width::Byte => "b",
        Width::Half => "w",
        Width::Word => "l",
        Width::Double => "q",
    }
}

/// Declares an enum of operations, as [`named`] does. It has one more variant, after the braces,
/// whose mnemonic is a stem and then a condition.
macro_rules! operations {
    (
        $(#[$doc:meta])*
        $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* }
        $conditional:ident = $stem:literal
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $first, "`")] $variant,)*
            #[doc = concat!("`", $stem, "`, on a condition")]
            $conditional(Cond),
        }

        impl $name {
            /// The operation of that mnemonic, in lower case.
            pub(super) fn named(mnemonic: &str) -> Option<Self> {
                match mnemonic {
                    $($first $(| $other)* => Some(Self::$variant),)*
                    _ => Cond::named(mnemonic.strip_prefix($stem)?).map(Self::$conditional),
                }
            }

            /// Its mnemonic in lower case, in two parts: the stem, and the condition or nothing.
            pub(super) fn mnemonic(self) -> [&'static str; 2] {
                match self {
                    $(Self::$variant => [$first, ""],)*
                    Self::$conditional(cond) => [$stem, cond.name()],
                }
            }
        }
    };
}

named! {
    /// A fence.
    Fence {
        Full = "mfence",
        Store = "sfence",
        Load = "lfence",
    }
}

named! {
    /// A condition on the flags.
    Cond {
        Equal = "e" | "z",
        NotEqual = "ne" | "nz",
        Less = "l" | "nge",
        LessOrEqual = "le" | "ng",
        Greater = "g" | "nle",
        GreaterOrEqual = "ge" | "nl",
        Below = "b" | "c" | "nae",
        BelowOrEqual = "be" | "na",
        Above = "a" | "nbe",
        AboveOrEqual = "nb" | "ae" | "nc",
        Sign = "s",
        NotSign = "ns",
        Overflow = "o",
        NotOverflow = "no",
    }
}

operations! {
    /// An operation with two operands.
    BinaryOp {
        Mov = "mov" | "movabs",
        Lea = "lea",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        Cmp = "cmp",
        Test = "test",
        Shl = "shl" | "sal",
        Shr = "shr",
        Sar = "sar",
        Xchg = "xchg",
        Xadd = "xadd",
        Cmpxchg = "cmpxchg",
        Adc = "adc",
        Sbb = "sbb",
        Imul = "imul",
        Rol = "rol",
        Ror = "ror",
        Bt = "bt",
        Bts = "bts",
        Btr = "btr",
        Btc = "btc",
    }
    Cmov = "cmov"
}

operations! {
    /// An operation with one operand.
    UnaryOp {
        Inc = "inc",
        Dec = "dec",
        Neg = "neg",
        Not = "not",
    }
    Set = "set"
}

named! {
    /// A product or a division that has twice the width of its operand.
    WideOp {
        Mul = "mul",
        Imul = "imul",
        Div = "div",
        Idiv = "idiv",
    }
}

named! {
    /// An extension of the accumulator's sign: within it for the first three, and into `rdx` for
    /// the others. Each has its name in AT&T syntax, and then in Intel's.
    Conversion {
        Cbtw = "cbtw" | "cbw",
        Cwtl = "cwtl" | "cwde",
        Cltq = "cltq" | "cdqe",
        Cwtd = "cwtd" | "cwd",
        Cltd = "cltd" | "cdq",
        Cqto = "cqto" | "cqo",
    }
}

impl Conversion {
    /// The part of the accumulator whose sign is extended.
    pub(super) fn source(self) -> Gpr {
        Gpr::accumulator(match self {
            Self::Cbtw => Width::Byte,
            Self::Cwtl | Self::Cwtd => Width::Half,
            Self::Cltq | Self::Cltd => Width::Word,
            Self::Cqto => Width::Double,
        })
    }

    /// The register that is written.
    pub(super) fn destination(self) -> Gpr {
        match self {
            Self::Cbtw => Gpr::accumulator(Width::Half),
            Self::Cwtl => Gpr::accumulator(Width::Word),
            Self::Cltq => Gpr::accumulator(Width::Double),
            Self::Cwtd | Self::Cltd | Self::Cqto => Gpr::high_half(self.source().width),
        }
    }
}

impl BinaryOp {
    /// Whether it is a shift or a rotation.
    pub(super) fn is_shift(self) -> bool {
        matches!(
            self,
            Self::Shl | Self::Shr | Self::Sar | Self::Rol | Self::Ror
        )
    }

    pub(super) fn is_bit_test(self) -> bool {
        matches!(self, Self::Bt | Self::Bts | Self::Btr | Self::Btc)
    }

    /// Whether it leaves both its operands as they are.
    pub(super) fn only_sets_flags(self) -> bool {
        matches!(self, Self::Cmp | Self::Test | Self::Bt)
    }
}

/// What follows the `j` in the mnemonic of a jump.
pub(super) fn jump_suffix(cond: Option<Cond>) -> &'static str {
    cond.map_or("mp", Cond::name)
}
