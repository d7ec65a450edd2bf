//! RISC-V as a target.

use litmuskit_arch::ir::{BinOp, Width};
use litmuskit_arch::riscv::RiscV;

use super::{Extension, Machine, RegisterSet};

pub static RISCV: Machine = Machine {
    arch: &RiscV,
    register_count: 32,
    // After the zero register come those that a reader takes for the return address, the stack, the
    // globals and the thread.
    special: RegisterSet::of(&[0, 1, 2, 3, 4]),
    implied: RegisterSet::of(&[]),
    // `lr.w` extends the sign, and a branch compares whole registers.
    expects_signed: true,
    has_partial_writes: false,
    operand: |register, _| format!("x{register}"),
    copy: "mv {to},{left}",
    constant: |number| format!("li {{to}},{number}"),
    extension,
    binary,
    branch: "bnez {left},{label}",
    jump: "j {label}",
};

fn extension(Extension { is_signed, width }: Extension) -> &'static str {
    match width {
        Width::Byte if is_signed => "slli {to},{left},56; srai {to},{to},56",
        Width::Byte => "andi {to},{left},255",
        Width::Half if is_signed => "slli {to},{left},48; srai {to},{to},48",
        Width::Half => "slli {to},{left},48; srli {to},{to},48",
        _ if is_signed => "addiw {to},{left},0",
        _ => "slli {to},{left},32; srli {to},{to},32",
    }
}

fn binary(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "add {to},{left},{right}",
        BinOp::Sub => "sub {to},{left},{right}",
        BinOp::Mul => "mul {to},{left},{right}",
        BinOp::And => "and {to},{left},{right}",
        BinOp::Or => "or {to},{left},{right}",
        BinOp::Xor => "xor {to},{left},{right}",
        BinOp::ShiftLeft => "sll {to},{left},{right}",
        BinOp::ShiftRight => "srl {to},{left},{right}",
        BinOp::ShiftRightSigned => "sra {to},{left},{right}",
        BinOp::Eq => "xor {to},{left},{right}; seqz {to},{to}",
        BinOp::Ne => "xor {to},{left},{right}; snez {to},{to}",
        BinOp::Less => "slt {to},{left},{right}",
        BinOp::LessUnsigned => "sltu {to},{left},{right}",
        _ => return None,
    })
}
