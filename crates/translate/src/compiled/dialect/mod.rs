//! What each target's assembly has that a litmus test does not, and its calling convention.

mod aarch64;
mod power;
mod riscv;
mod x86;

use litmuskit_arch::Instruction;
use litmuskit_format::Syntax;

use super::library::LibraryBody;
use super::symbols::{Reference, Symbols};
use crate::machine::{Machine, Register};

pub static ALL: [&Dialect; 4] = [&x86::X86, &aarch64::AARCH64, &power::POWER, &riscv::RISCV];

/// One target's assembly.
#[derive(Debug)]
pub struct Dialect {
    pub machine: &'static Machine,
    /// The options that make its compilers write it.
    pub options: &'static [&'static str],
    /// What starts a comment.
    pub comment: &'static str,
    pub return_instruction: &'static str,
    /// The registers of the first arguments.
    pub arguments: &'static [Register],
    /// How far above the stack pointer the others start.
    pub stack_arguments: i64,
    pub stack_pointer: StackPointer,
    /// Rewrites an instruction as some that a test can have, with semicolons between them. It gives
    /// nothing for one that needs no change.
    pub rewrite: fn(Words, &mut Rewriter) -> Rewritten,
    /// Gives an instruction another operand in the place of its memory, where the machine has that.
    pub replace_memory: Option<fn(&Instruction, NewOperand) -> Option<Instruction>>,
}

/// The stack pointer, in the rewritten code.
#[derive(Clone, Copy, Debug)]
pub enum StackPointer {
    General(Register),
    /// It is no general register, and so becomes the symbolic one of this name.
    Symbolic(&'static str),
}

/// What takes the place of an operand in memory.
#[derive(Clone, Copy)]
pub enum NewOperand<'a> {
    Register(Register),
    Location { name: &'a str, offset: i64 },
}

pub type Rewritten = Result<Option<String>, Syntax>;

/// An instruction in two parts.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub mnemonic: &'a str,
    pub operands: &'a str,
}

impl<'a> Words<'a> {
    pub fn of(instruction: &'a str) -> Self {
        let parts = instruction.split_once(char::is_whitespace);
        let (mnemonic, operands) = parts.unwrap_or((instruction, ""));
        let operands = operands.trim();
        Self { mnemonic, operands }
    }

    /// The operand at a position, if no earlier one has a comma in it.
    fn operand(self, position: usize) -> &'a str {
        self.operands
            .split(',')
            .nth(position)
            .unwrap_or_default()
            .trim()
    }

    fn last_operand(self) -> &'a str {
        self.operands.rsplit(',').next().unwrap_or_default().trim()
    }

    /// The instruction, with a part of its operands replaced.
    fn replacing(self, old: &str, new: &str) -> String {
        format!("{} {}", self.mnemonic, self.operands.replacen(old, new, 1))
    }
}

/// What the rewriting of one function needs.
pub struct Rewriter<'a> {
    pub symbols: &'a Symbols<'a>,
    pub body: LibraryBody,
    /// The labels just before the instruction in hand.
    pub labels: Vec<String>,
    /// The labels of RISC-V's `auipc` for an entry of the global offset table.
    pub table_entries: Vec<TableEntry>,
}

/// A label whose instruction starts to fetch an address from the global offset table.
pub struct TableEntry {
    label: String,
    reference: Reference,
}

/// The error for a call to a function whose body is not known.
fn unknown_callee(symbol: &str) -> Syntax {
    Syntax::unsupported(format!("a call to `{symbol}`"))
}

/// Whether the target of a jump is a function, and no place in the function that jumps.
fn is_function(target: &str) -> bool {
    target.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}
