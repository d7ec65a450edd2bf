//! C as a target. Each register is a variable of the type `long`.

use litmuskit_arch::c;
use litmuskit_arch::ir::{BinOp, Width};

use super::{Extension, Machine, RegisterSet};

pub static C: Machine = Machine {
    arch: &c::C,
    register_count: 64,
    special: RegisterSet::of(&[]),
    implied: RegisterSet::of(&[]),
    expects_signed: true,
    has_partial_writes: false,
    operand: |register, _| format!("r{register}"),
    copy: "{to} = {left}",
    // The least number cannot be written in decimal.
    constant: |number| match number {
        i64::MIN => format!("{{to}} = {number:#x}"),
        _ => format!("{{to}} = {number}"),
    },
    extension,
    binary,
    branch: "if ({left}) goto {label}",
    jump: "goto {label}",
};

fn extension(Extension { is_signed, width }: Extension) -> &'static str {
    match width {
        Width::Byte if is_signed => "{to} = (int8_t) {left}",
        Width::Byte => "{to} = (uint8_t) {left}",
        Width::Half if is_signed => "{to} = (int16_t) {left}",
        Width::Half => "{to} = (uint16_t) {left}",
        _ if is_signed => "{to} = (int32_t) {left}",
        _ => "{to} = (uint32_t) {left}",
    }
}

fn binary(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "{to} = {left} + {right}",
        BinOp::Sub => "{to} = {left} - {right}",
        BinOp::Mul => "{to} = {left} * {right}",
        BinOp::And => "{to} = {left} & {right}",
        BinOp::Or => "{to} = {left} | {right}",
        BinOp::Xor => "{to} = {left} ^ {right}",
        BinOp::ShiftLeft => "{to} = {left} << ({right} & 63)",
        BinOp::ShiftRight => "{to} = (uint64_t) {left} >> ({right} & 63)",
        BinOp::ShiftRightSigned => "{to} = {left} >> ({right} & 63)",
        BinOp::Eq => "{to} = {left} == {right}",
        BinOp::Ne => "{to} = {left} != {right}",
        BinOp::Less => "{to} = {left} < {right}",
        BinOp::LessUnsigned => "{to} = (uint64_t) {left} < (uint64_t) {right}",
        _ => return None,
    })
}
