//! The x86 instructions that tests may use.

use super::{Flavour, Gpr};
use crate::ir::Width;
use litmuskit_format::Name;

/// An instruction, and the syntax that it is written in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The syntax.
    pub flavour: Flavour,
    /// What it does.
    pub kind: Kind,
}

/// What an instruction does. Operands are in Intel order, and the parser admits only forms that the
/// machine has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Kind {
    /// Nothing.
    Nop,
    /// The hint for a spin loop.
    Pause,
    /// Ends the thread.
    Ret,
    /// A fence.
    Fence(Fence),
    /// Jumps to a label, if the condition holds or there is none.
    Jump(Option<Cc>, Name),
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
    Memory(Memory),
    /// A constant.
    Immediate(i64),
}

/// An address: the sum of all its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// A location, by name.
    pub symbol: Option<Name>,
    /// A register.
    pub base: Option<Gpr>,
    /// A register, times 1, 2, 4 or 8.
    pub index: Option<(Gpr, u8)>,
    /// A constant.
    pub displacement: i32,
}

impl Operand {
    /// The location of that name.
    pub fn location(name: impl Into<Name>) -> Self {
        Self::Memory(Memory {
            symbol: Some(name.into()),
            ..Memory::default()
        })
    }

    /// Whether it is in memory.
    pub fn is_memory(&self) -> bool {
        matches!(self, Self::Memory(_))
    }
}

/// Declares an enum whose variants have mnemonics. The first of a variant's mnemonics is the one
/// printed.
macro_rules! mnemonics {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* } $($with_condition:ident = $prefix:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $first, "`")] $variant,)*
            $(#[doc = concat!("`", $prefix, "`, on a condition")] $with_condition(Cc),)?
        }

        impl $name {
            pub(super) fn named(mnemonic: &str) -> Option<Self> {
                match mnemonic {
                    $($first $(| $other)* => Some(Self::$variant),)*
                    $(_ if let Some(rest) = mnemonic.strip_prefix($prefix) => Cc::named(rest).map(Self::$with_condition),)?
                    _ => None,
                }
            }

            /// The mnemonic in lower case: its stem, and its condition or nothing.
            pub fn mnemonic(self) -> [&'static str; 2] {
                match self {
                    $(Self::$variant => [$first, ""],)*
                    $(Self::$with_condition(cc) => [$prefix, cc.mnemonic()[0]],)?
                }
            }
        }
    };
}

mnemonics! {
    /// A fence.
    Fence { Full = "mfence", Store = "sfence", Load = "lfence", }
}

mnemonics! {
    /// A condition on the flags.
    Cc {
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

mnemonics! {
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
    }
    Cmov = "cmov"
}

mnemonics! {
    /// An operation with one operand.
    UnaryOp { Inc = "inc", Dec = "dec", Neg = "neg", Not = "not", }
    Set = "set"
}
