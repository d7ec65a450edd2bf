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
        let is = |known: &&str| known.eq_ignore_ascii_case(name);
        let low = (0..).zip(&NAMES).find_map(|(number, names)| {
            Some(Self::new(number, Width::ALL[names.iter().position(is)?]))
        });
        let gpr = low.or_else(|| {
            Some(Self {
                number: HIGH_NAMES.iter().position(is)? as u8,
                width: Width::Byte,
                high: true,
            })
        })?;
        let in_32_bit_mode =
            gpr.width < Width::Double && gpr.number < if gpr.width == Width::Byte { 4 } else { 8 };
        (flavour == Flavour::Att || in_32_bit_mode).then_some(gpr)
    }

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        let number = usize::from(self.number);
        if self.high {
            HIGH_NAMES[number]
        } else {
            NAMES[number][self.width.bytes().ilog2() as usize]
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
