//! How each target writes the code that goes between accesses: moves, arithmetic and branches.
//!
//! Every instruction is a template. `{to}`, `{left}` and `{right}` are whole registers, and `{to}` is
//! none of the others in arithmetic.

mod aarch64;
mod c;
mod power;
mod riscv;
mod x86;

pub use aarch64::AARCH64;
pub use power::POWER;
pub use riscv::RISCV;
pub use x86::X86_64;

use litmuskit_arch::Arch;
use litmuskit_arch::ir::{BinOp, Op, Operand, Reg, Width, Word};
use litmuskit_format::Name;

use crate::error::{Result, TranslateError};
use crate::registers::Allocation;
use crate::statement::{Statement, add_statements};
use crate::template::{Placeholder, fill};

/// Every target.
pub static MACHINES: [&Machine; 5] = [&X86_64, &AARCH64, &POWER, &RISCV, &c::C];

/// The number that a machine gives a general register.
pub type Register = u8;

/// A set of general registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const fn of(registers: &[Register]) -> Self {
        let mut bits = 0;
        let mut index = 0;
        while index < registers.len() {
            bits |= 1 << registers[index];
            index += 1;
        }
        Self(bits)
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 & (1 << register) != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register;
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One target.
#[derive(Debug)]
pub struct Machine {
    pub arch: Arch,
    /// How many general registers it has. Where it is assembly, the IR numbers them as it does.
    pub register_count: Register,
    /// Those that cannot hold any value for any purpose, such as a zero register.
    pub special: RegisterSet,
    /// Those that the templates of arithmetic use without being given them.
    pub implied: RegisterSet,
    /// Whether the operand that a compare-exchange expects is given with its sign extended.
    pub expects_signed: bool,
    /// Whether setting the low 8 or 16 bits of a register keeps its other bits.
    pub has_partial_writes: bool,
    /// A register as an operand of some width.
    pub operand: fn(Register, Width) -> String,
    /// These three leave the flags as they are, so they can go anywhere in a compiler's code.
    copy: &'static str,
    constant: fn(i64) -> String,
    extension: fn(Extension) -> &'static str,
    binary: fn(BinOp) -> Option<&'static str>,
    /// It goes to `{label}` unless `{left}` is 0.
    branch: &'static str,
    jump: &'static str,
}

/// An extension of the low 8, 16 or 32 bits of a register to all of it.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    pub is_signed: bool,
    pub width: Width,
}

impl Extension {
    /// The one that an operation with this right operand is, if any.
    pub fn of(op: BinOp, right: Operand) -> Option<Self> {
        let is_signed = match op {
            BinOp::SignExtend => true,
            BinOp::ZeroExtend => false,
            _ => return None,
        };
        let has_bits = |width: &Width| right == i64::from(width.bits()).into();
        let width = Width::ALL.into_iter().find(has_bits)?;
        Some(Self { is_signed, width })
    }

    /// The operation that gives `to` this extension of `value`.
    pub fn op(self, to: Reg, value: Operand) -> Op {
        if self.width == Width::Double {
            return Op::Move { to, value };
        }
        Op::Binary {
            to,
            op: if self.is_signed {
                BinOp::SignExtend
            } else {
                BinOp::ZeroExtend
            },
            left: value,
            right: i64::from(self.width.bits()).into(),
        }
    }
}

/// What the placeholders of one template stand for.
#[derive(Default)]
struct Operands {
    to: Register,
    left: Register,
    right: Register,
    label: String,
}

/// The label that a translation puts before the step at this index.
pub fn label_of_step(index: usize) -> String {
    format!("step{index}")
}

impl Machine {
    /// What states call a register.
    pub fn register_name(&self, register: Register) -> Name {
        match self.arch.idioms() {
            Some(idioms) => idioms.register_name(Reg(register.into())),
            None => (self.operand)(register, Width::Double).into(),
        }
    }

    /// Writes a step that makes no event. Only a move may have a constant for an operand, apart from
    /// the count of an extension. With `is_copy`, an extension is written as a move.
    pub fn write(
        &self,
        op: &Op,
        is_copy: bool,
        allocation: &Allocation,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let [left, right] = op.operands();
        let register = |reg: Option<Reg>| reg.map_or(0, |reg| allocation.register_of(reg));
        let operands = Operands {
            to: register(op.written()),
            left: register(left.reg()),
            right: register(right.reg()),
            label: op.target().map(label_of_step).unwrap_or_default(),
        };
        let template = match *op {
            _ if is_copy && operands.to == operands.left => return Ok(()),
            _ if is_copy => self.copy,
            Op::Move {
                value: Operand::Const(Word::Int(number)),
                ..
            } => &(self.constant)(number),
            Op::Binary { op, .. } if let Some(extension) = Extension::of(op, right) => {
                (self.extension)(extension)
            }
            Op::Binary { op, .. } => (self.binary)(op).ok_or_else(|| refusal_of(op))?,
            Op::Branch { .. } => self.branch,
            Op::Jump { .. } => self.jump,
            _ => {
                return Err(TranslateError::unsupported(
                    "translating such a computation",
                ));
            }
        };
        add_statements(&self.filled(template, &operands), out);
        Ok(())
    }

    /// Writes what clears a register.
    pub fn write_zero(&self, to: Register, out: &mut Vec<Statement>) {
        let operands = Operands {
            to,
            ..Operands::default()
        };
        add_statements(&self.filled(&(self.constant)(0), &operands), out);
    }

    fn filled(&self, template: &str, operands: &Operands) -> String {
        fill(template, |Placeholder { name, width }| {
            let register = match name {
                "to" => operands.to,
                "left" => operands.left,
                "right" => operands.right,
                _ => return operands.label.clone(),
            };
            (self.operand)(register, width.unwrap_or(Width::Double))
        })
    }
}

fn refusal_of(op: BinOp) -> TranslateError {
    TranslateError::unsupported(match op {
        BinOp::Div | BinOp::DivUnsigned | BinOp::Rem | BinOp::RemUnsigned => "mapping a division",
        _ => "mapping a minimum or a maximum",
    })
}
