//! AArch64 as a target.

use litmuskit_arch::aarch64::AArch64;
use litmuskit_arch::ir::{BinOp, Width};

use super::{Extension, Machine, RegisterSet};

pub static AARCH64: Machine = Machine {
    arch: &AArch64,
    register_count: 31,
    special: RegisterSet::of(&[]),
    implied: RegisterSet::of(&[]),
    expects_signed: false,
    has_partial_writes: false,
    operand: |register, width| match width {
        Width::Double => format!("X{register}"),
        _ => format!("W{register}"),
    },
    copy: "MOV {to},{left}",
    constant: |number| format!("MOV {{to}},#{number}"),
    extension,
    binary,
    branch: "CBNZ {left},{label}",
    jump: "B {label}",
};

fn extension(Extension { is_signed, width }: Extension) -> &'static str {
    match width {
        Width::Byte if is_signed => "SXTB {to},{left:32}",
        Width::Byte => "AND {to:32},{left:32},#0xff",
        Width::Half if is_signed => "SXTH {to},{left:32}",
        Width::Half => "AND {to:32},{left:32},#0xffff",
        _ if is_signed => "SXTW {to},{left:32}",
        _ => "MOV {to:32},{left:32}",
    }
}

fn binary(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "ADD {to},{left},{right}",
        BinOp::Sub => "SUB {to},{left},{right}",
        BinOp::Mul => "MUL {to},{left},{right}",
        BinOp::And => "AND {to},{left},{right}",
        BinOp::Or => "ORR {to},{left},{right}",
        BinOp::Xor => "EOR {to},{left},{right}",
        BinOp::ShiftLeft => "LSL {to},{left},{right}",
        BinOp::ShiftRight => "LSR {to},{left},{right}",
        BinOp::ShiftRightSigned => "ASR {to},{left},{right}",
        BinOp::Eq => "CMP {left},{right}; CSET {to},EQ",
        BinOp::Ne => "CMP {left},{right}; CSET {to},NE",
        BinOp::Less => "CMP {left},{right}; CSET {to},LT",
        BinOp::LessUnsigned => "CMP {left},{right}; CSET {to},CC",
        _ => return None,
    })
}
