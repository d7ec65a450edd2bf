//! x86-64 as a target.

use litmuskit_arch::ir::{BinOp, Width};
use litmuskit_arch::x86::{self, Gpr};

use super::{Extension, Machine, Register, RegisterSet};

const RAX: Register = 0;
const RCX: Register = 1;
const RSP: Register = 4;

pub static X86_64: Machine = Machine {
    arch: &x86::X86_64,
    register_count: 16,
    special: RegisterSet::of(&[RSP]),
    // The first is what `cmpxchg` expects, and the second the count of a shift.
    implied: RegisterSet::of(&[RAX, RCX]),
    expects_signed: false,
    has_partial_writes: true,
    operand: |register, width| format!("%{}", Gpr::new(register, width).name()),
    copy: "movq {left},{to}",
    constant: |number| format!("movq ${number},{{to}}"),
    extension,
    binary,
    branch: "testq {left},{left}; jne {label}",
    jump: "jmp {label}",
};

fn extension(Extension { is_signed, width }: Extension) -> &'static str {
    match width {
        Width::Byte if is_signed => "movsbq {left:8},{to}",
        Width::Byte => "movzbq {left:8},{to}",
        Width::Half if is_signed => "movswq {left:16},{to}",
        Width::Half => "movzwq {left:16},{to}",
        _ if is_signed => "movslq {left:32},{to}",
        _ => "movl {left:32},{to:32}",
    }
}

fn binary(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "movq {left},{to}; addq {right},{to}",
        BinOp::Sub => "movq {left},{to}; subq {right},{to}",
        BinOp::Mul => "movq {left},{to}; imulq {right},{to}",
        BinOp::And => "movq {left},{to}; andq {right},{to}",
        BinOp::Or => "movq {left},{to}; orq {right},{to}",
        BinOp::Xor => "movq {left},{to}; xorq {right},{to}",
        BinOp::ShiftLeft => "movq {right},%rcx; movq {left},{to}; shlq %cl,{to}",
        BinOp::ShiftRight => "movq {right},%rcx; movq {left},{to}; shrq %cl,{to}",
        BinOp::ShiftRightSigned => "movq {right},%rcx; movq {left},{to}; sarq %cl,{to}",
        BinOp::Eq => "movq $0,{to}; cmpq {right},{left}; sete {to:8}",
        BinOp::Ne => "movq $0,{to}; cmpq {right},{left}; setne {to:8}",
        BinOp::Less => "movq $0,{to}; cmpq {right},{left}; setl {to:8}",
        BinOp::LessUnsigned => "movq $0,{to}; cmpq {right},{left}; setb {to:8}",
        _ => return None,
    })
}
