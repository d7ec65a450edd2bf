//! Writes a random program as a litmus test, in each language.

use super::writer::lines_of;
use super::{Ending, Location, Place, Program, REGISTERS, Register};
use crate::simulating::table;
use itertools::Itertools;

/// Holds a value to store or to compare with.
pub const SCRATCH: Register = REGISTERS;
/// Holds the part of an address that carries a dependency.
pub const OFFSET: Register = REGISTERS + 1;

/// The register with the address of the first location. The others follow it, and then the array.
const FIRST_BASE: usize = 20;
/// The same for x86, which keeps rax for `cmpxchg`.
const X86_BASES: [&str; 5] = ["%rcx", "%rdx", "%rsi", "%rdi", "%rbp"];
const ARRAY: &str = "t";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    AArch64,
    Power,
    RiscV,
    X86,
    Kernel,
    C11,
}

impl Language {
    pub fn write(self, program: &Program) -> String {
        let threads = program.threads.iter();
        let threads = threads.map(|code| lines_of(code, self)).collect_vec();
        let tail = self.tail(program);
        match self {
            Self::AArch64 => self.assembly("AArch64", &threads, &tail),
            Self::Power => self.assembly("PPC", &threads, &tail),
            Self::RiscV => self.assembly("RISCV", &threads, &tail),
            Self::X86 => self.assembly("X86_64", &threads, &tail),
            Self::Kernel => functions("int", &threads, &tail),
            Self::C11 => functions("atomic_int", &threads, &tail),
        }
    }

    /// What follows the code of a test.
    fn tail(self, program: &Program) -> String {
        let holds = |ending: &Ending| format!("{}={}", self.shown(ending.place), ending.number);
        let mut text = String::from("locations [");
        for &place in &program.observed {
            text += &format!("{}; ", self.shown(place));
        }
        text += "]\n";
        if let Some(unwanted) = &program.unwanted {
            text += &format!("filter (~{})\n", holds(unwanted));
        }
        let sought = program.sought.iter().map(holds).join(" /\\ ");
        format!("{text}exists ({sought})")
    }

    /// The name of a register in code. Two more follow the program's own, for writing it.
    pub(super) fn register(self, register: Register) -> String {
        match self {
            Self::AArch64 => format!("W{register}"),
            Self::Power => format!("r{}", register + 3),
            Self::RiscV => format!("x{}", register + 5),
            Self::X86 if register == OFFSET => "%ebx".into(),
            Self::X86 => format!("%r{}d", register + 8),
            Self::Kernel | Self::C11 => format!("r{register}"),
        }
    }

    /// The name of a place in a final state.
    fn shown(self, place: Place) -> String {
        match place {
            Place::Register { thread, register } => {
                let name = self.register(register).replace('W', "X");
                format!("{thread}:{}", name.trim_matches(['%', 'd']))
            }
            Place::Memory(location) => location.name().into(),
            Place::Element(index) => format!("{ARRAY}[{index}]"),
        }
    }

    /// The register that holds a location's address, or in C its name.
    pub(super) fn base(self, location: Location) -> String {
        self.numbered_base(location as usize, location.name())
    }

    /// The same for the array.
    pub(super) fn array(self) -> String {
        self.numbered_base(Location::ALL.len(), ARRAY)
    }

    fn numbered_base(self, index: usize, name: &str) -> String {
        let number = FIRST_BASE + index;
        match self {
            Self::AArch64 => format!("X{number}"),
            Self::Power => format!("r{number}"),
            Self::RiscV => format!("x{number}"),
            Self::X86 => X86_BASES[index].into(),
            Self::Kernel | Self::C11 => name.into(),
        }
    }

    fn assembly(self, architecture: &str, threads: &[Vec<String>], tail: &str) -> String {
        let mut initial = format!("int {ARRAY}[2]; ");
        for location in Location::ALL {
            initial += &format!("int {}; ", location.name());
        }
        for thread in 0..threads.len() {
            for location in Location::ALL {
                initial += &format!("{thread}:{}={}; ", self.base(location), location.name());
            }
            initial += &format!("{thread}:{}={ARRAY}; ", self.array());
        }
        let head = format!("{architecture} random\n{{ {}}}", initial.replace('%', ""));
        table(&head, threads, tail)
    }
}

/// A test in C, whose locations have the type `element`.
fn functions(element: &str, threads: &[Vec<String>], tail: &str) -> String {
    let parameters = Location::ALL
        .map(|location| format!("{element} *{}", location.name()))
        .join(", ");
    let variables = (0..=OFFSET)
        .map(|register| format!("int r{register} = 0;"))
        .join(" ");
    let mut text = format!("C random\n{{ {element} {ARRAY}[2]; }}\n");
    for (thread, lines) in threads.iter().enumerate() {
        text += &format!(
            "P{thread}({parameters}, {element} *{ARRAY}) {{\n  {variables}\n  {}\n}}\n",
            lines.join("\n  ")
        );
    }
    text + tail + "\n"
}
