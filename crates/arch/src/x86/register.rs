//! The general registers, under all of their names.

use super::Flavour;
use crate::ir::{Reg, Width};

/// By machine number, the names of the 8-, 16-, 32- and 64-bit parts.
const NAMES: [[&str; 4]; 16] = [
    ["al", "ax", "eax", "rax"],
    ["cl", "cx", "ecx", "rcx"],
    ["dl", "dx", "edx", "rdx"],
    ["bl", "bx", "ebx", "rbx"],
    ["spl", "sp", "esp", "rsp"],
    ["bpl", "bp", "ebp", "rbp"],
    ["sil", "si", "esi", "rsi"],
    ["dil", "di", "edi", "rdi"],
    ["r8b", "r8w", "r8d", "r8"],
    ["r9b", "r9w", "r9d", "r9"],
    ["r10b", "r10w", "r10d", "r10"],
    ["r11b", "r11w", "r11d", "r11"],
    ["r12b", "r12w", "r12d", "r12"],
    ["r13b", "r13w", "r13d", "r13"],
    ["r14b", "r14w", "r14d", "r14"],
    ["r15b", "r15w", "r15d", "r15"],
];
/// By machine number, the names of bits 8 to 15, which only the first four registers have.
const HIGH_NAMES: [&str; 4] = ["ah", "ch", "dh", "bh"];

/// A general register, or part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr {
    /// The machine's number for it: 0 is `rax`, 1 `rcx`, 2 `rdx`, 3 `rbx`.
    pub number: u8,
    /// How much of it is meant.
    pub width: Width,
    /// Whether bits 8 to 15 are meant, as by `ah`.
    pub high: bool,
}

impl Gpr {
    /// `eax` and `edx`: the low and the high half of what `cmpxchg8b` expects.
    pub(super) const EXPECTED_PAIR: [Self; 2] =
        [Self::new(0, Width::Word), Self::new(2, Width::Word)];
    /// `ebx` and `ecx`: the low and the high half of what it writes.
    pub(super) const NEW_PAIR: [Self; 2] = [Self::new(3, Width::Word), Self::new(1, Width::Word)];

    /// `cl`, the only register that can hold the count of a shift.
    pub(super) const CL: Self = Self::new(1, Width::Byte);

    /// The part of `rax` that has this width. `cmpxchg` uses it without naming it.
    pub(super) const fn accumulator(width: Width) -> Self {
        Self::new(0, width)
    }

    /// What is above the accumulator of this width in a product or a dividend: `ah`, or else that
    /// much of `rdx`.
    pub(super) const fn high_half(width: Width) -> Self {
        match width {
            Width::Byte => Self {
                high: true,
                ..Self::accumulator(width)
            },
            _ => Self::new(2, width),
        }
    }

    /// The low `width` of a register.
    pub const fn new(number: u8, width: Width) -> Self {
        Self {
            number,
            width,
            high: false,
        }
    }

    /// The register of that name, in either letter case, if the flavour has it.
    pub fn named(name: &str, flavour: Flavour) -> Option<Self> {
        Self::of_any_flavour(name).filter(|gpr| gpr.exists_in(flavour))
    }

    fn of_any_flavour(name: &str) -> Option<Self> {
        let is_name = |known: &&str| known.eq_ignore_ascii_case(name);
        for (number, names) in (0..).zip(&NAMES) {
            if let Some(index) = names.iter().position(is_name) {
                return Some(Self::new(number, Width::ALL[index]));
            }
        }
        let number = HIGH_NAMES.iter().position(is_name)?;
        Some(Self {
            number: number as u8,
            width: Width::Byte,
            high: true,
        })
    }

    /// Whether a flavour has it. Intel syntax is for 32-bit code, which has eight registers and can
    /// name the bytes of only four.
    pub(super) fn exists_in(self, flavour: Flavour) -> bool {
        match (flavour, self.width) {
            (Flavour::Att, _) => true,
            (Flavour::Intel, Width::Byte) => self.number < 4,
            (Flavour::Intel, Width::Half | Width::Word) => self.number < 8,
            (Flavour::Intel, Width::Double) => false,
        }
    }

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        let number = usize::from(self.number);
        if self.high {
            HIGH_NAMES[number]
        } else {
            NAMES[number][self.width.log2_bytes() as usize]
        }
    }

    /// The whole register, in the IR.
    pub fn reg(self) -> Reg {
        Reg(self.number.into())
    }

    /// The lowest bit that is meant.
    pub fn shift(self) -> u8 {
        if self.high { 8 } else { 0 }
    }
}
